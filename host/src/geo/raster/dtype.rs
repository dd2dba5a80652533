//! Cell types under NumPy's names.

use gdal_sys::GDALDataType;

use crate::geo::ffi;

#[derive(Clone, Copy, PartialEq)]
pub struct Dtype {
    pub name: &'static str,
    gdal_name: &'static str,
    pub bytes: u64,
}

const fn dtype(name: &'static str, gdal_name: &'static str, bytes: u64) -> Dtype {
    Dtype { name, gdal_name, bytes }
}

pub const INT8: Dtype = dtype("int8", "Int8", 1);

const ALL: &[Dtype] = &[
    dtype("uint8", "Byte", 1),
    INT8,
    dtype("uint16", "UInt16", 2),
    dtype("int16", "Int16", 2),
    dtype("uint32", "UInt32", 4),
    dtype("int32", "Int32", 4),
    dtype("uint64", "UInt64", 8),
    dtype("int64", "Int64", 8),
    dtype("float16", "Float16", 2),
    dtype("float32", "Float32", 4),
    dtype("float64", "Float64", 8),
    dtype("complex_int16", "CInt16", 4),
    dtype("complex_int32", "CInt32", 8),
    dtype("complex64", "CFloat32", 8),
    dtype("complex128", "CFloat64", 16),
];

impl Dtype {
    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().copied().find(|dtype| dtype.name == name)
    }

    /// The names of those that this GDAL has.
    pub fn writable() -> impl Iterator<Item = &'static str> {
        ALL.iter().filter(|dtype| dtype.code().is_some()).map(|dtype| dtype.name)
    }

    pub fn of(code: GDALDataType::Type) -> Option<Self> {
        // SAFETY: GDAL returns null or a static string for any code.
        let name = unsafe { ffi::text(gdal_sys::GDALGetDataTypeName(code)) }?;
        ALL.iter().copied().find(|dtype| dtype.gdal_name == name)
    }

    /// None where this GDAL is too old for the type.
    pub fn code(self) -> Option<GDALDataType::Type> {
        let name = ffi::c_string(self.gdal_name).ok()?;
        // SAFETY: the name is a C string.
        Some(unsafe { gdal_sys::GDALGetDataTypeByName(name.as_ptr()) })
            .filter(|code| *code != GDALDataType::GDT_Unknown)
    }

    pub fn is_float(self) -> bool {
        self.name.starts_with("float")
    }

    pub fn is_complex(self) -> bool {
        self.name.starts_with("complex")
    }

    pub fn fits_f32(self) -> bool {
        self.bytes <= 2 || self.name == "float32"
    }

    pub fn can_hold(self, value: f64) -> bool {
        if self.is_float() {
            return self.bytes == 8 || !value.is_finite() || (value as f32).is_finite();
        }
        let span = 2f64.powi(8 * self.bytes as i32);
        let lowest = if self.name.starts_with('u') { 0.0 } else { -span / 2.0 };
        value.fract() == 0.0 && (lowest..lowest + span).contains(&value)
    }
}
