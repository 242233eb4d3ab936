//! The report as a paragraph for a paper.

use super::Report;
use crate::domain::assurance::Goal;
use crate::domain::columns::standing::Stage;
use crate::domain::text::words::{self, count, fine_percent, thousands};

impl Report {
    pub(crate) fn methods_paragraph(&self) -> String {
        let (how, standing) = (self.standing.how, &self.standing);
        let options = match self.question.options().len() as u64 {
            tags if self.question.is_tags() => format!("any of {}; a row is wrong if any tag is", count(tags, "tag")),
            options => count(options, "option"),
        };
        let mut sentences = vec![format!(
            "We coded {} on '{}' ({options}) with loupe {}, from {}.",
            count(self.counts.total(), "row"),
            self.field,
            env!("CARGO_PKG_VERSION"),
            words::some_of(&self.source_fields)
        )];
        if !self.judges.is_empty() {
            sentences.push(format!("Suggestions came from {}.", self.judges.join(" and ")));
        }
        sentences.push(format!(
            "People decided {} one at a time, {} of them as randomly drawn checks with the suggestion hidden.",
            count(how.one_by_one(), "row"),
            thousands(how.spot_check)
        ));
        let shown = standing.restated.as_ref().or(standing.goal.as_ref());
        if let Some(goal) = shown.filter(|_| how.resting_on_proof() > 0) {
            let claim = match goal {
                Goal::MaxError { share } => {
                    format!("at most {} of the answers in the checked sets were wrong", fine_percent(*share))
                }
                Goal::Accuracy { share } => format!("at least {} of all those rows are right", fine_percent(*share)),
                Goal::Recall { option, share } => {
                    format!("at least {} of those that belong to '{option}' were given it", fine_percent(*share))
                }
            };
            sentences.push(format!(
                "Another {} took the suggestion with no review, after a sequential test on checks drawn without \
                 replacement showed with 95% confidence that {claim}, taking people's decisions as right.",
                thousands(how.resting_on_proof())
            ));
        }
        let interval = standing.proof.as_ref().and_then(|proof| proof.interval);
        if let Some(interval) = interval.filter(|_| standing.stage == Stage::Finished) {
            sentences.push(format!(
                "Review was stopped early, and {} took the suggestion with no proof; an anytime-valid 95% interval \
                 puts the share of them that is wrong at {}.",
                count(interval.answers, "row"),
                interval.words()
            ));
        }
        if let Some(apart) = how.apart(true) {
            sentences.push(format!("No proof covers the following cells: {apart}."));
        }
        let empty = self.counts.pending + self.counts.review + self.counts.error;
        if empty > 0 {
            sentences.push(format!("No value has been decided yet for {}.", count(empty, "row")));
        }
        sentences.push(
            "Intervals for the options' shares come from anytime-valid bounds on the rows wrongly in and wrongly out."
                .into(),
        );
        sentences.join(" ")
    }
}
