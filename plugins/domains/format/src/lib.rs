//! The `format` domain: will these values survive this compression and data type?

use geowarrant_kit::prelude::*;
use geowarrant_kit::raster::integer_range;

plugin! { name: "format", domains: [Format] }

/// A larger raster is sampled, which can miss an outlier; the tool then counts what it clamps.
const SCANNED_CELLS: u64 = 1 << 28;
const SAMPLED_BANDS: usize = 16;
/// Rounding to whole numbers matters once it can move a value by more than this share of the range.
const ROUNDING_TOLERANCE: f64 = 0.005;
/// Above it, float32 skips whole numbers.
const EXACT_IN_FLOAT32: f64 = 16_777_216.0;

/// Reason about an output's format, compression and data type before converting.
#[choice]
struct Format {
    /// GDAL's name for the format, such as GTiff or JPEG.
    driver: String,
    /// The compression, if it changes values.
    compression: Option<String>,
    /// The new data type, if it changes.
    dtype: Option<String>,
}

impl Domain for Format {
    const ASKS: Asks = Asks::OnHazard;
    const PROMPT_NAME: &str = "justify_format_selection";
    const PROMPT: &str = "You are about to write a raster as {driver}. Lossy compression: {compression}. New data type: {dtype}.

- Will anyone compute from these values, or only look at them? JPEG and WebP change every cell a little, and turn class codes into other codes.
- Do all values fit the type? Those beyond its range are clamped, and fractions are rounded. `rescale` stretches them to fit, and records the way back.
- How are missing cells marked in the new format, and will the programs that read it honour that?
- Who reads it? A COG suits the web and object storage; PNG and JPEG keep their georeferencing only in a sidecar.";

    fn canonicalise(&self) -> Result<Choice> {
        let plain = |text: &String| text.trim().to_lowercase();
        let (driver, compression) = (plain(&self.driver), self.compression.as_ref().map(plain));
        let dtype = self.dtype.as_ref().map(plain).map(|name| if name == "byte" { "uint8".to_owned() } else { name });
        let mut names: Vec<String> =
            [Some(driver.clone()), compression.clone(), dtype.clone()].into_iter().flatten().collect();
        names.dedup();
        let method = names.join(" ");
        let nicknames = [("uint8", "byte"), ("uint8", "8-bit"), ("gtiff", "geotiff"), ("jpeg", "jpg")]
            .into_iter()
            .filter(|(name, _)| names.iter().any(|own| own == name));
        let nicknames: Vec<_> = nicknames.map(|(_, nickname)| nickname).collect();
        Ok(Choice::new(json!({"driver": driver, "compression": compression, "dtype": dtype}), method)
            .also_called(names)
            .also_called(nicknames))
    }

    fn assess(&self, case: &Case) -> Result<Findings> {
        let (mut findings, facts) = (Findings::new(), case.facts::<facts::Format>()?);
        for dataset in case.rasters().filter(|_| self.compression.is_some() || self.dtype.is_some()) {
            let raster = dataset.raster()?;
            let chosen = |index: &u32| facts.bands.as_ref().is_none_or(|bands| bands.contains(index));
            let bands: Vec<u32> = raster.data_bands()?.into_iter().filter(chosen).collect();
            if bands.is_empty() {
                continue;
            }
            let check = Check { dataset, raster: &raster, bands: &bands };
            if let Some(method) = &self.compression {
                check.judge_loss(method, facts.largest_error, &mut findings)?;
            }
            if let Some(dtype) = self.dtype.as_ref().filter(|_| !facts.rescaled) {
                check.judge_fit(dtype, facts.bits, &mut findings)?;
            }
        }
        Ok(findings)
    }
}

struct Check<'a> {
    dataset: &'a Dataset,
    raster: &'a Raster,
    bands: &'a [u32],
}

impl Check<'_> {
    /// `largest_error` is the most by which LERC may move a value.
    fn judge_loss(&self, method: &str, largest_error: Option<f64>, findings: &mut Findings) -> Result<()> {
        let (name, band) = (&self.dataset.name, self.raster.band(self.bands[0])?);
        let kind = self.raster.quantity(self.dataset, self.bands[0])?.data_kind();
        let was_lossy = ["JPEG", "WEBP"].iter().any(|lossy| {
            self.raster.driver() == *lossy || self.raster.structure().iter().any(|item| item.value.contains(lossy))
        });
        let is_picture = kind == DataKind::Continuous
            && (was_lossy || ["red", "green", "blue"].contains(&band.color_interpretation().as_str()));
        let range = Sample::standard(&band, self.raster.size())?.range();
        let evidence = json!({"data_kind": kind, "range": range});
        let is_slight =
            largest_error.zip(range).is_none_or(|(error, (low, high))| error <= (high - low) * ROUNDING_TOLERANCE);
        if is_picture {
            findings
                .note("lossy_on_picture", format!("{name} is a picture, which {method} changes little to the eye."))
                .with_all(evidence);
        } else if method == "LERC" && kind != DataKind::Categorical && is_slight {
            findings.note("bounded_loss", "LERC moves no value by more than MAX_Z_ERROR.").with_all(evidence);
        } else {
            let (low, high) = range.unwrap_or_default();
            let what = if kind == DataKind::Categorical { "class codes" } else { "measurements" };
            let how =
                largest_error.map_or("and most of all along edges".to_owned(), |error| format!("by up to {error}"));
            let message = format!(
                "{name} holds {what} from {} to {}, not colours; {method} would change most of them, {how}.",
                rounded(low),
                rounded(high)
            );
            findings.hazard("lossy_on_measurements", message).with_all(evidence).about(self.dataset);
            findings.better("a .tif with compression: deflate", "keeps every value");
            findings.better("a .png with rescale: true", "for a picture to look at");
        }
        Ok(())
    }

    fn judge_fit(&self, dtype: &str, bits: Option<u64>, findings: &mut Findings) -> Result<()> {
        let (name, own) = (&self.dataset.name, self.raster.band(self.bands[0])?.integer_range());
        let whole = bits.map(|bits| (0.0, 2f64.powi(bits as i32) - 1.0)).or(integer_range(dtype));
        let limit = match (dtype, own) {
            ("float32", Some(_)) => EXACT_IN_FLOAT32,
            ("float32", None) => f32::MAX.into(),
            (_, Some(_)) => 2f64.powi(53),
            (_, None) => f64::MAX,
        };
        let (least, most) = whole.unwrap_or((-limit, limit));
        if own.map_or(dtype == "float64", |(low, high)| low >= least && high <= most) {
            return Ok(());
        }
        let spreads = self.measure()?;
        let all = Spread::joined(&spreads);
        let Some((low, high)) = all.range else { return Ok(()) };
        let rounding = |spread: &Spread| {
            spread
                .range
                .filter(|_| spread.has_fractions)
                .map(|(low, high)| 0.5 / if high > low { high - low } else { high.abs() })
        };
        let worst_rounding = spreads.iter().filter_map(rounding).fold(0.0, f64::max);
        let holds = format!("{name} holds values from {} to {}", rounded(low), rounded(high));
        let evidence = json!({"range": [low, high], "limits": [least, most]});
        let message = if low < least - 0.5 || high >= most + 0.5 || (whole.is_some() && all.has_infinities) {
            let effect = if whole.is_some() || own.is_none() { "clamped" } else { "rounded" };
            format!(
                "{holds}, and {dtype} holds {} to {}; those beyond would be {effect}.",
                rounded(least),
                rounded(most)
            )
        } else if whole.is_some() && worst_rounding > ROUNDING_TOLERANCE {
            format!(
                "{holds}, with fractions; rounding to {dtype} would move them by up to {} of their range.",
                percent(worst_rounding.min(1.0))
            )
        } else {
            findings.note("values_fit", format!("{holds}, which {dtype} can hold.")).with_all(evidence);
            return Ok(());
        };
        findings.hazard("values_do_not_fit", message).with_all(evidence).about(self.dataset);
        let fitting = ["uint8", "int16", "uint16", "int32", "uint32"]
            .into_iter()
            .find(|name| integer_range(name).is_some_and(|(least, most)| low >= least && high <= most));
        findings.better(
            format!(
                "dtype: {}",
                fitting.filter(|_| !all.has_fractions).unwrap_or(if dtype == "float32" {
                    "float64"
                } else {
                    "float32"
                })
            ),
            "holds them all, in a .tif",
        );
        findings.better("rescale: true", "stretches them to fit, and records scale and offset");
        Ok(())
    }

    fn measure(&self) -> Result<Vec<Spread>> {
        if self.raster.size().cells() * self.bands.len() as u64 <= SCANNED_CELLS {
            return Spread::of_bands(self.raster, self.bands);
        }
        let sample = |index: &u32| {
            let mut spread = Spread::default();
            spread.add(Sample::thorough(&self.raster.band(*index)?, self.raster.size())?.values());
            Ok(spread)
        };
        self.bands.iter().step_by(self.bands.len().div_ceil(SAMPLED_BANDS)).map(sample).collect()
    }
}
