//! AI columns, and how far the work on each has come.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::answer::usage::Usage;
use crate::domain::assurance::{Plan, Spent};
use crate::domain::columns::cell::{CellStatus, Counts};
use crate::domain::columns::outlook::Outlook;
use crate::domain::error::{Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::tables::table::AiColumn;
use crate::domain::time::Timestamp;

#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Goes up whenever the column's examples change.
    pub training_version: i64,
    /// The version of the training set and the model that all waiting cells were last scored with.
    pub scored_version: i64,
    pub scored_model: Option<String>,
    /// The outside judge's model that answered last.
    pub outside_model: Option<String>,
    /// What the vectors of its texts are stored under.
    pub encoding: Option<String>,
    /// The manifest's judge that all waiting answers are from.
    pub answered_by: Option<String>,
    /// The engine whose built-in judge is at work on it, and until when.
    pub lease: Option<(String, Timestamp)>,
    /// When to try again, after a run that stopped early.
    pub retry_at: Option<Timestamp>,
    pub spent: Spent,
    pub plan: Plan,
    pub outlook: Outlook,
    /// What the column was like when the plan was made.
    pub planned_for: Option<String>,
}

impl Db<'_> {
    pub(super) fn ai_column(&self, field: FieldId) -> Result<Option<AiColumn>> {
        let sql = "SELECT question, sources, advisory, problem, max_error, judge, predictions, confidence, renamed,
                       predates_learning, requests, input_tokens, output_tokens, goal, second_opinion
                   FROM ai_columns WHERE field_id = ?";
        let column = self.first(sql, [field], |row| {
            let (question, source_fields) = (unpack(row, 0)?, unpack(row, 1)?);
            Ok(AiColumn {
                question,
                source_fields,
                advisory: row.get(2)?,
                max_error: row.get(4)?,
                goal: unpack(row, 13)?,
                second_opinion: row.get(14)?,
                judge: row.get(5)?,
                predictions: unpack(row, 6)?,
                confidence: row.get(7)?,
                renamed: unpack(row, 8)?,
                predates_learning: row.get(9)?,
                usage: Usage { requests: row.get(10)?, input_tokens: row.get(11)?, output_tokens: row.get(12)? },
                counts: Counts::default(),
                problem: unpack(row, 3)?,
            })
        })?;
        column.map(|column| Ok(AiColumn { counts: self.cell_counts(field)?, ..column })).transpose()
    }

    pub fn cell_counts(&self, field: FieldId) -> Result<Counts> {
        let mut counts = Counts::default();
        for (status, n) in
            self.all("SELECT status, n FROM cell_counts WHERE field_id = ?", [field], |row| row.try_into())?
        {
            *match status {
                CellStatus::Pending => &mut counts.pending,
                CellStatus::Auto => &mut counts.auto,
                CellStatus::Review => &mut counts.review,
                CellStatus::Manual => &mut counts.manual,
                CellStatus::Error => &mut counts.error,
            } = n;
        }
        Ok(counts)
    }

    pub(super) fn save_ai_column(&self, field: FieldId, column: &AiColumn) -> Result<()> {
        let sql = "INSERT INTO ai_columns (field_id, question, sources, advisory, max_error, judge, predictions,
                       confidence, renamed, predates_learning, goal, second_opinion) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
                   ON CONFLICT DO UPDATE SET question = ?2, sources = ?3, advisory = ?4, max_error = ?5, judge = ?6,
                       predictions = ?7, confidence = ?8, renamed = ?9, predates_learning = ?10, goal = ?11,
                       second_opinion = ?12,
                       lesson = lesson + 1, problem = NULL, retry_at = NULL";
        #[rustfmt::skip]
        let values = (
            field, Packed(&column.question), Packed(&column.source_fields), column.advisory, column.max_error,
            &column.judge, Packed(&column.predictions), &column.confidence, Packed(&column.renamed),
            column.predates_learning, column.goal.as_ref().map(Packed), column.second_opinion,
        );
        self.run(sql, values)?;
        let count = |status| self.run("INSERT OR IGNORE INTO cell_counts VALUES (?, ?, 0)", (field, status)).map(drop);
        CellStatus::ALL.iter().try_for_each(count)
    }

    pub fn ai_column_ids(&self) -> Result<Vec<FieldId>> {
        self.all("SELECT field_id FROM ai_columns ORDER BY field_id DESC", [], |row| row.get(0))
    }

    pub fn progress(&self, field: FieldId) -> Result<Progress> {
        let progress = self.first("SELECT * FROM ai_columns WHERE field_id = ?", [field], |row| {
            Ok(Progress {
                training_version: row.get("lesson")?,
                scored_version: row.get("scored_lesson")?,
                scored_model: row.get("scored_model")?,
                outside_model: row.get("outside_model")?,
                encoding: row.get("encoding")?,
                answered_by: row.get("answered_by")?,
                lease: row.get::<_, Option<String>>("owner")?.zip(row.get("due_at")?),
                retry_at: row.get("retry_at")?,
                spent: unpack::<Option<_>>(row, "spent")?.unwrap_or_default(),
                plan: unpack::<Option<_>>(row, "plan")?.unwrap_or_default(),
                outlook: unpack::<Option<_>>(row, "outlook")?.unwrap_or_default(),
                planned_for: row.get("planned_for")?,
            })
        });
        Ok(progress?.unwrap_or_default())
    }

    /// Notes that the column's examples have changed.
    pub fn advance_training_version(&self, field: FieldId) -> Result<()> {
        self.run("UPDATE ai_columns SET lesson = lesson + 1 WHERE field_id = ?", [field]).map(drop)
    }

    pub fn lease_column(&self, field: FieldId, lease: Option<(&str, Timestamp)>) -> Result<()> {
        let (owner, until) = lease.unzip();
        self.run("UPDATE ai_columns SET owner = ?, due_at = ? WHERE field_id = ?", (owner, until, field)).map(drop)
    }

    pub fn mark_scored(&self, field: FieldId, version: i64, model: &str) -> Result<()> {
        let sql = "UPDATE ai_columns SET scored_lesson = ?, scored_model = ? WHERE field_id = ?";
        self.run(sql, (version, model, field)).map(drop)
    }

    /// Notes that `judge` is about to answer: every waiting cell if `answers_all`, or else only new ones.
    pub fn note_judge(&self, field: FieldId, judge: &str, answers_all: bool) -> Result<()> {
        let sql = "UPDATE ai_columns SET answered_by = iif(?3 OR answered_by IS NULL, ?2, '')
                   WHERE field_id = ?1 AND answered_by IS NOT ?2";
        self.run(sql, (field, judge, answers_all)).map(drop)
    }

    pub fn set_spent(&self, field: FieldId, spent: Spent) -> Result<()> {
        self.run("UPDATE ai_columns SET spent = ? WHERE field_id = ?", (Packed(spent), field)).map(drop)
    }

    pub fn set_plan(&self, field: FieldId, plan: Plan, made_for: &str) -> Result<()> {
        let sql = "UPDATE ai_columns SET plan = ?, planned_for = ? WHERE field_id = ?";
        self.run(sql, (Packed(plan), made_for, field)).map(drop)
    }

    pub fn set_outlook(&self, field: FieldId, outlook: &Outlook) -> Result<()> {
        self.run("UPDATE ai_columns SET outlook = ? WHERE field_id = ?", (Packed(outlook), field)).map(drop)
    }

    pub fn outdate_plan(&self, field: FieldId) -> Result<()> {
        self.run("UPDATE ai_columns SET planned_for = NULL WHERE field_id = ?", [field]).map(drop)
    }

    pub fn note_added_option(&self, field: FieldId, name: &str, now: Timestamp) -> Result<()> {
        self.run("REPLACE INTO added_options VALUES (?, ?, ?)", (field, name, now)).map(drop)
    }

    /// The options that came after people had begun to decide cells, and when.
    pub fn added_options(&self, field: FieldId) -> Result<Vec<(String, Timestamp)>> {
        self.all("SELECT name, at FROM added_options WHERE field_id = ? ORDER BY at DESC", [field], |row| {
            row.try_into()
        })
    }

    pub fn set_problem(&self, field: FieldId, problem: Option<(&Error, Timestamp)>) -> Result<()> {
        let (error, retry_at) = problem.unzip();
        let sql = "UPDATE ai_columns SET problem = ?1, retry_at = ?2 WHERE field_id = ?3 AND retry_at IS NOT ?2";
        self.run(sql, (error.map(Packed), retry_at, field)).map(drop)
    }

    /// Lets every stopped column and failed cell be tried again now.
    pub fn clear_problems(&self) -> Result<()> {
        self.run("UPDATE ai_columns SET problem = NULL, retry_at = NULL WHERE problem IS NOT NULL", [])?;
        self.ai_column_ids()?.into_iter().try_for_each(|field| self.retry_failed_cells(field))
    }
}
