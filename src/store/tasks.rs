//! The tasks that people set agents.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::task::Task;
use crate::domain::ids::TaskId;
use crate::domain::page::{Page, Slice};

impl Db<'_> {
    pub fn next_task_id(&self) -> Result<TaskId> {
        // A restore leaves the last id to skip in `sqlite_sequence`.
        let sql = "SELECT max(id) + 1 FROM (SELECT max(id) AS id FROM tasks
                                            UNION ALL SELECT seq FROM sqlite_sequence WHERE name = 'tasks')";
        Ok(self.value(sql, [])?.unwrap_or(TaskId(1)))
    }

    pub fn save_task(&self, task: &Task) -> Result<()> {
        self.run("REPLACE INTO tasks VALUES (?, ?, ?, ?)", (task.id, &task.agent, task.is_open(), Packed(task)))
            .map(drop)
    }

    pub fn task(&self, id: TaskId) -> Result<Option<Task>> {
        self.first("SELECT json FROM tasks WHERE id = ?", [id], |row| unpack(row, 0))
    }

    /// Oldest first.
    pub fn tasks(&self, agent: Option<&str>, is_open: bool, slice: Slice) -> Result<Page<Task>> {
        const FROM: &str = "FROM tasks WHERE (?1 IS NULL OR agent = ?1) AND is_open = ?2";
        let sql = format!("SELECT id {FROM} AND id > ?3 ORDER BY id LIMIT ?4 OFFSET ?5");
        let values = (agent, is_open, slice.after.unwrap_or(0), slice.limit + 1, slice.offset);
        let total = self.count(&format!("SELECT count(*) {FROM}"), (agent, is_open))?;
        let ids = Page::of(self.all(&sql, values, |row| row.get(0))?, slice, Some(total), |id: &TaskId| id.0);
        ids.load(|id| id.0, |id| self.task(id)?.ok_or_else(|| Error::internal(format!("Task {id} is not stored."))))
    }

    pub fn open_tasks_of(&self, agent: &str) -> Result<Vec<Task>> {
        self.all("SELECT json FROM tasks WHERE agent = ? AND is_open", [agent], |row| unpack(row, 0))
    }
}
