use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::error::{Error, Result};
use super::{limits, memory};

/// Part of a list. A page of large items may be shorter than its limit, so only `next` tells whether more follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Page<T> {
    /// This page's items, in the list's order.
    pub items: Vec<T>,
    /// The length of the whole list. `None` under a filter that would have to read everything to count.
    pub total: Option<u64>,
    /// Pass this as `after` for the next page. `None` on the last one.
    pub next: Option<String>,
}

impl<T> Page<T> {
    pub(crate) fn whole(items: Vec<T>) -> Self {
        Self { total: Some(items.len() as u64), items, next: None }
    }

    /// From a query that asked for one item more than `slice.limit`, to learn whether there is a next page.
    pub(crate) fn of(mut items: Vec<T>, slice: Slice, total: Option<u64>, key: impl Fn(&T) -> i64) -> Self {
        let more = items.len() > slice.limit;
        items.truncate(slice.limit);
        let next = items.last().filter(|_| more).map(|last| key(last).to_string());
        Self { items, total, next }
    }

    /// Replaces each key with what `load` makes of it. The page ends early once that fills its [`PageBudget`].
    pub(crate) fn load<U: Serialize>(
        self,
        cursor: impl Fn(&T) -> i64,
        mut load: impl FnMut(T) -> Result<U>,
    ) -> Result<Page<U>> {
        self.load_sized(cursor, |key| load(key).map(|item| (memory::of(&item), item)))
    }

    /// The same, where `load` also says how much memory the item takes.
    pub(crate) fn load_sized<U>(
        self,
        cursor: impl Fn(&T) -> i64,
        mut load: impl FnMut(T) -> Result<(usize, U)>,
    ) -> Result<Page<U>> {
        let mut page = Page { items: Vec::new(), total: self.total, next: self.next };
        let (mut budget, mut last) = (PageBudget::default(), 0);
        for key in self.items {
            if budget.is_spent() {
                page.next = Some(last.to_string());
                break;
            }
            last = cursor(&key);
            let (bytes, item) = load(key)?;
            budget.spend(bytes);
            page.items.push(item);
        }
        Ok(page)
    }

    /// What asks for the page after this one, if there is one.
    pub(crate) fn following(&self, limit: Option<usize>) -> Option<Paging> {
        self.next.clone().map(|after| Paging { limit, after: Some(after), offset: None })
    }

    pub(crate) fn map<U>(self, f: impl FnMut(T) -> U) -> Page<U> {
        Page { items: self.items.into_iter().map(f).collect(), total: self.total, next: self.next }
    }
}

/// The memory that one page has taken so far.
#[derive(Default)]
pub struct PageBudget(usize);

impl PageBudget {
    pub fn spend(&mut self, bytes: usize) {
        self.0 += bytes;
    }

    pub fn is_spent(&self) -> bool {
        self.0 >= limits::PAGE_BYTES
    }
}

/// Which part of a list to return.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Paging {
    /// 100 if left out, 1,000 at most.
    pub limit: Option<usize>,
    /// The cursor that the page before this one gave.
    pub after: Option<String>,
    /// How many items to pass over.
    pub offset: Option<u32>,
}

/// A checked [`Paging`].
#[derive(Clone, Copy, Debug)]
pub struct Slice {
    pub limit: usize,
    pub after: Option<i64>,
    pub offset: u32,
}

impl Paging {
    /// Asks for the first page, of up to `limit` items.
    pub fn first(limit: usize) -> Self {
        Self { limit: Some(limit), ..Self::default() }
    }

    pub(crate) fn slice(&self) -> Result<Slice> {
        let limit = self.limit.unwrap_or(100);
        limits::check_count("items in a page", limit, limits::PAGE)?;
        if limit == 0 {
            return Err(Error::invalid("A page cannot be empty. Use a limit of 1 or more."));
        }
        let after = self.after.as_deref().map(|cursor| {
            let wrong = || Error::invalid(format!("'{cursor}' is not a cursor. Pass the `next` of the page before."));
            cursor.parse().map_err(|_| wrong())
        });
        Ok(Slice { limit, after: after.transpose()?, offset: self.offset.unwrap_or(0) })
    }
}
