//! Writing the zones with their statistics as further columns.

use geowarrant_kit::prelude::*;

use super::{Job, Outcome};
use crate::figures::{Figures, Wanted};

/// Fractions take a column for each of `classes`.
pub fn lay_out(output: &OutputVector, zones: &Layer, wanted: &Wanted, classes: &[f64]) -> Result<(Layer, Export)> {
    let fields = wanted.columns(classes).into_iter().map(|name| Field::new(name, "float64")).collect();
    let layer = zones.extended(output.name(), fields, zones.geometry_type())?;
    let mut export = Export::new(output.name(), &layer, zones.crs()?);
    export.fall_back_to_wgs84()?;
    export.check(zones)?;
    Ok((layer, export))
}

pub(super) fn write(output: &OutputVector, job: &Job, outcomes: &[Outcome], zones_overlap: bool) -> Result<OutputRef> {
    let Job { layer: zones, wanted, channel, .. } = job;
    let classes = Figures::classes_among(outcomes.iter().map(|outcome| &outcome.figures));
    let (layer, mut export) = lay_out(output, zones, wanted, &classes)?;
    wanted.describe(&layer, &classes, &channel.quantity()?, zones_overlap);
    let (written, ()) = export.write(|sink| {
        let mut outcomes = outcomes.iter();
        zones.for_each_batch(|batch| {
            let row = |outcome: &Outcome| outcome.figures.cells(wanted, &classes, outcome.inside);
            let rows: Vec<_> = outcomes.by_ref().take(batch.ids().len()).map(row).collect();
            sink.write(&layer.batch_of(Some(&batch), &rows)?, batch.geometries())
        })
    })?;
    Ok(OutputRef::new(output.name(), json!({"feature_count": written.feature_count})))
}
