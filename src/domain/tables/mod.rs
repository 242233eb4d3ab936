//! Tables, their values, and conditions on their rows.

pub mod filter;
mod filter_json;
pub mod table;
pub mod value;
