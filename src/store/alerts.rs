//! Methods' alerts, and their runs of failures.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::error::Result;
use crate::domain::event::Happening;
use crate::domain::queue::alert::{Alert, AlertKind, Step};

impl Db<'_> {
    /// Stores it and sends its event, unless such an alert stands already.
    pub fn raise_alert(&self, alert: &Alert) -> Result<()> {
        let sql = "INSERT OR IGNORE INTO method_alerts (method_id, kind, proposer, json) VALUES (?, ?, ?, ?)";
        if self.run(sql, (&alert.method_id, alert.kind.as_str(), &alert.proposer, Packed(alert)))? > 0 {
            self.note(Some(alert.kind.happening()), self.0.last_insert_rowid());
        }
        Ok(())
    }

    pub fn end_alert(&self, method: &str, kind: AlertKind, proposer: &str) -> Result<()> {
        let sql = "UPDATE method_alerts SET is_over = 1 WHERE (method_id, kind, proposer) = (?, ?, ?) AND NOT is_over
                   RETURNING id";
        for id in self.all(sql, (method, kind.as_str(), proposer), |row| row.get(0))? {
            self.note((kind == AlertKind::Paused).then_some(Happening::MethodResumed), id);
        }
        Ok(())
    }

    pub fn alert(&self, id: i64) -> Result<Option<Alert>> {
        self.first("SELECT json FROM method_alerts WHERE id = ?", [id], |row| unpack(row, 0))
    }

    pub fn standing_alerts(&self) -> Result<Vec<Alert>> {
        self.all("SELECT json FROM method_alerts INDEXED BY method_alerts_standing WHERE NOT is_over", [], |row| {
            unpack(row, 0)
        })
    }

    /// Returns the length of the run.
    pub fn add_failure(&self, method: &str, proposer: &str, step: Step) -> Result<u64> {
        let sql = "INSERT INTO method_failures VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET n = n + 1 RETURNING n";
        self.count(sql, (method, proposer, step.as_str()))
    }

    /// Returns whether there was a run of failures.
    pub fn clear_failures(&self, method: &str, proposer: &str, step: Step) -> Result<bool> {
        let sql = "DELETE FROM method_failures WHERE (method_id, proposer, step) = (?, ?, ?)";
        Ok(self.run(sql, (method, proposer, step.as_str()))? > 0)
    }

    pub fn longest_failure_run(&self, method: &str, proposer: &str) -> Result<u64> {
        self.count("SELECT max(n) FROM method_failures WHERE method_id = ? AND proposer = ?", (method, proposer))
    }
}
