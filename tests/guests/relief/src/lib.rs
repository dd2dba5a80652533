//! The manual's example of a neighbourhood tool.

use geowarrant_sdk::prelude::*;

plugin! { name: "relief", capabilities: ["crs", "raster", "parallel"], tools: [LocalRelief], domains: [] }

/// A cell's height above the lowest cell near it.
#[input]
struct LocalRelief {
    #[serde(flatten)]
    source: RasterSource,
    #[serde(flatten)]
    target: RasterTarget,
    /// How far to look, in cells.
    #[schemars(range(min = 1, max = 50))]
    radius: u32,
}

impl Tool for LocalRelief {
    const NAME: &str = "local_relief";
    type Output = Produced;

    fn run(&self) -> Result<Produced> {
        self.source.channel(None)?.map_to(&self.target, self.radius, (), |(), cell| {
            Some(cell.value()? - cell.neighbours().fold(cell.value()?, f64::min))
        })
    }
}
