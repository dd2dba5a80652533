//! Service areas: for each origin and limit, the stretches of line within it.

use std::collections::BTreeMap;
use std::ops::Range;

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{NewLayer, Put, length_column, wkb};

use crate::graph::Graph;
use crate::lines::{Lines, Repeats};

use crate::search::{Reached, Search};
use crate::{Ends, NetworkRoute, Table};

/// Each may reach the whole network.
const ORIGINS_AT_ONCE: usize = 32;

pub fn find(call: &NetworkRoute, lines: &Lines, graph: &Graph, origins: &Ends, page: &Range<u64>) -> Result<Table> {
    let (given, unit) = (call.limits.as_deref().unwrap_or_default(), call.unit.unwrap_or_default());
    let limits = given
        .iter()
        .map(|limit| if graph.is_by_time { LengthUnit::M } else { unit }.positive("Each limit", *limit))
        .collect::<Result<Vec<_>>>()?;
    let buffer = call.buffer.map(|length| unit.positive("buffer", length)).transpose()?;
    let search = Search {
        arcs: graph.arcs.clone(),
        targets: Vec::new(),
        wanted: usize::MAX,
        limit: limits.iter().copied().fold(0.0, f64::max),
        gives_paths: false,
    };
    let (length, whole) = length_column();
    let columns = [
        (origins.field.clone(), None),
        (Field::new("limit", "float64"), None),
        (length, whole.map(|own| own.copied(Copied::Overlaps, "service areas"))),
    ];
    let (mut rows, repeats) = (Vec::new(), lines.repeats());
    let mut produce = |mut put: Option<&mut Put>| {
        rows.clear();
        for (nodes, labels) in origins.nodes.chunks(ORIGINS_AT_ONCE).zip(origins.labels.chunks(ORIGINS_AT_ONCE)) {
            for (reached, label) in search.from(nodes)?.iter().zip(labels) {
                for (limit, given) in limits.iter().zip(given) {
                    let stretches = within((lines, &repeats), graph, reached, *limit);
                    let metres: f64 =
                        stretches.iter().map(|[from, to]| lines.metres_to(*to) - lines.metres_to(*from)).sum();
                    rows.push(vec![label.clone(), json!(given), json!(metres)]);
                    let Some(put) = &mut put else { continue };
                    let parts = stretches.iter().map(|course| wkb::line(lines.between(*course).into_iter()));
                    let shape = match buffer {
                        Some(metres) => Geometries::decode(&Vec::from_iter(parts))?
                            .buffer(metres, 8, Some(&lines.crs))?
                            .union()?
                            .to_multi()?,
                        None => Geometries::decode(&[wkb::multi(GeometryType::MultiLineString, parts)])?,
                    };
                    put(&rows[rows.len() - 1..], Some(shape))?;
                }
            }
        }
        Ok(())
    };
    let flat = if buffer.is_some() { GeometryType::MultiPolygon } else { GeometryType::MultiLineString };
    let written = match &call.output {
        Some(output) => {
            Some(NewLayer::new(output, &columns, Some((flat, &lines.crs)))?.write(|put| produce(Some(put)))?)
        }
        None => produce(None).map(|()| None)?,
    };
    let shown = rows
        .iter()
        .skip(page.start.min(rows.len() as u64) as usize)
        .take((page.end - page.start) as usize)
        .cloned()
        .collect();
    Ok(Table {
        names: columns.iter().map(|(field, _)| field.name.clone()).collect(),
        shown,
        count: rows.len(),
        written,
    })
}

/// From and to, in order along the lines, with those that meet or overlap joined. A street in two rows counts once.
fn within((lines, repeats): (&Lines, &Repeats), graph: &Graph, reached: &[Reached], limit: f64) -> Vec<[f64; 2]> {
    let mut covered = BTreeMap::<u64, f64>::new();
    for Reached { node, totals: [cost, _], .. } in reached.iter().take_while(|own| own.totals[0] < limit) {
        for number in graph.arcs.leaving(*node) {
            let (arc, [from, to]) = (graph.arcs.arcs[number], graph.courses[number]);
            let [metres, _] = graph.in_order([arc.cost, arc.beside]);
            let end = if cost + arc.cost <= limit {
                to
            } else {
                lines.advanced([from, to], metres * (limit - cost) / arc.cost)
            };
            let (low, high) = (from.min(end), from.max(end));
            for edge in low as usize..high.ceil() as usize {
                let [near, far] = [low, high].map(|at| (at - edge as f64).clamp(0.0, 1.0));
                let (first, is_reversed) = repeats.get(&edge).copied().unwrap_or((edge, false));
                let [from, to] =
                    if is_reversed { [1.0 - far, 1.0 - near] } else { [near, far] }.map(|share| first as f64 + share);
                let furthest = covered.entry(from.to_bits()).or_default();
                *furthest = furthest.max(to);
            }
        }
    }
    let mut stretches: Vec<[f64; 2]> = Vec::new();
    for (from, to) in covered.into_iter().map(|(from, to)| (f64::from_bits(from), to)).filter(|(from, to)| from < to) {
        match stretches.last_mut() {
            Some([_, end]) if from <= *end + 1e-7 => *end = end.max(to),
            _ => stretches.push([from, to]),
        }
    }
    stretches
}
