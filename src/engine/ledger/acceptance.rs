use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::columns::acceptance::{Acceptance, Band, Confusion, TagChanges};
use crate::domain::columns::cell::Counts;
use crate::domain::columns::standing::Standing;
use crate::domain::error::Result;
use crate::domain::page::Page;
use crate::domain::queue::agreement;
use crate::domain::time::Span;
use crate::engine::{About, Context, Operation, columns};

const CONFUSIONS: usize = 10;

/// How often reviewers accept each AI column's suggestions.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ColumnOverview {
    /// How far back to look.
    pub window: Option<Span>,
    /// How many equal parts the trend has.
    pub buckets: Option<u32>,
}

/// How one AI column's suggestions fare with reviewers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ColumnAcceptance {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// How many cells have each status.
    pub counts: Counts,
    /// Over the whole period.
    pub acceptance: Acceptance,
    /// The same for each part of the window, oldest first.
    pub trend: Vec<Acceptance>,
    /// The surest first.
    pub by_confidence: Vec<Band>,
    /// The ten commonest.
    pub confusions: Vec<Confusion>,
    /// In a column of tags, each tag that reviewers corrected, the commonest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<TagChanges>,
    /// Where its proof stands, and about how many reviews are left.
    pub standing: Standing,
    /// How often people agree with each other, if any have given second opinions.
    #[serde(default)]
    pub people: Option<crate::domain::team::people::PeopleAgreement>,
}

impl Operation for ColumnOverview {
    type Reply = Page<ColumnAcceptance>;
    const ABOUT: About = About::new("columns.overview", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<ColumnAcceptance>> {
        let hours = agreement::hours(cx.now(), self.window);
        let buckets = agreement::buckets(&hours, self.buckets)?;
        cx.read(|db| {
            let mut items = Vec::new();
            for table in cx.tables(db)? {
                for (field, column) in table.ai_columns() {
                    let over = |hours| Ok(Acceptance::of(hours, db.review_counts(field.id, hours)?));
                    let changed_sets = if column.question.is_tags() { u32::MAX as usize } else { 0 };
                    items.push(ColumnAcceptance {
                        tags: TagChanges::of(&db.confusions(field.id, &hours, changed_sets)?),
                        table: table.name.clone(),
                        field: field.name.clone(),
                        counts: column.counts,
                        people: crate::engine::team::people_on_column(db, field.id, column, &hours)?,
                        acceptance: over(&hours)?,
                        by_confidence: Band::all(&db.review_bands(field.id, &hours)?),
                        confusions: db.confusions(field.id, &hours, CONFUSIONS)?,
                        standing: columns::standing(db, (table.id, field.id), column, &cx.manifest)?,
                        trend: buckets.iter().map(over).collect::<Result<_>>()?,
                    });
                }
            }
            Ok(Page::whole(items))
        })
    }
}
