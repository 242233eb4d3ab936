use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::page::Page;
use crate::domain::queue::item::Pair;
use crate::domain::queue::likeness;
use crate::engine::{About, Context, Operation, queue};

/// It looks at this many of the method's latest decisions, and at this many characters of a context and of a proposal.
const LATEST: usize = 300;
const CHARS: usize = 1_000;
const SHOWN: usize = 3;
/// Under this, two pieces of work share little but the names of their fields.
const LEAST: f64 = 0.15;

/// The past decisions whose context and proposal are most like an item's, the likest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListSimilar {
    /// The item's id.
    pub id: ItemId,
}

/// A past decision, and how like the current item it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Similar {
    /// From 0 to 1.
    pub likeness: f64,
    /// Without its traces.
    pub pair: Pair,
}

impl Operation for ListSimilar {
    type Reply = Page<Similar>;
    const ABOUT: About = About::new("queue.similar", Need::READ, "read the ledger");

    fn run(self, cx: &Context) -> Result<Page<Similar>> {
        cx.read(|db| {
            let item = queue::queued(db, self.id)?;
            let start = |part: &Json| part.to_string().chars().take(CHARS).collect::<String>() + " ";
            let text: String = item.context.iter().chain([&item.proposed]).map(start).collect();
            let mut decided = db.decided_texts(&item.method_id, LATEST, CHARS)?;
            decided.retain(|(id, _)| *id != item.id);
            let scores = likeness::to_each(&text, decided.iter().map(|(_, text)| text.as_str()));
            let mut scored: Vec<(f64, ItemId)> = scores.into_iter().zip(decided.iter().map(|(id, _)| *id)).collect();
            // The sort is stable, so of equals the latest comes first.
            scored.sort_by(|a, b| b.0.total_cmp(&a.0));
            let similar = |(likeness, id): (f64, ItemId)| {
                let pair =
                    db.proposal(id)?.map(|pair| Pair { traces: Vec::new(), ..Pair::of(pair, Vec::new(), &cx.actor) });
                Ok(pair.map(|pair| Similar { likeness, pair }))
            };
            let best = scored.into_iter().take(SHOWN).filter(|(likeness, _)| *likeness >= LEAST);
            best.filter_map(|it| similar(it).transpose()).collect::<Result<_>>().map(Page::whole)
        })
    }
}
