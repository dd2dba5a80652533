//! Building a column from values, in the widest Arrow type of its family.

use arrow_array::ArrayRef;
use arrow_array::builder::{ArrayBuilder, BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder};

use super::{Scalar, moments};

pub enum Builder {
    Bools(BooleanBuilder),
    Integers(Int64Builder),
    Reals(Float64Builder),
    Bytes(BinaryBuilder),
    Texts(StringBuilder),
    /// Dates or times of this type, as text, which keeps each one's own zone.
    Moments(StringBuilder, &'static str),
}

impl Builder {
    pub fn new(dtype: &'static str) -> Self {
        match dtype {
            "bool" => Self::Bools(BooleanBuilder::new()),
            "int16" | "int32" | "int64" => Self::Integers(Int64Builder::new()),
            "float32" | "float64" => Self::Reals(Float64Builder::new()),
            "binary" => Self::Bytes(BinaryBuilder::new()),
            "date" | "time" | "datetime" => Self::Moments(StringBuilder::new(), dtype),
            _ => Self::Texts(StringBuilder::new()),
        }
    }

    /// Gives the first value that the type cannot hold, if there is one.
    pub fn collect<'a>(dtype: &'static str, values: impl IntoIterator<Item = Scalar<'a>>) -> Result<ArrayRef, String> {
        let mut builder = Self::new(dtype);
        values.into_iter().try_for_each(|value| builder.push(value)).map(|()| builder.finish())
    }

    /// Gives back, as text, a value that the type cannot hold.
    pub fn push(&mut self, value: Scalar) -> Result<(), String> {
        match (self, value) {
            (Self::Integers(all), Scalar::Integer(whole)) => all.append_value(whole),
            (Self::Reals(all), Scalar::Real(real)) => all.append_value(real),
            (Self::Texts(all), value) => all.append_option(value.into_text()),
            (Self::Bools(all), Scalar::Null) => all.append_null(),
            (Self::Integers(all), Scalar::Null) => all.append_null(),
            (Self::Reals(all), Scalar::Null) => all.append_null(),
            (Self::Bytes(all), Scalar::Null) => all.append_null(),
            (Self::Moments(all, _), Scalar::Null) => all.append_null(),
            (Self::Bools(all), Scalar::Bool(flag)) => all.append_value(flag),
            (Self::Bools(all), Scalar::Integer(whole)) => all.append_value(whole != 0),
            (Self::Bools(all), Scalar::Text(text)) if let Ok(flag) = text.parse() => all.append_value(flag),
            (Self::Integers(all), Scalar::Bool(flag)) => all.append_value(flag.into()),
            (Self::Integers(all), Scalar::Real(real)) if real.abs() < 9e18 => all.append_value(real as i64),
            (Self::Integers(all), Scalar::Text(text))
                if let Ok(whole) = text.strip_suffix(".0").unwrap_or(&text).parse() =>
            {
                all.append_value(whole)
            }
            (Self::Reals(all), Scalar::Bool(flag)) => all.append_value(u8::from(flag).into()),
            (Self::Reals(all), Scalar::Integer(whole)) => all.append_value(whole as f64),
            (Self::Reals(all), Scalar::Text(text)) if let Ok(real) = text.parse() => all.append_value(real),
            (Self::Bytes(all), Scalar::Bytes(bytes)) => all.append_value(bytes),
            (Self::Bytes(all), Scalar::Text(digits)) if let Ok(bytes) = hex::decode(&*digits) => {
                all.append_value(bytes)
            }
            (Self::Moments(all, dtype), Scalar::Text(ref text))
                if let Some(moment) = moments::canonical(text, dtype) =>
            {
                all.append_value(moment)
            }
            (_, misfit) => return Err(misfit.into_text().unwrap_or_default().into_owned()),
        }
        Ok(())
    }

    pub fn finish(&mut self) -> ArrayRef {
        match self {
            Self::Bools(all) => ArrayBuilder::finish(all),
            Self::Integers(all) => ArrayBuilder::finish(all),
            Self::Reals(all) => ArrayBuilder::finish(all),
            Self::Bytes(all) => ArrayBuilder::finish(all),
            Self::Texts(all) | Self::Moments(all, _) => ArrayBuilder::finish(all),
        }
    }
}
