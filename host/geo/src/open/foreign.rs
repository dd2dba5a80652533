//! Formats that people bring and that we do not read, each named for what it is.

use std::io::Read;

use geowarrant_protocol::{Error, err};
use geowarrant_workspace::CheckedPath;

const AS_RASTER: &str = "Export it as GeoTIFF";
const AS_VECTOR: &str = "Export it as GeoPackage";
const UNPACK: &str = "Unpack it, or pack it as .zip, .tar or .gz";

/// Extensions, first bytes, what it is, and the remedy.
const FORMATS: &[(&[&str], &[u8], &str, &str)] = &[
    (&["las", "laz", "e57"], b"LASF", "a point cloud", "Grid it to a GeoTIFF, as with PDAL"),
    (&["ecw"], b"", "an ECW image", AS_RASTER),
    (&["sid"], b"msid", "a MrSID image", AS_RASTER),
    (&["ntf", "nitf"], b"NITF", "a NITF image", AS_RASTER),
    (&["pix"], b"PCIDSK", "a PCIDSK image", AS_RASTER),
    (&["kea", "ers", "mrf", "gxf", "zmap", "fits"], b"", "a raster in a format that is not enabled here", AS_RASTER),
    (&["bufr", "bfr"], b"BUFR", "a BUFR file of observations", "Export it as CSV, as with ecCodes"),
    (&["pdf"], b"%PDF", "a PDF document", "Export its map as GeoTIFF or GeoPackage"),
    (
        &["mbtiles", "pmtiles", "tpk", "tpkx", "vtpk", "mvt"],
        b"PMTiles",
        "a set of map tiles",
        "Export it as GeoTIFF or GeoPackage",
    ),
    (&["dwg"], b"AC10", "an AutoCAD drawing", "Save it as DXF"),
    (&["dgn"], b"", "a MicroStation drawing", "Save it as DXF"),
    (&["mdb", "accdb"], b"\0\x01\0\0Standard", "an Access database or personal geodatabase", AS_VECTOR),
    (&["e00"], b"", "an Arc/Info interchange file", AS_VECTOR),
    (&["000"], b"", "an S-57 nautical chart", AS_VECTOR),
    (&["o5m"], b"", "OpenStreetMap data in the o5m format", "Convert it to .osm.pbf"),
    (&["feather", "arrow"], b"ARROW1", "an Arrow table", "Save it as Parquet"),
    (
        &["rds", "rdata", "mat", "npy", "npz", "pkl", "dta", "sav"],
        b"",
        "data saved by a statistics program",
        "Export it as CSV, GeoPackage or GeoTIFF",
    ),
    (
        &["qgs", "qgz", "qlr", "aprx", "mxd", "lyr", "lyrx"],
        b"",
        "a map project, which only points to its data",
        "Name the files that it uses",
    ),
    (&["7z"], b"7z\xbc\xaf", "a 7-Zip archive", UNPACK),
    (&["rar"], b"Rar!", "a RAR archive", UNPACK),
    (&["bz2"], b"BZh", "compressed with bzip2", UNPACK),
    (&["xz"], b"\xfd7zXZ", "compressed with xz", UNPACK),
    (&["zst"], b"\x28\xb5\x2f\xfd", "compressed with Zstandard", UNPACK),
];

/// For a file that could not be opened.
pub fn refusal(path: &CheckedPath) -> Option<Error> {
    let (mut start, extension) = (Vec::new(), path.extension());
    path.open().ok()?.take(16).read_to_end(&mut start).ok()?;
    let by_start = FORMATS.iter().find(|(_, magic, ..)| !magic.is_empty() && start.starts_with(magic));
    let (.., what, remedy) =
        by_start.or_else(|| FORMATS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str())))?;
    Some(err!("unsupported_format", "{path} is {what}, which this server does not read. {remedy}."))
}
