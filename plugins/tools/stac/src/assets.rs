//! What an item says of its assets and their bands, in the layouts of STAC 1.0 and 1.1.

use geowarrant_kit::prelude::*;

use crate::some_of;

/// What people call a band, and the common name that a catalog may have for it instead.
const ALIASES: &[(&str, &str)] = &[("nir", "nir08"), ("swir1", "swir16"), ("swir2", "swir22"), ("thermal", "lwir11")];

#[output]
#[derive(Clone)]
pub struct Asset {
    pub key: String,
    #[field(omit_if_empty)]
    title: Option<String>,
    #[field(omit_if_empty)]
    pub media_type: Option<String>,
    #[field(omit_if_empty)]
    roles: Vec<String>,
    #[field(omit_if_empty)]
    gsd: Option<f64>,
    #[field(omit_if_empty)]
    pub bands: Vec<BandFacts>,
    #[field(skip)]
    pub href: String,
    /// Other places of the same file.
    #[field(skip)]
    alternates: Vec<String>,
}

#[output]
#[derive(Clone, Default)]
pub struct BandFacts {
    #[field(omit_if_empty)]
    pub name: Option<String>,
    #[field(omit_if_empty)]
    pub common_name: Option<String>,
    #[field(omit_if_empty)]
    data_type: Option<String>,
    #[field(omit_if_empty)]
    pub nodata: Option<Nodata>,
    #[field(omit_if_empty)]
    pub scale: Option<f64>,
    #[field(omit_if_empty)]
    pub offset: Option<f64>,
    #[field(omit_if_empty)]
    pub unit: Option<String>,
    #[field(skip)]
    pub has_classes: bool,
    #[field(skip)]
    pub valid_range: Option<[f64; 2]>,
}

/// `assets` is an item's, with its `properties`, or a collection's `item_assets`.
pub fn all(assets: &Value, properties: &Value) -> Vec<Asset> {
    let asset = |(key, asset): (&String, &Value)| {
        let count =
            ["bands", "eo:bands", "raster:bands"].map(|name| list(&asset[name]).len()).into_iter().max().unwrap_or(0);
        let mut bands = Vec::from_iter((0..count.max(1)).map(|index| band(asset, index, properties)));
        bands.retain(|band| count > 0 || band.has_classes || band.valid_range.is_some() || json!(band) != json!({}));
        Asset {
            key: key.clone(),
            title: asset["title"].as_str().map(|title| report::clip(title, 80)),
            media_type: asset["type"].as_str().map(str::to_owned),
            roles: list(&asset["roles"]).iter().map(|role| text(role).to_owned()).collect(),
            gsd: asset["gsd"].as_f64().or(asset["raster:bands"][0]["spatial_resolution"].as_f64()),
            bands,
            href: text(&asset["href"]).to_owned(),
            alternates: asset["alternate"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(|(_, other)| other["href"].as_str())
                .map(str::to_owned)
                .collect(),
        }
    };
    assets.as_object().into_iter().flatten().map(asset).collect()
}

fn band(asset: &Value, index: usize, properties: &Value) -> BandFacts {
    // Before 1.0, an asset gave the places of its bands in the item's list.
    let optical = asset["eo:bands"][index]
        .as_u64()
        .map_or(&asset["eo:bands"][index], |place| &properties["eo:bands"][place as usize]);
    let own = [&asset["bands"][index], &asset["raster:bands"][index], optical];
    // The item's own values are defaults for its data, not for a picture or a mask.
    let is_data =
        list(&asset["roles"]).iter().all(|role| role == "data" || role == "reflectance") && !is_quality(asset);
    let find = |plain: &str, prefixed: &str| {
        let in_band = own.iter().flat_map(|band| [&band[plain], &band[prefixed]]);
        let inherited = [&asset[prefixed]].into_iter().chain(is_data.then(|| &properties[prefixed]));
        in_band.chain(inherited).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    };
    let (words, number) = (
        |value: &Value| value.as_str().map(str::to_owned),
        |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok()),
    );
    BandFacts {
        name: own.iter().find_map(|band| words(&band["name"])),
        common_name: words(find("common_name", "eo:common_name")),
        data_type: words(find("data_type", "data_type")),
        nodata: number(find("nodata", "nodata")).map(Nodata),
        scale: number(find("scale", "raster:scale")),
        offset: number(find("offset", "raster:offset")),
        unit: words(find("unit", "unit")).filter(|unit| unit != "none"),
        valid_range: serde_json::from_value(find("valid_range", "valid_range").clone()).ok(),
        has_classes: is_quality(asset) || own.into_iter().any(is_quality),
    }
}

fn is_quality(holder: &Value) -> bool {
    ["classification:classes", "classification:bitfields", "file:values"].iter().any(|name| holder[name].is_array())
}

/// The asset with this key, or else the band with this name. The number is that of the band, from 0, where it is one of several.
pub fn find<'a>(assets: &'a [Asset], name: &str, item: &str) -> Result<(&'a Asset, Option<usize>)> {
    let by_key = assets
        .iter()
        .find(|asset| asset.key == name)
        .or_else(|| assets.iter().find(|asset| asset.key.eq_ignore_ascii_case(name)));
    if let Some(asset) = by_key {
        return Ok((asset, None));
    }
    let called = |wanted: &str| {
        let is_called = |band: &BandFacts| {
            [&band.common_name, &band.name].into_iter().flatten().any(|own| own.eq_ignore_ascii_case(wanted))
        };
        // A picture's bands have been stretched.
        let data = assets.iter().filter(|asset| !asset.is_picture());
        Vec::from_iter(data.filter_map(|asset| Some((asset, asset.bands.iter().position(is_called)?))))
    };
    let mut found = called(name);
    if let Some((_, alias)) = ALIASES.iter().find(|(usual, _)| found.is_empty() && usual.eq_ignore_ascii_case(name)) {
        found = called(alias);
    }
    let cost = |asset: &Asset| {
        (
            asset.bands.len(),
            !asset.media_type.as_deref().is_some_and(|kind| kind.contains("tiff")),
            asset.gsd.map(f64::to_bits),
        )
    };
    let least = found.iter().map(|(asset, _)| cost(asset)).min();
    found.retain(|(asset, _)| Some(cost(asset)) == least);
    match found[..] {
        [(asset, band)] => Ok((asset, Some(band).filter(|_| asset.bands.len() > 1))),
        [] => {
            let known = assets.iter().map(|asset| match &asset.bands[..] {
                [BandFacts { common_name: Some(common), .. }] if *common != asset.key => {
                    format!("{} ({common})", asset.key)
                }
                _ => asset.key.clone(),
            });
            Err(err!("unknown_asset", "The item {item} has no asset or band {name:?}. It has: {}.", some_of(known)))
        }
        _ => {
            let keys = some_of(found.iter().map(|(asset, _)| &asset.key));
            Err(err!("unknown_asset", "In the item {item}, {name:?} could be any of {keys}. Give one of those keys."))
        }
    }
}

impl Asset {
    pub fn hrefs(&self) -> impl Iterator<Item = &String> {
        [&self.href].into_iter().chain(&self.alternates)
    }

    pub fn at(&self, mut hrefs: impl Iterator<Item = String>) -> Option<Self> {
        Some(Self { href: hrefs.next()?, alternates: hrefs.collect(), ..self.clone() })
    }

    /// Whether the item lists this band, from 0, as something other than transparency.
    pub fn measures_in(&self, band: usize) -> bool {
        let name = self.bands.get(band).and_then(|band| band.common_name.as_ref().or(band.name.as_ref()));
        name.is_some_and(|name| !["alpha", "mask", "a"].contains(&name.to_lowercase().as_str()))
    }

    pub fn is_picture(&self) -> bool {
        self.roles
            .iter()
            .chain([&self.key])
            .any(|word| ["visual", "overview", "thumbnail", "preview"].contains(&word.as_str()))
    }
}
