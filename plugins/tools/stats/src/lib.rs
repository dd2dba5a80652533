//! `raster_stats`: statistics from the cells themselves, in memory that does not grow with the raster.

mod cell;
mod classes;
mod ground;
mod histogram;
mod measure;
mod ranks;
mod resource;
mod result;
mod sampling;
mod summary;
mod tails;
mod totals;

use geowarrant_kit::prelude::*;

use result::Statistics;

plugin! { name: "stats", tools: [RasterStats], resources: [resource::FileStatistics] }

const DEFAULT_PERCENTILES: [f64; 3] = [25.0, 50.0, 75.0];
const DEFAULT_BINS: u32 = 256;

/// Compute statistics of a raster's bands from its cells, never from stored metadata: min, max, mean, standard deviation, exact percentiles
/// and a histogram. Nodata, NaN, alpha and masks are honoured, scaled values are given beside stored ones, and classes get counts and ground areas.
#[input]
struct RasterStats {
    #[arg(flatten)]
    source: RasterSource,
    #[arg(flatten)]
    flat: Options,
    /// The same options, nested as gdal-mcp takes them.
    params: Option<Options>,
    /// How many rows to skip in each histogram and class table, to page through one that was cut.
    offset: Option<u32>,
}

#[input]
#[derive(Clone, Default)]
struct Options {
    /// Band numbers, from 1. Default: all.
    #[arg(length = 1.., each = 1..)]
    bands: Option<Vec<u32>>,
    /// Percentiles from 0 to 100. Default: 25, 50, 75.
    #[arg(length = ..=101, each = 0..=100)]
    percentiles: Option<Vec<f64>>,
    /// Add a histogram of equal bins from min to max.
    include_histogram: Option<bool>,
    /// The histogram's number of bins. Default 256.
    #[arg(range = 2..=1024)]
    histogram_bins: Option<u32>,
    /// Estimate from so many random cells of each band. Default: every cell.
    #[arg(range = 1000..)]
    sample_size: Option<u64>,
}

/// The options with their defaults filled in.
struct Request {
    percentiles: Vec<f64>,
    bins: Option<usize>,
    sample_size: Option<u64>,
}

impl Tool for RasterStats {
    const PURE: bool = true;
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Statistics;

    fn run(&self) -> Result<Statistics> {
        let (flat, nested) = (self.flat.clone(), self.params.clone().unwrap_or_default());
        let bins = flat.histogram_bins.or(nested.histogram_bins).unwrap_or(DEFAULT_BINS) as usize;
        let request = Request {
            percentiles: flat.percentiles.or(nested.percentiles).unwrap_or(DEFAULT_PERCENTILES.to_vec()),
            bins: (flat.include_histogram.or(nested.include_histogram) == Some(true)).then_some(bins),
            sample_size: flat.sample_size.or(nested.sample_size),
        };
        let dataset = self.source.dataset();
        let raster = dataset.raster()?;
        let bands = flat.bands.or(nested.bands).unwrap_or_else(|| (1..=raster.band_count()).collect());
        bands.iter().try_for_each(|index| raster.band(*index).map(drop))?;

        let measured =
            measure::bands(&raster, &dataset, &bands[..bands.len().min(result::most_bands(&request))], &request)?;
        Ok(Statistics::fit(&dataset, raster.size().cells(), measured, &bands, self.offset.unwrap_or(0) as usize))
    }
}
