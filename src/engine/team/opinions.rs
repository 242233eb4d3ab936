//! Giving a second opinion, and settling a disagreement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::sampling::item_label;
use crate::domain::actor::{ADMIN, Need};
use crate::domain::error::{Error, Result};
use crate::domain::ids::OpinionId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::proposal::Proposal;
use crate::domain::tables::table::Kind;
use crate::domain::team::opinion::{On, Opinion, OpinionAnswer, OpinionState, StoredOpinion, label};
use crate::engine::{About, Context, Operation, columns};
use crate::store::Db;

fn stored(db: &Db, id: OpinionId) -> Result<StoredOpinion> {
    db.opinion(id)?
        .ok_or_else(|| Error::not_found(format!("There is no second opinion {id}. See `loupe opinions list`.")))
}

fn shown(db: &Db, StoredOpinion { id, on, state, answers, .. }: StoredOpinion) -> Result<Opinion> {
    let is_open = state != OpinionState::Waiting;
    let answers = if is_open { answers } else { Vec::new() };
    let (method_id, table, field, about, subject, context, reasoning, proposed, question) = Default::default();
    let mut it =
        Opinion { id, state, method_id, table, field, about, subject, context, reasoning, proposed, question, answers };
    match on {
        On::Item { method, id } => {
            let Proposal { subject, context, reasoning, proposed, .. } = db.listed_proposal(id)?;
            (it.method_id, it.about) = (Some(method), is_open.then_some(id.0));
            (it.subject, it.context, it.reasoning, it.proposed) = (subject, context, reasoning, Some(proposed));
        }
        On::Cell { field, row } => {
            let Some(table) = db.table_with(field)? else { return Ok(it) };
            let Some((field, column)) = table.ai_columns().find(|(it, _)| it.id == field) else { return Ok(it) };
            it.context = db.row(&table, row)?.map(|row| row.named(&table, &column.source_fields));
            (it.table, it.field) = (Some(table.name.clone()), Some(field.name.clone()));
            (it.about, it.question) = (is_open.then_some(row.0), Some(column.question.clone()));
        }
    }
    Ok(it)
}

pub fn count_opinions(cx: &Context, db: &Db) -> Result<u64> {
    match cx.actor.check(Need::Reviewer, "") {
        Ok(()) => Ok(db.opinions(&cx.actor, None, Paging::default().slice()?)?.items.len() as u64),
        Err(_) => Ok(0),
    }
}

/// What waits for the caller, oldest first: work to give a second opinion on, and disagreements to settle.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListOpinions {
    /// All that have this state instead. Of those that wait, only the ones that the caller can answer.
    pub state: Option<OpinionState>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListOpinions {
    type Reply = Page<Opinion>;
    const ABOUT: About = About::new("opinions.list", Need::Reviewer, "read second opinions").is_read(true);

    fn run(self, cx: &Context) -> Result<Page<Opinion>> {
        cx.read(|db| {
            db.opinions(&cx.actor, self.state, self.paging.slice()?)?.load(|id| id.0, |id| shown(db, stored(db, id)?))
        })
    }
}

/// Checks an answer. Returns it as it is stored, and its label. `None` approves an item as it was proposed.
fn checked(cx: &Context, db: &Db, on: &On, value: Option<Json>) -> Result<(Json, i64)> {
    match on {
        On::Item { method, id } => {
            let (method, Proposal { subject, proposed, .. }) = (cx.manifest.method(method)?, db.listed_proposal(*id)?);
            let value = value.unwrap_or_else(|| proposed.clone());
            if !value.is_null() {
                method.admit(&value)?;
                method.check_subject_kept(subject.as_ref(), &proposed, &value)?;
            }
            let label = item_label(&method, &proposed, &value);
            Ok((value, label))
        }
        On::Cell { field, .. } => {
            let fields = db.table_with(*field)?.into_iter().flat_map(|table| table.fields);
            let (Some(field), Some(value)) = (fields.into_iter().find(|it| it.id == *field), value) else {
                return Err(Error::invalid("This is about a cell. Give its value, or say that no option fits."));
            };
            let value = if value.is_null() && field.kind == Kind::Tags { Json::Array(Vec::new()) } else { value };
            let value = field.read(field.store(&value)?.as_deref());
            let label = label(&value.canonical());
            Ok((value, label))
        }
    }
}

/// Answers work that a colleague has decided. It changes nothing, but is counted, and may raise a disagreement.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct GiveOpinion {
    /// The second opinion's id.
    pub id: OpinionId,
    /// The input to run, or the cell's value. `null` dismisses, or says that no option fits. If it is left out, an item
    /// is approved as it was proposed.
    #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
}

impl Operation for GiveOpinion {
    type Reply = Opinion;
    const ABOUT: About = About::new("opinions.give", Need::Reviewer, "give a second opinion");

    fn run(self, cx: &Context) -> Result<Opinion> {
        cx.write(Topic::Queue, |db| {
            let (mut it, by) = (stored(db, self.id)?, cx.actor.name.clone());
            if let Some(second) = it.answers.get(1) {
                return Err(Error::conflict(format!("{} has given second opinion {} already.", second.by, it.id)));
            }
            if it.involved.contains(&by) {
                return Err(Error::forbidden(format!("{by} had a part in this work. Leave it to a colleague.")));
            }
            let (value, label) = checked(cx, db, &it.on, self.value)?;
            it.state = if it.labels == [label] { OpinionState::Agreed } else { OpinionState::Disagreed };
            it.labels.push(label);
            it.involved.push(by.clone());
            it.answers.push(OpinionAnswer { by, at: cx.now(), value });
            db.save_opinion(&it)?;
            shown(db, it)
        })
    }
}

/// Says what is right, where two people disagree. A cell gets that value. What an item's method did stays done.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct SettleOpinion {
    /// The second opinion's id.
    pub id: OpinionId,
    /// Takes the answer of this one of the two reviewers.
    pub with: Option<String>,
    /// Or else another answer, as for a second opinion.
    #[serde(default, deserialize_with = "Json::present", skip_serializing_if = "Option::is_none")]
    pub value: Option<Json>,
}

impl Operation for SettleOpinion {
    type Reply = Opinion;
    const ABOUT: About = About::new("opinions.settle", Need::Reviewer, "settle a disagreement");

    fn audit(&self) -> Option<String> {
        Some(format!("settled the disagreement {}", self.id))
    }

    fn run(self, cx: &Context) -> Result<Opinion> {
        cx.write(Topic::Queue, |db| {
            let (mut it, by) = (stored(db, self.id)?, cx.actor.name.clone());
            if it.state != OpinionState::Disagreed {
                return Err(Error::conflict(format!(
                    "Second opinion {} is {}, so there is nothing to settle.",
                    it.id, it.state
                )));
            }
            if it.involved.contains(&by) && !cx.actor.has_role(ADMIN) {
                return Err(Error::forbidden(format!(
                    "{by} had a part in this. It takes a third person, or an admin."
                )));
            }
            let sided = it.answers.iter().find(|answer| Some(&answer.by) == self.with.as_ref());
            let value = match (sided, &self.with, self.value) {
                (Some(answer), _, None) => answer.value.clone(),
                (_, None, value @ Some(_)) => checked(cx, db, &it.on, value)?.0,
                _ => {
                    let names: Vec<&str> = it.answers.iter().map(|answer| answer.by.as_str()).collect();
                    return Err(Error::invalid(format!(
                        "Side with {}, or give a value of your own.",
                        names.join(" or ")
                    )));
                }
            };
            if let On::Cell { field, row } = it.on {
                columns::correct_cell(cx, db, field, row, &value)?;
            }
            it.state = OpinionState::Settled;
            it.answers.push(OpinionAnswer { by, at: cx.now(), value });
            db.save_opinion(&it)?;
            shown(db, it)
        })
    }
}
