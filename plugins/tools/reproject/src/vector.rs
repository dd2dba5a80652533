//! `vector_reproject`.

use geowarrant_kit::prelude::*;

use crate::heights::{self, Stated};

/// Reproject one layer into a new file, or a new layer of a GeoPackage. No feature is dropped, edges keep their course, and shapes are cut
/// at the map's edge. The first use of a CRS is refused with measurements, until it is justified.
#[input]
pub struct VectorReproject {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// The target CRS: a code such as EPSG:32633, a name, WKT or a PROJ string.
    dst_crs: String,
    /// false moves the vertices and adds none.
    densify: Option<bool>,
}

#[output]
pub struct Reprojected {
    /// The file written.
    output: OutputRef,
    /// The authority's code, or else WKT.
    src_crs: String,
    /// The output's CRS.
    dst_crs: String,
    #[field(flatten)]
    written: Written,
}

struct Job {
    layer: Layer,
    source_crs: Crs,
    target_crs: Crs,
    export: Export,
}

impl Tool for VectorReproject {
    const DOMAINS: &[&str] = &["crs_datum"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Reprojected;

    fn plan(&self) -> Result<Plan> {
        self.prepare()?;
        Ok(Plan::new().decide("crs_datum", json!({"dst_crs": self.dst_crs}), &self.source))
    }

    fn run(&self) -> Result<Reprojected> {
        let Job { layer, source_crs, target_crs, mut export } = self.prepare()?;
        call::begin_step("Reprojecting", 1.0);
        let (written, mover) = export.write(|sink| {
            let mut mover = Mover::new(&source_crs, &target_crs)?;
            mover.fit = if self.densify == Some(false) { Fit::Vertices } else { Fit::Course };
            layer.for_each_batch(|batch| {
                let (shapes, ids) = (batch.geometries(), batch.ids());
                let moved = mover.transform(&shapes, &ids)?;
                // The plan saw only a sample.
                if mover.has_flattened() {
                    let pairs = shapes.wkb_types().into_iter().zip(moved.wkb_types()).zip(shapes.bounds());
                    let lost = pairs
                        .filter(|((before, after), _)| before.has_z && !after.has_z)
                        .find_map(|(_, bounds)| bounds);
                    return Err(source_crs.heights_not_convertible(
                        &target_crs,
                        lost.map_or(Point::new(f64::NAN, f64::NAN), |own| own.lattice(2)[4]),
                    )?);
                }
                sink.write(&batch, moved)
            })?;
            Ok(mover)
        })?;
        mover.warn();

        let (src_crs, dst_crs) = (source_crs.text(), target_crs.text());
        let meta = json!({"src_crs": src_crs, "dst_crs": dst_crs, "geometry_type": written.geometry_type});
        Ok(Reprojected { output: OutputRef::new(self.target.output.name(), meta), src_crs, dst_crs, written })
    }
}

impl VectorReproject {
    fn prepare(&self) -> Result<Job> {
        let layer = self.source.dataset().layer()?.spatial()?;
        let target_crs = Crs::parse(&self.dst_crs)?;
        let source_crs = Crs::required(layer.crs()?, self.source.uri.name())?;
        source_crs.transformer_to(&target_crs)?;
        let target_crs = self.settle_heights(&layer, &source_crs, target_crs)?;
        let mut export = Export::new(self.target.output.name(), &layer, Some(Crs::parse(&target_crs.wkt())?));
        export.check(&layer)?;
        Ok(Job { layer, source_crs, target_crs, export })
    }

    fn settle_heights(&self, layer: &Layer, source: &Crs, target: Crs) -> Result<Crs> {
        if source.height_reference().is_none() && target.height_reference().is_none() {
            return Ok(target);
        }
        let dataset = self.source.dataset();
        let mut any_has_heights = layer.wkb_type().is_some_and(|declared| declared.has_z);
        // A header may understate.
        if !any_has_heights {
            layer.for_each_batch(|batch| {
                any_has_heights |= batch.geometries().wkb_types().into_iter().any(|own| own.has_z);
                Ok(())
            })?;
        }
        let is_implied = self.source.src_crs.is_none()
            && source.id().is_some_and(|id| id == "EPSG:4979")
            && Vector::open(&dataset)?.driver().starts_with("GeoJSON");
        let stated = match (any_has_heights, is_implied) {
            (false, _) => Stated::Absent,
            (_, true) => Stated::ByFormat,
            _ => Stated::ByCrs,
        };
        Ok(heights::settle(source, target, stated, &Survey::take(&dataset)?.native())?.0)
    }
}
