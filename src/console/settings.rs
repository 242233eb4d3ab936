//! The Settings screen: the switches, the judge, today's budget, the actors and the activity feed.

use ratatui::layout::{Constraint, Layout, Rect};

use super::app::App;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::fields::{self, Entry};
use super::paint::{Canvas, Click, Panel, Row, Scroll, Text, Tone};
use crate::domain::actor::{Access, Actor, Need};
use crate::domain::config::settings::{DAILY_CAP, LATER_ROWS, LaterRows, Use};
use crate::domain::log::Activity;
use crate::domain::page::Paging;
use crate::domain::tables::table::Table;
use crate::domain::text::words;
use crate::engine::admin::{JudgeSummary, ListActivity, ListActors, SetSetting, Workspace};
use crate::engine::decisions::{DecisionStatus, EncoderState, JudgeStatus};
use crate::engine::{Operation, Session};

#[derive(Default)]
pub struct State {
    /// A switch, or after them the cap and the rule for later rows.
    pub cursor: usize,
    status: Option<JudgeStatus>,
    actors: Vec<Actor>,
    activity: Vec<Activity>,
    scroll: Scroll,
}

pub fn start_loads(app: &mut App) {
    let job = |session: &Session| {
        Ok((
            session.run(DecisionStatus::default())?,
            session.run(ListActors::default())?,
            session.run(ListActivity { paging: Paging::first(200) })?,
        ))
    };
    app.load(Part::Settings, job, |app, (status, actors, activity)| {
        (app.settings.status, app.settings.actors, app.settings.activity) =
            (Some(status), actors.items, activity.items);
    });
}

pub fn offers() -> Vec<Offer> {
    vec![(Action::Edit, "change"), (Action::ScrollDown, "older"), (Action::ScrollUp, "newer"), (Action::Quit, "quit")]
}

fn covers(switch: Use) -> &'static str {
    match switch {
        Use::Agents => "direct questions: decide, MCP and the /v1 routes",
        Use::AiColumns => "filling AI columns from their source fields",
        Use::Apps => "the questions that apps declare",
        Use::Guardrail => "screening agents' risky actions",
    }
}

pub fn act(app: &mut App, action: Action) {
    let state = &mut app.settings;
    state.scroll.by(action.scrolls().unwrap_or(0));
    state.cursor =
        state.cursor.saturating_add_signed(action.steps(app.drawn.page).unwrap_or(0)).min(Use::ALL.len() + 1);
    if !matches!(action, Action::Edit | Action::Open) {
        return;
    }
    if let Err(refusal) = app.workspace.actor.check(Need::Admin, SetSetting::ABOUT.doing) {
        return app.fail(&refusal);
    }
    if app.settings.cursor > Use::ALL.len() {
        let (value, question) = match app.workspace.settings.later_rows {
            LaterRows::Write => (LaterRows::Wait, "Rows that arrive after a proof will wait for a proof of their own."),
            LaterRows::Wait => {
                (LaterRows::Write, "Rows that arrive after a proof will be written at once, marked unproven.")
            }
        };
        return app.confirm("Later rows", question, "change it", move |app| set(app, LATER_ROWS, value.as_str()));
    }
    let Some(&switch) = Use::ALL.get(app.settings.cursor) else {
        let cap = app.workspace.settings.daily_cap.to_string();
        return app.prompt("Daily cap", "Requests to a hosted judge per UTC day.", "set", &cap, |app, cap| {
            set(app, DAILY_CAP, &cap)
        });
    };
    let (value, verb, consequence) = match app.workspace.settings.is_on(switch) {
        true => ("off", "turn off", "Nothing more will be sent to the judge for it. What is stored stays.".into()),
        false => ("on", "turn on", consequence_of_turning_on(&app.workspace, switch)),
    };
    let question = format!("This switch covers {}. {consequence}", covers(switch));
    app.confirm(&format!("Turn {switch} {value}"), question, verb, move |app| set(app, switch.as_str(), value));
}

fn consequence_of_turning_on(workspace: &Workspace, switch: Use) -> String {
    // Only a column or a direct question can name another judge.
    let named = workspace.judges.values().filter(|_| matches!(switch, Use::Agents | Use::AiColumns));
    let judges: Vec<&JudgeSummary> = workspace.judge.iter().chain(named).collect();
    let outside = judges.iter().filter(|judge| !judge.provider.is_built_in());
    let outside: Vec<String> = outside.map(|judge| format!("{} ({})", judge.provider, judge.model)).collect();
    let columns = workspace.tables.iter().flat_map(Table::ai_columns).filter(|_| switch == Use::AiColumns);
    let costs = columns.filter_map(|(_, column)| workspace.large_fill(column, column.counts.pending));
    let costs: String = costs.map(|cost| format!(" {cost}")).collect();
    match (judges.len(), outside.len()) {
        (0, _) => "No judge is set yet, so nothing will be sent.".into(),
        (_, 0) => "The built-in judge answers, so nothing leaves this machine.".into(),
        (1, _) => format!("Its text will be sent to {}.{costs}", outside.join(", ")),
        _ => format!("Its text may be sent to {}.{costs}", outside.join(", ")),
    }
}

fn set(app: &mut App, name: &str, value: &str) {
    let done = format!("{name} is now {value}.");
    app.perform(Part::Settings, SetSetting::new(name, value), move |app, settings| {
        app.no_undo("A change of a setting");
        app.workspace.settings = settings;
        app.tell(done);
    });
}

fn judge(app: &App) -> Vec<Entry> {
    let (Some(judge), Some(status)) = (&app.workspace.judge, &app.settings.status) else {
        return vec![Entry::new(
            "judge",
            if app.workspace.judge.is_some() { "" } else { "none; add a [judge] section to loupe.toml" },
        )];
    };
    let (budget, is_local) = (status.budget, judge.provider.is_built_in());
    let key = match status.key_found {
        None => Tone::Plain.of("none needed"),
        Some(true) => Tone::Good.of("found"),
        Some(false) => Tone::Error.of("not found; see key_env or key_command in loupe.toml"),
    };
    let state = match judge.encoder {
        EncoderState::Lacking { .. } => " (not to be had)",
        EncoderState::Loading | EncoderState::Fetching { .. } => " (loading)",
        _ => "",
    };
    let spent = format!("{} of {} used today (UTC)", words::thousands(budget.used), words::thousands(budget.cap));
    let others = if status.judges.is_empty() {
        String::new()
    } else {
        format!("; also {}", words::some_of(status.judges.iter().map(|it| &it.name)))
    };
    vec![
        Entry::new(
            "judge",
            format!("{}, {}{state}{others}", if is_local { "built in" } else { judge.provider.as_str() }, judge.model),
        ),
        Entry::new("key", key),
        Entry::new("budget", if is_local { format!("{spent}; built in is free") } else { spent }),
    ]
}

/// `person (admin), may change tables`
fn actor_words(actor: &Actor) -> String {
    let roles = if actor.roles.is_empty() { String::new() } else { format!(" ({})", actor.roles.join(", ")) };
    let access = match actor.access {
        Access::Propose => "may only propose",
        Access::Read => "may only read",
        Access::Write => "may edit rows",
        Access::Schema => "may change tables",
    };
    let scope = actor.scope_words().map(|scope| format!(", only {scope}")).unwrap_or_default();
    format!("{}{roles}, {access}{scope}", actor.kind)
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (state, settings) = (&app.settings, &app.workspace.settings);
    let [top, bottom] = Layout::vertical([Constraint::Length(12), Constraint::Fill(1)]).areas(area);
    let inside = canvas.panel(top, Panel::titled("Switches and judge"));
    let width = usize::from(inside.width);
    let switch = |switch: &Use| {
        (
            switch.as_str(),
            if settings.is_on(*switch) { Tone::Good.of("● on") } else { Tone::Quiet.of("○ off") },
            covers(*switch),
        )
    };
    let cap =
        (DAILY_CAP, Text::from(words::thousands(settings.daily_cap)), "hosted requests a day; filling stops at 90%");
    let later = (LATER_ROWS, Text::from(settings.later_rows.as_str()), "answers for rows that arrive after a proof");
    for (y, (name, value, about)) in Use::ALL.iter().map(switch).chain([cap, later]).enumerate() {
        let row = Text::from(name).pad(12).then(value.pad(14)).then(Tone::Quiet.of(about).fit(width - 26));
        canvas.choice(inside, y, &row, y == state.cursor);
        canvas.clicks.push((Canvas::line_of(inside, y), Click::Select { row: y, column: None }));
    }
    canvas.scrolled(
        Rect { y: inside.y + 7, height: 3, ..inside },
        &fields::indented(&judge(app), 12, width),
        &Scroll::default(),
    );

    let [left, right] =
        Layout::horizontal([Constraint::Length((area.width * 3 / 10).max(28)), Constraint::Fill(1)]).areas(bottom);
    let inside = canvas.panel(left, Panel::titled("Actors"));
    let me = &app.workspace.actor;
    let actor = |actor: &Actor| {
        let about = actor_words(actor);
        let (name, width) = (Tone::Strong.of(&actor.name), usize::from(inside.width));
        let whole = name.clone().and(Tone::Quiet, format!(" {about}")).wrap(width);
        if whole.len() == 1 { whole } else { fields::labelled(&name, 1, width, Tone::Quiet.of(about).wrap(width - 1)) }
    };
    let rows: Vec<Row> =
        [me].into_iter().chain(state.actors.iter().filter(|actor| actor.name != me.name)).flat_map(actor).collect();
    // One key scrolls both lists, and the shorter must not hold the longer back.
    let along = Scroll::default();
    along.by(state.scroll.at().cast_signed());
    canvas.scrolled(inside, &rows, &along);
    let actors = rows.len();

    let inside = canvas.panel(right, Panel { corner: Tone::Quiet.of("UTC"), ..Panel::titled("Activity") });
    let entry = |line: &Activity| {
        Entry::new(
            line.at.format("%b %d %H:%M"),
            Tone::Strong.of(&line.actor).and(Tone::Plain, format!(" {}", line.summary)),
        )
    };
    let mut rows = fields::indented(&state.activity.iter().map(entry).collect::<Vec<_>>(), 14, inside.width.into());
    rows.extend(rows.is_empty().then(|| Tone::Quiet.of("Nothing has been changed yet.").fit(inside.width.into())));
    rows.resize(rows.len().max(actors), Row::default());
    canvas.scrolled(inside, &rows, &state.scroll);
    canvas.clicks.push((bottom, Click::Detail));
}
