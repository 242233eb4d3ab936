//! The sums that are kept for each method, by the hour and by the day, so that no dashboard reads the pairs.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::proposal::{Proposal, Resolution, Status, Verdict};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub total: u64,
    pub agree: u64,
    pub disagree: u64,
    pub skip: u64,
    pub expired: u64,
    pub queued: u64,
    /// Queue items whose method ran for a person, edited or not.
    pub approved: u64,
    pub edited: u64,
    /// Runs of the method for a person, and those among them that have a pair.
    pub human: u64,
    pub covered: u64,
    /// Proposals whose method ran with no person.
    pub committed: u64,
}

impl Tally {
    pub fn ungraded(self) -> u64 {
        self.total - self.agree - self.disagree - self.skip - self.expired
    }

    /// In the order of the fields.
    pub fn counts(self) -> [u64; 11] {
        let Self { total, agree, disagree, skip, expired, queued, approved, edited, human, covered, committed } = self;
        [total, agree, disagree, skip, expired, queued, approved, edited, human, covered, committed]
    }

    pub fn of(counts: [u64; 11]) -> Self {
        let [total, agree, disagree, skip, expired, queued, approved, edited, human, covered, committed] = counts;
        Self { total, agree, disagree, skip, expired, queued, approved, edited, human, covered, committed }
    }
}

/// Values with their counts, in the order of the values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Histogram<K>(pub Vec<(K, u64)>);

impl<K: Ord + Clone> Histogram<K> {
    fn of(values: impl IntoIterator<Item = K>) -> Self {
        let mut histogram = Self(Vec::new());
        values.into_iter().for_each(|value| histogram.add_one(&value, 1));
        histogram
    }

    fn place(&self, value: &K) -> Result<usize, usize> {
        self.0.binary_search_by(|(own, _)| own.cmp(value))
    }

    pub fn count(&self, value: &K) -> u64 {
        self.place(value).map_or(0, |at| self.0[at].1)
    }

    pub fn add_one(&mut self, value: &K, n: i64) {
        match self.place(value) {
            Ok(at) => self.0[at].1 = self.0[at].1.saturating_add_signed(n),
            Err(at) => self.0.insert(at, (value.clone(), n.max(0).cast_unsigned())),
        }
    }

    fn add(&mut self, other: &Self, sign: i64) {
        other.0.iter().for_each(|(value, n)| self.add_one(value, n.cast_signed() * sign));
        self.0.retain(|(_, n)| *n > 0);
    }

    pub fn total(&self) -> u64 {
        self.0.iter().map(|(_, n)| n).sum()
    }

    /// The lower one, of an even number.
    pub fn median(&self) -> Option<&K> {
        self.percentile(50)
    }

    /// The lowest value that has at least this percentage of all at or below it.
    pub fn percentile(&self, percent: u64) -> Option<&K> {
        let mut left = (self.total() * percent).div_ceil(100);
        self.0.iter().find_map(|(value, n)| {
            left = left.saturating_sub(*n);
            (left == 0).then_some(value)
        })
    }
}

/// The pairs that agree and those that disagree, by proposer.
pub type Graded = [Histogram<String>; 2];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Histograms {
    /// Reviews by how long a reviewer took to get to them, in seconds, to two significant digits.
    pub waits: Histogram<u64>,
    /// Edits by the field's name.
    pub fields: Histogram<String>,
    pub graded: Graded,
    /// Those of the graded that are in a control group.
    pub control: Graded,
    /// The same two by proposer and version, for the pairs whose version has a name.
    #[serde(skip_serializing_if = "is_empty")]
    graded_versions: Versioned,
    #[serde(skip_serializing_if = "is_empty")]
    control_versions: Versioned,
}

type Versioned = [Histogram<(String, String)>; 2];

fn is_empty(versions: &Versioned) -> bool {
    versions.iter().all(|side| side.0.is_empty())
}

impl Histograms {
    /// Adds `other` (`sign` 1) or takes it out (-1).
    pub fn add(&mut self, other: &Self, sign: i64) {
        self.waits.add(&other.waits, sign);
        self.fields.add(&other.fields, sign);
        for side in [0, 1] {
            self.graded[side].add(&other.graded[side], sign);
            self.control[side].add(&other.control[side], sign);
            self.graded_versions[side].add(&other.graded_versions[side], sign);
            self.control_versions[side].add(&other.control_versions[side], sign);
        }
    }

    /// Those who have graded pairs, or control pairs.
    pub fn proposers(&self, is_control: bool) -> BTreeSet<&String> {
        let all = if is_control { &self.control } else { &self.graded };
        all.iter().flat_map(|side| &side.0).map(|(name, _)| name).collect()
    }

    /// A proposer's pairs that agree and those that disagree, for each version. `None` is the unnamed one.
    pub fn by_version(&self, proposer: &String, is_control: bool) -> BTreeMap<Option<String>, (u64, u64)> {
        let (all, named) =
            if is_control { (&self.control, &self.control_versions) } else { (&self.graded, &self.graded_versions) };
        let mut versions = BTreeMap::<Option<String>, [u64; 2]>::new();
        for side in [0, 1] {
            let mut unnamed = all[side].count(proposer);
            for ((_, version), n) in named[side].0.iter().filter(|((name, _), _)| name == proposer) {
                versions.entry(Some(version.clone())).or_default()[side] = *n;
                unnamed = unnamed.saturating_sub(*n);
            }
            if unnamed > 0 {
                versions.entry(None).or_default()[side] = unnamed;
            }
        }
        versions.into_iter().map(|(version, pairs)| (version, pairs.into())).collect()
    }

    pub fn of_version(&self, proposer: &String, version: &Option<String>, is_control: bool) -> (u64, u64) {
        self.by_version(proposer, is_control).get(version).copied().unwrap_or_default()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub tally: Tally,
    pub histograms: Histograms,
}

impl Sums {
    /// One pair's share.
    pub fn of(proposal: &Proposal) -> Self {
        let state = &proposal.state;
        let verdict = |verdict: Verdict| u64::from(state.verdict == Some(verdict));
        let approved = state.actual.is_some() && matches!(state.status, Some(Status::Approved | Status::Edited));
        let reviewed = approved || state.status == Some(Status::Dismissed);
        let tally = Tally {
            total: 1,
            agree: verdict(Verdict::Agree),
            disagree: verdict(Verdict::Disagree),
            skip: verdict(Verdict::Skip),
            expired: verdict(Verdict::Expired),
            queued: (state.status.is_some() && !proposal.is_auto_approved()).into(),
            committed: (state.resolution == Some(Resolution::Committed)).into(),
            approved: approved.into(),
            edited: (state.status == Some(Status::Edited)).into(),
            ..Tally::default()
        };
        let wait = state.resolved_at.filter(|_| reviewed).map(|at| at.since(proposal.proposed_at).as_secs());
        let graded = [tally.agree, tally.disagree]
            .map(|n| Histogram::of((n > 0 && proposal.is_evidence()).then(|| proposal.proposed_by.clone())));
        let named = proposal.version.clone().map(|version| (proposal.proposed_by.clone(), version));
        let graded_versions = graded.each_ref().map(|side| Histogram::of(named.clone().filter(|_| !side.0.is_empty())));
        let histograms = Histograms {
            waits: Histogram::of(wait.map(two_digits)),
            fields: Histogram::of(state.edited_fields.iter().cloned()),
            control: if proposal.is_control { graded.clone() } else { Graded::default() },
            graded,
            control_versions: if proposal.is_control { graded_versions.clone() } else { Versioned::default() },
            graded_versions,
        };
        Self { tally, histograms }
    }

    pub fn add(&mut self, other: &Self) {
        let (own, more) = (self.tally.counts(), other.tally.counts());
        self.tally = Tally::of(std::array::from_fn(|i| own[i] + more[i]));
        self.histograms.add(&other.histograms, 1);
    }
}

pub fn two_digits(n: u64) -> u64 {
    let unit = 10u64.pow(n.max(10).ilog10() - 1);
    (n + unit / 2) / unit * unit
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_keep_two_digits() {
        assert_eq!([0, 7, 99, 104, 105, 86_399].map(two_digits), [0, 7, 99, 100, 110, 86_000]);
    }

    #[test]
    fn what_is_taken_out_of_a_histogram_leaves_no_trace() {
        let mut waits = Histogram::of([9, 1, 5, 9]);
        assert_eq!(waits.median(), Some(&5));
        waits.add(&Histogram::of([5]), -1);
        assert_eq!((&waits, waits.median()), (&Histogram(vec![(1, 1), (9, 2)]), Some(&9)));
        waits.add(&waits.clone(), -1);
        assert_eq!(waits.median(), None);
    }
}
