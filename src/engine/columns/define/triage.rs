//! From a file to a column that is ready to fill, in one step that can be repeated.

use crate::domain::config::settings::Use;
use crate::domain::error::{Error, Result};
use crate::domain::text::words;
use crate::engine::Session;
use crate::engine::admin::{Describe, SetSetting};
use crate::engine::columns::{AddColumn, Column, SetColumn, ShowColumn};
use crate::engine::tables::{DropTable, Import, ShowTable};

/// Imports the file, turns the `ai_columns` switch on, and adds the column or takes it up again. If the column is
/// refused, the switch and the list of tables are put back as they were.
pub fn set_up_triage(session: &Session, import: Import, add: AddColumn) -> Result<Column> {
    let table = import.table.clone();
    let had_table = session.run(ShowTable { table: table.clone() }).is_ok();
    let was_on = session.run(Describe::default())?.settings.ai_columns;
    session.run(import)?;
    let switch = |on: &str| if was_on { Ok(()) } else { session.run(SetSetting::new(Use::AiColumns, on)).map(drop) };
    let column = switch("on").and_then(|()| add_or_resume(session, add));
    if column.is_err() {
        drop(switch("off"));
        if !had_table {
            drop(session.run(DropTable { table }));
        }
    }
    column
}

fn add_or_resume(session: &Session, asked: AddColumn) -> Result<Column> {
    let Ok(existing) = session.run(ShowColumn { table: asked.table.clone(), field: asked.field.clone() }) else {
        return session.run(asked);
    };
    if !is_the_same(&existing, &asked) {
        return Err(Error::conflict(format!(
            "'{}' in {} asks another question, or reads other fields. Change it with `loupe columns set`, or choose \
             another --into.",
            existing.name, existing.table
        )));
    }
    let review = asked.question.review().or(existing.question.review());
    let max_error = asked.max_error.filter(|bound| Some(*bound) != existing.max_error);
    if review == existing.question.review() && max_error.is_none() && (existing.advisory || !asked.advisory) {
        return Ok(existing);
    }
    let (question, advisory) = (Some(existing.question.with_review(review)?), asked.advisory.then_some(true));
    let (table, field) = (asked.table, asked.field);
    session.run(SetColumn { table, field, question, advisory, max_error, ..SetColumn::default() })
}

/// The column may have gained options in the console, and is the same column still.
fn is_the_same(existing: &Column, asked: &AddColumn) -> bool {
    let folded = |names: &[String]| names.iter().map(|name| words::fold(name)).collect::<Vec<_>>();
    let has_options = asked.question.options().keys().all(|option| existing.question.options().contains_key(option));
    let same_words = existing.question.text() == asked.question.text() || !existing.options.is_empty();
    has_options && same_words && folded(&existing.source_fields) == folded(&asked.source_fields)
}
