use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::error::{Code, Error, Result};
use crate::domain::text::words;

names! {
    /// A use of the judge. Each has a switch, off at first.
    #[non_exhaustive]
    pub enum Use {
        Agents = "agents",
        AiColumns = "ai_columns",
        Apps = "apps",
        Guardrail = "guardrail",
    }
}

names! {
    /// What a certified column does with the answers for rows that arrive later.
    #[derive(Default)]
    #[non_exhaustive]
    pub enum LaterRows {
        /// They are written at once, and are unproven until checks of their batch prove the goal.
        #[default]
        Write = "write",
        /// They wait for a proof of their own, or for a person.
        Wait = "wait",
    }
}

pub const DAILY_CAP: &str = "daily_cap";
pub const LATER_ROWS: &str = "later_rows";

/// The switch for each use of the judge, and the daily cap on hosted requests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
#[non_exhaustive]
pub struct Settings {
    /// Direct questions may go to the judge.
    pub agents: bool,
    /// AI columns may be filled.
    pub ai_columns: bool,
    /// Apps may ask the judge.
    pub apps: bool,
    /// Agents' risky actions are screened.
    pub guardrail: bool,
    /// Requests to a hosted judge per UTC day, over all uses.
    pub daily_cap: u64,
    /// What a certified column does with rows that arrive later.
    pub later_rows: LaterRows,
}

impl Default for Settings {
    fn default() -> Self {
        let later_rows = LaterRows::default();
        Self { agents: false, ai_columns: false, apps: false, guardrail: false, daily_cap: 10_000, later_rows }
    }
}

impl Settings {
    /// Whether the judge may be used for this.
    pub fn is_on(&self, switch: Use) -> bool {
        match switch {
            Use::Agents => self.agents,
            Use::AiColumns => self.ai_columns,
            Use::Apps => self.apps,
            Use::Guardrail => self.guardrail,
        }
    }

    pub(crate) fn require(&self, switch: Use) -> Result<()> {
        let message =
            || format!("The {switch} switch is off. An admin turns it on with: loupe settings set {switch} on");
        if self.is_on(switch) { Ok(()) } else { Err(Error::new(Code::Disabled, message())) }
    }

    /// How much of the day's cap may be spent before `by` has to stop. Filling leaves a tenth for the other uses.
    pub(crate) fn ceiling(&self, by: Use) -> u64 {
        match by {
            Use::AiColumns if self.daily_cap < 10 => 0,
            Use::AiColumns => self.daily_cap * 9 / 10,
            _ => self.daily_cap,
        }
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let wrong = |takes: &str| Error::invalid(format!("{name} takes {takes}, not '{}'.", words::excerpt(value)));
        if name == DAILY_CAP {
            let cap = value.trim().parse::<u32>().map_err(|_| wrong("a whole number of requests, such as 500"))?;
            self.daily_cap = cap.into();
            return Ok(());
        }
        if name == LATER_ROWS {
            self.later_rows = value.trim().to_lowercase().parse().map_err(|_| wrong("write or wait"))?;
            return Ok(());
        }
        let switch = name.parse().map_err(|_| {
            let names = Use::ALL.iter().map(|switch| switch.as_str()).chain([DAILY_CAP, LATER_ROWS]);
            Error::invalid(format!(
                "There is no setting '{}'. There are: {}.",
                words::excerpt(name),
                words::some_of(names)
            ))
        })?;
        let on = crate::domain::tables::value::boolean(value).ok_or_else(|| wrong("on or off"))?;
        *match switch {
            Use::Agents => &mut self.agents,
            Use::AiColumns => &mut self.ai_columns,
            Use::Apps => &mut self.apps,
            Use::Guardrail => &mut self.guardrail,
        } = on;
        Ok(())
    }
}
