//! Plays a reviewer from a file's labels, in a throwaway workspace, to show how much review its rows would need.
//!
//! The judge gets the rows in shuffled order, and sees a label only when its row is reviewed.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::columns::{
    AddColumn, CellChoice, Column, ColumnOptions, FillColumn, ListReview, ReviewCell, Seen, ShowColumn,
};
use crate::domain::answer::question::UNSURE;
use crate::domain::config::judge::DEFAULT_JUDGE;
use crate::domain::config::manifest::{FILE, Source};
use crate::domain::limits;
use crate::domain::tables::{spelling, tags};
use crate::domain::text::words;
use crate::engine::With;
use crate::files::ImportOptions;
use crate::ledger::{Cases, ListCases};
use crate::tables::{CreateTable, DropTable, Import, InsertRows, ListRows, ShowTable};
use crate::types::{
    CellStatus, Goal, NewField, Page, Paging, Question, QuestionType, ReviewRange, RowId, Stage, Standing, Usage, Use,
    Warning,
};
use crate::{Engine, Error, Identity, Json, Options, Result, Session, admin, workspace};

const TABLE: &str = "replayed rows";
/// The true error is noted each time that this share of the rows has been reviewed, or a tenth more than last time.
const CURVE_STEP: f64 = 0.01;

#[derive(Clone, Default)]
pub struct Replay {
    /// The file, and how to read it.
    pub file: With<Import, ImportOptions>,
    pub source_fields: Vec<String>,
    /// The field that has each row's right answer. An empty one means that no option fits.
    pub label: String,
    /// By default, a choice among the file's labels. A label that is no option then fits none.
    pub question: Option<Question>,
    pub max_error: Option<f64>,
    pub seed: u64,
    /// If left out, that of the built-in judge in `home`, or else the default one.
    pub encoder: Option<String>,
    /// A paid judge is asked only if it is named here.
    pub options: ColumnOptions,
    /// The workspace whose judges can be named, and whose daily cap a paid one counts against.
    pub home: Option<Engine>,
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
    pub judge: Option<String>,
    pub predictions: Vec<String>,
    pub usage: Usage,
    pub warnings: Vec<Warning>,
    pub standing: Standing,
    /// After some numbers of reviews, the share of the other rows that the judge had wrong.
    pub curve: Vec<(u64, f64)>,
    /// Under a recall goal, the share of the option's rows that ended up with it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recall: Option<f64>,
    /// And the reviews after which people had seen as many of them as the goal asks for, if they ever had.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reviews_to_find: Option<u64>,
    /// What the column foretold before each round of reviews.
    #[serde(default)]
    pub forecasts: Vec<Forecast>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Forecast {
    pub reviewed: u64,
    pub stage: Stage,
    pub reviews_needed: u64,
    pub reviews_range: ReviewRange,
    pub stop_error: Option<f64>,
}

impl Replay {
    /// `watch` is given the throwaway workspace and its column, and has to call the work that it is handed.
    pub fn run(
        self,
        watch: impl FnOnce(&Session, &Column, &mut dyn FnMut() -> Result<Replayed>) -> Result<Replayed>,
    ) -> Result<Replayed> {
        let started = Instant::now();
        crate::domain::assurance::check_max_error(self.max_error, self.question.as_ref().and_then(Question::review))?;
        let folder = tempfile::tempdir().map_err(|cause| Error::file("create", &std::env::temp_dir(), &cause))?;
        self.make_workspace(folder.path())?;
        let mut options = Options::default().throwaway().seed(self.seed);
        if let Some(home) = &self.home {
            options = options.judge_folder(home.root().into());
        }
        let session = Engine::open_with(folder.path(), options)?.session(Identity::Owner("replay".into()));
        let home = self.home.clone();
        let (mut play, column) = self.set_up(&session)?;
        let is_paid = column.provider.is_some_and(|provider| !provider.is_built_in());
        let run = || watch(&session, &column, &mut || play.through());
        let replayed = match home.filter(|_| is_paid) {
            Some(home) => home.pay_for_replay(column.counts.total() as usize, || {
                let replayed = run();
                let now = session.run(ShowColumn { table: TABLE.into(), field: column.name.clone() });
                (replayed, now.map_or(column.counts.total(), |now| now.usage.requests))
            })??,
            None => run()?,
        };
        let warnings: Vec<Warning> =
            replayed.warnings.iter().filter(|it| !column.warnings.contains(it)).cloned().collect();
        let replayed = Replayed { warnings: [column.warnings, warnings].concat(), ..replayed };
        Ok(Replayed { seconds: (started.elapsed().as_secs_f64() * 10.0).round() / 10.0, ..replayed })
    }

    /// Its `[judge]` is the built-in one. The home workspace's judges are copied only if one is named.
    fn make_workspace(&self, folder: &Path) -> Result<()> {
        let mut own = toml::Table::new();
        let mut encoder = self.encoder.clone();
        if let Some(home) = &self.home {
            let workspace = home.session(Identity::Owner("replay".into())).run(admin::Describe::default())?;
            let built_in = workspace.all_judges().find(|judge| judge.provider.is_built_in());
            encoder = encoder.or(built_in.map(|judge| judge.model.clone()));
            if self.options.judge.is_some() {
                let text = crate::files::read_text(&home.root().join(FILE))?;
                own = Source { file: FILE, text: &text }.parse()?;
                own.retain(|key, _| ["judge", "judges", "models"].contains(&key));
            }
        }
        let mut built_in = toml::Table::from_iter([("provider".into(), "local".into())]);
        built_in.extend(encoder.map(|encoder| ("model".into(), encoder.into())));
        match (self.options.judge.as_deref(), own.contains_key("judge")) {
            (Some(DEFAULT_JUDGE), true) => {
                drop(own.insert("judges".into(), toml::Table::from_iter([("built-in".into(), built_in.into())]).into()))
            }
            _ => drop(own.insert("judge".into(), built_in.into())),
        }
        workspace::write_new(&folder.join(FILE), &own.to_string()).map(drop)
    }

    /// Moves the file's rows, less their labels, into a table with an AI column.
    fn set_up(self, session: &Session) -> Result<(Play<'_>, Column)> {
        let imported = session.run(self.file)?;
        let (notes, file) = (imported.remarks(), imported.table);
        let table = session.run(ShowTable { table: file.clone() })?;
        let field = table.locate(&self.label)?.name;
        let source_fields = table.check_sources(&field, &self.source_fields)?;
        let mut copied: indexmap::IndexSet<String> = source_fields.iter().cloned().collect();
        for name in self.options.predictions_in(&table).iter().chain(&self.options.confidence) {
            copied.insert(table.locate(name)?.name);
        }
        if copied.contains(&field) {
            return Err(Error::invalid(format!(
                "'{field}' has the right answers, so it cannot be a model's too. Name another field."
            )));
        }
        let (mut rows, mut paging) = (Vec::new(), Some(Paging::first(limits::PAGE)));
        while let Some(page) = paging.take() {
            let page = session.run(ListRows { table: file.clone(), paging: page, ..ListRows::default() })?;
            rows.extend(page.items.iter().map(|row| {
                let text = |name: &String| {
                    let found = table.locate(name).ok()?;
                    Some(found.pick(row.get(&found.field.name)?.clone())).filter(|it| !it.is_null()).map(|it| it.text())
                };
                let label = text(&field).map(|label| label.trim().to_owned());
                let label = label.filter(|it| !it.is_empty() && it != UNSURE);
                (Json::object(copied.iter().map(|name| (name.as_str(), text(name).into()))), label)
            }));
            paging = page.following(Some(limits::PAGE));
        }
        session.run(DropTable { table: file })?;
        fastrand::Rng::with_seed(!self.seed).shuffle(&mut rows);
        let (rows, labels): (Vec<Json>, Vec<Option<String>>) = rows.into_iter().unzip();
        let question = self.question.map_or_else(|| choice_among(&labels, &field), Ok)?;

        let fields = copied.iter().map(|name| NewField { name: name.clone(), ..NewField::default() }).collect();
        session.run(CreateTable { name: TABLE.into(), fields })?;
        for part in rows.chunks(limits::PAGE) {
            session.run(InsertRows { table: TABLE.into(), values: Json::Array(part.to_vec()) })?;
        }
        session.run(admin::SetSetting::new(Use::AiColumns, "on"))?;
        let (table, max_error) = (TABLE.to_owned(), self.max_error);
        // The cap that holds is the home workspace's.
        session.run(admin::SetSetting::new("daily_cap", u32::MAX.to_string()))?;
        let add = AddColumn { table, field: field.clone(), source_fields, question, advisory: false, max_error };
        let mut added = session.run(add.with(self.options))?;
        added.warnings.extend(notes.into_iter().map(|note| Warning::new("file", note, None)));
        let column = session.run(ShowTable { table: TABLE.into() })?.field(&field)?.clone();
        let stored = |label: Option<String>| match added.question.is_tags() {
            // A tag that is not asked about is left out.
            true => {
                let label = label.unwrap_or_default();
                let known = |text: &str| Some(tags::of(&column.store_label(text).ok()??));
                let some = || tags::split(&label).iter().filter_map(|tag| known(tag)).flatten().collect();
                Some(tags::label(known(&label).unwrap_or_else(some)))
            }
            false => Some(column.store_label(&label?).ok()??.into_owned()),
        };
        let labels: Vec<Option<String>> = labels.into_iter().map(stored).collect();
        if labels.iter().flatten().all(|label| label == tags::NONE) {
            return Err(Error::invalid(format!("No value of '{field}' is one of the options. Check their spelling.")));
        }
        Ok((Play { session, field, labels, curve: Vec::new(), reviewed: Vec::new() }, added))
    }
}

/// A sentence that names the judge, and says what it will cost.
pub fn who_answers(session: &Session, column: &Column) -> Result<String> {
    let workspace = session.run(admin::Describe::default())?;
    let judge = workspace.judge_named(column.judge.as_deref());
    let model = judge.map(|judge| judge.model.as_str()).unwrap_or_default();
    if judge.is_some_and(|judge| !judge.provider.is_built_in()) {
        return Ok(format!(
            "The judge is {model}. It gets one request for each of {}.",
            words::count(column.counts.total(), "row")
        ));
    }
    let start = match column.predictions.is_empty() {
        true => String::new(),
        false => format!(", starting from the answers in {}", column.predictions.join(", ")),
    };
    Ok(format!("The judge is the built-in one ({model}){start}. Nothing is sent or spent."))
}

fn choice_among(labels: &[Option<String>], field: &str) -> Result<Question> {
    let bare = |label: &String| if label.starts_with('[') { spelling::bare(label) } else { label.clone() };
    let names: BTreeSet<String> = labels.iter().flatten().map(bare).filter(|name| !name.is_empty()).collect();
    if !(2..=254).contains(&names.len()) {
        return Err(Error::invalid(format!(
            "'{field}' has {}, and a replay needs 2 to 254. Name the field that has each row's right answer.",
            words::count(names.len() as u64, "different label")
        )));
    }
    let options = names.into_iter().map(|name| (name, None));
    Question::choice(&Question::default_instructions(QuestionType::Choice, field), options)
}

struct Play<'a> {
    session: &'a Session,
    field: String,
    /// In the order of the rows' ids, which start at 1.
    labels: Vec<Option<String>>,
    curve: Vec<(u64, f64)>,
    /// In the order of the reviews.
    reviewed: Vec<RowId>,
}

impl Play<'_> {
    fn label(&self, row: RowId) -> Option<&str> {
        self.labels.get(usize::try_from(row.0 - 1).ok()?)?.as_deref()
    }

    fn through(&mut self) -> Result<Replayed> {
        let (rows, mut spot_checks, mut forecasts) = (self.labels.len() as u64, 0, Vec::new());
        loop {
            let column = self.session.run(FillColumn { table: TABLE.into(), field: self.field.clone() })?;
            let (counts, reviewed) = (column.counts, column.counts.manual);
            column.problem.clone().map_or(Ok(()), Err)?;
            if counts.error > 0 {
                self.decide_failed()?;
                continue;
            }
            let step = |last: u64| (rows as f64 * CURVE_STEP).max(last as f64 / 10.0) as u64;
            let is_noted = self.curve.last().is_some_and(|(last, _)| reviewed < last + step(*last));
            if reviewed < rows && (!is_noted || counts.review == 0) {
                let wrong = self.wrong(CellStatus::Review)? + self.wrong(CellStatus::Auto)?;
                self.curve.push((reviewed, wrong as f64 / (rows - reviewed) as f64));
            }
            if counts.review == 0 {
                let (recall, reviews_to_find) = column.goal.as_ref().and_then(|goal| self.recall(goal)).unzip();
                return Ok(Replayed {
                    recall,
                    reviews_to_find: reviews_to_find.flatten(),
                    forecasts,
                    rows,
                    reviewed,
                    spot_checks,
                    auto: counts.auto,
                    auto_errors: self.wrong(CellStatus::Auto)?,
                    seconds: 0.0,
                    model: column.model,
                    judge: column.judge,
                    predictions: column.predictions,
                    usage: column.usage,
                    warnings: column.warnings,
                    standing: column.standing,
                    curve: self.curve.clone(),
                });
            }
            let Standing { stage, reviews_needed, reviews_range, stop_error, .. } = column.standing;
            forecasts.push(Forecast { reviewed, stage, reviews_needed, reviews_range, stop_error });
            spot_checks += self.review_some(&column)?;
        }
    }

    /// Under a recall goal only people give the option, so the rows that have it are the reviewed ones.
    fn recall(&self, goal: &Goal) -> Option<(f64, Option<u64>)> {
        let Goal::Recall { option, share } = goal else { return None };
        let all = self.labels.iter().flatten().filter(|label| *label == option).count();
        let finds = (1..).zip(&self.reviewed).filter(|(_, row)| self.label(**row) == Some(option));
        let finds: Vec<u64> = finds.map(|(reviews, _)| reviews).collect();
        let enough = (all as f64 * share - 1e-9).ceil() as usize;
        let recall = if all == 0 { 1.0 } else { finds.len() as f64 / all as f64 };
        Some((recall, enough.checked_sub(1).and_then(|last| finds.get(last)).copied()))
    }

    fn review(&mut self, row_id: RowId, seen: Option<Seen>) -> Result<()> {
        self.reviewed.push(row_id);
        let choice = self.label(row_id).map_or(CellChoice::NoneFits, |label| CellChoice::Change(label.into()));
        self.session.run(ReviewCell { table: TABLE.into(), field: self.field.clone(), row_id, choice, seen }).map(drop)
    }

    /// A person has to decide each row that the judge gave no answer to. The next fill would pay for it again.
    fn decide_failed(&mut self) -> Result<()> {
        let (table, field, cases) = (TABLE.to_owned(), self.field.clone(), Cases::Cells(CellStatus::Error));
        let list = ListCases { table, field, cases, window: None, paging: Paging::first(1) };
        while let Some(case) = self.session.run(list.clone())?.items.pop() {
            self.review(case.row_id, None)?;
        }
        Ok(())
    }

    /// Reviews from the head of the list until it is time to retrain. Returns how many spot checks there were.
    ///
    /// A console retrains after every review. Here that is less often, so as not to take hours.
    fn review_some(&mut self, column: &Column) -> Result<u64> {
        let (counts, standing) = (column.counts, &column.standing);
        let usual = (counts.total() / 200).max(counts.manual / 20);
        let before_proof = standing.reviews_needed - standing.checks_needed;
        let (mut left, mut spot_checks) = (usual.min(before_proof / 2).max(usual / 3).max(10), 0);
        let (table, field, round) = (TABLE.to_owned(), self.field.clone(), usual.max(10));
        let list = ListReview { table, field: Some(field), paging: Paging::first(1), ..ListReview::default() };
        while let Some(cell) = self.session.run(list.clone())?.items.pop() {
            let is_over = if cell.spot_check { spot_checks >= round } else { left == 0 || spot_checks > 0 };
            if is_over {
                break;
            }
            self.review(cell.row_id, Some(cell.seen()))?;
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
