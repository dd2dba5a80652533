//! How the output marks the cells that have no source. They must never pass for data, nor data for them.

use geowarrant_kit::prelude::*;

pub enum Margin {
    /// No valid cell can hold this value.
    Nodata(f64),
    /// The caller's value, which no valid cell may hold.
    Requested(f64),
    /// The source's alpha band is carried over.
    Alpha,
    /// The first of these that no valid cell holds, or else a mask band.
    Unused(Vec<f64>),
}

impl Margin {
    /// Reads no cells.
    pub fn choose(raster: &Raster, requested: Option<f64>, dtype: &str, sums: bool) -> Result<Self> {
        let bands = raster.data_bands()?;
        let declared = bands.iter().map(|index| Ok(raster.band(*index)?.nodata())).collect::<Result<Vec<_>>>()?;
        let is_common = |value: &f64| {
            declared
                .iter()
                .all(|other| other.is_some_and(|other| other == *value || (other.is_nan() && value.is_nan())))
        };
        let range = raster.band(1)?.integer_range().filter(|_| !sums);
        let fits = |value: &f64| range.is_none_or(|(low, high)| value.fract() == 0.0 && (low..=high).contains(value));
        // A sum can come to any number.
        let own = declared[0].filter(is_common).filter(fits).filter(|_| !sums);
        Ok(match (requested, own, range) {
            (Some(value), ..) if value.is_nan() || is_common(&value) => Self::Nodata(value),
            (Some(value), ..) => Self::Requested(value),
            (None, Some(value), _) => Self::Nodata(value),
            _ if bands.len() < raster.band_count() as usize && declared.iter().all(Option::is_none) => Self::Alpha,
            (None, None, None) if dtype.starts_with("float") => Self::Nodata(f64::NAN),
            (None, None, None) => Self::Unused(Vec::new()),
            // Past 2^53 the limits of a type cannot be told from their neighbours.
            (None, None, Some((low, high))) => {
                let (low, high) = (low.max(i32::MIN.into()), high.min(u32::MAX.into()));
                Self::Unused(if low < 0.0 { vec![low, high] } else { vec![high, low] })
            }
        })
    }

    pub fn known_nodata(&self) -> Option<f64> {
        match self {
            Self::Nodata(value) | Self::Requested(value) => Some(*value),
            Self::Alpha | Self::Unused(_) => None,
        }
    }

    /// Settles it against the cells. Returns the output's nodata value.
    pub fn apply(&self, raster: &Raster, layout: &RasterLayout) -> Result<Option<f64>> {
        match self {
            Self::Nodata(_) | Self::Alpha => Ok(self.known_nodata()),
            Self::Requested(value) => match count_cells(raster, &[*value])?[0] {
                0 => Ok(Some(*value)),
                count => Err(err_argument!(
                    "nodata is {value}, but {count} valid cells hold that value and would be lost or altered. If they are missing data, pass src_nodata: {value}; otherwise leave nodata out."
                )),
            },
            Self::Unused(candidates) => {
                let unused = candidates
                    .iter()
                    .zip(count_cells(raster, candidates)?)
                    .find(|(_, count)| *count == 0)
                    .map(|(value, _)| *value);
                match unused {
                    Some(value) => layout.set_nodata(value),
                    None => {
                        layout.use_mask();
                        call::warn(
                            "mask_band",
                            "No value is free to mark the empty cells, so a mask band does. Software that ignores masks will see zeros there.",
                        );
                    }
                }
                Ok(unused)
            }
        }
    }
}

/// How many valid cells hold each value.
fn count_cells(raster: &Raster, values: &[f64]) -> Result<Vec<u64>> {
    let mut counts = vec![0; values.len()];
    if values.is_empty() {
        return Ok(counts);
    }
    let (bands, is_single) = (raster.data_bands()?, raster.band(1)?.dtype() == "float32");
    let stored: Vec<f64> =
        values.iter().map(|value| if is_single { f64::from(*value as f32) } else { *value }).collect();
    call::begin_step("Looking for a free nodata value", 0.15);
    raster.for_each_window(&bands, &raster.windows(bands.len())?, |tiles| {
        for cells in tiles.into_iter().map(|tile| tile.into_cells()) {
            counts
                .iter_mut()
                .zip(&stored)
                .for_each(|(count, value)| *count += cells.iter().filter(|cell| *cell == value).count() as u64);
        }
        Ok(())
    })?;
    Ok(counts)
}

/// Undeclared, each NaN would spread over every cell that it is blended into. Returns the raster with NaN as nodata, if it needs that.
pub fn declare_nan(raster: &Raster, dataset: &Dataset) -> Result<Option<Raster>> {
    let band = raster.band(1)?;
    let needs_it =
        band.is_float() && band.masks().is_empty() && Sample::standard(&band, raster.size())?.has_hidden_cells();
    needs_it.then(|| dataset.clone().with("src_nodata", Some(f64::NAN)).raster()).transpose()
}
