//! What each operation touches. A permission that is narrower than an actor's access level is a test of this.

use crate::domain::ids::{BacktestId, CardId, ItemId, ReviewId, RunId, TaskId};
use crate::engine::{
    admin::*, apps::*, backtests::*, columns::*, decisions::*, guardrail::*, jewels::*, ledger::*, queue::*, tables::*,
    training::*, webhooks::*,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resource<'a> {
    /// The workspace's settings, or a list that can span all of its tables or methods.
    Workspace,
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
            Self::Workspace => "workspace".into(),
            Self::Table(_) => "table".into(),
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
    Describe, ListMethods, ShowSettings, SetSetting, ListActivity, AddActor, ListActors, RevokeActor, ListEvents,
    ListWebhooks, ListWithheld, ReleaseWithheld, DiscardWithheld, EndUndoWindows, RunScenario, MethodOverview,
    ColumnOverview, ListTables, Decide, DecisionStatus, DecisionLog, AddTask, ListTasks, ListCards, GuardrailOverview,
    Guard, ShowHookRules, ListApps
        => |_| Resource::Workspace;

    ShowTable, RenameTable, DropTable, AddField, RemoveField, ListRows, BrowseRows, ShowRow, InsertRows, UpdateRows,
    DeleteRows, Import, Export<'_>, AddColumn, SetColumn, Refill, ShowColumn, FillColumn, ListReview, ReviewCell,
    AcceptCells, ListGroups, Reasons, SecondLook, ListCases, DecideRows, ListValues, ListGoals, ReportColumn,
    UndoColumn, FinishReview
        => |request| Resource::Table(&request.table);
    CreateTable => |request| Resource::Table(&request.name);
    UndoReview => |request| Resource::Review(request.id);

    Submit, SubmitBatch, Call, Propose, TryJewel, AddJewel, ShowDataset, ListDatasetRows, Train, Timeseries,
    AskWhatIf, ResumeAutoApproval, UseRun, StartBacktest, ListPastWork
        => |request| Resource::Method(&request.method);
    ListItems, ClaimNext, ListPairs, ListRuns, ListBacktests
        => |request| request.method.as_deref().map_or(Resource::Workspace, Resource::Method);
    AddMethod => |request| Resource::Method(&request.id);
    ShowItem, Approve, Dismiss, UndoResolution, Withdraw, Acknowledge, Rerun, MarkDone, SaveDraft, ShowPair, ListSimilar,
    MarkWrong
        => |request| Resource::Item(request.id);
    Claim => |request| request.id.map_or(Resource::Workspace, Resource::Item);
    ShowRun, CancelRun, GradeRun, ListRunFiles, ReadRunFile => |request| Resource::Run(request.id);
    ContinueBacktest, ShowBacktest, ListBacktestCases => |request| Resource::Backtest(request.id);

    ShowCard, AnswerCard, CloseCard => |request| Resource::Card(request.id);
    CloseTask => |request| Resource::Task(request.id);

    ShowApp, PublishApp, RollBackApp, ArchiveApp, AppDecide, AppOutcome => |request| Resource::App(&request.app);
    AddApp => |request| Resource::App(&request.name);
}
