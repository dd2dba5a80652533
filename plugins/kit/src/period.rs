//! The years, seasons, months and weeks that dates fall in.

use crate::prelude::*;

/// Of a raster whose bands are periods, each dated by its first day: which kind they are.
pub const PERIOD_TAG: &str = "PERIOD";
const YEAR_DAYS: f64 = 365.25;

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Period {
    Year,
    Season,
    Month,
    Week,
}

/// From some fixed midnight.
pub fn days(date: Date) -> f64 {
    (date.years() * YEAR_DAYS * 86_400.0).round() / 86_400.0
}

fn later(date: Date, by_days: f64) -> Date {
    Date::from_years((days(date).floor() + by_days) / YEAR_DAYS)
}

impl Period {
    pub fn of(raster: &Raster) -> Option<Self> {
        serde_json::from_value(raster.tags().into_iter().find(|tag| tag.name == PERIOD_TAG)?.value.into()).ok()
    }

    /// Of the one that the date lies in. Seasons are the meteorological ones, and weeks begin on Monday.
    pub fn start(self, date: Date) -> Date {
        let (month, a_monday) = (date.month_number(), Date::month(2024 * 12));
        match self {
            Self::Year => Date::month(month - month % 12),
            Self::Season => Date::month((month + 1) / 3 * 3 - 1),
            Self::Month => Date::month(month),
            Self::Week => later(date, -(days(date).floor() - days(a_monday)).rem_euclid(7.0)),
        }
    }

    /// The start of the one after.
    pub fn end(self, start: Date) -> Date {
        match self {
            Self::Year => Date::month(start.month_number() + 12),
            Self::Season => Date::month(start.month_number() + 3),
            Self::Month => Date::month(start.month_number() + 1),
            Self::Week => later(start, 7.0),
        }
    }

    /// Its year, its place in that from 0, and the name of that place. December counts to the winter of the next year, and
    /// weeks are ISO 8601's.
    pub fn parts(self, start: Date) -> (i64, i64, String) {
        let month = start.month_number();
        match self {
            Self::Year => (month / 12, 0, String::new()),
            Self::Season => {
                let place = (month + 1) % 12 / 3;
                ((month + 1) / 12, place, ["DJF", "MAM", "JJA", "SON"][place as usize].to_owned())
            }
            Self::Month => (month / 12, month % 12, format!("{:02}", month % 12 + 1)),
            Self::Week => {
                let thursday = later(start, 3.0);
                let place = (days(thursday) - days(Self::Year.start(thursday))) as i64 / 7;
                (thursday.month_number() / 12, place, format!("W{:02}", place + 1))
            }
        }
    }

    /// As `2024`, `2024-DJF`, `2024-06` or `2024-W05`.
    pub fn name(self, start: Date) -> String {
        let (year, _, within) = self.parts(start);
        format!("{year:04}-{within}").trim_end_matches('-').to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_the_calendars() {
        for (period, date, start, name) in [
            (Period::Year, "2023-12-31T23:00", "2023-01-01", "2023"),
            (Period::Season, "2023-12-01", "2023-12-01", "2024-DJF"),
            (Period::Season, "2024-02-29", "2023-12-01", "2024-DJF"),
            (Period::Season, "2024-11-30", "2024-09-01", "2024-SON"),
            (Period::Month, "2000-02-30", "2000-02-01", "2000-02"),
            (Period::Week, "2021-01-03T23:59", "2020-12-28", "2020-W53"),
            (Period::Week, "2024-12-30", "2024-12-30", "2025-W01"),
        ] {
            let found = period.start(Date::parse(date).unwrap());
            assert_eq!([found.to_string(), period.name(found)], [start, name]);
        }
    }
}
