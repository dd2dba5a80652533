//! Spectral indices.

use geowarrant_kit::prelude::*;

/// Glint and cloud can exceed 1, but not in most cells.
const MOST_REFLECTANCE: f64 = 1.5;

/// Crist's, for the reflectances of blue, green, red, nir, swir1 and swir2.
const TASSELLED_CAP: [(&str, [f64; 6]); 3] = [
    ("brightness", [0.2043, 0.4158, 0.5524, 0.5741, 0.3124, 0.2303]),
    ("greenness", [-0.1603, -0.2819, -0.4934, 0.7940, -0.0002, -0.1446]),
    ("wetness", [0.0315, 0.2021, 0.3102, 0.1594, -0.6806, -0.6109]),
];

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
    TasselledCap,
}

impl Index {
    /// The publication that defines it.
    pub fn reference(self) -> &'static str {
        match self {
            Self::Ndvi => {
                "Rouse, J. W., Haas, R. H., Schell, J. A. and Deering, D. W. (1974). Monitoring vegetation systems in \
                 the Great Plains with ERTS. Third ERTS Symposium, NASA SP-351."
            }
            Self::Ndwi => {
                "McFeeters, S. K. (1996). The use of the Normalized Difference Water Index (NDWI) in the delineation \
                 of open water features. International Journal of Remote Sensing 17."
            }
            Self::Mndwi => {
                "Xu, H. (2006). Modification of normalised difference water index (NDWI) to enhance open water \
                 features in remotely sensed imagery. International Journal of Remote Sensing 27."
            }
            Self::Ndbi => {
                "Zha, Y., Gao, J. and Ni, S. (2003). Use of normalized difference built-up index in automatically \
                 mapping urban areas from TM imagery. International Journal of Remote Sensing 24."
            }
            Self::Nbr => {
                "Key, C. H. and Benson, N. C. (2006). Landscape assessment. In FIREMON: Fire Effects Monitoring and \
                 Inventory System, USDA Forest Service RMRS-GTR-164-CD."
            }
            Self::Evi => {
                "Huete, A. et al. (2002). Overview of the radiometric and biophysical performance of the MODIS \
                 vegetation indices. Remote Sensing of Environment 83."
            }
            Self::TasselledCap => {
                "Crist, E. P. (1985). A TM tasseled cap equivalent transformation for reflectance factor data. Remote Sensing of Environment 17."
            }
            Self::Savi => {
                "Huete, A. R. (1988). A soil-adjusted vegetation index (SAVI). Remote Sensing of Environment 25."
            }
        }
    }

    /// The name of each band of the output, and its formula in the caller's own names for the inputs.
    pub fn formulas<'a>(self, given: impl Iterator<Item = &'a String> + Clone) -> Result<Vec<(String, String)>> {
        let name = |band: &str| {
            let aliases: &[&str] = match band {
                "swir1" => &["swir1", "swir16", "swir"],
                "swir2" => &["swir2", "swir22", "swir"],
                "nir" => &["nir", "nir08"],
                _ => &[band],
            };
            aliases.iter().find_map(|alias| given.clone().find(|name| name.eq_ignore_ascii_case(alias))).ok_or_else(
                || err_argument!("The index {} needs an input named {band}. Add it to inputs.", json!(self)),
            )
        };
        let (first, second) = match self {
            Self::Ndvi | Self::Evi | Self::Savi => ("nir", "red"),
            Self::Ndwi => ("green", "nir"),
            Self::Mndwi => ("green", "swir1"),
            Self::Ndbi => ("swir1", "nir"),
            Self::Nbr => ("nir", "swir2"),
            Self::TasselledCap => {
                let bands = ["blue", "green", "red", "nir", "swir1", "swir2"]
                    .map(name)
                    .into_iter()
                    .collect::<Result<Vec<_>>>()?;
                let sum = |weights: [f64; 6]| {
                    Vec::from_iter(weights.iter().zip(&bands).map(|(weight, band)| format!("{weight} * {band}")))
                        .join(" + ")
                };
                return Ok(TASSELLED_CAP.map(|(name, weights)| (name.to_owned(), sum(weights))).into());
            }
        };
        let (a, b) = (name(first)?, name(second)?);
        let formula = match self {
            Self::Evi => format!("2.5 * ({a} - {b}) / ({a} + 6 * {b} - 7.5 * {} + 1)", name("blue")?),
            Self::Savi => format!("1.5 * ({a} - {b}) / ({a} + {b} + 0.5)"),
            _ => format!("({a} - {b}) / ({a} + {b})"),
        };
        Ok(vec![(spelled(self), formula)])
    }

    pub fn check(self, bands: &[&Channel]) -> Result<()> {
        let is_repeated = |at: &usize| {
            bands[..*at]
                .iter()
                .any(|earlier| earlier.index == bands[*at].index && earlier.dataset.is_same(&bands[*at].dataset))
        };
        if let Some(twice) = (1..bands.len()).find(is_repeated) {
            let Channel { index, dataset, .. } = bands[twice];
            bail_argument!("Two inputs are both band {index} of {}. Give each its own band.", dataset.name);
        }
        // The constants in these are for reflectances.
        for band in bands.iter().filter(|_| matches!(self, Self::Evi | Self::Savi | Self::TasselledCap)) {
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
                let remedy = "Divide the bands down to those in an expression of your own, or use ndvi";
                bail!("not_reflectance", "{message} {remedy}.");
            }
        }
        Ok(())
    }

    pub fn warn_of_range(self, produced: &Produced) {
        let beyond = produced.min.zip(produced.max).filter(|(low, high)| *low < -1.0 || *high > 1.0);
        if let (Some((low, high)), false) = (beyond, matches!(self, Self::Evi | Self::Savi | Self::TasselledCap)) {
            let range = format!("{} to {}", rounded(low), rounded(high));
            warning!(
                "index_out_of_range",
                "The index runs from {range}, beyond -1 to 1, because some inputs are negative, as over water and shadow. Clamp or mask those cells before averaging."
            );
        }
    }
}
