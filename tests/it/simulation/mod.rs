//! Drives the engine with random steps, beside a plain model of its rules, and compares the two after each.
//!
//! `LOUPE_SEEDS=1..2000 cargo test simulation` runs more seeds, and `LOUPE_SEEDS=7..8` replays one.

mod cells;
mod effects;
mod holds;
mod queue;
mod team;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fastrand::Rng;
use loupe::types::{Access, ActorKind, Clock, ManualClock, Timestamp};
use loupe::{Identity, Session};

use crate::support::guarded::verdict;
use crate::support::judge::{Judge, Reply, sensible};
use crate::support::{Desk, SEND};

const STEPS: usize = 300;
const CAP: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Mood {
    #[default]
    Lenient,
    Strict,
    Down,
    CutsOff,
}

/// The hosted judge's side of things.
#[derive(Default)]
struct Provider {
    mood: Mood,
    answered_by_day: BTreeMap<i64, usize>,
}

struct World {
    desk: Desk,
    random: Rng,
    provider: Arc<Mutex<Provider>>,
    bot_token: String,
}

impl World {
    fn new(seed: u64) -> Self {
        let clock = Arc::new(ManualClock::at(Timestamp(1_800_000_000_000)));
        let provider = Arc::<Mutex<Provider>>::default();
        let (shared, its_clock) = (provider.clone(), clock.clone());
        let judge = Judge::start(move |request, _| {
            let mut provider = shared.lock().unwrap();
            let reply = match provider.mood {
                Mood::Down => return Reply::Status(503, ""),
                Mood::CutsOff => return Reply::CutOff,
                _ if request.body["questions"].get("risk").is_none() => sensible(request),
                mood => verdict(if mood == Mood::Lenient { 0.99 } else { 0.01 }, 0, 0.99),
            };
            *provider.answered_by_day.entry(its_clock.now().0 / 86_400_000).or_default() += 1;
            reply
        });
        let folder = tempfile::tempdir().unwrap();
        let methods = format!("{SEND}{0}\n[[methods]]\nid = 'note'\nsubject = ['ticket']\n{0}", queue::WINDOW_KEY);
        std::fs::write(folder.path().join("loupe.toml"), judge.manifest() + &methods).unwrap();
        let desk = Desk::on(folder, clock);
        [("guardrail", "on"), ("agents", "on"), ("daily_cap", &CAP.to_string())]
            .iter()
            .for_each(|(k, v)| desk.set(k, v));
        let bot_token = desk.token("bot", ActorKind::Agent, &["admin", "reviewer"], Access::Schema);
        Self { desk, random: Rng::with_seed(seed), provider, bot_token }
    }

    /// An agent with every role.
    fn bot(&self) -> Session {
        self.desk.engine.session(Identity::Token(self.bot_token.clone()))
    }

    fn one_in(&mut self, n: usize) -> bool {
        self.random.usize(..n) == 0
    }

    fn pick<T: Copy>(&mut self, among: &[T]) -> T {
        among[self.random.usize(..among.len())]
    }
}

/// `fault` is SQL that is run on the database first.
fn simulate(seed: u64, fault: &str) {
    let mut world = World::new(seed);
    let (mut queue, mut cells, mut holds) =
        (queue::Model::default(), cells::Model::new(&world), holds::Model::new(&world));
    world.desk.database().execute_batch(fault).unwrap();
    for _ in 0..STEPS {
        match world.random.usize(..100) {
            0..40 => queue.step(&mut world),
            40..63 => cells.step(&mut world),
            63..86 => holds.step(&mut world),
            86..94 => {
                let seconds = world.pick(&[1, 2, 4, 4, 600, 3_600, 6 * 3_600, 25 * 3_600]);
                world.desk.clock.advance(Duration::from_secs(seconds));
            }
            94..98 => {
                let mood = world.pick(&[Mood::Lenient, Mood::Strict, Mood::Strict, Mood::Down, Mood::CutsOff]);
                world.provider.lock().unwrap().mood = mood;
            }
            _ => world.desk = world.desk.restarted(|_| ()),
        }
        queue.compare(&world);
        cells.compare(&world);
        holds.compare(&world);
        let most = world.provider.lock().unwrap().answered_by_day.values().max().copied();
        assert!(most <= Some(CAP), "the cap was passed: {most:?}");
    }
}

/// The first seed that breaks an invariant, and the invariant.
fn first_failure(simulate: fn(u64, &str), seeds: std::ops::Range<u64>, fault: &str) -> Option<(u64, String)> {
    seeds.into_iter().find_map(|seed| {
        let panic = catch_unwind(AssertUnwindSafe(|| simulate(seed, fault))).err()?;
        let literal = || panic.downcast_ref::<&str>().map(|text| text.to_string());
        Some((seed, panic.downcast_ref::<String>().cloned().or_else(literal).unwrap_or_default()))
    })
}

fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("LOUPE_SEEDS").unwrap_or("0..6".into());
    let (from, to) = seeds.split_once("..").unwrap();
    from.parse().unwrap()..to.parse().unwrap()
}

#[test]
fn the_engine_does_what_the_model_does() {
    assert_eq!(first_failure(simulate, seeds(), ""), None);
}

#[test]
fn each_order_is_paid_once_through_failures_and_restores() {
    assert_eq!(first_failure(effects::simulate, seeds(), ""), None);
}

#[test]
fn nothing_runs_on_too_few_approvals_and_no_reply_leaves_its_scope() {
    assert_eq!(first_failure(team::simulate, seeds(), ""), None);
}

#[test]
fn planted_faults_in_votes_and_scopes_are_caught() {
    let kept_votes = r#"AFTER UPDATE OF teamwork ON proposals WHEN new.teamwork LIKE '%"is_voided":true%' BEGIN
        UPDATE proposals SET teamwork = replace(teamwork, '"is_voided":true', '"is_voided":false') WHERE id = new.id; END"#;
    for (fault, invariant) in
        [(kept_votes, "too few approvals"), ("BEFORE UPDATE ON actors BEGIN SELECT RAISE(IGNORE); END", "scope")]
    {
        let failure = first_failure(team::simulate, 0..6, &format!("CREATE TRIGGER fault {fault}"));
        assert!(failure.as_ref().is_some_and(|(_, broken)| broken.contains(invariant)), "{invariant}: {failure:?}");
    }
}

/// Each trigger drops or reverses the write that one safeguard depends on. Under Wine, these seeds miss one of the faults.
#[test]
#[cfg(unix)]
fn an_order_is_paid_twice_without_any_one_safeguard() {
    let dropped = |write: &str| format!("BEFORE {write} BEGIN SELECT RAISE(IGNORE); END");
    let still_scheduled = "AFTER UPDATE ON proposals WHEN old.status = 'scheduled' AND new.status = 'interrupted' BEGIN
        UPDATE proposals SET status = old.status, owner = old.owner, due_at = old.due_at WHERE id = old.id;
        INSERT INTO queue_counts VALUES (old.status, old.method_id, 1), (new.status, old.method_id, -1)
            ON CONFLICT DO UPDATE SET n = n + excluded.n;
        END";
    for (safeguard, fault) in [
        ("a call is recorded first", dropped("INSERT ON running_calls")),
        ("a used key stays doubtful", dropped("INSERT ON doubtful_keys WHEN new.method_id = 'pay-auto'")),
        ("waiting rows go to a person", dropped("UPDATE OF last_restored_row ON tables")),
        (
            "a waiting item is warned of",
            dropped("UPDATE ON proposals WHEN new.status = 'pending' AND new.warning NOTNULL"),
        ),
        ("a verdict is withheld", dropped("UPDATE ON proposals WHEN old.unacked AND new.warning NOTNULL")),
        ("an approval is interrupted", still_scheduled.into()),
    ] {
        let failure = first_failure(effects::simulate, 0..12, &format!("CREATE TRIGGER fault {fault}"));
        assert!(failure.as_ref().is_some_and(|(_, broken)| broken.contains("paid twice")), "{safeguard}: {failure:?}");
    }
}

/// Each fault is a trigger that makes the store drop or add a write.
#[test]
fn planted_faults_are_caught() {
    const DROPPED: &str = "SELECT RAISE(IGNORE)";
    for (when, action, invariant) in [
        ("BEFORE UPDATE ON proposals WHEN new.status = 'dismissed'", DROPPED, "acknowledged was lost"),
        ("BEFORE UPDATE ON cards WHEN new.status = 'used'", DROPPED, "ran without a person"),
        ("BEFORE UPDATE ON usage", DROPPED, "the cap was passed"),
        ("BEFORE UPDATE ON method_counts WHEN new.expired > old.expired", DROPPED, "differs from a recount"),
        (
            "AFTER UPDATE OF f1 ON t1",
            "UPDATE cells SET status = 'pending' WHERE row_id = new.rowid",
            "manual cell was overwritten",
        ),
    ] {
        let failure = first_failure(simulate, 0..6, &format!("CREATE TRIGGER fault {when} BEGIN {action}; END"));
        assert!(failure.as_ref().is_some_and(|(_, broken)| broken.contains(invariant)), "{when}: {failure:?}");
    }
}
