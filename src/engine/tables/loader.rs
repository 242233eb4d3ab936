//! Takes a file's records into a table: new rows are appended, and those with a known key are updated.

use std::borrow::Cow;

use indexmap::IndexMap;
use sha2::{Digest, Sha256};

use super::column_names;
use super::export::{DETAILS, HOW};
use super::judged::{self, Details};
use super::write_row::{check_relation, note_added, write_row};
use super::{Import, Imported, add_field};
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::Patch;
use crate::domain::guardrail::risk::SAMPLE;
use crate::domain::ids::{FieldId, RowId};
use crate::domain::json::Json;
use crate::domain::tables::notation::Notation;
use crate::domain::tables::table::{Field, ID, Kind, NewField, Table, is_system_field};
use crate::domain::tables::value::number;
use crate::domain::text::words;
use crate::engine::{Context, With};
use crate::files::{self, Datum, ImportOptions, Sink};
use crate::store::{Appender, Db};

/// What the guardrail has to know of the rows that were updated.
#[derive(Default)]
pub struct Changed {
    pub rows: Vec<RowId>,
    pub patches: Vec<Patch>,
    /// Of all that was written to them.
    pub values: Sha256,
}

pub struct Loader<'a> {
    cx: &'a Context<'a>,
    db: &'a Db<'a>,
    request: &'a Import,
    notation: Notation,
    pub table: Table,
    pub result: Imported,
    changed: Option<&'a mut Changed>,
    /// The field of each of the file's columns. One with the default id is not stored.
    columns: Vec<Field>,
    /// The position of the key among them.
    key: Option<usize>,
    appender: Option<Appender<'a>>,
    /// A bit for each row that a key has led to.
    met: Vec<u64>,
    /// The appended cells that the file's details call a judge's, by the position of their column.
    judged: IndexMap<usize, Vec<(RowId, Option<f64>)>>,
    /// Whether the file has an AI column of the table.
    has_ai_column: bool,
    /// Of every value that has been added.
    pub records: Sha256,
}

fn is_stored(field: &Field) -> bool {
    field.id != FieldId::default()
}

fn stored<'a>(field: &'a Field, datum: Datum<'a>, notation: Notation) -> Result<Option<Cow<'a, str>>> {
    match datum {
        Datum::Text(text) if field.kind == Kind::Text => field.store_text(text),
        Datum::Text(text) => field.store_written(text, notation),
        Datum::Number { shown, plain } => {
            let is_usable = field.kind == Kind::Text || (field.kind == Kind::Number && number(shown).is_some());
            field.store_written(if is_usable { shown } else { plain }, Notation::default())
        }
        Datum::Json(Json::String(text)) if !matches!(field.kind, Kind::Text | Kind::Json) => {
            field.store_written(text, notation)
        }
        Datum::Json(value) if field.ai.is_some() && !value.is_null() => {
            Ok(field.store_label(&value.text())?.map(|label| label.into_owned().into()))
        }
        Datum::Json(value) => Ok(field.store(value)?.map(Cow::Owned)),
    }
}

impl Sink for Loader<'_> {
    fn columns(&mut self, columns: Vec<(String, Kind)>) -> Result<()> {
        let (names, kinds): (Vec<String>, Vec<Kind>) = columns.into_iter().unzip();
        let (names, notes) = column_names::for_fields(&names, &self.table);
        let columns: Vec<(String, Kind)> = names.into_iter().zip(kinds).collect();
        self.result.notes.extend(notes);
        let position = |flag: &str, name: &str| {
            columns.iter().position(|(column, _)| words::fold(column) == words::fold(name)).ok_or_else(|| {
                let all = words::some_of(columns.iter().map(|(name, _)| name));
                Error::invalid(format!("{flag} names '{name}', which the file does not have. It has: {all}."))
            })
        };
        let kinds = self.request.kinds.iter().map(|(name, kind)| Ok((position("--kind", name)?, *kind)));
        let kinds: IndexMap<usize, Kind> = kinds.collect::<Result<_>>()?;
        self.key = self.request.key.as_deref().map(|key| position("--key", key)).transpose()?;
        let by_id = self.request.key.as_deref().is_some_and(|key| words::fold(key) == ID);
        for (at, (name, found)) in columns.iter().enumerate() {
            let field = match is_system_field(name) {
                true if by_id => Field { name: name.clone(), ..Field::default() },
                false if self.is_cell_detail(name) => Field { name: name.clone(), ..Field::default() },
                true => self.field(&format!("imported{}", name.trim()), kinds.get(&at).copied(), *found)?,
                false => self.field(name, kinds.get(&at).copied(), *found)?,
            };
            if self.columns.iter().any(|earlier| earlier.name == field.name) {
                return Err(Error::invalid(format!("two columns are both named '{name}'. Rename one.")));
            }
            self.records.update(field.id.0.to_le_bytes());
            self.columns.push(field);
        }
        let flags = [
            (self.notation.decimal.is_some(), "--decimal", Kind::Number),
            (self.notation.dates.is_some(), "--dates", Kind::Date),
        ];
        for (is_given, flag, kind) in flags {
            if is_given && self.columns.iter().all(|field| field.kind != kind) {
                return Err(Error::invalid(format!(
                    "{flag} is for {kind} fields, and the file fills none. Name one, as in --kind FIELD={kind}."
                )));
            }
        }
        self.has_ai_column = self.columns.iter().any(|field| field.ai.is_some());
        self.index_key(true)?;
        let ids: Vec<FieldId> = self.columns.iter().filter(|field| is_stored(field)).map(|field| field.id).collect();
        self.appender = Some(self.db.appender(self.table.id, &ids, &self.cx.actor, self.cx.now())?);
        Ok(())
    }

    fn note(&mut self, note: String) {
        self.result.notes.push(note);
    }

    fn has_fields(&self, names: &csv::StringRecord) -> bool {
        !names.is_empty() && self.table.fields.iter().map(|field| &field.name).eq(names)
    }

    fn record(&mut self, values: &mut dyn Iterator<Item = Datum>) -> Result<()> {
        self.result.rows += 1;
        if self.key.is_none() && !self.has_ai_column {
            return self.append(values).map(drop);
        }
        let data: Vec<Datum> = values.collect();
        let Some(key) = self.key else { return self.append_with_details(&data).map(drop) };
        let id = match self.find(key, data[key])? {
            Some(id) if self.meet(id) => {
                return Err(Error::invalid(format!(
                    "an earlier record has the same '{}'. Keep one of them.",
                    self.columns[key].name
                )));
            }
            Some(id) => id,
            None => return self.append_with_details(&data).map(|id| _ = self.meet(id)),
        };
        let (row, mut values) = (super::existing_row(self.db, &self.table, id)?, Vec::new());
        for (field, datum) in self.columns.iter().zip(data.iter().copied()).filter(|(field, _)| is_stored(field)) {
            let held = row.get(&self.table, field.id);
            // The mark that an export puts before a would-be formula is not an edit.
            if matches!((datum, held), (Datum::Text(text), Some(held)) if text == files::inert(held, false)) {
                continue;
            }
            match stored(field, datum, self.notation)? {
                // A file that was made before the reviews must not undo them by its blanks.
                None if field.ai.is_some() => {}
                Some(value)
                    if field.ai.is_some() && Some(&*value) != held && self.is_judges(field, id, &value, &data)? =>
                {
                    self.result.skipped_answers += 1;
                }
                value => {
                    let is_reviewed = field.ai.is_some() && self.db.last_review(field.id, id)?.is_some();
                    self.result.replaced_reviews += u64::from(is_reviewed && value.as_deref() != held);
                    values.push((field, value.map(Cow::into_owned)));
                }
            }
        }
        let is_updated = write_row(self.cx, self.db, &self.table, &row, &values)?;
        self.result.updated += u64::from(is_updated);
        if let Some(changed) = self.changed.as_mut().filter(|_| is_updated) {
            let patch =
                Json::object(values.iter().map(|(field, value)| (field.name.as_str(), field.read(value.as_deref()))));
            changed.rows.push(id);
            changed.values.update(patch.canonical());
            changed.patches.extend((changed.patches.len() < SAMPLE).then_some((id, Some(patch))));
        }
        Ok(())
    }
}

impl<'a> Loader<'a> {
    pub fn new(
        cx: &'a Context,
        db: &'a Db,
        With { request, options }: &'a With<Import, ImportOptions>,
        table: Table,
        changed: Option<&'a mut Changed>,
    ) -> Self {
        let result = Imported { table: table.name.clone(), ..Imported::default() };
        let (columns, key, appender, met, judged, has_ai_column, records) = Default::default();
        Self {
            cx,
            db,
            request,
            notation: options.notation(),
            table,
            result,
            changed,
            columns,
            key,
            appender,
            met,
            judged,
            has_ai_column,
            records,
        }
    }

    /// Whether it is one of the columns that an export adds to describe an AI cell.
    fn is_cell_detail(&self, name: &str) -> bool {
        let is_detail = |(field, part): (&str, &str)| {
            self.table.column(field).is_ok() && (part == HOW || DETAILS.iter().any(|(detail, _)| *detail == part))
        };
        self.table.find(name).is_none() && name.rsplit_once('_').is_some_and(is_detail)
    }

    fn field(&mut self, name: &str, asked: Option<Kind>, found: Kind) -> Result<Field> {
        match self.table.find(name) {
            Some(field) if asked.is_some_and(|asked| asked != field.kind) => Err(Error::invalid(format!(
                "'{name}' is a {} field already, and --kind is for new ones. Leave it out.",
                field.kind
            ))),
            Some(field) => Ok(field.clone()),
            None => {
                self.cx.actor.check(Need::SCHEMA, &format!("add the field '{name}'"))?;
                let new = NewField { name: name.into(), kind: asked.unwrap_or(found), ..NewField::default() };
                add_field(self.db, &mut self.table, new)
                    .inspect(|field| self.result.new_fields.push(field.name.clone()))
            }
        }
    }

    fn details(&self, field: &Field, data: &[Datum]) -> Details {
        Details::of(field, |name| {
            let at = self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))?;
            let text = match data.get(at)? {
                Datum::Text(text) | Datum::Number { plain: text, .. } => (*text).to_owned(),
                Datum::Json(value) => Some(value).filter(|value| !value.is_null())?.text(),
            };
            Some(text).filter(|text| !text.is_empty())
        })
    }

    /// Whether the value that the file has for an existing cell is an answer that the judge once wrote there.
    fn is_judges(&self, field: &Field, row: RowId, value: &str, data: &[Datum]) -> Result<bool> {
        match self.details(field, data).is_judges(field, value) {
            Some(is_judges) => Ok(is_judges),
            None => Ok(self.db.reopened_answer(field.id, row)?.as_deref() == Some(value)),
        }
    }

    fn append_with_details(&mut self, data: &[Datum]) -> Result<RowId> {
        let id = self.append(&mut data.iter().copied())?;
        for (at, (field, datum)) in self.columns.iter().zip(data).enumerate().filter(|(_, (it, _))| it.ai.is_some()) {
            let Some(value) = stored(field, *datum, self.notation)? else { continue };
            let details = self.details(field, data);
            if details.is_judges(field, &value) == Some(true) {
                self.judged.entry(at).or_default().push((id, details.confidence()));
            }
        }
        Ok(id)
    }

    fn append(&mut self, values: &mut dyn Iterator<Item = Datum>) -> Result<RowId> {
        if self.result.inserted == 0 {
            let mut absent =
                self.table.fields.iter().filter(|field| self.columns.iter().all(|column| column.id != field.id));
            absent.try_for_each(|field| field.store_text("").map(drop))?;
        }
        let appender = self.appender.as_mut().ok_or_else(|| Error::internal("A record came before the header."))?;
        for (position, (field, datum)) in
            self.columns.iter().zip(values).filter(|(field, _)| is_stored(field)).enumerate()
        {
            let value = stored(field, datum, self.notation)?;
            check_relation(self.db, field, value.as_deref())?;
            self.records.update(value.as_deref().unwrap_or_default());
            self.records.update([0xff]);
            appender.set(position, value.as_deref())?;
        }
        self.result.inserted += 1;
        appender.append()
    }

    /// The row that has this key, if one does.
    fn find(&self, key: usize, datum: Datum) -> Result<Option<RowId>> {
        let field = &self.columns[key];
        match (stored(field, datum, self.notation)?, is_stored(field)) {
            (None, false) => Ok(None),
            (Some(id), false) => super::existing_row(self.db, &self.table, id.parse()?).map(|row| Some(row.id)),
            (None, true) => Err(Error::invalid(format!("the key '{}' is empty. Give the record one.", field.name))),
            (Some(value), true) => match self.db.rows_with(self.table.id, field, &value)?[..] {
                [a, b] => Err(Error::conflict(format!(
                    "rows {a} and {b} both have this '{}'. Choose another --key.",
                    field.name
                ))),
                [] if let Some(bare) = value.strip_prefix('\'').filter(|bare| files::inert(bare, false) == value) => {
                    self.find(key, Datum::Text(bare))
                }
                ref one => Ok(one.first().copied()),
            },
        }
    }

    /// Notes that the file has a record for the row. Returns whether it had one before.
    fn meet(&mut self, id: RowId) -> bool {
        let (word, bit) = (id.0 as usize / 64, 1 << (id.0 % 64));
        self.met.resize(self.met.len().max(word + 1), 0);
        let before = self.met[word] & bit != 0;
        self.met[word] |= bit;
        before
    }

    fn index_key(&self, on: bool) -> Result<()> {
        let field = self.key.map(|key| &self.columns[key]).filter(|field| is_stored(field));
        field.map_or(Ok(()), |field| self.db.index_field(self.table.id, field, on))
    }

    pub fn finish(mut self) -> Result<Imported> {
        if let Some(appender) = self.appender.take() {
            note_added(self.cx, self.db, &self.table, appender.finish()?)?;
        }
        for (at, cells) in &self.judged {
            judged::mark(self.cx, self.db, &self.table, &self.columns[*at], cells)?;
        }
        self.index_key(false)?;
        let Imported { table, inserted, updated, .. } = &self.result;
        self.cx.audit(format!("imported into {table}: {inserted} inserted, {updated} updated"));
        Ok(self.result)
    }
}
