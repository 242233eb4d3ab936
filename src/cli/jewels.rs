//! `jewels new`, `propose`, `test` and `dryrun`, and `scenario`.

use clap::{Args, Subcommand};

use super::Globals;
use super::arguments::{json, optional_json};
use super::output::{note, record};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::engine::jewels::{AddJewel, Propose, RunScenario, TryJewel};

#[derive(Subcommand)]
pub enum Authoring {
    /// Write a starting jewel for a method, and the method too if it is new
    New { method: String },
    /// Run a jewel against the --dev database, and print its record
    Test(Trial),
    /// Run a jewel against the live data, and print its record. Nothing is changed or recorded
    Dryrun(Trial),
    /// Hand a moment to a method's jewel
    Propose {
        method: String,
        /// What identifies the work, as the jewel's `subject` gives it
        #[arg(long, value_name = "JSON")]
        subject: String,
        /// A repeat gets the first outcome, and methods that share one are rivals
        #[arg(long)]
        key: Option<String>,
    },
}

#[derive(Args)]
pub struct Trial {
    method: String,
    /// What a person might send. The proposal is graded against it
    #[arg(long, value_name = "JSON", required_unless_present = "subject", conflicts_with = "subject")]
    human_input: Option<String>,
    /// A subject alone. The proposal is not graded
    #[arg(long, value_name = "JSON")]
    subject: Option<String>,
}

impl Authoring {
    pub fn run(self, globals: &Globals) -> Result<()> {
        match self {
            Self::New { method } => {
                let added = globals.session()?.run(AddJewel { method: method.clone() })?;
                globals.output().emit(&added, |_| {
                    let written: String = added.written.iter().map(|path| format!("Wrote {path}\n")).collect();
                    format!("{written}{method} has the jewel {}. Try it with: loupe jewels dryrun {method} --human-input JSON", added.path)
                })
            }
            Self::Test(trial) => trial.run(&globals.on_dev()?),
            Self::Dryrun(trial) => trial.run(globals),
            Self::Propose { method, subject, key } => {
                let moment = Propose { method, subject: json("--subject", &subject)?, idempotency_key: key };
                globals.output().record(&globals.session()?.run(moment)?)
            }
        }
    }
}

impl Trial {
    fn run(self, globals: &Globals) -> Result<()> {
        let made = globals.session()?.run(TryJewel {
            method: self.method,
            human_input: optional_json("--human-input", self.human_input.as_ref())?,
            subject: optional_json("--subject", self.subject.as_ref())?,
        })?;
        globals.output().emit(&made, |all| {
            let keys =
                ["mode", "subject", "proposed", "reasoning", "actual", "verdict", "notes", "version", "durationMs"];
            let mut shown: Vec<(&str, Json)> =
                keys.into_iter().filter_map(|key| Some((key, all.get(key)?.clone()))).collect();
            if made.proposed.is_null() && made.error.is_none() {
                shown[2].1 = "nothing: it abstained".into();
            }
            let traces = words::count(made.traces.len() as u64, "trace");
            shown.extend((!made.traces.is_empty()).then(|| ("traces", format!("{traces}, which --json shows").into())));
            let printed = made.console.iter().map(|line| format!("\n> {line}"));
            let error =
                made.error.iter().map(|it| format!("\n\nIt failed in {}: {}\n{}", it.phase, it.message, it.stack));
            let text: String = [record(&Json::object(shown))].into_iter().chain(printed).chain(error).collect();
            text.trim_end().replace("\nat ", "\n  at ")
        })?;
        made.warnings.iter().for_each(|warning| note(format!("loupe: Warning: {warning}")));
        Ok(())
    }
}

#[derive(Args)]
pub struct Scenario {
    /// The file scenarios/NAME.ts
    name: String,
}

impl Scenario {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let tables = globals.on_dev()?.session()?.run(RunScenario { name: self.name })?;
        globals.output().list(
            &tables,
            &["table=name", "rows"],
            "The --dev database is empty now: the scenario made no table.",
        )
    }
}
