use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::columns::warning::Warning;
use crate::domain::config::judge::{JudgeConfig, Provider};
use crate::domain::error::Result;
use crate::domain::log::LogEntry;
use crate::domain::page::{Page, Paging};
use crate::engine::{About, Context, Operation, judges};
use crate::net;

/// Whether a direct decision can be made now, and by which judge.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DecisionStatus {}

/// Which judge is set, and whether it can be asked now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct JudgeStatus {
    /// It is enabled and configured, and a hosted judge has budget left.
    pub available: bool,
    /// The `agents` switch.
    pub enabled: bool,
    /// A judge is set, and its key, if it takes one, was found.
    pub configured: bool,
    /// Who runs the judge.
    pub provider: Option<Provider>,
    /// The model that it asks, or its encoder.
    pub model: Option<String>,
    /// `None` if the judge takes no key.
    pub key_found: Option<bool>,
    /// Today's requests, against the cap.
    pub budget: Budget,
    /// Those under `[judges]`. The fields above are of `[judge]`.
    #[serde(default)]
    pub judges: Vec<OtherJudge>,
    /// About any judge whose model has a moving name.
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

/// A judge that a column or a call can name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct OtherJudge {
    /// The NAME of `[judges.NAME]`.
    pub name: String,
    /// Who runs it.
    pub provider: Provider,
    /// The model that it asks, or its encoder.
    pub model: String,
    /// `None` if it takes no key.
    pub key_found: Option<bool>,
}

/// Today's requests to a hosted judge, by the UTC day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Budget {
    /// The daily cap.
    pub cap: u64,
    /// How many have been made.
    pub used: u64,
    /// How many are left.
    pub remaining: u64,
}

impl Operation for DecisionStatus {
    type Reply = JudgeStatus;
    const ABOUT: About = About::new("decisions.status", Need::READ, "see the judge's status");

    fn run(self, cx: &Context) -> Result<JudgeStatus> {
        let (settings, used) = cx.read(|db| Ok((db.settings()?, db.requests_on(cx.now().day())?)))?;
        let budget = Budget { cap: settings.daily_cap, used, remaining: settings.daily_cap.saturating_sub(used) };
        let judge = cx.manifest.judge.as_ref();
        let has_key = |judge: &JudgeConfig| judge.key().map(|key| net::authorization("It", key, &cx.core.root).is_ok());
        let key_found = judge.and_then(has_key);
        let other = |(name, judge): (&String, &JudgeConfig)| OtherJudge {
            name: name.clone(),
            provider: judge.provider(),
            model: judge.model().into(),
            key_found: has_key(judge),
        };
        let has_room = budget.remaining > 0 || !judge.is_some_and(JudgeConfig::is_metered);
        let configured = judge.is_some() && key_found != Some(false);
        Ok(JudgeStatus {
            available: settings.agents && configured && has_room,
            enabled: settings.agents,
            configured,
            provider: judge.map(JudgeConfig::provider),
            model: judge.map(|judge| judge.model().to_owned()),
            key_found,
            budget,
            judges: cx.manifest.judges.iter().map(other).collect(),
            warnings: cx.manifest.all_judges().filter_map(|(_, judge)| Warning::moving_model(judge)).collect(),
        })
    }
}

/// The judge's answers of the last 90 days, the latest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct DecisionLog {
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for DecisionLog {
    type Reply = Page<LogEntry>;
    const ABOUT: About = About::new("decisions.log", Need::READ, "read the decision log");

    fn run(self, cx: &Context) -> Result<Page<LogEntry>> {
        judges::purge(cx.core)?;
        cx.read(|db| db.decision_log(self.paging.slice()?))
    }
}
