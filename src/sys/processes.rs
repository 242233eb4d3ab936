//! The live processes, as `/proc` lists them. There are none where it does not exist.

use std::path::Path;

use rustix::process::Pid;

pub struct Process {
    pub id: Pid,
    pub group: i32,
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

    /// A descendant inherits a variable, even after it has left its parent's group.
    pub fn has_variable(&self, name: &str, value: &str) -> bool {
        let environment = std::fs::read(format!("/proc/{}/environ", self.id.as_raw_nonzero())).unwrap_or_default();
        let wanted = format!("{name}={value}");
        environment.split(|byte| *byte == 0).any(|variable| variable == wanted.as_bytes())
    }

    /// A daemon has a session of its own.
    pub fn is_in_this_session(&self) -> bool {
        Self::at(Path::new(&format!("/proc/{}", std::process::id()))).is_some_and(|own| own.session == self.session)
    }
}
