//! What each operation touches. `scope.rs` tests that against a narrow actor's scope.

use crate::domain::ids::{BacktestId, CardId, ItemId, OpinionId, ReviewId, RunId, TaskId};
use crate::engine::{
    admin::*, apps::*, backtests::*, columns::*, decisions::*, guardrail::*, jewels::*, ledger::*, notify::*, queue::*,
    tables::*, team::*, training::*, webhooks::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource<'a> {
    /// All of the workspace, which is closed to a narrow actor.
    Workspace,
    /// Its reply holds nothing of a table or a method, or only what the operation has checked to be within the scope.
    Narrowed,
    /// It gives an agent only what is its own, and a person everything.
    OwnIfAgent,
    /// A table that need not exist yet.
    NewTable(&'a str),
    Opinion(OpinionId),
    Table(&'a str),
    Method(&'a str),
    App(&'a str),
    /// An item or a pair. Its row says which method it belongs to.
    Item(ItemId),
    /// A review. Its row says which table it belongs to.
    Review(ReviewId),
    Run(RunId),
    Backtest(BacktestId),
    Card(CardId),
    Task(TaskId),
}

impl Resource<'_> {
    /// Names are left out, since users chose them.
    pub fn for_log(self) -> String {
        match self {
            Self::Workspace | Self::Narrowed | Self::OwnIfAgent => "workspace".into(),
            Self::Opinion(id) => format!("second opinion {id}"),
            Self::Table(_) | Self::NewTable(_) => "table".into(),
            Self::Method(_) => "method".into(),
            Self::App(_) => "app".into(),
            Self::Item(id) => format!("item {id}"),
            Self::Review(id) => format!("review {id}"),
            Self::Run(id) => format!("run {id}"),
            Self::Backtest(id) => format!("back-test {id}"),
            Self::Card(id) => format!("card {id}"),
            Self::Task(id) => format!("task {id}"),
        }
    }
}

/// An operation that is not in the table below does not compile.
pub trait Touches {
    fn resource(&self) -> Resource<'_>;
}

impl<Request: Touches, Options> Touches for super::With<Request, Options> {
    fn resource(&self) -> Resource<'_> {
        self.request.resource()
    }
}

macro_rules! touches {
    ($($($operation:ty),+ => |$request:pat_param| $resource:expr;)+) => {
        $($(impl Touches for $operation {
            fn resource(&self) -> Resource<'_> {
                let $request = self;
                $resource
            }
        })+)+
    };
}

touches! {
    SetSetting, AddActor, SetActor, RevokeActor, ListWebhooks, ListWithheld, ReleaseWithheld, DiscardWithheld,
    RunScenario, DecisionLog, AddTask, GuardrailOverview, AddApp, Forget, LinkActor, ListChannels, TestChannels,
    EnableChannel
        => |_| Resource::Workspace;
    Describe, ListMethods, ShowSettings, ListActivity, ListActors, ListEvents, EndUndoWindows, MethodOverview,
    ColumnOverview, ListTables, Decide, DecisionStatus, ListCards, Guard, ShowHookRules, ListApps, ListOpinions
        => |_| Resource::Narrowed;
    ListTasks => |_| Resource::OwnIfAgent;

    ShowTable, RenameTable, DropTable, AddField, SetField, RemoveField, ListRows, BrowseRows, ShowRow, InsertRows, UpdateRows,
    DeleteRows, Export<'_>, AddColumn, SetColumn, Refill, ShowColumn, FillColumn, ListReview, ReviewCell,
    AcceptCells, ListGroups, Reasons, SecondLook, ListCases, DecideRows, ListValues, ListGoals, ReportColumn,
    UndoColumn, FinishReview
        => |request| Resource::Table(&request.table);
    CreateTable => |request| Resource::NewTable(&request.name);
    Import => |request| Resource::NewTable(&request.table);
    UndoReview => |request| Resource::Review(request.id);

    Submit, SubmitBatch, Call, Propose, TryJewel, AddJewel, ShowDataset, ListDatasetRows, Train, Timeseries,
    AskWhatIf, ResumeAutoApproval, UseRun, StartBacktest, ListPastWork
        => |request| Resource::Method(&request.method);
    ListItems, ClaimNext, ListPairs, ListRuns, ListBacktests, ListAudit, ReportTeam
        => |request| request.method.as_deref().map_or(Resource::Narrowed, Resource::Method);
    AddMethod => |request| Resource::Method(&request.id);
    ShowItem, Approve, Dismiss, UndoResolution, Withdraw, Acknowledge, Rerun, MarkDone, SaveDraft, ShowPair, ListSimilar,
    MarkWrong, RequestChanges, Assign
        => |request| Resource::Item(request.id);
    Claim => |request| request.id.map_or(Resource::Narrowed, Resource::Item);
    ShowRun, CancelRun, GradeRun, ListRunFiles, ReadRunFile => |request| Resource::Run(request.id);
    ContinueBacktest, ShowBacktest, ListBacktestCases => |request| Resource::Backtest(request.id);

    ShowCard, AnswerCard, CloseCard => |request| Resource::Card(request.id);
    CloseTask => |request| Resource::Task(request.id);

    ShowApp, PublishApp, RollBackApp, ArchiveApp, AppDecide, AppOutcome => |request| Resource::App(&request.app);
    GiveOpinion, SettleOpinion => |request| Resource::Opinion(request.id);
}
