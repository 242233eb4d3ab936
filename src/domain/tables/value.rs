//! Cell values. Each is stored as text, so that no digit is lost; its field's kind says how to read it.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveDateTime, SecondsFormat, Utc};

use super::notation::Notation;
use super::table::{Field, Kind};
use super::tags;
use crate::domain::error::{Error, Result};
use crate::domain::json::{Json, Number};
use crate::domain::limits;
use crate::domain::text::words;

impl Field {
    /// The value that stored text stands for.
    pub(crate) fn read(&self, stored: Option<&str>) -> Json {
        match (stored, self.kind) {
            (None, _) => Json::Null,
            (Some(text), Kind::Text | Kind::Date | Kind::Select) => text.into(),
            (Some(text), _) => text.parse().unwrap_or_else(|_| text.into()),
        }
    }

    /// Checks a value, and returns the text to store.
    pub(crate) fn store(&self, value: &Json) -> Result<Option<String>> {
        let text = match (value, self.kind) {
            (Json::Null, _) => return self.empty().map(|()| None),
            (_, Kind::Json) => limits::check_depth("The value", value).map(|()| value.to_string())?,
            (Json::Array(_), Kind::Tags) => return Ok(self.store_text(&value.to_string())?.map(Cow::into_owned)),
            (Json::Array(_) | Json::Object(_), _) => return Err(self.misfit(&value.to_string())),
            (Json::String(text), Kind::Text) if !(self.required && text.is_empty()) => text.clone(),
            _ => return Ok(self.store_text(&value.text())?.map(Cow::into_owned)),
        };
        self.check_size(&text)?;
        Ok(Some(text))
    }

    /// Checks a value that was typed or came from a text file, where nothing means an empty cell.
    pub(crate) fn store_text<'a>(&'a self, text: &'a str) -> Result<Option<Cow<'a, str>>> {
        self.check_size(text)?;
        let trimmed = if self.kind == Kind::Text { text } else { text.trim() };
        if trimmed.is_empty() {
            return self.empty().map(|()| None);
        }
        let stored: Option<Cow<str>> = match self.kind {
            Kind::Text => Some(text.into()),
            Kind::Number => number(trimmed).map(Into::into),
            Kind::Boolean => boolean(trimmed).map(|value| if value { "true" } else { "false" }.into()),
            Kind::Date => date(trimmed).map(Into::into),
            Kind::Select => self.option(text).map(Into::into),
            Kind::Tags => {
                let names: Option<Vec<&str>> = tags::split(trimmed).iter().map(|name| self.option(name)).collect();
                names.map(|names| tags::label(names).into())
            }
            Kind::Json => trimmed.parse::<Json>().ok().map(|value| value.to_string().into()),
            Kind::Relation => trimmed.parse::<i64>().ok().map(|id| id.to_string().into()),
        };
        stored.map(Some).ok_or_else(|| self.misfit(text))
    }

    /// As [`store_text`](Self::store_text), for a text from elsewhere, whose numbers and dates are in `notation`.
    pub(crate) fn store_written<'a>(&'a self, text: &'a str, notation: Notation) -> Result<Option<Cow<'a, str>>> {
        let stored = match notation.plain(self.kind, text) {
            _ if self.ai.is_some() || self.kind == Kind::Tags => return self.store_label(text),
            Some(Cow::Borrowed(text)) => self.store_text(text),
            Some(Cow::Owned(plain)) => self.store_text(&plain).map(|stored| stored.map(|it| it.into_owned().into())),
            None => Err(self.misfit(text)),
        };
        stored.map_err(|error| {
            let problem = match (self.kind, notation.decimal, notation.dates) {
                _ if text.trim().is_empty() => return error,
                (Kind::Number, None, _) => format!("{} Or pass --decimal point or --decimal comma.", error.message),
                (Kind::Date, _, None) => format!("{} Or pass --dates dmy or --dates mdy.", error.message),
                (Kind::Number, Some(mark), _) => {
                    format!("'{}' in '{}' is not a number with a decimal {mark}.", words::excerpt(text), self.name)
                }
                _ => return error,
            };
            Error::invalid(problem).with("field", self.name.as_str())
        })
    }

    pub(super) fn option(&self, text: &str) -> Option<&str> {
        let options = || self.options.iter().map(String::as_str);
        options().find(|option| *option == text).or_else(|| {
            let folded = words::fold(text);
            let mut alike = options().filter(|option| words::fold(option) == folded);
            alike.next().filter(|_| alike.next().is_none())
        })
    }

    fn empty(&self) -> Result<()> {
        if self.required {
            Err(Error::invalid(format!("'{}' is required. Give it a value.", self.name)))
        } else {
            Ok(())
        }
    }

    fn check_size(&self, text: &str) -> Result<()> {
        match text.len() > limits::CELL_BYTES {
            true => limits::check_bytes(&format!("The value for '{}'", self.name), text.len(), limits::CELL_BYTES),
            false => Ok(()),
        }
    }

    fn misfit(&self, text: &str) -> Error {
        let takes = match self.kind {
            Kind::Text => "text. For a list or an object, use a json field.".into(),
            Kind::Number => "a number with a decimal point and no separators or units, such as 1234.50.".into(),
            Kind::Boolean => "true or false.".into(),
            Kind::Date => "a date such as 2026-03-01, or a time such as 2026-03-01T09:30:00Z.".into(),
            Kind::Json => "JSON.".into(),
            Kind::Relation => "the _id of a row.".into(),
            Kind::Tags => format!("a list of these tags, or some joined by |: {}.", words::some_of(&self.options)),
            Kind::Select => {
                let nearest = words::nearest(text, self.options.iter().map(String::as_str));
                format!("one of: {}.{nearest}", words::some_of(&self.options))
            }
        };
        Error::invalid(format!("'{}' does not fit '{}', which takes {takes}", words::excerpt(text), self.name))
            .with("field", self.name.as_str())
    }
}

/// A number as people type it (`+5`, `.5`, `007`), as JSON writes it. Separators are ambiguous, and refused.
pub fn number(text: &str) -> Option<String> {
    let (sign, digits) = match text.strip_prefix(['-', '−']) {
        Some(digits) => ("-", digits),
        None => ("", text.strip_prefix('+').unwrap_or(text)),
    };
    let bare = digits.trim_start_matches('0');
    let zero = if bare.starts_with(|c: char| c.is_ascii_digit()) { "" } else { "0" };
    let starts_well = digits.trim_start_matches('.').starts_with(|c: char| c.is_ascii_digit());
    Number::parse(&format!("{sign}{zero}{bare}")).filter(|_| starts_well).map(|number| number.as_str().to_owned())
}

pub fn boolean(text: &str) -> Option<bool> {
    match words::fold(text).as_str() {
        "true" | "yes" | "y" | "on" | "1" => Some(true),
        "false" | "no" | "n" | "off" | "0" => Some(false),
        _ => None,
    }
}

/// A date whose order of day and month is beyond doubt, in ISO 8601. A time with an offset becomes UTC.
fn date(text: &str) -> Option<String> {
    if let Ok(time) = DateTime::parse_from_rfc3339(text) {
        return Some(time.with_timezone(&Utc).to_rfc3339_opts(SecondsFormat::AutoSi, true));
    }
    if !text.split(|c: char| !c.is_ascii_digit()).any(|digits| digits.len() == 4) {
        return None;
    }
    let days = ["%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d-%B-%Y", "%B %d, %Y", "%B %d %Y"];
    let times = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M"];
    let year_first = text.bytes().take(4).all(|byte| byte.is_ascii_digit());
    let mut days = days.iter().filter(|pattern| pattern.starts_with("%Y") == year_first);
    let day = days.find_map(|pattern| NaiveDate::parse_from_str(text, pattern).ok()).map(|day| day.to_string());
    day.or_else(|| {
        let time = times.iter().find_map(|pattern| NaiveDateTime::parse_from_str(text, pattern).ok());
        time.filter(|_| year_first).map(|time| time.format("%Y-%m-%dT%H:%M:%S%.f").to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typed_numbers_keep_their_digits_and_ambiguous_ones_are_refused() {
        for (typed, stored) in
            [("1.10", "1.10"), ("+5", "5"), ("-.5", "-0.5"), ("007", "7"), ("0", "0"), ("1E3", "1E3")]
        {
            assert_eq!(number(typed).as_deref(), Some(stored));
        }
        for typed in ["1,50", "1,234.5", "$5", "-", ".", "--1", "e5", "NaN", "1 2", "12."] {
            assert_eq!(number(typed), None, "{typed}");
        }
    }

    #[test]
    fn only_unambiguous_dates_are_read() {
        for typed in ["2026-03-04", "2026/3/4", "4 March 2026", "04-Mar-2026", "Mar 4, 2026"] {
            assert_eq!(date(typed).as_deref(), Some("2026-03-04"), "{typed}");
        }
        assert_eq!(date("2026-03-04T10:00:00+02:00").as_deref(), Some("2026-03-04T08:00:00Z"));
        for typed in ["03/04/2026", "03-04-26", "3/4", "2026-02-30", "45000"] {
            assert_eq!(date(typed), None, "{typed}");
        }
    }
}
