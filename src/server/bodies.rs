//! The arguments of the routes that follow a command's flags, where an operation is shaped otherwise.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::answer::question::{Question, Questions};
use crate::domain::answer::question_parts::{QuestionParts, options_of};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{ItemId, RowId};
use crate::domain::json::Json;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::item::Item;
use crate::domain::tables::filter::{Filter, Sort};
use crate::domain::tables::table::{Field, Kind, NewField};
use crate::domain::team::rule::Priority;
use crate::engine::admin::{AddActor, Scope};
use crate::engine::columns::{AddColumn, CellChoice, Column, ColumnOptions, ReviewCell, Seen, SetColumn, question_for};
use crate::engine::decisions::{Decide, DecideOptions, DecideRows, Decision, RowDecision};
use crate::engine::queue::{
    Approve, BatchOptions, Dismiss, NewProposal, ProposalLine, ProposalOptions, Submit, SubmitBatch,
};
use crate::engine::queue::{ListItems, QueueOptions};
use crate::engine::tables::{AddField, DeleteRows, ListRows, Rows, UpdateRows};
use crate::engine::{Session, With, admin};

#[derive(Serialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Either<A, B> {
    First(A),
    Second(B),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proposing {
    method: String,
    /// What the method should run with. `null` declines to propose.
    #[schemars(extend("type" = ["object", "array", "string", "number", "boolean", "null"]))]
    input: Json,
    /// What the work is about, for a method that declares no subject fields.
    subject: Option<Json>,
    /// Why, in a few sentences, for the reviewer.
    reasoning: Option<String>,
    /// Whatever helps the reviewer, such as the customer's message.
    context: Option<Json>,
    trace: Option<Json>,
    /// A repeat with the same key gets the first outcome, and does nothing more.
    #[serde(default, deserialize_with = "crate::domain::ids::key")]
    idempotency_key: Option<String>,
    /// Supersedes the caller's earlier proposal on the same subject.
    #[serde(default)]
    replace: bool,
    /// How sure the caller is, from 0 to 1.
    confidence: Option<f64>,
    /// The caller's version, such as that of its prompt.
    version: Option<String>,
    /// How soon it should be looked at. A rule can raise it.
    priority: Option<Priority>,
    /// When it should be decided by: a time from now such as `4h`, a date, or a date with a time.
    due: Option<String>,
    /// The reviewer that it is meant for.
    assignee: Option<String>,
    /// The caller's item that was returned for changes, which this one answers.
    revises: Option<ItemId>,
}

pub fn submit(body: Proposing) -> Result<With<Submit, ProposalOptions>> {
    let Proposing { method, input, subject, reasoning, context, trace, idempotency_key, replace, .. } = body;
    let Proposing { confidence, version, priority, due, assignee, revises, .. } = body;
    let proposal = NewProposal { input, subject, reasoning, context, trace, idempotency_key, replace };
    Ok(Submit { method, proposal }.with(ProposalOptions { confidence, version, priority, due, assignee, revises }))
}

#[derive(Deserialize, JsonSchema)]
pub struct ProposingMany {
    /// The method's id.
    method: String,
    /// What is proposed, in order.
    proposals: Vec<ProposalLine>,
}

pub fn submit_batch(ProposingMany { method, proposals }: ProposingMany) -> Result<With<SubmitBatch, BatchOptions>> {
    let (proposals, options): (_, Vec<_>) = proposals.into_iter().map(ProposalLine::split).unzip();
    Ok(SubmitBatch { method, proposals }.with(options.into()))
}

names! {
    enum Action {
        Approve = "approve",
        Dismiss = "dismiss",
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Resolving {
    id: ItemId,
    action: Action,
    /// The whole edited input, for an approval.
    #[serde(default, deserialize_with = "Json::present")]
    input: Option<Json>,
    /// For a dismissal. The proposer receives it.
    reason: Option<String>,
    /// Refuse if the item is no longer at this revision.
    revision: Option<i64>,
    /// It is one of several that are decided together.
    #[serde(default)]
    bulk: bool,
}

pub fn resolve(session: &Session, Resolving { id, action, input, reason, revision, bulk }: Resolving) -> Result<Item> {
    match action {
        Action::Approve if reason.is_some() => Err(Error::invalid("An approval takes no `reason`. Leave it out.")),
        Action::Dismiss if input.as_ref().is_some_and(|input| !input.is_null()) => {
            Err(Error::invalid("A dismissal takes no `input`. Leave it out, or approve."))
        }
        Action::Approve => session.run(Approve { id, input, revision, undo_window: None, bulk }),
        Action::Dismiss => session.run(Dismiss { id, reason, revision, undo_window: None, bulk }),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    table: String,
    #[serde(rename = "where")]
    filter: Option<Filter>,
    /// Text that some field must contain.
    search: Option<String>,
    /// The field to order by.
    sort: Option<String>,
    #[serde(default)]
    descending: bool,
    #[serde(flatten)]
    paging: Paging,
}

pub fn list_rows(Listing { table, filter, search, sort, descending, paging }: Listing) -> Result<ListRows> {
    Ok(ListRows { table, filter, search, sort: sort.map(|field| Sort { field, descending }), paging })
}

#[derive(Deserialize, JsonSchema)]
pub struct Deleting {
    table: String,
    /// The rows, by `_id`. Give this or `where`.
    ids: Option<Vec<RowId>>,
    #[serde(rename = "where")]
    filter: Option<Filter>,
}

pub fn delete_rows(Deleting { table, ids, filter }: Deleting) -> Result<DeleteRows> {
    match (ids, filter) {
        (Some(ids), None) => Ok(DeleteRows { table, rows: Rows::Ids(ids) }),
        (None, Some(filter)) => Ok(DeleteRows { table, rows: Rows::Where(filter) }),
        _ => Err(Error::invalid("Say which rows, with either `ids` or `where`.")),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Updating {
    table: String,
    /// The rows, by `_id`. Give this or `where`.
    ids: Option<Vec<RowId>>,
    #[serde(rename = "where")]
    filter: Option<Filter>,
    /// An object of the fields to write. `null` empties a field, or hands an AI cell back to the judge.
    #[schemars(extend("type" = "object"))]
    set: Json,
    /// Refuse if a row is no longer at this revision.
    revision: Option<i64>,
}

pub fn update_rows(Updating { table, ids, filter, set, revision }: Updating) -> Result<UpdateRows> {
    delete_rows(Deleting { table, ids, filter }).map(|DeleteRows { table, rows }| UpdateRows {
        table,
        rows,
        set,
        revision,
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Shaping {
    table: String,
    field: String,
    /// For a new plain field.
    kind: Option<Kind>,
    /// For a new plain field.
    required: Option<bool>,
    /// For a new select.
    options: Option<Vec<String>>,
    /// For a new relation: the table that it points into.
    target: Option<String>,
    /// The fields that the judge reads. With these it is an AI column.
    source: Option<Vec<String>>,
    /// A choice's options: a list of names, or an object of name to description.
    choices: Option<Json>,
    /// Tags, of which a row has any number, in the same form.
    tags: Option<Json>,
    /// A score's levels, from low to high.
    levels: Option<Vec<String>>,
    /// A statement that is true or false of each row.
    check: Option<String>,
    question: Option<Question>,
    /// The instructions for `choices` or `levels`.
    ask: Option<String>,
    /// Write answers of at least this confidence with no review.
    review: Option<f64>,
    /// Or write answers only once spot checks prove their error within this share.
    max_error: Option<f64>,
    /// Or prove that at least this share of the finished column is right.
    accuracy: Option<f64>,
    /// Or, as `OPTION=X`, prove that at least the share X of the rows that belong to OPTION end up with it.
    recall: Option<String>,
    /// For a change: refuse it if it would reopen written cells, and say how many.
    keep_proof: Option<bool>,
    /// The share of reviewed cells that a second person is asked about.
    second_opinion: Option<f64>,
    /// Write nothing without a person.
    advisory: Option<bool>,
    /// A judge of the workspace's, by name, in place of the default one.
    judge: Option<String>,
    /// Fields that hold models' answers already. They become suggestions, and with no other question the options.
    predictions: Option<Vec<String>>,
    /// The field that holds the confidence of the first of those.
    confidence: Option<String>,
    /// For a change: old option to new. Values are kept.
    rename: Option<IndexMap<String, String>>,
    /// For a change: go back to the judge's default threshold or bound.
    default_review: Option<bool>,
    /// For a change: go on although values that are no longer options will be emptied.
    yes: Option<bool>,
}

impl Shaping {
    fn parts(&self) -> Result<QuestionParts> {
        Ok(QuestionParts {
            choices: self.choices.as_ref().map(options_of).transpose().map_err(|error| error.at("choices"))?,
            tags: self.tags.as_ref().map(options_of).transpose().map_err(|error| error.at("tags"))?,
            levels: self.levels.clone(),
            check: self.check.clone(),
            question: self.question.clone(),
            ask: self.ask.clone(),
            review: self.review,
        })
    }

    fn column_options(&self) -> ColumnOptions {
        let (judge, predictions, confidence) = (self.judge.clone(), self.predictions.clone(), self.confidence.clone());
        let (accuracy, recall, keep_proof) = (self.accuracy, self.recall.clone(), self.keep_proof.unwrap_or(false));
        ColumnOptions {
            judge,
            predictions,
            confidence,
            accuracy,
            recall,
            keep_proof,
            second_opinion: self.second_opinion,
        }
    }

    fn is_plain(&self) -> bool {
        self.kind.is_some() || self.required.is_some() || self.options.is_some() || self.target.is_some()
    }
}

pub fn add_field(session: &Session, body: Shaping) -> Result<Either<Field, Column>> {
    if body.rename.is_some() || body.default_review.is_some() || body.yes.is_some() {
        return Err(Error::invalid("`rename`, `defaultReview` and `yes` are for changing a column. Leave them out."));
    }
    let (parts, more, is_plain) = (body.parts()?, body.column_options(), body.is_plain());
    let Shaping { table, field, kind, required, options, target, source, advisory, max_error, .. } = body;
    match source {
        Some(source_fields) if !is_plain => {
            let (question, advisory) =
                (question_for(session, (&table, &field), &parts, &more)?, advisory.unwrap_or(false));
            session
                .run(AddColumn { table, field, source_fields, question, advisory, max_error }.with(more))
                .map(Either::Second)
        }
        None if !parts.is_given() && advisory.is_none() && max_error.is_none() && more == ColumnOptions::default() => {
            let field = NewField::implied(field, kind, required.unwrap_or(false), options.unwrap_or_default(), target);
            session.run(AddField { table, field }).map(Either::First)
        }
        _ => Err(Error::invalid(
            "An AI column takes `source` and a question, and a plain field `kind` and `options`. Choose one.",
        )),
    }
}

pub fn set_column(session: &Session, body: Shaping) -> Result<Column> {
    if body.is_plain() {
        return Err(Error::invalid(
            "Only an AI column can be changed, and its kind and options follow from its question.",
        ));
    }
    let (parts, more) = (body.parts()?, body.column_options());
    let change = SetColumn {
        question: None,
        table: body.table,
        field: body.field,
        source_fields: body.source,
        advisory: body.advisory,
        max_error: body.max_error,
        clear_review: body.default_review.unwrap_or(false),
        renames: body.rename.unwrap_or_default(),
        confirm: body.yes.unwrap_or(false),
    };
    session.run(change.with_parts(session, &parts)?.with(more))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Reviewing {
    table: String,
    field: String,
    row_id: RowId,
    /// Leave it out to accept the suggestion.
    #[serde(default, deserialize_with = "Json::present")]
    value: Option<Json>,
    /// No option fits, and the cell stays empty.
    #[serde(default)]
    none_fits: bool,
    /// The suggestion that the person saw. Accepting a spot check with neither this nor `value` counts as an error.
    suggestion: Option<Json>,
    /// The cell's revision that the person saw, with `suggestion`. The review is refused if the cell has changed since.
    revision: Option<i64>,
}

pub fn review(body: Reviewing) -> Result<ReviewCell> {
    let Reviewing { table, field, row_id, value, none_fits, suggestion, revision } = body;
    let choice = match (value, none_fits) {
        (None, false) => CellChoice::Accept,
        (Some(value), false) => CellChoice::Change(value),
        (None | Some(Json::Null), true) => CellChoice::NoneFits,
        (Some(_), true) => return Err(Error::invalid("Give either `value` or `noneFits`.")),
    };
    if revision.is_some() && suggestion.is_none() {
        return Err(Error::invalid("`revision` goes with the `suggestion` that was seen. Give that too."));
    }
    let revision = revision.unwrap_or(Seen::ANY_REVISION);
    let seen = suggestion.map(|it| Seen { revision, suggestion: Some(it.text()), confidence: None });
    Ok(ReviewCell { table, field, row_id, choice, seen })
}

#[derive(Deserialize, JsonSchema)]
pub struct Deciding {
    /// A text, or a JSON object. Give this or `rows`.
    state: Option<Json>,
    rows: Option<SomeRows>,
    /// 1 to 20, under keys of a-z, 0-9 and _.
    questions: Questions,
    /// A judge of the workspace's, by name, in place of the default one.
    judge: Option<String>,
}

/// Up to 50 rows, which get a result each.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SomeRows {
    table: String,
    ids: Vec<RowId>,
    /// The fields to send. All, if left out.
    fields: Option<Vec<String>>,
}

pub fn decide(
    session: &Session,
    Deciding { state, rows, questions, judge }: Deciding,
) -> Result<Either<Decision, Page<RowDecision>>> {
    let options = DecideOptions { judge };
    match (state, rows) {
        (Some(state), None) => session.run(Decide { state, questions }.with(options)).map(Either::First),
        (None, Some(SomeRows { table, ids, fields })) => {
            session.run(DecideRows { table, ids, fields, questions }.with(options)).map(Either::Second)
        }
        _ => Err(Error::invalid("Say what to decide on, with either `state` or `rows`.")),
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Setting {
    /// `agents`, `ai_columns`, `apps`, `guardrail`, `daily_cap` or `later_rows`.
    name: String,
    /// `"on"`, `"off"` or a boolean; for `daily_cap`, a number; for `later_rows`, `"write"` or `"wait"`.
    value: Json,
}

pub fn set_setting(Setting { name, value }: Setting) -> Result<admin::SetSetting> {
    Ok(admin::SetSetting { name, value: value.text() })
}

#[derive(Deserialize, JsonSchema)]
pub struct ListingItems {
    #[serde(flatten)]
    request: ListItems,
    #[serde(flatten)]
    options: QueueOptions,
}

pub fn list_items(ListingItems { request, options }: ListingItems) -> Result<With<ListItems, QueueOptions>> {
    Ok(request.with(options))
}

#[derive(Deserialize, JsonSchema)]
pub struct AddingActor {
    #[serde(flatten)]
    request: AddActor,
    #[serde(flatten)]
    scope: Scope,
}

pub fn add_actor(AddingActor { request, scope }: AddingActor) -> Result<With<AddActor, Scope>> {
    Ok(request.with(scope))
}
