//! Tables, their values, and conditions on their rows.

pub mod filter;
pub mod table;
pub mod value;
