use super::Method::{self, DouglasPeucker, Visvalingam};
use super::points::{Points, place};
use super::thinning::Topology::{self, Coverage, Feature, Free};
use super::thinning::{Path, Simplification};

fn path(points: &[[f64; 2]], is_ring: bool) -> Path {
    Path { vertices: points.iter().map(|[x, y]| [*x, *y, 0.0, 0.0]).collect(), is_ring }
}

fn simplified(mut paths: Vec<Path>, method: Method, tolerance: f64, topology: Topology) -> Vec<Path> {
    let points = Points::of(paths.iter().flat_map(|path| &path.vertices).map(place).collect()).ok().unwrap();
    let mut thinning = Simplification { method, tolerance, topology }.thin(points, &[], paths.iter());
    paths.iter_mut().for_each(|path| thinning.apply(path));
    paths
}

#[test]
fn a_thin_spike_is_far_but_small() {
    // The spike is 5 high and 0.2 wide, so its triangle has an area of 0.5.
    let line = vec![path(&[[0.0, 0.0], [9.9, 0.0], [10.0, 5.0], [10.1, 0.0], [20.0, 0.0]], false)];
    assert_eq!(simplified(line.clone(), DouglasPeucker, 1.0, Feature), line);
    assert_eq!(simplified(line, Visvalingam, 1.0, Feature), [path(&[[0.0, 0.0], [20.0, 0.0]], false)]);
}

#[test]
fn a_shell_does_not_jump_over_its_hole() {
    let shell = path(&[[0.0, 0.0], [10.0, 0.0], [10.0, 10.0], [5.0, 11.0], [0.0, 10.0], [0.0, 0.0]], true);
    let hole = path(&[[4.9, 10.4], [5.1, 10.4], [5.0, 10.6], [4.9, 10.4]], true);
    for method in [DouglasPeucker, Visvalingam] {
        let rings = vec![shell.clone(), hole.clone()];
        assert_eq!(simplified(rings.clone(), method, 3.0, Feature), rings);
        assert_eq!(simplified(rings, method, 3.0, Free)[0].vertices.len(), 5);
    }
}

#[test]
fn a_corner_on_a_neighbours_edge_stays_on_it() {
    let long = path(&[[0.0, 0.0], [4.0, 1.0], [8.0, 0.0], [8.0, 9.0], [0.0, 9.0], [0.0, 0.0]], true);
    let left = path(&[[0.0, 0.0], [0.0, -9.0], [2.0, -9.0], [2.0, 0.5], [0.0, 0.0]], true);
    let right = path(&[[2.0, 0.5], [2.0, -9.0], [8.0, -9.0], [8.0, 0.0], [4.0, 1.0], [2.0, 0.5]], true);
    let rings = simplified(vec![long, left, right], DouglasPeucker, 1.0, Coverage);
    let expected = [
        path(&[[0.0, 0.0], [2.0, 0.5], [8.0, 0.0], [8.0, 9.0], [0.0, 9.0], [0.0, 0.0]], true),
        path(&[[0.0, 0.0], [0.0, -9.0], [2.0, -9.0], [2.0, 0.5], [0.0, 0.0]], true),
        path(&[[2.0, 0.5], [2.0, -9.0], [8.0, -9.0], [8.0, 0.0], [2.0, 0.5]], true),
    ];
    assert_eq!(rings, expected);
}
