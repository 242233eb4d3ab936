use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Widget};

use super::figures::{self, Summary};
use super::{State, WINDOWS, behind, training};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::{Canvas, Click, Panel, Row, Text, Tone, fields};
use crate::domain::text::words::{percent, thousands};

/// The width of a figure's label.
const INDENT: usize = 13;
/// From this width on, there is room for the list, the chart and whole figures at once.
const WIDE: u16 = 110;

fn columns(width: usize, cells: [Text; 5], points: usize) -> Row {
    let [name, rate, interval, graded, trend] = cells;
    let gap = || Row::default().pad(2);
    name.pad(width.saturating_sub(31 + points).min(48))
        .then(rate.right(7))
        .then(interval.right(14))
        .then(graded.right(8))
        .then(gap())
        .then(trend.fit(points))
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (state, (window, _, points)) = (&app.agreement, WINDOWS[app.agreement.window]);
    if let Some(behind) = &state.behind {
        return behind::draw(canvas, area, behind, app.now);
    }
    let all = state.subjects.as_deref().unwrap_or_default();
    let panel = Panel { corner: Tone::Accent.of(format!("last {window}")), ..Panel::titled("Agreement with people") };
    let Some(chosen) = all.get(state.cursor) else {
        let (inside, next) = (
            canvas.panel(area, panel),
            "Once a method has had a proposal, or an AI column exists, every decision on it is graded and counted here.",
        );
        return if state.subjects.is_some() {
            canvas.message(inside, &[Tone::Strong.of("There is nothing to measure yet."), next.into()])
        };
    };
    if state.figure.is_some() && area.width < WIDE {
        let inside = canvas.panel(area, Panel { title: Tone::Strong.of(&chosen.name), ..panel });
        return draw_figures(canvas, inside, state, chosen);
    }
    let [top, bottom] = Layout::vertical([
        Constraint::Length((all.len() + 3).min(usize::from(area.height) * 2 / 5) as u16),
        Constraint::Fill(1),
    ])
    .areas(area);
    let inside = canvas.panel(
        top,
        Panel {
            bottom: Tone::Quiet.of(if all.len() + 3 > usize::from(top.height) {
                format!("{} of {}", state.cursor + 1, all.len())
            } else {
                String::new()
            }),
            ..panel
        },
    );
    let (width, lines, points) =
        (usize::from(inside.width), usize::from(inside.height).saturating_sub(1), points as usize);
    canvas.put(
        inside,
        0,
        &columns(
            width,
            ["", "agrees", "95% interval", "graded", "trend"].map(|heading| Tone::Quiet.of(heading)),
            points,
        ),
    );
    let first = state.scroll.follow(state.cursor, all.len(), lines);
    for (at, subject) in all.iter().enumerate().skip(first).take(lines) {
        let bar = |rate: &Option<f64>| {
            rate.and_then(|rate| "▁▂▃▄▅▆▇█".chars().nth((rate * 7.0).round() as usize)).unwrap_or('·')
        };
        let point = |(at, rate)| (if subject.marks.contains(&at) { Tone::Accent } else { Tone::Suggestion }, bar(rate));
        let cells = [
            Tone::Warning.of(if subject.has_warning { "! " } else { "" }).and(Tone::Plain, &subject.name),
            Tone::Strong.of(figures::share(subject.rate)),
            figures::range(subject.interval).into(),
            thousands(subject.graded).into(),
            subject.trend.iter().enumerate().map(point).fold(Text::default(), |all, (tone, bar)| all.and(tone, bar)),
        ];
        canvas.choice(inside, at - first + 1, &columns(width, cells, points), at == state.cursor);
        canvas.clicks.push((Canvas::line_of(inside, at - first + 1), Click::Select { row: at, column: None }));
    }
    let inside = canvas.panel(bottom, Panel::titled(&chosen.name));
    let [facts, plot] = Layout::horizontal([Constraint::Length((inside.width * 3 / 5).min(76)), Constraint::Fill(1)])
        .spacing(2)
        .areas(inside);
    draw_figures(canvas, facts, state, chosen);
    match (&chosen.run, chosen.graded) {
        (Some(run), _) => training::draw_loss(canvas, plot, run),
        (_, 0) => canvas.message(
            plot,
            &[format!("Nothing was graded in the last {window}. {} changes the window.", app.key_of(Action::Window))
                .into()],
        ),
        _ => trend(canvas, plot, chosen, window),
    }
}

fn draw_figures(canvas: &mut Canvas, area: Rect, state: &State, subject: &Summary) {
    let (width, height) = (usize::from(area.width), usize::from(area.height));
    let (mut rows, mut owners) = (Vec::new(), Vec::new());
    for (at, figure) in subject.figures.iter().enumerate() {
        rows.extend(figure.heading.map(|heading| fields::heading(heading, width)));
        owners.resize(rows.len(), None);
        let value = figure.value.wrap(width.saturating_sub(INDENT));
        rows.extend(fields::labelled(&Tone::Quiet.of(&figure.label), INDENT, width, value));
        owners.resize(rows.len(), Some(at));
    }
    let lines = || (0..rows.len()).filter(|y| state.figure.is_some() && owners[*y] == state.figure);
    state.figures_scroll.follow(lines().next_back().unwrap_or(0), rows.len(), height);
    let top = state.figures_scroll.follow(lines().next().unwrap_or(0), rows.len(), height);
    canvas.scrolled(area, &rows, &state.figures_scroll);
    for (y, owner) in owners.iter().enumerate().skip(top).take(height) {
        canvas.clicks.extend(owner.map(|row| (Canvas::line_of(area, y - top), Click::Select { row, column: Some(0) })));
    }
    lines().filter(|y| *y >= top).for_each(|y| canvas.choice(area, y - top, &rows[y], true));
}

fn trend(canvas: &mut Canvas, area: Rect, Summary { trend, marks, .. }: &Summary, window: &str) {
    let points: Vec<(f64, f64)> = trend.iter().enumerate().filter_map(|(x, rate)| Some((x as f64, (*rate)?))).collect();
    let floor = if points.iter().all(|(_, rate)| *rate >= 0.5) { 0.5 } else { 0.0 };
    let ink = canvas.theme.style(Tone::Suggestion);
    let marks: Vec<[(f64, f64); 2]> = marks.iter().map(|at| [(*at as f64, floor), (*at as f64, 1.0)]).collect();
    let mut lines: Vec<Dataset> = marks.iter().map(|mark| line(mark).style(canvas.theme.style(Tone::Accent))).collect();
    lines.extend([line(&points).style(ink), Dataset::default().data(&points).marker(Marker::Dot).style(ink)]);
    let [legend, area] =
        Layout::vertical([Constraint::Length((!marks.is_empty()).into()), Constraint::Fill(1)]).areas(area);
    if !marks.is_empty() {
        canvas.put(legend, 0, &Tone::Accent.of("⡇").and(Tone::Quiet, " new version").right(legend.width.into()));
    }
    let across = Axis::default()
        .bounds([0.0, trend.len().saturating_sub(1).max(1) as f64])
        .labels([format!("{window} ago"), "now".into()]);
    let up = Axis::default().bounds([floor, 1.0]).labels([floor, (floor + 1.0) / 2.0, 1.0].map(percent));
    chart(canvas, area, lines, [across, up]);
}

pub fn line(points: &[(f64, f64)]) -> Dataset<'_> {
    Dataset::default().data(points).marker(Marker::Braille).graph_type(GraphType::Line)
}

pub fn chart(canvas: &mut Canvas, area: Rect, lines: Vec<Dataset>, axes: [Axis; 2]) {
    let quiet = canvas.theme.style(Tone::Quiet);
    let [across, up] = axes.map(|axis| axis.labels_alignment(ratatui::layout::Alignment::Right).style(quiet));
    Chart::new(lines).x_axis(across).y_axis(up).style(canvas.theme.style(Tone::Plain)).render(area, &mut canvas.buffer);
}
