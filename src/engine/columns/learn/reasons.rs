use serde::{Deserialize, Serialize};

use super::learner::ColumnLearner;
use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::RowId;
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::page::Page;
use crate::engine::columns::loaded::LoadedColumn;
use crate::engine::{About, Context, Operation, tables};
use crate::judge::builtin::nearest;

const SHOWN: usize = 3;

/// For each of up to 50 rows, the three reviewed rows that are most like it: the reasons for its suggestion.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Reasons {
    /// The table's name.
    pub table: String,
    /// The field's name.
    pub field: String,
    /// The `_id` of each row to explain.
    pub rows: Vec<RowId>,
}

/// A reviewed row that is like the one being explained.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Neighbour {
    /// The row's `_id`.
    pub row_id: RowId,
    /// `null` where no option fitted.
    pub value: Json,
    /// A cosine: 1 for the same text.
    pub similarity: f64,
    /// What the judge read of the row.
    pub text: String,
}

/// One row, with the reviewed rows that are most like it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Explained {
    /// The row's `_id`.
    pub row_id: RowId,
    /// The most alike first.
    pub neighbours: Vec<Neighbour>,
}

impl Operation for Reasons {
    type Reply = Page<Explained>;
    const ABOUT: About = About::new("review.reasons", Need::READ, "read the review list").is_read(false);

    fn run(self, cx: &Context) -> Result<Self::Reply> {
        limits::check_count("rows to explain", self.rows.len(), limits::DECIDE_ROWS)?;
        let (loaded, texts, is_taught) = cx.read(|db| {
            let loaded = LoadedColumn::named(cx.core, db, &self.table, &self.field)?;
            let text = |row: &RowId| tables::existing_row(db, &loaded.table, *row).and_then(|_| loaded.text(db, *row));
            let (texts, is_taught) =
                (self.rows.iter().map(text).collect::<Result<Vec<_>>>()?, db.has_examples(loaded.field.id)?);
            Ok((loaded, texts, is_taught))
        })?;
        if !is_taught {
            return Ok(Page::whole(
                self.rows.iter().map(|row| Explained { row_id: *row, neighbours: Vec::new() }).collect(),
            ));
        }
        let learner = ColumnLearner::for_comparing(cx.core, &loaded);
        let (pool, examples) = (learner.pool()?, learner.examples()?);
        let known = learner.points(&pool, examples.iter().map(|it| &it.input.text))?;
        let explain = |(row, near): (&RowId, Vec<(usize, f32)>)| {
            let others =
                near.into_iter().map(|(i, similarity)| (&examples[i], similarity)).filter(|(it, _)| it.row != *row);
            let neighbours = others.take(SHOWN).map(|(it, similarity)| Neighbour {
                row_id: it.row,
                value: loaded.value_of(&it.label),
                similarity: (f64::from(similarity).min(1.0) * 100.0).round() / 100.0,
                text: it.input.text.clone(),
            });
            Explained { row_id: *row, neighbours: neighbours.collect() }
        };
        let near = nearest(&learner.points(&pool, &texts)?, &known, SHOWN + 1);
        Ok(Page::whole(self.rows.iter().zip(near).map(explain).collect()))
    }
}
