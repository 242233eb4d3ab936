//! Inserting, updating and deleting rows. Each call is all or nothing.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::write_row::{check_relation, note_added, write_row};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::{self, Risk, SAMPLE, SMALL};
use crate::domain::ids::{FieldId, RowId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::tables::filter::{Filter, Op};
use crate::domain::tables::table::{Field, ID, Table, is_system_field};
use crate::domain::text::words;
use crate::engine::{About, Context, Cover, Operation};
use crate::store::{Db, RowQuery, Selection};

/// The rows that a change is for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rows {
    /// The rows with these ids.
    Ids(Vec<RowId>),
    /// The rows that match this filter.
    Where(Filter),
}

/// No rows.
impl Default for Rows {
    fn default() -> Self {
        Self::Ids(Vec::new())
    }
}

impl Rows {
    /// In order, each once. Named rows need not exist.
    pub(in crate::engine) fn ids(&self, db: &Db, table: &Table) -> Result<Vec<RowId>> {
        match self {
            Self::Where(filter) => db.row_ids(table, Selection { filter: Some(filter), ..Selection::default() }),
            Self::Ids(ids) => {
                limits::check_count("ids in a call", ids.len(), limits::IDS)?;
                Ok(ids.iter().copied().collect::<BTreeSet<_>>().into_iter().collect())
            }
        }
    }

    /// The risk of writing `set` to these rows, or with none, of deleting them.
    fn risk(&self, cx: &Context, db: &Db, table: &str, set: Option<&Json>) -> Result<Option<Risk>> {
        let table = db.table(table)?;
        let named = self.ids(db, &table)?;
        let (which, is_small, ids) = match self {
            Self::Where(filter) => (("where", filter.clone().into()), false, named),
            Self::Ids(_) => {
                let listed: Json = named.iter().copied().collect();
                let existing = Self::Where(Filter::test(ID, Op::In, listed.clone())).ids(db, &table)?;
                (("ids", listed), named.len() <= SMALL, existing)
            }
        };
        let values = set.map(|set| checked(&table, set)).transpose()?;
        let read = |(field, value): &(&Field, Option<String>)| (field.name.clone(), field.read(value.as_deref()));
        let written = values.map(|values| Json::Object(values.iter().map(read).collect()));
        let call = Json::object([which].into_iter().chain(set.map(|set| ("set", set.clone()))));
        let verb = if set.is_some() { "update rows of" } else { "delete rows from" };
        Ok(Some(Risk {
            patches: ids.iter().take(SAMPLE).map(|id| (*id, written.clone())).collect(),
            rows: risk::Affected::Rows(ids, written.into()),
            is_small,
            ..Risk::on(cx.about.name, verb, &table, None, call)
        }))
    }
}

/// How many rows a change touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Affected {
    /// How many rows were changed or deleted.
    pub affected: u64,
}

/// An object's values, checked, as the text to store.
pub(super) fn checked<'a>(table: &'a Table, values: &Json) -> Result<Vec<(&'a Field, Option<String>)>> {
    let entries =
        values.as_object().ok_or_else(|| Error::invalid("A row is a JSON object, as in {\"text\":\"…\"}."))?;
    let mut checked: Vec<(&Field, Option<String>)> = Vec::new();
    for (name, value) in entries {
        if is_system_field(name) {
            return Err(Error::invalid(format!("loupe keeps '{name}' itself. Leave it out.")));
        }
        let field = table.field(name).map_err(|unknown| Error::invalid(unknown.message))?;
        if checked.iter().any(|(earlier, _)| earlier.id == field.id) {
            return Err(Error::invalid(format!("Two keys are both the field '{}'. Keep one.", field.name)));
        }
        checked.push((field, field.store(value)?));
    }
    Ok(checked)
}

/// Adds one row or several, all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct InsertRows {
    /// The table's name.
    pub table: String,
    /// One object, or a list of them.
    pub values: Json,
}

/// The ids of the new rows, in the order in which they were given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Inserted {
    /// The `_id` of each new row, in order.
    pub ids: Vec<RowId>,
}

impl Operation for InsertRows {
    type Reply = Inserted;
    const ABOUT: About = About::new("rows.insert", Need::WRITE, "insert rows");

    fn run(self, cx: &Context) -> Result<Inserted> {
        let rows = listed(&self.values)?;
        cx.write(Topic::Data, |db| {
            let table = db.table(&self.table)?;
            let ids = insert(cx, db, &table, rows, None)?;
            if !cx.actor.is_person() {
                cx.audit(format!("inserted {} into {}", which(&ids), table.name));
            }
            Ok(Inserted { ids })
        })
    }
}

/// `row 7`, or `12 rows`.
fn which(ids: &[RowId]) -> String {
    if let [id] = ids { format!("row {id}") } else { words::count(ids.len() as u64, "row") }
}

/// One object, or a list of them.
pub(super) fn listed(values: &Json) -> Result<&[Json]> {
    let rows = values.as_array().unwrap_or(std::slice::from_ref(values));
    limits::check_count("rows in a call", rows.len(), limits::IDS).map(|()| rows)
}

/// Hands over what each new row would store, for every field of the table.
pub(super) fn each_new_row(
    table: &Table,
    rows: &[Json],
    mut each: impl FnMut(Vec<Option<String>>) -> Result<()>,
) -> Result<()> {
    let whole = |row: &Json| {
        let given = checked(table, row)?;
        let value = |field: &Field| match given.iter().find(|(given, _)| given.id == field.id) {
            Some((_, value)) => Ok(value.clone()),
            None => field.store(&Json::Null),
        };
        table.fields.iter().map(value).collect::<Result<_>>()
    };
    let locate = |error: Error, i: usize| {
        if rows.len() > 1 { error.at(format_args!("Row {} of the list", i + 1)) } else { error }
    };
    rows.iter().enumerate().try_for_each(|(i, row)| whole(row).and_then(&mut each).map_err(|error| locate(error, i)))
}

/// `reserved` is the first of the ids that were set aside for them, if any were.
pub(super) fn insert(
    cx: &Context,
    db: &Db,
    table: &Table,
    rows: &[Json],
    reserved: Option<RowId>,
) -> Result<Vec<RowId>> {
    let fields: Vec<FieldId> = table.fields.iter().map(|field| field.id).collect();
    let (mut appender, mut ids) = (db.appender(table.id, &fields, &cx.actor, cx.now())?, Vec::new());
    if let Some(first) = reserved {
        appender.number_from(first);
    }
    each_new_row(table, rows, |values| {
        for (position, (field, value)) in table.fields.iter().zip(&values).enumerate() {
            check_relation(db, field, value.as_deref())?;
            appender.set(position, value.as_deref())?;
        }
        appender.append().map(|id| ids.push(id))
    })?;
    note_added(cx, db, table, appender.finish()?).map(|()| ids)
}

/// Sets fields in some rows, all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct UpdateRows {
    /// The table's name.
    pub table: String,
    /// Which rows to change.
    pub rows: Rows,
    /// An object of the fields to write. `null` empties a field, or hands an AI cell back to the judge.
    pub set: Json,
    /// Refuse if a row is no longer at this revision.
    #[serde(default)]
    pub revision: Option<i64>,
}

impl Operation for UpdateRows {
    type Reply = Affected;
    const ABOUT: About = About::new("rows.update", Need::WRITE, "update rows").covered(Cover::WhenOn);

    fn run(self, cx: &Context) -> Result<Affected> {
        let assess = |db: &Db| self.rows.risk(cx, db, &self.table, Some(&self.set));
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            let (values, mut written) = (checked(&table, &self.set)?, Vec::new());
            for id in self.rows.ids(db, &table)? {
                let Some(row) = db.row(&table, id)? else { continue };
                if self.revision.is_some_and(|seen| seen != row.revision) {
                    return Err(Error::conflict(format!(
                        "{} changed row {id} meanwhile. Look at it again.",
                        row.updated_by
                    )));
                }
                write_row(cx, db, &table, &row, &values)?;
                written.push(id);
            }
            if written.len() > usize::from(cx.actor.is_person()) {
                cx.audit(format!("updated {} of {}", which(&written), table.name));
            }
            Ok(Affected { affected: written.len() as u64 })
        })
    }
}

/// Deletes some rows, all or none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DeleteRows {
    /// The table's name.
    pub table: String,
    /// Which rows to delete.
    pub rows: Rows,
}

impl Operation for DeleteRows {
    type Reply = Affected;
    const ABOUT: About = About::new("rows.delete", Need::WRITE, "delete rows").covered(Cover::WhenOn);

    fn run(self, cx: &Context) -> Result<Affected> {
        let assess = |db: &Db| self.rows.risk(cx, db, &self.table, None);
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            let affected = delete(db, &table, &self.rows.ids(db, &table)?)?;
            cx.audit(format!("deleted {} from {}", words::count(affected, "row"), table.name));
            Ok(Affected { affected })
        })
    }
}

/// Returns how many of the rows there were.
pub fn delete(db: &Db, table: &Table, ids: &[RowId]) -> Result<u64> {
    let deleted = db.delete_rows(table, ids)?;
    check_nothing_points_to(db, table, ids)?;
    table.ai_columns().try_for_each(|(field, _)| db.advance_training_version(field.id)).map(|()| deleted)
}

fn check_nothing_points_to(db: &Db, table: &Table, ids: &[RowId]) -> Result<()> {
    for other in db.tables()? {
        for field in other.fields.iter().filter(|field| field.target == Some(table.id)) {
            for ids in ids.chunks(limits::IDS) {
                let filter = Filter::test(&field.name, Op::In, ids.iter().copied().collect::<Json>());
                let query = RowQuery {
                    selection: Selection { filter: Some(&filter), ..Selection::default() },
                    ..RowQuery::default()
                };
                if let Some(row) = db.rows(&other, query, 1)?.pop() {
                    return Err(Error::conflict(format!(
                        "Row {} of {} points to one of these rows in '{}', so none was deleted. Change that row first.",
                        row.id, other.name, field.name
                    )));
                }
            }
        }
    }
    Ok(())
}
