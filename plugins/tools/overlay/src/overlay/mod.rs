//! `vector_overlay`: its arguments, and what its operations share.

mod apportion;
mod cut;
mod dissolve;
mod each;
mod measure;
mod sizes;
mod voronoi;

use std::collections::BTreeMap;

use geowarrant_kit::prelude::*;

use crate::aggregates::Wanted;
use crate::other::OtherReading;
use crate::refuse_idle;

/// Overlay polygons, lines or points with `other` in any CRS, keeping both sides' attributes and adding each piece's ground `area_m2`
/// or `length_m` and its `share` of its feature. Or, alone: dissolve, repair, explode, centres, hulls, Voronoi cells, or measure on the ellipsoid.
#[input]
pub struct VectorOverlay {
    #[arg(flatten)]
    source: VectorSource,
    /// What to do. The first five need other. identity is all of uri, split where other overlaps it.
    operation: Operation,
    #[arg(flatten)]
    target: VectorTarget,
    /// The second layer.
    other: Option<InputVector>,
    #[arg(flatten)]
    other_reading: OtherReading,
    /// Fields of amounts, such as people, to split among the pieces by area. Other fields are copied whole.
    apportion: Option<Vec<String>>,
    /// Fields to group by, for dissolve or convex_hull. [] is the whole layer.
    #[arg(length = 0..)]
    by: Option<Vec<String>>,
    /// For groups: {"pop": ["sum"]} adds pop_sum. Also count, mean, min, max, std, median, p90, majority, first, last.
    aggregates: Option<Wanted>,
    /// The unit that measure gives. Default m.
    unit: Option<measure::Unit>,
    /// How measure takes edges. Default geodesic; straight follows the CRS's lines, as for a grid of parallels.
    edges: Option<measure::Edges>,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Intersection,
    Union,
    Difference,
    SymmetricDifference,
    Identity,
    Dissolve,
    Repair,
    Explode,
    Centroid,
    PointOnSurface,
    ConvexHull,
    Voronoi,
    Measure,
}

#[output]
pub struct Overlaid {
    /// The file written.
    output: OutputRef,
    #[field(flatten)]
    written: Written,
    /// What was done.
    operation: Operation,
    /// How many features uri has.
    input_count: u64,
    #[field(flatten)]
    details: Details,
}

#[output]
#[derive(Default)]
struct Details {
    /// How many geometries were invalid, and were repaired first.
    repaired_count: u64,
    /// The fields whose names were taken.
    renamed: Vec<Renamed>,
    /// The sum of each column of sizes that was added.
    totals: BTreeMap<String, f64>,
    /// How many features other has.
    other_count: Option<u64>,
    /// How many pieces are under 1% of their features and over 30 times as long as wide. They are kept.
    sliver_count: Option<u64>,
    /// How other was brought into the CRS of uri; null if it was in it.
    reconciled: Option<Reconciled>,
    /// For each apportioned field, its sum before and after.
    apportioned: Vec<apportion::Balance>,
}

/// An operation that is laid out. Making one refuses all that cannot work.
trait Job {
    fn plan(&self) -> Plan {
        Plan::new()
    }

    fn run(self: Box<Self>) -> Result<(Written, Details)>;
}

impl Tool for VectorOverlay {
    const INDEX_LINE: Option<&str> = Some(
        "(uri, operation, output, other or by, aggregates): intersection, union, difference, dissolve, repair, explode, centroid, convex_hull, voronoi, or measure for areas and lengths",
    );
    const DOMAINS: &[&str] = &["crs_datum", "aggregation", "quantity"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Overlaid;

    fn plan(&self) -> Result<Plan> {
        Ok(self.job(self.source.dataset().layer()?.spatial()?)?.plan())
    }

    fn run(&self) -> Result<Overlaid> {
        let layer = self.source.dataset().layer()?;
        let input_count = layer.feature_count()?;
        let (written, details) = self.job(layer)?.run()?;
        let meta = json!({"operation": self.operation, "feature_count": written.feature_count});
        Ok(Overlaid {
            output: OutputRef::new(self.target.output.name(), meta),
            written,
            operation: self.operation,
            input_count,
            details,
        })
    }
}

impl VectorOverlay {
    fn job(&self, layer: Layer) -> Result<Box<dyn Job + '_>> {
        use self::Operation::*;
        let (operation, name) = (self.operation, spelled(self.operation));
        let takes_other = matches!(operation, Intersection | Union | Difference | SymmetricDifference | Identity);
        let has_groups = operation == Dissolve || (operation == ConvexHull && self.by.is_some());
        let arguments = [
            ("other", self.other.is_some(), takes_other),
            ("apportion", self.apportion.is_some(), takes_other || operation == Explode),
            ("by", self.by.iter().any(|by| !by.is_empty()), has_groups),
            ("aggregates", self.aggregates.is_some(), has_groups),
            ("unit", self.unit.is_some(), operation == Measure),
            ("edges", self.edges.is_some(), operation == Measure),
        ];
        refuse_idle(&arguments, &name)?;
        Ok(match (operation, &self.other) {
            (_, Some(other)) => Box::new(cut::Cut::new(self, layer, self.other_reading.open(other, true)?)?),
            _ if takes_other => bail_argument!("{name} takes two layers. Pass other."),
            _ if has_groups => Box::new(dissolve::Dissolve::new(self, layer)?),
            (Measure, _) => Box::new(measure::Measuring::new(self, layer)?),
            (Voronoi, _) => Box::new(voronoi::Voronoi::new(self, layer)?),
            (Explode, _) => Box::new(each::Explode::new(self, layer)?),
            _ => Box::new(each::Reshape::new(self, layer)?),
        })
    }

    /// For an output in the CRS of the first source.
    fn lay_out(&self, combination: Combination) -> Result<(Combined, Export)> {
        let (output, crs) = (self.target.output.name(), combination.crs()?);
        let combined = combination.define(output)?;
        let export = Export::in_crs(output, &combined.layer, crs)?;
        Ok((combined, export))
    }
}

/// For a layer whose geometries have these dimensions.
fn single_type(dimensions: &[u32]) -> WkbType {
    if let [only] = dimensions { GeometryType::of_dimension(*only).into() } else { WkbType::default() }
}

/// The multi type for shapes of these dimensions, so that a later one with two parts does not start the writing over.
fn multi_type(dimensions: &[u32]) -> Option<WkbType> {
    let single = single_type(dimensions);
    Some(single.flat.multi().filter(|multi| !multi.is_points()).map_or(single, WkbType::from))
}
