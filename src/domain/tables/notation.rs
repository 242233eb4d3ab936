//! Numbers and dates as they are written in different countries.

use std::borrow::Cow;

use chrono::{NaiveDate, NaiveTime};

use super::table::Kind;
use super::value::number;

names! {
    /// What stands between a number's whole part and its fraction. The other mark may then group the thousands.
    #[non_exhaustive]
    pub enum DecimalMark {
        Point = "point",
        Comma = "comma",
    }
}

names! {
    /// Whether the day or the month comes first in a date such as 03/04/2026.
    #[non_exhaustive]
    pub enum DateOrder {
        DayFirst = "dmy",
        MonthFirst = "mdy",
    }
}

const CURRENCIES: [char; 10] = ['$', '€', '£', '¥', '₹', '₩', '₽', '₺', '₪', '¢'];
/// What groups thousands under either decimal mark.
const GROUP_MARKS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

/// What a person has said of how numbers and dates are written.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notation {
    pub decimal: Option<DecimalMark>,
    pub dates: Option<DateOrder>,
}

impl Notation {
    /// The text as a field of this kind takes it. What is not in this notation is left as it is, for the field to read
    /// or refuse. It is `None` for a number that the field would misread, such as 1.5 under a decimal comma.
    pub fn plain(self, kind: Kind, text: &str) -> Option<Cow<'_, str>> {
        let plain = match (kind, self.decimal, self.dates) {
            (Kind::Number, Some(mark), _) => match amount(text, mark) {
                None if number(text.trim()).is_some() => return None,
                plain => plain,
            },
            (Kind::Date, _, Some(order)) => date(text.trim(), order),
            _ => None,
        };
        Some(plain.map_or(text.into(), Cow::Owned))
    }
}

/// A number that may have groups, a currency sign, and a minus behind it or brackets round it, as JSON writes it.
fn amount(text: &str, mark: DecimalMark) -> Option<String> {
    let text = text.replace(CURRENCIES, "");
    let text = text.trim();
    let bracketed = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
    let negative = bracketed.or(text.strip_prefix(['-', '−'])).or(text.strip_suffix('-')).map(str::trim);
    let (sign, digits) = negative.map_or(("", text.trim_start_matches('+')), |digits| ("-", digits));
    let (decimal, group) = if mark == DecimalMark::Comma { (',', '.') } else { ('.', ',') };
    let (whole, fraction) = digits.split_once(decimal).map_or((digits, None), |(whole, rest)| (whole, Some(rest)));
    let groups: Vec<&str> = whole.split(|c| c == group || GROUP_MARKS.contains(&c)).collect();
    // Groups have three digits, or two before the last, as in India.
    let is_grouped = match groups[..] {
        [first, ref middle @ .., last] => {
            (1..=3).contains(&first.len()) && last.len() == 3 && middle.iter().all(|it| (2..=3).contains(&it.len()))
        }
        _ => true,
    };
    let fraction = fraction.map(|digits| format!(".{digits}")).unwrap_or_default();
    number(&format!("{sign}{}{fraction}", groups.concat())).filter(|_| is_grouped)
}

/// A date with its year last, and perhaps a time, in ISO 8601.
fn date(text: &str, order: DateOrder) -> Option<String> {
    let (day, time) = text.split_once([' ', 'T']).map_or((text, None), |(day, time)| (day, Some(time.trim())));
    let day = day.trim_end_matches(',').replace(['.', '-'], "/");
    let year = match day.split('/').map(str::len).collect::<Vec<_>>()[..] {
        [1 | 2, 1 | 2, 4] => "%Y",
        [1 | 2, 1 | 2, 2] => "%y",
        _ => return None,
    };
    let start = if order == DateOrder::DayFirst { "%d/%m" } else { "%m/%d" };
    let day = NaiveDate::parse_from_str(&day, &format!("{start}/{year}")).ok()?;
    let Some(time) = time else { return Some(day.to_string()) };
    let patterns = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"];
    let time = patterns.iter().find_map(|pattern| NaiveTime::parse_from_str(time, pattern).ok())?;
    Some(format!("{day}T{time}"))
}

/// The number that a text shows, where nobody has said which decimal mark it has.
#[derive(Debug, PartialEq)]
pub enum Figure {
    Clear(String),
    /// It is another number under each mark, as `1,234` is. This is the one under a decimal point.
    Ambiguous(String),
}

/// A percentage counts as the number before its sign.
pub fn figure(text: &str) -> Option<Figure> {
    let text = text.trim();
    let starts_well = |c: char| c.is_ascii_digit() || "+-−.(".contains(c) || CURRENCIES.contains(&c);
    if !text.starts_with(starts_well) || text.len() > 60 {
        return None;
    }
    let text = text.trim_end_matches('%').trim_end();
    if let Some(plain) = number(text.trim_start_matches(CURRENCIES)) {
        return Some(Figure::Clear(plain));
    }
    match (amount(text, DecimalMark::Point), amount(text, DecimalMark::Comma)) {
        (Some(point), Some(comma)) if point != comma => Some(Figure::Ambiguous(point)),
        (point, comma) => point.or(comma).map(Figure::Clear),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_amount_is_read_under_its_decimal_mark() {
        for (text, plain) in [("1.234,50", "1234.50"), ("-20,5 €", "-20.5"), ("1 234", "1234"), ("12,00-", "-12.00")]
        {
            assert_eq!(amount(text, DecimalMark::Comma).as_deref(), Some(plain), "{text}");
        }
        for (text, plain) in [("$1,234.50", "1234.50"), ("(5.00)", "-5.00"), ("12,34,567", "1234567")] {
            assert_eq!(amount(text, DecimalMark::Point).as_deref(), Some(plain), "{text}");
        }
    }

    #[test]
    fn a_number_with_the_other_mark_is_refused() {
        let comma = Notation { decimal: Some(DecimalMark::Comma), dates: None };
        assert_eq!(comma.plain(Kind::Number, "1.5"), None);
        assert_eq!(amount("1,5", DecimalMark::Point), None);
    }

    #[test]
    fn a_date_is_read_in_the_order_given() {
        assert_eq!(date("03/04/2026", DateOrder::DayFirst).as_deref(), Some("2026-04-03"));
        assert_eq!(date("3.4.26 14:05", DateOrder::DayFirst).as_deref(), Some("2026-04-03T14:05:00"));
        assert_eq!(date("3/4/2026 2:05 PM", DateOrder::MonthFirst).as_deref(), Some("2026-03-04T14:05:00"));
        assert_eq!(date("13/04/2026", DateOrder::MonthFirst), None);
    }

    #[test]
    fn a_figure_is_ambiguous_only_if_the_marks_give_two_numbers() {
        for (text, plain) in [("9", "9"), ("1,50", "1.50"), ("$1,234.50", "1234.50"), ("15%", "15")] {
            assert_eq!(figure(text), Some(Figure::Clear(plain.into())), "{text}");
        }
        assert_eq!(figure("1,234"), Some(Figure::Ambiguous("1234".into())));
        assert_eq!(figure("2026-03-01"), None);
    }
}
