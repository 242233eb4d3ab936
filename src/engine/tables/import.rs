//! A file into a table, all or nothing.

use std::path::PathBuf;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::Digest;

use super::loader::{Changed, Loader};
use super::shape;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::{Affected, Risk, SMALL};
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::table::Kind;
use crate::domain::text::words;
use crate::domain::time::Timestamp;
use crate::engine::{About, Context, Cover, Operation, With};
use crate::files::{self, ImportOptions, Input, ReadOptions};
use crate::remote::Request;
use crate::store::Db;

/// Making the table, or a field that it lacks, takes `schema` access.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Import {
    /// `-` is standard input. A server is sent the file, and never its path.
    #[serde(skip)]
    pub path: PathBuf,
    /// What to call the file in place of its path. Its extension tells the format.
    pub name: Option<String>,
    /// The table's name.
    pub table: String,
    /// How to read the file.
    #[serde(flatten)]
    pub options: ReadOptions,
    /// The kinds of new fields. The others are text, unless the file is JSON.
    pub kinds: IndexMap<String, Kind>,
    /// A field, or `_id`, that tells which row a record updates.
    pub key: Option<String>,
    /// What to do if the same file has been imported before.
    pub repeat: Repeat,
}

/// What to do, when there is no key, with a file that the table has had before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Repeat {
    /// Fail with a `conflict`.
    #[default]
    Refuse,
    /// Add its rows once more.
    Add,
    /// Do nothing. Any other file is refused if the table has rows, since it may be the same one, edited.
    Resume,
}

/// What an import changed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Imported {
    /// The table's name.
    pub table: String,
    /// The records in the file.
    pub rows: u64,
    /// How many rows were added.
    pub inserted: u64,
    /// How many rows were changed.
    pub updated: u64,
    /// AI cells that a reviewer had decided, and to which the file gave another value.
    pub replaced_reviews: u64,
    /// Values for AI cells that were passed over, since they are answers that the judge once wrote there.
    #[serde(default)]
    pub skipped_answers: u64,
    /// The names of the fields that were added.
    pub new_fields: Vec<String>,
    /// Lines above the header, which were passed over.
    pub title_lines: usize,
    /// Sentences on what the file's owner may not expect, such as a renamed column or a row of totals.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Imported {
    /// The notes, after a sentence on each thing that was replaced or passed over.
    pub(crate) fn remarks(&self) -> Vec<String> {
        let counted = [
            ("The file replaced", self.replaced_reviews, "value", "that reviewers had chosen"),
            ("Passed over", self.skipped_answers, "old answer", "of the judge, which nobody had reviewed"),
            ("Passed over", self.title_lines as u64, "title line", "above the header"),
        ];
        let counted = counted.into_iter().filter(|(_, count, ..)| *count > 0);
        let sentences =
            counted.map(|(start, count, noun, end)| format!("{start} {} {end}.", words::count(count, noun)));
        sentences.chain(self.notes.iter().cloned()).collect()
    }
}

impl Import {
    /// The same request, with more options.
    pub fn with(self, options: ImportOptions) -> With<Self, ImportOptions> {
        With { request: self, options }
    }
}

impl Operation for Import {
    type Reply = Imported;
    const ABOUT: About = <With<Self, ImportOptions>>::ABOUT;

    fn run(self, cx: &Context) -> Result<Imported> {
        self.with(ImportOptions::default()).run(cx)
    }

    fn send(self, request: Request) -> Result<Imported> {
        self.with(ImportOptions::default()).send(request)
    }
}

impl Operation for With<Import, ImportOptions> {
    type Reply = Imported;
    const ABOUT: About = About::new("import", Need::WRITE, "import rows").covered(Cover::WhenOn);

    fn run(self, cx: &Context) -> Result<Imported> {
        let Import { path, name, table, options, kinds, key, .. } = &self.request;
        let input = Input::open(path, name.as_deref())?;
        let fingerprint = input.fingerprint(options)?;
        let assess = |db: &Db| {
            let Some(table) = db.find_table(table)?.filter(|_| key.is_some()) else { return Ok(None) };
            // Only the import itself can tell which rows it would change.
            let mut changed = Changed::default();
            db.rehearse(|db| self.load(cx, db, &input, &fingerprint, Some(&mut changed)))?;
            changed.rows.sort_unstable();
            let how = [("key", key.clone().into()), ("kinds", Json::of(kinds)?), ("read", Json::of(options)?)];
            let how = how.into_iter().chain(self.more()?.map(|more| ("more", more)));
            let call = Json::object([("sha256", fingerprint.as_str().into())].into_iter().chain(how));
            Ok(Some(Risk {
                is_small: changed.rows.len() <= SMALL,
                rows: Affected::Rows(changed.rows, words::hex(&changed.values.finalize()).into()),
                patches: changed.patches,
                ..Risk::on(cx.about.name, "import a file that updates rows of", &table, None, call)
            })
            .filter(|risk| risk.count() > Some(0)))
        };
        cx.guarded(Topic::Data, assess, |db| self.load(cx, db, &input, &fingerprint, None))
    }

    fn send(mut self, request: Request) -> Result<Imported> {
        let input = Input::open(&self.request.path, self.request.name.as_deref())?;
        self.request.name = Some(input.name.clone());
        request.upload(&self, input.into_file()?)
    }
}

impl With<Import, ImportOptions> {
    /// The options, if any is set.
    fn more(&self) -> Result<Option<Json>> {
        (self.options != ImportOptions::default()).then(|| Json::of(&self.options)).transpose()
    }

    fn load(
        &self,
        cx: &Context,
        db: &Db,
        input: &Input,
        fingerprint: &str,
        changed: Option<&mut Changed>,
    ) -> Result<Imported> {
        let request = &self.request;
        let read_so = format!("{fingerprint}{}", self.more()?.map(|more| more.to_string()).unwrap_or_default());
        let table = match db.find_table(&request.table)? {
            Some(table) => table,
            None => {
                cx.actor.check(Need::SCHEMA, "create a table").and_then(|()| shape::create(cx, db, &request.table))?
            }
        };

        let (file, name) = (&input.name, &table.name);
        match (request.repeat, db.imported_at(table.id, fingerprint)?) {
            _ if request.key.is_some() || table.rows == 0 => {}
            (Repeat::Resume, Some(_)) if db.imported_at(table.id, &read_so)?.is_none() => {
                return Err(Error::conflict(format!(
                    "The table {name} was made from {file} read with other flags. To read it with these, pass --table \
                     with a new name."
                )));
            }
            (Repeat::Resume, Some(_)) => return Ok(Imported { table: name.clone(), ..Imported::default() }),
            (Repeat::Resume, None) => {
                return Err(Error::conflict(format!(
                    "{file} is not the file that the table {name} was made from, or it has changed. To update the \
                         rows pass --key FIELD; for a new table, --table NAME. `loupe` opens the table as it is."
                )));
            }
            (Repeat::Refuse, Some(at)) => return Err(repeated(file, name, at)),
            _ => {}
        }
        let may_repeat = request.key.is_some() || table.rows == 0 || request.repeat == Repeat::Add;
        let mut loader = Loader::new(cx, db, self, table, changed);
        loader.result.title_lines = files::read(input, &request.options, self.options, &mut loader)?;
        // The same rows saved in another way are the same file, which only reading them shows.
        let (table, records) = (&loader.table, words::hex(&loader.records.finalize_reset()));
        if let Some(at) = db.imported_at(table.id, &records)?.filter(|_| !may_repeat) {
            return Err(repeated(&input.name, &table.name, at));
        }
        [fingerprint, &read_so, &records].iter().try_for_each(|print| db.add_import(table.id, print, cx.now()))?;
        loader.finish()
    }
}

fn repeated(file: &str, table: &str, at: Timestamp) -> Error {
    Error::conflict(format!(
        "The rows of {file} were imported into {table} on {}. To update them pass --key FIELD; to add them once more, \
         --again.",
        at.format("%Y-%m-%d at %H:%M UTC")
    ))
}
