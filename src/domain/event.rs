//! What a commit tells consoles, long polls, the event stream and webhooks.

use serde::{Deserialize, Serialize};

use super::guardrail::card::CardStatus;
use super::log::Topic;
use super::queue::proposal::Status;

names! {
    /// Something that happened to an item or a card.
    #[non_exhaustive]
    pub enum Happening {
        ItemQueued = "item.queued",
        /// It reached any end but expiry.
        ItemResolved = "item.resolved",
        ItemExpired = "item.expired",
        CardQueued = "card.queued",
        /// It was allowed, refused or closed.
        CardResolved = "card.resolved",
        CardExpired = "card.expired",
    }
}

impl Happening {
    pub(crate) fn topic(self) -> Topic {
        match self {
            Self::ItemQueued | Self::ItemResolved | Self::ItemExpired => Topic::Queue,
            Self::CardQueued | Self::CardResolved | Self::CardExpired => Topic::Cards,
        }
    }

    /// The steps between the queue and an end, such as an undo window, cause no event.
    pub(crate) fn of_item(before: Option<Status>, after: Option<Status>) -> Option<Self> {
        match (before, after?) {
            (None, _) => Some(Self::ItemQueued),
            (Some(before), after) if before == after || !after.is_end() => None,
            (_, Status::Expired) => Some(Self::ItemExpired),
            _ => Some(Self::ItemResolved),
        }
    }

    pub(crate) fn of_card(before: Option<CardStatus>, after: CardStatus) -> Option<Self> {
        match after {
            _ if before == Some(after) => None,
            CardStatus::Pending => Some(Self::CardQueued),
            CardStatus::Allowed | CardStatus::Denied | CardStatus::Closed => Some(Self::CardResolved),
            CardStatus::Expired => Some(Self::CardExpired),
            CardStatus::Checking | CardStatus::Passed | CardStatus::Used | CardStatus::Replaced => None,
        }
    }
}

/// One entry of the stream of changes. It names what changed, and holds none of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// It goes up with each event.
    pub id: i64,
    /// The part of the workspace that changed.
    pub topic: Topic,
    /// What happened to an item or a card, if that is what changed.
    #[serde(rename = "type")]
    pub happening: Option<Happening>,
    /// The item or the card.
    pub about: Option<i64>,
}
