//! What a person may be shown of a cell's answer. Whoever saw a spot check's suggestion would no longer be an
//! independent check on it, so every screen, list and export goes by this.

use crate::domain::ids::RowId;
use crate::domain::tables::tags;
use crate::domain::text::words::sha256;

/// How many of its likeliest options a spot check lists.
const SPOT_CHECK_OPTIONS: usize = 4;
/// The same for tags. It does not depend on how many are suggested, which would tell something.
const SPOT_CHECK_TAGS: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Offer {
    /// `None` for a spot check, as is the confidence.
    pub suggestion: Option<String>,
    pub confidence: Option<f64>,
    /// The runners-up with their probabilities. A spot check has its suggestion among them, no probabilities, and an
    /// order that tells nothing.
    pub options: Vec<(String, Option<f64>)>,
}

impl Offer {
    pub fn of(
        row: RowId,
        is_spot_check: bool,
        suggestion: Option<String>,
        confidence: Option<f64>,
        runners_up: &[(String, f64)],
    ) -> Self {
        if !is_spot_check {
            let options = runners_up.iter().map(|(name, share)| (name.clone(), Some(*share))).collect();
            return Self { suggestion, confidence, options };
        }
        let (given, listed) = match suggestion {
            Some(label) if tags::is_label(&label) => (Vec::from_iter(tags::of(&label)), SPOT_CHECK_TAGS),
            label => (Vec::from_iter(label), SPOT_CHECK_OPTIONS),
        };
        let likeliest = given.into_iter().chain(runners_up.iter().map(|(name, _)| name.clone()));
        let mut options: Vec<_> = likeliest.take(listed).map(|name| (name, None)).collect();
        options.sort_by_cached_key(|(name, _)| sha256(&format!("{row} {name}")));
        Self { suggestion: None, confidence: None, options }
    }
}
