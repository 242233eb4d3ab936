//! A resolved item: proposed, edited and final, side by side.

use crate::console::paint::{Row, Text, Tone, fields};
use crate::domain::json::Json;
use crate::domain::queue::item::Item;

pub fn rows(item: &Item, width: usize) -> Vec<Row> {
    let mut leaves = fields::aligned([Some(&item.proposed), item.edited.as_ref(), item.final_input.as_ref()]);
    // What was changed comes first, so that it is not below the fold.
    leaves.sort_by_cached_key(|_, [proposed, edited, _]| item.edited.is_none() || proposed == edited);
    let labels: Vec<String> = leaves.keys().map(|path| fields::label(path, "input")).chain(["output".into()]).collect();
    let indent = fields::label_width(&labels, width);
    // An input that there is none of gets room for its heading alone.
    let present = [true, item.edited.is_some(), item.final_input.is_some()];
    let count = present.iter().filter(|is_there| **is_there).count();
    let share = width.saturating_sub(indent + (3 - count) * 8) / count;
    let widths = present.map(|is_there| if is_there { share } else { 8 });
    let side_by_side = |cells: [Text; 3]| {
        let cells: Vec<Vec<Row>> =
            cells.iter().zip(widths).map(|(cell, width)| cell.wrap(width.saturating_sub(1))).collect();
        let line = |y: usize| {
            cells.iter().zip(widths).fold(Row::default(), |row, (cell, width)| {
                row.then(cell.get(y).cloned().unwrap_or_default().pad(width))
            })
        };
        (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect::<Vec<Row>>()
    };
    let plain = |leaf: Option<&Json>| leaf.map_or(Tone::Quiet.of("–"), |leaf| fields::shown(leaf).into());
    let mut rows = fields::labelled(
        &Text::default(),
        indent,
        width,
        side_by_side(["proposed", "edited", "final"].map(|name| Tone::Strong.of(name))),
    );
    for ([proposed, edited, last], label) in leaves.into_values().zip(&labels) {
        let change = if item.edited.is_some() && (proposed.is_some() || edited.is_some()) {
            fields::change(proposed, edited, true)
        } else {
            plain(None)
        };
        rows.extend(fields::labelled(
            &Tone::Quiet.of(label),
            indent,
            width,
            side_by_side([plain(proposed), change, plain(last)]),
        ));
    }
    let output = item
        .output
        .iter()
        .filter(|output| !output.is_null())
        .map(|output| fields::Entry::new("output", output.text().trim_end()));
    rows.extend(fields::indented(&output.collect::<Vec<_>>(), indent, width));
    rows
}
