//! `[backtests]`: how much is stored for back-tests.

use serde::Deserialize;

use crate::domain::time::Span;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BacktestConfig {
    /// For how long the tables' earlier rows are kept. Zero keeps none.
    pub keep: Span,
    /// What the earlier rows of all tables may take together.
    pub max_mib: u32,
}

impl Default for BacktestConfig {
    fn default() -> Self {
        Self { keep: Span::days(90), max_mib: 256 }
    }
}
