//! Tables, their values, and conditions on their rows.

pub mod filter;
mod filter_json;
pub mod notation;
pub mod spelling;
pub mod table;
pub mod tags;
pub mod value;
