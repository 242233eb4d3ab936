//! What an admin does with a card.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::cards::{existing, shown};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::{Card, CardKind, CardStatus, DAY, SHIFT};
use crate::domain::ids::CardId;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::engine::{About, Context, Operation};
use crate::store::Db;

/// Allows the held call once within 24 hours, or refuses it for as long.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct AnswerCard {
    /// The card's id.
    pub id: CardId,
    /// Lets the held call through once, or else refuses it.
    pub allow: bool,
    /// The agent receives it.
    pub reason: Option<String>,
    /// Allows exactly this outside action any number of times for 8 hours.
    #[serde(default)]
    pub repeats: bool,
}

impl Operation for AnswerCard {
    type Reply = Card;
    const ABOUT: About = About::new("cards.answer", Need::Admin, "answer a card").for_card_answerers();

    fn run(self, cx: &Context) -> Result<Card> {
        let reason = self.reason.filter(|reason| !reason.trim().is_empty());
        limits::check_bytes("The reason", reason.as_ref().map_or(0, String::len), limits::PROPOSAL_BYTES)?;
        change(cx, self.id, |db, card| {
            if card.status != CardStatus::Pending {
                return Err(taken(card));
            }
            if self.repeats && !(self.allow && card.kind == CardKind::Outside) {
                return Err(Error::invalid(
                    "Only an action outside loupe can be allowed for 8 hours. Allow this once.",
                ));
            }
            let (status, done, lasts) = match (self.allow, self.repeats) {
                (true, true) => (CardStatus::Allowed, "allowed for 8 hours", SHIFT),
                (true, false) => (CardStatus::Allowed, "allowed once", DAY),
                (false, _) => (CardStatus::Denied, "refused", DAY),
            };
            (card.status, card.expires_at, card.reason, card.repeats) =
                (status, cx.now() + lasts.0, reason, self.repeats);
            (card.answered_by, card.answered_at) = (Some(cx.actor.name.clone()), Some(cx.now()));
            cx.audit(format!("{done} card {} of {}: {}", card.id, card.agent, card.title));
            db.save_card(card)
        })
    }
}

/// Puts a card away with no answer, or takes back an allowance. The same call then raises a new card.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct CloseCard {
    /// The card's id.
    pub id: CardId,
}

impl Operation for CloseCard {
    type Reply = Card;
    const ABOUT: About = About::new("cards.close", Need::Admin, "close a card").for_card_answerers();

    fn run(self, cx: &Context) -> Result<Card> {
        change(cx, self.id, |db, card| {
            if card.status != CardStatus::Pending && !card.allows(cx.now()) {
                return Err(taken(card));
            }
            cx.audit(format!("closed card {} of {}: {}", card.id, card.agent, card.title));
            close(cx, db, card)
        })
    }
}

pub fn close(cx: &Context, db: &Db, card: &mut Card) -> Result<()> {
    (card.status, card.expires_at) = (CardStatus::Closed, cx.now());
    (card.answered_by, card.answered_at) = (Some(cx.actor.name.clone()), Some(cx.now()));
    db.save_card(card)
}

/// An answer is to the very card that was seen, so a replaced one is not followed.
fn change(cx: &Context, id: CardId, how: impl FnOnce(&Db, &mut Card) -> Result<()>) -> Result<Card> {
    cx.manifest.guardrail.check_answerer(&cx.actor, cx.about.doing)?;
    cx.write(Topic::Cards, |db| {
        super::expire(cx.core, db)?;
        let mut hold = existing(cx, db, id)?;
        how(db, &mut hold.card)?;
        shown(cx, db, hold)
    })
}

fn taken(card: &Card) -> Error {
    let by = card.answered_by.as_ref().map(|by| format!(", after {by}'s answer")).unwrap_or_default();
    let next = card.replaced_by.map_or("It waits no more.".into(), |next| format!("See card {next}."));
    Error::conflict(format!("Card {} is {} already{by}. {next}", card.id, card.status))
        .with("status", card.status.as_str())
        .with("answeredBy", card.answered_by.clone())
}
