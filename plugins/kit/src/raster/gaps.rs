//! Writing cells so that a hidden one never passes for data, nor data for a hidden one.

use super::integer_range;
use crate::prelude::*;

/// What some cells hold.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Spread {
    /// Of the finite values.
    pub range: Option<(f64, f64)>,
    pub has_fractions: bool,
    pub has_hidden: bool,
    pub has_infinities: bool,
}

impl Spread {
    /// NaN stands for a hidden cell.
    pub fn add(&mut self, cells: impl IntoIterator<Item = f64>) {
        let (mut low, mut high) = self.range.unwrap_or((f64::INFINITY, f64::NEG_INFINITY));
        for cell in cells {
            if cell.is_finite() {
                (low, high) = (if cell < low { cell } else { low }, if cell > high { cell } else { high });
                self.has_fractions |= cell.trunc() != cell;
            } else {
                self.has_hidden |= cell.is_nan();
                self.has_infinities |= cell.is_infinite();
            }
        }
        self.range = (low <= high).then_some((low, high));
    }

    /// Of each of these bands, from every cell.
    pub fn of_bands(raster: &Raster, bands: &[u32]) -> Result<Vec<Self>> {
        let mut spreads = vec![Self::default(); bands.len()];
        raster.for_each_window(bands, &raster.windows(bands.len())?, |tiles| {
            spreads.iter_mut().zip(tiles).for_each(|(spread, tile)| spread.add(tile.into_cells()));
            Ok(())
        })?;
        Ok(spreads)
    }

    /// Of all of them together.
    pub fn joined(spreads: &[Self]) -> Self {
        let mut all = Self::default();
        all.add(spreads.iter().filter_map(|spread| spread.range).flat_map(<[f64; 2]>::from));
        let any = |test: fn(&Self) -> bool| spreads.iter().any(test);
        Self {
            range: all.range,
            has_fractions: any(|one| one.has_fractions),
            has_hidden: any(|one| one.has_hidden),
            has_infinities: any(|one| one.has_infinities),
        }
    }

    pub fn spans(&self, value: f64) -> bool {
        self.range.is_some_and(|(low, high)| (low..=high).contains(&value))
    }
}

/// How an output marks its hidden cells.
pub struct Gaps {
    pub nodata: Option<f64>,
    has_mask: bool,
    /// The last band is alpha.
    has_alpha: bool,
    /// A colour with one part missing is still a colour, while a measurement that is missing must not read as 0.
    is_picture: bool,
}

impl Gaps {
    /// With no way yet to mark a cell, but an alpha band among `bands`.
    pub fn new(source: &Raster, bands: &[u32]) -> Result<Self> {
        let role = |index: &u32| source.band(*index).map(|band| band.color_interpretation());
        Ok(Self {
            nodata: None,
            has_mask: false,
            has_alpha: bands.len() > 1 && bands.last().map(role).transpose()?.as_deref() == Some("alpha"),
            is_picture: bands.len() >= 3 && role(&bands[0])? == "red",
        })
    }

    /// The bands that hold data.
    pub fn data_bands<'a, T>(&self, bands: &'a [T]) -> &'a [T] {
        &bands[..bands.len() - usize::from(self.has_alpha)]
    }

    /// Takes the source's nodata value if `is_free` says that no valid cell will hold it, or else any that is free, or else a mask band.
    pub fn choose(
        &mut self,
        source: &Raster,
        bands: &[u32],
        dtype: &str,
        has_hidden: bool,
        is_free: impl Fn(f64) -> bool,
    ) -> Result<()> {
        let declared =
            self.data_bands(bands).iter().map(|index| Ok(source.band(*index)?.nodata())).collect::<Result<Vec<_>>>()?;
        let own =
            declared[0].filter(|first| declared.iter().all(|other| other.map(f64::to_bits) == Some(first.to_bits())));
        let (fits, spare): (Box<dyn Fn(f64) -> bool>, _) = match integer_range(dtype) {
            // Past 2^53 the limits of a type cannot be told from their neighbours.
            Some((low, high)) => {
                let spare = if low < 0.0 {
                    [low.max(i32::MIN.into()), high.min(i32::MAX.into())]
                } else {
                    [high.min(u32::MAX.into()), low]
                };
                (Box::new(move |value| value.fract() == 0.0 && (low..=high).contains(&value)), spare)
            }
            None => (
                Box::new(|value| dtype == "float64" || !value.is_finite() || f64::from(value as f32) == value),
                [f64::NAN; 2],
            ),
        };
        // GDAL honours an alpha band of no other type.
        let alpha_counts = self.has_alpha && ["uint8", "uint16"].contains(&dtype);
        let needs_one = has_hidden && (!alpha_counts || declared.iter().any(Option::is_some));
        self.nodata = own
            .into_iter()
            .chain(spare.into_iter().filter(|_| needs_one))
            .find(|value| fits(*value) && is_free(*value));
        self.has_mask = has_hidden && self.nodata.is_none() && !self.has_alpha;
        Ok(())
    }

    pub fn lay_out(&self, layout: &RasterLayout) {
        self.nodata.into_iter().for_each(|nodata| layout.set_nodata(nodata));
        if self.has_mask {
            layout.use_mask();
            call::warn(
                "mask_band",
                "No value is free to mark the empty cells, so a mask band does. Software that ignores masks will see zeros there.",
            );
        }
    }

    /// Writes one window of every band. NaN stands for a hidden cell.
    pub fn write(&self, writer: &RasterWriter, window: Window, mut planes: Vec<Vec<f64>>) -> Result<()> {
        if self.has_mask || self.has_alpha {
            let data = self.data_bands(&planes);
            let is_hidden = |cell: usize| {
                if self.is_picture || self.nodata.is_some() {
                    data.iter().all(|plane| plane[cell].is_nan())
                } else {
                    data.iter().any(|plane| plane[cell].is_nan())
                }
            };
            let shown: Vec<u8> = (0..planes[0].len()).map(|cell| u8::from(!is_hidden(cell))).collect();
            match planes.last_mut().filter(|_| self.has_alpha) {
                Some(alpha) => alpha
                    .iter_mut()
                    .zip(shown)
                    .filter(|(opacity, shown)| *shown == 0 || opacity.is_nan())
                    .for_each(|(opacity, _)| *opacity = 0.0),
                None => writer.write_mask(window, &shown)?,
            }
        }
        let (data_count, fill) = (self.data_bands(&planes).len() as u32, self.nodata.unwrap_or(0.0));
        for (band, mut plane) in (1..).zip(planes) {
            if self.nodata.is_some() && band <= data_count && plane.contains(&fill) {
                bail_argument!(
                    "nodata is {fill}, but valid cells hold that value and would be lost. If they are missing data, pass src_nodata; otherwise leave nodata out."
                );
            }
            plane.iter_mut().for_each(|cell| *cell = if cell.is_nan() { fill } else { *cell });
            writer.write(band, window, &Values::Double(plane))?;
        }
        Ok(())
    }
}
