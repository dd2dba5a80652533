//! What OpenStreetMap's tags say of a road.

use geowarrant_kit::prelude::*;

use crate::rule::{Mode, Rule, word};

const WALKING: f64 = 5.0;
const CYCLING: f64 = 15.0;
/// In kilometres.
pub const MILE: f64 = LengthUnit::Mi.metres() / 1000.0;
/// OpenStreetMap's classes of road, each with the km/h of a car where no limit is tagged, and whether one may walk and cycle there.
const CLASSES: &[(&str, f64, bool, bool)] = &[
    ("motorway", 100.0, false, false),
    ("motorway_link", 60.0, false, false),
    ("trunk", 80.0, true, true),
    ("trunk_link", 50.0, true, true),
    ("primary", 60.0, true, true),
    ("primary_link", 40.0, true, true),
    ("secondary", 50.0, true, true),
    ("secondary_link", 40.0, true, true),
    ("tertiary", 40.0, true, true),
    ("tertiary_link", 30.0, true, true),
    ("unclassified", 30.0, true, true),
    ("residential", 30.0, true, true),
    ("road", 30.0, true, true),
    ("unknown", 30.0, true, true),
    ("service", 15.0, true, true),
    ("living_street", 10.0, true, true),
    ("track", 0.0, true, true),
    ("path", 0.0, true, true),
    ("cycleway", 0.0, true, true),
    ("footway", 0.0, true, false),
    ("pedestrian", 0.0, true, false),
    ("bridleway", 0.0, true, false),
    ("steps", 0.0, true, false),
];

/// Its classes that nobody travels.
const CLOSED: &str = "abandoned bus_guideway bus_stop busway construction corridor disused elevator emergency_bay escape planned platform proposed raceway razed rest_area services via_ferrata";

/// In km/h, from a tag such as `50`, `30 mph` or `DE:zone30`. Of several, as in OSMnx's lists, it is the lowest.
pub fn limit(text: &str, kmh_per_unit: f64) -> Option<f64> {
    let one = |text: &str| {
        let (country, own) = text.split_once(':').unwrap_or(("", text));
        let own = own.trim_start_matches("zone").trim_start_matches(':');
        let (digits, unit) = own.split_at(own.find(|letter| !"0123456789.,".contains(letter)).unwrap_or(own.len()));
        let is_in_miles = ["gb", "uk", "us"].contains(&country);
        let factor = match unit.trim() {
            "walk" | "living_street" => return Some(WALKING),
            "urban" if !is_in_miles => return Some(50.0),
            "" if is_in_miles => MILE,
            "" => kmh_per_unit,
            "km/h" | "kmh" | "kph" => 1.0,
            "mph" => MILE,
            "knots" => 1.852,
            _ => return None,
        };
        Some(digits.trim_end_matches(',').replace(',', ".").parse::<f64>().ok()? * factor)
    };
    members(&text.to_lowercase()).filter_map(one).reduce(f64::min)
}

/// Of a list such as `a;b` or `['a', 'b']`.
fn members(text: &str) -> impl Iterator<Item = &str> {
    let all = text.split(", ").flat_map(|some| some.split([';', '|', '[', ']', '\'', '"']));
    all.map(str::trim).filter(|own| !["", ","].contains(own))
}

/// Of one feature.
pub struct Tags<'a> {
    pub columns: &'a [(String, Vec<Value>)],
    pub row: usize,
}

impl Tags<'_> {
    pub fn get(&self, key: &str) -> Option<String> {
        let column = |name: &str| self.columns.iter().find(|(own, _)| own == name).map(|(_, all)| &all[self.row]);
        // GDAL spells the rest as "key"=>"value", with commas between.
        let among_rest = || {
            column("other_tags")?
                .as_str()?
                .split("\",\"")
                .find_map(|pair| pair.trim_matches('"').strip_prefix(key)?.strip_prefix("\"=>\""))
                .map(str::to_lowercase)
        };
        column(key).map(word).filter(|own| !own.is_empty()).or_else(among_rest)
    }

    pub fn class(&self) -> String {
        self.get("highway").or_else(|| self.get("fclass")).unwrap_or_default()
    }

    /// None for a class that is not OpenStreetMap's. A line of several classes has the rules of them all.
    pub fn rule(&self, mode: Mode, usual_speed: Option<f64>) -> Option<Rule> {
        let class = self.class();
        // A whole extract's other lines are rivers, railways and borders.
        let is_whole =
            || self.columns.iter().any(|(name, _)| ["other_tags", "waterway", "railway"].contains(&name.as_str()));
        if members(&class).any(|own| CLOSED.split(' ').any(|closed| closed == own)) || (class.is_empty() && is_whole())
        {
            return Some(Rule::CLOSED);
        }
        let known = members(&class).filter_map(|own| {
            CLASSES.iter().find(|known| known.0 == own.split_once("_grade").map_or(own, |(kind, _)| kind))
        });
        let (_, driving, walks, cycles) = known.copied().reduce(|a, b| (a.0, a.1.min(b.1), a.2 && b.2, a.3 && b.3))?;
        let (keys, is_usual, speed): (&[&str], _, _) = match mode {
            Mode::Walk => (&["foot"], walks, usual_speed.unwrap_or(WALKING)),
            Mode::Cycle => (&["bicycle", "vehicle"], cycles, usual_speed.unwrap_or(CYCLING)),
            _ => {
                let tagged = self.get("maxspeed").and_then(|own| limit(&own, 1.0)).filter(|speed| *speed > 0.0);
                (
                    &["motorcar", "motor_vehicle", "vehicle"],
                    driving > 0.0,
                    tagged.or(usual_speed).unwrap_or(driving.max(CYCLING)),
                )
            }
        };
        let is_shut = |value: &String| members(value).any(|own| ["no", "private"].contains(&own));
        let is_open = match keys.iter().find_map(|key| self.get(key)) {
            Some(value) => {
                !is_shut(&value) && (is_usual || ["yes", "designated", "permissive"].contains(&value.as_str()))
            }
            None => is_usual && !self.get("access").as_ref().is_some_and(is_shut),
        };
        Some(Rule { is_open: [is_open; 2], speed })
    }

    pub fn oneway(&self, mode: Mode) -> String {
        let is_implied = self.class() == "motorway"
            || self.get("junction").is_some_and(|own| own == "roundabout" || own == "circular");
        self.get("oneway").or(is_implied.then(|| "yes".to_owned())).filter(|_| mode != Mode::Walk).unwrap_or_default()
    }
}
