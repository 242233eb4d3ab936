//! Handing a text to `$VISUAL` or `$EDITOR`.

use std::io::Write;

use crate::domain::error::{Error, Result};
use crate::sys::terminal::{USUAL_EDITOR, run_editor};

/// Editors end a file with a line break, so one is added on the way there and taken off on the way back.
pub fn edit(text: &str, extension: &str) -> Result<String> {
    let named = |variable: &str| std::env::var(variable).ok().filter(|command| !command.trim().is_empty());
    let editor = named("VISUAL").or_else(|| named("EDITOR")).unwrap_or(USUAL_EDITOR.into());
    let failed = |cause: std::io::Error| Error::internal(format!("The text could not be handed to {editor}: {cause}."));
    let mut file = tempfile::Builder::new().prefix("loupe-").suffix(extension).tempfile().map_err(failed)?;
    writeln!(file, "{text}").map_err(failed)?;
    // An editor on Windows cannot save a file that is open elsewhere.
    let mut file = file.into_temp_path();
    match run_editor(&editor, &file).map_err(failed)? {
        Some(status) if status.success() => {}
        None => {
            return Err(Error::not_found(format!(
                "The editor '{editor}' could not be started. Set $EDITOR to one that can."
            )));
        }
        Some(status) => {
            return Err(Error::invalid(format!("The editor '{editor}' gave up ({status}), so nothing was changed.")));
        }
    }
    let mut edited = std::fs::read_to_string(&file)
        .map_err(|cause| Error::file("read", &file, &cause))
        .inspect_err(|_| file.disable_cleanup(true))?;
    edited.truncate(edited.strip_suffix('\n').unwrap_or(&edited).len());
    Ok(edited)
}
