//! The features that a picture shows, in its pixels.
//!
//! They are cut to what the picture covers before they are moved into its CRS, since far from there a projection tears.

use geowarrant_kit::ground::on_the_earth;
use geowarrant_kit::prelude::*;

use super::VectorLayer;
use super::clipping::{clipped, densified, thinned};
use crate::view::{Route, View, grown};

/// Of the picture, on every side, so that no cut edge shows.
const MARGIN: f64 = 0.05;
const SEGMENTS_ACROSS: f64 = 200.0;
/// In pixels.
const THINNING: f64 = 0.3;

#[derive(Default)]
pub struct Feature {
    pub rings: Vec<Vec<Point>>,
    pub lines: Vec<Vec<Point>>,
    pub points: Vec<Point>,
    /// Of each wanted field.
    pub values: Vec<Value>,
}

pub struct Wanted<'a> {
    pub fields: &'a [Field],
    pub most_features: usize,
}

struct Carrier<'a> {
    layer: &'a VectorLayer,
    view: &'a View,
    route: Route,
    /// What the picture covers, in the layer's CRS.
    reach: Option<Bounds>,
}

impl VectorLayer {
    pub fn features(&self, view: &View, wanted: &Wanted) -> Result<Vec<Feature>> {
        let route = self.space.route_to(&view.space, &self.dataset.name)?;
        let reach = if route.is_needed() { self.reach(view)? } else { None };
        if self.space.period.is_none() {
            let shown = reach.or((!route.is_needed()).then(|| grown(&view.bounds, MARGIN)));
            shown.into_iter().for_each(|bounds| self.layer.narrow(bounds));
        }
        let (carrier, mut features) = (Carrier { layer: self, view, route, reach }, Vec::new());
        let is_elsewhere = carrier.route.is_needed() && reach.is_none();
        self.layer.for_each_batch(|batch| {
            if !is_elsewhere {
                features.extend(carrier.carry(&batch, wanted.fields)?);
            }
            if features.len() > wanted.most_features {
                let (name, most) = (&self.dataset.name, wanted.most_features);
                let remedy = "Show a part of it, or dissolve or rasterize it first";
                bail!("limit_exceeded", "{name} has more than {most} features to draw. {remedy}.");
            }
            Ok(())
        })?;
        Ok(features)
    }

    fn reach(&self, view: &View) -> Result<Option<Bounds>> {
        let pixels = grown(&Bounds::new(0.0, 0.0, view.width, view.height), MARGIN);
        let locate = |pixels: &[Point]| view.places_in(&self.space, pixels);
        let Some(turn) = self.space.period.filter(|_| self.space.is_geographic()) else {
            // A small CRS may fall between the points of a large picture.
            let has_gaps = !locate(&pixels.lattice(8))?.iter().all(Point::is_somewhere);
            return if has_gaps {
                Ok(self.own_extent()?.map(|own| grown(&own, MARGIN)))
            } else {
                Ok(Bounds::of(locate(&on_the_earth(&pixels, locate)?)?))
            };
        };
        let in_degrees = |pixels: &[Point]| {
            Ok(locate(pixels)?.iter().map(|place| Point::new(place.x * 360.0 / turn, place.y * 360.0 / turn)).collect())
        };
        let Some(degrees) = geographic_bounds(&pixels, in_degrees)? else { return Ok(None) };
        let (mut west, mut width) = (degrees.min_x * turn / 360.0, degrees_across(&degrees) * turn / 360.0);
        if width > 0.9 * turn {
            // All the way round, it is cut where the map is, opposite the middle.
            let middle = locate(&pixels.lattice(2)[4..5])?[0].x;
            width = turn * (1.0 - 1e-9);
            west = if middle.is_finite() { middle } else { 0.0 } - width / 2.0;
        }
        let [south, north] = [degrees.min_y, degrees.max_y]
            .map(|edge| if edge.abs() > 89.0 { 90f64.copysign(edge) } else { edge } * turn / 360.0);
        Ok(Some(Bounds::new(west, south, west + width, north)))
    }
}

impl Carrier<'_> {
    fn carry(&self, batch: &Batch, fields: &[Field]) -> Result<Vec<Feature>> {
        let outlines = batch.geometries().outlines();
        let mut features = Vec::from_iter(outlines.iter().map(|_| Feature::default()));
        let mut paths = Vec::new();
        for (index, path) in
            outlines.into_iter().enumerate().flat_map(|(index, paths)| paths.into_iter().map(move |path| (index, path)))
        {
            let (is_ring, is_point) = (path.fill != 0, path.points.len() == 1);
            paths.extend(
                self.within_reach(path.points, is_ring).into_iter().map(|piece| (index, is_ring, is_point, piece)),
            );
        }
        let all = Vec::from_iter(paths.iter().flat_map(|(.., piece)| piece.iter().copied()));
        let mut moved = self.route.apply(&all)?.into_iter();
        for (index, is_ring, is_point, piece) in paths {
            let places = Vec::from_iter(moved.by_ref().take(piece.len()));
            let runs = places.split(|place| !place.is_somewhere()).map(<[Point]>::to_vec);
            let runs = if is_ring { vec![runs.flatten().collect()] } else { Vec::from_iter(runs) };
            let (feature, shown) =
                (&mut features[index], runs.into_iter().flat_map(|run| self.in_pixels(run, is_ring)));
            match (is_point, is_ring) {
                (true, _) => feature.points.extend(shown.flatten()),
                (_, true) => feature.rings.extend(shown),
                _ => feature.lines.extend(shown),
            }
        }
        for field in fields {
            features.iter_mut().zip(batch.cells(field)?).for_each(|(feature, value)| feature.values.push(value));
        }
        let picture = Bounds::new(0.0, 0.0, self.view.width, self.view.height);
        features.retain(|feature| {
            let paths = feature.rings.iter().chain(&feature.lines).map(Vec::as_slice).chain(feature.points.chunks(1));
            paths.filter_map(|path| Bounds::of(path.iter().copied())).any(|own| own.meets(&picture))
        });
        Ok(features)
    }

    fn within_reach(&self, path: Vec<Point>, is_ring: bool) -> Vec<Vec<Point>> {
        let Some(reach) = self.reach else { return vec![path] };
        let Some(own) = Bounds::of(path.iter().copied()) else { return Vec::new() };
        let pieces = self
            .layer
            .space
            .shifts(&own, &reach)
            .into_iter()
            .flat_map(|shift| clipped(shifted(&path, shift), is_ring, &reach));
        pieces.map(|piece| densified(piece, reach.width().min(reach.height()) / SEGMENTS_ACROSS)).collect()
    }

    fn in_pixels(&self, mut path: Vec<Point>, is_ring: bool) -> Vec<Vec<Point>> {
        let view = self.view;
        for index in (1..path.len()).filter(|_| self.route.is_needed()) {
            path[index].x = view.space.near(path[index].x, path[index - 1].x);
        }
        let Some(own) = Bounds::of(path.iter().copied()) else { return Vec::new() };
        // Where the picture holds a whole turn, its margin would show things twice.
        let is_world = view.space.period.is_some_and(|period| view.bounds.width() > 0.9 * period);
        let within = grown(&view.bounds, if is_world { 1e-9 } else { MARGIN / 2.0 });
        let pieces = view
            .space
            .shifts(&own, &within)
            .into_iter()
            .flat_map(|shift| clipped(shifted(&path, shift), is_ring, &within));
        pieces.map(|piece| thinned(piece.into_iter().map(|place| view.pixel_of(place)).collect(), THINNING)).collect()
    }
}

fn shifted(path: &[Point], east: f64) -> Vec<Point> {
    path.iter().map(|point| Point::new(point.x + east, point.y)).collect()
}

impl Feature {
    /// A place on it for its label: the middle of the widest span across its largest ring, or of its longest line.
    pub fn anchor(&self) -> Option<Point> {
        let boxes = self.rings.iter().filter_map(|ring| Bounds::of(ring.iter().copied()));
        let Some(largest) = boxes.max_by(|a, b| (a.width() * a.height()).total_cmp(&(b.width() * b.height()))) else {
            let line = self.lines.iter().max_by_key(|line| line.len());
            return line
                .map(|line| line[(line.len() - 1) / 2].towards(line[line.len() / 2], 0.5))
                .or(self.points.first().copied());
        };
        let y = largest.min_y + largest.height() / 2.0;
        let edges =
            self.rings.iter().flat_map(|ring| ring.windows(2)).filter(|edge| (edge[0].y < y) != (edge[1].y < y));
        let mut crossings =
            Vec::from_iter(edges.map(|edge| edge[0].towards(edge[1], (y - edge[0].y) / (edge[1].y - edge[0].y)).x));
        crossings.sort_by(f64::total_cmp);
        let widest = crossings.chunks_exact(2).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])))?;
        Some(Point::new((widest[0] + widest[1]) / 2.0, y))
    }
}
