//! Actors, their tokens, and the workspace's settings.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::actor::Actor;
use crate::domain::config::settings::Settings;
use crate::domain::error::Result;
use crate::domain::text::words::{fold, sha256};
use crate::domain::time::Timestamp;

impl Db<'_> {
    pub fn actor(&self, name: &str) -> Result<Option<Actor>> {
        self.first("SELECT json FROM actors WHERE name = ?", [name], |row| unpack(row, 0))
    }

    pub fn actors(&self) -> Result<Vec<Actor>> {
        self.all("SELECT json FROM actors ORDER BY name", [], |row| unpack(row, 0))
    }

    pub fn add_actor(&self, actor: &Actor) -> Result<()> {
        self.run("INSERT INTO actors VALUES (?, ?)", (&actor.name, Packed(actor))).map(drop)
    }

    /// Its tokens act as it is now.
    pub fn save_actor(&self, actor: &Actor) -> Result<()> {
        self.run("UPDATE tokens SET actor = ? WHERE name = ? AND owner ISNULL", (Packed(actor), &actor.name))?;
        self.run("UPDATE actors SET json = ? WHERE name = ?", (Packed(actor), &actor.name)).map(drop)
    }

    /// A scope follows its table, and does not pass to a later one of the old name.
    pub fn rename_in_scopes(&self, old: &str, new: &str) -> Result<()> {
        for mut actor in self.actors()?.into_iter().filter(|actor| actor.is_scoped() && actor.sees_table(old)) {
            actor.tables.retain(|table| fold(table) != fold(old));
            actor.tables.push(new.to_owned());
            self.save_actor(&actor)?;
        }
        Ok(())
    }

    pub fn remove_actor(&self, name: &str) -> Result<()> {
        self.run("DELETE FROM tokens WHERE name = ?", [name])?;
        self.run("DELETE FROM actors WHERE name = ?", [name]).map(drop)
    }

    pub fn add_token(&self, token: &str, actor: &Actor) -> Result<()> {
        let sql = "INSERT INTO tokens (hash, name, actor) VALUES (?, ?, ?)";
        self.run(sql, (sha256(token), &actor.name, Packed(actor))).map(drop)
    }

    /// A token that belongs to one run of a method.
    pub fn add_run_token(&self, token: &str, actor: &Actor, run: &str, expires_at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO tokens (hash, name, actor, owner, expires_at) VALUES (?, ?, ?, ?, ?)";
        self.run(sql, (sha256(token), &actor.name, Packed(actor), run, expires_at)).map(drop)
    }

    pub fn remove_token(&self, token: &str) -> Result<()> {
        self.run("DELETE FROM tokens WHERE hash = ?", [sha256(token)]).map(drop)
    }

    /// Also returns the run of a method that the token belongs to, if it belongs to one.
    pub fn actor_with_token(&self, token: &str, now: Timestamp) -> Result<Option<(Actor, Option<String>)>> {
        let sql = "SELECT actor, owner FROM tokens WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)";
        self.first(sql, (sha256(token), now), |row| Ok((unpack(row, 0)?, row.get(1)?)))
    }

    pub fn settings(&self) -> Result<Settings> {
        Ok(self.first("SELECT json FROM settings", [], |row| unpack(row, 0))?.unwrap_or_default())
    }

    pub fn save_settings(&self, settings: &Settings) -> Result<()> {
        self.run("REPLACE INTO settings VALUES (1, ?)", [Packed(settings)]).map(drop)
    }
}
