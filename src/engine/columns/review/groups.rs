//! Waiting cells grouped by suggestion, and accepting many at once.

use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::RowId;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::page::Page;
use crate::domain::text::words;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::columns::{CellChoice, ReviewCell, Reviewed, Seen, proof};
use crate::engine::{About, Context, Operation};

/// A column's suggestions, the commonest first. Spot checks are in no group, and nor is `unsure`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ListGroups {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
}

/// The waiting cells that have one suggestion.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Group {
    /// What the judge suggested.
    pub suggestion: String,
    /// How many cells wait with it.
    pub count: u64,
    /// The mean.
    pub confidence: Option<f64>,
}

impl Operation for ListGroups {
    type Reply = Page<Group>;
    const ABOUT: About = About::new("review.groups", Need::READ, "read the review list");

    fn run(self, cx: &Context) -> Result<Page<Group>> {
        cx.read(|db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let groups =
                db.waiting_groups(loaded.field.id)?.into_iter().filter(|(name, ..)| !loaded.question().is_unsure(name));
            Ok(Page::whole(
                groups.map(|(suggestion, count, confidence)| Group { suggestion, count, confidence }).collect(),
            ))
        })
    }
}

/// Accepts the suggestions of up to 1,000 cells, each as it was seen. Each succeeds or fails by itself.
///
/// They teach the judge, but say nothing of how often it is right: they count towards no acceptance rate, and one
/// that is or becomes a spot check counts as an error.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct AcceptCells {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// The cells to accept.
    pub cells: Vec<SeenCell>,
}

/// A cell, as it was shown to the reviewer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SeenCell {
    /// The row's `_id`.
    pub row_id: RowId,
    /// Refuse it if it has changed since.
    pub seen: Option<Seen>,
}

/// A cell that could not be accepted, and why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RefusedCell {
    /// The row's `_id`.
    pub row_id: RowId,
    /// Why it was refused.
    pub error: Error,
}

/// The result of accepting several cells. Each succeeds or fails by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Accepted {
    /// The reviews that were stored.
    pub accepted: Vec<Reviewed>,
    /// The cells that were left as they were.
    pub refused: Vec<RefusedCell>,
}

impl Operation for AcceptCells {
    type Reply = Accepted;
    const ABOUT: About = About::new("review.bulk", Need::Reviewer, "review a cell");

    fn run(self, cx: &Context) -> Result<Accepted> {
        cx.actor.check(Need::WRITE, Self::ABOUT.doing)?;
        limits::check_count("cells to accept at once", self.cells.len(), limits::PAGE)?;
        cx.write(Topic::Data, |db| {
            let (loaded, mut reply) =
                (LoadedColumn::named(cx.core, db, &self.table, &self.field)?, Accepted::default());
            if loaded.column.advisory {
                return Err(Error::forbidden(format!(
                    "'{}' is advisory, so each of its cells needs a decision of its own. Review them one by one.",
                    loaded.field.name
                )));
            }
            for SeenCell { row_id, seen } in self.cells {
                let review = ReviewCell { row_id, choice: CellChoice::Accept, seen, ..ReviewCell::default() };
                match review.apply(cx, db, &loaded, true) {
                    Ok(reviewed) => reply.accepted.push(reviewed),
                    Err(error) if matches!(error.code, Code::Conflict | Code::NotFound | Code::Invalid) => {
                        reply.refused.push(RefusedCell { row_id, error });
                    }
                    Err(error) => return Err(error),
                }
            }
            let cells = words::count(reply.accepted.len() as u64, "cell");
            cx.audit(format!("accepted {cells} of {} in {} in bulk", loaded.field.name, loaded.table.name));
            proof::advance(cx.core, db, &loaded).map(|()| reply)
        })
    }
}
