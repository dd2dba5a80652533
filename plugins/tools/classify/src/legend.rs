//! The classes' names and colours.

use geowarrant_kit::prelude::*;

use crate::rule::Rule;

type Color = [u8; 3];

/// Stops along viridis (van der Walt and Smith 2015, CC0), for classes that are in order.
const RAMP: [Color; 5] = [[68, 1, 84], [59, 82, 139], [33, 145, 140], [94, 201, 98], [253, 231, 37]];

#[output]
pub struct Class {
    /// The class's code in the output.
    pub value: u16,
    name: String,
    /// A colour, as red or #cc3311.
    color: String,
    /// Its lowest value; null for the first class, and for remap.
    from: Option<f64>,
    /// The value that it stays below.
    to: Option<f64>,
    /// How many cells.
    pub count: u64,
    /// Their share of the area, or without a CRS, of the cells.
    pub area_fraction: f64,
    /// On the ground; null without a CRS.
    pub area_m2: Option<f64>,
}

pub fn check(count: usize, names: Option<&[String]>, colors: Option<&[String]>) -> Result<()> {
    if let Some(given) = names.into_iter().chain(colors).find(|given| given.len() != count) {
        bail_argument!(
            "There are {count} classes, and {} names or colors. Give one for each; breaks also make a class below the first and above the last.",
            given.len()
        );
    }
    colors.into_iter().flatten().try_for_each(|text| parse(text).map(drop))
}

fn parse(text: &str) -> Result<Color> {
    Ok(geowarrant_kit::parse_color(text)?.first_chunk().copied().unwrap_or_default())
}

pub fn classes(
    rule: &Rule,
    source: &Channel,
    names: Option<&[String]>,
    colors: Option<&[String]>,
) -> Result<Vec<Class>> {
    let (codes, old_names) = (rule.codes(), source.band()?.class_names());
    let old_name = |value: f64| {
        old_names.iter().find(|class| class.value == value).map_or_else(|| number(value), |class| class.name.clone())
    };
    let class = |(place, value): (usize, &u16)| {
        let (from, to, name, color) =
            match rule {
                Rule::Breaks(breaks) => {
                    let (from, to) = (place.checked_sub(1).map(|before| breaks[before]), breaks.get(place).copied());
                    let name = match (from.map(number), to.map(number)) {
                        (Some(from), Some(to)) => format!("{from} to {to}"),
                        (Some(from), None) => format!("{from} and above"),
                        (None, to) => to.map_or("all".to_owned(), |to| format!("below {to}")),
                    };
                    (from, to, name, on_ramp(place as f64 / breaks.len().max(1) as f64))
                }
                Rule::Remap(ranges, rest) => {
                    let own = ranges.iter().filter(|range| range.2 == *value);
                    let parts = own.map(|(low, high, _)| {
                        if low == high { old_name(*low) } else { format!("{}..{}", number(*low), number(*high)) }
                    });
                    let parts: Vec<_> = parts.chain((*rest == Some(*value)).then(|| "other".to_owned())).collect();
                    (None, None, parts.join(", "), apart(place))
                }
            };
        let [red, green, blue] = colors.map_or(Ok(color), |colors| parse(&colors[place]))?;
        let name = report::clip(names.map_or(&name, |names| &names[place]), 100);
        Ok(Class {
            value: *value,
            name,
            color: format!("#{red:02x}{green:02x}{blue:02x}"),
            from,
            to,
            count: 0,
            area_fraction: 0.0,
            area_m2: None,
        })
    };
    codes.iter().enumerate().map(class).collect()
}

pub fn lay_out(classes: &[Class], layout: &RasterLayout, dtype: &str) -> Result<()> {
    let length = classes.last().map_or(0, |last| usize::from(last.value) + 1);
    let (mut names, mut colors) = (vec![String::new(); length], vec![(0, 0, 0, 255); length]);
    for class in classes {
        let [red, green, blue] = parse(&class.color).unwrap_or_default();
        (names[usize::from(class.value)], colors[usize::from(class.value)]) =
            (class.name.clone(), (red, green, blue, 255));
    }
    // A PNG marks nodata as its one transparent colour.
    if length < 256 {
        colors.resize(255, (0, 0, 0, 255));
        colors.push((0, 0, 0, 0));
    }
    let driver = layout.abilities()?.driver;
    if driver == "netCDF" || (driver == "PNG" && dtype != "uint8") {
        colors.clear();
        let lost = if driver == "PNG" { "colours for codes above 254" } else { "class names or colours" };
        warning!("metadata_lost", "{driver} keeps no {lost}. A .tif does.");
    }
    layout.set_classes(&names, &colors);
    Ok(())
}

/// To seven digits or every whole one, and nothing for an open end.
fn number(value: f64) -> String {
    match value.abs() {
        1e7..1e16 => value.round().to_string(),
        _ => Some(value as f32).filter(|value| value.is_finite()).map(|value| value.to_string()).unwrap_or_default(),
    }
}

fn on_ramp(fraction: f64) -> Color {
    let along = fraction * (RAMP.len() - 1) as f64;
    let (from, to) = (RAMP[along.floor() as usize], RAMP[along.ceil() as usize]);
    [0, 1, 2].map(|part| {
        (f64::from(from[part]) + (f64::from(to[part]) - f64::from(from[part])) * along.fract()).round() as u8
    })
}

/// Hues a golden angle apart, for classes in no order.
fn apart(place: usize) -> Color {
    [0.0, 120.0, 240.0].map(|phase: f64| (140.0 + 90.0 * (place as f64 * 137.5 - phase).to_radians().cos()) as u8)
}
