//! Random points in polygons, evenly over the ground. Each is drawn in the bounds of one part, and kept if it lies in that part
//! and in none before it, with a chance that follows how much ground the map shows there.

use geowarrant_kit::prelude::*;
use geowarrant_kit::vector::{Put, wkb};

use super::extent::{Extent, Strata};

/// Without one point kept.
const MOST_MISSES: usize = 4_000_000;

pub fn write(extent: &Extent, strata: &Strata, are_named: bool, count: usize, seed: u64, put: &mut Put) -> Result<()> {
    let (mut random, mut ids) = (fastrand::Rng::with_seed(seed), 0u64..);
    let (mut rows, mut points, rolled_back) = (Vec::new(), Vec::new(), extent.rolled_back());
    for (name, features) in strata {
        let drawing = Drawing::new(&extent.shapes.select(features)?, &extent.crs)?;
        let (mut left, mut misses) = (count, 0);
        while left > 0 {
            let tries = (3 * left + 8 + misses).min(BATCH_SIZE as usize * 4);
            let kept = drawing.draw(tries, &mut random)?;
            misses = if kept.is_empty() { misses + tries } else { 0 };
            if misses > MOST_MISSES {
                bail!("no_data", "A polygon is too thin for a random point to hit. Leave it out, or buffer it.");
            }
            for (place, id) in kept.iter().take(left).zip(&mut ids) {
                rows.push([id.into()].into_iter().chain(are_named.then(|| name.clone())).collect());
                points.push(wkb::point(rolled_back(*place)));
            }
            left = left.saturating_sub(kept.len());
            if rows.len() >= BATCH_SIZE as usize {
                put(&std::mem::take(&mut rows), Some(Geometries::decode(&std::mem::take(&mut points))?))?;
            }
        }
    }
    put(&rows, Some(Geometries::decode(&points)?))
}

struct Drawing<'a> {
    crs: &'a Crs,
    index: Index,
    /// Of each part: its place, its bounds, and the area of those and of all before.
    parts: Vec<(u32, Bounds, f64)>,
    /// The most ground in a square unit, unless that is the same everywhere.
    densest: Option<f64>,
}

impl<'a> Drawing<'a> {
    fn new(shapes: &Geometries, crs: &'a Crs) -> Result<Self> {
        let (single, mut total, mut parts) = (shapes.explode()?.0, 0.0, Vec::new());
        for (place, bounds) in (0..).zip(single.bounds()).filter_map(|(place, bounds)| Some((place, bounds?))) {
            total += bounds.width() * bounds.height();
            parts.push((place, bounds, total));
        }
        let probes = Vec::from_iter(
            parts.iter().flat_map(|(_, bounds, _)| bounds.lattice(if parts.len() > 50 { 1 } else { 8 })),
        );
        let span = Span::of(grounds(crs, &probes).into_iter().filter(|ground| *ground > 0.0));
        let densest = span.filter(|span| span.high > 1.002 * span.low).map(|span| span.high * 1.02);
        Ok(Self { crs, index: Index::of(&single), parts, densest })
    }

    fn draw(&self, tries: usize, random: &mut fastrand::Rng) -> Result<Vec<[f64; 2]>> {
        let Some((.., total)) = self.parts.last() else { bail!("no_data", "The area is empty. Give another.") };
        let draw = |_| {
            let at = random.f64() * total;
            let (part, bounds, _) = self.parts[self.parts.partition_point(|(.., before)| *before < at)];
            (part, [bounds.min_x + random.f64() * bounds.width(), bounds.min_y + random.f64() * bounds.height()])
        };
        let (parts, places): (Vec<_>, Vec<_>) = (0..tries).map(draw).unzip();
        let pairs = self.index.pairs(
            &Geometries::decode(&Vec::from_iter(places.iter().map(|place| wkb::point(*place))))?,
            "intersects",
        )?;
        let firsts = pairs
            .chunk_by(|a, b| a.own == b.own)
            .filter(|same| same.iter().map(|pair| pair.other).min() == Some(parts[same[0].own as usize]));
        let mut kept = Vec::from_iter(firsts.map(|same| places[same[0].own as usize]));
        if let Some(densest) = self.densest {
            let mut grounds =
                grounds(self.crs, &Vec::from_iter(kept.iter().map(|[x, y]| Point::new(*x, *y)))).into_iter();
            kept.retain(|_| grounds.next().is_none_or(|ground| random.f64() * densest < ground));
        }
        Ok(kept)
    }
}

/// Square metres in a square unit at each place. None at all for a local CRS.
fn grounds(crs: &Crs, places: &[Point]) -> Vec<f64> {
    let of = |places: &[Point]| {
        crs.scales(places).map(|scales| Vec::from_iter(scales.iter().map(|own| (own.xx * own.yy).abs())))
    };
    // The bounds of a part may have a corner off the Earth.
    of(places).unwrap_or_else(|_| {
        places.chunks(1).filter(|_| crs.kind() != "local").map(|place| of(place).map_or(0.0, |own| own[0])).collect()
    })
}
