//! Taking a text out of a proposal, or all of its text. Its grade, its times and its people stay, so no count changes.

use super::proposal::Proposal;
use crate::domain::json::Json;
use crate::domain::team::eraser::{Eraser, MARK};

const NOT_TO_ACT_ON: &str = "Its input has been erased, so it must not be acted on.";

impl Proposal {
    /// Whether the copy is in what would run, and not only around it.
    pub fn runs_with_copy(&self, eraser: &Eraser) -> bool {
        let inputs = [Some(&self.proposed), self.subject.as_ref(), self.state.edited.as_ref()];
        inputs.into_iter().flatten().any(|input| eraser.json(input) != *input)
    }

    pub fn erase_copies(&mut self, eraser: &Eraser) {
        if self.runs_with_copy(eraser) {
            self.withhold();
        }
        self.key.take_if(|key| eraser.finds(key));
        self.rewrite(&|value| eraser.json(value), &|text| eraser.text(text));
    }

    pub fn erase(&mut self) {
        self.withhold();
        self.rewrite(&|value| if value.is_null() { Json::Null } else { MARK.into() }, &|_| MARK.into());
        (self.key, self.subject, self.reasoning, self.context, self.trace) = (None, None, None, None, None);
        self.is_erased = true;
    }

    /// Its proposer may not have read the verdict yet.
    fn withhold(&mut self) {
        if self.waive_acknowledgement() {
            self.warn(NOT_TO_ACT_ON);
        }
    }

    fn rewrite(&mut self, json: &dyn Fn(&Json) -> Json, text: &dyn Fn(&str) -> String) {
        let state = &mut self.state;
        let (marked_input, marked_reason) =
            state.marked_wrong.as_mut().map(|it| (&mut it.input, &mut it.reason)).unzip();
        let values = [&mut self.subject, &mut self.context, &mut self.trace, &mut state.edited, &mut state.final_input];
        let values = values.into_iter().chain([&mut state.actual, &mut state.output]).chain(marked_input);
        let votes = state.teamwork.votes.iter_mut().map(|vote| &mut vote.edit);
        values.chain(votes).flatten().chain([&mut self.proposed]).for_each(|value| *value = json(value));
        let texts = [&mut self.reasoning, &mut state.reason, &mut state.error, &mut state.notes, &mut state.ack_error];
        texts.into_iter().chain(marked_reason).flatten().for_each(|it| *it = text(it));
    }
}
