//! The rows of users' tables.

use std::ops::{ControlFlow, RangeInclusive};

use rusqlite::types::Value;
use rusqlite::{Row, Statement, params_from_iter};

use super::Db;
use super::filter::{Selection, Sql};
use super::overlay::Overlay;
use super::read_limit;
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::json::Json;
use crate::domain::memory;
use crate::domain::page::PageBudget;
use crate::domain::tables::filter::Sort;
use crate::domain::tables::table::{Field, Kind, Table};
use crate::domain::time::Timestamp;

/// A row with the stored text of each of its table's fields, in their order.
#[derive(Clone, Debug)]
pub struct StoredRow {
    pub id: RowId,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
    pub revision: i64,
    pub updated_by: String,
    pub values: Vec<Option<String>>,
}

impl StoredRow {
    pub fn get(&self, table: &Table, field: FieldId) -> Option<&str> {
        self.values.get(table.fields.iter().position(|known| known.id == field)?)?.as_deref()
    }

    /// What it takes as an object, which holds each field's name too.
    fn memory(&self, table: &Table) -> usize {
        table.fields.iter().map(|field| memory::of_cell(&field.name)).sum::<usize>() + cells_memory(&self.values)
    }

    /// Some of its fields, as one JSON object.
    /// The value of a field, or one inside a field.
    pub fn value(&self, table: &Table, name: &str) -> Json {
        table.locate(name).map(|it| it.pick(it.field.read(self.get(table, it.field.id)))).unwrap_or_default()
    }

    pub fn object(&self, table: &Table, fields: &[Field]) -> Json {
        Json::object(fields.iter().map(|field| (field.name.as_str(), field.read(self.get(table, field.id)))))
    }

    /// As [`object`](Self::object), for names that may be nested.
    pub fn named(&self, table: &Table, names: &[String]) -> Json {
        Json::object(names.iter().map(|name| (name.as_str(), self.value(table, name))))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct RowQuery<'a> {
    pub selection: Selection<'a>,
    pub sort: Option<&'a Sort>,
    /// Start next to this row.
    pub after: Option<RowId>,
    /// Go against the order: from the last row, or up from `after`.
    pub backwards: bool,
    pub offset: u32,
    /// Writes to read as if they had been made.
    pub overlay: Option<&'a Overlay>,
}

pub(super) fn columns(table: &Table) -> String {
    let fields: String = table.fields.iter().map(|field| format!(", f{}", field.id)).collect();
    format!("_id, _created, _updated, _revision, _by{fields}")
}

fn select(table: &Table) -> String {
    format!("SELECT {} FROM t{}", columns(table), table.id)
}

fn cells_memory(values: &[Option<String>]) -> usize {
    values.iter().map(|value| memory::of_cell(value.as_deref().unwrap_or_default())).sum()
}

fn read(row: &Row) -> rusqlite::Result<StoredRow> {
    let (id, created_at, updated_at, revision, updated_by) = row.try_into()?;
    let values: Vec<Option<String>> =
        (5..row.as_ref().column_count()).map(|i| row.get(i)).collect::<rusqlite::Result<_>>()?;
    read_limit::charge(|| cells_memory(&values))?;
    Ok(StoredRow { id, created_at, updated_at, revision, updated_by, values })
}

/// Appends rows with one prepared statement. [`finish`](Self::finish) counts them into the table.
pub struct Appender<'a> {
    db: &'a Db<'a>,
    statement: Statement<'a>,
    table: TableId,
    first: i64,
    next: i64,
    is_reserved: bool,
}

impl Appender<'_> {
    /// Gives the rows ids that were reserved, from `first` on.
    pub fn number_from(&mut self, first: RowId) {
        (self.first, self.next, self.is_reserved) = (first.0, first.0, true);
    }

    /// Sets one value of the next row. Every value has to be set for each row.
    pub fn set(&mut self, position: usize, value: Option<&str>) -> Result<()> {
        Ok(self.statement.raw_bind_parameter(position + 5, value)?)
    }

    pub fn append(&mut self) -> Result<RowId> {
        self.statement.raw_bind_parameter(1, self.next)?;
        self.statement.raw_execute()?;
        self.next += 1;
        Ok(RowId(self.next - 1))
    }

    /// Returns the ids that the rows got.
    pub fn finish(self) -> Result<RangeInclusive<RowId>> {
        let sql = "UPDATE tables SET rows = rows + ?, last_row = max(last_row, ?) WHERE id = ?";
        self.db.run(sql, (self.next - self.first, self.next - 1, self.table))?;
        let rows = RowId(self.first)..=RowId(self.next - 1);
        self.db.note_arrival(self.table, &rows, self.is_reserved)?;
        Ok(rows)
    }
}

impl Db<'_> {
    pub fn row(&self, table: &Table, id: RowId) -> Result<Option<StoredRow>> {
        let mut sql = Sql::new(table);
        let (with, id) = (self.as_seen(&mut sql, table, None)?, sql.bind(id.0));
        self.first(&format!("{with}{} WHERE _id = {id}", select(table)), params_from_iter(sql.values), read)
    }

    pub fn rows(&self, table: &Table, query: RowQuery, limit: usize) -> Result<Vec<StoredRow>> {
        let mut rows = Vec::new();
        self.scan(table, query, Some(limit), |row| {
            rows.push(row);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(rows)
    }

    /// Up to `limit` rows, and fewer if they fill a page's budget. Also tells whether more follow.
    pub fn page_of_rows(&self, table: &Table, query: RowQuery, limit: usize) -> Result<(Vec<StoredRow>, bool)> {
        let (mut rows, mut budget, mut has_more) = (Vec::new(), PageBudget::default(), false);
        self.scan(table, query, Some(limit + 1), |row| {
            has_more = rows.len() == limit || budget.is_spent();
            if has_more {
                return Ok(ControlFlow::Break(()));
            }
            budget.spend(row.memory(table));
            rows.push(row);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok((rows, has_more))
    }

    /// Hands over the rows one at a time, so that memory does not grow with the table.
    pub fn scan(
        &self,
        table: &Table,
        query: RowQuery,
        limit: Option<usize>,
        mut each: impl FnMut(StoredRow) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let mut sql = Sql::new(table);
        let mut condition = sql.selection(query.selection)?;
        let descending = query.sort.is_some_and(|sort| sort.descending) != query.backwards;
        let (direction, beyond) = if descending { ("DESC", "<") } else { ("ASC", ">") };
        let key = query.sort.map(|sort| sql.sort_key(&sort.field)).transpose()?;
        if let Some(after) = query.after.map(|id| sql.bind(id.0)) {
            condition += &match &key {
                Some(key) => {
                    format!(
                        " AND ({key}, _id) {beyond} ((SELECT {key} FROM t{} WHERE _id = {after}), {after})",
                        table.id
                    )
                }
                None => format!(" AND _id {beyond} {after}"),
            };
        }
        let order = key.map(|key| format!("{key} {direction}, ")).unwrap_or_default();
        let (limit, offset) = (sql.bind(limit.map_or(-1, |limit| limit as i64)), sql.bind(query.offset));
        let with = self.as_seen(&mut sql, table, query.overlay)?;
        let text = format!(
            "{with}{} WHERE {condition} ORDER BY {order}_id {direction} LIMIT {limit} OFFSET {offset}",
            select(table)
        );
        let mut statement = self.0.prepare_cached(&text)?;
        let mut rows = statement.query(params_from_iter(sql.values))?;
        while let Some(row) = rows.next()? {
            if each(read(row)?)?.is_break() {
                break;
            }
        }
        Ok(())
    }

    pub fn row_ids(&self, table: &Table, selection: Selection) -> Result<Vec<RowId>> {
        let mut sql = Sql::new(table);
        let text = format!("SELECT _id FROM t{} WHERE {} ORDER BY _id", table.id, sql.selection(selection)?);
        self.all(&text, params_from_iter(sql.values), |row| row.get(0))
    }

    pub fn appender(&self, table: TableId, fields: &[FieldId], actor: &Actor, now: Timestamp) -> Result<Appender<'_>> {
        let columns: String = fields.iter().map(|id| format!(", f{id}")).collect();
        let places: String = (0..fields.len()).map(|i| format!(", ?{}", i + 5)).collect();
        let mut statement = self.0.prepare(&format!(
            "INSERT INTO t{table} (_id, _created, _updated, _revision, _by, _by_agent{columns})
             VALUES (?1, ?2, ?2, 1, ?3, ?4{places})"
        ))?;
        let by_agent = (!actor.is_person()).then(|| fields.iter().map(|id| format!(",{id}")).collect::<String>() + ",");
        statement.raw_bind_parameter(2, now)?;
        statement.raw_bind_parameter(3, &actor.name)?;
        statement.raw_bind_parameter(4, by_agent)?;
        let first = self.last_row(table)?.0 + 1;
        Ok(Appender { db: self, statement, table, first, next: first, is_reserved: false })
    }

    /// Writes values to a row, as its next revision.
    pub fn update_row(
        &self,
        table: TableId,
        row: RowId,
        values: &[(FieldId, Option<String>)],
        (by, by_person): (&str, bool),
        now: Timestamp,
    ) -> Result<()> {
        let marks: Option<String> = self.value(&format!("SELECT _by_agent FROM t{table} WHERE _id = ?"), [row])?;
        let written: Vec<String> = values.iter().map(|(id, _)| id.to_string()).collect();
        let kept = marks
            .iter()
            .flat_map(|marks| marks.split(','))
            .filter(|id| !id.is_empty() && !written.iter().any(|w| w == id));
        let marks: Vec<&str> = kept.chain(written.iter().filter(|_| !by_person).map(String::as_str)).collect();
        let marks = (!marks.is_empty()).then(|| format!(",{},", marks.join(",")));
        let assignments: String = written.iter().map(|id| format!(", f{id} = ?")).collect();
        let sql = format!(
            "UPDATE t{table} SET _updated = ?, _revision = _revision + 1, _by = ?, _by_agent = ?{assignments} WHERE _id = ?"
        );
        let head = [Value::from(now.0), by.to_owned().into(), marks.into()];
        let values = values.iter().map(|(_, value)| value.clone().into());
        self.run(&sql, params_from_iter(head.into_iter().chain(values).chain([row.0.into()]))).map(drop)
    }

    /// Returns how many of the rows there were.
    pub fn delete_rows(&self, table: &Table, ids: &[RowId]) -> Result<u64> {
        let (sql, mut deleted) = (format!("DELETE FROM t{} WHERE _id = ?", table.id), 0);
        for id in ids {
            deleted += self.run(&sql, [id])?;
            for (field, _) in table.ai_columns() {
                self.drop_waiting_opinion(field.id, *id)?;
                self.run("DELETE FROM cells WHERE field_id = ? AND row_id = ?", (field.id, id))?;
            }
        }
        self.run("UPDATE tables SET rows = rows - ? WHERE id = ?", (deleted, table.id))?;
        Ok(deleted as u64)
    }

    /// The different values of a field with their counts, commonest first.
    pub fn distinct_values(&self, table: TableId, field: FieldId, most: usize) -> Result<Vec<(String, u64)>> {
        let sql = format!(
            "SELECT f{field}, count(*) FROM t{table} WHERE f{field} IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
        );
        self.all(&sql, [most], |row| row.try_into())
    }

    /// As [`distinct_values`](Self::distinct_values), each cut to 200 characters, which is longer than any option.
    pub fn short_values(&self, table: &Table, name: &str, most: usize) -> Result<Vec<(String, u64)>> {
        let (value, table) = (super::filter::located(&table.locate(name)?), table.id);
        let sql = format!(
            "SELECT substr({value}, 1, 200), count(*) FROM t{table} WHERE {value} IS NOT NULL
             GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?"
        );
        self.all(&sql, [most], |row| row.try_into())
    }

    /// Puts `convert`'s result in place of each value of a field.
    pub fn convert_values(
        &self,
        table: TableId,
        field: FieldId,
        mut convert: impl FnMut(RowId, &str) -> Result<Option<String>>,
    ) -> Result<()> {
        let read =
            format!("SELECT _id, f{field} FROM t{table} WHERE _id > ? AND f{field} IS NOT NULL ORDER BY _id LIMIT 200");
        let write = format!("UPDATE t{table} SET f{field} = ?, _revision = _revision + 1 WHERE _id = ?");
        let mut last = RowId(0);
        while let values @ [_, ..] = &self.all::<(RowId, String)>(&read, [last], |row| row.try_into())?[..] {
            for (row, old) in values {
                let new = convert(*row, old)?;
                if new.as_ref() != Some(old) {
                    self.run(&write, (new, row))?;
                }
                last = *row;
            }
        }
        Ok(())
    }

    /// Gives a field's values other names, all at once, so that two can swap. `None` empties the cells.
    pub fn replace_values(&self, table: TableId, field: FieldId, names: &[(String, Option<String>)]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let sql = format!(
            "UPDATE t{table} SET f{field} = names.value ->> 1, _revision = _revision + 1
             FROM json_each(?) AS names WHERE f{field} = names.value ->> 0"
        );
        self.run(&sql, [super::convert::Packed(names)]).map(drop)
    }

    pub fn has_row(&self, table: TableId, row: &str) -> Result<bool> {
        Ok(self.count(&format!("SELECT count(*) FROM t{table} WHERE _id = ?"), [row])? > 0)
    }

    /// Indexes a field for [`rows_with`](Self::rows_with), or drops that index again.
    pub fn index_field(&self, table: TableId, field: &Field, on: bool) -> Result<()> {
        let sql = if on {
            format!("CREATE INDEX import_key ON t{table} ({})", comparable(field, &format!("f{}", field.id)))
        } else {
            "DROP INDEX import_key".into()
        };
        Ok(self.0.execute_batch(&sql)?)
    }

    /// Up to two rows that have this value: enough to tell none, one and several apart.
    pub fn rows_with(&self, table: TableId, field: &Field, value: &str) -> Result<Vec<RowId>> {
        let (stored, sought) = (comparable(field, &format!("f{}", field.id)), comparable(field, "?"));
        self.all(&format!("SELECT _id FROM t{table} WHERE {stored} = {sought} LIMIT 2"), [value], |row| row.get(0))
    }
}

/// The key `1` finds a number that was stored as `1.0`.
fn comparable(field: &Field, value: &str) -> String {
    if field.kind == Kind::Number { format!("canonical({value})") } else { value.into() }
}
