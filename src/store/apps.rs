//! Apps, their versions, and their viewers' calls.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::app::{App, AppVersion};
use crate::domain::error::{Error, Result};
use crate::domain::ids::{AppId, DecisionId};
use crate::domain::text::words;
use crate::domain::time::Timestamp;

/// One time that a viewer asked.
pub struct AppCall {
    pub app: AppId,
    pub viewer: String,
    pub at: Timestamp,
    pub version: u32,
    pub set: String,
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<App> {
    Ok(App { id: row.get(0)?, ..unpack(row, 1)? })
}

impl Db<'_> {
    pub fn apps(&self) -> Result<Vec<App>> {
        self.all("SELECT id, json FROM apps ORDER BY name", [], read)
    }

    pub fn find_app(&self, name: &str) -> Result<Option<App>> {
        self.first("SELECT id, json FROM apps WHERE name = ?", [name], read)
    }

    pub fn app(&self, name: &str) -> Result<App> {
        self.find_app(name)?.ok_or_else(|| {
            let known = self.apps().unwrap_or_default();
            let nearest = words::nearest(name, known.iter().map(|app| app.name.as_str()));
            Error::not_found(format!(
                "There is no app '{}'.{nearest} `loupe apps add` makes one.",
                words::excerpt(name)
            ))
        })
    }

    /// Gives a new app its id.
    pub fn save_app(&self, app: &mut App) -> Result<()> {
        let sql =
            "INSERT INTO apps (name, json) VALUES (?, ?) ON CONFLICT DO UPDATE SET json = excluded.json RETURNING id";
        app.id = self.value(sql, (&app.name, Packed(&*app)))?.unwrap_or_default();
        Ok(())
    }

    pub fn add_app_version(&self, app: AppId, version: &AppVersion) -> Result<()> {
        self.run("INSERT INTO app_versions VALUES (?, ?, ?)", (app, version.number, Packed(version))).map(drop)
    }

    pub fn app_version(&self, app: &App, number: u32) -> Result<AppVersion> {
        let sql = "SELECT json FROM app_versions WHERE app_id = ? AND number = ?";
        self.first(sql, (app.id, number), |row| unpack(row, 0))?.ok_or_else(|| {
            Error::not_found(format!("{} has no version {number}. Its latest is {}.", app.name, app.latest_version))
        })
    }

    pub fn app_calls_since(&self, app: AppId, viewer: &str, since: Timestamp) -> Result<u64> {
        self.count("SELECT count(*) FROM app_calls WHERE app_id = ? AND viewer = ? AND at > ?", (app, viewer, since))
    }

    /// Returns the id for [`answer_app_call`](Self::answer_app_call).
    pub fn add_app_call(&self, AppCall { app, viewer, at, version, set }: &AppCall) -> Result<i64> {
        self.run("INSERT INTO app_calls VALUES (NULL, ?, ?, ?, ?, ?, NULL)", (app, viewer, at, version, set))?;
        Ok(self.0.last_insert_rowid())
    }

    pub fn answer_app_call(&self, id: i64, decision: DecisionId) -> Result<()> {
        self.run("UPDATE app_calls SET decision_id = ? WHERE id = ?", (decision, id)).map(drop)
    }

    pub fn app_call(&self, decision: DecisionId) -> Result<Option<AppCall>> {
        let sql = "SELECT app_id, viewer, at, version, set_name FROM app_calls WHERE decision_id = ?";
        self.first(sql, [decision], |row| {
            let (app, viewer, at, version, set) = row.try_into()?;
            Ok(AppCall { app, viewer, at, version, set })
        })
    }
}
