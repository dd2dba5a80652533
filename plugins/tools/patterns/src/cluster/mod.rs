//! `vector_cluster`.

mod dbscan;
mod kmeans;

use geowarrant_kit::prelude::*;
use geowarrant_kit::space::{Ball, Points, Position, chord};
use geowarrant_kit::vector::{Added, Annotated};

use crate::neighbours::Within;

/// The gate looks for the nearest other point of so many.
const PROBES: usize = 20;
const LISTED: usize = 50;

/// Group features by place, and write each with its cluster's number, from 0. Noise has none.
#[input]
pub struct VectorCluster {
    #[arg(flatten)]
    source: VectorSource,
    #[arg(flatten)]
    target: VectorTarget,
    /// dbscan finds dense groups, kmeans makes k groups of centroids, and touching joins shapes that meet.
    method: Method,
    /// For dbscan, how near a neighbour is, in unit. For touching, a gap to bridge.
    distance: Option<f64>,
    /// The unit of distance. Default m.
    unit: Option<LengthUnit>,
    /// For dbscan: how many features within distance, with itself, make one a core. Default 5.
    #[arg(range = 1..)]
    min_points: Option<usize>,
    /// For kmeans, how many clusters.
    #[arg(range = 1..=10_000)]
    k: Option<usize>,
    /// For kmeans: the same seed gives the same clusters.
    #[arg(default)]
    seed: u64,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Method {
    Dbscan,
    Kmeans,
    Touching,
}

#[output]
pub struct Clustered {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// How many clusters there are.
    cluster_count: usize,
    /// How many features are in none.
    noise_count: usize,
    /// How many features each of the first 50 has.
    sizes: Vec<usize>,
    /// For kmeans, the sum of the squared distances to the clusters' means, in m².
    inertia: Option<f64>,
}

impl Tool for VectorCluster {
    const INDEX_LINE: Option<&str> = Some("(uri, output, method: dbscan|kmeans|touching): clusters");
    const DOMAINS: &[&str] = &["neighbourhood"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Clustered;

    fn plan(&self) -> Result<Plan> {
        let (dataset, layer, metres) = self.prepare()?;
        Annotated::new(&layer, &self.target.output, &columns())?;
        let Some(radius) = metres else { return Ok(Plan::new()) };
        let points = Points::read(&dataset, &layer, &[], None)?;
        let positions = Vec::from_iter(points.positions(&points.ground())?.into_iter().filter(|own| !own[0].is_nan()));
        let nearest = |own: usize| {
            positions
                .iter()
                .enumerate()
                .filter(|(other, _)| *other != own)
                .map(|(_, other)| chord(positions[own], *other))
                .fold(f64::INFINITY, f64::min)
        };
        let probes = (0..positions.len()).step_by(positions.len().div_ceil(PROBES));
        let least_radius = probes
            .map(nearest)
            .reduce(f64::min)
            .filter(|least| least.is_finite() && points.dimension_of_shapes.is_none() && self.method == Method::Dbscan);
        // Far below what the probes found, since the clusters may lie elsewhere.
        let least_radius = least_radius.filter(|least| radius < least / 10.0);
        let span = Ball::round(positions.iter().copied()).map(|ball| 1.5 * ball.radius).filter(|span| *span > 0.0);
        Ok(Plan::new().within(
            &format!("radius {radius} m"),
            facts::Neighbourhood { radius: Some(radius), least_radius, span, ..Default::default() },
            dataset,
        ))
    }

    fn run(&self) -> Result<Clustered> {
        let ((dataset, layer, metres), mut inertia) = (self.prepare()?, None);
        call::begin_step("Clustering", 0.6);
        let least = self.min_points.unwrap_or(5);
        let labels = match (self.method, self.k, metres) {
            (Method::Kmeans, Some(k), _) => {
                call::cite(
                    "Arthur, D. and Vassilvitskii, S. (2007). k-means++: the advantages of careful seeding. Proceedings of the 18th ACM-SIAM Symposium on Discrete Algorithms.",
                );
                let points = Points::read(&dataset, &layer, &[], None)?;
                let (labels, squares) = kmeans::cluster(&points.positions(&points.ground())?, k, self.seed)?;
                inertia = Some(squares);
                labels
            }
            (Method::Dbscan, _, Some(metres)) => {
                call::cite(
                    "Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for discovering clusters in large spatial databases with noise. Proceedings of KDD-96.",
                );
                let points = Points::read(&dataset, &layer, &[], None)?;
                if points.dimension_of_shapes.is_some() {
                    dbscan::of_shapes(&dataset, &layer, Some(metres), least)?
                } else {
                    of_points(&points, metres, least)?
                }
            }
            _ => {
                call::cite(
                    "Tarjan, R. (1972). Depth-first search and linear graph algorithms. SIAM Journal on Computing 1(2).",
                );
                dbscan::of_shapes(&dataset, &layer, metres, 1)?
            }
        };
        let mut sizes = vec![0; labels.iter().flatten().max().map_or(0, |last| *last as usize + 1)];
        labels.iter().flatten().for_each(|label| sizes[*label as usize] += 1);
        call::begin_step("Writing", 1.0);
        let written =
            Annotated::new(&layer, &self.target.output, &columns())?.write(|feature| vec![labels[feature].into()])?;
        let (cluster_count, noise_count) = (sizes.len(), labels.len() - sizes.iter().sum::<usize>());
        sizes.truncate(LISTED);
        Ok(Clustered {
            output: OutputRef::new(self.target.output.name(), json!({})),
            written,
            cluster_count,
            noise_count,
            sizes,
            inertia,
        })
    }
}

fn of_points(points: &Points, metres: f64, least: usize) -> Result<Vec<Option<u32>>> {
    let ground = points.ground();
    let positions: Vec<Position> = points.positions(&ground)?;
    let (within, are_placed) = (Within::new(&positions, &ground, metres), positions.iter().map(|own| !own[0].is_nan()));
    dbscan::label(are_placed, least, |visit| within.for_each_pair(visit))
}

fn columns() -> [Added; 1] {
    [(Field::new("cluster", "int32"), Some(Quantity::derived(Kind::Identifier, "it numbers clusters")))]
}

impl VectorCluster {
    fn prepare(&self) -> Result<(Dataset, Layer, Option<f64>)> {
        match (self.method, self.distance, self.min_points, self.k) {
            (Method::Dbscan, Some(_), _, None)
            | (Method::Kmeans, None, None, Some(_))
            | (Method::Touching, _, None, None) => {}
            _ => bail_argument!(
                "dbscan takes distance and min_points, kmeans takes k, and touching may take distance. Give those that fit."
            ),
        }
        let (dataset, metres) = (
            self.source.dataset(),
            self.distance.map(|length| self.unit.unwrap_or_default().positive("distance", length)),
        );
        Ok((dataset.clone(), dataset.layer()?.spatial()?, metres.transpose()?))
    }
}
