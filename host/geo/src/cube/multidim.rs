//! GDAL's multidimensional API: the arrays of a NetCDF, Zarr or HDF5 file, with their attributes.

use std::ptr::{null, null_mut};

use gdal::Dataset;
use gdal_sys::GDALExtendedDataTypeClass::{GEDTC_NUMERIC, GEDTC_STRING};
use gdal_sys::*;

use super::{Cell, Tags};
use crate::cells::Dtype;
use crate::ffi::{self, Complaints};

/// One of an array's dimensions.
#[derive(Clone, PartialEq)]
pub struct Axis {
    pub path: String,
    pub size: usize,
}

impl Axis {
    pub fn name(&self) -> &str {
        last_part(&self.path)
    }
}

pub struct Array {
    handle: GDALMDArrayH,
    /// With its groups, and without the leading slash.
    pub path: String,
    pub axes: Vec<Axis>,
    /// None for text and records.
    pub dtype: Option<Dtype>,
    pub is_text: bool,
    pub attributes: Tags,
}

// SAFETY: an array belongs to no thread, and keeps its file open by itself.
unsafe impl Send for Array {}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The file's own attributes, and the arrays of all its groups.
pub fn contents(dataset: &Dataset) -> (Tags, Vec<Array>) {
    // SAFETY: the dataset is open, a group that is not null is released once, and the list of names is ours to free.
    let read = || unsafe {
        let root = Some(GDALDatasetGetRootGroup(dataset.c_dataset())).filter(|root| !root.is_null())?;
        let open = |path: &String| {
            let handle = GDALGroupOpenMDArrayFromFullname(root, ffi::c_string(path).ok()?.as_ptr(), null_mut());
            (!handle.is_null()).then(|| Array::own(handle, path))
        };
        // Otherwise a grid mapping or a coordinate of one value is left out.
        let show_all = ffi::c_list(["SHOW_ALL=YES"]).ok()?;
        let paths = ffi::take_texts(GDALGroupGetMDArrayFullNamesRecursive(root, null_mut(), show_all.as_ptr()));
        let found = (
            attributes(|count| GDALGroupGetAttributes(root, count, null_mut())),
            paths.iter().filter_map(open).collect(),
        );
        GDALGroupRelease(root);
        Some(found)
    };
    ffi::listen(read).0.unwrap_or_default()
}

/// As GDAL spells them, with several values in braces. A real keeps its point, which tells it from an integer.
///
/// # Safety
/// `list` gives null or attributes that are the caller's to release, and their count.
unsafe fn attributes(list: impl FnOnce(*mut usize) -> *mut GDALAttributeH) -> Tags {
    let mut count = 0;
    let handles = list(&mut count);
    // SAFETY: the caller's promise. Each type and list of values is released once, after its last use.
    unsafe {
        let read = |attribute: GDALAttributeH| {
            let (class, dtype) = kind_of(GDALAttributeGetDataType(attribute));
            let name = ffi::text(GDALAttributeGetName(attribute))?;
            // Every digit of these counts, since they are multiplied.
            let is_factor = ["scale_factor", "add_offset"].contains(&name.as_str());
            let values = match dtype {
                Some(dtype) => {
                    let mut count = 0;
                    let numbers = GDALAttributeReadAsDoubleArray(attribute, &mut count);
                    let spell = |index| match *numbers.add(index) {
                        number if dtype.name == "float32" && !is_factor => format!("{:?}", number as f32),
                        number if dtype.is_float() => format!("{number:?}"),
                        number => number.to_string(),
                    };
                    let texts = (0..if numbers.is_null() { 0 } else { count }).map(spell).collect();
                    VSIFree(numbers.cast());
                    texts
                }
                None if class == GEDTC_STRING => ffi::take_texts(GDALAttributeReadAsStringArray(attribute)),
                None => return None,
            };
            let text = if let [only] = &values[..] { only.clone() } else { format!("{{{}}}", values.join(",")) };
            Some((name, text))
        };
        let found = (0..count).filter_map(|index| read(*handles.add(index))).collect();
        GDALReleaseAttributes(handles, count);
        Tags(found)
    }
}

/// # Safety
/// `handle` is live, and the caller's to release.
unsafe fn kind_of(handle: GDALExtendedDataTypeH) -> (GDALExtendedDataTypeClass::Type, Option<Dtype>) {
    // SAFETY: the caller's promise.
    unsafe {
        let (class, code) = (GDALExtendedDataTypeGetClass(handle), GDALExtendedDataTypeGetNumericDataType(handle));
        GDALExtendedDataTypeRelease(handle);
        (class, Dtype::of(code).filter(|dtype| class == GEDTC_NUMERIC && !dtype.is_complex()))
    }
}

impl Array {
    /// # Safety
    /// `handle` is live, and the caller's to release.
    unsafe fn own(handle: GDALMDArrayH, path: &str) -> Self {
        // SAFETY: the caller's promise. GDAL gives as many dimensions as it says, and they are released once.
        unsafe {
            let mut count = 0;
            let dimensions = GDALMDArrayGetDimensions(handle, &mut count);
            let axis = |index| Axis {
                path: ffi::text(GDALDimensionGetFullName(*dimensions.add(index))).unwrap_or_default(),
                size: GDALDimensionGetSize(*dimensions.add(index)) as usize,
            };
            let axes = (0..count).map(axis).collect();
            GDALReleaseDimensions(dimensions, count);
            let (class, dtype) = kind_of(GDALMDArrayGetDataType(handle));
            let show_all = ffi::c_list(["SHOW_ALL=YES"]).unwrap_or_default();
            let mut attributes = attributes(|count| GDALMDArrayGetAttributes(handle, count, show_all.as_ptr()));
            // Some drivers take these out of the attributes.
            attributes.or_insert("units", ffi::text(GDALMDArrayGetUnit(handle)));
            for (name, ask) in [
                ("scale_factor", GDALMDArrayGetScale as unsafe extern "C" fn(_, _) -> _),
                ("add_offset", GDALMDArrayGetOffset),
            ] {
                let mut is_set = 0;
                let number: f64 = ask(handle, &raw mut is_set);
                attributes.or_insert(name, (is_set != 0).then(|| format!("{number:?}")));
            }
            let path = path.trim_start_matches('/').to_owned();
            Self { handle, path, axes, dtype, is_text: class == GEDTC_STRING, attributes }
        }
    }

    pub fn name(&self) -> &str {
        last_part(&self.path)
    }

    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.attributes.get(name)
    }

    pub fn len(&self) -> usize {
        self.axes.iter().fold(1, |count, axis| count.saturating_mul(axis.size))
    }

    /// The type that the values are meant in. Classic NetCDF has no unsigned types, and says so in an attribute.
    pub fn meant_dtype(&self) -> Option<Dtype> {
        let stored = self.dtype?;
        let meant = match self.attribute("_Unsigned").map(str::to_lowercase).as_deref() {
            Some("true") => Dtype::named(&format!("u{}", stored.name)),
            Some("false") => stored.name.strip_prefix('u').and_then(Dtype::named),
            _ => None,
        };
        meant.or(self.dtype)
    }

    /// What the format itself fills unwritten cells with.
    pub fn fill_value(&self) -> Option<f64> {
        let mut is_set = 0;
        // SAFETY: the array is live.
        let (value, _) = ffi::listen(|| unsafe { GDALMDArrayGetNoDataValueAsDouble(self.handle, &mut is_set) });
        (is_set != 0).then_some(value)
    }

    /// None where it is stored in one run.
    pub fn chunk(&self) -> Option<Vec<usize>> {
        let mut count = 0;
        // SAFETY: the array is live. GDAL gives as many sizes as it says, and they are ours to free.
        let sides: Vec<usize> = unsafe {
            let sides = GDALMDArrayGetBlockSize(self.handle, &mut count);
            let copy = (0..count).map(|index| *sides.add(index) as usize).collect();
            VSIFree(sides.cast());
            copy
        };
        (sides.len() == self.axes.len() && !sides.contains(&0)).then_some(sides)
    }

    /// The CRS that the driver finds by a convention of its own, as well-known text.
    pub fn driver_crs(&self) -> Option<String> {
        // SAFETY: the array is live, and a reference that is not null is ours to release.
        let read = || unsafe {
            let reference = Some(GDALMDArrayGetSpatialRef(self.handle)).filter(|found| !found.is_null())?;
            let wkt = crate::crs::export(reference).ok();
            OSRRelease(reference);
            wkt
        };
        ffi::listen(read).0
    }

    /// A box of stored values, with the last dimension running fastest. It has a start and a count for each dimension.
    pub fn read<T: Cell>(&self, start: &[usize], count: &[usize]) -> Result<Vec<T>, Complaints> {
        let (stored, meant) = self.dtype.zip(self.meant_dtype()).ok_or_else(Complaints::default)?;
        let length = count.iter().product();
        let mut cells = vec![T::default(); length];
        // SAFETY: each buffer holds `length` values of the type that is read into it, and GDAL checks the box.
        unsafe {
            if stored.code == T::gdal_ordinal() {
                self.read_into(start, count, GDALExtendedDataTypeCreate(stored.code), cells.as_mut_ptr().cast())?;
            } else {
                // GDAL would convert them one by one.
                let mut raw = vec![0u64; (length * stored.bytes as usize).div_ceil(8)];
                self.read_into(start, count, GDALExtendedDataTypeCreate(stored.code), raw.as_mut_ptr().cast())?;
                let (from, to) = (raw.as_ptr().cast(), cells.as_mut_ptr().cast());
                GDALCopyWords64(
                    from,
                    meant.code,
                    meant.bytes as i32,
                    to,
                    T::gdal_ordinal(),
                    size_of::<T>() as i32,
                    length as _,
                );
            }
        }
        Ok(cells)
    }

    pub fn read_whole(&self) -> Result<Vec<f64>, Complaints> {
        self.read(&vec![0; self.axes.len()], &self.sizes())
    }

    pub fn read_texts(&self) -> Result<Vec<String>, Complaints> {
        let mut texts = vec![null_mut::<std::ffi::c_char>(); self.len()];
        // SAFETY: the buffer holds a pointer for each value. GDAL sets each to null or to a C string that is ours to free.
        unsafe {
            let kind = GDALExtendedDataTypeCreateString(0);
            self.read_into(&vec![0; self.axes.len()], &self.sizes(), kind, texts.as_mut_ptr().cast())?;
            let take = |pointer: *mut std::ffi::c_char| {
                let text = ffi::text(pointer).unwrap_or_default();
                VSIFree(pointer.cast());
                text
            };
            Ok(texts.into_iter().map(take).collect())
        }
    }

    pub fn sizes(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.size).collect()
    }

    /// # Safety
    /// `kind` is the caller's to release, and `buffer` has room for the box in that type.
    unsafe fn read_into(
        &self,
        start: &[usize],
        count: &[usize],
        kind: GDALExtendedDataTypeH,
        buffer: *mut std::ffi::c_void,
    ) -> Result<(), Complaints> {
        assert_eq!([start.len(), count.len()], [self.axes.len(); 2], "a box has every dimension");
        let start = Vec::from_iter(start.iter().map(|index| *index as u64));
        // SAFETY: the caller's promise, and both lists have an entry for each dimension.
        let (is_read, complaints) = ffi::listen(|| unsafe {
            let is_read = count.contains(&0)
                || GDALMDArrayRead(
                    self.handle,
                    start.as_ptr().cast(),
                    count.as_ptr(),
                    null(),
                    null(),
                    kind,
                    buffer,
                    null(),
                    0,
                ) != 0;
            GDALExtendedDataTypeRelease(kind);
            is_read
        });
        if is_read && complaints.failures.is_empty() { Ok(()) } else { Err(complaints) }
    }
}

impl Drop for Array {
    fn drop(&mut self) {
        // SAFETY: the array is ours, and this is its last use.
        unsafe { GDALMDArrayRelease(self.handle) };
    }
}
