//! One file of a workspace, and pages of them.

use geowarrant_kit::catalog;
use geowarrant_kit::prelude::*;
use geowarrant_kit::url::escaped;

/// Extension, kind and format. A file is opened only where its CRS is asked for.
const FORMATS: &[(&[&str], &str, &str)] = &[
    (&["tif", "tiff", "cog"], "raster", "GeoTIFF"),
    (&["vrt"], "raster", "VRT"),
    (&["img"], "raster", "Erdas Imagine"),
    (&["jp2"], "raster", "JPEG 2000"),
    (&["jpg", "jpeg"], "raster", "JPEG"),
    (&["png"], "raster", "PNG"),
    (&["webp"], "raster", "WebP"),
    (&["gif"], "raster", "GIF"),
    (&["bmp"], "raster", "BMP"),
    (&["nc", "nc4"], "raster", "NetCDF"),
    (&["hdf", "h5", "he5"], "raster", "HDF"),
    (&["grib", "grb", "grib2", "grb2"], "raster", "GRIB"),
    (&["zarr"], "raster", "Zarr"),
    (&["asc"], "raster", "ASCII grid"),
    (&["xyz"], "raster", "XYZ"),
    (&["bil", "bsq", "bip", "envi", "flt"], "raster", "Raw grid"),
    (&["hgt", "dem", "dt0", "dt1", "dt2"], "raster", "Elevation tile"),
    (&["sdat", "grd", "rst"], "raster", "GIS grid"),
    (&["gpkg"], "vector", "GeoPackage"),
    (&["shp"], "vector", "Shapefile"),
    (&["zip"], "vector", "Zip archive"),
    (&["tar", "tgz", "gz"], "vector", "Archive"),
    (&["osm", "pbf"], "vector", "OpenStreetMap"),
    (&["xls", "xlsb", "ods"], "vector", "Workbook"),
    (&["geojson", "json", "geojsonl", "geojsons", "topojson"], "vector", "GeoJSON"),
    (&["fgb"], "vector", "FlatGeobuf"),
    (&["kml", "kmz"], "vector", "KML"),
    (&["gml"], "vector", "GML"),
    (&["gpx"], "vector", "GPX"),
    (&["gdb"], "vector", "File geodatabase"),
    (&["parquet", "geoparquet"], "vector", "GeoParquet"),
    (&["csv", "tsv"], "vector", "CSV"),
    (&["xlsx", "xlsm"], "vector", "XLSX"),
    (&["tab", "mif"], "vector", "MapInfo"),
    (&["dxf"], "vector", "DXF"),
];

/// These must be parsed or unpacked whole to learn anything of them.
const WITHOUT_HEADER: &[&str] = &[
    "geojson", "json", "geojsonl", "geojsons", "topojson", "kml", "kmz", "gml", "gpx", "dxf", "mif", "csv", "tsv",
    "xlsx", "xlsm", "xls", "xlsb", "ods", "osm", "pbf", "xyz", "asc", "zip", "tar", "tgz", "gz",
];
const MOST_PARSED_BYTES: u64 = 4 << 20;

pub struct File {
    pub name: String,
    /// In lower case, without the dot.
    pub extension: String,
    /// `raster`, `vector` or `other`.
    pub kind: &'static str,
    pub format: Option<&'static str>,
}

impl File {
    /// In an order that a page can go on from, whatever has been added or removed since.
    pub fn all() -> Result<Vec<Self>> {
        let mut names = catalog::files(false)?;
        names.sort_by(|a, b| order(a).cmp(&order(b)));
        Ok(names.into_iter().map(Self::named).collect())
    }

    pub fn named(name: String) -> Self {
        let extension = name
            .rsplit('/')
            .next()
            .and_then(|last| last.rsplit_once('.'))
            .map(|(_, extension)| extension.to_lowercase())
            .unwrap_or_default();
        let known = FORMATS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str()));
        Self { name, extension, kind: known.map_or("other", |known| known.1), format: known.map(|known| known.2) }
    }

    /// Whether it opens in a time that does not grow with its size.
    pub fn opens_quickly(&self) -> bool {
        !WITHOUT_HEADER.contains(&self.extension.as_str()) || catalog::size(&self.name) <= Some(MOST_PARSED_BYTES)
    }

    /// Whether its extension leaves open what it holds.
    pub fn is_unclear(&self) -> bool {
        ["json", "zip", "tar", "tgz", "gz"].contains(&self.extension.as_str())
    }

    pub fn follows(&self, cursor: Option<&str>) -> bool {
        cursor.is_none_or(|cursor| order(&self.name) > order(cursor))
    }

    /// Its name within its own workspace.
    pub fn relative(&self) -> &str {
        self.name
            .strip_prefix("[workspace ")
            .and_then(|rest| rest.split_once("]/"))
            .map_or(&self.name, |(_, relative)| relative)
    }

    /// None if it has gone, or has come to lead outside.
    pub fn admit(&self) -> Option<Dataset> {
        catalog::admit(&self.name).ok().map(|()| Dataset::new(&self.name, self.kind).with("any_geometry", Some(true)))
    }

    pub fn entry(&self) -> Option<Value> {
        let dataset = self.admit()?;
        Some(json!({
            "uri": dataset.path().shown_as("uri"),
            "path": dataset.path(),
            "size": catalog::size(&self.name)?,
            "checksum": null,
            "driver": null,
            "meta": {},
            "kind": self.kind,
            "workspace": dataset.path().shown_as("workspace"),
        }))
    }

    /// Those of all its layers. One that cannot be read has none.
    pub fn crs_codes(&self) -> Vec<String> {
        let Some(dataset) = self.admit() else { return Vec::new() };
        let of_raster = || Raster::open(&dataset).and_then(|raster| raster.crs()).ok().map(Vec::from_iter);
        let of_layers = || {
            let vector = Vector::open(&dataset).ok()?;
            Some(
                vector
                    .layer_names()
                    .iter()
                    .filter_map(|name| vector.layer(Some(name)).ok()?.crs().ok()?)
                    .collect::<Vec<_>>(),
            )
        };
        let found = if self.kind == "raster" { of_raster().or_else(of_layers) } else { of_layers().or_else(of_raster) };
        let mut codes: Vec<String> = found.iter().flatten().map(Crs::short_text).collect();
        codes.sort();
        codes.dedup();
        codes
    }
}

/// The first workspace comes first.
fn order(name: &str) -> (bool, &str) {
    (name.starts_with("[workspace "), name)
}

/// `path` with these query parameters, leaving out the nulls.
pub fn uri(path: &str, parameters: &[(&str, Value)]) -> String {
    let pair = |(name, value): &(&str, Value)| format!("{name}={}", escaped(&plain(value)));
    format!(
        "catalog://workspace/{path}?{}",
        parameters.iter().filter(|(_, value)| !value.is_null()).map(pair).collect::<Vec<_>>().join("&")
    )
}
