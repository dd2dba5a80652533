//! Resampling a raster onto an output's grid with gdalwarp's engine.

use std::sync::Arc;

use super::{Band, Raster, Writer, utilities};
use crate::protocol::{Control, Error, Result, clip};

const METHODS: &[&str] = &[
    "nearest",
    "bilinear",
    "cubic",
    "cubic_spline",
    "lanczos",
    "average",
    "rms",
    "mode",
    "max",
    "min",
    "med",
    "q1",
    "q3",
    "sum",
];

#[derive(Clone)]
pub struct Warp {
    pub source: Arc<Raster>,
    pub resampling: String,
}

impl Warp {
    pub fn run(&self, target: &Writer, control: &Control) -> Result<()> {
        let source = &self.source;
        if source.band_count != target.layout.band_count {
            return Err(Error::invalid_argument("A warp's source and output must have as many bands."));
        }
        let data_bands = (1..=source.band_count).filter(|index| Some(*index) != source.alpha_index());
        let bands = data_bands.map(|index| Band::new(source, index)).collect::<Result<Vec<_>>>()?;
        let mut arguments = self.arguments(&bands, target.cores)?;

        // A declared nodata value keeps the warp from giving it to a valid cell, but rules out the fast kernels.
        // No valid cell can be NaN, so that one only fills the margin, and is declared afterwards.
        let margin = match target.layout.nodata {
            Some(nodata) if nodata.is_nan() && bands.iter().all(|band| band.nodata().is_none()) => "nan",
            Some(_) => target.declare_nodata(control).map(|()| "NO_DATA")?,
            None => "0",
        };
        arguments.extend(["-wo".to_owned(), format!("INIT_DEST={margin}")]);
        if margin != "NO_DATA" {
            arguments.extend(["-dstnodata", "None"].map(String::from));
        }

        // Given both nodata and a mask band, the warp ignores the mask. As an alpha band it counts.
        let mask_as_alpha = source.alpha_index().is_none()
            && bands[0].has_mask_band()
            && bands.iter().any(|band| band.nodata().is_some());
        let dataset = source.dataset();
        let outcome = target.staged.attempt(control, || {
            let with_alpha = match mask_as_alpha {
                true => Some(utilities::translate(&dataset, "", &alpha_arguments(source.band_count), control)?),
                false => None,
            };
            utilities::warp(with_alpha.as_ref().unwrap_or(&dataset), &target.dataset, &arguments, control)
        });
        outcome.map_err(|error| match error.code.as_str() {
            // Failed writes are caught apart, and the threads that read keep their reasons to themselves.
            "write_failed" => crate::geo::open::damaged(&source.source.path, "some of its cells could not be decoded"),
            _ => error,
        })
    }

    fn arguments(&self, bands: &[Band], cores: usize) -> Result<Vec<String>> {
        let method = match self.resampling.as_str() {
            "nearest" => "near",
            "cubic_spline" => "cubicspline",
            known if METHODS.contains(&known) => known,
            other => {
                return Err(Error::invalid_argument(format!(
                    "{:?} is no resampling method. Use one of: {}.",
                    clip(other, 40),
                    METHODS.join(", ")
                )));
            }
        };
        // Overviews may have been made by any method, and a vertical shift would change values behind their unit.
        let fixed = [
            "-r",
            method,
            "-ovr",
            "NONE",
            "-novshift",
            "-nomd",
            "-multi",
            "-wo",
            &format!("NUM_THREADS={cores}"),
            "-s_srs",
            &self.source.required_crs()?.wkt,
        ];
        let mut arguments = fixed.map(String::from).to_vec();
        if let (Some(_), Some(nodata)) = (self.source.source.nodata, bands[0].nodata()) {
            let value = if nodata.is_nan() { "nan".to_owned() } else { format!("{nodata:e}") };
            arguments.extend(["-srcnodata", &value, "-wo", "UNIFIED_SRC_NODATA=PARTIAL"].map(String::from));
        }
        Ok(arguments)
    }
}

/// The scale makes the mask opaque in any cell type.
fn alpha_arguments(band_count: u32) -> Vec<String> {
    let alpha = band_count + 1;
    let mut arguments = utilities::first_bands(band_count);
    let rest = [
        "-of",
        "VRT",
        "-b",
        "mask",
        &format!("-colorinterp_{alpha}"),
        "alpha",
        &format!("-scale_{alpha}"),
        "0",
        "1",
        "0",
        "65535",
    ];
    arguments.extend(rest.map(String::from));
    arguments
}
