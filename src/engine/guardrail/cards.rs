//! Reading cards, and counting them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::expire_overdue;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::{Card, CardStatus, GuardrailCounts, Hold, RowChange};
use crate::domain::ids::CardId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::agreement::{self, hour_start};
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, Watched};
use crate::store::{CardQuery, Db};

/// A hold that the caller may see: a person any, an agent its own.
pub(super) fn existing(cx: &Context, db: &Db, id: CardId) -> Result<Hold> {
    let is_shown = |hold: &Hold| {
        hold.card.status != CardStatus::Checking && (cx.actor.is_person() || hold.card.agent == cx.actor.name)
    };
    db.hold(id)?.filter(is_shown).ok_or_else(|| missing(id))
}

fn missing(id: CardId) -> Error {
    Error::not_found(format!("There is no card {id}. `loupe cards list` shows those that wait."))
}

/// The card as the caller sees it. An agent is not shown how near it came to passing.
pub(super) fn shown(cx: &Context, db: &Db, hold: Hold) -> Result<Card> {
    let Hold { mut card, table, patches, .. } = hold;
    if !cx.actor.is_person() {
        card.answers.clear();
        return Ok(card);
    }
    // A task is a person's own words, and may name anything.
    card.task.take_if(|_| cx.actor.is_narrow());
    let is_ahead = card.status == CardStatus::Pending || card.allows(cx.now());
    let Some(table) = table.filter(|_| is_ahead).map(|id| db.table_by_id(id)).transpose()?.flatten() else {
        return Ok(card);
    };
    for (row_id, patch) in patches {
        let Some(row) = db.row(&table, row_id)? else { continue };
        let before = row.object(&table, &table.fields);
        let entries = |value: &Json| value.as_object().cloned().unwrap_or_default();
        let after = patch.map(|patch| Json::Object(entries(&before).into_iter().chain(entries(&patch)).collect()));
        card.sample.push(RowChange { row_id, before, after: after.into() });
    }
    Ok(card)
}

/// The cards that wait, oldest first, unless a field says otherwise. An agent sees its own only.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListCards {
    /// Those with any of these statuses, the latest first.
    pub status: Vec<CardStatus>,
    /// All that waited once and do no more, the latest first.
    pub resolved: bool,
    /// Only those that were raised within this time.
    pub window: Option<Span>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListCards {
    type Reply = Page<Card>;
    const ABOUT: About = About::new("cards.list", Need::READ, "read cards");

    fn run(self, cx: &Context) -> Result<Page<Card>> {
        cx.core.before_reading(|| expire_overdue(cx.core));
        let statuses = match &self.status[..] {
            [] if self.resolved => CardStatus::RESOLVED,
            [] => &[CardStatus::Pending],
            listed => listed,
        };
        let query = CardQuery {
            statuses,
            actor: &cx.actor,
            since: self
                .window
                .map(|window| hour_start(agreement::hours(cx.now(), Some(window)).start))
                .unwrap_or_default(),
            is_latest_first: statuses != [CardStatus::Pending],
        };
        cx.read(|db| {
            let card = |id| shown(cx, db, db.hold(id)?.ok_or_else(|| missing(id))?);
            db.cards(&query, self.paging.slice()?)?.load(|id| id.0, card)
        })
    }
}

/// The id of a card that was replaced leads to the one that took its place.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowCard {
    /// The card's id.
    pub id: CardId,
}

impl Operation for ShowCard {
    type Reply = Card;
    const ABOUT: About = About::new("cards.show", Need::READ, "read cards");

    fn run(self, cx: &Context) -> Result<Card> {
        cx.core.before_reading(|| expire_overdue(cx.core));
        cx.read(|db| {
            let mut hold = existing(cx, db, self.id)?;
            while let Some(next) = hold.card.replaced_by.filter(|_| hold.card.status == CardStatus::Replaced) {
                hold = existing(cx, db, next)?;
            }
            shown(cx, db, hold)
        })
    }

    fn waits_on(card: &Card) -> Option<Watched> {
        (card.status == CardStatus::Pending).then_some((Topic::Cards, card.id.0))
    }
}

/// What became of the actions that were screened.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct GuardrailOverview {
    /// 30 days if left out.
    pub window: Option<Span>,
    /// How many parts `trend` has.
    pub buckets: Option<u32>,
}

/// How agents' actions fared at the guardrail, in all and over time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct GuardrailFigures {
    /// Over the whole period.
    pub counts: GuardrailCounts,
    /// The same for each part of it, the oldest first.
    pub trend: Vec<GuardrailCounts>,
}

impl Operation for GuardrailOverview {
    type Reply = GuardrailFigures;
    const ABOUT: About = About::new("cards.overview", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<GuardrailFigures> {
        cx.core.before_reading(|| expire_overdue(cx.core));
        let hours = agreement::hours(cx.now(), self.window);
        cx.read(|db| {
            let count = |hours: &std::ops::Range<i64>| {
                db.card_counts(hour_start(hours.start), hour_start(hours.end))
                    .map(|counts| GuardrailCounts::of(&counts))
            };
            let trend = agreement::buckets(&hours, self.buckets)?.iter().map(count).collect::<Result<_>>()?;
            Ok(GuardrailFigures { counts: count(&hours)?, trend })
        })
    }
}

pub fn count_pending(cx: &Context, db: &Db) -> Result<u64> {
    let query = CardQuery {
        statuses: &[CardStatus::Pending],
        actor: &cx.actor,
        since: Default::default(),
        is_latest_first: false,
    };
    Ok(db.cards(&query, Paging::first(1).slice()?)?.total.unwrap_or(0))
}
