//! `tables …`, `fields …` and `rows …`.

use clap::{Args, Subcommand};

use super::Globals;
use super::arguments::{MandateArgs, PagingArgs, json, optional_json};
use super::output::{cell, table};
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::tables::filter::Sort;
use crate::domain::tables::table::{Field, ID, Kind, NewField, Table};
use crate::domain::text::{safe, words};
use crate::engine::tables;

#[derive(Subcommand)]
pub enum Tables {
    /// List the tables
    List,
    /// Show a table's fields
    Show { table: String },
    /// Create an empty table
    Create {
        table: String,
        /// Its fields: a,b:number, or JSON such as [{"name":"team","kind":"select","options":["a","b"],"required":true}]
        #[arg(long, value_name = "FIELDS")]
        fields: Option<String>,
    },
    /// Give a table another name
    Rename {
        table: String,
        name: String,
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Delete a table with its rows and their reviews
    Drop {
        table: String,
        #[command(flatten)]
        mandate: MandateArgs,
    },
}

fn new_fields(argument: &str) -> Result<Vec<NewField>> {
    if argument.trim_start().starts_with(['[', '@']) {
        return json("--fields", argument);
    }
    let field = |part: &str| {
        let (name, kind) = part.rsplit_once(':').unwrap_or((part, "text"));
        Ok(NewField { name: name.into(), kind: kind.trim().parse()?, ..NewField::default() })
    };
    argument.split(',').map(field).collect::<Result<_>>().map_err(|error| error.at("--fields"))
}

fn describe(shown: &Table) -> String {
    let notes = |field: &Field| match &field.ai {
        Some(column) => format!("AI, reads {}; {} to review", column.source_fields.join(", "), column.counts.review),
        None => [words::some_of(&field.options), if field.required { "(required)".into() } else { String::new() }]
            .join(" ")
            .trim()
            .into(),
    };
    let fields = shown.fields.iter().map(|field| vec![field.name.clone(), field.kind.to_string(), notes(field)]);
    format!(
        "{}: {}\n\n{}",
        safe::line(&shown.name),
        words::count(shown.rows, "row"),
        table(&["field", "kind", "notes"], fields)
    )
}

impl Tables {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let shown = match self {
            Self::List => {
                let names = |table: &Table| words::some_of(table.fields.iter().map(|field| &field.name));
                let row = |table: &Table| vec![table.name.clone(), words::thousands(table.rows), names(table)];
                let if_empty = "No tables yet. Make one from a file: loupe import FILE --table NAME";
                return out.rows(
                    &session.run(tables::ListTables::default())?,
                    &["table", "rows", "fields"],
                    row,
                    if_empty,
                );
            }
            Self::Drop { table, mandate } => {
                let dropped = session.under(mandate.into()).run(tables::DropTable { table })?;
                return out
                    .say(&dropped, format!("Dropped {} with {}.", dropped.name, words::count(dropped.rows, "row")));
            }
            Self::Show { table } => session.run(tables::ShowTable { table }),
            Self::Create { table, fields } => session.run(tables::CreateTable {
                name: table,
                fields: fields.as_deref().map_or(Ok(Vec::new()), new_fields)?,
            }),
            Self::Rename { table, name, mandate } => {
                session.under(mandate.into()).run(tables::RenameTable { table, name })
            }
        }?;
        out.emit(&shown, |_| describe(&shown))
    }
}

#[derive(Subcommand)]
pub enum Fields {
    /// Add a field
    Add {
        table: String,
        field: String,
        /// text (the default), number, boolean, date, select, tags, json or relation
        #[arg(long)]
        kind: Option<Kind>,
        /// Every row must have a value
        #[arg(long)]
        required: bool,
        /// A select's options
        #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
        options: Vec<String>,
        /// The table that a relation points into
        #[arg(long, value_name = "TABLE")]
        target: Option<String>,
    },
    /// Change a field's kind, and convert its values. If one does not fit, nothing is changed
    Set {
        table: String,
        field: String,
        /// text, number, boolean, date, select, tags or json
        #[arg(long)]
        kind: Kind,
        /// A select's options, or the tags
        #[arg(long, value_delimiter = ',', value_name = "A,B,…")]
        options: Vec<String>,
        #[command(flatten)]
        notation: super::files::NotationArgs,
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Delete a field, or an AI column, with its values
    Remove {
        table: String,
        field: String,
        #[command(flatten)]
        mandate: MandateArgs,
    },
}

impl Fields {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let (verb, field) = match self {
            Self::Add { table, field: name, kind, required, options, target } => {
                let field = NewField::implied(name, kind, required, options, target);
                ("Added", session.run(tables::AddField { table, field })?)
            }
            Self::Set { table, field, kind, options, notation, mandate } => {
                let (decimal, dates) = (notation.decimal, notation.dates);
                let set = tables::SetField { table, field, kind, options, decimal, dates };
                ("Changed", session.under(mandate.into()).run(set)?)
            }
            Self::Remove { table, field, mandate } => {
                ("Removed", session.under(mandate.into()).run(tables::RemoveField { table, field })?)
            }
        };
        out.say(&field, format!("{verb} the {} field {}.", field.kind, field.name))
    }
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct Which {
    /// The rows, by _id
    #[arg(long, value_delimiter = ',', value_name = "1,2,…")]
    ids: Vec<RowId>,
    /// The rows that match a filter
    #[arg(long = "where", value_name = "JSON")]
    filter: Option<String>,
}

impl Which {
    fn rows(self) -> Result<tables::Rows> {
        Ok(optional_json("--where", self.filter.as_ref())?.map_or(tables::Rows::Ids(self.ids), tables::Rows::Where))
    }
}

#[derive(Subcommand)]
pub enum Rows {
    /// List rows
    List {
        table: String,
        /// A filter, as in {"field":"team","op":"eq","value":"cards"}
        #[arg(long = "where", value_name = "JSON")]
        filter: Option<String>,
        /// Only rows that contain this text
        #[arg(long, value_name = "TEXT")]
        search: Option<String>,
        /// Order by this field
        #[arg(long, value_name = "FIELD")]
        sort: Option<String>,
        /// From high to low
        #[arg(long, requires = "sort")]
        descending: bool,
        #[command(flatten)]
        paging: PagingArgs,
    },
    /// Insert rows, all or none
    Insert {
        table: String,
        /// One object, or a list of them
        #[arg(long, value_name = "JSON")]
        values: String,
    },
    /// Write the same values to some rows
    Update {
        table: String,
        #[command(flatten)]
        which: Which,
        /// An object of the fields to write. `null` hands an AI cell back to the judge
        #[arg(long, value_name = "JSON")]
        set: String,
        #[command(flatten)]
        mandate: MandateArgs,
    },
    /// Delete rows
    Delete {
        table: String,
        #[command(flatten)]
        which: Which,
        #[command(flatten)]
        mandate: MandateArgs,
    },
}

impl Rows {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        let (verb, reply) = match self {
            Self::List { table, filter, search, sort, descending, paging } => {
                let (filter, sort) =
                    (optional_json("--where", filter.as_ref())?, sort.map(|field| Sort { field, descending }));
                let fields = session.run(tables::ShowTable { table: table.clone() })?.fields;
                let page = session.run(tables::ListRows { table, filter, search, sort, paging: paging.into() })?;
                let names: Vec<&str> =
                    std::iter::once(ID).chain(fields.iter().map(|field| field.name.as_str())).collect();
                let row = |row: &Json| names.iter().map(|name| row.get(name).map(cell).unwrap_or_default()).collect();
                return out.rows(&page, &names, row, "No rows.");
            }
            Self::Insert { table, values } => {
                let inserted = session.run(tables::InsertRows { table, values: json("--values", &values)? })?;
                let ids = words::some_of(inserted.ids.iter().map(RowId::to_string));
                return out.say(
                    &inserted,
                    format!("Inserted {}. _id: {ids}", words::count(inserted.ids.len() as u64, "row")),
                );
            }
            Self::Update { table, which, set, mandate } => (
                "Updated",
                session.under(mandate.into()).run(tables::UpdateRows {
                    table,
                    rows: which.rows()?,
                    set: json("--set", &set)?,
                    revision: None,
                })?,
            ),
            Self::Delete { table, which, mandate } => {
                ("Deleted", session.under(mandate.into()).run(tables::DeleteRows { table, rows: which.rows()? })?)
            }
        };
        out.say(&reply, format!("{verb} {}.", words::count(reply.affected, "row")))
    }
}
