//! `raster_convert`.

mod audit;
mod options;
mod values;

use geowarrant_kit::OutputSize;
use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::{Abilities, integer_range};

use audit::{Contents, Promise};
use options::Options;
use values::{Recoding, Rescale};

/// Convert a raster to another format, compression or data type: .tif (driver COG for a Cloud Optimized GeoTIFF), .png, .jpg, .webp, .jp2, .nc, .img, .asc
/// and more. Band metadata is kept, and the result says what the file really holds. A choice that would harm the values is refused until justified.
#[input]
pub struct RasterConvert {
    #[arg(flatten)]
    source: RasterSource,
    /// The file to write.
    output: OutputRaster,
    #[arg(flatten)]
    flat: Options,
    /// The same options, nested as gdal-mcp takes them.
    options: Option<Options>,
    /// Which bands, in order. Default: all.
    #[arg(length = 1.., each = 1..)]
    bands: Option<Vec<u32>>,
    /// The output's type: uint8, int16, uint16, int32, uint32, float32 or float64.
    dtype: Option<String>,
    /// Stretch over dtype: true for min to max, [low, high], or [low, high, new_low, new_high].
    rescale: Option<Rescale>,
    /// The output's nodata value. Default: the source's, or a free one.
    nodata: Option<Nodata>,
}

#[output]
pub struct Converted {
    /// The file written.
    output: OutputRef,
    /// GDAL's name for the format.
    driver: String,
    /// The size of the main file.
    size_bytes: OutputSize,
    #[field(flatten)]
    contents: Contents,
    /// How the overviews were made, if there are any.
    overview_resampling: Option<String>,
    /// What the output is tagged as; null if its bands differ.
    data_kind: Option<DataKind>,
}

/// What `plan` and `run` both work out.
struct Job {
    raster: Raster,
    bands: Vec<u32>,
    layout: RasterLayout,
    abilities: Abilities,
    options: Options,
    dtype: String,
    changes_type: bool,
    data_kind: Option<DataKind>,
    overview_method: String,
    has_overviews: bool,
}

impl Tool for RasterConvert {
    const DOMAINS: &[&str] = &["format", "resampling"];
    const TOOLSET: Option<&str> = Some("raster");
    type Output = Converted;

    fn plan(&self) -> Result<Plan> {
        let (dataset, job) = (self.source.dataset(), self.prepare()?);
        let narrows = job.changes_type || job.bits().is_some();
        let choice = json!({"driver": job.abilities.driver, "compression": job.abilities.lossy, "dtype": narrows.then_some(&job.dtype)});
        let largest_error = job.options.creation_option("MAX_Z_ERROR").and_then(|text| text.parse::<f64>().ok());
        let context = facts::Format {
            bands: Some(job.bands.clone()),
            bits: job.bits().map(u64::from),
            rescaled: self.rescale().is_some(),
            largest_error,
        };
        let plan = Plan::new().decide("format", choice, &dataset).with_all(context);
        // Overviews are for display, so only a method that would invent classes or angles is questioned.
        Ok(
            match job.has_overviews
                && DataKind::overview_method(job.data_kind) == "nearest"
                && job.overview_method != "nearest"
            {
                true => plan
                    .decide("resampling", json!({"method": job.overview_method}), &dataset)
                    .with_all(facts::Resampling { cell_side_ratio: None, cell_area_ratio: Some(1.0) })
                    .defaulted(),
                false => plan,
            },
        )
    }

    fn run(&self) -> Result<Converted> {
        let job = self.prepare()?;
        let Job { raster, bands, layout, abilities, .. } = &job;
        let recoding = Recoding {
            dtype: &job.dtype,
            bits: job.bits(),
            rescale: self.rescale(),
            nodata: self.nodata.map(|nodata| nodata.0),
            is_lossy: job.smears(),
            needs_nodata: abilities.driver == "netCDF",
        };
        let changes_values = job.changes_type || recoding.bits.is_some() || recoding.rescale.is_some();
        let nodata = if changes_values || recoding.nodata.is_some() || !job.keeps_its_mask()? {
            recoding.write(raster, bands, layout)?
        } else {
            let nodata = raster.band(bands[0])?.nodata();
            nodata
                .filter(|_| self.source.src_nodata.is_some())
                .into_iter()
                .for_each(|nodata| layout.set_nodata(nodata));
            call::begin_step("Converting", 0.98);
            layout.copy().map(|()| nodata)?
        };

        let (written, count) = audit::open(&self.output)?;
        let promise = Promise {
            values: !changes_values && abilities.lossy.is_none(),
            scaling: recoding.rescale.is_none(),
            nodata,
        };
        audit::compare(raster, bands, &written, &promise)?;
        let contents = Contents::of(&written, count)?;
        Ok(Converted {
            output: OutputRef::new(
                self.output.name(),
                json!({"compression": contents.compression, "tiled": contents.tiled}),
            ),
            driver: abilities.driver.clone(),
            size_bytes: OutputSize(self.output.name().to_owned()),
            overview_resampling: Some(job.overview_method)
                .filter(|_| job.has_overviews && !contents.overviews_built.is_empty()),
            contents,
            data_kind: job.data_kind,
        })
    }
}

impl RasterConvert {
    fn rescale(&self) -> Option<&Rescale> {
        self.rescale.as_ref().filter(|rescale| rescale.is_on())
    }

    fn prepare(&self) -> Result<Job> {
        let dataset = self.source.dataset();
        let (raster, options) = (dataset.raster()?, self.flat.clone().or(self.options.clone().unwrap_or_default()));
        let lay_out = |bands: &[u32]| -> Result<RasterLayout> {
            let layout = RasterLayout::like(self.output.name(), &raster, bands, "uint8")?;
            options.apply(&layout, &raster).map(|()| layout)
        };
        let mut bands = self.bands.clone().unwrap_or_else(|| (1..=raster.band_count()).collect());
        let (abilities, data_bands) = (lay_out(&bands)?.abilities()?, raster.data_bands()?);
        if !abilities.alpha && bands.len() > 1 && bands.pop_if(|last| !data_bands.contains(last)).is_some() {
            call::warn(
                "alpha_dropped",
                "The format has no alpha band, so transparent cells are hidden by other means, and partly transparent ones are opaque.",
            );
        }

        let own = raster.common_dtype(&bands, &dataset.name);
        let dtype = self.choose_dtype(&own, &abilities)?;
        let quantities = raster.quantities(&dataset, &bands)?;
        let data_kind = DataKind::common(&quantities);
        self.rescale().map(Rescale::check).transpose()?;
        if self.rescale().is_some() && data_kind == Some(DataKind::Categorical) {
            bail_argument!(
                "{} holds classes, and rescale would renumber them. Leave it out, or pass data_kind: continuous if they are measurements.",
                dataset.name
            );
        }

        let (layout, factors) = (lay_out(&bands)?, options.overview_factors(raster.size())?);
        let asked = options.creation_option("OVERVIEW_RESAMPLING").or(options.overview_resampling.as_deref());
        let overview_method = asked.unwrap_or(DataKind::overview_method(data_kind)).trim().to_lowercase();
        layout.set_dtype(&dtype);
        layout.set_overviews(&factors, &overview_method);
        layout.allow_loss();

        layout.set_quantities(&quantities, bands.len() as u32);
        self.nodata.into_iter().for_each(|nodata| layout.set_nodata(nodata.0));
        layout.check()?;
        let (changes_type, has_overviews) =
            (own.ok().as_ref() != Some(&dtype), !factors.is_empty() || abilities.driver == "COG");
        Ok(Job {
            raster,
            bands,
            layout,
            abilities,
            options,
            dtype,
            changes_type,
            data_kind,
            overview_method,
            has_overviews,
        })
    }

    /// The caller's, or else the source's, or else the format's best.
    fn choose_dtype(&self, own: &Result<String>, abilities: &Abilities) -> Result<String> {
        if let Some(asked) = &self.dtype {
            let name = match asked.trim().to_lowercase().as_str() {
                "byte" => "uint8".to_owned(),
                "float" => "float32".to_owned(),
                "double" => "float64".to_owned(),
                other => other.to_owned(),
            };
            let is_known = integer_range(&name).is_some() || ["float32", "float64"].contains(&name.as_str());
            let unknown = || {
                err_argument!(
                    "dtype {:?} is unknown. Use uint8, int16, uint16, int32, uint32, float32 or float64.",
                    report::clip(asked, 40)
                )
            };
            return is_known.then_some(name).ok_or_else(unknown);
        }
        let own = own.clone()?;
        if abilities.dtypes.contains(&own) {
            return Ok(own);
        }
        let holds_all = |other: &&String| {
            integer_range(&own)
                .zip(integer_range(other))
                .is_some_and(|(own, other)| other.0 <= own.0 && other.1 >= own.1)
        };
        let widest = ["float64", "float32", "int16", "uint16", "uint8"]
            .into_iter()
            .find(|name| abilities.dtypes.iter().any(|known| known == name));
        let chosen = abilities.dtypes.iter().find(holds_all).map(String::as_str).or(widest).unwrap_or(&own);
        warning!("dtype_changed", "{} cannot hold {own} here, so the output is {chosen}.", abilities.driver);
        Ok(chosen.to_owned())
    }
}

impl Job {
    fn bits(&self) -> Option<u32> {
        self.options.creation_option("NBITS")?.parse().ok().filter(|bits| *bits < 32 && self.dtype.starts_with('u'))
    }

    /// LERC keeps its own mask, and bounds its error.
    fn smears(&self) -> bool {
        self.abilities.lossy.as_deref().is_some_and(|method| method != "LERC")
    }

    /// Whether a plain copy hides the cells that the source does.
    fn keeps_its_mask(&self) -> Result<bool> {
        let described = self.bands.iter().map(|index| self.raster.band(*index)).collect::<Result<Vec<_>>>()?;
        let (first, has_alpha) =
            (&described[0], described.last().is_some_and(|band| band.color_interpretation() == "alpha"));
        let data = || described.iter().filter(|band| band.color_interpretation() != "alpha");
        // Most formats have one nodata value for all bands.
        let share_nodata = data().all(|band| band.nodata().map(f64::to_bits) == first.nodata().map(f64::to_bits));
        let loses_alpha = !has_alpha && first.masks().iter().any(|mask| mask == "alpha");
        let masks_by_tag = self.raster.tags().iter().any(|tag| tag.name == "NODATA_VALUES");
        let smears_nodata = self.smears() && first.nodata().is_some();
        Ok(share_nodata && !loses_alpha && !masks_by_tag && !smears_nodata)
    }
}
