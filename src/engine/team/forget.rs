//! Erasing chosen rows or subjects, from everywhere that loupe put their text.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::residue;
use crate::domain::actor::Need;
use crate::domain::error::{Error, Result};
use crate::domain::guardrail::card::CardStatus;
use crate::domain::ids::{ItemId, RowId};
use crate::domain::json::Json;
use crate::domain::limits;
use crate::domain::log::Topic;
use crate::domain::queue::proposal::{Proposal, Resolution};
use crate::domain::tables::filter::Filter;
use crate::domain::tables::table::Table;
use crate::domain::team::eraser::Eraser;
use crate::domain::text::words::{self, count};
use crate::domain::time::Timestamp;
use crate::engine::scripts::LATE_FAILURE;
use crate::engine::tables::{self, Rows};
use crate::engine::{About, Context, Operation, queue};
use crate::store::{Db, Found};

/// Erases rows, or the work on a subject. Without `confirm`, it only says what it would erase.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Forget {
    /// The table whose rows are to go.
    pub table: Option<String>,
    /// Those rows, by `_id`.
    pub ids: Vec<RowId>,
    /// Or those that match a filter.
    #[serde(rename = "where")]
    pub filter: Option<Filter>,
    /// The work whose subject has these values, as in `{"customer":"c-17"}`.
    pub subject: Option<Json>,
    /// Looks for that subject in this method only.
    pub method: Option<String>,
    /// Items or pairs, by id.
    pub items: Vec<ItemId>,
    /// Really erases it. This cannot be undone.
    pub confirm: bool,
}

/// What has been erased, or would be.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Forgotten {
    /// Whether it has been done.
    pub erased: bool,
    /// The rows that are deleted.
    pub rows: u64,
    /// The pairs that lose all their text, with their drafts and traces. Their grades stay.
    pub pairs: u64,
    /// The other pairs that quote the text, and lose that part.
    pub quoting_pairs: u64,
    /// Those of both that still wait, and are withdrawn.
    pub withdrawn: u64,
    /// The records of direct calls that are removed.
    pub calls: u64,
    /// The cards that lose their call.
    pub cards: u64,
    /// The backups, trained models and other rows that may hold the text, and that this does not change.
    pub not_reached: Vec<String>,
}

impl Forgotten {
    pub(crate) fn is_empty(&self) -> bool {
        self.rows + self.pairs + self.quoting_pairs + self.calls + self.cards == 0
    }

    /// A line for each kind of thing.
    pub(crate) fn words(&self) -> String {
        let kinds = [
            (self.rows, "row", ", deleted"),
            (self.pairs, "pair", ", with drafts and traces; the grades stay"),
            (self.quoting_pairs, "other pair", ", where the text is quoted"),
            (self.withdrawn, "waiting item", " among those, withdrawn"),
            (self.calls, "direct call", ""),
            (self.cards, "card", ""),
        ];
        let lines =
            kinds.into_iter().filter(|(n, ..)| *n > 0).map(|(n, noun, how)| format!("\n  {}{how}", count(n, noun)));
        let (lead, lines) = (if self.erased { "Erased:" } else { "This erases:" }, lines.collect::<String>());
        let beyond: String = self.not_reached.iter().map(|place| format!("\n  {place}")).collect();
        format!(
            "{lead}{lines}\n  their encodings, what scripts printed to the logs, and the database's free pages\nIt cannot reach:{beyond}"
        )
    }
}

/// What is to go.
struct Plan {
    table: Option<(Table, Vec<RowId>)>,
    whole: BTreeSet<ItemId>,
    calls: Vec<i64>,
    eraser: Eraser,
    /// Without the pairs that go whole.
    copies: Found,
}

/// Whether `value` has each of the subject's keys with the same value. An id may be a number in one, and text in the other.
fn is_about(value: &Json, subject: &Json) -> bool {
    let is_same = |a: &Json, b: &Json| a.same(b) || a.text() == b.text();
    match subject.as_object() {
        Some(keys) => keys.iter().all(|(key, wanted)| value.get(key).is_some_and(|own| is_same(own, wanted))),
        None => is_same(value, subject),
    }
}

impl Forget {
    fn rows(&self, db: &Db) -> Result<Option<(Table, Vec<RowId>)>> {
        let has_subject =
            self.subject.as_ref().is_some_and(|it| !it.is_null() && it.as_object().is_none_or(|it| !it.is_empty()));
        let (table, rows) = match (&self.table, &self.ids[..], &self.filter) {
            (None, [], None) if has_subject || (self.subject.is_none() && !self.items.is_empty()) => return Ok(None),
            (Some(table), [_, ..], None) => (db.table(table)?, Rows::Ids(self.ids.clone())),
            (Some(table), [], Some(filter)) => (db.table(table)?, Rows::Where(filter.clone())),
            _ => {
                return Err(Error::invalid(
                    "Say what to forget: a table with --ids or --where, a --subject, or --items.",
                ));
            }
        };
        let ids = rows.ids(db, &table)?;
        limits::check_count("rows to forget at once", ids.len(), limits::IDS)?;
        Ok(Some((table, ids)))
    }

    fn plan(&self, cx: &Context, db: &Db) -> Result<Plan> {
        let (table, mut texts) = (self.rows(db)?, BTreeSet::new());
        let (mut whole, mut calls) = (BTreeSet::new(), Vec::new());
        for id in &self.items {
            let missing =
                || Error::not_found(format!("There is no item or pair {id}. `loupe jewels pairs` lists them."));
            whole.insert(db.proposal(*id)?.ok_or_else(missing)?.id);
        }
        if let Some(subject) =
            self.subject.as_ref().filter(|subject| subject.leaves().iter().any(|(_, it)| it.depth() == 0))
        {
            let (pairs, own_calls) = db.work_where(self.method.as_deref(), &|value| is_about(value, subject))?;
            whole.extend(pairs);
            calls.extend(own_calls);
            texts.extend(subject.strings().into_iter().filter(|_| self.method.is_none()));
        }
        if let Some((table, rows)) = &table {
            texts.extend(db.own_texts(table, rows)?);
            // `on_insert` says under which key a subject has this table's ids.
            let declared = cx.manifest.methods.iter().filter_map(|method| method.on_insert.as_ref());
            let keys: BTreeSet<&String> =
                declared.filter(|on| words::fold(&on.table) == words::fold(&table.name)).map(|on| &on.key).collect();
            let ids: BTreeSet<String> = rows.iter().map(RowId::to_string).collect();
            if !keys.is_empty() {
                let (pairs, own_calls) = db.work_where(None, &|it| {
                    keys.iter().filter_map(|key| it.get(key)).any(|id| ids.contains(&id.text()))
                })?;
                whole.extend(pairs);
                calls.extend(own_calls);
            }
        }
        let eraser = Eraser::of(&texts)?;
        let mut copies = db.find_copies(&eraser)?;
        if let Some((table, rows)) = &table {
            copies.cards.extend(db.cards_on_rows(table, rows)?);
        }
        copies.pairs.retain(|id| !whole.contains(id));
        Ok(Plan { table, whole, calls, eraser, copies })
    }
}

impl Plan {
    fn pairs(&self) -> BTreeSet<ItemId> {
        &self.whole | &self.copies.pairs
    }

    /// Nobody may approve an input that has been changed behind their back.
    fn withdraws(&self, pair: &Proposal) -> bool {
        pair.is_waiting() && (self.whole.contains(&pair.id) || pair.runs_with_copy(&self.eraser))
    }

    fn summary(&self, cx: &Context, db: &Db) -> Result<Forgotten> {
        let (mut withdrawn, mut methods, mut texts) = (0, BTreeSet::new(), BTreeSet::new());
        for id in self.pairs() {
            let pair = db.listed_proposal(id)?;
            if pair.state.intent.is_some() {
                return Err(pair.taken().at("Nothing was erased, since some of this work is under way"));
            }
            withdrawn += u64::from(self.withdraws(&pair));
            if self.whole.contains(&id) {
                texts.extend(
                    [&pair.subject, &pair.context, &pair.state.final_input]
                        .into_iter()
                        .flatten()
                        .flat_map(Json::strings),
                );
            }
            methods.insert(pair.method_id);
        }
        let mut rows = 0;
        for (table, id) in self.table.iter().flat_map(|(table, rows)| rows.iter().map(move |id| (table, id))) {
            rows += u64::from(db.row(table, *id)?.is_some());
        }
        let mut not_reached = self.other_rows(db, &Eraser::of(&texts)?)?;
        not_reached.extend(residue::out_of_reach(cx.core, db, &methods, self.table.as_ref().map(|(table, _)| table))?);
        let [pairs, quoting_pairs, calls, cards] =
            [self.whole.len(), self.copies.pairs.len(), self.calls.len(), self.copies.cards.len()].map(|n| n as u64);
        Ok(Forgotten { erased: false, rows, pairs, quoting_pairs, withdrawn, calls, cards, not_reached })
    }

    /// Other rows are the team's own data, so they are named and left. `of_pairs` finds the texts of the erased pairs.
    fn other_rows(&self, db: &Db, of_pairs: &Eraser) -> Result<Vec<String>> {
        let (eraser, mut places) = (if self.table.is_some() { &self.eraser } else { of_pairs }, Vec::new());
        for table in db.tables()?.into_iter().filter(|_| !eraser.is_empty()) {
            let chosen =
                self.table.iter().filter(|(own, _)| own.id == table.id).flat_map(|(_, rows)| rows).copied().collect();
            if let rows @ 1.. = db.rows_with_copies(&table, eraser, &chosen)? {
                places.push(format!("{} of the table {} with some of the same text", count(rows, "row"), table.name));
            }
        }
        Ok(places)
    }

    fn carry_out(&self, cx: &Context, db: &Db) -> Result<()> {
        for id in self.pairs() {
            let mut pair = db.listed_proposal(id)?;
            if self.withdraws(&pair) {
                pair.close(Resolution::Withdrawn, None, Some(&cx.actor.name), cx.now());
                db.save_proposal(&mut pair)?;
            }
            let mut traces = Vec::new();
            if self.whole.contains(&id) {
                pair.erase();
            } else {
                pair.erase_copies(&self.eraser);
                traces.extend(db.traces(id)?.iter().map(|trace| self.eraser.json(trace)));
            }
            db.replace_texts(&pair, &traces)?;
        }
        db.erase_around(&self.pairs(), &self.calls)?;
        for id in &self.copies.cards {
            let mut card = db.hold(*id)?.map(|hold| hold.card);
            if let Some(card) = card.as_mut().filter(|card| card.status == CardStatus::Pending || card.allows(cx.now()))
            {
                crate::engine::guardrail::close_card(cx, db, card)?;
            }
            db.erase_card(*id, &self.eraser)?;
        }
        self.copies.tasks.iter().try_for_each(|task| db.erase_in_task(*task, &self.eraser))?;
        if let Some((table, rows)) = &self.table {
            tables::delete_rows(db, table, rows)?;
            db.erase_row_history(table, rows)?;
        }
        [Topic::Data, Topic::Cards].into_iter().for_each(|topic| db.touch(topic));
        db.erase_quoted_errors(LATE_FAILURE, Timestamp(i64::MAX))?;
        db.erase_loose_copies(&self.eraser)
    }
}

impl Operation for Forget {
    type Reply = Forgotten;
    const ABOUT: About = About::new("forget", Need::Admin, "erase data");

    fn run(self, cx: &Context) -> Result<Forgotten> {
        queue::process_overdue(cx.core)?;
        if !self.confirm {
            return cx.read(|db| self.plan(cx, db)?.summary(cx, db));
        }
        let summary = cx.write(Topic::Queue, |db| {
            let plan = self.plan(cx, db)?;
            let summary = plan.summary(cx, db)?;
            plan.carry_out(cx, db)?;
            cx.audit(format!(
                "erased {} and {}",
                count(summary.rows, "row"),
                count(summary.pairs + summary.quoting_pairs, "pair")
            ));
            residue::remove_from_runs(cx.core, &plan.pairs()).map(|()| summary)
        })?;
        residue::remove(cx.core, Timestamp(i64::MAX)).map_err(|error| {
            let next = "loupe no longer shows the text, but its files may still hold it. Run the same command again.";
            Error::new(error.code, format!("{} {next}", error.cause()))
        })?;
        Ok(Forgotten { erased: true, ..summary })
    }
}
