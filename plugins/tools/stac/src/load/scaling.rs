//! Which scale and offset turn an asset's stored numbers into values. Exactly one source is used.

use geowarrant_sdk::json::text;
use geowarrant_sdk::prelude::*;
use geowarrant_sdk::raster::Scaling;

use crate::assets::{Asset, BandFacts};
use crate::item::Item;

const SENTINEL_SCALE: f64 = 1e-4;
/// From processing baseline 04.00 on.
const SENTINEL_OFFSET: f64 = -0.1;

#[input]
pub struct Overrides {
    /// false keeps stored numbers.
    scaled: Option<bool>,
    /// In place of the declared scale.
    value_scale: Option<f64>,
    /// In place of the declared offset, added after scaling.
    value_offset: Option<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Applied {
    pub scaling: Scaling,
    pub source: &'static str,
}

pub const UNSCALED: Applied = Applied { scaling: Scaling::NONE, source: "none" };

/// Its processing baseline, if this is one of a Sentinel-2 item's spectral bands.
pub fn sentinel_baseline(item: &Item, asset: &Asset) -> Option<f64> {
    let baseline = ["s2:processing_baseline", "sentinel2:processing_baseline"]
        .into_iter()
        .find_map(|name| text(item.property(name)).parse().ok());
    let is_band = |name: &str| name.len() >= 2 && name.starts_with(['B', 'b']) && name.as_bytes()[1].is_ascii_digit();
    let is_spectral = is_band(&asset.key)
        || asset.bands.iter().any(|band| band.common_name.is_some() || band.name.as_deref().is_some_and(is_band));
    baseline.filter(|_| is_spectral && !asset.is_picture())
}

impl Overrides {
    pub fn check(&self) -> Result<()> {
        if self.value_scale == Some(0.0)
            || (self.scaled == Some(false) && self.value_scale.or(self.value_offset).is_some())
        {
            return Err(Error::invalid_argument(
                "value_scale must not be 0, and scaled: false takes neither it nor value_offset.",
            ));
        }
        Ok(())
    }

    /// The call's, or else the item's, or else the file's, or else what is known of Sentinel-2.
    pub fn settle(&self, item: &Item, asset: &Asset, facts: &BandFacts, in_file: Scaling, is_whole: bool) -> Applied {
        if self.scaled == Some(false) {
            return UNSCALED;
        }
        let of = |scale, offset, source| Applied { scaling: Scaling { scale, offset }, source };
        let mut applied = match sentinel_baseline(item, asset).filter(|_| is_whole) {
            _ if facts.scale.or(facts.offset).is_some() => {
                of(facts.scale.unwrap_or(1.0), facts.offset.unwrap_or(0.0), "item")
            }
            _ if in_file != Scaling::NONE => Applied { scaling: in_file, source: "file" },
            Some(baseline) => {
                of(SENTINEL_SCALE, if baseline >= 4.0 { SENTINEL_OFFSET } else { 0.0 }, "sentinel2_baseline")
            }
            None => UNSCALED,
        };
        let Scaling { scale, offset } = applied.scaling;
        let differs = |a: f64, b: f64| (a - b).abs() > 1e-6 * a.abs().max(b.abs());
        if in_file != Scaling::NONE && (differs(scale, in_file.scale) || differs(offset, in_file.offset)) {
            let both =
                format!("scale {scale} and offset {offset}, and its file {} and {}", in_file.scale, in_file.offset);
            call::warn(
                "scaling_conflict",
                format!(
                    "For {}, an item declares {both}. The item's were used; value_scale and value_offset overrule them.",
                    asset.key
                ),
            );
        }
        if offset == SENTINEL_OFFSET
            && item.property("earthsearch:boa_offset_applied") == true
            && self.value_offset.is_none()
        {
            applied = of(scale, 0.0, "offset_already_applied");
            let cause = "Some items declare an offset of -0.1 and also say that it is already applied, so it was not applied again";
            call::warn(
                "offset_already_applied",
                format!(
                    "{cause}. That flag is sometimes wrong: if dark water reads near 0.1, pass value_offset: -0.1."
                ),
            );
        }
        match (self.value_scale, self.value_offset) {
            (None, None) => applied,
            (own_scale, own_offset) => {
                of(own_scale.unwrap_or(scale), own_offset.unwrap_or(applied.scaling.offset), "call")
            }
        }
    }
}
