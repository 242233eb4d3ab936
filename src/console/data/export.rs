//! Saving the table on view as a file.

use std::path::PathBuf;

use super::table;
use crate::console::app::App;
use crate::console::effects::Lane;
use crate::console::paint::Tone;
use crate::engine::Session;
use crate::engine::tables::Export;
use crate::files::{Format, write_export};

pub fn ask(app: &mut App) {
    let Some(table) = table(app).map(|table| table.name.clone()) else { return };
    let name = format!("{}.xlsx", table.replace(|letter: char| !letter.is_alphanumeric(), "-"));
    let hint = "Every row, as .xlsx, .csv, .tsv, .json or .jsonl, from the folder where loupe was started.";
    app.prompt("Export the table", hint, "export", &name, |app, path| {
        let path = PathBuf::from(path);
        match Format::of_path(&path) {
            None => app.complain("The file's name has to end in .xlsx, .csv, .tsv, .json or .jsonl."),
            Some(format) if path.exists() => {
                let question = format!("{} exists already.", path.display());
                app.confirm("Export the table", question, "replace it", move |app| write(app, table, path, format));
            }
            Some(format) => write(app, table, path, format),
        }
    });
}

fn write(app: &mut App, table: String, path: PathBuf, format: Format) {
    app.tell(format!("Writing {}…", path.display()));
    let job = move |session: &Session| {
        write_export(&path, "row", |out| {
            // Whoever exports from here most likely opens the file in a spreadsheet program.
            let export =
                Export { bom: matches!(format, Format::Csv | Format::Tsv), ..Export::new(&table, format, out) };
            session.run(export).map(|done| done.rows)
        })
    };
    app.ask(Lane::Slow, job, |app, result| match result {
        Ok(written) => app.tell(Tone::Good.of("✓ ").and(Tone::Plain, written.sentence)),
        Err(error) => app.fail(&error),
    });
}
