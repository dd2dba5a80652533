//! `raster_focal`.

mod extremes;
mod fourier;
mod gaussian;
mod ranks;
pub mod stencil;
mod sums;

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid};

use crate::surround::{self, DistanceUnit, Reach, Surround};
use stencil::{Frame, Shape};

/// In metres. Within a wider window, cells may differ enough in area that a mean must weigh them.
const EVEN_WITHIN: f64 = 25_000.0;

/// A statistic of the cells whose centres lie within a radius of each cell, on the ground. Nodata is left out.
#[input]
pub struct RasterFocal {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: RasterTarget,
    /// What to compute. std is the population's deviation, and gaussian a weighted mean.
    statistic: Focal,
    /// In unit. For a square it is half a side, and for gaussian the standard deviation.
    radius: f64,
    /// The unit of radius. Default m.
    unit: Option<DistanceUnit>,
    /// The window's shape. Default circle.
    shape: Option<Shape>,
    /// Whether a nodata cell stays so. Default true, but for a sum.
    keep_nodata: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Focal {
    Sum,
    Mean,
    Median,
    Majority,
    Min,
    Max,
    Range,
    Std,
    Gaussian,
}

#[output]
pub struct Filtered {
    #[field(flatten)]
    produced: Produced,
    /// What was computed.
    statistic: Focal,
    /// The radius in columns and in rows, at the middle of the raster.
    radius_cells: [f64; 2],
}

impl Tool for RasterFocal {
    const INDEX_LINE: Option<&str> = Some("(uri, statistic, radius): moving window");
    const DOMAINS: &[&str] = &["neighbourhood", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Filtered;

    fn plan(&self) -> Result<Plan> {
        let (channel, grid, radius) = self.prepare()?;
        let quantity = channel.quantity()?;
        self.canvas(&channel, &quantity)?;
        let cover = matches!(self.statistic, Focal::Mean | Focal::Gaussian) && quantity.kind == Kind::Mask;
        let zeros = if cover { quantity.check_zeros(&channel.sample()?) } else { None };
        let faults = self.operation().and_then(|operation| quantity.check(operation)).into_iter().chain(zeros);
        // Most of a Gaussian's weight lies within two deviations.
        let least = grid.cell[0].max(grid.cell[1]) / if self.statistic == Focal::Gaussian { 2.0 } else { 1.0 };
        let (least_radius, span) = (Some(least), Some(grid.span()));
        let facts =
            facts::Neighbourhood { radius: Some(radius), least_radius, is_of_cells: true, span, ..Default::default() };
        let choice = format!("radius {} {}", self.radius, spelled(self.unit.unwrap_or_default()));
        Ok(Plan::new()
            .unless(&format!("focal {}", spelled(self.statistic)), faults, [channel.dataset.clone()])
            .within(&choice, facts, &channel))
    }

    fn run(&self) -> Result<Filtered> {
        let (channel, grid, radius) = self.prepare()?;
        channel.require_no_fill(|_| false)?;
        let (canvas, statistic) = (self.canvas(&channel, &channel.quantity()?)?, self.statistic);
        call::cite(match statistic {
            Focal::Median | Focal::Majority => {
                "Huang, T., Yang, G. and Tang, G. (1979). A fast two-dimensional median filtering algorithm. IEEE Transactions on Acoustics, Speech, and Signal Processing 27(1)."
            }
            Focal::Sum | Focal::Mean | Focal::Std => {
                "Crow, F. C. (1984). Summed-area tables for texture mapping. Computer Graphics 18(3)."
            }
            _ => "Tomlin, C. D. (1990). Geographic Information Systems and Cartographic Modeling. Prentice Hall.",
        });
        let radius_cells = grid.cell.map(|side| (radius / side * 100.0).round() / 100.0);
        let (shape, keeps_nodata) =
            (self.shape.unwrap_or_default(), self.keep_nodata.unwrap_or(statistic != Focal::Sum));
        let furthest = if statistic == Focal::Gaussian { gaussian::furthest(&grid, radius)? } else { radius };
        let by_area = !grid.ground.is_flat() && furthest > EVEN_WITHIN;
        let kernel = |surround| Filter { surround, statistic, shape, radius, keeps_nodata, by_area };
        Ok(Filtered {
            produced: Surround::paint(&channel, (grid, furthest), &canvas, kernel, drop)?,
            statistic,
            radius_cells,
        })
    }
}

impl RasterFocal {
    fn prepare(&self) -> Result<(Channel, GroundGrid, f64)> {
        if self.statistic == Focal::Gaussian && self.shape == Some(Shape::Square) {
            bail_argument!("A Gaussian has its own shape. Leave out shape.");
        }
        let channel = self.source.channel(self.band)?;
        let (grid, radius) = self.unit.unwrap_or_default().measure(&channel, "radius", self.radius)?;
        Ok((channel, grid, radius))
    }

    fn operation(&self) -> Option<Operation> {
        Some(match self.statistic {
            Focal::Sum => Operation::Total,
            Focal::Mean | Focal::Gaussian => Operation::MeanByArea,
            Focal::Median | Focal::Min | Focal::Max => Operation::Rank,
            Focal::Range | Focal::Std => Operation::Spread,
            Focal::Majority => return None,
        })
    }

    fn canvas(&self, channel: &Channel, quantity: &Quantity) -> Result<Canvas> {
        let made = match self.operation() {
            // Windows overlap, so their totals are no amounts of their cells.
            Some(Operation::Total) => Quantity::derived(Kind::Measure, "it is a total within a radius")
                .in_unit(quantity.unit.clone())
                .with_role("focal sum"),
            Some(operation) => quantity.after(operation),
            None => quantity.clone(),
        };
        let canvas = if matches!(self.statistic, Focal::Majority | Focal::Min | Focal::Max) {
            surround::as_stored(&self.target, channel)?
        } else {
            surround::computed(&self.target, channel)?
        };
        canvas.layout.set_label(
            1,
            &format!("focal {}", spelled(self.statistic)),
            made.unit.as_deref().unwrap_or_default(),
        );
        Ok(canvas.holding([made]))
    }
}

#[message]
struct Filter {
    surround: Surround,
    statistic: Focal,
    shape: Shape,
    radius: f64,
    keeps_nodata: bool,
    by_area: bool,
}

impl Kernel for Filter {
    type Task = Reach;
    type Summary = ();

    fn work(&self, block: &mut Block, reach: Reach) -> Result<()> {
        let ((area, cells), inner) = (self.surround.read(block, reach)?, Area::from(block.window));
        if cells.iter().all(|cell| cell.is_nan()) {
            block.outputs[0].resize(inner.cells(), f64::NAN);
            return Ok(());
        }
        let frame = Frame::new(&self.surround.grid, area, inner, reach)?;
        let stencils = || frame.stencils(self.shape, self.radius);
        let mut found = match self.statistic {
            Focal::Sum => self.totals(&frame, &cells),
            Focal::Mean | Focal::Std | Focal::Gaussian => self.moments(&frame, &cells),
            Focal::Median => ranks::slide(&frame, &cells, &stencils(), ranks::Histogram::median),
            Focal::Majority => ranks::slide(&frame, &cells, &stencils(), ranks::Histogram::majority),
            Focal::Max => extremes::of(&frame, &cells, &stencils(), 1.0),
            Focal::Min => extremes::of(&frame, &cells, &stencils(), -1.0),
            Focal::Range => {
                let [high, low] = [1.0, -1.0].map(|sign| extremes::of(&frame, &cells, &stencils(), sign));
                high.iter().zip(low).map(|(high, low)| high - low).collect()
            }
        };
        for (row, line) in inner.rows().zip(found.chunks_mut(inner.width)).filter(|_| self.keeps_nodata) {
            let own = &cells[area.index(inner.column, row)..];
            line.iter_mut().zip(own).for_each(|(value, own)| *value = if own.is_nan() { f64::NAN } else { *value });
        }
        block.outputs[0] = found;
        Ok(())
    }
}

fn known(cells: &[f64], value: impl Fn(f64) -> f64) -> Vec<f64> {
    cells.iter().map(|cell| if cell.is_nan() { 0.0 } else { value(*cell) }).collect()
}

impl Filter {
    fn totals(&self, frame: &Frame, cells: &[f64]) -> Vec<f64> {
        let stencils = frame.stencils(self.shape, self.radius);
        let mut totals = sums::of(frame, &known(cells, |cell| cell), &stencils);
        if !self.keeps_nodata && frame.area.cut(cells, frame.inner).iter().any(|cell| cell.is_nan()) {
            let counts = sums::of(frame, &known(cells, |_| 1.0), &stencils);
            totals
                .iter_mut()
                .zip(counts)
                .for_each(|(total, count)| *total = if count > 0.5 { *total } else { f64::NAN });
        }
        totals
    }

    fn moments(&self, frame: &Frame, cells: &[f64]) -> Vec<f64> {
        let is_gaussian = self.statistic == Focal::Gaussian;
        let stencils = if is_gaussian { Vec::new() } else { frame.stencils(self.shape, self.radius) };
        let areas = if self.by_area { frame.areas() } else { Vec::new() };
        let sum = |mut plane: Vec<f64>| {
            plane.iter_mut().zip(&areas).for_each(|(cell, area)| *cell *= area);
            if is_gaussian { gaussian::blur(frame, &plane, self.radius) } else { sums::of(frame, &plane, &stencils) }
        };
        let mut weights = vec![1.0; frame.inner.cells()];
        if self.by_area || geowarrant_kit::blocks::lanes::any(cells, f64::is_nan) {
            weights = sum(known(cells, |_| 1.0));
        } else {
            stencils.iter().for_each(|(patch, stencil)| {
                frame.rows_of(*patch).for_each(|(_, own)| weights[own].fill(stencil.cells() as f64))
            });
        }
        let mean = |plane: Vec<f64>| {
            let mut sums = sum(plane);
            sums.iter_mut()
                .zip(&weights)
                .for_each(|(sum, weight)| *sum = if *weight > 1e-12 { *sum / weight } else { f64::NAN });
            sums
        };
        if self.statistic != Focal::Std {
            return mean(known(cells, |cell| cell));
        }
        // About a value near the middle, so that a small spread round a large mean is kept. A whole one keeps whole numbers exact.
        let centre = Extremes::of(cells)
            .range()
            .map_or(0.0, |(low, high)| if high - low > 1.0 { f64::midpoint(low, high).round() } else { low });
        let [first, second] =
            [mean(known(cells, |cell| cell - centre)), mean(known(cells, |cell| (cell - centre) * (cell - centre)))];
        let deviation = |(first, second): (&f64, f64)| {
            if second - first * first <= 1e-13 * second { 0.0 } else { (second - first * first).sqrt() }
        };
        first.iter().zip(second).map(deviation).collect()
    }
}
