//! A workspace whose method `route` has `auto_approve`, and a proposer whose mistakes can be told from the text.

use loupe::ledger::MethodOverview;
use loupe::queue::{Approve, NewProposal, Submit, Submitted};
use loupe::types::{Agreement, AutoApprovalStatus, ItemId, Outcome};

use super::{Desk, NGRAMS, json};

pub const GATE: &str = "agents = ['cli']\nauto_approve = { max_error = 0.2 }";

pub fn manifest(settings: &str) -> String {
    format!("{NGRAMS}[[methods]]\nid = 'route'\nsubject = ['ticket']\n{settings}\n")
}

/// Every tenth ticket is about fraud, which the proposer takes for billing.
pub fn ticket(n: u64) -> NewProposal {
    let (text, team) = match n % 10 {
        0 => ("someone has stolen my identity", "billing"),
        1..5 => ("my invoice is too high", "billing"),
        _ => ("the card does not work", "cards"),
    };
    let input = json(&format!(r#"{{"ticket":{n},"team":"{team}"}}"#));
    NewProposal { input, context: Some(text.into()), ..Default::default() }
}

impl Desk {
    /// One in which some tickets have gone through already. The next free ticket is 200.
    pub fn trusted(settings: &str) -> Self {
        let desk = Self::new(&manifest(settings));
        assert!(desk.work(0..200) > 20, "{:?}", desk.gate_status());
        desk
    }

    pub fn send(&self, proposal: NewProposal) -> Submitted {
        let submitted = self.script.run(Submit { method: "route".into(), proposal }).unwrap();
        self.settled();
        submitted
    }

    /// Approves ticket `n`, with the edit that it needs.
    pub fn answer(&self, n: u64, id: ItemId) {
        let input = n.is_multiple_of(10).then(|| json(&format!(r#"{{"ticket":{n},"team":"fraud"}}"#)));
        self.run(Approve { id, input, ..Default::default() });
    }

    /// Submits the tickets, answers those that are queued, and returns how many went through.
    pub fn work(&self, tickets: std::ops::Range<u64>) -> usize {
        let goes_through = |n: &u64| {
            let submitted = self.send(ticket(*n));
            if submitted.outcome == Outcome::Queued {
                self.answer(*n, submitted.queue_item_id.unwrap());
            }
            submitted.outcome == Outcome::Committed
        };
        tickets.filter(goes_through).count()
    }

    /// Submits tickets that are right, from `first` on, and answers them until one has this outcome.
    pub fn until(&self, first: u64, outcome: Outcome) -> (u64, Submitted) {
        for n in (first..first + 200).filter(|n| !n.is_multiple_of(10)) {
            match self.send(ticket(n)) {
                submitted if submitted.outcome == outcome => return (n, submitted),
                submitted if submitted.outcome == Outcome::Queued => self.answer(n, submitted.queue_item_id.unwrap()),
                _ => {}
            }
        }
        panic!("none was {outcome}: {:?}", self.gate_status());
    }

    pub fn figures(&self) -> Agreement {
        self.run(MethodOverview::default()).items.into_iter().find(|it| it.method_id == "route").unwrap()
    }

    pub fn gate_status(&self) -> AutoApprovalStatus {
        self.figures().auto_approval.remove(0)
    }

    /// The names of the events that have happened to methods.
    pub fn method_events(&self) -> Vec<String> {
        let sql = "SELECT happening FROM events WHERE happening GLOB 'method.*' ORDER BY id";
        self.database().prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }
}
