//! Deciding on an AI cell, from the grid or the triage view.

use std::sync::{Arc, OnceLock};

use super::triage::{List, Triage};
use super::{State, column, grid};
use crate::console::app::{App, Screen, Target};
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::Need;
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::provenance::How;
use crate::domain::columns::standing::Standing;
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::text::words::{self, percent};
use crate::engine::columns::{AcceptCells, CellChoice, Decided, ReviewCell, Seen, SeenCell, SetColumn, Waiting};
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
struct Shown {
    row: RowId,
    seen: Seen,
    /// The options behind the letter keys.
    lettered: Vec<(String, Option<f64>)>,
    status: CellStatus,
    /// A spot check, whose suggestion nothing may give away.
    is_blind: bool,
}

impl Shown {
    fn waiting(cell: &Waiting) -> Self {
        let (seen, row, is_blind) = (cell.seen(), cell.row_id, cell.spot_check);
        let (lettered, status) = match &cell.decided {
            Some(Decided { value: Json::Null, .. }) => (Vec::new(), CellStatus::Manual),
            Some(decided) => (vec![(decided.value.text(), None)], CellStatus::Manual),
            None => (cell.offer().options, CellStatus::Review),
        };
        Self { row, seen, lettered, status, is_blind }
    }

    fn stored(cell: &Cell) -> Self {
        let (row, status, is_blind) = (cell.row_id, cell.status, cell.is_spot_check());
        Self { row, seen: cell.into(), lettered: cell.offer().options, status, is_blind }
    }
}

fn shown(app: &App) -> Option<Shown> {
    let (_, field, _) = column(app)?;
    match &app.data.triage {
        Some(triage) => triage.current().map(Shown::waiting),
        None => app.data.grid.row()?.cells.get(&field.name).map(Shown::stored),
    }
}

pub fn is_blind(app: &App) -> bool {
    shown(app).is_some_and(|cell| cell.is_blind)
}

pub fn target(app: &App) -> Option<Target> {
    let Shown { row, seen, lettered, .. } = shown(app)?;
    Some(Target::Cell {
        field: app.data.field,
        row,
        seen,
        lettered: lettered.into_iter().map(|(name, _)| name).collect(),
    })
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
    let lettered = Action::RUNNERS_UP.iter().position(|key| *key == action).and_then(|i| cell.lettered.get(i));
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
        (.., Some((name, _))) if has_letters => CellChoice::Change(name.as_str().into()),
        _ => return,
    };
    if app.may_decide() {
        send(app, &cell, choice);
    }
}

/// Every option, the likeliest first.
fn pick(app: &mut App, question: &Question, cell: Shown) {
    let suggested = cell.seen.suggestion.clone().filter(|_| !cell.is_blind).map(|name| (name, cell.seen.confidence));
    let likely: Vec<(String, Option<f64>)> = suggested.into_iter().chain(cell.lettered.clone()).collect();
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
                // A new option has every cell that is not manual asked again.
                let cost =
                    column(app).and_then(|(.., it)| app.workspace.large_fill(it, it.counts.total() - it.counts.manual));
                let lead = format!("'{}' is a new option, so every row is asked again.", words::excerpt(&typed));
                let add = move |app: &mut App| {
                    super::confirm_cost(app, cost, move |app| send(app, &cell, CellChoice::NewOption(typed)))
                };
                return match super::standing(app).and_then(Standing::withdrawal_words) {
                    Some(consequence) => app.confirm("Add an option", format!("{lead} {consequence}"), "add it", add),
                    None => add(app),
                };
            }
        };
        send(app, &cell, choice);
    });
}

/// Moves on at once. If the engine refuses, the next load brings the cell back.
fn send(app: &mut App, cell: &Shown, choice: CellChoice) {
    let Some((table, field, column)) = column(app) else { return };
    let label = match &choice {
        CellChoice::Accept => cell.seen.suggestion.clone(),
        CellChoice::Change(value) => Some(value.text()),
        CellChoice::NewOption(name) => Some(name.clone()),
        CellChoice::NoneFits => None,
    };
    let (row, name, value) =
        (cell.row, field.name.clone(), label.as_ref().map_or(Json::Null, |label| column.question.value_of(label)));
    let added = label.clone().filter(|_| matches!(choice, CellChoice::NewOption(_)));
    let review = ReviewCell {
        table: table.name.clone(),
        field: name.clone(),
        row_id: row,
        choice,
        seen: Some(cell.seen.clone()),
    };
    let mut place = Place { table: table.id, field: field.id, row, waiting: Vec::new(), list: List::default(), added };
    app.tell(
        Tone::Good
            .of(format!("✓ Row {row}: "))
            .and(Tone::Plain, label.as_deref().unwrap_or("none fits"))
            .then(app.undo_hint()),
    );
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
