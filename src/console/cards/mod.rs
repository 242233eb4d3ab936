//! The Cards screen: what only a person can settle, one at a time. That is held actions, interrupted items, and
//! verdicts that their proposer could not act on.

mod answer;
mod detail;
mod view;

pub use detail::entries;
pub use view::draw;

use super::app::{App, Target};
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::Scroll;
use crate::domain::error::Result;
use crate::domain::guardrail::card::{Card, CardKind, CardStatus};
use crate::domain::page::Paging;
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;
use crate::engine::Session;
use crate::engine::guardrail::{ListCards, ShowCard};
use crate::engine::queue::{ListItems, QueueOptions, ShowItem};

/// How many of each kind are listed. More come as these are settled.
const LISTED: usize = 200;

#[derive(Clone)]
enum Entry {
    Card(Box<Card>),
    /// One that was interrupted, or that its proposer could not act on.
    Item(Box<Item>),
}

impl Entry {
    fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Card(a), Self::Card(b)) => a.id == b.id,
            (Self::Item(a), Self::Item(b)) => a.id == b.id,
            _ => false,
        }
    }

    fn read_again(self, session: &Session) -> Result<Self> {
        Ok(match self {
            Self::Card(card) => Self::Card(session.run(ShowCard { id: card.id })?.into()),
            Self::Item(item) => Self::Item(session.run(ShowItem { id: item.id })?.into()),
        })
    }
}

#[derive(Default)]
pub struct State {
    /// `None` until it has been read.
    entries: Option<Vec<Entry>>,
    cursor: usize,
    /// The entry under the cursor has left the list, and stays only until the cursor moves.
    is_ghost: bool,
    is_history: bool,
    is_zoomed: bool,
    is_raw: bool,
    list_scroll: Scroll,
    detail_scroll: Scroll,
}

impl State {
    fn entries(&self) -> &[Entry] {
        self.entries.as_deref().unwrap_or_default()
    }

    fn entry(&self) -> Option<&Entry> {
        self.entries().get(self.cursor)
    }

    pub fn target(&self) -> Option<Target> {
        Some(match self.entry()? {
            Entry::Card(card) => Target::Card { id: card.id, status: card.status },
            Entry::Item(item) => Target::Item { id: item.id, revision: item.revision },
        })
    }

    pub fn select(&mut self, at: usize) {
        let was_ghost = std::mem::take(&mut self.is_ghost);
        if let Some(entries) = self.entries.as_mut().filter(|entries| was_ghost && self.cursor < entries.len()) {
            entries.remove(self.cursor);
        }
        let at = at - usize::from(was_ghost && at > self.cursor);
        self.cursor = at.min(self.entries().len().saturating_sub(1));
        self.detail_scroll.reset();
    }

    /// Nothing that happens to the list changes what is under the cursor. `gone` is that, if it has left.
    fn take(&mut self, mut entries: Vec<Entry>, gone: Option<Entry>) {
        let held = self.entry().cloned();
        let at = held.as_ref().and_then(|held| entries.iter().position(|entry| entry.is_same(held)));
        let ghost = held.filter(|_| at.is_none()).map(|held| gone.filter(|gone| gone.is_same(&held)).unwrap_or(held));
        (self.cursor, self.is_ghost) = (at.unwrap_or(self.cursor).min(entries.len()), ghost.is_some());
        entries.splice(self.cursor..self.cursor, ghost);
        self.entries = Some(entries);
    }

    /// Takes out an entry that this reviewer has settled.
    fn remove(&mut self, settled: &Entry) {
        if self.entry().is_some_and(|entry| entry.is_same(settled)) && !self.is_history {
            self.is_ghost = true;
            self.select(self.cursor);
        }
    }
}

pub fn start_loads(app: &mut App) {
    let (resolved, held) = (app.cards.is_history, app.cards.entry().cloned());
    let job = move |session: &Session| {
        let cards = session.run(ListCards { resolved, paging: Paging::first(LISTED), ..ListCards::default() })?.items;
        let interrupted =
            ListItems { status: Some(Status::Interrupted), paging: Paging::first(LISTED), ..ListItems::default() };
        let failed = ListItems { paging: Paging::first(LISTED), ..ListItems::default() }.with(QueueOptions::failed());
        let items =
            if resolved { Vec::new() } else { [session.run(interrupted)?.items, session.run(failed)?.items].concat() };
        let cards = cards.into_iter().map(|card| Entry::Card(card.into()));
        let entries: Vec<Entry> = cards.chain(items.into_iter().map(|item| Entry::Item(item.into()))).collect();
        let gone = held.filter(|held| !entries.iter().any(|entry| entry.is_same(held)));
        Ok((entries, gone.map(|gone| gone.read_again(session)).transpose()?))
    };
    app.load(Part::Cards, job, |app, (entries, gone)| app.cards.take(entries, gone));
}

pub fn offers(app: &App) -> Vec<Offer> {
    let may_answer = app.workspace.answers_cards;
    let mut offers = match app.cards.entry() {
        Some(Entry::Card(card)) if card.status == CardStatus::Pending && may_answer => {
            let repeats = (card.kind == CardKind::Outside).then_some((Action::AllowRepeats, "8 hours"));
            let answers = [(Action::Approve, "allow once"), (Action::Refuse, "don't allow")];
            answers.into_iter().chain(repeats).chain([(Action::Dismiss, "close unanswered")]).collect()
        }
        Some(Entry::Card(card)) if card.allows(app.now) && may_answer => vec![(Action::Dismiss, "take back")],
        Some(Entry::Item(item)) if item.status == Status::Interrupted => {
            vec![(Action::Approve, "run again"), (Action::MarkDone, "mark done")]
        }
        Some(_) if app.cards.is_ghost => vec![(Action::Down, "next")],
        Some(Entry::Item(item)) if item.ack_error.is_some() => vec![(Action::MarkDone, "seen")],
        _ => Vec::new(),
    };
    offers.push((Action::History, if app.cards.is_history { "waiting" } else { "history" }));
    let look: &[Offer] = if app.cards.entry().is_some() {
        &[(Action::Open, "zoom"), (Action::Raw, "raw")]
    } else {
        &[(Action::Quit, "quit")]
    };
    [&offers, look].concat()
}

pub fn act(app: &mut App, action: Action) {
    let state = &mut app.cards;
    match (action, action.steps(app.drawn.page), action.scrolls()) {
        (_, _, Some(lines)) => state.detail_scroll.by(lines),
        (_, Some(lines), _) if state.is_zoomed || (state.entries().len() == 1 && !state.is_ghost) => {
            state.detail_scroll.by(lines)
        }
        (_, Some(steps), _) => state.select(state.cursor.saturating_add_signed(steps)),
        (Action::Open, ..) => state.is_zoomed = !state.is_zoomed,
        (Action::Raw, ..) => state.is_raw = !state.is_raw,
        (Action::Back, ..) if state.is_zoomed || state.is_raw => (state.is_zoomed, state.is_raw) = (false, false),
        (Action::Back, ..) if !state.is_history => state.select(state.cursor),
        (Action::History | Action::Back, ..) => {
            *state = State { is_history: !state.is_history, ..State::default() };
            app.loads.reload(Part::Cards);
        }
        _ => answer::act(app, action),
    }
}
