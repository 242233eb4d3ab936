//! The work that waits for jewels, and the traces that they attach to pairs.

use super::convert::{Packed, unpack};
use super::{Db, Snapshot};
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::jewel::Work;

pub struct Job {
    pub id: i64,
    pub work: Work,
    /// The tables before the person acted, unless that has been lost.
    pub before: Option<Snapshot>,
}

impl Db<'_> {
    pub fn add_job(&self, owner: &str, work: Work, before: Option<Snapshot>) -> Result<()> {
        self.run("INSERT INTO jewel_jobs (owner, work) VALUES (?, ?)", (owner, Packed(&work)))?;
        self.1.borrow_mut().jobs.push(Job { id: self.0.last_insert_rowid(), work, before });
        Ok(())
    }

    /// Those that this transaction has added.
    pub fn take_jobs(&self) -> Vec<Job> {
        std::mem::take(&mut self.1.borrow_mut().jobs)
    }

    pub fn save_job(&self, id: i64, work: &Work) -> Result<()> {
        self.run("UPDATE jewel_jobs SET work = ? WHERE id = ?", (Packed(work), id)).map(drop)
    }

    pub fn remove_job(&self, id: i64) -> Result<()> {
        self.run("DELETE FROM jewel_jobs WHERE id = ?", [id]).map(drop)
    }

    /// The other engines that have jobs. However many `me` has, they are not read.
    pub fn job_owners(&self, me: &str) -> Result<Vec<String>> {
        let sql = "SELECT owner FROM jewel_jobs WHERE owner < ?1 UNION SELECT owner FROM jewel_jobs WHERE owner > ?1";
        self.all(sql, [me], |row| row.get(0))
    }

    pub fn jobs_of(&self, owner: &str) -> Result<Vec<Job>> {
        self.all("SELECT id, work FROM jewel_jobs WHERE owner = ? ORDER BY id", [owner], |row| {
            Ok(Job { id: row.get(0)?, work: unpack(row, 1)?, before: None })
        })
    }

    pub fn add_traces(&self, pair: ItemId, traces: &[Json]) -> Result<()> {
        let add =
            |trace: &Json| self.run("INSERT INTO traces (proposal_id, json) VALUES (?, ?)", (pair, Packed(trace)));
        traces.iter().try_for_each(|trace| add(trace).map(drop))
    }

    pub fn traces(&self, pair: ItemId) -> Result<Vec<Json>> {
        self.all("SELECT json FROM traces WHERE proposal_id = ? ORDER BY id", [pair], |row| unpack(row, 0))
    }
}
