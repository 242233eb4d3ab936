//! Starting, finding and ending processes.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};

use command_fds::CommandFdExt;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};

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

/// Asks every process in the child's group to end.
pub fn terminate_group(child: &Child) {
    let _already_gone = kill_process_group(Pid::from_child(child), Signal::TERM);
}

pub fn kill_group(child: &Child) {
    let _already_gone = kill_process_group(Pid::from_child(child), Signal::KILL);
}

/// A live process, as `/proc` lists it. There are none where that does not exist.
pub struct Process {
    id: Pid,
    group: i32,
    session: i32,
}

/// Those that have ended, and that their parent has yet to collect, are left out.
pub fn all() -> impl Iterator<Item = Process> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| Process::at(&entry.path()))
}

impl Process {
    fn at(folder: &Path) -> Option<Self> {
        let id = Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?)?;
        let stat = std::fs::read(folder.join("stat")).ok()?;
        // As proc_pid_stat(5) has it: the name in parentheses, then the state, the parent, the group and the session.
        let stat = String::from_utf8_lossy(&stat);
        let [state, _, group, session] = stat.rsplit_once(") ")?.1.split(' ').take(4).collect::<Vec<_>>()[..] else {
            return None;
        };
        (state != "Z").then_some(Self { id, group: group.parse().ok()?, session: session.parse().ok()? })
    }

    pub fn id(&self) -> i32 {
        self.id.as_raw_nonzero().get()
    }

    pub fn kill(&self) {
        let _already_gone = kill_process(self.id, Signal::KILL);
    }

    pub fn is_in_group_of(&self, child: &Child) -> bool {
        self.group == child.id().cast_signed()
    }

    /// A descendant inherits a variable, even after it has left its parent's group.
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        let environment = std::fs::read(format!("/proc/{}/environ", self.id())).unwrap_or_default();
        let wanted = format!("{name}={value}");
        environment.split(|byte| *byte == 0).any(|variable| variable == wanted.as_bytes())
    }

    /// A daemon has a session of its own.
    pub fn is_in_this_session(&self) -> bool {
        Self::at(Path::new(&format!("/proc/{}", std::process::id()))).is_some_and(|own| own.session == self.session)
    }
}
