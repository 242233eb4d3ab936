//! `[[methods.rules]]`.

use serde::Deserialize;

use super::auto_approve::filter;
use crate::domain::actor::check_identifier;
use crate::domain::error::{Error, Result};
use crate::domain::queue::method::Autonomy;
use crate::domain::team::rule::{Priority, Rule};
use crate::domain::time::Span;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleSection {
    /// A filter as a table, or as its JSON text.
    when: Option<toml::Value>,
    approvals: Option<u32>,
    #[serde(default)]
    roles: Vec<String>,
    priority: Option<Priority>,
    due: Option<Span>,
    assignee: Option<String>,
}

impl RuleSection {
    pub fn check(self, autonomy: Autonomy) -> Result<Rule> {
        let Self { when, approvals, roles, priority, due, assignee } = self;
        let when = when.as_ref().map(filter).transpose().map_err(|error| error.at("when"))?;
        roles.iter().chain(&assignee).try_for_each(|name| check_identifier("a role or an assignee", name))?;
        let rule = Rule { when, approvals, roles, priority, due, assignee };
        let mistake = match approvals {
            Some(0 | 11..) => "`approvals` is from 1 to 10.",
            Some(_) if autonomy == Autonomy::Manual => "approvals take a queue, which a `manual` method does not have.",
            _ if !rule.binds() && priority.is_none() && due.is_none() && rule.assignee.is_none() => {
                "the rule asks for nothing. Give it `approvals`, `roles`, `priority`, `due` or `assignee`."
            }
            _ => return Ok(rule),
        };
        Err(Error::invalid(mistake))
    }
}
