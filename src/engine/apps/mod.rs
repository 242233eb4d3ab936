//! Apps: their versions, publishing them, and the questions that their viewers may ask.

mod decide;
mod publish;
mod versions;

pub use decide::{AppDecide, AppOutcome};
pub use publish::{ArchiveApp, PublishApp, RollBackApp};
pub(super) use versions::visible;
pub use versions::{AddApp, AppDetail, ListApps, ShowApp};

use crate::domain::app::Sources;
use crate::domain::error::{Error, Result};
use crate::domain::tables::table::{Field, Table};
use crate::store::Db;

/// The table and the fields that a set reads. A later table or field of the same name is not one of them.
fn sources(db: &Db, set: &str, sources: &Sources) -> Result<(Table, Vec<Field>)> {
    let found = db.table_by_id(sources.table)?.and_then(|table| {
        let field = |id| table.fields.iter().find(|field| field.id == id).cloned();
        let fields = sources.fields.iter().map(|id| field(*id)).collect::<Option<_>>()?;
        Some((table, fields))
    });
    found.ok_or_else(|| {
        Error::not_found(format!(
            "The table or a field that the decision set '{set}' reads has been removed. Add a new version of the app."
        ))
    })
}
