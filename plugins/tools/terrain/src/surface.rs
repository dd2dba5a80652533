//! The products of a cell's 3 x 3 neighbourhood.
//!
//! Gradients follow Horn (1981), curvature Zevenbergen and Thorne (1987), tpi Weiss (2001) and tri Riley et al. (1999).

use std::f64::consts::{FRAC_PI_2, FRAC_PI_4, SQRT_2};

use geowarrant_kit::prelude::*;

use crate::Product;

#[message]
pub struct Surface {
    pub product: Product,
    pub in_percent: bool,
    pub metres_per_height: f64,
    pub from_true_north: bool,
    pub light: Light,
    /// None for the products that compare heights alone.
    pub footprints: Option<Footprints>,
}

/// A unit vector towards the sun: east, north and up.
#[message]
pub struct Light([f64; 3]);

impl Light {
    pub fn new(azimuth: f64, altitude: f64) -> Self {
        let ((east, north), (up, level)) = (azimuth.to_radians().sin_cos(), altitude.to_radians().sin_cos());
        Self([east * level, north * level, up])
    }
}

/// Heights above the middle cell, row by row.
#[derive(Clone, Copy)]
struct Rises([f64; 9]);

impl Rises {
    /// NaN for a missing neighbour.
    #[inline]
    fn known(rows: [&[f64]; 3], column: usize) -> Self {
        let ([above, own, below], middle) = (rows.map(|row| &row[column..column + 3]), rows[1][column + 1]);
        Self(
            [above[0], above[1], above[2], own[0], own[1], own[2], below[0], below[1], below[2]]
                .map(|height| height - middle),
        )
    }

    #[inline]
    fn round(rows: [&[f64]; 3], column: usize) -> Self {
        let rises = Self::known(rows, column);
        if rises.0.iter().sum::<f64>().is_nan() && !rises.0[4].is_nan() { rises.completed() } else { rises }
    }

    /// Continues the surface into missing neighbours, so that a plane keeps its slope up to every edge.
    /// Where both neighbours along an axis are missing, nothing is known.
    #[cold]
    fn completed(self) -> Self {
        let (Self(known), Self(mut rises)) = (self, self);
        for side in [1, 3, 5, 7].into_iter().filter(|side| known[*side].is_nan()) {
            rises[side] = -known[8 - side];
        }
        for corner in [0, 2, 6, 8].into_iter().filter(|corner| known[*corner].is_nan()) {
            rises[corner] = rises[corner / 3 * 3 + 1] + rises[3 + corner % 3];
        }
        Self(rises)
    }

    /// Rise over run, to the right of grid north and along it.
    #[inline]
    fn gradient(self, cell: &Footprint) -> [f64; 2] {
        let Self([a, b, c, d, _, f, g, h, i]) = self;
        let (per_column, per_row) = ((c - a) + 2.0 * (f - d) + (i - g), (g - a) + 2.0 * (h - b) + (i - c));
        let (u, v) = (cell.along_row, cell.along_column);
        let factor = 0.125 / (u[0] * v[1] - u[1] * v[0]);
        [(per_column * v[1] - per_row * u[1]) * factor, (per_row * u[0] - per_column * v[0]) * factor]
    }

    /// The sum of the second derivatives, on a grid whose axes need not be square to each other.
    fn laplacian(self, cell: &Footprint) -> f64 {
        let Self([a, b, c, d, _, f, g, h, i]) = self;
        let (u, v) = (cell.along_row, cell.along_column);
        let dot = |p: [f64; 2], q: [f64; 2]| p[0] * q[0] + p[1] * q[1];
        (dot(v, v) * (d + f) + dot(u, u) * (b + h) - dot(u, v) * (a - c - g + i) / 2.0)
            / (u[0] * v[1] - u[1] * v[0]).powi(2)
    }
}

impl Kernel for Surface {
    type Task = ();
    type Summary = ();

    fn work(&self, block: &mut Block, (): ()) -> Result<()> {
        let Self { metres_per_height: metres, light: Light(sun), .. } = self;
        let steepness = |rises: Rises, cell: &Footprint| {
            let [x, y] = rises.gradient(cell);
            (x * x + y * y).sqrt() * metres
        };
        match self.product {
            Product::Slope if self.in_percent => self.on_ground(block, |rises, cell| 100.0 * steepness(rises, cell)),
            Product::Slope => {
                self.on_ground(block, steepness);
                block.outputs[0].iter_mut().for_each(|cell| *cell = arctangent(*cell).to_degrees());
            }
            Product::Aspect => {
                self.on_ground(block, |rises, cell| bearing_downhill(self.turned(rises.gradient(cell), cell)))
            }
            Product::Hillshade => self.on_ground(block, |rises, cell| {
                let [x, y] = self.turned(rises.gradient(cell), cell).map(|part| part * metres);
                1.0 + 254.0 * ((sun[2] - x * sun[0] - y * sun[1]) / (1.0 + x * x + y * y).sqrt()).clamp(0.0, 1.0)
            }),
            Product::Curvature => self.on_ground(block, |rises, cell| 0.0 - 100.0 * metres * rises.laplacian(cell)),
            Product::Tpi => by_height(block, |rises, neighbours| 0.0 - rises.iter().sum::<f64>() / neighbours),
            Product::Tri => by_height(block, |rises, _| rises.iter().map(|rise| rise * rise).sum::<f64>().sqrt()),
            Product::Roughness => by_height(block, |rises, _| {
                rises.into_iter().fold(0.0, f64::max) - rises.into_iter().fold(0.0, f64::min)
            }),
        }
        Ok(())
    }
}

impl Surface {
    fn on_ground(&self, block: &mut Block, product: impl Fn(Rises, &Footprint) -> f64) {
        let (footprints, window) = (self.footprints.as_ref().expect("the tool has measured the ground"), block.window);
        for_each_row(block, |row, rows, output| {
            let mut column = 0;
            footprints.for_each(window.row + row, window.column..window.column + window.width, |cell| {
                output.push(product(Rises::round(rows, column), &cell));
                column += 1;
            });
        });
    }

    /// East and north, by whichever north is asked for.
    #[inline]
    fn turned(&self, [x, y]: [f64; 2], cell: &Footprint) -> [f64; 2] {
        if !self.from_true_north {
            return [x, y];
        }
        let [sin, cos] = cell.north.map(|part| part / (cell.north[0].powi(2) + cell.north[1].powi(2)).sqrt());
        [x * cos - y * sin, x * sin + y * cos]
    }
}

/// `product` takes the rises, with 0 for a missing neighbour, and how many neighbours there are.
fn by_height(block: &mut Block, product: impl Fn([f64; 9], f64) -> f64) {
    let width = block.window.width as usize;
    let of_known = |Rises(rises)| match rises.iter().filter(|rise| !rise.is_nan()).count() {
        0 | 1 => f64::NAN,
        known => product(rises.map(|rise| if rise.is_nan() { 0.0 } else { rise }), (known - 1) as f64),
    };
    for_each_row(block, |_, rows, output| output.extend((0..width).map(|column| of_known(Rises::known(rows, column)))));
}

fn for_each_row(block: &mut Block, mut visit: impl FnMut(u32, [&[f64]; 3], &mut Vec<f64>)) {
    let stride = block.stride();
    for row in 0..block.window.height {
        visit(
            row,
            [0, 1, 2].map(|step| &block.inputs[0][(row as usize + step) * stride..][..stride]),
            &mut block.outputs[0],
        );
    }
}

/// Flat ground faces nowhere.
fn bearing_downhill([east, north]: [f64; 2]) -> f64 {
    let degrees = f64::from((180.0 + east.atan2(north).to_degrees()) as f32);
    if east == 0.0 && north == 0.0 {
        f64::NAN
    } else if degrees >= 360.0 {
        0.0
    } else {
        degrees
    }
}

/// For numbers from 0 up, to a part in 10^9. It has no branches, so a loop over it is vectorised.
#[inline]
fn arctangent(x: f64) -> f64 {
    // Less 45 or 90 degrees, the angle is within 23 degrees of 0, where Taylor's series is quick.
    let (start, rise, run) = if x > SQRT_2 - 1.0 { (FRAC_PI_4, x - 1.0, x + 1.0) } else { (0.0, x, 1.0) };
    let (start, rise, run) = if x > SQRT_2 + 1.0 { (FRAC_PI_2, -1.0, x) } else { (start, rise, run) };
    let x = rise / run;
    let terms = [19.0, 17.0, 15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0].map(f64::recip);
    start + x * terms.into_iter().fold(0.0, |sum, term| term - x * x * sum)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_arctangent_agrees_with_the_library() {
        for x in (-400..400).map(|step| 1.1f64.powi(step)) {
            assert!((super::arctangent(x) / x.atan() - 1.0).abs() < 2e-9, "{x}");
        }
        assert!(super::arctangent(f64::NAN).is_nan());
    }
}
