//! Asking the judge again.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::risk;
use super::withdraw::{reopened_warning, withdrawing};
use crate::domain::actor::Need;
use crate::domain::config::judge::JudgeConfig;
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::domain::log::Topic;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::proof::Change;
use crate::engine::columns::show::{Column, show};
use crate::engine::{About, Context, Cover, Operation};
use crate::store::Db;

/// Keeps the `manual` cells, and has the judge answer all the others again. Any proof has to be made anew.
///
/// The stored answers of a chat judge or of `openai` are used again, unless its model has a moving name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Refill {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for Refill {
    type Reply = Column;
    const ABOUT: About = About::new("columns.refill", Need::SCHEMA, "refill an AI column").covered(Cover::WhenOn);

    fn audit(&self) -> Option<String> {
        Some(format!("refilled the AI column {} of {}", self.field, self.table))
    }

    fn run(self, cx: &Context) -> Result<Column> {
        let assess = |db: &Db| risk(cx, db, "refill the AI column", &self.table, &self.field, &self);
        cx.guarded(Topic::Data, assess, |db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            // With the switch off, the answers would be gone and nothing would replace them.
            db.settings()?.require(Use::AiColumns)?;
            let reset = || db.ask_again(loaded.table.id, loaded.field.id, cx.now());
            let reopened = withdrawing(cx, db, &loaded, ("the column was refilled", Change::default(), false), reset)?;
            let may_have_changed =
                |judge: &JudgeConfig| judge.speaks_systemone() || judge.moving_name_warning().is_some();
            if loaded.asked().is_some_and(may_have_changed) {
                db.forbid_reuse(loaded.field.id)?;
            }
            db.set_problem(loaded.field.id, None)?;
            let mut shown = show(cx, db, &self.table, &self.field)?;
            shown.warnings.extend(reopened_warning(db, &shown, reopened)?);
            Ok(shown)
        })
    }
}
