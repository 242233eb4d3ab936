//! Marking items, and deciding them together. Each succeeds or fails by itself.

use super::{decide, load};
use crate::console::app::App;
use crate::console::effects::Part;
use crate::console::items::title;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::queue::item::Item;
use crate::domain::text::words::count;
use crate::engine::queue::{Approve, BulkAction, decide_in_bulk};
use crate::engine::{Operation, Session};

pub fn mark(app: &mut App) {
    let Some(item) = decide::open_item(app, Approve::ABOUT.doing).filter(|_| app.may_decide()) else { return };
    if item.has_edit() {
        return app.complain("This item has an edit of yours, so decide it by itself.");
    }
    if app.queue.marks.remove(&item.id).is_none() {
        app.queue.marks.insert(item.id, item.revision);
    }
    let list = &mut app.queue.waiting;
    list.select(list.position().map_or(0, |at| at + 1));
}

/// It passes over what has an edit, and what a colleague has open.
pub fn mark_range(app: &mut App) {
    let Some(at) = app.queue.waiting.position().filter(|_| app.is_reviewer() && app.may_decide()) else { return };
    let (above, here) = app.queue.waiting.items[..=at].split_at(at);
    let range = above.iter().rev().take_while(|item| !app.queue.marks.contains_key(&item.id)).chain(here);
    let range: Vec<_> = range
        .filter(|item| load::is_free(app, item) && !item.has_edit())
        .map(|item| (item.id, item.revision))
        .collect();
    app.queue.marks.extend(range);
}

fn marked(app: &App) -> String {
    count(app.queue.marks.len() as u64, "marked item")
}

/// A line for each of the first few.
fn listed(app: &App) -> String {
    let marked = app.queue.waiting.items.iter().filter(|item| app.queue.marks.contains_key(&item.id));
    let lines: Vec<String> = marked.take(8).map(|item| format!("\n  {}", title(app, item))).collect();
    let more = app.queue.marks.len() - lines.len();
    lines.into_iter().chain((more > 0).then(|| format!("\n  and {more} more"))).collect()
}

pub fn approve(app: &mut App) {
    let warning = match app.queue.marks.keys().filter(|id| app.queue.warned.contains(id)).count() {
        0 => String::new(),
        warned => format!(" {warned} of them may have been done already, so check those first."),
    };
    let question = format!(
        "This approves {} as proposed.{warning} Approvals in bulk do not count towards auto.{}",
        marked(app),
        listed(app)
    );
    app.confirm("Approve in bulk", question, "approve them", |app| send(app, "Approved", BulkAction::Approve));
}

pub fn dismiss(app: &mut App) {
    let is_marked = |item: &&Item| app.queue.marks.contains_key(&item.id);
    let methods =
        app.queue.waiting.items.iter().filter(is_marked).map(|item| item.method_id.clone()).collect::<Vec<_>>();
    decide::ask_reason(app, &format!("Dismiss {}", marked(app)), &methods, "Each proposer", move |app, reason| {
        app.confirm(
            "Dismiss in bulk",
            format!("This dismisses {}.{}", marked(app), listed(app)),
            "dismiss them",
            move |app| send(app, "Dismissed", BulkAction::Dismiss { reason: Some(reason) }),
        );
    });
}

fn send(app: &mut App, done: &'static str, action: BulkAction) {
    let marks = std::mem::take(&mut app.queue.marks);
    let (ids, name) = (marks.keys().copied().collect(), count(marks.len() as u64, "item"));
    app.undo.steps.push(Step::Items { ids, name, until: app.now + app.config.undo_window.0 });
    if app.queue.waiting.current.is_some_and(|id| marks.contains_key(&id)) {
        let next = app.queue.waiting.next(|item| !marks.contains_key(&item.id) && load::is_free(app, item));
        load::place(app, next);
    }
    marks.keys().for_each(|id| app.queue.waiting.remove(*id, None));
    let undo_window = Some(app.config.undo_window);
    let items = marks.into_iter().map(|(id, revision)| (id, Some(revision)));
    let job = move |session: &Session| Ok(decide_in_bulk(session, items, &action, undo_window));
    app.change(Part::Queue, job, move |app, results: Result<Vec<(ItemId, Result<Item>)>>| {
        let (sent, refused): (Vec<_>, Vec<_>) =
            results.unwrap_or_default().into_iter().partition(|(_, result)| result.is_ok());
        sent.iter().for_each(|(id, _)| load::watch(app, *id));
        refused.iter().for_each(|(id, _)| app.undo.forget(*id));
        let done = format!("{done} {}", count(sent.len() as u64, "item"));
        match refused.first() {
            Some((id, Err(why))) => app.complain(format!("{done}, and {} failed. Item {id}: {why}", refused.len())),
            _ => app.tell(Tone::Good.of(format!("✓ {done}.")).then(decide::undo_hint(app))),
        }
    });
}
