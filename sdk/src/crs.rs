//! Conveniences on CRSs, points and bounds.

use crate::{Bounds, Crs, Error, Point, Result, Transformer};

const METRES_ROUND_THE_EARTH: f64 = 40_075_017.0;

impl Crs {
    pub fn wgs84() -> Result<Self> {
        Self::parse("EPSG:4326")
    }

    pub fn is_geographic(&self) -> bool {
        self.kind() == "geographic"
    }

    /// What results give: the authority's code, or else WKT. Either can be passed back as an argument.
    pub fn text(&self) -> String {
        self.id().unwrap_or_else(|| self.wkt())
    }

    /// A short spelling: the authority's code, or else a PROJ string.
    pub fn short_text(&self) -> String {
        self.id().or_else(|| self.proj_string()).unwrap_or_else(|| self.wkt())
    }

    /// Whether `name` is what PROJ or GDAL calls a CRS that has none.
    pub fn is_placeholder_name(name: &str) -> bool {
        ["unknown", "unnamed"].contains(&name.to_lowercase().as_str())
    }

    /// What to call it in a message.
    pub fn label(&self) -> String {
        let name = Some(self.name()).filter(|name| !Self::is_placeholder_name(name));
        crate::report::clip(&name.unwrap_or_else(|| self.short_text()), 120)
    }

    /// The length of the equator in this CRS's unit.
    pub fn full_turn(&self) -> f64 {
        if self.is_geographic() {
            (std::f64::consts::TAU / self.unit().factor).round()
        } else {
            METRES_ROUND_THE_EARTH / self.unit().factor
        }
    }

    /// Whether it rests on the GRS 80 or WGS 84 ellipsoid, which differ by a tenth of a millimetre.
    pub fn is_modern(&self) -> bool {
        self.ellipsoid().is_some_and(|shape| {
            (shape.semi_major - 6_378_137.0).abs() < 0.01 && (shape.semi_minor - 6_356_752.314).abs() < 0.01
        })
    }

    /// What one unit spans in metres: along the equator for an angle, and on the map otherwise.
    pub fn metres_per_unit(&self) -> f64 {
        METRES_ROUND_THE_EARTH / self.full_turn()
    }

    pub fn transformer_to(&self, target: &Self) -> Result<Transformer> {
        Transformer::between(self, target, None)
    }

    /// For work that cannot do without the CRS of the dataset `name`.
    pub fn required(crs: Option<Self>, name: &str) -> Result<Self> {
        crs.ok_or_else(|| Self::missing(name))
    }

    pub fn missing(name: &str) -> Error {
        Error::new(
            "missing_crs",
            format!(
                "{name} has no CRS. State it with src_crs; for plain longitudes and latitudes that is usually EPSG:4326."
            ),
        )
    }

    /// 360 degrees in its unit, if x is a longitude.
    pub fn turn_of_longitude(&self) -> Option<f64> {
        self.is_geographic().then(|| self.full_turn())
    }
}

impl Point {
    pub const fn new(x: f64, y: f64) -> Self {
        Self { x, y }
    }

    /// False for a point that could not be transformed.
    pub fn is_somewhere(&self) -> bool {
        self.x.is_finite() && self.y.is_finite()
    }

    /// In the plane, in the CRS's unit.
    pub fn distance_to(self, other: Self) -> f64 {
        (self.x - other.x).hypot(self.y - other.y)
    }

    /// The point `fraction` of the way to `other`.
    #[must_use]
    pub fn towards(self, other: Self, fraction: f64) -> Self {
        Self::new(self.x + (other.x - self.x) * fraction, self.y + (other.y - self.y) * fraction)
    }
}

impl Bounds {
    pub const fn new(min_x: f64, min_y: f64, max_x: f64, max_y: f64) -> Self {
        Self { min_x, min_y, max_x, max_y }
    }

    /// Of the points that are somewhere.
    pub fn of(points: impl IntoIterator<Item = Point>) -> Option<Self> {
        points.into_iter().filter(Point::is_somewhere).map(|Point { x, y }| Self::new(x, y, x, y)).reduce(Self::union)
    }

    #[must_use]
    pub fn union(self, other: Self) -> Self {
        Self::new(
            self.min_x.min(other.min_x),
            self.min_y.min(other.min_y),
            self.max_x.max(other.max_x),
            self.max_y.max(other.max_y),
        )
    }

    /// Whether they share a point.
    pub fn meets(&self, other: &Self) -> bool {
        self.min_x <= other.max_x && other.min_x <= self.max_x && self.min_y <= other.max_y && other.min_y <= self.max_y
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let [west, south] = [self.min_x.max(other.min_x), self.min_y.max(other.min_y)];
        self.meets(&other).then(|| Self::new(west, south, self.max_x.min(other.max_x), self.max_y.min(other.max_y)))
    }

    #[must_use]
    pub fn shifted(self, east: f64) -> Self {
        Self::new(self.min_x + east, self.min_y, self.max_x + east, self.max_y)
    }

    /// For a message.
    pub fn text(&self) -> String {
        format!("{:?}", self.to_array().map(|edge| (edge * 1e6).round() / 1e6))
    }

    pub fn width(&self) -> f64 {
        self.max_x - self.min_x
    }

    pub fn height(&self) -> f64 {
        self.max_y - self.min_y
    }

    pub fn to_array(self) -> [f64; 4] {
        [self.min_x, self.min_y, self.max_x, self.max_y]
    }

    /// A closed ring along the edges, with `steps` segments to a side.
    pub fn outline(&self, steps: u32) -> Vec<Point> {
        let corners =
            [(self.min_x, self.min_y), (self.max_x, self.min_y), (self.max_x, self.max_y), (self.min_x, self.max_y)]
                .map(|(x, y)| Point::new(x, y));
        let side = |index: usize| {
            (0..steps)
                .map(move |step| corners[index].towards(corners[(index + 1) % 4], f64::from(step) / f64::from(steps)))
        };
        (0..4).flat_map(side).chain([corners[0]]).collect()
    }

    /// `steps + 1` evenly spaced points each way, edges included, row by row.
    pub fn lattice(&self, steps: u32) -> Vec<Point> {
        let along = |start: f64, length: f64, step: u32| start + length * f64::from(step) / f64::from(steps);
        let row = |row| {
            (0..=steps).map(move |column| {
                Point::new(along(self.min_x, self.width(), column), along(self.min_y, self.height(), row))
            })
        };
        (0..=steps).flat_map(row).collect()
    }
}
