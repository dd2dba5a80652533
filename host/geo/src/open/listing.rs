//! The files in a zip or a tar.

use std::cell::RefCell;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Component, Path};

use geowarrant_workspace::CheckedPath;
use zip::ZipArchive;

use crate::ffi;

pub const MOST_ENTRIES: usize = 200_000;

pub struct Entry {
    pub name: String,
    pub size: u64,
    index: usize,
}

pub enum Listing {
    /// GDAL searches a zip's whole list for each file, which takes a minute for a large Zarr store.
    Zip(RefCell<ZipArchive<BufReader<File>>>),
    /// By GDAL's name for it.
    Tar(String),
}

impl Listing {
    pub fn of_zip(path: &CheckedPath) -> Option<Self> {
        Some(Self::Zip(ZipArchive::new(BufReader::new(path.open().ok()?)).ok()?.into()))
    }

    pub fn of_tar(path: &CheckedPath) -> Self {
        Self::Tar(format!("/vsitar/{}", path.absolute().display()))
    }

    /// Up to one more than the most. Names that lead out of the archive are left out.
    pub fn entries(&self) -> Vec<Entry> {
        let mut entries = match self {
            Self::Zip(zip) => in_zip(&zip.borrow()),
            Self::Tar(name) => in_tar(name),
        };
        let is_inside = |part: Component| matches!(part, Component::Normal(_) | Component::CurDir);
        entries.retain(|entry| Path::new(&entry.name).components().all(is_inside));
        entries
    }

    /// None if the file cannot be opened, or GDAL fails in it.
    pub fn read<T>(&self, entry: &Entry, take: impl FnOnce(&mut dyn Read) -> T) -> Option<T> {
        match self {
            Self::Zip(zip) => zip.borrow_mut().by_index(entry.index).ok().map(|mut file| take(&mut file)),
            Self::Tar(name) => {
                let open = || ffi::VirtualFile::open(&format!("{name}/{}", entry.name));
                let (taken, complaints) = ffi::listen(|| open().map(|mut file| take(&mut file)));
                taken.filter(|_| complaints.failures.is_empty())
            }
        }
    }
}

fn in_zip(zip: &ZipArchive<BufReader<File>>) -> Vec<Entry> {
    let entry = |index| {
        let file = zip.by_index_data(index).ok().filter(|file| !file.is_dir())?;
        // Windows PowerShell writes backslashes.
        let name = file.name().ok()?.replace('\\', "/").trim_start_matches("./").to_owned();
        Some(Entry { name, size: file.size(), index })
    };
    (0..zip.len()).filter_map(entry).take(MOST_ENTRIES + 1).collect()
}

fn in_tar(archive: &str) -> Vec<Entry> {
    let Ok(name) = ffi::c_string(archive) else { return Vec::new() };
    // SAFETY: the name is a C string, each entry is copied before the next is asked for, and the listing is closed once.
    let list = || unsafe {
        let listing =
            Some(gdal_sys::VSIOpenDir(name.as_ptr(), -1, std::ptr::null())).filter(|listing| !listing.is_null())?;
        let next = || {
            gdal_sys::VSIGetNextDirEntry(listing)
                .as_ref()
                .map(|entry| (ffi::text(entry.pszName), entry.nMode, entry.nSize))
        };
        let is_file = |mode: i32| mode as libc::mode_t & libc::S_IFMT != libc::S_IFDIR;
        let files =
            std::iter::from_fn(next).filter_map(|(name, mode, size)| Some((name.filter(|_| is_file(mode))?, size)));
        let found = Vec::from_iter(files.take(MOST_ENTRIES + 1));
        gdal_sys::VSICloseDir(listing);
        Some(found)
    };
    ffi::listen(list)
        .0
        .into_iter()
        .flatten()
        .zip(0..)
        .map(|((name, size), index)| Entry { name, size, index })
        .collect()
}
