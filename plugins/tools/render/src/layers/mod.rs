//! Rasters and vectors as things to draw: what the caller asks for, where they lie, and their colours.

mod clipping;
mod features;
mod labels;
pub mod legend;
mod mesh;
pub mod naming;
mod painting;
mod palette;
mod plane;
mod raster;
mod relief;
mod spec;
mod strokes;
mod symbols;
mod thematic;
mod vector;

use geowarrant_kit::prelude::*;

use crate::view::{Space, grown};
pub use features::{Feature, Wanted};
pub use labels::Labels;
pub use legend::Legend;
pub use mesh::Mesh;
pub use naming::text_of;
pub use palette::Palette;
pub use plane::{Overviews, Plane};
pub use raster::RasterLayer;
pub use spec::Spec;
pub use symbols::{Symbols, by_field};
pub use vector::VectorLayer;

/// A layer this many times as wide as the first is a backdrop, and does not widen the map.
const BACKDROP: f64 = 10.0;
const LEAST_METRES: f64 = 1000.0;
const MOST_ELONGATED: f64 = 6.0;

pub enum Source {
    Raster(RasterLayer),
    Vector(VectorLayer),
}

impl Source {
    pub fn open(spec: &Spec) -> Result<Self> {
        spec.check()?;
        let dataset = spec.dataset()?;
        if dataset.is_raster() {
            RasterLayer::open(spec, dataset).map(Self::Raster)
        } else {
            VectorLayer::open(spec, dataset).map(Self::Vector)
        }
    }

    pub fn space(&self) -> &Space {
        match self {
            Self::Raster(layer) => &layer.space,
            Self::Vector(layer) => &layer.space,
        }
    }

    pub fn spec(&self) -> &Spec {
        match self {
            Self::Raster(layer) => &layer.spec,
            Self::Vector(layer) => &layer.spec,
        }
    }

    pub fn dataset(&self) -> &Dataset {
        match self {
            Self::Raster(layer) => &layer.dataset,
            Self::Vector(layer) => &layer.dataset,
        }
    }

    /// None for one that is empty, or that the space cannot show.
    pub fn extent(&self, space: &Space) -> Result<Option<Bounds>> {
        match self {
            Self::Raster(layer) => layer.extent(space),
            Self::Vector(layer) => layer.extent(space),
        }
    }
}

/// Round the first layer and every other that is no backdrop, with a margin for vectors.
pub fn extent_of(sources: &[Source], space: &Space) -> Result<Bounds> {
    let wgs84 = Space::named("EPSG:4326")?;
    let (mut whole, mut first_size): (Option<Bounds>, _) = (None, None);
    for source in sources {
        let Some(own) = source.extent(space)? else { continue };
        let size = || source.extent(&wgs84).ok().flatten().map(|degrees| degrees.width().max(degrees.height()));
        let size = if sources.len() > 1 { size() } else { None };
        first_size = first_size.or(size.filter(|size| *size > 0.0));
        if size.zip(first_size).is_some_and(|(size, first)| size > BACKDROP * first) {
            continue;
        }
        let own = if matches!(source, Source::Vector(_)) {
            grown(&own, if source.spec().size.is_some() { 0.08 } else { 0.03 })
        } else {
            own
        };
        let middle = |bounds: &Bounds| bounds.min_x + bounds.width() / 2.0;
        let beside = |whole: Bounds| own.shifted(space.near(middle(&own), middle(&whole)) - middle(&own)).union(whole);
        whole = Some(whole.map_or(own, beside));
    }
    let nothing = || {
        let name = sources.first().map_or("The map", |source| &source.dataset().name);
        err!(
            "nothing_to_draw",
            "{name} is empty, or lies where the map's CRS shows nothing. Check it with vector_info or raster_info, or pass another crs."
        )
    };
    Ok(roomy(whole.ok_or_else(nothing)?, space))
}

/// A point or a thin strip gets room round it, and no more than the whole world is shown.
pub fn roomy(bounds: Bounds, space: &Space) -> Bounds {
    let longest = bounds.width().max(bounds.height());
    let metres = space.crs.as_ref().map_or(LEAST_METRES, |crs| crs.metres_per_unit());
    let least = if longest > 0.0 { longest / MOST_ELONGATED } else { LEAST_METRES / metres };
    let most = space.period.unwrap_or(f64::INFINITY);
    let [across, down] = [
        (bounds.width().clamp(least.min(most), most) - bounds.width()) / 2.0,
        (least - bounds.height()).max(0.0) / 2.0,
    ];
    let pole = if space.is_geographic() { most / 4.0 } else { most / 2.0 };
    let [south, north] = [bounds.min_y - down, bounds.max_y + down];
    // Coordinates beyond a pole are in some other CRS, which the picture should show.
    let [south, north] = if south.max(-north) < pole { [south.max(-pole), north.min(pole)] } else { [south, north] };
    Bounds::new(bounds.min_x - across, south, bounds.max_x + across, north)
}
