//! `vector_reproject`.

mod mover;

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::{BATCH_SIZE, Census, VectorLayout, type_name};

use mover::Mover;

/// Reproject one layer into a new file, or a new layer of a GeoPackage. Attributes keep their types, no feature is dropped, and shapes are cut
/// at the antimeridian. The first use of a CRS is refused with measurements, until it is justified.
#[input]
#[expect(dead_code, reason = "the host reads output_layer and overwrite")]
pub struct VectorReproject {
    #[serde(flatten)]
    source: VectorSource,
    /// The file to write: .gpkg, .shp, .geojson, .json, .fgb, .gml or .kml.
    output: OutputVector,
    /// The target CRS: a code such as EPSG:32633, a name, WKT or a PROJ string.
    dst_crs: String,
    /// The new layer's name. Default: the output's stem. Other layers of a GeoPackage are never touched.
    output_layer: Option<String>,
    /// Replace the output, or that layer of a GeoPackage, if it exists.
    #[serde(default)]
    overwrite: bool,
}

#[output]
pub struct Reprojected {
    /// The file written.
    output: OutputRef,
    /// The authority's code, or else WKT.
    src_crs: String,
    /// Likewise.
    dst_crs: String,
    /// How many features were written, which is all of them.
    feature_count: u64,
    /// Their type; Unknown if they differ or there are none.
    geometry_type: String,
    /// [minx, miny, maxx, maxy] in dst_crs.
    bounds: Option<[f64; 4]>,
}

struct Job {
    layer: Layer,
    source_crs: Crs,
    target_crs: Crs,
    layout: VectorLayout,
}

impl Tool for VectorReproject {
    const NAME: &str = "vector_reproject";
    const DOMAINS: &[&str] = &["crs_datum"];
    type Output = Reprojected;

    fn plan(&self) -> Result<Plan> {
        self.prepare()?;
        Ok(Plan::new().decide("crs_datum", json!({"dst_crs": self.dst_crs}), &self.source.dataset()))
    }

    fn run(&self) -> Result<Reprojected> {
        let job = self.prepare()?;
        call::begin_step("Reprojecting", 1.0);
        let mut declared = job.layer.geometry_type().unwrap_or(0);
        // Headers understate, as a shapefile's Polygon does, and a cut makes multi geometries. That is rare enough to just start again.
        let census = loop {
            match job.write_as(declared)? {
                Ok(census) => break census,
                Err(wider) => declared = wider,
            }
        };
        if job.layer.geometry_type().is_some_and(|original| is_single(original) && declared == original + 3) {
            call::warn(
                "promoted_to_multi",
                format!(
                    "Some features have several parts and the format allows one type, so all are {}.",
                    type_name(declared)
                ),
            );
        }

        let (src_crs, dst_crs) = (job.source_crs.text(), job.target_crs.text());
        let geometry_type =
            type_name(census.types.keys().next().copied().filter(|_| census.types.len() == 1).unwrap_or(0));
        Ok(Reprojected {
            output: OutputRef::new(
                self.output.name(),
                json!({"src_crs": src_crs, "dst_crs": dst_crs, "geometry_type": geometry_type}),
            ),
            src_crs,
            dst_crs,
            feature_count: census.features,
            geometry_type,
            bounds: census.bounds.map(Bounds::to_array),
        })
    }
}

impl VectorReproject {
    fn prepare(&self) -> Result<Job> {
        let layer = self.source.dataset().layer()?;
        if layer.geometry_type().is_none() {
            return Err(Error::new(
                "no_geometry",
                format!(
                    "The layer {} is a table without geometry. Choose another; vector_info lists them.",
                    layer.name()
                ),
            ));
        }
        let target_crs = Crs::parse(&self.dst_crs)?;
        let source_crs = Crs::required(layer.crs()?, self.source.uri.name())?;
        source_crs.transformer_to(&target_crs)?;
        crate::check_heights(&source_crs, &target_crs)?;
        let layout = VectorLayout::new(self.output.name(), &layer, &target_crs);
        layout.check()?;
        Ok(Job { layer, source_crs, target_crs, layout })
    }
}

impl Job {
    /// Writes the layer under one declared type, or else gives the wider type that it needs.
    fn write_as(&self, declared: u32) -> Result<Result<Census, u32>> {
        self.layout.set_geometry_type(declared);
        let is_strict = !declared.is_multiple_of(1000) && self.layout.enforces_geometry_type();
        let (writer, total) = (self.layout.create()?, self.layer.feature_count()?.max(1) as f64);
        let (mut mover, mut census) = (Mover::new(&self.source_crs, &self.target_crs)?, Census::default());
        self.layer.rewind();
        while let Some(batch) = self.layer.next_batch(BATCH_SIZE)? {
            let mut moved = mover.transform(&batch.geometries(), census.features)?;
            if is_strict && is_multi(declared) && moved.type_codes().into_iter().any(is_single) {
                moved = moved.to_multi()?;
            }
            if let Some(other) =
                moved.type_codes().into_iter().find(|code| is_strict && *code != 0 && !fits(*code, declared))
            {
                return Ok(Err(if is_single(declared) && other == declared + 3 { other } else { 0 }));
            }
            writer.write(&batch, &moved)?;
            census.add(&moved);
            call::progress(census.features as f64 / total)?;
        }
        writer.finish()?;
        mover.warn();
        Ok(Ok(census))
    }
}

fn is_single(code: u32) -> bool {
    matches!(code % 1000, 1..=3)
}

fn is_multi(code: u32) -> bool {
    matches!(code % 1000, 4..=6)
}

/// Curve types take their straight kin, so only the plain types are held to their word.
fn fits(code: u32, declared: u32) -> bool {
    code == declared || declared % 1000 > 7
}
