//! Which scale and offset turn an asset's stored numbers into values. Exactly one source is used.

use geowarrant_kit::prelude::*;

use super::products::Applied;
use super::products::{Product, SENTINEL_OFFSET};
use crate::assets::BandFacts;

#[input]
pub struct Overrides {
    /// false keeps stored numbers.
    scaled: Option<bool>,
    /// A scale factor in place of the declared one.
    value_scale: Option<f64>,
    /// An offset in place of the declared one, added after scaling.
    value_offset: Option<f64>,
}

pub const UNSCALED: Applied = Applied { scaling: Scaling::NONE, source: "none" };

impl Overrides {
    pub fn check(&self) -> Result<()> {
        if self.value_scale == Some(0.0)
            || (self.scaled == Some(false) && self.value_scale.or(self.value_offset).is_some())
        {
            bail_argument!("value_scale must not be 0, and scaled: false takes neither it nor value_offset.");
        }
        Ok(())
    }

    pub fn is_given(&self) -> bool {
        self.scaled == Some(false) || self.value_scale.is_some()
    }

    /// The call's, or else the item's, or else the file's, or else what is known of the product.
    pub fn settle(&self, product: &Product, facts: &BandFacts, in_file: Scaling) -> Result<Applied> {
        if self.scaled == Some(false) {
            return Ok(UNSCALED);
        }
        let of = |scale, offset, source| Applied { scaling: Scaling { scale, offset }, source };
        let in_item =
            facts.scale.or(facts.offset).map(|_| of(facts.scale.unwrap_or(1.0), facts.offset.unwrap_or(0.0), "item"));
        let in_file = Some(in_file).filter(|scaling| *scaling != Scaling::NONE).or_else(|| product.tagged_scaling());
        let [in_item, in_file] = [in_item, in_file.map(|scaling| Applied { scaling, source: "file" })]
            .map(|stated| stated.map(|stated| product.as_meant(stated, facts)));
        let mut applied = in_item.or(in_file).or_else(|| product.scaling()).unwrap_or(UNSCALED);
        let Scaling { scale, offset } = applied.scaling;
        let differs = |a: f64, b: f64| (a - b).abs() > 1e-6 * a.abs().max(b.abs());
        let is_open = |own: &Scaling| {
            (self.value_scale.is_none() && differs(scale, own.scale))
                || (self.value_offset.is_none() && differs(offset, own.offset))
        };
        if let Some(own) = in_file.map(|own| own.scaling).filter(is_open) {
            let both = format!("scale {scale} and offset {offset}, and its file {} and {}", own.scale, own.offset);
            let cause = format!("For {}, the item {} declares {both}", product.asset.key, product.item.id());
            bail!("scaling_conflict", "{cause}. Say which hold, with value_scale and value_offset.");
        }
        if offset == SENTINEL_OFFSET
            && product.item.property("earthsearch:boa_offset_applied") == true
            && self.value_offset.is_none()
        {
            applied = of(scale, 0.0, "offset_already_applied");
            let cause = "Some items declare an offset of -0.1 and also say that it is already applied, so it was not applied again";
            warning!(
                "offset_already_applied",
                "{cause}. That flag is sometimes wrong: if dark water reads near 0.1, pass value_offset: -0.1."
            );
        }
        Ok(match (self.value_scale, self.value_offset) {
            (None, None) => applied,
            (own_scale, own_offset) => {
                of(own_scale.unwrap_or(scale), own_offset.unwrap_or(applied.scaling.offset), "call")
            }
        })
    }
}
