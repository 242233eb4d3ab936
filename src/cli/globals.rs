//! The flags that every command takes: which workspace, and as whom.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use url::Url;

use super::output::{Output, note};
use crate::domain::config::manifest::PRIVATE;
use crate::domain::error::{Code, Error, Result};
use crate::domain::ids::TaskId;
use crate::engine::{Engine, Identity, Options, Session, workspace};
use crate::net;

#[derive(Clone, clap::Args)]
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
    pub actor: Option<String>,
    /// Use a separate database, for trying things out
    #[arg(long, global = true)]
    dev: bool,
    /// Use the workspace of a `loupe serve`, as the actor of LOUPE_TOKEN
    #[arg(long, global = true, value_name = "URL")]
    pub remote: Option<String>,
    #[arg(skip)]
    opened: Arc<Mutex<Vec<Engine>>>,
}

fn login() -> String {
    whoami::username().unwrap_or_else(|_| "owner".into())
}

/// A mistake in it stops no command. With no task, a risky call goes to a person.
fn task_of_environment() -> Option<TaskId> {
    let task = std::env::var("LOUPE_TASK").ok().filter(|task| !task.trim().is_empty())?;
    task.parse().inspect_err(|error: &Error| note(format!("loupe: LOUPE_TASK is ignored: {}", error.message))).ok()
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
        self.open(root, Identity::Owner(login()))
    }

    /// For what scripts run: with no actor named, they are an agent, and never the person at the keyboard.
    pub fn script_session(&self) -> Result<Session> {
        self.open(&self.root(), Identity::Script)
    }

    /// For the commands that make or serve a workspace.
    pub fn require_local(&self) -> Result<()> {
        match self.remote {
            Some(_) => Err(Error::invalid("This command works on a folder of this machine. Leave --remote out.")),
            None => Ok(()),
        }
    }

    /// For the commands that take the whole database, which no role grants. Returns the login name.
    pub fn folder_owner(&self) -> Result<String> {
        self.require_local()?;
        if self.dev || self.actor.is_some() || std::env::var_os("LOUPE_TOKEN").is_some() {
            let message =
                "This command is for the folder's owner, on the real database. Leave out --as, --dev and LOUPE_TOKEN.";
            return Err(Error::forbidden(message));
        }
        Ok(login())
    }

    pub fn engine(&self, root: &Path) -> Result<Engine> {
        let mut options = Options::default().dev(self.dev);
        if let Ok(program) = std::env::current_exe() {
            options = options.worker(program);
        }
        if let Some(program) = crate::sys::processes::this_program() {
            options = options.script_worker(program);
        }
        let is_new = !root.join(PRIVATE).exists();
        let engine = self.require_local().and_then(|()| Engine::open_with(root, options))?;
        if is_new && std::io::stderr().is_terminal() {
            note("loupe: This workspace starts with no data. To go on from a backup instead: loupe restore DIR");
        }
        engine.on_late_failure(|message| note(format!("loupe: Warning: {message}")));
        self.opened.lock().push(engine.clone());
        Ok(engine)
    }

    /// As if `--dev` had been given.
    pub fn on_dev(&self) -> Result<Self> {
        self.require_local().map(|()| Self { dev: true, ..self.clone() })
    }

    /// A command's result is printed first. What it has set jewels to do is finished afterwards, and notices are sent.
    pub fn wait_for_jewels(&self) {
        for engine in self.opened.lock().drain(..) {
            if !engine.wait_for_jewels(Some(Duration::from_secs(2))) && std::io::stderr().is_terminal() {
                note(
                    "loupe: Done. Jewels or a gate are still at work; after ^C, the console or a server takes up new rows.",
                );
            }
            engine.wait_for_jewels(None);
            engine.deliver_last();
        }
    }

    fn open(&self, root: &Path, unnamed: Identity) -> Result<Session> {
        Ok(self.connect(root, unnamed)?.with_default_task(task_of_environment()))
    }

    fn connect(&self, root: &Path, unnamed: Identity) -> Result<Session> {
        // An empty token is still a token: a script whose secret is missing must not become the admin.
        let identity = match (std::env::var_os("LOUPE_TOKEN"), &self.actor) {
            (Some(_), Some(_)) => {
                return Err(Error::forbidden("LOUPE_TOKEN says who you are, so --as is refused. Leave it out."));
            }
            (Some(token), None) => Identity::Token(token.to_string_lossy().trim().to_owned()),
            (None, Some(name)) => Identity::Declared(name.clone()),
            (None, None) => unnamed,
        };
        match (&self.remote, identity) {
            (None, identity) => Ok(self.engine(root)?.session(identity)),
            (Some(_), _) if self.dev => {
                Err(Error::invalid("A server has one database, so --dev does not go with --remote."))
            }
            (Some(url), Identity::Token(token)) => {
                if Url::parse(url).is_ok_and(|url| url.scheme() == "http" && !net::is_loopback(&url)) {
                    note("loupe: Warning: this address is not https, so anyone on the way can read your token.");
                }
                Session::remote(url, &token)
            }
            (Some(_), _) => Err(Error::new(
                Code::Unauthenticated,
                "--remote takes your token in LOUPE_TOKEN. An admin makes one with `loupe actors add`.",
            )),
        }
    }
}
