//! An app: a front end or script that may ask the judge only what it has declared.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::actor::{Actor, check_identifier};
use super::answer::question::{Questions, check_questions};
use super::error::{Error, Result};
use super::ids::{AppId, FieldId, TableId};
use super::limits;
use super::time::Timestamp;

const MOST_SETS: usize = 10;
const MOST_FIELDS: usize = 20;
const EVERYONE: &str = "*";
const ROLE: &str = "role:";

names! {
    /// Whether an app has a live version.
    #[non_exhaustive]
    pub enum AppStatus {
        Draft = "draft",
        Published = "published",
        Archived = "archived",
    }
}

/// An app, and which of its versions have been published.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct App {
    /// Its id.
    pub id: AppId,
    /// Its name.
    pub name: String,
    /// Whether viewers can use it.
    pub status: AppStatus,
    /// The number of its newest version, published or not.
    pub latest_version: u32,
    /// The versions that were published and not rolled back, in that order. Viewers run the last.
    pub published_versions: Vec<u32>,
}

impl App {
    /// The version that viewers run now.
    pub fn live_version(&self) -> Option<u32> {
        self.published_versions.last().copied().filter(|_| self.status == AppStatus::Published)
    }
}

/// What an app declares: who may use it, and the questions that it may ask.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct AppManifest {
    /// Actors' names, `role:NAME`, or `*` for every actor.
    pub viewers: Vec<String>,
    /// What the app may ask, by each set's name.
    #[serde(default)]
    pub decision_sets: IndexMap<String, DecisionSet>,
}

/// Questions about some fields of one table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DecisionSet {
    /// The table whose rows it asks about.
    pub table: String,
    /// The fields that are sent to the judge.
    pub fields: Vec<String>,
    /// The questions, each under the key that its answer will have.
    pub questions: Questions,
    /// Every answer is `review`.
    #[serde(default)]
    pub advisory: bool,
}

impl AppManifest {
    pub(crate) fn check(&self) -> Result<()> {
        let names = self.viewers.iter().filter(|viewer| *viewer != EVERYONE);
        names.into_iter().try_for_each(|name| check_identifier("a viewer", name.strip_prefix(ROLE).unwrap_or(name)))?;
        limits::check_count("decision sets in an app", self.decision_sets.len(), MOST_SETS)?;
        self.decision_sets.iter().try_for_each(|(name, set)| {
            check_identifier("a decision set's name", name)?;
            let fields = match set.fields.len() {
                0 => Err(Error::invalid("It has no fields. Name those that the judge reads.")),
                count => limits::check_count("fields in a decision set", count, MOST_FIELDS),
            };
            fields.and_then(|()| check_questions(&set.questions)).map_err(|error| error.at(name))
        })
    }

    pub(crate) fn admits(&self, actor: &Actor) -> bool {
        let has_role = |viewer: &str| viewer.strip_prefix(ROLE).is_some_and(|role| actor.has_role(role));
        self.viewers.iter().any(|viewer| viewer == EVERYONE || *viewer == actor.name || has_role(viewer))
    }
}

/// One version of an app's manifest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AppVersion {
    /// Versions are numbered from 1.
    pub number: u32,
    /// The decision sets that it declares.
    pub manifest: AppManifest,
    /// For each set, the table and fields that its names meant when the version was added. It reads no others.
    pub sources: IndexMap<String, Sources>,
    /// The name of the actor who added it.
    pub added_by: String,
    /// When it was added.
    pub added_at: Timestamp,
}

/// A table, and the fields of it that an app may send to the judge.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Sources {
    /// The table that a decision set reads.
    pub table: TableId,
    /// The fields that it reads.
    pub fields: Vec<FieldId>,
}

impl AppVersion {
    pub(crate) fn set(&self, name: &str) -> Option<(&DecisionSet, &Sources)> {
        self.manifest.decision_sets.get(name).zip(self.sources.get(name))
    }

    /// The sets that `live` lacks, or has in another form.
    pub(crate) fn new_sets(&self, live: Option<&Self>) -> Vec<(&String, &DecisionSet)> {
        let is_new = |name: &str| live.is_none_or(|live| live.set(name) != self.set(name));
        self.manifest.decision_sets.iter().filter(|(name, _)| is_new(name)).collect()
    }
}
