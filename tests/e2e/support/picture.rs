//! What `render` showed, decoded by GDAL.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Server, Value};

pub struct Picture {
    pub result: Value,
    pub size: (usize, usize),
    bands: Vec<Vec<u8>>,
}

impl Server {
    #[track_caller]
    pub fn render(&mut self, arguments: Value) -> Picture {
        let (reply, file) = (self.call("render", &arguments), tempfile::NamedTempFile::new().unwrap());
        let data = reply.0["content"][1]["data"].as_str().unwrap_or_default().to_owned();
        let result = reply.ok();
        std::fs::write(file.path(), BASE64_STANDARD.decode(data).unwrap()).unwrap();
        let image = gdal::Dataset::open(file.path()).unwrap();
        let bands =
            image.rasterbands().map(|band| band.unwrap().read_band_as::<u8>().unwrap().data().to_vec()).collect();
        Picture { result, size: image.raster_size(), bands }
    }
}

impl Picture {
    /// As #rrggbb, or `clear`.
    pub fn pixel(&self, x: usize, y: usize) -> String {
        match Vec::from_iter(self.bands.iter().map(|band| band[y * self.size.0 + x]))[..] {
            [_, _, _, 0] => "clear".to_owned(),
            [red, green, blue, ..] => format!("#{red:02x}{green:02x}{blue:02x}"),
            _ => panic!("not in colour"),
        }
    }

    /// At a place in the map's CRS, or on a chart's axes.
    pub fn color_at(&self, x: f64, y: f64) -> String {
        let [west, south, east, north] = [0, 1, 2, 3].map(|edge| self.result["bounds"][edge].as_f64().unwrap());
        let [left, top, width, height] =
            ["x", "y", "width", "height"].map(|name| self.result["frame"][name].as_f64().unwrap());
        self.pixel(
            (left + (x - west) / (east - west) * width) as usize,
            (top + (north - y) / (north - south) * height) as usize,
        )
    }
}
