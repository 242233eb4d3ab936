//! Drawing. Views build [`Text`] with tones named by meaning; only a [`Row`], which is safe, reaches the screen.

mod canvas;
pub mod diff;
pub mod fields;
mod text;
mod theme;

pub use canvas::{Canvas, Click, Panel, Scroll, keep_in_view};
pub use text::{Row, Text, break_rows};
pub use theme::{Theme, Tone};
