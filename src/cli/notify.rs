//! `notify`.

use clap::Subcommand;

use super::Globals;
use super::output::Exit;
use crate::domain::error::{Error, Result};
use crate::engine::notify::{ChannelStatus, EnableChannel, ListChannels, TestChannels};

const NONE: &str =
    "loupe.toml has no [[notify]]. Add one with kind = \"slack\" and url_env = \"SLACK_URL\", for example.";

#[derive(Subcommand)]
pub enum Notify {
    /// List the channels, each with its last error
    List,
    /// Send a sample notice on each channel, or on one
    Test { name: Option<String> },
    /// Turn a channel on again, after a 410 has disabled it
    Enable { name: String },
}

impl Notify {
    pub fn run(self, globals: &Globals) -> Result<Exit> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::List => out.list(
                &session.run(ListChannels::default())?,
                &["name", "kind", "waiting", "sent=sentAt", "problem"],
                NONE,
            )?,
            Self::Enable { name } => {
                out.say(&session.run(EnableChannel { name: name.clone() })?, format!("{name} is on."))?
            }
            Self::Test { name } => {
                let page = session.run(TestChannels { name })?;
                if page.items.is_empty() {
                    return Err(Error::not_found(NONE));
                }
                let line = |it: &ChannelStatus| format!("{}: {}", it.name, it.problem.as_deref().unwrap_or("Sent."));
                out.emit(&page, |_| page.items.iter().map(line).collect::<Vec<_>>().join("\n"))?;
                if page.items.iter().any(|it| it.problem.is_some()) {
                    return Ok(Exit::Failed);
                }
            }
        }
        Ok(Exit::Done)
    }
}
