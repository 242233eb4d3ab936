//! Turns the manifest's `[judge]` into what answers. Beside `domain/config/judge.rs`, only this file knows the kinds.

use std::sync::Arc;

use crate::domain::config::judge::JudgeConfig;
use crate::engine::handle::Core;
use crate::judge::Judge;
use crate::judge::systemone::SystemOne;

/// The two ways of getting answers. They stay apart because one leases a cell for each paid request, and the other a
/// whole column for each batch.
pub enum Answerer<'a> {
    Judge(Arc<dyn Judge>),
    Learner { encoder: &'a str },
}

impl Core {
    pub(in crate::engine) fn answerer<'a>(&self, config: &'a JudgeConfig) -> Answerer<'a> {
        #[cfg(test)]
        if let Some(judge) = &self.options.judge {
            return Answerer::Judge(judge.clone());
        }
        match config {
            JudgeConfig::Local { encoder } => Answerer::Learner { encoder },
            JudgeConfig::Hosted(hosted) => Answerer::Judge(Arc::new(SystemOne((**hosted).clone()))),
        }
    }
}
