//! The cards and the items that wait.

use maud::{Markup, html};

use super::parts::{self, line};
use super::{Reply, Visit, item};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::page::Paging;
use crate::domain::queue::item::Item;
use crate::domain::team::rule::Priority;
use crate::domain::text::{safe, words};
use crate::domain::time::age;
use crate::engine::Session;
use crate::engine::guardrail::ListCards;
use crate::engine::queue::{ListItems, QueueOptions};

const SHOWN: usize = 30;
const GIST_WIDTH: usize = 140;

/// The longest text of what was proposed, or else its values.
fn gist(input: &Json) -> String {
    let values: Vec<String> = input.leaves().into_iter().take(50).map(|(_, leaf)| leaf.text()).collect();
    let prose = values.iter().filter(|text| text.contains(' ')).max_by_key(|text| text.len()).cloned();
    let text = prose.unwrap_or_else(|| values.join(" · "));
    safe::fit(&text.split_whitespace().take(GIST_WIDTH).collect::<Vec<_>>().join(" "), GIST_WIDTH)
}

fn row(visit: &Visit, item: &Item) -> Markup {
    let (me, now) = (&visit.actor.name, visit.engine.now());
    let name = |name: &String| if name == me { "you".to_owned() } else { name.clone() };
    html! {
        li { a href={ "/items/" (item.id) } {
            strong { (line(&item::title(visit, item))) }
            time { (age(now, item.proposed_at)) }
            span.gist { (gist(&item.proposed)) }
            span.tags {
                @if item.is_late(now) { span.tag.warn { "late" } }
                @if item.priority != Priority::Normal { span.tag.warn[item.priority > Priority::Normal] { (item.priority) } }
                @if let Some(needed @ 2..) = item.approvals_needed { span.tag { (item.approvals.len()) " of " (needed) " approvals" } }
                @if let Some(assignee) = &item.assignee { span.tag { "for " (name(assignee)) } }
                @if item.revises.is_some() { span.tag { "revised" } }
                @if item.has_edit() { span.tag { "your edit" } }
                @if item.cannot_approve.is_some() { span.tag { "waits for a colleague" } }
                @if let Some(other) = item.claimed_by.as_ref().filter(|it| *it != me) { span.tag { (other) " has it open" } }
            }
        } }
    }
}

pub fn show(visit: &Visit, session: &Session) -> Result<Reply> {
    let (mine, after) = (visit.fields.get("mine").is_some(), visit.fields.get("after").map(str::to_owned));
    let cards = match after.is_none() && visit.engine.manifest().guardrail.check_answerer(&visit.actor, "").is_ok() {
        true => session.run(ListCards { paging: Paging::first(SHOWN), ..ListCards::default() })?.items,
        false => Vec::new(),
    };
    let paging = Paging { after, ..Paging::first(SHOWN) };
    let items = session.run(ListItems { paging, ..ListItems::default() }.with(QueueOptions::mine(mine)))?;
    let total = items.total.unwrap_or_default();
    let main = html! {
        .heading {
            h1 { "Queue " span.count { (words::thousands(total)) } }
            nav aria-label="Whose items" {
                a href="/" aria-current=[(!mine).then_some("page")] { "All" }
                a href="/?mine" aria-current=[mine.then_some("page")] { "Mine" }
            }
        }
        @if !cards.is_empty() {
            h2 { "Cards: an agent is waiting" }
            ul.list { @for card in &cards { li { a href={ "/cards/" (card.id) } {
                strong { (card.agent) }
                time { (age(visit.engine.now(), card.raised_at)) }
                span.gist { (safe::fit(&card.headline(), GIST_WIDTH)) }
            } } } }
            h2 { "Items" }
        }
        @if items.items.is_empty() {
            p.empty { @if mine { "Nothing is assigned to you." } @else { "No item waits for review." } " This page updates by itself." }
        } @else {
            ul.list { @for item in &items.items { (row(visit, item)) } }
        }
        @if let Some(next) = &items.next { a.button href={ "/?after=" (next) @if mine { "&mine" } } { "Later items" } }
    };
    let (waiting, version) = (total + cards.len() as u64, words::hex(&words::sha256(&main.0)[..8]));
    let title = if waiting > 0 { format!("({}) Queue", words::thousands(waiting)) } else { "Queue".into() };
    Ok(Reply::Page(parts::document(&title, Some(visit), &version, main)))
}
