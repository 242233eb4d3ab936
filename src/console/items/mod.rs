//! A list of queue items beside the one under the cursor. Queue and its history each have one.

mod compare;
mod detail;
mod list;
mod similar;
mod view;

pub use detail::{changes, context_and_reasoning, rows, status_lines};
pub use list::{Fetched, ItemList};
pub use view::{age, draw, draw_list, item_panel, title};
