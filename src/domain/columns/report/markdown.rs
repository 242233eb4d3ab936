//! The report as Markdown.

use super::Report;
use crate::domain::assurance::{Proof, ProofKind};
use crate::domain::text::words::{fine_percent, thousands};

/// Text that no Markdown reader takes for markup.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    let mut letters = text.chars().peekable();
    let mut before = ' ';
    while let Some(letter) = letters.next() {
        // Within a word, as in many an option's name, an underscore means nothing.
        let is_inner = before.is_alphanumeric() && letters.peek().is_some_and(|next| next.is_alphanumeric());
        if "\\`*[]<>|#&~$".contains(letter) || (letter == '_' && !is_inner) {
            escaped.push('\\');
        }
        escaped.push(if letter.is_control() { ' ' } else { letter });
        before = letter;
    }
    escaped
}

fn table(headings: &[String], rows: impl Iterator<Item = Vec<String>>) -> String {
    let line = |cells: &[String]| format!("| {} |", cells.iter().map(|it| plain(it)).collect::<Vec<_>>().join(" | "));
    let rule = format!("|{}", "---|".repeat(headings.len()));
    [line(headings), rule].into_iter().chain(rows.map(|row| line(&row))).collect::<Vec<_>>().join("\n")
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

fn attempt(proof: &Proof) -> Vec<String> {
    let aim = match proof.kind {
        ProofKind::Finish => "finishing early".into(),
        ProofKind::Batch => format!("{}, of unproven cells", proof.aim().name()),
        ProofKind::Set => proof.aim().name(),
    };
    let result = match (proof.interval, &proof.why) {
        (_, Some(why)) => format!("{}. {why}", proof.state),
        (Some(interval), _) => format!("written with no proof, {} wrong (95% interval)", interval.words()),
        _ => proof.state.to_string(),
    };
    vec![aim, thousands(proof.trial.size), proof.sample_words(), result]
}

impl Report {
    /// The whole report as a document.
    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {} in {}", plain(&self.field), plain(&self.table)), self.facts()];
        parts.extend(self.warnings.iter().map(|warning| format!("**Warning.** {}", plain(&warning.message))));
        parts.extend(["## Cells".into(), self.cells(), "## Checks".into()]);
        parts.push(match self.checks.is_empty() {
            true => "No spot checks have been drawn.".into(),
            false => table(&owned(&["Test", "Answers", "Spot checks", "Result"]), self.checks.iter().map(attempt)),
        });
        parts.extend(["## Share of each option".into(), self.share_table()]);
        parts.push(
            "Each interval holds the true share with 95% confidence, wherever the checks stopped. Values that people \
             or files gave count as right. Cells that are empty, or that no check could be drawn from, count as unknown."
                .into(),
        );
        parts.extend(["## Precision and recall".into(), self.model_table()]);
        parts.extend(["## Methods".into(), plain(&self.methods)]);
        parts.join("\n\n") + "\n"
    }

    fn facts(&self) -> String {
        let standing = &self.standing;
        let facts = [
            ("Question", Some(self.question.text().to_owned())),
            ("Read from", Some(self.source_fields.join(", "))),
            ("Judges", Some(self.judges.join("; ")).filter(|judges| !judges.is_empty())),
            ("Goal", Some(standing.promise.clone().unwrap_or("None. Nothing is promised.".into()))),
            ("Result", standing.words(self.counts)),
            ("Estimate", standing.stop_words()),
        ];
        let line = |(name, text): (&str, Option<String>)| Some(format!("- **{name}:** {}", plain(&text?)));
        facts.into_iter().filter_map(line).collect::<Vec<_>>().join("\n")
    }

    fn cells(&self) -> String {
        let counts = self.counts;
        let empty = [("waiting for review", counts.review), ("not answered", counts.pending + counts.error)];
        let parts = self.standing.how.parts().chain(empty.into_iter().filter(|(_, cells)| *cells > 0));
        let row = |(name, cells): (&str, u64)| {
            vec![name.to_owned(), thousands(cells), fine_percent(cells as f64 / counts.total() as f64)]
        };
        table(&owned(&["How", "Cells", "Share"]), parts.map(row))
    }

    fn share_table(&self) -> String {
        let rows = self.shares.iter().map(|it| {
            let (low, high) = ((it.interval[0] * 1e3 + 1e-9).floor() / 1e3, (it.interval[1] * 1e3 - 1e-9).ceil() / 1e3);
            let interval = format!("{} to {}", fine_percent(low), fine_percent(high.max(low)));
            vec![it.option.clone(), thousands(it.rows), fine_percent(it.share), interval]
        });
        table(&owned(&["Option", "Rows", "Share", "95% interval"]), rows)
    }

    fn model_table(&self) -> String {
        let Some(own) = self.models.first().filter(|_| self.sample > 0) else {
            return "Nobody has decided a suggestion by itself yet.".into();
        };
        let shown = |share: Option<f64>| share.map_or("none".into(), fine_percent);
        let mut headings = owned(&["Option", "Decided"]);
        headings.extend(
            self.models.iter().flat_map(|it| ["precision", "recall"].map(|name| format!("{} {name}", it.model))),
        );
        let rows = own.options.iter().enumerate().map(|(i, first)| {
            let figures = self.models.iter().flat_map(|it| [it.options[i].precision, it.options[i].recall]);
            [first.option.clone(), thousands(first.sample)].into_iter().chain(figures.map(shown)).collect()
        });
        let overall: Vec<String> =
            self.models.iter().map(|it| format!("{} {}", it.model, shown(it.accuracy))).collect();
        let source = format!(
            "These are estimates for the suggestions, before anyone corrected them, from {} cells that people decided. \
             A spot check is weighted by its chance of being drawn. Right overall: {}.",
            thousands(self.sample),
            plain(&overall.join(", "))
        );
        let bias = self.bias.as_ref().map(|bias| format!("\n\n**The sample is biased.** {}", plain(bias)));
        format!("{source}{}\n\n{}", bias.unwrap_or_default(), table(&headings, rows))
    }
}
