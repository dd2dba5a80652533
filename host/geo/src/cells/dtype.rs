//! Cell types under NumPy's names.

use gdal_sys::GDALDataType::*;

#[derive(Clone, Copy, PartialEq)]
pub struct Dtype {
    pub name: &'static str,
    pub code: Type,
    pub bytes: u64,
}

const fn dtype(name: &'static str, code: Type, bytes: u64) -> Dtype {
    Dtype { name, code, bytes }
}

const ALL: &[Dtype] = &[
    dtype("uint8", GDT_Byte, 1),
    dtype("int8", GDT_Int8, 1),
    dtype("uint16", GDT_UInt16, 2),
    dtype("int16", GDT_Int16, 2),
    dtype("uint32", GDT_UInt32, 4),
    dtype("int32", GDT_Int32, 4),
    dtype("uint64", GDT_UInt64, 8),
    dtype("int64", GDT_Int64, 8),
    dtype("float16", GDT_Float16, 2),
    dtype("float32", GDT_Float32, 4),
    dtype("float64", GDT_Float64, 8),
    dtype("complex_int16", GDT_CInt16, 4),
    dtype("complex_int32", GDT_CInt32, 8),
    dtype("complex64", GDT_CFloat32, 8),
    dtype("complex128", GDT_CFloat64, 16),
];

impl Dtype {
    pub const UINT8: Self = dtype("uint8", GDT_Byte, 1);
    pub const FLOAT32: Self = dtype("float32", GDT_Float32, 4);
    pub const FLOAT64: Self = dtype("float64", GDT_Float64, 8);

    pub fn named(name: &str) -> Option<Self> {
        ALL.iter().copied().find(|dtype| dtype.name == name)
    }

    pub fn names() -> impl Iterator<Item = &'static str> {
        ALL.iter().map(|dtype| dtype.name)
    }

    pub fn of(code: Type) -> Option<Self> {
        ALL.iter().copied().find(|dtype| dtype.code == code)
    }

    /// The lowest and highest value of an integer type.
    pub fn ends(self) -> [f64; 2] {
        let count = 256f64.powi(self.bytes as i32);
        if self.name.starts_with("uint") { [0.0, count - 1.0] } else { [-count / 2.0, count / 2.0 - 1.0] }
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
        let [least, most] = self.limits();
        value.fract() == 0.0 && (least..=most).contains(&value)
    }

    /// The lowest and the highest value.
    pub fn limits(self) -> [f64; 2] {
        let span = 2f64.powi(8 * self.bytes as i32);
        let least = if self.name.starts_with('u') { 0.0 } else { -span / 2.0 };
        if self.is_float() {
            [f64::MIN, f64::MAX]
        } else {
            [least, (least + span - 1.0).min((least + span).next_down())]
        }
    }

    /// Files give values in decimal digits, which need not be the float32 that the cells hold.
    pub fn nearest(self, value: f64) -> f64 {
        if self.name == "float32" && self.can_hold(value) { f64::from(value as f32) } else { value }
    }
}
