//! What the team did with the proposals that were most like this one.

use super::view::proposal;
use crate::console::data::gist;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Row, Text, Tone};
use crate::domain::queue::item::Pair;
use crate::domain::text::safe;
use crate::engine::ledger::Similar;

/// One line on what it was about, and then what the person changed.
fn entry(pair: &Pair, room: usize) -> Entry {
    let about = Tone::Quiet.of(safe::fit(&gist(pair.context.as_ref().unwrap_or(&pair.proposed)), room));
    let changed = |actual| {
        let changes = fields::changes(&pair.proposed, actual).take(3);
        let changes = changes.map(|Entry { label, value }| Text::from(format!("\n{label}: ")).then(value));
        changes.reduce(Text::then)
    };
    match (pair.actual.as_ref().map(changed), &pair.reason) {
        (Some(None), _) if pair.context.is_some() => Entry::new(
            "✓ kept",
            about.and(Tone::Plain, format!("\n{}", safe::fit(&proposal(pair.subject.as_ref(), &pair.proposed), room))),
        ),
        (Some(None), _) => Entry::new("✓ kept", about),
        (Some(Some(changes)), _) => Entry::new("✎ changed", about.then(changes)),
        (None, Some(reason)) => Entry::new("✗ refused", about.and(Tone::Plain, format!("\n{reason}"))),
        (None, None) => Entry::new("✗ refused", about),
    }
}

/// As many whole ones as `height` has room for, under a blank line and a heading.
pub fn rows(similar: &[Similar], width: usize, height: usize) -> Vec<Row> {
    const INDENT: usize = 11;
    let mut rows = vec![Row::default(), fields::heading("similar decisions", width)];
    for Similar { pair, .. } in similar {
        // The line break takes a cell too.
        let own = fields::indented(&[entry(pair, width.saturating_sub(INDENT + 1))], INDENT, width);
        if rows.len() + own.len() <= height {
            rows.extend(own);
        }
    }
    if rows.len() > 2 { rows } else { Vec::new() }
}
