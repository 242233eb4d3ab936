//! The engine's loaded encoders.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::config::judge::NO_ENCODER;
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
    Fetching {
        /// How much has been fetched.
        done: u64,
        /// The size of the whole.
        total: u64,
    },
    /// It is loaded.
    Ready,
    /// The judge goes on with character n-grams alone.
    Lacking {
        /// Why the encoder cannot be had.
        message: String,
    },
}

/// By each encoder's name.
#[derive(Default)]
pub struct BuiltIn(Mutex<HashMap<String, Arc<Slot>>>);

#[derive(Default)]
struct Slot {
    /// The judge, and when it was made. Locked while it loads.
    loaded: Mutex<Option<(Arc<Local>, Instant)>>,
    state: Mutex<EncoderState>,
}

impl BuiltIn {
    fn slot(&self, encoder: &str) -> Arc<Slot> {
        self.0.lock().entry(encoder.to_owned()).or_default().clone()
    }

    pub fn state(&self, encoder: &str) -> EncoderState {
        self.slot(encoder).state.lock().clone()
    }

    /// The name of the model that would answer now, as far as is known without loading anything.
    pub fn expected_model(&self, core: &Core, encoder: &str) -> String {
        let known = self.slot(encoder).loaded.try_lock().and_then(|loaded| current(&loaded, encoder));
        known.map_or(if core.options.seeding { NO_ENCODER } else { encoder }.into(), |judge| judge.name().into())
    }

    /// Fetches and loads the encoder if need be. If it cannot be had, the judge has none, and the state says why.
    pub fn judge(&self, core: &Core, encoder: &str) -> Arc<Local> {
        let slot = self.slot(encoder);
        let mut loaded = slot.loaded.lock();
        if let Some(judge) = current(&loaded, encoder) {
            return judge;
        }
        // An encoder that the manifest no longer names gives its memory back.
        let manifest = core.manifest();
        let is_named = |name: &str| {
            name == manifest.gate_encoder() || manifest.all_judges().any(|(_, judge)| judge.encoder() == Some(name))
        };
        self.0.lock().retain(|name, _| name == encoder || name == NO_ENCODER || is_named(name));
        let tell = |state: EncoderState| {
            if std::mem::replace(&mut *slot.state.lock(), state.clone()) != state {
                core.changes.announce(Topic::Judge);
            }
        };
        let judge = if encoder == NO_ENCODER || core.options.seeding {
            tell(EncoderState::Unused);
            Local::without_encoder()
        } else {
            tell(EncoderState::Loading);
            let progress = |done: u64, total| tell(EncoderState::Fetching { done: done >> 20 << 20, total });
            let judge = Local::load(encoder, core.judge_folder(), &progress);
            tell(judge.as_ref().map_or_else(|why| lacking(encoder, why), |_| EncoderState::Ready));
            judge.unwrap_or_else(|_| Local::without_encoder())
        };
        loaded.insert((Arc::new(judge), Instant::now())).0.clone()
    }
}

fn current(loaded: &Option<(Arc<Local>, Instant)>, encoder: &str) -> Option<Arc<Local>> {
    let (judge, since) = loaded.as_ref()?;
    (judge.name() == encoder || since.elapsed() < RETRY).then(|| judge.clone())
}

fn lacking(encoder: &str, why: &str) -> EncoderState {
    let message = format!("No sentence encoder: {why} ({encoder}). Suggestions go by spelling alone, and are weaker.");
    EncoderState::Lacking { message }
}
