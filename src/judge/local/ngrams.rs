//! Character n-grams: they catch the product names and misspellings that an encoder blurs.

/// Marks each distinct 3- to 5-gram of the text's words in a hashed place, with a hashed sign, so that
/// collisions cancel out on average. Scripts without spaces have shorter words, so theirs go from 1.
pub fn hashed(text: &str, places: usize) -> Vec<f32> {
    let mut grams = Vec::new();
    for word in text.to_lowercase().split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
        let padded: Vec<char> = format!(" {word} ").chars().collect();
        let lengths = if padded.iter().any(|c| *c >= '\u{2e80}') { 1..=3 } else { 3..=5 };
        grams.extend(lengths.flat_map(|length| padded.windows(length)).map(hash));
    }
    grams.sort_unstable();
    grams.dedup();
    let mut vector = vec![0.0; places];
    for gram in grams {
        vector[(gram >> 1) as usize % places] += if gram & 1 == 0 { 1.0 } else { -1.0 };
    }
    vector
}

/// FNV-1a, with its high bits folded down. It must not vary between runs, as the standard library's may.
fn hash(gram: &[char]) -> u64 {
    let hash =
        gram.iter().fold(0xcbf2_9ce4_8422_2325, |hash: u64, c| (hash ^ u64::from(*c)).wrapping_mul(0x100_0000_01b3));
    (hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 24
}
