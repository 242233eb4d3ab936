//! The manifest's `retention`: once a day, the text of what was decided longer ago is erased.

use std::collections::BTreeSet;

use super::residue;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::log::Topic;
use crate::domain::team::eraser::Eraser;
use crate::domain::text::words::count;
use crate::domain::time::Timestamp;
use crate::engine::handle::Core;
use crate::engine::scripts::LATE_FAILURE;
use crate::store::Db;

/// Pairs are erased this many at a time, so that no writer waits long.
const BATCH: usize = 1_000;

pub fn apply_retention(core: &Core) -> Result<()> {
    let (Some(retention), today) = (core.manifest().retention, core.now().day()) else { return Ok(()) };
    // Whoever comes second finds the day taken.
    let take_day = |db: &Db| Ok(db.retention_day()? != Some(today) && db.set_retention_day(today).map(|()| true)?);
    if core.read(|db| db.retention_day())? == Some(today) || !core.write_lazily(Topic::Presence, take_day)? {
        return Ok(());
    }
    erase_before(core, core.now() - retention.0)
}

fn erase_before(core: &Core, time: Timestamp) -> Result<()> {
    let (mut erased, mut last) = (0, ItemId(0));
    while let ids = core.read(|db| db.pairs_ended_before(time, last, BATCH))?
        && let Some(end) = ids.last()
    {
        (erased, last) = (erased + ids.len(), *end);
        let ids = BTreeSet::from_iter(ids);
        residue::remove_from_runs(core, &ids)?;
        core.write(Topic::Queue, |db| {
            for id in &ids {
                let mut pair = db.listed_proposal(*id)?;
                pair.erase();
                db.replace_texts(&pair, &[])?;
            }
            db.erase_around(&ids, &[])
        })?;
    }
    let others = core.write(Topic::Cards, |db| {
        let (cards, nothing) = (db.cards_ended_before(time)?, Eraser::of([])?);
        cards.iter().try_for_each(|card| db.erase_card(*card, &nothing))?;
        db.erase_quoted_errors(LATE_FAILURE, time)?;
        if erased > 0 {
            db.add_activity(
                core.now(),
                "loupe",
                "retention",
                &format!("erased {} past the retention", count(erased as u64, "pair")),
            )?;
        }
        Ok(cards.len() + db.remove_calls_before(time)?)
    })?;
    if erased + others > 0 { residue::remove(core, time) } else { residue::erase_log(core, time) }
}
