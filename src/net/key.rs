use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use reqwest::header::HeaderValue;

use crate::domain::config::judge::KeySource;
use crate::domain::config::paths;
use crate::domain::error::{Code, Error, Result};

const COMMAND_TIME: Duration = Duration::from_secs(10);

/// The key in an [`authorization`] header.
pub fn key_of(header: &HeaderValue) -> Option<&str> {
    header.to_str().ok()?.strip_prefix("Bearer ")
}

/// The `Authorization` header, marked so that it is never printed. `whose` begins the error, as in "The judge".
pub fn authorization(whose: &str, source: &KeySource, folder: &Path) -> Result<HeaderValue> {
    let missing = |why: String| Error::new(Code::Disabled, format!("{whose} has no key: {why}."));
    let key = match source {
        // The variable's name is left out too, in case the key itself was written there.
        KeySource::Env(name) if name.chars().any(char::is_lowercase) => {
            std::env::var(name).map_err(|_| missing("the variable that key_env names is not set. Set it".into()))?
        }
        KeySource::Env(name) => std::env::var(name).map_err(|_| missing(format!("{name} is not set. Set it")))?,
        KeySource::Command(command) => run(command, folder).map_err(|why| missing(format!("key_command {why}")))?,
    };
    let header = HeaderValue::from_str(&format!("Bearer {}", key.trim())).ok().filter(|_| !key.trim().is_empty());
    let mut header =
        header.ok_or_else(|| missing("what was found is empty, or is not one line of plain text".into()))?;
    header.set_sensitive(true);
    Ok(header)
}

/// The command's output goes through a pipe, and its errors nowhere, so that the key reaches no file or screen.
fn run(command: &[String], folder: &Path) -> Result<String, String> {
    let (program, arguments) = command.split_first().ok_or("is empty")?;
    let mut command = Command::new(paths::program(folder, program));
    command.args(arguments).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut child = command.spawn().map_err(|cause| format!("could not start ({cause})"))?;
    let (sender, receiver) = std::sync::mpsc::channel();
    let stdout = child.stdout.take().ok_or("has no output")?;
    std::thread::spawn(move || sender.send(std::io::read_to_string(stdout.take(1 << 16))));
    let output = receiver.recv_timeout(COMMAND_TIME);
    if output.is_err() {
        drop(child.kill());
    }
    match (output, child.wait()) {
        (Ok(Ok(key)), Ok(status)) if status.success() => Ok(key),
        (Err(_), _) => Err(format!("took over {} s. Run it by hand to see why", COMMAND_TIME.as_secs())),
        _ => Err("failed. Run it by hand to see why".into()),
    }
}
