//! Approving, dismissing and putting off.

use super::{edit, load};
use crate::console::app::{App, Screen};
use crate::console::effects::Part;
use crate::console::items;
use crate::console::paint::{Text, Tone};
use crate::console::undo::Step;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::{Actor, Need};
use crate::domain::json::Json;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::domain::team::rule::Demand;
use crate::domain::team::teamwork::JEWEL_ROUNDS;
use crate::engine::Operation;
use crate::engine::queue::{Approve, Dismiss, RequestChanges};

/// The item under the cursor, if it still waits and this actor may decide on it.
pub fn open_item(app: &mut App, doing: &str) -> Option<Item> {
    let item = app.queue.waiting.item()?.clone();
    let refusal = match item.status {
        Status::Pending => app.workspace.actor.check(Need::Reviewer, doing).err().map(|error| error.message),
        status => Some(format!("This item is {status} already, and no longer waits.")),
    };
    if let Some(refusal) = &refusal {
        app.complain(refusal);
    }
    refusal.is_none().then_some(item)
}

pub fn approve(app: &mut App) {
    let Some(item) = open_item(app, Approve::ABOUT.doing).filter(|_| app.may_decide()) else { return };
    // An edit may be unfinished, and the form says what it lacks.
    if item.has_edit() {
        edit::open(app);
        return edit::submit(app);
    }
    match &item.cannot_approve {
        Some(why) => app.complain(why),
        None => send_approval(app, &item, None),
    }
}

pub fn send_approval(app: &mut App, item: &Item, input: Option<Json>) {
    let method = app.workspace.methods.iter().find(|method| method.id == item.method_id);
    let needed =
        method.zip(input.as_ref()).map(|(method, edit)| Demand::of(method, &[&item.proposed, edit]).approvals());
    let done = match (needed.map_or(item.approvals_left(), |needed| needed as usize) - 1, &input) {
        (0, Some(_)) => "Approved with your edits".into(),
        (0, None) => "Approved".into(),
        (more, _) => format!("Approved, and waits for {more} more"),
    };
    let approve = Approve {
        id: item.id,
        input,
        revision: Some(item.revision),
        undo_window: Some(app.config.undo_window),
        bulk: false,
    };
    send(app, item, approve, &done);
}

pub fn dismiss(app: &mut App) {
    let Some(item) = open_item(app, Dismiss::ABOUT.doing).filter(|_| app.may_decide()) else { return };
    let (title, methods, whom) =
        (format!("Dismiss {}", items::title(app, &item)), [item.method_id.clone()], item.proposed_by.clone());
    ask_reason(app, &title, &methods, &whom, move |app, reason| {
        let (revision, undo_window) = (Some(item.revision), Some(app.config.undo_window));
        send(
            app,
            &item,
            Dismiss { id: item.id, reason: Some(reason), revision, undo_window, bulk: false },
            "Dismissed",
        );
    });
}

pub fn request_changes(app: &mut App) {
    let Some(item) = open_item(app, RequestChanges::ABOUT.doing).filter(|_| app.may_decide()) else { return };
    let is_last_round = item.revises.as_ref().is_some_and(|earlier| earlier.round >= JEWEL_ROUNDS);
    if is_last_round && item.proposed_by.starts_with(Actor::JEWEL) {
        return app.complain(format!(
            "The jewel has revised this {JEWEL_ROUNDS} times, and is not asked again. Edit it, or dismiss it."
        ));
    }
    let hint = format!("What should change? {} receives it, and its revision comes back to you.", item.proposed_by);
    app.prompt(&format!("Return {}", items::title(app, &item)), &hint, "return it", "", move |app, comment| {
        if comment.is_empty() {
            return app.complain("It was not returned. Say what should change.");
        }
        let (revision, undo_window) = (Some(item.revision), Some(app.config.undo_window));
        send(app, &item, RequestChanges { id: item.id, comment, revision, undo_window }, "Returned for changes");
    });
}

/// Offers the methods' own reasons, if they have any. `then` gets an empty one for none.
pub fn ask_reason(
    app: &mut App,
    title: &str,
    methods: &[String],
    whom: &str,
    then: impl FnOnce(&mut App, String) + 'static,
) {
    let methods = app.workspace.methods.iter().filter(|method| methods.contains(&method.id));
    let presets: indexmap::IndexSet<String> = methods.flat_map(|method| method.dismiss_reasons.clone()).collect();
    if presets.is_empty() {
        return app.prompt(title, &format!("A reason, if you like. {whom} receives it."), "dismiss", "", then);
    }
    let choices = [Choice::new("(no reason)", "or type your own")]
        .into_iter()
        .chain(presets.iter().map(|reason| Choice::new(reason, "")));
    app.pick(title, Picker::new(choices.collect(), true).adding("give the reason"), move |app, (i, typed)| {
        then(app, i.checked_sub(1).map_or(String::new(), |i| presets.get_index(i).cloned().unwrap_or(typed)));
    });
}

pub fn undo_hint(app: &App) -> Text {
    if app.config.undo_window.0.is_zero() { Text::default() } else { app.undo_hint() }
}

/// Moves on at once. If the engine refuses, the next load brings the item back.
fn send(app: &mut App, item: &Item, decision: impl Operation<Reply = Item> + Send + 'static, done: &str) {
    let (id, name, window) = (item.id, items::title(app, item), app.config.undo_window.0);
    app.tell(Tone::Good.of(format!("✓ {done}: ")).and(Tone::Plain, &name).then(undo_hint(app)));
    app.undo.steps.push(Step::Items { ids: vec![id], name: name.clone(), until: app.now + window });
    app.queue.stop_editing();
    app.queue.later.remove(&id);
    app.queue.marks.remove(&id);
    load::place(app, load::next_free(app));
    app.queue.waiting.remove(id, None);
    app.change(
        Part::Queue,
        |session| session.run(decision),
        move |app, result| match result {
            Ok(_) => load::watch(app, id),
            Err(error) => {
                app.undo.forget(id);
                app.complain(format!("{name}: {}", error.message));
            }
        },
    );
}

pub fn leave_for_later(app: &mut App) {
    let Some(id) = app.queue.waiting.current else { return };
    app.queue.later.insert(id);
    match load::next_free(app) {
        Some(next) => load::place(app, Some(next)),
        None => app.tell("No other item is free."),
    }
}

/// Puts an undone item back, under the cursor.
pub fn restore(app: &mut App, item: Item) {
    app.go(Screen::Queue);
    app.notice = None;
    app.tell(format!("Undone: {} waits again.", items::title(app, &item)));
    app.queue.sent.retain(|id| *id != item.id);
    (app.queue.history, app.queue.placed) = (None, None);
    let list = &mut app.queue.waiting;
    list.go_to(None);
    list.items.retain(|listed| listed.id != item.id);
    list.go_to(Some(item.id));
    let place = |it: &Item| (it.priority.rank(), it.due.is_none(), it.due, it.id);
    list.items.insert(list.items.partition_point(|listed| place(listed) < place(&item)), item);
}
