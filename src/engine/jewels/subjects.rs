//! Subjects on a method that has a jewel, whose projection takes the place of the manifest's `subject`.

use super::jewel_run::JewelRun;
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::queue::jewel::{JewelError, Phase, picked};
use crate::domain::queue::method::{self, Method};
use crate::domain::time::Span;
use crate::engine::Context;
use crate::engine::handle::Core;
use crate::store::Db;

/// A reviewer waits for the check of an edit, so a jewel gets little time for it.
const EDIT_CHECK: Span = Span::seconds(1);

/// Finds the subjects of ready-made proposals.
pub struct Subjects<'a>(&'a Method, Option<JewelRun<'a>>);

impl<'a> Subjects<'a> {
    pub fn of(core: &'a Core, method: &'a Method) -> Self {
        Self(method, JewelRun::of(core, method, None).ok())
    }

    /// One that is `stated` must agree with the input.
    pub fn find(&mut self, input: &Json, stated: Option<&Json>) -> Result<Option<Json>> {
        let Some(jewel) = self.1.as_mut().filter(|_| !input.is_null()) else { return self.0.subject_of(input, stated) };
        let projected = jewel.project(input).map_err(|thrown| {
            Error::invalid(
                JewelError { phase: Phase::Subject, message: thrown.message, stack: thrown.stack }.to_string(),
            )
        })?;
        method::agreed_subject(Some(projected), stated)
    }
}

/// The subject of a person's call, as far as it can be told without running the jewel, which a person never waits
/// for. A projection that does more than pick fields finds its proposals afterwards.
pub fn waiting_subject(db: &Db, method: &Method, input: &Json) -> Result<Option<Json>> {
    Ok(db.some_subject(&method.id)?.and_then(|shape| picked(&method.with_defaults(input), &shape)))
}

/// Refuses an edit that moves a subject which the jewel computes. One that is only picked is a set of locked fields.
pub fn check_subject_kept(cx: &Context, id: ItemId, edit: &Json) -> Result<()> {
    let Some(proposal) = cx.read(|db| db.proposal(id))? else { return Ok(()) };
    let is_computed = |subject: &&Json| picked(&proposal.proposed, subject).is_none_or(|picked| !picked.same(subject));
    let subject = proposal.subject.as_ref().filter(is_computed).filter(|_| !edit.same(&proposal.proposed));
    let (Some(subject), Ok(method)) = (subject, cx.manifest.method(&proposal.method_id)) else { return Ok(()) };
    let Ok(mut jewel) = JewelRun::of(cx.core, &method, None) else { return Ok(()) };
    jewel.limit = EDIT_CHECK;
    match jewel.project(edit) {
        Ok(moved) if !moved.same(subject) => Err(Error::invalid(
            "This edit changes the subject of the item, which cannot be edited. Change it back, or dismiss the item.",
        )),
        _ => Ok(()),
    }
}
