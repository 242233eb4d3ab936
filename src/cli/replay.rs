//! `replay`: how much review a labelled file would need, with a chart.

use std::io::IsTerminal;
use std::path::Path;

use clap::Args;
use ratatui::buffer::Buffer;
use ratatui::layout::{Alignment, Rect};
use ratatui::symbols::Marker;
use ratatui::widgets::{Axis, Chart, Dataset, GraphType, Widget};

use super::files::ReadArgs;
use super::output::{note, record};
use super::question::QuestionArgs;
use super::{Globals, columns, progress};
use crate::domain::columns::standing::Stage;
use crate::domain::config::manifest::FILE;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::text::words::{fine_percent, thousands};
use crate::engine::tables::Repeat;
use crate::replay::{self, Replayed};

#[derive(Args)]
pub struct Replay {
    #[command(flatten)]
    file: ReadArgs,
    /// The fields that the judge reads
    #[arg(long, required = true, value_delimiter = ',', value_name = "FIELD,…")]
    source: Vec<String>,
    /// The field that has each row's right answer. Its values are the options; an empty one fits none
    #[arg(long, value_name = "FIELD")]
    label: String,
    #[command(flatten)]
    question: QuestionArgs,
    /// Settles the order of the rows and the draw of spot checks
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// A hub name, a folder, or `ngrams` for none. By default that of this workspace's built-in judge
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
}

impl Replay {
    pub fn run(self, globals: &Globals) -> Result<()> {
        globals.require_local()?;
        let home = globals.root().join(FILE).is_file().then(|| globals.engine(&globals.root())).transpose()?;
        // A folder has to be found from the throwaway workspace too.
        let located = |name: String| {
            crate::sys::disk::canonical(Path::new(&name)).map_or(name, |path| path.display().to_string())
        };
        let replay = replay::Replay {
            file: self.file.import("the file".into(), Repeat::Refuse),
            source_fields: self.source,
            question: Some(self.question.parts()?)
                .filter(|parts| parts.is_given())
                .map(|parts| parts.build(&self.label, None))
                .transpose()?,
            label: self.label,
            max_error: self.question.max_error,
            seed: self.seed,
            encoder: self.encoder.map(located),
            options: self.question.options(),
            home,
        };
        let mut warned = Vec::new();
        let replayed = replay.run(|session, column, work| {
            warned = column.warnings.clone();
            columns::warn(column);
            note(replay::who_answers(session, column)?);
            progress::show(session, "Replaying", Some((&column.table, &column.name)), work)
        })?;
        columns::warn_of(&replayed.warnings[warned.len()..]);
        globals.output().emit(&replayed, |_| describe(&replayed))
    }
}

fn describe(replayed: &Replayed) -> String {
    let Replayed { rows, reviewed, spot_checks, auto, auto_errors, seconds, standing, .. } = replayed;
    let of = |part: u64, whole: u64| format!("{} ({})", thousands(part), fine_percent(part as f64 / whole as f64));
    let bound = standing.max_error.map(|bound| format!(", against a bound of {}", fine_percent(bound)));
    let unproven = (*auto == 0 && standing.stage != Stage::Threshold).then_some(
        "nothing could be proven: the rows are too few or too hard for the goal. Try --accuracy, or ask for less",
    );
    let figures = record(&Json::object([
        ("rows", thousands(*rows).into()),
        ("reviewed", format!("{}, {} of them as spot checks", of(*reviewed, *rows), thousands(*spot_checks)).into()),
        ("automatic", of(*auto, *rows).into()),
        ("wrong", (*auto > 0).then(|| of(*auto_errors, *auto) + " of those" + &bound.unwrap_or_default()).into()),
        ("right", format!("{} of the finished column", fine_percent(1.0 - *auto_errors as f64 / *rows as f64)).into()),
        ("recall", recall(replayed).into()),
        ("promise", standing.promise.as_deref().into()),
        ("note", unproven.into()),
        ("checked", (!replayed.predictions.is_empty()).then(|| replayed.predictions.join(", ")).into()),
        ("judge", replayed.model.as_deref().into()),
        ("cost", replayed.usage.words().unwrap_or("nothing".into()).into()),
        ("took", format!("{seconds} s").into()),
    ]));
    let terminal = std::io::stdout().is_terminal().then(crossterm::terminal::size).and_then(Result::ok);
    let width = terminal.map_or(80, |(width, _)| width.clamp(30, 100));
    format!("Wrong among the rows not reviewed, against reviews\n{}\n\n{figures}", chart(replayed, width - 1))
}

fn recall(replayed: &Replayed) -> Option<String> {
    let found =
        replayed.reviews_to_find.map(|reviews| format!("; enough were found after {} reviews", thousands(reviews)));
    Some(format!("{}{}", fine_percent(replayed.recall?), found.unwrap_or_default()))
}

fn chart(replayed: &Replayed, width: u16) -> String {
    let points: Vec<(f64, f64)> = replayed.curve.iter().map(|(reviews, error)| (*reviews as f64, *error)).collect();
    let (right, top) = (replayed.reviewed.max(1), points.iter().map(|(_, error)| *error).fold(0.01, f64::max));
    let top = (top * 10.0).ceil() / 10.0;
    let dashes = |bound: f64| (0..=30).map(move |i| (right as f64 * f64::from(i) / 30.0, bound));
    let bound: Vec<(f64, f64)> = replayed.standing.max_error.into_iter().flat_map(dashes).collect();
    let sets = vec![
        Dataset::default().data(&bound).marker(Marker::Braille),
        Dataset::default().data(&points).marker(Marker::Braille).graph_type(GraphType::Line),
    ];
    let axis = |end: f64, labels: [String; 3]| {
        Axis::default().bounds([0.0, end]).labels(labels).labels_alignment(Alignment::Right)
    };
    let mut buffer = Buffer::empty(Rect::new(0, 0, width, 13));
    Chart::new(sets)
        .x_axis(axis(right as f64, [0, right / 2, right].map(thousands)))
        .y_axis(axis(top, [0.0, top / 2.0, top].map(fine_percent)))
        .render(buffer.area, &mut buffer);
    let line = |cells: &[ratatui::buffer::Cell]| {
        cells.iter().map(|cell| cell.symbol()).collect::<String>().trim_end().to_owned()
    };
    buffer.content.chunks(width.into()).map(line).collect::<Vec<_>>().join("\n")
}
