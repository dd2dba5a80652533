//! Attributes as Arrow arrays: reading one value of any type, and building an array from values.

mod builder;
mod conversion;
pub(crate) mod moments;
mod nested;

pub use builder::Builder;
pub(crate) use conversion::{converted, restored};
pub(crate) use nested::{dtype_of, leaves, member};

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayRef};
use arrow_schema::DataType;
use rusqlite::types::{ToSqlOutput, ValueRef};
use serde_json::Value;

/// One value. Dates and times are ISO 8601 text, and lists and maps are JSON text.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar<'a> {
    Null,
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
}

impl<'a> Scalar<'a> {
    pub fn of_json(value: &'a Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(flag) => Self::Bool(*flag),
            Value::Number(number) => {
                number.as_i64().map_or_else(|| Self::Real(number.as_f64().unwrap_or(f64::NAN)), Self::Integer)
            }
            Value::String(text) => Self::Text(text.into()),
            other => Self::Text(other.to_string().into()),
        }
    }

    /// Bytes are hexadecimal, and a real that is not finite is text.
    pub fn into_json(self) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Bool(flag) => flag.into(),
            Self::Integer(whole) => whole.into(),
            Self::Real(real) if real.is_finite() => real.into(),
            other => other.into_text().into(),
        }
    }

    /// For a format that can hold it only as text.
    pub fn into_text(self) -> Option<Cow<'a, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Text(text) => text,
            Self::Bytes(bytes) => hex::encode_upper(bytes).into(),
            Self::Real(real) if !real.is_finite() => real.to_string().to_lowercase().into(),
            other => other.into_json().to_string().into(),
        })
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn as_real(&self) -> Option<f64> {
        match *self {
            Self::Integer(whole) => Some(whole as f64),
            Self::Real(real) => Some(real),
            _ => None,
        }
    }

    /// With the shortest digits for a float32, not those of the float64 that it widens to.
    pub fn of_float32(real: f32) -> Self {
        Self::Real(real.to_string().parse().unwrap_or(f64::NAN))
    }

    /// One beyond 64 bits keeps its digits as text.
    fn of_wide(whole: i128) -> Self {
        i64::try_from(whole).map_or_else(|_| Self::Text(whole.to_string().into()), Self::Integer)
    }

    fn of_decimal(digits: String, scale: i8) -> Self {
        match scale {
            1.. => Self::Real(digits.parse().unwrap_or(f64::NAN)),
            _ => digits.parse().map_or_else(|_| Self::Text(digits.into()), Self::Integer),
        }
    }

    pub fn at(array: &'a dyn Array, row: usize) -> Self {
        macro_rules! value {
            ($type:ty) => {
                array.as_primitive::<$type>().value(row)
            };
        }
        if array.is_null(row) {
            return Self::Null;
        }
        match array.data_type() {
            DataType::Int64 => Self::Integer(value!(Int64Type)),
            DataType::Float64 => Self::Real(value!(Float64Type)),
            DataType::Utf8 => Self::Text(array.as_string::<i32>().value(row).into()),
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Bool(array.as_boolean().value(row)),
            DataType::Int8 => Self::Integer(value!(Int8Type).into()),
            DataType::Int16 => Self::Integer(value!(Int16Type).into()),
            DataType::Int32 => Self::Integer(value!(Int32Type).into()),
            DataType::UInt8 => Self::Integer(value!(UInt8Type).into()),
            DataType::UInt16 => Self::Integer(value!(UInt16Type).into()),
            DataType::UInt32 => Self::Integer(value!(UInt32Type).into()),
            DataType::UInt64 => Self::of_wide(value!(UInt64Type).into()),
            DataType::Float16 => Self::Real(value!(Float16Type).into()),
            DataType::Float32 => Self::of_float32(value!(Float32Type)),
            DataType::Decimal32(_, scale) => {
                Self::of_decimal(array.as_primitive::<Decimal32Type>().value_as_string(row), *scale)
            }
            DataType::Decimal64(_, scale) => {
                Self::of_decimal(array.as_primitive::<Decimal64Type>().value_as_string(row), *scale)
            }
            DataType::Decimal128(_, scale) => {
                Self::of_decimal(array.as_primitive::<Decimal128Type>().value_as_string(row), *scale)
            }
            DataType::Decimal256(_, scale) => {
                Self::of_decimal(array.as_primitive::<Decimal256Type>().value_as_string(row), *scale)
            }
            DataType::LargeUtf8 => Self::Text(array.as_string::<i64>().value(row).into()),
            DataType::Utf8View => Self::Text(array.as_string_view().value(row).into()),
            DataType::Binary => Self::Bytes(array.as_binary::<i32>().value(row)),
            DataType::LargeBinary => Self::Bytes(array.as_binary::<i64>().value(row)),
            DataType::BinaryView => Self::Bytes(array.as_binary_view().value(row)),
            DataType::FixedSizeBinary(_) => Self::Bytes(array.as_fixed_size_binary().value(row)),
            DataType::Dictionary(..) => {
                let coded = array.as_any_dictionary();
                Self::at(coded.keys(), row).as_real().map_or(Self::Null, |key| Self::at(coded.values(), key as usize))
            }
            other if other.is_temporal() => Self::Text(moments::text_at(array, row).into()),
            _ => Self::Text(nested::json_at(array, row).to_string().into()),
        }
    }
}

/// The values of one field.
#[derive(Clone)]
pub struct Column {
    pub(crate) array: ArrayRef,
    pub dtype: &'static str,
}

impl Column {
    pub fn at(&self, row: usize) -> Scalar<'_> {
        Scalar::at(&*self.array, row)
    }

    pub fn scalars(&self) -> impl ExactSizeIterator<Item = Scalar<'_>> {
        (0..self.array.len()).map(|row| self.at(row))
    }

    /// All the digits of a decimal that a real cannot hold.
    pub fn long_decimal(&self, row: usize) -> Option<String> {
        let digits = match self.array.data_type() {
            _ if self.array.is_null(row) => return None,
            DataType::Decimal64(16.., 1..) => self.array.as_primitive::<Decimal64Type>().value_as_string(row),
            DataType::Decimal128(16.., 1..) => self.array.as_primitive::<Decimal128Type>().value_as_string(row),
            DataType::Decimal256(16.., 1..) => self.array.as_primitive::<Decimal256Type>().value_as_string(row),
            _ => return None,
        };
        (digits.parse::<f64>().ok()?.to_string() != digits.trim_end_matches('0').trim_end_matches('.'))
            .then_some(digits)
    }

    pub fn first_long_decimal(&self) -> Option<String> {
        let may_have_one = matches!(
            self.array.data_type(),
            DataType::Decimal64(..) | DataType::Decimal128(..) | DataType::Decimal256(..)
        );
        (0..self.array.len()).take_while(|_| may_have_one).find_map(|row| self.long_decimal(row))
    }

    /// The first number whose whole part its type cannot hold, so that it would pass for its neighbours.
    pub fn too_large(&self) -> Option<String> {
        let may_have_one = !matches!(self.array.data_type(), DataType::Int64 | DataType::Float64)
            && self.array.data_type().is_numeric()
            && self.array.data_type().primitive_width() >= Some(8);
        (0..self.array.len()).take_while(|_| may_have_one).find_map(|row| match self.at(row) {
            Scalar::Text(digits) => Some(digits.into_owned()),
            Scalar::Real(real) if real.abs() >= 1e15 => self.long_decimal(row),
            _ => None,
        })
    }

    pub fn json(&self, row: usize) -> Value {
        match self.at(row) {
            Scalar::Real(_) if let Some(digits) = self.long_decimal(row) => digits.into(),
            Scalar::Text(text) if self.dtype == "list" => text.parse().unwrap_or_else(|_| text.into()),
            other => other.into_json(),
        }
    }
}

impl<'a> From<&'a Scalar<'_>> for ValueRef<'a> {
    fn from(value: &'a Scalar) -> Self {
        match value {
            Scalar::Null => Self::Null,
            Scalar::Bool(flag) => Self::Integer((*flag).into()),
            Scalar::Integer(whole) => Self::Integer(*whole),
            Scalar::Real(real) => Self::Real(*real),
            Scalar::Text(text) => Self::Text(text.as_bytes()),
            Scalar::Bytes(bytes) => Self::Blob(bytes),
        }
    }
}

impl rusqlite::ToSql for Scalar<'_> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(ToSqlOutput::Borrowed(self.into()))
    }
}
