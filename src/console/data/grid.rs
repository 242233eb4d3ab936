//! The grid's window of rows, which follows the cursor through a table of any length.

use std::cell::Cell;
use std::collections::HashMap;

use super::{cells, field, table};
use crate::console::app::{App, is_outage};
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::Scroll;
use crate::console::paint::fields::Entry;
use crate::domain::columns::cell::CellStatus;
use crate::domain::error::Code;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::json::{Json, Number};
use crate::domain::tables::filter::{Filter, Op, Sort};
use crate::domain::tables::table::{Row, Table};
use crate::engine::tables::{Anchor, BrowseRows, RowWindow};

/// Rows read on each side of the cursor.
const REACH: usize = 150;

#[derive(Default)]
pub struct Grid {
    pub window: RowWindow,
    /// `None` until the rows at `anchor` have come.
    pub current: Option<RowId>,
    anchor: Anchor,
    pub is_loaded: bool,
    pub sort: Option<Sort>,
    pub filter: String,
    /// The widest value seen in each column. It only grows, so that columns hold still.
    pub widths: HashMap<FieldId, usize>,
    pub top: Cell<Option<RowId>>,
    pub left: Cell<usize>,
    pub detail: Scroll,
    /// The row under the cursor is being held as it was first shown.
    is_held: bool,
}

impl Grid {
    pub fn position(&self) -> Option<usize> {
        self.window.rows.iter().position(|row| Some(row.id) == self.current)
    }

    pub fn row(&self) -> Option<&Row> {
        self.window.rows.get(self.position()?)
    }

    pub fn row_mut(&mut self, id: RowId) -> Option<&mut Row> {
        self.window.rows.iter_mut().find(|row| row.id == id)
    }
}

/// `team=cards`, `amount>20`, `team=` for empty cells, or else text to look for anywhere.
fn read_filter(table: &Table, text: &str) -> (Option<Filter>, Option<String>) {
    let signs = [
        ("!=", Op::Neq),
        (">=", Op::Gte),
        ("<=", Op::Lte),
        ("=", Op::Eq),
        (">", Op::Gt),
        ("<", Op::Lt),
        ("~", Op::Contains),
    ];
    let test = signs.into_iter().find_map(|(sign, op)| {
        let (name, value) = text.split_once(sign)?;
        let op = match (op, value.trim()) {
            (Op::Eq, "") => Op::IsNull,
            (Op::Neq, "") => Op::IsNotNull,
            _ => op,
        };
        let is_comparison = matches!(op, Op::Gt | Op::Gte | Op::Lt | Op::Lte);
        let number = Number::parse(value.trim()).filter(|_| is_comparison).map(Json::Number);
        Some(Filter::test(&table.locate(name).ok()?.name, op, number.unwrap_or_else(|| value.trim().into())))
    });
    let search = (test.is_none() && !text.is_empty()).then(|| text.to_owned());
    (test, search)
}

pub fn start_loads(app: &mut App) {
    let (Some(table), grid) = (table(app), &app.data.grid) else { return };
    let (filter, search) = read_filter(table, &grid.filter);
    let sort = grid.sort.clone().filter(|sort| table.find(&sort.field).is_some());
    let browse = BrowseRows {
        table: table.name.clone(),
        filter,
        search,
        sort,
        anchor: grid.current.map_or(grid.anchor, Anchor::Around),
        reach: REACH,
    };
    app.load(
        Part::Data,
        |session| match session.run(browse) {
            Err(lost) if is_outage(&lost) => Err(lost),
            window => Ok(window),
        },
        |app, window| match window {
            Ok(window) => take(app, window),
            // A table that was dropped or renamed a moment ago: the next read follows it.
            Err(error) if error.code == Code::NotFound => app.loads.changed(crate::types::Topic::Data),
            Err(error) => {
                app.data.grid.is_loaded = true;
                app.fail(&error);
            }
        },
    );
}

fn take(app: &mut App, mut window: RowWindow) {
    let fields = table(app).map(|table| table.fields.clone()).unwrap_or_default();
    let grid = &mut app.data.grid;
    if let Some(old) = grid.row() {
        let is_held = match window.rows.iter_mut().find(|row| row.id == old.id) {
            Some(new) => hold_suggestions(old, new),
            None => {
                // The row has gone, or no longer matches. It stays until the cursor moves off it.
                let before = grid.window.rows.iter().take_while(|row| row.id != old.id).last();
                let at = before.and_then(|before| window.rows.iter().position(|row| row.id == before.id));
                window.rows.insert(at.map_or(0, |at| at + 1), old.clone());
                true
            }
        };
        grid.is_held = is_held;
    }
    for field in &fields {
        let widest = window.rows.iter().map(|row| cells::text(row, field).width(140)).max().unwrap_or(0);
        grid.widths.entry(field.id).and_modify(|width| *width = widest.max(*width)).or_insert(widest);
    }
    (grid.window, grid.is_loaded) = (window, true);
    let rows = &grid.window.rows;
    let anchored = match grid.anchor {
        Anchor::Start => rows.first(),
        Anchor::End => rows.last(),
        Anchor::Around(id) => rows.iter().find(|row| row.id == id).or(rows.first()),
    };
    grid.current = grid.current.or(anchored.map(|row| row.id));
}

/// Keeps the suggestions that the reviewer is looking at, though the judge has rescored them. Returns whether it had.
fn hold_suggestions(old: &Row, new: &mut Row) -> bool {
    let mut is_held = false;
    for (name, cell) in old.cells.iter().filter(|(_, cell)| cell.status == CellStatus::Review) {
        if new.cells.get(name).is_some_and(|now| now.revision == cell.revision && now != cell) {
            new.cells.insert(name.clone(), cell.clone());
            new.values.insert(name.clone(), Json::Null);
            is_held = true;
        }
    }
    is_held
}

pub fn select(app: &mut App, at: usize) {
    let grid = &mut app.data.grid;
    let Some(id) = grid.window.rows.get(at).map(|row| row.id).filter(|id| Some(*id) != grid.current) else { return };
    grid.current = Some(id);
    grid.detail.reset();
    let is_near_edge = (grid.window.more_before && at < REACH / 2)
        || (grid.window.more_after && at + REACH / 2 > grid.window.rows.len());
    if std::mem::take(&mut grid.is_held) || is_near_edge {
        app.loads.refresh(Part::Data);
    }
}

/// Reads the rows round `anchor`, and puts the cursor there.
pub fn jump(app: &mut App, anchor: Anchor) {
    let grid = &mut app.data.grid;
    (grid.current, grid.anchor, grid.is_loaded) = (None, anchor, false);
    app.loads.reload(Part::Data);
}

pub fn act(app: &mut App, action: Action) {
    let grid = &app.data.grid;
    grid.detail.by(action.scrolls().unwrap_or(0));
    match (action, action.steps(app.drawn.page).zip(grid.position())) {
        (Action::Top, _) if grid.window.more_before => jump(app, Anchor::Start),
        (Action::Bottom, _) if grid.window.more_after => jump(app, Anchor::End),
        (_, Some((steps, at))) => select(app, at.saturating_add_signed(steps).min(grid.window.rows.len() - 1)),
        (Action::Left | Action::Right, _) => {
            let fields = table(app).map(|table| &table.fields[..]).unwrap_or_default();
            let at = fields.iter().position(|field| field.id == app.data.field).unwrap_or(0);
            let next = fields.get(at.saturating_add_signed(if action == Action::Left { -1 } else { 1 }));
            app.data.field = next.map_or(app.data.field, |field| field.id);
        }
        (Action::Sort, _) => {
            let Some(name) = field(app).map(|field| field.name.clone()) else { return };
            app.data.grid.sort = match grid.sort.as_ref().filter(|sort| sort.field == name) {
                Some(Sort { descending: true, .. }) => None,
                sorted => Some(Sort { descending: sorted.is_some(), field: name }),
            };
            jump(app, Anchor::Start);
        }
        (Action::Filter, _) => {
            let hint =
                "Text to find anywhere, or a test of one field: team=cards, amount>20, text~refund, team= for empty.";
            app.prompt("Filter", hint, "filter", &grid.filter.clone(), filter);
        }
        (Action::Back, _) if !grid.filter.is_empty() => filter(app, String::new()),
        (Action::Open, _) => {
            let Some((table, row)) = table(app).zip(grid.row()) else { return };
            let written = Entry::new(
                "_updatedAt",
                format!("{} by {}", row.updated_at.format("%Y-%m-%d %H:%M UTC"), row.updated_by),
            );
            let entries = table
                .fields
                .iter()
                .map(|field| Entry::new(&field.name, cells::explained(app, row, field)))
                .chain([written]);
            app.page(&format!("{} · row {}", table.name, row.id), entries.collect());
        }
        _ => {}
    }
}

fn filter(app: &mut App, text: String) {
    let stay = app.data.grid.current.filter(|_| text.is_empty());
    (app.data.grid.filter, app.data.grid.window) = (text, RowWindow::default());
    jump(app, stay.map_or(Anchor::Start, Anchor::Around));
}
