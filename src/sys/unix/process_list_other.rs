//! The live processes, on a system that has no `/proc`, such as macOS.

use rustix::process::{Pid, getpgid, getsid};
use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use super::processes::Process;

fn read(which: ProcessesToUpdate, what: ProcessRefreshKind) -> Option<System> {
    let mut system = System::new().ok()?;
    system.refresh_processes_specifics(which, true, what);
    Some(system)
}

pub fn all() -> impl Iterator<Item = Process> {
    let system = read(ProcessesToUpdate::All, ProcessRefreshKind::nothing());
    let live = system
        .iter()
        .flat_map(|system| system.processes().values())
        .filter(|process| process.status() != ProcessStatus::Zombie);
    let process = |listed: &sysinfo::Process| {
        let id = Pid::from_raw(listed.pid().as_u32().cast_signed())?;
        let [group, session] = [getpgid(Some(id)).ok()?, getsid(Some(id)).ok()?].map(|it| it.as_raw_nonzero().get());
        Some(Process { id, group, session })
    };
    live.filter_map(process).collect::<Vec<_>>().into_iter()
}

pub fn has_in_environment(process: i32, variable: &[u8]) -> bool {
    let id = sysinfo::Pid::from_u32(process.cast_unsigned());
    let wanted = ProcessRefreshKind::nothing().with_environ(UpdateKind::Always);
    let Some(system) = read(ProcessesToUpdate::Some(&[id]), wanted) else { return false };
    system.process(id).is_some_and(|process| process.environ().iter().any(|it| it.as_encoded_bytes() == variable))
}

pub fn own_session() -> Option<i32> {
    getsid(None).ok().map(|session| session.as_raw_nonzero().get())
}
