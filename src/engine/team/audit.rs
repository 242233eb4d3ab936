//! The audit: every decision, a page at a time.

use std::io::Write;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::page::{Page, PageBudget, Paging};
use crate::domain::tables::table::{Field, Kind};
use crate::domain::team::audit::{AuditEntry, AuditKind};
use crate::domain::team::period;
use crate::domain::{limits, memory};
use crate::engine::{About, Context, Operation, Session, ledger, queue};
use crate::files::{Format, Writer};
use crate::store::AuditQuery;

/// A cursor has the kind above these bits, and the id in them.
const ID_BITS: u32 = 56;

/// Decisions on items, then on cells, then on cards, and then second opinions. Those of one kind go by their ids.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ListAudit {
    /// A date, a date with a time, or how long ago, as in `30d`.
    pub since: Option<String>,
    /// The same. A date is included to its end.
    pub until: Option<String>,
    /// Only those in which this actor decided, approved or settled.
    pub by: Option<String>,
    /// Only this method's.
    pub method: Option<String>,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListAudit {
    type Reply = Page<AuditEntry>;
    const ABOUT: About = About::new("audit", Need::READ, "read the audit");

    fn run(self, cx: &Context) -> Result<Page<AuditEntry>> {
        queue::process_overdue_for_read(cx.core);
        let (slice, period) =
            (self.paging.slice()?, period::between(self.since.as_deref(), self.until.as_deref(), cx.now())?);
        let query = AuditQuery { actor: &cx.actor, period, method: self.method.as_deref() };
        let (cursor, mut to_pass, mut budget) = (slice.after.unwrap_or(0).max(0), slice.offset, PageBudget::default());
        cx.read(|db| {
            query.method.map(|method| ledger::check_known(cx, db, method)).transpose()?;
            let mut page = Page { items: Vec::new(), total: None, next: None };
            for (place, kind) in (0..).zip(AuditKind::ALL).skip((cursor >> ID_BITS) as usize) {
                let mut last = (cursor - (place << ID_BITS)).max(0);
                while let ids = db.decision_ids(*kind, &query, last, slice.limit + 1)?
                    && !ids.is_empty()
                {
                    for id in ids {
                        if page.items.len() == slice.limit || budget.is_spent() {
                            return Ok(Page { next: Some(((place << ID_BITS) + last).to_string()), ..page });
                        }
                        last = id;
                        let Some(entry) = db.decision(*kind, id)? else { continue };
                        match to_pass {
                            _ if self.by.as_ref().is_some_and(|by| !entry.involves(by)) => {}
                            1.. => to_pass -= 1,
                            0 => {
                                budget.spend(memory::of(&entry));
                                page.items.push(entry);
                            }
                        }
                    }
                }
            }
            Ok(page)
        })
    }
}

/// Writes the whole audit as `export` would a table, holding one page at a time. Returns the number of decisions.
pub fn write_audit(
    session: &Session,
    audit: ListAudit,
    (format, raw): (Format, bool),
    out: &mut dyn Write,
) -> Result<u64> {
    let mut page = session.run(ListAudit { paging: Paging::first(limits::PAGE), ..audit.clone() })?;
    let field = |(name, kind): (&str, Kind)| Field { name: name.into(), kind, ..Field::default() };
    let mut writer = Writer::new(out, format, AuditEntry::COLUMNS.map(field).into(), raw)?;
    loop {
        for entry in &page.items {
            let entry = Json::of(entry)?;
            let text = |(name, kind): (&str, Kind)| {
                let value = entry.get(name).filter(|value| !value.is_null())?;
                // In a spreadsheet, a label reads better without JSON's quotes.
                Some(if kind == Kind::Json && matches!(format, Format::Json | Format::Jsonl) {
                    value.to_string()
                } else {
                    value.text()
                })
            };
            writer.row(&AuditEntry::COLUMNS.map(text))?;
        }
        let Some(paging) = page.following(Some(limits::PAGE)) else { return writer.finish() };
        page = session.run(ListAudit { paging, ..audit.clone() })?;
    }
}
