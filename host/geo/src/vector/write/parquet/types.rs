//! The Arrow type of each column of an output. One that came from Parquet keeps its own.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::{DataType, TimeUnit};
use geowarrant_protocol::{Control, Result, bail, clip, err};

use crate::columns::{Column, Scalar, converted, leaves, moments};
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
                let data_type = field.parquet_type();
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
                bail!(
                    "values_do_not_fit",
                    "{} has times with and without a zone, and Parquet holds one kind. Cast it to text with vector_edit, or write a .gpkg.",
                    self.name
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
