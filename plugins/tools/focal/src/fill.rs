//! `raster_fill`. As in GDAL, a void takes the nearest cell with data in each of its four quadrants.

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid};

use crate::focal::stencil::Metric;
use crate::surround::{self, DistanceUnit, Reach, Surround};

/// The gate looks at so many patches each way, of this side, and searches no further than this from them.
const PATCHES: i64 = 3;
const PATCH_SIDE: usize = 128;
const SEEN_REACH: usize = 192;

/// Fill a raster's nodata cells from the data around them, up to a distance. Cells with data stay as they are.
#[input]
pub struct RasterFill {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: RasterTarget,
    /// How far to look for data, in unit.
    max_distance: f64,
    /// The unit of max_distance. Default m.
    unit: Option<DistanceUnit>,
    /// idw weighs the nearest cell on each side by its distance. Default idw, or nearest for classes and directions.
    method: Option<Method>,
    /// Fill only cells that have data on all four sides, and so not the sea beside a coast.
    #[arg(default)]
    enclosed: bool,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Idw,
    Nearest,
}

#[output]
pub struct Filled {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// How many cells were filled.
    filled_count: u64,
    /// How many of those had no data on some side.
    one_sided_count: u64,
}

impl Tool for RasterFill {
    const INDEX_LINE: Option<&str> = Some("(uri, max_distance): fill voids");
    const DOMAINS: &[&str] = &["interpolation", "neighbourhood"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Filled;

    fn plan(&self) -> Result<Plan> {
        let (channel, grid, search, quantity) = self.prepare()?;
        let faults =
            quantity.check(Operation::Interpolate).filter(|_| search.method == Method::Idw).into_iter().collect();
        let [filled, one_sided] = if self.enclosed { [0; 2] } else { search.sample(&channel, &grid)? };
        let extrapolated = (filled > 0).then(|| one_sided as f64 / filled as f64);
        let facts =
            facts::Interpolation { faults, extrapolated, remedy: "enclosed: true".to_owned(), ..Default::default() };
        let least_radius = Some(grid.cell[0].min(grid.cell[1]));
        let near = facts::Neighbourhood {
            radius: Some(search.furthest),
            least_radius,
            is_of_cells: true,
            ..Default::default()
        };
        let plan =
            Plan::new().decide("interpolation", json!({"method": search.method}), &channel).with_all(facts).defaulted();
        Ok(plan.within(&format!("radius {}", self.max_distance), near, &channel))
    }

    fn run(&self) -> Result<Filled> {
        let (channel, grid, search, quantity) = self.prepare()?;
        channel.require_no_fill(|_| false)?;
        call::cite(
            "Shepard, D. (1968). A two-dimensional interpolation function for irregularly-spaced data. Proceedings of the 23rd ACM National Conference.",
        );
        let canvas = match search.method {
            Method::Nearest => surround::as_stored(&self.target, &channel)?.holding([quantity.clone()]),
            Method::Idw => {
                surround::computed(&self.target, &channel)?.holding([quantity.after(Operation::Interpolate)])
            }
        };
        canvas.layout.set_label(
            1,
            &channel.band()?.description().unwrap_or_default(),
            &channel.unit()?.unwrap_or_default(),
        );
        let (mut filled_count, mut one_sided_count) = (0, 0);
        let count = |[filled, one_sided]: [u64; 2]| {
            (filled_count, one_sided_count) = (filled_count + filled, one_sided_count + one_sided)
        };
        let produced = Surround::paint(
            &channel,
            (grid, search.furthest),
            &canvas,
            |surround| Filling { surround, search },
            count,
        )?;
        Ok(Filled { produced, method: search.method, filled_count, one_sided_count })
    }
}

impl RasterFill {
    fn prepare(&self) -> Result<(Channel, GroundGrid, Search, Quantity)> {
        let channel = self.source.channel(self.band)?;
        let (grid, furthest) = self.unit.unwrap_or_default().measure(&channel, "max_distance", self.max_distance)?;
        let quantity = channel.quantity()?;
        let method = self.method.unwrap_or(if quantity.check(Operation::Interpolate).is_some() {
            Method::Nearest
        } else {
            Method::Idw
        });
        Ok((channel, grid, Search { furthest, method, is_enclosed: self.enclosed }, quantity))
    }
}

#[message]
struct Filling {
    surround: Surround,
    search: Search,
}

impl Kernel for Filling {
    type Task = Reach;
    type Summary = [u64; 2];

    fn work(&self, block: &mut Block, reach: Reach) -> Result<[u64; 2]> {
        let ((area, cells), inner) = (self.surround.read(block, reach)?, Area::from(block.window));
        block.outputs[0] = area.cut(&cells, inner);
        self.search.fill(&self.surround.grid, (area, &cells), (inner, &mut block.outputs[0]))
    }
}

#[message]
#[derive(Clone, Copy)]
struct Search {
    furthest: f64,
    method: Method,
    is_enclosed: bool,
}

impl Search {
    /// What filling some patches comes to.
    fn sample(self, channel: &Channel, grid: &GroundGrid) -> Result<[u64; 2]> {
        let (whole, band, mut counts) = (grid.whole(), channel.band()?, [0; 2]);
        let patch = |number: i64| {
            let start = |cells: usize, place: i64| (cells as i64 * (2 * place + 1) / PATCHES - PATCH_SIDE as i64) / 2;
            let (column, row) = (start(whole.width, number % PATCHES), start(whole.height, number / PATCHES));
            whole.overlap(Area { column, row, width: PATCH_SIDE, height: PATCH_SIDE })
        };
        let is_small = whole.width.max(whole.height) <= PATCHES as usize * PATCH_SIDE;
        for inner in if is_small { vec![whole] } else { (0..PATCHES * PATCHES).map(patch).collect() } {
            let mut own = band.read(inner.window())?.into_cells();
            if own.iter().any(|cell| cell.is_nan()) {
                let area = whole.overlap(
                    inner.grown(grid.reach(inner.window(), self.furthest)?.map(|cells| cells.min(SEEN_REACH))),
                );
                let found = self.fill(grid, (area, &band.read(area.window())?.into_cells()), (inner, &mut own))?;
                counts = [0, 1].map(|count| counts[count] + found[count]);
            }
        }
        Ok(counts)
    }

    /// Fills the inner cells. Gives how many, and how many of those from some sides only.
    fn fill(
        self,
        grid: &GroundGrid,
        (area, cells): (Area, &[f64]),
        (inner, own): (Area, &mut [f64]),
    ) -> Result<[u64; 2]> {
        if !geowarrant_kit::blocks::lanes::any(own, f64::is_nan) || cells.iter().all(|cell| cell.is_nan()) {
            return Ok([0; 2]);
        }
        let (lattice, width, mut counts) = (grid.lattice(inner)?, area.width, [0; 2]);
        // For each column, the nearest row with data from this one up, and below it.
        let (mut above, mut below) = (vec![f64::NEG_INFINITY; width], vec![-1.0; width]);
        for (number, row) in area.rows().take_while(|row| *row < inner.rows().end).enumerate() {
            let here = number as f64;
            above
                .iter_mut()
                .zip(&cells[number * width..])
                .for_each(|(above, cell)| *above = if cell.is_nan() { *above } else { here });
            let Some(line) = (row >= inner.row).then(|| &mut own[inner.index(inner.column, row)..][..inner.width])
            else {
                continue;
            };
            if !geowarrant_kit::blocks::lanes::any(line, f64::is_nan) {
                continue;
            }
            for (column, below) in below.iter_mut().enumerate().filter(|(_, below)| **below <= here) {
                *below = (number + 1..area.height)
                    .find(|row| !cells[row * width + column].is_nan())
                    .map_or(f64::INFINITY, |row| row as f64);
            }
            let mut measured: Option<(i64, Metric)> = None;
            for (column, cell) in inner.columns().zip(line).filter(|(_, cell)| cell.is_nan()) {
                measured.take_if(|(at, _)| column >= *at + grid.spacing);
                let (_, metric) = *measured.get_or_insert_with(|| (column, Metric::at(&lattice, column, row)));
                let x = (column - area.column) as usize;
                let lean = metric.shear / (metric.shear.powi(2) + (metric.down / metric.across).powi(2));
                // GDAL gives the last column's own cells to both sides.
                let right = if column + 1 == i64::from(grid.size[0]) && !grid.wraps { x } else { x + 1 };
                let found = [(&above, -1.0), (&below, 1.0)].map(|(rows, side): (&Vec<f64>, f64)| {
                    let rise = |column: usize| {
                        let (first, foot) = (rows[column] - here, (x as f64 - column as f64) * lean);
                        // On a sheared grid, a later row of the column may be nearer on the ground.
                        if side * (foot - first) <= 0.5 {
                            return first;
                        }
                        let later = (1..=(2.0 * side * (foot - first)) as usize).map(|step| first + side * step as f64);
                        let has_data = |rise: &f64| {
                            here + rise >= 0.0
                                && cells.get((here + rise) as usize * width + column).is_some_and(|own| !own.is_nan())
                        };
                        later.filter(has_data).fold(first, |best, rise| {
                            if (rise - foot).abs() < (best - foot).abs() { rise } else { best }
                        })
                    };
                    [
                        self.nearest(metric, rise, [x as f64, here], (0..=x).rev()),
                        self.nearest(metric, rise, [x as f64, here], right..width),
                    ]
                });
                let sides = [found[0][0], found[1][0], found[0][1], found[1][1]].into_iter().flatten();
                let (count, values) =
                    (sides.clone().count(), sides.map(|(distance, [x, y])| (distance, cells[y * width + x])));
                if count == 4 || (count > 0 && !self.is_enclosed) {
                    *cell = self.blend(values);
                    counts = [counts[0] + 1, counts[1] + u64::from(count < 4)];
                }
            }
        }
        Ok(counts)
    }

    /// Among these columns' candidates, each so many rows away: its distance in columns, and its place.
    #[inline]
    fn nearest(
        self,
        metric: Metric,
        rise_of: impl Fn(usize) -> f64,
        [x, y]: [f64; 2],
        columns: impl Iterator<Item = usize>,
    ) -> Option<(f64, [usize; 2])> {
        let (down, furthest) = (metric.down / metric.across, self.furthest / metric.across * (1.0 + 1e-9));
        let square = down * down / (down * down + metric.shear * metric.shear);
        let (mut best, mut found) = (furthest * furthest, None);
        for column in columns {
            let (across, rise) = (column as f64 - x, rise_of(column));
            let squared = (across + metric.shear * rise).powi(2) + (down * rise).powi(2);
            if squared < best {
                found = Some((squared.sqrt(), [column, (y + rise) as usize]));
                best = squared.sqrt().powi(2);
            } else if (across * across * square).partial_cmp(&best).is_none_or(|order| order.is_gt()) {
                break;
            }
        }
        found
    }

    fn blend(self, values: impl Iterator<Item = (f64, f64)>) -> f64 {
        if self.method == Method::Nearest {
            return values.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(f64::NAN, |(_, value)| value);
        }
        let (sum, weight) = values
            .fold((0.0, 0.0), |(sum, weight), (distance, value)| (sum + value / distance, weight + distance.recip()));
        sum / weight
    }
}
