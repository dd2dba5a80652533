//! The Arrow type of each column of an output. One that came from Parquet keeps its own.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{ArrayRef, ArrowPrimitiveType, ListArray, PrimitiveArray, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::{DataType, Field as ArrowField, TimeUnit};
use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use geowarrant_protocol::{Control, Result, clip, err};
use serde_json::Value;

use crate::columns::{Builder, Column, Scalar, leaves, moments};
use crate::vector::Batch;
use crate::vector::field::{Field, Origin};
use crate::vector::write::Layout;

pub struct Planned {
    pub name: String,
    source: Source,
    /// Of a date with a time, once the first batch has shown whether it has zones.
    data_type: Option<DataType>,
}

enum Source {
    Field(Field),
    /// The whole of the struct that this is a member of.
    Struct(Field),
    Ids,
}

impl Planned {
    /// A struct is put together again if all its members are written under their own names.
    pub fn all(layout: &Layout) -> Result<Vec<Self>> {
        let (fields, mut all) = (layout.written_fields()?, Vec::<Self>::new());
        all.extend(layout.named_key().map(|name| Self {
            name: name.to_owned(),
            source: Source::Ids,
            data_type: Some(DataType::Int64),
        }));
        for field in &fields {
            let Origin::Parquet(column, path) = &field.origin else {
                let data_type = field
                    .item_dtype()
                    .map_or(plain_type(field.dtype), |item| Some(DataType::new_list(plain_type(item)?, true)));
                all.push(Self { name: field.name.clone(), source: Source::Field(field.clone()), data_type });
                continue;
            };
            let members = leaves(column);
            let is_written =
                |(name, ..): &(String, _, _)| fields.iter().any(|own| own.name == *name && own.index == field.index);
            if path.is_empty() || !members.iter().all(is_written) {
                let data_type = members.into_iter().find(|(_, own, _)| own == path).map(|(.., own)| own);
                all.push(Self { name: field.name.clone(), source: Source::Field(field.clone()), data_type });
            } else if members[0].1 == *path {
                all.push(Self {
                    name: column.name().clone(),
                    source: Source::Struct(field.clone()),
                    data_type: Some(column.data_type().clone()),
                });
            }
        }
        let names = crate::vector::distinct(&Vec::from_iter(all.iter().map(|own| own.name.clone())));
        for index in 0..all.len() {
            if all[..index].iter().any(|earlier| earlier.name == all[index].name) {
                all[index].name = names[index].clone();
            }
        }
        Ok(all)
    }

    /// What marks a column as UUIDs, JSON or the like.
    pub fn metadata(&self) -> HashMap<String, String> {
        let Source::Field(Field { origin: Origin::Parquet(column, path), .. }) = &self.source else {
            return HashMap::new();
        };
        let items = column.metadata().iter().filter(|(key, _)| path.is_empty() && key.starts_with("ARROW:extension"));
        items.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    pub fn array(&mut self, batch: &Batch, control: &Control) -> Result<ArrayRef> {
        let column = match &self.source {
            Source::Field(field) => batch.values(field)?,
            Source::Struct(field) => Column { array: batch.array(field)?.clone(), dtype: "list" },
            Source::Ids => return Ok(Arc::new(batch.ids.clone())),
        };
        let moments = || column.scalars().filter_map(Scalar::into_text);
        let wanted = self.data_type.get_or_insert_with(|| {
            let unit = if moments().any(|own| moments::fraction_digits(&own) > 6) {
                TimeUnit::Nanosecond
            } else {
                TimeUnit::Microsecond
            };
            DataType::Timestamp(unit, moments().any(|own| moments::has_zone(&own)).then(|| "UTC".into()))
        });
        if let (DataType::Timestamp(unit, zone), DataType::Utf8) = (&wanted, column.array.data_type()) {
            if moments().any(|own| moments::has_zone(&own) != zone.is_some()) {
                let effect = if zone.is_some() {
                    "those without one now count as UTC"
                } else {
                    "those with one are in UTC without saying so"
                };
                control.warn(
                    "time_zone_lost",
                    &format!(
                        "{} has times with and without a zone, and Parquet holds one kind, so {effect}.",
                        self.name
                    ),
                );
            }
            if *unit == TimeUnit::Microsecond && moments().any(|own| moments::fraction_digits(&own) > 6) {
                control.warn(
                    "precision_lost",
                    &format!("{} is kept to the microsecond, so some times lose their finer digits.", self.name),
                );
            }
        }
        converted(&column, wanted).map_err(|value| {
            err!(
                "values_do_not_fit",
                "{} is of type {wanted}, and cannot hold {:?}. Correct that value, or write a .gpkg.",
                self.name,
                clip(&value, 60)
            )
        })
    }
}

fn plain_type(dtype: &str) -> Option<DataType> {
    Some(match dtype {
        "bool" => DataType::Boolean,
        "int16" => DataType::Int16,
        "int32" => DataType::Int32,
        "int64" => DataType::Int64,
        "float32" => DataType::Float32,
        "float64" => DataType::Float64,
        "date" => DataType::Date32,
        "time" => DataType::Time64(TimeUnit::Microsecond),
        "datetime" => return None,
        "binary" => DataType::Binary,
        _ => DataType::Utf8,
    })
}

/// Gives the first value that the type cannot hold, if there is one.
fn converted(column: &Column, wanted: &DataType) -> Result<ArrayRef, String> {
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
    let whole = |value: &Scalar| if let Scalar::Integer(whole) = value { Some(*whole) } else { None };
    let moment = |value: &Scalar| {
        let text = value.as_str()?;
        DateTime::parse_from_rfc3339(text)
            .map(|own| own.to_utc())
            .or_else(|_| text.parse::<NaiveDateTime>().map(|own| own.and_utc()))
            .ok()
    };
    Ok(match wanted {
        _ if column.array.data_type() == wanted => column.array.clone(),
        _ if column.array.data_type().is_null() => new_null_array(wanted, column.array.len()),
        DataType::Int16 => Arc::new(each::<Int16Type>(column, |value| whole(value)?.try_into().ok())?),
        DataType::Int32 => Arc::new(each::<Int32Type>(column, |value| whole(value)?.try_into().ok())?),
        DataType::Float32 => Arc::new(each::<Float32Type>(column, |value| Some(value.as_real()? as f32))?),
        DataType::Date32 => Arc::new(each::<Date32Type>(column, |value| {
            Some(Date32Type::from_naive_date(value.as_str()?.parse::<NaiveDate>().ok()?))
        })?),
        DataType::Time64(_) => Arc::new(each::<Time64MicrosecondType>(column, |value| {
            (value.as_str()?.parse::<NaiveTime>().ok()? - NaiveTime::MIN).num_microseconds()
        })?),
        DataType::Timestamp(TimeUnit::Nanosecond, zone) => Arc::new(
            each::<TimestampNanosecondType>(column, |value| moment(value)?.timestamp_nanos_opt())?
                .with_timezone_opt(zone.clone()),
        ),
        DataType::Timestamp(_, zone) => Arc::new(
            each::<TimestampMicrosecondType>(column, |value| Some(moment(value)?.timestamp_micros()))?
                .with_timezone_opt(zone.clone()),
        ),
        DataType::List(item) => {
            let lists = Vec::from_iter((0..column.array.len()).map(|row| column.json(row)));
            let (items, dtype) =
                (lists.iter().flat_map(geowarrant_protocol::list), crate::columns::dtype_of(item.data_type()));
            let items = converted(
                &Column { array: Builder::collect(dtype, items.map(Scalar::of_json))?, dtype },
                item.data_type(),
            )?;
            let lengths = OffsetBuffer::from_lengths(lists.iter().map(|list| geowarrant_protocol::list(list).len()));
            let item = Arc::new(ArrowField::new_list_field(item.data_type().clone(), true));
            Arc::new(ListArray::new(
                item,
                lengths,
                items,
                Some(NullBuffer::from_iter(lists.iter().map(Value::is_array))),
            ))
        }
        other => Builder::collect(crate::columns::dtype_of(other), column.scalars())?,
    })
}
