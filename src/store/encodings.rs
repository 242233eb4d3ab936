//! The built-in judge's vectors, by encoding and text.

use std::collections::HashSet;

use super::Db;
use crate::domain::error::Result;
use crate::domain::ids::FieldId;
use crate::domain::text::words::sha256;

pub type VectorKey = [u8; 32];

pub fn vector_key(encoding: &str, text: &str) -> VectorKey {
    sha256(&format!("{encoding}\n{text}"))
}

pub(super) fn to_bytes(vector: &[f32]) -> Vec<u8> {
    vector.iter().flat_map(|x| x.to_le_bytes()).collect()
}

pub(super) fn from_bytes(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()
}

impl Db<'_> {
    pub fn vector(&self, key: VectorKey) -> Result<Option<Vec<f32>>> {
        self.first("SELECT vector FROM encodings WHERE key = ?", [key], |row| {
            Ok(from_bytes(row.get_ref(0)?.as_blob()?))
        })
    }

    pub fn save_vector(&self, key: VectorKey, vector: &[f32]) -> Result<()> {
        self.run("INSERT OR IGNORE INTO encodings VALUES (?, ?)", (key, to_bytes(vector))).map(drop)
    }

    pub fn set_encoding(&self, field: FieldId, encoding: Option<&str>) -> Result<()> {
        self.run("UPDATE ai_columns SET encoding = ? WHERE field_id = ?", (encoding, field)).map(drop)
    }

    pub fn vector_count(&self) -> Result<u64> {
        self.count("SELECT count(*) FROM encodings", [])
    }

    pub fn vectors_other_than(&self, used: &HashSet<VectorKey>) -> Result<Vec<VectorKey>> {
        let mut keys: Vec<VectorKey> = self.all("SELECT key FROM encodings", [], |row| row.get(0))?;
        keys.retain(|key| !used.contains(key));
        Ok(keys)
    }

    pub fn delete_vector(&self, key: &VectorKey) -> Result<()> {
        self.run("DELETE FROM encodings WHERE key = ?", [key]).map(drop)
    }
}
