//! Turning stored values into those of another type, and counting what that costs.

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::integer_range;

/// The values' own range, or a stated one.
#[input]
#[derive(Clone)]
#[arg(untagged)]
pub enum Rescale {
    Whole(bool),
    Between(Vec<f64>),
}

impl Rescale {
    pub fn is_on(&self) -> bool {
        !matches!(self, Self::Whole(false))
    }

    pub fn check(&self) -> Result<()> {
        match self {
            Self::Between(ends) if ![2, 4].contains(&ends.len()) || ends.chunks(2).any(|pair| pair[0] >= pair[1]) => {
                Err(Error::invalid_argument(
                    "rescale is true, [low, high] or [low, high, new_low, new_high], each high above its low.",
                ))
            }
            _ => Ok(()),
        }
    }
}

/// What the cells are to become.
pub struct Recoding<'a> {
    pub dtype: &'a str,
    /// Where an integer type is cut to fewer.
    pub bits: Option<u32>,
    pub rescale: Option<&'a Rescale>,
    pub nodata: Option<f64>,
    /// Then a nodata value would be smeared into its neighbours, and theirs into it.
    pub is_lossy: bool,
    /// The format would take a value of its own choice otherwise.
    pub needs_nodata: bool,
}

/// New value = old value · factor + shift.
#[derive(Clone, Copy)]
struct Line {
    factor: f64,
    shift: f64,
}

struct Converter {
    limits: (f64, f64),
    is_integer: bool,
    is_single: bool,
    clamped: u64,
    rounded: u64,
    /// What rounding has added to the sum of the cells.
    drift: f64,
}

impl Recoding<'_> {
    /// Returns the output's nodata value.
    pub fn write(&self, source: &Raster, bands: &[u32], layout: &RasterLayout) -> Result<Option<f64>> {
        let mut gaps = Gaps::new(source, bands)?;
        let data_bands = gaps.data_bands(bands);
        call::begin_step("Reading the values", 0.3);
        let spreads = Spread::of_bands(source, data_bands)?;
        let has_hidden = Spread::joined(&spreads).has_hidden || (self.needs_nodata && self.rescale.is_some());
        let mut converter = self.converter(has_hidden);
        let mut lines = self.lines(source, data_bands, &spreads, &converter)?;

        let mut results = Spread::default();
        for (number, ((index, line), spread)) in (1..).zip(data_bands.iter().zip(&lines).zip(&spreads)) {
            let band = source.band(*index)?;
            spread.range.into_iter().for_each(|range| band.warn_of_rounding(*index, range));
            let infinities = [f64::NEG_INFINITY, f64::INFINITY].into_iter().filter(|_| spread.has_infinities);
            results.add(
                spread
                    .range
                    .into_iter()
                    .flat_map(<[f64; 2]>::from)
                    .chain(infinities)
                    .map(|end| self.converter(has_hidden).convert(end, *line)),
            );
            if self.rescale.is_some() {
                let scale = band.scale() / line.factor;
                layout.set_scaling(number, scale, band.offset() - line.shift * scale);
            }
        }
        let own = source.band(bands[0])?.nodata();
        // Where no value changes, none can come to equal the source's own nodata value.
        let is_exact = self.rescale.is_none() && (!converter.is_integer || !Spread::joined(&spreads).has_fractions);
        let fits_bits = |value: f64| self.bits.is_none_or(|bits| value < 2f64.powi(bits as i32));
        let is_free = |value: f64| {
            !self.is_lossy
                && fits_bits(value)
                && (!results.spans(value)
                    || (is_exact && own == Some(value) && value > converter.limits.0 && value < converter.limits.1))
        };
        match self.nodata {
            Some(requested) if !fits_bits(requested) => {
                bail_argument!("nodata does not fit in NBITS. Choose a smaller value.");
            }
            Some(requested) => gaps.nodata = Some(requested),
            None => gaps.choose(source, bands, self.dtype, has_hidden, is_free)?,
        }
        gaps.lay_out(layout);
        if bands.len() > data_bands.len() {
            // A 16-bit alpha band that was widened from 8 bits still stops at 255.
            let is_wide =
                Spread::of_bands(source, &bands[data_bands.len()..])?[0].range.is_some_and(|(_, most)| most > 255.0);
            let opaque = |is_wide| if is_wide { 65_535.0 } else { 255.0 };
            lines.push(Line { factor: opaque(self.dtype == "uint16") / opaque(is_wide), shift: 0.0 });
        }

        let (writer, mut for_alpha) = (layout.create()?, self.converter(false));
        call::begin_step("Converting", 0.7);
        source.for_each_window(bands, &source.windows(bands.len())?, |tiles| {
            let window = tiles[0].window;
            let mut planes: Vec<Vec<f64>> = tiles.into_iter().map(|tile| tile.into_cells()).collect();
            for (position, (plane, line)) in planes.iter_mut().zip(&lines).enumerate() {
                let converter = if position < data_bands.len() { &mut converter } else { &mut for_alpha };
                plane.iter_mut().filter(|cell| !cell.is_nan()).for_each(|cell| *cell = converter.convert(*cell, *line));
            }
            gaps.write(&writer, window, planes)
        })?;
        call::begin_step("Finishing the file", 0.98);
        writer.finish()?;
        self.warn(&converter);
        Ok(gaps.nodata)
    }

    fn converter(&self, has_hidden: bool) -> Converter {
        let range = self.bits.map(|bits| (0.0, 2f64.powi(bits as i32) - 1.0)).or(integer_range(self.dtype));
        let is_single = self.dtype == "float32";
        let most = if is_single { f32::MAX.into() } else { f64::MAX };
        let (mut low, mut high) = range.unwrap_or((-most, most));
        // A stretch leaves one end of the type free for nodata.
        if range.is_some() && self.rescale.is_some() && !self.is_lossy {
            match self.nodata.or(has_hidden.then_some(if low < 0.0 { low } else { high })) {
                Some(nodata) if nodata == low => low += 1.0,
                Some(nodata) if nodata == high => high -= 1.0,
                _ => {}
            }
        }
        Converter { limits: (low, high), is_integer: range.is_some(), is_single, clamped: 0, rounded: 0, drift: 0.0 }
    }

    /// One for each band. Colour bands share theirs, so that hues stay.
    fn lines(&self, source: &Raster, bands: &[u32], spreads: &[Spread], converter: &Converter) -> Result<Vec<Line>> {
        let is_picture = bands.len() == 3 && source.band(bands[0])?.color_interpretation() == "red";
        let whole_type = if converter.is_integer { converter.limits } else { (0.0, 1.0) };
        let line = |spread: &Spread| {
            let ((low, high), (new_low, new_high)) = match self.rescale {
                None => return Line { factor: 1.0, shift: 0.0 },
                Some(Rescale::Between(ends)) => {
                    ((ends[0], ends[1]), ends.get(2..4).map_or(whole_type, |new| (new[0], new[1])))
                }
                Some(Rescale::Whole(_)) => {
                    (if is_picture { Spread::joined(spreads) } else { *spread }.range.unwrap_or((0.0, 1.0)), whole_type)
                }
            };
            let factor = if high > low { (new_high - new_low) / (high - low) } else { 1.0 };
            Line { factor, shift: new_low - low * factor }
        };
        Ok(spreads.iter().map(line).collect())
    }

    fn warn(&self, converter: &Converter) {
        let (dtype, (low, high)) = (self.dtype, converter.limits);
        if converter.clamped > 0 {
            let [low, high] = [low, high].map(report::rounded);
            warning!(
                "values_clamped",
                "{} cell(s) lay beyond what {dtype} holds here, {low} to {high}, and were set to the nearer limit.",
                converter.clamped
            );
        }
        if self.rescale.is_some() {
            call::warn(
                "values_rescaled",
                "The stored values are stretched. Each band's scale and offset give back the real ones, to the nearest step.",
            );
        } else if converter.rounded > 0 {
            let (cells, drift) = (converter.rounded, report::rounded(converter.drift));
            warning!(
                "values_rounded",
                "{cells} cell(s) were rounded to the nearest {dtype}, which changed their sum by {drift}."
            );
        }
    }
}

impl Converter {
    fn convert(&mut self, cell: f64, line: Line) -> f64 {
        let exact = cell * line.factor + line.shift;
        let near = if self.is_integer { exact.round() } else { exact };
        if (near < self.limits.0 || near > self.limits.1) && (self.is_integer || near.is_finite()) {
            self.clamped += 1;
            return near.clamp(self.limits.0, self.limits.1);
        }
        let stored = if self.is_single { f64::from(near as f32) } else { near };
        if stored != exact {
            self.rounded += 1;
            self.drift += stored - exact;
        }
        stored
    }
}
