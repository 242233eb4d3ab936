use super::Db;
use crate::domain::error::Result;

impl Db<'_> {
    /// Empties the database, but for who may use it and the events that listeners follow.
    pub fn reset(&self) -> Result<()> {
        self.tables()?.iter().try_for_each(|table| self.drop_table(table.id))?;
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%'
                   AND name NOT IN ('actors', 'tokens', 'events') ORDER BY rowid DESC";
        let names: Vec<String> = self.all(sql, [], |row| row.get(0))?;
        names.iter().try_for_each(|name| Ok(self.0.execute_batch(&format!("DELETE FROM {name}"))?))
    }
}
