//! Changing the kind of a field that has values.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fields::problem_with_options;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Risk;
use crate::domain::json::Json;
use crate::domain::log::Topic;
use crate::domain::tables::notation::{DateOrder, DecimalMark, Notation};
use crate::domain::tables::table::{Field, Kind, Table};
use crate::engine::{About, Context, Cover, Operation};
use crate::store::Db;

/// Changes a plain field's kind, and converts its values. If one does not fit, nothing is changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct SetField {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// Its new kind.
    pub kind: Kind,
    /// The options of a select, or the tags.
    #[serde(default)]
    pub options: Vec<String>,
    /// The decimal mark of texts that become numbers.
    pub decimal: Option<DecimalMark>,
    /// The order of day and month in texts that become dates.
    pub dates: Option<DateOrder>,
}

impl SetField {
    /// For values that the kind takes as they are.
    pub fn new(table: &str, field: &str, kind: Kind) -> Self {
        Self { table: table.into(), field: field.into(), kind, ..Self::default() }
    }

    fn check(&self, table: &Table, field: &Field) -> Result<()> {
        let problem = match table.reader_of(field) {
            _ if field.ai.is_some() => "it is an AI column, whose kind follows from its question".into(),
            Some(reader) => format!("the AI column '{}' reads it. Change or remove that column first", reader.name),
            _ if [field.kind, self.kind].contains(&Kind::Relation) => "a relation is only made as a new field".into(),
            _ => match problem_with_options(self.kind, &self.options) {
                Some(problem) => problem.replace("fields add", "fields set"),
                None => return Ok(()),
            },
        };
        Err(Error::invalid(format!("'{}' cannot become a {} field: {problem}.", field.name, self.kind)))
    }
}

impl Operation for SetField {
    type Reply = Field;
    const ABOUT: About = About::new("fields.set", Need::SCHEMA, "change a field's kind").covered(Cover::Always);

    fn audit(&self) -> Option<String> {
        Some(format!("made {} in {} a {} field", self.field, self.table, self.kind))
    }

    fn run(self, cx: &Context) -> Result<Field> {
        let assess = |db: &Db| {
            let table = db.table(&self.table)?;
            let field = table.field(&self.field)?;
            self.check(&table, field)?;
            Ok(Some(Risk::on(cx.about.name, "change the kind of the field", &table, Some(field), Json::of(&self)?)))
        };
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            let old = table.field(&self.field)?;
            self.check(&table, old)?;
            let options = self.options.iter().map(|option| option.trim().to_owned()).collect();
            let new = Field { kind: self.kind, options, ..old.clone() };
            let notation = Notation { decimal: self.decimal, dates: self.dates };
            db.convert_values(table.id, old.id, |row, stored| {
                let value = old.read(Some(stored));
                // What is a number already has a decimal point, whatever the texts beside it have.
                let notation = if value.as_str().is_some() { notation } else { Notation::default() };
                let converted = match (old.kind, new.kind) {
                    (Kind::Text, _) | (_, Kind::Text | Kind::Number | Kind::Date | Kind::Tags) => {
                        new.store_written(&value.text(), notation).map(|stored| stored.map(Cow::into_owned))
                    }
                    _ => new.store(&value),
                };
                converted.map_err(|error| error.at(format_args!("Row {row}")))
            })?;
            db.save_field(&new).map(|()| new)
        })
    }
}
