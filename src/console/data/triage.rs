//! One waiting cell at a time.

use std::collections::VecDeque;

use super::{column, grid, table};
use crate::console::app::App;
use crate::console::effects::Part;
use crate::console::keys::Action;
use crate::console::paint::Scroll;
use crate::domain::ids::RowId;
use crate::domain::limits;
use crate::domain::page::Paging;
use crate::engine::columns::{ListReview, Waiting};
use crate::engine::tables::Anchor;

/// Cells read ahead, so that the next is there at once.
const AHEAD: usize = 30;

#[derive(Default)]
pub struct Triage {
    /// The first is on view, and stays as it was first shown until it is decided or put off.
    pub cells: VecDeque<Waiting>,
    later: Vec<RowId>,
    pub is_loaded: bool,
    pub scroll: Scroll,
    /// For each decision in this view, whether the suggestion was taken.
    pub taken: Vec<bool>,
}

pub fn open(app: &mut App) {
    let busiest = || table(app)?.ai_columns().max_by_key(|(_, column)| column.counts.review).map(|(field, _)| field.id);
    let Some(field) = column(app).map(|(_, field, _)| field.id).or_else(busiest) else {
        return app.tell(format!("There is no AI column to triage. {} adds one.", app.key_of(Action::AddColumn)));
    };
    if !app.data.grid.filter.is_empty() {
        app.tell("Triage goes through every waiting cell. The filter is for the grid alone.");
    }
    (app.data.field, app.data.triage) = (field, Some(Triage::default()));
    app.loads.reload(Part::Data);
}

pub fn close(app: &mut App) {
    let shown = app.data.triage.take().and_then(|triage| Some(triage.cells.front()?.row_id));
    grid::jump(app, shown.or(app.data.grid.current).map_or(Anchor::Start, Anchor::Around));
}

pub fn settle(app: &mut App) {
    let Some(((table, field, _), triage)) = column(app).zip(app.data.triage.as_ref()) else { return close(app) };
    let paging = Paging::first((AHEAD + triage.later.len()).min(limits::PAGE));
    let list = ListReview { table: table.name.clone(), field: Some(field.name.clone()), paging };
    app.load(
        Part::Data,
        |session| session.run(list),
        |app, page| {
            let Some(triage) = &mut app.data.triage else { return };
            let mut cells = page.items;
            cells.sort_by_key(|cell| triage.later.iter().position(|row| *row == cell.row_id));
            triage.cells.truncate(1);
            let shown = triage.cells.front().map(|cell| cell.row_id);
            triage.cells.extend(cells.into_iter().filter(|cell| Some(cell.row_id) != shown));
            triage.is_loaded = true;
        },
    );
}

pub fn act(app: &mut App, action: Action) {
    let Some(triage) = &mut app.data.triage else { return };
    triage.scroll.by(action.steps(app.drawn.page).or(action.scrolls()).unwrap_or(0));
    if action == Action::Later
        && let Some(cell) = triage.cells.pop_front()
    {
        triage.later.retain(|row| *row != cell.row_id);
        triage.later.push(cell.row_id);
        triage.cells.push_back(cell);
        triage.scroll.reset();
        app.loads.refresh(Part::Data);
    }
}
