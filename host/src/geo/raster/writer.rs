//! Writing a raster into staging.
//!
//! A plain GeoTIFF is written in place. Anything else is drafted as one and copied at the end,
//! with the mask riding along as an alpha band, which is the only kind that a warp can fill.

use std::collections::BTreeMap;

use gdal::raster::ColorInterpretation;
use gdal::{Dataset, DriverManager, Metadata};

use super::{Band, Layout, description, utilities};
use crate::geo::{Staged, ffi};
use crate::protocol::{Control, Error, Limits, Result};
use crate::workspace::Stage;

pub struct Writer {
    // Declared before `staged`, so that the file is closed before its stage is removed.
    pub(super) dataset: Dataset,
    pub(super) staged: Staged,
    pub(super) layout: Layout,
    pub(super) cores: usize,
}

impl Writer {
    pub fn create(layout: Layout, limits: &Limits, cores: usize, control: &Control) -> Result<Self> {
        layout.check(limits)?;
        let staged = Staged {
            stage: Stage::create(&layout.destination.path)?,
            target: layout.destination.path.clone(),
            delivery: layout.destination.delivery(),
            driver: layout.format()?.driver,
            layer: None,
        };
        let mut dataset = create_tiff(&layout, &staged, cores, control)?;
        if let Some(source) = &layout.described_like {
            description::copy(source, &mut dataset, control);
        }
        let crs = layout.crs.spatial_ref()?;
        staged.attempt(control, || {
            dataset.set_geo_transform(&layout.grid.transform).ok()?;
            dataset.set_spatial_ref(&crs).ok()?;
            for (name, value) in &layout.tags {
                dataset.set_metadata_item(name, value, "").ok()?;
            }
            if layout.masked {
                dataset
                    .rasterband(dataset.raster_count())
                    .ok()?
                    .set_color_interpretation(ColorInterpretation::AlphaBand)
                    .ok()?;
            }
            Some(())
        })?;
        Ok(Self { dataset, staged, layout, cores })
    }

    pub(super) fn declare_nodata(&self, control: &Control) -> Result<()> {
        let Some(nodata) = self.layout.nodata else { return Ok(()) };
        let declare = |index: u32| {
            let mut band = self.dataset.rasterband(index as usize)?;
            match self.layout.dtype.as_str() {
                "int64" => band.set_no_data_value_i64(Some(nodata as i64)),
                "uint64" => band.set_no_data_value_u64(Some(nodata as u64)),
                _ => band.set_no_data_value(Some(nodata)),
            }
        };
        self.staged.attempt(control, || (1..=self.layout.band_count).try_for_each(declare).ok())
    }

    pub fn finish(self, control: &Control) -> Result<Staged> {
        self.declare_nodata(control)?;
        let Self { mut dataset, staged, layout, cores } = self;
        let mut arguments = utilities::first_bands(layout.band_count);
        arguments.extend(["-of", staged.driver].map(String::from));
        if layout.masked {
            arguments.extend(["-mask".to_owned(), (layout.band_count + 1).to_string()]);
        }
        arguments.extend(
            final_options(&layout, staged.driver, cores)?.into_iter().flat_map(|option| ["-co".to_owned(), option]),
        );
        staged.attempt(control, || {
            dataset.flush_cache().ok()?;
            if is_drafted(&layout, &staged) {
                utilities::translate(&dataset, &staged.main_file().absolute().to_string_lossy(), &arguments, control)?
                    .close()
                    .ok()?;
            }
            dataset.close().ok()
        })?;
        Ok(staged)
    }
}

fn is_drafted(layout: &Layout, staged: &Staged) -> bool {
    layout.masked || staged.driver != "GTiff"
}

fn create_tiff(layout: &Layout, staged: &Staged, cores: usize, control: &Control) -> Result<Dataset> {
    let (path, options) = if is_drafted(layout, staged) {
        let options = ["TILED=YES", "BIGTIFF=YES", &format!("PHOTOMETRIC={}", photometric(layout)?)].map(String::from);
        (staged.stage.work().child("draft.tif"), options.to_vec())
    } else {
        (staged.main_file(), final_options(layout, "GTiff", cores)?)
    };
    let driver = DriverManager::get_driver_by_name("GTiff").map_err(Error::internal)?;
    let (name, options) = (ffi::c_string(path.absolute().to_string_lossy())?, ffi::c_list(options)?);
    let [width, height, bands] =
        [layout.grid.width, layout.grid.height, layout.band_count + u32::from(layout.masked)].map(|n| n as i32);
    let cell_type = layout.cell_type()?;
    // SAFETY: the driver is registered, the name and options outlive the call, and a handle that is not null is ours.
    staged.attempt(control, || unsafe {
        let handle = gdal_sys::GDALCreate(
            driver.c_driver(),
            name.as_ptr(),
            width,
            height,
            bands,
            cell_type.code()?,
            options.as_ptr(),
        );
        (!handle.is_null()).then(|| Dataset::from_c_dataset(handle))
    })
}

fn final_options(layout: &Layout, driver: &str, cores: usize) -> Result<Vec<String>> {
    let mut options = BTreeMap::new();
    if matches!(driver, "GTiff" | "COG") {
        options.extend([
            ("COMPRESS", "DEFLATE".to_owned()),
            ("BIGTIFF", "IF_SAFER".to_owned()),
            ("NUM_THREADS", cores.to_string()),
        ]);
    }
    if driver == "GTiff" {
        options.insert("TILED", "YES".to_owned());
        // With the predictor, the fastest level packs floats a third smaller than the usual level does without it.
        if layout.cell_type()?.is_float() && layout.options.get("COMPRESS").is_none_or(|method| method == "DEFLATE") {
            options.extend([("PREDICTOR", "3".to_owned()), ("ZLEVEL", "1".to_owned())]);
        }
        if layout
            .described_like
            .as_ref()
            .is_none_or(|source| Band::new(source, 1).is_ok_and(|band| band.colors().is_empty()))
        {
            options.insert("PHOTOMETRIC", photometric(layout)?.to_owned());
        }
    }
    options.extend(layout.options.iter().map(|(name, value)| (name.as_str(), value.clone())));
    Ok(options.into_iter().map(|(name, value)| format!("{name}={value}")).collect())
}

/// Left to itself, GDAL takes any three byte bands for colours and a fourth for alpha.
fn photometric(layout: &Layout) -> Result<&'static str> {
    let Some(source) = layout.described_like.as_ref().filter(|source| source.band_count >= 3) else {
        return Ok("MINISBLACK");
    };
    let colors =
        (1..=3).map(|index| Ok(Band::new(source, index)?.color_interpretation())).collect::<Result<Vec<_>>>()?;
    Ok(if colors == ["red", "green", "blue"] { "RGB" } else { "MINISBLACK" })
}
