//! The raster that a call works on: its cells in memory, and their place on the ground.

use geowarrant_kit::prelude::*;

use crate::height::Height;
use crate::lattice::Lattice;
use crate::spacing::{Spacing, Steps};

/// For everything that does not grow with the grid.
const RESERVED_BYTES: u64 = 24 << 20;
const MOST_MEMORY_MIB: u64 = 4096;
/// Cells are numbered in 32 bits.
const MOST_CELLS: u64 = 4_000_000_000;

pub struct Site {
    pub channel: Channel,
    pub lattice: Lattice,
    /// In the map's unit, where there is no CRS.
    pub spacing: Spacing,
    /// None without a CRS.
    pub footprints: Option<Footprints>,
}

impl Site {
    /// Refuses a grid that would not fit in memory.
    pub fn new(channel: Channel, bytes_per_cell: u64) -> Result<Self> {
        require_room(&channel, bytes_per_cell)?;
        let (size, transform) = (channel.grid.size, channel.grid.transform);
        let is_upright = transform.b == 0.0 && transform.d == 0.0;
        let sign = |is_reversed: bool| if is_upright && is_reversed { -1 } else { 1 };
        let signs = [sign(transform.a < 0.0), sign(transform.e > 0.0)];
        let lattice = Lattice::new(size.width as usize, size.height as usize, signs);
        let Some(crs) = channel.crs()? else {
            let steps = Steps::new(&lattice, [transform.a, transform.d], [transform.b, transform.e]);
            return Ok(Self { channel, lattice, spacing: Spacing::uniform(steps), footprints: None });
        };
        let (footprints, cell_metres) = (channel.footprints()?, transform.resolution()[0] * crs.metres_per_unit());
        let off_the_earth = || {
            err!(
                "source_crs_implausible",
                "{} lies off the Earth in {}. State its true CRS with src_crs.",
                channel.name(),
                crs.label()
            )
        };
        let spacing = Spacing::measured(&lattice, &footprints, cell_metres, is_upright && crs.is_geographic())
            .ok_or_else(off_the_earth)?;
        Ok(Self { channel, lattice, spacing, footprints: Some(footprints) })
    }

    pub fn warn_without_ground(&self) {
        if self.footprints.is_none() {
            warning!(
                "missing_crs",
                "{} has no CRS, so no area or length can be given. State it with src_crs.",
                self.channel.name()
            );
        }
    }

    pub fn no_data(&self) -> Error {
        err!("no_data", "Every cell of {} is nodata. Check the file, and src_nodata.", self.channel.name())
    }

    /// For what cannot be done without knowing the cells' size on the ground.
    pub fn ground(&self) -> Result<&Footprints> {
        self.footprints.as_ref().ok_or_else(|| Crs::missing(self.channel.name()))
    }

    /// A length or an area, if it is in metres.
    pub fn measured(&self, amount: f64) -> Option<f64> {
        self.footprints.as_ref().map(|_| amount)
    }

    #[inline]
    pub fn steps(&self, cell: usize) -> &Steps {
        self.spacing.at(self.lattice.position(cell))
    }

    pub fn central_steps(&self) -> &Steps {
        self.spacing.at([self.lattice.width / 2, self.lattice.height / 2])
    }

    /// A cell's centre in the raster's CRS.
    pub fn place(&self, cell: usize) -> [f64; 2] {
        let [column, row] = self.lattice.centre(cell);
        let place = self.channel.grid.transform.apply(Point::new(column, row));
        [place.x, place.y]
    }

    /// Gives `visit` every real cell with its area in m², which is 0 without a CRS.
    pub fn for_each_area(&self, mut visit: impl FnMut(usize, f64)) {
        for row in 0..self.lattice.height {
            let mut cells = self.lattice.row(row);
            match &self.footprints {
                Some(footprints) => footprints.for_each(row as u32, 0..self.lattice.width as u32, |footprint| {
                    cells.next().into_iter().for_each(|cell| visit(cell, footprint.area));
                }),
                None => cells.for_each(|cell| visit(cell, 0.0)),
            }
        }
    }

    /// Gives `visit` runs of a band on this grid: the first one's cell, and their real values, with NaN for nodata.
    pub fn read(&self, channel: &Channel, mut visit: impl FnMut(usize, &[f64]) -> Result<()>) -> Result<()> {
        channel.raster.for_each_window(&[channel.index], &channel.raster.windows(1)?, |mut tiles| {
            let tile = tiles.remove(0);
            let (window, width, mut run) = (tile.window, tile.window.width as usize, Vec::new());
            for line in 0..window.height as usize {
                let span = line * width..(line + 1) * width;
                run.clear();
                match &tile.values {
                    Values::Single(values) => run.extend(values[span.clone()].iter().copied().map(f64::from)),
                    Values::Double(values) => run.extend(&values[span.clone()]),
                }
                channel.scaling.apply(&mut run);
                run.iter_mut().for_each(|value| *value = if value.abs() < f64::INFINITY { *value } else { f64::NAN });
                for (value, valid) in run.iter_mut().zip(tile.valid.as_ref().map_or(&[][..], |valid| &valid[span])) {
                    *value = if *valid == 0 { f64::NAN } else { *value };
                }
                visit(self.lattice.cell(window.column as usize, window.row as usize + line), &run)?;
            }
            Ok(())
        })
    }

    pub fn read_heights<H: Height>(&self, dem: &Channel) -> Result<Vec<H>> {
        let mut heights = vec![H::of(f64::NAN); self.lattice.len()];
        self.read(dem, |first, run| {
            heights[first..].iter_mut().zip(run).for_each(|(height, value)| *height = H::of(*value));
            Ok(())
        })?;
        Ok(heights)
    }

    /// Gives `hide` the cells that have no size.
    pub fn hide_off_the_earth(&self, mut hide: impl FnMut(usize)) {
        if self.footprints.as_ref().is_some_and(Footprints::has_gaps) {
            call::warn(
                "off_the_earth",
                "Part of the grid lies off the Earth. Cells at that edge have no size, and count as nodata.",
            );
            self.for_each_area(|cell, area| {
                if area.is_nan() {
                    hide(cell)
                }
            });
        }
    }

    /// Completes an output with each cell's value, or NaN for nodata.
    pub fn write(&self, canvas: &Canvas, value: impl Fn(usize) -> f64) -> Result<Produced> {
        canvas.fill(|window, cells| {
            for row in window.row..window.row + window.height {
                let first = self.lattice.cell(window.column as usize, row as usize);
                cells.extend((first..first + window.width as usize).map(&value));
            }
        })
    }
}

fn require_room(channel: &Channel, bytes_per_cell: u64) -> Result<()> {
    let (size, limit) = (channel.grid.size, call::limit("memory").unwrap_or(MOST_MEMORY_MIB << 20));
    let needed = ((u64::from(size.width) + 2) * (u64::from(size.height) + 2)).saturating_mul(bytes_per_cell);
    let room = limit.saturating_sub(RESERVED_BYTES);
    if size.cells() > MOST_CELLS && needed <= room {
        bail!(
            "limit_exceeded",
            "{} has more than {MOST_CELLS} cells. Cut it to the basin with raster_query.",
            channel.name()
        );
    } else if needed <= room {
        return Ok(());
    }
    let (side, needed) =
        ((room / bytes_per_cell).isqrt().saturating_sub(2), needed.saturating_add(RESERVED_BYTES).div_ceil(1 << 20));
    let flag = if needed <= MOST_MEMORY_MIB {
        format!(", or start the server with --plugin-memory {needed} (a tenant also needs a third more as memory_mib)")
    } else {
        String::new()
    };
    Err(err!(
        "limit_exceeded",
        "{} has {} x {} cells. This call holds them all at {bytes_per_cell} bytes a cell, and a plugin has {} MiB, so the most that fits is \
             {side} x {side}, or {} cells. Cut it to the basin with raster_query, coarsen it with raster_reproject{flag}. \
             With fill and d8, hydro_flow's conditioned, direction, accumulation and area need no such room.",
        channel.name(),
        size.width,
        size.height,
        limit >> 20,
        side * side
    ))
}
