//! Runs a long program, and passes on what it reports.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

use serde::Deserialize;

use crate::domain::config::paths::program;
use crate::domain::error::{Code, Error, Result};
use crate::sys::{Watchdog, modes, processes};

const TICK: Duration = Duration::from_millis(100);
/// How long a program that is told to stop gets, so that a launcher can stop what it launched.
const TO_STOP: Duration = Duration::from_secs(5);

/// A line of a trainer's standard output.
#[derive(Debug, Default, Deserialize)]
pub struct Report {
    pub phase: Option<String>,
    pub percent: Option<f64>,
    pub loss: Option<f64>,
    pub message: Option<String>,
}

/// A command of the manifest's, to run in the workspace's folder.
pub fn command(root: &Path, arguments: &[String]) -> Command {
    let mut command = Command::new(program(root, arguments.first().map_or("", String::as_str)));
    command.args(arguments.iter().skip(1)).current_dir(root).env_remove("LOUPE_TOKEN");
    command
}

/// Refuses a command whose program is missing. `key` is where the manifest has it.
pub fn require(root: &Path, key: &str, arguments: &[String]) -> Result<()> {
    let name = arguments.first().map_or("", String::as_str);
    let (program, folders) = (program(root, name), std::env::var_os("PATH").unwrap_or_default());
    if std::env::split_paths(&folders).any(|folder| modes::can_execute(&folder.join(&program)))
        || (program.is_absolute() && modes::can_execute(&program))
    {
        return Ok(());
    }
    let message =
        format!("{key} names {name}, which is not installed or not executable. Install it, or correct loupe.toml.");
    Err(Error::new(Code::Disabled, message))
}

/// `hear` gets each report, and `None` now and then. If it fails, the program is stopped. Its errors go to `log`.
pub fn follow(
    name: &str,
    command: &mut Command,
    log: &Path,
    hear: &mut dyn FnMut(Option<Report>) -> Result<()>,
) -> Result<()> {
    let errors = File::create(log).map_err(|cause| Error::file("write", log, &cause))?;
    let started = Watchdog::spawn(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(errors));
    let (mut child, watchdog) =
        started.map_err(|cause| Error::new(Code::Disabled, format!("{name} could not be started: {cause}.")))?;
    let ((sender, reports), stdout) = (sync_channel(64), child.stdout.take());
    std::thread::spawn(move || {
        let lines = stdout.into_iter().flat_map(|stdout| BufReader::new(stdout).split(b'\n').map_while(Result::ok));
        lines.filter_map(|line| serde_json::from_slice(&line).ok()).try_for_each(|report| sender.send(report))
    });
    let status = loop {
        let report = reports.recv_timeout(TICK);
        if let (Err(quiet), ended) = (&report, child.try_wait()) {
            match ended {
                Ok(Some(status)) => break status,
                _ if *quiet == RecvTimeoutError::Disconnected => std::thread::sleep(TICK / 10),
                _ => {}
            }
        }
        hear(report.ok()).inspect_err(|_| stop(&mut child, &watchdog))?;
    };
    let how = match processes::ending_signal(status) {
        _ if status.success() => return Ok(()),
        Some(9) => "was killed (signal 9), as happens when memory runs out".into(),
        Some(signal) => format!("was ended by signal {signal}"),
        None => format!("failed ({status})"),
    };
    stop(&mut child, &watchdog);
    Err(Error::new(Code::MethodFailed, format!("{name} {how}.{}", last_words(log))))
}

fn stop(child: &mut Child, watchdog: &Watchdog) {
    watchdog.terminate(child);
    let asked = std::time::Instant::now();
    while matches!(child.try_wait(), Ok(None)) && asked.elapsed() < TO_STOP {
        std::thread::sleep(TICK / 10);
    }
    watchdog.kill(child);
    drop(child.wait());
}

/// A log's last line, and where the rest is.
pub(super) fn last_words(log: &Path) -> String {
    let mut end = Vec::new();
    let read = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2_000)))
            .and_then(|_| file.read_to_end(&mut end))
    });
    let text = String::from_utf8_lossy(&end);
    let last = read.ok().and_then(|_| text.lines().map(str::trim).rfind(|line| !line.is_empty()));
    last.map(|last| format!(" It said: {last} (see {})", log.display())).unwrap_or_default()
}
