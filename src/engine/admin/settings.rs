use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::domain::actor::Need;
use crate::domain::config::settings::Settings;
use crate::domain::error::Result;
use crate::domain::log::{Activity, Topic};
use crate::domain::page::{Page, Paging};
use crate::engine::{About, Context, Operation};

/// Shows the switches and the daily cap.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct ShowSettings {}

impl Operation for ShowSettings {
    type Reply = Settings;
    const ABOUT: About = About::new("settings.show", Need::READ, "see the settings");

    fn run(self, cx: &Context) -> Result<Settings> {
        cx.read(|db| db.settings())
    }
}

/// Turns a switch `on` or `off`, or sets `daily_cap` or `later_rows`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SetSetting {
    /// A switch, `daily_cap` or `later_rows`.
    pub name: String,
    /// `on` or `off`, a number for the cap, or `write` or `wait` for later rows.
    pub value: String,
}

impl SetSetting {
    /// Sets the setting `name`. The value is text, as on the command line.
    pub fn new(name: impl ToString, value: impl ToString) -> Self {
        Self { name: name.to_string(), value: value.to_string() }
    }
}

impl Operation for SetSetting {
    type Reply = Settings;
    const ABOUT: About = About::new("settings.set", Need::Admin, "change a setting");

    fn audit(&self) -> Option<String> {
        Some(format!("set {} to {}", self.name, self.value))
    }

    fn run(self, cx: &Context) -> Result<Settings> {
        cx.write(Topic::Settings, |db| {
            let mut settings = db.settings()?;
            settings.set(&self.name, &self.value)?;
            db.save_settings(&settings)?;
            db.clear_problems()?;
            Ok(settings)
        })
    }
}

/// The activity feed, the latest first. An agent is not shown other agents' cards, and an actor with a scope is
/// shown only its own lines.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListActivity {
    /// Which page to return.
    #[serde(flatten)]
    pub paging: Paging,
}

impl Operation for ListActivity {
    type Reply = Page<Activity>;
    const ABOUT: About = About::new("activity", Need::READ, "read the activity feed");

    fn run(self, cx: &Context) -> Result<Page<Activity>> {
        let for_agent = Some(cx.actor.name.as_str()).filter(|_| !cx.actor.is_person());
        cx.read(|db| db.activity(for_agent, cx.actor.is_narrow().then_some(&cx.actor.name), self.paging.slice()?))
    }
}
