//! The two usual outputs of an analysis: its input with further columns, or features of its own.

use crate::prelude::*;

/// A column, and what its numbers are where that matters.
pub type Added = (Field, Option<Quantity>);

pub fn length_column() -> Added {
    let length = Quantity::derived(Kind::Amount, "it is a length on the ground").in_unit(Some("m"));
    (Field::new("length_m", "float64"), Some(length))
}

fn describe(layer: &Layer, added: &[Added]) {
    added.iter().for_each(|(field, quantity)| quantity.iter().for_each(|own| layer.set_quantity(&field.name, own)));
}

/// Every feature of a layer, with further columns.
pub struct Annotated<'a> {
    source: &'a Layer,
    combined: Combined,
    export: Export,
}

impl<'a> Annotated<'a> {
    pub fn new(source: &'a Layer, output: &OutputVector, added: &[Added]) -> Result<Self> {
        let fields = added.iter().map(|(field, _)| field.clone()).collect();
        let combination = Combination::new(vec![("uri", source, source.column_names())], fields, source.wkb_type());
        let combined = combination.keeping_ids().define(output.name())?;
        describe(&combined.layer, added);
        Ok(Self { source, export: Export::in_crs(output.name(), &combined.layer, source.crs()?)?, combined })
    }

    /// `row` takes a feature's place in the layer.
    pub fn write(mut self, row: impl Fn(usize) -> Vec<Value>) -> Result<Written> {
        let written = self.export.write(|sink| {
            let mut done = 0;
            self.source.for_each_batch(|batch| {
                let (picks, first) = (Vec::from_iter(0..batch.count()), done);
                done += picks.len();
                self.combined.write(
                    sink,
                    &[(Some(&batch), &picks)],
                    &Vec::from_iter((first..done).map(&row)),
                    &batch.geometries(),
                )
            })
        });
        Ok(written?.0)
    }
}

/// Features, or rows without geometry, that no input has.
pub struct NewLayer {
    layer: Layer,
    export: Export,
}

/// Takes some rows with their shapes.
pub type Put<'a> = dyn FnMut(&[Vec<Value>], Option<Geometries>) -> Result<()> + 'a;

impl NewLayer {
    pub fn new(output: &OutputVector, added: &[Added], shapes: Option<(GeometryType, &Crs)>) -> Result<Self> {
        let fields = Vec::from_iter(added.iter().map(|(field, _)| field.clone()));
        let layer = Layer::define(output.name(), None, &fields, shapes.map(|(flat, _)| flat.code()))?;
        describe(&layer, added);
        let crs = shapes.map(|(_, crs)| crs.horizontal()).transpose()?;
        Ok(Self { export: Export::in_crs(output.name(), &layer, crs)?, layer })
    }

    /// `produce` may run more than once.
    pub fn write(mut self, mut produce: impl FnMut(&mut Put) -> Result<()>) -> Result<Written> {
        let written = self.export.write(|sink| {
            produce(&mut |rows, shapes| {
                if rows.is_empty() {
                    return Ok(());
                }
                let batch = self.layer.batch_of(None, rows)?;
                sink.sample(&batch)?;
                sink.write(&batch, shapes.unwrap_or_else(|| batch.geometries()))
            })
        });
        Ok(written?.0)
    }
}
