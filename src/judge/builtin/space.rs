//! What an encoder's cosines mean. One encoder gives unrelated texts 0.05 and another 0.75, so each is measured on a
//! few made-up texts when it is loaded, and every threshold is set from that.

use super::matrix::{add_scaled, dot, normalize};

/// Texts on unrelated subjects. Each has the name of its subject, and a statement that is true of it.
#[rustfmt::skip]
const PROBES: [[&str; 3]; 16] = [
    ["My parcel was due on Monday and has not come.", "late delivery", "It is about a late delivery."],
    ["Simmer the onions in butter until they are soft.", "cooking", "It explains how to cook something."],
    ["The striker scored twice in the second half.", "football", "It reports on a football match."],
    ["Heavy snow is expected over the hills tonight.", "weather", "It is a weather forecast."],
    ["The app crashes whenever I open the settings.", "software bug", "The user reports a bug in the software."],
    ["I have had a fever and a sore throat for days.", "illness", "The writer is ill."],
    ["Parliament passed the bill by a narrow majority.", "politics", "It is about politics."],
    ["Can I move my flight to Lisbon to Thursday?", "travel booking", "The customer wants to change a booking."],
    ["Our puppy chews everything he can find.", "pets", "It is about a pet."],
    ["Shares fell sharply after the profit warning.", "stock market", "It is news of the stock market."],
    ["The kitchen tap drips all night long.", "plumbing", "It describes a plumbing problem."],
    ["Her new album is mostly piano and strings.", "music", "It reviews some music."],
    ["The telescope found a planet around a nearby star.", "astronomy", "It reports a discovery in space."],
    ["I cannot remember my password, and am locked out.", "login problem", "The user cannot sign in."],
    ["When is the chemistry homework due?", "school", "A pupil asks about schoolwork."],
    ["These roses need pruning before the spring.", "gardening", "It is about gardening."],
];

/// Unrelated texts are left with at most this cosine, on average. The learner's own constants assume that.
const UNRELATED_AT_MOST: f32 = 0.1;

/// How to read the similarity between a text and an option's words.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Space {
    /// Turns a cosine into a logit.
    pub scale: f32,
    /// The same where points come from a column's texts, and reviews are to follow.
    pub pooled_scale: f32,
    /// A text is `unsure` unless some option is at least this similar to it.
    pub unrelated: f32,
    /// A statement holds of a text that is at least this similar to it.
    pub related: f32,
}

impl Space {
    pub const NGRAMS_ALONE: Self = Self { scale: 20.0, pooled_scale: 20.0, unrelated: 0.04, related: 0.15 };

    pub fn probes() -> &'static [&'static str] {
        PROBES.as_flattened()
    }

    /// From the vectors of [`probes`](Self::probes). Also returns what has to be taken out of every vector.
    pub fn measure(mut vectors: Vec<Vec<f32>>) -> (Self, Vec<f32>) {
        /// Each threshold's place between the mean cosine of unrelated pairs, at 0, and of related ones, at 1.
        const UNRELATED_AT: f32 = 0.26;
        const RELATED_AT: f32 = 0.81;
        /// The difference in logits between those two means.
        const LOGIT_GAP: f32 = 8.05;
        let common = common_part(&vectors);
        vectors.iter_mut().for_each(|vector| take_out(vector, &common));
        let ((other_name, own_name), (other_statement, own_statement)) = (cosines(&vectors, 1), cosines(&vectors, 2));
        // Rounded, so that the last bits of another processor's arithmetic change nothing.
        let between = |low: f32, high: f32, at: f32| ((low + at * (high - low)) * 100.0).round() / 100.0;
        let scale = (LOGIT_GAP / (own_name - other_name).max(0.05)).round();
        let space = Self {
            scale,
            pooled_scale: (scale * 0.8).round(),
            unrelated: between(other_name, own_name, UNRELATED_AT),
            related: between(other_statement, own_statement, RELATED_AT),
        };
        (space, common)
    }
}

pub fn take_out(vector: &mut [f32], common: &[f32]) {
    if !common.is_empty() {
        add_scaled(vector, -1.0, common);
        normalize(vector, 1.0);
    }
}

/// The mean cosine of the probes' texts with the other probes' entries in one column, and with their own.
fn cosines(vectors: &[Vec<f32>], column: usize) -> (f32, f32) {
    let count = PROBES.len();
    let cosine = |text: usize, other: usize| dot(&vectors[3 * text], &vectors[3 * other + column]);
    let own: f32 = (0..count).map(|i| cosine(i, i)).sum();
    let all: f32 = (0..count * count).map(|pair| cosine(pair / count, pair % count)).sum();
    ((all - own) / (count * (count - 1)) as f32, own / count as f32)
}

/// As much of the mean vector as has to go for unrelated texts to be far enough apart. Empty if they are already.
fn common_part(vectors: &[Vec<f32>]) -> Vec<f32> {
    let (unrelated, _) = cosines(vectors, 0);
    if unrelated <= UNRELATED_AT_MOST {
        return Vec::new();
    }
    let odds = |cosine: f32| cosine / (1.0 - cosine).max(1e-6);
    let share = 1.0 - (odds(UNRELATED_AT_MOST) / odds(unrelated)).sqrt();
    let mut common = vec![0.0; vectors[0].len()];
    vectors.iter().for_each(|vector| add_scaled(&mut common, share / vectors.len() as f32, vector));
    common
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Vectors in which each probe's three entries are alike, and all share a direction with the weight `shared`.
    fn vectors(shared: f32) -> Vec<Vec<f32>> {
        let vector = |i: usize| {
            let mut vector = vec![0.0; 100];
            (vector[i / 3], vector[20 + i], vector[99]) = (1.0, 1.0, shared);
            normalize(&mut vector, 1.0);
            vector
        };
        (0..Space::probes().len()).map(vector).collect()
    }

    #[test]
    fn an_encoder_whose_cosines_are_all_high_is_brought_to_the_scale_of_others() {
        let ((plain, nothing), (high, common)) = (Space::measure(vectors(0.0)), Space::measure(vectors(3.0)));
        assert!(nothing.is_empty());
        assert!((high.related - plain.related).abs() < 0.07, "{high:?} {plain:?}");
        let mut texts = vectors(3.0);
        texts.iter_mut().for_each(|vector| take_out(vector, &common));
        assert!(dot(&texts[0], &texts[3]) < high.unrelated);
        assert!(dot(&texts[0], &texts[2]) > high.related);
    }
}
