//! What SQLite can do for a scan of a GeoPackage.

use std::ffi::CString;

use arrow_array::Array;
use geowarrant_protocol::Result;
use geowarrant_protocol::sync::Locked;

use crate::open::damaged;
use crate::vector::Store;
use crate::vector::fidelity::{ask, quoted};
use crate::vector::layer::Layer;
use crate::{Bounds, ffi};

/// GDAL's own spatial filter would skip features without geometry, misjudge invalid ones, and trust a stale index.
/// A GeoPackage has each geometry's bounds in front of it, and SQLite can test just those.
pub fn test_of_bounds(layer: &Layer, [west, south, east, north]: Bounds) -> Option<CString> {
    (layer.vector.driver == "GPKG" && layer.places.is_none()).then_some(())?;
    let column = quoted(&geometry_column(layer)?);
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

/// GDAL's stream gives null, and says nothing, for a geometry or a date that it cannot read.
/// `field` is none for the geometry.
pub fn require_true_nulls(layer: &Layer, field: Option<&str>, values: &dyn Array, ids: &[i64]) -> Result<()> {
    let (Store::Gdal(dataset), Some(key), "GPKG", 1..) =
        (&layer.vector.store, layer.key(), &*layer.vector.driver, values.null_count())
    else {
        return Ok(());
    };
    let Some(column) = field.map(str::to_owned).or_else(|| geometry_column(layer)) else { return Ok(()) };
    let nulls =
        Vec::from_iter((0..ids.len()).filter(|row| values.is_null(*row)).map(|row| ids[row].to_string())).join(",");
    let [key, own, table] = [key, &column, &layer.name()].map(quoted);
    let sql =
        format!("SELECT CAST({key} AS TEXT) AS id FROM {table} WHERE {key} IN ({nulls}) AND length({own}) > 0 LIMIT 1");
    let unread = ask::<1>(&dataset.locked(), &sql).pop();
    unread.map_or(Ok(()), |[id]| {
        Err(damaged(layer.path(), &format!("{column} of the feature with FID {id} is malformed")))
    })
}

fn geometry_column(layer: &Layer) -> Option<String> {
    // SAFETY: the layer is live, and so is the name that it gives.
    layer.with(|handle| unsafe { ffi::text(gdal_sys::OGR_L_GetGeometryColumn(handle)) })
}
