//! `serve`, `mcp` and `webhooks`.

use std::path::PathBuf;

use clap::Args;

use super::Globals;
use super::output::note;
use crate::domain::error::{Error, Result};
use crate::domain::json::Json;
use crate::engine::Identity;
use crate::engine::admin::{DEFAULT_ADDRESS, ListActors};
use crate::engine::notify::ListChannels;
use crate::engine::webhooks::ListWebhooks;
use crate::server::{Listen, Protection, Server, mcp};
use crate::sys::signals::Shutdown;

#[derive(Args)]
pub struct Serve {
    /// The address. Port 0 picks a free one
    #[arg(long, default_value = DEFAULT_ADDRESS, value_name = "HOST:PORT")]
    listen: String,
    /// Serve HTTPS with this PEM certificate chain
    #[arg(long, requires = "key", value_name = "FILE")]
    cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, requires = "cert", value_name = "FILE")]
    key: Option<PathBuf>,
    /// Serve plain HTTP beyond loopback, since a proxy in front provides TLS
    #[arg(long, conflicts_with = "cert")]
    behind_proxy: bool,
    /// Serve no page for browsers, and let nobody sign in
    #[arg(long)]
    no_page: bool,
}

impl Serve {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let protection = match self.cert.zip(self.key) {
            Some((certificate, key)) => Protection::Tls { certificate, key },
            None if self.behind_proxy => Protection::Proxy,
            None => Protection::None,
        };
        let mut shutdown =
            Shutdown::catch().map_err(|cause| Error::internal(format!("Signals cannot be caught: {cause}.")))?;
        let engine = globals.engine(&globals.root())?;
        let start = if self.no_page { Server::start } else { Server::start_with_page };
        let server = start(&engine, &Listen { address: self.listen, protection })?;
        let url = server.url();
        globals.output().say(&Json::object([("url", url.into())]), format!("listening on {url}"))?;
        let owner = engine.session(Identity::Owner("loupe".into()));
        if owner.run(ListActors::default())?.items.is_empty() {
            note("Nobody has a token yet. Make one with: loupe actors add NAME --kind person --role reviewer");
        } else if !self.no_page {
            note("To sign someone in to the page: loupe actors link NAME");
        }
        for channel in owner.run(ListChannels::default())?.items {
            channel.problem.into_iter().for_each(|problem| note(format!("notify {}: {problem}", channel.name)));
        }
        owner
            .run(ListWebhooks::default())?
            .items
            .into_iter()
            .filter(|it| !it.can_sign)
            .filter_map(|it| it.problem)
            .for_each(note);
        shutdown.wait();
        drop(server);
        Ok(())
    }
}

#[derive(Args)]
pub struct Mcp {
    /// Print the skill file that teaches an agent to use loupe, and serve nothing
    #[arg(long)]
    print_skill: bool,
}

impl Mcp {
    pub fn run(self, globals: &Globals) -> Result<()> {
        match self.print_skill {
            true => globals.output().emit(&mcp::SKILL, |_| mcp::SKILL.trim_end().into()),
            false => mcp::over_stdio(globals.script_session()?),
        }
    }
}

pub fn webhooks(globals: &Globals) -> Result<()> {
    let columns = ["receiver=name", "waiting", "since=waitingSince", "problem"];
    globals.output().list(
        &globals.session()?.run(ListWebhooks::default())?,
        &columns,
        "loupe.toml has no [[webhooks]].",
    )
}
