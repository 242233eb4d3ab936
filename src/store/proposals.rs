//! Proposals: the queue's items and the ledger's pairs.

use std::cell::LazyCell;
use std::ops::Range;

use const_format::formatcp;
use rusqlite::types::ValueRef;
use rusqlite::{Params, Row, ToSql, params, params_from_iter};

use super::convert::{Packed, unpack};
use super::counts::Way;
use super::read_limit;
use super::{Db, Within};
use crate::domain::error::{Error, Result};
use crate::domain::event::Happening;
use crate::domain::ids::ItemId;
use crate::domain::json::Json;
use crate::domain::page::{Page, Slice};
use crate::domain::queue::agreement::{PairFilter, hour_start};
use crate::domain::queue::proposal::{Action, Ending, Intent, Proposal, State, Verdict};
use crate::domain::team::rule::Priority;
use crate::domain::team::teamwork::Teamwork;
use crate::domain::text::words;
use crate::domain::time::Timestamp;

/// The due time of an item that has none, so that it sorts last.
const NEVER: Timestamp = Timestamp(i64::MAX);
const GRADED: &str = "verdict IN ('agree', 'disagree')";

#[derive(Debug)]
pub struct PairQuery<'a> {
    pub method: Option<&'a str>,
    pub within: Within<'a>,
    /// `Some(None)` lists the pairs that have no verdict.
    pub verdict: Option<Option<Verdict>>,
    pub hours: Option<Range<i64>>,
    pub only: Option<&'a PairFilter>,
}

/// A proposal that this transaction has ended, or graded anew.
pub struct Ended {
    pub id: ItemId,
    pub method: String,
    pub proposer: String,
    pub is_control: bool,
    pub ending: Ending,
}

/// The columns that never change, but for `proposed` and the id, and those of the [`State`], in the order in which they
/// are read and written.
const MADE: &str =
    "method_id, mode, key, subject, reasoning, context, trace, proposed_by, is_control, proposed_at, expires_at,
    confidence, version, tables_at, first_id, is_erased";
const STATE: &str = formatcp!("{PROGRESS}, resolution");
/// The state but for its resolution. To name that in an update rewrites two indexes, even if it stays as it was.
const PROGRESS: &str =
    "revision, status, intent, owner, due_at, edited, edited_fields, final, actual, output, reason, error,
    verdict, notes, resolved_by, resolved_at, is_bulk, unacked, ack_error, warning, marked_wrong, rank, late_at,
    assignee, teamwork";
const PROGRESS_VALUES: &str = "?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?";

/// By place, since finding each column by its name takes longer than all the rest.
fn read(row: &Row) -> rusqlite::Result<Proposal> {
    // Its JSON is charged as it is parsed, and this covers its plain texts.
    let text_bytes = |at| row.get_ref(at).map_or(0, |value| value.as_bytes().map_or(0, <[u8]>::len));
    read_limit::charge(|| (0..row.as_ref().column_count()).map(text_bytes).sum())?;
    let mut places = 0..;
    let mut next = || places.next().unwrap_or(usize::MAX);
    let proposed: Json = row.get(next())?;
    let input = |at| if row.get_ref(at)? == ValueRef::Text(b"") { Ok(Some(proposed.clone())) } else { row.get(at) };
    Ok(Proposal {
        id: row.get(next())?,
        method_id: row.get(next())?,
        mode: row.get(next())?,
        key: row.get(next())?,
        subject: row.get(next())?,
        reasoning: row.get(next())?,
        context: row.get(next())?,
        trace: row.get(next())?,
        proposed_by: row.get(next())?,
        is_control: row.get(next())?,
        proposed_at: row.get(next())?,
        expires_at: row.get(next())?,
        confidence: row.get(next())?,
        version: row.get(next())?,
        tables_at: row.get(next())?,
        first_id: row.get(next())?,
        is_erased: row.get(next())?,
        state: State {
            revision: row.get(next())?,
            status: row.get(next())?,
            intent: unpack::<Option<Intent>>(row, next())?.map(|intent| match intent.input {
                Json::Null if intent.action != Action::Dismiss => Intent { input: proposed.clone(), ..intent },
                _ => intent,
            }),
            lease: row.get::<_, Option<String>>(next())?.zip(row.get(next())?),
            edited: row.get(next())?,
            edited_fields: unpack(row, next())?,
            final_input: input(next())?,
            actual: input(next())?,
            output: row.get(next())?,
            reason: row.get(next())?,
            error: row.get(next())?,
            verdict: row.get(next())?,
            notes: row.get(next())?,
            resolved_by: row.get(next())?,
            resolved_at: row.get(next())?,
            is_bulk: row.get(next())?,
            unacked: row.get(next())?,
            ack_error: row.get(next())?,
            warning: row.get(next())?,
            marked_wrong: unpack(row, next())?,
            priority: Priority::of_rank(row.get(next())?),
            due: Some(row.get(next())?).filter(|due| *due != NEVER),
            assignee: row.get(next())?,
            teamwork: unpack::<Option<_>>(row, next())?.unwrap_or_default(),
            resolution: row.get(next())?,
        },
        proposed,
    })
}

/// Short, to keep its index small. Two subjects may share one.
pub(super) fn subject_hash(subject: &Json) -> i64 {
    i64::from_be_bytes(words::sha256(&subject.canonical()).first_chunk().copied().unwrap_or_default())
}

impl Db<'_> {
    fn proposals(&self, rest: &str, params: impl Params) -> Result<Vec<Proposal>> {
        self.all(&format!("SELECT proposed, id, {MADE}, {STATE} FROM proposals {rest}"), params, read)
    }

    pub(super) fn proposal_ids(&self, rest: &str, params: impl Params) -> Result<Vec<ItemId>> {
        self.all(&format!("SELECT id FROM proposals {rest}"), params, |row| row.get(0))
    }

    /// One whose id this transaction has just read.
    pub fn listed_proposal(&self, id: ItemId) -> Result<Proposal> {
        self.proposal(id)?.ok_or_else(|| Error::internal(format!("Item {id} is listed, but not stored.")))
    }

    pub fn proposal(&self, id: ItemId) -> Result<Option<Proposal>> {
        Ok(self.proposals("WHERE id = ?", [id])?.pop())
    }

    /// Stores a new proposal, and gives it its id.
    pub fn add_proposal(&self, new: &mut Proposal) -> Result<()> {
        let sql = formatcp!(
            "INSERT INTO proposals ({STATE}, {MADE}, proposed, subject_hash)
             VALUES ({PROGRESS_VALUES}, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        );
        let (resolution, hash) = (new.state.resolution, new.subject.as_ref().map(subject_hash));
        #[rustfmt::skip]
        let made = params![
            resolution, new.method_id, new.mode, new.key, new.subject, new.reasoning, new.context, new.trace,
            new.proposed_by, new.is_control, new.proposed_at, new.expires_at, new.confidence, new.version, new.tables_at,
            new.first_id, new.is_erased, new.proposed, hash,
        ];
        self.write_state(sql, &mut new.state, &new.proposed, made)?;
        new.id = ItemId(self.0.last_insert_rowid());
        self.note(Happening::of_item(None, new.state.status), new.id.0);
        self.count_proposal(new, Way::In);
        self.note_ending(None, new);
        self.note_version(new)
    }

    fn note_ending(&self, before: Option<Ending>, proposal: &Proposal) {
        if let Some(ending) = proposal.ending().filter(|ending| Some(*ending) != before) {
            let (method, proposer) = (proposal.method_id.clone(), proposal.proposed_by.clone());
            self.1.borrow_mut().ended.push(Ended {
                id: proposal.id,
                method,
                proposer,
                is_control: proposal.is_control,
                ending,
            });
        }
    }

    pub fn take_ended(&self) -> Vec<Ended> {
        std::mem::take(&mut self.1.borrow_mut().ended)
    }

    /// The stored proposal for counting, which needs only to know whether it has an `actual`.
    fn without_json(&self, id: ItemId) -> Result<Option<Proposal>> {
        let sql = formatcp!(
            "SELECT proposed, id, {MADE}, {STATE} FROM (
                 SELECT 'null' AS proposed, NULL AS subject, NULL AS reasoning, NULL AS context, NULL AS trace,
                     NULL AS intent, NULL AS edited, NULL AS final, NULL AS output, iif(actual ISNULL, NULL, '') AS actual,
                     id, method_id, mode, key, proposed_by, is_control, proposed_at, expires_at, revision, status, owner,
                     due_at, edited_fields, reason, error, verdict, notes, resolved_by, resolved_at, is_bulk, unacked,
                     ack_error, warning, resolution, confidence, NULL AS marked_wrong, version, tables_at, first_id, is_erased,
                     rank, late_at, assignee, NULL AS teamwork
                 FROM proposals WHERE id = ?)"
        );
        self.first(sql, [id], read)
    }

    /// Stores the proposal's state as its next revision, and keeps the counts in step.
    pub fn save_proposal(&self, proposal: &mut Proposal) -> Result<()> {
        let before = self.without_json(proposal.id)?.filter(|before| before.state.revision == proposal.state.revision);
        let before =
            before.ok_or_else(|| Error::conflict(format!("Item {} changed meanwhile. Try again.", proposal.id)))?;
        const UPDATE: &str = formatcp!("UPDATE proposals SET ({PROGRESS}) = ({PROGRESS_VALUES})");
        let (id, resolution) = (proposal.id, proposal.state.resolution);
        let (sql, rest) = match resolution == before.state.resolution {
            true => (formatcp!("{UPDATE} WHERE id = ?"), params![id]),
            false => (formatcp!("{UPDATE}, resolution = ? WHERE id = ?"), params![resolution, id]),
        };
        self.write_state(sql, &mut proposal.state, &proposal.proposed, rest)?;
        self.note(Happening::of_item(before.state.status, proposal.state.status), proposal.id.0);
        self.count_proposal(&before, Way::Out);
        self.count_proposal(proposal, Way::In);
        self.note_ending(before.ending(), proposal);
        Ok(())
    }

    /// Runs `sql` with the [`PROGRESS`] of the state's next revision, and then `rest`.
    fn write_state(&self, sql: &str, s: &mut State, proposed: &Json, rest: &[&dyn ToSql]) -> Result<()> {
        s.revision += 1;
        let (owner, due_at) = s.lease.clone().unzip();
        // By their texts, since `==` passes over the order of keys.
        let proposed = LazyCell::new(|| proposed.to_string());
        let unless_proposed = |input: &Json| Some(input.to_string()).filter(|text| *text != *proposed);
        let [final_input, actual] =
            [&s.final_input, &s.actual].map(|input| input.as_ref().map(|it| unless_proposed(it).unwrap_or_default()));
        let intent = s.intent.clone().map(|intent| match unless_proposed(&intent.input) {
            None => Packed(Intent { input: Json::Null, ..intent }),
            Some(_) => Packed(intent),
        });
        let marked_wrong = s.marked_wrong.as_ref().map(Packed);
        let teamwork = (s.teamwork != Teamwork::default()).then_some(Packed(&s.teamwork));
        #[rustfmt::skip]
        let values = params![
            s.revision, s.status, intent, owner, due_at,
            s.edited, Packed(&s.edited_fields), final_input, actual, s.output, s.reason, s.error,
            s.verdict, s.notes, s.resolved_by, s.resolved_at, s.is_bulk, s.unacked, s.ack_error, s.warning, marked_wrong,
            s.priority.rank(), s.due.unwrap_or(NEVER), s.assignee, teamwork,
        ];
        self.run(sql, params_from_iter(values.iter().chain(rest))).map(drop)
    }

    pub fn unresolved_on_subject(&self, method: &str, subject: &Json) -> Result<Vec<Proposal>> {
        let rest = "INDEXED BY proposals_by_subject
                    WHERE method_id = ? AND subject_hash = ? AND resolution IS NULL ORDER BY id";
        let mut found = self.proposals(rest, (method, subject_hash(subject)))?;
        found.retain(|proposal| proposal.subject.as_ref().is_some_and(|own| own.same(subject)));
        Ok(found)
    }

    pub fn interrupted_on_subject(&self, method: &str, subject: &Json) -> Result<Option<Proposal>> {
        let rest = "INDEXED BY proposals_by_subject
                    WHERE method_id = ? AND subject_hash = ? AND resolution IS NULL AND status = 'interrupted'";
        let mut found = self.proposals(rest, (method, subject_hash(subject)))?.into_iter();
        Ok(found.find(|proposal| proposal.subject.as_ref().is_some_and(|own| own.same(subject))))
    }

    /// The subject of any one of a method's unresolved proposals, which shows the fields that its subjects have.
    pub fn some_subject(&self, method: &str) -> Result<Option<Json>> {
        let sql = "SELECT subject FROM proposals INDEXED BY proposals_by_subject
                   WHERE method_id = ? AND subject_hash IS NOT NULL AND resolution IS NULL";
        self.value(sql, [method])
    }

    /// The latest pairs that a person decided by themselves, each with the start of its context and its proposal.
    pub fn decided_texts(&self, method: &str, most: usize, chars: usize) -> Result<Vec<(ItemId, String)>> {
        let sql = format!(
            "SELECT id, concat_ws(' ', substr(context, 1, ?3), substr(proposed, 1, ?3)) FROM proposals INDEXED BY proposals_graded
             WHERE method_id = ?1 AND {GRADED} AND NOT is_bulk AND NOT is_erased ORDER BY resolved_at DESC LIMIT ?2"
        );
        self.all(&sql, (method, most, chars), |row| row.try_into())
    }

    pub fn method_and_proposer(&self, id: ItemId) -> Result<Option<(String, String)>> {
        self.first("SELECT method_id, proposed_by FROM proposals WHERE id = ?", [id], |row| row.try_into())
    }

    /// The proposals that this transaction has ended so far, each with its method.
    pub fn ended(&self) -> Vec<(ItemId, String)> {
        self.1.borrow().ended.iter().map(|it| (it.id, it.method.clone())).collect()
    }

    pub fn has_proposals(&self, method: &str) -> Result<bool> {
        Ok(self.count("SELECT 1 FROM proposals WHERE method_id = ? LIMIT 1", [method])? > 0)
    }

    pub fn last_proposal(&self) -> Result<ItemId> {
        Ok(self.value("SELECT max(id) FROM proposals", [])?.unwrap_or_default())
    }

    /// The other unresolved proposals that share this one's key.
    pub fn rivals(&self, of: &Proposal) -> Result<Vec<Proposal>> {
        self.proposals("WHERE key = ? AND resolution IS NULL AND id <> ?", (&of.key, of.id))
    }

    /// Some of the proposals that have waited past their window.
    pub fn overdue(&self, now: Timestamp, most: usize) -> Result<Vec<ItemId>> {
        self.proposal_ids("WHERE resolution IS NULL AND intent IS NULL AND expires_at <= ? LIMIT ?", (now, most))
    }

    /// One actor's interrupted calls and `auto` commits of the method that had no subject, and this very input.
    pub fn interrupted_with_input(&self, method: &str, by: &str, input: &Json) -> Result<Vec<Proposal>> {
        let rest = "INDEXED BY proposals_by_status WHERE status = 'interrupted' AND mode IN ('call', 'auto')
                    AND method_id = ? AND proposed_by = ? AND subject IS NULL";
        let mut found = self.proposals(rest, (method, by))?;
        found.retain(|earlier| earlier.proposed.same(input));
        Ok(found)
    }

    pub fn next_expiry(&self) -> Result<Option<Timestamp>> {
        self.value("SELECT min(expires_at) FROM proposals WHERE resolution IS NULL AND intent IS NULL", [])
    }

    /// The latest first.
    pub fn pairs(&self, query: &PairQuery, slice: Slice) -> Result<Page<ItemId>> {
        const APPROVED: &str = "actual IS NOT NULL AND status IN ('approved', 'edited')";
        let method = if query.method.is_some() { "method_id = ?1" } else { "?1 IS NULL" };
        let (only, name) = match query.only {
            None => ("1".into(), None),
            Some(PairFilter::Graded) => (GRADED.into(), None),
            Some(PairFilter::Waiting) => ("status = 'pending'".into(), None),
            Some(PairFilter::Covered) => ("actual IS NOT NULL".into(), None),
            Some(PairFilter::Reviewed) => (format!("(status = 'dismissed' OR {APPROVED})"), None),
            Some(PairFilter::Edited) => ("status = 'edited'".into(), None),
            Some(PairFilter::EditedField(name)) => {
                ("?9 IN (SELECT value FROM json_each(edited_fields))".into(), Some(name))
            }
            Some(PairFilter::Committed) => ("resolution = 'committed'".into(), None),
            Some(PairFilter::AutoApproved { proposer, since }) => (
                format!(
                    "mode = 'approve' AND resolution = 'committed' AND proposed_by = coalesce(?9, proposed_by) AND id > {}",
                    since.unwrap_or_default()
                ),
                proposer.as_ref(),
            ),
            Some(PairFilter::GradedBy { proposer, is_control }) => (
                format!(
                    "proposed_by = ?9 AND {GRADED} AND is_control >= {is_control} AND NOT (is_bulk AND actual NOTNULL)
                     AND first_id ISNULL"
                ),
                Some(proposer),
            ),
            Some(PairFilter::Version { proposer, is_control, .. }) => (
                format!(
                    "proposed_by = ?9 AND version IS ?10 AND {GRADED} AND is_control >= {is_control}
                     AND NOT (is_bulk AND actual NOTNULL)
                     AND first_id ISNULL"
                ),
                Some(proposer),
            ),
        };
        let rest = format!(
            "WHERE {method} AND (?2 OR verdict IS ?3) AND id < ?4 AND {only} AND ?9 IS ?9 AND ?10 IS ?10
             AND (?11 IS NULL OR method_id IN (SELECT value FROM json_each(?11)))
             AND (?7 IS NULL OR coalesce(resolved_at, proposed_at) BETWEEN ?7 AND ?8 - 1)
             ORDER BY id DESC LIMIT ?5 OFFSET ?6"
        );
        let (any, verdict, before) =
            (query.verdict.is_none(), query.verdict.flatten(), slice.after.unwrap_or(i64::MAX));
        let (from, to) = query.hours.as_ref().map(|hours| (hour_start(hours.start), hour_start(hours.end))).unzip();
        let version = match query.only {
            Some(PairFilter::Version { version, .. }) => version.as_ref(),
            _ => None,
        };
        let values = (
            query.method,
            any,
            verdict,
            before,
            slice.limit + 1,
            slice.offset,
            from,
            to,
            name,
            version,
            query.within.map(Packed),
        );
        let pairs = self.proposal_ids(&rest, values)?;
        let total = if query.only.is_none() { Some(self.pair_count(query)?) } else { None };
        Ok(Page::of(pairs, slice, total, |id| id.0))
    }
}
