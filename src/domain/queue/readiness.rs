//! Whether a method has earned `auto`, or still deserves it. loupe only advises: the level is a reviewed commit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agreement::wilson;
use super::method::{Autonomy, Method};
use crate::domain::text::words::{self, fine_percent};

pub const DEFAULT_AUTO_BAR: f64 = 0.95;
/// The share of proposals that the advice would let through at first.
const CANARY: f64 = 0.1;

/// The chance that a proposer below the bar is ever advised `ready` on all of its pairs, and on those of some window.
const RISKS: (f64, f64) = (0.04, 0.01);

/// A proposer's pairs that agree, and those that disagree.
#[derive(Clone, Copy, Debug, Default)]
pub struct Record {
    pub in_window: (u64, u64),
    pub ever: (u64, u64),
}

impl Record {
    /// Whether it would clear `bar` after `more` agreeing pairs.
    ///
    /// An interval that is read again and again will at some time clear a bar that the truth does not. So a sequential
    /// test has to pass too: on all the pairs, or on the window's at a risk that shrinks with the pairs before it.
    fn clears(self, bar: f64, more: u64) -> bool {
        let [(agree, disagree), ever] = [self.in_window, self.ever].map(|(agree, disagree)| (agree + more, disagree));
        let before = (ever.0 + ever.1).saturating_sub(agree + disagree).max(1) as f64;
        wilson(agree, agree + disagree).is_some_and(|[low, _]| low >= bar)
            && (evidence(ever, bar) * RISKS.0 >= 1.0
                || evidence((agree, disagree), bar) * RISKS.1 >= before * (before + 1.0))
    }
}

/// The mean likelihood ratio of some rates above the bar, against the bar. At or below the bar it does not grow on
/// average, so by Ville's inequality it ever reaches `1 / risk` with a chance of `risk` at most.
fn evidence((agree, disagree): (u64, u64), bar: f64) -> f64 {
    /// Errors as a share of those that the bar allows.
    const SHARES: [f64; 7] = [0.01, 0.1, 0.25, 0.45, 0.65, 0.8, 0.92];
    let bar = bar.max(1e-9);
    let ratio =
        |share: f64| (agree as f64 * ((1.0 - share * (1.0 - bar)) / bar).ln() + disagree as f64 * share.ln()).exp();
    SHARES.map(ratio).iter().sum::<f64>() / SHARES.len() as f64
}

names! {
    /// Whether a method's figures support running it at `auto`.
    #[non_exhaustive]
    pub enum Advice {
        NotYet = "not_yet",
        Ready = "ready",
        /// The method is `auto`, and its control group is not below the bar.
        Holding = "holding",
        BelowBar = "below_bar",
        NoControlGroup = "no_control_group",
    }
}

/// The advice on one proposer's graded pairs. For an `auto` method, those are its control group's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Readiness {
    /// `None` if no pair has been graded.
    pub proposer: Option<String>,
    /// Pairs in which the proposal matched what a person did.
    pub agree: u64,
    /// Pairs in which it did not.
    pub disagree: u64,
    /// The 95% Wilson interval of the rate.
    pub interval: Option<[f64; 2]>,
    /// The agreement that the interval has to clear.
    pub auto_bar: f64,
    /// What to do next.
    pub advice: Advice,
    /// How many more agreeing pairs would clear the bar.
    pub pairs_needed: u64,
    /// The lines to set in the method's section of loupe.toml, once it is ready.
    pub manifest_change: Option<String>,
    /// The proposer's current version, whose pairs alone count. `None` is the unnamed version.
    #[serde(default)]
    pub version: Option<String>,
}

impl Readiness {
    /// One for each proposer, the most graded first.
    pub(crate) fn all(method: &Method, mut records: Vec<(String, Option<String>, Record)>) -> Vec<Self> {
        records.sort_by_key(|(.., record)| std::cmp::Reverse(record.in_window.0 + record.in_window.1));
        let one = |(name, version, record)| Self::of(method, Some(name), version, record);
        let all: Vec<Self> = records.into_iter().map(one).collect();
        if all.is_empty() { vec![Self::of(method, None, None, Record::default())] } else { all }
    }

    fn of(method: &Method, proposer: Option<String>, version: Option<String>, record: Record) -> Self {
        let (agree, disagree) = record.in_window;
        let (auto_bar, graded) = (method.auto_bar, agree + disagree);
        let clears = |more: u64| record.clears(auto_bar, more);
        // The fewest that clear it, found bit by bit.
        let too_few = (0..40).rev().fold(0, |sum, bit| if clears(sum + (1 << bit)) { sum } else { sum + (1 << bit) });
        let pairs_needed = if clears(0) { 0 } else { too_few + 1 };
        let advice = match method.autonomy {
            Autonomy::Auto if graded == 0 || method.sample_rate >= 1.0 => Advice::NoControlGroup,
            Autonomy::Auto if (agree as f64) < auto_bar * graded as f64 => Advice::BelowBar,
            Autonomy::Auto => Advice::Holding,
            _ if pairs_needed == 0 => Advice::Ready,
            _ => Advice::NotYet,
        };
        let change = |proposer: &String| {
            let level = format!("autonomy = \"auto\"\nsample_rate = {CANARY}\nfallback = \"queue\"");
            [level].into_iter().chain(method.agents_line([proposer.as_str()])).collect::<Vec<_>>().join("\n")
        };
        let manifest_change = proposer.as_ref().filter(|_| advice == Advice::Ready).map(change);
        let interval = wilson(agree, graded);
        Self { proposer, agree, disagree, interval, auto_bar, advice, pairs_needed, manifest_change, version }
    }

    pub(crate) fn is_warning(&self) -> bool {
        matches!(self.advice, Advice::BelowBar | Advice::NoControlGroup)
    }

    pub(crate) fn words(&self) -> String {
        let (bar, who) = (fine_percent(self.auto_bar), self.proposer.as_deref().unwrap_or("a proposer"));
        let who = self.version.as_ref().map_or(who.to_owned(), |version| format!("{who} ({version})"));
        let control = format!("{who}'s control group agrees in {} of {}", self.agree, self.agree + self.disagree);
        match self.advice {
            Advice::NotYet if self.interval.is_some_and(|[_, high]| high < self.auto_bar) => {
                format!("{who} is below the {bar} bar, so auto is out of reach")
            }
            Advice::NotYet => {
                format!("{who} needs {} to clear {bar}", words::count(self.pairs_needed, "more agreeing pair"))
            }
            Advice::Ready => format!("{who} clears {bar}, and is ready for auto"),
            Advice::Holding => format!("{control}; the bar is {bar}"),
            Advice::BelowBar => format!("{control}, below the {bar} bar: go back to approve"),
            Advice::NoControlGroup if self.version.is_some() && self.agree + self.disagree == 0 => {
                format!("{who} runs by itself, and no control pair has measured this version yet")
            }
            Advice::NoControlGroup => {
                "no control group measures it: keep sample_rate under 1, and have people do the rest".into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of runs in which the advice is ever `ready`, when it is read after every pair.
    fn ever_ready(rate: f64, window: usize) -> f64 {
        const RUNS: u64 = 600;
        let run = |seed: &u64| {
            let (mut random, mut ever) = (fastrand::Rng::with_seed(*seed), vec![(0, 0)]);
            (0..2_000).any(|n: usize| {
                let agrees = random.f64() < rate;
                ever.push((ever[n].0 + u64::from(agrees), ever[n].1 + u64::from(!agrees)));
                let (now, then) = (ever[n + 1], ever[(n + 1).saturating_sub(window)]);
                Record { in_window: (now.0 - then.0, now.1 - then.1), ever: now }.clears(0.95, 0)
            })
        };
        (0..RUNS).filter(run).count() as f64 / RUNS as f64
    }

    #[test]
    fn a_proposer_just_under_the_bar_is_seldom_ready_however_often_the_advice_is_read() {
        for window in [usize::MAX, 200] {
            let ready = ever_ready(0.949, window);
            println!("window of {window} pairs: ready in {ready}");
            assert!(ready <= 0.05, "{window}: {ready}");
        }
    }

    #[test]
    fn a_proposer_well_over_the_bar_becomes_ready() {
        assert!(ever_ready(0.98, usize::MAX) > 0.99);
    }

    #[test]
    fn a_bad_past_can_be_made_up_for() {
        assert!(Record { in_window: (600, 0), ever: (1_100, 500) }.clears(0.95, 0));
    }
}
