//! Cutting paths to a box, valid or not, and thinning them.

use geowarrant_kit::prelude::*;

/// Sutherland and Hodgman (1974). A ring stays one closed ring that runs along the box; a line falls into pieces.
pub fn clipped(path: Vec<Point>, is_ring: bool, within: &Bounds) -> Vec<Vec<Point>> {
    let Some(own) = Bounds::of(path.iter().copied()).filter(|own| own.meets(within)) else { return Vec::new() };
    let mut pieces = vec![path];
    let sides: [(bool, &dyn Fn(Point) -> f64); 4] = [
        (own.min_x < within.min_x, &|point| point.x - within.min_x),
        (own.max_x > within.max_x, &|point| within.max_x - point.x),
        (own.min_y < within.min_y, &|point| point.y - within.min_y),
        (own.max_y > within.max_y, &|point| within.max_y - point.y),
    ];
    for (_, depth) in sides.into_iter().filter(|(crosses, _)| *crosses) {
        pieces = pieces.iter().flat_map(|piece| inside(piece, depth)).collect();
        if is_ring && !pieces.is_empty() {
            let mut ring = pieces.concat();
            ring.push(ring[0]);
            pieces = vec![ring];
        }
    }
    pieces
}

/// The stretches of a line whose depth is not negative.
fn inside(line: &[Point], depth: &dyn Fn(Point) -> f64) -> Vec<Vec<Point>> {
    let (mut pieces, mut piece) = (Vec::new(), Vec::new());
    for (index, point) in line.iter().enumerate() {
        let before = line[index.saturating_sub(1)];
        let (from, to) = (depth(before), depth(*point));
        if (from < 0.0) != (to < 0.0) {
            piece.push(before.towards(*point, from / (from - to)));
        }
        if to >= 0.0 {
            piece.push(*point);
        } else if !piece.is_empty() {
            pieces.push(std::mem::take(&mut piece));
        }
    }
    pieces.extend((!piece.is_empty()).then_some(piece));
    pieces
}

/// No segment is longer than `length`, so that it can bend in another CRS.
pub fn densified(line: Vec<Point>, length: f64) -> Vec<Point> {
    let steps = |pair: &[Point]| ((pair[0].distance_to(pair[1]) / length).ceil() as u32).clamp(1, 1000);
    if line.windows(2).all(|pair| steps(pair) == 1) {
        return line;
    }
    let between = |pair: &[Point]| {
        let (from, to, count) = (pair[0], pair[1], steps(pair));
        (0..count).map(move |step| from.towards(to, f64::from(step) / f64::from(count)))
    };
    line.windows(2).flat_map(between).chain(line.last().copied()).collect()
}

/// Without the vertices that lie within `distance` of the one before. The ends stay.
pub fn thinned(mut line: Vec<Point>, distance: f64) -> Vec<Point> {
    let last = line.pop();
    line.dedup_by(|point, kept| (point.x - kept.x).abs() < distance && (point.y - kept.y).abs() < distance);
    line.extend(last);
    line.shrink_to_fit();
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_cut_into_pieces_and_a_ring_stays_closed() {
        let cut = |points: &[[f64; 2]], is_ring| {
            let path = points.iter().map(|[x, y]| Point::new(*x, *y)).collect();
            let pieces = clipped(path, is_ring, &Bounds::new(0.0, 0.0, 4.0, 4.0));
            Vec::from_iter(pieces.iter().map(|piece| Vec::from_iter(piece.iter().map(|point| [point.x, point.y]))))
        };
        let peak = [[0.0, 0.0], [2.0, 8.0], [4.0, 0.0], [0.0, 0.0]];
        assert_eq!(cut(&peak[..3], false), [[[0.0, 0.0], [1.0, 4.0]], [[3.0, 4.0], [4.0, 0.0]]]);
        assert_eq!(cut(&peak, true)[0][..5], [[0.0, 0.0], [1.0, 4.0], [3.0, 4.0], [4.0, 0.0], [0.0, 0.0]]);
        assert!(cut(&[[5.0, 1.0]], false).is_empty());
    }
}
