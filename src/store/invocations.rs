//! The runs of methods for people. One that has a pair from the start is on record in that pair alone.

use super::Db;
use super::counts::Way;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::jewel::Follow;
use crate::domain::queue::proposal::Intent;
use crate::domain::queue::sums::{Sums, Tally};

impl Db<'_> {
    /// Counts a run, and returns the id of its record if it gets one.
    pub fn add_invocation(&self, method: &str, intent: &Intent, has_pair: bool) -> Result<Option<i64>> {
        let tally = Tally { human: 1, covered: has_pair.into(), ..Tally::default() };
        self.count_sums(method, intent.at.hour(), &Sums { tally, ..Sums::default() }, Way::In);
        if has_pair {
            return Ok(None);
        }
        let sql = "INSERT INTO invocations (method_id, actor, at, input) VALUES (?, ?, ?, ?)";
        self.run(sql, (method, &intent.actor.name, intent.at, &intent.input))?;
        Ok(Some(self.0.last_insert_rowid()))
    }

    /// Gives a person's call the pair that was made after it.
    pub fn cover_invocation(&self, call: &Follow, pair: ItemId) -> Result<()> {
        let covered = Sums { tally: Tally { covered: 1, ..Tally::default() }, ..Sums::default() };
        self.count_sums(&call.method_id, call.intent.at.hour(), &covered, Way::In);
        self.run("UPDATE invocations SET proposal_id = ? WHERE id = ?", (pair, call.invocation)).map(drop)
    }

    pub fn last_invocation(&self) -> Result<i64> {
        Ok(self.value("SELECT max(id) FROM invocations", [])?.unwrap_or(0))
    }

    /// The inputs of people's later calls of a method, for which nothing was waiting.
    pub fn inputs_after(&self, invocation: i64, method: &str) -> Result<Vec<Json>> {
        self.all("SELECT input FROM invocations WHERE id > ? AND method_id = ?", (invocation, method), |row| row.get(0))
    }
}
