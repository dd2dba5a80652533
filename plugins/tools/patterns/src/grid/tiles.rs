//! Squares and hexagons, on a map where they have their true size.

use geowarrant_kit::ground::{middle, stretches};
use geowarrant_kit::prelude::*;
use geowarrant_kit::space::narrowest_bounds;
use geowarrant_kit::vector::{Put, wkb};

use super::extent::Extent;
use super::{Keep, Shape, check_count};

/// The area's own map will do where areas on it are this true, as in a UTM zone, and shapes this true.
const TRUE_AREA: f64 = 2.1e-3;
const TRUE_SHAPE: f64 = 0.05;
/// In metres. Further from its centre, the local map bends shapes by over a quarter.
const MOST_RADIUS: f64 = 6.4e6;
/// A cell that only shares a border with the area does not overlap it, so it is tested this much smaller.
const INNER: f64 = 1.0 - 1e-6;

pub struct Tiling<'a> {
    extent: &'a Extent,
    /// None where it is the area's own.
    map: Option<Crs>,
    region: Region,
    shape: Shape,
    /// Corners are whole multiples of these.
    units: [f64; 2],
    columns: std::ops::RangeInclusive<i64>,
    rows: std::ops::RangeInclusive<i64>,
}

fn is_true(crs: &Crs, bounds: &Bounds) -> bool {
    let fits = |scales: Vec<geowarrant_kit::bindings::geowarrant::plugin::crs::Scale>| {
        scales.iter().map(|own| stretches(Point::new(own.xx, 0.0), Point::new(own.xy, own.yy))).all(|(most, least)| {
            (most * least / crs.unit().factor.powi(2) - 1.0).abs() < TRUE_AREA && most / least < 1.0 + TRUE_SHAPE
        })
    };
    crs.kind() == "local" || (!crs.is_geographic() && crs.scales(&bounds.lattice(4)).is_ok_and(fits))
}

/// Lambert's equal-area map about the area's middle.
fn local_map(Extent { shapes, crs, .. }: &Extent) -> Result<Crs> {
    let corners = Vec::from_iter(shapes.explode()?.0.bounds().into_iter().flatten().flat_map(|own| own.lattice(2)));
    let bounds = narrowest_bounds(&Dataset::new("The area", "vector").with("src_crs", Some("")), crs, &corners)?;
    let centre = Survey::over(crs.horizontal()?, &bounds)?.extent().as_ref().map(middle);
    let Point { x, y } =
        centre.ok_or_else(|| err!("no_transformation", "The area lies off the Earth. Check its CRS."))?;
    Crs::parse(&format!("+proj=laea +lat_0={y:.4} +lon_0={x:.4} +datum=WGS84"))
}

impl<'a> Tiling<'a> {
    pub fn new(extent: &'a Extent, metres: f64, shape: Shape) -> Result<Self> {
        let too_wide = || {
            err!(
                "limit_exceeded",
                "The area is too wide for any map to keep cells regular. Use the shape h3, or a smaller area."
            )
        };
        let own = extent.shapes.extent().ok_or_else(|| err!("no_data", "The area is empty. Give another."))?;
        let map = (!is_true(&extent.crs, &own)).then(|| local_map(extent)).transpose()?;
        let moved =
            map.as_ref().map(|map| extent.shapes.moved(&extent.crs, map).map_err(|_| too_wide())).transpose()?;
        let shapes = moved.as_ref().unwrap_or(&extent.shapes);
        let (bounds, size) =
            (shapes.extent().unwrap_or(own), metres / map.as_ref().unwrap_or(&extent.crs).unit().factor);
        if map.is_some() && bounds.to_array().iter().any(|edge| edge.abs() > MOST_RADIUS) {
            return Err(too_wide());
        }
        let (units, steps) = if shape == Shape::Hexagon {
            ([size / 2.0, size / 12f64.sqrt()], [2.0, 3.0])
        } else {
            ([size / 2.0; 2], [2.0; 2])
        };
        let more = i64::from(shape == Shape::Hexagon);
        let range = |low: f64, high: f64, axis: usize| {
            let [first, last] = [low, high].map(|edge| edge / units[axis] / steps[axis]);
            ((first + 1e-9).floor() as i64).saturating_sub(more)..=((last - 1e-9).floor() as i64).saturating_add(more)
        };
        check_count(bounds.width() * bounds.height() / size / size / 4.0)?;
        check_count(
            shapes.measures().iter().map(|own| own.area).sum::<f64>().min(bounds.width() * bounds.height())
                / size
                / size,
        )?;
        Ok(Self {
            extent,
            region: Region::of(shapes)?,
            map,
            shape,
            units,
            columns: range(bounds.min_x, bounds.max_x, 0),
            rows: range(bounds.min_y, bounds.max_y, 1),
        })
    }

    pub fn map_name(&self) -> Option<String> {
        self.map.as_ref().map(Crs::short_text)
    }

    /// A place so many units from a cell's centre.
    fn place(&self, [column, row]: [i64; 2], [x, y]: [f64; 2]) -> [f64; 2] {
        let centre = if self.shape == Shape::Hexagon {
            [2 * column + (row & 1), 3 * row]
        } else {
            [2 * column + 1, 2 * row + 1]
        };
        [(centre[0] as f64 + x) * self.units[0], (centre[1] as f64 + y) * self.units[1]]
    }

    fn outlines(&self, cells: &[[i64; 2]], scale: f64) -> Result<Geometries> {
        let ring: &[[f64; 2]] = match self.shape {
            Shape::Hexagon => {
                &[[0.0, -2.0], [1.0, -1.0], [1.0, 1.0], [0.0, 2.0], [-1.0, 1.0], [-1.0, -1.0], [0.0, -2.0]]
            }
            _ => &[[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]],
        };
        let outline = |cell: &[i64; 2]| {
            wkb::polygon([ring.iter().map(|corner| self.place(*cell, corner.map(|at| at * scale)))].into_iter())
        };
        Geometries::decode(&Vec::from_iter(cells.iter().map(outline)))
    }

    /// From the north-west, row by row.
    pub fn write(&self, keep: Keep, seed: u64, put: &mut Put) -> Result<()> {
        let mut all =
            self.rows.clone().rev().flat_map(|row| self.columns.clone().map(move |column| [column, row])).peekable();
        let (mut ids, mut random, is_sample) =
            (0u64.., fastrand::Rng::with_seed(seed), self.shape == Shape::Stratified);
        let mut mover = self.map.as_ref().map(|map| Mover::new(map, &self.extent.crs)).transpose()?;
        while all.peek().is_some() {
            let cells = Vec::from_iter(all.by_ref().take(BATCH_SIZE as usize));
            let mut offset =
                || if is_sample { [random.f64(), random.f64()].map(|share| 2.0 * share - 1.0) } else { [0.0; 2] };
            let points =
                Geometries::decode(&Vec::from_iter(cells.iter().map(|cell| wkb::point(self.place(*cell, offset())))))?;
            let mut is_kept = points.intersects(&self.region)?;
            if !is_sample && keep != Keep::Centre {
                let doubtful = indices_where(&is_kept, |is_inside| !is_inside);
                let overlap = self
                    .outlines(&Vec::from_iter(doubtful.iter().map(|cell| cells[*cell as usize])), INNER)?
                    .intersects(&self.region)?;
                doubtful.iter().zip(overlap).for_each(|(cell, overlaps)| is_kept[*cell as usize] = overlaps);
            }
            let places = indices_where(is_kept, |is_kept| is_kept);
            let kept = Vec::from_iter(places.iter().map(|cell| cells[*cell as usize]));
            let mut shapes = if is_sample { points.select(&places)? } else { self.outlines(&kept, 1.0)? };
            if keep == Keep::Clipped {
                shapes = shapes.clip(&self.region)?;
            }
            let row = |([column, row], id): (&[i64; 2], u64)| {
                vec![id.into(), (self.rows.end() - row).into(), (column - self.columns.start()).into()]
            };
            let shapes = mover.iter_mut().try_fold(shapes, |shapes, mover| mover.transform(&shapes, &[]))?;
            put(&Vec::from_iter(kept.iter().zip(&mut ids).map(row)), Some(shapes))?;
        }
        Ok(())
    }
}
