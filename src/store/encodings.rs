//! The built-in judge's vectors, by encoder and text.

use super::Db;
use crate::domain::error::Result;
use crate::domain::text::words::sha256;

fn key(encoder: &str, text: &str) -> [u8; 32] {
    sha256(&format!("{encoder}\n{text}"))
}

impl Db<'_> {
    pub fn encoding(&self, encoder: &str, text: &str) -> Result<Option<Vec<f32>>> {
        self.first("SELECT vector FROM encodings WHERE key = ?", [key(encoder, text)], |row| {
            Ok(row.get_ref(0)?.as_blob()?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())
        })
    }

    pub fn save_encoding(&self, encoder: &str, text: &str, vector: &[f32]) -> Result<()> {
        let bytes: Vec<u8> = vector.iter().flat_map(|x| x.to_le_bytes()).collect();
        self.run("INSERT OR IGNORE INTO encodings VALUES (?, ?)", (key(encoder, text), bytes)).map(drop)
    }
}
