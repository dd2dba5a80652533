//! Dates on a time axis, in every calendar of the CF conventions (section 4.4).

const DAY: f64 = 86_400.0;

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
            "standard" | "gregorian" | "utc" => Self::Standard,
            "proleptic_gregorian" => Self::Gregorian,
            "julian" => Self::Julian,
            "noleap" | "no_leap" | "365_day" | "365" => Self::Fixed(365),
            "all_leap" | "366_day" | "366" => Self::Fixed(366),
            "360_day" | "360" => Self::Fixed(360),
            _ => return None,
        })
    }

    /// The number of a month's first day, with months counted from January of the year 0. Those of the real calendars agree.
    fn start_of(self, month: i64) -> i64 {
        const REFORM: i64 = 1582 * 12 + 9;
        // Counted from March, so that a leap day comes last.
        let (years, months) = ((month - 2).div_euclid(12), (month - 2).rem_euclid(12));
        let julian = years * 365 + years.div_euclid(4) + (153 * months + 2) / 5;
        match self {
            Self::Fixed(360) => years * 360 + months * 30,
            Self::Fixed(days) => years * days + (153 * months + 2) / 5,
            Self::Standard if month > REFORM => Self::Gregorian.start_of(month),
            Self::Standard | Self::Julian => julian - 2,
            Self::Gregorian => julian - years.div_euclid(100) + years.div_euclid(400),
        }
    }

    fn month_of(self, day: i64) -> i64 {
        let year = if let Self::Fixed(days) = self { days as f64 } else { 365.25 };
        let mut month = (day as f64 / year * 12.0) as i64 - 3;
        while self.start_of(month + 1) <= day {
            month += 1;
        }
        month
    }
}

pub struct TimeUnit {
    calendar: Calendar,
    /// The epoch's month, and the seconds from its start, in UTC.
    epoch: (i64, f64),
    /// What one unit adds, in months and in seconds.
    step: (f64, f64),
}

impl TimeUnit {
    /// Of units such as `days since 1950-01-01`.
    pub fn parse(units: &str, calendar: Option<&str>) -> Option<Self> {
        let units = units.to_lowercase();
        let (unit, epoch) = units.split_once(" since ")?;
        let step = match unit.trim().trim_end_matches('s') {
            "nanosecond" | "n" => (0.0, 1e-9),
            "microsecond" | "u" => (0.0, 1e-6),
            "millisecond" | "msec" | "m" => (0.0, 1e-3),
            "" | "sec" | "second" => (0.0, 1.0),
            "min" | "minute" => (0.0, 60.0),
            "h" | "hr" | "hour" => (0.0, 3600.0),
            "d" | "day" => (0.0, DAY),
            "week" => (0.0, 7.0 * DAY),
            "month" => (1.0, 0.0),
            "year" | "yr" => (12.0, 0.0),
            _ => return None,
        };
        let (date, time) = epoch.trim().split_once(['t', ' ', '_']).unwrap_or((epoch.trim(), ""));
        let parts = date
            .trim_end_matches('z')
            .split(['-', '/'])
            .map(|part| part.parse::<i32>().ok().map(i64::from))
            .collect::<Option<Vec<_>>>()?;
        let (month, day) = (*parts.get(1).unwrap_or(&1), *parts.get(2).unwrap_or(&1));
        let (clock, zone) = time.trim().split_at(time.trim().find(['+', '-']).unwrap_or(time.trim().len()));
        let seconds = |text: &str| -> Option<f64> {
            let digits = text.split([' ', 'z']).next()?.trim_matches(|c: char| !c.is_ascii_digit());
            let parts = digits.split(':').filter(|part| !part.is_empty());
            parts.zip([3600.0, 60.0, 1.0]).map(|(part, unit)| Some(part.parse::<f64>().ok()? * unit)).sum()
        };
        // A zone may be written as +0530.
        let zone = if zone.len() == 5 && zone.is_ascii() && !zone.contains(':') {
            format!("{}:{}", &zone[..3], &zone[3..])
        } else {
            zone.to_owned()
        };
        let ahead = seconds(&zone)? * if zone.starts_with('-') { -1.0 } else { 1.0 };
        let epoch = (parts[0] * 12 + month - 1, (day - 1) as f64 * DAY + seconds(clock)? - ahead);
        let calendar = calendar.map_or(Some(Calendar::Standard), Calendar::named)?;
        ((1..=12).contains(&month) && (1..=31).contains(&day)).then_some(Self { calendar, epoch, step })
    }

    /// ISO 8601, with a time unless it is midnight. None beyond the years 0 to 9999.
    pub fn label(&self, value: f64) -> Option<String> {
        let months = value * self.step.0;
        let seconds = (value * self.step.1 + (months - months.floor()) * 30.0 * DAY + self.epoch.1).round();
        let months = Some(months.floor()).filter(|months| months.abs() < 1e6 && seconds.abs() < 1e12)? as i64;
        let day = self.calendar.start_of(self.epoch.0 + months) + seconds.div_euclid(DAY) as i64;
        let month = Some(self.calendar.month_of(day)).filter(|month| (0..120_000).contains(month))?;
        let date = format!("{:04}-{:02}-{:02}", month / 12, month % 12 + 1, day - self.calendar.start_of(month) + 1);
        Some(match seconds.rem_euclid(DAY) as u32 {
            0 => date,
            second => format!("{date}T{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::TimeUnit;

    /// The dates are cftime's.
    #[test]
    fn axes_follow_their_calendars() {
        for (value, units, calendar, expected) in [
            (59.0, "days since 2000-01-01", None, "2000-02-29"),
            (59.0, "days since 2000-01-01", Some("noleap"), "2000-03-01"),
            (59.0, "days since 2000-01-01", Some("360_day"), "2000-02-30"),
            (17_067_072.0, "hours since 1-1-1 00:00:0.0", None, "1948-01-01"),
            (-1.5, "Hour since 2001-12-31T23:00:00Z", Some("proleptic_gregorian"), "2001-12-31T21:30:00"),
            (0.0, "seconds since 1992-10-8 15:15:42.5 -6:00", None, "1992-10-08T21:15:43"),
            (1.5e18, "nanoseconds since 1970-01-01", None, "2017-07-14T02:40:00"),
            (14.0, "months since 1960-01-01", Some("360_day"), "1961-03-01"),
        ] {
            assert_eq!(TimeUnit::parse(units, calendar).unwrap().label(value).unwrap(), expected);
        }
        assert_eq!(TimeUnit::parse("days since 2000-01-01", None).unwrap().label(9.9e36), None);
    }
}
