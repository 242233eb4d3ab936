//! The changes of a proposal's state. Only withholding a verdict after a restore is done in SQL (`store/withheld.rs`).

use super::auto_approval::WrongMark;
use super::method::{Method, MethodKind};
use super::proposal::{Action, Intent, Mode, Proposal, Resolution, State, Status, Verdict};
use crate::domain::actor::Actor;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::team::rule::Priority;
use crate::domain::time::Timestamp;

impl Proposal {
    /// Keeps `input` as the reviewer's edit, if it differs from what was proposed.
    pub fn edit(&mut self, method: &Method, input: &Json) {
        self.state.edited = method.difference(&self.proposed, input).map(|_| input.clone());
    }

    /// Stores a decision that the engine `owner` is to carry out at `due`, when its undo window ends.
    pub fn schedule(&mut self, intent: Intent, owner: &str, due: Timestamp) {
        self.state.status = Some(Status::Scheduled);
        self.state.intent = Some(intent);
        self.state.lease = Some((owner.to_owned(), due));
    }

    /// Takes a scheduled decision back. Returns the reviewer's edit, for them to keep as a draft.
    pub fn undo(&mut self) -> Option<Json> {
        let approval = self.state.intent.as_ref().filter(|intent| intent.action == Action::Approve);
        let reviewer = approval.map(|intent| intent.actor.name.clone()).unwrap_or_default();
        self.reopen();
        self.retract(&reviewer)
    }

    /// Records one of several approvals. If it is of another input than those before, it voids them.
    pub fn vote(&mut self, method: &Method, by: &Actor, input: &Json, at: Timestamp) {
        if method.difference(self.current_input(), input).is_some() {
            self.state.teamwork.void(|_| true);
        }
        self.edit(method, input);
        self.state.teamwork.add(by, self.state.edited.clone(), at);
        self.state.assignee.take_if(|assignee| *assignee == by.name);
        self.state.error = None;
    }

    /// Takes a reviewer's approval back. Returns the edit, unless a colleague's approval of it still stands.
    pub fn retract(&mut self, reviewer: &str) -> Option<Json> {
        self.state.teamwork.remove(reviewer);
        self.state.edited.take_if(|_| self.state.teamwork.standing().next().is_none())
    }

    /// Voids the approval of someone who may no longer give it, and frees what was assigned to them.
    pub fn exclude(&mut self, reviewer: &str) {
        self.state.teamwork.void(|vote| vote.by == reviewer);
        self.state.edited.take_if(|_| self.state.teamwork.standing().next().is_none());
        self.state.assignee.take_if(|assignee| assignee == reviewer);
    }

    pub fn set_order(&mut self, priority: Priority, due: Option<Timestamp>, assignee: Option<String>) {
        (self.state.priority, self.state.due, self.state.assignee) = (priority, due, assignee);
    }

    /// Takes the place in the queue of an item that was returned for changes, and goes to the reviewer who returned it.
    pub fn revise(&mut self, earlier: &Self) {
        let State { priority, due, resolved_by, teamwork, .. } = earlier.state.clone();
        (self.first_id, self.is_control) = (earlier.first_id.or(Some(earlier.id)), false);
        (self.state.teamwork.revises, self.state.teamwork.round) = (Some(earlier.id), teamwork.round + 1);
        self.set_order(priority, due, resolved_by);
    }

    pub fn mark_revised(&mut self, by: ItemId) {
        self.state.teamwork.revised_by = Some(by);
    }

    /// Keeps it out of the queue, since its method is about to run with no person.
    pub fn auto_approve(&mut self, reason: String) {
        (self.state.status, self.state.notes) = (None, Some(reason));
    }

    /// Hands a person the work that failed with none.
    pub fn fall_back(&mut self) {
        (self.state.status, self.state.notes) = (Some(Status::Pending), None);
    }

    pub fn mark_wrong(&mut self, mark: Option<WrongMark>) {
        self.state.marked_wrong = mark;
    }

    /// Records that the method is about to run. `owner` names the run's lock, and the run is over by `until`.
    pub fn start(&mut self, intent: Intent, owner: &str, until: Timestamp) {
        self.state.status = self.state.status.map(|_| Status::Applying);
        self.state.intent = Some(intent);
        self.state.lease = Some((owner.to_owned(), until));
    }

    /// Makes it wait again, because its method refused the input. Returns any edit, with its reviewer.
    pub fn reject(&mut self, method: Option<&Method>, reason: &str) -> Option<(String, Json)> {
        let intent = self.state.intent.take();
        self.reopen();
        let Intent { action, input, actor, .. } = intent?;
        if action == Action::Commit && (self.mode == Mode::Approve || method.is_some_and(Method::falls_back)) {
            self.fall_back();
        }
        self.state.teamwork.remove(&actor.name);
        // A direct call that failed says nothing about the proposal that waited.
        if action == Action::Call && self.mode != Mode::Call {
            return None;
        }
        let differs = match method {
            Some(method) => method.difference(&self.proposed, &input).is_some(),
            None => !input.same(&self.proposed),
        };
        self.state.error = Some(reason.to_owned());
        if action != Action::Dismiss {
            self.state.edited = (differs && action == Action::Approve).then_some(input);
        }
        Some((actor.name, self.state.edited.clone()?))
    }

    /// Ends it without its method having run.
    pub fn close(&mut self, resolution: Resolution, verdict: Option<Verdict>, by: Option<&str>, at: Timestamp) {
        let verdict = if self.is_placeholder() { Some(Verdict::Skip) } else { verdict };
        let state = &mut self.state;
        state.status = state.status.map(|_| match resolution {
            Resolution::Dismissed => Status::Dismissed,
            Resolution::Expired => Status::Expired,
            Resolution::Withdrawn => Status::Withdrawn,
            _ => Status::Superseded,
        });
        (state.intent, state.lease, state.warning) = (None, None, None);
        (state.resolution, state.verdict) = (Some(resolution), verdict.filter(|_| self.mode != Mode::Call));
        (state.resolved_by, state.resolved_at) = (by.map(str::to_owned), Some(at));
    }

    pub fn dismiss(&mut self, method: Option<&Method>, intent: Intent) {
        self.close(Resolution::Dismissed, Some(Verdict::Disagree), Some(&intent.actor.name), intent.at);
        (self.state.reason, self.state.edited, self.state.is_bulk) = (intent.reason, None, intent.is_bulk);
        self.state.teamwork.changes_requested = intent.asks_changes;
        self.state.unacked = method.is_some_and(|method| method.kind == MethodKind::CallerApplied);
    }

    /// Ends it because `method` ran as `intent` says, and grades it if a person was behind that.
    pub fn applied(&mut self, method: &Method, intent: &Intent, output: &Json) {
        let difference = method.difference(&self.proposed, &intent.input);
        let (status, verdict) = match difference {
            None => (Status::Approved, Verdict::Agree),
            Some(_) => (Status::Edited, Verdict::Disagree),
        };
        let resolution = match intent.action {
            Action::Commit => Resolution::Committed,
            Action::Call => Resolution::Called,
            _ if difference.is_some() => Resolution::Edited,
            _ => Resolution::Approved,
        };
        let by_person = intent.action != Action::Commit;
        self.close(resolution, by_person.then_some(verdict), Some(&intent.actor.name), intent.at);
        let state = &mut self.state;
        state.status = (state.status.is_some() || self.mode == Mode::Approve).then_some(status);
        state.edited = (state.status == Some(Status::Edited)).then(|| intent.input.clone());
        state.edited_fields = difference.filter(|_| state.edited.is_some()).unwrap_or_default();
        state.actual = (by_person && self.mode != Mode::Call).then(|| intent.input.clone());
        state.final_input = Some(method.with_defaults(&intent.input));
        (state.output, state.is_bulk) = (Some(output.clone()), intent.is_bulk);
        state.unacked = state.status.is_some() && method.kind == MethodKind::CallerApplied;
        if state.status.is_some() {
            state.error = None;
        }
    }

    /// Takes the intent back, so that the proposal waits again.
    pub fn reopen(&mut self) {
        (self.state.intent, self.state.lease) = (None, None);
        self.state.status = self.state.status.map(|_| Status::Pending);
    }

    /// The intent stays, for a person to run again or mark done.
    pub fn interrupt(&mut self, why: String) {
        (self.state.status, self.state.lease, self.state.error) = (Some(Status::Interrupted), None, Some(why));
    }

    /// Interrupts a waiting item with a decision that was lost to a restore.
    pub fn interrupt_with(&mut self, intent: Intent, why: String) {
        self.state.intent = Some(intent);
        self.interrupt(why);
    }

    /// Ends it because `method` ran for the same work instead. It is graded if a person was behind that.
    pub fn lose_to_rival(&mut self, method: &Method, intent: &Intent) {
        let verdict = if self.proposed.is_null() { Verdict::Agree } else { Verdict::Disagree };
        let by_person = intent.action != Action::Commit;
        self.close(Resolution::Superseded, by_person.then_some(verdict), Some(&intent.actor.name), intent.at);
        self.note(format!("{} ran for the same work instead.", method.id));
    }

    /// After [`applied`](Self::applied): it keeps its grade, but its proposer is not told to go ahead.
    pub fn mark_duplicate(&mut self) {
        self.state.status = Some(Status::Superseded);
        self.state.unacked = false;
        self.state.edited = None;
        self.state.edited_fields.clear();
    }

    /// Takes a jewel's own grade in place of the default one.
    pub fn grade(&mut self, verdict: Option<Verdict>, notes: Option<String>) {
        self.state.verdict = if self.is_placeholder() { Some(Verdict::Skip) } else { verdict };
        self.state.notes = notes.or(self.state.notes.take());
    }

    /// Records that its proposer has the verdict, and any failure to act on it. Returns whether it had a warning.
    pub fn acknowledge(&mut self, failure: Option<String>) -> bool {
        self.state.unacked = false;
        self.state.ack_error = failure;
        self.state.warning.take().is_some()
    }

    /// Its verdict is no longer handed to its proposer. Returns whether it was unacknowledged.
    pub fn waive_acknowledgement(&mut self) -> bool {
        std::mem::take(&mut self.state.unacked)
    }

    /// Shows it as expired if it has waited past its time, although that is not stored yet.
    pub fn show_as_of(&mut self, now: Timestamp) {
        if self.is_waiting() && self.expires_at <= now {
            self.state.status = Some(Status::Expired);
        }
    }

    /// Says why the same work may have been done already.
    pub fn warn(&mut self, warning: &str) {
        self.state.warning = Some(warning.to_owned());
    }

    /// Says why its jewel failed, or why its method may not run.
    pub fn set_error(&mut self, error: String) {
        self.state.error = Some(error);
    }

    pub fn note(&mut self, notes: String) {
        self.state.notes = Some(notes);
    }
}
