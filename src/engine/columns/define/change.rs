//! Changing a column's question, sources, judge or goal.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::options::{ColumnOptions, survey_predictions};
use super::regate::regate;
use super::withdraw::{reopened_warning, withdrawing};
use crate::domain::actor::Need;
use crate::domain::answer::question::{Question, QuestionType};
use crate::domain::answer::question_parts::QuestionParts;
use crate::domain::assurance::{Goal, check_max_error};
use crate::domain::columns::standing::Gate;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Risk;
use crate::domain::ids::ReviewId;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::table::{AiColumn, Field};
use crate::domain::text::words;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::proof::Change;
use crate::engine::columns::show::{Column, ShowColumn, show};
use crate::engine::{About, Context, Cover, Operation, Session, With, takes_options};
use crate::store::Db;

/// Changes an AI column. Whatever is left out stays. Other words, options or sources are asked again;
/// a new threshold, a new bound or a renamed option is not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SetColumn {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// One that sets no threshold keeps the column's.
    pub question: Option<Question>,
    /// The fields that the judge reads.
    pub source_fields: Option<Vec<String>>,
    /// No answer is written without a person.
    pub advisory: Option<bool>,
    /// Takes the place of the column's threshold. A tighter bound than before needs a new proof.
    pub max_error: Option<f64>,
    /// Goes back to the judge's default threshold or bound.
    pub clear_review: bool,
    /// Old option to new. A name that is an option already merges the two. Values are kept.
    pub renames: IndexMap<String, String>,
    /// Without it, a change that would empty values is a `conflict` that says how many.
    pub confirm: bool,
}

takes_options!(SetColumn, ColumnOptions => Column);

impl Operation for With<SetColumn, ColumnOptions> {
    type Reply = Column;
    const ABOUT: About = About::new("columns.set", Need::SCHEMA, "change an AI column").covered(Cover::WhenOn);

    fn audit(&self) -> Option<String> {
        Some(format!("changed the AI column {} of {}", self.request.field, self.request.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        let SetColumn { table, field, .. } = &self.request;
        let assess = |db: &Db| risk(cx, db, "change the AI column", table, field, &self);
        cx.guarded(Topic::Data, assess, |db| {
            let reopened = self.request.apply(cx, db, &self.options, None)?;
            let mut shown = show(cx, db, table, field)?;
            shown.warnings.extend(reopened_warning(db, &shown, reopened)?);
            if self.options.predictions.is_some()
                || self.options.confidence.is_some()
                || self.request.source_fields.is_some()
            {
                shown.warnings.extend(survey_predictions(db, &LoadedColumn::named(cx.core, db, table, field)?)?);
            }
            Ok(shown)
        })
    }
}

pub(super) fn risk(
    cx: &Context,
    db: &Db,
    verb: &str,
    table: &str,
    field: &str,
    call: &impl Serialize,
) -> Result<Option<Risk>> {
    let table = db.table(table)?;
    Ok(Some(Risk::on(cx.about.name, verb, &table, Some(table.column(field)?.0), Json::of(call)?)))
}

impl SetColumn {
    /// Sets `question` from a command's flags or a route's keys. What they leave out is taken from the column, with its
    /// options renamed unless they are named anew. With no part given, a colleague's change meanwhile stands.
    pub(crate) fn with_parts(self, session: &Session, parts: &QuestionParts) -> Result<Self> {
        if !parts.is_given() {
            return Ok(self);
        }
        let mut old = session.run(ShowColumn { table: self.table.clone(), field: self.field.clone() })?.question;
        if !parts.names_options() {
            old = old.renamed(&self.renames)?;
        }
        Ok(Self { question: Some(parts.build(&self.field, Some(&old))?), ..self })
    }

    /// Returns how many written cells it reopened. `from_review` is the review that it comes of, if it does.
    pub(in crate::engine::columns) fn apply(
        &self,
        cx: &Context,
        db: &Db,
        options: &ColumnOptions,
        from_review: Option<ReviewId>,
    ) -> Result<u64> {
        let (table, now) = (db.table(&self.table)?, cx.now());
        let (old_field, old) = table.column(&self.field)?;
        let renamed = old.question.renamed(&self.renames);
        let question = match &self.question {
            Some(question) => self.check_renames(&old.question, question).map(|()| question.clone())?,
            None => {
                renamed.clone().and_then(|renamed| self.check_renames(&old.question, &renamed).map(|()| renamed))?
            }
        };
        let new_review = question.review().filter(|new| Some(*new) != old.question.review());
        check_max_error(self.max_error, new_review)?;
        let has_other = self.clear_review || self.max_error.or(new_review).is_some();
        let goal = match options.goal(&question, has_other)? {
            None if !has_other => self.kept_goal(old, &question)?,
            asked => asked,
        };
        let is_cleared = self.clear_review || goal.is_some();
        let review = question.review().or(old.question.review()).filter(|_| !is_cleared && self.max_error.is_none());
        let sources =
            self.source_fields.as_deref().map(|names| table.check_sources(&old_field.name, names)).transpose()?;
        let question_names: Vec<String> = question.options().keys().cloned().collect();
        let mut column = AiColumn {
            question: question.with_review(review)?,
            source_fields: sources.unwrap_or_else(|| old.source_fields.clone()),
            advisory: self.advisory.unwrap_or(old.advisory),
            max_error: self.max_error.or(old.max_error.filter(|_| !is_cleared && review.is_none())),
            goal,
            renamed: self.renamed_since(old, &question_names),
            ..old.clone()
        };
        options.apply(&mut column, &old_field.name, &table, &cx.manifest)?;
        let answerers = |column: &AiColumn| {
            let judge = column.has_judge().then(|| cx.manifest.judge_named(column.judge.as_deref()).ok());
            (judge, column.predictions.clone(), column.confidence.clone())
        };
        let has_other_answerers = answerers(&column) != answerers(old);
        column.predates_learning &= !has_other_answerers;
        if old.advisory && !column.advisory && !cx.actor.is_person() {
            return Err(Error::forbidden(format!(
                "Only a person can end the advisory rule of '{}'. Ask one to.",
                self.field
            )));
        }
        let mut field = Field { ai: Some(column.clone()), ..old_field.clone() };
        field.shape_for(&column.question);
        let emptied = self.carry_values_over(cx, db, (&table, &field), &old.question, &column.question)?;
        db.save_field(&field)?;
        let is_final = emptied > 0 || !self.renames.is_empty() || column.question.kind() != old.question.kind();
        if is_final {
            db.drop_undo_point(field.id)?;
        }
        let change = Change { review: from_review, is_final, ..Change::default() };
        let before = LoadedColumn::of(cx.core, &table, old_field, old);
        let loaded = LoadedColumn::of(cx.core, &table, &field, &column);
        let same_question = renamed.is_ok_and(|renamed| renamed.fingerprint() == column.question.fingerprint());
        if same_question && column.source_fields == old.source_fields && !has_other_answerers {
            let Some(because) = self.why_regated(&before, &loaded) else { return Ok(0) };
            return withdrawing(cx, db, &before, (because, change, options.keep_proof), || {
                regate(cx, db, &loaded, &before)
            });
        }
        let is_old = |name: &&String| old.question.options().keys().any(|old| self.rename(old) == *name);
        let added: Vec<&String> = column.question.options().keys().filter(|name| !is_old(name)).collect();
        added.iter().try_for_each(|name| db.note_added_option(field.id, name, now))?;
        let because = match added.is_empty() {
            _ if has_other_answerers => "the column has another judge, or other predictions",
            true => "the question or its sources changed",
            false => "an option was added",
        };
        let keeps_meaning = !is_final
            && (column.question.text(), &column.source_fields) == (old.question.text(), &old.source_fields)
            && old.question.options().iter().all(|(name, about)| column.question.options().get(name) == Some(about));
        withdrawing(cx, db, &before, (because, change, options.keep_proof), || match keeps_meaning {
            true => db.ask_again(table.id, field.id, now),
            false => db.reset_cells(table.id, field.id, now),
        })
    }

    /// The column's goal, with its option renamed.
    fn kept_goal(&self, old: &AiColumn, question: &Question) -> Result<Option<Goal>> {
        let Some(Goal::Recall { option, share }) = &old.goal else { return Ok(old.goal.clone()) };
        let option = self.rename(option).to_owned();
        if !question.options().contains_key(&option) {
            return Err(Error::invalid(format!(
                "The column's goal is recall of '{}', which would be no option. Give it another goal too.",
                words::excerpt(&option)
            )));
        }
        Ok(Some(Goal::Recall { option, share: *share }))
    }

    /// Why what was written under the old gate cannot stay under the new one. `None` if it can.
    fn why_regated(&self, before: &LoadedColumn, loaded: &LoadedColumn) -> Option<&'static str> {
        let (Gate::Goal(old), Gate::Goal(new)) = (&before.gate, &loaded.gate) else {
            let because =
                if loaded.gate.goal().is_some() { "the column has a goal now" } else { "the column has no bound now" };
            return (before.gate != loaded.gate).then_some(because);
        };
        let is_like = match (old.sought(), new.sought()) {
            (Some(old), Some(new)) => {
                before.question().options().keys().filter(|option| self.rename(option) == new).eq([old])
            }
            _ => old.is_like(new),
        };
        match new {
            _ if !is_like => Some("the column has another goal"),
            _ if new.tolerance() >= old.tolerance() => None,
            Goal::MaxError { .. } => Some("the bound is tighter"),
            _ => Some("the goal is higher"),
        }
    }

    /// Each name that an option has had, with the one that it has after this change.
    fn renamed_since(&self, old: &AiColumn, names: &[String]) -> IndexMap<String, String> {
        let is_added =
            |name: &String| names.contains(name) && !old.question.options().keys().any(|it| self.rename(it) == name);
        let mut renamed = self.renames.clone();
        renamed.extend(old.renamed.iter().map(|(first, last)| (first.clone(), self.rename(last).to_owned())));
        renamed.retain(|first, last| first != last && !is_added(first));
        renamed
    }

    pub(super) fn rename<'a>(&'a self, option: &'a str) -> &'a str {
        self.renames.get(option).map_or(option, String::as_str)
    }

    fn check_renames(&self, old: &Question, new: &Question) -> Result<()> {
        if old.kind() == QuestionType::Check && !self.renames.is_empty() && new.kind() == QuestionType::Check {
            return Err(Error::invalid("A check has no options to rename."));
        }
        let known = |question: &Question, name: &String| match question.options().contains_key(name) {
            true => Ok(()),
            false => {
                let nearest = words::nearest(name, question.options().keys().map(String::as_str));
                Err(Error::invalid(format!(
                    "'{}' is not an option of '{}'.{nearest}",
                    words::excerpt(name),
                    self.field
                )))
            }
        };
        self.renames.iter().try_for_each(|(from, to)| known(old, from).and(known(new, to)))
    }
}
