//! What tells the bands of a cube apart, such as time, level or member, and choosing among them.

use std::collections::HashMap;

use geowarrant_protocol::{Object, Result, clip, err_argument};
use serde_json::Value;

use super::Tags;
use super::calendar::TimeUnit;
use crate::Source;

pub const AXIS_TAG: &str = "NETCDF_DIM_";
/// Steps in time that need not be dates.
const TIME_NAMES: &[&str] = &[
    "time",
    "times",
    "t",
    "date",
    "step",
    "year",
    "years",
    "season",
    "month",
    "months",
    "week",
    "day",
    "days",
    "dayofyear",
    "doy",
    "hour",
];

#[derive(Clone)]
pub struct Dimension {
    pub name: String,
    /// None for dates.
    pub unit: Option<String>,
    pub is_time: bool,
    /// Dates are in ISO 8601.
    pub values: Vec<String>,
    /// The values as a NetCDF file has them. Empty for GRIB, whose bands have tags of their own.
    pub(super) stored: Vec<f64>,
    /// For each band, its place among the values.
    pub indices: Vec<u32>,
}

impl Dimension {
    pub(super) fn of_numbers(name: &str, stored: Vec<f64>, attributes: &Tags) -> Self {
        let unit = attributes.get("units").filter(|unit| !unit.is_empty());
        let time = unit.and_then(|unit| TimeUnit::parse(unit, attributes.get("calendar")));
        // As CDO writes an absolute time axis.
        let is_spelt = unit.is_some_and(|unit| unit.starts_with("day as %Y%m%d"));
        let label = |value: &f64| {
            let day = *value as u32;
            let spelt = || {
                TimeUnit::parse(&format!("days since {}-{}-{}", day / 10_000, day / 100 % 100, day % 100), None)?
                    .label(value.fract())
            };
            let date = if is_spelt { spelt() } else { time.as_ref().and_then(|time| time.label(*value)) };
            date.unwrap_or_else(|| value.to_string())
        };
        let has_dates = time.is_some() || is_spelt;
        Self {
            is_time: has_dates
                || attributes.get("axis") == Some("T")
                || TIME_NAMES.contains(&name.to_lowercase().as_str()),
            name: name.to_owned(),
            unit: unit.filter(|_| !has_dates).map(str::to_owned),
            values: stored.iter().map(label).collect(),
            stored,
            indices: Vec::new(),
        }
    }

    /// From each band's own value, in the order in which they first come.
    pub(super) fn of_bands(name: &str, unit: Option<&str>, labels: impl Iterator<Item = String>) -> Self {
        let (mut known, mut values) = (HashMap::new(), Vec::new());
        let index = |label: String| {
            *known.entry(label).or_insert_with_key(|label| {
                values.push(label.clone());
                values.len() as u32 - 1
            })
        };
        let indices = labels.map(index).collect();
        Self {
            name: name.to_owned(),
            unit: unit.map(str::to_owned),
            is_time: name == "time",
            values,
            stored: Vec::new(),
            indices,
        }
    }

    /// Keeps these bands, and the values that they have.
    fn keep(&mut self, bands: &[usize]) {
        let mut used = Vec::from_iter(bands.iter().map(|band| self.indices[*band]));
        used.sort_unstable();
        used.dedup();
        self.indices =
            bands.iter().map(|band| used.partition_point(|index| *index < self.indices[*band]) as u32).collect();
        self.values = used.iter().map(|index| self.values[*index as usize].clone()).collect();
        self.stored = used.iter().filter_map(|index| self.stored.get(*index as usize).copied()).collect();
    }

    /// A date stands for all of its year, month or day.
    fn matches(&self, label: &str, wanted: &Value) -> bool {
        let text = wanted.as_str().map_or_else(|| wanted.to_string(), |text| text.trim().to_owned());
        match (label.parse::<f64>(), text.parse::<f64>()) {
            (Ok(own), Ok(number)) => own == number || (own.fract() != 0.0 && (own - number).abs() <= own.abs() * 1e-6),
            (Err(_), _) if self.is_time && text.len() >= 4 && label.starts_with(|c: char| c.is_ascii_digit()) => {
                let whole = if label.contains('T') { label.to_owned() } else { format!("{label}T00:00:00") };
                let rest = whole.strip_prefix(text.replace(' ', "T").trim_end_matches('Z'));
                rest.is_some_and(|rest| !rest.starts_with(|c: char| c.is_ascii_digit()))
            }
            _ => label.eq_ignore_ascii_case(&text),
        }
    }

    fn choices(&self) -> String {
        let values = match &self.values[..] {
            [first, second, .., last] if self.values.len() > 40 => format!("{first}, {second}, … {last}"),
            all => all.join(", "),
        };
        clip(&self.unit.iter().fold(values, |values, unit| format!("{values} ({unit})")), 600)
    }
}

/// Narrows the dimensions by the source's `select`, and gives the bands that are left. None without one.
pub fn select(dimensions: &mut [Dimension], source: &Source) -> Result<Option<Vec<usize>>> {
    let (Some(text), path) = (&source.select, &source.path) else { return Ok(None) };
    let wanted: Object = serde_json::from_str(text)
        .map_err(|_| err_argument!("select must be an object, such as {{\"level\": 850}}."))?;
    let mut kept = Vec::from_iter(0..dimensions.first().map_or(0, |first| first.indices.len()));
    for (name, choice) in &wanted {
        let named = dimensions.iter().find(|dimension| dimension.name.eq_ignore_ascii_case(name));
        let dimension = named
            .or_else(|| dimensions.iter().find(|dimension| dimension.is_time && name == "time"))
            .ok_or_else(|| {
                let remedy = match Vec::from_iter(dimensions.iter().map(|dimension| dimension.name.as_str())).join(", ")
                {
                    none if none.is_empty() => "It has only its columns and rows, so leave select out".to_owned(),
                    names => format!("Select by: {names}"),
                };
                err_argument!("{path} has no dimension {:?}. {remedy}.", clip(name, 60))
            })?;
        let mut is_chosen = vec![false; dimension.values.len()];
        for value in choice.as_array().map_or(std::slice::from_ref(choice), Vec::as_slice) {
            let found = Vec::from_iter(
                (0..is_chosen.len()).filter(|index| dimension.matches(&dimension.values[*index], value)),
            );
            if found.is_empty() {
                let value = clip(&value.to_string(), 60);
                return Err(err_argument!(
                    "{path} has no {} of {value}. Choose among: {}.",
                    dimension.name,
                    dimension.choices()
                ));
            }
            found.into_iter().for_each(|index| is_chosen[index] = true);
        }
        kept.retain(|band| is_chosen[dimension.indices[*band] as usize]);
        if kept.is_empty() {
            return Err(err_argument!(
                "No band of {path} has all that select asks for. raster_info lists each band's dimensions."
            ));
        }
    }
    dimensions.iter_mut().for_each(|dimension| dimension.keep(&kept));
    Ok((!wanted.is_empty()).then_some(kept))
}

/// In GDAL's spelling, by which the dimensions last in a GeoTIFF and come back in a NetCDF file.
pub(super) fn axis_tags(dimensions: &[Dimension]) -> Vec<(String, String)> {
    const DOUBLE: u8 = 6;
    let listed = |items: Vec<String>| format!("{{{}}}", items.join(","));
    let axes = Vec::from_iter(dimensions.iter().filter(|dimension| !dimension.stored.is_empty()));
    let describe = |Dimension { name, stored, .. }: &Dimension| {
        let values = listed(stored.iter().map(f64::to_string).collect());
        [
            (format!("{AXIS_TAG}{name}_DEF"), format!("{{{},{DOUBLE}}}", stored.len())),
            (format!("{AXIS_TAG}{name}_VALUES"), values),
        ]
    };
    let names = (!axes.is_empty())
        .then(|| (format!("{AXIS_TAG}EXTRA"), listed(axes.iter().map(|axis| axis.name.clone()).collect())));
    names.into_iter().chain(axes.into_iter().flat_map(describe)).collect()
}

/// `band` counts from 0.
pub fn band_tags(dimensions: &[Dimension], band: usize) -> impl Iterator<Item = (String, String)> {
    dimensions.iter().filter_map(move |Dimension { name, stored, indices, .. }| {
        Some((format!("{AXIS_TAG}{name}"), stored.get(*indices.get(band)? as usize)?.to_string()))
    })
}
