//! An item in words, the same for the console, the page, the command line and notices.

use super::item::Item;
use super::proposal::Status;
use crate::domain::json::{Json, layout};
use crate::domain::team::rule::Priority;
use crate::domain::text::words;
use crate::domain::time::{Timestamp, age};

impl Item {
    /// As `ticket 4182`.
    pub(crate) fn subject_words(&self) -> String {
        let part = |(path, leaf): (_, &Json)| {
            format!("{} {}", layout::label(&path, ""), words::excerpt(&leaf.text())).trim_start().to_owned()
        };
        let parts = |subject: &Json| subject.leaves().into_iter().take(4).map(part).collect::<Vec<_>>().join(", ");
        self.subject.as_ref().map_or_else(|| format!("item {}", self.id), parts)
    }

    /// What has happened to it, or who other than `me` has it open.
    pub(crate) fn standing(&self, me: &str, now: Timestamp) -> Option<String> {
        let by = self.resolved_by.as_deref().unwrap_or("someone");
        let approvers =
            self.approvals.iter().map(|it| it.by.clone()).reduce(|a, b| format!("{a} and {b}")).unwrap_or(by.into());
        let when = self.resolved_at.map(|at| age(now, at));
        let when =
            when.map_or(String::new(), |age| if age == "now" { " just now".into() } else { format!(" {age} ago") });
        Some(match self.status {
            Status::Pending => format!("{} has this open.", self.claimed_by.as_ref().filter(|name| *name != me)?),
            Status::Scheduled | Status::Applying => format!("Decided by {by} just now."),
            Status::Approved if self.auto_approved.is_some() => format!("Auto-approved{when}."),
            Status::Approved => format!("Approved by {approvers}{when}."),
            Status::Edited => format!("Edited and approved by {approvers}{when}."),
            Status::Dismissed => format!(
                "{} by {by}{when}{}",
                if self.changes_requested { "Returned for changes" } else { "Dismissed" },
                self.reason.as_ref().map_or(".".into(), |reason| format!(": {reason}"))
            ),
            Status::Expired => format!("Expired{when}."),
            Status::Superseded => format!("Superseded{when}."),
            Status::Withdrawn => format!("Withdrawn by {by}{when}."),
            Status::Interrupted => format!("Interrupted while it ran for {by}. It may or may not have taken effect."),
        })
    }

    /// Its order, whom it is for, and its approvals, if there is anything to say. `me` is called "you".
    pub(crate) fn wanted(&self, me: Option<&str>) -> Option<String> {
        let name = |name: &String| if Some(name.as_str()) == me { "you".to_owned() } else { name.clone() };
        let order = [
            (self.priority != Priority::Normal).then(|| format!("{} priority", self.priority)),
            self.due.map(|due| format!("due {} UTC", due.format("%b %-d %H:%M"))),
            self.assignee.as_ref().map(|assignee| format!("for {}", name(assignee))),
        ];
        let order =
            order.into_iter().flatten().reduce(|all, more| format!("{all}, {more}")).map(|it| format!("It is {it}."));
        let approvers: Vec<String> = self.approvals.iter().map(|approval| name(&approval.by)).collect();
        let approvals = match (self.approvals_needed, &approvers[..]) {
            (Some(needed @ 2..), []) => Some(format!("It takes {needed} approvals, and has none yet.")),
            (_, []) => None,
            _ => Some(format!("Approved by {}; it takes {} more.", approvers.join(" and "), self.approvals_left())),
        };
        approvals.into_iter().chain(order).reduce(|all, more| format!("{all} {more}"))
    }

    /// Why `me` cannot approve it, or has to do so again.
    pub(crate) fn hindrances(&self, me: &str) -> Vec<&str> {
        let refusal = self.cannot_approve.as_deref().filter(|_| self.approvals.iter().all(|it| it.by != me));
        let is_voided = self.voided_approvals.iter().any(|it| it.by == me) && self.cannot_approve.is_none();
        let again = is_voided.then_some("It has changed since you approved it, so it needs your approval again.");
        refusal.into_iter().chain(again).collect()
    }
}
