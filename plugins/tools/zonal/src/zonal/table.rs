//! Writing the zones with their statistics as further columns.

use geowarrant_kit::prelude::*;

use super::{Job, Outcome, ZonalStats};
use crate::figures::{Figures, class_key};

/// A table is for people to read.
fn is_table(output: &OutputVector) -> bool {
    [".csv", ".xlsx"].iter().any(|extension| output.name().to_lowercase().ends_with(extension))
}

/// The names of the classes by their codes, where the output shows them.
fn class_names(output: &OutputVector, job: &Job) -> Result<Vec<(f64, String)>> {
    let names = if is_table(output) { job.channel.band()?.class_names() } else { Vec::new() };
    Ok(names.into_iter().map(|class| (class.value, class.name)).collect())
}

/// Fractions take a column for each of `classes`. With the place of the majority among the figures, if a column is to name it.
pub(super) fn lay_out(
    call: &ZonalStats,
    output: &OutputVector,
    job: &Job,
    classes: &[f64],
) -> Result<(Layer, Export, Option<usize>)> {
    let (zones, names, columns) = (&job.layer, class_names(output, job)?, job.wanted.columns(classes));
    let majority = columns.iter().position(|name| name == "majority").filter(|_| !names.is_empty());
    let named = |column: String| {
        let class = names.iter().find(|(code, _)| column == format!("frac_{}", class_key(*code)));
        Field::new(class.map_or(column.clone(), |(_, name)| format!("{column}_{name}")), "float64")
    };
    let fields = majority
        .map(|_| Field::new("majority_name", "text"))
        .into_iter()
        .chain(columns.into_iter().map(named))
        .collect();
    let has_shapes = call.with_geometry.unwrap_or(!is_table(output) || zones.flat_type() == Some(GeometryType::Point));
    let layer = zones.extended(output.name(), fields, zones.geometry_type().filter(|_| has_shapes))?;
    let mut export = Export::new(output.name(), &layer, zones.crs()?);
    export.fall_back_to_wgs84()?;
    export.check(zones)?;
    Ok((layer, export, majority))
}

pub(super) fn write(
    call: &ZonalStats,
    output: &OutputVector,
    job: &Job,
    outcomes: &[Outcome],
    zones_overlap: bool,
) -> Result<OutputRef> {
    let Job { layer: zones, wanted, channel, .. } = job;
    let (classes, names) =
        (Figures::classes_among(outcomes.iter().map(|outcome| &outcome.figures)), class_names(output, job)?);
    let (layer, mut export, majority) = lay_out(call, output, job, &classes)?;
    wanted.describe(&layer, &classes, &channel.quantity()?, zones_overlap);
    let row = |outcome: &Outcome| {
        let cells = outcome.figures.cells(wanted, &classes, outcome.inside);
        let name = |place: usize| {
            names.iter().find(|(code, _)| cells[place].as_f64() == Some(*code)).map(|(_, name)| name.as_str()).into()
        };
        Vec::from_iter(majority.map(name).into_iter().chain(cells.iter().cloned()))
    };
    let (written, ()) = export.write(|sink| {
        let mut outcomes = outcomes.iter();
        zones.for_each_batch(|batch| {
            let rows: Vec<_> = outcomes.by_ref().take(batch.count() as usize).map(row).collect();
            sink.write(&layer.batch_of(Some(&batch), &rows)?, batch.geometries())
        })
    })?;
    Ok(OutputRef::new(output.name(), json!({"feature_count": written.feature_count})))
}
