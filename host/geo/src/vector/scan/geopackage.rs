//! What SQLite can do for a scan of a GeoPackage.

use std::ffi::CString;

use crate::vector::Store;
use crate::vector::fidelity::{ask, quoted};
use crate::vector::layer::Layer;
use crate::{Bounds, ffi};
use geowarrant_protocol::sync::Locked;

/// GDAL's own spatial filter would skip features without geometry, misjudge invalid ones, and trust a stale index.
/// A GeoPackage has each geometry's bounds in front of it, and SQLite can test just those.
pub fn test_of_bounds(layer: &Layer, [west, south, east, north]: Bounds) -> Option<CString> {
    (layer.vector.driver == "GPKG" && layer.places.is_none()).then_some(())?;
    // SAFETY: the layer is live, and so is the name that it gives.
    let column = quoted(&layer.with(|handle| unsafe { ffi::text(gdal_sys::OGR_L_GetGeometryColumn(handle)) })?);
    let mut test = format!(
        "ST_EnvIntersects({column}, {west:e}, {south:e}, {east:e}, {north:e}) OR ST_IsEmpty({column}) IS NOT 0"
    );
    if layer.long_edges().is_some() {
        test += &format!(" OR ST_MaxX({column}) - ST_MinX({column}) > 180");
    }
    ffi::c_string(test).ok()
}

/// The first of its ids, if they follow one another without a gap, so that a row can be found by its number.
pub fn first_of_dense_ids(layer: &Layer) -> Option<i64> {
    let Store::Gdal(dataset) = &layer.vector.store else { return None };
    let (key, table) = (quoted(layer.key().filter(|_| layer.vector.driver == "GPKG")?), quoted(&layer.name()));
    let end = |which: &str| format!("CAST((SELECT {which}({key}) FROM {table}) AS TEXT) AS {which}_id");
    let ends = ask::<2>(&dataset.locked(), &format!("SELECT {}, {}", end("min"), end("max"))).pop()?;
    let [first, last] = ends.map(|id| id.parse::<i64>().ok());
    first.filter(|first| {
        last.and_then(|last| last.checked_sub(*first)) == layer.feature_count().ok().map(|count| count as i64 - 1)
    })
}
