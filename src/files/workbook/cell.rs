//! A workbook's cell as text.

use calamine::DataRef;

/// The value, with dates in ISO 8601.
pub fn text_of(value: &DataRef) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        // A spreadsheet keeps 15 significant digits, and shows 0.1 + 0.2 as 0.3.
        DataRef::Float(number) => format!("{number:.14e}").parse().unwrap_or(*number).to_string(),
        DataRef::Bool(value) => value.to_string(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(time) if time.is_duration() || time.as_f64() < 1.0 => {
            let seconds = (time.as_f64() * 86_400.0).round() as i64;
            format!("{:02}:{:02}:{:02}", seconds / 3_600, seconds.abs() / 60 % 60, seconds.abs() % 60)
        }
        DataRef::DateTime(time) => match time.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, h, m, s, _) => format!("{year:04}-{month:02}-{day:02} {h:02}:{m:02}:{s:02}"),
        },
    }
}

/// A number as its format shows it, where that adds zeros or a sign. It is `None` where the format only groups the
/// digits, or would lose some of them.
pub fn shown(number: f64, plain: &str, format: &ssfmt::NumberFormat) -> Option<String> {
    let shown = format.try_format(number, &ssfmt::FormatOptions::default()).ok()?;
    let shown = shown.trim();
    let is_percentage = shown.contains('%');
    let exact = text_of(&DataRef::Float(if is_percentage { number * 100.0 } else { number }));
    let digits: String = shown.chars().filter(|c| c.is_ascii_digit() || *c == '.').collect();
    let keeps_digits = digits.parse() == exact.trim_start_matches('-').parse::<f64>();
    let keeps_sign = number >= 0.0 || shown.contains(['-', '(']);
    match keeps_digits && keeps_sign {
        true => (shown.replace(',', "") != plain).then(|| shown.to_owned()),
        false => is_percentage.then(|| format!("{exact}%")),
    }
}
