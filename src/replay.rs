//! Plays a reviewer from a file's labels, in a throwaway workspace, to show how much review its rows would need.
//!
//! The judge gets the rows in shuffled order, and sees a label only when its row is reviewed.

use std::collections::BTreeSet;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::columns::{AddColumn, CellChoice, Column, FillColumn, ListReview, ReviewCell};
use crate::domain::answer::question::UNSURE;
use crate::domain::limits;
use crate::domain::text::words;
use crate::ledger::{Cases, ListCases};
use crate::tables::{CreateTable, DropTable, Import, InsertRows, ListRows, ShowTable};
use crate::types::{CellStatus, NewField, Page, Paging, Question, QuestionType, RowId, Standing, Use};
use crate::{Engine, Error, Identity, Json, Options, Result, Session, admin, workspace};

const TABLE: &str = "replayed rows";
/// The true error is noted each time that this share of the rows has been reviewed, or a tenth more than last time.
const CURVE_STEP: f64 = 0.01;

#[derive(Clone, Debug, Default)]
pub struct Replay {
    /// The file, and how to read it.
    pub file: Import,
    pub source_fields: Vec<String>,
    /// The field that has each row's right answer. An empty one means that no option fits.
    pub label: String,
    /// By default, a choice among the file's labels. A label that is no option then fits none.
    pub question: Option<Question>,
    pub max_error: Option<f64>,
    pub seed: u64,
    /// The default encoder if left out.
    pub encoder: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Replayed {
    pub rows: u64,
    /// Spot checks included.
    pub reviewed: u64,
    pub spot_checks: u64,
    pub auto: u64,
    pub auto_errors: u64,
    pub seconds: f64,
    pub model: Option<String>,
    pub standing: Standing,
    /// After some numbers of reviews, the share of the other rows that the judge had wrong.
    pub curve: Vec<(u64, f64)>,
}

impl Replay {
    /// `watch` is given the throwaway workspace and its column's name, and has to call the work that it is handed.
    pub fn run(
        self,
        watch: impl FnOnce(&Session, (&str, &str), &mut dyn FnMut() -> Result<Replayed>) -> Result<Replayed>,
    ) -> Result<Replayed> {
        let started = Instant::now();
        crate::domain::assurance::check_max_error(self.max_error, self.question.as_ref().and_then(Question::review))?;
        let folder = tempfile::tempdir().map_err(|cause| Error::file("create", &std::env::temp_dir(), &cause))?;
        workspace::init(folder.path(), self.encoder.as_deref())?;
        let engine = Engine::open_with(folder.path(), Options::default().throwaway().seed(self.seed))?;
        let session = engine.session(Identity::Owner("replay".into()));
        let mut play = self.set_up(&session)?;
        let field = play.field.clone();
        let replayed = watch(&session, (TABLE, &field), &mut || play.through())?;
        Ok(Replayed { seconds: (started.elapsed().as_secs_f64() * 10.0).round() / 10.0, ..replayed })
    }

    /// Moves the file's rows, less their labels, into a table with an AI column.
    fn set_up(self, session: &Session) -> Result<Play<'_>> {
        let file = session.run(self.file)?.table;
        let table = session.run(ShowTable { table: file.clone() })?;
        let field = table.field(&self.label)?.name.clone();
        let source_fields = table.check_sources(&field, &self.source_fields)?;
        let (mut rows, mut paging) = (Vec::new(), Some(Paging::first(limits::PAGE)));
        while let Some(page) = paging.take() {
            let page = session.run(ListRows { table: file.clone(), paging: page, ..ListRows::default() })?;
            rows.extend(page.items.iter().map(|row| {
                let text = |name: &String| row.get(name).filter(|value| !value.is_null()).map(Json::text);
                let label =
                    text(&field).map(|label| label.trim().to_owned()).filter(|it| !it.is_empty() && it != UNSURE);
                (Json::object(source_fields.iter().map(|name| (name.as_str(), text(name).into()))), label)
            }));
            paging = page.following(Some(limits::PAGE));
        }
        session.run(DropTable { table: file })?;
        fastrand::Rng::with_seed(!self.seed).shuffle(&mut rows);
        let (rows, labels): (Vec<Json>, Vec<Option<String>>) = rows.into_iter().unzip();
        let question = self.question.map_or_else(|| choice_among(&labels, &field), Ok)?;

        let fields = source_fields.iter().map(|name| NewField { name: name.clone(), ..NewField::default() }).collect();
        session.run(CreateTable { name: TABLE.into(), fields })?;
        for part in rows.chunks(limits::PAGE) {
            session.run(InsertRows { table: TABLE.into(), values: Json::Array(part.to_vec()) })?;
        }
        session.run(admin::SetSetting::new(Use::AiColumns, "on"))?;
        let (table, max_error) = (TABLE.to_owned(), self.max_error);
        session.run(AddColumn { table, field: field.clone(), source_fields, question, advisory: false, max_error })?;
        let column = session.run(ShowTable { table: TABLE.into() })?.field(&field)?.clone();
        let labels: Vec<_> = labels.into_iter().map(|label| column.store(&label?.into()).ok()?).collect();
        if labels.iter().all(Option::is_none) {
            return Err(Error::invalid(format!("No value of '{field}' is one of the options. Check their spelling.")));
        }
        Ok(Play { session, field, labels, curve: Vec::new() })
    }
}

fn choice_among(labels: &[Option<String>], field: &str) -> Result<Question> {
    let names: BTreeSet<&String> = labels.iter().flatten().collect();
    if !(2..=254).contains(&names.len()) {
        return Err(Error::invalid(format!(
            "'{field}' has {}, and a replay needs 2 to 254. Name the field that has each row's right answer.",
            words::count(names.len() as u64, "different label")
        )));
    }
    let options = names.into_iter().map(|name| (name.clone(), None));
    Question::choice(&Question::default_instructions(QuestionType::Choice, field), options)
}

struct Play<'a> {
    session: &'a Session,
    field: String,
    /// In the order of the rows' ids, which start at 1.
    labels: Vec<Option<String>>,
    curve: Vec<(u64, f64)>,
}

impl Play<'_> {
    fn label(&self, row: RowId) -> Option<&str> {
        self.labels.get(usize::try_from(row.0 - 1).ok()?)?.as_deref()
    }

    fn through(&mut self) -> Result<Replayed> {
        let (rows, mut spot_checks) = (self.labels.len() as u64, 0);
        loop {
            let column = self.session.run(FillColumn { table: TABLE.into(), field: self.field.clone() })?;
            let (counts, reviewed) = (column.counts, column.counts.manual);
            column.problem.clone().map_or(Ok(()), Err)?;
            let step = |last: u64| (rows as f64 * CURVE_STEP).max(last as f64 / 10.0) as u64;
            let is_noted = self.curve.last().is_some_and(|(last, _)| reviewed < last + step(*last));
            if reviewed < rows && (!is_noted || counts.review == 0) {
                let wrong = self.wrong(CellStatus::Review)? + self.wrong(CellStatus::Auto)?;
                self.curve.push((reviewed, wrong as f64 / (rows - reviewed) as f64));
            }
            if counts.review == 0 {
                return Ok(Replayed {
                    rows,
                    reviewed,
                    spot_checks,
                    auto: counts.auto,
                    auto_errors: self.wrong(CellStatus::Auto)?,
                    seconds: 0.0,
                    model: column.model,
                    standing: column.standing,
                    curve: self.curve.clone(),
                });
            }
            spot_checks += self.review_some(&column)?;
        }
    }

    /// Reviews from the head of the list until it is time to retrain. Returns how many spot checks there were.
    ///
    /// A console retrains after every review. Here that is less often, so as not to take hours.
    fn review_some(&self, column: &Column) -> Result<u64> {
        let (counts, standing) = (column.counts, &column.standing);
        let usual = (counts.total() / 200).max(counts.manual / 20);
        let before_proof = standing.reviews_needed - standing.checks_needed;
        let (mut left, mut spot_checks) = (usual.min(before_proof / 2).max(usual / 3).max(10), 0);
        let (table, field) = (TABLE.to_owned(), self.field.clone());
        let list = ListReview { table, field: Some(field), paging: Paging::first(1), ..ListReview::default() };
        while let Some(cell) = self.session.run(list.clone())?.items.pop() {
            if !cell.spot_check && (left == 0 || spot_checks > 0) {
                break;
            }
            let choice = self.label(cell.row_id).map_or(CellChoice::NoneFits, |label| CellChoice::Change(label.into()));
            let (table, field, seen) = (TABLE.to_owned(), self.field.clone(), Some(cell.seen()));
            self.session.run(ReviewCell { table, field, row_id: cell.row_id, choice, seen })?;
            if cell.spot_check { spot_checks += 1 } else { left -= 1 }
        }
        Ok(spot_checks)
    }

    /// How many cells with this status have a suggestion that is not their label.
    fn wrong(&self, status: CellStatus) -> Result<u64> {
        let (mut wrong, mut paging) = (0, Some(Paging::first(limits::PAGE)));
        while let Some(page) = paging.take() {
            let (table, field) = (TABLE.to_owned(), self.field.clone());
            let answers: Page<(RowId, Option<String>)> = if status == CellStatus::Review {
                let list = ListReview { table, field: Some(field), paging: page, ..Default::default() };
                self.session.run(list)?.map(|cell| (cell.row_id, Some(cell.suggestion.text())))
            } else {
                let list = ListCases { table, field, cases: Cases::Cells(status), window: None, paging: page };
                self.session.run(list)?.map(|case| (case.row_id, case.value))
            };
            wrong += answers
                .items
                .iter()
                .filter(|(row, it)| it.as_deref() != Some(self.label(*row).unwrap_or(UNSURE)))
                .count();
            paging = answers.following(Some(limits::PAGE));
        }
        Ok(wrong as u64)
    }
}
