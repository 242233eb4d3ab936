//! `import` and `export`.

use std::io::{IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::{MandateArgs, assignment, optional_json};
use super::output::Stdout;
use super::{Globals, progress};
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::tables::notation::{DateOrder, DecimalMark};
use crate::domain::tables::table::Kind;
use crate::domain::text::{safe, words};
use crate::engine::tables::{self, Repeat};
use crate::engine::{Session, With};
use crate::files::{Format, ImportOptions, Quotes, ReadOptions, write_export};

/// A file, and how to read it.
#[derive(Args)]
pub struct ReadArgs {
    /// The file. `-` is standard input
    pub file: PathBuf,
    /// csv, tsv, json or jsonl, if the file's name does not say. A workbook is known by its content
    #[arg(long)]
    format: Option<Format>,
    /// The separator: one character, `tab`, or `none` for one column
    #[arg(long, value_name = "CHAR")]
    delimiter: Option<String>,
    /// The line that names the fields. The first is 1
    #[arg(long, value_name = "N")]
    header_row: Option<u64>,
    /// The header has N rows. The first names the fields, and the others are passed over
    #[arg(long, value_name = "N")]
    header_rows: Option<u64>,
    /// The file has no header. Its fields are column_1, column_2 and so on
    #[arg(long, conflicts_with = "header_rows")]
    no_header: bool,
    /// How a quote inside a cell is written: double (""), backslash (\"), or none if no cell is quoted
    #[arg(long, value_name = "HOW")]
    quotes: Option<Quotes>,
    /// The text's encoding if it is not UTF-8, as in windows-1252
    #[arg(long, value_name = "NAME")]
    encoding: Option<String>,
    /// The sheet, in a workbook that has several
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
}

impl ReadArgs {
    pub fn import(self, table: String, repeat: Repeat) -> With<tables::Import, ImportOptions> {
        let Self { file: path, format, delimiter, header_row, header_rows, no_header, quotes, encoding, sheet } = self;
        let options = ReadOptions { format, delimiter, header_row, encoding, sheet };
        let more = ImportOptions { no_header, header_rows, quotes, ..ImportOptions::default() };
        tables::Import { path, table, options, repeat, ..Default::default() }.with(more)
    }
}

/// How the texts that go into number and date fields are written.
#[derive(Args)]
pub struct NotationArgs {
    /// The decimal mark of numbers: point (1,234.50) or comma (1.234,50)
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<DecimalMark>,
    /// The order of a date such as 03/04/2026: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    pub dates: Option<DateOrder>,
}

#[derive(Args)]
pub struct FileArgs {
    /// The table, which is made if there is none. By default, named after the file
    #[arg(long)]
    table: Option<String>,
    /// Update the rows that have the same value in this field (or _id), and add the others
    #[arg(long, value_name = "FIELD")]
    key: Option<String>,
    /// The kind of a new field, as in amount=number. Without it, a text file's values stay text
    #[arg(long = "kind", id = "kinds", value_name = "FIELD=KIND", value_parser = assignment::<Kind>)]
    kinds: Vec<(String, Kind)>,
    #[command(flatten)]
    notation: NotationArgs,
    #[command(flatten)]
    read: ReadArgs,
}

impl FileArgs {
    pub fn import(self, repeat: Repeat) -> Result<With<tables::Import, ImportOptions>> {
        let Self { table, key, kinds, notation: NotationArgs { decimal, dates }, read } = self;
        let stem = read.file.file_stem().filter(|stem| *stem != "-").map(|stem| stem.to_string_lossy().into_owned());
        let table = table.or(stem).ok_or_else(|| Error::invalid("Name the table, with --table."))?;
        let With { request, options } = read.import(table, repeat);
        let import = tables::Import { kinds: kinds.into_iter().collect(), key, ..request };
        Ok(import.with(ImportOptions { decimal, dates, ..options }))
    }
}

#[derive(Args)]
pub struct Import {
    #[command(flatten)]
    file: FileArgs,
    /// Add the rows although the table has had this file before
    #[arg(long, conflicts_with = "key")]
    again: bool,
    #[command(flatten)]
    mandate: MandateArgs,
}

impl Import {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, import) = (
            globals.session()?.under(self.mandate.into()),
            self.file.import(if self.again { Repeat::Add } else { Repeat::Refuse })?,
        );
        let keyed = import.request.key.is_some();
        let imported = progress::show(&session, "Importing", None, || session.run(import))?;
        let mut sentence = format!("Imported {} into {}", words::count(imported.rows, "row"), imported.table);
        sentence +=
            &if keyed { format!(": {} new, {} changed.", imported.inserted, imported.updated) } else { ".".into() };
        if !imported.new_fields.is_empty() {
            sentence += &format!(" New fields: {}.", words::some_of(&imported.new_fields));
        }
        let lines = [sentence].into_iter().chain(imported.remarks()).map(|line| safe::line(&line));
        globals.output().emit(&imported, |_| lines.collect::<Vec<_>>().join("\n"))
    }
}

/// Where rows are written, and in which format.
#[derive(Args)]
pub struct Destination {
    /// csv, tsv, json, jsonl or xlsx. By default what --out is named, or csv
    #[arg(long)]
    format: Option<Format>,
    /// The file to write, whole or not at all. By default, standard output
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Leave text that a spreadsheet would run as a formula as it is
    #[arg(long)]
    pub raw: bool,
}

impl Destination {
    fn path(&self) -> Option<&Path> {
        self.out.as_deref().filter(|path| *path != Path::new("-"))
    }

    /// With `--json`, what goes to standard output is JSON unless it is told otherwise.
    pub fn or_json(self, globals: &Globals) -> Self {
        Self {
            format: self.format.or((globals.output().json && self.path().is_none()).then_some(Format::Json)),
            ..self
        }
    }

    pub fn format(&self) -> Result<Format> {
        match (self.format.or(self.path().and_then(Format::of_path)), self.path().and_then(Path::extension)) {
            (None, Some(extension)) if extension != "txt" => Err(Error::invalid(format!(
                "loupe writes no .{} files. Pass --format, or name a .csv, .tsv, .json, .jsonl or .xlsx.",
                extension.display()
            ))),
            (format, _) => Ok(format.unwrap_or(Format::Csv)),
        }
    }

    /// `export` returns how many rows it wrote, and `noun` says what each is.
    pub fn write(
        &self,
        globals: &Globals,
        session: &Session,
        noun: &str,
        export: impl FnOnce(&mut dyn Write) -> Result<u64>,
    ) -> Result<()> {
        match self.path() {
            Some(path) => {
                crate::sys::Partial::remove_on_signals();
                let written = progress::show(session, "Exporting", None, || write_export(path, noun, export))?;
                let reply = [("rows", written.rows.into()), ("file", path.display().to_string().into())];
                let kept = written.kept.map(|kept| ("kept", kept.display().to_string().into()));
                globals.output().say(&Json::object(reply.into_iter().chain(kept)), written.sentence)
            }
            None if !std::io::stdout().is_terminal() => export(&mut Stdout).map(drop),
            None if self.format()? == Format::Xlsx => {
                Err(Error::invalid("A workbook cannot be shown here. Name a file with --out."))
            }
            None => export(&mut Shown(Vec::new())).map(drop),
        }
    }
}

#[derive(Args)]
pub struct Export {
    table: String,
    #[command(flatten)]
    destination: Destination,
    /// Only the rows that match a filter
    #[arg(long = "where", value_name = "JSON")]
    filter: Option<String>,
    /// Add _id, _createdAt and _updatedAt
    #[arg(long)]
    ids: bool,
    /// Add each AI cell's status, suggestion, confidence and reviewer
    #[arg(long)]
    details: bool,
    /// Start CSV or TSV with a byte-order mark, so that Excel reads it as UTF-8
    #[arg(long)]
    bom: bool,
}

impl Export {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let Self { table, destination, filter, ids, details, bom } = self;
        let (session, format, raw) = (globals.session()?, destination.format()?, destination.raw);
        let filter = optional_json("--where", filter.as_ref())?;
        destination.write(globals, &session, "row", |out| {
            session.run(tables::Export { table, format, filter, ids, details, raw, bom, out }).map(|done| done.rows)
        })
    }
}

/// An export to a terminal, where control characters in the data have to be marks.
struct Shown(Vec<u8>);

impl Write for Shown {
    fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
        self.0.extend(bytes);
        let whole_lines = self.0.iter().rposition(|byte| *byte == b'\n').map_or(0, |end| end + 1);
        Stdout.write_all(safe::lines(&String::from_utf8_lossy(self.0.drain(..whole_lines).as_slice())).as_bytes())?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Stdout.flush()
    }
}
