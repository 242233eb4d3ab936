//! The cells of one column that want a decision: one at a time, or a group as a list.

use std::collections::{BTreeSet, HashMap, VecDeque};

use super::{cells, column, grid, group, table};
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::keys::Action;
use crate::console::paint::Scroll;
use crate::console::widgets::{Choice, Picker};
use crate::domain::columns::cell::{Cell, CellStatus};
use crate::domain::ids::RowId;
use crate::domain::limits;
use crate::domain::page::Paging;
use crate::domain::tables::tags::Tags;
use crate::engine::Session;
use crate::engine::columns::{ListReview, Neighbour, Reasons, ReviewOrder, SecondLook, Waiting};
use crate::engine::tables::{Anchor, ShowRow};

/// Cells read ahead, so that the next is there at once.
const AHEAD: usize = 30;
/// Reasons are read for this many cells at a time, once one of the next three lacks them.
const EXPLAINED: usize = 12;
/// How much of a group is listed at a time.
const GROUP: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum List {
    Waiting(ReviewOrder),
    /// The waiting cells that have this suggestion.
    Group(String),
    SecondLook,
}

impl Default for List {
    fn default() -> Self {
        Self::Waiting(ReviewOrder::default())
    }
}

#[derive(Default)]
pub struct Triage {
    pub list: List,
    /// The one on view stays as it was first shown until it is decided or put off. So does the whole of a group.
    pub cells: VecDeque<Waiting>,
    /// Zero, but in a group.
    pub cursor: usize,
    pub marks: BTreeSet<RowId>,
    pub reasons: HashMap<RowId, Vec<Neighbour>>,
    is_explaining: bool,
    later: Vec<RowId>,
    pub is_loaded: bool,
    pub scroll: Scroll,
    /// For each decision in this view, whether the suggestion was taken.
    pub taken: Vec<bool>,
    /// The tags of a row, once the reviewer has toggled one.
    pub toggled: Option<(RowId, Tags)>,
}

impl Triage {
    pub fn of(list: List) -> Self {
        Self { list, ..Self::default() }
    }

    pub fn current(&self) -> Option<&Waiting> {
        self.cells.get(self.cursor)
    }

    pub fn select(&mut self, at: usize) {
        self.cursor = at.min(self.cells.len().saturating_sub(1));
    }

    /// Takes a decided cell off the list.
    pub fn remove(&mut self, row: RowId) -> Option<Waiting> {
        let at = self.cells.iter().position(|cell| cell.row_id == row)?;
        let cell = self.cells.remove(at);
        self.marks.remove(&row);
        self.toggled.take_if(|(toggled, _)| *toggled == row);
        self.reasons.remove(&row);
        self.select(self.cursor - usize::from(at < self.cursor));
        cell
    }

    /// `now` is the cell on view as it is stored. A proof may have written it, or drawn it as a spot check.
    fn take(&mut self, mut cells: Vec<Waiting>, now: Option<Cell>) {
        let is_overtaken = |shown: &mut Waiting| {
            now.filter(|now| now.row_id == shown.row_id)
                .is_some_and(|now| now.status == CellStatus::Auto || now.is_spot_check() && !shown.spot_check)
        };
        self.cells.truncate(1);
        self.cells.pop_front_if(is_overtaken);
        cells.sort_by_key(|cell| self.later.iter().position(|row| *row == cell.row_id));
        let shown = self.cells.front().map(|cell| cell.row_id);
        self.cells.extend(cells.into_iter().filter(|cell| Some(cell.row_id) != shown));
        self.reasons.retain(|row, _| self.cells.iter().any(|cell| cell.row_id == *row));
        self.is_loaded = true;
    }
}

pub fn open(app: &mut App) {
    let busiest = || table(app)?.ai_columns().max_by_key(|(_, column)| column.counts.review).map(|(field, _)| field.id);
    let Some(field) = column(app).map(|(_, field, _)| field.id).or_else(busiest) else {
        return app.tell(format!("There is no AI column to triage. {} adds one.", app.key_of(Action::AddColumn)));
    };
    if !app.data.grid.filter.is_empty() {
        app.tell("Triage goes through every waiting cell. The filter is for the grid alone.");
    }
    app.data.field = field;
    list(app, List::default());
}

pub fn list(app: &mut App, list: List) {
    app.data.triage = Some(Triage::of(list));
    app.loads.reload(Part::Data);
}

pub fn close(app: &mut App) {
    let shown = app.data.triage.take().and_then(|triage| Some(triage.current()?.row_id));
    grid::jump(app, shown.or(app.data.grid.current).map_or(Anchor::Start, Anchor::Around));
}

pub fn start_loads(app: &mut App) {
    let Some(((table, field, _), triage)) = column(app).zip(app.data.triage.as_ref()) else { return close(app) };
    let (table, field, kind) = (table.name.clone(), field.name.clone(), triage.list.clone());
    let shown = triage.current().map(|cell| ShowRow { table: table.clone(), id: cell.row_id });
    let (order, suggestion, length) = match &kind {
        List::Waiting(order) => (*order, None, (AHEAD + triage.later.len()).min(limits::PAGE)),
        List::Group(name) if shown.is_none() || !triage.is_loaded => (ReviewOrder::MostSure, Some(name.clone()), GROUP),
        List::SecondLook if !triage.is_loaded => Default::default(),
        _ => return explain(app),
    };
    let job = move |session: &Session| {
        let now = shown.and_then(|row| session.run(row).ok()?.cells.get(&field).cloned());
        let page = match kind {
            List::SecondLook => session.run(SecondLook { table, field }),
            _ => {
                session.run(ListReview { table, field: Some(field), order, suggestion, paging: Paging::first(length) })
            }
        };
        Ok((page?.items, now))
    };
    app.load(Part::Data, job, |app, (cells, now)| {
        if let Some(triage) = &mut app.data.triage {
            triage.take(cells, now);
        }
    });
    explain(app);
}

/// Reads the reasons for the next few cells. A cell whose reasons cannot be had is shown without.
fn explain(app: &mut App) {
    let Some(((table, field, _), triage)) = column(app).zip(app.data.triage.as_ref()) else { return };
    let lacking = |count: usize| {
        let next = triage.cells.iter().take(count).filter(|cell| !cell.spot_check);
        next.map(|cell| cell.row_id).filter(|row| !triage.reasons.contains_key(row))
    };
    if triage.is_explaining || group::is_open(app) || lacking(3).next().is_none() {
        return;
    }
    let (id, rows) = (field.id, lacking(EXPLAINED).collect::<Vec<_>>());
    let ask = Reasons { table: table.name.clone(), field: field.name.clone(), rows: rows.clone() };
    if let Some(triage) = &mut app.data.triage {
        triage.is_explaining = true;
    }
    app.ask(
        Lane::Read,
        |session| session.run(ask),
        move |app, result| {
            let Some(triage) = app.data.triage.as_mut().filter(|_| app.data.field == id) else { return };
            let found = result.into_iter().flat_map(|page| page.items).map(|it| it.neighbours);
            let reasons = found.chain(std::iter::repeat_with(Vec::new));
            triage.reasons.extend(rows.into_iter().zip(reasons));
            triage.is_explaining = false;
        },
    );
}

pub fn act(app: &mut App, action: Action) {
    match action {
        Action::Sort if group::is_open(app) => return group::pick(app),
        Action::Sort => return pick_list(app),
        Action::Open => {
            let Some(cell) = app.data.triage.as_ref().and_then(Triage::current) else { return };
            return app.page(&format!("Row {}", cell.row_id), cells::sources(cell));
        }
        _ if group::is_open(app) => return group::act(app, action),
        _ => {}
    }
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

fn pick_list(app: &mut App) {
    let lists = [
        ("Teach the judge fastest", "the usual order", Some(List::default())),
        ("Group by suggestion", "accept many at once", None),
        ("Least sure first", "", Some(List::Waiting(ReviewOrder::LeastSure))),
        ("Surest first", "", Some(List::Waiting(ReviewOrder::MostSure))),
        ("Second look", "reviewed rows that may be wrong", Some(List::SecondLook)),
    ];
    let choices = lists.iter().map(|(name, note, _)| Choice::new(*name, *note)).collect();
    app.pick("What to review", Picker::new(choices, false), move |app, (i, _)| match lists[i].2.clone() {
        Some(kind) => list(app, kind),
        None => group::pick(app),
    });
}
