//! Rasters, bands and scans.

use geowarrant_geo::crs::Crs;
use geowarrant_geo::raster::{Band, Dimension, Scan, Tile, Window};
use geowarrant_protocol::bail;
use wasmtime::Result;
use wasmtime::component::Resource;

use super::{SharedRaster, to_affine, wit};
use crate::capabilities::bindings::geowarrant::plugin::types::{Dataset, Point, Setting};
use crate::capabilities::{Answer, Guest, from_points, to_point, to_points};

/// Each scan has threads and buffers of its own.
const MAX_OPEN_SCANS: usize = 16;
const MAX_PREFETCHED: usize = 4096;

impl wit::HostRaster for Guest {
    fn open(&mut self, dataset: Dataset) -> Answer<Resource<SharedRaster>> {
        let raster = self.call.datasets.raster(self.source(&dataset)?)?;
        self.effects.files_read.extend(raster.files.iter().cloned());
        raster.notes.iter().for_each(|note| self.warn_caller(&note.code, &note.message));
        Ok(self.table.push(raster)?)
    }

    getter!(driver(raster: SharedRaster) -> Result<String> = raster.driver.clone());

    fn size(&mut self, raster: Resource<SharedRaster>) -> Result<wit::Size> {
        let raster = self.table.get(&raster)?;
        Ok(wit::Size { width: raster.width, height: raster.height })
    }

    getter!(band_count(raster: SharedRaster) -> Result<u32> = raster.band_count);

    fn band(&mut self, raster: Resource<SharedRaster>, index: u32) -> Answer<Resource<Band>> {
        let band = Band::new(self.table.get(&raster)?, index)?;
        Ok(self.table.push(band)?)
    }

    fn variables(&mut self, raster: Resource<SharedRaster>) -> Result<Vec<wit::Variable>> {
        let variables = self.table.get(&raster)?.variables.iter().cloned();
        Ok(variables.map(|variable| wit::Variable { name: variable.name, description: variable.description }).collect())
    }

    fn dimensions(&mut self, raster: Resource<SharedRaster>) -> Result<Vec<wit::Dimension>> {
        let dimensions = self.table.get(&raster)?.dimensions().iter().cloned();
        Ok(dimensions
            .map(|Dimension { name, unit, is_time, values, indices, .. }| wit::Dimension {
                name,
                unit,
                is_time,
                values,
                indices,
            })
            .collect())
    }

    fn cover(&mut self, raster: Resource<SharedRaster>, ring: Vec<Point>) -> Result<(Vec<Vec<Point>>, f64)> {
        let (pieces, share) = self.table.get(&raster)?.cover(&from_points(ring));
        Ok((pieces.into_iter().map(to_points).collect(), share))
    }

    getter!(is_uneven(raster: SharedRaster) -> Result<bool> = raster.is_uneven());
    getter!(tags(raster: SharedRaster) -> Result<Vec<Setting>> = to_settings(raster.tags()));
    getter!(structure(raster: SharedRaster) -> Result<Vec<Setting>> = to_settings(raster.structure()));
    getter!(cog_faults(raster: SharedRaster) -> Result<Vec<String>> = raster.cog_faults());
    getter!(transform(raster: SharedRaster) -> Result<Option<wit::Affine>> = raster.transform().map(to_affine));

    fn control_points(&mut self, raster: Resource<SharedRaster>) -> Result<Vec<wit::ControlPoint>> {
        let points = self.table.get(&raster)?.control_points();
        Ok(points
            .into_iter()
            .map(|(cell, place)| wit::ControlPoint { cell: to_point(cell), place: to_point(place) })
            .collect())
    }

    fn crs(&mut self, raster: Resource<SharedRaster>) -> Answer<Option<Resource<Crs>>> {
        let crs = self.table.get(&raster)?.crs()?;
        Ok(crs.map(|crs| self.table.push(crs)).transpose()?)
    }

    fn locate(
        &mut self,
        raster: Resource<SharedRaster>,
        cells: Vec<Point>,
        target: Resource<Crs>,
    ) -> Answer<Vec<Point>> {
        Ok(to_points(self.table.get(&raster)?.locate(&from_points(cells), self.table.get(&target)?)?))
    }

    fn cells_at(
        &mut self,
        raster: Resource<SharedRaster>,
        places: Vec<Point>,
        source: Resource<Crs>,
    ) -> Answer<Vec<Point>> {
        Ok(to_points(self.table.get(&raster)?.cells_at(&from_points(places), self.table.get(&source)?)?))
    }

    fn suggest_grid(&mut self, raster: Resource<SharedRaster>, target: Resource<Crs>) -> Answer<wit::Grid> {
        let grid = self.table.get(&raster)?.suggest_grid(self.table.get(&target)?)?;
        Ok(wit::Grid {
            size: wit::Size { width: grid.width, height: grid.height },
            transform: to_affine(grid.transform),
        })
    }

    fn transfer_bytes(&mut self, raster: Resource<SharedRaster>, window: wit::Window) -> Result<u64> {
        Ok(self.table.get(&raster)?.transfer_bytes(window.into()))
    }

    fn scan(
        &mut self,
        raster: Resource<SharedRaster>,
        bands: Vec<u32>,
        windows: Vec<wit::Window>,
    ) -> Answer<Resource<Scan>> {
        let windows: Vec<_> = windows.into_iter().map(Window::from).collect();
        let cells: f64 = windows.iter().map(|window| window.cells() as f64 * bands.len() as f64).sum();
        self.check_reading(cells)?;
        if self.open_scans == MAX_OPEN_SCANS {
            bail!("limit_exceeded", "At most {MAX_OPEN_SCANS} scans can be open at once. Finish one first.");
        }
        let scan = Scan::start(self.table.get(&raster)?, &bands, &windows, self.call.host.cores)?;
        self.open_scans += 1;
        Ok(self.table.push(scan)?)
    }

    released_on_drop!(SharedRaster);
}

impl wit::HostBand for Guest {
    getter!(dtype(band: Band) -> Result<String> = band.dtype().to_owned());
    getter!(nodata(band: Band) -> Result<Option<f64>> = band.nodata());
    getter!(masks(band: Band) -> Result<Vec<String>> = band.masks());
    getter!(description(band: Band) -> Result<Option<String>> = band.description());
    getter!(unit(band: Band) -> Result<Option<String>> = band.unit());
    getter!(scale(band: Band) -> Result<f64> = band.scale());
    getter!(offset(band: Band) -> Result<f64> = band.offset());
    getter!(color_interpretation(band: Band) -> Result<String> = band.color_interpretation());
    getter!(colors(band: Band) -> Result<Vec<(u8, u8, u8, u8)>> = band.colors());

    fn class_names(&mut self, band: Resource<Band>) -> Result<Vec<wit::ClassName>> {
        let names = self.table.get(&band)?.class_names();
        Ok(names.into_iter().map(|(value, name)| wit::ClassName { value, name }).collect())
    }

    getter!(tags(band: Band) -> Result<Vec<Setting>> = to_settings(band.tags()));

    fn block_size(&mut self, band: Resource<Band>) -> Result<wit::Size> {
        let (width, height) = self.table.get(&band)?.block_size();
        Ok(wit::Size { width, height })
    }

    getter!(block_depth(band: Band) -> Result<u32> = band.block_depth());
    getter!(valid_range(band: Band) -> Result<Option<(f64, f64)>> = band.valid_range().map(Into::into));
    getter!(overview_factors(band: Band) -> Result<Vec<u32>> = band.overview_factors());
    getter!(is_remote(band: Band) -> Result<bool> = band.is_remote());

    fn read(&mut self, band: Resource<Band>, window: wit::Window) -> Answer<wit::Tile> {
        self.control.check()?;
        Ok(to_tile(self.table.get(&band)?.read(window.into())?))
    }

    fn read_reduced(&mut self, band: Resource<Band>, window: wit::Window, size: wit::Size) -> Answer<wit::Tile> {
        self.control.check()?;
        Ok(to_tile(self.table.get(&band)?.read_reduced(window.into(), size.width, size.height)?))
    }

    fn prefetch(&mut self, band: Resource<Band>, windows: Vec<wit::Window>) -> Answer<()> {
        self.control.check()?;
        let windows = Vec::from_iter(windows.into_iter().take(MAX_PREFETCHED).map(Window::from));
        Ok(self.table.get(&band)?.prefetch(&windows, self.call.host.cores)?)
    }

    released_on_drop!(Band);
}

impl wit::HostTileStream for Guest {
    fn next(&mut self, scan: Resource<Scan>) -> Answer<Option<Vec<wit::Tile>>> {
        self.control.check()?;
        let tiles = self.table.get_mut(&scan)?.next_tiles()?;
        Ok(tiles.map(|tiles| tiles.into_iter().map(to_tile).collect()))
    }

    fn drop(&mut self, scan: Resource<Scan>) -> Result<()> {
        self.open_scans -= 1;
        self.table.delete(scan)?;
        Ok(())
    }
}

fn to_settings(pairs: Vec<(String, String)>) -> Vec<Setting> {
    pairs.into_iter().map(|(name, value)| Setting { name, value }).collect()
}

fn to_tile(Tile { window, values, valid }: Tile) -> wit::Tile {
    wit::Tile { window: window.into(), values: values.into(), valid }
}
