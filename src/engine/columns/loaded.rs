//! A column as a run or a decision sees it, and how an answer becomes a cell.

use super::update_logged_answer;
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, UNSURE, is_key};
use crate::domain::columns::answering::Answering;
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::columns::predictions::{confidence_in, label_in};
use crate::domain::columns::provenance::How;
use crate::domain::columns::standing::Gate;
use crate::domain::config::judge::JudgeConfig;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::tables::table::{AiColumn, Field, Table};
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::judge::Input;
use crate::judge::builtin::text_of;
use crate::store::{Db, Progress, StoredAnswer, StoredRow};

/// Who the fill is, in the logs and in the rows that it writes.
pub const ACTOR: &str = "(judge)";
pub const RUNNERS_UP: usize = 8;

/// An AI column as it was when it was loaded, with its table and its field.
pub struct LoadedColumn {
    pub table: Table,
    pub field: Field,
    pub column: AiColumn,
    /// The rule by which it writes with no review.
    pub gate: Gate,
    /// Or why nobody can answer it.
    pub answering: Result<Answering>,
}

impl LoadedColumn {
    pub fn of(core: &Core, table: &Table, field: &Field, column: &AiColumn) -> Self {
        let manifest = core.manifest();
        let (gate, answering) = (Gate::of(column, &manifest), Answering::of(column, &manifest));
        Self { table: table.clone(), field: field.clone(), column: column.clone(), gate, answering }
    }

    pub fn named(core: &Core, db: &Db, table: &str, field: &str) -> Result<Self> {
        let table = db.table(table)?;
        table.column(field).map(|(field, column)| Self::of(core, &table, field, column))
    }

    /// `None` if the column is gone.
    pub fn load(core: &Core, db: &Db, field: FieldId) -> Result<Option<Self>> {
        Ok(db.table_with(field)?.and_then(|table| {
            let (field, column) = table.ai_columns().find(|(known, _)| known.id == field)?;
            Some(Self::of(core, &table, field, column))
        }))
    }

    pub fn ids(&self) -> (TableId, FieldId) {
        (self.table.id, self.field.id)
    }

    /// The column as it is now, unless it no longer asks what this one asked.
    pub fn reload(&self, core: &Core, db: &Db) -> Result<Option<Self>> {
        Ok(Self::load(core, db, self.field.id)?.filter(|now| now.column.asks_the_same(&self.column)))
    }

    pub fn asked(&self) -> Option<&JudgeConfig> {
        self.answering.as_ref().ok()?.asked.as_ref()
    }

    pub fn encoder(&self) -> Option<&str> {
        self.answering.as_ref().ok()?.encoder.as_deref()
    }

    /// The model that answered last: the outside judge's, if it asks one.
    pub fn last_model(&self, progress: Progress) -> Option<String> {
        progress.outside_model.filter(|_| self.asked().is_some()).or(progress.scored_model)
    }

    pub fn learns(&self) -> bool {
        self.answering.as_ref().is_ok_and(|answering| answering.learns)
    }

    /// Whether the learner is given outside answers.
    pub fn has_outside_answers(&self) -> bool {
        self.answering.as_ref().is_ok_and(|answering| answering.has_outside_answers)
    }

    pub fn question(&self) -> &Question {
        &self.column.question
    }

    /// An example's label as the row holds it.
    pub fn value_of(&self, label: &str) -> Json {
        if label == UNSURE && !self.question().options().contains_key(label) {
            Json::Null
        } else {
            self.question().value_of(label)
        }
    }

    /// The question's key on the wire and in the log.
    pub fn key(&self) -> &str {
        if is_key(&self.field.name) { &self.field.name } else { "answer" }
    }

    /// All that the judge is given of a row: its source fields.
    pub fn sources(&self, row: &StoredRow) -> Json {
        row.named(&self.table, &self.column.source_fields)
    }

    pub fn read_sources(&self, db: &Db, row: RowId) -> Result<Json> {
        Ok(db.row(&self.table, row)?.map(|row| self.sources(&row)).unwrap_or_default())
    }

    /// What the built-in judge reads of a row.
    pub fn text(&self, db: &Db, row: RowId) -> Result<String> {
        self.read_sources(db, row).map(|state| text_of(&state))
    }

    /// What each outside model said of the row: the asked judge, if there is one, and then each field of predictions.
    pub fn outside_answers(&self, db: &Db, row: &StoredRow) -> Result<Vec<Option<StoredAnswer>>> {
        let mut answers = Vec::new();
        if self.asked().is_some() {
            let is_option = |answer: &StoredAnswer| self.question().allows(&answer.prediction.label);
            answers.push(db.outside_answer(self.field.id, row.id)?.filter(is_option));
        }
        let value = |name: &String| Some(row.value(&self.table, name)).filter(|it| !it.is_null()).map(|it| it.text());
        let mut confidence = self.column.confidence.as_ref().and_then(value).and_then(|it| confidence_in(&it));
        for name in &self.column.predictions {
            let label = value(name).and_then(|value| label_in(&value, &self.field, &self.column));
            let confidence = confidence.take().unwrap_or(0.0);
            let prediction = label.map(|label| Prediction { label, confidence, probabilities: Default::default() });
            answers.push(prediction.map(|prediction| StoredAnswer { model: name.clone(), prediction }));
        }
        Ok(answers)
    }

    /// All that the learner is given of a row.
    pub fn input(&self, db: &Db, row: &StoredRow) -> Result<Input> {
        let answers = if self.has_outside_answers() { self.outside_answers(db, row)? } else { Vec::new() };
        let outside = answers.into_iter().map(|answer| Some(answer?.prediction)).collect();
        Ok(Input { text: text_of(&self.sources(row)), outside })
    }

    pub fn read_input(&self, db: &Db, row: RowId) -> Result<Input> {
        db.row(&self.table, row)?.map_or(Ok(Input::default()), |row| self.input(db, &row))
    }

    /// Whether the cell is still as it was when the judge was asked.
    pub fn is_unchanged(&self, db: &Db, asked: &Cell) -> Result<bool> {
        let now = db.cell(self.field.id, asked.row_id)?;
        Ok(now.is_some_and(|now| (now.revision, now.status) == (asked.revision, asked.status)))
    }

    /// The cell with the judge's suggestion in it.
    pub fn suggest(&self, asked: &Cell, prediction: &Prediction, now: Timestamp) -> Cell {
        Cell {
            status: CellStatus::Review,
            suggestion: Some(prediction.label.clone()),
            confidence: prediction.stated_confidence(),
            runners_up: prediction.runners_up(self.question(), RUNNERS_UP),
            error: None,
            how: None,
            updated_at: now,
            ..asked.clone()
        }
        .prioritised_by_margin()
    }

    /// Stores a suggestion, as the row's value too if the judge is sure enough.
    pub fn store_suggestion(&self, db: &Db, cell: Cell) -> Result<()> {
        if self.write_if_sure(db, cell.clone(), cell.updated_at)? {
            Ok(())
        } else {
            db.save_cell(self.field.id, &cell, None)
        }
    }

    /// Whether the column has a plain threshold, and the cell meets it.
    pub fn is_sure(&self, cell: &Cell) -> bool {
        let answer = cell.suggestion.as_deref().zip(cell.confidence);
        answer.is_some_and(|(label, confidence)| self.question().is_sure(label, confidence, self.gate.threshold()))
    }

    /// Makes a waiting cell `auto` if it meets the threshold. Returns whether it did.
    pub fn write_if_sure(&self, db: &Db, cell: Cell, now: Timestamp) -> Result<bool> {
        if self.is_sure(&cell) { self.write_value(db, cell, How::Threshold, now).map(|()| true) } else { Ok(false) }
    }

    /// Makes the suggestion the row's value.
    pub fn write_value(&self, db: &Db, cell: Cell, how: How, now: Timestamp) -> Result<()> {
        let cell = Cell { status: CellStatus::Auto, how: Some(how), updated_at: now, ..cell };
        db.update_row(self.table.id, cell.row_id, &[(self.field.id, cell.suggestion.clone())], (ACTOR, false), now)?;
        update_logged_answer(db, self.question(), &cell, None)?;
        db.save_cell(self.field.id, &cell, None)
    }

    /// The run's one line in the activity feed.
    pub fn log_fill(db: &Db, now: Timestamp, (answered, failed): (usize, usize), model: &str) -> Result<()> {
        if answered + failed == 0 {
            return Ok(());
        }
        let failures =
            if failed > 0 { format!(", and failed on {}", words::thousands(failed as u64)) } else { String::new() };
        let line = format!("answered {}{failures} (model: {model})", words::count(answered as u64, "cell"));
        db.add_activity(now, ACTOR, "columns.fill", &line)
    }
}
