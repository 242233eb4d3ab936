//! Editing the item under the cursor. Every change is stored as its draft at once.

use super::decide;
use crate::console::app::App;
use crate::console::dialog::edit_outside;
use crate::console::effects::Part;
use crate::console::items;
use crate::console::keys::Action;
use crate::console::widgets::{Form, Handed, Stroke};
use crate::domain::ids::ItemId;
use crate::domain::queue::item::Draft;
use crate::engine::Operation;
use crate::engine::queue::SaveDraft;

pub fn open(app: &mut App) {
    let Some(item) = decide::open_item(app, SaveDraft::ABOUT.doing) else { return };
    let method = app.workspace.methods.iter().find(|method| method.id == item.method_id);
    let locked = method.map(|method| method.locked_fields(item.subject.as_ref())).unwrap_or_default();
    let draft = item.draft.or(item.edited.map(Draft::from));
    let schema = method.and_then(|method| method.schema.clone());
    app.queue.changes = Default::default();
    app.queue.edit = Some(Form::new(item.proposed, draft, schema, locked).on_prose());
}

/// The editor gets the one text if there is only one, unless the raw JSON is on view.
pub fn open_outside(app: &mut App) {
    open(app);
    let is_text = app.queue.edit.as_mut().is_some_and(Form::focus_only_text) && !app.queue.waiting.is_raw;
    hand_over(app, if is_text { Handed::FocusedText } else { Handed::WholeInput });
}

fn hand_over(app: &mut App, wanted: Handed) {
    let effect =
        app.queue.edit.as_ref().map(|form| {
            edit_outside(form, wanted, |app, handed, text| change(app, |form| form.take_back(handed, text)))
        });
    app.effects.extend(effect);
}

pub fn type_into_edit(app: &mut App, stroke: &Stroke) {
    match stroke {
        Stroke::Action(Action::Leave) if !app.queue.edit.as_ref().is_some_and(Form::takes_leave) => {
            app.queue.stop_editing()
        }
        Stroke::Action(Action::Submit) => submit(app),
        Stroke::Action(Action::Context) => show_context(app),
        Stroke::Action(Action::FieldOutside) => hand_over(app, Handed::FocusedText),
        _ => change(app, |form| form.take(stroke)),
    }
}

fn show_context(app: &mut App) {
    let Some((form, item)) = app.queue.edit.as_ref().zip(app.queue.waiting.item()) else { return };
    let entries =
        items::context_and_reasoning(item).into_iter().chain(items::changes(app, item, &form.draft().input, true));
    app.page("Context and changes", entries.collect());
}

fn change(app: &mut App, how: impl FnOnce(&mut Form)) {
    let Some(form) = &mut app.queue.edit else { return };
    let before = form.draft().clone();
    how(form);
    // Compared as text, since a new order of keys is a change too.
    if *form.draft() != before || form.draft().input.to_string() != before.input.to_string() {
        let draft = form.is_changed().then(|| form.draft().clone());
        save(app, draft);
    }
}

fn save(app: &mut App, draft: Option<Draft>) {
    let Some(item) = app.queue.waiting.item_mut() else { return };
    // An edit that the method rejected stays on the item, and only a draft can hide it.
    item.draft = draft.or_else(|| item.edited.as_ref().map(|_| item.proposed.clone().into()));
    let (id, draft) = (item.id, item.draft.clone());
    app.queue.unsaved.insert(id, draft.clone());
    if app.outage.is_none() {
        send(app, id, draft);
    }
}

fn send(app: &mut App, id: ItemId, draft: Option<Draft>) {
    let save = SaveDraft { id, draft: draft.clone() };
    app.change(
        Part::Queue,
        |session| session.run(save),
        move |app, result| match result {
            Ok(()) if app.queue.unsaved.get(&id) == Some(&draft) => drop(app.queue.unsaved.remove(&id)),
            Ok(()) => {}
            Err(error) => app.fail_quietly(error),
        },
    );
}

/// Stores what was typed while the server was out of reach.
pub fn save_edits(app: &mut App) {
    app.queue.unsaved.clone().into_iter().for_each(|(id, draft)| send(app, id, draft));
}

pub fn submit(app: &mut App) {
    let mut finished = Err(String::new());
    change(app, |form| finished = form.finish());
    let Some(item) = decide::open_item(app, "approve an item").filter(|_| app.may_decide()) else { return };
    let method = app.workspace.methods.iter().find(|method| method.id == item.method_id);
    let checked = finished.and_then(|input| match method.map(|method| method.admit(&input)) {
        Some(Err(refusal)) => Err(refusal.message),
        _ => Ok(input),
    });
    match checked {
        Ok(input) => decide::send_approval(app, &item, Some(input).filter(|input| input != item.current_input())),
        Err(problem) => app.complain(format!("Not approved. {problem}")),
    }
}

pub fn discard(app: &mut App) {
    if app.queue.waiting.item().is_some_and(|item| item.has_edit()) {
        app.confirm("Discard your edit", "The item goes back to how it was.", "discard", |app| {
            let approved = app.queue.waiting.item().filter(|item| !item.approvals.is_empty());
            save(app, approved.map(|item| item.current_input().clone().into()))
        });
    }
}
