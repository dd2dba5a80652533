//! The memory that GDAL warps a chunk into, in the form that lets it use its fastest kernel.

use gdal::raster::ColorInterpretation;
use gdal::{Dataset, DriverManager};
use geowarrant_protocol::{Error, Result};

use super::number;
use crate::ffi;
use crate::raster::copy::declare_nodata;
use crate::raster::{Dtype, Layout, Window};

pub struct Canvas {
    layout: Layout,
    has_alpha: bool,
    declares_nodata: bool,
    /// Where floats stand in for the output's integers: the ends of their type, and their nodata value.
    rounds_to: Option<([f64; 2], f64)>,
}

impl Canvas {
    /// `may_give_nodata` says that a cell with data could come out as the nodata value.
    pub fn new(output: &Layout, has_alpha: bool, may_give_nodata: bool, suits_floats: bool) -> Result<Self> {
        let dtype = output.cell_type()?;
        // Floats need no mask for their margin, and hold small integers with room to spare. That is three times as fast.
        let in_floats = may_give_nodata && suits_floats && dtype.bytes <= 2 && !has_alpha && !output.masked;
        let rounds_to = output.nodata.filter(|_| in_floats).map(|nodata| (dtype.ends(), nodata));
        let layout = match rounds_to {
            Some(_) => Layout { dtype: "float32".to_owned(), nodata: Some(f64::NAN), ..output.clone() },
            None => output.clone(),
        };
        Ok(Self { layout, has_alpha, declares_nodata: may_give_nodata && !in_floats, rounds_to })
    }

    pub fn cell_type(&self) -> Result<Dtype> {
        self.layout.cell_type()
    }

    /// For gdalwarp. A chunk that it skipped for having no source would stay zero.
    pub fn arguments(&self) -> Vec<String> {
        let margin = match self.declares_nodata {
            true => "NO_DATA".to_owned(),
            false => number(self.layout.nodata.unwrap_or(0.0)) + " -dstnodata None",
        };
        format!("-wo SKIP_NOSOURCE=NO -wo INIT_DEST={margin}").split(' ').map(String::from).collect()
    }

    /// The window's cells as `fill` leaves them, band after band. An output's mask is one more band, which it sees as alpha.
    pub fn filled(&self, window: Window, fill: impl FnOnce(&Dataset) -> Result<()>) -> Result<Vec<u8>> {
        let layout = &self.layout;
        let (dtype, grid) = (layout.cell_type()?, layout.grid.part(window));
        let (count, plane) =
            ((layout.band_count + u32::from(layout.masked)) as usize, (window.cells() * dtype.bytes) as usize);
        let mut cells = vec![0u8; count * plane];
        let driver = DriverManager::get_driver_by_name("MEM").map_err(Error::internal)?;
        let mut dataset = driver.create("", grid.width as usize, grid.height as usize, 0).map_err(Error::internal)?;
        for band in cells.chunks_exact_mut(plane) {
            let options = ffi::c_list([format!("DATAPOINTER={:#x}", band.as_mut_ptr().expose_provenance())])?;
            // SAFETY: the slice holds a whole band of this type, and nothing else touches it until the dataset is dropped.
            unsafe { gdal_sys::GDALAddBand(dataset.c_dataset(), dtype.code, options.as_ptr()) };
        }
        dataset.set_geo_transform(&grid.transform).map_err(Error::internal)?;
        layout.crs.iter().try_for_each(|crs| dataset.set_projection(&crs.wkt)).map_err(Error::internal)?;
        if self.has_alpha || layout.masked {
            let last = dataset.rasterband(count);
            last.and_then(|mut band| band.set_color_interpretation(ColorInterpretation::AlphaBand))
                .map_err(Error::internal)?;
        }
        if self.declares_nodata {
            declare_nodata(layout, &dataset).ok_or_else(|| Error::internal("a chunk took no nodata value"))?;
        }
        fill(&dataset)?;
        drop(dataset);
        self.rounds_to.into_iter().for_each(|(ends, nodata)| round(&mut cells, ends, nodata));
        Ok(cells)
    }
}

/// Turns Float32 cells, with NaN for nodata, into whole numbers between `ends`. Like GDAL, it keeps those with data off the nodata value.
fn round(cells: &mut [u8], [low, high]: [f64; 2], nodata: f64) {
    let beside = if nodata == low { nodata + 1.0 } else { nodata - 1.0 };
    for cell in cells.as_chunks_mut().0 {
        let value = f64::from(f32::from_ne_bytes(*cell));
        let whole = f64::from((value.clamp(low, high) - low + 0.5) as i32) + low;
        let kept = if whole == nodata { beside } else { whole };
        *cell = (if value.is_nan() { nodata } else { kept } as f32).to_ne_bytes();
    }
}
