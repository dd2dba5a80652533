//! Whether a sum over rows would count some feature more than once.

use std::collections::HashSet;

use crate::prelude::*;

/// Beyond this, rows are taken to repeat if their record says so.
const MOST_COMPARED_ROWS: u64 = 200_000;
const SAMPLED_FEATURES: u32 = 50;
/// Features of more than this share of a zone's width often lie across its border.
const SPILLING_WIDTH: f64 = 0.1;

#[easy_ext::ext(LayerCopies)]
pub impl Layer {
    /// A field's quantity within groups of rows. Rows that a join repeated may each be in another group, or have been filtered out since.
    fn quantity_within(&self, fields: &Fields, name: &str, groups: &[String]) -> Result<Quantity> {
        let mut quantity = fields.quantity(name)?;
        let year = self
            .fields()
            .into_iter()
            .find(|field| ["year", "yr", "census_year"].contains(&&*field.name.to_lowercase()));
        if let Some(year) = year.filter(|year| {
            crate::quantity::is_stock(name) && quantity.kind == Kind::Amount && !groups.contains(&year.name)
        }) && repeats_by_year(self, &year)?
        {
            return Ok(quantity.copied(Copied::Years, &self.name()));
        }
        // Shapes that overlap may each be in another group.
        quantity.copies = quantity.copies.filter(|copies| copies.into != Copied::Overlaps || groups.is_empty());
        let Some(copies) = quantity.copies.clone().filter(|copies| copies.into == Copied::Rows) else {
            return Ok(quantity);
        };
        let is_kin = |field: &Field| {
            fields.recorded(&field.name).and_then(|own| own.copies).is_some_and(|own| own.of == copies.of)
        };
        let compared =
            Vec::from_iter(self.fields().into_iter().filter(|field| is_kin(field) || groups.contains(&field.name)));
        let (summed, mut seen, mut repeats) =
            (self.field(name)?, HashSet::new(), self.feature_count()? > MOST_COMPARED_ROWS);
        self.rewind();
        while !repeats && let Some(batch) = self.next_batch(BATCH_SIZE)? {
            let columns = compared.iter().map(|field| batch.cells(field)).collect::<Result<Vec<_>>>()?;
            let key = |row: usize| Value::from_iter(columns.iter().map(|column| column[row].clone())).to_string();
            let mut counted = batch
                .numbers(&summed)?
                .into_iter()
                .enumerate()
                .filter(|(_, value)| value.is_some_and(|value| value != 0.0));
            repeats = counted.any(|(row, _)| !seen.insert(key(row)));
        }
        self.rewind();
        quantity.copies = repeats.then_some(copies);
        Ok(quantity)
    }

    /// The fault of adding up one of its fields, whole, in every one of these zones that a feature meets.
    fn spill_over(&self, zones: &Layer, field: &str) -> Result<Option<Fault>> {
        let width = |layer: &Layer| -> Result<Option<f64>> {
            let metres = layer.crs()?.map_or(1.0, |crs| crs.metres_per_unit());
            let bounds =
                layer.next_batch(SAMPLED_FEATURES)?.map(|batch| batch.geometries().bounds()).unwrap_or_default();
            layer.rewind();
            Ok(median(&mut Vec::from_iter(
                bounds.into_iter().flatten().map(|own| own.width().max(own.height()) * metres),
            )))
        };
        if self.flat_type().and_then(GeometryType::dimension) == Some(0) || zones.dimensions()? != [2] {
            return Ok(None);
        }
        let share =
            width(self)?.zip(width(zones)?).map(|(own, zone)| own / zone).filter(|share| *share > SPILLING_WIDTH);
        Ok(share.map(|share| {
            let message = format!(
                "The features that hold {field} are about {} as wide as the zones, and each would count whole in every zone that it touches.",
                percent(share)
            );
            Fault::new("repeated_amounts", message)
                .better("vector_overlay intersection with apportion, then dissolve", "shares it out by size")
                .better("join their point_on_surface", "counts each in one zone")
        }))
    }
}

/// Whether the same places have a row in several years, as far as some text or id tells places apart.
fn repeats_by_year(layer: &Layer, year: &Field) -> Result<bool> {
    let batch = layer.next_batch(BATCH_SIZE)?;
    layer.rewind();
    let Some(batch) = batch else { return Ok(false) };
    let years = batch.cells(year)?;
    for field in layer.fields().iter().filter(|field| !field.is_number() || field.name.to_lowercase().ends_with("id")) {
        let places = Vec::from_iter(batch.cells(field)?.iter().map(Value::to_string));
        let pairs = HashSet::<_>::from_iter(places.iter().zip(years.iter().map(Value::to_string)));
        if pairs.len() == places.len() && HashSet::<_>::from_iter(&places).len() * 3 <= places.len() * 2 {
            return Ok(true);
        }
    }
    Ok(false)
}
