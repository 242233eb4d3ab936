//! `restore` and `withheld …`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::Globals;
use super::arguments::PagingArgs;
use crate::domain::error::Result;
use crate::domain::queue::withheld::WithheldKind;
use crate::domain::text::words;
use crate::engine::admin::{DiscardWithheld, ListWithheld, ReleaseWithheld};
use crate::engine::backup::{self, Doubts, Restored};
use crate::sys::Partial;

#[derive(Args)]
pub struct Restore {
    /// What `loupe backup` made
    dir: PathBuf,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    restored: String,
    replaced: Option<String>,
    has_checksums: bool,
    #[serde(flatten)]
    doubts: Doubts,
}

impl Restore {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let owner = globals.folder_owner()?;
        Partial::remove_on_signals();
        let Restored { replaced, has_checksums, doubts } = backup::restore(&globals.root(), &self.dir, &owner)?;
        let replaced = replaced.map(|folder| folder.display().to_string());
        let report = Report { restored: self.dir.display().to_string(), replaced, has_checksums, doubts };
        globals.output().emit(&report, |_| report.lines().join("\n"))
    }
}

impl Report {
    fn lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Restored {}.", self.restored)];
        lines.extend(self.replaced.iter().map(|folder| format!("The database that it replaced is in {folder}.")));
        if !self.has_checksums {
            lines.push("It had no checksums. Its structure is sound, but a changed letter would not show.".into());
        }
        let sections = self.sections();
        if !sections.is_empty() {
            lines.push("\nThese may have happened since the backup. None happens again without a person.".into());
            lines.extend(sections);
        }
        lines.push("\nTokens that were revoked after the backup work again. Revoke them again.".into());
        if self.doubts.later_keys.is_none() {
            lines.push(
                "The idempotency keys that were used after the backup are unknown, so a program that\n\
                 sends old work again at `auto` has it done twice."
                    .into(),
            );
        }
        lines
    }

    /// For each kind that there is any of: how many, which, and what to do.
    fn sections(&self) -> Vec<String> {
        let doubts = &self.doubts;
        let mut sections = Vec::new();
        let mut add = |heading: &str, names: Vec<String>, next: &str| {
            if !names.is_empty() {
                let count = words::thousands(names.len() as u64);
                sections.push(format!("\n{heading} ({count}): {}\n  {next}", words::some_of(&names)));
            }
        };
        let withheld = |kind| {
            let entries = doubts.withheld.iter().filter(|entry| entry.kind == kind);
            names(&entries.map(|entry| entry.about.unwrap_or_default()).collect::<Vec<_>>())
        };
        let rows = doubts.triggers.iter().map(|rows| format!("{} {}-{}", rows.table, rows.first_row, rows.last_row));
        add(
            "Items that ran, or may have",
            names(&doubts.interrupted),
            "Settle each one: loupe queue list --status interrupted",
        );
        add("Items that wait again", names(&doubts.waiting), "Each has a warning. Check before you approve it.");
        add(
            "Rows that waited for a jewel",
            rows.collect(),
            "Their proposals go to the queue with a warning, at `auto` too.",
        );
        add(
            "Verdicts that were not acknowledged",
            withheld(WithheldKind::Verdict),
            "Release or discard them: loupe withheld list",
        );
        add(
            "Webhook messages, by item or card",
            withheld(WithheldKind::Delivery),
            "Release or discard them: loupe withheld list",
        );
        add(
            "Cards that were allowed",
            names(&doubts.closed_cards),
            "They are closed. The same call raises a new card.",
        );
        add("Cards that wait again", names(&doubts.waiting_cards), "Each has a warning. Check before you allow it.");
        if let Some(keys) = doubts.later_keys.filter(|keys| *keys > 0) {
            sections.push(format!(
                "\nIdempotency keys that were used later ({})\n  A repeat goes to the queue with a warning, at `auto` too.",
                words::thousands(keys as u64)
            ));
        }
        sections
    }
}

fn names(ids: &[impl ToString]) -> Vec<String> {
    ids.iter().map(ToString::to_string).collect()
}

#[derive(Subcommand)]
pub enum Withheld {
    /// List what is held back, oldest first
    List {
        /// Only this kind: verdict or delivery
        #[arg(long)]
        kind: Option<WithheldKind>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// They were not acted on: hand the verdicts to their proposers, and send the messages
    Release(Chosen),
    /// They were acted on: count the verdicts as acknowledged, and drop the messages
    Discard(Chosen),
}

#[derive(Args)]
pub struct Chosen {
    /// From `withheld list`
    #[arg(value_name = "ID", required_unless_present = "all")]
    ids: Vec<i64>,
    /// Everything of one kind: verdict or delivery
    #[arg(long, value_name = "KIND", conflicts_with = "ids")]
    all: Option<WithheldKind>,
}

impl Withheld {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let (done, verb) = match self {
            Self::List { kind, paging } => {
                let page = session.run(ListWithheld { kind, paging: paging.into() })?;
                return out.list(&page, &["id", "kind", "item or card=about", "summary"], "Nothing is held back.");
            }
            Self::Release(Chosen { ids, all }) => (session.run(ReleaseWithheld { ids, all })?, "Released"),
            Self::Discard(Chosen { ids, all }) => (session.run(DiscardWithheld { ids, all })?, "Discarded"),
        };
        out.say(&done, format!("{verb} {}.", words::thousands(done.affected)))
    }
}
