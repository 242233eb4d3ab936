//! `queue …`.

use std::io::IsTerminal;

use clap::Subcommand;

use super::Globals;
use super::arguments::{PagingArgs, optional_json};
use super::output::{Exit, Output, note};
use crate::domain::error::{Error, Result};
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::page::Page;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::domain::team::rule::Priority;
use crate::domain::text::{safe, words};
use crate::domain::time::Span;
use crate::engine::queue::BulkAction;
use crate::engine::{Session, ledger, queue};

#[derive(Subcommand)]
pub enum Queue {
    /// List the pending items, by priority, due time and age
    List {
        /// Only this method's
        #[arg(long)]
        method: Option<String>,
        /// Those with another status, such as approved, edited, dismissed, expired or interrupted
        #[arg(long)]
        status: Option<Status>,
        /// Every resolved item, the latest first
        #[arg(long, conflicts_with_all = ["status", "unacked"])]
        resolved: bool,
        /// The verdicts that their proposer has not acknowledged
        #[arg(long)]
        unacked: bool,
        /// Those that their proposer could not act on, until `queue done` says that someone has seen it
        #[arg(long, conflicts_with_all = ["status", "resolved", "unacked"])]
        failed: bool,
        /// Only those that are assigned to you
        #[arg(long)]
        mine: bool,
        /// Only those that contain this text
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Show an item
    Show {
        id: ItemId,
        /// Wait for its verdict, as `submit --wait` does
        #[arg(long)]
        wait: bool,
        /// Give up waiting after this long, as in 10m
        #[arg(long, requires = "wait", value_name = "TIME")]
        timeout: Option<Span>,
    },
    /// List the past decisions that are most like an item
    Similar { id: ItemId },
    /// Apply an item's method as yourself, or give one of the approvals that it takes
    Approve {
        /// Several are decided in bulk, each by itself
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// The whole edited input. Without it, the method runs with what was proposed
        #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
        input: Option<String>,
    },
    /// End an item without running its method
    Dismiss {
        /// Several are decided in bulk, each by itself
        #[arg(required = true, value_name = "ID")]
        ids: Vec<ItemId>,
        /// Why. The proposer receives it
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
    },
    /// Ask an item's proposer for changes. It ends as a dismissal, and `submit --revises` answers it
    Return {
        id: ItemId,
        /// What should change
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        comment: String,
    },
    /// Change whom a pending item is meant for, its priority or its due time
    Assign {
        id: ItemId,
        /// A reviewer's name, me, or none
        assignee: Option<String>,
        /// low, normal, high or urgent
        #[arg(long)]
        priority: Option<Priority>,
        /// A time from now such as 4h, a date, a date with a time, or none
        #[arg(long, value_name = "TIME")]
        due: Option<String>,
    },
    /// Take back your approval of an item that waits for more
    Undo { id: ItemId },
    /// Take back a pending item that you proposed
    Withdraw { id: ItemId },
    /// Say that you have acted on the verdict of a caller-applied method
    Ack {
        id: ItemId,
        /// Say instead why you could not. It waits under Cards until a reviewer has seen it
        #[arg(long, value_name = "REASON", allow_hyphen_values = true)]
        failed: Option<String>,
    },
    /// Run an interrupted item's method again, with the same LOUPE_CALL_ID
    Rerun { id: ItemId },
    /// Record that an interrupted item did take effect, or that you have seen a proposer's failure
    Done { id: ItemId },
    /// Say that an auto-approved item was wrong. What its method did stays done
    Wrong {
        id: ItemId,
        /// What was wrong
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        reason: Option<String>,
        /// What the input should have been, for the gate to learn from
        #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
        input: Option<String>,
        /// Take the mark off again
        #[arg(long, conflicts_with_all = ["reason", "input"])]
        undo: bool,
    },
}

impl Queue {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (globals.session()?, globals.output());
        let item = match self {
            Self::List { method, status, resolved, unacked, failed, mine, search, paging } => {
                let waiting = !resolved && !unacked && !failed && status.is_none() && search.is_none() && !mine;
                let page = session.run(
                    queue::ListItems { method, status, resolved, unacked, search, paging: paging.into() }
                        .with(queue::QueueOptions { mine, failed }),
                )?;
                let has = |is_so: fn(&Item) -> bool| page.items.iter().any(is_so);
                let more = [
                    ("priority", has(|item| item.priority != Priority::Normal)),
                    ("due", has(|item| item.due.is_some())),
                    ("assignee", has(|item| item.assignee.is_some())),
                    ("takes=approvalsNeeded", has(|item| item.approvals_needed > Some(1))),
                ];
                let more = more.into_iter().filter(|(_, is_used)| *is_used).map(|(column, _)| column);
                let columns = ["id", "method=methodId", "status"].into_iter().chain(more);
                let columns: Vec<&str> = columns.chain(["subject", "proposer=proposedBy", "proposed"]).collect();
                out.list(&page, &columns, if waiting { "Nothing waits." } else { "No item matches." })?;
                let warned = page.items.iter().filter(|item| item.status == Status::Pending && item.warning.is_some());
                let warned: Vec<String> = warned.map(|item| item.id.to_string()).collect();
                if !out.json && !warned.is_empty() {
                    note(format!("Check first, since the work may have been done already: {}", words::some_of(warned)));
                }
                return Ok(Exit::Done);
            }
            Self::Show { id, wait: true, timeout } => return wait(globals, &session, id, timeout),
            Self::Show { id, .. } => return out.record(&session.run(queue::ShowItem { id })?).map(|()| Exit::Done),
            Self::Similar { id } => {
                let columns = [
                    "id=pair.id",
                    "resolution=pair.resolution",
                    "proposed=pair.proposed",
                    "actual=pair.actual",
                    "reason=pair.reason",
                ];
                let page = session.run(ledger::ListSimilar { id })?;
                return out.list(&page, &columns, "No past decision is like it.").map(|()| Exit::Done);
            }
            Self::Approve { ids, input: Some(_) } if ids.len() > 1 => {
                Err(Error::invalid("An edit is for one item. Name one, or leave --input out."))
            }
            Self::Approve { ids, .. } if ids.len() > 1 => return decide_many(&session, out, ids, BulkAction::Approve),
            Self::Dismiss { ids, reason } if ids.len() > 1 => {
                return decide_many(&session, out, ids, BulkAction::Dismiss { reason });
            }
            Self::Approve { ids, input } => {
                let input = optional_json("--input", input.as_ref())?;
                session.run(queue::Approve { id: ids[0], input, ..Default::default() })
            }
            Self::Dismiss { ids, reason } => session.run(queue::Dismiss { id: ids[0], reason, ..Default::default() }),
            Self::Return { id, comment } => session.run(queue::RequestChanges { id, comment, ..Default::default() }),
            Self::Assign { id, assignee, priority, due } => session.run(queue::Assign { id, assignee, priority, due }),
            Self::Undo { id } => session.run(queue::UndoResolution { id }),
            Self::Withdraw { id } => session.run(queue::Withdraw { id }),
            Self::Ack { id, failed } => session.run(queue::Acknowledge { id, failed }),
            Self::Rerun { id } => session.run(queue::Rerun { id }),
            Self::Done { id } => session.run(queue::MarkDone { id }),
            Self::Wrong { id, reason, input, undo } => {
                let item = session.run(queue::MarkWrong {
                    id,
                    reason,
                    input: optional_json("--input", input.as_ref())?,
                    undo,
                })?;
                let now = if undo {
                    "is no longer marked as wrong."
                } else {
                    "is marked as wrong. What its method did is not undone."
                };
                return out.say(&item, format!("Item {id} {now}")).map(|()| Exit::Done);
            }
        };
        let item = item?;
        out.say(&item, sentence(&item)).map(|()| Exit::Done)
    }
}

fn sentence(item: &Item) -> String {
    let output =
        item.output.as_ref().filter(|output| !output.is_null()).map(|output| format!(" Its output: {}", output.text()));
    let state = if item.changes_requested { "returned for changes" } else { item.status.as_str() };
    let wanted = item.wanted(None).filter(|_| item.status == Status::Pending).map(|wanted| format!(" {wanted}"));
    let failure = item.ack_error.as_ref().map(|why| format!(" Acting on it failed: {why}"));
    format!("Item {} ({}) is {state}.{}", item.id, item.method_id, failure.or(output).or(wanted).unwrap_or_default())
}

/// Prints a list of each item or its error, and fails if any did.
fn decide_many(session: &Session, out: Output, ids: Vec<ItemId>, action: BulkAction) -> Result<Exit> {
    let results = queue::decide_in_bulk(session, ids.into_iter().map(|id| (id, None)), &action, None);
    let listed = results.iter().map(|(_, result)| result.as_ref().map_or_else(|error| Ok(error.body()), Json::of));
    let line = |(id, result): &(ItemId, Result<Item>)| {
        result.as_ref().map_or_else(|error| format!("Item {id} failed: {error}"), sentence)
    };
    let lines: Vec<String> = results.iter().map(line).map(|line| safe::line(&line)).collect();
    out.emit(&Page::whole(listed.collect::<Result<_>>()?), |_| lines.join("\n"))?;
    Ok(if results.iter().all(|(_, result)| result.is_ok()) { Exit::Done } else { Exit::Failed })
}

/// Prints the item once it has ended, or as it stands when the time is up.
pub fn wait(globals: &Globals, session: &Session, id: ItemId, timeout: Option<Span>) -> Result<Exit> {
    if std::io::stderr().is_terminal() && session.run(queue::ShowItem { id }).is_ok_and(|item| !item.status.is_end()) {
        note(format!("Item {id} waits for a reviewer. `loupe` in another terminal opens the queue."));
    }
    let item = session.wait(queue::ShowItem { id }, timeout.map(|timeout| timeout.0))?;
    globals.output().record(&item)?;
    Ok(match item.status {
        // Only a verdict that a restore holds back has a warning. A script must not act on it again.
        Status::Approved | Status::Edited if item.warning.is_some() => {
            note("This verdict may have been acted on already. An admin settles that: loupe withheld list");
            Exit::Failed
        }
        Status::Approved | Status::Edited => Exit::Done,
        Status::Dismissed if item.changes_requested => {
            note(format!(
                "A reviewer asks for changes. Answer with: loupe submit {} --revises {id} --input …",
                item.method_id
            ));
            Exit::SaidNo
        }
        Status::Dismissed => Exit::SaidNo,
        Status::Expired => Exit::NoAnswer,
        Status::Superseded | Status::Withdrawn | Status::Interrupted => Exit::Failed,
        Status::Pending | Status::Scheduled | Status::Applying => {
            note(format!("No verdict in time. The item is still in the queue: loupe queue show {id} --wait"));
            Exit::NoAnswer
        }
    })
}
