//! Changing whom the item under the cursor is for, its priority or its due time.

use super::decide;
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::paint::Tone;
use crate::console::widgets::{Choice, Picker};
use crate::domain::actor::{Actor, Need};
use crate::domain::queue::item::Item;
use crate::domain::team::rule::Priority;
use crate::engine::Operation;
use crate::engine::admin::ListActors;
use crate::engine::queue::Assign;

pub fn open(app: &mut App) {
    let Some(item) = decide::open_item(app, Assign::ABOUT.doing) else { return };
    app.ask(
        Lane::Read,
        |session| session.run(ListActors::default()),
        move |app, actors| match actors {
            Ok(actors) => choose(app, &item, actors.items),
            Err(error) => app.fail(&error),
        },
    );
}

fn choose(app: &mut App, item: &Item, actors: Vec<Actor>) {
    let (blank, me) = (Assign { id: item.id, ..Assign::default() }, app.workspace.actor.name.clone());
    let is_colleague =
        |it: &Actor| it.name != me && it.check(Need::Reviewer, "").is_ok() && it.sees_method(&item.method_id);
    let colleagues = actors.into_iter().filter(is_colleague).map(|actor| (format!("for {}", actor.name), actor.name));
    let people =
        [("for me".into(), me.clone())].into_iter().chain(colleagues).chain([("for anyone".into(), "none".into())]);
    let people = people.map(|(label, name)| (label, Assign { assignee: Some(name), ..blank.clone() }));
    let priorities = Priority::ALL
        .iter()
        .rev()
        .map(|it| (format!("{it} priority"), Assign { priority: Some(*it), ..blank.clone() }));
    let (labels, changes): (Vec<String>, Vec<Assign>) = people.chain(priorities).unzip();
    let choices = labels.iter().map(|label| Choice::new(label, "")).chain([Choice::new("due…", "")]).collect();
    // Someone who has a scope is not shown their colleagues, and types a name.
    let picker = Picker::new(choices, true).adding("assign it to");
    app.pick("Assign", picker, move |app, (i, typed)| match changes.get(i) {
        Some(change) => send(app, change.clone()),
        None if i > changes.len() => send(app, Assign { assignee: Some(typed), ..blank }),
        None => {
            let hint = "A time from now such as 4h, a date such as 2026-12-31, or none.";
            app.prompt("Due", hint, "set", "", move |app, due| send(app, Assign { due: Some(due), ..blank }))
        }
    });
}

fn send(app: &mut App, change: Assign) {
    app.perform(Part::Queue, change, |app, item| {
        let now = item.wanted(Some(&app.workspace.actor.name)).unwrap_or("It is for anyone.".into());
        app.tell(Tone::Good.of("✓ ").and(Tone::Plain, now));
    });
}
