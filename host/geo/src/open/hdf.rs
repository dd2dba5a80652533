//! HDF4, HDF5 and NetCDF-4 files can keep their values in any other file, which their libraries then open without asking GDAL.

use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::ptr::{null, null_mut};
use std::sync::LazyLock;

use geowarrant_workspace::CheckedPath;

use crate::{ffi, installation, reach};

const HDF4_SIGNATURE: &[u8] = b"\x0e\x03\x13\x01";
const HDF5_SIGNATURE: &[u8] = b"\x89HDF\r\n\x1a\n";

/// By the first bytes of a file, which may be a user's block in front of the signature.
pub fn is_hdf(start: &[u8]) -> bool {
    start.starts_with(HDF4_SIGNATURE) || is_hdf5(start)
}

pub fn is_hdf5(start: &[u8]) -> bool {
    offsets(start.len() as u64).any(|offset| start[offset as usize..].starts_with(HDF5_SIGNATURE))
}

/// Where HDF5 looks for its signature.
fn offsets(size: u64) -> impl Iterator<Item = u64> {
    [0].into_iter().chain((9..63).map(|power| 1 << power)).take_while(move |offset| *offset < size)
}

/// None for an HDF5 file that cannot be looked into.
pub fn reaches_elsewhere(path: &CheckedPath) -> Option<bool> {
    let (Ok(file), Some(stamp)) = (path.open(), path.stamp()) else { return Some(false) };
    if bytes_at::<4>(&file, 0).is_some_and(|start| start == HDF4_SIGNATURE) {
        return Some(has_external_element(&file).unwrap_or(false));
    } else if !offsets(path.size()?)
        .any(|offset| bytes_at::<8>(&file, offset).is_some_and(|found| found == HDF5_SIGNATURE))
    {
        return Some(false);
    }
    let name = ffi::c_string(path.absolute().to_string_lossy()).ok()?;
    reach::file_system()
        .hdf5_files
        .get_or_insert_with(&stamp, || Ok::<_, ()>(HDF5.as_ref().map(|library| library.reaches_elsewhere(&name))))
        .ok()?
}

fn bytes_at<const N: usize>(file: &File, offset: u64) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// Walks the blocks of data descriptors (HDF Specification and Developer's Guide, chapters 2 and 10).
fn has_external_element(file: &File) -> Option<bool> {
    const EXTERNAL: [u8; 2] = [0, 2];
    let (mut block, mut seen) = (4, std::collections::HashSet::new());
    while block != 0 && seen.insert(block) {
        let [count @ .., a, b, c, d] = bytes_at::<6>(file, block)?;
        for number in 0..u64::from(u16::from_be_bytes(count)) {
            let [tag, _, _, _, offset @ ..] = bytes_at::<8>(file, block + 6 + 12 * number)?;
            if tag & 0xC0 == 0x40 && bytes_at(file, u32::from_be_bytes(offset).into()) == Some(EXTERNAL) {
                return Some(true);
            }
        }
        block = u32::from_be_bytes([a, b, c, d]).into();
    }
    Some(false)
}

type Id = i64;
type Visitor = unsafe extern "C" fn(Id, *const c_char, *const c_int, *mut c_void) -> c_int;

/// The functions of the libhdf5 that GDAL's drivers use. Linking it would load it at every start.
struct Library {
    silence: unsafe extern "C" fn(Id, *const c_void, *mut c_void) -> c_int,
    open_file: unsafe extern "C" fn(*const c_char, c_uint, Id) -> Id,
    visit_links: unsafe extern "C" fn(Id, c_int, c_int, Visitor, *mut c_void) -> c_int,
    open_dataset: unsafe extern "C" fn(Id, *const c_char, Id) -> Id,
    creation_properties: unsafe extern "C" fn(Id) -> Id,
    external_count: unsafe extern "C" fn(Id) -> c_int,
    layout: unsafe extern "C" fn(Id) -> c_int,
    release: unsafe extern "C" fn(Id) -> c_int,
}

static HDF5: LazyLock<Option<Library>> = LazyLock::new(|| {
    let driver = format!("gdalplugins/gdal_netCDF.{}", std::env::consts::DLL_EXTENSION);
    let driver = ffi::c_string(installation::library_folder()?.join(driver).to_string_lossy()).ok()?;
    // SAFETY: the driver is GDAL's own, and is never unloaded. Each symbol is given the signature that HDF5 has had since 1.12.
    #[expect(clippy::missing_transmute_annotations, reason = "the fields give them")]
    unsafe {
        let handle = Some(libc::dlopen(driver.as_ptr(), libc::RTLD_LAZY)).filter(|handle| !handle.is_null());
        let find = |name: &CStr| {
            Some(libc::dlsym(handle.unwrap_or(libc::RTLD_DEFAULT), name.as_ptr())).filter(|found| !found.is_null())
        };
        let (ask, mut is_thread_safe): (unsafe extern "C" fn(*mut bool) -> c_int, _) =
            (std::mem::transmute(find(c"H5is_library_threadsafe")?), false);
        ask(&mut is_thread_safe);
        is_thread_safe.then_some(Library {
            silence: std::mem::transmute(find(c"H5Eset_auto2")?),
            open_file: std::mem::transmute(find(c"H5Fopen")?),
            visit_links: std::mem::transmute(find(c"H5Lvisit2")?),
            open_dataset: std::mem::transmute(find(c"H5Dopen2")?),
            creation_properties: std::mem::transmute(find(c"H5Dget_create_plist")?),
            external_count: std::mem::transmute(find(c"H5Pget_external_count")?),
            layout: std::mem::transmute(find(c"H5Pget_layout")?),
            release: std::mem::transmute(find(c"H5Idec_ref")?),
        })
    }
});

impl Library {
    /// By an external link, external storage or a virtual dataset. What does not open here opens for no driver either.
    fn reaches_elsewhere(&self, name: &CStr) -> bool {
        // SAFETY: the name is a C string, the visitor is given this library, and the file is released once.
        unsafe {
            (self.silence)(0, null(), null_mut());
            let file @ 0.. = (self.open_file)(name.as_ptr(), 0, 0) else { return false };
            let outcome = (self.visit_links)(file, 0, 0, Self::visit, std::ptr::from_ref(self).cast_mut().cast());
            (self.release)(file);
            outcome != 0
        }
    }

    /// 1 ends the visit. A link's record starts with its kind.
    unsafe extern "C" fn visit(group: Id, name: *const c_char, kind: *const c_int, library: *mut c_void) -> c_int {
        const HARD_LINK: c_int = 0;
        const SOFT_LINK: c_int = 1;
        const VIRTUAL_LAYOUT: c_int = 3;
        // SAFETY: HDF5 passes a live group, name and record, and the library that it was given. Each id is released once.
        unsafe {
            let library = &*library.cast::<Self>();
            if *kind != HARD_LINK {
                return (*kind != SOFT_LINK).into();
            }
            let dataset @ 0.. = (library.open_dataset)(group, name, 0) else { return 0 };
            let properties = (library.creation_properties)(dataset);
            let is_elsewhere =
                (library.external_count)(properties) != 0 || (library.layout)(properties) == VIRTUAL_LAYOUT;
            (library.release)(properties);
            (library.release)(dataset);
            is_elsewhere.into()
        }
    }
}
