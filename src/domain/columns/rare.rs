//! Options that a goal about all rows does not protect.

use super::warning::Warning;
use crate::domain::assurance::Goal;
use crate::domain::queue::agreement::wilson;
use crate::domain::text::words;

/// What is known of one option's rows.
#[derive(Clone, Debug, Default)]
pub struct OptionTally {
    pub option: String,
    /// The rows that have it, as their value or as a waiting suggestion.
    pub rows: u64,
    /// The reviews that gave it, and those of them in which the judge had suggested something else.
    pub reviewed: u64,
    pub missed: u64,
}

/// One warning for each option at risk, the rarest first. `tallies` has every option.
pub fn warnings(goal: Option<&Goal>, tallies: &[OptionTally], total: u64, are_tags: bool) -> Vec<Warning> {
    // Until most options could have come up, a new judge misses and overlooks them all.
    if tallies.iter().map(|tally| tally.reviewed).sum::<u64>() < 30.max(3 * tallies.len() as u64) {
        return Vec::new();
    }
    let even = total as f64 / tallies.len() as f64;
    let allowed = match goal {
        Some(Goal::Recall { .. }) | None => f64::INFINITY,
        Some(goal) => goal.tolerance() * total as f64,
    };
    let mut rarest_first: Vec<&OptionTally> = tallies.iter().collect();
    rarest_first.sort_by_key(|tally| (tally.reviewed == 0, tally.rows));
    let warning = |tally: &&OptionTally| {
        let OptionTally { option, rows, reviewed, missed } = *tally;
        let (name, rows) = (words::excerpt(option), *rows as f64);
        // Reviews are mostly of doubtful rows, so a common option needs clear evidence.
        let is_missed = match rows < even / 2.0 {
            true => *reviewed >= 4 && missed * 2 > *reviewed,
            false => wilson(*missed, *reviewed).is_some_and(|interval| interval[0] > 0.5),
        };
        let share = words::fine_percent(rows / total as f64);
        let fact = if goal.and_then(Goal::sought) == Some(option) {
            return None;
        } else if is_missed {
            format!("The judge missed {missed} of the {reviewed} reviewed rows of '{name}'")
        } else if rows < even / 4.0 && allowed > rows / 2.0 {
            format!("'{name}' is rare ({share} of the rows), and most of it could be missed")
        } else {
            return None;
        };
        let flag = Goal::Recall { option: option.clone(), share: 0.95 }.flag();
        let next =
            if are_tags { "give the tag a column of its own, with --check".into() } else { format!("use {flag}") };
        Some(Warning::new("rare_option", format!("{fact}. If those rows matter, {next}."), None).about(option))
    };
    rarest_first.iter().filter_map(warning).collect()
}
