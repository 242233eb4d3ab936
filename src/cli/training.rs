//! `jewels export`, `train`, `runs`, `run`, `grade`, `use`, `download` and `cancel`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::Subcommand;
use indicatif::{ProgressBar, ProgressStyle};

use super::Globals;
use super::arguments::PagingArgs;
use super::output::{Output, note, record, table};
use crate::domain::config::paths::is_inside;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::RunId;
use crate::domain::json::Json;
use crate::domain::page::Paging;
use crate::domain::text::safe;
use crate::domain::training::run::{RunStatus, TrainingRun};
use crate::engine::Session;
use crate::engine::training::{
    CancelRun, DatasetFile, GradeRun, ListDatasetRows, ListRunFiles, ListRuns, ReadRunFile, ShowDataset, ShowRun,
    Train, UseRun,
};
use crate::sys::Partial;

/// How many of the log's last lines the plain output has.
const LOG_LINES: usize = 5;

#[derive(Subcommand)]
pub enum Training {
    /// Write a method's graded pairs as JSON Lines that TRL loads, and say what was left out
    Export {
        method: String,
        /// The folder for sft-train, sft-eval, preference and eval-disagreements
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Start training a method's own model. The run outlives this command
    Train {
        method: String,
        /// Follow the run to its end
        #[arg(long)]
        wait: bool,
    },
    /// List the training runs, the latest first
    Runs {
        /// Only this method's
        #[arg(long)]
        method: Option<String>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Show a training run: its progress, its scores and its log
    Run {
        id: RunId,
        /// Follow it to its end
        #[arg(long)]
        wait: bool,
    },
    /// Grade a complete run with today's grader, and select its candidate again
    Grade { id: RunId },
    /// Serve a complete run under the method's tuned name, and pin it so that no later run replaces it
    Use {
        method: String,
        #[arg(required_unless_present = "unpin")]
        run: Option<RunId>,
        /// Let a later run replace it, unless that is clearly worse
        #[arg(long)]
        unpin: bool,
    },
    /// Copy a complete run's adapter and report to a new folder
    Download {
        id: RunId,
        /// The new folder
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Stop a training run
    Cancel { id: RunId },
    #[command(hide = true)]
    Work { id: RunId },
}

impl Training {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::Export { method, out: folder } => {
                let report = session.run(ShowDataset { method: method.clone() })?;
                export(&session, &method, &folder)?;
                let problem = report.problem.as_ref().map(|problem| format!("\n{problem}")).unwrap_or_default();
                out.emit(&report, |_| format!("Wrote {}: {}.{problem}", folder.display(), report.words()))
            }
            Self::Train { method, wait } => {
                let started = session.run(Train { method })?;
                let (id, fetched) =
                    (started.run_id, started.downloads.iter().map(|it| format!("\nIt will download {it}.")));
                let text = format!("Run {id} has started: {}.{}", started.report.words(), fetched.collect::<String>());
                if !wait {
                    return out.emit(&started, |_| {
                        format!("{text}\nFollow it with `loupe jewels run {id} --wait`, or stop it with `cancel {id}`.")
                    });
                }
                note(text);
                follow(&session, out, id)
            }
            Self::Runs { method, paging } => {
                let row = |run: &TrainingRun| {
                    let scores = run.report.as_ref().map(|it| [it.selected.score, it.base].map(|score| score.words()));
                    let (about, started) = (
                        [run.id.to_string(), run.method_id.clone(), status(run)],
                        run.created_at.format("%Y-%m-%d %H:%M"),
                    );
                    about.into_iter().chain(scores.unwrap_or_default()).chain([started]).collect()
                };
                let headings = ["id", "method", "status", "tuned", "base", "started (UTC)"];
                out.rows(
                    &session.run(ListRuns { method, paging: paging.into() })?,
                    &headings,
                    row,
                    "No runs. Start one: loupe jewels train METHOD",
                )
            }
            Self::Run { id, wait: true } => follow(&session, out, id),
            Self::Run { id, .. } => show(out, &session.run(ShowRun { id })?),
            Self::Grade { id } => show(out, &session.run(GradeRun { id })?),
            Self::Use { method, run, unpin } => {
                let run = session.run(UseRun { method, run, unpin })?;
                let later = if run.pinned { "No later run replaces it" } else { "A later run may replace it" };
                out.say(&run, format!("{} is now run {}. {later}.", run.model, run.id))
            }
            Self::Download { id, out: folder } => {
                let run = download(&session, id, &folder)?;
                out.say(&run, format!("Wrote adapter/ and report.json of run {id} to {}.", folder.display()))
            }
            Self::Cancel { id } => out.say(&session.run(CancelRun { id })?, format!("Run {id} is cancelled.")),
            Self::Work { id } => {
                crate::sys::processes::detach();
                globals.engine(&globals.root())?.work_on_run(id)
            }
        }
    }
}

/// Each file appears whole, or stays as it was.
fn export(session: &Session, method: &str, folder: &Path) -> Result<()> {
    let failed = |cause: std::io::Error| Error::file("write", folder, &cause);
    std::fs::create_dir_all(folder).map_err(failed)?;
    Partial::remove_on_signals();
    let partial = Partial::new_in(folder).map_err(failed)?;
    // Readable by their owner alone, since they hold the ledger's text.
    let create = |file: &DatasetFile| crate::sys::modes::create_private_file(&partial.path().join(file.as_str()));
    let drafts = DatasetFile::ALL.iter().map(|file| create(file).map(BufWriter::new));
    let (mut drafts, mut paging) =
        (drafts.collect::<std::io::Result<Vec<_>>>().map_err(failed)?, Some(Paging::default()));
    while let Some(page) =
        paging.map(|paging| session.run(ListDatasetRows { method: method.into(), paging })).transpose()?
    {
        page.items.iter().try_for_each(|it| writeln!(drafts[it.file as usize], "{}", it.row)).map_err(failed)?;
        paging = page.following(None);
    }
    drafts.into_iter().zip(DatasetFile::ALL).try_for_each(|(draft, file)| {
        let draft = draft.into_inner().map_err(|cause| failed(cause.into_error()))?;
        draft.sync_all().map_err(failed)?;
        partial.publish_entry(file.as_str(), &folder.join(format!("{file}.jsonl"))).map_err(failed)
    })
}

/// The folder appears whole, or not at all.
fn download(session: &Session, id: RunId, folder: &Path) -> Result<TrainingRun> {
    let (files, run) = (session.run(ListRunFiles { id })?.items, session.run(ShowRun { id })?);
    if folder.exists() {
        return Err(Error::conflict(format!("{} exists. Name a new folder.", folder.display())));
    }
    let failed = |cause: std::io::Error| Error::file("write", folder, &cause);
    Partial::remove_on_signals();
    let partial =
        Partial::new_in(folder.parent().filter(|it| it.is_dir()).unwrap_or(Path::new("."))).map_err(failed)?;
    for file in files {
        if !is_inside(&file.path) {
            return Err(Error::invalid("The server named a file outside the adapter. Check its address."));
        }
        let path = partial.path().join("adapter").join(&file.path);
        let created = path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create(&path));
        let (mut copy, mut offset) = (created.map_err(failed)?, 0);
        while offset < file.bytes {
            let part = session.run(ReadRunFile { id, path: file.path.clone(), offset })?.bytes()?;
            if part.is_empty() {
                return Err(Error::conflict(format!("{} changed while it was copied. Try again.", file.path)));
            }
            copy.write_all(&part).map_err(failed)?;
            offset += part.len() as u64;
        }
    }
    std::fs::write(partial.path().join("report.json"), Json::of(&run)?.pretty()).map_err(failed)?;
    partial.publish(folder).map_err(failed).map(|()| run)
}

fn follow(session: &Session, out: Output, id: RunId) -> Result<()> {
    let style = ProgressStyle::with_template("{msg:36} {wide_bar} {pos}% {elapsed}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(100).with_style(style);
    let run = loop {
        let run = session.run(ShowRun { id })?;
        if run.status.is_end() {
            break run;
        }
        let loss = run.log.iter().rev().find_map(|line| line.loss).map(|loss| format!(", loss {loss:.3}"));
        bar.set_message(safe::line(&format!("{}{}", run.progress.phase, loss.unwrap_or_default())));
        bar.set_position(run.progress.percent.into());
        std::thread::sleep(Duration::from_millis(300));
    };
    bar.finish_and_clear();
    match &run.error {
        Some(why) => Err(Error::new(Code::MethodFailed, format!("Run {id} failed. {why}")).with("runId", id)),
        None => show(out, &run),
    }
}

fn status(run: &TrainingRun) -> String {
    match run.status {
        RunStatus::Running => format!("running: {}, {}%", run.progress.phase, run.progress.percent),
        status if run.in_use => format!("{status}, in use"),
        status => status.to_string(),
    }
}

fn show(out: Output, run: &TrainingRun) -> Result<()> {
    out.emit(run, |_| {
        let report = run.report.as_ref();
        let facts = Json::object([
            ("run", format!("{}, of {} on {}", run.id, run.method_id, run.tuning.base).into()),
            ("status", status(run).into()),
            ("error", run.error.clone().into()),
            ("data", run.dataset.words().into()),
            (
                "tuned",
                report
                    .map(|it| format!("{} on held-out pairs, by {}", it.selected.score.words(), it.selected.candidate))
                    .into(),
            ),
            ("base", report.map(|it| it.base.words()).into()),
            ("recorded", report.map(|it| it.recorded.words()).into()),
            (
                "tool calls",
                report.and_then(|it| it.tool_eval).map(|score| format!("{} as recorded", score.words())).into(),
            ),
            ("model", report.map(|_| run.model.clone()).into()),
            ("in use", run.use_words().into()),
            ("adapter", run.adapter.clone().into()),
        ]);
        let grading = report.filter(|it| !it.grading.is_empty()).map(|it| {
            let rows =
                it.grading.iter().map(|it| vec![it.candidate.clone(), it.validation.words(), it.held_out.words()]);
            table(&["candidate", "validation", "held out"], rows)
        });
        let log = run.log[run.log.len().saturating_sub(LOG_LINES)..]
            .iter()
            .map(|line| format!("{}  {}", line.at.format("%H:%M:%S"), line.words()));
        [record(&facts)]
            .into_iter()
            .chain(grading)
            .chain([log.collect::<Vec<_>>().join("\n")])
            .collect::<Vec<_>>()
            .join("\n\n")
    })
}
