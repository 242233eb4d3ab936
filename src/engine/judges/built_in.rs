//! The engine's one loaded encoder.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::config::judge::NO_ENCODER;
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::engine::handle::Core;
use crate::judge::builtin::Local;

/// How long to go on without an encoder before trying for it again.
const RETRY: Duration = Duration::from_secs(300);

/// Whether the built-in judge has its sentence encoder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "state", rename_all = "snake_case")]
#[non_exhaustive]
pub enum EncoderState {
    /// Nothing has needed it yet.
    #[default]
    Unused,
    /// It is being looked for, or read from disk.
    Loading,
    /// In bytes.
    Fetching { done: u64, total: u64 },
    /// It is loaded.
    Ready,
    /// The judge goes on with character n-grams alone.
    Lacking { message: String },
}

#[derive(Default)]
pub struct BuiltIn {
    /// The judge for an encoder's name, and when it was made. Locked while one loads.
    loaded: Mutex<Option<(String, Arc<Local>, Instant)>>,
    state: Mutex<EncoderState>,
}

impl BuiltIn {
    pub fn state(&self) -> EncoderState {
        self.state.lock().clone()
    }

    /// The name of the model that would answer now, as far as is known without loading anything.
    pub fn expected_model(&self, core: &Core, encoder: &str) -> String {
        let known = self.loaded.try_lock().and_then(|loaded| current(&loaded, encoder));
        known.map_or(if core.options.seeding { NO_ENCODER } else { encoder }.into(), |judge| judge.name().into())
    }

    /// Fetches and loads the encoder if need be. If it cannot be had, the judge has none, and the state says why.
    pub fn judge(&self, core: &Core, encoder: &str) -> Arc<Local> {
        let mut loaded = self.loaded.lock();
        if let Some(judge) = current(&loaded, encoder) {
            return judge;
        }
        let tell = |state: EncoderState| {
            if std::mem::replace(&mut *self.state.lock(), state.clone()) != state {
                core.changes.announce(Topic::Judge);
            }
        };
        let judge = if encoder == NO_ENCODER || core.options.seeding {
            tell(EncoderState::Unused);
            Local::without_encoder()
        } else {
            tell(EncoderState::Loading);
            let progress = |done: u64, total| tell(EncoderState::Fetching { done: done >> 20 << 20, total });
            let judge = Local::load(encoder, &core.root, &progress);
            tell(judge.as_ref().map_or_else(|why| lacking(encoder, why), |_| EncoderState::Ready));
            judge.unwrap_or_else(|_| Local::without_encoder())
        };
        loaded.insert((encoder.to_owned(), Arc::new(judge), Instant::now())).1.clone()
    }
}

fn current(loaded: &Option<(String, Arc<Local>, Instant)>, encoder: &str) -> Option<Arc<Local>> {
    let (name, judge, since) = loaded.as_ref()?;
    (name == encoder && (judge.name() == encoder || since.elapsed() < RETRY)).then(|| judge.clone())
}

fn lacking(encoder: &str, why: &str) -> EncoderState {
    let message = format!("No sentence encoder: {why} ({encoder}). Suggestions go by spelling alone, and are weaker.");
    EncoderState::Lacking { message }
}

impl Core {
    /// Each text's stored encoding. Those that are missing are made, and stored.
    pub(in crate::engine) fn encodings(&self, judge: &Local, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        if !judge.has_encoder() {
            return judge.encode(texts);
        }
        let mut encodings: Vec<_> =
            self.read(|db| texts.iter().map(|text| db.encoding(judge.name(), text)).collect())?;
        let missing: Vec<usize> = (0..texts.len()).filter(|i| encodings[*i].is_none()).collect();
        // Stored in parts, so that an engine that is stopped has lost little.
        for part in missing.chunks(512) {
            let made = judge.encode(&part.iter().map(|i| texts[*i]).collect::<Vec<_>>())?;
            self.write_lazily(Topic::Judge, |db| {
                part.iter().zip(&made).try_for_each(|(i, vector)| db.save_encoding(judge.name(), texts[*i], vector))
            })?;
            part.iter().zip(made).for_each(|(i, vector)| encodings[*i] = Some(vector));
        }
        Ok(encodings.into_iter().map(Option::unwrap_or_default).collect())
    }
}
