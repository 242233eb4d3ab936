//! The probability of each option, from the log-probabilities of the tokens that spell the answer.
//!
//! At each of those tokens, the probability that is left is divided among the options that could still follow, by the
//! alternatives that the server lists. Alternatives that lead to no option are left out, since the schema forbids them.

use crate::chat::Token;
use crate::domain::answer::Prediction;
use crate::domain::json::Json;

/// `None` if the tokens do not spell `"key": "label"`.
pub fn of(tokens: &[Token], key: &str, label: &str, labels: &[&str]) -> Option<Prediction> {
    // Each label as it follows the opening quote. The closing quote tells `card` from `card_lost`.
    let spellings: Vec<Vec<u8>> =
        labels.iter().map(|label| Json::from(*label).to_string().as_bytes()[1..].to_vec()).collect();
    let chosen = labels.iter().position(|known| *known == label)?;
    let written: Vec<u8> = tokens.iter().flat_map(|token| token.bytes.iter().copied()).collect();
    let start = value_start(&written, key).filter(|start| written[*start..].starts_with(&spellings[chosen]))?;
    let (mut shares, mut open) = (vec![0.0; labels.len()], Vec::from_iter(0..labels.len()));
    let (mut left, mut offset) = (1.0, 0);
    for token in tokens {
        let at = offset;
        offset += token.bytes.len();
        if offset <= start {
            continue;
        }
        // The first token may begin before the value, as `":"c` does.
        let (lead, done) = (&written[at..at.max(start)], at.saturating_sub(start));
        let followers = |bytes: &[u8]| -> Vec<usize> {
            let Some(bytes) = bytes.strip_prefix(lead).filter(|bytes| !bytes.is_empty()) else { return Vec::new() };
            let fits = |rest: &[u8]| rest.starts_with(bytes) || bytes.starts_with(rest);
            open.iter().copied().filter(|label| fits(&spellings[*label][done..])).collect()
        };
        let (staying, weights) = (followers(&token.bytes), weights_of_others(token, &open, labels.len(), followers));
        let total = token.probability + weights.iter().sum::<f64>();
        if total <= 0.0 {
            return None;
        }
        shares.iter_mut().zip(weights).for_each(|(share, weight)| *share += left * weight / total);
        (left, open) = (left * token.probability / total, staying);
        if open.len() == 1 {
            break;
        }
    }
    shares[chosen] += left;
    // Rounding must not turn "very likely" into "certain".
    let rounded = |share: f64| (share * 1e4).round().min(9_999.0) / 1e4;
    let probabilities =
        labels.iter().zip(&shares).map(|(label, share)| ((*label).to_owned(), rounded(*share))).collect();
    Some(Prediction { label: label.to_owned(), confidence: rounded(shares[chosen]), probabilities })
}

/// For each label, the probability of the other tokens in this one's place that lead to it.
fn weights_of_others(
    token: &Token,
    open: &[usize],
    labels: usize,
    followers: impl Fn(&[u8]) -> Vec<usize>,
) -> Vec<f64> {
    let (mut weights, mut unlisted) = (vec![0.0; labels], open.to_vec());
    let (mut listed, mut least) = (token.probability, 1.0f64);
    let staying = followers(&token.bytes);
    unlisted.retain(|label| !staying.contains(label));
    for other in &token.alternatives {
        least = least.min(other.probability);
        if other.bytes == token.bytes {
            continue;
        }
        listed += other.probability;
        let reached = followers(&other.bytes);
        reached.iter().for_each(|label| weights[*label] += other.probability / reached.len() as f64);
        unlisted.retain(|label| !reached.contains(label));
    }
    // A label whose token is not listed gets the most that it could have had, so that confidence errs on the low side.
    let most = least.min((1.0 - listed).max(0.0) / unlisted.len().max(1) as f64);
    unlisted.iter().for_each(|label| weights[*label] += most);
    weights
}

/// Where the text of the key's value begins. The last mention counts, since a model's thoughts come before its answer.
fn value_start(written: &[u8], key: &str) -> Option<usize> {
    let pattern = regex::bytes::Regex::new(&format!(r#""{}"\s*:\s*""#, regex::escape(key))).ok()?;
    pattern.find_iter(written).last().map(|found| found.end())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LABELS: [&str; 4] = ["card", "card_lost", "fees", "unsure"];

    /// The first of each list is the token that was written.
    fn shares(places: &[&[(&str, f64)]], label: &str) -> Option<Vec<f64>> {
        let plain = |(text, probability): &(&str, f64)| Token {
            bytes: (*text).into(),
            probability: *probability,
            alternatives: Vec::new(),
        };
        let token =
            |place: &&[(&str, f64)]| Token { alternatives: place.iter().map(plain).collect(), ..plain(&place[0]) };
        let tokens: Vec<Token> = places.iter().map(token).collect();
        Some(of(&tokens, "team", label, &LABELS)?.probabilities.into_values().collect())
    }

    #[test]
    fn options_that_begin_alike_are_told_apart_at_a_later_token() {
        let places: [&[_]; 4] = [
            &[("{\"team\": \"", 0.5)],
            &[("card", 0.8), ("fe", 0.2)],
            &[("_lost", 0.75), ("\"}", 0.25)],
            &[("\"}", 1.0)],
        ];
        assert_eq!(shares(&places, "card_lost").unwrap(), [0.2, 0.6, 0.2, 0.0]);
    }

    #[test]
    fn tokens_that_lead_to_no_option_are_left_out() {
        let places: [&[_]; 3] =
            [&[("{\"team\":", 1.0)], &[("\"fees", 0.3), ("\"un", 0.1), ("\"The", 0.6)], &[("\"}", 1.0)]];
        assert_eq!(shares(&places, "fees").unwrap(), [0.0, 0.0, 0.75, 0.25]);
    }

    #[test]
    fn an_unlikely_token_that_the_schema_forced_is_not_taken_for_certainty() {
        let places: [&[_]; 2] = [&[("{\"team\":\"", 1.0)], &[("fees\"}", 0.01), ("Hello", 0.9)]];
        assert_eq!(shares(&places, "fees").unwrap(), [0.25; 4]);
    }

    #[test]
    fn tokens_that_do_not_spell_the_answer_give_no_confidence() {
        assert_eq!(shares(&[&[("{\"team\":\"fees\"}", 1.0)]], "card"), None);
        assert_eq!(shares(&[], "card"), None);
    }
}
