//! Starting, finding and ending processes.

use std::fs::File;
use std::os::windows::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;

/// Whether there is a POSIX shell, which training needs.
pub const HAS_SHELL: bool = false;

pub fn this_program() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// Makes the command start in a process group of its own, which Control-C does not reach.
pub fn in_own_group(command: &mut Command) -> &mut Command {
    command.creation_flags(CREATE_NEW_PROCESS_GROUP)
}

/// A process is always listed under the name of its file.
pub fn set_name(_command: &mut Command, _name: &str) {}

/// A lock is not inherited. None is needed, since no process of a command outlives its [`Watchdog`](crate::sys::Watchdog).
pub fn pass_file(_command: &mut Command, _file: File) {}

/// Runs the command, and exits with its status. It returns only if the command cannot be started.
pub fn exec(command: &mut Command) -> std::io::Error {
    match command.status() {
        Ok(status) => std::process::exit(status.code().unwrap_or(1)),
        Err(cause) => cause,
    }
}

/// A process cannot leave its console once it has started.
pub fn detach() {}

pub fn lower_thread_priority() {}

/// There are no signals. A crash or Control-C gives an NTSTATUS error as the exit code, which stands in for one.
pub fn ending_signal(status: ExitStatus) -> Option<i32> {
    status.code().filter(|code| code.cast_unsigned() >> 28 == 0xC)
}

/// A process that has left its command's group. A job object lets none do that.
pub enum Process {}

pub fn all() -> impl Iterator<Item = Process> {
    std::iter::empty()
}

impl Process {
    pub fn id(&self) -> i32 {
        match *self {}
    }

    pub fn kill(&self) {
        match *self {}
    }

    pub fn has_variable(&self, _name: &str, _value: &str) -> bool {
        match *self {}
    }

    pub fn is_in_this_session(&self) -> bool {
        match *self {}
    }
}
