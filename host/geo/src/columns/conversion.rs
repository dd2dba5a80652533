//! From a column's values to an array of one exact Arrow type.

use std::sync::Arc;

use arrow_array::builder::FixedSizeBinaryBuilder;
use arrow_array::types::*;
use arrow_array::*;
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Fields, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta};
use geowarrant_protocol::list;
use serde_json::Value;

use super::{Builder, Column, Scalar, dtype_of};

/// The error is the first value that the type cannot hold.
type Converted = Result<ArrayRef, String>;

/// The column in that very type, if every value then reads as it did.
pub fn restored(column: &Column, wanted: &DataType) -> Option<ArrayRef> {
    let array = converted(column, wanted).ok().filter(|array| array.data_type() == wanted)?;
    let is_same = |(row, value): (usize, Scalar)| match value {
        // It may have been rounded, and as a decimal it would pass for exact.
        Scalar::Real(real)
            if matches!(wanted, DataType::Decimal128(..)) && format!("{real:.14e}").parse() != Ok(real) =>
        {
            false
        }
        _ => Scalar::at(&array, row).into_text() == value.into_text(),
    };
    column.scalars().enumerate().all(is_same).then_some(array)
}

/// For a type that is not built here, such as a dictionary, it gives the widest of that family.
pub fn converted(column: &Column, wanted: &DataType) -> Converted {
    macro_rules! each {
        ($type:ty, $convert:expr) => {
            Arc::new(each::<$type>(column, $convert)?.with_data_type(wanted.clone()))
        };
    }
    macro_rules! counts {
        ($unit:expr, $span:expr, $types:tt) => {
            counts!(@ $unit, |value| in_units($span(value)?, $unit).try_into().ok(), $types)
        };
        (@ $unit:expr, $convert:expr, [$seconds:ty, $milli:ty, $micro:ty, $nano:ty]) => {
            match $unit {
                TimeUnit::Second => each!($seconds, $convert),
                TimeUnit::Millisecond => each!($milli, $convert),
                TimeUnit::Microsecond => each!($micro, $convert),
                TimeUnit::Nanosecond => each!($nano, $convert),
            }
        };
    }
    let values = || {
        let nested = Column { dtype: "list", ..column.clone() };
        Vec::from_iter((0..column.array.len()).map(|row| nested.json(row)))
    };
    Ok(match wanted {
        _ if column.array.data_type() == wanted => column.array.clone(),
        _ if column.array.data_type().is_null() => new_null_array(wanted, column.array.len()),
        DataType::Int8 => each!(Int8Type, whole),
        DataType::Int16 => each!(Int16Type, whole),
        DataType::Int32 => each!(Int32Type, whole),
        DataType::UInt8 => each!(UInt8Type, whole),
        DataType::UInt16 => each!(UInt16Type, whole),
        DataType::UInt32 => each!(UInt32Type, whole),
        DataType::UInt64 => each!(UInt64Type, whole),
        DataType::Float32 => each!(Float32Type, |value| Some(value.as_real()? as f32)),
        DataType::Decimal128(precision, scale @ 0..) => each!(Decimal128Type, |value| {
            decimal(value, *scale as usize)
                .filter(|digits| Decimal128Type::is_valid_decimal_precision(*digits, *precision))
        }),
        DataType::Date32 => {
            each!(Date32Type, |value| Some(Date32Type::from_naive_date(value.as_str()?.parse::<NaiveDate>().ok()?)))
        }
        DataType::Time32(unit) | DataType::Time64(unit) => counts!(
            unit,
            since_midnight,
            [Time32SecondType, Time32MillisecondType, Time64MicrosecondType, Time64NanosecondType]
        ),
        DataType::Timestamp(unit, _) => counts!(
            unit,
            since_epoch,
            [TimestampSecondType, TimestampMillisecondType, TimestampMicrosecondType, TimestampNanosecondType]
        ),
        DataType::Duration(unit) => counts!(
            unit,
            duration,
            [DurationSecondType, DurationMillisecondType, DurationMicrosecondType, DurationNanosecondType]
        ),
        DataType::LargeUtf8 => Arc::new(LargeStringArray::from_iter(column.scalars().map(Scalar::into_text))),
        DataType::FixedSizeBinary(size) => {
            let (bytes, mut all) = (Builder::collect("binary", column.scalars())?, FixedSizeBinaryBuilder::new(*size));
            for row in 0..bytes.len() {
                match Scalar::at(&bytes, row) {
                    Scalar::Bytes(own) => all.append_value(own).map_err(|_| hex::encode_upper(own))?,
                    _ => all.append_null(),
                }
            }
            Arc::new(all.finish())
        }
        DataType::List(_) | DataType::Map(..) => of_json(&Vec::from_iter(&values()), wanted)?,
        other => Builder::collect(dtype_of(other), column.scalars())?,
    })
}

fn of_json(values: &[&Value], wanted: &DataType) -> Converted {
    let present = Some(NullBuffer::from_iter(values.iter().map(|value| !value.is_null())));
    let unfit = |cause: arrow_schema::ArrowError| cause.to_string();
    let members =
        |members: &Fields, arrays, present| StructArray::try_new(members.clone(), arrays, present).map_err(unfit);
    Ok(match wanted {
        DataType::List(item) => {
            let items = of_json(&Vec::from_iter(values.iter().flat_map(|value| list(value))), item.data_type())?;
            let lengths = OffsetBuffer::from_lengths(values.iter().map(|value| list(value).len()));
            Arc::new(ListArray::try_new(item.clone(), lengths, items, present).map_err(unfit)?)
        }
        DataType::Struct(all) => {
            let member = |own: &arrow_schema::FieldRef| {
                of_json(&Vec::from_iter(values.iter().map(|value| &value[own.name()])), own.data_type())
            };
            Arc::new(members(all, all.iter().map(member).collect::<Result<_, _>>()?, present)?)
        }
        DataType::Map(entry, is_sorted)
            if let DataType::Struct(pair) = entry.data_type()
                && let [key, value] = &pair[..] =>
        {
            let entries = || values.iter().filter_map(|value| value.as_object()).flatten();
            let keys = Vec::from_iter(entries().map(|(key, _)| Value::from(key.as_str())));
            let both = vec![
                of_json(&Vec::from_iter(&keys), key.data_type())?,
                of_json(&Vec::from_iter(entries().map(|(_, value)| value)), value.data_type())?,
            ];
            let lengths =
                OffsetBuffer::from_lengths(values.iter().map(|value| value.as_object().map_or(0, |all| all.len())));
            let entries = members(pair, both, None)?;
            Arc::new(MapArray::try_new(entry.clone(), lengths, entries, present, *is_sorted).map_err(unfit)?)
        }
        plain => {
            let dtype = dtype_of(plain);
            converted(
                &Column { array: Builder::collect(dtype, values.iter().map(|value| Scalar::of_json(value)))?, dtype },
                plain,
            )?
        }
    })
}

fn each<T: ArrowPrimitiveType>(
    column: &Column,
    convert: impl Fn(&Scalar) -> Option<T::Native>,
) -> Result<PrimitiveArray<T>, String> {
    let one = |value: Scalar| match value {
        Scalar::Null => Ok(None),
        _ => convert(&value).map(Some).ok_or_else(|| value.into_text().unwrap_or_default().into_owned()),
    };
    column.scalars().map(one).collect()
}

fn whole<T: TryFrom<i128>>(value: &Scalar) -> Option<T> {
    let wide =
        if let Scalar::Integer(whole) = value { (*whole).into() } else { value.as_str()?.parse::<i128>().ok()? };
    wide.try_into().ok()
}

/// The digits without their point. From text, since a power of ten times a real is seldom whole.
fn decimal(value: &Scalar, scale: usize) -> Option<i128> {
    let text = if let Scalar::Real(real) = value { real.to_string().into() } else { value.clone().into_text()? };
    let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
    format!("{whole}{fraction:0<scale$}").parse().ok().filter(|_| fraction.len() <= scale)
}

fn since_midnight(value: &Scalar) -> Option<TimeDelta> {
    Some(value.as_str()?.parse::<NaiveTime>().ok()? - NaiveTime::MIN)
}

fn since_epoch(value: &Scalar) -> Option<TimeDelta> {
    let text = value.as_str()?;
    let zoned = DateTime::parse_from_rfc3339(text).map(|own| own.to_utc());
    Some(zoned.or_else(|_| text.parse::<NaiveDateTime>().map(|own| own.and_utc())).ok()? - DateTime::UNIX_EPOCH)
}

/// As chrono spells one: `PT90.5S`, `-PT1S` or `P0D`.
fn duration(value: &Scalar) -> Option<TimeDelta> {
    let seconds = value.as_str()?.replacen("PT", "", 1).replacen("P0D", "0S", 1);
    let nanoseconds = decimal(&Scalar::Text(seconds.strip_suffix('S')?.into()), 9)?;
    TimeDelta::new(nanoseconds.div_euclid(1_000_000_000).try_into().ok()?, nanoseconds.rem_euclid(1_000_000_000) as u32)
}

/// Finer digits are dropped.
fn in_units(span: TimeDelta, unit: &TimeUnit) -> i128 {
    let nanoseconds = i128::from(span.num_seconds()) * 1_000_000_000 + i128::from(span.subsec_nanos());
    nanoseconds.div_euclid(match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    })
}
