//! What is known of an asset's bands: from the official catalog, or else from the asset's own properties.

use geowarrant_expression::Arguments;
use geowarrant_kit::prelude::*;
use geowarrant_kit::quantity::{named, spectral_role};
use serde::{Deserialize, Serialize};

use crate::algorithms;
use crate::asset::Asset;
use crate::kept_for_a_day;
use crate::service::{self, Request};

#[derive(Default, Deserialize, Serialize)]
pub struct Entry {
    pub id: String,
    pub title: Option<String>,
    pub description: Option<String>,
    pub dates: [Option<String>; 2],
    pub licence: Option<String>,
    pub citation: Option<String>,
    pub is_deprecated: bool,
    pub bands: Vec<Listed>,
    /// `bands` are all of them, in their order.
    pub is_whole: bool,
    pub is_in_catalog: bool,
}

/// A band.
#[value]
#[derive(Clone, Default, PartialEq)]
pub struct Listed {
    /// Its name.
    pub name: String,
    /// The asset that it is of.
    #[field(omit_if_empty)]
    pub asset: Option<String>,
    /// What it holds.
    #[field(omit_if_empty)]
    pub description: Option<String>,
    /// Real value = stored value * scale + offset.
    #[field(omit_if_empty)]
    pub scale: Option<f64>,
    /// What is added to a stored value after scale.
    #[field(omit_if_empty)]
    pub offset: Option<f64>,
    /// The unit of the values after scale and offset.
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    /// The size of its cells in metres.
    #[field(omit_if_empty)]
    pub cell_size: Option<f64>,
    /// Each class's value, name and colour.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<(f64, String, Option<String>)>,
    /// What its bits say, each as first bit, bit count and meaning.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub bits: Vec<(u32, u32, String)>,
    /// How its coarser levels were made, where the asset says.
    #[field(omit_if_empty)]
    pub pyramiding: Option<String>,
    /// In micrometres, for a band of an optical image.
    #[field(omit_if_empty)]
    pub wavelength: Option<f64>,
    /// Its CRS and geotransform, for a band of counts, which hold only on that grid.
    #[field(omit_if_empty)]
    pub grid: Option<(String, [f64; 6])>,
}

impl Listed {
    pub fn scaling(&self) -> [f64; 2] {
        [self.scale.unwrap_or(1.0), self.offset.unwrap_or(0.0)]
    }

    /// Its values are 0 and 1, whose mean is a share.
    pub fn is_mask(&self) -> bool {
        matches!(self.bits[..], [(0, 1, _)])
            || (self.classes.len() == 2 && self.classes.iter().all(|(value, ..)| [0.0, 1.0].contains(value)))
    }

    /// A band with a unit or a scale lists only special values or ranges as classes.
    pub fn has_classes(&self) -> bool {
        let is_coded = self.classes.len() > 1 && self.unit.is_none() && self.scaling() == [1.0, 0.0];
        (is_coded || !self.bits.is_empty() || self.pyramiding.as_deref() == Some("MODE")) && !self.is_mask()
    }

    /// Of reflected light.
    pub fn is_spectral(&self) -> bool {
        self.wavelength.is_some_and(|length| length < 3.0)
    }

    pub fn role(&self) -> Option<&'static str> {
        let spelled = self.description.as_deref().filter(|_| self.is_spectral())?.to_lowercase();
        // As in "ultra blue, coastal aerosol".
        Some(if spelled.contains("aerosol") { "coastal" } else { spectral_role(&spelled).unwrap_or("reflectance") })
    }

    pub fn is_amount(&self) -> bool {
        let is_rate = self.unit.as_ref().is_some_and(|unit| unit.contains('/') || unit.contains('%'));
        !is_rate && !self.has_classes() && named(&self.name, None).is_some_and(|quantity| quantity.kind == Kind::Amount)
    }

    pub fn subject(&self) -> String {
        format!("{} of {}", self.name, self.asset.as_deref().unwrap_or_default())
    }
}

/// Of a band as the service describes it. None for a composite's.
pub fn grid_of(band: &Value) -> Option<(String, [f64; 6])> {
    let transform = serde_json::from_value(band["crs_transform"].clone()).ok();
    Some((text(&band["crs"]).to_owned(), transform.filter(|own| *own != [1.0, 0.0, 0.0, 0.0, 1.0, 0.0])?))
}

fn words(value: &Value) -> Option<String> {
    Some(Vec::from_iter(text(value).split_whitespace()).join(" ")).filter(|words| !words.is_empty())
}

impl Entry {
    /// An image in a collection is known by the collection's entry.
    pub fn of(asset: &Asset) -> Result<Self> {
        let fresh = || {
            for candidate in [Some(asset.clone()), asset.parent()].iter().flatten() {
                if let Some(entry) = Self::in_catalog(candidate)? {
                    return Ok(entry);
                }
            }
            Self::of_asset(asset)
        };
        // Anything else may have changed a moment ago.
        if asset.is_public() {
            from_json(&kept_for_a_day(&format!("entry/1/{asset}"), || Ok(json!(fresh()?).to_string()))?)
        } else {
            fresh()
        }
    }

    fn in_catalog(asset: &Asset) -> Result<Option<Self>> {
        let id = asset.id();
        if asset.project == service::project()? || id.starts_with("users/") {
            return Ok(None);
        }
        let provider = id.trim_start_matches("projects/").split('/').next().unwrap_or_default();
        let found = Request::get(format!("catalog/{provider}/{}.json", id.replace('/', "_"))).find()?;
        let Some(document) = found.filter(|document| document["id"] == id) else { return Ok(None) };
        let mut entry = Self::read(&document);
        if entry.bands.iter().any(Listed::is_amount) {
            entry.add_grids(document["gee:type"] == "image_collection")?;
        }
        Ok(Some(entry))
    }

    /// The catalog gives a cell size, and no CRS.
    fn add_grids(&mut self, is_collection: bool) -> Result<()> {
        let client = &mut algorithms::client()?;
        let whole = client.make(if is_collection { "ImageCollection" } else { "Image" }, self.id.as_str().into())?;
        let image = if is_collection { client.method(whole, "first", Arguments::default())? } else { whole };
        let described = algorithms::value_of(client, image.into())?;
        for band in self.bands.iter_mut().filter(|band| band.is_amount()) {
            band.grid = list(&described["bands"]).iter().find(|own| own["id"] == band.name).and_then(grid_of);
        }
        Ok(())
    }

    pub fn read(document: &Value) -> Self {
        let (id, summaries) = (text(&document["id"]), &document["summaries"]);
        let only_size =
            list(&summaries["gsd"]).iter().filter_map(Value::as_f64).reduce(f64::min).or(summaries["gsd"].as_f64());
        let class =
            |class: &Value| Some((class["value"].as_f64()?, words(&class["description"])?, words(&class["color"])));
        let bits = |part: &Value| {
            let number = |name: &str| part[name].as_u64().unwrap_or(0) as u32;
            (number("first_bit"), number("bit_count"), words(&part["description"]).unwrap_or_default())
        };
        let band = |band: &Value| Listed {
            name: text(&band["name"]).to_owned(),
            asset: Some(id.to_owned()),
            description: words(&band["description"]).map(|words| clip(&words, 200)),
            scale: band["gee:scale"].as_f64().filter(|scale| *scale != 0.0),
            offset: band["gee:offset"].as_f64(),
            unit: words(&band["gee:units"]).filter(|unit| !unit.eq_ignore_ascii_case("dimensionless")),
            cell_size: band["gsd"].as_f64().or(only_size),
            classes: list(&band["gee:classes"]).iter().filter_map(class).collect(),
            bits: list(&band["gee:bitmask"]["bitmask_parts"]).iter().map(bits).collect(),
            pyramiding: None,
            wavelength: band["center_wavelength"].as_f64(),
            grid: None,
        };
        Self {
            id: id.to_owned(),
            title: words(&document["title"]),
            description: words(&document["description"]).map(|words| clip(&words, 1200)),
            dates: [0, 1].map(|end| words(&document["extent"]["temporal"]["interval"][0][end])),
            licence: words(&document["license"]),
            citation: words(&document["sci:citation"]),
            is_deprecated: document["deprecated"] == true || document["gee:status"] == "deprecated",
            bands: list(&summaries["eo:bands"]).iter().map(band).collect(),
            is_whole: !list(&summaries["eo:bands"]).is_empty(),
            is_in_catalog: true,
        }
    }

    /// By convention, an asset names its classes in properties such as `cover_class_values`.
    fn of_asset(asset: &Asset) -> Result<Self> {
        let own = asset.read()?;
        let (properties, described) = (&own["properties"], list(&own["bands"]));
        let items = |band: &str, part: &str| match &properties[format!("{band}_class_{part}")] {
            Value::String(joined) => Vec::from_iter(joined.split(',').map(|item| item.trim().to_owned())),
            other => Vec::from_iter(list(other).iter().map(plain)),
        };
        let band = |name: &str, described: &Value| {
            let (names, colors) = (items(name, "names"), items(name, "palette"));
            let class = |(place, value): (usize, &String)| {
                Some((value.parse().ok()?, names.get(place).unwrap_or(value).clone(), colors.get(place).cloned()))
            };
            let step = described["grid"]["affineTransform"]["scaleX"].as_f64().map(f64::abs);
            let crs = Crs::parse(text(&described["grid"]["crsCode"])).ok();
            Listed {
                name: name.to_owned(),
                asset: Some(asset.id()),
                classes: items(name, "values").iter().enumerate().filter_map(class).collect(),
                cell_size: step.zip(crs).map(|(step, crs)| step * metres_per_unit(&crs)),
                pyramiding: words(&described["pyramidingPolicy"]),
                ..Listed::default()
            }
        };
        let with_classes =
            properties.as_object().into_iter().flatten().filter_map(|(name, _)| name.strip_suffix("_class_values"));
        let bands = match described {
            [] => with_classes.map(|name| band(name, &Value::Null)).collect(),
            _ => described.iter().map(|described| band(text(&described["id"]), described)).collect(),
        };
        Ok(Self {
            id: asset.id(),
            title: words(&properties["title"]),
            bands,
            is_whole: !described.is_empty(),
            ..Self::default()
        })
    }
}

/// Earth Engine takes a degree as its length along the equator of WGS 84.
pub fn metres_per_unit(crs: &Crs) -> f64 {
    crs.unit().factor * if crs.is_geographic() { 6_378_137.0 } else { 1.0 }
}
