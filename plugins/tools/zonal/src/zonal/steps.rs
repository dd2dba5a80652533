//! The bands that each zone gets a row for.

use geowarrant_kit::prelude::*;

/// The columns that tell a zone's rows apart. A date is text, since a model's calendar may have a 30th of February.
const KEYS: [(&str, &str); 4] = [("band", "int32"), ("name", "text"), ("date", "text"), ("period", "text")];

pub struct Steps {
    pub channels: Vec<Channel>,
    /// For each channel, its values under `fields`.
    keys: Vec<Vec<Value>>,
    /// None of them is null throughout.
    pub fields: Vec<Field>,
}

impl Steps {
    /// For a call without `bands`.
    pub fn only(channel: Channel) -> Self {
        Self { channels: vec![channel], keys: vec![Vec::new()], fields: Vec::new() }
    }

    pub fn of(source: &RasterSource, bands: &Bands, scaled: Option<bool>) -> Result<Self> {
        let scenes = Stack::of(source, bands.numbers()?, scaled).series()?;
        let raster = &scenes[0].channels[0].raster;
        let is_series = !scenes[0].names.is_empty()
            || raster.dimensions().iter().any(|own| own.is_time)
            || scenes.iter().any(|scene| scene.date != scenes[0].date);
        let (period, mut dimensions) = (Period::of(raster), raster.dimensions());
        dimensions.retain(|own| own.values.len() > 1 && !(own.is_time && scenes[0].date.is_some()));
        let (mut channels, mut keys) = (Vec::new(), Vec::new());
        for scene in &scenes {
            for (place, channel) in scene.channels.iter().enumerate() {
                let (date, own) =
                    (scene.date.filter(|_| is_series), channel.band()?.description().filter(|_| !raster.is_cube()));
                let name = scene.names.get(place).cloned().or(own).filter(|name| name != "value");
                let named = [
                    json!(channel.index),
                    json!(name),
                    json!(date.map(|own| own.to_string())),
                    json!(period.zip(date).map(|(period, date)| period.name(date))),
                ];
                keys.push(Vec::from_iter(
                    named.into_iter().chain(dimensions.iter().map(|own| json!(own.of_band(channel.index)))),
                ));
                channels.push(channel.clone());
            }
        }
        let all = KEYS.into_iter().chain(dimensions.iter().map(|own| (own.name.as_str(), "text")));
        let is_used = Vec::from_iter((0..keys[0].len()).map(|column| keys.iter().any(|row| !row[column].is_null())));
        let fields = all
            .zip(&is_used)
            .filter(|(_, is_used)| **is_used)
            .map(|((name, dtype), _)| Field::new(name, dtype))
            .collect();
        let used = |row: Vec<Value>| {
            row.into_iter().zip(&is_used).filter_map(|(value, is_used)| is_used.then_some(value)).collect()
        };
        Ok(Self { channels, keys: keys.into_iter().map(used).collect(), fields })
    }

    /// Whether rows say which band they are of.
    pub fn are_tidy(&self) -> bool {
        !self.fields.is_empty()
    }

    pub fn keys(&self, step: usize) -> impl Iterator<Item = (&Field, &Value)> {
        self.fields.iter().zip(&self.keys[step])
    }

    /// What their figures are of: the first's quantity, unless others among a few differ from it.
    pub fn quantity(&self) -> Result<Quantity> {
        let (first, others) = (self.channels[0].quantity()?, self.channels.iter().skip(1).take(8));
        let others = others.map(Channel::quantity).collect::<Result<Vec<_>>>()?;
        Ok(if others.iter().all(|own| own.kind == first.kind && own.unit == first.unit) {
            first
        } else {
            Quantity::unknown()
        })
    }

    /// Those of every band, by code.
    pub fn class_names(&self) -> Result<Vec<(f64, String)>> {
        let mut names: Vec<(f64, String)> = Vec::new();
        let plain = |name: &str| name.to_lowercase().replace([' ', ','], "_");
        for (number, channel) in
            self.channels.iter().take(if self.channels[0].raster.is_cube() { 1 } else { usize::MAX }).enumerate()
        {
            for class in channel.band()?.class_names() {
                match names.iter().filter(|_| number > 0).find(|(code, _)| *code == class.value) {
                    // Its bands have legends of their own, so no one name is true.
                    Some((_, name)) if plain(name) != plain(&class.name) => return Ok(Vec::new()),
                    Some(_) => {}
                    None => names.push((class.value, class.name)),
                }
            }
        }
        Ok(names)
    }
}
