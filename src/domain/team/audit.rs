//! One line of the audit.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::teamwork::Approval;
use crate::domain::json::Json;
use crate::domain::queue::proposal::{Proposal, Resolution};
use crate::domain::tables::table::Kind;
use crate::domain::time::Timestamp;

names! {
    /// What a decision was on. The audit has them in this order.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum AuditKind {
        /// An item of the queue, or a proposal that ran with no person.
        #[default]
        Item = "item",
        /// A review of an AI cell.
        Cell = "cell",
        /// A value that a person gave an AI cell by updating its row.
        CellWrite = "cell_write",
        Card = "card",
        /// A second opinion, with the settling of any disagreement.
        Opinion = "opinion",
    }
}

/// One decision.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AuditEntry {
    /// What it was on.
    pub kind: AuditKind,
    /// The id of the item, the review, the card or the second opinion.
    pub id: i64,
    /// When it was made.
    pub at: Timestamp,
    /// Who made it. `None` for an expiry, or a card that the judge let pass.
    pub by: Option<String>,
    /// As `approved`, `edited`, `returned`, `auto_approved`, `accepted`, `changed`, `denied` or `disagreed`.
    pub decision: String,
    /// The method's id, `table.column`, or a card's operation.
    pub on: String,
    /// An item's subject, or a cell's row.
    pub subject: Json,
    /// The proposer, or the agent of a card.
    pub proposed_by: Option<String>,
    /// The input, the suggestion, the held call, or the first person's answer.
    pub proposed: Json,
    /// What a person changed it to, or the second person's answer.
    pub edited: Json,
    /// What ran, was written, or was settled on.
    #[serde(rename = "final")]
    pub final_value: Json,
    /// The reason or the comment that was given.
    pub reason: Option<String>,
    /// Each approval of an item.
    pub approvals: Vec<Approval>,
    /// Those that were voided before it was decided.
    pub voided_approvals: Vec<Approval>,
    /// Who settled a disagreement.
    pub settled_by: Option<String>,
    /// It was decided together with others.
    pub bulk: bool,
}

impl AuditEntry {
    /// Its keys, in their order, as the columns of a file.
    #[rustfmt::skip]
    pub(crate) const COLUMNS: [(&str, Kind); 16] = [
        ("kind", Kind::Text), ("id", Kind::Number), ("at", Kind::Text), ("by", Kind::Text), ("decision", Kind::Text),
        ("on", Kind::Text), ("subject", Kind::Json), ("proposedBy", Kind::Text), ("proposed", Kind::Json),
        ("edited", Kind::Json), ("final", Kind::Json), ("reason", Kind::Text), ("approvals", Kind::Json),
        ("voidedApprovals", Kind::Json), ("settledBy", Kind::Text), ("bulk", Kind::Boolean),
    ];

    pub(crate) fn of_item(proposal: Proposal) -> Self {
        let (is_auto_approved, state) = (proposal.is_auto_approved(), proposal.state);
        let (at, mut approvals) = (state.resolved_at.unwrap_or_default(), state.teamwork.approvals(false));
        if approvals.is_empty() && matches!(state.resolution, Some(Resolution::Approved | Resolution::Edited)) {
            approvals.extend(state.resolved_by.clone().map(|by| Approval { by, at, edited: state.edited.clone() }));
        }
        let decision = match state.resolution {
            _ if state.teamwork.changes_requested => "returned",
            _ if is_auto_approved => "auto_approved",
            resolution => resolution.map_or("", Resolution::as_str),
        };
        Self {
            kind: AuditKind::Item,
            id: proposal.id.0,
            at,
            by: state.resolved_by,
            decision: decision.into(),
            on: proposal.method_id,
            subject: proposal.subject.into(),
            proposed_by: Some(proposal.proposed_by),
            proposed: proposal.proposed,
            edited: state.edited.into(),
            final_value: state.final_input.into(),
            reason: state.reason.or(state.marked_wrong.map(|mark| mark.words())),
            approvals,
            voided_approvals: state.teamwork.approvals(true),
            settled_by: None,
            bulk: state.is_bulk,
        }
    }

    pub(crate) fn involves(&self, name: &str) -> bool {
        let approvers = self.approvals.iter().chain(&self.voided_approvals).map(|approval| &approval.by);
        self.by.iter().chain(&self.settled_by).chain(approvers).any(|by| by == name)
    }
}
