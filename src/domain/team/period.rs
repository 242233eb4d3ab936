//! Times as people type them: `4h`, `2026-12-31`, or a date with a time. All are in UTC.

use std::ops::Range;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};

use crate::domain::error::{Error, Result};
use crate::domain::text::words;
use crate::domain::time::{DAY_MS, Span, Timestamp};

enum Typed {
    Span(Span),
    /// Its start.
    Day(Timestamp),
    Moment(Timestamp),
}

fn parse(text: &str) -> Result<Typed> {
    let (text, at) = (text.trim(), |time: NaiveDateTime| Timestamp(time.and_utc().timestamp_millis()));
    let zoned = || DateTime::parse_from_rfc3339(text).ok().map(|time| time.naive_utc());
    let plain = || NaiveDateTime::parse_from_str(&text.replace('T', " "), "%Y-%m-%d %H:%M").ok();
    let day = || text.parse::<NaiveDate>().ok().map(|day| Typed::Day(at(day.and_time(NaiveTime::MIN))));
    let found = zoned().or_else(plain).map(|time| Typed::Moment(at(time))).or_else(day);
    found.or_else(|| text.parse().ok().map(Typed::Span)).ok_or_else(|| {
        let text = words::excerpt(text);
        Error::invalid(format!("'{text}' is not a time. Write it as 4h, 30d, 2026-12-31 or 2026-12-31T17:00:00Z."))
    })
}

/// A length of time is from now on, and a day lasts to its end.
pub fn due(text: &str, now: Timestamp) -> Result<Timestamp> {
    Ok(match parse(text)? {
        Typed::Span(span) => now + span.0,
        Typed::Day(day) => Timestamp(day.0 + DAY_MS - 1),
        Typed::Moment(moment) => moment,
    })
}

/// A length of time is that long ago, and both days are included.
pub fn between(since: Option<&str>, until: Option<&str>, now: Timestamp) -> Result<Range<Timestamp>> {
    let read = |text: &str, past_day: i64| {
        Ok::<_, Error>(match parse(text)? {
            Typed::Span(span) => now - span.0,
            Typed::Day(day) => Timestamp(day.0 + past_day),
            Typed::Moment(moment) => moment,
        })
    };
    let start = since.map_or(Ok(Timestamp(0)), |since| read(since, 0))?;
    let end = until.map_or(Ok(Timestamp(now.0 + 1)), |until| read(until, DAY_MS))?;
    if until.is_some() && end < start {
        return Err(Error::invalid("The period ends before it starts. Swap --since and --until."));
    }
    Ok(start..end)
}
