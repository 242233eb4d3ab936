//! The Agreement screen: each method, each AI column, the guardrail and training runs, their figures, and what is behind each.

mod auto_approval;
mod behind;
mod figures;
mod training;
mod versions;
mod view;

pub use view::draw;

use self::behind::Behind;
use self::figures::{Query, Summary};
use super::app::App;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::Scroll;
use crate::domain::error::Result;
use crate::domain::queue::agreement::Agreement;
use crate::domain::queue::backtest::Backtest;
use crate::domain::time::Span;
use crate::domain::training::run::TrainingRun;
use crate::engine::Session;
use crate::engine::backtests::ListBacktests;
use crate::engine::guardrail::{GuardrailFigures, GuardrailOverview};
use crate::engine::ledger::{ColumnAcceptance, ColumnOverview, MethodOverview, Timeseries};

/// Each window's name, length and points on the chart. The first is the default.
const WINDOWS: [(&str, Span, u32); 4] = [
    ("30 days", Span::days(30), 10),
    ("90 days", Span::days(90), 15),
    ("24 hours", Span::days(1), 24),
    ("7 days", Span::days(7), 14),
];

enum Subject {
    Method { whole: Box<Agreement>, trend: Vec<Agreement>, backtests: Vec<Backtest> },
    Column(Box<ColumnAcceptance>),
    Guardrail(GuardrailFigures),
    Run(Box<TrainingRun>),
}

#[derive(Default)]
pub struct State {
    cursor: usize,
    /// The cursor among the subject's figures, while it is there.
    figure: Option<usize>,
    behind: Option<Behind>,
    window: usize,
    /// `None` until it has been read.
    subjects: Option<Vec<Summary>>,
    scroll: Scroll,
    figures_scroll: Scroll,
    what_ifs: auto_approval::WhatIfs,
}

impl State {
    fn chosen(&self) -> Option<&Summary> {
        self.subjects.as_ref()?.get(self.cursor)
    }

    /// `column` is set for a click on a figure.
    pub fn select(&mut self, row: usize, column: Option<usize>) {
        match (&mut self.behind, column) {
            (Some(behind), _) => behind.select(row),
            (None, Some(_)) => self.figure = Some(row),
            (None, None) => (self.cursor, self.figure) = (row, None),
        }
    }

    fn step(&mut self, by: isize) {
        let moved = |at: usize, length: usize| at.saturating_add_signed(by).min(length.saturating_sub(1));
        match self.figure {
            None => self.cursor = moved(self.cursor, self.subjects.as_ref().map_or(0, Vec::len)),
            Some(at) => self.figure = self.chosen().map(|chosen| moved(at, chosen.figures.len())),
        }
    }
}

fn read(session: &Session, window: usize) -> Result<Vec<Subject>> {
    let (window, buckets) = (Some(WINDOWS[window].1), Some(WINDOWS[window].2));
    let method = |whole: Agreement| {
        let trend = session.run(Timeseries { method: whole.method_id.clone(), window, buckets, brief: true })?.items;
        let backtests =
            session.run(ListBacktests { method: Some(whole.method_id.clone()), ..Default::default() })?.items;
        Ok(Subject::Method { whole: whole.into(), trend, backtests })
    };
    let columns = session
        .run(ColumnOverview { window, buckets })?
        .items
        .into_iter()
        .map(|column| Ok(Subject::Column(column.into())));
    let guardrail = match session.run(GuardrailOverview { window, buckets }) {
        Err(outside_scope) if outside_scope.code == crate::Code::NotFound => None,
        figures => Some(figures?).filter(|figures| figures.counts.total() > 0),
    };
    let runs = training::read(session)?.into_iter().map(|run| Ok(Subject::Run(run.into())));
    let rest = runs.chain(columns).chain(guardrail.map(|figures| Ok(Subject::Guardrail(figures))));
    let methods = session.run(MethodOverview { window, brief: false })?.items;
    methods.into_iter().filter(|it| !it.never_proposed).map(method).chain(rest).collect()
}

pub fn start_loads(app: &mut App) {
    let window = app.agreement.window;
    app.load(
        Part::Agreement,
        move |session| read(session, window),
        |app, subjects| {
            let subjects: Vec<Summary> = subjects.iter().map(|subject| Summary::of(app, subject)).collect();
            let same = app.agreement.chosen().and_then(|chosen| subjects.iter().position(|it| it.name == chosen.name));
            app.agreement.cursor = same.unwrap_or(app.agreement.cursor).min(subjects.len().saturating_sub(1));
            app.agreement.subjects = Some(subjects);
            app.agreement.step(0);
        },
    );
    auto_approval::start_loads(app);
    behind::start_loads(app);
}

pub fn offers(app: &App) -> Vec<Offer> {
    let (window, back) = ((Action::Window, "window"), (Action::Back, "back"));
    let resume = app.agreement.chosen().and_then(|chosen| chosen.paused.as_ref()).map(|_| (Action::Resume, "resume"));
    let offers = match (&app.agreement.behind, app.agreement.figure) {
        (Some(behind), _) => {
            let trace = behind.has_trace().then_some((Action::Trace, "trace"));
            let wrong = behind.auto_approved().map(|(_, auto)| super::auto_approval::offer(&auto));
            vec![Some((Action::Open, "open")), Some(back), wrong, trace, Some((Action::ScrollDown, "scroll"))]
        }
        (None, Some(_)) => vec![Some((Action::Open, "what is behind it")), resume, Some(window), Some(back)],
        (None, None) => vec![
            Some((Action::Open, "its figures")),
            resume,
            Some(window),
            Some((Action::Report, "team")),
            Some((Action::Quit, "quit")),
        ],
    };
    offers.into_iter().flatten().collect()
}

pub fn act(app: &mut App, action: Action) {
    if app.agreement.behind.is_some() {
        return behind::act(app, action);
    }
    let state = &mut app.agreement;
    state.step(action.steps(app.drawn.page).unwrap_or(0));
    match (action, state.figure) {
        (Action::Window, _) => {
            state.window = (state.window + 1) % WINDOWS.len();
            app.loads.reload(Part::Agreement);
        }
        (Action::Open | Action::Right, None) => state.figure = state.chosen().map(|_| 0),
        (Action::Back | Action::Left, _) => state.figure = None,
        (Action::Report, _) => {
            let (name, window, _) = WINDOWS[state.window];
            super::team::choose_report(app, (name, window));
        }
        (Action::Resume, _) => auto_approval::resume(app),
        (Action::Open, Some(at)) => {
            if let Some(Query::WhatIf(method)) = state.chosen().and_then(|it| it.figures.get(at)?.query.clone()) {
                return auto_approval::estimate(app, method, false);
            }
            state.behind = state.chosen().and_then(|chosen| Behind::of(chosen, at, WINDOWS[state.window].1));
            if let Some(run) = state.chosen().and_then(|chosen| chosen.run.clone()).filter(|_| state.behind.is_none()) {
                training::show_log(app, &run);
            }
        }
        _ => {}
    }
}
