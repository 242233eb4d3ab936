//! loupe's engine: models propose, people decide, and every decision is kept as evidence.
//!
//! Open a workspace with [`Engine`], take a [`Session`] for an actor, and [`run`](Session::run) the typed
//! operations of [`queue`], [`jewels`], [`backtests`], [`ledger`], [`tables`], [`columns`], [`decisions`], [`guardrail`], [`apps`],
//! [`team`], [`training`] and [`admin`]. [`Session::remote`] runs the same operations on a [`Server`].
//!
//! Requests may gain fields, so finish each with `..Default::default()`, or start from its `new`. Later releases keep
//! such programs working. That promise leaves out hidden items, and the traits of `rusqlite`, `axum` and `schemars`
//! that these types happen to implement.
//!
//! ```
//! use loupe::queue::{Approve, NewProposal, Submit};
//! use loupe::{Engine, Identity, Json, admin::AddMethod, types::Status};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! loupe::workspace::init(folder.path(), None)?;
//! let engine = Engine::open(folder.path())?;
//! let (script, reviewer) = (engine.session(Identity::Script), engine.session(Identity::Owner("me".into())));
//! reviewer.run(AddMethod { id: "refund".into(), ..Default::default() })?;
//!
//! let proposal = NewProposal { input: r#"{"amount":49.00}"#.parse()?, ..Default::default() };
//! let id = script.run(Submit { method: "refund".into(), proposal })?.queue_item_id.ok_or("not queued")?;
//!
//! let edit: Json = r#"{"amount":24.50}"#.parse()?;
//! let item = reviewer.run(Approve { id, input: Some(edit.clone()), ..Default::default() })?;
//! assert_eq!((item.status, item.final_input), (Status::Edited, Some(edit)));
//! # Ok(())
//! # }
//! ```

#![warn(missing_docs)]
// A build that lacks a feature has no use for what only that feature calls.
#![cfg_attr(
    not(all(feature = "encoder", feature = "mcp", feature = "typescript", feature = "workbooks")),
    allow(dead_code)
)]

#[macro_use]
mod domain;

mod chat;
mod cli;
mod console;
mod demo;
mod engine;
mod files;
mod judge;
mod net;
mod remote;
mod replay;
mod script;
mod server;
mod store;
mod sys;
#[cfg(test)]
mod testing;
mod trainer;

#[doc(hidden)]
pub use cli::main;
pub use domain::error::{Code, Error, Result};
pub use domain::json::Json;
pub use engine::{
    About, Background, Cover, Engine, Identity, Operation, Options, Session, Subscription, With, operations,
};
pub use engine::{
    admin, apps, backtests, columns, decisions, guardrail, jewels, ledger, notify, queue, tables, team, training,
    webhooks, workspace,
};
pub use indexmap;
pub use server::{Listen, Protection, Server};

/// The data that operations take and return.
pub mod types {
    pub use crate::domain::actor::{Access, Actor, ActorKind, Need};
    pub use crate::domain::answer::question::{Question, QuestionType, Questions};
    pub use crate::domain::answer::usage::Usage;
    pub use crate::domain::answer::{Answer, AnswerStatus};
    pub use crate::domain::app::{App, AppManifest, AppStatus, AppVersion, DecisionSet, Sources};
    pub use crate::domain::assurance::{
        ErrorInterval, Goal, Proof, ProofKind, ProofState, Sample, Spent, Trial, Watch,
    };
    pub use crate::domain::columns::acceptance::{Acceptance, Band, Confusion, TagChanges};
    pub use crate::domain::columns::cell::{Cell, CellStatus, Counts};
    pub use crate::domain::columns::outlook::{GoalCost, ReviewRange};
    pub use crate::domain::columns::provenance::Provenance;
    pub use crate::domain::columns::report::{ModelFigures, OptionFigures, OptionShare, Report};
    pub use crate::domain::columns::standing::{Stage, Standing};
    pub use crate::domain::columns::warning::Warning;
    pub use crate::domain::config::judge::Provider;
    pub use crate::domain::config::notify::ChannelKind;
    pub use crate::domain::config::settings::LaterRows;
    pub use crate::domain::config::settings::{Settings, Use};
    pub use crate::domain::event::{Event, Happening};
    pub use crate::domain::guardrail::card::{Card, CardKind, CardStatus, GuardrailCounts, RowChange};
    pub use crate::domain::guardrail::hook::{HookRule, HookRules};
    pub use crate::domain::guardrail::risk::Mandate;
    pub use crate::domain::guardrail::task::Task;
    pub use crate::domain::ids::{
        AppId, BacktestId, CardId, DecisionId, FieldId, ItemId, OpinionId, ProofId, ReviewId, RowId, RunId, TableId,
        TaskId,
    };
    pub use crate::domain::json::{Number, Object};
    pub use crate::domain::log::{Activity, HumanOutcome, LogEntry, Topic};
    pub use crate::domain::page::{Page, Paging};
    pub use crate::domain::queue::agreement::{Agreement, EditedField, PairCounts, PairFilter};
    pub use crate::domain::queue::alert::{Alert, AlertKind};
    pub use crate::domain::queue::auto_approval::{
        AutoApprovalStatus, AutoApprove, AutoApproved, GateState, WhatIf, WrongMark,
    };
    pub use crate::domain::queue::backtest::{
        Backtest, BacktestCase, Baseline, Candidate, CaseOutcome, PastAnswer, PastWork,
    };
    pub use crate::domain::queue::comparison::{Comparison, RunComparison};
    pub use crate::domain::queue::item::{Draft, Item, Pair};
    pub use crate::domain::queue::jewel::{Entry, Jewel, JewelError, JewelMode, JewelRecord, OnInsert, Phase};
    pub use crate::domain::queue::method::{Autonomy, Fallback, Method, MethodKind};
    pub use crate::domain::queue::proposal::{Mode, Outcome, Resolution, Status, Verdict};
    pub use crate::domain::queue::readiness::{Advice, Readiness};
    pub use crate::domain::queue::schema::Schema;
    pub use crate::domain::queue::versions::{VersionAgreement, VersionChange};
    pub use crate::domain::queue::withheld::{Withheld, WithheldKind};
    pub use crate::domain::tables::filter::{Filter, Op, Sort};
    pub use crate::domain::tables::notation::{DateOrder, DecimalMark};
    pub use crate::domain::tables::table::{AiColumn, Field, Kind, NewField, Row, Table};
    pub use crate::domain::team::audit::{AuditEntry, AuditKind};
    pub use crate::domain::team::opinion::{Opinion, OpinionAnswer, OpinionState};
    pub use crate::domain::team::people::{PeopleAgreement, ReviewerPair};
    pub use crate::domain::team::report::{Counted, ReviewerFigures, TeamReport};
    pub use crate::domain::team::rule::{Priority, Rule};
    pub use crate::domain::team::teamwork::{Approval, Revises};
    pub use crate::domain::time::{Clock, ManualClock, Span, Timestamp};
    pub use crate::domain::training::run::{
        CandidateScores, DatasetReport, LeftOutCounts, RunLine, RunProgress, RunReport, RunStatus, Score, Selected,
        TrainingRun,
    };
    pub use crate::domain::training::tuning::Tuning;
    pub use crate::files::{Format, ImportOptions, Quotes, ReadOptions};
}
