//! Training runs, among the Agreement screen's subjects.

use std::collections::HashSet;

use ratatui::layout::Rect;
use ratatui::widgets::Axis;

use super::figures::{Figure, Query, Summary, rate, section};
use super::view::{chart, line};
use crate::console::app::App;
use crate::console::paint::fields::Entry;
use crate::console::paint::{Canvas, Text, Tone};
use crate::domain::error::Result;
use crate::domain::queue::agreement::PairFilter;
use crate::domain::training::run::{Score, TrainingRun};
use crate::engine::Session;
use crate::engine::ledger::ListPairs;
use crate::engine::training::{ListRuns, ShowRun};

/// Each method's latest run, and the one that is served if that is another.
pub fn read(session: &Session) -> Result<Vec<TrainingRun>> {
    let mut seen = HashSet::new();
    let is_shown = |run: &TrainingRun| seen.insert(run.method_id.clone()) || run.in_use;
    session
        .run(ListRuns::default())?
        .items
        .into_iter()
        .filter(is_shown)
        .map(|run| session.run(ShowRun { id: run.id }))
        .collect()
}

pub fn summary(run: &TrainingRun) -> Summary {
    let scored = |score: &Score| rate(score.agreement, score.interval, score.pairs);
    let done = usize::from(run.progress.percent) / 10;
    let status: Text = match &run.error {
        Some(why) => Tone::Error.of(format!("failed. {why}")),
        None if run.status.is_end() => Tone::Good.of("complete"),
        None => Tone::Accent
            .of(format!("{}{} {}% ", "█".repeat(done), "░".repeat(10 - done), run.progress.percent))
            .and(Tone::Plain, &run.progress.phase),
    };
    let mut figures = vec![Figure::new("status", status, None)];
    figures.extend(run.use_words().map(|words| Figure::new("in use", words, None)));
    if let Some(report) = &run.report {
        let scores = [("tuned", &report.selected.score), ("untuned", &report.base), ("recorded", &report.recorded)];
        let scores = scores.into_iter().chain(report.tool_eval.as_ref().map(|score| ("same tools", score)));
        figures
            .extend(section("On held-out pairs", scores.map(|(label, score)| Figure::new(label, scored(score), None))));
        let candidates = report.grading.iter().map(|it| {
            let mark = if it.candidate == report.selected.candidate { "  selected" } else { "" };
            Figure::new(&it.candidate, Text::from(it.validation.words()).and(Tone::Good, mark), None)
        });
        figures.extend(section("On validation pairs", candidates));
    }
    let graded = Query::Pairs(ListPairs {
        method: Some(run.method_id.clone()),
        only: Some(PairFilter::Graded),
        ..ListPairs::default()
    });
    let facts = [Figure::new("base", &run.tuning.base, None), Figure::new("data", run.dataset.words(), graded)];
    figures.extend(section(
        "The run",
        facts.into_iter().chain(run.report.as_ref().map(|_| Figure::new("model", &run.model, None))),
    ));
    let score = run.report.as_ref().map(|report| report.selected.score).unwrap_or_default();
    Summary {
        name: format!("{} (training run {})", run.method_id, run.id),
        rate: score.agreement,
        interval: score.interval,
        graded: score.pairs,
        trend: run.report.iter().flat_map(|report| &report.grading).map(|it| it.held_out.agreement).collect(),
        marks: Vec::new(),
        has_warning: run.error.is_some(),
        figures,
        paused: None,
        run: Some(Box::new(run.clone())),
    }
}

pub fn show_log(app: &mut App, run: &TrainingRun) {
    let lines = run.log.iter().map(|line| Entry::new(line.at.format("%H:%M:%S"), line.words()));
    app.page(&format!("Log of run {} (UTC)", run.id), lines.collect());
}

/// DPO has a loss of its own, so each phase is a line of its own.
pub fn draw_loss(canvas: &mut Canvas, area: Rect, run: &TrainingRun) {
    let losses: Vec<(&str, f64)> = run.log.iter().filter_map(|line| Some((line.phase.as_str(), line.loss?))).collect();
    let (Some((first, _)), Some((last, _))) = (losses.first(), losses.last()) else {
        return canvas.message(area, &["The trainer has reported no loss.".into()]);
    };
    let mut steps = (0..).map(f64::from);
    let phases = losses.chunk_by(|a, b| a.0 == b.0);
    let phases: Vec<Vec<(f64, f64)>> =
        phases.map(|phase| phase.iter().zip(&mut steps).map(|((_, loss), x)| (x, *loss)).collect()).collect();
    let tones = [Tone::Suggestion, Tone::Accent].into_iter().cycle();
    let lines = phases.iter().zip(tones).map(|(points, tone)| line(points).style(canvas.theme.style(tone))).collect();
    let top = losses.iter().map(|(_, loss)| *loss).fold(0.01, f64::max);
    let names = [format!("{first} loss"), if first == last { String::new() } else { format!("{last} loss") }];
    let across = Axis::default()
        .bounds([0.0, (losses.len() - 1).max(1) as f64])
        .labels(names.map(|name| crate::domain::text::safe::line(&name)));
    let up = Axis::default().bounds([0.0, top]).labels([0.0, top / 2.0, top].map(|loss| format!("{loss:.2}")));
    chart(canvas, area, lines, [across, up]);
}
