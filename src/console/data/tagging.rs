//! Putting together a cell's set of tags.

use super::review::{self, Shown};
use super::{column, confirm_new_option};
use crate::console::app::App;
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::Need;
use crate::domain::answer::question::Question;
use crate::domain::ids::RowId;
use crate::domain::tables::tags::{self, Tags};
use crate::engine::columns::{CellChoice, SetColumn};

type Then = Box<dyn FnOnce(&mut App, Tags)>;

/// The set that `y` would give the row: what the reviewer has made of the suggestion so far.
pub fn chosen(app: &App, row: RowId, suggestion: Option<&str>) -> Tags {
    match app.data.triage.as_ref().and_then(|triage| triage.toggled.as_ref()) {
        Some((toggled_row, tags)) if *toggled_row == row => tags.clone(),
        _ => tags::of(suggestion.unwrap_or_default()),
    }
}

fn toggled(mut tags: Tags, tag: &str) -> Tags {
    if !tags.remove(tag) {
        tags.insert(tag.to_owned());
    }
    tags
}

pub fn toggle(app: &mut App, cell: &Shown, tag: &str) {
    let tags = toggled(chosen(app, cell.row, cell.suggestion()), tag);
    if let Some(triage) = &mut app.data.triage {
        triage.toggled = Some((cell.row, tags));
    }
}

/// What sending `tags` is. On a spot check it always names them, as the suggestion was not shown.
pub fn choice(cell: &Shown, tags: Tags) -> CellChoice {
    match cell.suggestion() {
        Some(suggestion) if !cell.is_decided() && suggestion == tags::label(&tags) => CellChoice::Accept,
        _ => CellChoice::Change(tags.into_iter().collect()),
    }
}

fn choices<'a>(question: &'a Question, tags: &'a Tags) -> impl Iterator<Item = Choice> + 'a {
    question.options().iter().map(|(name, about)| {
        Choice::new(
            name,
            format!("{} {}", if tags.contains(name) { "✓" } else { " " }, about.as_deref().unwrap_or_default()),
        )
    })
}

/// In the triage view: finds one tag by its name, or adds a new one, and toggles it.
pub fn pick_one(app: &mut App, question: Question, cell: Shown) {
    let takes_new = app.workspace.actor.check(Need::SCHEMA, "").is_ok();
    let picker = Picker::new(choices(&question, &chosen(app, cell.row, cell.suggestion())).collect(), takes_new);
    app.pick(&format!("Row {}", cell.row), picker.adding("add the tag"), move |app, (i, typed)| {
        match question.options().get_index(i) {
            Some((tag, _)) => toggle(app, &cell, tag),
            None => confirm_new_option(app, &typed.clone(), move |app| add(app, &cell, typed)),
        }
    });
}

fn add(app: &mut App, cell: &Shown, tag: String) {
    let Some((table, field, column)) = column(app) else { return };
    let options = column.question.options().clone().into_iter().chain([(tag.clone(), None)]).collect();
    match column.question.reworded(column.question.text(), options) {
        Ok(question) => {
            let (table, field) = (table.name.clone(), field.name.clone());
            app.perform(
                Part::Data,
                SetColumn { table, field, question: Some(question), ..Default::default() },
                |_, _| {},
            );
            toggle(app, cell, &tag);
        }
        Err(error) => app.fail(&error),
    }
}

/// A picker that comes back after each tag, until its first line is chosen.
pub fn pick_set(app: &mut App, question: Question, tags: Tags, then: Then) {
    let done = Choice::new("(save)", tags::words(&tags::label(&tags)));
    let picker = Picker::new([done].into_iter().chain(choices(&question, &tags)).collect(), false);
    app.pick("Choose a tag to add or take off", picker, move |app, (i, _)| {
        match i.checked_sub(1).and_then(|i| question.options().get_index(i)) {
            Some((tag, _)) => pick_set(app, question.clone(), toggled(tags, tag), then),
            None => then(app, tags),
        }
    });
}

/// A decision key on a cell of tags. `is_single` says that the view shows one cell with its letters.
pub fn decide(app: &mut App, question: Question, cell: Shown, action: Action, is_single: bool) {
    let tags = chosen(app, cell.row, cell.suggestion());
    let letter = cell.letters.iter().find(|letter| letter.action == action).filter(|_| is_single);
    match (action, letter) {
        (Action::Edit, _) if is_single => pick_one(app, question, cell),
        (Action::Edit, _) => {
            let (start, field) = (cell.value.as_deref().map_or(tags, tags::of), app.data.field);
            let send = move |app: &mut App, tags: Tags| match app.data.field == field {
                true => review::send(app, &cell, CellChoice::Change(tags.into_iter().collect())),
                false => app.complain("That column has gone."),
            };
            pick_set(app, question, start, Box::new(send));
        }
        (Action::Approve, _) if cell.is_blind && tags.is_empty() => {
            let (none, other) = (app.key_of(Action::Refuse), app.key_of(Action::Edit));
            app.tell(format!(
                "A spot check shows no suggestion. Choose its tags by letter or with {other}; {none} is for none."
            ));
        }
        (Action::Approve, _) if !is_single && (cell.suggestion().is_none() || cell.is_decided()) => {
            app.tell(format!("No suggestion waits in this cell. {} sets its tags.", app.key_of(Action::Edit)));
        }
        (Action::Approve | Action::Refuse, _) | (_, Some(_)) if !app.may_decide() => {}
        (Action::Approve, _) => review::send(app, &cell, choice(&cell, tags)),
        (Action::Refuse, _) => review::send(app, &cell, choice(&cell, Tags::new())),
        (_, Some(letter)) => toggle(app, &cell, &letter.option),
        _ => {}
    }
}
