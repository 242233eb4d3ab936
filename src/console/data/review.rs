//! Deciding on an AI cell, from the grid or the triage view.

use std::sync::{Arc, OnceLock};

use super::triage::Triage;
use super::{State, column, grid};
use crate::console::app::{App, Screen, Target};
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::Need;
use crate::domain::cell::{Cell, CellStatus};
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::question::{Question, QuestionType};
use crate::domain::words::percent;
use crate::engine::columns::{CellChoice, ReviewCell, Seen, SetColumn, Waiting};
use crate::engine::tables::{Anchor, Rows, UpdateRows};
use crate::engine::{Operation, Session};

/// Where a decision was made, for undo to go back to.
pub struct Place {
    table: TableId,
    field: FieldId,
    row: RowId,
    /// The cell as the triage view showed it.
    waiting: Option<Waiting>,
    /// The option that the decision added.
    added: Option<String>,
}

/// The cell under the cursor.
struct Shown {
    row: RowId,
    seen: Seen,
    runners_up: Vec<(String, f64)>,
    status: CellStatus,
}

fn shown(app: &App) -> Option<Shown> {
    let (_, field, _) = column(app)?;
    match &app.data.triage {
        Some(triage) => triage.cells.front().map(|cell| Shown {
            row: cell.row_id,
            seen: cell.seen(),
            runners_up: cell.runners_up.clone(),
            status: CellStatus::Review,
        }),
        None => app.data.grid.row()?.cells.get(&field.name).map(|cell| Shown {
            row: cell.row_id,
            seen: cell.into(),
            runners_up: cell.runners_up.clone(),
            status: cell.status,
        }),
    }
}

pub fn target(app: &App) -> Option<Target> {
    let Shown { row, seen, runners_up, .. } = shown(app)?;
    Some(Target::Cell {
        field: app.data.field,
        row,
        seen,
        runners_up: runners_up.into_iter().map(|(name, _)| name).collect(),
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
    let runner_up = Action::RUNNERS_UP.iter().position(|key| *key == action).and_then(|i| cell.runners_up.get(i));
    let choice = match (action, cell.status, cell.seen.suggestion.as_deref(), runner_up) {
        (Action::Edit, ..) => return pick(app, &question, cell),
        (Action::Approve, CellStatus::Review, Some(label), _) if question.is_unsure(label) => {
            return pick(app, &question, cell);
        }
        (Action::Approve, CellStatus::Review | CellStatus::Auto, Some(_), _) => CellChoice::Accept,
        (Action::Approve, ..) => {
            return app.tell(format!("No suggestion waits in this cell. {} sets its value.", app.key_of(Action::Edit)));
        }
        (Action::Refuse, ..) => CellChoice::NoneFits,
        (_, CellStatus::Review, _, Some((name, _))) => CellChoice::Change(name.as_str().into()),
        _ => return,
    };
    if app.may_decide() {
        send(app, &cell, choice);
    }
}

/// Every option, the likeliest first.
fn pick(app: &mut App, question: &Question, cell: Shown) {
    let suggested = cell.seen.suggestion.clone().zip(cell.seen.confidence);
    let likely: Vec<(String, f64)> = suggested.into_iter().chain(cell.runners_up.clone()).collect();
    let rank = |name: &String| likely.iter().position(|(likely, _)| likely == name);
    let mut names: Vec<String> = question.options().keys().cloned().collect();
    names.sort_by_key(|name| rank(name).unwrap_or(usize::MAX));
    let choice = |name: &String| {
        let share = rank(name).map(|i| percent(likely[i].1)).unwrap_or_default();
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
            None => CellChoice::NewOption(typed),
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
    let mut place = Place { table: table.id, field: field.id, row, waiting: None, added };
    let undo = format!("  {} undoes", app.key_of(Action::Undo));
    app.tell(
        Tone::Good
            .of(format!("✓ Row {row}: "))
            .and(Tone::Plain, label.as_deref().unwrap_or("none fits"))
            .and(Tone::Quiet, undo),
    );
    if let Some(triage) = &mut app.data.triage {
        place.waiting = triage.cells.pop_front_if(|waiting| waiting.row_id == row);
        triage.taken.push(label == cell.seen.suggestion);
        triage.scroll.reset();
    } else if let Some(held) = app.data.grid.row_mut(row) {
        held.values.insert(name.clone(), value);
        held.cells.entry(name.clone()).and_modify(|cell| *cell = cell.set(&app.workspace.actor, app.now));
        let (rows, next) = (&app.data.grid.window.rows, app.data.grid.position().map_or(0, |at| at + 1));
        let waiting = rows
            .iter()
            .skip(next)
            .position(|row| row.cells.get(&name).is_some_and(|cell| cell.status == CellStatus::Review));
        grid::select(app, next + waiting.unwrap_or(0));
    }
    let id = Arc::new(OnceLock::new());
    app.undo.steps.push(Step::Cell { review: id.clone(), place: Box::new(place) });
    let job =
        move |session: &Session| session.run(review).map(|reviewed| id.get_or_init(|| reviewed.review_id).to_owned());
    app.change(Part::Data, job, |app, result| result.err().iter().for_each(|error| app.fail(error)));
}

/// Puts the cursor back on a cell whose decision was undone.
pub fn restore(app: &mut App, place: Place, cell: Cell) {
    if (app.data.table, app.data.field) != (Some(place.table), place.field) {
        app.data = State { table: Some(place.table), field: place.field, ..State::default() };
    }
    app.notice = None;
    app.tell(format!("Undone: row {} is as it was.", place.row));
    app.go(Screen::Data);
    place.added.iter().for_each(|name| withdraw_option(app, name));
    match place.waiting.filter(|_| cell.status == CellStatus::Review && place.added.is_none()) {
        Some(waiting) => {
            let triage = app.data.triage.get_or_insert_with(Triage::default);
            triage.cells.retain(|listed| listed.row_id != place.row);
            triage.cells.push_front(waiting);
            triage.taken.pop();
        }
        None => {
            app.data.triage = None;
            grid::jump(app, Anchor::Around(place.row));
        }
    }
}

/// The engine refuses if another row has taken the option since, and then it stays.
fn withdraw_option(app: &mut App, name: &str) {
    let Some((table, field, column)) = column(app) else { return };
    let others = column.question.options().clone().into_iter().filter(|(option, _)| option != name).collect();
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
    app.confirm("Hand it back", question, "hand back", |app| app.perform(Part::Data, update, |_, _| {}));
}
