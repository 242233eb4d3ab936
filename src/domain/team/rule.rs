//! A method's `[[methods.rules]]`, and what they ask of one item.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::{Actor, Need};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Proposal;
use crate::domain::tables::filter::Filter;
use crate::domain::text::words;
use crate::domain::time::Span;

names! {
    /// How soon an item should be looked at.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum Priority {
        Low = "low",
        #[default]
        Normal = "normal",
        High = "high",
        Urgent = "urgent",
    }
}

impl Priority {
    /// Its place in the queue's order, where normal is 0.
    pub(crate) fn rank(self) -> i64 {
        Self::Normal as i64 - self as i64
    }

    pub(crate) fn of_rank(rank: i64) -> Self {
        Self::ALL.iter().copied().find(|priority| priority.rank() == rank).unwrap_or_default()
    }
}

/// What is asked of the items whose input matches.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rule {
    /// An input matches unless it is sure not to, so a missing field or one of another type matches. `None` matches all.
    pub when: Option<Filter>,
    /// How many people have to approve. None of them may be the proposer.
    pub approvals: Option<u32>,
    /// Whoever approves or dismisses it has to have one of these.
    pub roles: Vec<String>,
    /// The item's priority, unless it has a higher one.
    pub priority: Option<Priority>,
    /// How long after it is proposed it is due.
    pub due: Option<Span>,
    /// The reviewer that it is meant for.
    pub assignee: Option<String>,
}

impl Rule {
    /// Whether it is about who decides, and not only about the order.
    pub(crate) fn binds(&self) -> bool {
        self.approvals.is_some() || !self.roles.is_empty()
    }
}

/// The rules that match any of some inputs.
pub struct Demand<'a> {
    method: &'a Method,
    rules: Vec<&'a Rule>,
}

impl<'a> Demand<'a> {
    pub fn of(method: &'a Method, inputs: &[&Json]) -> Self {
        let matches = |rule: &&Rule| {
            let holds = |when: &Filter| inputs.iter().any(|it| when.holds_of(&method.with_defaults(it)) != Some(false));
            rule.when.as_ref().is_none_or(holds)
        };
        Self { method, rules: method.rules.iter().filter(matches).collect() }
    }

    /// On the proposed input, and on the edit that colleagues have approved.
    pub fn on(method: &'a Method, proposal: &Proposal) -> Self {
        Self::of(method, &[&proposal.proposed, proposal.current_input()])
    }

    /// Whether the work has to go through the queue.
    pub fn binds(&self) -> bool {
        self.rules.iter().any(|rule| rule.binds())
    }

    pub fn approvals(&self) -> u32 {
        self.rules.iter().filter_map(|rule| rule.approvals).max().unwrap_or(1)
    }

    fn excludes_proposer(&self) -> bool {
        self.rules.iter().any(|rule| rule.approvals.is_some())
    }

    pub fn priority(&self) -> Option<Priority> {
        self.rules.iter().filter_map(|rule| rule.priority).max()
    }

    pub fn due(&self) -> Option<Span> {
        self.rules.iter().filter_map(|rule| rule.due).min()
    }

    pub fn assignee(&self) -> Option<&String> {
        self.rules.iter().find_map(|rule| rule.assignee.as_ref())
    }

    /// `doing` completes "… cannot".
    pub fn check_roles(&self, actor: &Actor, doing: &str) -> Result<()> {
        let is_lacking = |rule: &&&Rule| !rule.roles.is_empty() && !rule.roles.iter().any(|role| actor.has_role(role));
        self.rules.iter().find(is_lacking).map_or(Ok(()), |rule| {
            Err(Error::forbidden(format!(
                "{} cannot {doing}: a rule of {} asks for the role {}. Leave it to someone who has it.",
                actor.name,
                self.method.id,
                rule.roles.join(" or ")
            )))
        })
    }

    /// Whether the actor's approval of a proposal by `proposer` would count.
    pub fn check_approver(&self, actor: &Actor, proposer: &str) -> Result<()> {
        actor.check(Need::Reviewer, "approve an item")?;
        self.method.check_roles(actor)?;
        self.check_roles(actor, "approve this")?;
        if actor.name == proposer && (self.excludes_proposer() || !self.method.self_approval) {
            return Err(Error::forbidden(format!("{proposer} proposed this, so someone else has to approve it.")));
        }
        Ok(())
    }

    /// The same, for the item as it is, which they must not have approved already.
    pub fn check_next_approver(&self, actor: &Actor, proposal: &Proposal) -> Result<()> {
        self.check_approver(actor, &proposal.proposed_by)?;
        if self.counted(proposal) < self.approvals() && proposal.state.teamwork.standing().any(|it| it.by == actor.name)
        {
            return Err(Error::conflict(format!(
                "{} has approved this already. It waits for someone else.",
                actor.name
            )));
        }
        Ok(())
    }

    /// How many of the standing approvals meet the rules as they are now.
    pub fn counted(&self, proposal: &Proposal) -> u32 {
        let votes = proposal.state.teamwork.standing();
        votes.filter(|vote| self.check_approver(&vote.giver(), &proposal.proposed_by).is_ok()).count() as u32
    }

    /// Refuses a direct call that the rules send through the queue.
    pub fn check_call(&self, actor: &Actor) -> Result<()> {
        if self.excludes_proposer() || (self.binds() && !actor.is_person()) {
            let (id, approvals) = (&self.method.id, words::count(self.approvals().into(), "approval"));
            return Err(Error::forbidden(format!(
                "A rule of {id} asks for {approvals} of this, so it cannot be called directly. Propose it: loupe submit {id}"
            )));
        }
        self.check_roles(actor, "call it with this input")
    }
}
