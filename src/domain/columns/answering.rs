//! Who answers a column: an outside judge, the built-in learner, or the learner on top of outside answers.

use super::standing::Gate;
use crate::domain::config::judge::{JudgeConfig, NO_ENCODER};
use crate::domain::config::manifest::Manifest;
use crate::domain::error::Result;
use crate::domain::tables::table::AiColumn;

#[derive(Clone, Debug, PartialEq)]
pub struct Answering {
    /// The judge that gets a request for each row, if there is one.
    pub asked: Option<JudgeConfig>,
    /// The encoder of the built-in learner, if that makes the suggestions.
    pub encoder: Option<String>,
    /// Whether reviews change the suggestions.
    pub learns: bool,
    /// Whether the learner is given outside answers: the asked judge's, or those in the column's `predictions`.
    pub has_outside_answers: bool,
}

impl Answering {
    /// It fails if the manifest lacks the column's judge.
    pub fn of(column: &AiColumn, manifest: &Manifest) -> Result<Self> {
        let judge = column.has_judge().then(|| manifest.judge_named(column.judge.as_deref())).transpose()?;
        let own_encoder = judge.and_then(JudgeConfig::encoder);
        let asked = judge.filter(|_| own_encoder.is_none()).cloned();
        let has_outside_answers = asked.is_some() || !column.predictions.is_empty();
        let has_goal = Gate::of(column, manifest).goal().is_some();
        let learns = !has_outside_answers || (has_goal && !column.predates_learning);
        if asked.is_some() && !learns {
            return Ok(Self { asked, encoder: None, learns, has_outside_answers: false });
        }
        // A workspace that declares no built-in judge has not asked for an encoder to be fetched.
        let encoder = own_encoder.or_else(|| manifest.all_judges().find_map(|(_, judge)| judge.encoder()));
        Ok(Self { asked, encoder: Some(encoder.unwrap_or(NO_ENCODER).into()), learns, has_outside_answers })
    }

    /// What its proofs belong to.
    pub fn identity(&self) -> String {
        self.asked.as_ref().map(JudgeConfig::identity).or(self.encoder.clone()).unwrap_or_default()
    }
}
