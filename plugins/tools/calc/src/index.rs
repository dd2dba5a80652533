//! Spectral indices: ndvi (Rouse et al. 1974), ndwi (McFeeters 1996), mndwi (Xu 2006), ndbi (Zha et al. 2003),
//! nbr (Key and Benson 2006), evi (Huete et al. 2002) and savi (Huete 1988).

use geowarrant_sdk::prelude::*;
use geowarrant_sdk::report::rounded;

/// Glint and cloud can exceed 1, but not in most cells.
const MOST_REFLECTANCE: f64 = 1.5;

#[value]
#[derive(Clone, Copy)]
pub enum Index {
    Ndvi,
    Ndwi,
    Mndwi,
    Ndbi,
    Nbr,
    Evi,
    Savi,
}

impl Index {
    /// In the caller's own names for the bands.
    pub fn formula<'a>(self, given: impl Iterator<Item = &'a String> + Clone) -> Result<String> {
        let name = |band: &str| {
            let aliases: &[&str] = match band {
                "swir1" => &["swir1", "swir16", "swir"],
                "swir2" => &["swir2", "swir22", "swir"],
                "nir" => &["nir", "nir08"],
                _ => &[band],
            };
            aliases.iter().find_map(|alias| given.clone().find(|name| name.eq_ignore_ascii_case(alias))).ok_or_else(
                || {
                    Error::invalid_argument(format!(
                        "The index {} needs an input named {band}. Add it to inputs.",
                        json!(self)
                    ))
                },
            )
        };
        let (first, second) = match self {
            Self::Ndvi | Self::Evi | Self::Savi => ("nir", "red"),
            Self::Ndwi => ("green", "nir"),
            Self::Mndwi => ("green", "swir1"),
            Self::Ndbi => ("swir1", "nir"),
            Self::Nbr => ("nir", "swir2"),
        };
        let (a, b) = (name(first)?, name(second)?);
        Ok(match self {
            Self::Evi => format!("2.5 * ({a} - {b}) / ({a} + 6 * {b} - 7.5 * {} + 1)", name("blue")?),
            Self::Savi => format!("1.5 * ({a} - {b}) / ({a} + {b} + 0.5)"),
            _ => format!("({a} - {b}) / ({a} + {b})"),
        })
    }

    pub fn check(self, bands: &[&Channel]) -> Result<()> {
        let is_repeated = |at: &usize| {
            bands[..*at]
                .iter()
                .any(|earlier| earlier.index == bands[*at].index && earlier.dataset.is_same(&bands[*at].dataset))
        };
        if let Some(twice) = (1..bands.len()).find(is_repeated) {
            let Channel { index, dataset, .. } = bands[twice];
            return Err(Error::invalid_argument(format!(
                "Two inputs are both band {index} of {}. Give each its own band.",
                dataset.name
            )));
        }
        // The constants in these two are reflectances.
        for band in bands.iter().filter(|_| matches!(self, Self::Evi | Self::Savi)) {
            let mut values: Vec<f64> = band.sample()?.values().collect();
            band.scaling.apply(&mut values);
            if values.iter().filter(|value| **value > MOST_REFLECTANCE).count() * 2 > values.len() {
                let most = rounded(values.into_iter().fold(0.0, f64::max));
                let message = format!(
                    "The index {} holds only for reflectances from 0 to 1, and band {} of {} reaches {most}.",
                    json!(self),
                    band.index,
                    band.name()
                );
                call::warn(
                    "not_reflectance",
                    format!("{message} Divide the bands down to those in an expression of your own, or use ndvi."),
                );
                break;
            }
        }
        Ok(())
    }

    pub fn warn_of_range(self, produced: &Produced) {
        let beyond = produced.min.zip(produced.max).filter(|(low, high)| *low < -1.0 || *high > 1.0);
        if let (Some((low, high)), false) = (beyond, matches!(self, Self::Evi | Self::Savi)) {
            let range = format!("{} to {}", rounded(low), rounded(high));
            call::warn(
                "index_out_of_range",
                format!(
                    "The index runs from {range}, beyond -1 to 1, because some inputs are negative, as over water and shadow. Clamp or mask those cells before averaging."
                ),
            );
        }
    }
}
