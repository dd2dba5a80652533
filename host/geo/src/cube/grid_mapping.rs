//! A variable's CRS, and the units of its coordinates (CF conventions, section 5.6 and appendix F).

use std::ptr::null;
use std::sync::Arc;

use gdal::spatial_ref::SpatialRef;

use super::Tags;
use super::multidim::Array;
use crate::crs::{self, Crs, Registry};
use crate::ffi;

/// Attributes that hold a whole definition, the most exact first.
const DEFINITIONS: &[&str] = &["crs_wkt", "spatial_ref", "esri_pe_string"];
const LESSER_DEFINITIONS: &[&str] =
    &["epsg_code", "crs", "proj4", "proj4_params", "proj4string", "proj4text", "proj_params"];
/// The sphere of the regional climate models, which seldom state it.
const MODEL_RADIUS: &str = "6371229";

/// The attributes of its grid mapping. xarray drops the attribute that names it in many operations, and keeps the variable.
pub fn of(data: &Array, arrays: &[Array]) -> Tags {
    let is_mapping = |array: &&Array| {
        ["grid_mapping_name"].iter().chain(DEFINITIONS).any(|name| array.attribute(name).is_some()) && array.len() <= 1
    };
    let first_named = data.attribute("grid_mapping").and_then(|list| list.split([' ', ':']).next());
    let unnamed = Vec::from_iter(arrays.iter().filter(is_mapping));
    let found = arrays
        .iter()
        .find(|array| array.is_named_in(first_named))
        .or(unnamed.first().copied().filter(|_| unnamed.len() == 1));
    found.map(|mapping| mapping.attributes.clone()).unwrap_or_default()
}

/// `x` is the coordinate variable whose unit the false origin is in.
pub fn crs(mapping: &Tags, data: &Array, globals: &Tags, x: Option<&Array>, registry: &Arc<Registry>) -> Option<Crs> {
    let parse = |text: &str| Crs::parse(registry, text.trim_start_matches("+init=")).ok();
    let stated = |names: &[&str], holders: &[&Tags]| {
        holders.iter().find_map(|tags| names.iter().find_map(|name| parse(tags.get(name)?)))
    };
    stated(DEFINITIONS, &[mapping])
        .or_else(|| parse(&from_parameters(mapping, x.and_then(metres).unwrap_or(1.0))?))
        .or_else(|| stated(&[DEFINITIONS, LESSER_DEFINITIONS].concat(), &[mapping, &data.attributes, globals]))
        .or_else(|| parse(&data.driver_crs()?))
}

fn from_parameters(mapping: &Tags, metres: f64) -> Option<String> {
    let mut mapping = mapping.clone();
    if mapping.get("grid_mapping_name")? == "rotated_latitude_longitude" && mapping.get("semi_major_axis").is_none() {
        mapping.or_insert("earth_radius", Some(MODEL_RADIUS.to_owned()));
    }
    let item = |(name, value): &(String, String)| match mapping.number(name) {
        Some(length) if name.starts_with("false_") => format!("{name}={}", length * metres),
        // No planet's radius is so few metres.
        Some(length @ ..10_000.0) if name == "earth_radius" => format!("{name}={}", length * 1000.0),
        _ => format!("{name}={value}"),
    };
    let (items, reference) = (ffi::c_list(mapping.0.iter().map(item)).ok()?, SpatialRef::new().ok()?);
    // SAFETY: the reference is live, and the items are a string list.
    let import = || unsafe {
        let status = gdal_sys::OSRImportFromCF1(reference.to_c_hsrs(), items.as_ptr(), null());
        crs::export(reference.to_c_hsrs()).ok().filter(|_| status == gdal_sys::OGRErr::OGRERR_NONE)
    };
    ffi::listen(import).0
}

/// Only where it is not plain metres, which writers also put on coordinates in feet.
fn metres(coordinate: &Array) -> Option<f64> {
    let units = coordinate.attribute("units")?.to_lowercase();
    let (count, unit) =
        units.split_once(' ').and_then(|(count, unit)| Some((count.parse().ok()?, unit))).unwrap_or((1.0, &units));
    (unit == "km" || unit.starts_with("kilomet")).then_some(count * 1000.0)
}

/// From a coordinate's unit to that of the CRS.
pub fn factor(coordinate: &Array, mapping: &Tags, crs: Option<&Crs>) -> f64 {
    let radians = match coordinate.attribute("units").unwrap_or_default().to_lowercase().trim_end_matches('s') {
        "rad" | "radian" => Some(1.0),
        "microradian" => Some(1e-6),
        _ => None,
    };
    match (radians, crs.filter(|crs| crs.kind == "projected")) {
        // A geostationary satellite's coordinates are the angles of its scan.
        (Some(radians), Some(_)) => radians * mapping.number("perspective_point_height").unwrap_or(1.0),
        (Some(radians), None) => f64::to_degrees(radians),
        (None, Some(crs)) => metres(coordinate).map_or(1.0, |metres| metres / crs.unit.1),
        (None, None) => 1.0,
    }
}
