//! `raster_viewshed`.

mod sweep;

use geowarrant_kit::blocks::{SIDE, Scratch};
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::GroundGrid;
use geowarrant_kit::vector::{Given, GivenReading};

use sweep::{Observer, Sweep, VOID};

/// A count takes two bytes.
const MOST_OBSERVERS: u32 = 10_000;

/// Mark the cells of a DEM that an observer can see, or count how many observers can, with the Earth's curvature.
#[input]
pub struct RasterViewshed {
    #[arg(flatten)]
    source: RasterSource,
    /// The band to read. Default 1.
    band: Option<u32>,
    #[arg(flatten)]
    target: RasterTarget,
    /// Where they stand: [x, y] pairs, longitude first, or a file or table of points.
    observers: Given,
    /// The CRS of observers. Default: the file's, or for pairs the raster's.
    observers_crs: Option<String>,
    /// The observers' layer.
    observers_layer: Option<String>,
    /// The eye's height above the ground, in metres.
    #[arg(range = 0.., default = 2.0)]
    observer_height: f64,
    /// The height above the ground of what is looked at, in metres.
    #[arg(range = 0.., default = 0.0)]
    target_height: f64,
    /// How far they see, in unit. Default: over the whole raster.
    max_distance: Option<f64>,
    /// The unit of max_distance. Default m.
    unit: Option<LengthUnit>,
    /// The share of the curvature that the air takes back. Default 1/7, for light; 0.25 suits radio, and 1 is a flat Earth.
    #[arg(range = 0..=1)]
    refraction: Option<f64>,
    /// The unit of the DEM's heights. Default: the file's, or else the CRS's, or metres.
    z_unit: Option<HeightUnit>,
}

#[output]
pub struct Seen {
    #[field(flatten)]
    produced: Produced,
    /// How many observers there are.
    observer_count: usize,
    /// How many cells at least one of them sees.
    visible_count: u64,
    /// The ground area of those, in km².
    visible_km2: f64,
    /// What the heights were taken to be in.
    z_unit: HeightUnit,
}

impl Tool for RasterViewshed {
    const INDEX_LINE: Option<&str> = Some("(uri, observers): what is visible");
    const DOMAINS: &[&str] = &["neighbourhood", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Seen;

    fn plan(&self) -> Result<Plan> {
        let dem = self.source.channel(self.band)?;
        dem.require_surface("not_elevation", "it holds no heights. Give a DEM")?;
        self.cells(&dem)?;
        let (quantity, grid) = (dem.quantity()?, GroundGrid::of(&dem)?);
        let fault = quantity.check(Operation::Slope).filter(|fault| !fault.code.ends_with("_surface"));
        let plan = Plan::new().unless(
            "viewshed",
            fault.or_else(|| self.z_unit?.contradicts(&quantity)),
            [dem.dataset.clone()],
        );
        let Some(radius) = self.furthest()? else { return Ok(plan) };
        let least_radius = Some(grid.cell[0].max(grid.cell[1]));
        let facts =
            facts::Neighbourhood { radius: Some(radius), least_radius, is_of_cells: true, ..Default::default() };
        Ok(plan.within(&format!("radius {radius} m"), facts, &dem))
    }

    fn run(&self) -> Result<Seen> {
        let dem = self.source.channel(self.band)?.into_heights()?;
        dem.require_no_fill(|_| false)?;
        call::cite(
            "Wang, J., Robinson, G. J. and White, K. (2000). Generating viewsheds without using sightlines. Photogrammetric Engineering and Remote Sensing 66(1).",
        );
        let (grid, z_unit) = (GroundGrid::of(&dem)?, self.z_unit.map_or_else(|| HeightUnit::of(&dem), Ok)?);
        let observers = self
            .cells(&dem)?
            .into_iter()
            .enumerate()
            .map(|(number, cell)| self.observer(&dem, &grid, z_unit, number, cell));
        let observers = observers.collect::<Result<Vec<_>>>()?;
        let canvas = self.target.canvas(&dem, if observers.len() < 255 { "uint8" } else { "uint16" })?.holding([
            match observers.len() {
                1 => Quantity::derived(Kind::Mask, "it marks what can be seen"),
                _ => Quantity::derived(Kind::Measure, "it counts observers").with_role("visibility"),
            },
        ]);
        let diameter = 2.0 * dem.crs()?.and_then(|crs| crs.ellipsoid()).map_or(6_378_137.0, |shape| shape.semi_major);
        dem.grid.size.check_limit(1)?;
        let sweep = Sweep {
            counts: Scratch::new(dem.grid.size, SIDE)?,
            metres_per_height: z_unit.metres(),
            drop: (1.0 - self.refraction.unwrap_or(1.0 / 7.0)) / diameter,
            target_height: self.target_height,
            furthest: self.furthest()?,
            grid,
        };
        call::begin_step("Looking", 0.8);
        let swept = sweep.run(&dem, &observers)?;
        call::begin_step("Writing", 0.98);
        let (mut visible_count, mut area) = (0, 0.0);
        let (kernel, mut painting) = (Counted { counts: sweep.counts, footprints: dem.footprints()? }, canvas.begin()?);
        let tiles = dem.grid.size.cover(Size { width: SIDE, height: SIDE }).into_iter().map(|tile| (tile, ()));
        let (near, far): (Vec<_>, Vec<_>) = tiles.partition(|(tile, ())| swept.contains(&[tile.row, tile.column]));
        for (blocks, tiles) in [(Blocks::new(dem.grid.size), near), (dem.blocks(), far)] {
            painting.paint_windows(0..1, &blocks, &kernel, tiles, |(cells, own)| {
                (visible_count, area) = (visible_count + cells, area + own)
            })?;
        }
        let produced = painting.finish()?;
        Ok(Seen { produced, observer_count: observers.len(), visible_count, visible_km2: area.round() / 1e6, z_unit })
    }
}

impl RasterViewshed {
    fn furthest(&self) -> Result<Option<f64>> {
        self.max_distance.map(|length| self.unit.unwrap_or_default().positive("max_distance", length)).transpose()
    }

    fn cells(&self, dem: &Channel) -> Result<Vec<[u32; 2]>> {
        let (crs, layer) = (self.observers_crs.as_ref(), self.observers_layer.as_ref());
        let reading = GivenReading { noun: "observer", crs, layer, most: MOST_OBSERVERS, ..Default::default() };
        self.observers.read(&reading, dem.crs()?.as_ref(), dem.name())?.cells(dem)
    }

    fn observer(
        &self,
        dem: &Channel,
        grid: &GroundGrid,
        unit: HeightUnit,
        number: usize,
        [column, row]: [u32; 2],
    ) -> Result<Observer> {
        let mut height = dem.band()?.read(Window { column, row, width: 1, height: 1 })?.into_cells();
        dem.scaling.apply(&mut height);
        if !height[0].is_finite() {
            let remedy = "Move it, or give that cell a height: 0 for the sea with raster_calc, or by raster_fill";
            bail!("no_data", "Observer {} stands where {} has no height. {remedy}.", number + 1, dem.name());
        }
        let (ground, position) =
            (height[0] * unit.metres(), grid.positions([[column, row].map(f64::from)].into_iter())?[0]);
        Ok(Observer {
            cell: [column.into(), row.into()],
            position,
            eye: ground + self.observer_height,
            void: ground.min(0.0),
        })
    }
}

/// Its input is the DEM, for a tile that was not swept.
#[message]
struct Counted {
    counts: Scratch<u16>,
    footprints: Footprints,
}

impl Kernel for Counted {
    type Task = ();
    /// The cells that are seen, and their area.
    type Summary = (u64, f64);

    fn work(&self, block: &mut Block, (): ()) -> Result<(u64, f64)> {
        let (window, cells) = (block.window, &mut block.outputs[0]);
        match block.inputs.first() {
            Some(heights) => cells.extend(heights.iter().map(|height| if height.is_nan() { f64::NAN } else { 0.0 })),
            None => cells.extend(
                self.counts.read(window)?.into_iter().map(|count| if count == VOID { f64::NAN } else { count.into() }),
            ),
        }
        let (mut seen, mut area) = (0, 0.0);
        for (row, line) in (window.row..).zip(cells.chunks(window.width as usize)) {
            self.footprints.for_each_run(row, window.column..window.column + window.width, |run, each| {
                let count = line[(run.start - window.column) as usize..][..run.len()]
                    .iter()
                    .filter(|count| **count > 0.0)
                    .count();
                (seen, area) = (seen + count as u64, area + each * count as f64);
            });
        }
        Ok((seen, area))
    }
}
