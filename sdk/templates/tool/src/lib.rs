//! A neighbourhood tool. The host reads the blocks, runs them on every core, and commits the output.

use geowarrant_sdk::prelude::*;

plugin! { tools: [Relief] }

/// Write each cell's height above the lowest cell near it.
#[input]
struct Relief {
    /// The elevation raster.
    uri: InputRaster,
    /// The file to write.
    output: OutputRaster,
    /// How far to look, in cells.
    #[arg(range = 1..=50, default = 1)]
    radius: u32,
}

impl Tool for Relief {
    const NAME: &str = "local_relief";
    type Output = Produced;

    fn run(&self) -> Result<Produced> {
        self.uri.channel()?.blocks().halo(self.radius).map_to(&self.output, |cell| {
            let height = cell.value()?;
            Some(height - cell.neighbours().fold(height, f64::min))
        })
    }
}
