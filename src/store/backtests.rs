//! Back-tests and their cases.

use super::convert::{Packed, unpack};
use super::{Db, Within};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{BacktestId, ItemId};
use crate::domain::page::{Page, Slice};
use crate::domain::queue::backtest::{Backtest, CaseOutcome, NewAnswer};

impl Db<'_> {
    /// A method's pairs that people graded one at a time, the latest first.
    pub fn graded_pairs(&self, method: &str, by: Option<&str>, slice: Slice) -> Result<Page<ItemId>> {
        let sql = "SELECT id FROM proposals INDEXED BY proposals_by_method
                   WHERE method_id = ? AND id < ? AND proposed_by = coalesce(?, proposed_by)
                       AND verdict IN ('agree', 'disagree') AND NOT (is_bulk AND actual NOTNULL)
                       AND first_id ISNULL AND NOT is_erased
                   ORDER BY id DESC LIMIT ? OFFSET ?";
        let values = (method, slice.after.unwrap_or(i64::MAX), by, slice.limit + 1, slice.offset);
        Ok(Page::of(self.all(sql, values, |row| row.get(0))?, slice, None, |id: &ItemId| id.0))
    }

    /// Gives it its id, and removes all but the method's latest `kept`.
    pub fn add_backtest(&self, test: &mut Backtest, kept: usize) -> Result<()> {
        self.run("INSERT INTO backtests (method_id, json) VALUES (?, '')", [&test.method_id])?;
        test.id = BacktestId(self.0.last_insert_rowid());
        let sql = "DELETE FROM backtests WHERE id IN (
                       SELECT id FROM backtests WHERE method_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)";
        self.run(sql, (&test.method_id, kept)).map(drop)
    }

    /// Counts its cases again, and stores it.
    pub fn save_backtest(&self, test: &mut Backtest) -> Result<()> {
        let sql = "SELECT outcome, count(*) FROM backtest_cases WHERE backtest_id = ? GROUP BY outcome";
        test.tally(&self.all(sql, [test.id], |row| row.try_into())?);
        self.run("UPDATE backtests SET json = ? WHERE id = ?", (Packed(&*test), test.id)).map(drop)
    }

    pub fn backtest(&self, id: BacktestId) -> Result<Backtest> {
        self.first("SELECT json FROM backtests WHERE id = ?", [id], |row| unpack(row, 0))?.ok_or_else(|| {
            Error::not_found(format!("There is no back-test {id}. `loupe jewels backtests` lists them."))
        })
    }

    /// The latest first.
    pub fn backtests(&self, method: Option<&str>, within: Within, slice: Slice) -> Result<Page<Backtest>> {
        let sql = "SELECT json FROM backtests WHERE method_id = coalesce(?, method_id)
                   AND (?2 IS NULL OR method_id IN (SELECT value FROM json_each(?2))) AND id < ?
                   ORDER BY id DESC LIMIT ? OFFSET ?";
        let values = (method, within.map(Packed), slice.after.unwrap_or(i64::MAX), slice.limit + 1, slice.offset);
        Ok(Page::of(self.all(sql, values, |row| unpack(row, 0))?, slice, None, |test: &Backtest| test.id.0))
    }

    pub fn add_case(&self, test: BacktestId, pair: ItemId, answer: Option<&NewAnswer>) -> Result<()> {
        self.run("INSERT INTO backtest_cases VALUES (?, ?, NULL, ?)", (test, pair, answer.map(Packed))).map(drop)
    }

    /// Oldest first.
    pub fn remaining_cases(&self, test: BacktestId, most: usize) -> Result<Vec<ItemId>> {
        let sql =
            "SELECT pair_id FROM backtest_cases WHERE backtest_id = ? AND outcome ISNULL ORDER BY pair_id LIMIT ?";
        self.all(sql, (test, most), |row| row.get(0))
    }

    pub fn case(&self, test: BacktestId, pair: ItemId) -> Result<(Option<CaseOutcome>, Option<NewAnswer>)> {
        let sql = "SELECT outcome, json FROM backtest_cases WHERE backtest_id = ? AND pair_id = ?";
        Ok(self.first(sql, (test, pair), |row| Ok((row.get(0)?, unpack(row, 1)?)))?.unwrap_or_default())
    }

    /// The answer is kept while the back-test's answers take less than `room`. Returns false if the case had been run.
    pub fn end_case(
        &self,
        (test, pair): (BacktestId, ItemId),
        outcome: CaseOutcome,
        answer: Option<&NewAnswer>,
        room: usize,
    ) -> Result<bool> {
        let sql = "UPDATE backtest_cases SET outcome = ?3, json = iif((SELECT case_bytes FROM backtests WHERE id = ?1) < ?5, ?4, NULL)
                   WHERE backtest_id = ?1 AND pair_id = ?2 AND outcome ISNULL RETURNING coalesce(octet_length(json), 0)";
        let Some(bytes) = self.value::<i64>(sql, (test, pair, outcome, answer.map(Packed), room))? else {
            return Ok(false);
        };
        self.run("UPDATE backtests SET case_bytes = case_bytes + ? WHERE id = ?", (bytes, test)).map(|_| true)
    }

    /// Those with one outcome, or else the broken and then the fixed. The cursor is a place in that list.
    pub fn cases_with(
        &self,
        test: BacktestId,
        outcome: Option<CaseOutcome>,
        slice: Slice,
    ) -> Result<Page<(i64, ItemId)>> {
        const WHICH: &str = "FROM backtest_cases WHERE backtest_id = ?1
                             AND iif(?2 ISNULL, outcome IN ('broken', 'fixed'), outcome = ?2)";
        let first = slice.after.unwrap_or(0).max(0).saturating_add(slice.offset.into()).min(i64::from(u32::MAX));
        let sql = format!("SELECT pair_id {WHICH} ORDER BY outcome, pair_id DESC LIMIT ?3 OFFSET ?4");
        let ids: Vec<ItemId> = self.all(&sql, (test, outcome, slice.limit + 1, first), |row| row.get(0))?;
        let total = self.count(&format!("SELECT count(*) {WHICH}"), (test, outcome))?;
        Ok(Page::of((first + 1..).zip(ids).collect(), slice, Some(total), |(place, _)| *place))
    }
}
