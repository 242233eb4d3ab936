//! Keeping the queue current: the list, this reviewer's claim, and what became of their decisions.

use crate::console::app::{App, Screen};
use crate::console::effects::{Lane, Part};
use crate::console::items::{self, Fetched};
use crate::console::keys::Action;

use crate::domain::ids::ItemId;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::engine::ledger::{ListSimilar, MethodOverview};
use crate::engine::queue::{Claim, ListItems, QueueOptions, ShowItem};

/// How many decisions are watched for a late failure, such as a proposer's `ack --failed`.
const WATCHED: usize = 50;

pub fn start_loads(app: &mut App) {
    let sent = app.queue.sent.clone();
    let job = move |session: &crate::engine::Session| {
        let sent = sent.into_iter().map(|id| session.run(ShowItem { id })).collect::<crate::Result<Vec<Item>>>()?;
        Ok((session.run(MethodOverview { window: None, brief: true })?.items, sent))
    };
    app.load(Part::Rates, job, |app, (rates, sent)| {
        app.queue.rates = rates;
        sent.iter().for_each(|item| follow_up(app, item));
    });
    if app.screen == Screen::Queue {
        let queue = &app.queue;
        let search = Some(queue.search.clone()).filter(|search| !search.is_empty());
        let job = queue.list().fetch(
            ListItems { method: None, resolved: queue.history.is_some(), search, ..ListItems::default() },
            QueueOptions::mine(queue.only_mine && queue.history.is_none()),
        );
        if queue.list().wants_more() {
            app.loads.refresh(Part::Queue);
        }
        app.load(Part::Queue, job, take);
        similar(app);
    }
    claim(app);
}

fn similar(app: &mut App) {
    let Some(id) = app.queue.waiting.current.filter(|_| app.queue.history.is_none()) else { return };
    if std::mem::replace(&mut app.queue.similar.0, id) != id {
        app.queue.similar.1.clear();
        app.loads.refresh(Part::Similar);
    }
    app.load(
        Part::Similar,
        move |session| session.run(ListSimilar { id }),
        move |app, page| {
            if app.queue.similar.0 == id {
                app.queue.similar.1 = page.items;
            }
        },
    );
}

fn take(app: &mut App, fetched: Fetched) {
    if !app.queue.list_mut().take(fetched) {
        app.loads.refresh(Part::Queue);
    }
    for item in &mut app.queue.waiting.items {
        if item.warning.is_some() {
            app.queue.warned.insert(item.id);
        }
        if let Some(draft) = app.queue.unsaved.get(&item.id) {
            item.draft.clone_from(draft);
        }
    }
    match &mut app.queue.history {
        Some(history) => history.go_to(history.current.or(history.next(|_| true))),
        None if app.queue.waiting.current.is_none() => place(app, next_free(app)),
        None => {}
    }
}

pub fn is_free(app: &App, item: &Item) -> bool {
    let is_no_colleagues = item.claimed_by.iter().chain(&item.assignee).all(|name| *name == app.workspace.actor.name);
    item.status == Status::Pending && is_no_colleagues && item.cannot_approve.is_none()
}

/// The next item that this reviewer may approve and that is no colleague's, one that was left for later last.
pub fn next_free(app: &App) -> Option<ItemId> {
    let is_free = |item: &Item| is_free(app, item);
    let list = &app.queue.waiting;
    // Whatever has come in above the cursor with a higher priority goes first.
    let is_more_urgent = |item: &Item| list.item().is_some_and(|current| item.priority > current.priority);
    let urgent = list.next(|item| is_more_urgent(item) && is_free(item) && !app.queue.later.contains(&item.id));
    if urgent.is_some() {
        return urgent;
    }
    list.next(|item| is_free(item) && !app.queue.later.contains(&item.id)).or_else(|| list.next(is_free))
}

pub fn place(app: &mut App, id: Option<ItemId>) {
    app.queue.waiting.go_to(id);
    app.queue.placed = id;
}

fn claim(app: &mut App) {
    let shown = app.queue.waiting.item().filter(|item| item.status == Status::Pending);
    let id = shown.filter(|_| app.screen == Screen::Queue && app.queue.history.is_none()).map(|item| item.id);
    let (held, since) = app.queue.claim;
    let is_held = id == held && (id.is_none() || app.now.since(since) < Claim::LEASE / 4);
    if is_held || !app.is_reviewer() {
        return;
    }
    app.queue.claim = (id, app.now);
    // A claim is only a courtesy, so its failure is not worth a word.
    app.ask(
        Lane::Write,
        move |session| session.run(Claim { id }).map(|claimed| claimed.colleague),
        move |app, colleague| {
            let was_placed = app.queue.placed.take_if(|placed| Some(*placed) == id).is_some();
            let is_idle = app.queue.waiting.current == id && app.dialogs.is_empty() && !app.queue.is_editing();
            // Two consoles reached for the same item at once, and this one lost.
            if let (Ok(Some(colleague)), true) = (colleague, was_placed && is_idle) {
                let before = app.target();
                if let Some(item) = app.queue.waiting.item_mut() {
                    item.claimed_by = Some(colleague.clone());
                }
                place(app, next_free(app));
                app.guard_against_change(before.as_ref());
            }
        },
    );
}

pub fn watch(app: &mut App, id: ItemId) {
    app.queue.sent.push(id);
    app.queue.sent.drain(..app.queue.sent.len().saturating_sub(WATCHED));
    app.loads.reload(Part::Rates);
}

/// A decision takes effect after the reviewer has moved on, so they have to be told if it did not.
fn follow_up(app: &mut App, item: &Item) {
    let is_over = !matches!(item.status, Status::Scheduled | Status::Applying) && !item.unacked;
    if !is_over || app.queue.sent.extract_if(.., |id| *id == item.id).count() == 0 {
        return;
    }
    let (name, why) = (items::title(app, item), item.error.as_deref().unwrap_or_default().trim_end());
    match (item.status, &item.ack_error) {
        (Status::Pending, _) if !why.is_empty() => app.complain(format!("{name} was rejected, and waits again: {why}")),
        (Status::Interrupted, _) => {
            app.complain(format!("{name} was interrupted, and waits in Cards ({}): {why}", app.key_of(Action::Cards)))
        }
        (_, Some(why)) => app.complain(format!("{} could not act on {name}: {why}", item.proposed_by)),
        _ => {}
    }
}
