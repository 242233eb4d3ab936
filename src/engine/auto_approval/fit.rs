//! Fits a method's gate on people's latest decisions.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::engine::decisions::EncoderState;
use crate::engine::handle::Core;
use crate::judge::builtin::{Example, Gate, Layout, Local};
use crate::store::{Db, GateProgress, VectorKey, vector_key};

/// A fit that failed, or whose process was killed, is tried again after this long.
const RETRY: Duration = Duration::from_secs(300);
/// A fit encodes at most this many new texts, so that a command never has long to wait for its end.
const NEW_TEXTS: usize = 1_500;
/// Rows are read and written this many at a time, so that nobody waits long for the database.
const BATCH: usize = 500;

pub fn encoder(core: &Core) -> String {
    if core.options.seeding { NO_ENCODER.into() } else { core.manifest().gate_encoder().to_owned() }
}

/// A column goes on by spelling alone if the encoder is missing. A gate does not.
pub fn judge(core: &Core) -> Result<Arc<Local>> {
    let encoder = encoder(core);
    let judge = core.built_in.judge(core, &encoder);
    match core.built_in.state(&encoder) {
        _ if judge.name() == encoder => Ok(judge),
        EncoderState::Lacking { message } => {
            let cause = message.rsplit_once(". ").map_or(&*message, |(cause, _)| cause);
            let next =
                format!("To go by spelling alone, set [judge] provider = \"local\" and model = \"{NO_ENCODER}\".");
            Err(Error::new(Code::Disabled, format!("{cause}. {next}")))
        }
        _ => Err(Error::new(Code::Disabled, format!("The encoder {encoder} is not loaded. Try again."))),
    }
}

pub fn is_due(core: &Core, db: &Db, method: &str) -> Result<bool> {
    let Some(GateProgress { new_decisions, examples, encoder: fitted_with, retry_at, .. }) =
        db.gate_progress(method)?
    else {
        return Ok(false);
    };
    Ok(Gate::is_stale(examples, new_decisions)
        || fitted_with != Some(encoder(core))
        || retry_at.is_some_and(|time| time <= core.now()))
}

/// Drops the gate, so that everything goes to people until a fit has worked.
pub fn note_problem(core: &Core, method: &str, error: &Error) -> Result<()> {
    core.write_lazily(Topic::Queue, |db| db.fail_gate_fit(method, &error.message, core.now()))
}

pub fn run(core: &Core, method: &str) -> Result<()> {
    let is_ours = core.write_lazily(Topic::Presence, |db| {
        let is_due = is_due(core, db, method)?;
        if is_due {
            db.begin_gate_fit(method, &encoder(core), core.now() + RETRY)?;
        }
        Ok(is_due)
    })?;
    if !is_ours {
        return Ok(());
    }
    while !core.write_lazily(Topic::Presence, |db| db.catch_up_subjects(method, 10 * BATCH))? {}
    fit(core, method).or_else(|error| note_problem(core, method, &error))
}

pub fn load<T>(core: &Core, ids: &[ItemId], read: impl Fn(&Db, ItemId) -> Result<T>) -> Result<Vec<T>> {
    let mut all = Vec::with_capacity(ids.len());
    for part in ids.chunks(BATCH) {
        all.extend(core.read(|db| part.iter().map(|id| read(db, *id)).collect::<Result<Vec<T>>>())?);
    }
    Ok(all)
}

fn fit(core: &Core, method: &str) -> Result<()> {
    let (least, most) = Gate::EXAMPLES;
    let mut ids = core.read(|db| Ok([db.decided_ids(method, most)?, db.marked_ids(method, most / 10)?].concat()))?;
    ids.sort_unstable();
    if ids.len() < least {
        return core.write_lazily(Topic::Queue, |db| db.end_gate_fit(method, ids.len(), None));
    }
    let judge = judge(core)?;
    let examples = load(core, &ids, |db, id| Ok(Example::of(&db.listed_proposal(id)?)))?;
    let (layout, encoding) = (Layout::of(&examples), judge.encoding_id());
    let stored = core.read(|db| db.gate_vector_keys(method))?;
    let is_new =
        |i: &usize| judge.has_encoder() && !stored.contains(&vector_key(&encoding, &layout.text(&examples[*i].case)));
    let first = (0..examples.len()).rev().filter(is_new).nth(NEW_TEXTS).map_or(0, |left_out| left_out + 1);
    let used = parking_lot::Mutex::new(HashSet::new());
    let gate = Gate::fit(&judge, layout, &examples[first..], |texts: &[&str]| {
        used.lock().extend(texts.iter().map(|text| vector_key(&encoding, text)));
        vectors(core, &judge, method, texts)
    })?;
    let unused: Vec<VectorKey> = stored.difference(&used.lock()).copied().filter(|_| first == 0).collect();
    for part in unused.chunks(BATCH) {
        core.write_lazily(Topic::Presence, |db| part.iter().try_for_each(|key| db.delete_gate_vector(method, key)))?;
    }
    let bytes = gate.to_bytes();
    core.write_lazily(Topic::Queue, |db| {
        db.save_gate_model(method, &bytes)?;
        db.end_gate_fit(method, examples.len() - first, (first > 0).then(|| core.now()))
    })
}

/// Each text's stored vector. Those that are missing are made, and stored.
fn vectors(core: &Core, judge: &Local, method: &str, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
    if !judge.has_encoder() {
        return judge.encode(texts);
    }
    let encoding = judge.encoding_id();
    let key = |i: usize| vector_key(&encoding, texts[i]);
    let stored = core.read(|db| (0..texts.len()).map(|i| db.gate_vector(method, key(i))).collect())?;
    judge.encode_missing(texts, stored, |places, made| {
        core.write_lazily(Topic::Presence, |db| {
            places.iter().zip(made).try_for_each(|(i, vector)| db.save_gate_vector(method, key(*i), vector))
        })
    })
}
