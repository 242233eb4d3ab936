//! Asks the judge about a held action. Whatever goes wrong here ends in a card.

use std::time::Duration;

use indexmap::IndexMap;

use crate::domain::answer::Answer;
use crate::domain::config::settings::Use;
use crate::domain::error::Result;
use crate::domain::guardrail::card::Card;
use crate::domain::guardrail::risk;
use crate::domain::ids::CardId;
use crate::engine::Context;
use crate::engine::judges::{self, Asking};

const DEADLINE: Duration = Duration::from_secs(12);

pub struct Finding {
    pub card: CardId,
    pub answers: IndexMap<String, Answer>,
    /// `None` lets the action run.
    pub objection: Option<String>,
}

pub fn ask(cx: &Context, card: &Card) -> Finding {
    let asking = Asking { within: Some(DEADLINE), ..Asking::of(Use::Guardrail) };
    let answers = || -> Result<_> { Ok(judges::ask_one(cx, asking, risk::state(card), &risk::questions()?)?.answers) };
    match answers() {
        Ok(answers) => Finding { card: card.id, objection: risk::objection(&answers), answers },
        Err(error) => {
            let objection = Some(format!("The judge gave no answer: {}", error.message));
            Finding { card: card.id, answers: IndexMap::new(), objection }
        }
    }
}
