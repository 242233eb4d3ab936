//! Runs a command method.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use super::Ran;
use crate::domain::config::paths;
use crate::domain::json::Json;
use crate::domain::limits::MIB;
use crate::domain::queue::method::Method;
use crate::domain::queue::proposal::Intent;
use crate::engine::handle::Core;
use crate::engine::liveness::RunLocks;
use crate::sys::Watchdog;
use crate::sys::processes::{self, Process};

/// A command that has printed this much is stopped, before it fills the disk.
const RUNAWAY_BYTES: u64 = 256 * MIB as u64;
const REASON_BYTES: usize = 4_096;
const CALL_ID: &str = "LOUPE_CALL_ID";
/// A shell exits with 128 and the signal's number when its last command is ended by one. These are SIGINT, SIGABRT,
/// SIGKILL, SIGSEGV and SIGTERM.
const SIGNAL_EXITS: [i32; 5] = [130, 134, 137, 139, 143];
/// How long the processes of a command that has failed get to end by themselves, as a pipeline's do.
const WINDING_DOWN: Duration = Duration::from_millis(500);

/// Its three streams are unnamed files, not pipes: the input is whole even if loupe dies, the command need
/// not read it, and a process that the command leaves behind holds nothing up.
///
/// If loupe dies, the watchdog kills the command's process group. A process that has left the group is found by
/// [`survivor`], which keeps the item from being run again.
pub fn run(folder: &Path, method: &Method, intent: &Intent, token: &str, locks: &RunLocks) -> Ran {
    let program = method.command.first().map_or("", String::as_str);
    let start = || -> io::Result<(Child, Watchdog, File, File)> {
        let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
        stdin.write_all(format!("{}\n", method.with_defaults(&intent.input)).as_bytes())?;
        stdin.rewind()?;
        let mut command = Command::new(paths::program(folder, program));
        command
            .args(method.command.iter().skip(1))
            .current_dir(folder)
            .envs([("LOUPE_ACTOR", intent.actor.name.as_str()), ("LOUPE_TOKEN", token), (CALL_ID, &intent.call_id)])
            .stdin(stdin)
            .stdout(stdout.try_clone()?)
            .stderr(stderr.try_clone()?);
        processes::pass_file(&mut command, locks.for_command()?);
        let (child, watchdog) = Watchdog::spawn(&mut command)?;
        Ok((child, watchdog, stdout, stderr))
    };
    let (mut child, watchdog, stdout, stderr) = match start() {
        Ok(started) => started,
        Err(cause) => {
            return Ran::Rejected(format!(
                "{program} could not be started: {cause}. Check its `command` in loupe.toml."
            ));
        }
    };
    let why = match wait(&mut child, method, [&stdout, &stderr]) {
        Ok(status) if status.success() => return Ran::Applied(output(stdout)),
        Ok(status) => match (processes::ending_signal(status), status.code()) {
            (Some(signal), _) => format!("{program} was ended by signal {signal}."),
            (_, Some(code)) if SIGNAL_EXITS.contains(&code) => {
                format!("{program} ended with status {code}, as it does when a signal has ended one of its commands.")
            }
            _ if goes_on(|| watchdog.has_processes(&child) || !strays(&intent.call_id).is_empty()) => {
                format!("{program} ended with {status} while a process that it had started was still at work.")
            }
            _ => {
                return Ran::Rejected(match head(stderr, REASON_BYTES).trim() {
                    "" => format!("{program} ended with {status}, and gave no reason."),
                    reason => reason.to_owned(),
                });
            }
        },
        Err(why) => format!("{program} {why}, and was stopped."),
    };
    // All that it started, so that nothing acts later.
    watchdog.kill(&mut child);
    strays(&intent.call_id).iter().for_each(Process::kill);
    drop(child.wait());
    Ran::Interrupted(why)
}

/// A run's processes, in its group or not, less the daemons that it has started, such as a shared `ssh` connection.
fn strays(call_id: &str) -> Vec<Process> {
    processes::all().filter(|process| process.has_variable(CALL_ID, call_id) && process.is_in_this_session()).collect()
}

fn goes_on(has_processes: impl Fn() -> bool) -> bool {
    let started = Instant::now();
    while has_processes() {
        if started.elapsed() > WINDING_DOWN {
            return true;
        }
        std::thread::sleep(WINDING_DOWN / 25);
    }
    false
}

/// Words that point to a process of an earlier run with this call id, if one is alive. A process that has closed the
/// run's lock still has the variable, and one that has cleared its environment still has the lock.
pub fn survivor(core: &Core, call_id: &str) -> Option<String> {
    match processes::all().find(|process| process.has_variable(CALL_ID, call_id)) {
        Some(process) => Some(format!("It is process {}.", process.id())),
        None => core.liveness.still_running(call_id).map(|lock| format!("This shows it: fuser -v {}", lock.display())),
    }
}

fn wait(child: &mut Child, method: &Method, streams: [&File; 2]) -> Result<ExitStatus, String> {
    let started = Instant::now();
    loop {
        if let Some(status) = child.try_wait().map_err(|cause| format!("could not be followed ({cause})"))? {
            return Ok(status);
        }
        if started.elapsed() > method.timeout.0 {
            return Err(format!("ran past its timeout of {}", method.timeout));
        }
        if streams.iter().any(|file| file.metadata().is_ok_and(|meta| meta.len() > RUNAWAY_BYTES)) {
            return Err(format!("printed over {} MiB", RUNAWAY_BYTES / MIB as u64));
        }
        std::thread::sleep((started.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(25)));
    }
}

/// The start of what was written, marked if there was more.
fn head(mut file: File, most: usize) -> String {
    let mut bytes = Vec::new();
    drop(file.rewind().and_then(|()| file.take(most as u64 + 1).read_to_end(&mut bytes)));
    let mark = if bytes.len() > most { "…" } else { "" };
    format!("{}{mark}", String::from_utf8_lossy(&bytes[..bytes.len().min(most)]))
}

/// JSON if it is JSON, else text, and `null` if there is none.
fn output(stdout: File) -> Json {
    match head(stdout, MIB).trim_end_matches(['\r', '\n']) {
        "" => Json::Null,
        text => text.parse().unwrap_or_else(|_| text.into()),
    }
}
