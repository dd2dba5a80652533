use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::geometry::shape::{Geom, Part, Shape, merge};

const SIDE: usize = 3;
const STEPS: usize = 6;

fn path(points: &[[f64; 2]], is_ring: bool) -> Path {
    Path { vertices: points.iter().map(|[x, y]| [*x, *y, 0.0, 0.0]).collect(), is_ring }
}

fn simplified(mut paths: Vec<Path>, method: &str, tolerance: f64, topology: &str) -> Vec<Path> {
    let how = Simplification { method, tolerance, topology, ground: None };
    how.apply(&mut paths, &Control::new(std::time::Duration::MAX, drop)).unwrap();
    paths
}

fn shape(path: &Path) -> Shape {
    Part { paths: vec![path.vertices.iter().map(|vertex| [vertex[0], vertex[1]]).collect()], is_polygon: path.is_ring }
        .to_shape()
        .unwrap()
}

/// Squares whose borders wander, each lattice point by its own offset.
fn wandering_squares(offsets: &[(f64, f64)]) -> Vec<Path> {
    let at = |x: usize, y: usize| {
        let (dx, dy) = offsets[y * (SIDE * STEPS + 1) + x];
        [x as f64 + dx, y as f64 + dy]
    };
    let square = |index: usize| {
        let (left, bottom) = (index % SIDE * STEPS, index / SIDE * STEPS);
        let steps = (0..STEPS).map(|n| (n, 0)).chain((0..STEPS).map(|n| (STEPS, n)));
        let ring = steps.clone().chain(steps.map(|(x, y)| (STEPS - x, STEPS - y))).chain([(0, 0)]);
        path(&ring.map(|(x, y)| at(left + x, bottom + y)).collect::<Vec<_>>(), true)
    };
    (0..SIDE * SIDE).map(square).collect()
}

#[test]
fn a_thin_spike_is_far_but_small() {
    // The spike is 5 high and 0.2 wide, so its triangle has an area of 0.5.
    let line = vec![path(&[[0.0, 0.0], [9.9, 0.0], [10.0, 5.0], [10.1, 0.0], [20.0, 0.0]], false)];
    assert_eq!(simplified(line.clone(), "douglas-peucker", 1.0, "feature"), line);
    assert_eq!(simplified(line, "visvalingam", 1.0, "feature"), [path(&[[0.0, 0.0], [20.0, 0.0]], false)]);
}

#[test]
fn a_shell_does_not_jump_over_its_hole() {
    let shell = path(&[[0.0, 0.0], [10.0, 0.0], [10.0, 10.0], [5.0, 11.0], [0.0, 10.0], [0.0, 0.0]], true);
    let hole = path(&[[4.9, 10.4], [5.1, 10.4], [5.0, 10.6], [4.9, 10.4]], true);
    for method in ["douglas-peucker", "visvalingam"] {
        let rings = vec![shell.clone(), hole.clone()];
        assert_eq!(simplified(rings.clone(), method, 3.0, "feature"), rings);
        assert_eq!(simplified(rings, method, 3.0, "none")[0].vertices.len(), 5);
    }
}

#[test]
fn a_corner_on_a_neighbours_edge_stays_on_it() {
    let long = path(&[[0.0, 0.0], [4.0, 1.0], [8.0, 0.0], [8.0, 9.0], [0.0, 9.0], [0.0, 0.0]], true);
    let left = path(&[[0.0, 0.0], [0.0, -9.0], [2.0, -9.0], [2.0, 0.5], [0.0, 0.0]], true);
    let right = path(&[[2.0, 0.5], [2.0, -9.0], [8.0, -9.0], [8.0, 0.0], [4.0, 1.0], [2.0, 0.5]], true);
    let shapes: Vec<_> =
        simplified(vec![long, left, right], "douglas-peucker", 1.0, "batch").iter().map(shape).collect();
    assert_eq!(shapes[2].get_num_coordinates().unwrap(), 5);
    assert_eq!(shapes.iter().map(|shape| shape.area().unwrap()).sum::<f64>(), 8.0 * 18.0);
    assert_eq!(merge(shapes).unwrap().area().unwrap(), 8.0 * 18.0);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn douglas_peucker_agrees_with_geos(heights in prop::collection::vec(-5.0..5.0, 2..60), tolerance in 0.1..6.0) {
        let line = path(&(0..).zip(heights).map(|(x, y)| [f64::from(x), y]).collect::<Vec<_>>(), false);
        let ours = shape(&simplified(vec![line.clone()], "douglas-peucker", tolerance, "none")[0]);
        prop_assert!(ours.equals_exact(&shape(&line).simplify(tolerance).unwrap(), 0.0).unwrap());
    }

    #[test]
    fn a_coverage_gains_no_gap_or_overlap(
        offsets in prop::collection::vec((-0.24..0.24, -0.24..0.24), (SIDE * STEPS + 1).pow(2)),
        tolerance in 0.05..20.0,
        method in prop::sample::select(&["douglas-peucker", "visvalingam"][..]),
    ) {
        let shapes: Vec<_> = simplified(wandering_squares(&offsets), method, tolerance, "batch").iter().map(shape).collect();
        prop_assert!(shapes.iter().all(|shape| shape.is_valid().unwrap()));
        let sum: f64 = shapes.iter().map(|shape| shape.area().unwrap()).sum();
        let whole = merge(shapes).unwrap();
        prop_assert!((whole.area().unwrap() - sum).abs() < 1e-9);
        prop_assert_eq!(whole.get_num_interior_rings().unwrap(), 0);
    }
}
