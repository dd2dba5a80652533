//! Strings, errors and progress across GDAL's C API.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::sync::Mutex;

use gdal::cpl::CslStringList;
use gdal_sys::{CPLErr, CPLErrorNum};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result, bail, clip};

use super::{NOWHERE, Point};

const MAX_COMPLAINTS: usize = 8;

pub fn c_string(text: impl AsRef<str>) -> Result<CString> {
    CString::new(text.as_ref()).map_err(|_| Error::invalid_argument("A text holds a NUL character. Remove it."))
}

pub fn c_list<S: AsRef<str>>(items: impl IntoIterator<Item = S>) -> Result<CslStringList> {
    let mut list = CslStringList::new();
    for item in items {
        c_string(&item)?;
        list.add_string(item.as_ref()).map_err(Error::internal)?;
    }
    Ok(list)
}

/// None for a null or empty string.
///
/// # Safety
/// `pointer` is null or a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise, and not null.
    let found = (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) })?;
    (!found.is_empty()).then(|| found.to_string_lossy().into_owned())
}

/// # Safety
/// `list` is null or a null-terminated array of C strings.
pub unsafe fn texts(list: *const *mut c_char) -> Vec<String> {
    if list.is_null() {
        return Vec::new();
    }
    // SAFETY: reading stops at the terminator that the caller promises.
    unsafe {
        let items = (0..).map(|index| *list.add(index)).take_while(|item| !item.is_null());
        items.map(|item| text(item).unwrap_or_default()).collect()
    }
}

/// # Safety
/// As for [`texts`], and the list is the caller's to free.
pub unsafe fn take_texts(list: *mut *mut c_char) -> Vec<String> {
    // SAFETY: the caller's promise; the list is copied before it is freed.
    unsafe {
        let copy = texts(list);
        gdal_sys::CSLDestroy(list);
        copy
    }
}

/// One metadata domain of a dataset or band.
pub fn metadata(object: &impl gdal::Metadata, domain: &str) -> Vec<(String, String)> {
    let entries = object.metadata_domain(domain).unwrap_or_default();
    let pairs = entries.iter().filter_map(|entry| entry.split_once('='));
    pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Whether each of a file's blocks holds one band, and not all.
pub fn are_bands_apart(dataset: &gdal::Dataset) -> bool {
    gdal::Metadata::metadata_item(dataset, "INTERLEAVE", "IMAGE_STRUCTURE").as_deref() == Some("BAND")
}

/// Runs one of GDAL's in-place transformations, which take a count, x, y, z and success flags.
pub fn transform_points(
    points: &[Point],
    transform: impl FnOnce(c_int, *mut f64, *mut f64, *mut f64, *mut c_int),
) -> Result<Vec<Point>> {
    const MAX_POINTS: usize = 1 << 21;
    if points.len() > MAX_POINTS {
        bail!("limit_exceeded", "At most {MAX_POINTS} points can be transformed at once. Send fewer.");
    }
    let is_finite = |point: &Point| point.iter().all(|value| value.is_finite());
    let (mut x, mut y): (Vec<f64>, Vec<f64>) =
        points.iter().map(|p| if is_finite(p) { (p[0], p[1]) } else { (0.0, 0.0) }).unzip();
    let (mut z, mut succeeded) = (vec![0.0; x.len()], vec![0; x.len()]);
    if !points.is_empty() {
        listen(|| transform(x.len() as c_int, x.as_mut_ptr(), y.as_mut_ptr(), z.as_mut_ptr(), succeeded.as_mut_ptr()));
    }
    let result =
        |i: usize| Some([x[i], y[i]]).filter(|moved| succeeded[i] != 0 && is_finite(moved) && is_finite(&points[i]));
    Ok((0..points.len()).map(|i| result(i).unwrap_or(NOWHERE)).collect())
}

/// What GDAL said during one operation. Many drivers report damage here and return as if all were well.
#[derive(Default)]
pub struct Complaints {
    pub failures: Vec<String>,
    pub warnings: Vec<String>,
    /// PROJ reports as failures the dead ends that GDAL then finds a way round.
    from_proj: Vec<String>,
}

impl Complaints {
    /// The first failure, which is the cause; later ones are its echoes.
    pub fn cause(&self) -> String {
        let first = self.failures.first().or(self.from_proj.first()).or(self.warnings.first());
        first.map_or("GDAL gave no reason", |text| text.trim_end_matches(['.', ' ', '\n'])).to_owned()
    }
}

/// Runs `work` and collects GDAL's messages from this thread.
pub fn listen<T>(work: impl FnOnce() -> T) -> (T, Complaints) {
    struct Listening;
    impl Drop for Listening {
        fn drop(&mut self) {
            // SAFETY: pops the handler that was pushed just before this guard was made.
            unsafe { gdal_sys::CPLPopErrorHandler() };
        }
    }
    // GDAL passes on what its worker threads said, hence the lock.
    let complaints = Mutex::new(Complaints::default());
    // SAFETY: the guard pops the handler before `complaints` goes, on a panic too.
    unsafe { gdal_sys::CPLPushErrorHandlerEx(Some(collect), (&raw const complaints).cast_mut().cast()) };
    let listening = Listening;
    let value = work();
    drop(listening);
    (value, std::mem::take(&mut *complaints.locked()))
}

unsafe extern "C" fn collect(class: CPLErr::Type, _number: CPLErrorNum, message: *const c_char) {
    // SAFETY: `listen` set the user data to its live `Mutex`, and GDAL passes a C string.
    let (complaints, message) =
        unsafe { (&*gdal_sys::CPLGetErrorHandlerUserData().cast::<Mutex<Complaints>>(), text(message)) };
    let mut complaints = complaints.locked();
    let message = message.unwrap_or_default().replace('\n', " ");
    let list = match class {
        CPLErr::CE_Failure if message.starts_with("PROJ: ") => &mut complaints.from_proj,
        CPLErr::CE_Warning => &mut complaints.warnings,
        CPLErr::CE_Failure | CPLErr::CE_Fatal => &mut complaints.failures,
        _ => return,
    };
    let message = clip(&super::reach::redact(&message), 400);
    if list.len() < MAX_COMPLAINTS && !list.contains(&message) {
        list.push(message);
    }
}

/// Is told the fraction that is done, from any thread, and says whether GDAL is to go on.
pub trait Progress: Fn(f64) -> bool + Sync {}

impl<F: Fn(f64) -> bool + Sync> Progress for F {}

/// The callback and its data. `goes_on` must outlive the operation that is given these.
pub fn progress<P: Progress>(goes_on: &P) -> (gdal_sys::GDALProgressFunc, *mut c_void) {
    unsafe extern "C" fn report<P: Progress>(fraction: f64, _message: *const c_char, goes_on: *mut c_void) -> c_int {
        // SAFETY: the pointer is the live function below, which any thread may share.
        let goes_on = unsafe { &*goes_on.cast::<P>() };
        goes_on(fraction).into()
    }
    (Some(report::<P>), std::ptr::from_ref(goes_on).cast_mut().cast())
}

/// A file in GDAL's own file systems, such as a member of an archive.
pub struct VirtualFile(*mut gdal_sys::VSILFILE);

impl VirtualFile {
    pub fn open(name: &str) -> Option<Self> {
        // SAFETY: both are C strings.
        let handle = unsafe { gdal_sys::VSIFOpenL(c_string(name).ok()?.as_ptr(), c"rb".as_ptr()) };
        (!handle.is_null()).then(|| Self(handle))
    }
}

impl std::io::Read for VirtualFile {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        // SAFETY: the file is open, and no more is read than the buffer holds.
        Ok(unsafe { gdal_sys::VSIFReadL(buffer.as_mut_ptr().cast(), 1, buffer.len(), self.0) })
    }
}

impl Drop for VirtualFile {
    fn drop(&mut self) {
        // SAFETY: the file is ours, and this is its last use.
        unsafe { gdal_sys::VSIFCloseL(self.0) };
    }
}

/// As GDAL reads an option.
pub fn is_true(value: &str) -> bool {
    !["NO", "FALSE", "OFF", "0"].iter().any(|no| value.eq_ignore_ascii_case(no))
}
