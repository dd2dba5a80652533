//! Making and reading test data with GDAL directly, not through the server.

use std::path::Path;

use gdal::raster::{Buffer, GdalType};
use gdal::spatial_ref::SpatialRef;
use gdal::vector::Geometry;
use gdal::{Dataset, DriverManager};

use super::{Space, Value, json, succeed};

/// A GeoTIFF to be made.
#[derive(Clone, Copy)]
pub struct Grid {
    pub size: (usize, usize),
    pub crs: &'static str,
    /// In GDAL's order.
    pub transform: [f64; 6],
    pub nodata: Option<f64>,
}

impl Grid {
    pub fn new(size: (usize, usize), crs: &'static str, (west, north): (f64, f64), cell: f64) -> Self {
        Self { size, crs, transform: [west, cell, 0.0, north, 0.0, -cell], nodata: None }
    }

    /// 10 m cells on the central meridian of UTM zone 33N.
    pub fn utm(width: usize, height: usize) -> Self {
        Self::new((width, height), "EPSG:32633", (500_000.0, 5_000_000.0), 10.0)
    }

    pub fn nodata(self, value: f64) -> Self {
        Self { nodata: Some(value), ..self }
    }

    /// `value` takes a column and a row. The file is whole once the result is dropped.
    pub fn write<T: GdalType + Copy>(self, space: &Space, name: &str, value: impl Fn(usize, usize) -> T) -> Dataset {
        let (width, height) = self.size;
        let mut dataset = DriverManager::get_driver_by_name("GTiff")
            .unwrap()
            .create_with_band_type::<T, _>(space.path(name), width, height, 1)
            .unwrap();
        dataset.set_geo_transform(&self.transform).unwrap();
        if !self.crs.is_empty() {
            dataset.set_spatial_ref(&SpatialRef::from_definition(self.crs).unwrap()).unwrap();
        }
        let mut band = dataset.rasterband(1).unwrap();
        if self.nodata.is_some() {
            band.set_no_data_value(self.nodata).unwrap();
        }
        let cells = (0..width * height).map(|index| value(index % width, index / width)).collect();
        band.write((0, 0), self.size, &mut Buffer::new(self.size, cells)).unwrap();
        dataset
    }
}

/// One band, with none where GDAL's mask hides the cell or it is NaN.
pub struct Cells(pub Vec<Option<f64>>);

impl Cells {
    pub fn read(path: impl AsRef<Path>, band: usize) -> Self {
        let dataset = Dataset::open(path).unwrap();
        let band = dataset.rasterband(band).unwrap();
        let (values, mask) =
            (band.read_band_as::<f64>().unwrap(), band.open_mask_band().unwrap().read_band_as::<u8>().unwrap());
        Self(
            values
                .data()
                .iter()
                .zip(mask.data())
                .map(|(value, shown)| Some(*value).filter(|value| *shown != 0 && !value.is_nan()))
                .collect(),
        )
    }

    pub fn valid(&self) -> Vec<f64> {
        self.0.iter().flatten().copied().collect()
    }

    pub fn hidden(&self) -> usize {
        self.0.iter().filter(|cell| cell.is_none()).count()
    }

    pub fn distinct(&self) -> Vec<f64> {
        let mut values = self.valid();
        values.sort_by(f64::total_cmp);
        values.dedup();
        values
    }

    pub fn differences_from(&self, other: &Self) -> usize {
        assert_eq!(self.0.len(), other.0.len());
        self.0.iter().zip(&other.0).filter(|(a, b)| a != b).count()
    }
}

/// GeoJSON in the CRS with this EPSG code. Each feature's `row` is its index.
pub fn feature_collection(epsg: u32, geometries: &[Value]) -> String {
    let features: Value = (0..)
        .zip(geometries)
        .map(|(row, geometry)| json!({"type": "Feature", "properties": {"row": row}, "geometry": geometry}))
        .collect();
    json!({"type": "FeatureCollection", "crs": {"type": "name", "properties": {"name": format!("EPSG:{epsg}")}}, "features": features}).to_string()
}

/// GeoJSON of geometries in well-known text, each with its attributes. An empty text is no geometry.
pub fn layer_of(epsg: u32, features: &[(impl AsRef<str>, Value)]) -> String {
    let feature = |(text, properties): &(_, Value)| {
        let shape = Some(AsRef::<str>::as_ref(text))
            .filter(|text| !text.is_empty())
            .map(|text| Geometry::from_wkt(text).unwrap().json().unwrap());
        json!({"type": "Feature", "properties": properties, "geometry": shape.map(|json| json.parse::<Value>().unwrap())})
    };
    let crs = json!({"type": "name", "properties": {"name": format!("EPSG:{epsg}")}});
    json!({"type": "FeatureCollection", "crs": crs, "features": features.iter().map(feature).collect::<Value>()})
        .to_string()
}

/// West, south, east and north in metres from (500000, 5000000), as well-known text.
pub fn rectangle(edges: [impl Into<f64>; 4]) -> String {
    let [west, south, east, north] = edges.map(Into::into);
    let corners = [(west, south), (east, south), (east, north), (west, north), (west, south)];
    format!(
        "POLYGON(({}))",
        corners.map(|(x, y): (f64, f64)| format!("{} {}", 500_000.0 + x, 5_000_000.0 + y)).join(",")
    )
}

/// A file's attributes as ogr2ogr reads them.
pub fn ogr_rows(space: &Space, source: &str) -> Value {
    ogr_features(space, source).into_iter().map(|mut feature| feature["properties"].take()).collect()
}

/// A file's features as ogr2ogr reads them. `source` is a file name, then perhaps a layer's.
pub fn ogr_features(space: &Space, source: &str) -> Vec<Value> {
    // Through Arrow, later versions drop time zones, and let features without a geometry pass a spatial filter.
    let command = format!("ogr2ogr --config OGR2OGR_USE_ARROW_API NO -f GeoJSON /vsistdout/ {source}");
    let collection: Value = serde_json::from_str(&space.run(&command)).unwrap();
    collection["features"].as_array().unwrap().clone()
}

pub fn square(west: f64, south: f64, side: f64) -> Value {
    let (east, north) = (west + side, south + side);
    json!({"type": "Polygon", "coordinates": [[[west, south], [east, south], [east, north], [west, north], [west, south]]]})
}

/// 10 x 10 squares of 100 m from (500000, 5000000) in UTM zone 33N, row by row from the south.
pub fn squares() -> String {
    let at = |index: u32| {
        square(500_000.0 + f64::from(index % 10) * 100.0, 5_000_000.0 + f64::from(index / 10) * 100.0, 100.0)
    };
    feature_collection(32633, &(0..100).map(at).collect::<Vec<_>>())
}

/// Gives a new raster's first band a scale and an offset.
pub fn scaled(dataset: Dataset, scale: f64, offset: f64) {
    let mut band = dataset.rasterband(1).unwrap();
    band.set_scale(scale).and_then(|()| band.set_offset(offset)).unwrap();
}

/// Gives a new raster's first band a name and a unit.
pub fn labelled(dataset: Dataset, name: &str, unit: &str) {
    let mut band = dataset.rasterband(1).unwrap();
    gdal::Metadata::set_description(&mut band, name).unwrap();
    gdal::Metadata::set_metadata_item(&mut band, "units", unit, "").unwrap();
}

/// The manual's rule for the width of a kernel, as options of `gdalwarp`, worked out from what `gdaltransform` says.
pub fn scale_options(space: &Space, source: &str, target: &str) -> Option<String> {
    let size = |name: &str| [0, 1].map(|axis| space.gdalinfo(name)["size"][axis].as_f64().unwrap());
    let ([width, height], within) = (size(target), size(source));
    let places = (0..25).map(|n| [width * (f64::from(n % 5) + 0.5) / 5.0, height * (f64::from(n / 5) + 0.5) / 5.0]);
    space.write(
        "../outside/places",
        String::from_iter(places.map(|[x, y]| format!("{x} {y}\n{} {y}\n{x} {}\n", x + 1.0, y + 1.0))),
    );
    let mut command = std::process::Command::new("gdaltransform");
    command.args(["-i", "-output_xy", source, target]).current_dir(space.path(""));
    let said = succeed(command.stdin(std::fs::File::open(space.outside("places")).unwrap()));
    let cells = Vec::from_iter(
        said.lines().map(|line| [0, 1].map(|axis| line.split(' ').nth(axis).unwrap().parse().unwrap_or(f64::NAN))),
    );
    let option = |axis: usize| {
        let inside = cells.chunks(3).filter(|steps| (0..2).all(|axis| (0.0..=within[axis]).contains(&steps[0][axis])));
        let mut spans =
            Vec::from_iter(inside.map(|at| (at[1][axis] - at[0][axis]).hypot(at[2][axis] - at[0][axis]).max(1.0)));
        spans.sort_by(|a, b| b.total_cmp(a));
        let span = Some(*spans.get(spans.len() / 2)?).filter(|_| spans[0] < 1.25 * spans[spans.len() - 1])?;
        let is_whole = span <= 1.0 / 0.95 || (span - span.round()).abs() < 0.05;
        let scale = if is_whole { (1.0 / span.round()).to_string() } else { format!("{:.2e}", 1.0 / span) };
        Some(format!(" -wo {}SCALE={scale}", ["X", "Y"][axis]))
    };
    Some(option(0)? + &option(1)?)
}

/// gdalwarp's cells on the grid, and with the type and nodata value, of `result`.
pub fn gdalwarp(space: &Space, source: &str, result: &Value) -> Cells {
    // Warping into a blank twin gives the very same grid; an extent and a size would round it.
    std::fs::copy(result["output"]["path"].as_str().unwrap(), space.path("peer.tif")).unwrap();
    let method = result["resampling"].as_str().unwrap().replace("nearest", "near").replace('_', "");
    let blank = if result["nodata"].is_null() { "0" } else { "NO_DATA" };
    let has_kernel = ["bilinear", "cubic", "cubicspline", "lanczos"].contains(&method.as_str());
    let scale = has_kernel.then(|| scale_options(space, source, "peer.tif")).flatten().unwrap_or_default();
    space.run(&format!(
        "gdalwarp -q -ovr NONE -r {method}{scale} -wo INIT_DEST={blank} -wo SKIP_NOSOURCE=NO {source} peer.tif"
    ));
    Cells::read(space.path("peer.tif"), 1)
}
