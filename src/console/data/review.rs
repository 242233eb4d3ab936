//! Deciding on an AI cell, from the grid or the triage view.

use std::sync::{Arc, OnceLock};

use super::letters::{self, Letter};
use super::triage::{List, Triage};
use super::{State, column, grid, tagging};
use crate::console::app::{App, Screen, Target};
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::Need;
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::offer::Offer;
use crate::domain::columns::provenance::How;
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::text::words::{self, percent};
use crate::engine::columns::{AcceptCells, CellChoice, ReviewCell, Seen, SeenCell, SetColumn, Waiting};
use crate::engine::tables::{Anchor, Rows, UpdateRows};
use crate::engine::{Operation, Session};

/// Where a decision was made, for undo to go back to.
pub struct Place {
    table: TableId,
    field: FieldId,
    row: RowId,
    /// The cells as the triage view showed them, and in which list.
    waiting: Vec<Waiting>,
    list: List,
    /// The option that the decision added.
    added: Option<String>,
}

/// The cell under the cursor.
pub struct Shown {
    pub row: RowId,
    seen: Seen,
    offer: Offer,
    pub letters: Vec<Letter>,
    status: CellStatus,
    /// The label that it holds.
    pub value: Option<String>,
    /// A spot check, whose suggestion nothing may give away.
    pub is_blind: bool,
}

impl Shown {
    pub fn waiting(app: &App, question: &Question, cell: &Waiting) -> Self {
        let (seen, row, is_blind, mut offer) = (cell.seen(), cell.row_id, cell.spot_check, cell.offer());
        let value = cell.decided.as_ref().map(|decided| &decided.value).filter(|it| !it.is_null()).map(Json::text);
        let status = if cell.decided.is_some() { CellStatus::Manual } else { CellStatus::Review };
        let suggested = offer.suggestion.as_deref().unwrap_or_default();
        let held =
            value.iter().flat_map(|label| question.options_in(label)).filter(|it| !question.gives(suggested, it));
        offer.options.extend(held.map(|option| (option, None)).collect::<Vec<_>>());
        Self { row, seen, letters: letters::of(app, question, &offer), offer, status, value, is_blind }
    }

    fn stored(app: &App, question: &Question, cell: &Cell, value: Option<&Json>) -> Self {
        let (row, status, is_blind, offer) = (cell.row_id, cell.status, cell.is_spot_check(), cell.offer());
        let value = value.filter(|value| !value.is_null()).map(Json::text);
        Self { row, seen: cell.into(), letters: letters::of(app, question, &offer), offer, status, value, is_blind }
    }

    /// Unless it is hidden.
    pub fn suggestion(&self) -> Option<&str> {
        self.offer.suggestion.as_deref()
    }

    pub fn is_decided(&self) -> bool {
        self.status == CellStatus::Manual
    }
}

fn shown(app: &App) -> Option<Shown> {
    let (_, field, column) = column(app)?;
    match &app.data.triage {
        Some(triage) => triage.current().map(|cell| Shown::waiting(app, &column.question, cell)),
        None => {
            let row = app.data.grid.row()?;
            Some(Shown::stored(app, &column.question, row.cells.get(&field.name)?, row.values.get(&field.name)))
        }
    }
}

pub fn is_blind(app: &App) -> bool {
    shown(app).is_some_and(|cell| cell.is_blind)
}

pub fn target(app: &App) -> Option<Target> {
    let Shown { row, seen, letters, .. } = shown(app)?;
    // A fixed key keeps its option when another is added, so that is no change to guard against.
    let are_fixed = column(app).is_some_and(|(.., column)| letters::are_fixed(&column.question));
    let lettered = letters.into_iter().filter(|_| !are_fixed).map(|letter| letter.option).collect();
    Some(Target::Cell { field: app.data.field, row, seen, lettered })
}

pub fn decide(app: &mut App, action: Action) {
    let Some((question, cell)) = column(app).map(|(_, _, column)| column.question.clone()).zip(shown(app)) else {
        return if column(app).is_none() && action == Action::Approve {
            app.tell("Only an AI column has suggestions to accept.")
        };
    };
    if let Err(refusal) = app.workspace.actor.check(Need::Reviewer, ReviewCell::ABOUT.doing) {
        return app.fail(&refusal);
    }
    let list = app.data.triage.as_ref().map(|triage| &triage.list);
    let has_letters = list.map_or(cell.status == CellStatus::Review, |list| !matches!(list, List::Group(_)));
    if question.is_tags() {
        let is_single = has_letters && list.is_some();
        return tagging::decide(app, question, cell, action, is_single);
    }
    let lettered = cell.letters.iter().find(|letter| letter.action == action);
    let choice = match (action, cell.status, cell.seen.suggestion.as_deref(), lettered) {
        (Action::Edit, ..) => return pick(app, &question, cell),
        (Action::Approve, ..) if cell.is_blind => {
            let (letter, other) = (app.key_of(Action::Second), app.key_of(Action::Edit));
            return app
                .tell(format!("A spot check shows no suggestion. Choose by its letter ({letter}…), or with {other}."));
        }
        (Action::Approve, _, Some(label), _) if list == Some(&List::SecondLook) => CellChoice::Change(label.into()),
        (Action::Approve, CellStatus::Review, Some(label), _) if question.is_unsure(label) => {
            return pick(app, &question, cell);
        }
        (Action::Approve, CellStatus::Review | CellStatus::Auto, Some(_), _) => CellChoice::Accept,
        (Action::Approve, ..) => {
            return app.tell(format!("No suggestion waits in this cell. {} sets its value.", app.key_of(Action::Edit)));
        }
        (Action::Refuse, ..) => CellChoice::NoneFits,
        (.., Some(letter)) if has_letters => CellChoice::Change(letter.option.as_str().into()),
        _ => return,
    };
    if app.may_decide() {
        send(app, &cell, choice);
    }
}

/// Every option, the likeliest first.
fn pick(app: &mut App, question: &Question, cell: Shown) {
    let suggested = cell.seen.suggestion.clone().filter(|_| !cell.is_blind).map(|name| (name, cell.seen.confidence));
    let likely: Vec<(String, Option<f64>)> = suggested.into_iter().chain(cell.offer.options.clone()).collect();
    let rank = |name: &String| likely.iter().position(|(likely, _)| likely == name);
    let mut names: Vec<String> = question.options().keys().cloned().collect();
    names.sort_by_key(|name| rank(name).unwrap_or(usize::MAX));
    let choice = |name: &String| {
        let share = rank(name).and_then(|i| likely[i].1).map(percent).unwrap_or_default();
        Choice::new(name, format!("{share:>4}  {}", question.options()[name].as_deref().unwrap_or_default()))
    };
    let takes_new = question.kind() == QuestionType::Choice && app.workspace.actor.check(Need::SCHEMA, "").is_ok();
    let picker = Picker::new(names.iter().map(choice).chain([Choice::new("(none fits)", "")]).collect(), takes_new);
    let field = app.data.field;
    app.pick(&format!("Row {}", cell.row), picker, move |app, (i, typed)| {
        let choice = match names.get(i) {
            _ if app.data.field != field => return app.complain("That column has gone."),
            Some(name) => CellChoice::Change(name.as_str().into()),
            None if i == names.len() => CellChoice::NoneFits,
            None => {
                return super::confirm_new_option(app, &typed.clone(), move |app| {
                    send(app, &cell, CellChoice::NewOption(typed))
                });
            }
        };
        send(app, &cell, choice);
    });
}

/// Moves on at once. If the engine refuses, the next load brings the cell back.
pub fn send(app: &mut App, cell: &Shown, choice: CellChoice) {
    let Some((table, field, column)) = column(app) else { return };
    let label = match &choice {
        CellChoice::Accept => cell.seen.suggestion.clone(),
        CellChoice::Change(value) => Some(value.text()),
        CellChoice::NewOption(name) => Some(name.clone()),
        CellChoice::NoneFits => None,
    };
    let (row, name, value) =
        (cell.row, field.name.clone(), label.as_ref().map_or(Json::Null, |label| column.question.value_of(label)));
    let words = label.as_ref().map_or("none fits".into(), |label| column.question.words(label));
    let added = label.clone().filter(|_| matches!(choice, CellChoice::NewOption(_)));
    let review = ReviewCell {
        table: table.name.clone(),
        field: name.clone(),
        row_id: row,
        choice,
        seen: Some(cell.seen.clone()),
    };
    let mut place = Place { table: table.id, field: field.id, row, waiting: Vec::new(), list: List::default(), added };
    app.tell(Tone::Good.of(format!("✓ Row {row}: ")).and(Tone::Plain, words).then(app.undo_hint()));
    if let Some(triage) = &mut app.data.triage {
        (place.waiting, place.list) = (triage.remove(row).into_iter().collect(), triage.list.clone());
        if let List::Waiting(_) = triage.list {
            triage.taken.push(label == cell.seen.suggestion);
        }
        if triage.cursor == 0 {
            triage.scroll.reset();
        }
    } else if let Some(held) = app.data.grid.row_mut(row) {
        held.values.insert(name.clone(), value);
        held.cells
            .entry(name.clone())
            .and_modify(|cell| *cell = cell.set(&app.workspace.actor, How::Reviewed, app.now));
        let (rows, next) = (&app.data.grid.window.rows, app.data.grid.position().map_or(0, |at| at + 1));
        let waiting = rows
            .iter()
            .skip(next)
            .position(|row| row.cells.get(&name).is_some_and(|cell| cell.status == CellStatus::Review));
        grid::select(app, next + waiting.unwrap_or(0));
    }
    let id = Arc::new(OnceLock::new());
    app.undo.steps.push(Step::Cells { reviews: id.clone(), place: Box::new(place) });
    let job = move |session: &Session| session.run(review).inspect(|reviewed| _ = id.set(vec![reviewed.review_id]));
    app.change(Part::Data, job, |app, result| match result.map(|reviewed| reviewed.note) {
        Ok(None) => {}
        Ok(Some(note)) => app.tell(Tone::Warning.of(note)),
        Err(error) => app.fail(&error),
    });
}

/// Accepts cells of a group in bulk, as one step to undo.
pub fn send_many(app: &mut App, waiting: Vec<Waiting>) {
    let Some(((table, field, _), first)) = column(app).zip(waiting.first()) else { return };
    let cells = waiting.iter().map(|cell| SeenCell { row_id: cell.row_id, seen: Some(cell.seen()) }).collect();
    let accept = AcceptCells { table: table.name.clone(), field: field.name.clone(), cells };
    let list = List::Group(first.suggestion.text());
    let place = Place { table: table.id, field: field.id, row: first.row_id, waiting, list, added: None };
    let (ids, field) = (Arc::new(OnceLock::new()), field.id);
    app.undo.steps.push(Step::Cells { reviews: ids.clone(), place: Box::new(place) });
    let job = move |session: &Session| {
        let reply = session.run(accept)?;
        ids.get_or_init(|| reply.accepted.iter().map(|reviewed| reviewed.review_id).collect());
        Ok(reply)
    };
    app.change(Part::Data, job, move |app, result| {
        let reply = match result {
            Ok(reply) => reply,
            Err(error) => return app.fail(&error),
        };
        let (before, accepted) = (app.target(), words::count(reply.accepted.len() as u64, "cell"));
        if let Some(triage) = app.data.triage.as_mut().filter(|_| app.data.field == field) {
            let rows = reply.accepted.iter().map(|it| it.row_id).chain(reply.refused.iter().map(|it| it.row_id));
            rows.for_each(|row| drop(triage.remove(row)));
        }
        app.guard_against_change(before.as_ref());
        match reply.refused.first().map(|it| &it.error) {
            None => app.tell(Tone::Good.of(format!("✓ Accepted {accepted}")).then(app.undo_hint())),
            Some(why) => {
                app.complain(format!("Accepted {accepted}, and left {}. {}", reply.refused.len(), why.message))
            }
        }
    });
}

/// Puts the cursor back on a cell whose decision was undone.
pub fn restore(app: &mut App, place: Place, cell: Cell) {
    if (app.data.table, app.data.field) != (Some(place.table), place.field) {
        app.data = State { table: Some(place.table), field: place.field, ..State::default() };
    }
    app.go(Screen::Data);
    app.notice = None;
    app.tell(match place.waiting.len() {
        0 | 1 => format!("Undone: row {} is as it was.", place.row),
        many => format!("Undone: {many} cells are as they were."),
    });
    if let Some(name) = &place.added {
        withdraw_option(app, name);
    }
    let is_listed = cell.status == CellStatus::Review || place.list == List::SecondLook;
    if place.waiting.is_empty() || !is_listed || place.added.is_some() {
        app.data.triage = None;
        return grid::jump(app, Anchor::Around(place.row));
    }
    app.data.triage.take_if(|triage| triage.list != place.list);
    let triage = app.data.triage.get_or_insert_with(|| Triage::of(place.list));
    for mut waiting in place.waiting.into_iter().rev() {
        waiting.spot_check |= waiting.row_id == cell.row_id && cell.is_spot_check();
        triage.remove(waiting.row_id);
        triage.cells.insert(triage.cursor, waiting);
    }
    triage.taken.pop();
}

/// The engine refuses if another row has taken the option since, and then it stays.
fn withdraw_option(app: &mut App, name: &str) {
    let Some((table, field, column)) = column(app) else { return };
    let others = column.question.options().clone().into_iter().filter(|(option, _)| option != name).collect();
    // If the engine has restored a proof, it has removed the option already, and this changes nothing.
    let question = column.question.reworded(column.question.text(), others).ok();
    let change = SetColumn { table: table.name.clone(), field: field.name.clone(), question, ..SetColumn::default() };
    let stays = format!("Undone. The option '{name}' stays, since other rows have it.");
    app.change(
        Part::Data,
        |session| session.run(change),
        |app, result| {
            if result.is_err() {
                app.tell(stays)
            }
        },
    );
}

pub fn hand_back(app: &mut App) {
    let Some(((table, field, _), cell)) = column(app).zip(shown(app)) else { return };
    if !matches!(cell.status, CellStatus::Manual | CellStatus::Auto) {
        return app.tell("The judge has this cell already.");
    }
    let (set, revision) =
        (Json::object([(field.name.as_str(), Json::Null)]), app.data.grid.row().map(|row| row.revision));
    let update = UpdateRows { table: table.name.clone(), rows: Rows::Ids(vec![cell.row]), set, revision };
    let question = format!("'{}' in row {} is emptied, and the judge is asked again.", field.name, cell.row);
    app.confirm("Hand it back", question, "hand back", |app| {
        app.perform(Part::Data, update, |app, _| app.no_undo("Handing a cell back"))
    });
}
