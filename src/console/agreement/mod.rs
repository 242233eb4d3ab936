//! The Agreement screen: how often each method and AI column agrees with people, and the trend.

mod view;

pub use view::draw;

use super::app::App;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::{data, queue};
use crate::domain::agreement::Agreement;
use crate::domain::error::Result;
use crate::domain::time::Span;
use crate::engine::Session;
use crate::engine::ledger::{ColumnAcceptance, ColumnOverview, MethodOverview, Timeseries};

/// Each window's name, length and points on the chart. The first is the default.
const WINDOWS: [(&str, Span, u32); 4] = [
    ("30 days", Span::days(30), 10),
    ("90 days", Span::days(90), 15),
    ("24 hours", Span::days(1), 24),
    ("7 days", Span::days(7), 14),
];

enum Subject {
    Method { whole: Agreement, trend: Vec<Agreement> },
    Column(ColumnAcceptance),
}

#[derive(Default)]
pub struct State {
    pub cursor: usize,
    window: usize,
    /// `None` until it has been read.
    subjects: Option<Vec<Subject>>,
    scroll: super::paint::Scroll,
}

fn read(session: &Session, window: usize) -> Result<Vec<Subject>> {
    let (window, buckets) = (Some(WINDOWS[window].1), Some(WINDOWS[window].2));
    let method = |whole: Agreement| {
        let trend = session.run(Timeseries { method: whole.method_id.clone(), window, buckets })?.items;
        Ok(Subject::Method { whole, trend })
    };
    let columns =
        session.run(ColumnOverview { window, buckets })?.items.into_iter().map(|column| Ok(Subject::Column(column)));
    session.run(MethodOverview { window })?.items.into_iter().map(method).chain(columns).collect()
}

pub fn settle(app: &mut App) {
    let window = app.agreement.window;
    app.load(
        Part::Agreement,
        move |session| read(session, window),
        |app, subjects| {
            app.agreement.cursor = app.agreement.cursor.min(subjects.len().saturating_sub(1));
            app.agreement.subjects = Some(subjects);
        },
    );
}

pub fn offers() -> Vec<Offer> {
    vec![(Action::Window, "window"), (Action::Open, "what is behind it"), (Action::Quit, "quit")]
}

pub fn act(app: &mut App, action: Action) {
    let state = &mut app.agreement;
    let subjects = state.subjects.as_deref().unwrap_or_default();
    state.cursor = state
        .cursor
        .saturating_add_signed(action.steps(app.drawn.page).unwrap_or(0))
        .min(subjects.len().saturating_sub(1));
    match (action, subjects.get(state.cursor)) {
        (Action::Window, _) => {
            state.window = (state.window + 1) % WINDOWS.len();
            app.loads.reload(Part::Agreement);
        }
        (Action::Open, Some(Subject::Method { whole, .. })) => {
            let method = whole.method_id.clone();
            queue::show_history(app, Some(method));
        }
        (Action::Open, Some(Subject::Column(column))) => {
            let (table, field) = (column.table.clone(), column.field.clone());
            data::show_column(app, &table, &field);
        }
        _ => {}
    }
}
