//! From a file to a column that is ready to fill, in one step that can be repeated.

use crate::domain::config::judge::DEFAULT_JUDGE;
use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::text::words;
use crate::engine::admin::{Describe, SetSetting};
use crate::engine::columns::{AddColumn, Column, ColumnOptions, SetColumn, ShowColumn};
use crate::engine::tables::{DropTable, Import, Imported, ShowTable};
use crate::engine::{Session, With};
use crate::files::ImportOptions;

/// Imports the file, turns the `ai_columns` switch on, and adds the column or takes it up again. If the column is
/// refused, the switch and the list of tables are put back as they were. `add` is called once the rows are there.
pub fn set_up_triage(
    session: &Session,
    import: With<Import, ImportOptions>,
    add: impl FnOnce() -> Result<With<AddColumn, ColumnOptions>>,
) -> Result<(Imported, Column)> {
    let table = import.request.table.clone();
    let had_table = session.run(ShowTable { table: table.clone() }).is_ok();
    let was_on = session.run(Describe::default())?.settings.ai_columns;
    let imported = session.run(import)?;
    let switch = |on: &str| if was_on { Ok(()) } else { session.run(SetSetting::new(Use::AiColumns, on)).map(drop) };
    let column = switch("on").and_then(|()| add_or_resume(session, add()?));
    if column.is_err() {
        drop(switch("off"));
        if !had_table {
            drop(session.run(DropTable { table }));
        }
    }
    Ok((imported, column?))
}

fn add_or_resume(session: &Session, add: With<AddColumn, ColumnOptions>) -> Result<Column> {
    let With { request: asked, options } = add;
    let Ok(existing) = session.run(ShowColumn { table: asked.table.clone(), field: asked.field.clone() }) else {
        return session.run(asked.with(options));
    };
    if !is_the_same(&existing, &asked) {
        return Err(Error::conflict(format!(
            "'{}' in {} asks another question, or reads other fields. Change it with `loupe columns set`, or choose \
             another --into.",
            existing.name, existing.table
        )));
    }
    if !has_the_same_answerers(&existing, &options) {
        return Err(Error::conflict(format!(
            "'{}' in {} has another judge, or other predictions. Change it with `loupe columns set`, or choose another \
             --into.",
            existing.name, existing.table
        )));
    }
    let review = asked.question.review().or(existing.question.review());
    let max_error = asked.max_error.filter(|bound| Some(*bound) != existing.max_error);
    let goal = options.goal(&existing.question, asked.max_error.or(asked.question.review()).is_some())?;
    let is_same_goal = max_error.is_none() && goal.is_none_or(|goal| Some(goal) == existing.goal);
    if review == existing.question.review() && is_same_goal && (existing.advisory || !asked.advisory) {
        return Ok(existing);
    }
    let (question, advisory) = (Some(existing.question.with_review(review)?), asked.advisory.then_some(true));
    let (table, field) = (asked.table, asked.field);
    let options = ColumnOptions { accuracy: options.accuracy, recall: options.recall, ..ColumnOptions::default() };
    session.run(SetColumn { table, field, question, advisory, max_error, ..SetColumn::default() }.with(options))
}

/// The column may have gained options in the console, and is the same column still.
fn is_the_same(existing: &Column, asked: &AddColumn) -> bool {
    let has_options = asked.question.options().keys().all(|option| existing.question.options().contains_key(option));
    let same_words = existing.question.text() == asked.question.text() || !existing.options.is_empty();
    let same_kind = existing.question.is_tags() == asked.question.is_tags();
    same_kind && has_options && same_words && listing(&existing.source_fields) == listing(&asked.source_fields)
}

/// What is not asked for can be anything.
fn has_the_same_answerers(existing: &Column, asked: &ColumnOptions) -> bool {
    let same = |asked: Vec<&String>, existing: Vec<&str>| asked.is_empty() || listing(&asked) == listing(&existing);
    same(asked.judge.iter().collect(), vec![existing.judge.as_deref().unwrap_or(DEFAULT_JUDGE)])
        && same(asked.prediction_fields().collect(), existing.predictions.iter().map(String::as_str).collect())
        && same(asked.confidence.iter().collect(), existing.confidence.as_deref().into_iter().collect())
}

/// The same for names that differ in case or spaces, and for a name that a flag split at its comma.
fn listing(names: &[impl AsRef<str>]) -> Vec<String> {
    names.iter().flat_map(|name| name.as_ref().split(',')).map(words::fold).collect()
}
