//! Which quality asset hides a scene's cells, and by which values.

use geowarrant_kit::prelude::*;

use crate::assets::{self, Asset};

/// Keys, without letter case or extension, with the values and the bits that hide.
const KNOWN: &[(&str, &[f64], &[u32])] = &[
    // No data, defective, cloud shadow, cloud of medium and high probability, cirrus.
    ("scl", &[0.0, 1.0, 3.0, 8.0, 9.0, 10.0], &[]),
    ("scl_20m", &[0.0, 1.0, 3.0, 8.0, 9.0, 10.0], &[]),
    // Landsat collection 2: fill, dilated cloud, cirrus, cloud, shadow.
    ("qa_pixel", &[], &[0, 1, 2, 3, 4]),
    // HLS: cloud, beside cloud, shadow.
    ("fmask", &[], &[1, 2, 3]),
];

#[input]
pub struct Clouds {
    /// Hide cloud and shadow by SCL, QA_PIXEL or Fmask.
    cloud_mask: Option<bool>,
    /// An asset that hides the cells where it is not 0.
    mask_asset: Option<String>,
    /// The mask values that hide a cell.
    mask_values: Option<Vec<f64>>,
    /// The mask bits that hide a cell, from 0.
    #[arg(each = ..=52)]
    mask_bits: Option<Vec<u32>>,
}

#[output]
#[derive(Clone)]
pub struct Rule {
    /// The key of the asset that the mask comes from.
    asset: String,
    /// Those that hide a cell. With neither these nor bits, all but 0 do.
    values: Vec<f64>,
    /// The bits that hide a cell.
    bits: Vec<u32>,
}

fn known(asset: &Asset) -> Option<Rule> {
    let stem = asset.key.split('.').next().unwrap_or_default();
    let (_, values, bits) = KNOWN.iter().find(|(key, ..)| key.eq_ignore_ascii_case(stem))?;
    Some(Rule { asset: asset.key.clone(), values: values.to_vec(), bits: bits.to_vec() })
}

pub fn is_mask(asset: &Asset) -> bool {
    known(asset).is_some()
}

impl Clouds {
    /// With the number of its band, from 0.
    pub fn rule<'a>(&self, assets: &'a [Asset], item: &str) -> Result<Option<(&'a Asset, usize, Rule)>> {
        let (usual, has_own_rule) =
            (assets.iter().find(|asset| is_mask(asset)), self.mask_values.is_some() || self.mask_bits.is_some());
        let is_empty = self.mask_values.iter().flatten().count() + self.mask_bits.iter().flatten().count() == 0;
        let (asset, band) = match (self.cloud_mask, &self.mask_asset, usual) {
            (flag, name, _)
                if (has_own_rule && is_empty) || (flag == Some(false) && (has_own_rule || name.is_some())) =>
            {
                bail_argument!(
                    "mask_values and mask_bits need at least one item, and cloud_mask: false takes no mask."
                );
            }
            (_, Some(name), _) => assets::find(assets, name, item)?,
            (None | Some(false), None, _) if !has_own_rule => {
                if let Some(usual) = usual.filter(|_| self.cloud_mask.is_none()) {
                    warning!(
                        "clouds_not_masked",
                        "Clouds are left in. Pass cloud_mask: true to hide them by {}, or false if that is meant.",
                        usual.key
                    );
                }
                return Ok(None);
            }
            (_, None, Some(usual)) => (usual, None),
            (_, None, None) => {
                let keys = crate::some_of(assets.iter().map(|asset| &asset.key));
                bail!(
                    "unknown_asset",
                    "The item {item} has no SCL, QA_PIXEL or Fmask. Pass mask_asset as one of: {keys}."
                );
            }
        };
        let own = Rule {
            asset: asset.key.clone(),
            values: self.mask_values.clone().unwrap_or_default(),
            bits: self.mask_bits.clone().unwrap_or_default(),
        };
        Ok(Some((asset, band.unwrap_or(0), known(asset).filter(|_| !has_own_rule).unwrap_or(own))))
    }
}

impl Rule {
    /// For each cell. `unknown` is for one that the mask does not reach.
    pub fn hidden(&self, qualities: &[f64], unknown: bool) -> Vec<bool> {
        let rule = QualityRule::new(&self.values, &self.bits);
        qualities.iter().map(|quality| rule.hides(*quality).unwrap_or(unknown)).collect()
    }
}
