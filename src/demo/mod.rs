//! `loupe demo`: a made-up support desk. Its month of history is played through the engine, on a clock of its own.

mod desk;
mod history;
mod orders;

use std::path::Path;

use crate::domain::config::manifest::FILE;
use crate::domain::error::{Error, Result};
use crate::engine::workspace;
use crate::sys::Partial;

const MANIFEST: &str = include_str!("../../assets/demo/loupe.toml");

macro_rules! assets {
    ($($path:literal),+) => { &[(FILE, MANIFEST), $(($path, include_str!(concat!("../../assets/demo/", $path)))),+] };
}

const FILES: &[(&str, &str)] = assets![
    "methods/desk.ts",
    "methods/findTickets.ts",
    "methods/mergeTicket.jewel.ts",
    "methods/mergeTicket.ts",
    "methods/record.sh",
    "methods/refund.jewel.ts",
    "methods/routeTicket.jewel.ts",
    "methods/routeTicket.ts",
    "methods/sendReply.jewel.ts",
    "methods/sendReply.ts",
    "methods/setPriority.jewel.ts",
    "methods/setPriority.ts",
    "methods/topics.json",
    "scenarios/repeat.ts",
    "schemas/find.json",
    "schemas/refund.json",
    "schemas/reply.json",
    "schemas/route.json"
];

/// Makes the demo in `root`, unless it is there already. A folder that holds anything else is left alone.
pub fn create(root: &Path) -> Result<()> {
    if std::fs::read_to_string(root.join(FILE)).is_ok_and(|manifest| manifest.lines().next() == MANIFEST.lines().next())
    {
        return Ok(());
    }
    let failed = |cause: std::io::Error| Error::file("create", root, &cause);
    std::fs::create_dir_all(root).map_err(failed)?;
    Partial::remove_abandoned(root);
    if root.read_dir().map_err(failed)?.next().is_some() {
        return Err(Error::conflict(format!(
            "{} has other files in it. Name a new folder: loupe demo DIR",
            root.display()
        )));
    }
    let draft = Partial::new_in(root).map_err(failed)?;
    FILES.iter().try_for_each(|(name, text)| workspace::write_new(&draft.path().join(name), text).map(drop))?;
    workspace::write_types(draft.path())?;
    history::play(draft.path())?;
    // The manifest goes last, so that half a demo is never taken for a whole one.
    let mut names: Vec<_> = draft.path().read_dir().map_err(failed)?.flatten().map(|entry| entry.file_name()).collect();
    names.sort_by_key(|name| name == FILE);
    names.iter().try_for_each(|name| std::fs::rename(draft.path().join(name), root.join(name))).map_err(failed)
}
