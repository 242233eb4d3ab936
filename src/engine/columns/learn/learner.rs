//! What the built-in judge knows of a column. It is made from the rows when needed, and kept in memory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use parking_lot::Mutex;

use super::vectors::vectors;
use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, UNSURE};
use crate::domain::columns::cell::Counts;
use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ProofId, RowId};
use crate::domain::tables::table::Table;
use crate::engine::Context;
use crate::engine::columns::loaded::{LoadedColumn, RUNNERS_UP};
use crate::engine::handle::Core;
use crate::judge::builtin::{Distilled, Local, Model, Point, Pool, StackingLearner, TextLearner, vote};
use crate::judge::{Input, Learner};
use crate::store::{Db, Snapshot};

/// The judge learns from this many of the latest examples, and from this many rows as texts without an answer.
const EXAMPLES: usize = 20_000;
const POOL: usize = 16_000;
/// How many columns an engine keeps in memory.
const KEPT: usize = 4;
/// How many labels a prediction lists: the runners-up, the answer and `unsure`.
const LISTED: usize = RUNNERS_UP + 2;

#[derive(Default)]
pub struct ModelCaches(Mutex<indexmap::IndexMap<Subject, Arc<ModelCache>>>);

/// A column, its sources and the judge's name.
type Subject = (FieldId, Vec<String>, String);

#[derive(Default)]
struct ModelCache {
    /// With the number of answered cells that it was drawn from.
    pool: Mutex<Option<(u64, Arc<Pool>)>>,
    /// The same, with what the column asked of its outside models.
    distilled: Mutex<Option<(u64, String, Arc<Distilled>)>>,
    /// With the version of the training set that it learned.
    model: Mutex<Option<(i64, Arc<Model>)>>,
    certified: Mutex<Option<(ProofId, Arc<Model>)>>,
}

/// A value that a person gave the column.
pub struct Example {
    pub row: RowId,
    pub input: Input,
    /// An option, or `unsure` where none fitted.
    pub label: String,
}

/// The built-in judge at work on one column.
pub struct ColumnLearner<'a> {
    core: &'a Core,
    judge: Arc<Local>,
    pub loaded: &'a LoadedColumn,
    cache: Arc<ModelCache>,
    /// Where it finds its examples, if not in the present.
    as_of: Option<&'a Snapshot>,
}

impl<'a> ColumnLearner<'a> {
    pub fn of(core: &'a Core, judge: &Arc<Local>, loaded: &'a LoadedColumn) -> Self {
        let subject = (loaded.field.id, loaded.column.source_fields.clone(), judge.name().to_owned());
        let mut caches = core.model_caches.0.lock();
        let cache = caches.shift_remove(&subject).unwrap_or_default();
        caches.insert(subject, cache.clone());
        if caches.len() > KEPT {
            caches.shift_remove_index(0);
        }
        Self { core, judge: judge.clone(), loaded, cache, as_of: None }
    }

    /// For comparing rows. In a column with no learner it goes by spelling, so that nothing has to be fetched.
    pub fn for_comparing(core: &'a Core, loaded: &'a LoadedColumn) -> Self {
        Self::of(core, &core.built_in.judge(core, loaded.encoder().unwrap_or(NO_ENCODER)), loaded)
    }

    fn encode(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        vectors(self.core, &self.judge, self.loaded.field.id, texts)
    }

    pub fn points<'t>(&self, pool: &Pool, texts: impl IntoIterator<Item = &'t String>) -> Result<Vec<Point>> {
        pool.points(&texts.into_iter().map(String::as_str).collect::<Vec<_>>(), |texts| self.encode(texts))
    }

    /// Each row's suggestion. Until the model has learned from a review, that is the outside answer, if there is one.
    pub fn predict(&self, model: &Model, inputs: &[Input]) -> Result<Vec<Prediction>> {
        let is_untaught = self.loaded.has_outside_answers() && !model.builds_on_outside_answers();
        let votes: Vec<Option<Prediction>> =
            inputs.iter().map(|input| vote(&input.outside).filter(|_| is_untaught)).collect();
        let others: Vec<&Input> = inputs.iter().zip(&votes).filter(|(_, vote)| vote.is_none()).map(|it| it.0).collect();
        let mut predictions = model.predict(&others, LISTED, |texts| self.encode(texts))?;
        // The threshold of a column that does not learn is for its outside models, and not for a guess from the text.
        if !self.loaded.learns() && is_untaught {
            predictions.iter_mut().for_each(|guess| *guess = Prediction::without_confidence(&guess.label));
        }
        let mut predictions = predictions.into_iter();
        Ok(votes.into_iter().filter_map(|vote| vote.or_else(|| predictions.next())).collect())
    }

    /// The answers of the model as it was when the proof's set was frozen, with the encoding that it had then. `None` if
    /// the encoder's weights are no longer the same.
    pub fn predict_certified(&self, proof: ProofId, inputs: &[Input]) -> Result<Option<Vec<Prediction>>> {
        let Some(model) = self.certified(proof)? else { return Ok(None) };
        let Some(judge) = self.judge.as_for(&model) else { return Ok(None) };
        // An earlier encoding's vectors are needed only this once, and are not stored.
        let is_current = judge.encoding_id() == self.judge.encoding_id();
        let encode = |texts: &[&str]| if is_current { self.encode(texts) } else { judge.encode(texts) };
        model.predict(&inputs.iter().collect::<Vec<_>>(), LISTED, encode).map(Some)
    }

    /// What the text alone says of each example, to a model that has not been taught that one.
    pub fn held_out(&self, examples: &[Example], folds: usize) -> Result<Vec<Prediction>> {
        let encode = |texts: &[&str]| self.encode(texts);
        TextLearner::new(&self.judge, self.loaded.question(), self.pool()?, &encode)?.held_out(
            &pairs(examples),
            folds,
            LISTED,
        )
    }

    fn example_rows(&self, db: &Db) -> Result<Vec<RowId>> {
        let field = self.loaded.field.id;
        db.examples_then(&self.loaded.table, field, db.example_rows(field, EXAMPLES)?)
    }

    /// An earlier moment has no stored version. It gets a negative one, from the rows that were examples then.
    fn training_version(&self, db: &Db) -> Result<i64> {
        let version = db.progress(self.loaded.field.id)?.training_version;
        if db.past().is_none() {
            return Ok(version);
        }
        let mut hasher = DefaultHasher::new();
        (version, self.example_rows(db)?).hash(&mut hasher);
        Ok(hasher.finish().cast_signed() | i64::MIN)
    }

    pub fn examples(&self) -> Result<Vec<Example>> {
        let loaded = self.loaded;
        let example = |db: &Db, id: RowId| -> Result<Option<Example>> {
            let Some(row) = db.row(&loaded.table, id)? else { return Ok(None) };
            let label = row.get(&loaded.table, loaded.field.id).unwrap_or(UNSURE).to_owned();
            Ok(Some(Example { row: id, input: loaded.input(db, &row)?, label }))
        };
        let examples: Vec<Example> = self.core.read_as_of(self.as_of, |db| {
            self.example_rows(db)?.into_iter().filter_map(|id| example(db, id).transpose()).collect()
        })?;
        Ok(examples.into_iter().filter(|it| loaded.question().allows(&it.label)).collect())
    }

    fn answered(&self) -> u64 {
        self.loaded.column.counts.total() - self.loaded.column.counts.pending
    }

    /// Whether a sample that was drawn from `size` answered cells will still do. It is drawn again each time that they
    /// have doubled, or once they are all in, grown by a twentieth.
    fn is_current(&self, size: u64) -> bool {
        let Counts { pending, .. } = self.loaded.column.counts;
        self.answered() <= size + if pending > 0 || size >= POOL as u64 { size } else { size / 20 }
    }

    pub fn pool(&self) -> Result<Arc<Pool>> {
        let loaded = self.loaded;
        let mut kept = self.cache.pool.lock();
        if let Some((_, pool)) = kept.as_ref().filter(|(size, _)| self.is_current(*size)) {
            return Ok(pool.clone());
        }
        *kept = None;
        let texts: Vec<String> = self.core.read(|db| {
            db.answered_rows(loaded.field.id, POOL)?.into_iter().map(|row| loaded.text(db, row)).collect()
        })?;
        let pool = Pool::of(&self.judge, &texts, loaded.has_outside_answers(), |texts| self.encode(texts))?;
        *self.cache.distilled.lock() = None;
        Ok(kept.insert((self.answered(), Arc::new(pool))).1.clone())
    }

    fn distilled(&self, learner: &TextLearner) -> Result<Arc<Distilled>> {
        let (loaded, column) = (self.loaded, &self.loaded.column);
        let asks = format!(
            "{:?} {:?} {:?}",
            column.question.options(),
            column.predictions,
            loaded.asked().map(|it| it.identity())
        );
        let mut kept = self.cache.distilled.lock();
        if let Some((.., distilled)) = kept.as_ref().filter(|(size, asked, _)| *asked == asks && self.is_current(*size))
        {
            return Ok(distilled.clone());
        }
        let rows: Vec<Input> = self.core.read(|db| {
            db.answered_rows(loaded.field.id, Distilled::ROWS)?
                .into_iter()
                .map(|row| loaded.read_input(db, row))
                .collect()
        })?;
        Ok(kept.insert((self.answered(), asks, Arc::new(Distilled::of(learner, &rows)?))).2.clone())
    }

    /// What the examples teach, as they are now.
    pub fn model(&self) -> Result<Arc<Model>> {
        let mut kept = self.cache.model.lock();
        let training_version = self.core.read_as_of(self.as_of, |db| self.training_version(db))?;
        let is_current = |(learned, model): &&(i64, Arc<Model>)| {
            let question = self.loaded.question();
            *learned == training_version
                && model.labels().iter().eq(question.labels())
                && model.is_tags() == question.is_tags()
        };
        if let Some((_, model)) = kept.as_ref().filter(is_current) {
            return Ok(model.clone());
        }
        let mut examples = self.examples()?;
        // Values that came with the table tell nothing of an outside model until one of them has its answer beside it.
        let has_answer = |example: &Example| example.input.outside.iter().any(Option::is_some);
        let is_stacked = self.loaded.has_outside_answers() && self.loaded.learns() && examples.iter().any(has_answer);
        // The same examples give the same model, whenever they were reviewed.
        examples.sort_by_key(|example| example.row);
        let pool = if examples.is_empty() { Arc::new(Pool::empty(&self.judge)) } else { self.pool()? };
        *kept = None;
        let encode = |texts: &[&str]| self.encode(texts);
        let text = TextLearner::new(&self.judge, self.loaded.question(), pool, &encode)?;
        let model = match is_stacked {
            true => StackingLearner { text: &text, distilled: self.distilled(&text)? }.fit(&pairs(&examples))?,
            false => text.fit(&pairs(&examples))?,
        };
        Ok(kept.insert((training_version, Arc::new(model))).1.clone())
    }

    fn certified(&self, proof: ProofId) -> Result<Option<Arc<Model>>> {
        let Some(labels) = self.core.read(|db| db.model_labels(proof))? else { return Ok(None) };
        let mut kept = self.cache.certified.lock();
        if kept.as_ref().is_none_or(|(id, model)| *id != proof || model.labels() != labels) {
            let bytes = self.core.read(|db| db.model_bytes(proof))?;
            *kept = Model::from_bytes(labels, &bytes).map(|model| (proof, Arc::new(model)));
        }
        Ok(kept.as_ref().map(|(_, model)| model.clone()))
    }
}

fn pairs(examples: &[Example]) -> Vec<(&Input, &str)> {
    examples.iter().map(|example| (&example.input, example.label.as_str())).collect()
}

fn has_examples(db: &Db, table: &Table, field: FieldId) -> Result<bool> {
    match db.past() {
        Some(_) => Ok(!db.examples_then(table, field, db.example_rows(field, EXAMPLES)?)?.is_empty()),
        None => db.has_examples(field),
    }
}

/// What a column that asks `question` has learned from texts alone, and whether it is advisory. If several do, the most taught.
pub fn learned(cx: &Context, judge: &Arc<Local>, question: &Question) -> Result<Option<(Arc<Model>, bool)>> {
    let (core, fingerprint) = (cx.core, question.fingerprint());
    let taught: Vec<LoadedColumn> = cx.read(|db| {
        let (tables, mut taught) = (cx.tables(db)?, Vec::new());
        for (table, (field, column)) in tables.iter().flat_map(|table| table.ai_columns().map(move |it| (table, it))) {
            if column.question.fingerprint() == fingerprint && has_examples(db, table, field.id)? {
                taught
                    .extend(Some(LoadedColumn::of(core, table, field, column)).filter(|it| !it.has_outside_answers()));
            }
        }
        Ok(taught)
    })?;
    let best = taught.iter().max_by_key(|loaded| loaded.column.counts.manual);
    best.map(|loaded| {
        Ok((
            ColumnLearner { as_of: cx.as_of, ..ColumnLearner::of(core, judge, loaded) }.model()?,
            loaded.column.advisory,
        ))
    })
    .transpose()
}
