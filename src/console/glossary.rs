//! The terms that users meet. `?` explains those on the screen, and docs/glossary.md is made from the same table.

use ratatui::buffer::Buffer;

pub struct Term {
    pub name: &'static str,
    /// Other words that stand for it on a screen. The name and its plural in `s` need no entry.
    also: &'static [&'static str],
    pub meaning: &'static str,
}

const fn term(name: &'static str, also: &'static [&'static str], meaning: &'static str) -> Term {
    Term { name, also, meaning }
}

#[rustfmt::skip]
const TERMS: &[Term] = &[
    term("acceptance", &[], "The share of the cells reviewed one by one in which a person kept the suggestion. People mostly review the hard cells, so the judge does better on the whole table."),
    term("access", &["may edit rows", "may change tables", "may only read", "may only propose"], "What an actor may do: `propose` (only submit, and read its own items), `read`, `write` (rows and proposals) or `schema` (tables, fields and AI columns too)."),
    term("accuracy", &[], "The share of a finished column that is right. As a goal, it counts the rows that people reviewed one at a time as right."),
    term("actor", &[], "A person or an agent that loupe knows by name."),
    term("admin", &[], "A person who may change settings and actors, answer cards, and review."),
    term("advisory", &[], "An AI column whose every suggestion waits for a person."),
    term("agent", &[], "A program or a model that acts in loupe. It can propose, and can never approve."),
    term("agreement", &["agreed", "agrees"], "The share of graded proposals that matched what a person did."),
    term("AI column", &[], "A field that the judge fills by answering one question about each row."),
    term("alpha", &[], "Krippendorff's alpha: how far all reviewers agree beyond chance. 1 is full agreement, and 0 is chance."),
    term("app", &[], "A program of yours that may ask the judge only the questions that it has declared."),
    term("auto", &["runs by itself"], "The autonomy level at which a method's proposals run with no person."),
    term("auto-approval", &["auto-approve", "auto-approved", "auto-approves", "let through"], "Letting the proposals that people would approve unchanged run with no person, within an error budget."),
    term("automatic", &[], "A cell that was written with no review."),
    term("autonomy", &["people only", "people approve"], "How far a method's proposals go: `manual` (there are none), `shadow` (they are only graded), `approve` (a person decides) or `auto` (they run)."),
    term("back-test", &[], "A run of a candidate jewel or agent on past work, with the data as it was, compared with what was proposed at the time."),
    term("bound", &[], "The largest share of wrong answers that you allow in a certified set, its spot checks included. The share among its unchecked cells alone can be higher."),
    term("broken", &["broke"], "A case of a back-test in which the old proposal agreed with the person, and the candidate does not. A fixed case is the reverse."),
    term("card", &[], "An agent's risky action, held until an admin allows or refuses it."),
    term("certified", &[], "Spot checks have shown that a set of answers meets the goal, so loupe has written the rest of them."),
    term("confidence", &[], "How sure the judge is of an answer. It ranks answers, and is not the chance of being right."),
    term("control group", &["control"], "The part of an `auto` method's work that people still do, so that agreement can still be measured."),
    term("coverage", &[], "The share of people's runs of a method for which there was also a proposal."),
    term("edit rate", &[], "The share of approved proposals that a person changed first."),
    term("encoder", &[], "The small model with which the built-in judge turns a text into numbers. It runs on this machine."),
    term("error budget", &[], "How many wrong proposals may go through with no review: a share of all the proposer's proposals so far."),
    term("expired", &["expires"], "A proposal expires if nobody acts on it in time. It then does not run, and is not graded."),
    term("gate", &[], "The estimate, learned from people's decisions, of the chance that a person would change a proposal."),
    term("goal", &[], "What an AI column promises with 95% confidence: its accuracy, its recall of one option, or a bound on the error of what it writes."),
    term("graded", &[], "Compared with what a person did, and found to agree or to disagree."),
    term("guardrail", &[], "The check that holds agents' risky actions on cards."),
    term("held-out", &[], "Pairs that training never sees, so that they measure the trained model fairly."),
    term("interrupted", &[], "A method began, and loupe does not know how it ended. A person checks, then marks it done or runs it again."),
    term("interval", &[], "The range in which the true rate probably lies, with 95% confidence. It narrows as more is graded or checked."),
    term("item", &[], "A proposal in the queue."),
    term("jewel", &[], "A TypeScript file that proposes inputs for one method. `jewel:refund` is the jewel of the method `refund`."),
    term("judge", &[], "The model that answers closed questions, such as those of AI columns. The built-in one learns from reviews."),
    term("kappa", &[], "Cohen's kappa: how far two reviewers agree beyond chance. 1 is full agreement, and 0 is chance."),
    term("method", &[], "An action that your team has declared, such as sending a reply or paying a refund."),
    term("ngrams", &[], "The built-in judge with no encoder. It compares texts by their spelling, and not by their meaning."),
    term("pair", &[], "A proposal together with what people did about it. A pair is graded once a person has decided."),
    term("pin", &["pinned"], "To give an option a letter that stays the same on every row. A pinned training run is used until another is chosen."),
    term("proof", &["proven"], "The spot checks and the statistical test that show a set of answers to meet the goal."),
    term("proposal", &["proposed"], "An input that a model or a program has drafted for a method."),
    term("recall", &[], "The share of the rows that belong to an option that end up with it."),
    term("reviewer", &[], "A person who may decide items, and with `write` access cells too."),
    term("second look", &[], "The decided cells that the judge now believes to be wrong."),
    term("second opinion", &[], "Another person's answer to work that has been decided, given without seeing that decision. It changes nothing."),
    term("shadow", &["graded, not run"], "The autonomy level at which proposals are graded against what people did, and are never queued or run."),
    term("spot check", &[], "A cell that is drawn at random and shown without its suggestion, so that your answer measures the judge. Under auto-approval, a proposal that could have gone through, and is queued like any other."),
    term("subject", &[], "What a proposal is about, such as one ticket."),
    term("suggestion", &["suggested"], "The judge's answer for a cell, while it waits for a person. The percentage is its confidence."),
    term("tags", &[], "An AI column in which a row has any number of the options. A row is wrong if any of its tags is."),
    term("task", &[], "The work that an admin has set an agent. The guardrail measures the agent's actions against it."),
    term("threshold", &[], "The confidence from which a column writes answers with no review. Unlike a bound, it promises nothing."),
    term("triage", &[], "The view that shows one waiting cell at a time."),
    term("unproven", &[], "Written by the judge, and covered by no proof: a row that came later, or one that a person had written by finishing early."),
    term("verdict", &[], "A person's decision on an item. In a list of pairs, it is the grade: agree, disagree, skip or expired."),
    term("withheld", &[], "A verdict or a webhook message that a restore holds back, because it may have been acted on already."),
    term("workspace", &[], "One team's folder, with its `loupe.toml` and its database."),
];

/// The words of `text` in lower case, each between spaces, so that a search finds whole words only.
fn spaced_words(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    format!(" {} ", words.join(" ").to_lowercase())
}

fn terms_in(text: &str) -> Vec<&'static Term> {
    let text = spaced_words(text);
    let is_there = |phrase: &str| text.contains(&spaced_words(phrase));
    let is_used = |term: &&Term| {
        is_there(term.name) || is_there(&format!("{}s", term.name)) || term.also.iter().any(|other| is_there(other))
    };
    TERMS.iter().filter(is_used).collect()
}

/// The terms that `screen` shows. Its first line is left out, since that has the same tabs on every screen.
pub fn terms_on(screen: &Buffer) -> Vec<&'static Term> {
    let lines = screen.content.chunks(usize::from(screen.area.width).max(1)).skip(1);
    let text: Vec<String> = lines.map(|cells| cells.iter().map(|cell| cell.symbol()).collect()).collect();
    terms_in(&text.join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_term_is_found_as_a_whole_word_in_any_of_its_forms() {
        let found = terms_in("Happy pairs: jewel:refund, Spot  checks (graded, not run)");
        let names: Vec<&str> = found.iter().map(|term| term.name).collect();
        assert_eq!(names, ["graded", "jewel", "pair", "shadow", "spot check"]);
    }

    #[test]
    fn the_glossary_is_current() {
        let mut page = "# Glossary\n\nIn the console, `?` explains the terms on the screen.\n\n".to_owned();
        page += "| Term | Meaning |\n|---|---|\n";
        for term in TERMS {
            page += &format!("| {} | {} |\n", term.name, term.meaning);
        }
        crate::testing::assert_generated("docs/glossary.md", &page);
    }
}
