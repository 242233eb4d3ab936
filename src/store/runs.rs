//! Training runs, and their logs.

use super::convert::{Packed, unpack};
use super::{Db, Within};
use crate::domain::error::Result;
use crate::domain::ids::RunId;
use crate::domain::page::{Page, Slice};
use crate::domain::training::run::{RunLine, TrainingRun};

/// Each run, with whether it is pinned if it is in use.
const RUNS: &str = "SELECT json, is_pinned FROM training_runs r LEFT JOIN runs_in_use ON run_id = id";

fn read(row: &rusqlite::Row) -> rusqlite::Result<TrainingRun> {
    let is_pinned: Option<bool> = row.get(1)?;
    Ok(TrainingRun { in_use: is_pinned.is_some(), pinned: is_pinned == Some(true), ..unpack(row, 0)? })
}

impl Db<'_> {
    /// Stores a new run, and gives it its id.
    pub fn add_run(&self, run: &mut TrainingRun) -> Result<()> {
        self.run("INSERT INTO training_runs (method_id, status, json) VALUES (?, '', '')", [&run.method_id])?;
        run.id = RunId(self.0.last_insert_rowid());
        self.save_run(run)
    }

    pub fn save_run(&self, run: &TrainingRun) -> Result<()> {
        let sql = "UPDATE training_runs SET status = ?, json = ? WHERE id = ?";
        self.run(sql, (run.status.as_str(), Packed(run), run.id)).map(drop)
    }

    pub fn own_run(&self, id: RunId, owner: &str) -> Result<()> {
        self.run("UPDATE training_runs SET owner = ? WHERE id = ?", (owner, id)).map(drop)
    }

    pub fn training_run(&self, id: RunId) -> Result<Option<TrainingRun>> {
        self.first(&format!("{RUNS} WHERE id = ?"), [id], read)
    }

    /// Those that have not ended, each with its owner.
    pub fn open_runs(&self) -> Result<Vec<(TrainingRun, Option<String>)>> {
        let sql = "SELECT json, owner FROM training_runs WHERE status IN ('queued', 'running')";
        self.all(sql, [], |row| Ok((unpack(row, 0)?, row.get(1)?)))
    }

    pub fn run_in_use(&self, method: &str) -> Result<Option<TrainingRun>> {
        self.first(&format!("{RUNS} WHERE r.method_id = ? AND run_id NOTNULL"), [method], read)
    }

    pub fn use_run(&self, run: &TrainingRun, is_pinned: bool) -> Result<()> {
        self.run("REPLACE INTO runs_in_use VALUES (?, ?, ?)", (&run.method_id, run.id, is_pinned)).map(drop)
    }

    /// The folder of each method's served adapter.
    pub fn adapters(&self) -> Result<Vec<String>> {
        let runs = self.all(&format!("{RUNS} WHERE run_id NOTNULL"), [], read)?;
        Ok(runs.into_iter().filter_map(|run| run.adapter).collect())
    }

    /// The latest first.
    pub fn training_runs(&self, method: Option<&str>, within: Within, slice: Slice) -> Result<Page<TrainingRun>> {
        let scope = "WHERE (?1 IS NULL OR r.method_id = ?1) AND (?2 IS NULL OR r.method_id IN (SELECT value FROM json_each(?2)))";
        let within = within.map(Packed);
        let sql = format!("{RUNS} {scope} AND id < ?3 ORDER BY id DESC LIMIT ?4 OFFSET ?5");
        let runs =
            self.all(&sql, (method, &within, slice.after.unwrap_or(i64::MAX), slice.limit + 1, slice.offset), read)?;
        Ok(Page::of(
            runs,
            slice,
            Some(self.count(&format!("SELECT count(*) FROM training_runs r {scope}"), (method, &within))?),
            |run: &TrainingRun| run.id.0,
        ))
    }

    pub fn add_run_line(&self, id: RunId, line: &RunLine) -> Result<()> {
        self.run("INSERT INTO training_log (run_id, json) VALUES (?, ?)", (id, Packed(line))).map(drop)
    }

    pub fn run_log(&self, id: RunId) -> Result<Vec<RunLine>> {
        self.all("SELECT json FROM training_log WHERE run_id = ? ORDER BY id", [id], |row| unpack(row, 0))
    }
}
