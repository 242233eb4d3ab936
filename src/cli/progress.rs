//! Progress on stderr, on a terminal only.

use std::io::IsTerminal;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::note;
use crate::domain::error::Result;
use crate::domain::text::safe;
use crate::engine::Session;
use crate::engine::admin::{Describe, Workspace};
use crate::engine::decisions::EncoderState;

const TICK: Duration = Duration::from_millis(150);

/// Runs `work` under a spinner, which gives way to a bar while the encoder is fetched or `column` is filled.
/// Afterwards it says so if the encoder could not be had.
pub fn show<T>(
    session: &Session,
    doing: &str,
    column: Option<(&str, &str)>,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (finished, wait) = channel::<()>();
    let result = std::thread::scope(|scope| {
        if std::io::stderr().is_terminal() {
            scope.spawn(move || {
                let bar = ProgressBar::no_length();
                while wait.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    let (message, template, (done, total)) =
                        match session.run(Describe::default()).ok().and_then(|now| measure(&now, column)) {
                            Some(Measure::Bytes(done, total)) => {
                                ("Fetching the encoder", "{msg} {wide_bar} {bytes}/{total_bytes}", (done, total))
                            }
                            Some(Measure::Cells(done, total)) => {
                                (doing, "{msg} {wide_bar} {human_pos}/{human_len}", (done, total))
                            }
                            None => (doing, "{spinner} {msg}", (0, 0)),
                        };
                    bar.set_style(
                        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()),
                    );
                    bar.set_length(total);
                    bar.set_position(done);
                    bar.set_message(safe::line(message));
                    bar.tick();
                }
                bar.finish_and_clear();
            });
        }
        let result = work();
        drop(finished);
        result
    });
    if let Some(EncoderState::Lacking { message }) =
        session.run(Describe::default()).ok().and_then(|now| now.unready_encoder().cloned())
    {
        note(message);
    }
    result
}

enum Measure {
    Bytes(u64, u64),
    Cells(u64, u64),
}

fn measure(workspace: &Workspace, column: Option<(&str, &str)>) -> Option<Measure> {
    if let Some(EncoderState::Fetching { done, total }) = workspace.unready_encoder() {
        return Some(Measure::Bytes(*done, *total));
    }
    let (table, field) = column?;
    let counts = workspace.tables.iter().find(|known| known.name == table)?.column(field).ok()?.1.counts;
    // Once every cell is answered, the bar starts again with those that are settled.
    let left = if counts.pending > 0 { counts.pending } else { counts.review };
    Some(Measure::Cells(counts.total() - left, counts.total()))
}
