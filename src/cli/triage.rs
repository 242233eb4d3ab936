//! `triage`: from a file to the review of its first suggestion, in one step.

use std::path::Path;

use clap::Args;

use super::files::FileArgs;
use super::output::{agrees, note};
use super::question::QuestionArgs;
use super::{Globals, columns, progress};
use crate::console::{self, Start};
use crate::domain::config::judge::{DEFAULT_ENCODER, MULTILINGUAL_ENCODER};
use crate::domain::config::manifest::FILE;
use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::page::Paging;
use crate::engine::admin::Describe;
use crate::engine::columns::{AddColumn, Column, ShowColumn, open_question, question_for, set_up_triage};
use crate::engine::tables::{ListRows, Repeat, ShowTable};
use crate::engine::{Session, workspace};

#[derive(Args)]
pub struct Triage {
    #[command(flatten)]
    file: FileArgs,
    /// The fields that the judge reads
    #[arg(long, required = true, value_delimiter = ',', value_name = "FIELD,…")]
    source: Vec<String>,
    /// The field to fill. If the file has it, its values are kept, and teach the judge. With no options given, you add them as you read
    #[arg(long, value_name = "FIELD")]
    into: String,
    #[command(flatten)]
    question: QuestionArgs,
    /// Write nothing without a person
    #[arg(long)]
    advisory: bool,
    /// For a new workspace, the encoder: a hub name, a folder, or `ngrams` for none
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
    /// Fill the column, and show it, without opening the console
    #[arg(long)]
    no_console: bool,
}

impl Triage {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (parts, options, import) =
            (self.question.parts()?, self.question.options(), self.file.import(Repeat::Resume)?);
        // A mistake in the question is found before a long import, unless its options are to come from the file.
        let is_open = !parts.names_options() && options.prediction_fields().next().is_none();
        if parts.names_options() {
            parts.build(&self.into, None)?;
        }
        if !self.no_console {
            console::require_terminal()?;
        }
        let root = globals.root();
        let (is_new, had_folder, had_data) =
            (globals.remote.is_none() && !root.join(FILE).exists(), root.exists(), root.join(PRIVATE).exists());
        match (is_new, &self.encoder) {
            (true, encoder) => workspace::init(&root, encoder.as_deref())?,
            (false, Some(_)) => {
                note(format!("This workspace keeps its judge. To change the encoder, set `model` in {FILE}."))
            }
            (false, None) => {}
        }
        let table = import.request.table.clone();
        let add = |session: &Session| {
            let question = match is_open {
                true => open_question(session, (&table, &self.into), &parts)?,
                false => question_for(session, (&table, &self.into), &parts, &options)?,
            };
            let (field, source_fields, max_error) = (self.into, self.source, self.question.max_error);
            Ok(AddColumn { table, field, source_fields, question, advisory: self.advisory, max_error }.with(options))
        };
        let prepared = globals.session_in(&root).and_then(|session| {
            let (imported, column) =
                progress::show(&session, "Importing", None, || set_up_triage(&session, import, || add(&session)))?;
            Ok((session, imported, column))
        });
        // A mistake leaves nothing behind.
        let (session, imported, column) = prepared.inspect_err(|_| {
            if is_new {
                // This closes the workspace. Windows does not delete a file that is open.
                globals.wait_for_jewels();
                drop(std::fs::remove_file(root.join(FILE)));
                if !had_data {
                    drop(std::fs::remove_dir_all(root.join(PRIVATE)));
                }
                if !had_folder {
                    drop(std::fs::remove_dir(&root));
                }
            }
        })?;
        let remarks = imported.remarks();
        remarks.iter().for_each(note);
        // The console would cover them at once.
        if !remarks.is_empty() && !self.no_console && globals.output().can_ask() && !agrees("Go on?", true) {
            return globals.output().emit(&column, |_| columns::describe(&column));
        }
        if self.encoder.is_none() && column.model.is_none() {
            offer_multilingual(&session, &column, (is_new && globals.output().can_ask()).then_some(&root))?;
        }
        columns::warn(&column);
        if !self.no_console && !agrees_to_pay(&session, &column, globals)? {
            return globals
                .output()
                .emit(&column, |_| format!("Nothing has been sent.\n\n{}", columns::describe(&column)));
        }
        let Column { table, name: field, warnings, .. } = column;
        let column = if self.no_console {
            columns::fill(&session, table, field)?
        } else {
            console::open(session.clone(), Start::Triage { table: table.clone(), field: field.clone() })?;
            session.run(ShowColumn { table, field })?
        };
        let later: Vec<_> = column.warnings.iter().filter(|it| !warnings.contains(it)).cloned().collect();
        columns::warn_of(&later);
        let lasting =
            warnings.into_iter().filter(|warning| warning.option.is_none() || column.warnings.contains(warning));
        let column = Column { warnings: lasting.chain(later).collect(), ..column };
        let export = format!("loupe export {} --out sorted.csv", shlex::try_quote(&column.table).unwrap_or_default());
        globals.output().emit(&column, |_| {
            format!("{}\n\nThe same command resumes. To get the rows back: {export}", columns::describe(&column))
        })
    }
}

/// The console starts to fill as it opens.
fn agrees_to_pay(session: &Session, column: &Column, globals: &Globals) -> Result<bool> {
    let workspace = session.run(Describe::default())?;
    let table = session.run(ShowTable { table: column.table.clone() })?;
    let Some(cost) = workspace.large_fill(table.column(&column.name)?.1, column.counts.pending) else {
        return Ok(true);
    };
    if !globals.output().can_ask() {
        note(cost);
        return Ok(true);
    }
    Ok(agrees(&format!("{cost} Go on?"), true))
}

/// The default encoder knows English only. `new_root` is a workspace just made, whose maker can be asked.
fn offer_multilingual(session: &Session, column: &Column, new_root: Option<&Path>) -> Result<()> {
    let rows =
        session.run(ListRows { table: column.table.clone(), paging: Paging::first(200), ..ListRows::default() })?.items;
    let values =
        rows.iter().flat_map(|row| column.source_fields.iter().filter_map(|name| row.get(name).and_then(Json::as_str)));
    let sample: String = values.flat_map(|text| text.chars().take(200).chain([' '])).take(8_000).collect();
    let language = whatlang::detect(&sample).filter(|found| found.is_reliable() && found.lang() != whatlang::Lang::Eng);
    let is_default = session.run(Describe::default())?.judge.is_some_and(|judge| judge.model == DEFAULT_ENCODER);
    let Some(language) = language.filter(|_| is_default).map(|found| found.lang().eng_name()) else { return Ok(()) };
    let lead = format!("The text looks like {language}, and the default encoder knows English only.");
    let Some(root) = new_root else {
        note(format!("{lead} For a multilingual one, set under [judge] in {FILE}: model = \"{MULTILINGUAL_ENCODER}\""));
        return Ok(());
    };
    if agrees(&format!("{lead}\nUse the multilingual one instead (a download of about 470 MB)?"), true) {
        std::fs::remove_file(root.join(FILE)).map_err(|cause| Error::file("replace", &root.join(FILE), &cause))?;
        workspace::init(root, Some(MULTILINGUAL_ENCODER))?;
    }
    Ok(())
}
