//! Text for people: the wording of messages, and making users' text safe to show.

pub mod diff;
pub mod safe;
pub mod words;
