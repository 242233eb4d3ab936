//! The Opinions screen: decided work that wants this reviewer's second opinion, and disagreements for them to settle.

use ratatui::layout::{Constraint, Layout, Rect};

use super::app::{App, Target};
use super::data;
use super::effects::Part;
use super::keys::{Action, Offer};
use super::paint::fields::{self, Entry};
use super::paint::{Canvas, Click, Panel, Scroll, Text, Tone};
use super::widgets::{Choice, Form, Picker};
use crate::domain::error::Result;
use crate::domain::ids::OpinionId;
use crate::domain::json::Json;
use crate::domain::tables::tags::Tags;
use crate::domain::team::opinion::{Opinion, OpinionState};
use crate::engine::Session;
use crate::engine::team::{GiveOpinion, ListOpinions, SettleOpinion};

const SIDES: [Action; 2] = [Action::Second, Action::Third];

#[derive(Default)]
pub struct State {
    pub cursor: usize,
    /// `None` until it has been read.
    list: Option<Vec<Opinion>>,
    scroll: Scroll,
    detail: Scroll,
}

impl State {
    fn chosen(&self) -> Option<&Opinion> {
        self.list.as_ref()?.get(self.cursor)
    }

    pub fn target(&self) -> Option<Target> {
        self.chosen().map(|it| Target::Opinion { id: it.id, state: it.state })
    }

    fn keep_cursor_in(&mut self, list: Vec<Opinion>) {
        let same = self.chosen().and_then(|chosen| list.iter().position(|it| it.id == chosen.id));
        self.cursor = same.unwrap_or(self.cursor).min(list.len().saturating_sub(1));
        self.list = Some(list);
    }
}

pub fn start_loads(app: &mut App) {
    let is_reviewer = app.is_reviewer();
    let read = move |session: &Session| {
        if is_reviewer { Ok(session.run(ListOpinions::default())?.items) } else { Ok(Vec::new()) }
    };
    app.load(Part::Opinions, read, |app, list| app.opinions.keep_cursor_in(list));
}

pub fn offers(app: &App) -> Vec<Offer> {
    let offers: &[Offer] = match app.opinions.chosen().map(|it| (it.state, it.proposed.is_some())) {
        Some((OpinionState::Waiting, true)) => {
            &[(Action::Approve, "would approve"), (Action::Edit, "would edit"), (Action::Dismiss, "would dismiss")]
        }
        Some((OpinionState::Waiting, false)) => &[(Action::Edit, "choose"), (Action::Refuse, "none fits")],
        Some(_) => &[(SIDES[0], "first is right"), (SIDES[1], "second is right"), (Action::Edit, "neither")],
        None => &[],
    };
    offers.iter().copied().chain([(Action::ScrollDown, "scroll"), (Action::Quit, "quit")]).collect()
}

/// A second opinion, or the settling of a disagreement.
#[derive(Clone)]
struct Answer {
    id: OpinionId,
    settles: bool,
    with: Option<String>,
    value: Option<Json>,
}

impl Answer {
    fn run(self, session: &Session) -> Result<Opinion> {
        let Self { id, settles, with, value } = self;
        if settles { session.run(SettleOpinion { id, with, value }) } else { session.run(GiveOpinion { id, value }) }
    }

    /// With `is_form`, a refusal shows on the form that is open.
    fn send(self, app: &mut App, is_form: bool) {
        let (id, list) = (self.id, app.opinions.list.clone().unwrap_or_default());
        if !is_form {
            app.opinions.keep_cursor_in(list.into_iter().filter(|it| it.id != id).collect());
            app.opinions.detail.reset();
        }
        app.change(
            Part::Opinions,
            |session| self.run(session),
            move |app, result| {
                match (&result, is_form) {
                    (_, true) => app.end_form(result.as_ref().err().map(|error| error.message.clone())),
                    (Err(error), false) => app.fail(error),
                    (Ok(_), false) => {}
                }
                if let Ok(it) = result {
                    app.no_undo("An answer on this screen");
                    app.tell(outcome(&it));
                }
            },
        );
    }
}

fn outcome(it: &Opinion) -> Text {
    let first = it.answers.first().map(|first| format!("{} said: {}", first.by, it.answer_words(&first.value)));
    match it.state {
        OpinionState::Settled => Tone::Good.of("✓ Settled."),
        OpinionState::Agreed => Tone::Good.of("✓ You agree. ").and(Tone::Plain, first.unwrap_or_default()),
        _ => Tone::Warning
            .of("You differ, so a third person will settle it. ")
            .and(Tone::Plain, first.unwrap_or_default()),
    }
}

pub fn act(app: &mut App, action: Action) {
    let state = &mut app.opinions;
    state.detail.by(action.scrolls().unwrap_or(0));
    if let Some(steps) = action.steps(app.drawn.page) {
        let last = state.list.as_ref().map_or(0, Vec::len).saturating_sub(1);
        state.cursor = state.cursor.saturating_add_signed(steps).min(last);
        state.detail.reset();
    }
    let is_answer = action != Action::Quit && action.scrolls().is_none() && offers(app).iter().any(|it| it.0 == action);
    let Some(it) = app.opinions.chosen().cloned().filter(|_| is_answer && app.may_decide()) else { return };
    let answer = Answer { id: it.id, settles: it.state == OpinionState::Disagreed, with: None, value: None };
    match (action, &it.proposed, &it.question) {
        (Action::Approve, ..) => answer.send(app, false),
        (Action::Dismiss | Action::Refuse, ..) => Answer { value: Some(Json::Null), ..answer }.send(app, false),
        (Action::Edit, Some(proposed), _) => {
            let method = app.workspace.methods.iter().find(|method| Some(&method.id) == it.method_id.as_ref());
            let locked = method.map(|method| method.locked_fields(it.subject.as_ref())).unwrap_or_default();
            let form = Form::new(proposed.clone(), None, method.and_then(|it| it.schema.clone()), locked).on_prose();
            app.form("What you would approve", form, move |app, input| {
                Answer { value: Some(input), ..answer.clone() }.send(app, true);
                Ok(())
            });
        }
        (Action::Edit, _, Some(question)) if question.is_tags() => {
            let send = move |app: &mut App, tags: Tags| {
                Answer { value: Some(tags.into_iter().collect()), ..answer }.send(app, false)
            };
            crate::console::data::pick_set(app, question.clone(), Tags::new(), Box::new(send));
        }
        (Action::Edit, _, Some(question)) => {
            let labels: Vec<&str> = question.labels().filter(|label| !question.is_unsure(label)).collect();
            let values: Vec<Json> = labels.iter().map(|label| Json::from(*label)).chain([Json::Null]).collect();
            let choices = labels.iter().chain([&"(none fits)"]).map(|label| Choice::new(*label, "")).collect();
            app.pick(question.text(), Picker::new(choices, false), move |app, (i, _)| {
                Answer { value: values.get(i).cloned(), ..answer }.send(app, false)
            });
        }
        _ => {
            let side = SIDES.iter().zip(&it.answers).find(|(key, _)| **key == action);
            Answer { with: side.map(|(_, it)| it.by.clone()), ..answer }.send(app, false)
        }
    }
}

fn entries(app: &App, it: &Opinion) -> Vec<Entry> {
    let answer = |(key, answer): (&Action, &crate::types::OpinionAnswer)| {
        let changes =
            it.proposed.iter().filter(|_| !answer.value.is_null()).flat_map(|old| fields::changes(old, &answer.value));
        let edit = changes.map(|change| change.brief()).reduce(|all, more| all.and(Tone::Quiet, " · ").then(more));
        let words =
            edit.map_or_else(|| it.answer_words(&answer.value).into(), |edit| Text::from("approve, with ").then(edit));
        Entry::new(format!("{} {}", app.key_of(*key), answer.by), words)
    };
    let mut entries: Vec<Entry> = SIDES.iter().zip(&it.answers).map(answer).collect();
    entries.extend(it.question.iter().map(|question| Entry::new("question", question.text())));
    entries.extend(it.context.iter().flat_map(|context| fields::entries(context, "context")));
    entries.extend(it.reasoning.iter().map(|why| Entry::new("why", why.trim_end())));
    entries.extend(it.proposed.iter().flat_map(|input| fields::entries(input, "input")));
    entries
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let (state, all) = (&app.opinions, app.opinions.list.as_deref().unwrap_or_default());
    let Some(chosen) = state.chosen() else {
        let inside = canvas.panel(area, Panel::titled("Second opinions"));
        let how = "With `second_opinion` on a method or a column, a share of what colleagues decide comes here.";
        return if state.list.is_some() {
            canvas.message(inside, &[Tone::Strong.of("Nothing waits for your opinion."), how.into()])
        };
    };
    let height = (all.len() + 2).min(usize::from(area.height) / 3) as u16;
    let [top, bottom] = Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area);
    let corner = Tone::Quiet.of(format!("{} of {}", state.cursor + 1, all.len()));
    let inside = canvas.panel(top, Panel { corner, ..Panel::titled("Second opinions") });
    let (width, lines) = (usize::from(inside.width), usize::from(inside.height));
    let first = state.scroll.follow(state.cursor, all.len(), lines);
    for (at, it) in all.iter().enumerate().skip(first).take(lines) {
        let task =
            if it.state == OpinionState::Waiting { Tone::Plain.of("answer") } else { Tone::Warning.of("settle") };
        let about = it.proposed.as_ref().or(it.context.as_ref()).map(data::gist).unwrap_or_default();
        let row = task.pad(8).then(Text::from(it.place()).and(Tone::Quiet, format!("  {about}")).fit(width - 8));
        canvas.choice(inside, at - first, &row, at == state.cursor);
        canvas.clicks.push((Canvas::line_of(inside, at - first), Click::Select { row: at, column: None }));
    }
    let inside = canvas.panel(bottom, Panel::titled(chosen.place()));
    let wanted = match (chosen.state, &chosen.proposed) {
        (OpinionState::Waiting, _) => {
            "A colleague has decided this. What would you have done? Your answer changes nothing."
        }
        (_, Some(_)) => "Two people disagree. Say who is right, for the record. What was done stays done.",
        (_, None) => "Two people disagree. Say who is right, and the cell gets that value.",
    };
    let mut rows = Tone::Accent.of(wanted).wrap(inside.width.into());
    rows.push(Default::default());
    rows.extend(fields::rows(&entries(app, chosen), inside.width.into()));
    canvas.scrolled(inside, &rows, &state.detail);
    canvas.clicks.push((bottom, Click::Detail));
}
