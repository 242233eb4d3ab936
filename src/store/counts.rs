//! The counts that are kept as proposals are written, and that every total and dashboard reads.
//!
//! A transaction adds its changes up and stores them as it ends, so it does not see them in its own reads.

use std::collections::BTreeMap;
use std::ops::Range;

use const_format::formatcp;
use rusqlite::ToSql;

use super::convert::{Packed, unpack};
use super::{Db, PairQuery, Within};
use crate::domain::error::Result;
use crate::domain::queue::proposal::{Proposal, Status, Verdict};
use crate::domain::queue::sums::{Histograms, Sums, Tally};

const DAY: i64 = 24;

fn start_of_day(hour: i64) -> i64 {
    hour - hour.rem_euclid(DAY)
}

#[derive(Clone, Copy)]
pub(super) enum Way {
    In,
    Out,
}

#[derive(Default)]
pub(super) struct Uncounted {
    items: BTreeMap<(Status, String), i64>,
    /// What came in and what went out, for each row of `method_counts`.
    sums: BTreeMap<(String, i64, i64), [Sums; 2]>,
}

impl Db<'_> {
    pub(super) fn count_proposal(&self, proposal: &Proposal, way: Way) {
        let (method, state) = (&proposal.method_id, &proposal.state);
        self.count_sums(method, state.resolved_at.unwrap_or(proposal.proposed_at).hour(), &Sums::of(proposal), way);
        if let Some(status) = state.status {
            *self.1.borrow_mut().counts.items.entry((status, method.clone())).or_default() += [1, -1][way as usize];
        }
    }

    pub(super) fn count_sums(&self, method: &str, hour: i64, sums: &Sums, way: Way) {
        for row in [(method.to_owned(), 1, hour), (method.to_owned(), DAY, start_of_day(hour))] {
            self.1.borrow_mut().counts.sums.entry(row).or_default()[way as usize].add(sums);
        }
    }

    /// After this, the transaction sees its own changes in the counts.
    pub fn store_counts(&self) -> Result<()> {
        let Uncounted { items, sums } = std::mem::take(&mut self.1.borrow_mut().counts);
        for ((status, method), n) in items.into_iter().filter(|(_, n)| *n != 0) {
            let sql = "INSERT INTO queue_counts VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n";
            self.run(sql, (status, method, n))?;
        }
        for ((method, hours, hour), [came, went]) in sums.into_iter().filter(|(_, [came, went])| came != went) {
            let mut histograms = None;
            if came.histograms != went.histograms {
                let sql = "SELECT histograms FROM method_counts WHERE method_id = ? AND hours = ? AND hour = ?";
                let stored = self.first(sql, (&method, hours, hour), |row| unpack::<Histograms>(row, 0))?;
                let Packed(stored) = histograms.insert(Packed(stored.unwrap_or_default()));
                stored.add(&came.histograms, 1);
                stored.add(&went.histograms, -1);
            }
            let sql =
                "INSERT INTO method_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, coalesce(?15, '{}'), ?14)
                       ON CONFLICT DO UPDATE SET total = total + ?4, agree = agree + ?5, disagree = disagree + ?6,
                           skip = skip + ?7, expired = expired + ?8, queued = queued + ?9, approved = approved + ?10,
                           edited = edited + ?11, human = human + ?12, covered = covered + ?13,
                           committed = committed + ?14, histograms = coalesce(?15, histograms)";
            let (came, went) = (came.tally.counts(), went.tally.counts());
            let changes: [i64; 11] = std::array::from_fn(|i| came[i].cast_signed() - went[i].cast_signed());
            let values = [&method as &dyn ToSql, &hours, &hour].into_iter().chain(changes.iter().map(|n| n as _));
            self.run(sql, rusqlite::params_from_iter(values.chain([&histograms as _])))?;
        }
        Ok(())
    }

    /// Reads the whole days by their own rows. With `is_brief`, the histograms are left empty.
    pub fn sums(&self, method: &str, hours: &Range<i64>, is_brief: bool) -> Result<Sums> {
        const PART: &str = "SELECT total, agree, disagree, skip, expired, queued, approved, edited, human, covered,
                                committed, iif(?6, '{}', histograms) FROM method_counts WHERE method_id = ?1 AND";
        let sql = formatcp!(
            "{PART} hours = 1 AND hour >= ?2 AND hour < ?3 UNION ALL {PART} hours = {DAY} AND hour >= ?3 AND hour < ?4
             UNION ALL {PART} hours = 1 AND hour >= ?4 AND hour < ?5"
        );
        let days = start_of_day(hours.start + DAY - 1)..start_of_day(hours.end);
        let (days, mut sums) = (if days.is_empty() { hours.end..hours.end } else { days }, Sums::default());
        self.all(sql, (method, hours.start, days.start, days.end, hours.end, is_brief), |row| {
            let mut counts = [0; 11];
            counts.iter_mut().enumerate().try_for_each(|(i, n)| row.get(i).map(|count| *n = count))?;
            unpack(row, counts.len()).map(|histograms| sums.add(&Sums { tally: Tally::of(counts), histograms }))
        })?;
        Ok(sums)
    }

    /// Every method that the ledger knows, whether or not the manifest still does.
    pub fn counted_methods(&self) -> Result<Vec<String>> {
        let sql = "WITH RECURSIVE found (id) AS (
                       SELECT min(method_id) FROM method_counts
                       UNION ALL SELECT (SELECT min(method_id) FROM method_counts WHERE method_id > id) FROM found
                       WHERE id IS NOT NULL)
                   SELECT id FROM found WHERE id IS NOT NULL";
        self.all(sql, [], |row| row.get(0))
    }

    /// Items with this status, or with none given, all resolved items.
    pub fn item_count(&self, method: Option<&str>, within: Within, status: Option<Status>) -> Result<u64> {
        let sql = "SELECT sum(n) FROM queue_counts WHERE (?1 IS NULL OR method_id = ?1)
                   AND (?3 IS NULL OR method_id IN (SELECT value FROM json_each(?3)))
                   AND iif(?2 IS NULL, status NOT IN ('pending', 'scheduled', 'applying', 'interrupted'), status = ?2)";
        self.count(sql, (method, status, within.map(Packed)))
    }

    pub(super) fn pair_count(&self, query: &PairQuery) -> Result<u64> {
        let hours = query.hours.clone().unwrap_or(i64::MIN..i64::MAX);
        let count = |method: &String| {
            let tally = self.sums(method, &hours, true)?.tally;
            Ok(match query.verdict {
                None => tally.total,
                Some(None) => tally.ungraded(),
                Some(Some(Verdict::Agree)) => tally.agree,
                Some(Some(Verdict::Disagree)) => tally.disagree,
                Some(Some(Verdict::Skip)) => tally.skip,
                Some(Some(Verdict::Expired)) => tally.expired,
            })
        };
        let is_listed = |method: &&String| {
            query.method.is_none_or(|it| it == *method) && query.within.is_none_or(|all| all.contains(method))
        };
        self.counted_methods()?.iter().filter(is_listed).map(count).sum()
    }
}
