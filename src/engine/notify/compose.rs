//! The words of a notice.

use indexmap::IndexMap;

use crate::domain::config::notify::Channel;
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::ids::{CardId, ItemId};
use crate::domain::json::{Json, layout};
use crate::domain::notice::{Notice, Waiting};
use crate::domain::queue::item::Item;
use crate::domain::team::rule::Priority;
use crate::domain::text::words::{count, thousands};
use crate::domain::time::Span;
use crate::engine::admin::page_url;
use crate::engine::handle::Core;
use crate::store::Db;

/// A summary names this many, after its counts.
const NAMED: usize = 3;

pub fn sample(core: &Core, db: &Db) -> Result<Notice> {
    let lines = vec!["Notices of what waits for review will come here.".into()];
    Ok(Notice {
        kind: "test".into(),
        title: "A test from loupe".into(),
        lines,
        url: page_url(core, db)? + "/",
        ..Notice::default()
    })
}

/// `None` if nothing is left to tell. An event of `None` is a reminder.
pub fn notice(core: &Core, db: &Db, channel: &Channel, events: &[(Option<Happening>, i64)]) -> Result<Option<Notice>> {
    let named: Vec<(Happening, i64)> = events.iter().filter_map(|(event, id)| Some(((*event)?, *id))).collect();
    let mut notice = match named[..] {
        [] => None,
        [(event, id)] => one(db, channel, event, id)?,
        _ => Some(summary(db, channel, &named)?),
    };
    if named.len() < events.len() {
        notice = match (notice, reminder(core, db, channel)?) {
            (Some(notice), Some(reminder)) => {
                Some(Notice { lines: [vec![reminder.title], notice.lines].concat(), ..notice })
            }
            (notice, reminder) => notice.or(reminder),
        };
    }
    let base = page_url(core, db)?;
    Ok(notice.map(|notice| Notice { url: base + &notice.url, ..notice }))
}

/// Completes "It …" and "They …".
fn verb(event: Happening) -> [&'static str; 2] {
    match event {
        Happening::ItemQueued => ["waits for review", "wait for review"],
        Happening::CardQueued => ["waits for an answer", "wait for an answer"],
        Happening::ItemOverdue => ["is overdue", "are overdue"],
        Happening::ItemResolved | Happening::CardResolved => ["is resolved", "are resolved"],
        Happening::ItemExpired | Happening::CardExpired => ["has expired", "have expired"],
        Happening::MethodPaused => ["has its auto-approval paused", "have their auto-approval paused"],
        Happening::MethodResumed => ["has its auto-approval resumed", "have their auto-approval resumed"],
        Happening::MethodBelowBar => ["is below its bar", "are below their bar"],
        Happening::MethodFailing => ["keeps failing", "keep failing"],
    }
}

fn noun(event: Happening) -> &'static str {
    event.as_str().split('.').next().unwrap_or_default()
}

/// Its first line says what it is about, and its `url` is a path.
fn one(db: &Db, channel: &Channel, event: Happening, id: i64) -> Result<Option<Notice>> {
    let [does, _] = verb(event);
    let notice = |title: String, about: String, text: &Json, url: String| {
        let fields = text.leaves().into_iter().filter(|(_, leaf)| channel.include_text && !leaf.is_null());
        let fields = fields.map(|(path, leaf)| format!("{}: {}", layout::label(&path, "input"), leaf.text()));
        Notice {
            kind: event.to_string(),
            title,
            lines: [about].into_iter().chain(fields).collect(),
            url,
            count: 1,
            ..Notice::default()
        }
    };
    Ok(match noun(event) {
        "method" => db.alert(id)?.map(|alert| {
            let about = format!("{}, proposed by {}. `loupe doctor` says more.", alert.method_id, alert.proposer);
            notice(format!("{} {does}", alert.method_id), about, &Json::Null, "/".into())
        }),
        "card" => db.hold(CardId(id))?.map(|hold| hold.card).map(|card| {
            let about = format!("{}, asked by {}", card.title, card.agent);
            notice(format!("A card of {} {does}", card.agent), about, &card.call, format!("/cards/{id}"))
        }),
        _ => db.proposal(ItemId(id))?.and_then(|proposal| Item::of(proposal, None, None)).map(|item| {
            let wanted = item.wanted(None).map(|wanted| format!(" {wanted}")).unwrap_or_default();
            let about =
                format!("{} · {}, proposed by {}.{wanted}", item.method_id, item.subject_words(), item.proposed_by);
            let title =
                format!("{}{} {does}", if item.priority == Priority::Urgent { "Urgent: " } else { "" }, item.method_id);
            Notice { priority: item.priority, ..notice(title, about, &item.proposed, format!("/items/{id}")) }
        }),
    })
}

fn summary(db: &Db, channel: &Channel, events: &[(Happening, i64)]) -> Result<Notice> {
    let (mut counts, mut methods, mut ranked) =
        (IndexMap::<Happening, u64>::new(), IndexMap::<String, u64>::new(), Vec::new());
    for (event, id) in events {
        *counts.entry(*event).or_default() += 1;
        let item = if noun(*event) == "item" { db.method_and_priority(ItemId(*id))? } else { None };
        // An agent is held up by its card, and a method's trouble is rare, so both come before ordinary items.
        ranked.push((item.as_ref().map_or(Priority::High, |(_, priority)| *priority).rank(), *event, *id));
        if let Some((method, _)) = item {
            *methods.entry(method).or_default() += 1;
        }
    }
    ranked.sort_by_key(|(rank, ..)| *rank);
    let part =
        |(event, n): (&Happening, &u64)| format!("{} {}", count(*n, noun(*event)), verb(*event)[usize::from(*n > 1)]);
    let title = counts.iter().take(4).map(part).collect::<Vec<_>>().join(", ");
    let by_method = methods.iter().map(|(method, n)| format!("{method}: {}", thousands(*n)));
    let (mut lines, mut priority) = (Vec::from_iter(by_method.reduce(|a, b| format!("{a}, {b}"))), Priority::Low);
    for (_, event, id) in ranked.into_iter().take(NAMED) {
        if let Some(first) = one(db, channel, event, id)? {
            priority = priority.max(first.priority);
            lines.extend(first.lines.into_iter().take(1));
        }
    }
    Ok(Notice { kind: "summary".into(), title, lines, url: "/".into(), count: events.len() as u64, priority })
}

fn reminder(core: &Core, db: &Db, channel: &Channel) -> Result<Option<Notice>> {
    let Waiting { items, cards, first: Some(id), since: Some(since) } = db.waiting_for(channel)? else {
        return Ok(None);
    };
    let Some(oldest) = one(db, channel, if items > 0 { Happening::ItemQueued } else { Happening::CardQueued }, id)?
    else {
        return Ok(None);
    };
    let what = [(items, "item"), (cards, "card")].into_iter().filter(|(n, _)| *n > 0).map(|(n, noun)| count(n, noun));
    let (what, age) = (what.collect::<Vec<_>>().join(" and "), Span(core.now().since(since)).rough());
    let (title, url) = match items + cards {
        1 => (format!("Reminder: {what} still waits, after {age}"), oldest.url.clone()),
        _ => (format!("Reminder: {what} still wait, the oldest for {age}"), "/".into()),
    };
    Ok(Some(Notice { kind: "reminder".into(), title, url, count: items + cards, ..oldest }))
}
