//! The endpoints. A summary is also what a model reads about the tool.

use std::sync::LazyLock;

use super::bodies;
use super::endpoint::{Endpoint, adapted, awaited, custom, direct};
use crate::engine::{
    Operation, admin::*, apps::*, backtests::*, columns::*, decisions::*, guardrail::*, jewels::*, ledger::*,
    notify::*, queue::*, tables::*, team::*, training::*, webhooks::*,
};

pub static ENDPOINTS: LazyLock<Vec<Endpoint>> = LazyLock::new(|| {
    [queue(), tables(), decisions(), guardrail(), apps(), admin(), team()].into_iter().flatten().collect()
});

#[rustfmt::skip]
fn queue() -> Vec<Endpoint> {
    vec![
        direct::<ListMethods>(("GET /methods", "List the methods, with the schema of each one's input."))
            .tool("methods_list"),
        direct::<AddMethod>(("POST /methods", "Append a caller-applied method to the manifest.")),
        adapted(("POST /methods/{method}/proposals", "Propose an input for a method. Queued is not approved."), bodies::submit)
            .alias("key", "idempotencyKey").tool("queue_submit"),
        adapted(("POST /methods/{method}/proposals/batch", "Submit many proposals, all or none."), bodies::submit_batch),
        direct::<AskWhatIf>(("GET /methods/{method}/whatif", "Tell what auto-approval would have done with past proposals.")),
        direct::<ResumeAutoApproval>(("POST /methods/{method}/resume", "End a pause of auto-approval.")).new_page(),
        direct::<Propose>(("POST /methods/{method}/moments", "Hand a moment to the method's jewel.")).alias("key", "idempotencyKey"),
        direct::<TryJewel>(("POST /methods/{method}/dryrun", "Run the method's jewel on a mirror, and record nothing.")),
        direct::<Call>(("POST /methods/{method}/calls", "Run a method as the caller.")),
        adapted(("GET /queue", "List the pending items, by priority, due time and age."), bodies::list_items),
        direct::<ClaimNext>(("POST /queue/next", "Claim the first item that the caller may approve and no colleague has, for 30 seconds.")),
        awaited::<ShowItem>(("GET /queue/{id}", "Show an item, or wait for its verdict. Act only on approved or edited with no `warning`, and with `final`. If it has `changesRequested`, do what `reason` asks, and submit that with `revises`."))
            .tool("queue_wait"),
        direct::<ListSimilar>(("GET /queue/{id}/similar", "List the past decisions that are most like an item.")),
        custom(("POST /queue/{id}/resolve", "Approve or dismiss an item."), Approve::ABOUT, bodies::resolve),
        direct::<RequestChanges>(("POST /queue/{id}/return", "Ask an item's proposer for changes.")),
        direct::<Assign>(("POST /queue/{id}/assign", "Change a pending item's assignee, priority or due time.")),
        direct::<UndoResolution>(("POST /queue/{id}/undo", "Take back one's approval of an item that waits for more.")),
        direct::<Withdraw>(("POST /queue/{id}/withdraw", "Take back one's own pending item.")),
        direct::<Acknowledge>(("POST /queue/{id}/ack", "Say that one has acted on a verdict, or why one could not."))
            .tool("queue_ack"),
        direct::<Rerun>(("POST /queue/{id}/rerun", "Run an interrupted item's method again.")),
        direct::<MarkDone>(("POST /queue/{id}/done", "Record that an interrupted item did take effect.")),
        direct::<MarkWrong>(("POST /queue/{id}/wrong", "Say that an auto-approved item was wrong.")),
        direct::<MethodOverview>(("GET /jewels", "Show each method's agreement with people.")),
        direct::<Timeseries>(("GET /jewels/{method}/timeseries", "Show a method's agreement over time.")),
        direct::<ListPairs>(("GET /pairs", "List proposals beside what people did, the latest first.")),
        direct::<ShowPair>(("GET /pairs/{id}", "Show a pair.")),
        direct::<ShowDataset>(("GET /jewels/{method}/dataset", "Say whether a method's ledger can be trained on.")),
        direct::<ListDatasetRows>(("GET /jewels/{method}/dataset/rows", "List the training rows of one page of pairs.")),
        direct::<Train>(("POST /jewels/{method}/runs", "Start a training run.")),
        direct::<ListRuns>(("GET /runs", "List the training runs, the latest first.")),
        direct::<ShowRun>(("GET /runs/{id}", "Show a training run with its log.")),
        direct::<CancelRun>(("POST /runs/{id}/cancel", "Stop a training run.")),
        direct::<GradeRun>(("POST /runs/{id}/grade", "Grade a complete run again.")),
        direct::<UseRun>(("POST /jewels/{method}/use", "Serve a complete run under the method's tuned name, and pin it.")),
        direct::<ListRunFiles>(("GET /runs/{id}/files", "List the files of a run's adapter.")).new_page(),
        direct::<ReadRunFile>(("GET /runs/{id}/file", "Read a part of one of those files.")),
        direct::<ListPastWork>(("GET /jewels/{method}/work", "List past subjects and contexts, for an outside agent to answer.")).new_page(),
        direct::<StartBacktest>(("POST /jewels/{method}/backtests", "Start a back-test of a jewel, or of an agent's answers.")),
        direct::<ContinueBacktest>(("POST /backtests/{id}/continue", "Run more of a back-test. Repeat it until `remaining` is 0.")),
        direct::<ListBacktests>(("GET /backtests", "List the back-tests, the latest first.")).new_page(),
        direct::<ShowBacktest>(("GET /backtests/{id}", "Show a back-test.")),
        direct::<ListBacktestCases>(("GET /backtests/{id}/cases", "List the cases that a back-test broke and fixed.")).new_page(),
    ]
}

#[rustfmt::skip]
fn tables() -> Vec<Endpoint> {
    vec![
        direct::<ListTables>(("GET /tables", "List the tables, with their fields.")).tool("data_list_tables"),
        direct::<CreateTable>(("POST /tables", "Create a table.")).alias("table", "name").tool("data_create_table"),
        direct::<ShowTable>(("GET /tables/{table}", "Show a table's fields.")).tool("data_show_table"),
        direct::<RenameTable>(("PATCH /tables/{table}", "Give a table another name.")).tool("data_rename_table"),
        direct::<DropTable>(("DELETE /tables/{table}", "Delete a table with its rows.")).tool("data_drop_table"),
        custom(("POST /tables/{table}/fields", "Add a field, or with `source` and a question an AI column."), AddColumn::ABOUT, bodies::add_field)
            .alias("name", "field").alias("sourceFields", "source").tool("data_add_field"),
        direct::<ShowColumn>(("GET /tables/{table}/fields/{field}", "Show an AI column, with its counts."))
            .tool("data_show_column"),
        custom(("PATCH /tables/{table}/fields/{field}", "Change an AI column. What is left out stays."), SetColumn::ABOUT, bodies::set_column)
            .alias("sourceFields", "source").tool("data_set_column"),
        direct::<SetField>(("POST /tables/{table}/fields/{field}/kind", "Change a field's kind, and convert its values."))
            .tool("data_set_field"),
        direct::<RemoveField>(("DELETE /tables/{table}/fields/{field}", "Delete a field with its values."))
            .tool("data_remove_field"),
        direct::<Refill>(("POST /tables/{table}/fields/{field}/refill", "Ask the judge again for each cell that nobody has set."))
            .tool("data_refill_column"),
        direct::<FillColumn>(("POST /tables/{table}/fields/{field}/fill", "Return once an AI column has nothing left to fill."))
            .tool("data_fill_column"),
        direct::<ListGoals>(("GET /tables/{table}/fields/{field}/goals", "List the goals that an AI column could have, with their costs."))
            .new_page(),
        direct::<ReportColumn>(("GET /tables/{table}/fields/{field}/report", "Report on an AI column: its checks, shares, precision and recall."))
            .tool("data_report_column"),
        direct::<FinishReview>(("POST /tables/{table}/fields/{field}/finish", "Stop reviewing early: draw checks, write the rest unproven, or undo that.")),
        direct::<UndoColumn>(("POST /tables/{table}/fields/{field}/undo", "Take back the change that withdrew an AI column's proof.")),
        adapted(("GET /tables/{table}/rows", "List rows, as flat objects."), bodies::list_rows).tool("data_list_rows"),
        direct::<InsertRows>(("POST /tables/{table}/rows", "Insert rows, all or none.")).tool("data_insert_rows"),
        adapted(("POST /tables/{table}/rows/update", "Write the same values to some rows."), bodies::update_rows)
            .tool("data_update_rows"),
        adapted(("POST /tables/{table}/rows/delete", "Delete rows."), bodies::delete_rows).tool("data_delete_rows"),
        direct::<ListReview>(("GET /tables/{table}/review", "List the AI cells that wait for a person."))
            .tool("data_list_review"),
        adapted(("POST /tables/{table}/review", "Accept or change an AI cell's suggestion."), bodies::review),
        direct::<ColumnOverview>(("GET /columns", "Show how often reviewers accept each AI column's suggestions.")),
    ]
}

#[rustfmt::skip]
fn decisions() -> Vec<Endpoint> {
    vec![
        direct::<DecisionStatus>(("GET /decisions/status", "Tell whether the judge can be asked, and today's budget."))
            .tool("decisions_status"),
        custom(("POST /decisions/decide", "Ask the judge closed questions about a text, an object or rows. No answer is a person's consent."), Decide::ABOUT, bodies::decide)
            .tool("decisions_decide"),
        direct::<DecisionLog>(("GET /decisions/log", "List the judge's answers, the latest first.")),
    ]
}

#[rustfmt::skip]
fn guardrail() -> Vec<Endpoint> {
    vec![
        direct::<ListTasks>(("GET /tasks", "List open tasks. A risky call names one as `taskId`.")).tool("tasks_list"),
        direct::<AddTask>(("POST /tasks", "Set an agent a task.")),
        direct::<CloseTask>(("POST /tasks/{id}/close", "Close a task.")),
        direct::<ListCards>(("GET /cards", "List the cards that wait, oldest first.")),
        direct::<GuardrailOverview>(("GET /cards/overview", "Count what became of the screened actions.")),
        awaited::<ShowCard>(("GET /cards/{id}", "Show a card, or wait for its answer. Once it is allowed, make the held call again."))
            .alias("confirmationId", "id").tool("cards_wait"),
        direct::<AnswerCard>(("POST /cards/{id}/answer", "Allow a held call once, or refuse it.")),
        direct::<CloseCard>(("POST /cards/{id}/close", "Put a card away with no answer, or take back an allowance.")),
        direct::<Guard>(("POST /guard", "Ask before a risky action outside loupe. Act only on pass or allowed."))
            .tool("guard"),
    ]
}

#[rustfmt::skip]
fn apps() -> Vec<Endpoint> {
    vec![
        direct::<ListApps>(("GET /apps", "List the apps.")).tool("apps_list"),
        direct::<AddApp>(("POST /apps", "Make an app, or its next version.")).tool("apps_add"),
        direct::<ShowApp>(("GET /apps/{app}", "Show an app, with one of its versions.")).tool("apps_show"),
        direct::<PublishApp>(("POST /apps/{app}/publish", "Publish a version. A new or changed decision set takes a person."))
            .tool("apps_publish"),
        direct::<RollBackApp>(("POST /apps/{app}/rollback", "Go back to a version that was published before."))
            .tool("apps_rollback"),
        direct::<ArchiveApp>(("POST /apps/{app}/archive", "Take an app from its viewers.")).tool("apps_archive"),
        direct::<AppDecide>(("POST /apps/{app}/decide", "Ask one of an app's decision sets about a row or values."))
            .tool("apps_decide"),
        direct::<AppOutcome>(("POST /apps/{app}/outcome", "Record what the viewer chose in the end.")),
    ]
}

#[rustfmt::skip]
fn admin() -> Vec<Endpoint> {
    vec![
        direct::<Describe>(("GET /workspace", "Describe the workspace, and who the caller is.")),
        direct::<ShowSettings>(("GET /settings", "Show the switches and the daily cap.")),
        adapted(("POST /settings", "Turn a switch on or off, or set the daily cap."), bodies::set_setting),
        direct::<ListActors>(("GET /actors", "List the declared actors.")),
        adapted(("POST /actors", "Declare an actor, and show its token once."), bodies::add_actor)
            .alias("role", "roles").alias("method", "methods").alias("table", "tables"),
        direct::<SetActor>(("PATCH /actors/{name}", "Change an actor's roles, access or scope."))
            .alias("role", "roles").alias("method", "methods").alias("table", "tables"),
        direct::<RevokeActor>(("DELETE /actors/{name}", "Remove an actor and its token.")),
        direct::<ListActivity>(("GET /activity", "List who changed what, the latest first.")),
        direct::<ListWebhooks>(("GET /webhooks", "Show what waits for each webhook.")),
        direct::<LinkActor>(("POST /actors/{name}/link", "Make a link with which a person signs in to the page, once.")),
        direct::<ListChannels>(("GET /notify", "Show each [[notify]] channel, with its last error.")).new_page(),
        direct::<TestChannels>(("POST /notify/test", "Send a sample notice.")).new_page(),
        direct::<EnableChannel>(("POST /notify/{name}/enable", "Turn a channel on again after a 410.")),
        direct::<ListWithheld>(("GET /withheld", "List the verdicts and webhook messages that a restore holds back.")).new_page(),
        direct::<ReleaseWithheld>(("POST /withheld/release", "Hand withheld verdicts to their proposers, and send withheld messages.")),
        direct::<DiscardWithheld>(("POST /withheld/discard", "Record that withheld verdicts and messages were acted on already.")),
    ]
}

#[rustfmt::skip]
fn team() -> Vec<Endpoint> {
    vec![
        direct::<ListOpinions>(("GET /opinions", "List the second opinions and disagreements that wait for the caller.")).new_page(),
        direct::<GiveOpinion>(("POST /opinions/{id}/answer", "Give a second opinion.")),
        direct::<SettleOpinion>(("POST /opinions/{id}/settle", "Settle a disagreement.")),
        direct::<ListAudit>(("GET /audit", "List every decision on items, cells and cards.")).new_page(),
        direct::<ReportTeam>(("GET /report", "Show the team's figures for a period.")),
        direct::<Forget>(("POST /forget", "Say what erasing some rows or a subject would remove, or with `confirm` erase it.")),
    ]
}
