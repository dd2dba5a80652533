//! `spatial_autocorrelation`.

mod contiguity;
mod counts;
mod global;
mod local;

use std::collections::BTreeMap;

use geowarrant_kit::Moments;
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Points};
use geowarrant_kit::vector::{Added, Annotated};

use crate::neighbours::{Neighbours, by_count, by_distance};
use local::{Correction, Local};

const LEAST_FEATURES: usize = 4;

/// Whether near features have like values: Moran's I for the whole layer, or for each feature local Moran or Getis-Ord Gi*
/// (hot spots). p-values come from seeded permutations, and local ones are corrected for the many tests.
#[input]
pub struct SpatialAutocorrelation {
    #[arg(flatten)]
    source: VectorSource,
    /// The numeric field to test. Features where it is null are left out.
    field: String,
    /// A field to divide it by, such as the population, so that a rate is tested.
    base: Option<String>,
    /// What to compute. The local ones write their columns to output.
    statistic: Test,
    /// Polygons that share an edge (rook) or a point (queen), or centroids within a distance or among the k nearest.
    neighbours: Rule,
    /// For neighbours by distance: how far, in unit.
    distance: Option<f64>,
    /// The unit of distance. Default m.
    unit: Option<LengthUnit>,
    /// For the nearest neighbours: how many. Default 8.
    #[arg(range = 1..=1000)]
    k: Option<usize>,
    /// How many shuffles. Default 999, and for local tests enough for the correction.
    #[arg(range = 19..=999_999)]
    permutations: Option<u32>,
    /// The same seed gives the same p-values.
    #[arg(default)]
    seed: u64,
    /// How local p-values are corrected. Default fdr, by Benjamini and Hochberg.
    correction: Option<Correction>,
    /// The corrected p at or under which a feature is significant.
    #[arg(range = 0..=1, default = 0.05)]
    alpha: f64,
    /// The file to write the features to, with a local statistic, p, p_adjusted and cluster.
    output: Option<OutputVector>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Test {
    Moran,
    LocalMoran,
    GiStar,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Rook,
    Queen,
    Distance,
    Nearest,
}

#[output]
pub struct Tested {
    /// What was computed.
    statistic: Test,
    /// Moran's I of the whole layer, with each feature's weights adding up to 1.
    value: f64,
    /// The statistic's mean where there is no pattern.
    expected: f64,
    /// Its standard score, if the values are normal.
    z: Option<f64>,
    /// For moran: the share of shuffles at least as extreme on the same side, as PySAL's p_sim.
    p: Option<f64>,
    /// The two-sided p of z.
    p_normal: Option<f64>,
    /// How many shuffles were made.
    permutations: u32,
    /// How many features were tested.
    count: usize,
    /// The mean number of their neighbours.
    mean_neighbours: f64,
    /// How many have none.
    island_count: usize,
    /// For a local statistic: how many features each kind of cluster has, after the correction.
    #[field(omit_if_empty)]
    clusters: Option<BTreeMap<&'static str, usize>>,
    /// The file written.
    output: Option<OutputRef>,
    /// What it holds.
    written: Option<Written>,
}

struct Job {
    layer: Layer,
    /// Of the features that are tested: their places in the layer, and their values less the mean.
    tested: Vec<u32>,
    deviations: Vec<f64>,
    neighbours: Neighbours,
    facts: facts::Neighbourhood,
}

impl Tool for SpatialAutocorrelation {
    const INDEX_LINE: Option<&str> = Some("(uri, field, statistic: moran|local_moran|gi_star, neighbours): hot spots");
    const DOMAINS: &[&str] = &["neighbourhood", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Tested;

    fn plan(&self) -> Result<Plan> {
        let Job { layer, mut facts, .. } = self.prepare()?;
        self.output.iter().try_for_each(|output| Annotated::new(&layer, output, &self.columns()).map(drop))?;
        let (fields, dataset) = (Fields::of(&layer)?, self.source.dataset());
        let quantity = fields.quantity(&self.field)?;
        let of_kind = quantity.check(Operation::Spread).map(|fault| {
            Fault::new(&fault.code, fault.message).better("a field of measures or rates", "has a mean to vary about")
        });
        if self.base.is_none() {
            facts.follows = counts::followed(&layer, &fields, &quantity)?;
        }
        let plan = Plan::new().unless(
            "autocorrelation",
            of_kind.into_iter().chain(fields.fill_fault(&self.field)?),
            [dataset.clone()],
        );
        Ok(plan.within(&spelled(self.neighbours), facts, dataset))
    }

    fn run(&self) -> Result<Tested> {
        call::begin_step("Finding neighbours", 0.4);
        let Job { layer, tested, deviations, neighbours, facts } = self.prepare()?;
        call::cite(match self.statistic {
            Test::Moran => "Moran, P. A. P. (1950). Notes on continuous stochastic phenomena. Biometrika 37(1/2).",
            Test::LocalMoran => {
                "Anselin, L. (1995). Local indicators of spatial association: LISA. Geographical Analysis 27(2)."
            }
            Test::GiStar => {
                "Ord, J. K. and Getis, A. (1995). Local spatial autocorrelation statistics: distributional issues and an application. Geographical Analysis 27(4)."
            }
        });
        let (count, whole) = (tested.len(), global::Moran { neighbours, deviations });
        let (value, expected) = (whole.value(), -1.0 / (count - 1) as f64);
        let z = Some((value - expected) / whole.variance().sqrt()).filter(|z| z.is_finite());
        let mut result = Tested {
            statistic: self.statistic,
            value,
            expected,
            z,
            p: None,
            p_normal: z.map(|z| libm::erfc(z.abs() / std::f64::consts::SQRT_2)),
            permutations: self.permutations.unwrap_or(999),
            count,
            mean_neighbours: whole.neighbours.all().map(<[u32]>::len).sum::<usize>() as f64 / count as f64,
            island_count: facts.islands.map_or(0, |[islands, _]| islands),
            clusters: None,
            output: None,
            written: None,
        };
        call::begin_step("Shuffling", 0.7);
        if self.statistic == Test::Moran {
            return Ok(Tested { p: Some(whole.p(result.permutations, self.seed)?), ..result });
        }
        result.permutations = self.permutations.unwrap_or_else(|| local::enough_permutations(&whole.neighbours));
        let locals = local::test(
            &whole,
            self.statistic == Test::GiStar,
            result.permutations,
            self.seed,
            self.correction.unwrap_or_default(),
        );
        let clusters = result.clusters.insert(BTreeMap::new());
        locals.iter().flatten().for_each(|own| *clusters.entry(own.cluster(self.alpha)).or_default() += 1);
        if let Some(output) = &self.output {
            call::begin_step("Writing", 1.0);
            let row = |feature: usize| match tested
                .binary_search(&(feature as u32))
                .ok()
                .and_then(|place| locals[place].as_ref())
            {
                Some(own @ Local { value, p, adjusted, .. }) => {
                    vec![json!(value), json!(p), json!(adjusted), own.cluster(self.alpha).into()]
                }
                None => vec![Value::Null; 4],
            };
            result.written = Some(Annotated::new(&layer, output, &self.columns())?.write(row)?);
            result.output = Some(OutputRef::new(output.name(), json!({})));
        }
        Ok(result)
    }
}

impl SpatialAutocorrelation {
    fn columns(&self) -> [Added; 4] {
        let score = |name: &str| {
            (
                Field::new(name, "float64"),
                Some(Quantity::derived(Kind::Score, "it comes from a test of autocorrelation")),
            )
        };
        [score(&spelled(self.statistic)), score("p"), score("p_adjusted"), (Field::new("cluster", "text"), None)]
    }

    fn prepare(&self) -> Result<Job> {
        if self.statistic == Test::Moran && (self.output.is_some() || self.correction.is_some()) {
            bail_argument!(
                "moran is one number, so it takes no output or correction. For each feature's, use local_moran."
            );
        } else if self.distance.is_some() != (self.neighbours == Rule::Distance)
            || (self.k.is_some() && self.neighbours != Rule::Nearest)
        {
            bail_argument!(
                "distance goes with neighbours: distance, and k with neighbours: nearest. Give the one that fits."
            );
        }
        let dataset = self.source.dataset();
        let layer = dataset.layer()?.spatial()?;
        let fields =
            [&self.field].into_iter().chain(&self.base).map(|name| layer.field(name)).collect::<Result<Vec<_>>>()?;
        let (mut outlines, mut facts) = (None, facts::Neighbourhood::default());
        let (points, columns) = if matches!(self.neighbours, Rule::Rook | Rule::Queen) {
            (None, outlines.insert(contiguity::Outlines::default()).read(&dataset, &layer, &fields)?)
        } else {
            let mut points = Points::read(&dataset, &layer, &Vec::from_iter(&fields), None)?;
            let mut columns = std::mem::take(&mut points.columns);
            columns[0].iter_mut().zip(&points.places).for_each(|(value, place)| *value += 0.0 * place.x);
            (Some(points), columns)
        };
        let value = |feature: usize| columns[0][feature] / columns.get(1).map_or(1.0, |bases| bases[feature]);
        let tested = indices_where(0..columns[0].len(), |feature| value(feature).is_finite());
        let values = Vec::from_iter(tested.iter().map(|feature| value(*feature as usize)));
        // Rates that are all one share differ by rounding.
        if values.len() < LEAST_FEATURES
            || values.iter().all(|value| (value - values[0]).abs() <= 1e-12 * values[0].abs())
        {
            bail!(
                "no_data",
                "A test needs {LEAST_FEATURES} features with a geometry, and values that differ. Choose another field."
            );
        } else if values.len() < columns[0].len() {
            warning!(
                "null_values",
                "{} feature(s) have no geometry, no value or a base of 0, and were left out.",
                columns[0].len() - values.len()
            );
        }
        let pairs = match (points, outlines) {
            (Some(points), _) => self.by_centroids(&points, &tested, &mut facts)?,
            (_, outlines) => outlines.unwrap_or_default().pairs(self.neighbours == Rule::Queen, &tested)?,
        };
        let (neighbours, mean) = (Neighbours::of_pairs(tested.len(), &pairs), Moments::of(&values).mean);
        let islands = neighbours.all().filter(|own| own.is_empty()).count();
        if islands == tested.len() {
            bail!(
                "no_data",
                "No feature has a neighbour. Use neighbours: nearest, or a longer distance; it is in metres unless you pass unit."
            );
        }
        facts.islands = Some([islands, tested.len()]);
        Ok(Job { layer, tested, deviations: values.iter().map(|value| value - mean).collect(), neighbours, facts })
    }

    fn by_centroids(&self, points: &Points, tested: &[u32], facts: &mut facts::Neighbourhood) -> Result<Vec<[u32; 2]>> {
        let (ground, count) = (points.ground(), self.k.unwrap_or(8));
        let all = points.positions(&ground)?;
        let positions = Vec::from_iter(tested.iter().map(|feature| all[*feature as usize]));

        let Some(distance) = self.distance else {
            if count + 1 >= tested.len() {
                bail_argument!(
                    "With {count} neighbours, each of the {} features is near every other. Pass a smaller k.",
                    tested.len()
                );
            }
            return by_count(&positions, count);
        };
        let metres = self.unit.unwrap_or_default().positive("distance", distance)?;
        (facts.radius, facts.span) =
            (Some(metres), Ball::round(positions.iter().copied()).map(|ball| 1.5 * ball.radius));
        by_distance(&positions, &ground, metres)
    }
}
