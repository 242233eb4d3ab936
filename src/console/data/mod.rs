//! The Data screen: a table as a grid, or its waiting cells one at a time.

mod cells;
mod column_form;
mod ending;
mod export;
mod grid;
mod grid_view;
mod group;
mod letters;
mod review;
mod row_form;
mod tagging;
mod triage;
mod triage_view;

use ratatui::layout::Rect;

pub use cells::gist;
pub use column_form::start_over;
pub use review::{Place, restore, target};
pub use row_form::RowEdit;
pub use tagging::pick_set;

use self::grid::Grid;
use self::triage::{List, Triage};
use super::app::{App, Screen, Start};
use super::effects::Part;
use super::keys::{self, Action, Offer};
use super::paint::{Canvas, Panel, Text, Tone};
use super::widgets::{Choice, Picker};
use crate::domain::columns::standing::{Stage, Standing};
use crate::domain::ids::{FieldId, RowId, TableId};
use crate::domain::tables::table::{AiColumn, Field, Table};
use crate::domain::text::words;
use crate::engine::admin::Workspace;
use crate::engine::tables::Anchor;

#[derive(Default)]
pub struct State {
    table: Option<TableId>,
    /// The column under the cursor.
    field: FieldId,
    grid: Grid,
    /// Shown in place of the grid while there is one.
    triage: Option<Triage>,
}

impl State {
    pub fn new(workspace: &Workspace, start: Start) -> Self {
        let to_review = |table: &&Table| table.ai_columns().map(|(_, column)| column.counts.review).sum::<u64>();
        match start {
            Start::Triage { table, field } => {
                Self { triage: Some(Triage::default()), ..Self::named(workspace, &table, &field) }
            }
            Start::Anywhere => workspace.tables.iter().rev().max_by_key(to_review).map(Self::of).unwrap_or_default(),
        }
    }

    /// The table, with the cursor on the column that has the most to review.
    fn of(table: &Table) -> Self {
        let busiest =
            table.fields.iter().rev().max_by_key(|field| field.ai.as_ref().map(|column| column.counts.review));
        Self { table: Some(table.id), field: busiest.map(|field| field.id).unwrap_or_default(), ..Self::default() }
    }

    fn named(workspace: &Workspace, table: &str, field: &str) -> Self {
        let Some(table) = workspace.tables.iter().find(|known| known.name == table) else { return Self::default() };
        let state = Self::of(table);
        Self { field: table.find(field).map_or(state.field, |field| field.id), ..state }
    }
}

fn table(app: &App) -> Option<&Table> {
    app.workspace.tables.iter().find(|table| Some(table.id) == app.data.table)
}

fn field(app: &App) -> Option<&Field> {
    table(app)?.fields.iter().find(|field| field.id == app.data.field)
}

/// The column under the cursor, if it is an AI column.
fn column(app: &App) -> Option<(&Table, &Field, &AiColumn)> {
    Some((table(app)?, field(app)?, field(app)?.ai.as_ref()?))
}

fn standing(app: &App) -> Option<&Standing> {
    app.workspace.standings.get(&app.data.field)
}

/// Says so when the column on view has earned its certificate since `old`.
pub fn announce(app: &mut App, old: &Workspace) {
    let is_certified = |standing: Option<&Standing>| standing.is_some_and(|it| it.stage == Stage::Certified);
    let was = old.standings.get(&app.data.field);
    if let Some(now) = standing(app).filter(|now| was.is_some() && !is_certified(was) && is_certified(Some(now))) {
        let written = words::count(now.how.proven, "cell");
        app.tell(Tone::Good.of("✓ Certified. ").and(Tone::Plain, format!("The judge has written {written}.")));
    }
}

/// Finds another table or column if the one on view has gone, or if the first has just come.
pub fn follow_tables(app: &mut App) {
    let state = match table(app) {
        None if app.data.table.is_some() || !app.workspace.tables.is_empty() => {
            State::new(&app.workspace, Start::Anywhere)
        }
        Some(table) if field(app).is_none() && !table.fields.is_empty() => State::of(table),
        _ => return,
    };
    show(app, state);
}

fn show(app: &mut App, state: State) {
    app.data = state;
    app.loads.reload(Part::Data);
}

pub fn show_cell(app: &mut App, table: &str, field: &str, row: RowId) {
    app.data = State::named(&app.workspace, table, field);
    app.go(Screen::Data);
    grid::jump(app, Anchor::Around(row));
}

pub fn start_loads(app: &mut App) {
    if app.data.triage.is_some() { triage::start_loads(app) } else { grid::start_loads(app) }
}

pub fn select(app: &mut App, row: usize, column: Option<usize>) {
    if let Some(triage) = &mut app.data.triage {
        return triage.select(row);
    }
    app.data.field = column.and_then(|at| table(app)?.fields.get(at)).map_or(app.data.field, |field| field.id);
    grid::select(app, row);
}

fn has_marks(app: &App) -> bool {
    app.data.triage.as_ref().is_some_and(|triage| !triage.marks.is_empty())
}

/// An offer with no word is in the help and the palette, and not in the footer.
pub fn offers(app: &App) -> Vec<Offer> {
    let (is_ai, is_triage) = (column(app).is_some(), app.data.triage.is_some());
    let mut offers = match (table(app), is_ai, is_triage) {
        (None, ..) => return keys::offers(&[Action::Quit]),
        _ if has_marks(app) => vec![
            (Action::Approve, "accept marked"),
            (Action::Back, "unmark"),
            (Action::Mark, "mark"),
            (Action::MarkRange, "mark to here"),
        ],
        (_, _, true) if group::is_open(app) => vec![
            (Action::Mark, "mark"),
            (Action::MarkRange, "mark to here"),
            (Action::Approve, "accept"),
            (Action::Edit, "change"),
            (Action::Sort, "groups"),
            (Action::Undo, "undo"),
            (Action::Back, "back"),
            (Action::Refuse, "none fits"),
        ],
        (_, _, true) => vec![
            (Action::Approve, "accept"),
            (Action::Edit, "change"),
            (Action::Refuse, "none fits"),
            (Action::Later, "later"),
            (Action::Undo, "undo"),
            (Action::Sort, "order"),
            (Action::Triage, "grid"),
            (Action::Open, "whole text"),
        ],
        (_, true, _) => vec![
            (Action::Approve, "accept"),
            (Action::Edit, "change"),
            (Action::Triage, "triage"),
            (Action::Undo, "undo"),
            (Action::Filter, "filter"),
            (Action::Refuse, "none fits"),
            (Action::HandBack, "hand back"),
        ],
        _ => keys::offers(&[Action::Edit, Action::AddColumn, Action::Triage, Action::Filter]),
    };
    if is_ai {
        offers.extend(Action::OPTIONS.map(|action| (action, "")));
        offers.extend(column(app).filter(|(.., it)| !letters::are_fixed(&it.question)).map(|_| (Action::Pin, "pin")));
        offers.extend(keys::offers(&[
            Action::ChangeColumn,
            Action::Goal,
            Action::Finish,
            Action::Report,
            Action::Refill,
        ]));
    }
    if target(app).is_none() || !app.is_reviewer() {
        let is_decision =
            |action: &Action| [Action::Approve, Action::Refuse, Action::Later, Action::HandBack].contains(action);
        offers.retain(|(action, _)| !(is_decision(action) || is_ai && *action == Action::Edit));
    }
    if column(app).is_some_and(|(.., column)| column.question.is_tags()) {
        offers.iter_mut().filter(|(action, _)| *action == Action::Refuse).for_each(|offer| offer.1 = "no tags");
    } else if review::is_blind(app) {
        offers.retain(|(action, _)| *action != Action::Approve);
    }
    if !is_triage {
        offers.extend(keys::offers(&[
            Action::Sort,
            Action::Open,
            Action::Tables,
            Action::AddRow,
            Action::DeleteRow,
            Action::Forget,
        ]));
        offers.extend(is_ai.then_some((Action::AddColumn, "add column")));
    }
    offers.push((Action::Export, "export"));
    offers
}

pub fn act(app: &mut App, action: Action) {
    match action {
        Action::Tables => pick_table(app),
        Action::Approve if has_marks(app) => group::accept(app),
        Action::Back if has_marks(app) => {
            if let Some(triage) = &mut app.data.triage {
                triage.marks.clear();
            }
        }
        Action::Edit | Action::Refuse if has_marks(app) => {
            let unmark = app.key_of(Action::Back);
            app.complain(format!("Marked cells can only be accepted. {unmark} takes the marks off."))
        }
        Action::Filter if app.data.triage.is_some() => {
            triage::close(app);
            grid::act(app, action)
        }
        Action::Back if app.data.triage.as_ref().is_some_and(|triage| !matches!(triage.list, List::Waiting(_))) => {
            triage::list(app, List::default())
        }
        Action::Triage | Action::Back if app.data.triage.is_some() => triage::close(app),
        Action::Triage => triage::open(app),
        Action::AddColumn => column_form::add(app),
        Action::ChangeColumn => column_form::change(app),
        Action::Pin => letters::pin(app),
        Action::Export => export::ask(app),
        Action::Refill => column_form::refill(app),
        Action::Goal => ending::pick_goal(app),
        Action::Finish => ending::finish(app),
        Action::Report => ending::save_report(app),
        Action::Edit if column(app).is_none() => row_form::edit(app),
        Action::Approve | Action::Edit | Action::Refuse => review::decide(app, action),
        _ if Action::OPTIONS.contains(&action) => review::decide(app, action),
        _ if app.data.triage.is_some() => triage::act(app, action),
        Action::HandBack => review::hand_back(app),
        Action::AddRow => row_form::add(app),
        Action::DeleteRow => row_form::delete(app),
        Action::Forget => row_form::forget(app),
        _ => grid::act(app, action),
    }
}

fn pick_table(app: &mut App) {
    let tables = app.workspace.tables.clone();
    let choice = |table: &Table| {
        let waiting: u64 = table.ai_columns().map(|(_, column)| column.counts.review).sum();
        Choice::new(
            &table.name,
            format!("{}, {} to review", words::count(table.rows, "row"), words::thousands(waiting)),
        )
    };
    app.pick("Tables", Picker::new(tables.iter().map(choice).collect(), false), move |app, (i, _)| {
        show(app, State::of(&tables[i]))
    });
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    match (table(app), app.data.triage.as_ref().zip(column(app))) {
        (_, Some((triage, column))) => triage_view::draw(app, canvas, area, triage, column),
        (Some(table), _) => grid_view::draw(app, canvas, area, table),
        (None, _) => {
            let inside = canvas.panel(area, Panel::titled("Data"));
            let command = |lead: &str, command: &str| Text::from(lead).and(Tone::Suggestion, command);
            let import = command("Bring a file in, and it appears here:\n", "loupe import FILE --table NAME");
            let triage = command(
                "Or start sorting one in a single step:\n",
                "loupe triage FILE --source text --into team --choices a,b,c",
            );
            canvas.message(inside, &[Tone::Strong.of("This workspace has no tables yet."), import, triage]);
        }
    }
}

/// Runs `then`, but first has the person agree to `cost`, if there is one.
fn confirm_cost(app: &mut App, cost: Option<String>, then: impl FnOnce(&mut App) + 'static) {
    match cost {
        Some(cost) => app.confirm("Paid requests", cost, "send them", then),
        None => then(app),
    }
}

/// A new option has every cell that is not manual asked again. Runs `add` once the person has agreed to what that takes.
fn confirm_new_option(app: &mut App, name: &str, add: impl FnOnce(&mut App) + 'static) {
    let cost = column(app).and_then(|(.., it)| app.workspace.large_fill(it, it.counts.total() - it.counts.manual));
    let lead = format!("'{}' is a new option, so every row is asked again.", words::excerpt(name));
    let add = move |app: &mut App| confirm_cost(app, cost, add);
    match standing(app).and_then(Standing::withdrawal_words) {
        Some(consequence) => app.confirm("Add an option", format!("{lead} {consequence}"), "add it", add),
        None => add(app),
    }
}
