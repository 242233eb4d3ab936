//! `jewels backtest`, `backtests` and `cases`.

use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};

use super::Globals;
use super::arguments::{JsonLines, PagingArgs};
use super::output::{Exit, Stdout, note, record, unwritten};
use crate::domain::error::Result;
use crate::domain::ids::BacktestId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::Paging;
use crate::domain::queue::backtest::{Backtest, BacktestCase, CaseOutcome};
use crate::domain::queue::comparison::Comparison;
use crate::domain::text::words::{self, count};
use crate::engine::Session;
use crate::engine::backtests::{ContinueBacktest, ListBacktestCases, ListBacktests, ListPastWork, StartBacktest};
use crate::files::write_whole;

#[derive(Subcommand)]
pub enum Backtests {
    /// Run a candidate on past work, with the data as it was, and compare it with what was proposed. Exits 3 if it is worse
    Backtest(Trial),
    /// List the back-tests, the latest first
    #[command(name = "backtests")]
    List {
        /// Only this method's
        #[arg(long)]
        method: Option<String>,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// List the cases that a back-test broke, and then those that it fixed
    Cases {
        id: BacktestId,
        /// Only those with this outcome: broken, fixed, still_right, still_wrong, no_data or skipped
        #[arg(long)]
        outcome: Option<CaseOutcome>,
        #[command(flatten)]
        paging: PagingArgs,
    },
}

#[derive(Args)]
#[group(id = "backtest")]
pub struct Trial {
    method: String,
    /// How many of the latest graded pairs: 500 by default, 10,000 at most
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// A candidate that is not live yet. By default, the method's jewel as it is on disk
    #[arg(long, value_name = "FILE")]
    jewel: Option<PathBuf>,
    /// An entry under [models], to answer in the place of those that the jewel names
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Only this proposer's pairs
    #[arg(long, value_name = "ACTOR")]
    by: Option<String>,
    /// For an outside agent: only write the past subjects and contexts, as JSON Lines. - is standard output
    #[arg(long, value_name = "FILE", conflicts_with_all = ["jewel", "model", "answers"])]
    export: Option<PathBuf>,
    /// An outside agent's answers, a line each: {"id":12,"input":…}
    #[arg(long, value_name = "FILE", conflicts_with_all = ["jewel", "model", "limit", "by"])]
    answers: Option<PathBuf>,
    /// The version of the agent that answered
    #[arg(long, value_name = "NAME", requires = "answers")]
    version: Option<String>,
}

impl Backtests {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::Backtest(trial) => return trial.run(globals, &session),
            Self::List { method, paging } => {
                let row = |test: &Backtest| {
                    let [cases, fixed, broken] = [test.cases, test.fixed, test.broken].map(words::thousands);
                    let (id, method) = (test.id.to_string(), test.method_id.clone());
                    vec![id, method, test.state().into(), cases, fixed, broken, test.candidate_words()]
                };
                let headings = ["id", "method", "verdict", "cases", "fixed", "broken", "candidate"];
                let page = session.run(ListBacktests { method, paging: paging.into() })?;
                out.rows(&page, &headings, row, "No back-tests. Run one: loupe jewels backtest METHOD")
            }
            Self::Cases { id, outcome, paging } => {
                let page = session.run(ListBacktestCases { id, outcome, paging: paging.into() })?;
                out.rows(&page, &["pair", "outcome", "subject", "old", "new", "person"], case_row, "There are none.")
            }
        }
        .map(|()| Exit::Done)
    }
}

/// The subject's fields are left out of the three inputs, since they are the same in each.
fn case_row(case: &BacktestCase) -> Vec<String> {
    let decision = |input: &Json| match input.as_object() {
        Some(fields) => {
            let is_own = |(key, _): &(&String, &Json)| case.subject.as_ref().is_none_or(|it| it.get(key).is_none());
            Json::object(fields.iter().filter(is_own).map(|(key, value)| (key.as_str(), value.clone()))).to_string()
        }
        None if input.is_null() => "abstained".into(),
        None => input.to_string(),
    };
    vec![
        case.id.to_string(),
        case.outcome.to_string(),
        case.subject.as_ref().map(Json::to_string).unwrap_or_default(),
        decision(&case.old),
        case.error.clone().unwrap_or_else(|| decision(&case.new)),
        case.actual.as_ref().map_or_else(|| case.instead().into(), decision),
    ]
}

impl Trial {
    fn run(self, globals: &Globals, session: &Session) -> Result<Exit> {
        if let Some(path) = &self.export {
            return self.export(globals, session, path).map(|()| Exit::Done);
        }
        let lines = self.answers.as_deref().map(|path| JsonLines::read(path, "--answers")).transpose()?;
        let start = StartBacktest {
            method: self.method,
            limit: self.limit,
            jewel: self.jewel.map(|path| from_workspace(globals, &path)),
            model: self.model,
            by: self.by,
            answers: lines.as_ref().map(JsonLines::parsed).transpose()?,
            version: self.version,
        };
        let test = session.run(start).map_err(|error| lines.iter().fold(error, |error, lines| lines.locate(error)))?;
        let test = finish(session, test)?;
        globals.output().emit(&test, |_| describe(&test))?;
        Ok(if test.verdict == Comparison::Worse { Exit::SaidNo } else { Exit::Done })
    }

    fn export(&self, globals: &Globals, session: &Session, path: &Path) -> Result<()> {
        if path == Path::new("-") {
            return self.write_work(session, &mut Stdout).map(drop);
        }
        let cases = write_whole(path, |file| self.write_work(session, &mut BufWriter::new(file)))?;
        let next = format!("Add an `input` to each line, then: loupe jewels backtest {} --answers FILE", self.method);
        let said = format!("Wrote {} to {}. {next}", count(cases, "case"), path.display());
        globals.output().say(&Json::object([("cases", cases.into())]), said)
    }

    fn write_work(&self, session: &Session, out: &mut dyn Write) -> Result<u64> {
        let (limit, mut written, mut after) = (self.limit.unwrap_or(StartBacktest::DEFAULT_LIMIT), 0, None);
        limits::check_count("cases in a back-test", limit, limits::IDS)?;
        loop {
            let paging = Paging { limit: Some((limit - written).min(limits::PAGE)), after, offset: None };
            let page = session.run(ListPastWork { method: self.method.clone(), by: self.by.clone(), paging })?;
            for work in &page.items {
                writeln!(out, "{}", Json::of(work)?).map_err(unwritten)?;
            }
            (written, after) = (written + page.items.len(), page.next);
            if after.is_none() || written == limit {
                return out.flush().map_err(unwritten).map(|()| written as u64);
            }
        }
    }
}

/// A path as it was typed is from the current folder. One that is not there is taken to be from the workspace's.
fn from_workspace(globals: &Globals, path: &Path) -> String {
    let inside = || {
        let (root, whole) = (globals.root().canonicalize().ok()?, path.canonicalize().ok()?);
        crate::sys::disk::with_slashes(whole.strip_prefix(root).ok()?)
    };
    inside().filter(|_| globals.remote.is_none()).unwrap_or_else(|| path.to_string_lossy().into_owned())
}

fn finish(session: &Session, mut test: Backtest) -> Result<Backtest> {
    if test.remaining < test.total() {
        note(format!("Back-test {} goes on, with {} left.", test.id, count(test.remaining, "case")));
    }
    let style =
        ProgressStyle::with_template("{msg} {wide_bar} {human_pos}/{human_len}  ^C stops; the same command goes on");
    let bar = ProgressBar::new(test.total()).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    while test.remaining > 0 {
        bar.set_message(format!("{} fixed, {} broken", test.fixed, test.broken));
        bar.set_position(test.total() - test.remaining);
        test = session.run(ContinueBacktest { id: test.id }).inspect_err(|_| bar.finish_and_clear())?;
    }
    bar.finish_and_clear();
    Ok(test)
}

fn describe(test: &Backtest) -> String {
    let some = |n: u64, noun: &str, why: &str| Json::from((n > 0).then(|| format!("{}, {why}", count(n, noun))));
    let verdict = match (test.verdict, test.cases, test.fixed + test.broken) {
        (_, 0, _) => "unclear: no case could be compared".into(),
        (_, cases, 0) => format!("unclear: it changed the grade of none of {}", count(cases, "case")),
        (Comparison::Unclear, ..) => format!("unclear: it {}, which could be chance", test.change_words()),
        (verdict, ..) => format!("{verdict}: it {}", test.change_words()),
    };
    let facts = Json::object([
        ("back-test", format!("{}, of {}", test.id, test.candidate_words()).into()),
        ("baseline", test.agreement_words(test.baseline.agree).into()),
        ("candidate", test.agreement_words(test.candidate.agree).into()),
        ("failed", some(test.candidate.failed, "case", "counted as disagreeing")),
        ("left out", some(test.left_out, "pair", "whose data as it was then is not stored")),
        ("skipped", some(test.skipped, "pair", "by the grader")),
        ("verdict", verdict.into()),
    ]);
    let next = (test.fixed + test.broken > 0)
        .then(|| format!("\n\nRead them with `loupe jewels cases {}`, or on the console's Agreement screen.", test.id));
    record(&facts) + &next.unwrap_or_default()
}
