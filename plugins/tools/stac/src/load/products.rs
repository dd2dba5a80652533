//! What the makers of Sentinel-2, Landsat and MODIS products say of their numbers, where items leave it out.

use geowarrant_kit::Setting;
use geowarrant_kit::json::text;
use geowarrant_kit::quantity::spectral_role;
use geowarrant_kit::raster::Scaling;
use geowarrant_kit::sensors::{SENTINEL_2, sensor_in};

use crate::assets::{Asset, BandFacts};
use crate::item::Item;
use crate::location::shown;

/// From processing baseline 04.00 on.
pub const SENTINEL_OFFSET: f64 = -0.1;
/// Landsat Collection 2, level 2: how a file's name ends before any band number, then its scale, offset and fill.
const LANDSAT: &[(&str, f64, f64, f64)] = &[
    ("_SR_B", 2.75e-5, -0.2, 0.0),
    ("_ST_B", 0.003_418_02, 149.0, 0.0),
    ("_ST_TRAD", 1e-3, 0.0, -9999.0),
    ("_ST_URAD", 1e-3, 0.0, -9999.0),
    ("_ST_DRAD", 1e-3, 0.0, -9999.0),
    ("_ST_ATRAN", 1e-4, 0.0, -9999.0),
    ("_ST_EMIS", 1e-4, 0.0, -9999.0),
    ("_ST_EMSD", 1e-4, 0.0, -9999.0),
    ("_ST_CDIST", 1e-2, 0.0, -9999.0),
    ("_ST_QA", 1e-2, 0.0, -9999.0),
    ("_SR_ATMOS_OPACITY", 1e-3, 0.0, -9999.0),
];
/// Products whose files give the number to divide by. Others, such as MOD16's latent heat, do multiply by 10,000.
const DIVIDING: &[&str] = &["mod13", "myd13", "vnp13", "vj113", "mod09g", "myd09g", "modis-13", "modis-09g"];
/// Quantities that no multiplier above 1 can be meant for.
const RATIOS: &[&str] = &["ndvi", "evi", "evi2", "reflectance", "refl", "albedo"];

#[derive(Clone, Copy, PartialEq)]
pub struct Applied {
    pub scaling: Scaling,
    pub source: &'static str,
}

/// One band of an item's asset.
pub struct Product<'a> {
    pub item: &'a Item,
    pub asset: &'a Asset,
    /// The band's, then its file's.
    pub tags: &'a [Setting],
    /// It stores integers.
    pub is_whole: bool,
}

/// Stored numbers that are no values, beside the nodata value that the band is read with.
#[derive(Clone, Copy)]
pub struct Missing {
    pub code: Option<f64>,
    pub valid_range: Option<[f64; 2]>,
}

impl Missing {
    pub fn is_possible(self) -> bool {
        self.code.is_some() || self.valid_range.is_some()
    }

    pub fn includes(self, stored: f64) -> bool {
        self.code.is_some_and(|code| code as f32 == stored as f32)
            || self.valid_range.is_some_and(|[least, most]| stored < least || stored > most)
    }
}

/// The bands that Landsat and Sentinel-2 share, with their numbers on TM and ETM+, on OLI, and on MSI.
const SHARED_BANDS: &[(&str, [&str; 3])] = &[
    ("blue", ["1", "2", "02"]),
    ("green", ["2", "3", "03"]),
    ("red", ["3", "4", "04"]),
    ("nir", ["4", "5", "08"]),
    ("swir1", ["5", "6", "11"]),
    ("swir2", ["7", "7", "12"]),
];

pub fn sensor_of(item: &Item) -> Option<&'static str> {
    sensor_in(text(item.property("platform"))).or_else(|| sensor_in(item.id()))
}

/// The asset for a band's common name, where an item has it only under its sensor's number, as `SR_B4`.
pub fn numbered<'a>(assets: &'a [Asset], name: &str, item: &Item) -> Option<&'a Asset> {
    let (_, numbers) = SHARED_BANDS.iter().find(|(role, _)| spectral_role(name) == Some(role))?;
    let sensor = sensor_of(item)?;
    let key = format!("B{}", numbers[if sensor == SENTINEL_2 { 2 } else { usize::from(sensor.ends_with("OLI")) }]);
    let stem = |asset: &Asset| asset.key.split('.').next().unwrap_or_default().to_uppercase();
    assets.iter().find(|asset| stem(asset).trim_start_matches("SR_") == key)
}

impl Product<'_> {
    pub fn scaling(&self) -> Option<Applied> {
        let (scale, offset, source) = match (self.sentinel_baseline(), self.landsat()) {
            (Some(baseline), _) => (1e-4, if baseline >= 4.0 { SENTINEL_OFFSET } else { 0.0 }, "sentinel2_baseline"),
            (None, Some((_, scale, offset, _))) => (*scale, *offset, "landsat_collection2"),
            (None, None) => return None,
        };
        self.is_whole.then_some(Applied { scaling: Scaling { scale, offset }, source })
    }

    pub fn fill(&self) -> Option<f64> {
        self.sentinel_baseline()
            .map(|_| 0.0)
            .or(self.landsat().map(|(.., fill)| *fill))
            .or(self.is_landsat_level_1().then_some(0.0))
    }

    /// A file that was converted from HDF may have it only in its tags.
    pub fn tagged_scaling(&self) -> Option<Scaling> {
        let scale = self.numbers("scale_factor").first().copied().filter(|scale| self.is_whole && scale.is_normal())?;
        let offset = self.numbers("add_offset").first().copied().unwrap_or(0.0);
        Some(Scaling { scale, offset }).filter(|scaling| *scaling != Scaling::NONE)
    }

    /// With a divisor turned into a scale.
    pub fn as_meant(&self, stated: Applied, facts: &BandFacts) -> Applied {
        let product =
            [self.item.id(), self.item.collection().unwrap_or_default(), self.file_name(), self.tag("SHORTNAME")];
        let product = product.join(" ").to_lowercase();
        let names =
            [&self.asset.key, facts.unit.as_deref().unwrap_or_default(), self.tag("units"), self.tag("long_name")];
        let names = names.join(" ").to_lowercase();
        let divides = DIVIDING.iter().any(|code| product.contains(code))
            || names.split(|c: char| !c.is_alphanumeric()).any(|word| RATIOS.contains(&word));
        match stated.scaling {
            Scaling { scale, offset } if scale > 1.0 && self.is_whole && divides => Applied {
                scaling: Scaling { scale: 1.0 / scale, offset: 0.0 - offset / scale },
                source: "modis_divisor",
            },
            _ => stated,
        }
    }

    /// In stored numbers. MODIS marks water, snow and towns with codes beyond it.
    pub fn valid_range(&self, facts: &BandFacts) -> Option<[f64; 2]> {
        let tagged = [self.numbers("valid_range"), [self.numbers("valid_min"), self.numbers("valid_max")].concat()];
        let stated = facts.valid_range.or(tagged.into_iter().find_map(|ends| <[f64; 2]>::try_from(ends).ok()));
        // A range with fractions is that of the scaled values.
        let stated =
            stated.filter(|[least, most]| self.is_whole && least < most && least.fract() == 0.0 && most.fract() == 0.0);
        // Items of LAI and FPAR list their codes, from 248 up, as properties.
        let properties = self.item.0.json["properties"].as_object().into_iter().flat_map(|all| all.keys());
        let codes = properties.filter_map(|name| name.split_once("_fill_value_class_")?.1.parse::<f64>().ok());
        let key = self.asset.key.to_lowercase();
        let has_codes = (key.starts_with("lai") || key.starts_with("fpar")) && !key.contains("qc");
        stated.or(codes.reduce(f64::min).filter(|_| has_codes).map(|first| [0.0, first - 1.0]))
    }

    /// If this is one of a Sentinel-2 item's spectral bands.
    pub fn sentinel_baseline(&self) -> Option<f64> {
        let baseline = ["s2:processing_baseline", "sentinel2:processing_baseline"]
            .into_iter()
            .find_map(|name| text(self.item.property(name)).parse().ok());
        let is_band =
            |name: &str| name.len() >= 2 && name.starts_with(['B', 'b']) && name.as_bytes()[1].is_ascii_digit();
        let is_spectral = is_band(&self.asset.key)
            || self
                .asset
                .bands
                .iter()
                .any(|band| band.common_name.is_some() || band.name.as_deref().is_some_and(is_band));
        baseline.filter(|_| is_spectral && !self.asset.is_picture())
    }

    fn landsat(&self) -> Option<&'static (&'static str, f64, f64, f64)> {
        let names = format!("{} {}", self.item.id(), self.file_name()).to_uppercase();
        let number = self.item.property("landsat:collection_number");
        let is_second = number == "02"
            || number == 2
            || (number.is_null()
                && self.is_named_like_landsat()
                && ["_02_T", "_02_SR", "_02_ST"].iter().any(|mark| names.contains(mark))
                && !names.contains("_L1"));
        if !is_second || self.asset.is_picture() {
            return None;
        }
        let by_name = |name: &str| {
            let name = format!("_{}", name.to_uppercase());
            let stem =
                name.split('.').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
            LANDSAT.iter().find(|(ending, ..)| stem.ends_with(ending))
        };
        let is_level_2 = text(self.item.property("landsat:correction")).starts_with("L2") || names.contains("_L2S");
        let by_band = || match self.asset.bands.first()?.common_name.as_deref().filter(|_| is_level_2)? {
            thermal if thermal.starts_with("lwir") => Some(&LANDSAT[1]),
            _ => Some(&LANDSAT[0]),
        };
        by_name(self.file_name()).or_else(|| by_name(&self.asset.key)).or_else(by_band)
    }

    /// As in `LC08_...`: the sensor, then the satellite.
    fn is_named_like_landsat(&self) -> bool {
        [self.item.id(), self.file_name()].iter().any(|name| {
            matches!(
                name.to_uppercase().as_bytes(),
                [b'L', b'C' | b'E' | b'M' | b'O' | b'T', b'0', b'1'..=b'9', b'_', ..]
            )
        })
    }

    /// If this is one of a level 1 scene's spectral bands.
    fn is_landsat_level_1(&self) -> bool {
        let name = self.file_name().to_uppercase();
        let is_band =
            name.rsplit_once("_B").is_some_and(|(_, rest)| rest.starts_with(|first: char| first.is_ascii_digit()));
        self.is_whole && self.is_named_like_landsat() && name.contains("_L1") && is_band
    }

    fn file_name(&self) -> &str {
        shown(&self.asset.href).rsplit('/').next().unwrap_or_default()
    }

    fn tag(&self, name: &str) -> &str {
        self.tags.iter().find(|tag| tag.name.eq_ignore_ascii_case(name)).map_or("", |tag| &tag.value)
    }

    fn numbers(&self, tag: &str) -> Vec<f64> {
        self.tag(tag).split([',', ' ', '{', '}', '[', ']', '(', ')']).filter_map(|number| number.parse().ok()).collect()
    }
}
