//! Starting, finding and ending processes.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use command_fds::CommandFdExt;
use rustix::process::{Pid, Signal, kill_process};

use super::process_list;

/// On Linux, this very binary even after an upgrade has replaced its file.
pub fn this_program() -> Option<PathBuf> {
    let running = Path::new("/proc/self/exe");
    if running.exists() { Some(running.into()) } else { std::env::current_exe().ok() }
}

/// Makes the command start in a process group of its own, which Control-C does not reach.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.process_group(0)
}

/// Sets the name under which the command is listed.
pub fn set_name(command: &mut Command, name: &str) {
    command.arg0(name);
}

/// The command inherits `file`, and with it any lock on it.
pub fn pass_file(command: &mut Command, file: File) {
    command.preserved_fds(vec![file.into()]);
}

/// Replaces this process with the command. It returns only if that fails.
pub fn exec(command: &mut Command) -> std::io::Error {
    command.exec()
}

/// Leaves the terminal's session, so that neither Control-C nor the closing of the terminal reaches this process.
pub fn detach() {
    let _has_its_own_already = rustix::process::setsid();
}

/// It does nothing on systems other than Linux, where a priority belongs to the whole process.
pub fn lower_thread_priority() {
    if cfg!(target_os = "linux") {
        let _best_effort = rustix::process::nice(10);
    }
}

/// The signal that ended a process, if one did.
pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.signal()
}

/// A live process.
pub struct Process {
    pub(super) id: Pid,
    pub(super) group: i32,
    pub(super) session: i32,
}

/// Those that have ended, and that their parent has yet to collect, are left out.
pub fn all() -> impl Iterator<Item = Process> {
    process_list::all()
}

impl Process {
    pub fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub fn kill(&self) {
        let _already_gone = kill_process(self.id, Signal::KILL);
    }

    /// A descendant inherits a variable, even after it has left its parent's group.
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        process_list::has_in_environment(self.id(), format!("{name}={value}").as_bytes())
    }

    /// A daemon has a session of its own.
    pub fn is_in_this_session(&self) -> bool {
        process_list::own_session() == Some(self.session)
    }
}

/// Whether there is a POSIX shell, which training needs.
pub const HAS_SHELL: bool = true;
