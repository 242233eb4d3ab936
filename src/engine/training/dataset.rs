//! A method's ledger as training data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::domain::memory;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::agreement;
use crate::domain::queue::method::Method;
use crate::domain::time::Span;
use crate::domain::training::example::{Example, LeftOut, Split};
use crate::domain::training::run::DatasetReport;
use crate::engine::{About, Context, Operation, ledger, queue};
use crate::store::{Db, PairQuery};

/// A page of pairs, the latest first.
fn page(cx: &Context, db: &Db, method: &Method, paging: &Paging) -> Result<Page<Result<Example, LeftOut>>> {
    let window = method.tuning.as_ref().and_then(|tuning| tuning.window_days).map(Span::days);
    let hours = ledger::dev_hours(cx).or(window.map(|window| agreement::hours(cx.now(), Some(window))));
    let query = PairQuery { within: None, method: Some(&method.id), verdict: None, hours, only: None };
    db.pairs(&query, paging.slice()?)?.load_sized(
        |id| id.0,
        |id| {
            let (pair, traces) = (db.listed_proposal(id)?, db.traces(id)?);
            // An example gives up to two rows.
            let bytes = 2 * memory::of(&(&pair.proposed, &pair.state.actual, &pair.trace, &traces));
            Ok((bytes, Example::of(method, &pair, &traces)))
        },
    )
}

/// Hands over every example of one snapshot.
pub(super) fn scan(
    cx: &Context,
    method: &Method,
    mut each: impl FnMut(&Example) -> Result<()>,
) -> Result<DatasetReport> {
    queue::process_overdue_for_read(cx.core);
    cx.read(|db| {
        let mut report = DatasetReport { method_id: method.id.clone(), ..DatasetReport::default() };
        let mut paging = Some(Paging::default());
        while let Some(examples) = paging.map(|paging| page(cx, db, method, &paging)).transpose()? {
            examples.items.iter().for_each(|example| report.add(example));
            examples.items.iter().flatten().try_for_each(&mut each)?;
            paging = examples.following(None);
        }
        Ok(report.concluded())
    })
}

/// Says whether a method's ledger can be trained on, and what is left out of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ShowDataset {
    /// The method's id.
    pub method: String,
}

impl Operation for ShowDataset {
    type Reply = DatasetReport;
    const ABOUT: About = About::new("dataset.show", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<DatasetReport> {
        scan(cx, &*cx.manifest.method(&self.method)?, |_| Ok(()))
    }
}

names! {
    /// One of the files of a method's training data.
    #[non_exhaustive]
    pub enum DatasetFile {
        SftTrain = "sft-train",
        /// The held-out subjects.
        SftEval = "sft-eval",
        Preference = "preference",
        /// The corrections among the held-out subjects.
        EvalDisagreements = "eval-disagreements",
    }
}

/// One line of training data, and the file that it belongs in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct DatasetRow {
    /// The training file that it belongs in.
    pub file: DatasetFile,
    /// In a conversational shape of TRL's.
    pub row: Json,
}

/// The rows that one page of pairs gives: none, one or two for each.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListDatasetRows {
    /// The method's id.
    pub method: String,
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListDatasetRows {
    type Reply = Page<DatasetRow>;
    const ABOUT: About = About::new("dataset.rows", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<DatasetRow>> {
        let method = cx.manifest.method(&self.method)?;
        let Page { items, next, .. } = cx.read(|db| page(cx, db, &method, &self.paging))?;
        let rows = |example: Example| {
            let files = match example.split {
                Split::HeldOut => [DatasetFile::SftEval, DatasetFile::EvalDisagreements],
                _ => [DatasetFile::SftTrain, DatasetFile::Preference],
            };
            files
                .into_iter()
                .zip([Some(example.conversation()), example.preference()])
                .filter_map(|(file, row)| Some(DatasetRow { file, row: row? }))
        };
        Ok(Page { items: items.into_iter().flatten().flat_map(rows).collect(), total: None, next })
    }
}
