use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::limits;
use crate::domain::page::Page;
use crate::engine::{About, Context, Operation};

/// A field's different values, the commonest first. It lists 1,000 at most, and of each its first 200 characters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ListValues {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl ListValues {
    /// For one field of one table.
    pub fn new(table: &str, field: &str) -> Self {
        Self { table: table.into(), field: field.into() }
    }
}

/// One of a field's values.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ValueCount {
    /// The value, as text.
    pub value: String,
    /// How many rows have it.
    pub rows: u64,
}

impl Operation for ListValues {
    type Reply = Page<ValueCount>;
    const ABOUT: About = About::new("rows.values", Need::READ, "read rows");

    fn run(self, cx: &Context) -> Result<Self::Reply> {
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let values = db.short_values(&table, &self.field, limits::PAGE)?;
            Ok(Page::whole(values.into_iter().map(|(value, rows)| ValueCount { value, rows }).collect()))
        })
    }
}
