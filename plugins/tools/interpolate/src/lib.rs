//! `points_interpolate`.

mod kriging;
mod samples;
mod surface;
mod triangles;
mod validation;
mod variogram;

use geowarrant_kit::facts::Trial;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{GridChoice, Ground, GroundGrid, Points};

use samples::Samples;
use surface::{Estimator, Surface};
use variogram::{Model, Variogram};

plugin! { name: "interpolate", tools: [PointsInterpolate] }

/// Up to here kriging uses every point for every cell.
const ALL_POINTS: usize = 500;

/// Estimate a surface from values at points, by their distances on the ground. The result has the errors of cross-validation.
#[input]
struct PointsInterpolate {
    #[arg(flatten)]
    source: VectorSource,
    /// The numeric field to interpolate.
    field: String,
    /// idw weighs by inverse distance, linear spans triangles, kriging is ordinary kriging, and nearest suits classes.
    method: Method,
    #[arg(flatten)]
    grid: GridChoice,
    #[arg(flatten)]
    target: RasterTarget,
    /// The unit of resolution and of the variogram's range. Default m.
    unit: Option<LengthUnit>,
    /// For idw, the power of the distance. Default 2.
    #[arg(range = 0..=12)]
    power: Option<f64>,
    /// How many of the nearest points each cell uses. Default: all of up to 500, and otherwise 12 for idw or 32 for kriging.
    #[arg(range = 1..=2000)]
    neighbours: Option<usize>,
    /// For kriging. Default: the spherical or exponential model that fits best.
    variogram: Option<GivenVariogram>,
    /// For kriging: whether its variance is a second band. Default true.
    variance: Option<bool>,
    /// Whether cells beyond the points' hull get values. Default true; linear never gives them any.
    extrapolate: Option<bool>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Idw,
    Linear,
    Kriging,
    Nearest,
}

/// A model alone is fitted.
#[input]
struct GivenVariogram {
    /// The form of the curve, as PyKrige defines it.
    model: Model,
    /// The variance far from a point, with the nugget.
    sill: Option<f64>,
    /// In unit: where it reaches the sill, or 95% of it.
    range: Option<f64>,
    /// The variance at no distance. Default 0, with a sill and range.
    nugget: Option<f64>,
}

#[output]
struct Interpolated {
    #[field(flatten)]
    produced: Produced,
    /// The method used.
    method: Method,
    /// How many places have a value.
    point_count: usize,
    /// How many of them each cell uses; null for linear.
    neighbours: Option<usize>,
    /// The variogram that kriging used.
    variogram: Option<Variogram>,
    /// This method's errors, and then its rivals'. Empty for classes, or too few points.
    cross_validation: Vec<Trial>,
}

struct Job {
    dataset: Dataset,
    layer: Layer,
    quantity: Quantity,
    samples: Samples,
    grid: GroundGrid,
    canvas: Canvas,
    estimator: Estimator,
    trials: Vec<Trial>,
}

impl Tool for PointsInterpolate {
    const INDEX_LINE: Option<&str> = Some("(uri, field, method: idw|linear|kriging, like or resolution): a surface");
    const DOMAINS: &[&str] = &["crs_datum", "interpolation"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Interpolated;

    fn plan(&self) -> Result<Plan> {
        let Job { dataset, layer, quantity, samples, grid, trials, .. } = self.prepare()?;
        let of_kind = quantity
            .check(Operation::Interpolate)
            .filter(|_| self.method != Method::Nearest && quantity.kind != Kind::Mask);
        let of_kind = of_kind.map(|mut fault| {
            fault.better.retain(|(method, _)| method != "mode");
            fault
        });
        let faults = of_kind.into_iter().chain(Fields::of(&layer)?.fill_fault(&self.field)?).collect();
        let outside = triangles::share_outside(&samples, &grid)?;
        if outside == 1.0 && samples.lie_far_from(&grid)? {
            bail!(
                "outside_extent",
                "The points of {} lie far from the output's grid. Check like, and the points' CRS.",
                dataset.name
            );
        }
        let extrapolated = Some(outside).filter(|_| self.extrapolates());
        let facts = facts::Interpolation { trials, extrapolated, remedy: "extrapolate: false".to_owned(), faults };
        self.grid.plan(
            Plan::new().decide("interpolation", json!({"method": self.method}), &dataset).with_all(facts),
            &dataset,
            &layer,
        )
    }

    fn run(&self) -> Result<Interpolated> {
        call::begin_step("Reading", 0.1);
        let Job { samples, grid, canvas, estimator, trials, .. } = self.prepare()?;
        call::cite(match self.method {
            Method::Idw => {
                "Shepard, D. (1968). A two-dimensional interpolation function for irregularly-spaced data. Proceedings of the 23rd ACM National Conference."
            }
            Method::Linear => {
                "Delaunay, B. (1934). Sur la sphère vide. Bulletin de l'Académie des Sciences de l'URSS 6."
            }
            Method::Kriging => "Cressie, N. (1993). Statistics for Spatial Data. Wiley.",
            Method::Nearest => {
                "Thiessen, A. H. (1911). Precipitation averages for large areas. Monthly Weather Review 39(7)."
            }
        });
        call::begin_step("Estimating", 0.98);
        let (size, point_count) = (Size { width: grid.size[0], height: grid.size[1] }, samples.all.len());
        let surface = Surface::new(grid, samples, estimator, self.extrapolates());
        let mut painting = canvas.begin()?;
        // Small blocks keep every core busy where a cell takes long.
        let side = if size.cells() < 1 << 21 { 128 } else { 512 };
        let blocks = size.cover(Size { width: side, height: side }).into_iter().map(|window| (window, ()));
        painting.paint_windows(0..1 + usize::from(self.has_variance()), &Blocks::new(size), &surface, blocks, drop)?;
        let variogram = if let Estimator::Kriging { variogram, .. } = estimator { Some(variogram) } else { None };
        Ok(Interpolated {
            produced: painting.finish()?,
            method: self.method,
            point_count,
            neighbours: estimator.neighbours(),
            variogram,
            cross_validation: trials,
        })
    }
}

impl PointsInterpolate {
    fn extrapolates(&self) -> bool {
        self.method != Method::Linear && self.extrapolate != Some(false)
    }

    fn has_variance(&self) -> bool {
        self.method == Method::Kriging && self.variance != Some(false)
    }

    /// An argument that is ignored would leave the caller believing in it.
    fn check_arguments(&self) -> Result<()> {
        let unused = [
            ("power", self.power.is_some() && self.method != Method::Idw),
            ("variogram", self.variogram.is_some() && self.method != Method::Kriging),
            ("variance", self.variance == Some(true) && self.method != Method::Kriging),
            ("neighbours", self.neighbours.is_some() && matches!(self.method, Method::Linear | Method::Nearest)),
            ("extrapolate", self.extrapolate == Some(true) && self.method == Method::Linear),
        ];
        unused
            .iter()
            .find(|(_, is_unused)| *is_unused)
            .map_or(Ok(()), |(name, _)| Err(err_argument!("{} takes no {name}. Leave it out.", spelled(self.method))))
    }

    fn prepare(&self) -> Result<Job> {
        self.check_arguments()?;
        let dataset = self.source.dataset();
        let layer = dataset.layer()?.spatial()?;
        let (field, quantity) = (layer.field(&self.field)?, layer.quantity(&self.field)?);
        let points = Points::read(&dataset, &layer, &[&field], None)?;
        points.require_single()?;
        let (grid, crs) = self.grid.grid(&points.crs, &points.bounds, 0.0, self.unit.unwrap_or_default())?;

        // In another CRS, the points may reach beyond where the map is true.
        let ground = if crs.text() == points.crs.text() {
            Ground::or_true_map(&crs, &grid.bounds().union(points.bounds))
        } else {
            Ground::of(&crs)
        };
        let are_numbers = quantity.check(Operation::Interpolate).is_none() || quantity.kind == Kind::Mask;
        let samples = Samples::new(&points, &ground, are_numbers)?;
        let estimator = self.estimator(self.method, &samples)?;
        let rivals = [Method::Idw, Method::Linear, Method::Kriging].into_iter().filter(|rival| *rival != self.method);
        let rivals = rivals.filter_map(|rival| Some((rival, self.estimator(rival, &samples).ok()?)));
        let tried = Vec::from_iter(
            [(self.method, estimator)].into_iter().chain(rivals).map(|(method, own)| (spelled(method), own)),
        );
        let trials = if are_numbers { validation::leave_one_out(&samples, &tried) } else { Vec::new() };
        let is_wide = samples.all.iter().any(|sample| sample.value.abs() > 16e6) && self.method == Method::Nearest;
        let canvas = self.target.canvas_on(
            grid,
            Some(&crs),
            1 + u32::from(self.has_variance()),
            if is_wide { "float64" } else { "float32" },
        )?;
        let made =
            if self.method == Method::Nearest { quantity.clone() } else { quantity.after(Operation::Interpolate) };
        let made = if made.kind == Kind::Amount { made.copied(Copied::Cells, &layer.name()) } else { made };
        canvas.layout.set_label(1, &field.name, made.unit.as_deref().unwrap_or_default());
        let variance = self
            .has_variance()
            .then(|| Quantity::derived(Kind::Measure, "it is a kriging variance").with_role("spread"));
        variance.iter().for_each(|_| canvas.layout.set_label(2, "variance", ""));
        let canvas = canvas.holding([made].into_iter().chain(variance));
        Ok(Job { dataset, layer, quantity, samples, grid: GroundGrid::new(grid, ground)?, canvas, estimator, trials })
    }

    /// A rival has its defaults.
    fn estimator(&self, method: Method, samples: &Samples) -> Result<Estimator> {
        let count = samples.all.len();
        let chosen = self.neighbours.filter(|_| method == self.method);
        let neighbours = |usual: usize| chosen.unwrap_or(if count <= ALL_POINTS { count } else { usual }).min(count);
        Ok(match method {
            Method::Nearest => Estimator::Idw { neighbours: 1, power: 2.0 },
            Method::Idw => Estimator::Idw { neighbours: neighbours(12), power: self.power.unwrap_or(2.0) },
            Method::Linear if !samples.span_an_area() => {
                bail!("no_data", "Triangles need three points that are not in line. Use idw.")
            }
            Method::Linear => Estimator::Linear,
            Method::Kriging => Estimator::Kriging { neighbours: neighbours(32), variogram: self.variogram(samples)? },
        })
    }

    fn variogram(&self, samples: &Samples) -> Result<Variogram> {
        match self.variogram {
            None => Variogram::fit(samples, &[Model::Spherical, Model::Exponential]),
            Some(GivenVariogram { model, sill: None, range: None, nugget: None }) => Variogram::fit(samples, &[model]),
            Some(GivenVariogram { model, sill: Some(sill), range: Some(range), nugget })
                if sill > 0.0 && (0.0..=sill).contains(&nugget.unwrap_or(0.0)) =>
            {
                Ok(Variogram {
                    model,
                    sill,
                    range_m: self.unit.unwrap_or_default().positive("range", range)?,
                    nugget: nugget.unwrap_or(0.0),
                })
            }
            Some(_) => bail_argument!(
                "Give the variogram a model alone, or also a sill above 0, a range, and any nugget from 0 to the sill."
            ),
        }
    }
}
