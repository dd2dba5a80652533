//! Trips from each origin to each destination, or to its nearest.

use std::ops::Range;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{NewLayer, length_column, wkb};

use crate::graph::Graph;
use crate::lines::Lines;
use crate::search::{Reached, Search};
use crate::{Ends, NetworkRoute, Table, Wanted};

const MOST_TRIPS: usize = 5_000_000;
const MOST_PATHS: usize = 100_000;

pub fn find(
    call: &NetworkRoute,
    lines: &Lines,
    graph: &Graph,
    [origins, destinations]: [&Ends; 2],
    page: &Range<u64>,
) -> Result<Table> {
    let (gives_paths, each) = (
        call.kind()? == Wanted::Path && call.output.is_some(),
        if call.nearest { 1 } else { destinations.nodes.len() },
    );
    let (count, most) = (origins.nodes.len().saturating_mul(each), if gives_paths { MOST_PATHS } else { MOST_TRIPS });
    if count > most {
        bail!(
            "limit_exceeded",
            "That is {count} trips, and a call makes {MOST_PATHS} paths or a matrix of {MOST_TRIPS}. Pass nearest: true, or fewer places."
        );
    }
    let search = Search {
        arcs: graph.arcs.clone(),
        targets: destinations.nodes.clone(),
        wanted: each,
        limit: f64::INFINITY,
        gives_paths,
    };
    let mut found = search.from(&origins.nodes)?;
    found.iter_mut().for_each(|own| own.sort_unstable_by_key(|reached| reached.node));
    // The destinations' nodes were made in their order.
    let trip = |number: usize| {
        let own = &found[number / each];
        let place = if call.nearest {
            own.first().map(|_| 0)
        } else {
            own.binary_search_by_key(&destinations.nodes[number % each], |reached| reached.node).ok()
        };
        place.map(|place| &own[place])
    };
    let minutes = (
        Field::new("minutes", "float64"),
        Some(Quantity::derived(Kind::Measure, "it is a time of travel").in_unit(Some("min"))),
    );
    let columns = Vec::from_iter(
        [(origins.field.clone(), None), (destinations.field.clone(), None), length_column()]
            .into_iter()
            .chain(lines.have_speeds().then_some(minutes)),
    );
    let row = |number: usize| {
        let destination = if call.nearest {
            trip(number).map(|own| (own.node - destinations.nodes[0]) as usize)
        } else {
            Some(number % each)
        };
        let totals = trip(number).map_or([f64::NAN; 2], |own| graph.in_order(own.totals)).map(Value::from);
        let ends = [
            origins.labels[number / each].clone(),
            destination.map_or(Value::Null, |place| destinations.labels[place].clone()),
        ];
        Vec::from_iter(ends.into_iter().chain(totals).take(columns.len()))
    };
    if let missing @ 1.. = count - found.iter().map(Vec::len).sum::<usize>() {
        warning!(
            "unreached",
            "{missing} trip(s) have no way, for one-way lines or a network in pieces. Their costs are null."
        );
    }
    let write = |output| {
        NewLayer::new(output, &columns, gives_paths.then_some((GeometryType::LineString, &lines.crs)))?.write(|put| {
            let step = if gives_paths { 256 } else { BATCH_SIZE as usize };
            for some in (0..count).step_by(step).map(|first| first..count.min(first + step)) {
                let paths = || {
                    Geometries::decode(&Vec::from_iter(
                        some.clone().map(|number| trip(number).map_or_else(Vec::new, |own| path(lines, graph, own))),
                    ))
                };
                put(&Vec::from_iter(some.clone().map(row)), gives_paths.then(paths).transpose()?)?;
            }
            Ok(())
        })
    };
    let written = call.output.as_ref().map(write).transpose()?;
    let shown = (page.start..page.end.min(count as u64)).map(|number| row(number as usize)).collect();
    Ok(Table { names: columns.iter().map(|(field, _)| field.name.clone()).collect(), shown, count, written })
}

/// In parts where it crosses the antimeridian.
fn path(lines: &Lines, graph: &Graph, reached: &Reached) -> Vec<u8> {
    let mut places = Vec::from_iter(reached.path.iter().flat_map(|arc| lines.between(graph.courses[*arc as usize])));
    places.dedup();
    let half = lines.crs.period().map_or(f64::INFINITY, |turn| turn / 2.0);
    let parts = Vec::from_iter(places.chunk_by(|a, b| (a[0] - b[0]).abs() < half).filter(|part| part.len() > 1));
    match parts[..] {
        [] => wkb::line([places[0]; 2].into_iter()),
        [only] => wkb::line(only.iter().copied()),
        _ => wkb::multi(GeometryType::MultiLineString, parts.iter().map(|part| wkb::line(part.iter().copied()))),
    }
}
