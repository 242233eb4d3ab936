//! The live processes, from `/proc`.

use std::path::Path;

use rustix::process::Pid;

use super::processes::Process;

pub fn all() -> impl Iterator<Item = Process> {
    std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| at(&entry.path()))
}

fn at(folder: &Path) -> Option<Process> {
    let id = Pid::from_raw(folder.file_name()?.to_str()?.parse().ok()?)?;
    let stat = std::fs::read(folder.join("stat")).ok()?;
    // As proc_pid_stat(5) has it: the name in parentheses, then the state, the parent, the group and the session.
    let stat = String::from_utf8_lossy(&stat);
    let [state, _, group, session] = stat.rsplit_once(") ")?.1.split(' ').take(4).collect::<Vec<_>>()[..] else {
        return None;
    };
    (state != "Z").then_some(Process { id, group: group.parse().ok()?, session: session.parse().ok()? })
}

pub fn has_in_environment(process: i32, variable: &[u8]) -> bool {
    let environment = std::fs::read(format!("/proc/{process}/environ")).unwrap_or_default();
    environment.split(|byte| *byte == 0).any(|it| it == variable)
}

pub fn own_session() -> Option<i32> {
    at(Path::new(&format!("/proc/{}", std::process::id()))).map(|own| own.session)
}
