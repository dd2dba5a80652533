//! Layouts, writers and warps.

use geowarrant_geo::crs::Crs;
use geowarrant_geo::raster::{Grid, Layout, Resampling, Warp, Writer};
use geowarrant_protocol::clip;
use wasmtime::component::Resource;
use wasmtime::{Result, ensure};

use super::{OpenWriter, SharedRaster, from_affine, wit};
use crate::capabilities::{Answer, Guest, finished_writer};

const MAX_LABEL: usize = 500;
const MAX_SETTINGS: usize = 256;
const MAX_TAG_BYTES: usize = 64 << 10;
const MAX_BAND_TAGS: usize = 4096;
const MAX_BAND_TAG_BYTES: usize = 8 << 10;

impl wit::HostRasterLayout for Guest {
    fn new(
        &mut self,
        output: String,
        grid: wit::Grid,
        crs: Option<Resource<Crs>>,
        band_count: u32,
        dtype: String,
    ) -> Result<Resource<Layout>> {
        let crs = crs.map(|crs| self.table.get(&crs).cloned()).transpose()?;
        let layout = Layout::new(self.destination(&output)?, from_grid(grid), crs, band_count, dtype);
        Ok(self.table.push(layout)?)
    }

    fn like(
        &mut self,
        output: String,
        source: Resource<SharedRaster>,
        bands: Vec<u32>,
        dtype: String,
    ) -> Answer<Resource<Layout>> {
        let layout = Layout::like(self.destination(&output)?, self.table.get(&source)?, bands, dtype)?;
        Ok(self.table.push(layout)?)
    }

    fn set_grid(&mut self, layout: Resource<Layout>, grid: wit::Grid) -> Result<()> {
        let layout = self.table.get_mut(&layout)?;
        (layout.grid, layout.is_unplaced) = (from_grid(grid), false);
        Ok(())
    }

    fn set_dtype(&mut self, layout: Resource<Layout>, dtype: String) -> Result<()> {
        self.table.get_mut(&layout)?.dtype = dtype;
        Ok(())
    }

    fn set_scaling(&mut self, layout: Resource<Layout>, band: u32, scale: f64, offset: f64) -> Result<()> {
        let layout = self.table.get_mut(&layout)?;
        ensure!(
            (1..=layout.band_count.min(u16::MAX.into())).contains(&band),
            "a scale for a band that the output lacks"
        );
        layout.scaling.insert(band, (scale, offset));
        Ok(())
    }

    fn set_label(&mut self, layout: Resource<Layout>, band: u32, name: String, unit: String) -> Result<()> {
        let layout = self.table.get_mut(&layout)?;
        ensure!(
            (1..=layout.band_count.min(u16::MAX.into())).contains(&band),
            "a label for a band that the output lacks"
        );
        layout.labels.insert(band, (clip(&name, MAX_LABEL), clip(&unit, MAX_LABEL)));
        Ok(())
    }

    fn set_classes(
        &mut self,
        layout: Resource<Layout>,
        names: Vec<String>,
        colors: Vec<(u8, u8, u8, u8)>,
    ) -> Result<()> {
        ensure!(names.len().max(colors.len()) <= 1 << 16, "more than 65,536 classes");
        let layout = self.table.get_mut(&layout)?;
        (layout.class_names, layout.colors) = (names.iter().map(|name| clip(name, MAX_LABEL)).collect(), colors);
        Ok(())
    }

    fn set_sieve(&mut self, layout: Resource<Layout>, cells: u32) -> Result<()> {
        self.table.get_mut(&layout)?.sieve = cells;
        Ok(())
    }

    fn set_overviews(&mut self, layout: Resource<Layout>, factors: Vec<u32>, method: String) -> Result<()> {
        let layout = self.table.get_mut(&layout)?;
        (layout.overview_factors, layout.overview_method) = (factors, Some(method.to_uppercase().replace('_', "")));
        Ok(())
    }

    fn allow_loss(&mut self, layout: Resource<Layout>) -> Result<()> {
        self.table.get_mut(&layout)?.allows_loss = true;
        Ok(())
    }

    fn abilities(&mut self, layout: Resource<Layout>) -> Answer<wit::Abilities> {
        let abilities = self.table.get(&layout)?.abilities()?;
        Ok(wit::Abilities {
            driver: abilities.driver.to_owned(),
            alpha: abilities.holds_alpha(),
            dtypes: abilities.dtypes.into_iter().map(str::to_owned).collect(),
            lossy: abilities.lossy.map(str::to_owned),
        })
    }

    fn copy(&mut self, layout: Resource<Layout>) -> Answer<()> {
        let layout = self.table.get(&layout)?.clone().noted(self.rights.note());
        self.begin_writing(&layout.destination)?;
        let staged = layout.copy(&self.limits, self.call.host.cores, &self.control)?;
        self.hand_over(staged);
        Ok(())
    }

    fn set_driver(&mut self, layout: Resource<Layout>, driver: String) -> Result<()> {
        self.table.get_mut(&layout)?.driver = Some(driver);
        Ok(())
    }

    fn set_option(&mut self, layout: Resource<Layout>, name: String, value: String) -> Result<()> {
        // They are the caller's, so too many or too long ones are no fault of the plugin. `check` refuses what is kept of them.
        let options = &mut self.table.get_mut(&layout)?.options;
        if options.len() < MAX_SETTINGS {
            options.insert(clip(&name, MAX_LABEL).to_uppercase(), clip(&value, MAX_LABEL).to_uppercase());
        }
        Ok(())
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
        let source = self.table.get(&source)?.clone();
        let bands = (1..=source.band_count).collect();
        self.table.get_mut(&layout)?.described_like = Some((source, bands));
        Ok(())
    }

    fn set_tag(&mut self, layout: Resource<Layout>, name: String, value: String) -> Result<()> {
        let tags = &mut self.table.get_mut(&layout)?.tags;
        ensure!(tags.len() < MAX_SETTINGS && name.len() + value.len() < MAX_TAG_BYTES, "too many or too long tags");
        tags.insert(name, value);
        Ok(())
    }

    fn set_band_tag(&mut self, layout: Resource<Layout>, band: u32, name: String, value: String) -> Result<()> {
        let Layout { band_tags, band_count, .. } = self.table.get_mut(&layout)?;
        ensure!((1..=*band_count).contains(&band), "a tag for a band that the output lacks");
        ensure!(
            band_tags.len() < MAX_BAND_TAGS && name.len() + value.len() < MAX_BAND_TAG_BYTES,
            "too many or too long tags"
        );
        band_tags.insert((band, name), value);
        Ok(())
    }

    fn check(&mut self, layout: Resource<Layout>) -> Answer<()> {
        Ok(self.table.get(&layout)?.check(&self.limits)?)
    }

    fn create(&mut self, layout: Resource<Layout>) -> Answer<Resource<OpenWriter>> {
        let layout = self.table.get(&layout)?.clone().noted(self.rights.note());
        self.begin_writing(&layout.destination)?;
        let writer = Writer::create(layout, &self.limits, self.call.host.cores, &self.control)?;
        Ok(self.table.push(Some(writer))?)
    }

    released_on_drop!(Layout);
}

pub(in crate::capabilities) fn from_grid(grid: wit::Grid) -> Grid {
    Grid { width: grid.size.width, height: grid.size.height, transform: from_affine(grid.transform) }
}

impl Guest {
    /// After a failure the writer stays taken, so a partial raster cannot be finished.
    pub(in crate::capabilities) fn fill(
        &mut self,
        handle: Resource<OpenWriter>,
        work: impl FnOnce(&Self, &Writer) -> Answer<()>,
    ) -> Answer<()> {
        let writer = self.table.get_mut(&handle)?.take().ok_or_else(finished_writer)?;
        work(self, &writer)?;
        *self.table.get_mut(&handle)? = Some(writer);
        Ok(())
    }
}

impl wit::HostRasterWriter for Guest {
    fn write(
        &mut self,
        writer: Resource<OpenWriter>,
        band: u32,
        window: wit::Window,
        values: wit::Values,
    ) -> Answer<()> {
        self.fill(writer, |guest, writer| Ok(writer.write_band(band, window.into(), values.into(), &guest.control)?))
    }

    fn write_mask(&mut self, writer: Resource<OpenWriter>, window: wit::Window, valid: Vec<u8>) -> Answer<()> {
        self.fill(writer, |guest, writer| Ok(writer.write_mask(window.into(), valid, &guest.control)?))
    }

    fn finish(&mut self, writer: Resource<OpenWriter>) -> Answer<()> {
        let writer = self.table.get_mut(&writer)?.take().ok_or_else(finished_writer)?;
        let staged = writer.finish(&self.control)?;
        self.hand_over(staged);
        Ok(())
    }

    released_on_drop!(OpenWriter);
}

impl wit::HostWarp for Guest {
    fn new(&mut self, source: Resource<SharedRaster>) -> Result<Resource<Warp>> {
        let source = self.table.get(&source)?.clone();
        Ok(self.table.push(Warp {
            source,
            resampling: "nearest".to_owned(),
            checks_round_trip: false,
            converts_heights: false,
            scale: None,
        })?)
    }

    fn set_resampling(&mut self, warp: Resource<Warp>, method: String) -> Result<()> {
        self.table.get_mut(&warp)?.resampling = method;
        Ok(())
    }

    fn check_round_trip(&mut self, warp: Resource<Warp>) -> Result<()> {
        self.table.get_mut(&warp)?.checks_round_trip = true;
        Ok(())
    }

    fn convert_heights(&mut self, warp: Resource<Warp>) -> Result<()> {
        self.table.get_mut(&warp)?.converts_heights = true;
        Ok(())
    }

    fn run(&mut self, warp: Resource<Warp>, target: Resource<OpenWriter>) -> Answer<()> {
        self.fill(target, |guest, writer| Ok(guest.table.get(&warp)?.run(writer, &guest.control)?))
    }

    fn read_all(
        &mut self,
        warps: Vec<Resource<Warp>>,
        grid: wit::Grid,
        crs: Resource<Crs>,
    ) -> Answer<Vec<Vec<wit::Values>>> {
        let warps = warps.iter().map(|warp| self.table.get(warp).cloned()).collect::<Result<Vec<_>, _>>()?;
        let rasters =
            Resampling::all(&warps, from_grid(grid), self.table.get(&crs)?, self.call.host.cores, &self.control)?;
        Ok(rasters.into_iter().map(|bands| bands.into_iter().map(Into::into).collect()).collect())
    }

    released_on_drop!(Warp);
}

impl wit::HostWarpStream for Guest {
    fn start(
        &mut self,
        warps: Vec<Resource<Warp>>,
        grid: wit::Grid,
        crs: Resource<Crs>,
    ) -> Answer<Resource<Resampling>> {
        if self.has_warp_stream {
            geowarrant_protocol::bail!(
                "limit_exceeded",
                "Only one stream of warps can be open at once. Drop the other first."
            );
        }
        let warps = warps.iter().map(|warp| self.table.get(warp).cloned()).collect::<Result<Vec<_>, _>>()?;
        let stream =
            Resampling::start(&warps, from_grid(grid), self.table.get(&crs)?, self.call.host.cores, &self.control)?;
        self.has_warp_stream = true;
        Ok(self.table.push(stream)?)
    }

    fn next(&mut self, stream: Resource<Resampling>) -> Answer<Option<Vec<wit::Values>>> {
        let bands = self.table.get_mut(&stream)?.next().transpose()?;
        Ok(bands.map(|bands| bands.into_iter().map(Into::into).collect()))
    }

    fn drop(&mut self, stream: Resource<Resampling>) -> Result<()> {
        self.has_warp_stream = false;
        self.table.delete(stream)?;
        Ok(())
    }
}
