//! Small datasets that are written out in a plugin's tests. It is used outside any host, on the author's own files.

use std::error::Error;
use std::path::Path;

use gdal::raster::{Buffer, GdalType};
use gdal::spatial_ref::SpatialRef;
use gdal::vector::Geometry;
use gdal::{Dataset, DriverManager};
use geowarrant_protocol::Object;
use serde::Deserialize;
use serde_json::{Value, json};

type Outcome<T> = Result<T, Box<dyn Error>>;
pub type Rows = Vec<Vec<f64>>;

/// A raster if it has `cells` or `bands`, and a layer if it has `features`.
#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    crs: Option<String>,
    /// From the north. NaN is nodata.
    cells: Option<Rows>,
    #[serde(default)]
    bands: Vec<Rows>,
    /// The north-west corner.
    origin: Option<[f64; 2]>,
    cell_size: Option<f64>,
    dtype: Option<String>,
    nodata: Option<f64>,
    unit: Option<String>,
    scale: Option<f64>,
    /// Each has `geometry` as WKT, and any attributes.
    features: Option<Vec<Object>>,
}

impl Inline {
    pub fn write(&self, file: &Path) -> Outcome<()> {
        let bands: Vec<&Rows> = self.cells.iter().chain(&self.bands).collect();
        match (&self.features, self.dtype.as_deref().unwrap_or("float32")) {
            (Some(features), _) if bands.is_empty() => self.write_layer(file, features),
            (Some(_), _) => Err("it has both cells and features".into()),
            (None, "uint8") => self.write_raster::<u8>(file, &bands),
            (None, "int16") => self.write_raster::<i16>(file, &bands),
            (None, "uint16") => self.write_raster::<u16>(file, &bands),
            (None, "int32") => self.write_raster::<i32>(file, &bands),
            (None, "float32") => self.write_raster::<f32>(file, &bands),
            (None, "float64") => self.write_raster::<f64>(file, &bands),
            (None, _) => Err("dtype must be uint8, int16, uint16, int32, float32 or float64".into()),
        }
    }

    fn write_raster<T: GdalType>(&self, file: &Path, bands: &[&Rows]) -> Outcome<()> {
        let first = bands.first().ok_or("it needs cells, bands or features")?;
        let size = (first.first().map_or(0, Vec::len), first.len());
        if size.0 == 0 || bands.iter().any(|rows| rows.len() != size.1 || rows.iter().any(|row| row.len() != size.0)) {
            return Err("its rows must all have the same number of cells".into());
        }
        let has_gaps = bands.iter().copied().flatten().flatten().any(|cell| cell.is_nan());
        let nodata = self.nodata.or(has_gaps.then_some(f64::NAN));
        if T::datatype().is_integer() && nodata.is_some_and(f64::is_nan) {
            return Err("whole numbers need nodata, to stand for nan".into());
        }
        let mut dataset = DriverManager::get_driver_by_name("GTiff")?.create_with_band_type::<T, _>(
            file,
            size.0,
            size.1,
            bands.len(),
        )?;
        let ([west, north], side) = self.origin.zip(self.cell_size).ok_or("it needs origin and cell_size")?;
        dataset.set_geo_transform(&[west, side, 0.0, north, 0.0, -side])?;
        self.crs.iter().try_for_each(|crs| dataset.set_spatial_ref(&SpatialRef::from_definition(crs)?))?;
        let unit = std::ffi::CString::new(self.unit.clone().unwrap_or_default())?;
        for (index, rows) in (1..).zip(bands) {
            let mut band = dataset.rasterband(index)?;
            let cells = rows.iter().flatten().map(|cell| if cell.is_nan() { nodata.unwrap_or(*cell) } else { *cell });
            band.write((0, 0), size, &mut Buffer::new(size, cells.collect()))?;
            nodata.into_iter().try_for_each(|nodata| band.set_no_data_value(Some(nodata)))?;
            self.scale.into_iter().try_for_each(|scale| band.set_scale(scale))?;
            if self.unit.is_some() {
                // SAFETY: the band is live, and the text outlives the call.
                unsafe { gdal_sys::GDALSetRasterUnitType(band.c_rasterband(), unit.as_ptr()) };
            }
        }
        Ok(dataset.close()?)
    }

    fn write_layer(&self, file: &Path, features: &[Object]) -> Outcome<()> {
        let feature = |fields: &Object| -> Outcome<Value> {
            let mut properties = fields.clone();
            let geometry = match properties.shift_remove("geometry") {
                Some(Value::String(wkt)) => {
                    let shape = Geometry::from_wkt(&wkt).map_err(|_| format!("{wkt:?} is not WKT"))?;
                    serde_json::from_str(&shape.json()?)?
                }
                other => other.unwrap_or_default(),
            };
            Ok(json!({"type": "Feature", "geometry": geometry, "properties": properties}))
        };
        let features = features.iter().map(feature).collect::<Outcome<Value>>()?;
        let mut collection = json!({"type": "FeatureCollection", "name": file.file_stem().unwrap_or_default().to_string_lossy(), "features": features});
        if let Some(crs) = &self.crs {
            SpatialRef::from_definition(crs)?;
            collection["crs"] = json!({"type": "name", "properties": {"name": crs}});
        }
        if file.extension().is_none_or(|extension| extension != "geojson") {
            return Err("features go in a .geojson".into());
        }
        Ok(std::fs::write(file, collection.to_string())?)
    }
}

/// The first band's stored values, with NaN for nodata.
pub fn read_cells(file: &Path) -> Outcome<Rows> {
    let dataset = Dataset::open(file).map_err(|_| "no such raster")?;
    let band = dataset.rasterband(1)?;
    let (cells, valid) = (band.read_band_as::<f64>()?, band.open_mask_band()?.read_band_as::<u8>()?);
    let shown: Vec<f64> =
        cells.data().iter().zip(valid.data()).map(|(cell, valid)| if *valid == 0 { f64::NAN } else { *cell }).collect();
    Ok(shown.chunks(band.size().0).map(<[f64]>::to_vec).collect())
}
