//! What an agent cannot do or see, with the guardrail on or off.

use loupe::admin::ListActivity;
use loupe::columns::{CellChoice, ReviewCell};
use loupe::guardrail::{AddTask, AnswerCard, Guard, ShowCard};
use loupe::tables::{DropTable, RemoveField, RenameTable};
use loupe::types::{Access, ActorKind, Mandate, RowId};
use loupe::{Identity, Session};

use crate::support::guarded::{held, verdict};
use crate::support::judge::Judge;
use crate::support::*;

/// The judge lets every action pass.
fn with_column(guardrail: &str, advisory: bool) -> (Desk, Session, Judge) {
    let judge = Judge::start(|_, _| verdict(0.99, 0, 0.99));
    let desk = Desk::new(&judge.manifest());
    desk.set("guardrail", guardrail);
    desk.import("t.csv", "text\nbilling\ncards\n").unwrap();
    desk.add_column(choice(&["billing", "cards"]), advisory);
    let token = desk.token("bot", ActorKind::Agent, &[], Access::Schema);
    let task_id = Some(desk.run(AddTask { agent: "bot".into(), title: "Tidy up".into(), description: None }).id);
    let bot = desk.engine.session(Identity::Token(token)).under(Mandate { task_id, confirmation_id: None });
    (desk, bot, judge)
}

fn set_value(desk: &Desk, row: i64) {
    let choice = CellChoice::Change("cards".into());
    desk.run(ReviewCell { table: "t".into(), field: "team".into(), row_id: RowId(row), choice, seen: None });
}

fn remove() -> RemoveField {
    RemoveField { table: "t".into(), field: "team".into() }
}

#[test]
fn ending_an_advisory_rule_by_way_of_its_field_or_table_takes_a_card() {
    for guardrail in ["off", "on"] {
        let (desk, bot, _judge) = with_column(guardrail, true);
        let rename = RenameTable { table: "t".into(), name: "old".into() };
        for id in [held(bot.run(remove())), held(bot.run(DropTable { table: "t".into() })), held(bot.run(rename))] {
            assert!(desk.run(ShowCard { id }).why.contains("the advisory rule of 'team'"));
        }
    }
}

#[test]
fn erasing_peoples_values_takes_a_card_that_covers_only_those_it_named() {
    for guardrail in ["off", "on"] {
        let (desk, bot, _judge) = with_column(guardrail, false);
        set_value(&desk, 1);
        held(bot.run(DropTable { table: "t".into() }));
        desk.run(AnswerCard { id: held(bot.run(remove())), allow: true, ..Default::default() });
        set_value(&desk, 2);
        let id = held(bot.run(remove()));
        assert!(
            desk.run(AnswerCard { id, allow: true, ..Default::default() }).why.contains("2 values that people set")
        );
        bot.run(remove()).unwrap();
    }
}

#[test]
fn a_column_that_no_person_has_touched_is_removed_with_no_card() {
    for guardrail in ["off", "on"] {
        let (_desk, bot, _judge) = with_column(guardrail, false);
        bot.run(remove()).unwrap();
    }
}

#[test]
fn an_agents_activity_feed_has_its_own_cards_only() {
    let desk = Desk::new("");
    let [bot, other] = ["bot", "other"].map(|name| desk.actor(name, ActorKind::Agent, &[]));
    for (agent, name) in [(&bot, "own action"), (&other, "secret of bot: plan")] {
        let id = agent.run(Guard { name: name.into(), ..Default::default() }).unwrap().confirmation_id.unwrap();
        desk.run(AnswerCard { id, allow: true, ..Default::default() });
    }
    let lines = |session: &Session, text: &str| {
        session.run(ListActivity::default()).unwrap().items.iter().filter(|line| line.summary.contains(text)).count()
    };
    assert_eq!(lines(&bot, "secret"), 0);
    assert_eq!(lines(&bot, "own action"), 2);
    assert_eq!(lines(&desk.owner, "secret"), 2);
}
