//! What a dataset's header says. It is remembered until one of the dataset's files changes.

use std::collections::{BTreeMap, BTreeSet};

use geowarrant_kit::ground::bounds_of_places;
use geowarrant_kit::prelude::*;

use geowarrant_kit::catalog;

use crate::MAX_OPENED;
use crate::file::File;

const KEY_PREFIX: &str = "facts/2/";
/// Folders share so many saved entries, since a plugin has few and each costs a write.
const SHELVES: u32 = 64;
const MOST_NAMES: usize = 40;

#[value]
#[derive(Clone, Default)]
pub struct Facts {
    /// raster, vector, table or other.
    pub kind: String,
    /// GDAL's name for the format.
    pub driver: Option<String>,
    /// Of all its layers.
    pub crs: Vec<String>,
    /// West, south, east and north in WGS 84. West exceeds east across the antimeridian.
    pub bounds_wgs84: Option<[f64; 4]>,
    /// A raster's columns, rows and bands.
    pub shape: Option<[u32; 3]>,
    /// Of a raster's first band.
    pub dtype: Option<String>,
    /// In the unit of its CRS.
    pub resolution: Option<[f64; 2]>,
    /// Over all its layers.
    pub feature_count: Option<u64>,
    /// Of its first layer.
    pub geometry_type: Option<String>,
    /// Its layers or variables, if it has several.
    pub layers: Vec<String>,
    /// The names of its first bands or fields.
    pub names: Vec<String>,
    /// From its file's name.
    pub date: Option<String>,
    /// Why it cannot be read.
    pub error: Option<String>,
    /// It is large and has no header, so only a search by place or CRS, or an info tool, reads it.
    pub is_unread: Option<bool>,
}

#[derive(Default)]
pub struct Memory {
    /// By shelf, then by name, each with the versions of its files.
    shelves: BTreeMap<u32, BTreeMap<String, (String, Facts)>>,
    changed: BTreeSet<u32>,
    /// Large files without a header are parsed too.
    pub is_thorough: bool,
    opened: usize,
}

impl Memory {
    /// None once this call has opened all that it may.
    pub fn facts(&mut self, file: &File) -> Result<Option<Facts>> {
        let folder = file.name.rsplit_once('/').map_or("", |(folder, _)| folder);
        let shelf = folder.bytes().fold(0, |hash: u32, byte| hash.wrapping_mul(31).wrapping_add(byte.into())) % SHELVES;
        let recalled = || state::get(&format!("{KEY_PREFIX}{shelf}"), u64::MAX).and_then(|text| from_json(&text).ok());
        let known = self.shelves.entry(shelf).or_insert_with(|| recalled().unwrap_or_default());
        let stamp = |part: &String| format!("{:?} {:?}", catalog::size(part), catalog::modified(part));
        let version: String = catalog::parts(&file.name).iter().map(stamp).collect();
        if let Some((_, facts)) = known.get(&file.name).filter(|(own, _)| *own == version) {
            return Ok(Some(facts.clone()));
        } else if !self.is_thorough && !file.opens_quickly() {
            return Ok(Some(Facts { kind: file.kind.to_owned(), is_unread: Some(true), ..Facts::default() }));
        } else if self.opened == MAX_OPENED {
            return Ok(None);
        }
        self.opened += 1;
        call::progress(self.opened as f64 / MAX_OPENED as f64)?;
        let facts = Facts::read(file);
        // A fault may pass, and a VRT changes with its sources.
        if facts.error.is_none() && file.extension != "vrt" {
            known.insert(file.name.clone(), (version, facts.clone()));
            self.changed.insert(shelf);
        }
        Ok(Some(facts))
    }

    pub fn save(self) {
        for (shelf, mut known) in self.shelves.into_iter().filter(|(shelf, _)| self.changed.contains(shelf)) {
            known.retain(|name, _| catalog::size(name).is_some());
            // It only saves time.
            let _ = state::put(&format!("{KEY_PREFIX}{shelf}"), &json!(known).to_string());
        }
    }
}

impl Facts {
    fn read(file: &File) -> Self {
        let Some(dataset) = file.admit().filter(|_| file.format.is_some()) else {
            return Self { kind: "other".to_owned(), ..Self::default() };
        };
        let [raster, vector] = ["raster", "vector"].map(|kind| Dataset { kind: kind.to_owned(), ..dataset.clone() });
        let found = match file.kind {
            "raster" => Self::of_raster(&raster).or_else(|error| Self::of_layers(&vector).map_err(|_| error)),
            _ => Self::of_layers(&vector).or_else(|error| Self::of_raster(&raster).map_err(|_| error)),
        };
        let unread = |error: Error| match file.is_unclear() {
            true => Self { kind: "other".to_owned(), ..Self::default() },
            false => {
                Self { kind: file.kind.to_owned(), error: Some(report::clip(&error.message, 200)), ..Self::default() }
            }
        };
        let mut facts = found.unwrap_or_else(unread);
        facts.date = file.name.rsplit('/').next().and_then(Date::within).map(|date| date.to_string());
        for names in [&mut facts.names, &mut facts.layers] {
            *names = names.iter().take(MOST_NAMES).map(|name| report::clip(name, 60)).collect();
        }
        facts
    }

    fn of_raster(dataset: &Dataset) -> Result<Self> {
        let raster = Raster::open(dataset)?;
        let layers = Vec::from_iter(raster.variables().into_iter().map(|variable| variable.name));
        if let Some(first) =
            layers.first().filter(|_| raster.band_count() == 0 && dataset.setting("variable").is_none())
        {
            let facts = Self::of_raster(&dataset.clone().with("variable", Some(first)))?;
            return Ok(Self { layers, ..facts });
        }
        let (size, count) = (raster.size(), raster.band_count());
        let crs = raster.crs()?;
        let unnamed = (crs.is_none() && raster.turn_of_longitude()?.is_some()).then(Crs::wgs84).transpose()?;
        let bounds = match (raster.grid(), crs.as_ref().or(unnamed.as_ref())) {
            (Some(grid), Some(crs)) => in_degrees(&grid.bounds(), crs),
            _ => raster.placement(&dataset.name).and_then(|placed| placed.wgs84_bounds()).ok().flatten(),
        };
        Ok(Self {
            kind: "raster".to_owned(),
            driver: Some(raster.driver()),
            crs: crs.iter().map(Crs::short_text).collect(),
            bounds_wgs84: bounds.map(Bounds::to_array),
            shape: Some([size.width, size.height, count]),
            dtype: raster.band(1).ok().map(|band| band.dtype()),
            resolution: raster.transform().map(|transform| transform.resolution()),
            names: (1..=count.min(MOST_NAMES as u32))
                .filter_map(|index| raster.band(index).ok()?.description())
                .collect(),
            ..Self::default()
        })
    }

    fn of_layers(dataset: &Dataset) -> Result<Self> {
        let vector = Vector::open(dataset)?;
        let names = vector.layer_names();
        let layers = names.iter().take(MOST_NAMES).map(|name| vector.layer(Some(name))).collect::<Result<Vec<_>>>()?;
        let first = layers.first().ok_or_else(|| Error::new("unreadable_dataset", "It holds no layer."))?;
        let (mut codes, mut places) = (Vec::new(), Vec::new());
        for layer in &layers {
            let Some(crs) = layer.crs()? else { continue };
            codes.extend(Some(crs.short_text()).filter(|code| !codes.contains(code)));
            places.extend(layer.extent()?.and_then(|own| in_degrees(&own, &crs)));
        }
        Ok(Self {
            kind: if layers.iter().any(|layer| layer.geometry_type().is_some()) { "vector" } else { "table" }
                .to_owned(),
            driver: Some(vector.driver()),
            crs: codes,
            bounds_wgs84: round_all(&places).map(Bounds::to_array),
            feature_count: Some(layers.iter().map(Layer::feature_count).sum::<Result<u64>>()?),
            geometry_type: first.wkb_type().map(|declared| declared.to_string()),
            names: layers.iter().flat_map(Layer::fields).map(|field| field.name).collect(),
            layers: if names.len() > 1 { names } else { Vec::new() },
            ..Self::default()
        })
    }

    pub fn bounds(&self) -> Option<Bounds> {
        self.bounds_wgs84.map(|[west, south, east, north]| Bounds::new(west, south, east, north))
    }
}

pub fn in_degrees(bounds: &Bounds, crs: &Crs) -> Option<Bounds> {
    let transformer = crs.transformer_to(&Crs::wgs84().ok()?).ok()?;
    geographic_bounds(bounds, |places| transformer.transform(places)).ok()?
}

/// With its east beyond 180 degrees where it crosses the antimeridian.
pub fn unwrapped(bounds: &Bounds) -> Bounds {
    Bounds { max_x: bounds.min_x + degrees_across(bounds), ..*bounds }
}

pub fn round_all(boxes: &[Bounds]) -> Option<Bounds> {
    if let [only] = boxes {
        Some(*only)
    } else {
        bounds_of_places(&Vec::from_iter(boxes.iter().flat_map(|own| unwrapped(own).outline(16))))
    }
}
