//! When each proposer's version changed.

use std::ops::Range;

use super::Db;
use crate::domain::error::Result;
use crate::domain::queue::agreement::hour_start;
use crate::domain::queue::proposal::Proposal;
use crate::domain::queue::versions::VersionChange;

/// Versions that take turns, as in a trial of two, would otherwise make a change of every pair.
const CHANGES_READ: usize = 50;

impl Db<'_> {
    pub(super) fn note_version(&self, new: &Proposal) -> Result<()> {
        // A jewel has no version when its run was lost, or its file did not load.
        let is_unknown = new.version.is_none() && new.proposed_by.starts_with(crate::domain::actor::Actor::JEWEL);
        if is_unknown || self.latest_version(&new.method_id, &new.proposed_by)? == new.version {
            return Ok(());
        }
        let sql = "INSERT INTO version_changes (method_id, proposer, version, at) VALUES (?, ?, ?, ?)";
        self.run(sql, (&new.method_id, &new.proposed_by, &new.version, new.proposed_at)).map(drop)
    }

    /// That of the proposer's latest proposal. `None` is the unnamed version.
    pub fn latest_version(&self, method: &str, proposer: &str) -> Result<Option<String>> {
        let sql = "SELECT version FROM version_changes WHERE method_id = ? AND proposer = ? ORDER BY id DESC LIMIT 1";
        self.value(sql, (method, proposer))
    }

    /// The latest changes within the hours, oldest first.
    pub fn version_changes(&self, method: &str, hours: &Range<i64>) -> Result<Vec<VersionChange>> {
        let sql = "SELECT proposer, version, at FROM version_changes WHERE method_id = ? AND at >= ? AND at < ?
                   ORDER BY at DESC, id DESC LIMIT ?";
        let mut changes =
            self.all(sql, (method, hour_start(hours.start), hour_start(hours.end), CHANGES_READ), |row| {
                let (proposer, version, at) = row.try_into()?;
                Ok(VersionChange { proposer, version, at })
            })?;
        changes.reverse();
        Ok(changes)
    }
}
