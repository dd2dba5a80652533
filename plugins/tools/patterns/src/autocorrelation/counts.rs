//! Noticing that a field counts something whose pattern is only that of the population.

use geowarrant_kit::correlation;
use geowarrant_kit::prelude::*;

const SAMPLE: u32 = 2000;
const MOST_FIELDS: usize = 100;
/// From here on, the population explains half of the counts' variance.
const FOLLOWS: f64 = 0.7;

/// The field's name, that of a larger count which it follows most closely, and their correlation.
pub fn followed(layer: &Layer, fields: &Fields, quantity: &Quantity) -> Result<Option<(String, String, f64)>> {
    let may_count = |own: &Quantity| own.kind == Kind::Amount || (own.is_plain() && own.is_tentative);
    let Some(name) = quantity.field.as_ref().filter(|_| may_count(quantity)) else { return Ok(None) };
    let (sample, mut best) = (layer.sample(SAMPLE)?, None::<(String, String, f64)>);
    let counts = sample.numbers(&layer.field(name)?)?;
    for field in layer.fields().into_iter().filter(|own| own.is_number() && own.name != *name).take(MOST_FIELDS) {
        let (own, bases): (Vec<f64>, Vec<f64>) =
            counts.iter().zip(sample.numbers(&field)?).filter_map(|(count, base)| count.zip(base)).unzip();
        // Cases are among their population, and no more than a part of it.
        let are_among =
            own.iter().zip(&bases).all(|(count, base)| (0.0..=*base).contains(count) && count.fract() == 0.0);
        let (is_part, r) = (2.0 * own.iter().sum::<f64>() < bases.iter().sum(), correlation(&own, &bases));
        if are_among && is_part && r > best.as_ref().map_or(FOLLOWS, |(.., most)| *most) {
            let base = fields.quantity(&field.name)?;
            if may_count(&base) && base.parsed_unit().is_none_or(|unit| !unit.is_length()) {
                best = Some((name.clone(), field.name, r));
            }
        }
    }
    Ok(best)
}
