//! `points_density`.

mod mesh;
mod spreading;

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, GridChoice, Ground, GroundGrid, Points};

use crate::sites::{Gathering, Site};
use spreading::{Shape, Spreading};

/// The gate looks at so many.
const SAMPLE: u32 = 4000;

/// Kernel density of points per km² on the ground, optionally weighted.
#[input]
pub struct PointsDensity {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    grid: GridChoice,
    #[arg(flatten)]
    target: RasterTarget,
    /// In unit: a Gaussian's standard deviation, or the radius of a quartic kernel. Default: by Scott's rule.
    bandwidth: Option<f64>,
    /// The unit of bandwidth and resolution. Default m.
    unit: Option<LengthUnit>,
    /// The kernel's shape. quartic is that of QGIS and ArcGIS. Default gaussian.
    kernel: Option<Shape>,
    /// A numeric field to weigh each point by, such as people.
    field: Option<String>,
}

#[output]
pub struct Density {
    #[field(flatten)]
    produced: Produced,
    /// The bandwidth used, in metres.
    bandwidth_m: f64,
    /// How many points count.
    point_count: usize,
    /// The sum of their weights.
    total: f64,
}

struct Job {
    dataset: Dataset,
    layer: Layer,
    weights: Option<Quantity>,
    points: Points,
    bandwidth: f64,
    /// Of the points, in metres.
    span: f64,
    grid: GroundGrid,
    canvas: Canvas,
}

impl Tool for PointsDensity {
    const INDEX_LINE: Option<&str> = Some("(uri, like or resolution, bandwidth): heat map");
    const DOMAINS: &[&str] = &["crs_datum", "neighbourhood", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Density;

    fn plan(&self) -> Result<Plan> {
        let Job { dataset, layer, weights, bandwidth, span, grid, .. } = self.prepare(Some(SAMPLE))?;
        let fill = self.field.as_ref().map(|field| Fields::of(&layer)?.fill_fault(field)).transpose()?.flatten();
        let faults = weights.and_then(|own| own.check(Operation::Total)).into_iter().chain(fill);
        let least = grid.cell[0].max(grid.cell[1]) * if self.kernel == Some(Shape::Quartic) { 1.5 } else { 1.0 };
        let (least_radius, span) =
            (Some(least), Some(span.max(grid.span() * f64::from(self.grid.like.is_some()))).filter(|span| *span > 0.0));
        let facts = facts::Neighbourhood {
            radius: Some(bandwidth),
            least_radius,
            is_of_cells: true,
            span,
            ..Default::default()
        };
        let plan = Plan::new().unless("density", faults, [dataset.clone()]).within(
            &format!("bandwidth {} m", rounded(bandwidth)),
            facts,
            &dataset,
        );
        self.grid.plan(plan, &dataset, &layer)
    }

    fn run(&self) -> Result<Density> {
        call::begin_step("Reading", 0.3);
        let Job { points, bandwidth, grid, canvas, .. } = self.prepare(None)?;
        call::cite("Silverman, B. W. (1986). Density Estimation for Statistics and Data Analysis. Chapman and Hall.");
        let weight = |point: usize| points.columns.first().map_or(1.0, |weights| weights[point]);
        let (mut gathering, mut point_count, mut total) = (Gathering::default(), 0, 0.0);
        for (point, position) in points
            .positions(&grid.ground)?
            .into_iter()
            .enumerate()
            .filter(|(point, at)| !(at[0] + weight(*point)).is_nan())
        {
            (point_count, total) = (point_count + 1, total + weight(point));
            gathering.add([Site::point(position, weight(point))])?;
        }
        if point_count < points.places.len() {
            warning!(
                "null_values",
                "{} feature(s) have no geometry or no weight, and do not count.",
                points.places.len() - point_count
            );
        }
        drop(points);
        call::begin_step("Spreading", 0.98);
        let size = Size { width: grid.size[0], height: grid.size[1] };
        let kernel = Spreading { grid, sites: gathering.finish()?, shape: self.kernel.unwrap_or_default(), bandwidth };
        let produced = Blocks::new(size).paint(&kernel, &canvas, drop)?;
        if produced.max == Some(0.0) && produced.min == Some(0.0) && total != 0.0 {
            bail!(
                "outside_extent",
                "No point of {} lies near the output's grid. Check like, and the points' CRS.",
                self.source.uri
            );
        }
        Ok(Density { produced, bandwidth_m: bandwidth, point_count, total })
    }
}

impl PointsDensity {
    fn prepare(&self, sample: Option<u32>) -> Result<Job> {
        let (dataset, unit, shape) =
            (self.source.dataset(), self.unit.unwrap_or_default(), self.kernel.unwrap_or_default());
        let layer = dataset.layer()?.spatial()?;
        let field = self.field.as_ref().map(|name| layer.field(name)).transpose()?;
        let weights = field.as_ref().map(|field| layer.quantity(&field.name)).transpose()?;
        let points = Points::read(&dataset, &layer, &Vec::from_iter(&field), sample)?;
        points.require_single()?;
        let ground = points.ground();
        let span =
            2.0 * Ball::round(ground.positions(&points.bounds.lattice(2))?.into_iter()).map_or(0.0, |ball| ball.radius);
        let bandwidth = match self.bandwidth {
            Some(length) => unit.positive("bandwidth", length)?,
            None => scott(&points, &ground, layer.feature_count()?)? * shape.per_deviation(),
        };
        let (grid, crs) = self.grid.grid(&points.crs, &points.bounds, shape.margin() * bandwidth, unit)?;
        let counted = weights.as_ref().and_then(|own| own.unit.clone()).unwrap_or_else(|| "count".to_owned());
        let made = Quantity::derived(Kind::Density, "it is a kernel density").in_unit(Some(format!("{counted}/km2")));
        let canvas = self.target.canvas_on(grid, Some(&crs), 1, "float32")?;
        canvas.layout.set_label(1, "density", made.unit.as_deref().unwrap_or_default());
        let grid = GroundGrid::new(grid, Ground::or_true_map(&crs, &grid.bounds()))?;
        Ok(Job { dataset, layer, weights, points, bandwidth, span, grid, canvas: canvas.holding([made]) })
    }
}

/// The points' deviation along an axis, times their count to the power of -1/6 (Scott 1992).
fn scott(points: &Points, ground: &Ground, count: u64) -> Result<f64> {
    let positions = points.positions(ground)?;
    let variance = |axis: usize| {
        Moments::of(&Vec::from_iter(positions.iter().map(|own| own[axis]).filter(|at| !at.is_nan())))
            .sample_std()
            .powi(2)
    };
    let bandwidth = ((0..3).map(variance).sum::<f64>() / 2.0).sqrt() * (count as f64).powf(-1.0 / 6.0);
    Some(bandwidth)
        .filter(|own| *own > 1e-3)
        .ok_or_else(|| err_argument!("The points lie in one place, so no rule gives a bandwidth. Pass one."))
}
