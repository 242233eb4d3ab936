//! The Python environment of the pinned packages. It is made on first use, in the user's cache.

use std::fs::File;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use super::{REQUIREMENTS, Report, follow};
use crate::domain::error::{Code, Error, Result};
use crate::domain::text::words;
use crate::net::hub;

/// Written last, so that half an environment is never taken for a whole one.
const READY: &str = "ready";

pub struct Environment(PathBuf);

impl Environment {
    pub fn find() -> Result<Self> {
        super::require_shell()?;
        let homeless = || Error::not_found("There is no home folder to keep the trainer in. Set XDG_CACHE_HOME.");
        let pins = words::hex(&words::sha256(REQUIREMENTS)[..4]);
        Ok(Self(hub::cache_home().ok_or_else(homeless)?.join("loupe").join(format!("trainer-{pins}"))))
    }

    pub fn is_ready(&self) -> bool {
        self.0.join(READY).is_file() && self.python().is_file()
    }

    pub fn python(&self) -> PathBuf {
        self.0.join("bin/python")
    }

    /// What setting it up would download, if it has yet to be. An error if it cannot be.
    pub fn download(&self) -> Result<Option<String>> {
        if self.is_ready() {
            return Ok(None);
        }
        let probe = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 11))";
        if !Command::new("python3")
            .args(["-c", probe])
            .stderr(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
        {
            let message = "Training takes Python 3.11 or later, as python3, with its venv module. Install that (on Debian, \
                           python3-venv), or set a trainer_command under [methods.tuning] that runs it elsewhere.";
            return Err(Error::new(Code::Disabled, message));
        }
        let packages = REQUIREMENTS.split_whitespace().collect::<Vec<_>>().join(", ");
        Ok(Some(format!("{packages}, by pip: about 3 GB, which take 6 GB in {}", self.0.display())))
    }

    /// Another process that is setting it up is waited for.
    pub fn set_up(&self, log: &std::path::Path, hear: &mut dyn FnMut(Option<Report>) -> Result<()>) -> Result<()> {
        let failed = |cause: std::io::Error| Error::file("write", &self.0, &cause);
        let lock = std::fs::create_dir_all(&self.0)
            .and_then(|()| File::create(self.0.with_extension("lock")))
            .map_err(failed)?;
        while matches!(lock.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            hear(None)?;
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
        if self.is_ready() {
            return Ok(());
        }
        follow("python3 -m venv", Command::new("python3").args(["-m", "venv", "--clear"]).arg(&self.0), log, hear)?;
        let mut pip = Command::new(self.python());
        pip.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
            .args(REQUIREMENTS.split_whitespace());
        follow("pip", &mut pip, log, hear)?;
        std::fs::write(self.0.join(READY), REQUIREMENTS).map_err(failed)
    }
}
