use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Widget};

use super::{Subject, WINDOWS};
use crate::console::app::App;
use crate::console::keys::Action;
use crate::console::paint::fields::{self, Entry};
use crate::console::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone};
use crate::domain::time::Span;
use crate::domain::words::{self, percent, thousands};

/// What methods and columns have in common.
struct Figures {
    name: String,
    rate: Option<f64>,
    interval: Option<[f64; 2]>,
    graded: u64,
    trend: Vec<Option<f64>>,
    facts: Vec<Entry>,
}

fn figures(app: &App, subject: &Subject) -> Figures {
    let share = |share: Option<f64>| share.map_or("–".into(), percent);
    match subject {
        Subject::Method { whole, trend } => {
            let method = app.workspace.methods.iter().find(|method| method.id == whole.method_id);
            let edited = whole.most_edited_fields.iter().map(|edited| format!("{} ({})", edited.field, edited.count));
            let mut facts = vec![
                Entry::new("level", method.map_or("removed", |method| method.autonomy.as_str())),
                Entry::new("agree", thousands(whole.pairs.agree)),
                Entry::new("disagree", thousands(whole.pairs.disagree)),
                Entry::new("expired", thousands(whole.pairs.expired)),
                Entry::new("waiting", thousands(whole.queued_count)),
                Entry::new("coverage", share(whole.coverage)),
                Entry::new("edit rate", share(whole.edit_rate)),
                Entry::new(
                    "median wait",
                    whole.median_wait_seconds.map_or("–".into(), |wait| Span::seconds(wait).rough()),
                ),
            ];
            facts.extend((edited.len() > 0).then(|| Entry::new("most edited", words::some_of(edited))));
            let (graded, trend) =
                (whole.pairs.agree + whole.pairs.disagree, trend.iter().map(|part| part.agreement_rate).collect());
            Figures {
                name: method.map_or(&whole.method_id, |method| &method.name).clone(),
                rate: whole.agreement_rate,
                interval: whole.interval,
                graded,
                trend,
                facts,
            }
        }
        Subject::Column(column) => {
            let (whole, counts) = (&column.acceptance, column.counts);
            let facts = [
                ("accepted", whole.accepted),
                ("changed", whole.changed),
                ("to review", counts.review),
                ("set by hand", counts.manual),
                ("automatic", counts.auto),
            ];
            Figures {
                name: format!("{} · {} (AI column)", column.table, column.field),
                rate: whole.rate,
                interval: whole.interval,
                graded: whole.accepted + whole.changed,
                trend: column.trend.iter().map(|part| part.rate).collect(),
                facts: facts.into_iter().map(|(name, count)| Entry::new(name, thousands(count))).collect(),
            }
        }
    }
}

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
    let all: Vec<Figures> = state.subjects.iter().flatten().map(|subject| figures(app, subject)).collect();
    let panel = Panel { corner: Tone::Accent.of(format!("last {window}")), ..Panel::titled("Agreement with people") };
    let Some(chosen) = all.get(state.cursor) else {
        let (inside, next) = (
            canvas.panel(area, panel),
            "Once a method or an AI column exists, every decision on it is graded and counted here.",
        );
        return if state.subjects.is_some() {
            canvas.message(inside, &[Tone::Strong.of("There is nothing to measure yet."), next.into()])
        };
    };
    let [top, bottom] = Layout::vertical([
        Constraint::Length((all.len() + 3).min(usize::from(area.height) * 2 / 5) as u16),
        Constraint::Fill(1),
    ])
    .areas(area);
    let inside = canvas.panel(
        top,
        Panel {
            bottom: Tone::Quiet.of(if all.len() + 3 > top.height.into() {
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
    for (at, figures) in all.iter().enumerate().skip(first).take(lines) {
        let bar = |rate: &Option<f64>| {
            rate.and_then(|rate| "▁▂▃▄▅▆▇█".chars().nth((rate * 7.0).round() as usize)).unwrap_or('·')
        };
        let cells = [
            Text::from(&figures.name),
            Tone::Strong.of(figures.rate.map_or("–".into(), percent)),
            figures
                .interval
                .map(|[low, high]| format!("{}–{}", percent(low), percent(high)))
                .unwrap_or_default()
                .into(),
            thousands(figures.graded).into(),
            Tone::Suggestion.of(figures.trend.iter().map(bar).collect::<String>()),
        ];
        canvas.choice(inside, at - first + 1, &columns(width, cells, points), at == state.cursor);
        canvas.clicks.push((Canvas::line_of(inside, at - first + 1), Click::Select { row: at, column: None }));
    }
    let inside = canvas.panel(bottom, Panel::titled(&chosen.name));
    let [plot, facts] = Layout::horizontal([Constraint::Fill(1), Constraint::Length((inside.width / 4).max(24))])
        .spacing(3)
        .areas(inside);
    canvas.scrolled(facts, &fields::indented(&chosen.facts, 13, facts.width.into()), &Scroll::default());
    match chosen.graded {
        0 => canvas.message(
            plot,
            &[format!("Nothing was graded in the last {window}. {} changes the window.", app.key_of(Action::Window))
                .into()],
        ),
        _ => chart(canvas, plot, &chosen.trend, window),
    }
}

fn chart(canvas: &mut Canvas, area: Rect, trend: &[Option<f64>], window: &str) {
    let points: Vec<(f64, f64)> = trend.iter().enumerate().filter_map(|(x, rate)| Some((x as f64, (*rate)?))).collect();
    let floor = if points.iter().all(|(_, rate)| *rate >= 0.5) { 0.5 } else { 0.0 };
    let (quiet, ink) = (canvas.theme.style(Tone::Quiet), canvas.theme.style(Tone::Suggestion));
    let line = Dataset::default().data(&points).marker(Marker::Braille).graph_type(GraphType::Line).style(ink);
    let dots = Dataset::default().data(&points).marker(Marker::Dot).style(ink);
    let across = Axis::default()
        .bounds([0.0, trend.len().saturating_sub(1).max(1) as f64])
        .labels([format!("{window} ago"), "now".into()]);
    let up = Axis::default()
        .bounds([floor, 1.0])
        .labels([floor, (floor + 1.0) / 2.0, 1.0].map(percent))
        .labels_alignment(ratatui::layout::Alignment::Right);
    let across = across.labels_alignment(ratatui::layout::Alignment::Right);
    Chart::new(vec![line, dots])
        .x_axis(across.style(quiet))
        .y_axis(up.style(quiet))
        .style(canvas.theme.style(Tone::Plain))
        .render(area, &mut canvas.buffer);
}
