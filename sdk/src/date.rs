//! When a band was observed: from a text or a file's name.

use std::fmt;

const DAY: f64 = 86_400.0;
const MONTHS: &str = "january february march april may june july august september october november december";

/// A day and a time in no particular zone. It may be one that only a model's calendar has, such as 30 February.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    year: i64,
    month: i64,
    day: i64,
    second: i64,
}

/// The number of a month's first day.
fn start_of(year: i64, month: i64) -> i64 {
    // Counted from March, so that a leap day comes last.
    let (years, months) = ((year * 12 + month - 3).div_euclid(12), (month - 3).rem_euclid(12));
    years * 365 + years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400) + (153 * months + 2) / 5
}

/// Year, month and day.
fn date_of(number: i64) -> (i64, i64, i64) {
    let start = |months: i64| start_of(months.div_euclid(12), months.rem_euclid(12) + 1);
    let mut months = (number * 4800).div_euclid(146_097);
    while start(months + 1) <= number {
        months += 1;
    }
    (months.div_euclid(12), months.rem_euclid(12) + 1, number - start(months) + 1)
}

/// Digits in a name.
struct Run<'a> {
    digits: &'a str,
    /// One mark parts it from the run before.
    is_joined: bool,
    /// A letter stands before it, as in `B04`.
    has_label: bool,
    /// A letter follows it, as in `10m`, and not the `T` before a time.
    has_unit: bool,
}

impl<'a> Run<'a> {
    fn all(name: &'a str) -> Vec<Self> {
        let (mut runs, mut rest) = (Vec::new(), name);
        while let Some((gap, from)) = rest.find(|c: char| c.is_ascii_digit()).map(|start| rest.split_at(start)) {
            let (digits, after) = from.split_at(from.find(|c: char| !c.is_ascii_digit()).unwrap_or(from.len()));
            let has_time = after.strip_prefix('T').is_some_and(|time| time.starts_with(|c: char| c.is_ascii_digit()));
            runs.push(Self {
                digits,
                is_joined: !runs.is_empty() && ["-", "_", ".", "/", " ", ":"].contains(&gap),
                has_label: gap.ends_with(char::is_alphabetic),
                has_unit: after.starts_with(char::is_alphabetic) && !has_time,
            });
            rest = after;
        }
        runs
    }

    fn number(&self, span: std::ops::Range<usize>) -> Option<i64> {
        self.digits.get(span)?.parse().ok()
    }
}

impl Date {
    fn new(year: i64, month: i64, day: i64) -> Option<Self> {
        ((1..=12).contains(&month) && (1..=31).contains(&day) && (0..=9999).contains(&year)).then_some(Self {
            year,
            month,
            day,
            second: 0,
        })
    }

    /// Year first, as far as it goes: `2024`, `2024-06`, `2024-06-30` or `2024-06-30T10:15:00`. A zone is ignored.
    pub fn parse(text: &str) -> Option<Self> {
        let is_year_first = text.trim().bytes().take(4).filter(u8::is_ascii_digit).count() == 4;
        let (date, time) = text.trim().split_once(['T', ' ']).unwrap_or((text.trim(), ""));
        let parts = date.split(['-', '/']).map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>()?;
        let clock = time.trim().split(['Z', '+', '-', ' ']).next()?.split(':').filter(|part| !part.is_empty());
        let seconds = clock
            .zip([3600.0, 60.0, 1.0])
            .map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit))
            .sum::<Option<f64>>();
        let date = Self::new(parts[0], *parts.get(1).unwrap_or(&1), *parts.get(2).unwrap_or(&1))
            .filter(|_| is_year_first && parts.len() <= 3)?;
        Some(Self { second: seconds.unwrap_or(0.0).clamp(0.0, DAY - 1.0) as i64, ..date })
    }

    /// The first date in a name: `20240630`, `2024-06-30`, `2024_06`, `2024182`, or else its only year.
    /// None for a year beside other parts of a date, as in `15-06-2024`, `2024_182` or `Jun2024`.
    pub fn within(name: &str) -> Option<Self> {
        let runs = Run::all(name);
        let year = |run: &Run| run.number(0..4).filter(|year| (1900..2100).contains(year));
        let full = |at: usize| {
            let run = &runs[at];
            let part = |step: usize| {
                runs.get(at + step).filter(|part| part.is_joined && !part.has_unit && part.digits.len() <= 2)
            };
            match run.digits.len() {
                8 | 12 | 14 => Self::new(year(run)?, run.number(4..6)?, run.number(6..8)?),
                7 => {
                    let day = run.number(4..7).filter(|day| (1..=366).contains(day))?;
                    let (year, month, day) = date_of(start_of(year(run)?, 1) + day - 1);
                    Self::new(year, month, day)
                }
                4 => {
                    let month = part(1).filter(|month| month.digits.len() == 2 || part(2).is_some())?;
                    Self::new(
                        year(run)?,
                        month.digits.parse().ok()?,
                        part(2).map_or(Some(1), |day| day.digits.parse().ok())?,
                    )
                }
                _ => None,
            }
        };
        (0..runs.len()).find_map(full).or_else(|| {
            let lower = name.to_lowercase();
            let names_part = |word: &str| {
                word == "doy" || (word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word)))
            };
            let is_alone = |at: usize| {
                let is_bare = |run: &Run| run.digits.len() <= 3 && !run.has_unit && !run.has_label;
                let follows = runs[at].is_joined && is_bare(&runs[at - 1]);
                !follows && !runs.get(at + 1).is_some_and(|next| next.is_joined && is_bare(next))
            };
            let month = |run: &Run| {
                if run.digits.len() == 4 { Some(1) } else { run.number(4..6).filter(|_| run.digits.len() == 6) }
            };
            let mut years =
                runs.iter().enumerate().filter_map(|(at, run)| Some((at, Self::new(year(run)?, month(run)?, 1)?)));
            let (at, date) = years.next().filter(|_| years.next().is_none())?;
            (is_alone(at) && !lower.split(|c: char| !c.is_alphabetic()).any(names_part)).then_some(date)
        })
    }

    /// The first moment of a month, counted from January of the year 0.
    pub fn month(number: i64) -> Self {
        Self { year: number.div_euclid(12), month: number.rem_euclid(12) + 1, day: 1, second: 0 }
    }

    /// The inverse of `month`.
    pub fn month_number(self) -> i64 {
        self.year * 12 + self.month - 1
    }

    /// Of the month, from 1.
    pub fn day(self) -> i64 {
        self.day
    }

    /// The inverse of `years`, to the second.
    pub fn from_years(years: f64) -> Self {
        let seconds = (years * 365.25 * DAY).round();
        let (year, month, day) = date_of(seconds.div_euclid(DAY) as i64 - 1);
        Self { year, month, day, second: seconds.rem_euclid(DAY) as i64 }
    }

    /// In years of 365.25 days, from some fixed moment.
    pub fn years(self) -> f64 {
        ((start_of(self.year, self.month) + self.day) as f64 + self.second as f64 / DAY) / 365.25
    }
}

/// ISO 8601, with a time unless it is midnight.
impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, second } = self;
        write!(f, "{year:04}-{month:02}-{day:02}")?;
        if *second == 0 {
            Ok(())
        } else {
            write!(f, "T{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_begins_with_a_whole_year() {
        assert_eq!(Date::parse(" 2024/06").unwrap().to_string(), "2024-06-01");
        assert_eq!(Date::parse("03/04/24"), None);
    }

    #[test]
    fn names_give_their_first_date_or_none() {
        for (name, expected) in [
            ("LC08_L2SR_081119_20200101_20200823_02_T2", Some("2020-01-01")),
            ("S2A_MSIL2A_20240824T103021_B04", Some("2024-08-24")),
            ("MOD13Q1.A2020061.h18v04", Some("2020-03-01")),
            ("ndvi_2021-06-15", Some("2021-06-15")),
            ("rain 2021_06", Some("2021-06-01")),
            ("rain_202106", Some("2021-06-01")),
            ("pop2020", Some("2020-01-01")),
            ("x_2020-6-15", Some("2020-06-15")),
            ("B04_2020_10m", Some("2020-01-01")),
            ("ndvi_15-12-2020", None),
            ("x_2020_161", None),
            ("x_2020_DOY161", None),
            ("x_15Jun2020", None),
            ("tile_2048_512", None),
            ("change_2010_2020", None),
            ("tile_0412_32633", None),
        ] {
            assert_eq!(Date::within(name).map(|date| date.to_string()).as_deref(), expected, "{name}");
        }
    }
}
