//! Layouts, writers and warps.

use std::collections::BTreeMap;

use wasmtime::component::Resource;
use wasmtime::{Result, ensure};

use super::{OpenWriter, SharedRaster, from_affine, wit};
use crate::capabilities::{Answer, Guest, finished_writer};
use crate::geo::crs::Crs;
use crate::geo::raster::{Grid, Layout, Warp, Writer};

const MAX_SETTINGS: usize = 256;
const MAX_SETTING_BYTES: usize = 64 << 10;

fn set(settings: &mut BTreeMap<String, String>, name: String, value: String) -> Result<()> {
    ensure!(
        settings.len() < MAX_SETTINGS && name.len() + value.len() < MAX_SETTING_BYTES,
        "too many or too long options or tags"
    );
    settings.insert(name, value);
    Ok(())
}

impl wit::HostRasterLayout for Guest {
    fn new(
        &mut self,
        output: String,
        grid: wit::Grid,
        crs: Resource<Crs>,
        band_count: u32,
        dtype: String,
    ) -> Result<Resource<Layout>> {
        let layout = Layout {
            destination: self.destination(&output)?,
            grid: Grid { width: grid.size.width, height: grid.size.height, transform: from_affine(grid.transform) },
            crs: self.table.get(&crs)?.clone(),
            band_count,
            dtype,
            driver: None,
            options: BTreeMap::new(),
            nodata: None,
            masked: false,
            described_like: None,
            tags: BTreeMap::new(),
        };
        Ok(self.table.push(layout)?)
    }

    fn set_driver(&mut self, layout: Resource<Layout>, driver: String) -> Result<()> {
        self.table.get_mut(&layout)?.driver = Some(driver);
        Ok(())
    }

    fn set_option(&mut self, layout: Resource<Layout>, name: String, value: String) -> Result<()> {
        set(&mut self.table.get_mut(&layout)?.options, name.to_uppercase(), value.to_uppercase())
    }

    fn set_nodata(&mut self, layout: Resource<Layout>, value: f64) -> Result<()> {
        self.table.get_mut(&layout)?.nodata = Some(value);
        Ok(())
    }

    fn use_mask(&mut self, layout: Resource<Layout>) -> Result<()> {
        self.table.get_mut(&layout)?.masked = true;
        Ok(())
    }

    fn describe_like(&mut self, layout: Resource<Layout>, source: Resource<SharedRaster>) -> Result<()> {
        self.table.get_mut(&layout)?.described_like = Some(self.table.get(&source)?.clone());
        Ok(())
    }

    fn set_tag(&mut self, layout: Resource<Layout>, name: String, value: String) -> Result<()> {
        set(&mut self.table.get_mut(&layout)?.tags, name, value)
    }

    fn check(&mut self, layout: Resource<Layout>) -> Answer<()> {
        Ok(self.table.get(&layout)?.check(&self.rights.limits)?)
    }

    fn create(&mut self, layout: Resource<Layout>) -> Answer<Resource<OpenWriter>> {
        let layout = self.table.get(&layout)?.clone();
        self.begin_writing(&layout.destination)?;
        let writer = Writer::create(layout, &self.rights.limits, self.rights.cores, &self.rights.control)?;
        Ok(self.table.push(Some(writer))?)
    }

    fn drop(&mut self, layout: Resource<Layout>) -> Result<()> {
        self.release(layout)
    }
}

impl wit::HostRasterWriter for Guest {
    fn finish(&mut self, writer: Resource<OpenWriter>) -> Answer<()> {
        let writer = self.table.get_mut(&writer)?.take().ok_or_else(finished_writer)?;
        let staged = writer.finish(&self.rights.control)?;
        self.hand_over(staged);
        Ok(())
    }

    fn drop(&mut self, writer: Resource<OpenWriter>) -> Result<()> {
        self.release(writer)
    }
}

impl wit::HostWarp for Guest {
    fn new(&mut self, source: Resource<SharedRaster>) -> Result<Resource<Warp>> {
        let source = self.table.get(&source)?.clone();
        Ok(self.table.push(Warp { source, resampling: "nearest".to_owned(), checks_round_trip: false })?)
    }

    fn set_resampling(&mut self, warp: Resource<Warp>, method: String) -> Result<()> {
        self.table.get_mut(&warp)?.resampling = method;
        Ok(())
    }

    fn check_round_trip(&mut self, warp: Resource<Warp>) -> Result<()> {
        self.table.get_mut(&warp)?.checks_round_trip = true;
        Ok(())
    }

    fn run(&mut self, warp: Resource<Warp>, target: Resource<OpenWriter>) -> Answer<()> {
        // After a failed warp the writer stays taken, so a partial raster cannot be finished.
        let writer = self.table.get_mut(&target)?.take().ok_or_else(finished_writer)?;
        self.table.get(&warp)?.run(&writer, &self.rights.control)?;
        *self.table.get_mut(&target)? = Some(writer);
        Ok(())
    }

    fn drop(&mut self, warp: Resource<Warp>) -> Result<()> {
        self.release(warp)
    }
}
