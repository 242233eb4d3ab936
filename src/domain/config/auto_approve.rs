//! A method's `auto_approve` in the manifest.

use serde::Deserialize;

use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::domain::queue::auto_approval::AutoApprove;
use crate::domain::queue::method::Autonomy;
use crate::domain::tables::filter::Filter;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table, as in { max_error = 0.02 }")]
pub struct AutoApproveSection {
    max_error: f64,
    /// A filter as a table, or as its JSON text.
    when: Option<toml::Value>,
    min_checks: Option<f64>,
    waiting_checks: Option<u64>,
}

impl AutoApproveSection {
    pub fn check(self, autonomy: Autonomy) -> Result<AutoApprove> {
        let usual = AutoApprove::within(self.max_error);
        let min_checks = self.min_checks.unwrap_or(usual.min_checks);
        let waiting_checks = self.waiting_checks.unwrap_or(usual.waiting_checks);
        let mistake = if autonomy == Autonomy::Auto {
            "`auto` keeps no error budget. Set autonomy = \"approve\", or leave this out."
        } else if !AutoApprove::MAX_ERRORS.contains(&self.max_error) {
            "max_error is a share from 0.001 to 0.5, as in 0.02 for 2%."
        } else if !(0.01..=1.0).contains(&min_checks) {
            "min_checks is a share from 0.01 to 1, as in 0.1 for one proposal in ten."
        } else if waiting_checks == 0 {
            "waiting_checks has to be 1 or more."
        } else {
            let when = self.when.as_ref().map(filter).transpose().map_err(|error| error.at("when"))?;
            return Ok(AutoApprove { when, min_checks, waiting_checks, ..usual });
        };
        Err(Error::invalid(mistake))
    }
}

pub(super) fn filter(value: &toml::Value) -> Result<Filter> {
    let example = |_| Error::invalid(r#"Write a filter, as in { field = "amount", op = "lt", value = 50 }."#);
    match value {
        toml::Value::String(text) => text.parse::<Json>().map_err(example)?.try_into(),
        table => Json::of(table)?.try_into(),
    }
}
