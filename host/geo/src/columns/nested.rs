//! Structs, lists and maps. Each member of a struct is a field of its own, and the others are JSON.

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, make_array};
use arrow_buffer::NullBuffer;
use arrow_schema::{DataType, Field};
use serde_json::Value;

use super::Scalar;

pub fn dtype_of(data_type: &DataType) -> &'static str {
    use DataType::*;
    match data_type {
        Boolean => "bool",
        Int8 | UInt8 | Int16 => "int16",
        UInt16 | Int32 => "int32",
        UInt32 | Int64 | UInt64 => "int64",
        Decimal32(_, ..=0) | Decimal64(_, ..=0) | Decimal128(_, ..=0) | Decimal256(_, ..=0) => "int64",
        Float16 | Float32 => "float32",
        Date32 | Date64 => "date",
        Time32(_) | Time64(_) => "time",
        Timestamp(..) => "datetime",
        Binary | LargeBinary | BinaryView | FixedSizeBinary(_) => "binary",
        Dictionary(_, values) => dtype_of(values),
        other if other.is_numeric() => "float64",
        other if other.is_nested() => "list",
        _ => "text",
    }
}

/// The fields that a column makes: each with a name such as `names.primary`, its place among nested members, and its type.
pub fn leaves(column: &Field) -> Vec<(String, Vec<usize>, DataType)> {
    let DataType::Struct(members) = column.data_type() else {
        return vec![(column.name().clone(), Vec::new(), column.data_type().clone())];
    };
    let within = |(index, member): (usize, &arrow_schema::FieldRef)| {
        let below = move |(name, path, own): (String, Vec<usize>, _)| {
            (format!("{}.{name}", column.name()), [&[index], &path[..]].concat(), own)
        };
        leaves(member).into_iter().map(below)
    };
    members.iter().enumerate().flat_map(within).collect()
}

/// Null wherever a struct above it is.
pub fn member(column: &ArrayRef, path: &[usize]) -> ArrayRef {
    let (Some((index, rest)), Some(members)) = (path.split_first(), column.as_struct_opt()) else {
        return column.clone();
    };
    let own = members.column(*index);
    let hidden = NullBuffer::union(members.nulls(), own.nulls()).filter(|_| members.null_count() > 0);
    let masked = hidden.and_then(|hidden| own.to_data().into_builder().nulls(Some(hidden)).build().ok());
    member(&masked.map_or_else(|| own.clone(), make_array), rest)
}

pub(super) fn json_at(array: &dyn Array, row: usize) -> Value {
    let items = |items: ArrayRef| (0..items.len()).map(|index| json_at(&items, index)).collect();
    match array.data_type() {
        _ if array.is_null(row) => Value::Null,
        DataType::List(_) => items(array.as_list::<i32>().value(row)),
        DataType::LargeList(_) => items(array.as_list::<i64>().value(row)),
        DataType::ListView(_) => items(array.as_list_view::<i32>().value(row)),
        DataType::LargeListView(_) => items(array.as_list_view::<i64>().value(row)),
        DataType::FixedSizeList(..) => items(array.as_fixed_size_list().value(row)),
        DataType::Struct(members) => {
            let values = array.as_struct().columns().iter().map(|member| json_at(member, row));
            members.iter().map(|member| member.name()).zip(values).collect()
        }
        DataType::Map(..) => {
            let entries = array.as_map().value(row);
            let key = |index| Scalar::at(entries.column(0), index).into_text().unwrap_or_default();
            (0..entries.len()).map(|index| (key(index), json_at(entries.column(1), index))).collect()
        }
        // Neither GDAL nor Parquet has these.
        DataType::Union(..) | DataType::RunEndEncoded(..) => Value::Null,
        _ => Scalar::at(array, row).into_json(),
    }
}
