//! Many small rasters, and a batch that reprojects them.

use super::{Grid, Server, Space, Value, json, noise, reason, with};

pub fn warp_tiles() -> Value {
    let arguments = json!({"output": "out/{stem}.tif", "dst_crs": "EPSG:32632", "resampling": "bilinear"});
    json!({"action": "batch", "tool": "raster_reproject", "inputs": "tiles/*.tif", "arguments": arguments})
}

pub fn justified_warp_of_tiles() -> Value {
    with(
        &warp_tiles(),
        json!({"justifications": [reason("crs_datum", "EPSG:32632"), reason("resampling", "bilinear")]}),
    )
}

/// A batch's state, and how many are done, failed, held and there are.
pub fn counts(status: &Value) -> Value {
    ["state", "done", "failed", "held", "total"].iter().map(|name| status[name].clone()).collect()
}

impl Server {
    pub fn batch_to_end(&mut self, job: &Value) -> Value {
        // Only so that a broken test ends.
        for _ in 0..20 {
            let status = self.call("jobs", &json!({"action": "status", "job_id": job["job_id"], "wait": 45})).ok();
            if status["state"] != "running" && status["state"] != "queued" {
                return status;
            }
        }
        panic!("the batch did not end");
    }
}

impl Space {
    /// Tile n holds values between n and n + 1.
    pub fn write_tiles(&self, count: usize) {
        std::fs::create_dir_all(self.path("tiles")).unwrap();
        for n in 0..count {
            let grid =
                Grid::new((24, 24), "EPSG:4326", (9.0 + (n % 40) as f64 / 40.0, 47.0 + (n / 40) as f64 / 40.0), 0.001);
            grid.nodata(-1.0)
                .write(self, &format!("tiles/t{n:04}.tif"), |column, row| (n as f64 + noise(column + n, row)) as f32);
        }
    }

    /// Against `gdalwarp`.
    #[track_caller]
    pub fn assert_tile_warped(&self, n: usize, output: &str) {
        let tile = format!("tiles/t{n:04}.tif");
        let scale = super::scale_options(self, &tile, output).unwrap();
        self.run(&format!(
            "gdalwarp -q -overwrite -t_srs EPSG:32632 -r bilinear{scale} {tile} ../outside/expected.tif"
        ));
        let read = |path| {
            let raster = gdal::Dataset::open(path).unwrap();
            (
                json!(raster.geo_transform().unwrap()),
                json!(raster.rasterband(1).unwrap().read_band_as::<f64>().unwrap().data()),
            )
        };
        let (ours, theirs) = (read(self.path(output)), read(self.outside("expected.tif")));
        super::assert_near(&ours.0, theirs.0, 1e-3);
        super::assert_near(&ours.1, theirs.1, 1e-3);
    }

    /// Each has one record and its own tile's values, and a sample equals `gdalwarp`'s.
    #[track_caller]
    pub fn assert_tiles_warped_once(&self, count: usize) {
        assert_eq!(self.files("out"), Vec::from_iter((0..count).map(|n| format!("out/t{n:04}.tif"))));
        assert_eq!((self.files(".preflight/provenance").len(), self.files(".preflight/staging").len()), (count, 0));
        for n in 0..count {
            let raster = gdal::Dataset::open(self.path(&format!("out/t{n:04}.tif"))).unwrap();
            let range = raster.rasterband(1).unwrap().compute_raster_min_max(false).unwrap();
            assert!(n as f64 <= range.min && range.min < range.max && range.max <= n as f64 + 1.0, "tile {n}");
        }
        (0..count).step_by(count.div_ceil(20)).for_each(|n| self.assert_tile_warped(n, &format!("out/t{n:04}.tif")));
    }
}
