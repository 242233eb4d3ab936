//! What tells one version of a jewel from another: its files, and the models that they ask.

use std::collections::{BTreeSet, HashMap};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Deserialize;

use super::jewel_run::JewelRun;
use crate::domain::config::chat_model::DEFAULT_MODEL;
use crate::domain::config::judge::DEFAULT_JUDGE;
use crate::domain::queue::jewel::Entry;
use crate::domain::queue::method::Method;
use crate::domain::text::words;
use crate::domain::time::Span;
use crate::domain::training::tuning::TUNED;
use crate::engine::handle::Core;
use crate::script::{Sources, Uses};

/// Somebody waits for the figures, so a jewel gets little time to load for them.
const TO_LOAD: Span = Span::seconds(2);
/// A jewel that did not load is not tried again for this long.
const AFTER_FAILURE: Duration = Duration::from_secs(30);

/// What the runtime says of a jewel that it has just loaded.
#[derive(Clone, Deserialize)]
pub struct Loaded {
    pub sources: Sources,
    /// The text of its `grade` function, if it has one.
    grader: String,
}

#[derive(Clone, Default)]
pub struct JewelIdentity {
    pub version: String,
    /// A hash of its `grade` function. Empty for the default grader.
    pub grader: String,
}

impl Loaded {
    /// `model` answers in the place of those that the jewel names. Paths play no part, so a candidate keeps its version
    /// when it is moved into place.
    pub fn identity(&self, core: &Core, model: Option<&str>) -> JewelIdentity {
        let files: BTreeSet<&String> = self.sources.files.values().collect();
        let models = models(core, &self.sources.uses, model);
        let version = words::hex(&words::sha256(&format!("{files:?} {models:?}"))[..4]);
        let grader = if self.grader.is_empty() { String::new() } else { words::hex(&words::sha256(&self.grader)[..8]) };
        JewelIdentity { version, grader }
    }

    fn is_on_disk(&self, core: &Core) -> bool {
        let hash =
            |path: &String| crate::files::read_text(&core.root.join(path)).map(|it| words::hex(&words::sha256(&it)));
        self.sources.files.iter().all(|(path, known)| hash(path).is_ok_and(|now| now == *known))
    }
}

/// The models and judges that a jewel may ask. Adding one that it does not name leaves its version as it is.
fn models(core: &Core, uses: &Uses, instead: Option<&str>) -> BTreeSet<String> {
    let manifest = core.manifest();
    let named = uses.names.iter().map(String::as_str).chain([DEFAULT_MODEL]);
    let names: Vec<&str> = instead.map_or_else(|| named.collect(), |name| vec![name]);
    let resolved = |name: &str| match manifest.models.iter().find(|entry| entry.name == name) {
        Some(entry) => Some(entry.model.clone()),
        None => name.starts_with(TUNED).then(|| name.to_owned()),
    };
    let with_run = |model: String| match model.strip_prefix(TUNED).and_then(|name| name.rsplit('/').next()) {
        Some(method) => format!("{model} {:?}", core.read(|db| db.run_in_use(method)).ok().flatten().map(|run| run.id)),
        None => model,
    };
    let models = names.into_iter().filter(|_| uses.asks_a_model()).filter_map(resolved).map(with_run);
    let is_asked = |name: &str| uses.asks_a_judge() && (name == DEFAULT_JUDGE || uses.names.contains(name));
    let judges = manifest.all_judges().filter(|(name, _)| is_asked(name));
    models.chain(judges.map(|(_, judge)| format!("judge {}", judge.model()))).collect()
}

/// By method: its jewel as it last loaded, or when it failed to.
#[derive(Default)]
pub struct Identities(Mutex<HashMap<String, (Entry, LastLoad)>>);

type LastLoad = Result<Loaded, Instant>;

/// The method's jewel as it is on disk. `None` if it has none, or that does not load.
pub fn on_disk(core: &Core, method: &Method) -> Option<Loaded> {
    let entry = &method.jewel.as_ref()?.entry;
    let known = core.identities.0.lock().get(&method.id).filter(|(known, _)| known == entry).cloned();
    match known {
        Some((_, Ok(loaded))) if loaded.is_on_disk(core) => return Some(loaded),
        Some((_, Err(failed))) if failed.elapsed() < AFTER_FAILURE => return None,
        _ => {}
    }
    let mut jewel = JewelRun::of(core, method, None).ok()?;
    jewel.limit = TO_LOAD;
    let loaded = jewel.load().map_err(|_| Instant::now());
    core.identities.0.lock().insert(method.id.clone(), (entry.clone(), loaded.clone()));
    loaded.ok()
}

pub fn version_on_disk(core: &Core, method: &Method) -> Option<String> {
    Some(on_disk(core, method)?.identity(core, None).version)
}
