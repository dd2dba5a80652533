//! GDAL's default file system, replaced by one that goes through the cap-std roots.
//!
//! It reads in the workspaces and in GDAL's data folder, and writes only in staging and the scratch folder.
//! Callbacks arrive on any thread. GDAL passes them valid C strings and buffers, and uses a file from one thread at a time.

use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_long, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::null_mut;

use cap_std::fs::{MetadataExt, OpenOptions};
use gdal_sys::{VSIFilesystemPluginCallbacksStruct as Callbacks, VSIStatBufL};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Result};
use geowarrant_workspace::{CheckedPath, STATE_FOLDER, Stage};

use super::buffered_file::BufferedFile;
use crate::ffi;
use crate::reach::{REMOTE_PREFIX, file_system};

/// These end in memory or in the default file system. Every other prefix is refused.
const KEPT_PREFIXES: &[&str] = &["/vsimem/", "/vsizip/", "/vsigzip/", "/vsitar/", "/vsisubfile/"];

pub fn has_write_failure(stage: &Stage) -> bool {
    let failures = file_system().write_failures.locked();
    !failures.is_empty() && failures.contains_key(&stage.folder().absolute())
}

pub fn take_write_failure(stage: &Stage) -> Option<io::Error> {
    file_system().write_failures.locked().remove(&stage.folder().absolute())
}

pub fn install() -> Result<()> {
    // SAFETY: the list is ours to free.
    let mut refused = unsafe { ffi::take_texts(gdal_sys::VSIGetFileSystemsPrefixes()) };
    refused.retain(|prefix| !KEPT_PREFIXES.contains(&prefix.as_str()));
    // GDAL leaves this one out of its list.
    refused.push("/vsicurl?".to_owned());
    for prefix in refused {
        install_handler(&prefix, |callbacks| {
            callbacks.open = Some(refuse_open);
            callbacks.stat = Some(refuse_stat);
        })?;
    }
    install_handler("", fill_callbacks)?;
    install_handler(REMOTE_PREFIX, |callbacks| {
        fill_callbacks(callbacks);
        callbacks.read_multi_range = Some(read_many);
    })
}

fn fill_callbacks(callbacks: &mut Callbacks) {
    callbacks.stat = Some(stat);
    callbacks.read_dir = Some(read_dir);
    callbacks.unlink = Some(unlink);
    callbacks.rename = Some(rename);
    callbacks.mkdir = Some(mkdir);
    callbacks.rmdir = Some(rmdir);
    callbacks.open = Some(open);
    callbacks.tell = Some(tell);
    callbacks.seek = Some(seek);
    callbacks.read = Some(read);
    callbacks.eof = Some(eof);
    callbacks.write = Some(write);
    callbacks.flush = Some(flush);
    callbacks.truncate = Some(truncate);
    callbacks.close = Some(close);
}

fn install_handler(prefix: &str, fill: impl FnOnce(&mut Callbacks)) -> Result<()> {
    // GDAL may keep the pointer, so the prefix is never freed.
    let c_prefix = ffi::c_string(prefix)?.into_raw();
    // SAFETY: GDAL allocates the zeroed struct at its own size, and copies it when installing.
    let status = unsafe {
        let callbacks = gdal_sys::VSIAllocFilesystemPluginCallbacksStruct();
        fill(&mut *callbacks);
        let status = gdal_sys::VSIInstallPluginHandler(c_prefix, callbacks);
        gdal_sys::VSIFreeFilesystemPluginCallbacksStruct(callbacks);
        status
    };
    if status == 0 { Ok(()) } else { Err(Error::internal(format!("GDAL refused a file system for {prefix:?}"))) }
}

/// # Safety
/// `name` is a C string.
unsafe fn locate(name: *const c_char, writing: bool) -> Option<CheckedPath> {
    // SAFETY: the caller's promise.
    let path = Path::new(OsStr::from_bytes(unsafe { CStr::from_ptr(name) }.to_bytes()));
    // A virtual raster has no name, and that is not the workspace's folder, which a driver might open as a dataset.
    path.components().next()?;
    file_system().remote.fetch_chunk(path);
    // GDAL asks for dozens of sidecars at each open, and this turns most away with one system call.
    if !writing
        && path.is_absolute()
        && path.symlink_metadata().is_err_and(|cause| cause.kind() == io::ErrorKind::NotFound)
    {
        return None;
    }
    let roots = file_system();
    let in_workspace = roots.workspace.locate(path).filter(|found| !writing || Stage::containing(found).is_some());
    if in_workspace.is_some() || path.is_relative() {
        return in_workspace;
    }
    roots.scratch.locate(path).or_else(|| roots.gdal_data.as_ref().filter(|_| !writing)?.locate(path))
}

fn status<T>(outcome: Option<T>) -> c_int {
    if outcome.is_some() { 0 } else { -1 }
}

extern "C" fn refuse_open(_: *mut c_void, _: *const c_char, _: *const c_char) -> *mut c_void {
    null_mut()
}

extern "C" fn refuse_stat(_: *mut c_void, _: *const c_char, _: *mut VSIStatBufL, _: c_int) -> c_int {
    -1
}

unsafe extern "C" fn stat(_: *mut c_void, name: *const c_char, target: *mut VSIStatBufL, _: c_int) -> c_int {
    // SAFETY: `name` is a C string.
    let found = unsafe { locate(name, false) }.filter(|path| !is_pending_log(path));
    let found = found.and_then(|path| Some((path.metadata().ok()?, file_system().remote.ranged(&path))));
    status(found.map(|(found, remote)| {
        let target = target.cast::<libc::stat>();
        // SAFETY: on 64-bit Unix `VSIStatBufL` is `struct stat`, for which zeros are valid.
        unsafe {
            target.write_bytes(0, 1);
            (*target).st_mode = found.mode() as _;
            (*target).st_size = remote.map_or(found.len(), |remote| remote.size) as _;
            (*target).st_mtime = found.mtime();
        }
    }))
}

/// SQLite reads it by itself. If GDAL saw it, it would reopen the GeoPackage for writing as it closes it, and fold the log in.
fn is_pending_log(path: &CheckedPath) -> bool {
    path.extension().ends_with("-wal") && path.size() > Some(0) && !path.relative().starts_with(STATE_FOLDER)
}

unsafe extern "C" fn read_dir(_: *mut c_void, name: *const c_char, limit: c_int) -> *mut *mut c_char {
    // One more than the limit tells GDAL that the list is incomplete.
    let limit = if limit > 0 { limit as usize + 1 } else { usize::MAX };
    // SAFETY: `name` is a C string.
    let Some(names) = unsafe { locate(name, false) }.and_then(|folder| names_in(&folder, limit)) else {
        return null_mut();
    };
    // SAFETY: the array has room for every name and a terminating null; GDAL frees all with the same allocator.
    unsafe {
        let list = gdal_sys::CPLCalloc(names.len() + 1, size_of::<*mut c_char>()).cast::<*mut c_char>();
        for (index, name) in names.iter().enumerate() {
            *list.add(index) = gdal_sys::CPLStrdup(name.as_ptr());
        }
        list
    }
}

/// GDAL lists a file's folder at each open, and throws a full list away. So a folder known to fill it is not read again.
fn names_in(folder: &CheckedPath, limit: usize) -> Option<Vec<CString>> {
    let version = (folder.stamp()?, limit);
    if file_system().crowded.get(&version).is_some() {
        return None;
    }
    let entries = folder.root().dir().read_dir(folder.relative()).ok()?;
    let names = entries.flatten().filter_map(|entry| ffi::c_string(entry.file_name().to_str()?).ok());
    let names: Vec<_> = [c".".into(), c"..".into()].into_iter().chain(names).take(limit).collect();
    if names.len() == limit {
        file_system().crowded.insert(version, ());
    }
    Some(names)
}

unsafe extern "C" fn unlink(_: *mut c_void, name: *const c_char) -> c_int {
    // SAFETY: `name` is a C string.
    status(unsafe { locate(name, true) }.and_then(|path| path.root().dir().remove_file(path.relative()).ok()))
}

unsafe extern "C" fn rename(_: *mut c_void, from: *const c_char, to: *const c_char) -> c_int {
    // SAFETY: both are C strings.
    let paths = unsafe { locate(from, true).zip(locate(to, true)) };
    status(paths.and_then(|(from, to)| from.root().dir().rename(from.relative(), to.root().dir(), to.relative()).ok()))
}

unsafe extern "C" fn mkdir(_: *mut c_void, name: *const c_char, _mode: c_long) -> c_int {
    // SAFETY: `name` is a C string.
    status(unsafe { locate(name, true) }.and_then(|path| path.root().dir().create_dir(path.relative()).ok()))
}

unsafe extern "C" fn rmdir(_: *mut c_void, name: *const c_char) -> c_int {
    // SAFETY: `name` is a C string.
    status(unsafe { locate(name, true) }.and_then(|path| path.root().dir().remove_dir(path.relative()).ok()))
}

struct OpenFile {
    file: BufferedFile,
    path: CheckedPath,
    appending: bool,
}

fn note_write<T>(path: &CheckedPath, outcome: io::Result<T>) -> Option<T> {
    let note = |cause| {
        Some(file_system().write_failures.locked().entry(Stage::containing(path)?.absolute()).or_insert(cause).kind())
    };
    outcome.map_err(note).ok()
}

unsafe extern "C" fn open(_: *mut c_void, name: *const c_char, mode: *const c_char) -> *mut c_void {
    // SAFETY: `mode` is a C string.
    let has = |flag| unsafe { CStr::from_ptr(mode) }.to_bytes().contains(&flag);
    let (creating, appending) = (has(b'w') || has(b'a'), has(b'a'));
    let writing = creating || has(b'+');
    // SAFETY: `name` is a C string.
    let Some(path) = (unsafe { locate(name, writing) }) else { return null_mut() };
    let file = if writing {
        let mut options = OpenOptions::new();
        options.read(true).write(true).create(creating).truncate(has(b'w'));
        let opened = path.root().dir().open_with(path.relative(), &options).map(|file| file.into_std());
        if creating { note_write(&path, opened) } else { opened.ok() }
    } else {
        path.open().ok()
    };
    let boxed = file.map(|file| {
        let mut file = BufferedFile::new(file);
        file.remote = file_system().remote.ranged(&path);
        // GDAL keeps its temporary files beside the output.
        file.is_lasting = writing && Stage::will_commit(&path) && path.extension() != "tmp";
        Box::new(OpenFile { file, path, appending })
    });
    boxed.map_or(null_mut(), |boxed| Box::into_raw(boxed).cast())
}

/// # Safety
/// `handle` came from `open` and is not closed.
unsafe fn opened<'a>(handle: *mut c_void) -> &'a mut OpenFile {
    // SAFETY: the caller's promise.
    unsafe { &mut *handle.cast() }
}

unsafe extern "C" fn tell(handle: *mut c_void) -> u64 {
    // SAFETY: GDAL passes an open handle.
    unsafe { opened(handle) }.file.position
}

unsafe extern "C" fn seek(handle: *mut c_void, offset: u64, whence: c_int) -> c_int {
    // SAFETY: GDAL passes an open handle.
    let OpenFile { file, path, .. } = unsafe { opened(handle) };
    let base = match whence {
        libc::SEEK_CUR => Some(file.position),
        libc::SEEK_END => note_write(path, file.size()),
        _ => Some(0),
    };
    file.at_end = false;
    let position = base.map(|base| base.wrapping_add(offset)).filter(|position| i64::try_from(*position).is_ok());
    status(position.map(|position| file.position = position))
}

unsafe extern "C" fn read(handle: *mut c_void, buffer: *mut c_void, size: usize, count: usize) -> usize {
    let Some(length @ 1..) = size.checked_mul(count) else { return 0 };
    // SAFETY: GDAL passes an open handle and a buffer of that length, which is only written to.
    let (open, target) = unsafe { (opened(handle), std::slice::from_raw_parts_mut(buffer.cast(), length)) };
    note_write(&open.path, open.file.read(target)).unwrap_or(0) / size
}

unsafe extern "C" fn read_many(
    handle: *mut c_void,
    count: c_int,
    buffers: *mut *mut c_void,
    positions: *const u64,
    lengths: *const usize,
) -> c_int {
    // SAFETY: GDAL passes an open handle and `count` of each, and the buffers have those lengths and do not overlap.
    let (open, mut targets) = unsafe {
        let target = |index| {
            (
                *positions.add(index),
                std::slice::from_raw_parts_mut((*buffers.add(index)).cast::<u8>(), *lengths.add(index)),
            )
        };
        (
            opened(handle),
            Vec::from_iter((0..count.max(0) as usize).filter(|index| *lengths.add(*index) > 0).map(target)),
        )
    };
    if let Some(remote) = &open.file.remote {
        return status(remote.read_many(&mut targets).ok());
    }
    let resume = open.file.position;
    let is_whole = targets.iter_mut().all(|(position, target)| {
        open.file.position = *position;
        open.file.read(target).is_ok_and(|count| count == target.len())
    });
    open.file.position = resume;
    status(is_whole.then_some(()))
}

unsafe extern "C" fn eof(handle: *mut c_void) -> c_int {
    // SAFETY: GDAL passes an open handle.
    unsafe { opened(handle) }.file.at_end.into()
}

unsafe extern "C" fn write(handle: *mut c_void, buffer: *const c_void, size: usize, count: usize) -> usize {
    let Some(length @ 1..) = size.checked_mul(count) else { return 0 };
    // SAFETY: GDAL passes an open handle and a buffer of that length.
    let (open, bytes) = unsafe { (opened(handle), std::slice::from_raw_parts(buffer.cast(), length)) };
    let mut written = || {
        if open.appending {
            open.file.position = open.file.size()?;
        }
        open.file.write(bytes)
    };
    let outcome = written();
    note_write(&open.path, outcome).map_or(0, |()| count)
}

unsafe extern "C" fn flush(handle: *mut c_void) -> c_int {
    // SAFETY: GDAL passes an open handle.
    let open = unsafe { opened(handle) };
    status(note_write(&open.path, open.file.flush()))
}

unsafe extern "C" fn truncate(handle: *mut c_void, size: u64) -> c_int {
    // SAFETY: GDAL passes an open handle.
    let open = unsafe { opened(handle) };
    status(note_write(&open.path, open.file.truncate(size)))
}

unsafe extern "C" fn close(handle: *mut c_void) -> c_int {
    // GDAL may close a second time, with null.
    if handle.is_null() {
        return 0;
    }
    // SAFETY: the handle came from `Box::into_raw` in `open`, and this is its last use.
    let mut open = unsafe { Box::from_raw(handle.cast::<OpenFile>()) };
    status(note_write(&open.path, open.file.flush()))
}
