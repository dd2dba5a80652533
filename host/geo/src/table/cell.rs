//! What the text of one cell can stand for.

use std::borrow::Cow;

use chrono::NaiveDate;

use crate::Mark;
use crate::columns::Scalar;
use crate::columns::moments::has_form;

/// What people and programs put in a column of numbers or dates where there is none. In lower case.
const MISSING: &[&str] = &[
    "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "-", "--", "–", "—", "\\n", "#div/0!", "#value!", "#ref!",
    "#name?", "#num!", "#null!",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Blank,
    /// Never blank, but perhaps padded.
    Text(Cow<'a, str>),
    Number(f64),
}

impl<'a> Cell<'a> {
    pub fn of(text: &'a str) -> Self {
        if text.as_bytes().first().is_some_and(u8::is_ascii_alphanumeric) {
            return Self::Text(text.into());
        }
        let trimmed = text.trim();
        // Spreadsheets keep leading zeros by ="007", and a space after the delimiter leaves a field's quotes on.
        let quoted = trimmed.strip_prefix('=').or(text.starts_with(' ').then_some(trimmed));
        let unquoted =
            quoted.and_then(|text| text.strip_prefix('"')?.strip_suffix('"')).filter(|inner| !inner.contains('"'));
        Some(unquoted.unwrap_or(text))
            .filter(|text| !text.trim().is_empty())
            .map_or(Self::Blank, |text| Self::Text(text.into()))
    }

    pub fn into_owned(self) -> Cell<'static> {
        match self {
            Self::Blank => Cell::Blank,
            Self::Text(text) => Cell::Text(text.into_owned().into()),
            Self::Number(number) => Cell::Number(number),
        }
    }

    pub fn is_blank(&self) -> bool {
        *self == Self::Blank
    }

    /// Without padding.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Blank => "".into(),
            Self::Text(text) => trimmed(text).into(),
            Self::Number(number) => number.to_string().into(),
        }
    }

    pub fn is_missing(&self) -> bool {
        let Self::Text(text) = self else { return false };
        let text = trimmed(text);
        text.len() <= 7
            && !text.ends_with(|c: char| c.is_ascii_digit())
            && MISSING.iter().any(|word| word.eq_ignore_ascii_case(text))
    }

    pub fn boolean(&self) -> Option<bool> {
        [false, true].into_iter().find(|value| self.text().eq_ignore_ascii_case(if *value { "true" } else { "false" }))
    }

    /// None for digits that would not survive as a number: a leading zero, a telephone's plus, or too many.
    pub fn number(&self, mark: Mark) -> Option<Scalar<'static>> {
        match self {
            Self::Blank => None,
            Self::Number(number) if number.fract() == 0.0 && number.abs() < 9e15 => {
                Some(Scalar::Integer(*number as i64))
            }
            Self::Number(number) => Some(Scalar::Real(*number)),
            Self::Text(text) if let Some(settled) = plain_number(text, mark) => settled,
            Self::Text(text) if text.is_ascii() => parse_number(text.trim(), mark),
            Self::Text(text) => parse_number(&text.trim().chars().map(narrow).collect::<String>(), mark),
        }
    }

    /// `date`, `time` or `datetime`. Only the year-first forms are beyond doubt.
    pub fn moment(&self) -> Option<&'static str> {
        let is_date = |text: &str| {
            let date =
                || NaiveDate::from_ymd_opt(text[..4].parse().ok()?, text[5..7].parse().ok()?, text[8..].parse().ok()?);
            (has_form(text, "0000-00-00") || has_form(text, "0000/00/00")) && date().is_some()
        };
        let is_time = |text: &str| {
            let (time, fraction) = text.split_once('.').unwrap_or((text, "0"));
            let has_fraction = !fraction.is_empty() && fraction.bytes().all(|digit| digit.is_ascii_digit());
            let mut parts = time.split(':').zip(["23", "59", "60"]);
            ((has_form(time, "00:00:00") && has_fraction) || has_form(text, "00:00"))
                && parts.all(|(part, most)| part <= most)
        };
        let is_zoned_time = |text: &str| match text.split_once(['+', '-']) {
            Some((time, zone)) => is_time(time) && ["00", "0000", "00:00"].iter().any(|form| has_form(zone, form)),
            None => is_time(text.strip_suffix('Z').unwrap_or(text)),
        };
        let text = self.text();
        match text.split_at_checked(10).and_then(|(date, rest)| Some((date, rest.strip_prefix(['T', ' '])?))) {
            Some((date, time)) => (is_date(date) && is_zoned_time(time)).then_some("datetime"),
            None if is_date(&text) => Some("date"),
            None => is_time(&text).then_some("time"),
        }
    }
}

/// Few cells have padding, and this is asked several times of each.
fn trimmed(text: &str) -> &str {
    match text.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] | [b'!'..=b'~'] => text,
        _ => text.trim(),
    }
}

/// East Asian input methods type ASCII's characters in a wide form.
fn narrow(letter: char) -> char {
    if ('！'..='～').contains(&letter) { char::from((letter as u32 - 0xfee0) as u8) } else { letter }
}

/// Settles, at little cost, the cells that nearly every file is made of. None leaves it to `parse_number`.
fn plain_number(text: &str, mark: Mark) -> Option<Option<Scalar<'static>>> {
    let digits = text.strip_prefix('-').unwrap_or(text).as_bytes();
    let (whole, rest) = digits.split_at(digits.iter().take_while(|digit| digit.is_ascii_digit()).count());
    match (whole, rest) {
        ([b'1'..=b'9', ..], []) => Some(text.parse().ok().map(Scalar::Integer)),
        ([b'1'..=b'9', ..] | b"0", [b'.', fraction @ ..])
            if mark == Mark::Dot && !fraction.is_empty() && fraction.iter().all(u8::is_ascii_digit) =>
        {
            Some(text.parse().ok().filter(|real: &f64| real.is_finite()).map(Scalar::Real))
        }
        ([], [b'a'..=b'z' | b'A'..=b'Z', ..]) | ([_, ..], [b'-' | b'/' | b':', ..]) => Some(None),
        _ => None,
    }
}

fn parse_number(text: &str, mark: Mark) -> Option<Scalar<'static>> {
    let (point, grouping) = if mark == Mark::Dot { ('.', ',') } else { (',', '.') };
    let unsigned = text.strip_prefix(['-', '−', '+']).unwrap_or(text);
    let (mantissa, exponent) =
        unsigned.split_once(['e', 'E']).map_or((unsigned, None), |(mantissa, exponent)| (mantissa, Some(exponent)));
    let (whole, fraction) =
        mantissa.split_once(point).map_or((mantissa, None), |(whole, fraction)| (whole, Some(fraction)));
    let is_digits = |text: &str| !text.is_empty() && text.bytes().all(|c| c.is_ascii_digit());
    // A plain space also parts the halves of a code, so it counts only before a fraction.
    let is_grouping =
        |c: char| [grouping, '\u{a0}', '\u{202f}', '\'', '’'].contains(&c) || (c == ' ' && fraction.is_some());
    let mut groups = whole.split(is_grouping);
    let first = groups.next()?;
    let is_whole = match first.len() == whole.len() {
        true => {
            whole == "0" || (whole.is_empty() && fraction.is_some()) || (is_digits(whole) && !whole.starts_with('0'))
        }
        false => {
            is_digits(first)
                && first.len() <= 3
                && !first.starts_with('0')
                && groups.all(|group| group.len() == 3 && is_digits(group))
        }
    };
    // 12E3 is more often a code than twelve thousand.
    let is_exponent =
        |exponent: &str| exponent.strip_prefix(['-', '+']).map_or(fraction.is_some() && is_digits(exponent), is_digits);
    if !(is_whole && fraction.is_none_or(is_digits) && exponent.is_none_or(is_exponent)) {
        return None;
    }
    let sign = if text.starts_with(['-', '−']) { "-" } else { "" };
    let plain = format!("{sign}0{}", whole.replace(is_grouping, ""));
    match (fraction, exponent) {
        // As the degrees of an angle, it has a sign to keep.
        (None, None) if plain == "-00" => Some(Scalar::Real(-0.0)),
        (None, None) => plain.parse().ok().filter(|_| !text.starts_with('+')).map(Scalar::Integer),
        _ => format!("{plain}.{}e{}", fraction.unwrap_or("0"), exponent.unwrap_or("0"))
            .parse()
            .ok()
            .filter(|n: &f64| n.is_finite())
            .map(Scalar::Real),
    }
}

#[cfg(test)]
mod tests {
    use super::Scalar::{Integer, Real};
    use super::*;

    #[test]
    fn numbers_are_read_by_their_mark() {
        let both = |text| [Mark::Dot, Mark::Comma].map(|mark| Cell::of(text).number(mark));
        assert_eq!(both("1,234"), [Some(Integer(1234)), Some(Real(1.234))]);
        assert_eq!(both("−1.234,5"), [None, Some(Real(-1234.5))]);
        assert_eq!(both("８７．８８"), [Some(Real(87.88)), None]);
        assert_eq!(both("0.125"), [Some(Real(0.125)), None]);
        assert_eq!(both("1'234.5"), [Some(Real(1234.5)), None]);
        assert_eq!(both(" 1.5E-3 "), [Some(Real(0.0015)), None]);
        assert_eq!(
            both("9007199254740993"),
            [Some(Integer(9_007_199_254_740_993)), Some(Integer(9_007_199_254_740_993))]
        );
    }

    #[test]
    fn codes_are_not_numbers() {
        for code in ["01234", "+4712345678", "12E3", "123 456", "99999999999999999999", "1.2.3", "=\"007\"", "inf", "-"]
        {
            assert_eq!([Mark::Dot, Mark::Comma].map(|mark| Cell::of(code).number(mark)), [None, None], "{code}");
        }
    }

    #[test]
    fn only_year_first_dates_are_dates() {
        let kinds = [
            "2024-02-29",
            "2023-02-29",
            "01/02/2024",
            "2024-02-29 13:05",
            "2024-02-29T13:05:01.5+01:00",
            "13:05:00",
            "1:30",
        ];
        assert_eq!(
            kinds.map(|text| Cell::of(text).moment()),
            [Some("date"), None, None, Some("datetime"), Some("datetime"), Some("time"), None]
        );
    }
}
