use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ListMethods;
use crate::domain::actor::{Actor, Need};
use crate::domain::columns::standing::Standing;
use crate::domain::columns::warning::Warning;
use crate::domain::config::judge::{DEFAULT_JUDGE, JudgeConfig, Provider};
use crate::domain::config::settings::Settings;
use crate::domain::error::{Error, Result};
use crate::domain::ids::FieldId;
use crate::domain::queue::alert::Alert;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Status;
use crate::domain::tables::table::{AiColumn, Table};
use crate::domain::text::words;
use crate::engine::decisions::EncoderState;
use crate::engine::{About, Context, Operation, apps, auto_approval, columns, guardrail, queue, team};

/// The console says how many rows a paid fill has, before it starts one of more than this.
const LARGE_FILL: u64 = 1_000;

/// Everything that a front end needs to draw its frame, in one read.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Describe {}

/// A summary of the workspace, as the acting actor sees it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Workspace {
    /// The manifest's name for it, or else its folder's.
    pub name: String,
    /// Who is acting.
    pub actor: Actor,
    /// The manifest's methods.
    pub methods: Vec<Method>,
    /// Its tables, with their fields.
    pub tables: Vec<Table>,
    /// Where each AI column stands.
    pub standings: BTreeMap<FieldId, Standing>,
    /// The options that are at risk in each, and the like.
    #[serde(default)]
    pub warnings: BTreeMap<FieldId, Vec<Warning>>,
    /// The switches and the daily cap.
    pub settings: Settings,
    /// The default judge, if one is set.
    pub judge: Option<JudgeSummary>,
    /// The other judges, by name.
    #[serde(default)]
    pub judges: IndexMap<String, JudgeSummary>,
    /// How many items wait for a reviewer.
    pub pending_items: u64,
    /// How many items wait for someone to say whether they took effect.
    pub interrupted_items: u64,
    /// How many items their proposer could not act on, with nobody having seen that yet.
    #[serde(default)]
    pub failed_items: u64,
    /// How many cards wait for an admin.
    pub pending_cards: u64,
    /// Why the manifest on disk is not the one in use.
    pub manifest_problem: Option<Error>,
    /// The last failure of this engine's background work.
    pub background_problem: Option<Error>,
    /// What is wrong with methods that run with no person.
    #[serde(default)]
    pub alerts: Vec<Alert>,
    /// How many apps there are.
    #[serde(default)]
    pub apps: u64,
    /// How many second opinions and disagreements wait for this actor, up to 100.
    #[serde(default)]
    pub open_opinions: u64,
    /// Whether this actor may answer cards.
    #[serde(default)]
    pub answers_cards: bool,
}

impl Workspace {
    pub(crate) fn all_judges(&self) -> impl Iterator<Item = &JudgeSummary> {
        self.judge.iter().chain(self.judges.values())
    }

    pub(crate) fn judge_named(&self, name: Option<&str>) -> Option<&JudgeSummary> {
        match name.filter(|name| *name != DEFAULT_JUDGE) {
            Some(name) => self.judges.get(name),
            None => self.judge.as_ref(),
        }
    }

    /// What to say before `rows` of the column are filled, if they are many and each is a paid request.
    pub(crate) fn large_fill(&self, column: &AiColumn, rows: u64) -> Option<String> {
        self.cost_of_asking(column.judge.as_deref(), if column.has_judge() { rows } else { 0 })
    }

    pub(crate) fn cost_of_asking(&self, judge: Option<&str>, rows: u64) -> Option<String> {
        let judge = self.judge_named(judge).filter(|judge| rows > LARGE_FILL && !judge.provider.is_built_in())?;
        let (rows, cap) = (words::thousands(rows), words::thousands(self.settings.daily_cap));
        Some(format!("This sends up to {rows} rows to {}, as one request each. The daily cap is {cap}.", judge.model))
    }

    /// The state of an encoder that is on its way, or that cannot be had.
    pub(crate) fn unready_encoder(&self) -> Option<&EncoderState> {
        let mut states = self.all_judges().map(|judge| &judge.encoder);
        states.find(|state| !matches!(state, EncoderState::Unused | EncoderState::Ready))
    }
}

/// Which judge is set, and the state of its encoder.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct JudgeSummary {
    /// Who runs the judge.
    pub provider: Provider,
    /// The model that it asks, or its encoder.
    pub model: String,
    /// Whether a built-in judge has its encoder.
    pub encoder: EncoderState,
}

impl Operation for Describe {
    type Reply = Workspace;
    const ABOUT: About = About::new("describe", Need::READ, "see the workspace").for_proposers();

    fn run(self, cx: &Context) -> Result<Workspace> {
        let summary = |judge: &JudgeConfig| JudgeSummary {
            provider: judge.provider(),
            model: judge.model().to_owned(),
            encoder: judge.encoder().map(|encoder| cx.core.built_in.state(encoder)).unwrap_or_default(),
        };
        cx.read(|db| {
            let (tables, is_narrow) = (cx.tables(db)?, cx.actor.is_narrow());
            let (mut standings, mut warnings) = (BTreeMap::new(), BTreeMap::new());
            for table in &tables {
                for (field, column) in table.ai_columns() {
                    standings.insert(field.id, columns::standing(db, (table.id, field.id), column, &cx.manifest)?);
                    warnings.insert(field.id, db.progress(field.id)?.outlook.warnings);
                }
            }
            Ok(Workspace {
                name: cx.core.name(&cx.manifest),
                actor: cx.actor.clone(),
                methods: ListMethods::default().run(cx)?.items,
                standings,
                warnings,
                tables,
                settings: db.settings()?,
                judge: cx.manifest.judge.as_ref().map(summary),
                judges: cx.manifest.judges.iter().map(|(name, judge)| (name.clone(), summary(judge))).collect(),
                pending_items: queue::count_items(cx, db, Status::Pending)?,
                failed_items: queue::count_failed(cx, db)?,
                interrupted_items: queue::count_items(cx, db, Status::Interrupted)?,
                pending_cards: if is_narrow { guardrail::count_pending(cx, db)? } else { db.pending_cards(cx.now())? },
                manifest_problem: cx.core.live_manifest.problem().filter(|_| !is_narrow),
                background_problem: cx.core.trouble.lock().clone().filter(|_| !is_narrow),
                alerts: auto_approval::standing_alerts(cx, db)?,
                apps: apps::visible(cx, db)?.len() as u64,
                open_opinions: team::count_opinions(cx, db)?,
                answers_cards: cx.manifest.guardrail.check_answerer(&cx.actor, "").is_ok(),
            })
        })
    }
}
