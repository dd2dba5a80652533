//! The rows of a sample, for the result and for a table.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use geowarrant_kit::prelude::*;

use crate::figures::{Figures, Wanted};

/// One band at one point, or over the region.
pub struct Reading<'a> {
    pub point: usize,
    pub channel: &'a Channel,
    pub date: Option<Date>,
    pub figures: Figures,
    pub inside: f64,
}

impl Reading<'_> {
    /// Whether a point's stored value is one that stands for nodata in some files.
    pub fn may_be_fill(&self) -> bool {
        let Scaling { scale, offset } = self.channel.scaling;
        self.figures
            .totals
            .range
            .map(|(value, _)| (value - offset) / scale)
            // Undoing a scale may leave a whole number a little off.
            .is_some_and(|stored| {
                Fill::is_usual(if (stored - stored.round()).abs() < 1e-3 { stored.round() } else { stored })
            })
    }
}

pub struct Series<'a> {
    readings: Vec<Reading<'a>>,
    points: Option<&'a [Point]>,
    wanted: &'a Wanted,
    is_stack: bool,
}

const POINT_COLUMNS: [(&str, &str); 3] = [("point", "int32"), ("x", "float64"), ("y", "float64")];
/// A date is text, since a model's calendar may have a 30th of February.
const STEP_COLUMNS: [(&str, &str); 3] = [("uri", "text"), ("band", "int32"), ("date", "text")];

pub fn lay_out(output: &OutputVector, has_points: bool, wanted: &Wanted, classes: &[f64]) -> Result<(Layer, Export)> {
    let keys = POINT_COLUMNS
        .into_iter()
        .filter(|_| has_points)
        .chain(STEP_COLUMNS)
        .map(|(name, dtype)| Field::new(name, dtype));
    let mut fields: Vec<Field> =
        keys.chain(wanted.columns(classes).into_iter().map(|name| Field::new(name, "float64"))).collect();
    fields.truncate(fields.len() - usize::from(has_points));
    let layer = Layer::define(output.name(), None, &fields, None)?;
    let export = Export::in_crs(output.name(), &layer, None)?;
    Ok((layer, export))
}

impl<'a> Series<'a> {
    pub fn new(
        mut readings: Vec<Reading<'a>>,
        points: Option<&'a [Point]>,
        wanted: &'a Wanted,
        is_stack: bool,
    ) -> Self {
        let are_dated = readings.iter().all(|reading| reading.date.is_some());
        readings.sort_by_key(|reading| (reading.point, reading.date.filter(|_| are_dated)));
        Self { readings, points, wanted, is_stack }
    }

    pub fn len(&self) -> usize {
        self.readings.len()
    }

    pub fn warn(&self) {
        let fractions = || self.readings.iter().map(|reading| reading.figures.data_fraction(reading.inside));
        let outside: BTreeSet<usize> =
            self.readings.iter().filter(|reading| reading.inside == 0.0).map(|reading| reading.point).collect();
        if let Some(first) = outside.first().filter(|_| self.points.is_some()) {
            warning!(
                "outside_extent",
                "{} point(s), beginning with number {first}, lie off a raster, and their values there are null.",
                outside.len()
            );
        }
        if let (None, count @ 1..) = (self.points, fractions().filter(|fraction| *fraction < 0.99).count()) {
            warning!(
                "partial_coverage",
                "In {count} row(s) the region lies partly off the raster or on nodata, so the statistics cover only the share in data_fraction."
            );
        }
    }

    /// The values under the point's and the step's columns.
    fn keys(&self, reading: &Reading) -> Vec<(&'static str, Value)> {
        let point = self
            .points
            .map(|points| [json!(reading.point), json!(points[reading.point].x), json!(points[reading.point].y)]);
        let step = [
            json!(reading.channel.name()),
            json!(reading.channel.index),
            json!(reading.date.map(|date| date.to_string())),
        ];
        POINT_COLUMNS
            .into_iter()
            .zip(point.into_iter().flatten())
            .chain(STEP_COLUMNS.into_iter().zip(step))
            .map(|((name, _), value)| (name, value))
            .collect()
    }

    pub fn rows(&self, page: Range<u64>) -> Result<Vec<Value>> {
        let mut dimensions = BTreeMap::new();
        let row = |reading: &Reading<'a>| {
            let mut row: Value =
                self.keys(reading).into_iter().filter(|(name, _)| self.is_stack || *name != "uri").collect();
            reading.figures.fill(&mut row, self.wanted, reading.inside);
            let dimensions =
                dimensions.entry(reading.channel.name()).or_insert_with(|| reading.channel.raster.dimensions());
            let is_telling =
                |dimension: &&Dimension| dimension.values.len() > 1 && !(dimension.is_time && reading.date.is_some());
            let place =
                |dimension: &Dimension| (dimension.name.clone(), json!(dimension.of_band(reading.channel.index)));
            if let Some(places) = Some(Value::from_iter(dimensions.iter().filter(is_telling).map(place)))
                .filter(|places| *places != json!({}))
            {
                row["dimensions"] = places;
            }
            if let (Some(_), Some(fields)) = (self.points, row.as_object_mut()) {
                fields.shift_remove("data_fraction");
                let names = reading.channel.band()?.class_names();
                fields.extend(
                    names
                        .into_iter()
                        .find(|class| fields["value"] == class.value)
                        .map(|class| ("class".to_owned(), class.name.into())),
                );
            }
            Ok(row)
        };
        self.readings
            .iter()
            .skip(page.start.min(self.len() as u64) as usize)
            .take((page.end - page.start) as usize)
            .map(row)
            .collect()
    }

    pub fn write(&self, output: &OutputVector) -> Result<OutputRef> {
        let classes = Figures::classes_among(self.readings.iter().map(|reading| &reading.figures));
        let (layer, mut export) = lay_out(output, self.points.is_some(), self.wanted, &classes)?;
        // Rows may be steps of one place, which do add up. A look at a cube's first step can cost as much as its whole series.
        if let Some(first) =
            self.readings.first().filter(|first| self.points.is_some() && !first.channel.raster.is_cube())
        {
            let quantity = first.channel.quantity()?;
            if matches!(quantity.kind, Kind::Class | Kind::Identifier | Kind::Angle | Kind::Logarithm | Kind::Density) {
                layer.set_quantity("value", &quantity);
            }
        }
        let width = layer.fields().len();
        let row = |reading: &Reading| {
            self.keys(reading)
                .into_iter()
                .map(|(_, value)| value)
                .chain(reading.figures.cells(self.wanted, &classes, reading.inside))
                .take(width)
                .collect()
        };
        export.write(|sink| {
            self.readings.chunks(BATCH_SIZE as usize).try_for_each(|some| {
                let batch = layer.batch_of(None, &some.iter().map(row).collect::<Vec<_>>())?;
                sink.write(&batch, batch.geometries())
            })
        })?;
        Ok(OutputRef::new(output.name(), json!({"feature_count": self.len()})))
    }
}
