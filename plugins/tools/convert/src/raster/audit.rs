//! Reading the output back: what it really holds, and what its format lost.

use geowarrant_kit::prelude::*;

const MAX_COMPARED_BANDS: usize = 64;

/// From the file, not from the request.
#[output]
pub struct Contents {
    /// In lower case; null if the format does not say.
    pub compression: Option<String>,
    /// Whether it is stored in tiles rather than strips.
    pub tiled: bool,
    /// The width and height of one.
    block_size: [u32; 2],
    /// By how much each overview is coarser.
    pub overviews_built: Vec<u32>,
    /// Whether its structure is that of a Cloud Optimized GeoTIFF.
    cog_valid: bool,
    /// If a GeoTIFF's is not, why.
    cog_faults: Vec<String>,
    /// The number of columns.
    width: u32,
    /// The number of rows.
    height: u32,
    /// The number of bands.
    count: u32,
    /// NumPy's name for the type.
    dtype: String,
    /// The value that marks a cell as missing.
    nodata: Option<Nodata>,
}

impl Contents {
    pub fn of(raster: &Raster, count: u32) -> Result<Self> {
        let (band, size, driver, faults) = (raster.band(1)?, raster.size(), raster.driver(), raster.cog_faults());
        let stated = raster
            .structure()
            .into_iter()
            .find(|item| item.name == "COMPRESSION")
            .map(|item| item.value.to_lowercase().replace("ycbcr ", ""));
        let implied = match driver.as_str() {
            "GTiff" | "AAIGrid" | "ENVI" | "EHdr" | "BMP" => Some("none"),
            "PNG" => Some("deflate"),
            "GIF" => Some("lzw"),
            "JPEG" => Some("jpeg"),
            "WEBP" => Some("webp"),
            "JP2OpenJPEG" => Some("jpeg2000"),
            _ => None,
        };
        let block = band.block_size();
        Ok(Self {
            compression: stated.or(implied.map(str::to_owned)),
            tiled: block.width != size.width || (block.width == block.height && block.width % 16 == 0),
            block_size: [block.width, block.height],
            overviews_built: band.overview_factors(),
            cog_valid: faults.is_empty(),
            cog_faults: if driver == "GTiff" { faults } else { Vec::new() },
            width: size.width,
            height: size.height,
            count,
            dtype: band.dtype(),
            nodata: band.nodata().map(Nodata),
        })
    }
}

/// The output, and how many bands it has. NetCDF makes a variable of each band; then the first stands for all.
pub fn open(output: &OutputRaster) -> Result<(Raster, u32)> {
    let raster = Raster::open(&output.written())?;
    let variables = raster.variables();
    let Some(first) = variables.first().filter(|_| raster.band_count() == 0) else {
        let count = raster.band_count();
        return Ok((raster, count));
    };
    warning!(
        "bands_as_variables",
        "Each band became a variable of its own, beginning with {}. Pass variable to read one.",
        first.name
    );
    Ok((output.written().with("variable", Some(&first.name)).raster()?, variables.len() as u32))
}

/// What was meant to stay as it was.
pub struct Promise {
    pub values: bool,
    pub scaling: bool,
    pub nodata: Option<f64>,
}

pub fn compare(source: &Raster, bands: &[u32], output: &Raster, promise: &Promise) -> Result<()> {
    let driver = output.driver();
    let mut lost = Vec::new();
    lost.extend((source.crs()?.is_some() && output.crs()?.is_none()).then_some("the CRS"));
    lost.extend((source.control_points().len() > output.control_points().len()).then_some("the control points"));
    for (number, index) in (1..=output.band_count()).zip(bands).take(MAX_COMPARED_BANDS) {
        let (before, after) = (source.band(*index)?, output.band(number)?);
        let differ = |a: f64, b: f64| (a - b).abs() > a.abs() * 1e-6;
        let losses = [
            (before.description().is_some() && before.description() != after.description(), "band names"),
            (before.unit().is_some() && before.unit() != after.unit(), "units"),
            (
                promise.scaling && (differ(before.scale(), after.scale()) || differ(before.offset(), after.offset())),
                "scale and offset",
            ),
            (has_steps(&before) && !has_steps(&after), "the bands' dates or levels"),
            (!before.colors().is_empty() && after.colors().is_empty(), "the colour table"),
            (before.class_names().len() > after.class_names().len(), "class names"),
            (
                promise.nodata.is_some() && after.nodata().is_none() && after.color_interpretation() != "alpha",
                "the nodata value",
            ),
        ];
        lost.extend(losses.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, what)| what));
        // An ASCII grid has every digit, whichever type it is read as.
        if promise.values
            && !["GTiff", "AAIGrid"].contains(&driver.as_str())
            && !before.dtype().starts_with("complex")
            && source.transform().is_some_and(|transform| transform.e < 0.0)
        {
            let [before, after] = [Sample::glance(&before, source.size())?, Sample::glance(&after, output.size())?];
            if !before.values().eq(after.values()) {
                bail!(
                    "unsupported_format",
                    "{driver} does not give back the values and mask of band {index} as they were. Write a .tif."
                );
            }
        }
    }
    lost.sort_unstable();
    lost.dedup();
    if !lost.is_empty() {
        warning!("metadata_lost", "{driver} did not keep {}. A .tif does.", lost.join(", "));
    }
    Ok(())
}

/// Whether it knows its place along a NetCDF dimension, such as time.
fn has_steps(band: &Band) -> bool {
    band.tags().iter().any(|tag| tag.name.starts_with("NETCDF_DIM_"))
}
