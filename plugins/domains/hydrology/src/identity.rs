//! Telling a DEM from the rasters that are passed by mistake for one.

use geowarrant_kit::prelude::*;

const ELEVATION_WORDS: &[&str] = &[
    "dem",
    "dtm",
    "dsm",
    "elev",
    "elevation",
    "height",
    "heights",
    "altitude",
    "srtm",
    "topo",
    "topography",
    "bathymetry",
    "conditioned",
    "filled",
];
const OTHER_WORDS: &[&str] = &[
    "slope",
    "hillshade",
    "shaded",
    "curvature",
    "tpi",
    "roughness",
    "accumulation",
    "flowacc",
    "twi",
    "ndvi",
    "ndwi",
    "mndwi",
    "landsat",
    "landsat7",
    "landsat8",
    "sentinel2",
    "reflectance",
    "sentinel1",
    "sar",
    "backscatter",
    "gamma0",
    "sigma0",
    "temperature",
    "precipitation",
];
/// These are the bands that `hydro_flow` and `raster_terrain` write, and too common as words in a file's name.
const OTHER_BANDS: &[&str] = &["hand", "area", "tri"];
/// In feet, from the deepest trench to the highest peak.
const EARTHLY_RANGE: std::ops::RangeInclusive<f64> = -37_000.0..=30_000.0;

/// A range of stored values as real ones.
pub fn scaled(dem: &Channel, (low, high): (f64, f64)) -> (f64, f64) {
    let mut ends = [low, high];
    dem.scaling.apply(&mut ends);
    (ends[0].min(ends[1]), ends[0].max(ends[1]))
}

pub fn judge(dem: &Channel, sample: &Sample, findings: &mut Findings) -> Result<()> {
    let is_code = |value: f64| value == 0.0 || (value == f64::from(value as u8) && (value as u8).is_power_of_two());
    let are_directions =
        sample.levels(9).is_some_and(|levels| levels.len() >= 5 && levels.iter().all(|level| is_code(level.0)));
    let because = match are_directions {
        true => Some("it holds only the codes of D8 directions".to_owned()),
        false => other_nature(dem, sample)?,
    };
    if let Some(because) = because {
        let message =
            format!("{} does not look like heights: {because}. Water routed over it would mean nothing.", dem.name());
        findings.hazard("not_elevation", message).with("range", sample.range()).about(&dem.dataset);
    }
    if are_directions {
        findings.better("uri_kind: direction", "follows these directions as they are");
    }
    Ok(())
}

/// Why it is something else, if it is.
fn other_nature(dem: &Channel, sample: &Sample) -> Result<Option<String>> {
    let band = dem.band()?;
    let (unit, label) =
        (band.unit().filter(|unit| !unit.is_empty()), band.description().unwrap_or_default().to_lowercase());
    let file = dem.name().rsplit('/').next().unwrap_or_default().to_lowercase();
    let variable = dem.dataset.setting("variable").unwrap_or_default().to_lowercase();
    let word_in = |text: &str, words: &[&'static str]| {
        words.iter().copied().find(|word| text.split(|c: char| !c.is_alphanumeric()).any(|own| own == *word))
    };
    // The band knows best what it is: dem_slope.tif may be either.
    let names = [&label, &variable, &file].map(|text| (word_in(text, ELEVATION_WORDS), word_in(text, OTHER_WORDS)));
    let named = names.into_iter().find(|words| *words != (None, None)).unwrap_or_default();
    let (inference, is_stated) =
        (dem.raster.data_kind(&dem.dataset, dem.index)?, dem.dataset.setting("data_kind").is_some());
    let length = unit.as_deref().and_then(HeightUnit::named);
    let (low, high) = sample.range().map_or((0.0, 0.0), |range| scaled(dem, range));
    let feet = length.map_or(1.0, |unit| unit.metres() / HeightUnit::Ft.metres()).min(1.0);
    let is_on_earth = [low, high].iter().all(|end| EARTHLY_RANGE.contains(&(end * feet)));
    Ok(Some(match (named, unit) {
        _ if inference.kind != DataKind::Continuous => {
            format!("it is {}, because {}", inference.kind, inference.because)
        }
        _ if is_stated => return Ok(None),
        _ if OTHER_BANDS.contains(&label.as_str()) => format!("its band is named {label:?}"),
        ((None, Some(word)), _) => format!("its name says {word:?}"),
        _ if ["red", "green", "blue"].contains(&band.color_interpretation().as_str()) => {
            "it is a colour image".to_owned()
        }
        ((None, _), Some(unit)) if length.is_none() => format!("its unit is {:?}", report::clip(&unit, 40)),
        ((None, _), None) if dem.raster.data_bands()?.len() >= 3 => {
            format!("it has {} bands, as an image or a series does", dem.raster.band_count())
        }
        _ if !is_on_earth => {
            format!("its values run from {} to {}, beyond any on Earth in metres or feet", rounded(low), rounded(high))
        }
        _ => return Ok(None),
    }))
}
