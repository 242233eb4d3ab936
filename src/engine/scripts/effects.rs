//! What a script has done outside the tables. That decides whether a run that fails is rejected or interrupted.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::domain::error::first_sentence;
use crate::domain::queue::jewel::placed;
use crate::engine::queue::Ran;
use crate::net::Delivery;
use crate::script::{Origin, Thrown};

/// Clones share it, since requests are answered on other threads.
#[derive(Clone, Default)]
pub struct OutsideEffects(Arc<Mutex<Tally>>);

#[derive(Default)]
struct Tally {
    /// It has made a request of any kind.
    has_reached_out: bool,
    /// Requests that are meant to change something, and that have no answer.
    unanswered: usize,
    /// Such a request was taken, or it has decided an item or had another method commit.
    has_acted: bool,
    /// The database has failed it, so whatever it throws may be that failure in its own words.
    has_met_fault: bool,
}

impl OutsideEffects {
    /// A safe request is one that is not meant to change anything.
    pub fn request_started(&self, is_safe: bool) {
        let mut tally = self.0.lock();
        tally.has_reached_out = true;
        tally.unanswered += usize::from(!is_safe);
    }

    pub fn request_ended(&self, is_safe: bool, delivery: Delivery) {
        if !is_safe && delivery != Delivery::Unanswered {
            let mut tally = self.0.lock();
            tally.unanswered -= 1;
            tally.has_acted |= delivery == Delivery::Answered;
        }
    }

    pub fn acted(&self) {
        let mut tally = self.0.lock();
        (tally.has_reached_out, tally.has_acted) = (true, true);
    }

    pub fn met_fault(&self) {
        self.0.lock().has_met_fault = true;
    }

    /// The end of a run that made none of its writes.
    pub fn outcome(&self, Thrown { message, stack, origin }: &Thrown) -> Ran {
        let tally = self.0.lock();
        let is_in_doubt = match origin {
            Origin::CutOff => tally.has_reached_out,
            Origin::Uncaught => tally.unanswered > 0 || tally.has_acted,
            Origin::Script => tally.unanswered > 0 || (tally.has_acted && tally.has_met_fault),
        };
        if is_in_doubt {
            let cause = placed(first_sentence(message), stack);
            return Ran::Interrupted(format!("{cause} It wrote no row, but it had already acted outside the tables."));
        }
        let reason = placed(message, stack);
        match tally.has_acted {
            true => Ran::Rejected(format!("{reason} What it had already done outside the tables is not taken back.")),
            false => Ran::Rejected(reason),
        }
    }
}
