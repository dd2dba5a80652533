//! Giving each block the cells within some distance of it, and laying out a raster like its source.

use geowarrant_kit::blocks::SIDE;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Area, GroundGrid, Staged};

/// A wider margin would be decoded too often, so the raster is staged first.
const WIDEST_HALO: usize = 128;
/// Of a block with its margin.
const MOST_CELLS: usize = 12 << 20;

#[value]
#[derive(Clone, Copy, Default, PartialEq)]
pub enum DistanceUnit {
    #[default]
    M,
    Km,
    Ft,
    Mi,
    Cells,
}

impl DistanceUnit {
    /// The channel's cells, and an argument's length in the unit of their positions.
    pub fn measure(self, channel: &Channel, argument: &str, length: f64) -> Result<(GroundGrid, f64)> {
        let unit = [LengthUnit::M, LengthUnit::Km, LengthUnit::Ft, LengthUnit::Mi, LengthUnit::M][self as usize];
        let grid = if self == Self::Cells { GroundGrid::in_cells(channel) } else { GroundGrid::of(channel) };
        Ok((grid?, unit.positive(argument, length)?))
    }
}

/// The columns and rows of margin that a block needs.
pub type Reach = [usize; 2];

#[message]
pub struct Surround {
    pub grid: GroundGrid,
    staged: Option<Staged>,
}

impl Surround {
    pub fn paint<K: Kernel<Task = Reach>>(
        channel: &Channel,
        (grid, metres): (GroundGrid, f64),
        canvas: &Canvas,
        kernel: impl FnOnce(Self) -> K,
        visit: impl FnMut(K::Summary),
    ) -> Result<Produced> {
        channel.grid.size.check_limit(1)?;
        let tasks = tasks(&grid, metres)?;
        let widest = tasks.iter().flat_map(|(_, reach)| *reach).max().unwrap_or(0);
        call::begin_step("Reading", 0.1);
        let staged = (grid.wraps || widest > WIDEST_HALO).then(|| Staged::of(channel, |_| true)).transpose()?;
        let blocks =
            if staged.is_some() { Blocks::new(channel.grid.size) } else { channel.blocks().halo(widest as u32) };
        call::begin_step("Computing", 0.98);
        let mut painting = canvas.begin()?;
        painting.paint_windows(0..1, &blocks, &kernel(Self { grid, staged }), tasks, visit)?;
        painting.finish()
    }

    /// The block with its margin. NaN beyond the raster.
    pub fn read(&self, block: &mut Block, reach: Reach) -> Result<(Area, Vec<f64>)> {
        let frame =
            Area::from(block.window).grown(if self.staged.is_some() { reach } else { [block.halo as usize; 2] });
        match self.staged {
            Some(staged) => Ok((frame, staged.read(&self.grid, frame)?)),
            None => Ok((frame, std::mem::take(&mut block.inputs[0]))),
        }
    }
}

/// Blocks grow with their margin, and are cut into strips where that would not fit, as beside a pole.
pub fn tasks(grid: &GroundGrid, metres: f64) -> Result<Vec<(Window, Reach)>> {
    let cells = metres / grid.cell[0].min(grid.cell[1]);
    let side = SIDE
        * if cells > 160.0 {
            4
        } else if cells > 40.0 {
            2
        } else {
            1
        };
    let mut left = Size { width: grid.size[0], height: grid.size[1] }.cover(Size { width: side, height: side });
    left.reverse();
    let mut tasks = Vec::new();
    while let Some(window) = left.pop() {
        let (area, reach) = (Area::from(window), grid.reach(window, metres)?);
        let fits =
            |area: Area| (area.grown(reach).width as u64) * (area.grown(reach).height as u64) <= MOST_CELLS as u64;
        if fits(area) {
            tasks.push((window, reach));
        } else if area.height > 32 && (!grid.ground.is_flat() || fits(Area { height: 32, ..area })) {
            left.extend(Vec::from_iter(area.parts(false, true)).into_iter().rev().map(Area::window));
        } else {
            let [across, down] = reach;
            bail!(
                "limit_exceeded",
                "The distance spans {across} columns and {down} rows, which is too many. Coarsen the raster with raster_reproject first."
            );
        }
    }
    Ok(tasks)
}

pub fn computed(target: &RasterTarget, channel: &Channel) -> Result<Canvas> {
    target.canvas(channel, if channel.is_wide()? { "float64" } else { "float32" })
}

/// For cells that each have one of the source's values: with its type, colours and class names, where those can stand.
pub fn as_stored(target: &RasterTarget, channel: &Channel) -> Result<Canvas> {
    let band = channel.band()?;
    let lacks_nodata = band.nodata().is_none() && !band.masks().is_empty();
    if channel.scaling != Scaling::NONE || band.is_float() || lacks_nodata || band.dtype().ends_with("int64") {
        return computed(target, channel);
    }
    let layout = RasterLayout::like(target.output.name(), &channel.raster, &[channel.index], &band.dtype())?;
    layout.describe_like(&channel.raster);
    Ok(target.canvas_from(layout, channel.grid, channel.crs()?.as_ref(), 1, &band.dtype())?.with_nodata(band.nodata()))
}
