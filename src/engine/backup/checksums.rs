//! A backup's `SHA256SUMS`, in the format that `sha256sum --check` reads.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

use sha2::{Digest, Sha256};

use super::MODELS;
use crate::domain::text::words;
use crate::engine::workspace;
use crate::sys::disk;

pub const FILE: &str = "SHA256SUMS";

pub fn write(folder: &Path) -> io::Result<()> {
    fs::write(folder.join(FILE), lines(folder)?.join("\n") + "\n")?;
    disk::sync(&folder.join(FILE))
}

/// The name of the first file in `folder` that is missing or differs from what `stated` says, if one is.
pub fn first_mismatch(folder: &Path, stated: &str) -> io::Result<Option<String>> {
    let found = lines(folder)?;
    let wrong = stated.lines().find(|line| !found.iter().any(|own| own == line));
    // The database comes last, so a list that was cut short has lost its line.
    let unlisted = found.last().filter(|database| !stated.lines().any(|line| line == *database));
    let line = wrong.or(unlisted.map(String::as_str));
    Ok(line.map(|line| line.split_once("  ").map_or(FILE, |(_, name)| name).to_owned()))
}

fn lines(folder: &Path) -> io::Result<Vec<String>> {
    let mut lines = Vec::new();
    add_lines(folder, Path::new(MODELS), &mut lines)?;
    add_lines(folder, &workspace::database(Path::new(""), false), &mut lines)?;
    Ok(lines)
}

fn add_lines(folder: &Path, name: &Path, lines: &mut Vec<String>) -> io::Result<()> {
    let path = folder.join(name);
    if path.is_dir() {
        for entry in fs::read_dir(path)? {
            add_lines(folder, &name.join(entry?.file_name()), lines)?;
        }
    } else if path.exists() {
        lines.push(format!("{}  {}", sha256(&path)?, name.display()));
    }
    Ok(())
}

fn sha256(path: &Path) -> io::Result<String> {
    let (mut file, mut hash) = (BufReader::with_capacity(1 << 18, File::open(path)?), Sha256::new());
    loop {
        let chunk = file.fill_buf()?;
        if chunk.is_empty() {
            return Ok(words::hex(&hash.finalize()));
        }
        hash.update(chunk);
        let length = chunk.len();
        file.consume(length);
    }
}
