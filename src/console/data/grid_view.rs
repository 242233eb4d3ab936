use ratatui::layout::{Constraint, Layout, Rect};

use super::grid::Grid;
use super::{cells, column};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone, keep_in_view};
use crate::domain::tables::table::{Field, Kind, Table};
use crate::domain::text::words::{self, thousands};

const GAP: usize = 2;
/// A column gives way to others down to this width; past it, the grid scrolls sideways.
const NARROWEST: usize = 22;

fn heading(grid: &Grid, field: &Field) -> Text {
    let order = grid
        .sort
        .as_ref()
        .filter(|sort| sort.field == field.name)
        .map_or("", |sort| if sort.descending { " ↓" } else { " ↑" });
    let name = Tone::Strong.of(&field.name).and(Tone::Accent, order);
    match &field.ai {
        Some(column) => {
            name.and(Tone::Accent, " AI").and(Tone::Quiet, format!(" {} to review", thousands(column.counts.review)))
        }
        None => name,
    }
}

/// Each column's width. The widest plain columns give way first, since a cut suggestion is of no use. But an AI
/// column leaves room for one other, so that its text stays beside it.
fn widths(grid: &Grid, table: &Table, room: usize) -> Vec<usize> {
    let natural =
        |field: &Field| grid.widths.get(&field.id).copied().unwrap_or(0).max(heading(grid, field).width(48)).min(room);
    let natural: Vec<usize> = table.fields.iter().map(natural).collect();
    let widest_ai = if table.fields.len() > 1 { room.saturating_sub(NARROWEST + GAP) } else { room };
    let capped = |cap: usize| {
        natural
            .iter()
            .zip(&table.fields)
            .map(move |(width, field)| (*width).min(if field.ai.is_some() { widest_ai } else { cap }))
    };
    let cap = (NARROWEST..=room).rev().find(|cap| capped(*cap).map(|width| width + GAP).sum::<usize>() <= room + GAP);
    capped(cap.unwrap_or(NARROWEST)).collect()
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect, table: &Table) {
    let grid = &app.data.grid;
    let [top, bottom] = match area.width >= 170 {
        true => Layout::horizontal([Constraint::Fill(1), Constraint::Length(area.width * 3 / 10)]).areas(area),
        false => Layout::vertical([Constraint::Fill(1), Constraint::Length((area.height / 4).max(7))]).areas(area),
    };
    let filter = if grid.filter.is_empty() { String::new() } else { format!("  /{}", grid.filter) };
    let progress = table.ai_columns().find_map(|(_, column)| cells::progress(column)).map(|progress| progress + " · ");
    let ai = column(app).map(|(_, field, column)| (field, column)).or_else(|| table.ai_columns().next());
    let route = ai.map(|(field, column)| {
        let refill = if field.id == app.data.field {
            format!(" · {} Refill", app.key_of(Action::Refill))
        } else {
            String::new()
        };
        Tone::Accent
            .of("AI ")
            .and(Tone::Plain, format!("{}: {}", field.name, cells::route(app, column)))
            .and(Tone::Quiet, refill)
    });
    let matches = match (grid.filter.is_empty(), grid.window.more_before || grid.window.more_after) {
        (true, _) => String::new(),
        (_, is_part) => format!("{}{} of ", grid.window.rows.len(), if is_part { "+" } else { "" }),
    };
    let corner = Tone::Quiet.of(if grid.is_loaded {
        progress.unwrap_or_default() + &matches + &words::count(table.rows, "row")
    } else {
        "reading…".into()
    });
    let panel = Panel {
        title: Tone::Strong.of(&table.name).and(Tone::Accent, filter),
        corner,
        bottom: route.unwrap_or_default(),
    };
    let is_empty = grid.window.rows.is_empty();
    let mut inside = canvas.panel(if is_empty { area } else { top }, panel);
    let notes = ai.map(|(field, column)| {
        cells::hindrance(app, column).map_or_else(|| cells::standing(app, field, column), |why| vec![why])
    });
    let notes: Vec<Row> = cells::fitting(&notes.unwrap_or_default(), inside.width.into(), 4);
    canvas.scrolled(inside, &notes, &Scroll::default());
    (inside.y, inside.height) = (inside.y + notes.len() as u16, inside.height.saturating_sub(notes.len() as u16));
    draw_rows(app, canvas, inside, table);
    if is_empty {
        let why = match grid.filter.is_empty() {
            true => format!(
                "{} has no rows yet. {} adds one, and `loupe import` brings in a file.",
                table.name,
                app.key_of(Action::AddRow)
            ),
            false => {
                let mistyped =
                    grid.filter.split_once(['=', '!', '<', '>', '~']).and_then(|(name, _)| table.field(name).err());
                let hint = mistyped.map(|unknown| format!(" {}", unknown.message)).unwrap_or_default();
                format!("No row matches '{}'.{hint} {} clears the filter.", grid.filter, app.key_of(Action::Back))
            }
        };
        return if grid.is_loaded {
            canvas.message(inside, &[why.into()])
        };
    }
    let inside =
        canvas.panel(bottom, Panel::titled(grid.row().map(|row| format!("Row {}", row.id)).unwrap_or_default()));
    let Some(row) = grid.row() else { return };
    // The cell under the cursor comes first, then what the judge read for it.
    let sources = column(app).map(|(_, _, column)| &column.source_fields[..]).unwrap_or_default();
    let mut shown: Vec<&Field> = table.fields.iter().collect();
    shown.sort_by_key(|field| (field.id != app.data.field, !sources.contains(&field.name)));
    let entries: Vec<Entry> =
        shown.into_iter().map(|field| Entry::new(&field.name, cells::explained(app, row, field))).collect();
    canvas.scrolled(inside, &fields::rows(&entries, inside.width.into()), &grid.detail);
    canvas.clicks.push((bottom, Click::Detail));
}

fn draw_rows(app: &App, canvas: &mut Canvas, area: Rect, table: &Table) {
    let (grid, rows) = (&app.data.grid, &app.data.grid.window.rows);
    let gutter = rows.iter().map(|row| row.id.to_string().len()).max().unwrap_or(0).max(3);
    let room = usize::from(area.width).saturating_sub(gutter + GAP);
    let (widths, focus) =
        (widths(grid, table, room), table.fields.iter().position(|field| field.id == app.data.field).unwrap_or(0));
    let fits =
        |from: &usize| widths.iter().take(focus + 1).skip(*from).map(|width| width + GAP).sum::<usize>() <= room + GAP;
    let left = (grid.left.get().min(focus)..focus).find(fits).unwrap_or(focus);
    grid.left.set(left);

    let (lines, cursor) = (usize::from(area.height).saturating_sub(1), grid.position());
    let top = rows.iter().position(|row| Some(row.id) == grid.top.get()).unwrap_or(0);
    let top = cursor.map_or(top, |cursor| keep_in_view(top, cursor, rows.len(), lines));
    grid.top.set(rows.get(top).map(|row| row.id));
    let visible = || rows.iter().enumerate().skip(top).take(lines);
    canvas.put(
        area,
        0,
        &Tone::Quiet.of("_id").right(gutter).then(Tone::Warning.of(if left > 0 { "‹" } else { "" }).right(GAP)),
    );
    for (at, row) in visible() {
        canvas.put(
            area,
            at - top + 1,
            &if Some(at) == cursor { Tone::Accent } else { Tone::Quiet }.of(row.id.to_string()).right(gutter),
        );
    }
    let mut used = 0;
    for (i, field) in table.fields.iter().enumerate().skip(left) {
        let width = widths[i].min(room.saturating_sub(used));
        if width < widths[i] {
            canvas.line(Rect { x: area.right(), width: 1, ..area }, 0, &Tone::Warning.of("›"));
        }
        if width < widths[i].min(4) {
            break;
        }
        let strip = Rect { x: area.x + (gutter + GAP + used) as u16, width: width as u16, ..area };
        let aligned = |text: Text| if field.kind == Kind::Number { text.right(width) } else { text.fit(width) };
        canvas.put(strip, 0, &aligned(heading(grid, field)));
        for (at, row) in visible() {
            canvas.choice(strip, at - top + 1, &aligned(cells::text(row, field)), Some(at) == cursor && i == focus);
            canvas.clicks.push((Canvas::line_of(strip, at - top + 1), Click::Select { row: at, column: Some(i) }));
        }
        used += width + GAP;
    }
}
