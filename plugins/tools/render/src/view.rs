//! The CRS that a map is drawn in, and the part of it that a picture shows.

use std::rc::Rc;

use geowarrant_kit::ground::on_the_earth;
use geowarrant_kit::prelude::*;

pub const WEB_MERCATOR: &str = "EPSG:3857";

/// No CRS stands for plain coordinates, in which only layers without one can be drawn.
#[derive(Clone)]
pub struct Space {
    pub crs: Option<Rc<Crs>>,
    /// The width after which it repeats.
    pub period: Option<f64>,
}

impl Space {
    pub fn new(crs: Option<Crs>) -> Self {
        let period = |crs: &Crs| crs.period().filter(|_| crs.is_geographic() || crs.text() == WEB_MERCATOR);
        Self { period: crs.as_ref().and_then(period), crs: crs.map(Rc::new) }
    }

    pub fn named(text: &str) -> Result<Self> {
        Ok(Self::new(Some(Crs::parse(text)?)))
    }

    pub fn is_geographic(&self) -> bool {
        self.crs.as_ref().is_some_and(|crs| crs.is_geographic())
    }

    /// `name` is that of what lies in this space.
    pub fn route_to(&self, target: &Self, name: &str) -> Result<Route> {
        Ok(Route(match (&self.crs, &target.crs) {
            (Some(own), Some(other)) if own.text() != other.text() => Some(own.transformer_to(other)?),
            (None, Some(_)) => return Err(Crs::missing(name)),
            (Some(_), None) => return Err(Crs::missing("The first layer")),
            _ => None,
        }))
    }

    /// The places in `target`, or NaN where they do not come back to within `slack`, as those off the map do not.
    pub fn round_trip(&self, target: &Self, places: &[Point], slack: f64) -> Result<Vec<Point>> {
        let route = self.route_to(target, "The map")?;
        let mut there = route.apply(places)?;
        if route.is_needed() {
            let back = target.route_to(self, "The map")?.apply(&there)?;
            for ((moved, start), end) in there.iter_mut().zip(places).zip(back) {
                let has_returned = start.distance_to(Point::new(self.near(end.x, start.x), end.y)) <= slack;
                *moved = if has_returned { *moved } else { NOWHERE };
            }
        }
        Ok(there)
    }

    /// The spelling of `x` that is nearest to `other`.
    pub fn near(&self, x: f64, other: f64) -> f64 {
        self.period.map_or(x, |period| x - period * ((x - other) / period).round())
    }

    /// What a rectangle covers here. `locate` brings its points.
    pub fn extent_of(
        &self,
        rectangle: &Bounds,
        locate: impl Fn(&[Point]) -> Result<Vec<Point>>,
    ) -> Result<Option<Bounds>> {
        let mut places = locate(&on_the_earth(rectangle, &locate)?)?;
        let Some(period) = self.period else { return Ok(Bounds::of(places)) };
        let middle = locate(&rectangle.lattice(2)[4..5])?[0].x;
        let middle = if middle.is_finite() { middle } else { places.first().map_or(0.0, |place| place.x) };
        let pole = if self.is_geographic() { period / 4.0 } else { period / 2.0 };
        places.iter_mut().for_each(|place| *place = Point::new(self.near(place.x, middle), place.y.clamp(-pole, pole)));
        let whole = |bounds: Bounds| Bounds { min_x: -period / 2.0, max_x: period / 2.0, ..bounds };
        Ok(Bounds::of(places).map(|bounds| if bounds.width() > 0.97 * period { whole(bounds) } else { bounds }))
    }

    /// What a box in this space covers in another.
    pub fn project(&self, bounds: &Bounds, target: &Self, name: &str) -> Result<Option<Bounds>> {
        let route = self.route_to(target, name)?;
        if route.is_needed() { target.extent_of(bounds, |places| route.apply(places)) } else { Ok(Some(*bounds)) }
    }

    pub fn contains(&self, bounds: &Bounds, place: Point) -> bool {
        let x = self.near(place.x, bounds.min_x + bounds.width() / 2.0);
        bounds.meets(&Bounds::new(x, place.y, x, place.y))
    }

    /// The whole turns by which something with these bounds must be moved to meet `goal`.
    pub fn shifts(&self, own: &Bounds, goal: &Bounds) -> Vec<f64> {
        let turns =
            self.period.map_or(vec![0.0], |period| [0.0, -1.0, 1.0, -2.0, 2.0].map(|turn| turn * period).into());
        turns.into_iter().filter(|shift| own.shifted(*shift).meets(goal)).collect()
    }
}

pub const NOWHERE: Point = Point::new(f64::NAN, f64::NAN);

pub struct Route(Option<Transformer>);

impl Route {
    pub fn is_needed(&self) -> bool {
        self.0.is_some()
    }

    pub fn apply(&self, places: &[Point]) -> Result<Vec<Point>> {
        const AT_ONCE: usize = 1 << 16;
        let Some(transformer) = &self.0 else { return Ok(places.to_vec()) };
        Ok(places.chunks(AT_ONCE).map(|part| transformer.transform(part)).collect::<Result<Vec<_>>>()?.concat())
    }
}

#[derive(Clone)]
pub struct View {
    pub space: Space,
    pub bounds: Bounds,
    /// In pixels or points, from the top left.
    pub width: f64,
    pub height: f64,
}

impl View {
    pub fn pixel_of(&self, place: Point) -> Point {
        Point::new(
            (place.x - self.bounds.min_x) / self.bounds.width() * self.width,
            (self.bounds.max_y - place.y) / self.bounds.height() * self.height,
        )
    }

    pub fn place_at(&self, pixel: Point) -> Point {
        Point::new(
            self.bounds.min_x + pixel.x / self.width * self.bounds.width(),
            self.bounds.max_y - pixel.y / self.height * self.bounds.height(),
        )
    }

    /// Where these pixels lie in another space; NaN for those off the map.
    pub fn places_in(&self, target: &Space, pixels: &[Point]) -> Result<Vec<Point>> {
        let places = Vec::from_iter(pixels.iter().map(|pixel| self.place_at(*pixel)));
        self.space.round_trip(target, &places, self.bounds.width() / 50.0)
    }

    #[must_use]
    pub fn scaled(&self, factor: f64) -> Self {
        Self { width: self.width * factor, height: self.height * factor, ..self.clone() }
    }
}

/// With this share of its size added on every side.
pub fn grown(bounds: &Bounds, share: f64) -> Bounds {
    let [across, down] = [bounds.width(), bounds.height()].map(|side| side * share);
    Bounds::new(bounds.min_x - across, bounds.min_y - down, bounds.max_x + across, bounds.max_y + down)
}
