//! Pays orders by every way in, through failures, backups and restores, and counts the payments.
//!
//! Programs retry whatever fails. The person approves whatever waits, and looks at the payments first only where loupe
//! says that there is doubt. No order may be paid twice, and none that loupe still knows of may stay unpaid.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use loupe::admin::{DiscardWithheld, ListWithheld, ReleaseWithheld};
use loupe::queue::{Acknowledge, Approve, Call, Dismiss, MarkDone, Rerun};
use loupe::tables::InsertRows;
use loupe::types::{Item, Paging, Span, Status};
use loupe::{Code, Json};

use crate::support::paying::order;
use crate::support::{Desk, json};

const STEPS: usize = 150;

struct World {
    desk: Desk,
    random: Rng,
    next_order: usize,
    /// The input of each order that loupe has been given, and has not lost to a restore.
    owed: Vec<Json>,
    /// How many of `owed` the backup has.
    backed_up: Option<usize>,
    /// The keys that were sent at `auto`, and that their program may send again.
    keys: Vec<String>,
}

pub fn simulate(seed: u64, fault: &str) {
    let desk = Desk::paying();
    desk.database().execute_batch(fault).unwrap();
    desk.leave_rows_waiting();
    let random = Rng::with_seed(seed);
    let mut world = World { desk, random, next_order: 0, owed: Vec::new(), backed_up: None, keys: Vec::new() };
    for _ in 0..STEPS {
        match world.random.usize(..100) {
            0..35 => world.new_order(),
            35..55 => world.review_one(),
            55..62 => world.settle_doubts(),
            62..70 => world.act_on_verdicts(),
            70..78 => world.repeat_a_key(),
            78..84 => world.desk.take_up_rows(),
            84..90 => world.desk.clock.advance(Duration::from_secs(4)),
            90..95 => world.back_up(),
            _ => world = world.restored(),
        }
        world.check_none_is_paid_twice();
    }
    world.finish();
}

impl World {
    fn name_order(&mut self) -> (String, Json) {
        self.next_order += 1;
        let name = format!("o{}", self.next_order);
        let input = json(&order(&name));
        self.owed.push(input.clone());
        (name, input)
    }

    /// Runs `work`, sometimes with a command that dies or an outcome that cannot be stored.
    fn unluckily<T>(&mut self, work: impl FnOnce(&Desk) -> loupe::Result<T>) -> loupe::Result<T> {
        // Due approvals go first, so that the failure meets `work` alone.
        self.desk.items(Status::Scheduled);
        let mood = self.random.choice(["", "", "", "dies-early", "dies-late", "unstored"]).unwrap();
        self.desk.write("mood", mood);
        let result = match mood {
            "unstored" => self.desk.with_failing_outcomes(|| work(&self.desk)),
            _ => work(&self.desk),
        };
        self.desk.write("mood", "");
        if let Err(error) = &result {
            assert_eq!(error.code, Code::MethodFailed, "{error}");
            assert!(!error.message.contains("Nothing was changed"), "it says that nothing changed: {error}");
        }
        result
    }

    fn new_order(&mut self) {
        let way = self.random.usize(..5);
        if way == 0 {
            let id = self.desk.run(InsertRows { table: "orders".into(), values: json("{}") }).ids[0];
            return self.owed.push(Json::object([("order", id.into())]));
        }
        let (name, input) = self.name_order();
        match way {
            1 => drop(self.desk.queue("pay", &order(name))),
            2 => drop(self.desk.queue("pay-self", &order(name))),
            3 => {
                drop(self.unluckily(|desk| desk.propose("pay-auto", &order(&name), Some(&name))));
                self.keys.push(name);
            }
            _ => {
                let call = Call { method: "pay".into(), input, subject: None };
                if self.unluckily(|desk| desk.owner.run(call.clone())).is_err() {
                    drop(self.desk.owner.run(call));
                }
            }
        }
    }

    fn repeat_a_key(&mut self) {
        if let Some(name) = self.random.choice(&self.keys) {
            self.desk.propose("pay-auto", &order(name), Some(name)).unwrap();
        }
    }

    fn is_paid(&self, item: &Item) -> bool {
        self.desk.payments(&item.proposed) > 0
    }

    fn review_one(&mut self) {
        let Some(item) = self.random.choice(self.desk.items(Status::Pending)) else { return };
        if item.warning.is_some() && self.is_paid(&item) {
            return drop(self.desk.run(Dismiss { id: item.id, ..Default::default() }));
        }
        let undo_window = self.random.bool().then_some(Span::seconds(3));
        drop(self.unluckily(|desk| desk.owner.run(Approve { id: item.id, undo_window, ..Default::default() })));
    }

    fn settle_doubts(&mut self) {
        for item in self.desk.items(Status::Interrupted) {
            match self.is_paid(&item) {
                true => drop(self.desk.run(MarkDone { id: item.id })),
                false => drop(self.desk.run(Rerun { id: item.id })),
            }
        }
        for entry in self.desk.run(ListWithheld { paging: Paging::first(1_000), ..Default::default() }).items {
            let ids = vec![entry.id];
            match self.is_paid(&self.desk.item(loupe::types::ItemId(entry.about.unwrap()))) {
                true => drop(self.desk.run(DiscardWithheld { ids, all: None })),
                false => drop(self.desk.run(ReleaseWithheld { ids, all: None })),
            }
        }
    }

    /// The caller of `pay-self` pays whatever is approved and unacknowledged.
    fn act_on_verdicts(&mut self) {
        for item in self.desk.unacked() {
            if let Some(input) = &item.final_input {
                self.desk.write("paid", format!("{}{input}\n", self.desk.read("paid")));
            }
            self.desk.script.run(Acknowledge { id: item.id, failed: None }).unwrap();
        }
    }

    fn back_up(&mut self) {
        drop(std::fs::remove_dir_all(self.desk.folder.path().join("kept")));
        assert_eq!(self.desk.cli("backup kept").status, 0);
        self.backed_up = Some(self.owed.len());
    }

    fn restored(mut self) -> Self {
        let Some(backed_up) = self.backed_up else { return self };
        let is_lost = self.random.bool();
        self.desk = self.desk.restored(is_lost).0;
        self.desk.leave_rows_waiting();
        self.owed.truncate(backed_up);
        // With the database gone, the restore says that it cannot know the keys that were used since the backup.
        if is_lost {
            self.keys.retain(|name| self.owed.contains(&json(&order(name))));
        }
        self
    }

    fn check_none_is_paid_twice(&self) {
        let (paid, mut seen) = (self.desk.read("paid"), BTreeSet::new());
        for line in paid.lines() {
            assert!(seen.insert(line), "{line} was paid twice");
        }
    }

    fn finish(mut self) {
        self.desk.take_up_rows();
        self.desk.clock.advance(Duration::from_secs(4));
        let open = [Status::Pending, Status::Scheduled, Status::Interrupted];
        loop {
            self.settle_doubts();
            self.act_on_verdicts();
            if open.iter().all(|status| self.desk.items(*status).is_empty()) && self.desk.unacked().is_empty() {
                break;
            }
            self.review_one();
            self.desk.clock.advance(Duration::from_secs(4));
        }
        self.check_none_is_paid_twice();
        for input in &self.owed {
            assert_eq!(self.desk.payments(input), 1, "{input} was never paid");
        }
    }
}
