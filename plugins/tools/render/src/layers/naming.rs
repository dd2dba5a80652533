//! What a legend or an axis calls a band, a field or a file.

use geowarrant_kit::prelude::*;

/// They say nothing of what the values are.
const VAGUE: &[&str] = &[
    "band", "b", "layer", "levels", "value", "val", "data", "z", "dn", "remapped", "constant", "result", "out",
    "output",
];
const STATISTICS: &[(&str, &str)] = &[
    ("mean", "Mean"),
    ("median", "Median"),
    ("min", "Lowest"),
    ("max", "Highest"),
    ("sum", "Total"),
    ("std", "Standard deviation of"),
    ("mode", "Commonest"),
    ("majority", "Commonest"),
];
const ACRONYMS: &[&str] = &[
    "dem", "dsm", "evi", "gdp", "hand", "lst", "mndwi", "nbr", "ndbi", "ndvi", "ndwi", "nlcd", "savi", "sst", "tpi",
    "tri", "twi",
];
/// They say what sort of number it is, and not of what.
const FORMAL_ROLES: &[&str] = &["index", "rank", "reflectance"];
/// The endings that the tools give a field's name.
const UNITS: &[(&str, &str)] = &[
    ("_km2", "km²"),
    ("_m2", "m²"),
    ("_ha", "ha"),
    ("_km", "km"),
    ("_mm", "mm"),
    ("_m", "m"),
    ("_percent", "%"),
    ("_pct", "%"),
    ("_deg", "degrees"),
    ("_degrees", "degrees"),
];

fn words(name: &str) -> String {
    let word = |word: &str| if ACRONYMS.contains(&word) { word.to_uppercase() } else { word.to_owned() };
    Vec::from_iter(name.split(['_', ' ']).filter(|part| !part.is_empty()).map(word)).join(" ")
}

pub fn capitalised(name: &str) -> String {
    let words = words(name);
    // As in pH.
    let is_plain = !words.chars().take(2).any(char::is_uppercase);
    let mut letters = words.chars();
    match letters.next() {
        Some(first) if is_plain => first.to_uppercase().chain(letters).collect(),
        _ => words.clone(),
    }
}

fn stem_of(name: &str) -> String {
    name.trim_end_matches(|letter: char| letter.is_ascii_digit() || "_ ".contains(letter)).to_lowercase()
}

pub fn is_vague(name: &str) -> bool {
    name.is_empty() || VAGUE.contains(&stem_of(name).as_str())
}

pub fn role_of(quantity: &Quantity) -> Option<&str> {
    quantity.role.as_deref().filter(|role| !FORMAL_ROLES.contains(role))
}

/// The words for a field that is named after a statistic.
pub fn statistic(name: &str) -> Option<&'static str> {
    STATISTICS.iter().find(|(statistic, _)| name.eq_ignore_ascii_case(statistic)).map(|(_, words)| *words)
}

/// The name in a column that `zonal_stats` gives a class, such as area_4_Forest.
fn class_in<'a>(name: &'a str, start: &str) -> Option<&'a str> {
    let (code, class) = name.strip_prefix(start)?.split_once('_')?;
    (code.parse::<u8>().is_ok() && class.len() > 3).then_some(class)
}

/// Of a band or a field called `name`, with its unit. `file` is the stem of its file's name.
pub fn title(
    name: Option<&str>,
    quantity: Option<&Quantity>,
    unit: Option<&str>,
    file: &str,
) -> (String, Option<String>) {
    let own = name.unwrap_or_default();
    let (own, in_name) =
        UNITS.iter().find_map(|(ending, unit)| Some((own.strip_suffix(ending)?, Some(*unit)))).unwrap_or((own, None));
    let unit = in_name.or(unit).or(quantity.and_then(|quantity| quantity.unit.as_deref()));
    let role = quantity.and_then(role_of);

    let title = match statistic(own) {
        Some(statistic) => format!("{statistic} {}", words(role.unwrap_or(file))),
        None if let Some(class) = class_in(own, "area_") => capitalised(class),
        None if let Some(class) = class_in(own, "frac_") => format!("Share of {}", words(class)),
        // B4 is at least the band's name on its sensor.
        None if is_vague(own) && (stem_of(own) != "b" || role.is_some()) => capitalised(role.unwrap_or(file)),
        None => capitalised(own),
    };
    (clip(&title, 100), unit.filter(|unit| !["", "1"].contains(unit)).map(|unit| clip(unit, 40)))
}

fn typeset(unit: &str) -> &str {
    match unit {
        "m2" => "m²",
        "km2" => "km²",
        "m3" => "m³",
        "C" | "degC" | "degree_Celsius" | "degrees_Celsius" => "°C",
        other => other,
    }
}

pub fn with_unit(title: &str, unit: Option<&str>) -> String {
    match unit {
        Some(unit) if !title.ends_with(')') => format!("{title} ({})", typeset(unit)),
        _ => title.to_owned(),
    }
}

/// Years have an order, though they are classes.
pub fn are_years(values: impl IntoIterator<Item = f64>) -> bool {
    let years = Vec::from_iter(values.into_iter().filter(|value| *value != 0.0));
    years.len() > 1 && years.iter().all(|year| year.fract() == 0.0 && (1800.0..=2200.0).contains(year))
}

pub fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Null => String::new(),
        other => other.as_f64().filter(|_| other.is_f64()).map_or(other.to_string(), |number| number.to_string()),
    }
}
