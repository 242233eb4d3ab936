//! The flags that every command takes: which workspace, and as whom.

use std::path::{Path, PathBuf};

use super::output::Output;
use crate::domain::error::{Error, Result};
use crate::engine::{Engine, Identity, Options, Session, workspace};

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The workspace. By default, the nearest folder upwards that has a loupe.toml
    #[arg(short = 'C', global = true, value_name = "DIR")]
    pub folder: Option<PathBuf>,
    /// Print the reply, or the error, as JSON
    #[arg(long, global = true)]
    json: bool,
    /// Act as a declared actor. With LOUPE_TOKEN set, you are that token's actor
    #[arg(long = "as", global = true, value_name = "ACTOR")]
    actor: Option<String>,
    /// Use a separate database, for trying things out
    #[arg(long, global = true)]
    dev: bool,
}

impl Globals {
    pub fn output(&self) -> Output {
        Output { json: self.json }
    }

    /// The workspace's folder, or where a new one would go.
    pub fn root(&self) -> PathBuf {
        self.folder
            .clone()
            .or_else(|| workspace::find(Path::new(".")))
            .or(std::env::current_dir().ok())
            .unwrap_or_default()
    }

    pub fn session(&self) -> Result<Session> {
        self.session_in(&self.root())
    }

    pub fn session_in(&self, root: &Path) -> Result<Session> {
        self.open(root, Identity::Owner(whoami::username().unwrap_or_else(|_| "owner".into())))
    }

    /// For what scripts run: with no actor named, they are an agent, and never the person at the keyboard.
    pub fn script_session(&self) -> Result<Session> {
        self.open(&self.root(), Identity::Script)
    }

    fn open(&self, root: &Path, unnamed: Identity) -> Result<Session> {
        // An empty token is still a token: a script whose secret is missing must not become the admin.
        let identity = match (std::env::var_os("LOUPE_TOKEN"), &self.actor) {
            (Some(_), Some(_)) => {
                return Err(Error::forbidden("LOUPE_TOKEN says who you are, so --as is refused. Leave it out."));
            }
            (Some(token), None) => Identity::Token(token.to_string_lossy().trim().to_owned()),
            (None, Some(name)) => Identity::Declared(name.clone()),
            (None, None) => unnamed,
        };
        Ok(Engine::open_with(root, Options::default().dev(self.dev))?.session(identity))
    }
}
