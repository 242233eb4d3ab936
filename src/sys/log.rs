//! Where the diagnostic log goes: to standard error, or to a file while the console has the terminal.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::path::Path;

use parking_lot::Mutex;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

/// Takes the place of standard error, once it is set.
static FILE: Mutex<Option<File>> = Mutex::new(None);

struct Output;

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match FILE.lock().as_mut() {
            Some(file) => file.write(bytes),
            None => io::stderr().write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Logs loupe's own events up to `level`. Those of its dependencies are left out, since they can hold whole requests.
pub fn start(level: LevelFilter) {
    let lines = tracing_subscriber::fmt::layer().with_writer(|| Output).log_internal_errors(false);
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let _another_subscriber_stays = tracing_subscriber::registry().with(lines).with(own).try_init();
}

/// Whether lines of the log would be drawn over the console.
pub fn goes_to_terminal() -> bool {
    LevelFilter::current() != LevelFilter::OFF && io::stderr().is_terminal()
}

/// Appends the rest of the log to the file at `path`.
pub fn continue_in(path: &Path) -> io::Result<()> {
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    *FILE.lock() = Some(super::modes::private_options().create(true).append(true).open(path)?);
    Ok(())
}
