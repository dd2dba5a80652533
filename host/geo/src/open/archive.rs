//! The datasets in a zip, tar or gzip file. The chosen one is unpacked into the scratch folder, and read there like any other.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{Error, Result, clip, err};
use geowarrant_workspace::{CheckedPath, Origin, Stamp, sidecars};
use tempfile::TempDir;

use super::listing::{Entry, Listing, MOST_ENTRIES};
use super::{Kind, damaged};
use crate::reach::scratch;

/// Anything may unpack to this much, and beyond it to so many times its size, up to the most.
const FREE_BYTES: u64 = 256 << 20;
const MOST_GROWTH: u64 = 100;
const MOST_BYTES: u64 = 8 << 30;

const RASTERS: &[&str] =
    &["tif", "tiff", "img", "asc", "hgt", "jp2", "dem", "bil", "bsq", "bip", "flt", "sdat", "rst", "dt0", "dt1", "dt2"];
const CUBES: &[&str] = &["nc", "nc4", "hdf", "h5", "he5", "grib", "grb", "grib2", "grb2", "zarr"];
const VECTORS: &[&str] = &[
    "shp",
    "gdb",
    "gpkg",
    "geojson",
    "geojsonl",
    "fgb",
    "gml",
    "kml",
    "kmz",
    "gpx",
    "tab",
    "mif",
    "parquet",
    "geoparquet",
    "dxf",
    "osm",
    "pbf",
];
/// These often only come along with a dataset, as previews and lists of codes do.
const LESSER_RASTERS: &[&str] = &["png", "jpg", "jpeg", "xyz", "grd", "gpkg"];
const LESSER_VECTORS: &[&str] = &["csv", "tsv", "xlsx", "xls", "ods", "xyz", "nc"];
/// These are datasets only where nothing else is.
const DOUBTFUL_VECTORS: &[&str] = &["json", "txt", "xml"];

pub fn is_packed(path: &CheckedPath) -> bool {
    ["zip", "tar", "gz", "tgz"].contains(&path.extension().as_str()) && path.is_file()
}

fn extension(name: &str) -> String {
    name.to_lowercase()
        .trim_end_matches(".gz")
        .rsplit_once('.')
        .map(|(_, extension)| extension.to_owned())
        .unwrap_or_default()
}

pub fn is_dataset_name(name: &str) -> bool {
    [RASTERS, CUBES, VECTORS, LESSER_RASTERS].concat().contains(&extension(name).as_str())
}

/// A copy in the scratch folder, which goes when the last of its readers does.
pub struct Unpacked {
    pub path: CheckedPath,
    _folder: TempDir,
}

impl Unpacked {
    /// `fill` is given the path of the file or folder that it is to make. Messages call that `shown`.
    pub fn make(name: &str, shown: String, fill: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", &cause))?;
        fill(&folder.path().join(name))?;
        let path = scratch()
            .locate(&folder.path().join(name))
            .ok_or_else(|| Error::internal("the temporary folder is not the scratch folder"))?;
        Ok(Self { path: path.standing_in_for(Origin::new(shown)), _folder: folder })
    }

    /// A dataset with its sidecars, which `mend` may then change.
    pub fn copy_of(path: &CheckedPath, mend: impl FnOnce(&Path) -> Result<()>) -> Result<Self> {
        Self::make(&path.file_name(), path.to_string(), |target| {
            for file in sidecars::existing(path) {
                let copied = file.open().and_then(|mut from| {
                    io::copy(&mut from, &mut File::create(target.with_file_name(file.file_name()))?)
                });
                copied.map_err(|cause| Error::io(&format!("make a copy of {path}"), &cause))?;
            }
            mend(target)
        })
    }
}

/// What has been unpacked lately, by its archive's version and its name there.
pub struct Unpackings(BoundedCache<(Stamp, String), Arc<Unpacked>>);

impl Unpackings {
    pub fn new() -> Self {
        Self(BoundedCache::new(8))
    }

    pub fn get(
        &self,
        packed: &CheckedPath,
        name: &str,
        unpack: impl FnOnce() -> Result<Unpacked>,
    ) -> Result<Arc<Unpacked>> {
        match packed.stamp().filter(|stamp| stamp.was_settled_by(SystemTime::now())) {
            Some(stamp) => self.0.get_or_insert_with(&(stamp, name.to_owned()), || unpack().map(Arc::new)),
            None => unpack().map(Arc::new),
        }
    }

    /// What a `.gz` holds. None for any other file.
    pub fn gunzip(&self, path: &CheckedPath) -> Result<Option<Arc<Unpacked>>> {
        let name = match path.extension().as_str() {
            "gz" if path.is_file() => path.stem(),
            "tgz" if path.is_file() => format!("{}.tar", path.stem()),
            _ => return Ok(None),
        };
        let fill = |target: &Path| {
            let (file, mut trailer) =
                (path.open().map_err(|cause| Error::io(&format!("read {path}"), &cause))?, [0; 4]);
            // It ends with its own size, though only that of its last part and within 32 bits.
            let _ = file.read_exact_at(&mut trailer, path.size().unwrap_or(0).saturating_sub(4));
            let possible = path.size().unwrap_or(0) * 1032;
            check_growth(path, Some(u32::from_le_bytes(trailer).into()).filter(|size| *size <= possible).unwrap_or(0))?;
            let stream = flate2::read::MultiGzDecoder::new(io::BufReader::new(file));
            check_growth(path, copy(stream, target, room(path), path)?)
        };
        self.get(path, "", || Unpacked::make(&name, path.to_string(), fill)).map(Some)
    }
}

fn room(packed: &CheckedPath) -> u64 {
    packed.size().unwrap_or(0).saturating_mul(MOST_GROWTH).clamp(FREE_BYTES, MOST_BYTES)
}

fn check_growth(packed: &CheckedPath, bytes: u64) -> Result<()> {
    let most = room(packed);
    (bytes <= most).then_some(()).ok_or_else(|| {
        err!("limit_exceeded", "{packed} unpacks to more than {} MiB, the limit for a file of its size. If it is sound, unpack it or save it as CSV with another program.", most >> 20)
    })
}

/// For a workbook or a KMZ, which its reader unpacks by itself.
pub fn check_zipped(path: &CheckedPath) -> Result<()> {
    check_growth(path, total_size(&Listing::of_zip(path).map(|zip| zip.entries()).unwrap_or_default()))
}

fn total_size<'a>(entries: impl IntoIterator<Item = &'a Entry>) -> u64 {
    entries.into_iter().fold(0, |sum, entry| sum.saturating_add(entry.size))
}

/// Stops one byte past `most`, and gives how many it copied.
fn copy(stream: impl Read, target: &Path, most: u64, packed: &CheckedPath) -> Result<u64> {
    let unwritten = |cause| Error::io(&format!("unpack {packed}"), &cause);
    let file = target
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| File::create(target))
        .map_err(unwritten)?;
    let mut writer = io::BufWriter::with_capacity(1 << 20, file);
    let copied = io::copy(&mut stream.take(most.saturating_add(1)), &mut writer)
        .and_then(|count| io::Write::flush(&mut writer).map(|()| count));
    copied.map_err(
        |cause| if cause.raw_os_error().is_some() { unwritten(cause) } else { damaged(packed, &cause.to_string()) },
    )
}

pub struct Archive {
    path: CheckedPath,
    listing: Listing,
    entries: Vec<Entry>,
}

impl Archive {
    /// None for a file that is no zip or tar.
    pub fn open(path: &CheckedPath) -> Result<Option<Self>> {
        let (kind, listing) = match path.extension().as_str() {
            "zip" | "kmz" if path.is_file() => ("zip", Listing::of_zip(path)),
            "tar" if path.is_file() => ("tar", Some(Listing::of_tar(path))),
            _ => return Ok(None),
        };
        let broken = || damaged(path, &format!("it is not a whole {kind} file"));
        let listing = listing.ok_or_else(broken)?;
        match listing.entries() {
            none if none.is_empty() => Err(broken()),
            many if many.len() > MOST_ENTRIES => Err(err!(
                "limit_exceeded",
                "{path} holds more than {MOST_ENTRIES} files. Unpack it with another program."
            )),
            entries => Ok(Some(Self { path: path.clone(), listing, entries })),
        }
    }

    /// A geodatabase or a Zarr store is a folder, and a store may be the archive itself.
    fn dataset_of<'a>(&self, entry: &'a str, is_a_store: bool) -> &'a str {
        let folders = entry.match_indices('/').map(|(end, _)| &entry[..end]);
        if is_a_store {
            ".zarr"
        } else {
            folders.into_iter().find(|folder| ["gdb", "zarr"].contains(&extension(folder).as_str())).unwrap_or(entry)
        }
    }

    /// The datasets of one kind: those that it is sent for, and those that come along.
    pub fn members(&self, kind: Kind) -> Result<[Vec<String>; 2]> {
        let is_a_store = self.entries.iter().any(|entry| [".zgroup", "zarr.json"].contains(&entry.name.as_str()));
        // macOS adds a "._" twin of every file.
        let names = self
            .entries
            .iter()
            .map(|entry| self.dataset_of(&entry.name, is_a_store))
            .filter(|name| !name.split('/').any(|part| part.starts_with("._")));
        let names = BTreeSet::from_iter(names);
        let among = |extensions: &[&str]| {
            Vec::from_iter(
                names.iter().filter(|name| extensions.contains(&extension(name).as_str())).map(|name| name.to_string()),
            )
        };
        let (rasters, vectors) = (
            [among(RASTERS), among(CUBES), among(LESSER_RASTERS)],
            [among(VECTORS), among(LESSER_VECTORS), among(DOUBTFUL_VECTORS)],
        );
        let has_rasters = rasters[..2].iter().any(|some| !some.is_empty());
        let ([first, second, third], has_other_kind) =
            if kind == Kind::Raster { (rasters, !vectors[..2].concat().is_empty()) } else { (vectors, has_rasters) };
        let tiers = match kind {
            Kind::Raster => [[first, second].concat(), third],
            _ if has_other_kind || !(first.is_empty() && second.is_empty()) => [first, second],
            _ => [third, Vec::new()],
        };
        match tiers {
            [first, second] if first.is_empty() && !second.is_empty() => Ok([second, first]),
            [first, _] if first.is_empty() && has_other_kind => Err(super::wrong_kind(&self.path, kind)),
            [first, _] if first.is_empty() => {
                let names = clip(&Vec::from_iter(names).join(", "), 300);
                Err(err!(
                    "unreadable_dataset",
                    "{} holds no dataset in a format that this server reads, only: {names}. Export one as GeoTIFF or GeoPackage.",
                    self.path
                ))
            }
            found => Ok(found),
        }
    }

    /// With its sidecars, or all that its folder holds.
    pub fn unpack(&self, member: &str, unpackings: &Unpackings) -> Result<Arc<Unpacked>> {
        let (folder, name) = member.split_at(member.rfind('/').map_or(0, |slash| slash + 1));
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem).to_lowercase();
        let (is_whole, own_name) = (member == ".zarr", format!("{}.zarr", self.path.stem().trim_end_matches(".zarr")));
        let place = |entry: &str| {
            let rest = entry.strip_prefix(folder)?;
            let is_sidecar =
                !rest.contains('/') && rest.to_lowercase().starts_with(&format!("{stem}.")) && !is_dataset_name(rest);
            let is_own =
                rest == name || is_sidecar || rest.strip_prefix(name).is_some_and(|inside| inside.starts_with('/'));
            if is_whole { Some(format!("{own_name}/{entry}")) } else { is_own.then(|| rest.to_owned()) }
        };
        let parts = Vec::from_iter(self.entries.iter().filter_map(|entry| Some((entry, place(&entry.name)?))));
        check_growth(&self.path, total_size(parts.iter().map(|(entry, _)| *entry)))?;
        let fill = |target: &Path| {
            parts.iter().try_for_each(|(entry, place)| {
                let copy_out =
                    |stream: &mut dyn Read| copy(stream, &target.with_file_name(place), entry.size, &self.path);
                let is_whole = self.listing.read(entry, copy_out).transpose()? == Some(entry.size);
                let cause = || damaged(&self.path, &format!("{} in it is cut short, or has a password", entry.name));
                is_whole.then_some(()).ok_or_else(cause)
            })
        };
        let shown = if is_whole { self.path.to_string() } else { format!("{}/{member}", self.path) };
        unpackings.get(&self.path, member, || Unpacked::make(if is_whole { &own_name } else { name }, shown, fill))
    }
}
