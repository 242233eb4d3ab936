//! Checks a copy of a backup, makes it safe to go on from, and puts it in the place of the database.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::{Doubts, MODELS, checksums, copy_tree, damaged, require_whole, swap};
use crate::domain::error::{Error, Result};
use crate::domain::log::Topic;
use crate::engine::{Options, workspace};
use crate::store::{self, Db, Durability, IdMarks, LOCK_WAIT, Replaced, Store, companion};
use crate::sys::{Partial, disk};

/// Programs may still hold ids that were given out after the backup, so a restore leaves this many of each unused.
const LOST_IDS: i64 = 1_000_000;
/// Where the last restore made each sequence go on from. It still counts if the database is lost a second time.
pub(super) const ID_MARKS: &str = "restored-ids.json";

pub struct Restored {
    /// The folder that keeps the database that was replaced.
    pub replaced: Option<PathBuf>,
    pub has_checksums: bool,
    pub doubts: Doubts,
}

pub fn restore(root: &Path, from: &Path, by: &str) -> Result<Restored> {
    let not_one =
        || Error::not_found(format!("{} is not a backup. Name a folder that `loupe backup` made.", from.display()));
    workspace::database(from, false).metadata().ok().filter(|file| file.len() > 0).ok_or_else(not_one)?;
    let private = workspace::private_folder(&workspace::check(root)?)?;
    let _alone = workspace::use_alone(&private)?;
    swap::finish_restore(&private)?;

    let prepared = Partial::new_in(&private).map_err(|cause| Error::file("write", &private, &cause))?;
    let incoming = prepared.path().join(swap::INCOMING);
    let refusal = |error: Error| {
        let file = workspace::database(&incoming, false).display().to_string();
        let cause = error.message.replace(&file, "It").replace("The workspace's", "Its");
        Error::new(error.code, format!("{} cannot be restored, and nothing was changed. {cause}", from.display()))
    };
    let has_checksums = copy_checked(from, &incoming).map_err(refusal)?;
    let doubts = prepare(&incoming, &private, has_checksums, by).map_err(refusal)?;
    Ok(Restored { replaced: swap::commit(prepared, &private)?, has_checksums, doubts })
}

/// Copies the backup to `to`, and checks the copy's bytes. Returns whether there were checksums to do that by.
fn copy_checked(from: &Path, to: &Path) -> Result<bool> {
    let failed = |cause: io::Error| Error::file("copy", from, &cause);
    let stated = match fs::read(from.join(checksums::FILE)) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => None,
        read => Some(read.map_err(failed)?),
    };
    let [source, copy] = [from, to].map(|folder| workspace::database(folder, false));
    fs::create_dir(to).map_err(failed)?;
    copy_tree(&source, &copy).map_err(failed)?;
    copy_tree(&from.join(MODELS), &to.join(MODELS)).map_err(failed)?;
    let Some(stated) = stated else {
        // With its log, so that a plain copy of a stopped workspace's `.loupe/` serves too.
        copy_tree(&companion(&source, "-wal"), &companion(&copy, "-wal")).map_err(failed)?;
        return store::check_copy(&copy).map(|()| false);
    };
    match checksums::first_mismatch(to, &String::from_utf8_lossy(&stated)).map_err(failed)? {
        None => Ok(true),
        Some(name) => Err(Error::internal(format!(
            "It is damaged: {name} is missing, or does not match its checksum. Restore another copy, or an earlier backup."
        ))),
    }
}

/// Migrates and checks the database in `incoming`, and holds back what may have happened since it was made.
fn prepare(incoming: &Path, private: &Path, has_checksums: bool, by: &str) -> Result<Doubts> {
    let (file, now) = (workspace::database(incoming, false), Options::default().now());
    let store = Store::open(&file, LOCK_WAIT)?;
    store.read(require_whole)?;
    if !has_checksums && let Some(what) = store.read(|db| db.damage_in_values())? {
        return Err(damaged(&what));
    }
    let replaced = Replaced::open(&workspace::database(private, false));
    let (doubts, marks) = store.write(Topic::Queue, Durability::Synced, |db| {
        db.mark_rows_restored()?;
        let marks = next_ids(db, replaced.as_ref(), private)?;
        db.skip_ids_to(&marks)?;
        // This comes after the skip, since it may add items.
        let doubts = Doubts::hold_back(db, replaced.as_ref(), now)?;
        db.add_activity(now, by, "restore", "restored a backup")?;
        Ok((doubts, marks))
    })?;
    // Closing the last connection moves the log into the file. The swap takes the file alone.
    drop(store);
    let failed = |cause: io::Error| Error::file("write", private, &cause);
    if companion(&file, "-wal").exists() {
        return Err(failed(io::ErrorKind::StorageFull.into()));
    }
    let marks_file = incoming.join(ID_MARKS);
    fs::write(&marks_file, serde_json::to_vec(&marks).unwrap_or_default()).map_err(failed)?;
    disk::sync(&marks_file).and_then(|()| disk::sync(&file)).map_err(failed)?;
    Ok(doubts)
}

/// For each sequence, an id well past any that the backup, the replaced database or an earlier restore knows of.
fn next_ids(db: &Db, replaced: Option<&Replaced>, private: &Path) -> Result<IdMarks> {
    let earlier =
        fs::read(private.join(ID_MARKS)).ok().and_then(|bytes| serde_json::from_slice::<IdMarks>(&bytes).ok());
    let mut marks = db.id_marks()?;
    for (name, mark) in [earlier, replaced.and_then(Replaced::id_marks)].into_iter().flatten().flatten() {
        let highest = marks.entry(name).or_default();
        *highest = mark.max(*highest);
    }
    Ok(marks.into_iter().map(|(name, mark)| (name, mark + LOST_IDS)).collect())
}
