//! Reading an item, and deciding it.

use maud::{Markup, html};

use super::parts::{self, field, line, sheet, text};
use super::{Reply, Visit};
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::domain::text::words;
use crate::domain::time::{Span, age};
use crate::engine::queue::{Approve, Claim, ClaimNext, Dismiss, RequestChanges, SaveDraft, ShowItem, UndoResolution};
use crate::engine::{Operation, Session};

const UNDO_WINDOW: Span = Span::seconds(8);

/// As `Send reply · ticket 4182`.
pub fn title(visit: &Visit, item: &Item) -> String {
    let name = visit.engine.manifest().method(&item.method_id).map_or(item.method_id.clone(), |it| it.name.clone());
    format!("{name} · {}", item.subject_words())
}

/// What an approval would be of.
pub fn working_input(item: &Item) -> &Json {
    item.working_edit().unwrap_or(&item.proposed)
}

/// A revision does not cover the reviewer's own draft, which they may also be editing elsewhere.
fn draft_hash(item: &Item) -> String {
    item.draft.as_ref().map(|draft| words::hex(&words::sha256(&draft.input.to_string())[..8])).unwrap_or_default()
}

pub fn is_reviewer(visit: &Visit) -> bool {
    Approve::ABOUT.check(&visit.actor).is_ok()
}

fn notes(visit: &Visit, item: &Item) -> Markup {
    let (me, now) = (visit.actor.name.as_str(), visit.engine.now());
    let is_good = matches!(item.status, Status::Approved | Status::Edited);
    html! {
        @if item.status == Status::Scheduled && item.resolved_by.as_deref() == Some(me) {
            p.note.good { "Your decision takes effect in a few seconds. Until then you can undo it." }
        } @else if let Some(standing) = item.standing(me, now) {
            p.note.good[is_good].warn[!is_good] { (text(&standing)) }
        }
        @if item.status == Status::Pending {
            @if let Some(wanted) = item.wanted(Some(me)) { p.note.warn[item.is_late(now)] { @if item.is_late(now) { "Late. " } (wanted) } }
            @for why in item.hindrances(me) { p.note.warn { (why) } }
            @if !is_reviewer(visit) { p.note { "You can read this. Deciding it takes the role reviewer." } }
        }
        @if let Some(why) = &item.warning { p.note.warn { "Check first: " (text(why)) } }
        @if let Some(why) = &item.error { p.note.bad { @if item.status == Status::Pending { "Rejected: " } (text(why.trim_end())) } }
        @if let Some(why) = &item.ack_error { p.note.bad { (item.proposed_by) " could not act on it: " (text(why)) } }
    }
}

pub fn context(item: &Item) -> Markup {
    html! {
        @if item.context.is_some() || item.reasoning.is_some() {
            h2 { "Context" }
            dl {
                @if let Some(context) = &item.context { (parts::fields(context, "context")) }
                @if let Some(why) = &item.reasoning { (field("why", text(why.trim_end()))) }
            }
        }
    }
}

fn decisions(visit: &Visit, item: &Item, reasons: &[String]) -> Markup {
    let seen = html! {
        (parts::key(visit))
        input type="hidden" name="revision" value=(item.revision);
        input type="hidden" name="draft" value=(draft_hash(item));
    };
    let is_unfinished = item.draft.as_ref().is_some_and(|draft| !draft.unparsed.is_empty());
    let has_approved = item.approvals.iter().any(|it| it.by == visit.actor.name) && !item.has_edit();
    let can_approve = !is_unfinished && (item.cannot_approve.is_none() || item.has_edit());
    let is_last = item.approvals_needed <= Some(1) || (item.approvals_left() == 1 && !item.has_edit());
    let typed = |name: &str| visit.fields.get(name).unwrap_or_default();
    html! {
        @if is_unfinished { p.note.warn { "Your edit has a field that is not finished." } }
        @if item.has_edit() { button.link popovertarget="discard" { "Discard my edit" } }
        @if has_approved { form method="post" { (seen) button.link name="do" value="undo" { "Take back my approval" } } }
        .bar {
            button popovertarget="dismiss" { "Dismiss" }
            button popovertarget="return" { "Ask for changes" }
            a.button href={ "/items/" (item.id) "/edit" } { "Edit" }
            @if can_approve { button.main popovertarget="approve" { @if item.has_edit() { "Approve my edit" } @else { "Approve" } } }
            @else { (next(visit)) }
        }
        @if can_approve { (sheet("approve", "Approve this?", html! {
            (seen)
            p {
                (line(&title(visit, item))) @if item.working_edit().is_some() { ", with the changes that are marked" } ". "
                @if is_last { "You can undo it for " (UNDO_WINDOW.0.as_secs()) " seconds." } @else { "It then waits for a colleague's approval." }
                @if item.has_edit() && !item.approvals.is_empty() { " Your edit voids the earlier approvals." }
            }
            button.main name="do" value="approve" { "Yes, approve" }
        })) }
        (sheet("dismiss", "Dismiss this?", html! {
            (seen)
            label for="reason" { "A reason, if you like. " (item.proposed_by) " receives it." }
            input #reason name="reason" list="reasons" autocomplete="off" value=(typed("reason"));
            datalist #reasons { @for reason in reasons { option value=(reason) {} } }
            button.danger name="do" value="dismiss" { "Yes, dismiss" }
        }))
        (sheet("return", "Ask for changes", html! {
            (seen)
            label for="comment" { "What should " (item.proposed_by) " change?" }
            textarea #comment name="comment" rows="3" required { (typed("comment")) }
            button.main name="do" value="return" { "Send it back" }
        }))
        @if item.has_edit() {
            (sheet("discard", "Discard your edit?", html! { (seen) button.danger name="do" value="discard" { "Yes, discard" } }))
        }
    }
}

fn next(visit: &Visit) -> Markup {
    html! { form method="post" { (parts::key(visit)) button.main name="do" value="next" { "Next item" } } }
}

/// Changes whenever the item's page would, but for its ages.
pub fn version(visit: &Visit, item: &Item) -> String {
    let colleague = item.claimed_by.as_deref().filter(|name| *name != visit.actor.name);
    format!("{} {}/{} {}", item.revision, item.status, draft_hash(item), colleague.unwrap_or_default())
}

fn view(visit: &Visit, item: &Item, problem: Option<&Error>) -> Markup {
    let (title, method) = (title(visit, item), visit.engine.manifest().method(&item.method_id).ok());
    let is_open = item.status == Status::Pending && is_reviewer(visit);
    let shown = if item.status == Status::Pending {
        working_input(item)
    } else {
        item.edited.as_ref().unwrap_or(&item.proposed)
    };
    let [old, new] =
        [&item.proposed, shown].map(|it| method.as_ref().map_or_else(|| it.clone(), |method| method.with_defaults(it)));
    let waited = age(visit.engine.now(), item.proposed_at);
    parts::document(
        &title,
        Some(visit),
        &version(visit, item),
        html! {
            a.back href="/" { "Queue" }
            h1 data-claim=[is_open.then(|| format!("/items/{}/claim", item.id))] { (line(&title)) }
            p.meta { "Proposed by " (item.proposed_by) @if waited == "now" { " just now" } @else { " " (waited) " ago" } }
            (parts::alert(problem))
            (notes(visit, item))
            @if let Some(earlier) = &item.revises {
                h2 { "Revised" }
                dl {
                    (field(&format!("{} asked", earlier.by.as_deref().unwrap_or("someone")), text(earlier.comment.as_deref().unwrap_or_default())))
                    (parts::changes(&earlier.proposed, &item.proposed, true))
                }
            }
            (context(item))
            h2 { @if old == new { "Proposed" } @else if is_open && item.has_edit() { "Proposed, with your changes" } @else { "Proposed, with changes" } }
            dl.proposed { (parts::changes(&old, &new, false)) }
            @if is_open {
                (decisions(visit, item, method.as_ref().map_or(&[], |method| &method.dismiss_reasons)))
            } @else if is_reviewer(visit) {
                .bar {
                    @if item.status == Status::Scheduled && item.resolved_by.as_ref() == Some(&visit.actor.name) {
                        form method="post" { (parts::key(visit)) button name="do" value="undo" { "Undo" } }
                    }
                    (next(visit))
                }
            }
        },
    )
}

pub fn show(visit: &Visit, session: &Session) -> Result<Reply> {
    Ok(Reply::Page(view(visit, &session.run(ShowItem { id: ItemId(visit.id) })?, None)))
}

/// The script calls this while the item is on the screen.
pub fn claim(visit: &Visit, session: &Session) -> Result<Reply> {
    session.run(Claim { id: Some(ItemId(visit.id)) }).map(|_| Reply::Page(html! {}))
}

fn approve(visit: &Visit, session: &Session, revision: Option<i64>) -> Result<Item> {
    let item = session.run(ShowItem { id: ItemId(visit.id) })?;
    if item.status == Status::Pending && visit.fields.get("draft") != Some(&draft_hash(&item)) {
        return Err(Error::conflict("Your edit has changed elsewhere since it was shown here. Look at it again."));
    }
    let input = item.has_edit().then(|| working_input(&item).clone());
    session.run(Approve { id: item.id, input, revision, undo_window: Some(UNDO_WINDOW), bulk: false })
}

pub fn decide(visit: &Visit, session: &Session) -> Result<Reply> {
    let (id, undo_window) = (ItemId(visit.id), Some(UNDO_WINDOW));
    // A form that names no revision has shown none.
    let revision = Some(visit.fields.get("revision").and_then(|it| it.parse().ok()).unwrap_or(-1));
    let typed = |name: &str| visit.fields.get(name).unwrap_or_default().to_owned();
    let done = match visit.fields.get("do") {
        Some("approve") => approve(visit, session, revision).map(drop),
        Some("dismiss") => {
            session.run(Dismiss { id, reason: Some(typed("reason")), revision, undo_window, bulk: false }).map(drop)
        }
        Some("return") => {
            session.run(RequestChanges { id, comment: typed("comment"), revision, undo_window }).map(drop)
        }
        Some("undo") => session.run(UndoResolution { id }).map(drop),
        Some("discard") => session.run(SaveDraft { id, draft: None }),
        Some("next") => {
            let next = session.run(ClaimNext::default())?;
            return Ok(Reply::GoTo(next.map_or("/".into(), |item| format!("/items/{}", item.id))));
        }
        _ => Err(Error::invalid("The form named no decision, so nothing was done.")),
    };
    Ok(match done {
        Ok(()) => Reply::GoTo(format!("/items/{id}")),
        Err(error) => Reply::Refused(error.code, view(visit, &session.run(ShowItem { id })?, Some(&error))),
    })
}
