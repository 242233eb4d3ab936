//! Whether a method has earned `auto`, or still deserves it. loupe only advises: the level is a reviewed commit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::agreement::wilson;
use super::method::{Autonomy, Method};
use crate::domain::text::words::{self, fine_percent};

pub const DEFAULT_AUTO_BAR: f64 = 0.95;
/// The share of proposals that the advice would let through at first.
const CANARY: f64 = 0.1;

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
    /// How many more agreeing pairs would lift the interval's lower end to the bar.
    pub pairs_needed: u64,
    /// The lines to set in the method's section of loupe.toml, once it is ready.
    pub manifest_change: Option<String>,
}

impl Readiness {
    /// One for each proposer in `graded`, which has its agreeing and disagreeing pairs; the most graded first.
    pub(crate) fn all(method: &Method, mut graded: Vec<(String, u64, u64)>) -> Vec<Self> {
        graded.sort_by_key(|(_, agree, disagree)| std::cmp::Reverse(agree + disagree));
        let each = graded.into_iter().map(|(name, agree, disagree)| Self::of(method, Some(name), agree, disagree));
        let all: Vec<Self> = each.collect();
        if all.is_empty() { vec![Self::of(method, None, 0, 0)] } else { all }
    }

    fn of(method: &Method, proposer: Option<String>, agree: u64, disagree: u64) -> Self {
        let (auto_bar, graded) = (method.auto_bar, agree + disagree);
        let clears = |more: u64| wilson(agree + more, graded + more).is_some_and(|[low, _]| low >= auto_bar);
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
            let level = format!("autonomy = \"auto\"\nsample_rate = {CANARY}");
            let agents: Vec<&str> = method.agents.iter().chain([proposer]).map(String::as_str).collect();
            if method.names_agent(proposer) {
                level
            } else {
                format!("{level}\nagents = {}", toml::Value::from(agents))
            }
        };
        let manifest_change = proposer.as_ref().filter(|_| advice == Advice::Ready).map(change);
        let interval = wilson(agree, graded);
        Self { proposer, agree, disagree, interval, auto_bar, advice, pairs_needed, manifest_change }
    }

    pub(crate) fn is_warning(&self) -> bool {
        matches!(self.advice, Advice::BelowBar | Advice::NoControlGroup)
    }

    pub(crate) fn words(&self) -> String {
        let (bar, who) = (fine_percent(self.auto_bar), self.proposer.as_deref().unwrap_or("a proposer"));
        let control = format!("{who}'s control group agrees in {} of {}", self.agree, self.agree + self.disagree);
        match self.advice {
            Advice::NotYet => {
                format!("{who} needs {} to clear {bar}", words::count(self.pairs_needed, "more agreeing pair"))
            }
            Advice::Ready => format!("{who} clears {bar}, and is ready for auto"),
            Advice::Holding => format!("{control}; the bar is {bar}"),
            Advice::BelowBar => format!("{control}, below the {bar} bar: go back to approve"),
            Advice::NoControlGroup => {
                "no control group measures it: keep sample_rate under 1, and have people do the rest".into()
            }
        }
    }
}
