//! The `datetime` argument. An API takes only whole instants, so a year, month or day becomes all of its span.

use chrono::{DateTime, Months, NaiveDate, NaiveDateTime, NaiveTime, SecondsFormat, TimeDelta, Utc};
use geowarrant_kit::prelude::*;

/// Both ends belong to it, and either may be open.
#[derive(Clone, Copy)]
pub struct Period(pub [Option<DateTime<Utc>>; 2]);

/// A date with a time, in UTC unless it names a zone.
pub fn instant(text: &str) -> Option<DateTime<Utc>> {
    let unzoned =
        |format| NaiveDateTime::parse_from_str(&text.replace(' ', "T"), format).ok().map(|time| time.and_utc());
    let zoned = DateTime::parse_from_rfc3339(text).ok().map(|time| time.to_utc());
    zoned.or_else(|| ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%MZ"].into_iter().find_map(unzoned))
}

pub fn spelled(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::AutoSi, true)
}

/// The first and last moment that a text names.
pub fn span(text: &str) -> Option<[DateTime<Utc>; 2]> {
    if let Some(time) = instant(text) {
        return Some([time; 2]);
    }
    let parts = text.split('-').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>()?;
    let year = Some(parts[0] as i32)
        .filter(|_| parts.len() <= 3 && text.split('-').next().is_some_and(|year| year.len() == 4))?;
    let first = NaiveDate::from_ymd_opt(year, *parts.get(1).unwrap_or(&1), *parts.get(2).unwrap_or(&1))?;
    let next = match parts.len() {
        1 => first.checked_add_months(Months::new(12))?,
        2 => first.checked_add_months(Months::new(1))?,
        _ => first.succ_opt()?,
    };
    let [first, next] = [first, next].map(|day| day.and_time(NaiveTime::MIN).and_utc());
    Some([first, next - TimeDelta::milliseconds(1)])
}

impl Period {
    pub fn parse(text: &str) -> Result<Self> {
        let malformed = |cause: &str| {
            let remedy = "Write it as 2024, 2024-06, 2024-06-01/2024-08-31, 2024-06-01/.. or 2024-06-01T10:00:00Z";
            err_argument!("The datetime {:?} {cause}. {remedy}.", clip(text, 80))
        };
        let (first, last) = text.split_once('/').unwrap_or((text, text));
        let end = |text: &str, which: usize| match text.trim() {
            "" | ".." => Ok(None),
            text => span(text).map(|span| Some(span[which])).ok_or_else(|| malformed("is no date or interval")),
        };
        match [end(first, 0)?, end(last, 1)?] {
            [None, None] => Err(malformed("has no date")),
            [Some(first), Some(last)] if first > last => Err(malformed("ends before it starts")),
            ends => Ok(Self(ends)),
        }
    }

    pub fn text(self) -> String {
        let [first, last] = self.0.map(|end| end.map_or("..".to_owned(), spelled));
        if first == last { first } else { format!("{first}/{last}") }
    }

    pub fn meets(self, [first, last]: [DateTime<Utc>; 2]) -> bool {
        self.0[0].is_none_or(|start| start <= last) && self.0[1].is_none_or(|end| first <= end)
    }
}

#[cfg(test)]
mod tests {
    use super::Period;

    #[test]
    fn a_bare_date_is_its_whole_span() {
        for (given, sent) in [
            ("2024", "2024-01-01T00:00:00Z/2024-12-31T23:59:59.999Z"),
            ("2024-02", "2024-02-01T00:00:00Z/2024-02-29T23:59:59.999Z"),
            ("2023-12-31/..", "2023-12-31T00:00:00Z/.."),
            ("/2024-06-30", "../2024-06-30T23:59:59.999Z"),
            ("2024-06-01T12:00:00+02:00", "2024-06-01T10:00:00Z"),
        ] {
            assert_eq!(Period::parse(given).unwrap().text(), sent);
        }
        for bad in ["summer", "2024/06/01", "2024-13", "2023-02-29", "2025/2024", "../..", "01-06-2024", "20240601"] {
            assert!(Period::parse(bad).is_err(), "{bad}");
        }
    }
}
