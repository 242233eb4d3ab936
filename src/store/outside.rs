//! Outside judges' answers to cells. They are kept so that none is paid for twice, and for the learner to build on.

use indexmap::IndexMap;
use rusqlite::Params;

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::answer::Prediction;
use crate::domain::answer::usage::Usage;
use crate::domain::columns::cell::Cell;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::text::words::sha256;

#[derive(Clone, Debug)]
pub struct StoredAnswer {
    pub model: String,
    pub prediction: Prediction,
}

impl Db<'_> {
    fn outside_answer_where(&self, rest: &str, params: impl Params) -> Result<Option<StoredAnswer>> {
        let sql = format!(
            "SELECT model, label, confidence, probabilities FROM outside_answers WHERE field_id = ? AND row_id = ? {rest}"
        );
        self.first(&sql, params, |row| {
            let prediction = Prediction { label: row.get(1)?, confidence: row.get(2)?, probabilities: unpack(row, 3)? };
            Ok(StoredAnswer { model: row.get(0)?, prediction })
        })
    }

    /// What `judge` answered to this very request.
    pub fn answer_to(&self, field: FieldId, row: RowId, judge: &str, request: &str) -> Result<Option<StoredAnswer>> {
        self.outside_answer_where("AND judge = ? AND request = ?", (field, row, judge, sha256(request)))
    }

    /// The answer that the cell had last, from whichever judge.
    pub fn outside_answer(&self, field: FieldId, row: RowId) -> Result<Option<StoredAnswer>> {
        self.outside_answer_where("ORDER BY revision DESC", (field, row))
    }

    pub fn save_outside_answer(
        &self,
        field: FieldId,
        cell: &Cell,
        (judge, request): (&str, &str),
        answer: &StoredAnswer,
    ) -> Result<()> {
        let StoredAnswer { model, prediction: Prediction { label, confidence, probabilities } } = answer;
        let values = (
            field,
            cell.row_id,
            judge,
            sha256(request),
            cell.revision,
            model,
            label,
            confidence,
            Packed(probabilities),
        );
        self.run("REPLACE INTO outside_answers VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", values)?;
        self.run("UPDATE ai_columns SET outside_model = ? WHERE field_id = ?", (model, field)).map(drop)
    }

    /// Has each cell asked for again when it is next pending. The learner keeps the answers until then.
    pub fn forbid_reuse(&self, field: FieldId) -> Result<()> {
        self.run("UPDATE outside_answers SET request = x'' WHERE field_id = ?", [field]).map(drop)
    }

    /// The different answers in the column's frozen sets and among its outside judge's.
    pub fn stored_answers(&self, field: FieldId) -> Result<Vec<String>> {
        let sql = "SELECT answer FROM frozen WHERE proof_id IN (SELECT id FROM proofs WHERE field_id = ?1)
                   UNION SELECT label FROM outside_answers WHERE field_id = ?1";
        self.all(sql, [field], |row| row.get(0))
    }

    /// The question has changed with the names, so the answers are not reused, and need no probabilities.
    pub fn rename_outside_answers(&self, field: FieldId, renames: &IndexMap<String, String>) -> Result<()> {
        let sql = "UPDATE outside_answers SET request = x'', probabilities = '{}',
                       label = coalesce((SELECT value FROM json_each(?) WHERE key = label), label) WHERE field_id = ?";
        self.run(sql, (Packed(renames), field)).map(drop)
    }

    pub fn add_usage(&self, field: FieldId, usage: Usage) -> Result<()> {
        let sql = "UPDATE ai_columns SET requests = requests + ?, input_tokens = input_tokens + ?,
                       output_tokens = output_tokens + ? WHERE field_id = ?";
        self.run(sql, (usage.requests, usage.input_tokens, usage.output_tokens, field)).map(drop)
    }
}
