//! The list of cells that wait, and people's decisions on them.

pub mod decide;
pub mod groups;
pub mod list;
pub mod undo;
