//! A list of queue items beside the one under the cursor. Queue, its history and Cards each have one.

mod compare;
mod detail;
mod list;
mod view;

pub use detail::{background, changes, has_edit, standing};
pub use list::{Fetched, ItemList};
pub use view::{draw, draw_list, item_panel, title};
