//! `vector_reproject`.

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::vector::{Export, Mover, Written};

/// Reproject one layer into a new file, or a new layer of a GeoPackage. Attributes keep their types, no feature is dropped, and shapes are cut
/// at the antimeridian. The first use of a CRS is refused with measurements, until it is justified.
#[input]
pub struct VectorReproject {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// The target CRS: a code such as EPSG:32633, a name, WKT or a PROJ string.
    dst_crs: String,
}

#[output]
pub struct Reprojected {
    /// The file written.
    output: OutputRef,
    /// The authority's code, or else WKT.
    src_crs: String,
    /// Likewise.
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
            layer.for_each_batch(|batch| sink.write(&batch, mover.transform(&batch.geometries(), &batch.ids())?))?;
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
        crate::check_heights(&source_crs, &target_crs)?;
        let mut export = Export::new(self.target.output.name(), &layer, Some(Crs::parse(&self.dst_crs)?));
        export.check(&layer)?;
        Ok(Job { layer, source_crs, target_crs, export })
    }
}
