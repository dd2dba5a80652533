//! Dates and times as ISO 8601 text, in one spelling whatever their source.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::{Date32Type, Date64Type};
use arrow_array::{Array, downcast_primitive_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, TimeUnit};
use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};

/// Whether the text has a digit wherever the form has a 0, and else the form's own character.
pub fn has_form(text: &str, form: &str) -> bool {
    let fits = |(own, wanted): (u8, u8)| if wanted == b'0' { own.is_ascii_digit() } else { own == wanted };
    text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits)
}

/// With dashes, a `T`, seconds, a fraction only in the threes that it needs, and a zone as `Z` or `+01:00`.
pub fn canonical<'a>(text: &'a str, dtype: &str) -> Option<Cow<'a, str>> {
    let forms: &[&str] = match dtype {
        "date" => &["0000-00-00"],
        "time" => &["00:00:00"],
        _ => &["0000-00-00T00:00:00", "0000-00-00T00:00:00Z"],
    };
    if forms.iter().any(|form| has_form(text, form)) {
        return Some(text.into());
    } else if dtype == "time" {
        return time_of_day(text.trim()).map(Into::into);
    }
    let (date, time) = text.trim().split_once(['T', ' ']).unwrap_or((text.trim(), "00:00"));
    let date = Some(date.replace('/', "-")).filter(|date| has_form(date.trim_start_matches('-'), "0000-00-00"))?;
    if dtype == "date" {
        return Some(date.into());
    }
    let (time, zone) = time.split_at(time.find(['Z', '+', '-']).unwrap_or(time.len()));
    let zone = match zone.replace(':', "") {
        none if none.is_empty() => none,
        utc if utc == "Z" || utc[1..].bytes().all(|digit| digit == b'0') => "Z".to_owned(),
        hours if has_form(&hours[1..], "00") => format!("{hours}:00"),
        both if has_form(&both[1..], "0000") => format!("{}:{}", &both[..3], &both[3..]),
        _ => return None,
    };
    Some(format!("{date}T{}{zone}", time_of_day(time.trim_end())?).into())
}

fn time_of_day(text: &str) -> Option<String> {
    let (time, fraction) = text.split_once('.').unwrap_or((text, ""));
    let seconds = if has_form(time, "00:00") { ":00" } else { has_form(time, "00:00:00").then_some("")? };
    let digits =
        Some(fraction.trim_end_matches('0')).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_digit()))?;
    let (mark, width) = (if digits.is_empty() { "" } else { "." }, digits.len().next_multiple_of(3));
    Some(format!("{time}{seconds}{mark}{digits:0<width$}"))
}

/// How many digits follow the seconds.
pub fn fraction_digits(moment: &str) -> usize {
    moment.split_once('.').map_or(0, |(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count())
}

pub fn has_zone(moment: &str) -> bool {
    moment.split_once('T').is_some_and(|(_, time)| time.contains(['Z', '+', '-']))
}

/// With exactly three digits after the seconds, which is all that GDAL's formats hold.
pub fn to_milliseconds(moment: &str) -> String {
    let Some(end) = moment.find(':').map(|colon| colon + 6).filter(|end| moment.is_char_boundary(*end)) else {
        return moment.to_owned();
    };
    let (count, rest) = (fraction_digits(moment), moment[end..].trim_start_matches('.'));
    format!("{}.{:0<3}{}", &moment[..end], &rest[..count.min(3)], &rest[count..])
}

/// A time in a named zone is told in UTC. What no calendar holds is left as its number.
pub(super) fn text_at(array: &dyn Array, row: usize) -> String {
    let count = downcast_primitive_array!(
        array => array.value(row).to_i64().ok_or_else(|| format!("{:?}", array.value(row))),
        _ => Ok(0)
    );
    let Ok(count) = count else { return count.err().unwrap_or_default() };
    let span = |unit: &TimeUnit| match unit {
        TimeUnit::Second => TimeDelta::try_seconds(count),
        TimeUnit::Millisecond => TimeDelta::try_milliseconds(count),
        TimeUnit::Microsecond => Some(TimeDelta::microseconds(count)),
        TimeUnit::Nanosecond => Some(TimeDelta::nanoseconds(count)),
    };
    let moment = |unit| DateTime::UNIX_EPOCH.checked_add_signed(span(unit)?);
    let text = match array.data_type() {
        DataType::Date32 => array.as_primitive::<Date32Type>().value_as_date(row).map(|date| date.to_string()),
        DataType::Date64 => array.as_primitive::<Date64Type>().value_as_date(row).map(|date| date.to_string()),
        DataType::Time32(unit) | DataType::Time64(unit) => moment(unit).map(|moment| moment.time().to_string()),
        DataType::Duration(unit) => span(unit).map(|span| span.to_string()),
        DataType::Timestamp(unit, None) => moment(unit).map(|moment| format!("{:?}", moment.naive_utc())),
        DataType::Timestamp(unit, Some(zone)) => moment(unit).map(|moment| {
            let shifted =
                zone.parse().map_or(moment.fixed_offset(), |offset: FixedOffset| moment.with_timezone(&offset));
            shifted.to_rfc3339_opts(SecondsFormat::AutoSi, true)
        }),
        _ => None,
    };
    text.unwrap_or_else(|| count.to_string())
}

#[cfg(test)]
mod tests {
    use super::{canonical, to_milliseconds};

    #[test]
    fn every_spelling_becomes_one() {
        for (text, dtype, expected) in [
            ("2024/02/29", "date", Some("2024-02-29")),
            ("2024-02-29", "datetime", Some("2024-02-29T00:00:00")),
            ("2024-02-29 13:05-0330", "datetime", Some("2024-02-29T13:05:00-03:30")),
            ("2024-02-29T13:05:01.000+00:00", "datetime", Some("2024-02-29T13:05:01Z")),
            ("13:05:01.1234", "time", Some("13:05:01.123400")),
            ("soon", "datetime", None),
        ] {
            assert_eq!(canonical(text, dtype).as_deref(), expected, "{text}");
        }
        assert_eq!(to_milliseconds("2024-02-29T13:05:59.999999+01:00"), "2024-02-29T13:05:59.999+01:00");
        assert_eq!(to_milliseconds("13:05:01"), "13:05:01.000");
    }
}
