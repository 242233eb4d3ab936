//! Signing in to the page, and the page's address.

use super::Db;
use super::convert::{Packed, unpack};
use crate::domain::actor::Actor;
use crate::domain::error::Result;
use crate::domain::text::words::sha256;
use crate::domain::time::Timestamp;

impl Db<'_> {
    pub fn page_address(&self) -> Result<Option<String>> {
        self.value("SELECT url FROM page_address", [])
    }

    pub fn set_page_address(&self, url: &str) -> Result<()> {
        self.run("REPLACE INTO page_address VALUES (1, ?)", [url]).map(drop)
    }

    pub fn add_sign_in_link(&self, secret: &str, name: &str, now: Timestamp, expires_at: Timestamp) -> Result<()> {
        self.run("DELETE FROM sign_in_links WHERE expires_at <= ?", [now])?;
        self.run("INSERT INTO sign_in_links VALUES (?, ?, ?)", (sha256(secret), name, expires_at)).map(drop)
    }

    /// The actor of a link that still works, or of a token that `actors add` made.
    pub fn actor_to_sign_in(&self, secret: &str, now: Timestamp) -> Result<Option<Actor>> {
        let sql = "SELECT json FROM actors WHERE name IN (
                       SELECT name FROM sign_in_links WHERE hash = ?1 AND expires_at > ?2
                       UNION SELECT name FROM tokens WHERE hash = ?1 AND expires_at ISNULL)";
        self.first(sql, (sha256(secret), now), |row| unpack(row, 0))
    }

    /// Uses up `secret`, if it is a link's.
    pub fn sign_in(&self, secret: &str, token: &str, actor: &Actor, expires_at: Timestamp) -> Result<()> {
        self.run("DELETE FROM sign_in_links WHERE hash = ?", [sha256(secret)])?;
        let sql = "INSERT INTO tokens (hash, name, actor, expires_at) VALUES (?, ?, ?, ?)";
        self.run(sql, (sha256(token), &actor.name, Packed(actor), expires_at)).map(drop)
    }

    pub fn sign_out(&self, token: &str) -> Result<()> {
        self.run("DELETE FROM tokens WHERE hash = ? AND expires_at NOTNULL", [sha256(token)]).map(drop)
    }
}
