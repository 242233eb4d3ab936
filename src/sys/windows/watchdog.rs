//! Kills a child and all that it has started if loupe dies before the child has ended.

use std::os::windows::io::AsRawHandle;
use std::process::{Child, Command};

use parking_lot::Mutex;
use win32job::{ExtendedLimitInfo, Job};

/// A job object, whose processes the system kills when its last handle closes. Dropping it ends the watch.
pub struct Watchdog(Mutex<Option<Job>>);

impl Watchdog {
    /// What the child starts in the moment before it joins the job stays outside it.
    pub fn spawn(command: &mut Command) -> std::io::Result<(Child, Self)> {
        let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close()).ok();
        let child = super::processes::in_own_group(command).spawn()?;
        let job = job.filter(|job| job.assign_process(child.as_raw_handle() as isize).is_ok());
        Ok((child, Self(Mutex::new(job))))
    }

    /// A program that has no window cannot be asked to end.
    pub fn terminate(&self, _child: &Child) {
        self.0.lock().take();
    }

    pub fn kill(&self, child: &mut Child) {
        self.0.lock().take();
        let _already_gone = child.kill();
    }

    /// Whether any process that the child has started is alive.
    pub fn has_processes(&self, child: &Child) -> bool {
        let ids = self.0.lock().as_ref().and_then(|job| job.query_process_id_list().ok()).unwrap_or_default();
        ids.iter().any(|id| *id != child.id() as usize)
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        if let Some(job) = self.0.get_mut() {
            let _then_its_processes_end = job.set_extended_limit_info(&ExtendedLimitInfo::new());
        }
    }
}
