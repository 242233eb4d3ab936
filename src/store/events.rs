//! The stream of changes: what each commit touched, and what happened to which item or card.

use super::{AfterCommit, Db};
use crate::domain::error::Result;
use crate::domain::event::{Event, Happening};
use crate::domain::log::Topic;

/// How many of the latest events are kept.
const KEPT: i64 = 10_000;

impl Db<'_> {
    pub(super) fn note(&self, happening: Option<Happening>, about: i64) {
        self.1.borrow_mut().happenings.extend(happening.map(|happening| (happening, about)));
    }

    /// What this transaction has done to items and cards so far.
    pub fn happenings(&self) -> Vec<(Happening, i64)> {
        self.1.borrow().happenings.clone()
    }

    /// Says that the transaction changes a second topic.
    pub fn touch(&self, topic: Topic) {
        self.1.borrow_mut().topics.push(topic);
    }

    /// Ends a transaction that changed `topic`.
    pub(super) fn add_events(&self, topic: Topic) -> Result<()> {
        const ADD: &str = "INSERT INTO events (topic, happening, about) VALUES (?, ?, ?)";
        let AfterCommit { happenings, topics, .. } = self.1.take();
        let named = happenings.iter().map(|(happening, about)| (happening.topic(), Some(*happening), Some(*about)));
        let topics: indexmap::IndexSet<Topic> = [topic].into_iter().chain(topics).collect();
        let untold = topics.into_iter().filter(|topic| happenings.iter().all(|(it, _)| it.topic() != *topic));
        let (mut add, mut is_due) = (self.0.prepare_cached(ADD)?, false);
        for event in named.chain(untold.map(|topic| (topic, None, None))) {
            is_due |= add.insert(event)? % 100 == 0;
        }
        if is_due {
            self.run("DELETE FROM events WHERE id <= ?", [self.0.last_insert_rowid() - KEPT])?;
        }
        Ok(())
    }

    pub fn last_event(&self) -> Result<i64> {
        Ok(self.value("SELECT max(id) FROM events", [])?.unwrap_or(0))
    }

    pub fn events_after(&self, id: i64, most: usize) -> Result<Vec<Event>> {
        // A method's event is about one of its alerts.
        let sql = "SELECT e.id, topic, happening, iif(method_id ISNULL, about, NULL), method_id
                   FROM events e LEFT JOIN method_alerts a ON happening GLOB 'method.*' AND a.id = about
                   WHERE e.id > ? ORDER BY e.id LIMIT ?";
        self.all(sql, (id, most), |row| {
            let (id, topic, happening, about, method) = row.try_into()?;
            Ok(Event { id, topic, happening, about, method })
        })
    }
}
