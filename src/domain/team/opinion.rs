//! A second person's answer to work that has been decided, and the settling of a disagreement.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::answer::question::Question;
use crate::domain::ids::{FieldId, ItemId, OpinionId, RowId};
use crate::domain::json::Json;
use crate::domain::text::words;
use crate::domain::time::Timestamp;

names! {
    /// Where a second opinion stands.
    #[non_exhaustive]
    pub enum OpinionState {
        Waiting = "waiting",
        Agreed = "agreed",
        /// An admin or a third person has yet to settle it.
        Disagreed = "disagreed",
        Settled = "settled",
    }
}

/// One person's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct OpinionAnswer {
    /// Their name.
    pub by: String,
    /// When they gave it.
    pub at: Timestamp,
    /// The input that they would run, or the cell's value. `null` is a dismissal, or that no option fits.
    pub value: Json,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum On {
    Item { method: String, id: ItemId },
    Cell { field: FieldId, row: RowId },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredOpinion {
    #[serde(skip)]
    pub id: OpinionId,
    pub on: On,
    pub state: OpinionState,
    /// Those who have seen the first decision, or whose work it is about.
    pub involved: Vec<String>,
    /// The first, the second, and that of whoever settled it.
    pub answers: Vec<OpinionAnswer>,
    /// What the first two answers count as. Equal labels agree.
    pub labels: Vec<i64>,
}

/// The same for every answer of this meaning.
pub fn label(meaning: &str) -> i64 {
    i64::from_be_bytes(words::sha256(meaning).first_chunk().copied().unwrap_or_default())
}

/// A piece of decided work. While it waits, it holds nothing of the first decision, nor what would lead to that.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Opinion {
    /// Its id.
    pub id: OpinionId,
    /// Where it stands.
    pub state: OpinionState,
    /// The method's id, if it is about an item.
    pub method_id: Option<String>,
    /// The table's name, if it is about a cell.
    pub table: Option<String>,
    /// The AI column's name.
    pub field: Option<String>,
    /// The item's id or the row's, once it no longer waits.
    pub about: Option<i64>,
    /// What the item was about.
    pub subject: Option<Json>,
    /// The item's context, or the row's source fields.
    pub context: Option<Json>,
    /// The proposer's explanation.
    pub reasoning: Option<String>,
    /// The input that was proposed.
    pub proposed: Option<Json>,
    /// The column's question.
    pub question: Option<Question>,
    /// The first person's, the second's, and that of whoever settled it. Empty while it waits.
    pub answers: Vec<OpinionAnswer>,
}

impl Opinion {
    /// The method, or the table and the column.
    pub(crate) fn place(&self) -> String {
        let cell =
            || format!("{} · {}", self.table.as_deref().unwrap_or_default(), self.field.as_deref().unwrap_or_default());
        self.method_id.clone().unwrap_or_else(cell)
    }

    /// As `dismiss`, `approve`, `approve {"amount":5}`, or a cell's value.
    pub(crate) fn answer_words(&self, value: &Json) -> String {
        match &self.proposed {
            None if value.is_null() => "none fits".into(),
            None => value.text(),
            Some(_) if value.is_null() => "dismiss".into(),
            Some(proposed) if proposed.same(value) => "approve".into(),
            Some(_) => format!("approve {value}"),
        }
    }
}
