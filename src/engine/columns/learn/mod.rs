//! What the built-in judge learns from a column's reviews, and the aids for reviewers that are made from it.

pub mod learner;
pub mod reasons;
pub mod second_look;
pub mod vectors;
