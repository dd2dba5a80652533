//! Sorting one band's rings into polygons.

use crate::chains::Place;
use geowarrant_kit::raster::ring_area;

/// Each polygon as the numbers of its shell and its holes. Shells run with their inside on the left, and holes against.
/// No rings cross, and no segment is longer than a cell's diagonal.
pub fn gather(rings: &[Vec<Place>]) -> Vec<Vec<usize>> {
    let leftmost = |ring: &[Place]| {
        ring.iter().copied().fold(ring[0], |best, place| if place[0] < best[0] { place } else { best })
    };
    let mut holes: Vec<(Place, usize)> = (0..rings.len())
        .filter(|ring| ring_area(&rings[*ring]) < 0.0)
        .map(|ring| (leftmost(&rings[ring]), ring))
        .collect();
    holes.sort_by(|a, b| a.0[0].total_cmp(&b.0[0]));
    let mut polygons: Vec<Vec<usize>> = (0..rings.len()).map(|ring| vec![ring]).collect();
    let (mut shell_of, by_row): (Vec<usize>, _) =
        ((0..rings.len()).collect(), if holes.is_empty() { Vec::new() } else { falling_segments(rings) });
    // The nearest outline to a hole's left is that of its shell, or of a hole in it that has been placed already.
    for ([x, y], hole) in holes {
        let crossing = |(ring, start): &(u32, u32)| {
            let (from, to) = (rings[*ring as usize][*start as usize], rings[*ring as usize][*start as usize + 1]);
            let at = from[0] + (to[0] - from[0]) * (y - from[1]) / (to[1] - from[1]);
            (*ring as usize != hole && to[1] <= y && y < from[1] && at <= x).then_some((at, *ring as usize))
        };
        let nearest =
            by_row.get(y as usize).into_iter().flatten().filter_map(crossing).max_by(|a, b| a.0.total_cmp(&b.0));
        polygons[hole].clear();
        if let Some((_, ring)) = nearest {
            shell_of[hole] = shell_of[ring];
            polygons[shell_of[hole]].push(hole);
        }
    }
    polygons.retain(|polygon| !polygon.is_empty());
    polygons
}

/// By row, the segments that have the band to their right as columns run: a ring's number, and that of its vertex.
fn falling_segments(rings: &[Vec<Place>]) -> Vec<Vec<(u32, u32)>> {
    let mut by_row: Vec<Vec<(u32, u32)>> = Vec::new();
    for (number, ring) in (0..).zip(rings) {
        for (start, ends) in (0..).zip(ring.windows(2)).filter(|(_, ends)| ends[1][1] < ends[0][1]) {
            by_row.resize(by_row.len().max(ends[0][1] as usize + 1), Vec::new());
            by_row[ends[1][1] as usize..=ends[0][1] as usize].iter_mut().for_each(|row| row.push((number, start)));
        }
    }
    by_row
}
