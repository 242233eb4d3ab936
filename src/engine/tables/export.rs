use std::io::Write;
use std::ops::ControlFlow;

use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::columns::cell::CellStatus;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::tables::filter::Filter;
use crate::domain::tables::table::{CREATED_AT, Field, ID, Kind, Table, UPDATED_AT};
use crate::engine::{About, Context, Operation};
use crate::files::{Format, Writer};
use crate::remote::Request;
use crate::store::{RowQuery, Selection};

/// What `details` adds for each AI column, as `FIELD_status` and so on.
pub(super) const DETAILS: [(&str, Kind); 4] =
    [("status", Kind::Text), ("suggestion", Kind::Text), ("confidence", Kind::Number), ("reviewer", Kind::Text)];
/// It adds `FIELD_how` too, after all the others, so that those keep the places that they have always had.
pub(super) const HOW: &str = "how";

/// Writes a table, from one snapshot, a row at a time.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Export<'a> {
    /// The table's name.
    pub table: String,
    /// The file's format.
    pub format: Format,
    /// Only the rows that pass this test.
    #[serde(rename = "where")]
    pub filter: Option<Filter>,
    /// Adds `_id`, `_createdAt` and `_updatedAt`.
    pub ids: bool,
    /// Adds each AI cell's status, suggestion, confidence and reviewer, and how it came by its value.
    pub details: bool,
    /// Leaves text that a spreadsheet would run as a formula as it is.
    pub raw: bool,
    /// Starts CSV or TSV with a byte-order mark, by which Excel knows the text for UTF-8.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub bom: bool,
    /// Where the file is written.
    #[serde(skip)]
    pub out: &'a mut dyn Write,
}

/// How many rows were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Exported {
    /// The count, without the header.
    pub rows: u64,
}

impl<'a> Export<'a> {
    /// The table's own fields, and every row.
    pub fn new(table: &str, format: Format, out: &'a mut dyn Write) -> Self {
        Self { table: table.into(), format, filter: None, ids: false, details: false, raw: false, bom: false, out }
    }

    fn fields(&self, table: &Table) -> Vec<Field> {
        let extra = |name: &str, kind: Kind| Field { name: name.into(), kind, ..Field::default() };
        let mut fields = table.fields.clone();
        let detail = |field: &Field, (part, kind): (&str, Kind)| {
            let mut name = format!("{}_{part}", field.name);
            while table.find(&name).is_some() {
                name.push('_');
            }
            extra(&name, kind)
        };
        let detailed = || table.ai_columns().filter(|_| self.details).map(|(field, _)| field);
        fields.extend(detailed().flat_map(|field| DETAILS.map(|part| detail(field, part))));
        if self.ids {
            fields.insert(0, extra(ID, Kind::Number));
            fields.extend([extra(CREATED_AT, Kind::Date), extra(UPDATED_AT, Kind::Date)]);
        }
        fields.extend(detailed().map(|field| detail(field, (HOW, Kind::Text))));
        fields
    }
}

impl Operation for Export<'_> {
    type Reply = Exported;
    const ABOUT: About = About::new("export", Need::READ, "export a table");

    fn send(self, request: Request) -> Result<Exported> {
        request.download(&Json::of(&self)?, self.out).map(|rows| Exported { rows })
    }

    fn run(self, cx: &Context) -> Result<Exported> {
        cx.read(|db| {
            let table = db.table(&self.table)?;
            let query = RowQuery {
                selection: Selection { filter: self.filter.as_ref(), ..Selection::default() },
                ..RowQuery::default()
            };
            // A wrong filter is refused before the header is written.
            db.rows(&table, query, 0)?;
            let fields = self.fields(&table);
            if self.bom {
                crate::files::write_bom(self.out, self.format)?;
            }
            let mut writer = Writer::new(self.out, self.format, fields, self.raw)?;
            db.scan(&table, query, None, |row| {
                let (mut values, mut hows) = (row.values, Vec::new());
                for (field, _) in table.ai_columns().filter(|_| self.details) {
                    let cell = db.cell(field.id, row.id)?.unwrap_or_default();
                    let offer = cell.offer();
                    hows.push(cell.how.map(|how| how.exported().to_owned()));
                    let reviewer = cell.set_by.filter(|_| cell.status == CellStatus::Manual);
                    values.extend([
                        Some(cell.status.to_string()),
                        offer.suggestion,
                        offer.confidence.map(|c| c.to_string()),
                        reviewer,
                    ]);
                }
                if self.ids {
                    values.insert(0, Some(row.id.to_string()));
                    values.extend([row.created_at, row.updated_at].map(|time| Some(time.to_string())));
                }
                values.extend(hows);
                writer.row(&values).map(ControlFlow::Continue)
            })?;
            writer.finish().map(|rows| Exported { rows })
        })
    }
}
