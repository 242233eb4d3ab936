//! The team's figures, saving the audit, and erasing.

use std::path::PathBuf;

use super::app::App;
use super::effects::{Lane, Part};
use super::paint::Tone;
use super::paint::fields::Entry;
use super::widgets::{Choice, Picker};
use crate::domain::error::Error;
use crate::domain::text::words::count;
use crate::domain::time::Span;
use crate::engine::Session;
use crate::engine::team::{Forget, ListAudit, ReportTeam, write_audit};
use crate::files::{Format, write_whole};

pub fn choose_report(app: &mut App, (name, window): (&'static str, Span)) {
    let choices = vec![
        Choice::new("the team's figures", "volume, waits, reviewers and time saved"),
        Choice::new("save the audit", "every decision, as a file"),
    ];
    app.pick(&format!("For the last {name}"), Picker::new(choices, false), move |app, (i, _)| match i {
        0 => show_figures(app, name, window),
        _ => save_audit(app, window),
    });
}

fn show_figures(app: &mut App, name: &'static str, window: Span) {
    app.tell("Counting…");
    let report = ReportTeam { since: Some(window.to_string()), ..ReportTeam::default() };
    app.ask(
        Lane::Read,
        |session| session.run(report),
        move |app, result| match result {
            Ok(report) => {
                app.notice = None;
                let entries = report.lines().into_iter().map(|(label, text)| Entry::new(label, text));
                app.page(&format!("The team, in the last {name}"), entries.collect());
            }
            Err(error) => app.fail(&error),
        },
    );
}

fn save_audit(app: &mut App, window: Span) {
    let hint = "A new .csv, .tsv, .json, .jsonl or .xlsx file, from the folder where loupe was started.";
    app.prompt("Save the audit", hint, "save", "audit.csv", move |app, path| {
        let (path, audit) =
            (PathBuf::from(path), ListAudit { since: Some(window.to_string()), ..ListAudit::default() });
        let job = move |session: &Session| {
            let format =
                Format::of_path(&path).ok_or_else(|| Error::invalid(format!("Name the file's kind. {hint}")))?;
            if path.exists() {
                return Err(Error::conflict(format!("{} exists already. Choose another name.", path.display())));
            }
            let decisions = write_whole(&path, |out| write_audit(session, audit, (format, false), out))?;
            Ok(format!("{} to {}", count(decisions, "decision"), path.display()))
        };
        app.ask(Lane::Slow, job, |app, result| match result {
            Ok(saved) => app.tell(Tone::Good.of("✓ Saved ").and(Tone::Plain, saved)),
            Err(error) => app.fail(&error),
        });
    });
}

/// Says what would go, and then asks.
pub fn forget(app: &mut App, part: Part, what: Forget) {
    let preview = what.clone();
    app.ask(
        Lane::Read,
        |session| session.run(preview),
        move |app, plan| match plan {
            Ok(plan) => app.confirm("Erase, for good", plan.words(), "erase it", move |app| {
                app.perform(part, Forget { confirm: true, ..what }, |app, _| {
                    app.no_undo("Erasing");
                    app.tell(Tone::Good.of("✓ Erased."));
                })
            }),
            Err(error) => app.fail(&error),
        },
    );
}
