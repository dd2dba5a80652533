//! The statistics as a resource.

use geowarrant_kit::prelude::*;

use crate::{Options, RasterStats};

/// What raster_stats gives for every band, and where the raster lies.
#[input]
pub struct FileStatistics {
    file: InputRaster,
    variable: Option<String>,
}

impl Resource for FileStatistics {
    const NAME: &str = "metadata_statistics";
    const URI_TEMPLATE: &str = "metadata://{file}/statistics";
    type Output = Value;

    fn read(&self) -> Result<Value> {
        let mut source = RasterSource::new(self.file.clone());
        source.variable = self.variable.clone();
        let dataset = source.dataset();
        let mut statistics = json!(RasterStats { source, flat: Options::default(), params: None, offset: None }.run()?);
        // gdal-mcp spells these keys as Python spells a float.
        for band in statistics["band_stats"].as_array_mut().into_iter().flatten() {
            band["percentiles"] = band["percentiles"]
                .as_object()
                .into_iter()
                .flatten()
                .map(|(rank, value)| (format!("{rank}.0"), value.clone()))
                .collect();
        }
        let raster = dataset.raster()?;
        let named = |names: [&str; 4], bounds: Bounds| names.into_iter().zip(bounds.to_array()).collect::<Value>();
        let degrees = raster.placement(&dataset.name).and_then(|placed| placed.wgs84_bounds()).ok().flatten();
        statistics["spatial_extent"] = json!({
            "bounds": raster.grid().map(|grid| named(["left", "bottom", "right", "top"], grid.bounds())),
            "crs": raster.crs()?.map(|crs| crs.text()),
            "bounds_wgs84": degrees.map(|bounds| named(["west", "south", "east", "north"], bounds)),
        });
        Ok(statistics)
    }
}
