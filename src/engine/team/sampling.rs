//! Drawing decided work for a second opinion, and what the answers show.

use std::ops::Range;

use crate::domain::error::Result;
use crate::domain::ids::{FieldId, OpinionId, RowId};
use crate::domain::json::Json;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::{Proposal, Resolution};
use crate::domain::tables::table::AiColumn;
use crate::domain::team::opinion::{On, OpinionAnswer, OpinionState, StoredOpinion, label};
use crate::domain::team::people::PeopleAgreement;
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::Db;

/// The same work always falls on the same side, so grading it again draws nothing new.
fn is_drawn(work: &str, share: f64) -> bool {
    (label(work).cast_unsigned() as f64) < share * 2f64.powi(64) || share >= 1.0
}

/// Two approvals agree if they would run the same input.
pub(super) fn item_label(method: &Method, proposed: &Json, value: &Json) -> i64 {
    label(&match value {
        Json::Null => "dismiss".into(),
        _ if method.difference(proposed, value).is_none() => "approve".into(),
        _ => format!("edit {}", method.with_defaults(value).canonical()),
    })
}

fn waiting(on: On, involved: Vec<String>, first: OpinionAnswer, label: i64) -> StoredOpinion {
    let (answers, labels) = (vec![first], vec![label]);
    StoredOpinion { id: OpinionId::default(), on, state: OpinionState::Waiting, involved, answers, labels }
}

/// Follows each transaction, for the items that it has decided.
pub fn consider_items(core: &Core, db: &Db) -> Result<()> {
    for (id, method) in db.ended() {
        let Some(method) = core.manifest().method(&method).ok().filter(|it| it.second_opinion > 0.0) else { continue };
        let Proposal { proposed, proposed_by, state, .. } = db.listed_proposal(id)?;
        let is_decided =
            matches!(state.resolution, Some(Resolution::Approved | Resolution::Edited | Resolution::Dismissed));
        let Some((by, at)) = state.resolved_by.zip(state.resolved_at).filter(|_| is_decided) else { continue };
        if is_drawn(&format!("{id} {}", at.0), method.second_opinion) {
            let voters = state.teamwork.votes.into_iter().map(|vote| vote.by);
            let (involved, value) =
                (voters.chain([by.clone(), proposed_by]).collect(), state.actual.unwrap_or_default());
            let (on, label) = (On::Item { method: method.id.clone(), id }, item_label(&method, &proposed, &value));
            db.add_opinion(&waiting(on, involved, OpinionAnswer { by, at, value }, label))?;
        }
    }
    Ok(())
}

pub fn consider_cell(
    cx: &Context,
    db: &Db,
    (field, row): (FieldId, RowId),
    column: &AiColumn,
    value: &Json,
) -> Result<()> {
    if !column.second_opinion.is_some_and(|share| is_drawn(&format!("{field} {row} {}", cx.now().0), share)) {
        return Ok(());
    }
    let first = OpinionAnswer { by: cx.actor.name.clone(), at: cx.now(), value: value.clone() };
    db.add_opinion(&waiting(On::Cell { field, row }, vec![cx.actor.name.clone()], first, label(&value.canonical())))
}

pub fn people_on_method(cx: &Context, db: &Db, id: &str, hours: &Range<i64>) -> Result<Option<PeopleAgreement>> {
    let allowed = cx.manifest.method(id).ok().map(|it| it.gate().map_or(1.0 - it.auto_bar, |gate| gate.max_error));
    Ok(PeopleAgreement::of(db.rated(Some(id), None, hours)?, allowed))
}

pub fn people_on_column(
    db: &Db,
    field: FieldId,
    column: &AiColumn,
    hours: &Range<i64>,
) -> Result<Option<PeopleAgreement>> {
    let allowed = column.goal.as_ref().map(|goal| goal.tolerance()).or(column.max_error);
    Ok(PeopleAgreement::of(db.rated(None, Some(field), hours)?, allowed))
}
