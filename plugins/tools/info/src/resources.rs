//! The `metadata://` resources that describe a file.

use geowarrant_kit::prelude::*;

use crate::raster::{self, RasterInfo};
use crate::vector::{self, VectorInfo};

const MAX_LISTED_BANDS: u32 = 2000;

/// A file's size and format, and whether it is a raster, a vector or neither.
#[input]
pub struct Format {
    file: InputRaster,
}

impl Resource for Format {
    const NAME: &str = "metadata_format";
    const URI_TEMPLATE: &str = "metadata://{file}/format";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let dataset = self.file.dataset();
        let (category, driver, details) = match Raster::open(&dataset).and_then(|raster| raster_details(&raster)) {
            Ok(found) => found,
            Err(error) if error.code == "outside_workspace" => return Err(error),
            Err(first) => Vector::open(&dataset).and_then(|vector| vector_details(&vector)).unwrap_or_else(|second| {
                let error = if first.code == "wrong_dataset_kind" { second } else { first };
                call::warn(&error.code, error.message);
                ("unknown", None, json!({}))
            }),
        };
        let name = dataset.name.rsplit('/').next().unwrap_or_default();
        Ok(json!({
            "path": dataset.path(),
            "name": name,
            "suffix": name.rfind('.').filter(|dot| *dot > 0).map_or("", |dot| &name[dot..]),
            "size": dataset.path().shown_as("size"),
            "category": category,
            "driver": driver,
            "driver_description": null,
            "details": details,
        }))
    }
}

/// The category, the driver and the details.
type Found = (&'static str, Option<String>, Value);

fn raster_details(raster: &Raster) -> Result<Found> {
    let details = json!({
        "band_count": raster.band_count(),
        "dtype": raster.band(1).ok().map(|band| band.dtype()),
        "width": raster.size().width,
        "height": raster.size().height,
        "crs": raster.crs()?.map(|crs| crs.text()),
    });
    Ok(("raster", Some(raster.driver()), details))
}

fn vector_details(vector: &Vector) -> Result<Found> {
    let geometry_type = vector.layer(None).ok().and_then(|layer| layer.wkb_type()).map(|declared| declared.to_string());
    Ok((
        "vector",
        Some(vector.driver()),
        json!({"layer_count": vector.layer_names().len(), "geometry_type": geometry_type}),
    ))
}

/// What raster_info gives. `?variable=` chooses among several rasters in a file.
#[input]
pub struct RasterFacts {
    file: InputRaster,
    variable: Option<String>,
}

impl Resource for RasterFacts {
    const NAME: &str = "metadata_raster";
    const URI_TEMPLATE: &str = "metadata://{file}/raster";
    type Output = raster::Description;

    fn read(&self) -> Result<raster::Description> {
        let mut source = RasterSource::new(self.file.clone());
        source.variable = self.variable.clone();
        let mut description = RasterInfo { source, band: None, quantity: None }.run()?;
        description.path = description.path.shown_as("given");
        Ok(description)
    }
}

/// What vector_info gives. `?layer=` chooses among several layers.
#[input]
pub struct VectorFacts {
    file: InputVector,
    layer: Option<String>,
}

impl Resource for VectorFacts {
    const NAME: &str = "metadata_vector";
    const URI_TEMPLATE: &str = "metadata://{file}/vector";
    type Output = vector::Description;

    fn read(&self) -> Result<vector::Description> {
        let mut source = VectorSource::new(self.file.clone());
        source.layer = self.layer.clone();
        let mut description = VectorInfo { source, quantities: None }.run()?;
        description.path = description.path.shown_as("given");
        Ok(description)
    }
}

/// Each band's name, type, nodata and colour, and on request figures from a sample of its cells. Any word will do for `_dummy`.
#[input]
pub struct Bands {
    file: InputRaster,
    _dummy: String,
    #[arg(default)]
    include_statistics: bool,
    variable: Option<String>,
}

impl Resource for Bands {
    const NAME: &str = "metadata_bands";
    const URI_TEMPLATE: &str = "metadata://{file}/bands/{_dummy}{?include_statistics}";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let dataset = self.file.dataset().with("variable", self.variable.as_ref());
        let raster = dataset.raster()?;
        let describe = |index| {
            let band = raster.band(index)?;
            let mut facts = json!({
                "band": index,
                "description": band.description(),
                "dtype": band.dtype(),
                "nodata": band.nodata().map(Nodata),
                "color_interpretation": band.color_interpretation(),
                "unit": band.unit(),
                "scale": band.scale(),
                "offset": band.offset(),
            });
            if self.include_statistics {
                facts["statistics"] = figures(&Sample::thorough(&band, raster.size())?);
            }
            Ok(facts)
        };
        if raster.band_count() > MAX_LISTED_BANDS {
            warning!("truncated", "bands stops after {MAX_LISTED_BANDS}. raster_info describes any other.");
        }
        let bands = (1..=raster.band_count().min(MAX_LISTED_BANDS)).map(describe).collect::<Result<Value>>()?;
        Ok(json!({"path": dataset.path(), "band_count": raster.band_count(), "bands": bands}))
    }

    fn complete(_: &str) -> Result<Vec<String>> {
        Ok(vec!["all".to_owned()])
    }
}

fn figures(sample: &Sample) -> Value {
    let count = sample.values().count() as f64;
    let mean = sample.values().sum::<f64>() / count;
    let std = (sample.values().map(|value| (value - mean).powi(2)).sum::<f64>() / count).sqrt();
    let (min, max) = sample.range().unzip();
    json!({"min": min, "max": max, "mean": mean, "std": std, "sampled": !sample.complete})
}
