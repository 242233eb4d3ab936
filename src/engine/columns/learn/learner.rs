//! What the built-in judge knows of a column. It is made from the rows when needed, and kept in memory.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::domain::answer::Prediction;
use crate::domain::answer::question::{Question, UNSURE};
use crate::domain::columns::cell::Counts;
use crate::domain::config::judge::{JudgeConfig, NO_ENCODER};
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, ProofId, RowId};
use crate::engine::Context;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::handle::Core;
use crate::judge::builtin::{Head, Local, Model, Point, Pool, text_of};
use crate::store::{Db, Snapshot};

/// The judge learns from this many of the latest examples, and from this many rows as texts without an answer.
const EXAMPLES: usize = 20_000;
const POOL: usize = 16_000;
/// How many columns an engine keeps in memory.
const KEPT: usize = 4;

#[derive(Default)]
pub struct ModelCaches(Mutex<indexmap::IndexMap<Subject, Arc<ModelCache>>>);

/// A column, its sources and the judge's name.
type Subject = (FieldId, Vec<String>, String);

#[derive(Default)]
struct ModelCache {
    /// With the number of answered cells that it was drawn from.
    pool: Mutex<Option<(u64, Arc<Pool>)>>,
    /// With the version of the training set that it learned.
    model: Mutex<Option<(i64, Arc<Model>)>>,
    certified: Mutex<Option<(ProofId, Arc<Model>)>>,
}

/// A value that a person gave the column.
pub struct Example {
    pub row: RowId,
    pub text: String,
    /// An option, or `unsure` where none fitted.
    pub label: String,
}

/// The built-in judge at work on one column.
pub struct Learner<'a> {
    core: &'a Core,
    judge: Arc<Local>,
    pub loaded: &'a LoadedColumn,
    cache: Arc<ModelCache>,
    /// Where it finds its examples, if not in the present.
    as_of: Option<&'a Snapshot>,
}

impl<'a> Learner<'a> {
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

    /// For comparing rows. Beside a hosted judge it goes by spelling, so that nothing has to be fetched.
    pub fn for_comparing(core: &'a Core, loaded: &'a LoadedColumn) -> Self {
        let manifest = core.manifest();
        let encoder = manifest.judge.as_ref().and_then(JudgeConfig::encoder).unwrap_or(NO_ENCODER);
        Self::of(core, &core.built_in.judge(core, encoder), loaded)
    }

    pub fn points(&self, pool: &Pool, texts: &[String]) -> Result<Vec<Point>> {
        pool.points(texts, |texts| self.core.encodings(&self.judge, texts))
    }

    /// Each text's answer, with `runners_up` other options.
    pub fn read(&self, model: &Model, texts: &[String], runners_up: usize) -> Result<Vec<Prediction>> {
        // One more for the answer, and one for `unsure`.
        Ok(model.head().read(&self.points(model.pool(), texts)?, runners_up + 2))
    }

    pub fn examples(&self) -> Result<Vec<Example>> {
        let loaded = self.loaded;
        let example = |db: &Db, id: RowId| -> Result<Option<Example>> {
            Ok(db.row(&loaded.table, id)?.map(|row| Example {
                row: id,
                text: text_of(&loaded.sources(&row)),
                label: row.get(&loaded.table, loaded.field.id).unwrap_or(UNSURE).to_owned(),
            }))
        };
        let examples: Vec<Example> = self.core.read_as_of(self.as_of, |db| {
            db.example_rows(loaded.field.id, EXAMPLES)?
                .into_iter()
                .filter_map(|id| example(db, id).transpose())
                .collect()
        })?;
        Ok(examples.into_iter().filter(|it| loaded.question().labels().any(|label| label == it.label)).collect())
    }

    /// Drawn again each time that the answered cells have doubled, or once they are all in, grown by a twentieth.
    pub fn pool(&self) -> Result<Arc<Pool>> {
        let (loaded, Counts { pending, .. }) = (self.loaded, self.loaded.column.counts);
        let answered = loaded.column.counts.total() - pending;
        let is_current =
            |size: u64| answered <= size + if pending > 0 || size >= POOL as u64 { size } else { size / 20 };
        let mut kept = self.cache.pool.lock();
        if let Some((_, pool)) = kept.as_ref().filter(|(size, _)| is_current(*size)) {
            return Ok(pool.clone());
        }
        *kept = None;
        let texts: Vec<String> = self.core.read(|db| {
            db.answered_rows(loaded.field.id, POOL)?.into_iter().map(|row| loaded.text(db, row)).collect()
        })?;
        let pool = Pool::of(&self.judge, &texts, |texts| self.core.encodings(&self.judge, texts))?;
        Ok(kept.insert((answered, Arc::new(pool))).1.clone())
    }

    /// A head that goes by the question's words alone.
    pub fn untaught(&self, pool: &Pool) -> Result<Head> {
        self.judge.head(self.loaded.question(), pool, |texts| self.core.encodings(&self.judge, texts))
    }

    /// What the examples teach, as they are now.
    pub fn model(&self) -> Result<Arc<Model>> {
        let mut kept = self.cache.model.lock();
        let training_version =
            self.core.read_as_of(self.as_of, |db| db.progress(self.loaded.field.id))?.training_version;
        let is_current = |(learned, model): &&(i64, Arc<Model>)| {
            *learned == training_version && model.labels().iter().eq(self.loaded.question().labels())
        };
        if let Some((_, model)) = kept.as_ref().filter(is_current) {
            return Ok(model.clone());
        }
        let mut examples = self.examples()?;
        // The same examples give the same model, whenever they were reviewed.
        examples.sort_by_key(|example| example.row);
        let pool = if examples.is_empty() { Arc::new(Pool::empty(&self.judge)) } else { self.pool()? };
        let (texts, labels): (Vec<String>, Vec<String>) = examples.into_iter().map(|it| (it.text, it.label)).unzip();
        *kept = None;
        let head = self.untaught(&pool)?.taught(&self.points(&pool, &texts)?, &labels);
        Ok(kept.insert((training_version, Arc::new(Model::new(pool, head)))).1.clone())
    }

    /// The model as it was when the proof's set was frozen.
    pub fn certified(&self, proof: ProofId) -> Result<Option<Arc<Model>>> {
        let Some(labels) = self.core.read(|db| db.model_labels(proof))? else { return Ok(None) };
        let mut kept = self.cache.certified.lock();
        if kept.as_ref().is_none_or(|(id, model)| *id != proof || model.labels() != labels) {
            let bytes = self.core.read(|db| db.model_bytes(proof))?;
            *kept = Model::from_bytes(labels, &bytes).map(|model| (proof, Arc::new(model)));
        }
        Ok(kept.as_ref().map(|(_, model)| model.clone()))
    }
}

/// What a column that asks `question` has learned, and whether it is advisory. If several do, the most taught.
pub fn learned(cx: &Context, judge: &Arc<Local>, question: &Question) -> Result<Option<(Arc<Model>, bool)>> {
    let (core, fingerprint) = (cx.core, question.fingerprint());
    let taught: Vec<LoadedColumn> = cx.read(|db| {
        let (tables, mut taught) = (db.tables()?, Vec::new());
        for (table, (field, column)) in tables.iter().flat_map(|table| table.ai_columns().map(move |it| (table, it))) {
            if column.question.fingerprint() == fingerprint && db.has_examples(field.id)? {
                taught.push(LoadedColumn::of(core, table, field, column));
            }
        }
        Ok(taught)
    })?;
    let best = taught.iter().max_by_key(|loaded| loaded.column.counts.manual);
    best.map(|loaded| {
        Ok((Learner { as_of: cx.as_of, ..Learner::of(core, judge, loaded) }.model()?, loaded.column.advisory))
    })
    .transpose()
}
