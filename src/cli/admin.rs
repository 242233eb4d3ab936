//! `init`, `demo`, `methods`, `settings`, `actors` and `activity`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use qrcode::render::unicode::Dense1x2;
use qrcode::{EcLevel, QrCode};

use super::Globals;
use super::arguments::PagingArgs;
use super::output::{note, table};
use crate::console::{self, Start};
use crate::domain::actor::{Access, ActorKind};
use crate::domain::config::manifest::FILE;
use crate::domain::config::settings::{DAILY_CAP, LATER_ROWS, Use};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::engine::queue;
use crate::engine::{admin, workspace};

#[derive(Args)]
pub struct Init {
    /// The built-in judge's encoder: a hub name, a folder, or `ngrams` for none
    #[arg(long, value_name = "MODEL")]
    encoder: Option<String>,
}

impl Init {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let root = globals.folder.clone().unwrap_or(".".into());
        globals.require_local()?;
        workspace::init(&root, self.encoder.as_deref())?;
        workspace::write_types(&root)?;
        let root = globals.engine(&root)?.root().display().to_string();
        let next =
            "Next: `loupe triage FILE …` to sort a file, or `loupe methods add NAME` to put a person in a script.";
        globals.output().emit(&Json::object([("workspace", root.as_str().into())]), |_| {
            format!("{root} is a workspace now.\n{next}")
        })
    }
}

#[derive(Args)]
pub struct Demo {
    /// Where to keep it: loupe-demo by default. Run again, it opens what is there
    dir: Option<PathBuf>,
    /// Only make the workspace
    #[arg(long)]
    no_console: bool,
}

impl Demo {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let root = self.dir.or(globals.folder.clone()).unwrap_or("loupe-demo".into());
        if !self.no_console {
            console::require_terminal()?;
        }
        globals.require_local()?;
        if !self.no_console && !root.join(FILE).exists() {
            note("Setting up the made-up support desk…");
        }
        crate::demo::create(&root)?;
        if !self.no_console {
            console::open(globals.session_in(&root)?, Start::Anywhere)?;
        }
        let root = root.display().to_string();
        let quoted = shlex::try_quote(&root).unwrap_or_default();
        let sentence = format!("The made-up support desk is in {root}. Open it with: loupe -C {quoted}");
        globals.output().say(&Json::object([("workspace", root.as_str().into())]), sentence)
    }
}

#[derive(Subcommand)]
pub enum Methods {
    /// List the methods that loupe.toml declares
    List,
    /// Append a caller-applied method to loupe.toml
    Add {
        id: String,
        /// The input's fields that identify the work
        #[arg(long, value_delimiter = ',', value_name = "FIELD,…")]
        subject: Vec<String>,
    },
    /// Tell what auto-approval would have done with a method's past proposals. It changes nothing
    Whatif {
        method: String,
        /// The share of all proposals that may be wrong and go through: the method's own, or else 0.05
        #[arg(long, value_name = "SHARE")]
        max_error: Option<f64>,
    },
    /// End a pause of a method's auto-approval
    Resume {
        method: String,
        /// Only for this proposer
        #[arg(long, value_name = "NAME")]
        proposer: Option<String>,
    },
}

impl Methods {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::List => {
                let columns = ["id", "kind", "autonomy", "subject", "roles", "window=attributionWindow"];
                out.list(
                    &session.run(admin::ListMethods::default())?,
                    &columns,
                    "No methods yet. Add one: loupe methods add NAME",
                )
            }
            Self::Add { id, subject } => {
                let method = session.run(admin::AddMethod { id, subject })?;
                out.say(&method, format!("Added {0}. Propose with: loupe submit {0} --input JSON --wait", method.id))
            }
            Self::Whatif { method, max_error } => {
                let ask = queue::AskWhatIf { method: method.clone(), max_error, quick: false };
                let found = super::progress::show(&session, "Replaying the ledger", None, || session.run(ask))?;
                let lines = found.manifest_change.replace('\n', "\n    ");
                out.emit(&found, |_| {
                    format!("{method}: {}.\nTo turn it on, in its section of loupe.toml:\n    {lines}", found.words())
                })
            }
            Self::Resume { method, proposer } => {
                let statuses = session.run(queue::ResumeAutoApproval { method: method.clone(), proposer })?;
                out.say(&statuses, format!("Auto-approval of {method} goes on, as far as its error budget allows."))
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Settings {
    /// Show the switches and the other settings
    Show,
    /// Turn a switch on or off, or change another setting
    Set {
        /// agents, ai_columns, apps, guardrail, daily_cap or later_rows
        name: String,
        /// on or off; for daily_cap, a number of requests; for later_rows, write or wait
        value: String,
    },
}

impl Settings {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let session = globals.session()?;
        let settings = match self {
            Self::Show => session.run(admin::ShowSettings::default()),
            Self::Set { name, value } => session.run(admin::SetSetting { name, value }),
        }?;
        let switches = Use::ALL
            .iter()
            .map(|switch| vec![switch.to_string(), if settings.is_on(*switch) { "on" } else { "off" }.into()]);
        let cap = vec![DAILY_CAP.into(), settings.daily_cap.to_string()];
        let later = vec![LATER_ROWS.into(), settings.later_rows.to_string()];
        globals.output().emit(&settings, |_| table(&["setting", "value"], switches.chain([cap, later])))
    }
}

#[derive(Subcommand)]
pub enum Actors {
    /// Declare an actor, and show its token once
    Add {
        name: String,
        /// person or agent
        #[arg(long)]
        kind: ActorKind,
        /// reviewer, admin, or a role that a method names. Repeat it for more
        #[arg(long = "role", value_delimiter = ',', value_name = "ROLE")]
        roles: Vec<String>,
        /// propose, read, write or schema. By default write, or schema for an admin
        #[arg(long, value_name = "LEVEL")]
        access: Option<Access>,
        #[command(flatten)]
        scope: ScopeArgs,
    },
    /// Change an actor's roles, access or scope. Its token stays
    Set {
        name: String,
        /// All of its roles. Repeat it for more, or give '' for none
        #[arg(long = "role", value_delimiter = ',', value_name = "ROLE")]
        roles: Option<Vec<String>>,
        /// propose, read, write or schema
        #[arg(long, value_name = "LEVEL")]
        access: Option<Access>,
        #[command(flatten)]
        scope: ScopeArgs,
        /// Let it see every method and table again
        #[arg(long, conflicts_with_all = ["methods", "tables"])]
        no_scope: bool,
    },
    /// Print a link, and its QR code, with which a person signs in to the page. It works once, for 15 minutes
    Link { name: String },
    /// List the declared actors
    List,
    /// Remove an actor and its token. Its decisions keep its name
    Revoke { name: String },
}

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Keep it to this method. Repeat it for more. With a scope, it sees only the methods and tables that are named
    #[arg(long = "method", value_delimiter = ',', value_name = "METHOD")]
    methods: Option<Vec<String>>,
    /// Keep it to this table. Repeat it for more
    #[arg(long = "table", value_name = "TABLE")]
    tables: Option<Vec<String>>,
}

impl Actors {
    pub fn run(self, globals: &Globals) -> Result<()> {
        let (session, out) = (globals.session()?, globals.output());
        match self {
            Self::Add { name, kind, roles, access, scope } => {
                let is_onlooker = kind == ActorKind::Person && roles.is_empty();
                let added = session.run(admin::AddActor { name, kind, roles, access }.with(admin::Scope {
                    methods: scope.methods.unwrap_or_default(),
                    tables: scope.tables.unwrap_or_default(),
                }))?;
                if is_onlooker {
                    super::output::note(format!(
                        "{} has no role, so cannot review. That takes --role reviewer.",
                        added.name
                    ));
                }
                out.emit(&added, |_| format!("Added {}. Its token is shown this once:\n{}", added.name, added.token))
            }
            Self::Set { name, roles, access, scope, no_scope } => {
                let roles = roles.map(|roles| roles.into_iter().filter(|role| !role.is_empty()).collect());
                let [methods, tables] = [scope.methods, scope.tables].map(|names| names.or(no_scope.then(Vec::new)));
                let actor = session.run(admin::SetActor { name, roles, access, methods, tables })?;
                let scope = actor.scope_words().map_or("no scope".into(), |scope| format!("only the {scope}"));
                let (name, access, roles) = (&actor.name, actor.access, actor.roles.join(", "));
                out.say(&actor, format!("{name} has {access} access, the roles [{roles}], and {scope}."))
            }
            Self::List => {
                let if_empty =
                    "No actors are declared, so you act as yourself. Add one: loupe actors add NAME --kind person";
                out.list(
                    &session.run(admin::ListActors::default())?,
                    &["name", "kind", "roles", "access", "methods", "tables"],
                    if_empty,
                )
            }
            Self::Link { name } => {
                let link = session.run(admin::LinkActor { name: name.clone() })?;
                // Most terminals draw light on dark, so the blocks are the code's light squares.
                let code = QrCode::with_error_correction_level(&link.url, EcLevel::L).map(|code| {
                    code.render::<Dense1x2>().dark_color(Dense1x2::Light).light_color(Dense1x2::Dark).build()
                });
                let lead = format!("This signs {name} in. It works once, for 15 minutes, while `loupe serve` runs:");
                out.emit(&link, |_| format!("{}\n{lead}\n{}", code.unwrap_or_default(), link.url))?;
                if link.url.contains("://127.") || link.url.contains("://0.0.0.0") {
                    super::output::note(
                        "Only this machine can open that address. For a phone, set public_url in loupe.toml.",
                    );
                }
                Ok(())
            }
            Self::Revoke { name } => {
                out.say(&session.run(admin::RevokeActor { name: name.clone() })?, format!("Revoked {name}."))
            }
        }
    }
}

pub fn activity(globals: &Globals, paging: PagingArgs) -> Result<()> {
    let page = globals.session()?.run(admin::ListActivity { paging: paging.into() })?;
    globals.output().list(&page, &["at", "actor", "action", "summary"], "Nothing has happened yet.")
}
