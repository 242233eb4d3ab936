//! The cells of AI columns, and the figures that are made from their reviews.

pub mod acceptance;
pub mod answering;
pub mod cell;
pub mod offer;
pub mod outlook;
pub mod predictions;
pub mod priority;
pub mod provenance;
pub mod rare;
pub mod report;
pub mod standing;
pub mod warning;
