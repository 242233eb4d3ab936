//! The Queue screen: the items that wait, their history, and the edit form.

mod assign;
mod bulk;
mod decide;
mod edit;
mod load;
mod view;

use std::cell::RefCell;
use std::collections::{BTreeMap, HashSet};

pub use decide::restore;
pub use edit::{save_edits, type_into_edit};
pub use load::start_loads;
pub use view::draw;

use super::app::{App, Screen};
use super::effects::Part;
use super::items::ItemList;
use super::keys::{self, Action, Offer};
use super::paint::{Row, Scroll};
use super::widgets::Form;
use crate::domain::ids::ItemId;
use crate::domain::queue::agreement::Agreement;
use crate::domain::queue::item::Draft;
use crate::domain::queue::proposal::Status;
use crate::domain::time::Timestamp;
use crate::engine::ledger::Similar;
use crate::engine::team::Forget;

#[derive(Default)]
pub struct State {
    waiting: ItemList,
    /// Shown in place of `waiting` while there is one.
    history: Option<ItemList>,
    search: String,
    only_mine: bool,
    /// Where the cursor goes back to after a filter that matched nothing.
    before_filter: Option<ItemId>,
    edit: Option<Form>,
    /// The edit's changes as they were last drawn, and how far they are scrolled.
    changes: (RefCell<Vec<Row>>, Scroll),
    /// Edits that the engine has not confirmed yet.
    pub unsaved: BTreeMap<ItemId, Option<Draft>>,
    pub later: HashSet<ItemId>,
    /// Each with the revision at which it was marked.
    pub marks: BTreeMap<ItemId, i64>,
    /// Those that have been listed with a warning. A marked item may have left the part of the list that is loaded.
    warned: HashSet<ItemId>,
    pub similar: (ItemId, Vec<Similar>),
    pub rates: Vec<Agreement>,
    /// This sitting's decisions whose end has not been seen yet.
    pub sent: Vec<ItemId>,
    /// What was last claimed, and when.
    claim: (Option<ItemId>, Timestamp),
    /// An item that loupe put the cursor on, and would step past if a colleague has it.
    placed: Option<ItemId>,
}

impl State {
    pub fn list(&self) -> &ItemList {
        self.history.as_ref().unwrap_or(&self.waiting)
    }

    pub fn list_mut(&mut self) -> &mut ItemList {
        self.history.as_mut().unwrap_or(&mut self.waiting)
    }

    pub fn is_editing(&self) -> bool {
        self.edit.is_some()
    }

    /// The edit is saved as it is typed, so nothing is lost.
    pub fn stop_editing(&mut self) {
        self.edit = None;
    }
}

pub fn offers(app: &App) -> Vec<Offer> {
    let (queue, item) = (&app.queue, app.queue.list().item());
    if let Some(form) = &queue.edit {
        let approve = item.filter(|item| item.status == Status::Pending).map(|_| (Action::Submit, "approve"));
        return approve.into_iter().chain([(Action::Leave, "back")]).chain(form.offers()).collect();
    }
    let look = [(Action::Open, "zoom"), (Action::Trace, "trace"), (Action::Raw, "raw")];
    match item {
        _ if queue.history.is_some() => {
            let wrong = item.and_then(|item| item.auto_approved.as_ref()).map(super::auto_approval::offer);
            [(Action::History, "waiting"), (Action::Filter, "filter")]
                .into_iter()
                .chain(wrong)
                .chain(look)
                .chain([(Action::Forget, "erase")])
                .collect()
        }
        _ if !queue.marks.is_empty() => {
            let together =
                [(Action::Approve, "approve marked"), (Action::Dismiss, "dismiss marked"), (Action::Back, "unmark")];
            together
                .into_iter()
                .chain(keys::offers(&[Action::Mark, Action::MarkRange, Action::Filter]))
                .chain(look)
                .collect()
        }
        Some(item) if item.status == Status::Pending && app.is_reviewer() => {
            let discard = item.has_edit().then_some(Action::DiscardEdit);
            let first =
                [Action::Approve, Action::Edit, Action::EditOutside, Action::Dismiss, Action::Undo, Action::Filter];
            let actions: Vec<Action> = first
                .into_iter()
                .chain(discard)
                .chain([Action::RequestChanges, Action::Mark, Action::MarkRange, Action::Later, Action::History])
                .chain([Action::Assign, Action::Mine])
                .filter(|action| *action != Action::Approve || item.cannot_approve.is_none())
                .collect();
            keys::offers(&actions).into_iter().chain(look).collect()
        }
        Some(_) => [(Action::Down, "next"), (Action::History, "history")].into_iter().chain(look).collect(),
        None => keys::offers(&[Action::Undo, Action::History, Action::Filter, Action::Quit, Action::Mine]),
    }
}

pub fn act(app: &mut App, action: Action) {
    app.queue.placed = None;
    if app.queue.list_mut().browse(action, app.drawn.page) {
        return;
    }
    match action {
        Action::Back if !app.queue.marks.is_empty() && app.queue.history.is_none() => app.queue.marks.clear(),
        Action::Back if !app.queue.search.is_empty() => filter(app, String::new()),
        Action::History | Action::Back if app.queue.history.is_some() => {
            app.queue.history = None;
            app.loads.reload(Part::Queue);
        }
        Action::History => {
            app.queue.history = Some(ItemList::default());
            app.go(Screen::Queue);
        }
        Action::Filter => {
            let hint = "Text anywhere in an item: its method, subject, input, context or people.";
            app.prompt("Filter", hint, "filter", &app.queue.search.clone(), filter);
        }
        Action::Trace => {
            if let Some(id) = app.queue.list().current {
                super::trace::open(app, id);
            }
        }
        Action::MarkWrong => {
            if let Some((id, auto)) =
                app.queue.list().item().and_then(|item| Some((item.id, item.auto_approved.clone()?)))
            {
                super::auto_approval::mark(app, Part::Queue, id, &auto, |_, _| {});
            }
        }
        Action::Forget => {
            if let Some(id) = app.queue.list().current {
                super::team::forget(app, Part::Queue, Forget { items: vec![id], ..Forget::default() });
            }
        }
        _ if app.queue.history.is_some() => {}
        Action::Mine => {
            app.queue.only_mine = !app.queue.only_mine;
            filter(app, app.queue.search.clone());
        }
        Action::Assign => assign::open(app),
        Action::RequestChanges => decide::request_changes(app),
        Action::Mark => bulk::mark(app),
        Action::MarkRange => bulk::mark_range(app),
        Action::Approve if !app.queue.marks.is_empty() => bulk::approve(app),
        Action::Dismiss if !app.queue.marks.is_empty() => bulk::dismiss(app),
        Action::Approve => decide::approve(app),
        Action::Dismiss => decide::dismiss(app),
        Action::Later => decide::leave_for_later(app),
        Action::Edit | Action::EditOutside => {
            // In bulk it would run as proposed, and not as it is about to be edited.
            app.queue.waiting.current.and_then(|id| app.queue.marks.remove(&id));
            if action == Action::Edit { edit::open(app) } else { edit::open_outside(app) }
        }
        Action::DiscardEdit => edit::discard(app),
        _ => {}
    }
}

fn filter(app: &mut App, search: String) {
    app.queue.search = search;
    app.queue.before_filter = app.queue.waiting.current.or(app.queue.before_filter);
    app.queue.waiting = ItemList::default();
    app.queue.waiting.current = app.queue.before_filter;
    if let Some(history) = &mut app.queue.history {
        *history = ItemList::default();
    }
    app.loads.reload(Part::Queue);
}
