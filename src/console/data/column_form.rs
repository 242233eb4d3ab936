//! Adding an AI column, changing its question, and Refill.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::triage::Triage;
use super::{column, confirm_cost, field, standing, table};
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::console::widgets::Form;
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::answer::question_parts::QuestionParts;
use crate::domain::assurance::Goal;
use crate::domain::columns::standing::{Stage, Standing};
use crate::domain::config::judge::DEFAULT_JUDGE;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::tables::table::{AiColumn, Field, Kind, Table};
use crate::domain::text::words;
use crate::engine::admin::{Describe, Workspace};
use crate::engine::columns::{AddColumn, Column, ColumnOptions, Refill, SetColumn, UndoColumn, question_for};
use crate::engine::{Operation, Session, With};

const SCHEMA: &str = include_str!("column_form.json");

/// The form's value.
#[derive(Serialize, Deserialize)]
struct Filled {
    name: String,
    #[serde(rename = "type")]
    kind: QuestionType,
    #[serde(default)]
    options: String,
    #[serde(default)]
    ask: String,
    reads: IndexMap<String, bool>,
    accuracy: Option<f64>,
    #[serde(default)]
    recall: String,
    max_error: Option<f64>,
    review: Option<f64>,
    advisory: bool,
    /// Only where the workspace has several.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    judge: Option<String>,
    #[serde(default)]
    predictions: String,
    #[serde(default)]
    confidence: String,
}

impl Filled {
    /// `sources` are ticked among the fields that a column may read.
    fn of(workspace: &Workspace, table: &Table, name: &str, sources: &[String], column: Option<&AiColumn>) -> Self {
        let readable = table.fields.iter().filter(|field| field.ai.is_none() && field.kind != Kind::Relation);
        let question = column.map(|column| &column.question);
        let options =
            question.filter(|question| question.kind() != QuestionType::Check).into_iter().flat_map(Question::options);
        let line = |(name, about): (&String, &Option<String>)| {
            about.as_ref().map_or(name.clone(), |about| format!("{name}: {about}"))
        };
        let (accuracy, recall) = match column.and_then(|column| column.goal.as_ref()) {
            Some(Goal::Accuracy { share }) => (Some(*share), String::new()),
            Some(Goal::Recall { option, share }) => (None, format!("{option}={share}")),
            _ => (None, String::new()),
        };
        Self {
            accuracy,
            recall,
            name: name.into(),
            kind: question.map_or(QuestionType::Choice, Question::kind),
            options: options.map(line).collect::<Vec<_>>().join("\n"),
            ask: question.map(Question::text).unwrap_or_default().into(),
            reads: (readable.map(|field| (field.name.clone(), sources.contains(&field.name))))
                .chain(sources.iter().map(|name| (name.clone(), true)))
                .collect(),
            max_error: column.and_then(|column| column.max_error),
            review: question.and_then(Question::review),
            advisory: column.is_some_and(|column| column.advisory),
            judge: column
                .and_then(|column| column.judge.clone())
                .or((!workspace.judges.is_empty()).then(|| DEFAULT_JUDGE.into())),
            predictions: column.map(|column| column.predictions.join(", ")).unwrap_or_default(),
            confidence: column.and_then(|column| column.confidence.clone()).unwrap_or_default(),
        }
    }

    fn form(&self, workspace: &Workspace, locked: &[&str]) -> Form {
        let mut schema = SCHEMA.parse::<Json>().unwrap_or_default();
        if let (Some(_), Json::Object(schema)) = (&self.judge, &mut schema)
            && let Some(Json::Object(properties)) = schema.get_mut("properties")
        {
            let names = [DEFAULT_JUDGE].into_iter().chain(workspace.judges.keys().map(String::as_str));
            let described = |name: &str| Some(format!("{name}: {}", workspace.judge_named(Some(name))?.model));
            let about = format!("Who is asked. {}", names.clone().filter_map(described).collect::<Vec<_>>().join("; "));
            properties.insert("judge".into(), Json::object([("enum", names.collect()), ("description", about.into())]));
        }
        let schema = schema.try_into().ok();
        Form::new(
            Json::of(self).unwrap_or_default(),
            None,
            schema,
            locked.iter().map(|key| (*key).to_owned()).collect(),
        )
    }

    fn sources(&self) -> Vec<String> {
        self.reads.iter().filter(|(_, is_read)| **is_read).map(|(name, _)| name.clone()).collect()
    }

    /// Whatever differs from the form as it was opened. Going back to the default judge names none.
    fn options_since(&self, opened: &Self) -> ColumnOptions {
        let judge = self.judge.clone().map(|name| if name == DEFAULT_JUDGE { String::new() } else { name });
        let predictions = self.predictions.split(',').map(|name| name.trim().to_owned()).collect();
        ColumnOptions {
            second_opinion: None,
            judge: judge.filter(|_| self.judge != opened.judge),
            predictions: Some(predictions).filter(|_| self.predictions != opened.predictions),
            confidence: Some(self.confidence.clone()).filter(|_| self.confidence != opened.confidence),
            accuracy: self.accuracy.filter(|_| self.accuracy != opened.accuracy),
            recall: Some(self.recall.clone()).filter(|recall| *recall != opened.recall && !recall.trim().is_empty()),
            keep_proof: true,
        }
    }

    /// What has to be agreed to before `rows` are filled as the form says. `old` is the column as it is.
    fn cost(&self, workspace: &Workspace, rows: u64, old: Option<&AiColumn>) -> Option<String> {
        let is_named = self.judge.as_deref().is_some_and(|name| name != DEFAULT_JUDGE)
            || old.is_some_and(|old| old.judge.is_some() && old.judge == self.judge);
        let has_judge = is_named || self.predictions.trim().is_empty();
        workspace.cost_of_asking(self.judge.as_deref(), if has_judge { rows } else { 0 })
    }

    /// The question, and the options that `old -> new` renames. `known` are names that are taken as they stand.
    fn question(&self, known: &[String], is_new: bool) -> Result<(Question, IndexMap<String, String>)> {
        let is_list = !self.options.trim().contains('\n') && !self.options.contains(": ");
        let (mut options, mut renames) = (IndexMap::new(), IndexMap::new());
        for line in self.options.split(if is_list { ',' } else { '\n' }).map(str::trim).filter(|line| !line.is_empty())
        {
            let whole = known
                .iter()
                .filter(|name| line.strip_prefix(*name).is_some_and(|rest| rest.is_empty() || rest.starts_with(": ")))
                .max_by_key(|name| name.len());
            let (name, about) = line.split_at(whole.map_or_else(|| line.find(": ").unwrap_or(line.len()), String::len));
            let rename =
                name.split_once("->").filter(|(old, _)| whole.is_none() && known.iter().any(|name| name == old.trim()));
            renames.extend(rename.map(|(old, new)| (old.trim().to_owned(), new.trim().to_owned())));
            let described = options.entry(rename.map_or(name, |(_, new)| new).trim().to_owned()).or_insert(None);
            *described = described.take().or(about.strip_prefix(": ").map(str::to_owned));
        }
        let ask = Some(self.ask.clone())
            .filter(|ask| !ask.trim().is_empty())
            .unwrap_or_else(|| Question::default_instructions(self.kind, &self.name));
        let question = match self.kind {
            // A column that began with no options may still have fewer than two.
            QuestionType::Choice if known.len() < 2 && !is_new => {
                Question::open(&ask)?.reworded(&ask, options.into_iter().collect())
            }
            QuestionType::Choice => Question::choice(&ask, options),
            QuestionType::Tags => Question::tags(&ask, options),
            QuestionType::Score => Question::score(&ask, options.into_keys()),
            QuestionType::Check if self.ask.trim().is_empty() => {
                Err(Error::invalid("A check needs its statement in `ask`."))
            }
            QuestionType::Check => Question::check(&self.ask),
        };
        Ok((question?.with_review(self.review)?, renames))
    }
}

pub fn may(app: &mut App, about: crate::About) -> bool {
    app.workspace.actor.check(about.need, about.doing).inspect_err(|refusal| app.fail(refusal)).is_ok()
}

pub fn add(app: &mut App) {
    let Some(table) = table(app).cloned().filter(|_| may(app, AddColumn::ABOUT)) else { return };
    let is_text = |field: &&Field| field.ai.is_none() && field.kind == Kind::Text;
    let longest = || table.fields.iter().filter(is_text).max_by_key(|field| app.data.grid.widths.get(&field.id));
    let source: Vec<String> =
        longest().or(field(app).filter(is_text)).map(|field| field.name.clone()).into_iter().collect();
    let opened = Filled::of(&app.workspace, &table, "", &source, None);
    let form = opened.form(&app.workspace, &[]);
    app.form(&format!("New AI column in {}", table.name), form, move |app, value| {
        let filled: Filled = value.to()?;
        let (options, table, rows) = (filled.options_since(&opened), table.name.clone(), table.rows);
        let takes_options_from_rows = filled.kind == QuestionType::Choice
            && filled.options.trim().is_empty()
            && options.prediction_fields().next().is_some();
        let question = if takes_options_from_rows { None } else { Some(filled.question(&[], true)?.0) };
        let ask = Some(filled.ask.clone()).filter(|ask| !ask.trim().is_empty());
        let (parts, cost) = (
            QuestionParts { question, ask, review: filled.review, ..Default::default() },
            filled.cost(&app.workspace, rows, None),
        );
        let job = move |session: &Session| {
            let (field, source_fields) = (filled.name.trim().to_owned(), filled.sources());
            let question = question_for(session, (&table, &field), &parts, &options)?;
            let add = AddColumn {
                table,
                field,
                source_fields,
                question,
                advisory: filled.advisory,
                max_error: filled.max_error,
            };
            Ok((session.run(add.with(options))?, session.run(Describe::default())?))
        };
        save_at_cost(app, cost, |app| {
            app.change(Part::Data, job, |app, result| {
                app.end_form(result.as_ref().err().map(|error| error.message.clone()));
                let Ok((column, workspace)) = result else { return };
                app.workspace = workspace;
                if let Some(field) = self::table(app).and_then(|table| table.find(&column.name)) {
                    app.data.field = field.id;
                }
                if let Some(warning) = column.warnings.first() {
                    app.tell(Tone::Warning.of(&warning.message));
                }
                start_over(app);
            });
        });
        Ok(())
    });
}

/// If the person does not agree to the cost, the form stays open as it was.
fn save_at_cost(app: &mut App, cost: Option<String>, save: impl FnOnce(&mut App) + Send + 'static) {
    if cost.is_none() {
        return save(app);
    }
    // The form is marked as being saved only after this has returned, so the question has to come later, as a reply does.
    app.ask(
        Lane::Read,
        |_| Ok(()),
        |app, _| {
            app.end_form(Some("Nothing has been sent yet.".into()));
            confirm_cost(app, cost, |app| {
                app.resume_saving();
                save(app);
            });
        },
    );
}

/// The cell on view may no longer be waiting.
pub fn start_over(app: &mut App) {
    if let Some(triage) = &mut app.data.triage {
        *triage = Triage::default();
    }
    app.loads.reload(Part::Data);
}

pub fn change(app: &mut App) {
    let Some((table, field, column)) = column(app) else { return };
    let (filled, known) =
        (Filled::of(&app.workspace, table, &field.name, &column.source_fields, Some(column)), field.options.clone());
    let (table, old) = (table.name.clone(), column.clone());
    if !may(app, SetColumn::ABOUT) {
        return;
    }
    let form = filled.form(&app.workspace, &["name"]);
    app.form(&format!("The question of {}", filled.name), form, move |app, value| {
        let now: Filled = value.to()?;
        let (question, renames) =
            match (now.kind, &now.options, &now.ask) == (filled.kind, &filled.options, &filled.ask) {
                true => (old.question.clone().with_review(now.review)?, IndexMap::new()),
                false => now.question(&known, false)?,
            };
        let source_fields = Some(now.sources()).filter(|_| now.reads != filled.reads);
        let options = now.options_since(&filled);
        let is_same_question =
            old.question.renamed(&renames).is_ok_and(|old| old.fingerprint() == question.fingerprint());
        let asks_again = !is_same_question
            || source_fields.is_some()
            || options.judge.is_some()
            || options.predictions.is_some()
            || options.confidence.is_some();
        let cost =
            now.cost(&app.workspace, if asks_again { old.counts.total() - old.counts.manual } else { 0 }, Some(&old));
        let (question, advisory) = (Some(question), Some(now.advisory));
        // The goal that was just typed takes the place of the one that was there.
        let is_kept = now.review.is_none() && options.accuracy.is_none() && options.recall.is_none();
        let max_error = now.max_error.filter(|_| is_kept || now.max_error != filled.max_error);
        let has_goal = now.accuracy.is_some() || !now.recall.trim().is_empty();
        let clear_review = now.review.is_none() && max_error.is_none() && !has_goal;
        let (table, field) = (table.clone(), now.name);
        let change = SetColumn {
            table,
            field,
            question,
            source_fields,
            advisory,
            max_error,
            clear_review,
            renames,
            confirm: false,
        };
        save_at_cost(app, cost, |app| set(app, change.with(options), true));
        Ok(())
    });
}

/// Sends a change, and asks before it empties or reopens cells. `is_from_form` says that a form waits for the result.
pub fn set(app: &mut App, change: With<SetColumn, ColumnOptions>, is_from_form: bool) {
    let mut confirmed = change.clone();
    app.change(
        Part::Data,
        |session| session.run(change),
        move |app, result| {
            let end = |app: &mut App, problem: Option<String>| {
                if is_from_form {
                    app.end_form(problem);
                }
            };
            let error = match result {
                Ok(column) => {
                    end(app, None);
                    return changed(app, &column);
                }
                Err(error) => error,
            };
            let (title, question, verb) = if let Some(emptied) = error.details.get("emptied").and_then(Json::as_f64) {
                end(app, Some("To keep an option's values, rename it: old -> new".into()));
                (confirmed.request.confirm, confirmed.options.keep_proof) = (true, false);
                let emptied = words::count(emptied as u64, "cell");
                let proof = standing(app).and_then(Standing::withdrawal_words).map(|words| format!(" {words}"));
                let question =
                    format!("This empties {emptied}, people's own included, whose values are no longer options.");
                ("Empty cells", question + &proof.unwrap_or_default(), "empty them")
            } else if error.details.get("reopened").is_some() {
                end(app, Some("Nothing has been changed yet.".into()));
                confirmed.options.keep_proof = false;
                ("Withdraw the proof", error.message, "withdraw it")
            } else if is_from_form {
                start_over(app);
                return app.end_form(Some(error.message));
            } else {
                return app.fail(&error);
            };
            app.confirm(title, question, verb, move |app| {
                if is_from_form {
                    app.dialogs.pop();
                }
                set(app, confirmed, false);
            });
        },
    );
}

fn changed(app: &mut App, column: &Column) {
    start_over(app);
    if let Some(cells) = column.warnings.iter().find(|warning| warning.code == "reopened").and_then(|it| it.rows) {
        app.undo.steps.push(Step::Column(UndoColumn { table: column.table.clone(), field: column.name.clone() }));
        let news = format!("The proof is withdrawn, and {} reopened.", words::count(cells, "cell"));
        app.tell(Tone::Warning.of(news).then(app.undo_hint()));
    }
}

pub fn refill(app: &mut App) {
    let Some((table, field, column)) = column(app) else { return };
    let (counts, refill) = (column.counts, Refill { table: table.name.clone(), field: field.name.clone() });
    let (asked, kept) = (words::count(counts.total() - counts.manual, "cell"), words::count(counts.manual, "cell"));
    let has_proof = matches!(standing(app).map(|standing| standing.stage), Some(Stage::Checking | Stage::Certified));
    let again = if has_proof { " The proof starts again, and takes more spot checks each time." } else { "" };
    let reopened = standing(app).and_then(Standing::withdrawal_words).map(|words| format!(" {words}"));
    let proof = reopened.unwrap_or_default() + again;
    let cost = app
        .workspace
        .large_fill(column, counts.total() - counts.manual)
        .map(|cost| format!(" {cost}"))
        .unwrap_or_default();
    let question = format!(
        "The judge is asked again for {asked} of '{}', and its own values are replaced. The {kept} that someone set will stay.{proof}{cost}",
        field.name
    );
    if may(app, Refill::ABOUT) {
        app.confirm("Refill", question, "refill", |app| {
            app.perform(Part::Data, refill, |app, column| changed(app, &column))
        });
    }
}
