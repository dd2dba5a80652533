//! `raster_distance`.

mod cells;
mod cost;
mod features;
mod marks;
mod nearest;
mod paths;
mod sources;

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{GridChoice, Ground, GroundGrid};

use paths::Destinations;
use sources::{SourceArguments, Sources};

/// Without max_distance, a new grid reaches this share of the sources' extent beyond them, and at least so many cells.
const MARGIN: f64 = 0.1;
const LEAST_MARGIN: f64 = 10.0;

/// Each cell's distance over the ground to the nearest feature or source cell, and which that is. With cost, the least
/// cost of getting there, and the cheapest paths.
#[input]
pub struct RasterDistance {
    #[arg(flatten)]
    from: SourceArguments,
    #[arg(flatten)]
    grid: GridChoice,
    #[arg(flatten)]
    target: RasterTarget,
    /// The unit of every length, and of the output. Default m.
    unit: Option<LengthUnit>,
    /// Cells that are further, or with cost dearer, are nodata.
    max_distance: Option<f64>,
    /// Adds a second band that tells the nearest source: its field or FID, or its cell's value.
    #[arg(default)]
    nearest: bool,
    /// A raster of the cost of each unit of length. Nodata is a barrier. The output is on its grid.
    cost: Option<InputBand>,
    #[arg(flatten)]
    destinations: Destinations,
}

#[output]
pub struct Distances {
    #[field(flatten)]
    produced: Produced,
    /// The unit of the distances; null for costs.
    unit: Option<LengthUnit>,
    /// How many features or cells are sources.
    source_count: u64,
    /// The cheapest paths, if they were asked for.
    paths: Option<paths::Traced>,
}

struct Job {
    sources: Sources,
    cost: Option<Channel>,
    grid: Grid,
    crs: Crs,
    canvas: Canvas,
}

impl Tool for RasterDistance {
    const INDEX_LINE: Option<&str> = Some("(sources, like or resolution, cost): distance, least-cost paths");
    const DOMAINS: &[&str] = &["crs_datum", "quantity"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Distances;

    fn plan(&self) -> Result<Plan> {
        let Job { sources, cost, .. } = self.prepare()?;
        self.destinations.prepare(cost.as_ref())?;
        let mut plan = Plan::new();
        if let Some(cost) = &cost {
            let quantity = cost.quantity()?;
            let fault = quantity
                .check(Operation::Weigh)
                .filter(|_| quantity.kind != Kind::Mask)
                .map(|fault| Fault::new(&fault.code, fault.message));
            let fault = fault.map(|fault| fault.better("raster_calc first", "gives each class or value its cost"));
            plan = plan.unless("cost", fault, [cost.dataset.clone()]);
        }
        match (&sources, &cost) {
            (Sources::Features { dataset, layer, .. }, Some(cost)) => {
                Ok(Reconciler::onto_raster(dataset, layer, cost)?.plan(plan))
            }
            (Sources::Features { dataset, layer, .. }, None) => self.grid.plan(plan, dataset, layer),
            (Sources::Cells { .. }, _) => Ok(plan),
        }
    }

    fn run(&self) -> Result<Distances> {
        let (Job { sources, cost, grid, crs, canvas }, unit) = (self.prepare()?, self.unit.unwrap_or_default());
        let cells = GroundGrid::new(grid, Ground::of(&crs))?;
        let furthest = self
            .max_distance
            .map(|length| LengthUnit::M.positive("max_distance", length))
            .transpose()?
            .unwrap_or(f64::INFINITY);
        call::begin_step("Reading the sources", 0.2);
        let (found, sites) = sources.find(grid, &crs, &cells, cost.is_some())?;
        let blocks = found.input_to(Blocks::new(grid.size));
        let Some(cost) = &cost else {
            call::cite(
                "Kanungo, T., Mount, D. M., Netanyahu, N. S., Piatko, C. D., Silverman, R. and Wu, A. Y. (2002). An efficient k-means clustering algorithm: analysis and implementation. IEEE Transactions on Pattern Analysis and Machine Intelligence 24(7).",
            );
            call::begin_step("Measuring", 0.98);
            let kernel = nearest::Nearest {
                grid: cells,
                sites,
                marks: found.marks.clone(),
                per_metre: unit.metres().recip(),
                furthest,
            };
            let produced = blocks.paint(&kernel, &canvas, drop)?;
            return Ok(Distances { produced, unit: Some(unit), source_count: found.count, paths: None });
        };
        cost.require_no_fill(|_| false)?;
        call::cite("Dijkstra, E. W. (1959). A note on two problems in connexion with graphs. Numerische Mathematik 1.");
        call::begin_step("Spreading", 0.85);
        let (surface, source_count) =
            cost::Surface::spread(cells, blocks.input(cost), &found.marks, unit, furthest, self.nearest)?;
        call::begin_step("Writing", 0.98);
        let produced = Blocks::new(grid.size).paint(&cost::Totals(surface.clone()), &canvas, drop)?;
        let paths = self.destinations.prepare(Some(cost))?.map(|paths| paths.trace(&surface)).transpose()?;
        Ok(Distances { produced, unit: None, source_count, paths })
    }
}

impl RasterDistance {
    fn prepare(&self) -> Result<Job> {
        let (sources, unit) = (self.from.open(self.nearest)?, self.unit.unwrap_or_default());
        let cost = self.cost.as_ref().map(|cost| cost.dataset().channel(cost.band)).transpose()?;
        let (grid, crs) = match (&cost, &sources) {
            (Some(cost), _) => {
                self.grid
                    .like
                    .iter()
                    .try_for_each(|like| like.dataset().channel(Some(1))?.require_fixed_grid_of(cost))?;
                if self.grid.resolution.is_some() {
                    bail_argument!("With cost, the output is on its grid. Leave out resolution.");
                }
                (cost.grid, GroundGrid::crs_of(cost)?.horizontal()?)
            }
            (None, Sources::Cells { channel, .. }) if !self.grid.is_given() => {
                (channel.grid, GroundGrid::crs_of(channel)?.horizontal()?)
            }
            (None, _) => {
                let (crs, bounds, margin) =
                    (sources.crs()?, self.grid.resolution.map(|_| sources.bounds()).transpose()?, self.max_distance);
                let bounds = bounds.unwrap_or(Bounds::new(0.0, 0.0, 0.0, 0.0));
                let usual = (MARGIN * bounds.width().max(bounds.height()) * crs.metres_per_unit())
                    .max(LEAST_MARGIN * self.grid.resolution.unwrap_or(0.0) * unit.metres());
                self.grid.grid(&crs, &bounds, margin.map_or(usual, |length| length * unit.metres()), unit)?
            }
        };
        let first = match cost {
            Some(_) => Quantity::derived(Kind::Measure, "it is the cost of the cheapest path").with_role("cost"),
            None => Quantity::derived(Kind::Measure, "it is a distance on the ground")
                .in_unit(Some(spelled(unit)))
                .with_role("distance"),
        };
        // Ids and values may need more digits than distances do.
        let canvas = self.target.canvas_on(
            grid,
            Some(&crs),
            1 + u32::from(self.nearest),
            if self.nearest { "float64" } else { "float32" },
        )?;
        canvas.layout.set_label(
            1,
            first.role.as_deref().unwrap_or_default(),
            first.unit.as_deref().unwrap_or_default(),
        );
        let second = self
            .nearest
            .then(|| sources.quantity())
            .transpose()?
            .inspect(|_| canvas.layout.set_label(2, "nearest", ""));
        Ok(Job { sources, cost, grid, crs, canvas: canvas.holding([first].into_iter().chain(second)) })
    }
}
