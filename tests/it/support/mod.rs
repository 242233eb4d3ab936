//! A temporary workspace on a clock of its own.

pub mod chat;
pub mod gated;
pub mod guarded;
pub mod judge;
pub mod paying;
pub mod pty;
pub mod scripted;
pub mod server;
pub mod sorting;
pub mod team;
pub mod trained;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use loupe::admin::{AddActor, SetSetting};
use loupe::columns::{AddColumn, Column, FillColumn};
use loupe::queue::{NewProposal, ShowItem, Submit, Submitted};
use loupe::tables::{BrowseRows, Import, Imported};
use loupe::types::{Access, ActorKind, Clock, Item, ItemId, ManualClock, Question, Row, Timestamp};
use loupe::{Code, Engine, Identity, Json, Operation, Options, Session};

pub const DATABASE: &str = ".loupe/loupe.db";
pub const NGRAMS: &str = "[judge]\nprovider = \"local\"\nmodel = \"ngrams\"\n";
/// Appends its input to `ran.jsonl`, and rejects one that holds `bad`.
pub const SEND: &str = r#"
[[methods]]
id = "send"
subject = ["ticket"]
command = ["sh", "-c", 'read -r x; case $x in *bad*) echo "no bad words" >&2; exit 1;; esac; printf "%s\n" "$x" >>ran.jsonl; echo "$LOUPE_ACTOR"']
"#;

pub fn json(text: &str) -> Json {
    text.parse().unwrap()
}

pub fn hours(n: u64) -> Duration {
    Duration::from_secs(n * 3_600)
}

/// Waits for another thread or process. The limit only ends a test that has failed.
#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let started = Instant::now();
    while !is_so() {
        assert!(started.elapsed() < Duration::from_secs(60), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// Checks an error's code, and that its message names the cause.
#[track_caller]
pub fn refused<T>(result: loupe::Result<T>, code: Code, cause: &str) {
    let Err(error) = result else { panic!("not refused; expected {code}: {cause}") };
    assert!(error.code == code && error.message.contains(cause), "expected {code} with '{cause}', got {error:?}");
}

pub fn choice(options: &[&str]) -> Question {
    Question::choice("Which team?", options.iter().map(|name| (name.to_string(), None))).unwrap()
}

pub struct Desk {
    pub folder: tempfile::TempDir,
    pub clock: Arc<ManualClock>,
    pub engine: Engine,
    pub owner: Session,
    pub script: Session,
}

pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(output: std::process::Output) -> Self {
        let text = |bytes: Vec<u8>| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The text at a path such as `error.code`.
    #[track_caller]
    pub fn at(&self, path: &str) -> String {
        let value = json(&self.stdout);
        path.split('.').try_fold(&value, Json::get).unwrap_or_else(|| panic!("no {path} in {value}")).text()
    }
}

/// The binary, cut off from this machine's settings.
pub fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_loupe"));
    command
        .args(shlex::split(line).unwrap())
        .current_dir(folder)
        .env_remove("LOUPE_TOKEN")
        .env("XDG_CONFIG_HOME", folder);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn cli(folder: &Path, line: &str) -> Ran {
    Ran::of(command(folder, line).output().unwrap())
}

/// The binary under the limits that the shell commands `ulimits` set.
pub fn capped(folder: &Path, ulimits: &str, line: &str) -> Command {
    let (plain, mut shell) = (command(folder, line), Command::new("sh"));
    shell.args(["-c", &format!("{ulimits}; exec \"$@\""), "sh"]);
    shell.arg(plain.get_program()).args(plain.get_args()).current_dir(folder).env_remove("LOUPE_TOKEN");
    shell.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    shell
}

impl Desk {
    pub fn new(manifest: &str) -> Self {
        Self::with_files(&[("loupe.toml", manifest)])
    }

    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
        Self::in_folder(folder)
    }

    /// The clock starts at the real time, so that the binary sees the same day.
    pub fn in_folder(folder: tempfile::TempDir) -> Self {
        let clock = Arc::new(ManualClock::at(Timestamp(0) + std::time::UNIX_EPOCH.elapsed().unwrap()));
        Self::on(folder, clock)
    }

    pub fn on(folder: tempfile::TempDir, clock: Arc<ManualClock>) -> Self {
        let engine = Self::open(folder.path(), &clock);
        Self {
            owner: engine.session(Identity::Owner("dana".into())),
            script: engine.session(Identity::Script),
            folder,
            clock,
            engine,
        }
    }

    fn open(folder: &Path, clock: &Arc<ManualClock>) -> Engine {
        let options = Options::default().clock(clock.clone()).seed(1).judge_deadlines(
            Duration::from_secs(20),
            Duration::from_secs(25),
            Duration::from_millis(1),
        );
        Engine::open_with(folder, options.script_worker(env!("CARGO_BIN_EXE_loupe").into())).unwrap()
    }

    /// The same workspace as a program that embeds loupe opens it by default, with scripts on its own threads.
    pub fn without_workers(self) -> Self {
        let engine = Engine::open_with(self.folder.path(), Options::default().clock(self.clock.clone())).unwrap();
        let (owner, script) = (engine.session(Identity::Owner("dana".into())), engine.session(Identity::Script));
        Self { engine, owner, script, ..self }
    }

    /// The owner, on another engine, as in a second process or after a restart.
    pub fn reopen(&self) -> Session {
        Self::open(self.folder.path(), &self.clock).session(Identity::Owner("dana".into()))
    }

    /// Closes the engine, which no other session may still hold, does `meanwhile`, and opens the workspace again.
    pub fn restarted(self, meanwhile: impl FnOnce(&Path)) -> Self {
        let Self { folder, clock, engine, owner, script } = self;
        drop((engine, owner, script));
        // Background threads, and children that other tests are starting, may hold its lock a moment longer.
        let locked = if cfg!(windows) { ".loupe/in-use.lock" } else { ".loupe" };
        let private = std::fs::File::open(folder.path().join(locked)).unwrap();
        eventually("the engine has closed", || private.try_lock().is_ok());
        // Wine reports a failure here, though it does unlock.
        drop((private.unlock(), private));
        meanwhile(folder.path());
        Self::on(folder, clock)
    }

    /// A connection of its own to the database.
    pub fn database(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.folder.path().join(DATABASE)).unwrap()
    }

    pub fn now(&self) -> Timestamp {
        self.clock.now()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, bytes).unwrap();
        path
    }

    /// Nothing, if there is no such file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap_or_default()
    }

    #[track_caller]
    pub fn run<O: Operation>(&self, operation: O) -> O::Reply {
        self.owner.run(operation).unwrap()
    }

    pub fn cli(&self, line: &str) -> Ran {
        cli(self.folder.path(), line)
    }

    pub fn actor(&self, name: &str, kind: ActorKind, roles: &[&str]) -> Session {
        self.run(AddActor {
            name: name.into(),
            kind,
            roles: roles.iter().map(|role| role.to_string()).collect(),
            access: None,
        });
        self.engine.session(Identity::Declared(name.into()))
    }

    pub fn token(&self, name: &str, kind: ActorKind, roles: &[&str], access: Access) -> String {
        let roles = roles.iter().map(|role| role.to_string()).collect();
        self.run(AddActor { name: name.into(), kind, roles, access: Some(access) }).token
    }

    pub fn set(&self, name: &str, value: &str) {
        self.run(SetSetting::new(name, value));
    }

    pub fn propose(&self, method: &str, input: &str, key: Option<&str>) -> loupe::Result<Submitted> {
        let proposal = NewProposal { input: json(input), idempotency_key: key.map(Into::into), ..Default::default() };
        self.script.run(Submit { method: method.into(), proposal })
    }

    #[track_caller]
    pub fn queue(&self, method: &str, input: &str) -> ItemId {
        self.propose(method, input, None).unwrap().queue_item_id.unwrap()
    }

    pub fn item(&self, id: ItemId) -> Item {
        self.run(ShowItem { id })
    }

    /// Imports into the table `t`.
    pub fn import(&self, name: &str, bytes: impl AsRef<[u8]>) -> loupe::Result<Imported> {
        self.owner.run(Import { path: self.write(name, bytes), table: "t".into(), ..Default::default() })
    }

    /// The table `t` as JSON Lines, with a space for each line break.
    pub fn table(&self) -> String {
        let mut out = Vec::new();
        self.run(loupe::tables::Export::new("t", loupe::types::Format::Jsonl, &mut out));
        String::from_utf8(out).unwrap().trim_end().replace('\n', " ")
    }

    pub fn rows(&self) -> Vec<Row> {
        self.run(BrowseRows { table: "t".into(), reach: 500, ..Default::default() }).rows
    }

    /// Adds the AI column `team`, which reads `text`.
    pub fn add_column(&self, question: Question, advisory: bool) -> Column {
        self.set("ai_columns", "on");
        self.run(AddColumn { advisory, ..AddColumn::new("t", "team", &["text"], question) })
    }

    pub fn fill(&self) -> Column {
        self.run(FillColumn { table: "t".into(), field: "team".into() })
    }

    /// Each `team` cell, as `status` or `status=value`.
    pub fn cells(&self) -> Vec<String> {
        let cell = |row: Row| match &row.values["team"] {
            Json::Null => row.cells["team"].status.to_string(),
            value => format!("{}={}", row.cells["team"].status, value.text()),
        };
        self.rows().into_iter().map(cell).collect()
    }
}
