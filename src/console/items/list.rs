use std::cell::Cell;

use crate::console::app::Target;
use crate::console::keys::Action;
use crate::console::paint::Scroll;
use crate::domain::error::Result;
use crate::domain::ids::ItemId;
use crate::domain::page::{Page, Paging};
use crate::domain::queue::item::Item;
use crate::engine::Session;
use crate::engine::queue::{ListItems, QueueOptions, ShowItem};

const PAGE: usize = 100;

#[derive(Default)]
pub struct ItemList {
    pub items: Vec<Item>,
    /// The cursor is an id, so that nothing that happens to the list can move it.
    pub current: Option<ItemId>,
    pub is_loaded: bool,
    /// `items` are those near the cursor. This many come before them.
    pub skipped: usize,
    /// How many come after them. `None` if some do, and a filter keeps them from being counted.
    pub beyond: Option<usize>,
    /// The place in the whole list that the cursor is on its way to.
    jump: Option<usize>,
    pub is_raw: bool,
    pub is_zoomed: bool,
    /// The current item has left the list, and stays only until the cursor moves.
    is_ghost: bool,
    pub(super) list_scroll: Scroll,
    pub(super) detail_scroll: Scroll,
    /// Where the cursor was when the list was last read, which says whether to read it again.
    reach: Cell<usize>,
}

pub struct Fetched {
    items: Vec<Item>,
    skipped: usize,
    beyond: Option<usize>,
    jump: Option<usize>,
    /// The item under the cursor, if it is no longer in the list.
    gone: Option<Item>,
}

impl ItemList {
    pub fn position(&self) -> Option<usize> {
        self.items.iter().position(|item| Some(item.id) == self.current)
    }

    pub fn item(&self) -> Option<&Item> {
        self.items.get(self.position()?)
    }

    pub fn item_mut(&mut self) -> Option<&mut Item> {
        self.items.iter_mut().find(|item| Some(item.id) == self.current)
    }

    pub fn target(&self) -> Option<Target> {
        self.item().map(|item| Target::Item { id: item.id, revision: item.revision })
    }

    fn place(&self) -> usize {
        self.jump.unwrap_or(self.skipped + self.position().unwrap_or(0))
    }

    /// Whether the cursor has come near an end of what was read.
    pub fn wants_more(&self) -> bool {
        let (at, place) = (self.position().unwrap_or(0), self.place());
        let is_near =
            (self.beyond != Some(0) && at + PAGE / 2 > self.items.len()) || (self.skipped > 0 && at < PAGE / 2);
        self.is_loaded && (is_near || self.jump.is_some()) && self.reach.replace(place) != place
    }

    /// The job that reads the list, for a page on each side of the cursor.
    pub fn fetch(
        &self,
        query: ListItems,
        options: QueueOptions,
    ) -> impl FnOnce(&Session) -> Result<Fetched> + Send + use<> {
        let (place, jump, current) = (self.place(), self.jump, self.current);
        move |session| {
            let read = |skipped: usize| {
                let paging = Paging { offset: skipped.try_into().ok(), ..Paging::first(PAGE + place.min(PAGE)) };
                session.run(ListItems { paging, ..query.clone() }.with(options)).map(|page| (skipped, page))
            };
            let (mut skipped, mut page) = match read(place.saturating_sub(PAGE))? {
                (1.., page) if page.items.is_empty() => read(0)?,
                read => read,
            };
            // A page of very large items ends early. The cursor still needs its item, and one on each side.
            let falls_short =
                |skipped, page: &Page<Item>| page.next.is_some() && skipped + page.items.len() < place + 2;
            if falls_short(skipped, &page) && skipped + 1 < place {
                (skipped, page) = read(place - 1)?;
            }
            while falls_short(skipped, &page) {
                let (_, more) = read(skipped + page.items.len())?;
                page.items.extend(more.items);
                page.next = more.next;
            }
            let counted = page.total.map(|total| (total as usize).saturating_sub(skipped + page.items.len()));
            let (beyond, items) = (counted.or(page.next.is_none().then_some(0)), page.items);
            let gone = current.filter(|id| jump.is_none() && items.iter().all(|item| item.id != *id));
            Ok(Fetched { gone: gone.map(|id| session.run(ShowItem { id })).transpose()?, items, skipped, beyond, jump })
        }
    }

    /// Returns false if the list, or the item under the cursor, has to be read again.
    pub fn take(&mut self, fetched: Fetched) -> bool {
        if fetched.jump != self.jump {
            return false;
        }
        let held = self.position().map(|at| (at, self.items.remove(at))).filter(|_| self.jump.is_none());
        (self.items, self.skipped, self.beyond, self.is_loaded) =
            (fetched.items, fetched.skipped, fetched.beyond, true);
        if let Some(place) = self.jump.take() {
            self.is_ghost = false;
            self.select(place.saturating_sub(self.skipped).min(self.items.len().saturating_sub(1)));
        }
        let Some((at, held)) = held.filter(|_| self.position().is_none()) else {
            (self.is_ghost, self.current) = (false, self.item().map(|item| item.id));
            return true;
        };
        let fresh = fetched.gone.filter(|gone| gone.id == held.id);
        let is_fresh = fresh.is_some();
        self.items.insert(at.min(self.items.len()), fresh.unwrap_or(held));
        self.is_ghost = true;
        is_fresh
    }

    pub fn go_to(&mut self, id: Option<ItemId>) {
        if id != self.current {
            if std::mem::take(&mut self.is_ghost) {
                self.items.retain(|item| Some(item.id) != self.current);
            }
            (self.current, self.jump) = (id, None);
            self.detail_scroll.reset();
        }
    }

    pub fn select(&mut self, at: usize) {
        self.go_to(self.items.get(at).map(|item| item.id).or(self.current));
    }

    /// The next item after the cursor that is `wanted`, going round to the start if need be.
    pub fn next(&self, wanted: impl Fn(&Item) -> bool) -> Option<ItemId> {
        let (before, after) = self.items.split_at(self.position().map_or(0, |at| at + 1));
        after.iter().chain(before).find(|item| Some(item.id) != self.current && wanted(item)).map(|item| item.id)
    }

    /// Takes the item out, and if the cursor was on it, moves that to `next`.
    pub fn remove(&mut self, id: ItemId, next: Option<ItemId>) {
        if self.current == Some(id) {
            self.go_to(next);
        }
        self.items.retain(|item| item.id != id);
    }

    /// Moves, scrolls, zooms or switches to raw. Returns false if the action is none of those.
    pub fn browse(&mut self, action: Action, page: usize) -> bool {
        match (action, action.steps(page), action.scrolls()) {
            (_, Some(lines), _) if self.is_zoomed && self.current.is_some() => self.detail_scroll.by(lines),
            (_, _, Some(lines)) => self.detail_scroll.by(lines),
            (Action::Back, ..) if self.is_zoomed || self.is_raw => (self.is_zoomed, self.is_raw) = (false, false),
            (Action::Back, ..) if self.is_ghost => self.go_to(self.next(|_| true)),
            (_, Some(steps), _) => {
                let at = self
                    .position()
                    .map_or(0, |at| at.saturating_add_signed(steps))
                    .min(self.items.len().saturating_sub(1));
                if self.is_ghost && Some(at) == self.position() {
                    self.go_to(self.next(|_| true))
                } else {
                    self.select(at)
                }
                self.jump = match (action, self.beyond) {
                    (Action::Top, _) if self.skipped > 0 => Some(0),
                    (Action::Bottom, Some(beyond @ 1..)) => Some(self.skipped + self.items.len() + beyond - 1),
                    _ => None,
                };
            }
            (Action::Open, ..) => self.is_zoomed = !self.is_zoomed && self.current.is_some(),
            (Action::Raw, ..) => {
                self.is_raw = !self.is_raw;
                self.detail_scroll.reset();
            }
            _ => return false,
        }
        true
    }
}
