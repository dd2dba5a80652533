//! Writing the zones with their statistics as further columns: a row for each zone, or for each zone and step.

use geowarrant_kit::prelude::*;

use super::{Job, Outcome, ZonalStats};
use crate::figures::{Figures, class_key};

/// A table is for people to read.
fn is_table(output: &OutputVector) -> bool {
    [".csv", ".xlsx"].iter().any(|extension| output.name().to_lowercase().ends_with(extension))
}

/// The names of the classes by their codes, where the output shows them.
fn class_names(output: &OutputVector, job: &Job) -> Result<Vec<(f64, String)>> {
    if is_table(output) { job.steps.class_names() } else { Ok(Vec::new()) }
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
        let class = names
            .iter()
            .find(|(code, _)| ["frac", "area"].iter().any(|start| column == format!("{start}_{}", class_key(*code))));
        Field::new(class.map_or(column.clone(), |(_, name)| format!("{column}_{name}")), "float64")
    };
    let keys =
        job.steps.are_tidy().then(|| Field::new("zone", "int64")).into_iter().chain(job.steps.fields.iter().cloned());
    let fields =
        keys.chain(majority.map(|_| Field::new("majority_name", "text"))).chain(columns.into_iter().map(named));
    let has_shapes = call.with_geometry.unwrap_or(!is_table(output) || zones.flat_type() == Some(GeometryType::Point));
    let geometry_type = zones.wkb_type().filter(|_| has_shapes);
    // A zone's id would repeat, so it becomes a field.
    let layer = match job.steps.are_tidy() {
        true => {
            Combination::new(vec![("zones", zones, zones.column_names())], free(zones, fields), geometry_type)
                .define(output.name())?
                .layer
        }
        false => zones.extended(output.name(), fields.collect(), geometry_type.map(WkbType::code))?,
    };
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
    let Job { layer: zones, wanted, steps, .. } = job;
    let (classes, names) =
        (Figures::classes_among(outcomes.iter().flat_map(|outcome| &outcome.figures)), class_names(output, job)?);
    let ((layer, mut export, majority), count) = (lay_out(call, output, job, &classes)?, steps.channels.len());
    wanted.describe(&layer, &classes, &steps.quantity()?, zones_overlap);
    if count > 1 {
        layer.mark_copied(&zones.column_names(), Copied::Rows, &zones.name())?;
    }
    let row = |zone: usize, step: usize| {
        let cells = outcomes[zone].figures[step].cells(wanted, &classes, outcomes[zone].inside);
        let name = |place: usize| {
            names.iter().find(|(code, _)| cells[place].as_f64() == Some(*code)).map(|(_, name)| name.as_str()).into()
        };
        let keys =
            steps.are_tidy().then(|| json!(zone)).into_iter().chain(steps.keys(step).map(|(_, value)| value.clone()));
        Vec::from_iter(keys.chain(majority.map(name)).chain(cells.iter().cloned()))
    };
    let (written, ()) = export.write(|sink| {
        let mut first = 0;
        zones.for_each_batch(|batch| {
            let total = batch.count() as usize * count;
            for places in
                (0..total).step_by(BATCH_SIZE as usize).map(|start| start..total.min(start + BATCH_SIZE as usize))
            {
                let picks = Vec::from_iter(places.clone().map(|place| (place / count) as u32));
                let (shapes, rows) = (
                    batch.geometries().select(&picks)?,
                    Vec::from_iter(places.map(|place| row(first + place / count, place % count))),
                );
                sink.write(&layer.batch_from(&[Some(&batch)], &[picks], &rows)?, shapes)?;
            }
            first += batch.count() as usize;
            Ok(())
        })
    })?;
    Ok(OutputRef::new(output.name(), json!({"feature_count": written.feature_count})))
}

/// The zones' own fields keep their names. A key such as `name` or `date` gives way, and becomes `band_name` or `band_date`.
fn free(zones: &Layer, fields: impl Iterator<Item = Field>) -> Vec<Field> {
    let taken = Vec::from_iter(zones.column_names().into_iter().map(|name| name.to_lowercase()));
    let rename = |field: Field| match field.name.as_str() {
        "zone" if taken.contains(&field.name) => Field::new("zone_number", &field.dtype),
        "name" | "date" | "period" if taken.contains(&field.name) => {
            Field::new(format!("band_{}", field.name), &field.dtype)
        }
        _ => field,
    };
    fields.map(rename).collect()
}
