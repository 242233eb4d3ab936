//! Kills a child's process group if loupe dies before the child has ended.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// The first line of input is the process group. A second line calls the watch off. The system closes the pipe when
/// loupe dies, even by SIGKILL, and the second `read` then fails.
const SCRIPT: &str = r#"read -r group || exit; read -r _ || kill -s KILL -- "-$group""#;

/// A small shell process that outlives loupe for long enough to kill the group. Dropping it ends the watch.
pub struct Watchdog(Option<Child>);

impl Watchdog {
    /// Spawns `command` in a process group of its own, and watches that group.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Child, Self)> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).env_clear().current_dir("/");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // A system with no shell can still run commands. It only loses the watch.
        let mut watchdog = Self(shell.process_group(0).spawn().ok());
        match command.process_group(0).spawn() {
            Ok(child) => {
                watchdog.send(&format!("{}\n", child.id()));
                Ok((child, watchdog))
            }
            Err(cause) => {
                watchdog.end();
                Err(cause)
            }
        }
    }

    /// Asks every process in the child's group to end.
    pub fn terminate(&self, child: &Child) {
        let _already_gone = kill_process_group(Pid::from_child(child), Signal::TERM);
    }

    pub fn kill(&self, child: &mut Child) {
        let _already_gone = kill_process_group(Pid::from_child(child), Signal::KILL);
    }

    /// Whether any process of the child's group is alive.
    pub fn has_processes(&self, child: &Child) -> bool {
        super::processes::all().any(|process| process.group == child.id().cast_signed())
    }

    fn send(&mut self, line: &str) {
        if let Some(input) = self.0.as_mut().and_then(|shell| shell.stdin.as_mut()) {
            let _shell_is_gone = input.write_all(line.as_bytes());
        }
    }

    /// Waiting closes the shell's input first.
    fn end(&mut self) {
        if let Some(mut shell) = self.0.take() {
            drop(shell.wait());
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.send("\n");
        self.end();
    }
}
