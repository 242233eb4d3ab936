//! Keeps the tables' earlier rows for back-tests, within the manifest's limits.

use std::sync::atomic::{AtomicI64, Ordering};

use super::handle::Core;
use crate::domain::error::Result;
use crate::domain::limits::MIB;
use crate::domain::log::Topic;
use crate::domain::time::Timestamp;
use crate::store::Db;

/// The hour of this engine's last write.
#[derive(Default)]
pub struct HistoryClock(AtomicI64);

impl HistoryClock {
    pub fn is_new_hour(&self, now: Timestamp) -> bool {
        self.0.swap(now.hour(), Ordering::Relaxed) != now.hour()
    }
}

/// Makes sure that the tables can later be read as they are now. It comes before any work that a jewel could be tested on.
pub fn keep(core: &Core, db: &Db) -> Result<()> {
    let manifest = core.manifest();
    if manifest.has_jewel() && !manifest.backtests.keep.0.is_zero() && !core.options.dev {
        db.start_history(core.now().hour())?;
    }
    Ok(())
}

/// Drops what is too old, and then the oldest of the rest until it fits.
pub fn prune(core: &Core) -> Result<()> {
    let config = core.manifest().backtests;
    let oldest = core.now() - config.keep.0;
    let mut hours = core.read(|db| db.history_hours(oldest.hour()))?;
    if config.keep.0.is_zero() || hours.iter().all(|(_, has_jewel)| !has_jewel) {
        let drop_all = |db: &Db| db.tables_with_history()?.into_iter().try_for_each(|table| db.drop_history(table));
        return core.write_lazily(Topic::Presence, drop_all);
    }
    if core.read(|db| db.oldest_history_hour())?.is_some_and(|first| first < oldest.hour()) {
        core.write_lazily(Topic::Presence, |db| db.cut_history(hours[0].0))?;
    }
    while !hours.is_empty() && core.read(|db| db.history_bytes())? > u64::from(config.max_mib) * MIB as u64 {
        hours.drain(..hours.len().div_ceil(8));
        core.write_lazily(Topic::Presence, |db| match hours.first() {
            Some((event, _)) => db.cut_history(*event),
            None => db.cut_history(db.last_event()?),
        })?;
    }
    Ok(())
}
