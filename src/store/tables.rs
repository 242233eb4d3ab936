//! The catalogue of tables and fields.

use rusqlite::Row;

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::actor::Actor;
use crate::domain::error::{Error, Result};
use crate::domain::ids::{FieldId, TableId};
use crate::domain::tables::table::{Field, Table};
use crate::domain::text::words;
use crate::domain::time::Timestamp;

fn read(row: &Row) -> rusqlite::Result<Table> {
    let (id, name, rows, created_at) = row.try_into()?;
    Ok(Table { id, name, rows, created_at, fields: Vec::new() })
}

impl Db<'_> {
    pub fn tables(&self) -> Result<Vec<Table>> {
        let tables = self.all("SELECT id, name, rows, created_at FROM tables ORDER BY folded", [], read)?;
        tables.into_iter().map(|table| self.with_fields(table)).collect()
    }

    /// The tables that an actor sees. `None` if it sees them all.
    pub(super) fn table_scope(&self, actor: &Actor) -> Result<Option<Vec<TableId>>> {
        if !actor.is_narrow() {
            return Ok(None);
        }
        let tables: Vec<(TableId, String)> = self.all("SELECT id, name FROM tables", [], |row| row.try_into())?;
        Ok(Some(tables.into_iter().filter(|(_, name)| actor.sees_table(name)).map(|(id, _)| id).collect()))
    }

    pub fn find_table(&self, name: &str) -> Result<Option<Table>> {
        let sql = "SELECT id, name, rows, created_at FROM tables WHERE folded = ?";
        self.first(sql, [words::fold(name)], read)?.map(|table| self.with_fields(table)).transpose()
    }

    pub fn table(&self, name: &str) -> Result<Table> {
        if let Some(table) = self.find_table(name)? {
            return Ok(table);
        }
        let names: Vec<String> = self.all("SELECT name FROM tables", [], |row| row.get(0))?;
        let nearest = words::nearest(name, names.iter().map(String::as_str));
        let name = words::excerpt(name);
        Err(Error::not_found(format!("There is no table '{name}'.{nearest} `loupe import` makes one from a file.")))
    }

    pub fn table_by_id(&self, id: TableId) -> Result<Option<Table>> {
        let sql = "SELECT id, name, rows, created_at FROM tables WHERE id = ?";
        self.first(sql, [id], read)?.map(|table| self.with_fields(table)).transpose()
    }

    /// The table that has this field, unless it has been removed.
    pub fn table_with(&self, field: FieldId) -> Result<Option<Table>> {
        self.value("SELECT table_id FROM fields WHERE id = ?", [field])?.map_or(Ok(None), |id| self.table_by_id(id))
    }

    fn with_fields(&self, mut table: Table) -> Result<Table> {
        let sql = "SELECT id, name, kind, required, options, target FROM fields WHERE table_id = ? ORDER BY id";
        table.fields = self.all(sql, [table.id], |row| {
            let (id, name, kind, required) = (row.get(0)?, row.get(1)?, row.get(2)?, row.get(3)?);
            Ok(Field { id, name, kind, required, options: unpack(row, 4)?, target: row.get(5)?, ai: None })
        })?;
        for field in &mut table.fields {
            field.ai = self.ai_column(field.id)?;
        }
        Ok(table)
    }

    /// A table with no fields.
    pub fn create_table(&self, name: &str, now: Timestamp) -> Result<Table> {
        self.run("INSERT INTO tables (name, folded, created_at) VALUES (?, ?, ?)", (name, words::fold(name), now))?;
        let id = TableId(self.0.last_insert_rowid());
        // `_by_agent` lists the fields whose values an agent wrote, as `,3,5,`. Those never teach a judge.
        let columns =
            "_id INTEGER PRIMARY KEY, _created INTEGER, _updated INTEGER, _revision INTEGER, _by TEXT, _by_agent TEXT";
        self.0.execute_batch(&format!("CREATE TABLE t{id} ({columns})"))?;
        Ok(Table { id, name: name.to_owned(), rows: 0, fields: Vec::new(), created_at: now })
    }

    pub fn rename_table(&self, id: TableId, name: &str) -> Result<()> {
        self.run("UPDATE tables SET name = ?, folded = ? WHERE id = ?", (name, words::fold(name), id)).map(drop)
    }

    pub fn drop_table(&self, id: TableId) -> Result<()> {
        self.drop_history(id)?;
        self.run("DELETE FROM tables WHERE id = ?", [id])?;
        Ok(self.0.execute_batch(&format!("DROP TABLE t{id}"))?)
    }

    /// Adds the field to the stored table and to `table`, and gives it its id.
    pub fn add_field(&self, table: &mut Table, mut field: Field) -> Result<FieldId> {
        let sql = "INSERT INTO fields (table_id, name, kind, required, options, target) VALUES (?, ?, ?, ?, ?, ?)";
        self.run(sql, (table.id, &field.name, field.kind, field.required, Packed(&field.options), field.target))?;
        let id = FieldId(self.0.last_insert_rowid());
        self.alter_table(table.id, &format!("ADD COLUMN f{id} TEXT"))?;
        field.id = id;
        table.fields.push(field);
        Ok(id)
    }

    /// Stores the field's kind and options, and its question if it is an AI column.
    pub fn save_field(&self, field: &Field) -> Result<()> {
        let sql = "UPDATE fields SET kind = ?, options = ? WHERE id = ?";
        self.run(sql, (field.kind, Packed(&field.options), field.id))?;
        match &field.ai {
            Some(column) => self.save_ai_column(field.id, column),
            None => Ok(()),
        }
    }

    pub fn remove_field(&self, table: TableId, field: FieldId) -> Result<()> {
        self.run("DELETE FROM fields WHERE id = ?", [field])?;
        self.alter_table(table, &format!("DROP COLUMN f{field}"))
    }

    /// When a file with this fingerprint was imported into the table, if one was.
    pub fn imported_at(&self, table: TableId, fingerprint: &str) -> Result<Option<Timestamp>> {
        self.value("SELECT at FROM imports WHERE table_id = ? AND fingerprint = ?", (table, fingerprint))
    }

    pub fn add_import(&self, table: TableId, fingerprint: &str, now: Timestamp) -> Result<()> {
        self.run("REPLACE INTO imports VALUES (?, ?, ?)", (table, fingerprint, now)).map(drop)
    }
}
