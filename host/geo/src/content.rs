//! What a finished file holds, whatever its bytes: its cells or features, and the note of how it was made.

use crate::NOTE_TAG;
use gdal::Dataset;
use gdal::raster::RasterBand;
use gdal::spatial_ref::SpatialRef;
use gdal::vector::{Layer, LayerAccess};
use geowarrant_protocol::{Control, Result};
use geowarrant_workspace::CheckedPath;
use sha2::{Digest, Sha256};

use super::open::{self, Kind, Source};
use super::vector::parquet;
use super::{Datasets, ffi};

const CELLS_AT_ONCE: usize = 1 << 21;

pub fn note(path: &CheckedPath, layer: Option<&str>) -> Option<String> {
    if let Some(files) = open::parquet::files(path) {
        return parquet::Table::open(path, &files).ok()?.0.metadata(NOTE_TAG);
    }
    let dataset = open::open(path, Kind::Any, &[]).ok()?.dataset;
    let find = |items: Vec<(String, String)>| {
        let is_note = |name: &str, text: &str| {
            name.ends_with(NOTE_TAG) || name == "DESCRIPTION" && text.starts_with("{\"geowarrant\"")
        };
        items.into_iter().find(|(name, text)| is_note(name, text)).map(|(_, text)| text)
    };
    let of_layer = layers(&dataset, layer).find_map(|layer| find(ffi::metadata(&layer, "")));
    of_layer.or_else(|| find(ffi::metadata(&dataset, "")))
}

/// None for a file that cannot be read to its end.
pub fn digest(path: &CheckedPath, layer: Option<&str>, control: &Control) -> Result<Option<String>> {
    let mut hasher = Sha256::new();
    if let Some(files) = open::parquet::files(path) {
        let read = parquet::Table::open(path, &files).ok().and_then(|(table, _)| table.add_rows(&mut hasher, control));
        control.check()?;
        return Ok(read.map(|()| spelt(hasher)));
    }
    let Ok(dataset) = open::open(path, Kind::Any, &[]).map(|opened| opened.dataset) else { return Ok(None) };
    let (read, complaints) = ffi::listen(|| {
        let has_layers = layers(&dataset, layer).next().is_some();
        if has_layers {
            return layers(&dataset, layer).try_for_each(|layer| add_features(layer, &mut hasher, control));
        }
        (dataset.raster_count() > 0).then_some(())?;
        let place = (dataset.raster_size(), dataset.geo_transform().ok(), spelling(dataset.spatial_ref().ok()));
        hasher.update(format!("{place:?}"));
        dataset.rasterbands().try_for_each(|band| add_cells(&band.ok()?, &mut hasher, control))
    });
    control.check()?;
    Ok(read.filter(|()| complaints.failures.is_empty()).map(|()| spelt(hasher)))
}

fn spelt(hasher: Sha256) -> String {
    format!("content-1:{}", hex::encode(hasher.finalize()))
}

/// A file of one layer names it after itself, whatever it was called when it was written.
fn layers<'a>(dataset: &'a Dataset, wanted: Option<&'a str>) -> impl Iterator<Item = Layer<'a>> {
    let wanted = wanted.filter(|_| dataset.layer_count() > 1);
    dataset.layers().filter(move |layer| wanted.is_none_or(|name| layer.name().eq_ignore_ascii_case(name)))
}

fn spelling(crs: Option<SpatialRef>) -> Option<String> {
    crs.and_then(|crs| crs.authority().or_else(|_| crs.to_proj4()).ok())
}

fn add_cells(band: &RasterBand, hasher: &mut Sha256, control: &Control) -> Option<()> {
    let (width, height) = band.size();
    hasher.update(format!("{:?}", (band.scale().unwrap_or(1.0), band.offset().unwrap_or(0.0))));
    let (mask, step) = (band.open_mask_band().ok()?, (CELLS_AT_ONCE / width).max(1));
    // SAFETY: the band is live, and the size is asked of a type that it has.
    let (own_type, cell_bytes) = unsafe {
        let own_type = gdal_sys::GDALGetRasterDataType(band.c_rasterband());
        (own_type, gdal_sys::GDALGetDataTypeSizeBytes(own_type) as usize)
    };
    for row in (0..height).step_by(step) {
        control.check().ok()?;
        let rows = step.min(height - row);
        let mut cells = vec![0u8; width * rows * cell_bytes];
        let [first, columns, lines] = [row, width, rows].map(|number| number as i32);
        // SAFETY: the band is live, the window lies inside it, and the buffer holds the window in the band's own type.
        let outcome = unsafe {
            let (band, buffer, read) = (band.c_rasterband(), cells.as_mut_ptr().cast(), gdal_sys::GDALRWFlag::GF_Read);
            gdal_sys::GDALRasterIO(band, read, 0, first, columns, lines, buffer, columns, lines, own_type, 0, 0)
        };
        (outcome == gdal_sys::CPLErr::CE_None).then_some(())?;
        let valid = mask.read_as::<u8>((0, row as isize), (width, rows), (width, rows), None).ok()?;
        for (cell, _) in cells.chunks_exact_mut(cell_bytes).zip(valid.data()).filter(|(_, valid)| **valid == 0) {
            cell.fill(0);
        }
        hasher.update(cells);
        hasher.update(valid.data());
    }
    Some(())
}

fn add_features(mut layer: Layer, hasher: &mut Sha256, control: &Control) -> Option<()> {
    hasher.update(format!("{:?}", spelling(layer.spatial_ref())));
    for feature in layer.features() {
        control.check().ok()?;
        // The exact spelling of a real, then GDAL's text for every kind of field.
        for (index, (name, value)) in feature.fields().enumerate() {
            let real = value.and_then(|value| value.into_real());
            hasher.update(format!("{:?}", (name, real, feature.field_as_string(index).ok()?)));
        }
        hasher.update(feature.geometry().map(|shape| shape.iso_wkb()).transpose().ok()?.unwrap_or_default());
    }
    Some(())
}

/// What the parts of a file that may hold several are called, and their names.
pub fn parts(path: &CheckedPath, datasets: &Datasets) -> (&'static str, Vec<String>) {
    const CONTAINERS: &[&str] = &[
        "xlsx", "gpkg", "gdb", "sqlite", "kml", "kmz", "gml", "gpx", "zip", "nc", "nc4", "hdf", "h5", "tar", "xls",
        "ods", "grib", "grb", "grib2", "grb2",
    ];
    let (extension, source) = (path.extension(), || Source::plain(path.clone()));
    if !CONTAINERS.contains(&extension.as_str()) {
        return ("parts", Vec::new());
    }
    let mut names = datasets.vector(source()).map(|vector| vector.layer_names.clone()).unwrap_or_default();
    let kind = if ["xlsx", "xls", "ods"].contains(&extension.as_str()) {
        "sheets"
    } else if names.is_empty() {
        "variables"
    } else {
        "layers"
    };
    names.extend(
        datasets.raster(source()).iter().flat_map(|raster| &raster.variables).map(|variable| variable.name.clone()),
    );
    (kind, names)
}

/// Such as "3 sheets (a, b, c)".
pub fn several_parts(path: &CheckedPath, datasets: &Datasets) -> Option<String> {
    let (kind, names) = parts(path, datasets);
    (names.len() > 1).then(|| format!("{} {kind} ({})", names.len(), geowarrant_protocol::clip(&names.join(", "), 300)))
}
