//! When a band was observed: from a text, a file's name, or a NetCDF time axis in any CF calendar.

use std::fmt;

const DAY: f64 = 86_400.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date {
    year: i64,
    month: i64,
    day: i64,
    second: i64,
}

#[derive(Clone, Copy, PartialEq)]
enum Calendar {
    /// Julian until October 1582, and Gregorian from then on.
    Standard,
    Gregorian,
    Julian,
    /// Every year has this many days.
    Fixed(i64),
}

impl Calendar {
    fn named(name: &str) -> Option<Self> {
        Some(match name.trim().to_lowercase().as_str() {
            "standard" | "gregorian" => Self::Standard,
            "proleptic_gregorian" => Self::Gregorian,
            "julian" => Self::Julian,
            "noleap" | "365_day" => Self::Fixed(365),
            "all_leap" | "366_day" => Self::Fixed(366),
            "360_day" => Self::Fixed(360),
            _ => return None,
        })
    }

    /// The number of a month's first day. Those of the real calendars agree.
    fn start_of(self, year: i64, month: i64) -> i64 {
        // Counted from March, so that a leap day comes last.
        let (years, months) = ((year * 12 + month - 3).div_euclid(12), (month - 3).rem_euclid(12));
        let in_year = (153 * months + 2) / 5;
        match self {
            Self::Fixed(360) => years * 360 + months * 30,
            Self::Fixed(days) => years * days + in_year,
            Self::Standard if (year, month) > (1582, 10) => Self::Gregorian.start_of(year, month),
            Self::Standard | Self::Julian => years * 365 + years.div_euclid(4) + in_year - 2,
            Self::Gregorian => {
                years * 365 + years.div_euclid(4) - years.div_euclid(100) + years.div_euclid(400) + in_year
            }
        }
    }

    /// Year, month and day.
    fn date_of(self, number: i64) -> (i64, i64, i64) {
        let start = |months: i64| self.start_of(months.div_euclid(12), months.rem_euclid(12) + 1);
        let mut months = number.div_euclid(31).min(number.div_euclid(30));
        while start(months + 1) <= number {
            months += 1;
        }
        (months.div_euclid(12), months.rem_euclid(12) + 1, number - start(months) + 1)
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
        let (date, time) = text.trim().split_once(['T', ' ']).unwrap_or((text.trim(), ""));
        let parts = date.split(['-', '/']).map(|part| part.parse().ok()).collect::<Option<Vec<i64>>>()?;
        let clock = time.trim().split(['Z', '+', '-', ' ']).next()?.split(':').filter(|part| !part.is_empty());
        let seconds = clock
            .zip([3600.0, 60.0, 1.0])
            .map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit))
            .sum::<Option<f64>>();
        let date = Self::new(parts[0], *parts.get(1).unwrap_or(&1), *parts.get(2).unwrap_or(&1))
            .filter(|_| parts.len() <= 3)?;
        Some(Self { second: seconds.unwrap_or(0.0).clamp(0.0, DAY - 1.0) as i64, ..date })
    }

    /// The first date in a name: `20240630`, `2024-06-30`, `2024_06`, `2024182`, or else its only year.
    pub fn within(name: &str) -> Option<Self> {
        let runs: Vec<&str> = name.split(|c: char| !c.is_ascii_digit()).collect();
        let number = |digits: &str| digits.parse::<i64>().ok();
        let year = |run: &str| number(run.get(..4)?).filter(|year| (1900..2100).contains(year));
        let full = |at: usize| {
            let (run, pair) =
                (runs[at], |step: usize| runs.get(at + step).filter(|run| run.len() == 2).and_then(|run| number(run)));
            match run.len() {
                8 | 12 | 14 => Self::new(year(run)?, number(&run[4..6])?, number(&run[6..8])?),
                7 => {
                    let day = number(&run[4..]).filter(|day| (1..=366).contains(day))?;
                    let (year, month, day) =
                        Calendar::Gregorian.date_of(Calendar::Gregorian.start_of(year(run)?, 1) + day - 1);
                    Self::new(year, month, day)
                }
                4 => Self::new(year(run)?, pair(1)?, pair(2).unwrap_or(1)),
                _ => None,
            }
        };
        (0..runs.len()).find_map(full).or_else(|| {
            let is_month = |run: &&&str| run.len() == 4 || run.len() == 6;
            let mut years =
                runs.iter().filter(is_month).filter_map(|run| Self::new(year(run)?, number(&run[4..]).unwrap_or(1), 1));
            years.next().filter(|_| years.next().is_none())
        })
    }

    /// A value on a time axis whose units are such as `days since 1950-01-01`.
    pub fn on_axis(value: f64, units: &str, calendar: Option<&str>) -> Option<Self> {
        let (unit, epoch) = units.split_once(" since ")?;
        let (epoch, calendar) = (Self::parse(epoch)?, calendar.map_or(Some(Calendar::Standard), Calendar::named)?);
        let (months, seconds) = match unit.trim().to_lowercase().trim_end_matches('s') {
            "" | "sec" | "second" => (0.0, value),
            "min" | "minute" => (0.0, value * 60.0),
            "h" | "hr" | "hour" => (0.0, value * 3600.0),
            "d" | "day" => (0.0, value * DAY),
            "month" => (value, 0.0),
            "year" => (value * 12.0, 0.0),
            _ => return None,
        };
        let seconds = (seconds + (months - months.floor()) * 30.0 * DAY + epoch.second as f64).round();
        let months = Some(months.floor()).filter(|months| months.abs() < 1e6 && seconds.abs() < 1e12)? as i64
            + epoch.year * 12
            + epoch.month
            - 1;
        let start = calendar.start_of(months.div_euclid(12), months.rem_euclid(12) + 1);
        let (year, month, day) = calendar.date_of(start + epoch.day - 1 + seconds.div_euclid(DAY) as i64);
        Some(Self { second: seconds.rem_euclid(DAY) as i64, ..Self::new(year, month, day)? })
    }

    /// In years of 365.25 days, from some fixed moment.
    pub fn years(self) -> f64 {
        ((Calendar::Gregorian.start_of(self.year, self.month) + self.day) as f64 + self.second as f64 / DAY) / 365.25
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
    fn axes_follow_their_calendars() {
        for (value, units, calendar, expected) in [
            (17_927.0, "days since 1950-01-01 00:00:00", None, "1999-01-31"),
            // The first step of NCEP's reanalysis.
            (17_067_072.0, "hours since 1-1-1 00:00:0.0", Some("standard"), "1948-01-01"),
            (1_709_209_800.0, "seconds since 1970-01-01T00:00:00Z", Some("proleptic_gregorian"), "2024-02-29T12:30:00"),
            (59.0, "days since 2024-01-01", Some("noleap"), "2024-03-01"),
            (59.0, "days since 2023-01-01", Some("360_day"), "2023-02-30"),
            (-0.5, "days since 2000-01-01", None, "1999-12-31T12:00:00"),
            (13.5, "months since 1960-01-01", None, "1961-02-16"),
        ] {
            assert_eq!(Date::on_axis(value, units, calendar).unwrap().to_string(), expected);
        }
        assert_eq!(Date::on_axis(9.9e36, "days since 2000-01-01", None), None);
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
            ("change_2010_2020", None),
            ("tile_0412_32633", None),
        ] {
            assert_eq!(Date::within(name).map(|date| date.to_string()).as_deref(), expected, "{name}");
        }
    }
}
