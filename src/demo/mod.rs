//! `loupe demo`: a made-up support desk.
//!
//! Playing its month of history through the engine takes seconds. So that is recorded once, by the test in `record.rs`,
//! and a new demo is the recording with its times moved to the present.

#[cfg(test)]
mod desk;
#[cfg(test)]
mod history;
#[cfg(test)]
mod orders;
#[cfg(test)]
mod record;

use std::path::Path;

use crate::domain::config::manifest::FILE;
use crate::domain::error::{Code, Error, Result};
use crate::domain::guardrail::risk::Mandate;
use crate::domain::ids::TaskId;
use crate::domain::tables::filter::{Filter, Op};
use crate::domain::time::{DAY_MS, Timestamp};
use crate::engine::tables::{DeleteRows, Rows};
use crate::engine::{Engine, Identity, Options, workspace};
use crate::sys::Partial;

const MANIFEST: &str = include_str!("../../assets/demo/loupe.toml");

const RECORDING: &[u8] = include_bytes!("../../assets/demo/history.db.zst");
/// The recording ends at this midnight, which began the year 2001.
const RECORDED_UNTIL: Timestamp = Timestamp(11_323 * DAY_MS);

macro_rules! assets {
    ($($path:literal),+) => { &[(FILE, MANIFEST), $(($path, include_str!(concat!("../../assets/demo/", $path)))),+] };
}

const FILES: &[(&str, &str)] = assets![
    "methods/desk.ts",
    "methods/findTickets.ts",
    "methods/mergeTicket.jewel.ts",
    "methods/mergeTicket.ts",
    "methods/refund.jewel.ts",
    "methods/refund.ts",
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
    write_files(draft.path())?;
    let mut recording =
        ruzstd::decoding::StreamingDecoder::new(RECORDING).map_err(|it| failed(std::io::Error::other(it)))?;
    workspace::adopt_recording(draft.path(), &mut recording, RECORDED_UNTIL, Options::default().now())?;
    hold_a_delete(draft.path())?;
    // The manifest goes last, so that half a demo is never taken for a whole one.
    let mut names: Vec<_> = draft.path().read_dir().map_err(failed)?.flatten().map(|entry| entry.file_name()).collect();
    names.sort_by_key(|name| name == FILE);
    names.iter().try_for_each(|name| std::fs::rename(draft.path().join(name), root.join(name))).map_err(failed)
}

fn write_files(root: &Path) -> Result<()> {
    FILES.iter().try_for_each(|(name, text)| workspace::write_new(&root.join(name), text).map(drop))?;
    workspace::write_types(root)
}

/// The helper goes too far with its task, and is held on a card. That is not recorded, since a card lasts only a day.
fn hold_a_delete(root: &Path) -> Result<()> {
    let helper = Engine::open_with(root, Options::default().seeding())?.session(Identity::Declared("helper".into()));
    let delete =
        DeleteRows { table: "tickets".into(), rows: Rows::Where(Filter::test("text", Op::Contains, "cancel")) };
    match helper.under(Mandate { task_id: Some(TaskId(1)), confirmation_id: None }).run(delete) {
        Err(held) if held.code == Code::Held => Ok(()),
        other => other.map(drop),
    }
}
