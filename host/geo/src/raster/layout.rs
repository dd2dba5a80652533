//! What an output raster will be, and whether its format and the limits allow that.

use std::collections::BTreeMap;
use std::sync::Arc;

use gdal::DriverManager;
use geowarrant_protocol::{Error, Limits, Result, bail, bail_argument, clip, err, err_argument};

use super::Dtype;
use super::format::{Alpha, FORMATS, Format, Options};
use super::{Band, Grid, Raster};
use crate::crs::Crs;
use crate::output::choose_format;
use crate::{Destination, ffi};

const OVERVIEW_METHODS: &[&str] =
    &["NEAREST", "AVERAGE", "RMS", "BILINEAR", "CUBIC", "CUBICSPLINE", "LANCZOS", "GAUSS", "MODE"];
const MAX_OVERVIEWS: usize = 30;

#[derive(Clone)]
pub struct Layout {
    pub destination: Destination,
    pub grid: Grid,
    /// The grid's transform only stands in for the control points of the source, or for its lack of any place.
    pub is_unplaced: bool,
    pub crs: Option<Crs>,
    pub band_count: u32,
    pub dtype: String,
    pub driver: Option<String>,
    /// Names and values in upper case.
    pub options: Options,
    pub allows_loss: bool,
    pub nodata: Option<f64>,
    pub masked: bool,
    /// A raster, and which of its bands each of the output's is like.
    pub described_like: Option<(Arc<Raster>, Vec<u32>)>,
    /// Scale and offset, by band.
    pub scaling: BTreeMap<u32, (f64, f64)>,
    /// Name and unit, by band.
    pub labels: BTreeMap<u32, (String, String)>,
    /// The first band's, by stored value.
    pub class_names: Vec<String>,
    pub colors: Vec<(u8, u8, u8, u8)>,
    /// Smaller patches than this are merged into their neighbours.
    pub sieve: u32,
    pub overview_factors: Vec<u32>,
    /// In upper case.
    pub overview_method: Option<String>,
    pub tags: BTreeMap<String, String>,
    /// By band and name.
    pub band_tags: BTreeMap<(u32, String), String>,
}

pub struct Abilities {
    pub driver: &'static str,
    pub dtypes: Vec<&'static str>,
    pub lossy: Option<&'static str>,
    pub alpha: Alpha,
}

impl Abilities {
    pub fn holds_alpha(&self) -> bool {
        self.alpha != Alpha::None
    }
}

impl Layout {
    pub fn new(destination: Destination, grid: Grid, crs: Option<Crs>, band_count: u32, dtype: String) -> Self {
        Self {
            destination,
            grid,
            is_unplaced: false,
            crs,
            band_count,
            dtype,
            driver: None,
            options: Options::new(),
            allows_loss: false,
            nodata: None,
            masked: false,
            described_like: None,
            scaling: BTreeMap::new(),
            labels: BTreeMap::new(),
            class_names: Vec::new(),
            colors: Vec::new(),
            sieve: 0,
            overview_factors: Vec::new(),
            overview_method: None,
            tags: BTreeMap::new(),
            band_tags: BTreeMap::new(),
        }
    }

    pub fn like(destination: Destination, source: &Arc<Raster>, bands: Vec<u32>, dtype: String) -> Result<Self> {
        if bands.len() > usize::from(u16::MAX) {
            bail!("limit_exceeded", "A raster can have at most 65,535 bands. Choose fewer.");
        }
        bands.iter().try_for_each(|index| Band::new(source, *index).map(drop))?;
        if source.is_uneven() {
            bail!(
                "not_georeferenced",
                "The cells of {} are unevenly spaced, which an output cannot record. Bring it to a regular grid with raster_reproject.",
                source.source.path
            );
        }
        let transform = source.transform();
        let grid = Grid {
            width: source.width,
            height: source.height,
            transform: transform.unwrap_or([0.0, 1.0, 0.0, 0.0, 0.0, 1.0]),
        };
        let layout = Self::new(destination, grid, source.crs()?, bands.len() as u32, dtype);
        Ok(Self { is_unplaced: transform.is_none(), described_like: Some((source.clone(), bands)), ..layout })
    }

    pub fn abilities(&self) -> Result<Abilities> {
        let format = self.format()?;
        let method = self.options.get("COMPRESS").filter(|_| format.is_tiff()).map_or("", String::as_str);
        let allowed =
            if ["JPEG", "WEBP"].contains(&method) || method.starts_with("CCITT") { &["uint8"] } else { format.dtypes };
        Ok(Abilities {
            driver: format.driver,
            dtypes: Dtype::names().filter(|name| allowed.is_empty() || allowed.contains(name)).collect(),
            lossy: format.lossy_method(&self.options),
            alpha: if method == "JPEG" { Alpha::None } else { format.alpha },
        })
    }

    pub fn check(&self, limits: &Limits) -> Result<()> {
        let (format, dtype) = (self.format()?, self.cell_type()?);
        self.check_size(dtype, limits)?;
        self.check_options(format)?;
        self.check_bands(format)?;
        if self.is_unplaced && ["AAIGrid", "netCDF"].contains(&format.driver) {
            bail!(
                "unsupported_format",
                "{}: {} would turn a raster without a geotransform upside down. Write a .tif, or use raster_reproject first if it has control points.",
                self.destination.path,
                format.driver
            );
        }
        if let Some(nodata) = self.nodata.filter(|nodata| !dtype.can_hold(*nodata)) {
            bail_argument!("The nodata value {nodata} does not fit the type {}. Choose one that does.", dtype.name);
        }
        let factors = &self.overview_factors;
        if factors.len() > MAX_OVERVIEWS
            || factors.iter().any(|factor| !(2..=i32::MAX as u32).contains(factor))
            || self.overview_method.as_deref().is_some_and(|method| !OVERVIEW_METHODS.contains(&method))
        {
            let methods = OVERVIEW_METHODS.join(", ").to_lowercase();
            bail_argument!(
                "Overviews take up to {MAX_OVERVIEWS} factors of 2 or more, and one of the methods {methods}."
            );
        }
        self.destination.delivery().check(&self.destination.path)
    }

    fn check_bands(&self, format: &Format) -> Result<()> {
        let (abilities, count) = (self.abilities()?, self.band_count);
        let refused = |fault: String| Err(err!("unsupported_format", "{}: {fault}.", self.destination.path));
        let is_webp = self.options.get("COMPRESS").is_some_and(|method| method == "WEBP");
        let (name, counts) = if is_webp { ("WEBP", &[3, 4][..]) } else { (format.driver, format.band_counts) };
        if !abilities.dtypes.contains(&self.dtype.as_str())
            || !(counts.is_empty() || counts.contains(&count))
            || count > u16::MAX.into()
        {
            let counts: Vec<_> = counts.iter().map(u32::to_string).collect();
            let counts = if counts.is_empty() { String::new() } else { format!("{} band(s) of ", counts.join(" or ")) };
            return refused(format!(
                "{name} cannot hold {count} band(s) of {}, only {counts}{}. Write a plain .tif, or choose bands and dtype with raster_convert",
                self.dtype,
                abilities.dtypes.join(", ")
            ));
        }
        if self.described_like.as_ref().is_some_and(|(_, bands)| bands.len() != count as usize) {
            bail_argument!("An output can only be described like a raster with as many bands.");
        }
        let has_alpha = count > 1
            && self
                .described_like
                .as_ref()
                .is_some_and(|(source, bands)| source.alpha_index() == bands.last().copied());
        let reads_as_alpha = match abilities.alpha {
            Alpha::Marked => has_alpha,
            other => other == Alpha::ByCount && matches!(count, 2 | 4),
        };
        if has_alpha != reads_as_alpha {
            let fault = if has_alpha { "take the alpha band for data" } else { "take the last band for alpha" };
            return refused(format!("readers of {name} would {fault}. Write a .tif"));
        }
        Ok(())
    }

    pub(super) fn format(&self) -> Result<&'static Format> {
        let path = &self.destination.path;
        let format = choose_format(path, "raster", self.driver.as_deref(), FORMATS, |format| {
            (format.driver, format.aliases, format.extensions)
        })?;
        let missing =
            |_| err!("unsupported_format", "{path}: this build of GDAL cannot write {}. Write a .tif.", format.driver);
        DriverManager::get_driver_by_name(format.driver).map(|_| format).map_err(missing)
    }

    pub(super) fn cell_type(&self) -> Result<Dtype> {
        Dtype::named(&self.dtype).ok_or_else(|| {
            err!(
                "unsupported_dtype",
                "There is no cell type {:?}. Use one such as int16 or float32.",
                clip(&self.dtype, 40)
            )
        })
    }

    fn check_size(&self, dtype: Dtype, limits: &Limits) -> Result<()> {
        let Grid { width, height, transform } = self.grid;
        let area = transform[1] * transform[5] - transform[2] * transform[4];
        if width == 0
            || height == 0
            || self.band_count == 0
            || !area.is_normal()
            || transform.iter().any(|n| !n.is_finite())
        {
            bail_argument!("The output grid is empty. Check bounds, resolution, width and height.");
        }
        let cells = f64::from(width) * f64::from(height) * f64::from(self.band_count);
        let bytes = cells * dtype.bytes as f64;
        if cells > limits.cells as f64 || bytes > limits.output_bytes as f64 || width.max(height) > i32::MAX as u32 {
            bail!(
                "limit_exceeded",
                "The output would have {width} x {height} cells in {} band(s), {bytes} bytes uncompressed; the limits are {} cells (--max-cells) and {} bytes (--max-output-bytes). \
                     Use a coarser resolution or smaller bounds, both in the units of the output's CRS.",
                self.band_count,
                limits.cells,
                limits.output_bytes
            );
        }
        Ok(())
    }

    fn check_options(&self, format: &Format) -> Result<()> {
        for (name, value) in &self.options {
            let refused =
                |why: String| Err(err_argument!("The creation option {}={} {why}.", clip(name, 40), clip(value, 60)));
            if !format.options.contains(&name.as_str()) {
                return refused(format!(
                    "is not allowed for {}. The allowed options are: {}",
                    format.driver,
                    if format.options.is_empty() { "none".to_owned() } else { format.options.join(", ") }
                ));
            }
            if name == "NBITS" && !self.dtype.starts_with('u') {
                return refused(format!("would change values of {}. Use it with an unsigned dtype", self.dtype));
            }
            // GDAL turns the others into RGB as it reads them.
            if name == "PHOTOMETRIC"
                && !["MINISBLACK", "MINISWHITE", "PALETTE", "RGB", "YCBCR"].contains(&value.as_str())
            {
                return refused(
                    "would change the values. Use MINISBLACK, MINISWHITE, PALETTE, RGB or YCBCR".to_owned(),
                );
            }
            if !value.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
                return refused("must be a plain word or number".to_owned());
            }
        }
        if let Some(method) = format
            .lossy_method(&self.options)
            .or(self.options.contains_key("NBITS").then_some("NBITS"))
            .filter(|_| !self.allows_loss)
        {
            bail_argument!(
                "{method} is not lossless, and this tool keeps every value. Write a plain .tif, then use raster_convert."
            );
        }
        let driver = DriverManager::get_driver_by_name(format.driver).map_err(Error::internal)?;
        let options = ffi::c_list(self.options.iter().map(|(name, value)| format!("{name}={value}")))?;
        // SAFETY: the driver is registered and the options are a string list.
        let (valid, complaints) =
            ffi::listen(|| unsafe { gdal_sys::GDALValidateCreationOptions(driver.c_driver(), options.as_ptr()) });
        if valid == 0 {
            bail_argument!("{}. Correct it or leave it out.", complaints.cause());
        }
        Ok(())
    }
}
