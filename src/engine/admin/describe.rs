use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ListMethods;
use crate::domain::actor::{Actor, Need};
use crate::domain::columns::standing::Standing;
use crate::domain::config::judge::Provider;
use crate::domain::config::settings::Settings;
use crate::domain::error::{Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Status;
use crate::domain::tables::table::{Field, Table};
use crate::engine::decisions::EncoderState;
use crate::engine::{About, Context, Operation, columns};

/// Everything that a front end needs to draw its frame, in one read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Describe {}

/// A summary of the workspace, as the acting actor sees it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Workspace {
    pub name: String,
    pub actor: Actor,
    pub methods: Vec<Method>,
    pub tables: Vec<Table>,
    /// Where each AI column stands.
    pub standings: BTreeMap<FieldId, Standing>,
    pub settings: Settings,
    pub judge: Option<JudgeSummary>,
    pub pending_items: u64,
    pub interrupted_items: u64,
    pub pending_cards: u64,
    /// Why the manifest on disk is not the one in use.
    pub manifest_problem: Option<Error>,
    /// The last failure of this engine's background work.
    pub background_problem: Option<Error>,
}

/// Which judge is set, and the state of its encoder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JudgeSummary {
    pub provider: Provider,
    pub model: String,
    pub encoder: EncoderState,
}

impl Operation for Describe {
    type Reply = Workspace;
    const ABOUT: About = About::new("describe", Need::READ, "see the workspace");

    fn run(self, cx: &Context) -> Result<Workspace> {
        let judge = cx.manifest.judge.as_ref().map(|judge| JudgeSummary {
            provider: judge.provider(),
            model: judge.model().to_owned(),
            encoder: if judge.encoder().is_some() { cx.core.built_in.state() } else { EncoderState::Unused },
        });
        cx.read(|db| {
            let tables = db.tables()?;
            let standing = |(field, column): (&Field, _)| {
                columns::standing(db, field.id, column, cx.manifest.judge.as_ref()).map(|standing| (field.id, standing))
            };
            Ok(Workspace {
                name: cx.core.name(&cx.manifest),
                actor: cx.actor.clone(),
                methods: ListMethods::default().run(cx)?.items,
                standings: tables.iter().flat_map(Table::ai_columns).map(standing).collect::<Result<_>>()?,
                tables,
                settings: db.settings()?,
                judge,
                pending_items: db.item_count(None, Some(Status::Pending))?,
                interrupted_items: db.item_count(None, Some(Status::Interrupted))?,
                pending_cards: db.pending_cards(cx.now())?,
                manifest_problem: cx.core.live_manifest.problem(),
                background_problem: cx.core.trouble.lock().clone(),
            })
        })
    }
}
