//! The Cards screen: what only a person can settle, one at a time. Today that is interrupted items.

use ratatui::layout::Rect;

use super::app::App;
use super::effects::{Lane, Part};
use super::items::{self, ItemList};
use super::keys::{Action, Offer};
use super::paint::{Canvas, Panel, Tone};
use crate::domain::item::Item;
use crate::domain::proposal::Status;
use crate::engine::Operation;
use crate::engine::queue::{ListItems, MarkDone, Rerun};

#[derive(Default)]
pub struct State {
    pub list: ItemList,
}

pub fn settle(app: &mut App) {
    let job = app.cards.list.fetch(ListItems { status: Some(Status::Interrupted), ..ListItems::default() });
    app.load(Part::Cards, job, |app, fetched| {
        let list = &mut app.cards.list;
        if !list.take(fetched) {
            app.loads.refresh(Part::Cards);
        }
        list.go_to(list.current.or(list.next(|_| true)));
    });
}

fn card(app: &App) -> Option<&Item> {
    app.cards.list.item().filter(|item| item.status == Status::Interrupted)
}

pub fn offers(app: &App) -> Vec<Offer> {
    match card(app) {
        Some(_) => vec![
            (Action::Approve, "run again"),
            (Action::MarkDone, "mark done"),
            (Action::Open, "zoom"),
            (Action::Raw, "raw"),
        ],
        None => vec![(Action::Quit, "quit")],
    }
}

pub fn act(app: &mut App, action: Action) {
    if app.cards.list.browse(action, app.drawn.page) || !matches!(action, Action::Approve | Action::MarkDone) {
        return;
    }
    let Some((id, name)) = card(app).map(|item| (item.id, items::title(app, item))).filter(|_| app.may_decide()) else {
        return;
    };
    if action == Action::Approve {
        let question = format!("{name} may have taken effect already. If it has, running it again could do it twice.");
        app.confirm("Run it again", question, "run again", move |app| send(app, Rerun { id }, name));
    } else {
        let question = format!("This records that {name} did take effect, and runs nothing.");
        app.confirm("Mark it done", question, "mark done", move |app| send(app, MarkDone { id }, name));
    }
}

fn send(app: &mut App, answer: impl Operation<Reply = Item> + Send + 'static, name: String) {
    app.tell(format!("Working on {name}…"));
    app.ask(
        Lane::Slow,
        |session| session.run(answer),
        move |app, result| match result {
            Ok(_) => app.tell(Tone::Good.of("✓ Done: ").and(Tone::Plain, name)),
            Err(error) => app.complain(format!("{name}: {}", error.message)),
        },
    );
}

pub fn draw(app: &App, canvas: &mut Canvas, area: Rect) {
    let why = "If a method is cut off while it runs, nobody knows whether it took effect. It then waits here for a \
               person to run it again or mark it done.";
    items::draw(
        app,
        canvas,
        area,
        &app.cards.list,
        Panel::titled("Cards"),
        false,
        &[Tone::Strong.of("No card is waiting."), why.into()],
    );
}
