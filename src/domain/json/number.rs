use serde_json::value::RawValue;

/// A JSON number, as it was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(pub(super) String);

impl Number {
    /// `None` unless `text` is a JSON number and nothing more.
    pub fn parse(text: &str) -> Option<Self> {
        let starts = text.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let whole = starts && serde_json::from_str::<&RawValue>(text).is_ok_and(|raw| raw.get() == text);
        whole.then(|| Self(text.to_owned()))
    }

    /// The number as it was written.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The nearest finite float.
    pub fn as_f64(&self) -> f64 {
        self.0.parse::<f64>().unwrap_or_default().clamp(f64::MIN, f64::MAX)
    }

    /// Significant digits and a power of ten, so that equal values have equal texts at any size.
    pub(super) fn canonical(&self) -> String {
        let (mantissa, exponent) = self.0.split_once(['e', 'E']).unwrap_or((&self.0, "0"));
        let (sign, mantissa) = mantissa.strip_prefix('-').map_or(("", mantissa), |rest| ("-", rest));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all = format!("{whole}{fraction}");
        let digits = all.trim_matches('0');
        if digits.is_empty() {
            return "0".into();
        }
        let Ok(exponent) = exponent.parse::<i64>() else { return self.0.clone() };
        let trailing_zeros = all.len() - all.trim_end_matches('0').len();
        format!("{sign}{digits}e{}", i128::from(exponent) + trailing_zeros as i128 - fraction.len() as i128)
    }
}
