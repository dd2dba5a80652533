//! GDAL's resampling methods, by what they do to values.

use geowarrant_kit::prelude::*;

pub struct Method {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    /// It can give a value that no source cell holds.
    pub blends: bool,
    /// It picks a source value by its place in their order.
    pub ranks: bool,
}

const fn picking(name: &'static str, aliases: &'static [&'static str]) -> Method {
    Method { name, aliases, blends: false, ranks: false }
}

const fn blending(name: &'static str, aliases: &'static [&'static str]) -> Method {
    Method { blends: true, ..picking(name, aliases) }
}

const fn ranking(name: &'static str, aliases: &'static [&'static str]) -> Method {
    Method { ranks: true, ..picking(name, aliases) }
}

const METHODS: &[Method] = &[
    picking("nearest", &["near", "nearest neighbour", "nearest neighbor"]),
    picking("mode", &["majority"]),
    blending("bilinear", &["linear"]),
    blending("cubic", &["bicubic", "cubic convolution"]),
    blending("cubic_spline", &["cubicspline", "b-spline"]),
    blending("lanczos", &[]),
    blending("gauss", &["gaussian"]),
    blending("average", &["mean"]),
    blending("rms", &["root mean square"]),
    blending("sum", &[]),
    ranking("max", &["maximum"]),
    ranking("min", &["minimum"]),
    ranking("med", &["median"]),
    ranking("q1", &["first quartile", "lower quartile"]),
    ranking("q3", &["third quartile", "upper quartile"]),
];

impl Method {
    pub fn named(text: &str) -> Result<&'static Self> {
        Choice::among("resampling method", text, METHODS, |method| [&method.name].into_iter().chain(method.aliases))
    }
}
