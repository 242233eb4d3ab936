//! Handing a text to `$VISUAL` or `$EDITOR`.

use std::io::Write;
use std::process::Command;

use crate::domain::error::{Error, Result};

/// Editors end a file with a line break, so one is added on the way there and taken off on the way back.
pub fn edit(text: &str, extension: &str) -> Result<String> {
    let named = |variable: &str| std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or("vi".into());
    let failed = |cause: std::io::Error| Error::internal(format!("The text could not be handed to {editor}: {cause}."));
    let mut file = tempfile::Builder::new().prefix("loupe-").suffix(extension).tempfile().map_err(failed)?;
    writeln!(file, "{text}").map_err(failed)?;
    // As in git, the variable is a shell command, and the file is only its argument.
    let mut command = Command::new("sh");
    command.args(["-c", &format!("trap : INT; {editor} \"$1\""), "sh"]).arg(file.path());
    let status =
        crate::sys::terminal::Keyboard::open().and_then(|keyboard| command.stdin(keyboard).status()).map_err(failed)?;
    match status.code() {
        Some(0) => {}
        Some(126 | 127) => {
            return Err(Error::not_found(format!(
                "The editor '{editor}' could not be started. Set $EDITOR to one that can."
            )));
        }
        _ => return Err(Error::invalid(format!("The editor '{editor}' gave up ({status}), so nothing was changed."))),
    }
    let mut edited = std::fs::read_to_string(file.path())
        .map_err(|cause| Error::file("read", file.path(), &cause))
        .inspect_err(|_| file.disable_cleanup(true))?;
    edited.truncate(edited.strip_suffix('\n').unwrap_or(&edited).len());
    Ok(edited)
}
