//! The console on a real engine, with no terminal and no threads: state, keys, then the screen and the ledger.

mod agreement;
mod apps;
mod auto_approval;
mod bulk;
mod cards;
mod data;
mod editing;
mod models;
mod proof;
mod queue;
mod screens;
mod team;
mod touch;
mod versions;

use std::sync::Arc;
use std::time::Duration;

use crossterm::event::{Event, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Rect;
use unicode_width::UnicodeWidthStr;

use super::app::{App, Start};
use super::config::Config;
use super::effects::Effect;
use super::keys::Key;
use crate::admin::{AddActor, Describe, SetSetting};
use crate::columns::{AddColumn, FillColumn};
use crate::queue::{NewProposal, ShowItem, Submit};
use crate::tables::Import;
use crate::types::{ActorKind, Item, ItemId, ManualClock, Question, Timestamp, Topic};
use crate::{Engine, Identity, Json, Operation, Options, Session};

const MANIFEST: &str = r#"
name = "support"
[judge]
provider = "local"
model = "ngrams"
[[methods]]
id = "send-reply"
subject = ["ticket"]
[[methods]]
id = "refund"
schema = "refund.json"
dismiss_reasons = ["Paid already.", "Over the limit."]
[[methods]]
id = "picky"
command = ["sh", "-c", "echo 'mail is down' >&2; exit 1"]
[[methods]]
id = "fragile"
command = ["sh", "-c", "[ -e once ] || { touch once; kill -9 $$; }"]
"#;
const SCHEMA: &str = r#"{"properties":{"amount":{"type":"number","maximum":500},"to":{"enum":["card","store credit","bank"]},
    "notify":{"type":"boolean","default":true},"note":{"type":"string"}}}"#;

fn json(text: &str) -> Json {
    text.parse().unwrap()
}

struct Sitting {
    app: App,
    session: Session,
    clock: Arc<ManualClock>,
    folder: Arc<tempfile::TempDir>,
    size: (u16, u16),
    /// What the user's editor does to a text.
    editor: fn(String) -> String,
    /// Effects that only a terminal could carry out.
    bells: usize,
}

impl Sitting {
    fn new() -> Self {
        Self::with_manifest(MANIFEST)
    }

    fn with_manifest(manifest: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("loupe.toml"), manifest).unwrap();
        std::fs::write(folder.path().join("refund.json"), SCHEMA).unwrap();
        let clock = Arc::new(ManualClock::at(Timestamp(1_800_000_000_000)));
        let engine = Engine::open_with(folder.path(), Options::default().clock(clock.clone()).seed(1)).unwrap();
        Self::of(engine.session(Identity::Owner("dana".into())), clock, Arc::new(folder), "")
    }

    fn of(session: Session, clock: Arc<ManualClock>, folder: Arc<tempfile::TempDir>, config: &str) -> Self {
        let config = Config::parse(config, folder.path()).unwrap();
        let app = App::new(config, session.run(Describe::default()).unwrap(), Start::Anywhere, session.now());
        let mut sitting = Self { app, session, clock, folder, size: (80, 24), editor: |text| text, bells: 0 };
        sitting.run_effects();
        sitting
    }

    /// The same reviewer's next sitting.
    fn again(&self, config: &str) -> Self {
        Self::of(self.session.clone(), self.clock.clone(), self.folder.clone(), config)
    }

    fn colleague(&self) -> Self {
        self.reviewer("sam")
    }

    fn reviewer(&self, name: &str) -> Self {
        self.run(AddActor { name: name.into(), kind: ActorKind::Person, roles: vec!["reviewer".into()], access: None });
        let session = self.session.engine().unwrap().session(Identity::Declared(name.into()));
        Self::of(session, self.clock.clone(), self.folder.clone(), "")
    }

    fn with_items(method: &str, inputs: &[&str]) -> Self {
        let mut sitting = Self::new();
        inputs.iter().for_each(|input| sitting.submit(method, input));
        sitting.wait(1).wait(1);
        sitting
    }

    fn with_table() -> Self {
        let mut sitting = Self::new();
        let path = sitting.folder.path().join("t.csv");
        std::fs::write(
            &path,
            "text,city\nbilling is wrong,İzmir\nlost my cards,東京\nI suspect fraud,Zürich\n???,Oslo\n",
        )
        .unwrap();
        sitting.run(Import { path, table: "tickets".into(), ..Default::default() });
        sitting.run(SetSetting::new("ai_columns", "on"));
        let question =
            Question::choice("Which team?", ["billing", "cards", "fraud"].map(|name| (name.into(), None))).unwrap();
        sitting.run(AddColumn {
            table: "tickets".into(),
            field: "team".into(),
            source_fields: vec!["text".into()],
            question,
            advisory: false,
            max_error: None,
        });
        sitting.fill("team").keys("2");
        sitting
    }

    fn fill(&mut self, field: &str) -> &mut Self {
        self.run(FillColumn { table: "tickets".into(), field: field.into() });
        self.wait(1).wait(1)
    }

    #[track_caller]
    fn run<O: Operation>(&self, operation: O) -> O::Reply {
        self.session.run(operation).unwrap()
    }

    fn submit(&self, method: &str, input: &str) {
        let context = Some(json(r#"{"customer":"I was charged twice for the March invoice."}"#));
        let proposal = NewProposal {
            input: json(input),
            context,
            reasoning: Some("Two identical charges.".into()),
            ..Default::default()
        };
        self.session
            .engine()
            .unwrap()
            .session(Identity::Script)
            .run(Submit { method: method.into(), proposal })
            .unwrap();
    }

    fn item(&self, id: i64) -> Item {
        self.run(ShowItem { id: ItemId(id) })
    }

    /// Carries out effects until there are none, and draws.
    fn run_effects(&mut self) {
        self.app.start_loads();
        while !self.app.effects.is_empty() {
            for effect in std::mem::take(&mut self.app.effects) {
                match effect {
                    Effect::Run(_, job) => job(&self.session)(&mut self.app),
                    Effect::Edit(text, _, done) => done(&mut self.app, (self.editor)(text)),
                    Effect::Bell => self.bells += 1,
                    _ => {}
                }
            }
            self.app.start_loads();
        }
        self.screen();
    }

    /// Lets time pass, and the console hear of whatever has changed.
    fn pass(&mut self, time: Duration) -> &mut Self {
        self.clock.advance(time);
        self.app.now = self.session.now();
        Topic::ALL.iter().for_each(|topic| self.app.loads.changed(*topic));
        self.run_effects();
        self
    }

    fn wait(&mut self, seconds: u64) -> &mut Self {
        self.pass(Duration::from_secs(seconds))
    }

    /// Letters are themselves, and `<^s>` or `<Tab>` is a named key.
    fn events(keys: &str) -> Vec<Event> {
        let event = |name: &str| {
            let key: Key = name.parse().unwrap();
            Event::Key(KeyEvent::new(key.code, if key.control { KeyModifiers::CONTROL } else { KeyModifiers::NONE }))
        };
        let part = |(i, part): (usize, &str)| {
            if i % 2 == 1 { vec![event(part)] } else { part.chars().map(|c| event(&c.to_string())).collect() }
        };
        keys.split(['<', '>']).enumerate().flat_map(part).collect()
    }

    fn keys(&mut self, keys: &str) -> &mut Self {
        for event in Self::events(keys) {
            self.app.event(event);
            self.run_effects();
            self.pass(Duration::from_millis(100));
        }
        self
    }

    fn paste(&mut self, text: &str) -> &mut Self {
        self.app.event(Event::Paste(text.into()));
        self.pass(Duration::from_millis(100))
    }

    /// On the first character of `text`, where it first shows.
    fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        let (row, line) = screen[..screen.find(text).unwrap()].split('\n').enumerate().last().unwrap();
        let (kind, column, row) = (MouseEventKind::Down(MouseButton::Left), line.width() as u16, row as u16);
        self.app.event(Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
        self.pass(Duration::from_millis(100))
    }

    fn screen(&mut self) -> String {
        let buffer = self.app.draw(Rect::new(0, 0, self.size.0, self.size.1)).buffer;
        let line = |y: u16| {
            let (mut line, mut x) = (String::new(), 0);
            while x < self.size.0 {
                line += buffer[(x, y)].symbol();
                x += buffer[(x, y)].symbol().width().max(1) as u16;
            }
            line.trim_end().to_owned()
        };
        (0..self.size.1).map(line).collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(text), "'{text}' is not on the screen:\n{screen}");
        self
    }

    #[track_caller]
    fn misses(&mut self, text: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(text), "'{text}' is on the screen:\n{screen}");
        self
    }
}
