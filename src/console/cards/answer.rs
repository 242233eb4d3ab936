//! Answering a card. Whatever lets something run takes a confirmation whose default is no.

use super::Entry;
use crate::console::app::App;
use crate::console::effects::{Lane, Part};
use crate::console::items;
use crate::console::keys::Action;
use crate::console::paint::Tone;
use crate::console::undo::Step;
use crate::domain::guardrail::card::{Card, CardKind, CardStatus};
use crate::domain::queue::item::Item;
use crate::domain::queue::proposal::Status;

use crate::engine::Operation;
use crate::engine::guardrail::{AnswerCard, CloseCard};
use crate::engine::queue::{MarkDone, Rerun};

pub fn act(app: &mut App, action: Action) {
    match (app.cards.entry().cloned(), action) {
        (Some(Entry::Card(card)), Action::Approve | Action::AllowRepeats | Action::Refuse | Action::Dismiss) => {
            answer(app, card, action)
        }
        (Some(Entry::Item(item)), Action::Approve | Action::MarkDone) if item.status == Status::Interrupted => {
            recover(app, item, action)
        }
        (Some(Entry::Item(item)), Action::MarkDone) if !app.cards.is_ghost && app.may_decide() => {
            let seen = MarkDone { id: item.id };
            app.cards.remove(&Entry::Item(item));
            app.perform(Part::Cards, seen, |app, item| {
                app.tell(format!("Item {} stays in the queue's history.", item.id))
            });
        }
        _ => {}
    }
}

fn answer(app: &mut App, card: Box<Card>, action: Action) {
    let is_open = card.status == CardStatus::Pending || (action == Action::Dismiss && card.allows(app.now));
    match if app.workspace.answers_cards {
        Ok(())
    } else {
        app.workspace.actor.check(AnswerCard::ABOUT.need, AnswerCard::ABOUT.doing)
    } {
        Err(refusal) => return app.fail(&refusal),
        Ok(()) if !is_open => return app.complain(format!("This card waits no more. {}", card.standing(app.now))),
        Ok(()) if !app.may_decide() => return,
        Ok(()) => {}
    }
    let (id, agent) = (card.id, card.agent.clone());
    let reply = move |allow, reason, repeats| AnswerCard { id, allow, reason, repeats };
    match action {
        Action::Approve => {
            let question = card.allowance(false);
            app.confirm("Allow once", question, "allow once", move |app| send(app, card, reply(true, None, false)))
        }
        Action::AllowRepeats if card.kind == CardKind::Outside => {
            let question = card.allowance(true);
            app.confirm("Allow for 8 hours", question, "allow", move |app| send(app, card, reply(true, None, true)))
        }
        Action::AllowRepeats => app.complain("Only an action outside loupe can be allowed for 8 hours."),
        Action::Refuse => {
            let hint = format!("A reason, if you like. {agent} receives it.");
            app.prompt("Don't allow", &hint, "refuse", "", move |app, reason| {
                send(app, card, reply(false, Some(reason), false))
            })
        }
        _ => {
            let question = format!("{agent} may not {}. If it asks again, it gets a new card.", card.action());
            app.confirm("Close the card", question, "close", move |app| send(app, card, CloseCard { id }))
        }
    }
}

fn send(app: &mut App, card: Box<Card>, answer: impl Operation<Reply = Card> + Send + 'static) {
    app.cards.remove(&Entry::Card(card));
    app.perform(Part::Cards, answer, |app, card| {
        let [history, close] = [Action::History, Action::Dismiss].map(|action| app.key_of(action));
        let way_back = format!("Until the action has run, {history} and then {close} take an allowed card back.");
        app.undo.steps.push(Step::Final(format!("An answer to a card cannot be undone. {way_back}")));
        app.tell(Tone::Good.of(format!("✓ Card {}: ", card.id)).and(Tone::Plain, card.standing(app.now)))
    });
}

fn recover(app: &mut App, item: Box<Item>, action: Action) {
    if !app.may_decide() {
        return;
    }
    let (id, name) = (item.id, items::title(app, &item));
    if action == Action::Approve {
        let question = format!("{name} may have taken effect already. If it has, running it again could do it twice.");
        app.confirm("Run it again", question, "run again", move |app| work_on(app, Rerun { id }, name));
    } else {
        let question = format!("This records that {name} did take effect, and runs nothing.");
        app.confirm("Mark it done", question, "mark done", move |app| work_on(app, MarkDone { id }, name));
    }
}

fn work_on(app: &mut App, answer: impl Operation<Reply = Item> + Send + 'static, name: String) {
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
