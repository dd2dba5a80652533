//! Where a variable's cells lie, by its coordinate variables (CF conventions, chapters 4 and 5).

use geowarrant_protocol::{Result, err};
use geowarrant_workspace::CheckedPath;

use super::multidim::{Array, Axis};
use super::{Coding, Mesh, Place};
use crate::open;

/// Of a cell. Gaussian latitudes stray from even steps by 0.016.
const EVEN: f64 = 0.02;
const MAX_COORDINATES: usize = 50_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Longitude,
    Latitude,
    /// On a map, or about a rotated pole.
    X,
    Y,
}

impl Array {
    pub fn role(&self) -> Option<Role> {
        let lower = |name: &str| self.attribute(name).unwrap_or_default().to_lowercase();
        let units = lower("units").replace(['_', ' '], "").replace("degrees", "degree");
        let name = self.name().to_lowercase();
        Some(match (lower("standard_name").as_str(), units.as_str(), name.as_str(), lower("axis").as_str()) {
            _ if self.dtype.is_none() => return None,
            ("projection_x_coordinate" | "projection_x_angular_coordinate" | "grid_longitude", ..)
            | (_, _, "rlon", _) => Role::X,
            ("projection_y_coordinate" | "projection_y_angular_coordinate" | "grid_latitude", ..)
            | (_, _, "rlat", _) => Role::Y,
            ("longitude", ..) | (_, "degreeeast" | "degreee", ..) => Role::Longitude,
            ("latitude", ..) | (_, "degreenorth" | "degreen", ..) => Role::Latitude,
            (_, _, "lon" | "lons" | "long" | "longitude" | "nav_lon" | "xlong", _) => Role::Longitude,
            (_, _, "lat" | "lats" | "latitude" | "nav_lat" | "xlat", _) => Role::Latitude,
            (_, _, "x" | "xc" | "xdim" | "easting", _) | (.., "x") => Role::X,
            (_, _, "y" | "yc" | "ydim" | "northing", _) | (.., "y") => Role::Y,
            _ => return None,
        })
    }

    /// Unpacked, with NaN for the missing. A coordinate's valid range is often left over from before a shift or a subset.
    pub fn coordinates(&self, file: &CheckedPath) -> Result<Vec<f64>> {
        let dtype = self.meant_dtype().filter(|_| self.len() <= MAX_COORDINATES);
        let dtype = dtype.ok_or_else(|| {
            err!("limit_exceeded", "{} in {file} must be at most {MAX_COORDINATES} numbers. Take a subset.", self.path)
        })?;
        let coding = Coding { range: None, ..Coding::declared(&self.attributes, dtype, None, false) };
        // The float32 nearest to 0.1 stands for 0.1.
        let is_rounded = dtype.name == "float32" && self.axes.len() <= 1;
        let meant = |value: f64| {
            if is_rounded && value.fract() != 0.0 { (value as f32).to_string().parse().unwrap_or(value) } else { value }
        };
        let stored = self.read_whole().map_err(|said| open::damaged(file, &said.cause()))?;
        Ok(stored.into_iter().map(|value| meant(coding.unpack(value))).collect())
    }

    /// Whether another array's attribute names it.
    pub fn is_named_in(&self, list: Option<&str>) -> bool {
        list.is_some_and(|list| {
            list.split([' ', ',', ':', '{', '}']).any(|name| name.rsplit('/').next() == Some(self.name()))
        })
    }

    /// The place of each of its dimensions among those of `data`, if it has no other. Plain HDF5 tells them only by their sizes.
    pub fn dimensions_in(&self, data: &Self) -> Option<Vec<usize>> {
        let is_unnamed = |axis: &Axis| {
            axis.name().trim_end_matches(|c: char| c.is_ascii_digit()).trim_end_matches('_').ends_with("dim")
        };
        if self.axes.iter().all(is_unnamed) && data.axes.iter().all(is_unnamed) && !self.axes.is_empty() {
            let (own, all) = (self.sizes(), data.sizes());
            let fits = Vec::from_iter((0..all.len()).filter(|first| all[*first..].starts_with(&own)));
            // Of two that fit, rows come before columns.
            let first =
                if self.role() == Some(Role::Longitude) { fits.last() } else { fits.iter().rev().take(2).next_back() }?;
            return Some((*first..first + own.len()).collect());
        }
        self.axes.iter().map(|axis| data.axes.iter().position(|own| own == axis)).collect()
    }
}

/// The coordinate variables of a variable's x and y, each with the places of its dimensions among the variable's.
pub struct Pair<'a>(pub [(&'a Array, Vec<usize>); 2]);

impl<'a> Pair<'a> {
    pub fn find(data: &Array, arrays: &'a [Array], roles: [Role; 2]) -> Option<Self> {
        let best = |role: Role| {
            let candidates = arrays.iter().filter(|array| array.path != data.path && array.role() == Some(role));
            let fitting = candidates.filter_map(|array| Some((array, array.dimensions_in(data)?)));
            // A map's x and y are lines; a swath's longitudes are a plane, which WRF repeats at each time.
            let most = if matches!(role, Role::X | Role::Y) { 1 } else { 3 };
            let is_own_axis = |array: &Array| matches!(&array.axes[..], [only] if only.name() == array.name());
            let rank = |(array, _): &(&Array, _)| {
                (!is_own_axis(array), !array.is_named_in(data.attribute("coordinates")), array.axes.len())
            };
            fitting.filter(|(array, _)| array.axes.len() <= most && !array.is_bounds_among(arrays)).min_by_key(rank)
        };
        Some(Self([best(roles[0])?, best(roles[1])?]))
    }

    /// The variable's dimensions that are columns and rows. None for stations, whose x and y run along the same one.
    pub fn plane(&self) -> Option<[usize; 2]> {
        match (&self.0[0].1[..], &self.0[1].1[..]) {
            ([x], [y]) if x != y => Some([*x, *y]),
            ([.., y, x], other) if other == self.0[0].1 => Some([*x, *y]),
            _ => None,
        }
    }
}

impl Array {
    pub fn is_bounds_among(&self, arrays: &[Self]) -> bool {
        arrays.iter().any(|other| ["bounds", "climatology"].iter().any(|name| self.is_named_in(other.attribute(name))))
    }
}

pub struct Layout {
    pub place: Place,
    /// The stored index of each column and of each row.
    pub orders: [Vec<u32>; 2],
    /// It is a single cell, and nothing says how large.
    pub is_size_assumed: bool,
}

/// The centres along one axis, in order.
struct Line {
    centres: Vec<f64>,
    order: Vec<u32>,
    /// Of the cells, where the file has them.
    edges: Option<Vec<f64>>,
    /// How far rounding may have moved a centre.
    noise: f64,
}

impl Line {
    /// None unless they are distinct numbers.
    fn of(mut stored: Vec<f64>, is_longitude: bool, is_single: bool) -> Option<Self> {
        if is_longitude {
            unwrap(&mut stored);
        }
        let mut order = Vec::from_iter(0..stored.len() as u32);
        order.sort_by(|a, b| stored[*a as usize].total_cmp(&stored[*b as usize]));
        let centres = Vec::from_iter(order.iter().map(|index| stored[*index as usize]));
        let noise =
            if is_single { centres.first()?.abs().max(centres.last()?.abs()) * f64::from(f32::EPSILON) } else { 0.0 };
        (centres.iter().all(|centre| centre.is_finite()) && centres.is_sorted_by(|a, b| a < b) && !centres.is_empty())
            .then_some(Self { centres, order, edges: None, noise })
    }

    /// From a `bounds` variable in the same unit, if it agrees with the centres.
    fn with_bounds(self, bounds: Option<Vec<f64>>, stored: &[f64]) -> Self {
        let pair = |(index, centre): (&u32, &f64)| {
            let (ends, shift) =
                (bounds.as_ref()?.get(2 * *index as usize..)?.get(..2)?, centre - stored[*index as usize]);
            Some([ends[0].min(ends[1]) + shift, ends[0].max(ends[1]) + shift])
                .filter(|[low, high]| low < high && (low..=high).contains(&centre))
        };
        let pairs = self.order.iter().zip(&self.centres).map(pair).collect::<Option<Vec<_>>>();
        let edges = pairs
            .map(|pairs| Vec::from_iter(pairs.iter().map(|[low, _]| *low).chain(pairs.last().map(|[_, high]| *high))));
        Self { edges: edges.filter(|edges| edges.is_sorted_by(|a, b| a < b)), ..self }
    }

    fn step(&self) -> Option<f64> {
        match (&self.centres[..], &self.edges) {
            ([first, .., last], _) => Some((last - first) / (self.centres.len() - 1) as f64),
            (_, edges) => edges.as_ref().map(|edges| edges[1] - edges[0]),
        }
    }

    /// Whether every centre lies where cells of this size, from this edge, would have it.
    fn fits(&self, edge: f64, step: f64, slack: f64) -> bool {
        (0..).zip(&self.centres).all(|(index, centre)| {
            (edge + step * (f64::from(index) + 0.5) - centre).abs() <= slack * step + self.noise.min(step / 4.0)
        })
    }

    fn edges(&self, step: f64) -> Vec<f64> {
        let inner = Vec::from_iter(self.centres.windows(2).map(|pair| pair[0].midpoint(pair[1])));
        let (first, last) = (self.centres[0], self.centres[self.centres.len() - 1]);
        let ends = [
            inner.first().map_or(first - step / 2.0, |edge| 2.0 * first - edge),
            inner.last().map_or(last + step / 2.0, |edge| 2.0 * last - edge),
        ];
        self.edges.clone().unwrap_or_else(|| [&ends[..1], &inner, &ends[1..]].concat())
    }
}

/// Longitudes may start over at either meridian, as in a subset across it. Afterwards no gap among them is the widest on the globe.
fn unwrap(longitudes: &mut [f64]) {
    let mut sorted = longitudes.to_vec();
    sorted.sort_by(f64::total_cmp);
    let widest = sorted.windows(2).max_by(|a, b| (a[1] - a[0]).total_cmp(&(b[1] - b[0])));
    let outside = sorted.first().zip(sorted.last()).map_or(0.0, |(first, last)| first + 360.0 - last);
    if let Some(&[last, next]) =
        widest.filter(|pair| outside > 0.0 && pair[1] - pair[0] > 1.5 * outside && pair[1] - pair[0] > 30.0)
    {
        longitudes
            .iter_mut()
            .filter(|longitude| **longitude <= last.min(next))
            .for_each(|longitude| *longitude += 360.0);
    }
    if longitudes.iter().all(|longitude| *longitude > 180.0) {
        longitudes.iter_mut().for_each(|longitude| *longitude -= 360.0);
    }
}

/// What the file says beside the coordinates themselves.
pub struct Hints {
    /// From each coordinate's unit to that of the CRS.
    pub factors: [f64; 2],
    pub is_in_degrees: bool,
    /// It counts only where it agrees with the coordinates.
    pub stored_transform: Vec<f64>,
}

pub fn lay_out(pair: &Pair, arrays: &[Array], hints: &Hints, file: &CheckedPath) -> Result<Layout> {
    let [x, y] = [pair.0[0].0, pair.0[1].0];
    let read = |array: &Array, axis: usize| {
        Result::<_>::Ok(Vec::from_iter(array.coordinates(file)?.into_iter().map(|value| value * hints.factors[axis])))
    };
    let mut stored = [read(x, 0)?, read(y, 1)?];
    if let [.., rows, columns] = &x.axes[..] {
        let (width, height) = (columns.size, rows.size);
        let cells = width * height;
        if stored
            .iter()
            .any(|all| all.chunks(cells.max(1)).any(|plane| plane.iter().zip(all).any(|(a, b)| (a - b).abs() > 1e-4)))
        {
            return Err(err!(
                "not_georeferenced",
                "The grid of {file} moves from one step to the next. Save each step as a file of its own."
            ));
        }
        let varies_along_rows =
            stored[0][..cells].iter().enumerate().all(|(index, value)| *value == stored[0][index % width]);
        let varies_down_columns =
            stored[1][..cells].iter().enumerate().all(|(index, value)| *value == stored[1][index / width * width]);
        if !(varies_along_rows && varies_down_columns) && width > 1 && height > 1 {
            // No two cells have one centre, so zeros that repeat are a fill.
            let are_zeros_fill =
                stored[0].iter().zip(&stored[1]).take(cells).filter(|centre| *centre == (&0.0, &0.0)).count() > 1;
            let on_earth = |(x, y): (&f64, &f64)| {
                if x.abs() <= 720.0 && y.abs() <= 90.0 && !(are_zeros_fill && (*x, *y) == (0.0, 0.0)) {
                    [*x, *y]
                } else {
                    crate::NOWHERE
                }
            };
            let centres = Vec::from_iter(stored[0].iter().zip(&stored[1]).take(cells).map(on_earth));
            let orders = [width, height].map(|count| (0..count as u32).collect());
            return Ok(Layout {
                place: Place::Uneven(Mesh::round(&centres, [width, height])),
                orders,
                is_size_assumed: false,
            });
        } else if !(varies_along_rows && varies_down_columns) {
            return Err(err!(
                "wrong_dataset_kind",
                "{file} holds one line of points, not a raster. Start with vector_info."
            ));
        }
        stored = [stored[0][..width].to_vec(), stored[1][..cells].iter().step_by(width.max(1)).copied().collect()];
    }
    let line = |axis: usize, array: &Array| {
        let bounds = arrays.iter().find(|other| other.is_named_in(array.attribute("bounds")) && array.axes.len() == 1);
        let is_single = array.dtype.is_some_and(|dtype| dtype.name == "float32");
        let line = Line::of(stored[axis].clone(), axis == 0 && hints.is_in_degrees, is_single).ok_or_else(|| {
            err!(
                "not_georeferenced",
                "The coordinate {} of {file} has missing or repeated values, so its cells have no places. Correct it.",
                array.path
            )
        })?;
        Result::<_>::Ok(line.with_bounds(bounds.map(|bounds| read(bounds, axis)).transpose()?, &stored[axis]))
    };
    Ok(on_lines([line(0, x)?, line(1, y)?], hints))
}

fn on_lines(lines: [Line; 2], hints: &Hints) -> Layout {
    // Each as its lowest edge and its step.
    let stated = match hints.stored_transform[..] {
        [x, across, 0.0, y, 0.0, down] => {
            [(x, across), (y + down.min(0.0) * lines[1].centres.len() as f64, down.abs())].map(Some)
        }
        _ => [None; 2],
    };
    let steps = [0, 1].map(|axis| lines[axis].step().or(stated[axis].map(|(_, step)| step)));
    let [(west, across), (south, down)] = [0, 1].map(|axis| {
        let step = steps[axis].or(steps[1 - axis]).unwrap_or(1.0);
        // It has more digits than coordinates in float32.
        let agreeing = stated[axis].filter(|(edge, step)| lines[axis].fits(*edge, *step, 1e-6));
        agreeing.unwrap_or((lines[axis].centres[0] - step / 2.0, step))
    });
    let place = if lines[0].fits(west, across, EVEN) && lines[1].fits(south, down, EVEN) {
        Place::Even([west, across, 0.0, south + down * lines[1].centres.len() as f64, 0.0, -down])
    } else {
        let on_earth = |edge: f64| if hints.is_in_degrees { edge.clamp(-90.0, 90.0) } else { edge };
        let rows = lines[1].edges(down).into_iter().rev().map(on_earth).collect();
        Place::Uneven(Mesh::between([lines[0].edges(across), rows], hints.is_in_degrees))
    };
    let [columns, mut rows] = lines.map(|line| line.order);
    rows.reverse();
    Layout { place, orders: [columns, rows], is_size_assumed: steps == [None; 2] }
}
