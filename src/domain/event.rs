//! What a commit tells consoles, long polls, the event stream and webhooks.

use serde::{Deserialize, Serialize};

use super::guardrail::card::CardStatus;
use super::log::Topic;
use super::queue::proposal::Status;

names! {
    /// Something that happened to an item, a card or a method.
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
        /// Its auto-approval was paused for a proposer.
        MethodPaused = "method.paused",
        MethodResumed = "method.resumed",
        /// It is `auto`, and its control group fell below its `auto_bar`.
        MethodBelowBar = "method.below_bar",
        /// Its jewel, or its runs with no person, failed several times in a row.
        MethodFailing = "method.failing",
        /// It is still pending at its due time.
        ItemOverdue = "item.overdue",
    }
}

impl Happening {
    /// What a webhook gets unless it names its events.
    pub(crate) const OF_ITEMS_AND_CARDS: [Self; 6] = [
        Self::ItemQueued,
        Self::ItemResolved,
        Self::ItemExpired,
        Self::CardQueued,
        Self::CardResolved,
        Self::CardExpired,
    ];

    pub(crate) fn is_of_method(self) -> bool {
        self.as_str().starts_with("method.")
    }

    pub(crate) fn topic(self) -> Topic {
        match self {
            Self::CardQueued | Self::CardResolved | Self::CardExpired => Topic::Cards,
            _ => Topic::Queue,
        }
    }

    /// The steps between the queue and an end, such as an undo window, cause no event.
    pub(crate) fn of_item(before: Option<Status>, after: Option<Status>) -> Option<Self> {
        match (before, after?) {
            // It was auto-approved, and never waited.
            (None, Status::Approved) => Some(Self::ItemResolved),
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
    /// The method's id, if something happened to a method.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
}
