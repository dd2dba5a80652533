//! `vector_buffer`.

use geowarrant_kit::prelude::*;

use crate::length::Length;

/// Buffer every feature. With `unit` the distance is true on the ground in any CRS, across the antimeridian and near the poles.
/// Invalid geometry is repaired and reported.
#[input]
pub struct VectorBuffer {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// How far to buffer, in unit. Negative shrinks polygons.
    distance: f64,
    /// The unit of distance. Default: the CRS's own, which may be degrees or distorted.
    unit: Option<LengthUnit>,
    /// Segments to a quarter circle. Default 16.
    #[arg(range = 1..=256)]
    resolution: Option<u32>,
    /// Merge all buffers into one feature without attributes.
    #[arg(default)]
    dissolve: bool,
}

#[output]
pub struct Buffered {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// The distance, as given.
    buffer_distance: f64,
    /// What it is in: the `unit` given, or else the CRS's.
    unit: String,
    /// Segments to a quarter circle.
    resolution: u32,
    /// How many geometries were invalid, and were repaired first.
    repaired_count: u64,
}

struct Job<'a> {
    length: &'a Length,
    segments: u32,
    repairs: Repairs,
    vanished: Tally,
}

impl Tool for VectorBuffer {
    const DOMAINS: &[&str] = &["distance"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Buffered;

    fn plan(&self) -> Result<Plan> {
        Ok(self.prepare()?.1.plan(&self.source))
    }

    fn run(&self) -> Result<Buffered> {
        let ((layer, length, mut export), segments) = (self.prepare()?, self.resolution.unwrap_or(16));
        call::begin_step("Buffering", 1.0);
        let new_job =
            || Job { length: &length, segments, repairs: Repairs::keeping_collapsed(), vanished: Tally::default() };
        let (written, job) = if self.dissolve {
            let mut job = new_job();
            let merged = job.dissolve(&layer)?;
            merged.iter().for_each(|(_, shape)| export.expect_type(shape.wkb_types()[0]));
            let write =
                |sink: &mut Sink| merged.iter().try_for_each(|(first, shape)| sink.write(first, shape.select(&[0])?));
            (export.write(write)?.0, job)
        } else {
            export.write(|sink| {
                let mut job = new_job();
                layer.for_each_batch(|batch| sink.write(&batch, job.buffer(&batch)?)).map(|()| job)
            })?
        };
        job.repairs.warn();
        let fate = if self.dissolve { "" } else { " They keep their attributes, without a geometry." };
        job.vanished.warn(
            "buffer_vanished",
            &format!("are narrower than twice the distance, or are not polygons, so nothing is left of them.{fate}"),
        );
        Ok(Buffered {
            output: OutputRef::new(
                self.target.output.name(),
                json!({"buffer_distance": self.distance, "resolution": segments}),
            ),
            written,
            buffer_distance: self.distance,
            resolution: segments,
            repaired_count: job.repairs.count(),
            unit: length.unit_name.clone(),
        })
    }
}

impl VectorBuffer {
    fn prepare(&self) -> Result<(Layer, Length, Export)> {
        let layer = self.source.dataset().layer()?.spatial()?;
        let has_no_polygons = matches!(layer.flat_type().and_then(GeometryType::dimension), Some(0 | 1));
        if self.distance == 0.0 || (self.distance < 0.0 && has_no_polygons) {
            bail_argument!(
                "distance cannot be 0, and only polygons can shrink by a negative one. Give a positive distance."
            );
        }
        let length = Length::new(self.distance, self.unit, &layer, &self.source)?;
        let mut export = Export::new(self.target.output.name(), &layer, layer.crs()?);
        export.expect_type(GeometryType::Polygon);
        if self.dissolve {
            export.layout.set_fields(&[]);
        }
        export.fall_back_to_wgs84()?;
        export.check(&layer)?;
        Ok((layer, length, export))
    }
}

impl Job<'_> {
    fn buffer(&mut self, batch: &Batch) -> Result<Geometries> {
        let ids = batch.ids();
        let valid = self.repairs.apply(batch.geometries(), &ids)?;
        if valid.wkb_types().iter().any(|own| own.has_z || own.has_m) {
            call::warn("heights_dropped", "A buffer is flat, so Z and M values are not carried over.");
        }
        let buffered = valid.buffer(self.length.amount, self.segments, self.length.ground.as_ref())?;
        self.vanished.add(
            &indices_where(valid.bounds().into_iter().zip(buffered.present()), |(before, after)| {
                before.is_some() && !after
            }),
            &ids,
        );
        Ok(buffered)
    }

    /// A feature to stand for them all, and the merged shape; none if nothing is left.
    fn dissolve(&mut self, layer: &Layer) -> Result<Option<(Batch, Geometries)>> {
        let (mut first, mut merged) = (None, Geometries::join(&[])?);
        layer.for_each_batch(|batch| {
            merged = Geometries::join(&[&merged, &self.buffer(&batch)?.union()?])?;
            first = Some(first.take().map_or_else(|| batch.select(&[0]), Ok)?);
            Ok(())
        })?;
        Ok(first.zip(Some(merged.union()?).filter(|shape| shape.extent().is_some())))
    }
}
