//! `ee_load`.

pub mod frame;
mod image;
pub mod meaning;
pub mod pixels;
pub mod table;
mod tiles;

use geowarrant_expression::{Arguments, Object};
use geowarrant_kit::handles;
use geowarrant_kit::prelude::*;

use crate::computation::{Computation, Subject};
use crate::domain;
use crate::region::Where;
use image::ImageLoad;
use meaning::Meaning;

/// Bring an Earth Engine image, collection or table into the workspace, where every tool works on it. Bands keep the catalog's
/// scale, classes and units, and a collection becomes a dated stack. Without output it gives a handle, as for render and map.
#[input]
pub struct EeLoad {
    #[arg(flatten)]
    subject: Subject,
    #[arg(flatten)]
    place: Where,
    /// The cell size in metres. Default: the image's own.
    #[arg(range = 0.01..=1_000_000.0)]
    scale: Option<f64>,
    /// An EPSG code. Default: the image's own, or else the area's UTM zone.
    crs: Option<String>,
    /// Coarsen it to so many cells across at most, for a quick look.
    #[arg(range = 16..=32_768)]
    max_side: Option<u32>,
    /// The .tif or the vector file to write. Default: a handle.
    output: Option<OutputDataset>,
    /// Only give the grid, the bytes and the requests, or the number of features.
    #[arg(default)]
    dry_run: bool,
}

#[output]
#[derive(Default)]
pub struct Loaded {
    /// The file or handle.
    #[field(omit_if_empty)]
    output: Option<OutputRef>,
    /// The titles of the datasets that it comes from.
    title: String,
    /// Columns and rows.
    #[field(omit_if_empty)]
    size: Option<[u32; 2]>,
    /// The CRS of the grid or the features.
    #[field(omit_if_empty)]
    crs: Option<String>,
    /// The grid's affine transform.
    #[field(omit_if_empty)]
    transform: Option<[f64; 6]>,
    /// The cell size in metres, along the equator in a geographic CRS.
    #[field(omit_if_empty)]
    scale: Option<f64>,
    /// The data type, which has room for a nodata value.
    #[field(omit_if_empty)]
    dtype: Option<String>,
    /// The bands of one date.
    #[field(omit_if_empty)]
    bands: Vec<Meaning>,
    /// How many images a stack has.
    #[field(omit_if_empty)]
    date_count: Option<usize>,
    /// The bytes of its cells, uncompressed.
    #[field(omit_if_empty)]
    bytes: Option<u64>,
    /// How many tiles it is asked for in.
    #[field(omit_if_empty)]
    request_count: Option<u64>,
    /// The share of the cells that are not masked.
    #[field(omit_if_empty)]
    valid_share: Option<f64>,
    /// How many features a table has.
    #[field(omit_if_empty)]
    feature_count: Option<u64>,
}

impl Loaded {
    fn titled(computation: &Computation) -> Self {
        Self { title: computation.title(), ..Self::default() }
    }
}

enum Work {
    Image(Box<ImageLoad>),
    Table(Object),
}

impl Tool for EeLoad {
    const DOMAINS: &[&str] = &[domain::NAME];
    type Output = Loaded;

    fn plan(&self) -> Result<Plan> {
        if self.dry_run {
            return Ok(Plan::new());
        }
        let (mut computation, work) = self.prepare()?;
        let faults = match work {
            Work::Image(image) => {
                image.require_size()?;
                self.output.iter().try_for_each(|output| image.layout(&computation, output.name()).map(drop))?;
                image.faults
            }
            Work::Table(table) => computation.shape_of(&table)?.all_faults(),
        };
        Ok(computation.flow.plan(&faults))
    }

    fn run(&self) -> Result<Loaded> {
        let (mut computation, work) = self.prepare()?;
        computation.credit();
        match work {
            Work::Image(image) => image.run(self, &computation),
            Work::Table(table) if self.dry_run => {
                let size = computation.client.method(table, "size", Arguments::default())?;
                Ok(Loaded {
                    feature_count: computation.value_of(size.into())?.as_u64(),
                    ..Loaded::titled(&computation)
                })
            }
            Work::Table(table) => {
                call::begin_step("Fetching features", 0.8);
                let features = computation.features(&table, table::MOST_FEATURES)?;
                if features.is_empty() {
                    bail!(
                        "no_data",
                        "The collection has no features. Check its filters, and that longitude comes first."
                    );
                }
                let name = self.output.as_ref().map_or_else(
                    || Ok(handles::reserve("vector")?.output),
                    |output| Result::<_>::Ok(output.name().to_owned()),
                )?;
                let written = table::write_features(features, &from_json(&json!(name).to_string())?)?;
                let output = Some(OutputRef::new(&name, json!({})));
                Ok(Loaded {
                    output,
                    feature_count: Some(written.feature_count),
                    crs: written.crs,
                    ..Loaded::titled(&computation)
                })
            }
        }
    }
}

impl EeLoad {
    fn prepare(&self) -> Result<(Computation, Work)> {
        let (mut computation, object) = self.subject.open()?;
        let region = self.place.region(&mut computation)?;
        let is_image = object.class.starts_with("Image");
        if let Some(output) = self.output.as_ref().filter(|output| output.raster().is_some() != is_image) {
            let ending = if is_image { ".tif" } else { ".gpkg" };
            bail!("unsupported_format", "{output} cannot hold the type {}. End its name in {ending}.", object.class);
        }
        let work = match object.class.as_str() {
            _ if is_image => Work::Image(ImageLoad::prepare(self, &mut computation, object, region)?.into()),
            _ if self.scale.is_some() || self.crs.is_some() => bail_argument!(
                "scale and crs are for images. Features come in WGS 84, and vector_reproject moves them."
            ),
            "FeatureCollection" | "Feature" | "Geometry" => {
                let table = computation.client.make("FeatureCollection", object.into())?;
                Work::Table(match region {
                    Some(region) => {
                        computation.client.method(table, "filterBounds", Arguments::of([region.given()]))?
                    }
                    None => table,
                })
            }
            other => bail_argument!(
                "The expression is of the type {other}, which is no image or table. ee_compute gives its value."
            ),
        };
        Ok((computation, work))
    }
}
