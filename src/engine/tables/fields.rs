use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::risk::Risk;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::tables::table::{Field, Kind, NewField, Table, check_name};
use crate::domain::tables::tags;
use crate::domain::time::Timestamp;
use crate::engine::{About, Context, Cover, Operation};
use crate::store::Db;

/// Adds a plain field to a table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AddField {
    /// The table's name.
    pub table: String,
    /// The new field.
    pub field: NewField,
}

impl Operation for AddField {
    type Reply = Field;
    const ABOUT: About = About::new("fields.add", Need::SCHEMA, "add a field");

    fn audit(&self) -> Option<String> {
        Some(format!("added the field {} to {}", self.field.name, self.table))
    }

    fn run(self, cx: &Context) -> Result<Field> {
        cx.write(Topic::Data, |db| add_field(db, &mut db.table(&self.table)?, self.field))
    }
}

pub fn add_field(db: &Db, table: &mut Table, new: NewField) -> Result<Field> {
    let NewField { name, kind, required, options, target } = new;
    let name = check_name("field", &name)?;
    if let Some(existing) = table.find(&name) {
        return Err(Error::conflict(format!(
            "{} has a field '{}' already. Choose another name.",
            table.name, existing.name
        )));
    }
    limits::check_count("fields in a table", table.fields.len() + 1, limits::FIELDS)?;
    let problem = match kind {
        _ if let Some(problem) = problem_with_options(kind, &options) => Some(problem),
        Kind::Relation if target.is_none() => Some("a relation needs its table, as in `loupe fields add … --target T`"),
        _ if kind != Kind::Relation && target.is_some() => Some("only a relation has a target"),
        _ if required && table.rows > 0 => {
            Some("it cannot be required, since the rows that exist have no value for it")
        }
        _ => None,
    };
    if let Some(problem) = problem {
        return Err(Error::invalid(format!("The field '{name}' cannot be added: {problem}.")));
    }
    let target = target.map(|target| db.table(&target)).transpose()?.map(|target| target.id);
    let field = Field { name, kind, required, options, target, ..Field::default() };
    Ok(Field { id: db.add_field(table, field.clone())?, ..field })
}

pub(super) fn problem_with_options(kind: Kind, options: &[String]) -> Option<&'static str> {
    let distinct: std::collections::HashSet<&str> = options.iter().map(|option| option.trim()).collect();
    match kind {
        Kind::Select if options.is_empty() => {
            Some("a select needs its options, as in `loupe fields add … --options a,b`")
        }
        Kind::Tags if options.is_empty() => Some("tags have to be listed, as in `loupe fields add … --options a,b`"),
        Kind::Tags if options.iter().any(|tag| tag.contains(tags::SEPARATOR)) => Some("a tag has | in its name"),
        Kind::Select | Kind::Tags => {
            (distinct.len() < options.len() || distinct.contains("")).then_some("an option is empty, or listed twice")
        }
        _ => (!options.is_empty()).then_some("only a select has options, or a field of tags"),
    }
}

/// Deletes a field, or an AI column, with its values. Returns it as it was.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveField {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

impl Operation for RemoveField {
    type Reply = Field;
    const ABOUT: About = About::new("fields.remove", Need::SCHEMA, "remove a field").covered(Cover::Always);

    fn audit(&self) -> Option<String> {
        Some(format!("removed the field {} from {}", self.field, self.table))
    }

    fn run(self, cx: &Context) -> Result<Field> {
        let assess = |db: &Db| {
            let table = db.table(&self.table)?;
            let field = table.field(&self.field)?;
            let patches = super::first_rows(db, &table, Some(Json::object([(field.name.as_str(), Json::Null)])))?;
            let risk = Risk { patches, ..Risk::on(cx.about.name, "remove the field", &table, Some(field), Json::Null) };
            super::protected::when_removed(db, risk, [field]).map(Some)
        };
        cx.guarded(Topic::Data, assess, |db| {
            let table = db.table(&self.table)?;
            let field = table.field(&self.field)?;
            if let Some(reader) = table.reader_of(field) {
                let (name, reader) = (&field.name, &reader.name);
                return Err(Error::conflict(format!(
                    "The AI column '{reader}' reads '{name}'. Change or remove that column first."
                )));
            }
            db.remove_field(table.id, field.id).map(|()| field.clone())
        })
    }
}

/// Makes the table, and the fields, that these rows need. A field's kind is that of its first value.
pub fn make_room(db: &Db, table: &str, rows: &Json, now: Timestamp) -> Result<()> {
    let mut table = db.find_table(table)?.map_or_else(|| db.create_table(&check_name("table", table)?, now), Ok)?;
    let cells = || super::write::listed(rows).into_iter().flatten().filter_map(Json::as_object).flatten();
    for (name, _) in cells() {
        if table.find(name).is_none() {
            let kind = match cells().find(|(other, value)| *other == name && !value.is_null()) {
                Some((_, Json::Number(_))) => Kind::Number,
                Some((_, Json::Bool(_))) => Kind::Boolean,
                Some((_, Json::Array(_) | Json::Object(_))) => Kind::Json,
                _ => Kind::Text,
            };
            add_field(db, &mut table, NewField { name: name.clone(), kind, ..NewField::default() })?;
        }
    }
    Ok(())
}
