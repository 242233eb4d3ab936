//! Every operation, by name. One that is not listed here does not compile.

use std::collections::HashMap;

use serde::de::IgnoredAny;

use super::{About, Operation, Session, Watched, With};
use crate::domain::error::{Error, Result};
use crate::domain::json::{Argument, Arguments, Json};
use crate::domain::text::words;
use crate::engine::{
    admin::*, apps::*, backtests::*, columns::*, decisions::*, guardrail::*, jewels::*, ledger::*, notify::*, queue::*,
    tables::*, team::*, training::*, webhooks::*,
};

pub trait Listed: super::resource::Touches {}

/// A reply as JSON text.
pub struct Answered {
    pub json: String,
    pub waits_on: Option<Watched>,
}

impl Answered {
    pub fn of<O: Operation>(reply: &O::Reply) -> Result<Self> {
        Ok(Self { waits_on: O::waits_on(reply), ..Self::plain(reply)? })
    }

    pub fn plain(reply: &impl serde::Serialize) -> Result<Self> {
        let json = serde_json::to_string(reply).map_err(|cause| Error::internal(cause.to_string()))?;
        Ok(Self { json, waits_on: None })
    }
}

/// A key that this release does not know may be a later one's safeguard, so it is refused unless it is unset.
fn understood<O: Operation + serde::de::DeserializeOwned>(request: &str) -> Result<O> {
    let given = Arguments::parse(request)?;
    let operation: O = Arguments::typed(request)?;
    // The values stay text here, since a request may be large.
    let written = serde_json::to_string(&operation).map_err(|cause| Error::internal(cause.to_string()))?;
    let known: HashMap<String, IgnoredAny> = serde_json::from_str(&written).unwrap_or_default();
    let is_unset = |value: &Argument| matches!(value, Argument::Value(Json::Null | Json::Bool(false)));
    match given.0.iter().find(|(key, value)| !known.contains_key(*key) && !is_unset(value)) {
        None => Ok(operation),
        Some((key, _)) => Err(Error::invalid(format!(
            "On this server, {} has no argument '{}'. Use the same version of loupe as it does.",
            O::ABOUT.name,
            words::excerpt(key)
        ))),
    }
}

macro_rules! catalogue {
    (json: $($name:ty),+; streamed: $($streamed:ty),+; without options: $($plain:ty),+) => {
        $(impl Listed for $plain {})+
        $(impl Listed for $name {})+
        $(impl Listed for $streamed {})+

        /// Every operation that there is.
        pub fn operations() -> &'static [About] {
            &[$(<$name>::ABOUT,)+ $(<$streamed>::ABOUT),+]
        }

        impl Session {
            /// Runs the operation that has this name, from the JSON form of its request.
            pub(crate) fn run_named(&self, name: &str, request: &str) -> Result<Answered> {
                $(if name == <$name>::ABOUT.name {
                    return Answered::of::<$name>(&self.run(understood::<$name>(request)?)?);
                })+
                let name = words::excerpt(name);
                Err(Error::not_found(format!("This server has no operation '{name}'. Use the same version of loupe as it does.")))
            }
        }
    };
}

catalogue! {
    json:
        Describe, ListMethods, AddMethod, ShowSettings, SetSetting, ListActivity, With<AddActor, Scope>, SetActor, ListActors, RevokeActor,
        LinkActor, ListChannels, TestChannels, EnableChannel, ListEvents, ListWebhooks, ListWithheld, ReleaseWithheld, DiscardWithheld,
        With<Submit, ProposalOptions>, With<SubmitBatch, BatchOptions>, AskWhatIf, ResumeAutoApproval, MarkWrong,
        Call, With<ListItems, QueueOptions>, ShowItem, Approve, Dismiss, RequestChanges, Assign, UndoResolution, EndUndoWindows, Withdraw,
        Acknowledge, Rerun, MarkDone, Claim, ClaimNext, SaveDraft,
        ListOpinions, GiveOpinion, SettleOpinion, ListAudit, ReportTeam, Forget,
        Propose, TryJewel, AddJewel, RunScenario,
        ShowDataset, ListDatasetRows, Train, ListRuns, ShowRun, CancelRun, GradeRun, UseRun, ListRunFiles, ReadRunFile,
        StartBacktest, ContinueBacktest, ListBacktests, ShowBacktest, ListBacktestCases, ListPastWork,
        MethodOverview, Timeseries, ListPairs, ShowPair, ListSimilar, ColumnOverview, ListCases,
        ListTables, ShowTable, CreateTable, RenameTable, DropTable, AddField, SetField, RemoveField,
        ListRows, ListValues, BrowseRows, ShowRow, InsertRows, UpdateRows, DeleteRows,
        With<AddColumn, ColumnOptions>, With<SetColumn, ColumnOptions>, Refill, ShowColumn, FillColumn,
        ListGoals, ReportColumn, UndoColumn, FinishReview,
        ListReview, ReviewCell, UndoReview, AcceptCells, ListGroups, Reasons, SecondLook,
        With<Decide, DecideOptions>, With<DecideRows, DecideOptions>, DecisionStatus, DecisionLog,
        AddTask, ListTasks, CloseTask, ListCards, ShowCard, AnswerCard, CloseCard, GuardrailOverview, Guard,
        ShowHookRules,
        AddApp, ListApps, ShowApp, PublishApp, RollBackApp, ArchiveApp, AppDecide, AppOutcome;
    streamed: With<Import, crate::files::ImportOptions>, Export<'_>;
    without options: Import, AddActor, ListItems, Submit, SubmitBatch, AddColumn, SetColumn, Decide, DecideRows
}
