//! How alike short texts are: the cosine of their words, each weighted by how rare it is among them.

use std::collections::{BTreeSet, HashMap};

/// `text` may be JSON. Numbers are mostly ids, which no two pieces of work share.
fn words(text: &str) -> BTreeSet<String> {
    let plain = text.replace("\\n", " ").to_lowercase();
    let words = plain.split(|c: char| !c.is_alphanumeric()).filter(|word| word.contains(char::is_alphabetic));
    // A script without spaces goes by pairs of characters.
    let parts = |word: &str| match word.chars().collect::<Vec<_>>() {
        chars if chars.len() > 2 && chars.iter().any(|c| c.len_utf8() > 2) => {
            chars.windows(2).map(String::from_iter).collect()
        }
        _ => vec![word.to_owned()],
    };
    words.flat_map(parts).collect()
}

/// From 0 to 1, for each of `others`.
pub fn to_each<'a>(text: &str, others: impl Iterator<Item = &'a str>) -> Vec<f64> {
    let (own, others): (_, Vec<_>) = (words(text), others.map(words).collect());
    let mut counts = HashMap::<&str, f64>::new();
    others.iter().chain([&own]).flatten().for_each(|word| *counts.entry(word).or_default() += 1.0);
    let weight = |word: &String| ((others.len() + 2) as f64 / counts[word.as_str()]).ln().powi(2);
    let length = |words: &BTreeSet<String>| words.iter().map(weight).sum::<f64>().sqrt().max(f64::EPSILON);
    others
        .iter()
        .map(|other| own.intersection(other).map(weight).sum::<f64>() / (length(&own) * length(other)))
        .collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn rare_words_count_for_more_than_common_ones_in_any_script() {
        let others = ["the parcel is late", "the card is broken", "the bill is wrong", "荷物が遅れています", "12"];
        let best = |text| {
            let scores = super::to_each(text, others.into_iter());
            (0..scores.len()).filter(|i| scores[*i] > 0.1).max_by(|a, b| scores[*a].total_cmp(&scores[*b]))
        };
        assert_eq!(["The CARD is\\nhere", "荷物がまだです", "12", ""].map(best), [Some(1), Some(3), None, None]);
    }
}
