//! Which lines can be travelled, which way and how fast: by the call's fields, or by OpenStreetMap's tags.

use crate::rule::{Mode, Rule, word};
use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::number;

use crate::osm::{MILE, Tags, limit};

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

#[input]
#[derive(Clone, Copy, PartialEq)]
enum SpeedUnit {
    Kmh,
    Mph,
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
    is_mode_given: bool,
    /// How many lines have no class of OpenStreetMap's, and what one of them has.
    strange: (usize, String),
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
            "waterway",
            "railway",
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
            if travel.speed_unit == Some(SpeedUnit::Mph) { MILE } else { 1.0 },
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
            is_mode_given: travel.mode.is_some(),
            strange: Default::default(),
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
            let usual = Some(Rule { is_open: [true; 2], speed: f64::NAN });
            let Some(mut rule) = self.mode.map_or(usual, |mode| tags.rule(mode, self.usual_speed)) else {
                self.strange = (self.strange.0 + 1, tags.class());
                return Ok(Rule::CLOSED);
            };
            let oneway = oneways.as_ref().map(|all| word(&all[row])).filter(|own| !own.is_empty());
            let oneway = oneway.or_else(|| self.mode.filter(|_| !self.ignores_oneway).map(|mode| tags.oneway(mode)));
            let is_free = self.mode == Some(Mode::Cycle) && tags.get("oneway:bicycle").as_deref() == Some("no");
            let ways = oneway.filter(|_| !is_free).map_or(Ok([true; 2]), |own| self.ways(own))?;
            let given = speeds.as_ref().map(|all| &all[row]).filter(|own| !own.is_null() && *own != "");
            if let Some(given) = given {
                let known = number(given)
                    .map(|speed| speed * self.kmh_per_unit)
                    .or_else(|| limit(given.as_str()?, self.kmh_per_unit))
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

    /// Once all are read. A line of unknown class may be the shortest way, so only the caller can leave it out.
    pub fn check_classes(&self) -> Result<()> {
        let (count, example) = (self.strange.0, clip(&self.strange.1, 40));
        if count > 0 && !self.is_mode_given {
            bail_argument!(
                "{count} line(s) have no class of OpenStreetMap's, such as {example:?}. Pass mode: any to travel every line, or mode: drive to leave those out."
            );
        } else if count > 0 {
            warning!(
                "null_values",
                "{count} line(s) have no class of OpenStreetMap's, such as {example:?}, and were left out."
            );
        }
        Ok(())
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
