//! The Apps screen: each app's versions, what their decision sets send, and publishing, rolling back and archiving.

use ratatui::layout::{Constraint, Layout, Rect};

use super::app::App;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::fields::{self, Entry};
use super::paint::{Canvas, Click, Panel, Scroll, Text, Tone};
use crate::domain::app::{self, AppStatus};
use crate::domain::error::Result;
use crate::domain::json::Json;
use crate::engine::Session;
use crate::engine::apps::{AppDetail, ArchiveApp, ListApps, PublishApp, RollBackApp, ShowApp};

/// How many of an app's latest versions are listed, beside the one that viewers run.
const VERSIONS: u32 = 10;

#[derive(Default)]
pub struct State {
    pub cursor: usize,
    /// By app, the latest version first. `None` until they have been read.
    versions: Option<Vec<AppDetail>>,
    scroll: Scroll,
    detail: Scroll,
}

impl State {
    fn chosen(&self) -> Option<&AppDetail> {
        self.versions.as_ref()?.get(self.cursor)
    }
}

fn read(session: &Session) -> Result<Vec<AppDetail>> {
    let mut versions = Vec::new();
    for app in session.run(ListApps::default())?.items {
        let is_listed = |number: &u32| number + VERSIONS > app.latest_version || app.live_version() == Some(*number);
        for number in (1..=app.latest_version).rev().filter(is_listed) {
            versions.push(session.run(ShowApp { app: app.name.clone(), version: Some(number) })?);
        }
    }
    Ok(versions)
}

pub fn start_loads(app: &mut App) {
    app.load(Part::Apps, read, |app, versions| {
        let place = |it: &AppDetail| (it.app.id, it.version.number);
        let same = app.apps.chosen().and_then(|chosen| versions.iter().position(|it| place(it) == place(chosen)));
        app.apps.cursor = same.unwrap_or(app.apps.cursor).min(versions.len().saturating_sub(1));
        app.apps.versions = Some(versions);
    });
}

fn is_live(AppDetail { app, version }: &AppDetail) -> bool {
    app.live_version() == Some(version.number)
}

/// Whether it was published before the one that viewers run.
fn is_earlier(AppDetail { app, version }: &AppDetail) -> bool {
    app.published_versions.split_last().is_some_and(|(_, earlier)| earlier.contains(&version.number))
}

pub fn offers(app: &App) -> Vec<Offer> {
    let mut offers = Vec::new();
    if let Some(chosen) = app.apps.chosen() {
        offers.extend(
            (!is_live(chosen))
                .then(|| (Action::Approve, if is_earlier(chosen) { "roll back to it" } else { "publish" })),
        );
        offers.extend((chosen.app.status != AppStatus::Archived).then_some((Action::Dismiss, "archive the app")));
        offers.push((Action::ScrollDown, "scroll"));
    }
    offers.push((Action::Quit, "quit"));
    offers
}

pub fn act(app: &mut App, action: Action) {
    let state = &mut app.apps;
    state.detail.by(action.scrolls().unwrap_or(0));
    if let Some(steps) = action.steps(app.drawn.page) {
        let last = state.versions.as_ref().map_or(0, Vec::len).saturating_sub(1);
        state.cursor = state.cursor.saturating_add_signed(steps).min(last);
        state.detail.reset();
    }
    let Some(chosen) = state.chosen().cloned() else { return };
    let (name, number) = (chosen.app.name.clone(), chosen.version.number);
    match action {
        Action::Approve if !is_live(&chosen) => {
            let (goes_back, version) = (is_earlier(&chosen), Some(number));
            let sends: String = chosen
                .version
                .manifest
                .decision_sets
                .iter()
                .map(|(name, set)| format!("\n'{name}' {}.", sends(app, set)))
                .collect();
            let question = format!(
                "Its viewers ({}) will run version {number} of {name}.{sends}",
                chosen.version.manifest.viewers.join(", ")
            );
            let (title, verb) = if goes_back { ("Roll back", "roll back") } else { ("Publish", "publish") };
            app.confirm(title, question, verb, move |app| match goes_back {
                true => app.perform(Part::Apps, RollBackApp { app: name, version, decisions_confirmed: true }, told),
                false => app.perform(Part::Apps, PublishApp { app: name, version, decisions_confirmed: true }, told),
            });
        }
        Action::Dismiss if chosen.app.status != AppStatus::Archived => {
            let question =
                format!("Its viewers can no longer use {name}. Its versions are kept, and can be published again.");
            app.confirm("Archive", question, "archive", |app| app.perform(Part::Apps, ArchiveApp { app: name }, told));
        }
        _ => {}
    }
}

fn told(app: &mut App, changed: app::App) {
    let runs = changed.live_version().map(|version| format!(", at version {version}")).unwrap_or_default();
    app.no_undo("A change of an app");
    app.tell(Tone::Good.of(format!("✓ {} is {}{runs}", changed.name, changed.status)));
}

fn sends(app: &App, set: &app::DecisionSet) -> String {
    let judge = match &app.workspace.judge {
        Some(judge) if judge.provider.is_built_in() => "the built-in judge".into(),
        Some(judge) => format!("{} ({})", judge.provider, judge.model),
        None => "whichever judge is set later".into(),
    };
    format!("sends {} of {} to {judge}", set.fields.join(", "), set.table)
}

fn standing(it: &AppDetail) -> Text {
    match it.app.status {
        _ if is_live(it) => Tone::Good.of("published"),
        AppStatus::Archived => Tone::Quiet.of("archived"),
        _ if is_earlier(it) => "published before".into(),
        _ => "not published".into(),
    }
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (state, all) = (&app.apps, app.apps.versions.as_deref().unwrap_or_default());
    let Some(chosen) = state.chosen() else {
        let inside = canvas.panel(area, Panel::titled("Apps"));
        let how = Text::from("An app may ask the judge only what it declares. To add one:\n")
            .and(Tone::Suggestion, "loupe apps add NAME --manifest @app.json");
        return if state.versions.is_some() {
            canvas.message(inside, &[Tone::Strong.of("There are no apps yet."), how])
        };
    };
    let height = (all.len() + 2).min(usize::from(area.height) * 2 / 5) as u16;
    let [top, bottom] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    let inside = canvas.panel(top, Panel { corner: Tone::Quiet.of("UTC"), ..Panel::titled("Apps") });
    let (width, lines) = (usize::from(inside.width), usize::from(inside.height));
    let first = state.scroll.follow(state.cursor, all.len(), lines);
    for (at, it) in all.iter().enumerate().skip(first).take(lines) {
        let added = format!("{} by {}", it.version.added_at.format("%b %e %H:%M"), it.version.added_by);
        let row =
            Tone::Strong.of(&it.app.name).pad(20).then(Text::from(format!(" version {}", it.version.number)).pad(13));
        let row = row.then(standing(it).pad(18)).then(Tone::Quiet.of(added).fit(width - 51));
        canvas.choice(inside, at - first, &row, at == state.cursor);
        canvas.clicks.push((Canvas::line_of(inside, at - first), Click::Select { row: at, column: None }));
    }
    let inside =
        canvas.panel(bottom, Panel::titled(format!("{} · version {}", chosen.app.name, chosen.version.number)));
    let (width, manifest) = (usize::from(inside.width), &chosen.version.manifest);
    let mut rows = fields::rows(&[Entry::new("viewers", manifest.viewers.join(", "))], width);
    for (name, set) in &manifest.decision_sets {
        rows.push(fields::heading(name, width));
        let advisory = if set.advisory { ". Every answer is for review" } else { "" };
        rows.extend(Text::from(format!("It {}{advisory}.", sends(app, set))).wrap(width));
        rows.extend(fields::rows(&fields::entries(&Json::of(&set.questions).unwrap_or_default(), "questions"), width));
    }
    canvas.scrolled(inside, &rows, &state.detail);
    canvas.clicks.push((bottom, Click::Detail));
}
