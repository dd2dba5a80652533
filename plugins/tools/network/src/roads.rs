//! Which lines can be travelled, which way and how fast: by the call's fields, or by OpenStreetMap's tags.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::number;

const WALKING: f64 = 5.0;
const CYCLING: f64 = 15.0;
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

#[input]
pub struct Travel {
    /// For OpenStreetMap roads, who travels. any takes every line. Default drive.
    mode: Option<Mode>,
    /// The field of one-way lines: yes, 1 or FT along the line, -1 or TF against it. Default: one named oneway; none for no field.
    oneway_field: Option<String>,
    /// The field of speeds, in speed_unit. 0 closes a line.
    speed_field: Option<String>,
    /// The speed of lines that have none, in speed_unit.
    speed: Option<f64>,
    /// The unit of speeds. Default kmh.
    speed_unit: Option<SpeedUnit>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    Drive,
    Walk,
    Cycle,
    Any,
}

#[input]
#[derive(Clone, Copy, PartialEq)]
enum SpeedUnit {
    Kmh,
    Mph,
}

/// Of one feature.
#[derive(Clone, Copy)]
pub struct Rule {
    /// Along its vertices, and against them.
    pub is_open: [bool; 2],
    /// In km/h. NaN where it is not known.
    pub speed: f64,
}

pub struct Roads {
    pub mode: Option<Mode>,
    pub oneway: Option<Field>,
    speeds: Option<Field>,
    usual_speed: Option<f64>,
    kmh_per_unit: f64,
    /// Of OpenStreetMap's, those that have a column, with `other_tags` for the rest.
    tags: Vec<Field>,
    /// The short values that the one-way field has held.
    letters: Vec<String>,
    ignores_oneway: bool,
}

/// The lines of an OpenStreetMap file, unless the call names another layer.
pub fn open(dataset: &Dataset) -> Result<Layer> {
    let file = Vector::open(dataset)?;
    let is_osm = dataset.setting("layer").is_none()
        && ["lines", "other_relations"].iter().all(|name| file.layer_names().iter().any(|own| own == name));
    file.layer(is_osm.then_some("lines"))?.spatial()
}

impl Roads {
    pub fn new(layer: &Layer, travel: &Travel) -> Result<Self> {
        const TAGS: &[&str] = &[
            "highway",
            "fclass",
            "other_tags",
            "maxspeed",
            "junction",
            "access",
            "vehicle",
            "motor_vehicle",
            "motorcar",
            "foot",
            "bicycle",
            "oneway:bicycle",
        ];
        let has_classes =
            layer.field("highway").or_else(|_| layer.field("fclass")).is_ok_and(|field| field.dtype == "text");
        if !has_classes && travel.mode.is_some_and(|mode| mode != Mode::Any) {
            bail_argument!("mode needs OpenStreetMap's field highway or fclass. Leave it out, and pass speed.");
        }
        let mode = Some(travel.mode.unwrap_or(Mode::Drive)).filter(|mode| has_classes && *mode != Mode::Any);
        let oneway = match travel.oneway_field.as_deref() {
            Some("none") => None,
            Some(name) => Some(layer.field(name)?),
            None => layer.field("oneway").or_else(|_| layer.field("one_way")).ok().filter(|_| mode != Some(Mode::Walk)),
        };
        let (speeds, kmh_per_unit) = (
            travel.speed_field.as_ref().map(|name| layer.field(name)).transpose()?,
            if travel.speed_unit == Some(SpeedUnit::Mph) { 1.609_344 } else { 1.0 },
        );
        if travel.speed.is_some_and(|speed| speed <= 0.0) {
            bail_argument!("speed must be above 0.");
        } else if let Some(field) =
            speeds.as_ref().filter(|field| travel.speed_unit.is_none() && field.name.to_lowercase().contains("mph"))
        {
            bail_argument!(
                "{} looks like miles an hour, and the default is km/h. Say which with speed_unit.",
                field.name
            );
        }
        let tags = TAGS.iter().filter(|_| mode.is_some()).filter_map(|name| layer.field(name).ok()).collect();
        let ignores_oneway = travel.oneway_field.as_deref() == Some("none");
        Ok(Self {
            mode,
            oneway,
            speeds,
            usual_speed: travel.speed.map(|speed| speed * kmh_per_unit),
            kmh_per_unit,
            tags,
            letters: Vec::new(),
            ignores_oneway,
        })
    }

    pub fn fields(&self) -> Vec<String> {
        self.tags.iter().chain(&self.oneway).chain(&self.speeds).map(|field| field.name.clone()).collect()
    }

    pub fn rules(&mut self, batch: &Batch) -> Result<Vec<Rule>> {
        let column = |field: &Option<Field>| field.as_ref().map(|field| batch.cells(field)).transpose();
        let (oneways, speeds) = (column(&self.oneway)?, column(&self.speeds)?);
        let tags = self
            .tags
            .iter()
            .map(|field| Ok((field.name.to_lowercase(), batch.cells(field)?)))
            .collect::<Result<Vec<_>>>()?;
        let rule = |row: usize| {
            let tags = Tags { columns: &tags, row };
            let mut rule = self
                .mode
                .map_or(Rule { is_open: [true; 2], speed: f64::NAN }, |mode| tags.rule(mode, self.usual_speed));
            let oneway = oneways.as_ref().map(|all| word(&all[row])).filter(|own| !own.is_empty());
            let oneway = oneway.or_else(|| self.mode.filter(|_| !self.ignores_oneway).map(|mode| tags.oneway(mode)));
            let is_free = self.mode == Some(Mode::Cycle) && tags.get("oneway:bicycle").as_deref() == Some("no");
            let ways = oneway.filter(|_| !is_free).map_or(Ok([true; 2]), |own| self.ways(own))?;
            let given = speeds.as_ref().map(|all| &all[row]).filter(|own| !own.is_null() && *own != "");
            if let Some(given) = given {
                let known = number(given)
                    .map(|speed| speed * self.kmh_per_unit)
                    .or_else(|| limit(given.as_str()?))
                    .filter(|speed| *speed >= 0.0);
                rule.speed = known.ok_or_else(|| {
                    err_argument!(
                        "speed_field holds {}, which is no speed. Correct it, or make it null.",
                        clip(&given.to_string(), 60)
                    )
                })?;
            }
            let speed = if rule.speed.is_nan() { self.usual_speed.unwrap_or(f64::NAN) } else { rule.speed };
            Ok(Rule { is_open: [0, 1].map(|way| rule.is_open[way] && ways[way] && speed != 0.0), speed })
        };
        (0..batch.count() as usize).map(rule).collect()
    }

    fn ways(&mut self, oneway: String) -> Result<[bool; 2]> {
        let ways = match oneway.as_str() {
            "yes" | "true" | "y" | "1" | "f" | "ft" | "forward" => [true, false],
            "-1" | "t" | "tf" | "reverse" | "backward" => [false, true],
            "" | "no" | "false" | "n" | "0" | "b" | "both" | "reversible" | "alternating" => [true; 2],
            _ if self.mode.is_some() => [true; 2],
            other => bail_argument!(
                "The one-way field holds {:?}, which names no direction. Recode it as yes, no or -1, or pass oneway_field: none.",
                clip(other, 40)
            ),
        };
        if oneway.len() <= 2 && !self.letters.contains(&oneway) {
            self.letters.push(oneway);
        }
        Ok(ways)
    }

    /// Once all are read. T is against the line in Geofabrik's files, which also have B; N is closed in ArcGIS's, which also have FT.
    pub fn check_letters(&self) -> Result<()> {
        let has = |letters: &[&str]| self.letters.iter().any(|own| letters.contains(&own.as_str()));
        if (has(&["t", "f"]) && !has(&["b"]) && self.mode.is_none()) || (has(&["n"]) && has(&["ft", "tf"])) {
            bail_argument!(
                "The letters in the one-way field mean different things in different programs. Recode them as yes, no or -1 with vector_sql, and leave out closed lines."
            );
        }
        Ok(())
    }
}

fn word(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_lowercase(),
        other => other.as_f64().map_or_else(|| other.to_string(), |number| number.to_string()),
    }
}

/// In km/h, from a tag such as `50` or `30 mph`.
fn limit(text: &str) -> Option<f64> {
    let (digits, unit) =
        text.split_at(text.find(|letter: char| !letter.is_ascii_digit() && letter != '.').unwrap_or(text.len()));
    Some(digits.parse::<f64>().ok()? * if unit.trim().starts_with("mph") { 1.609_344 } else { 1.0 })
}

/// Of one feature.
struct Tags<'a> {
    columns: &'a [(String, Vec<Value>)],
    row: usize,
}

impl Tags<'_> {
    fn get(&self, key: &str) -> Option<String> {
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

    fn class(&self) -> String {
        let class = self.get("highway").or_else(|| self.get("fclass")).unwrap_or_default();
        if class.starts_with("track_") { "track".to_owned() } else { class }
    }

    fn rule(&self, mode: Mode, usual_speed: Option<f64>) -> Rule {
        let class = self.class();
        let Some(&(_, driving, walks, cycles)) = CLASSES.iter().find(|own| own.0 == class) else {
            return Rule { is_open: [false; 2], speed: f64::NAN };
        };
        let (keys, is_usual, speed): (&[&str], _, _) = match mode {
            Mode::Walk => (&["foot"], walks, usual_speed.unwrap_or(WALKING)),
            Mode::Cycle => (&["bicycle", "vehicle"], cycles, usual_speed.unwrap_or(CYCLING)),
            _ => {
                let tagged = self.get("maxspeed").and_then(|own| limit(&own)).filter(|speed| *speed > 0.0);
                (
                    &["motorcar", "motor_vehicle", "vehicle"],
                    driving > 0.0,
                    tagged.or(usual_speed).unwrap_or(driving.max(CYCLING)),
                )
            }
        };
        let is_shut = |value: &String| ["no", "private"].contains(&value.as_str());
        let is_open = match keys.iter().find_map(|key| self.get(key)) {
            Some(value) => {
                !is_shut(&value) && (is_usual || ["yes", "designated", "permissive"].contains(&value.as_str()))
            }
            None => is_usual && !self.get("access").as_ref().is_some_and(is_shut),
        };
        Rule { is_open: [is_open; 2], speed }
    }

    fn oneway(&self, mode: Mode) -> String {
        let is_implied = self.class() == "motorway"
            || self.get("junction").is_some_and(|own| own == "roundabout" || own == "circular");
        self.get("oneway").or(is_implied.then(|| "yes".to_owned())).filter(|_| mode != Mode::Walk).unwrap_or_default()
    }
}
