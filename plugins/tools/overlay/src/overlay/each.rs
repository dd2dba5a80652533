//! A new shape for each feature, or a feature for each part.

use geowarrant_kit::prelude::*;

use super::apportion::Apportion;
use super::sizes::Size;
use super::{Details, Job, Operation, VectorOverlay};

pub struct Reshape {
    operation: Operation,
    layer: Layer,
    export: Export,
}

impl Reshape {
    pub fn new(call: &VectorOverlay, layer: Layer) -> Result<Self> {
        let mut export = Export::new(call.target.output.name(), &layer, layer.crs()?);
        match call.operation {
            Operation::Centroid | Operation::PointOnSurface => export.expect_type(GeometryType::Point),
            Operation::ConvexHull if layer.flat_type() == Some(GeometryType::Point) => {
                bail_argument!(
                    "The hull of each point is that point. Pass by: [] for one hull round them all, or fields to group by."
                );
            }
            Operation::ConvexHull => export.expect_type(GeometryType::Polygon),
            _ => {}
        }
        export.fall_back_to_wgs84()?;
        export.check(&layer)?;
        Ok(Self { operation: call.operation, layer, export })
    }
}

impl Job for Reshape {
    fn run(self: Box<Self>) -> Result<(Written, Details)> {
        let Self { operation, layer, mut export } = *self;
        let crs = layer.crs()?.filter(|crs| crs.kind() != "local");
        call::begin_step("Reshaping", 1.0);
        let (written, (repairs, outside)) = export.write(|sink| {
            // A polygon without area still has a place.
            let mut repairs =
                if operation == Operation::Repair { Repairs::default() } else { Repairs::keeping_collapsed() };
            let mut outside = Tally::default();
            layer.for_each_batch(|batch| {
                let valid = repairs.apply(batch.geometries(), &batch.ids())?;
                let shapes = match operation {
                    Operation::Centroid => {
                        let centroids = valid.derive("centroid", crs.as_ref())?;
                        outside.add(&outside_own_polygon(&centroids, &valid)?, &batch.ids());
                        centroids
                    }
                    Operation::PointOnSurface => valid.derive("point-on-surface", None)?,
                    Operation::ConvexHull => valid.derive("convex-hull", crs.as_ref())?,
                    _ => valid,
                };
                sink.write(&batch, shapes)
            })?;
            Ok((repairs, outside))
        })?;
        repairs.warn();
        outside
            .warn("centroid_outside", "have their centroid outside them. For a label or a join, use point_on_surface.");
        Ok((written, Details { repaired_count: repairs.count(), ..Details::default() }))
    }
}

fn outside_own_polygon(points: &Geometries, shapes: &Geometries) -> Result<Vec<u32>> {
    let polygons = indices_where(shapes.flat_types().into_iter().zip(points.present()), |(shape, point)| {
        point && shape.dimension() == Some(2)
    });
    let pairs: Vec<Pair> = polygons.iter().map(|place| Pair { own: *place, other: *place }).collect();
    let inside = Index::of(shapes).intersections(points, &pairs)?.present();
    Ok(polygons.into_iter().zip(inside).filter(|(_, is_inside)| !is_inside).map(|(place, _)| place).collect())
}

pub struct Explode<'a> {
    call: &'a VectorOverlay,
    layer: Layer,
    apportion: Apportion,
    combined: Combined,
    export: Export,
}

impl<'a> Explode<'a> {
    pub fn new(call: &'a VectorOverlay, layer: Layer) -> Result<Self> {
        let apportion = Apportion::new(call.apportion.as_ref(), &[&layer])?;
        let geometry_type = Some(super::single_type(&layer.dimensions()?));
        let (sources, added) = (
            vec![("uri", &layer, apportion.others(0, &layer))],
            apportion.output_fields(vec![Field::new("part", "int32")]),
        );
        let (combined, export) = call.lay_out(Combination::new(sources, added, geometry_type))?;
        Ok(Self { call, layer, apportion, combined, export })
    }
}

impl Job for Explode<'_> {
    fn plan(&self) -> Plan {
        self.apportion.plan(Plan::new(), &[self.call.source.dataset()])
    }

    fn run(self: Box<Self>) -> Result<(Written, Details)> {
        let Self { layer, apportion, combined, mut export, .. } = *self;
        let (crs, splits) = (layer.crs()?, apportion.splits(0));
        call::begin_step("Exploding", 1.0);
        let (written, (repairs, apportioned)) = export.write(|sink| {
            let (mut repairs, mut balances, mut is_cut) = (Repairs::default(), apportion.balances(), false);
            layer.for_each_batch(|batch| {
                // Only sizes need valid shapes.
                let shapes = if splits { repairs.apply(batch.geometries(), &batch.ids())? } else { batch.geometries() };
                let ((parts, owners), amounts) = (shapes.explode()?, apportion.read(0, &batch, &mut balances)?);
                let [wholes, sizes] = [&shapes, &parts]
                    .map(|some| if splits { Size::of_each(some, crs.as_ref()) } else { Ok(Vec::new()) });
                let (wholes, mut rows) = (wholes?, Vec::new());
                let mut shares: Vec<f64> =
                    sizes?.iter().zip(&owners).map(|(size, owner)| size.share_of(wholes[*owner as usize])).collect();
                super::apportion::settle(&mut shares, &owners[..if splits { owners.len() } else { 0 }], wholes.len());
                for (part, owner) in owners.chunk_by(|a, b| a == b).flat_map(|run| run.iter().enumerate()) {
                    let (share, mut row) =
                        (shares.get(rows.len()).map(|share| (&amounts, *owner, *share)), vec![part.into()]);
                    apportion.split(&[share], &mut balances, &mut row);
                    rows.push(row);
                }
                is_cut |= owners.array_windows().any(|[one, next]| one == next);
                combined.write(sink, &[(Some(&batch), &owners)], &rows, &parts)
            })?;
            if is_cut {
                combined.mark_copied(0, Copied::Pieces)?;
            }
            apportion.describe(&[&layer], &combined.layer)?;
            Ok((repairs, balances))
        })?;
        repairs.warn();
        Ok((
            written,
            Details { repaired_count: repairs.count(), renamed: combined.renamed, apportioned, ..Details::default() },
        ))
    }
}
