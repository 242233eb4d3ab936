//! Words and their n-grams: they catch the product names and misspellings that an encoder blurs.

/// Grams are counted in this many hashed buckets.
pub const BUCKETS: usize = 1 << 18;
/// A word or a pair of words weighs as much as this many character n-grams.
const WORD: f32 = 2.0;

/// In how many of some texts each gram occurs. A rare gram says more than a common one.
#[derive(Default)]
pub struct Rarity {
    pub texts: usize,
    /// Empty if there are no texts.
    pub counts: Vec<u16>,
}

impl Rarity {
    pub fn of(texts: &[&str]) -> Self {
        let mut counts = vec![0u16; if texts.is_empty() { 0 } else { BUCKETS }];
        for gram in texts.iter().flat_map(|text| grams(text)) {
            counts[bucket(gram)] = counts[bucket(gram)].saturating_add(1);
        }
        Self { texts: texts.len(), counts }
    }

    /// Adds each gram to a hashed dimension, with a hashed sign, so that collisions cancel out on average.
    pub fn mark(&self, text: &str, dimensions: &mut [f32]) {
        // Until rarity is known, whole words would mostly be `the` and `my`.
        for gram in grams(text).into_iter().filter(|gram| self.texts > 0 || !is_word(*gram)) {
            let count = self.counts.get(bucket(gram)).copied().map_or(0.0, f32::from);
            let rarity = 1.0 + ((1.0 + self.texts as f32) / (1.0 + count)).ln();
            let weight = if is_word(gram) { WORD * rarity } else { rarity };
            dimensions[(gram >> 20) as usize % dimensions.len()] += if gram & 2 == 0 { weight } else { -weight };
        }
    }
}

fn is_word(gram: u64) -> bool {
    gram & 1 == 1
}

fn bucket(gram: u64) -> usize {
    (gram >> 2) as usize % BUCKETS
}

/// The hashes of the text's distinct words, pairs of words, and 3- to 5-grams within words. Scripts without spaces
/// have shorter words, so their grams go from 1.
fn grams(text: &str) -> Vec<u64> {
    let (mut grams, mut previous) = (Vec::new(), Vec::new());
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let padded: Vec<char> = [' '].into_iter().chain(word.chars()).chain([' ']).collect();
        let lengths = if padded.iter().any(|c| *c >= '\u{2e80}') { 1..=3 } else { 3..=5 };
        grams.extend(lengths.flat_map(|length| padded.windows(length)).map(|gram| hash(gram) << 1));
        grams.extend([hash(&padded), hash(previous.iter().chain(&padded))].map(|hash| hash << 1 | 1));
        previous = padded;
    }
    grams.sort_unstable();
    grams.dedup();
    grams
}

/// FNV-1a, with its high bits folded down. It must not vary between runs, as the standard library's may.
fn hash<'a>(gram: impl IntoIterator<Item = &'a char>) -> u64 {
    let step = |hash: u64, c: &char| (hash ^ u64::from(*c)).wrapping_mul(0x100_0000_01b3);
    let hash = gram.into_iter().fold(0xcbf2_9ce4_8422_2325, step);
    (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 24
}
