//! `network_route`.

mod areas;
mod graph;
mod lines;
mod osm;
mod roads;
mod routes;
mod rule;
mod search;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Given, GivenReading};

use graph::{Graph, Junctions};
use lines::Lines;
use roads::{Roads, Travel};

plugin! { name: "network", tools: [NetworkRoute] }

const MOST_PLACES: u32 = 100_000;
/// In metres.
const USUAL_TOLERANCE: f64 = 0.01;

/// Shortest or fastest paths, cost matrices and service areas over lines or OpenStreetMap roads. Lines join where they share a
/// vertex, or where one ends on another. Each place is put on the nearest line.
#[input]
struct NetworkRoute {
    #[arg(flatten)]
    source: VectorSource,
    /// path writes lines and matrix only a table, from each origin to each destination. service_area writes all within limits.
    operation: Option<Wanted>,
    /// Where trips start: [x, y] pairs, longitude first, or a file of points.
    origins: Given,
    /// The CRS of origins. Default: the file's, or for pairs the network's.
    origins_crs: Option<String>,
    /// The origins' layer.
    origins_layer: Option<String>,
    /// The field that names each origin. Default: its number from 1.
    origins_field: Option<String>,
    /// Where trips end, given as origins are.
    destinations: Option<Given>,
    /// The CRS of destinations. Default: the file's, or for pairs that of origins.
    destinations_crs: Option<String>,
    /// The destinations' layer.
    destinations_layer: Option<String>,
    /// The field that names each destination. Default: its number from 1.
    destinations_field: Option<String>,
    /// Only each origin's nearest destination.
    #[arg(default)]
    nearest: bool,
    /// What to minimise. Default distance.
    by: Option<By>,
    /// For service_area: distances in unit, or times in minutes.
    limits: Option<Vec<f64>>,
    /// For service_area: makes polygons that reach this far from the lines, in unit.
    buffer: Option<f64>,
    /// The unit of limits, buffer and tolerance. Default m.
    unit: Option<LengthUnit>,
    #[arg(flatten)]
    travel: Travel,
    /// A loose end joins a line this near, in unit. Default 1 cm.
    tolerance: Option<f64>,
    /// Puts every place on the network's largest piece.
    #[arg(default)]
    largest_piece: bool,
    /// The file to write the rows to.
    output: Option<OutputVector>,
    #[arg(flatten)]
    page: Page,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum Wanted {
    Path,
    Matrix,
    ServiceArea,
}

#[value]
#[derive(Clone, Copy, PartialEq)]
enum By {
    Distance,
    Time,
}

#[output]
struct Routed {
    /// One for each trip or area. length_m and minutes are null where there is no way.
    rows: Vec<Value>,
    /// How many there are in all.
    row_count: usize,
    /// Pass it as offset for the next rows.
    next_offset: Option<u64>,
    /// How many lines can be travelled.
    line_count: usize,
    /// Whose rules of OpenStreetMap's were applied, if any.
    mode: Option<rule::Mode>,
    /// The field that gave one-way lines, if any.
    oneway_field: Option<String>,
    /// From the furthest place to its line, in metres. That stretch is in no cost.
    furthest_snap_m: f64,
    /// The file written.
    output: Option<OutputRef>,
    /// What it holds.
    written: Option<Written>,
}

/// Origins or destinations.
struct Ends {
    field: Field,
    labels: Vec<Value>,
    nodes: Vec<u32>,
}

struct Job {
    roads: Roads,
    lines: Lines,
    junctions: Junctions,
    /// The origins, and any destinations.
    ends: Vec<Ends>,
    facts: facts::Network,
}

/// Rows under their fields, and what became of the output.
struct Table {
    names: Vec<String>,
    shown: Vec<Vec<Value>>,
    count: usize,
    written: Option<Written>,
}

impl Tool for NetworkRoute {
    const INDEX_LINE: Option<&str> = Some("(uri, origins, destinations or limits): routes, matrices, service areas");
    const DOMAINS: &[&str] = &["neighbourhood"];
    const TOOLSET: Option<&str> = Some("vector");
    type Output = Routed;

    fn plan(&self) -> Result<Plan> {
        let network = Some(self.prepare()?.facts);
        Ok(Plan::new().within("network", facts::Neighbourhood { network, ..Default::default() }, &self.source))
    }

    fn run(&self) -> Result<Routed> {
        call::begin_step("Reading the network", 0.3);
        let Job { roads, lines, junctions, ends, facts } = self.prepare()?;
        call::cite("Dijkstra, E. W. (1959). A note on two problems in connexion with graphs. Numerische Mathematik 1.");
        call::begin_step("Searching", 1.0);
        let (graph, page) = (Graph::new(&lines, junctions, self.by == Some(By::Time)), self.page.rows(20));
        let Table { names, shown, count, written } = match &ends[..] {
            [origins, destinations] => routes::find(self, &lines, &graph, [origins, destinations], &page)?,
            _ => areas::find(self, &lines, &graph, &ends[0], &page)?,
        };
        let mut rows = Vec::from_iter(shown.into_iter().map(|row| Value::from_iter(names.iter().cloned().zip(row))));
        Ok(Routed {
            next_offset: self.page.finish(&mut rows, count as u64, RESULT_BYTES / 2),
            rows,
            row_count: count,
            line_count: lines.count(),
            mode: roads.mode,
            oneway_field: roads.oneway.map(|field| field.name),
            furthest_snap_m: (facts.furthest * 100.0).round() / 100.0,
            output: self.output.as_ref().map(|output| OutputRef::new(output.name(), json!({}))),
            written,
        })
    }
}

impl NetworkRoute {
    fn kind(&self) -> Result<Wanted> {
        match (self.operation, &self.destinations, &self.limits) {
            (None | Some(Wanted::Path), Some(_), None) if self.buffer.is_none() => Ok(Wanted::Path),
            (Some(Wanted::Matrix), Some(_), None) if self.buffer.is_none() => Ok(Wanted::Matrix),
            (None | Some(Wanted::ServiceArea), None, Some(limits))
                if !self.nearest && (1..=100).contains(&limits.len()) =>
            {
                Ok(Wanted::ServiceArea)
            }
            _ => bail_argument!(
                "A path or matrix takes destinations, and a service_area up to 100 limits and perhaps buffer. Give those that fit."
            ),
        }
    }

    fn prepare(&self) -> Result<Job> {
        self.kind()?;
        let (dataset, unit) = (self.source.dataset(), self.unit.unwrap_or_default());
        let layer = roads::open(&dataset)?;
        let mut roads = Roads::new(&layer, &self.travel)?;
        let lines = Lines::read(&dataset, &layer, &mut roads)?;
        if self.by == Some(By::Time) && !lines.have_speeds() {
            bail_argument!("Times need a speed for every line. Pass speed_field, or speed for those without one.");
        }
        let tolerance = self.tolerance.map_or(Ok(USUAL_TOLERANCE), |length| {
            if length == 0.0 { Ok(0.0) } else { unit.positive("tolerance", length) }
        })?;
        let (mut junctions, mut ends) = (Junctions::find(&lines, tolerance), Vec::new());
        let shared_crs = self.origins_crs.as_ref().filter(|_| matches!(self.destinations, Some(Given::Pairs(_))));
        let both = [
            ("origin", Some(&self.origins), self.origins_crs.as_ref(), &self.origins_layer, &self.origins_field),
            (
                "destination",
                self.destinations.as_ref(),
                self.destinations_crs.as_ref().or(shared_crs),
                &self.destinations_layer,
                &self.destinations_field,
            ),
        ];
        for (noun, given, crs, layer, field) in both {
            let Some(given) = given else { continue };
            let reading = GivenReading { noun, crs, layer: layer.as_ref(), most: MOST_PLACES, ..Default::default() };
            let spots = given.read(&reading, Some(&lines.crs), &dataset.name)?;
            spots.require_geometries()?;
            let positions = lines.ground.positions(&spots.places()?)?;
            if let Some(lost) = positions.iter().position(|own| !lines.is_near(*own)) {
                let remedy = spots
                    .remedy(|places| Ok(lines.ground.positions(places)?.into_iter().all(|own| lines.is_near(own))))?;
                bail!(
                    "outside_extent",
                    "The {noun} numbered {}, from 1, does not lie near {}, which is in {}. {remedy}",
                    lost + 1,
                    dataset.name,
                    lines.crs.label()
                );
            }
            let (field, labels) = spots.labels(field.as_ref())?;
            ends.push(Ends {
                field,
                labels,
                nodes: positions.into_iter().map(|own| junctions.snap(&lines, own, self.largest_piece)).collect(),
            });
        }
        let facts = junctions.facts(self.largest_piece);
        Ok(Job { roads, lines, junctions, ends, facts })
    }
}
