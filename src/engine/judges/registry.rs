//! Turns a judge of the manifest's into what answers. Beside `domain/config/judge.rs`, only this file knows the kinds.

use std::sync::Arc;

use crate::domain::config::judge::JudgeConfig;
use crate::engine::handle::Core;
use crate::judge::Judge;
use crate::judge::by_tag::ByTag;
use crate::judge::chat::ChatJudge;
use crate::judge::hosted::{DECISIONS, Hosted, SYSTEM_ONE};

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
            JudgeConfig::Hosted(hosted) => {
                let protocol = if config.speaks_systemone() { SYSTEM_ONE } else { DECISIONS };
                Answerer::Judge(Arc::new(ByTag(Hosted((**hosted).clone(), protocol))))
            }
            JudgeConfig::Chat(model) => Answerer::Judge(Arc::new(ByTag(ChatJudge {
                model: (**model).clone(),
                dialects: self.dialects.clone(),
            }))),
        }
    }
}
