//! Tells whether the engine that holds a lease still runs.
//!
//! An engine locks a file before it takes its first lease. The system drops the lock when the process ends,
//! however it ends, so its work can be taken over at once and not only when the lease runs out.
//!
//! Each run of a method has a lock of its own. So a run whose outcome could not be stored is seen to be over, and its
//! token ends, although its engine goes on.

use std::fs::{File, TryLockError};
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;

use crate::domain::error::{Error, Result};

pub struct Liveness {
    folder: PathBuf,
    id: String,
    lock: Mutex<Option<File>>,
}

impl Liveness {
    pub fn new(folder: PathBuf) -> Result<Self> {
        Ok(Self { folder, id: super::random_hex::<8>()?, lock: Mutex::default() })
    }

    /// This engine's name, to write into a lease.
    pub fn owner(&self) -> Result<&str> {
        let mut lock = self.lock.lock();
        if lock.is_none() {
            self.clear_dead();
            *lock = Some(self.lock_file(&self.id)?);
        }
        Ok(&self.id)
    }

    /// The locks for one run of the application that has this call id.
    pub fn start_run(&self, call_id: &str) -> Result<RunLocks> {
        let run = Self::new(self.folder.clone())?;
        run.owner()?;
        let name = processes_name(call_id);
        Ok(RunLocks { processes: Some((self.lock_file(&name)?, name)), run })
    }

    /// The file that a process of an earlier run with this call id still holds, if one does.
    pub fn still_running(&self, call_id: &str) -> Option<PathBuf> {
        let name = processes_name(call_id);
        self.is_alive(&name).then(|| self.folder.join(name))
    }

    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        let file = std::fs::create_dir_all(&self.folder).and_then(|()| File::create(&path));
        file.and_then(|file| file.lock().map(|()| file)).map_err(|cause| Error::file("lock", &path, &cause))
    }

    /// For comparing only. A lease takes [`owner`](Self::owner).
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn is_me(&self, owner: &str) -> bool {
        owner == self.id
    }

    /// In doubt it says yes, which leaves the matter to the lease's time.
    pub fn is_alive(&self, owner: &str) -> bool {
        self.is_me(owner)
            || match File::open(self.folder.join(owner)) {
                Ok(file) => matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_))),
                Err(cause) => cause.kind() != std::io::ErrorKind::NotFound,
            }
    }

    /// A new file is left alone: its engine may be about to lock it.
    fn clear_dead(&self) {
        for entry in std::fs::read_dir(&self.folder).into_iter().flatten().flatten() {
            let age = entry.metadata().and_then(|meta| meta.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(Duration::from_secs(60)) && !self.is_alive(&entry.file_name().to_string_lossy()) {
                drop(std::fs::remove_file(entry.path()));
            }
        }
    }
}

impl Drop for Liveness {
    fn drop(&mut self) {
        if self.lock.get_mut().is_some() {
            drop(std::fs::remove_file(self.folder.join(&self.id)));
        }
    }
}

fn processes_name(call_id: &str) -> String {
    format!("call-{call_id}")
}

/// Held from before a run's intent commits until its outcome has been stored, or has failed to be.
pub struct RunLocks {
    run: Liveness,
    /// A second lock, and its name. A command inherits it, so it lasts for as long as any of its processes does.
    processes: Option<(File, String)>,
}

impl RunLocks {
    /// The run's name, to write into its lease and its token.
    pub fn owner(&self) -> &str {
        self.run.id()
    }

    /// The lock for a command to inherit.
    pub fn for_command(&self) -> std::io::Result<File> {
        self.processes.as_ref().ok_or(std::io::ErrorKind::NotFound)?.0.try_clone()
    }
}

impl Drop for RunLocks {
    fn drop(&mut self) {
        let Some((file, name)) = self.processes.take() else { return };
        drop(file);
        if !self.run.is_alive(&name) {
            drop(std::fs::remove_file(self.run.folder.join(name)));
        }
    }
}
