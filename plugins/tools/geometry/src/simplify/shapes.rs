//! Simplifying the host's geometries: each by itself on all cores, or all together.

use geowarrant_kit::bindings::geowarrant::plugin::geometry::{self, VertexPath};
use geowarrant_kit::blocks;
use geowarrant_kit::prelude::{Block, Crs, Geometries, Kernel, Result, call};

use super::network::Scale;
use super::points::{Point, Points, place};
use super::thinning::{Path, Simplification};

/// A worker gets so many features at a time.
const SHARE: usize = 256;

fn paths_of(geometries: &Geometries) -> Vec<Vec<Path>> {
    let path = |VertexPath { vertices, is_ring }| Path {
        vertices: vertices.into_iter().map(|own: geometry::Vertex| [own.x, own.y, own.z, own.m]).collect(),
        is_ring,
    };
    geometries.vertex_paths().into_iter().map(|paths| paths.into_iter().map(path).collect()).collect()
}

fn with_paths(geometries: &Geometries, all: Vec<Vec<Path>>) -> Result<Geometries> {
    let path = |Path { vertices, is_ring }| VertexPath {
        vertices: vertices.into_iter().map(|[x, y, z, m]| geometry::Vertex { x, y, z, m }).collect(),
        is_ring,
    };
    geometries.with_vertex_paths(&Vec::from_iter(all.into_iter().map(|paths| paths.into_iter().map(path).collect())))
}

fn places(paths: &[Path]) -> impl Iterator<Item = Point> {
    paths.iter().flat_map(|path| &path.vertices).map(place)
}

/// None without a ground.
fn scales(ground: Option<&Crs>, points: &[Point]) -> Result<Vec<Scale>> {
    let Some(crs) = ground else { return Ok(Vec::new()) };
    let mut scales = Vec::with_capacity(points.len());
    for some in points.chunks(1 << 20) {
        let some = Vec::from_iter(some.iter().map(|[x, y]| geowarrant_kit::Point::new(*x, *y)));
        scales.extend(crs.scales(&some)?.into_iter().map(|own| Scale([own.xx, own.xy, own.yy])));
    }
    Ok(scales)
}

impl Kernel for Simplification {
    /// Each feature's paths, and the scale at each of their vertices.
    type Task = Vec<(Vec<Path>, Vec<Scale>)>;
    type Summary = Vec<Vec<Path>>;

    fn work(&self, _: &mut Block, features: Self::Task) -> Result<Self::Summary> {
        let simplify = |(mut paths, given): (Vec<Path>, Vec<Scale>)| {
            let points = Points::of(places(&paths).collect())?;
            let mut scales = given[..given.len().min(points.all.len())].to_vec();
            for (vertex, scale) in paths.iter().flat_map(|path| &path.vertices).zip(given) {
                scales[points.id(vertex)] = scale;
            }
            let mut thinning = self.thin(points, &scales, paths.iter());
            paths.iter_mut().for_each(|path| thinning.apply(path));
            Ok(paths)
        };
        features.into_iter().map(simplify).collect()
    }
}

impl Simplification {
    pub fn each(&self, geometries: &Geometries, ground: Option<&Crs>) -> Result<Geometries> {
        let features = paths_of(geometries);
        let vertices = features.iter().filter(|_| ground.is_some()).flat_map(|paths| places(paths));
        let mut scales = scales(ground, &Vec::from_iter(vertices))?.into_iter();
        let mut features = features.into_iter().map(|paths| {
            let own = scales.by_ref().take(places(&paths).count()).collect();
            (paths, own)
        });
        let shares =
            std::iter::from_fn(|| Some(Vec::from_iter(features.by_ref().take(SHARE))).filter(|own| !own.is_empty()));
        with_paths(geometries, blocks::in_workers(self, shares)?.into_iter().flatten().collect())
    }

    /// The vertices stay in the host and are fetched for each pass, so that only their places are held here.
    pub fn together(
        &self,
        batches: &[&Geometries],
        vertex_count: usize,
        ground: Option<&Crs>,
        mut give: impl FnMut(usize, Geometries) -> Result<()>,
    ) -> Result<()> {
        let paths = || batches.iter().flat_map(|batch| paths_of(batch)).flatten();
        let mut all = Vec::with_capacity(vertex_count);
        paths().for_each(|path| all.extend(path.vertices.iter().map(place)));
        let points = Points::of(all)?;
        let scales = scales(ground, &points.all)?;
        let mut thinning = self.thin(points, &scales, paths());
        for (number, batch) in batches.iter().enumerate() {
            let mut features = paths_of(batch);
            features.iter_mut().flatten().for_each(|path| thinning.apply(path));
            give(number, with_paths(batch, features)?)?;
            call::progress((number + 1) as f64 / batches.len() as f64)?;
        }
        Ok(())
    }
}
