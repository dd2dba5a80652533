//! Which instruments a raster's values come from. Outputs keep that in a tag, so that a trend across two of them is noticed.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Deserialize, Serialize};

use crate::prelude::*;

const TAG: &str = "SENSORS";
const FORMAT_VERSION: u32 = 1;
/// Landsat 4, 5 and 7 have nearly the same bands, as have Landsat 8 and 9. Marks are in lower case, without dashes or spaces.
const SENSORS: &[(&str, &[&str])] = &[
    ("Landsat TM and ETM+", &["landsat4", "landsat5", "landsat7", "lt04", "lt05", "le07"]),
    ("Landsat OLI", &["landsat8", "landsat9", "lc08", "lc09", "lo08", "lo09"]),
    (SENTINEL_2, &["sentinel2", "s2a_", "s2b_", "s2c_"]),
];
pub const SENTINEL_2: &str = "Sentinel-2 MSI";
const PLATFORM_TAGS: &[&str] = &["SPACECRAFT_ID", "PLATFORM", "SATELLITE", "DATATAKE_1_SPACECRAFT_NAME"];

#[derive(Clone, Deserialize, Serialize)]
pub struct Source {
    pub sensor: String,
    /// For Sentinel-2's stored numbers: whether they have the 1,000 that is added since baseline 04.00.
    pub has_offset: Option<bool>,
    /// The first and the last, in the years of [`Date::years`].
    pub dates: Option<[f64; 2]>,
}

#[derive(Deserialize, Serialize)]
struct Tag {
    version: u32,
    sources: Vec<Source>,
}

/// From a platform's name, or a scene's.
pub fn sensor_in(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().replace(['-', ' '], "");
    let has = |mark: &&str| name.contains(mark) || name.replace("landsat_", "landsat").contains(mark);
    SENSORS.iter().find(|(_, marks)| marks.iter().any(has)).map(|(sensor, _)| *sensor)
}

impl Source {
    pub fn new(sensor: &str, has_offset: Option<bool>, date: Option<Date>) -> Self {
        Self { sensor: sensor.to_owned(), has_offset, dates: date.map(|date| [date.years(); 2]) }
    }

    /// Of some steps, by their files' tags or else their names. A source whose dates were not chosen is left out.
    pub fn of<'a>(steps: impl IntoIterator<Item = (&'a Channel, Option<Date>)>) -> Vec<Self> {
        let (steps, mut all) = (Vec::from_iter(steps), Vec::new());
        for file in steps.chunk_by(|a, b| Rc::ptr_eq(&a.0.raster, &b.0.raster)) {
            let chosen = Span::of(file.iter().filter_map(|(_, date)| Some(date.as_ref()?.years())));
            let is_chosen = |source: &Self| {
                // A composite is dated by the start of its period.
                let overlaps =
                    |(chosen, [first, last]): (Span, [f64; 2])| first < chosen.high + 0.999 && last >= chosen.low;
                chosen.zip(source.dates).filter(|_| file.len() > 1).is_none_or(overlaps)
            };
            let dated =
                |source: Self| Self { dates: source.dates.or(chosen.map(|span| [span.low, span.high])), ..source };
            all.extend(Self::of_file(file[0].0).into_iter().filter(is_chosen).map(dated));
        }
        Self::merged(all)
    }

    pub fn of_scenes(scenes: &[Scene]) -> Vec<Self> {
        Self::of(scenes.iter().map(|scene| (&scene.channels[0], scene.date)))
    }

    fn of_file(channel: &Channel) -> Vec<Self> {
        let tags =
            BTreeMap::from_iter(channel.raster.tags().into_iter().map(|tag| (tag.name.to_uppercase(), tag.value)));
        if let Some(tag) =
            tags.get(TAG).and_then(|text| from_json::<Tag>(text).ok()).filter(|tag| tag.version == FORMAT_VERSION)
        {
            return tag.sources;
        }
        let name = channel.name().rsplit('/').next().unwrap_or_default();
        let sensor =
            PLATFORM_TAGS.iter().filter_map(|tag| sensor_in(tags.get(*tag)?)).next().or_else(|| sensor_in(name));
        let named = name
            .split(['_', '.'])
            .find_map(|part| part.strip_prefix('N').filter(|digits| digits.len() == 4)?.parse::<f64>().ok());
        let baseline =
            tags.get("PROCESSING_BASELINE").and_then(|text| text.parse().ok()).or(named.map(|number| number / 100.0));
        let has_offset =
            baseline.filter(|_| sensor == Some(SENTINEL_2)).map(|own: f64| own >= 4.0 && channel.scaling.offset == 0.0);
        Vec::from_iter(sensor.map(|sensor| Self::new(sensor, has_offset, None)))
    }

    /// One for each sensor and processing.
    pub fn merged(sources: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for source in sources {
            match all.iter_mut().find(|own| (&own.sensor, own.has_offset) == (&source.sensor, source.has_offset)) {
                Some(own) => {
                    own.dates =
                        Span::of(own.dates.into_iter().chain(source.dates).flatten()).map(|span| [span.low, span.high])
                }
                None => all.push(source),
            }
        }
        all
    }

    /// Only a TIFF has room for them without a sidecar.
    pub fn keep(sources: Vec<Self>, layout: &RasterLayout) -> Result<()> {
        if !sources.is_empty() && ["GTiff", "COG"].contains(&layout.abilities()?.driver.as_str()) {
            layout.set_tag(TAG, &json!(Tag { version: FORMAT_VERSION, sources }).to_string());
        }
        Ok(())
    }
}
