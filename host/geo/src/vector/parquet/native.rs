//! GeoArrow's encoding, in which a geometry is nested lists of coordinates.

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef};
use geowarrant_common::{GeometryType, WkbType};

use crate::geometry::{Geometries, Geometry, write_header};

/// Gives the row of one that is not nested as its type demands.
pub fn geometries(column: &ArrayRef, flat: GeometryType) -> Result<Geometries, usize> {
    let read = |row: usize| {
        let (mut wkb, axes) = (Vec::new(), axes_of(column.data_type())?);
        write(column, row, WkbType { flat, ..axes }, &mut wkb).and_then(|()| Geometry::from_wkb(wkb))
    };
    (0..column.len()).map(|row| if column.is_null(row) { Ok(None) } else { read(row).map(Some).ok_or(row) }).collect()
}

fn axes_of(data_type: &arrow_schema::DataType) -> Option<WkbType> {
    use arrow_schema::DataType::*;
    let (has_z, has_m) = match data_type {
        List(item) | LargeList(item) => return axes_of(item.data_type()),
        Struct(axes) => (axes.find("z").is_some(), axes.find("m").is_some()),
        FixedSizeList(item, count) => (*count > 2 && item.name() != "xym", *count > 3 || item.name() == "xym"),
        _ => return None,
    };
    Some(WkbType { has_z, has_m, ..WkbType::default() })
}

fn write(array: &ArrayRef, row: usize, own: WkbType, wkb: &mut Vec<u8>) -> Option<()> {
    write_header(own, wkb);
    let single = GeometryType::of_dimension(own.flat.dimension()?);
    match own.flat {
        GeometryType::Point => write_vertex(array, row, wkb),
        GeometryType::LineString => write_list(array, row, wkb, &write_vertex),
        GeometryType::Polygon => {
            write_list(array, row, wkb, &|rings, ring, wkb| write_list(rings, ring, wkb, &write_vertex))
        }
        _ => write_list(array, row, wkb, &|parts, part, wkb| write(parts, part, WkbType { flat: single, ..own }, wkb)),
    }
}

type Write<'a> = &'a dyn Fn(&ArrayRef, usize, &mut Vec<u8>) -> Option<()>;

fn write_list(array: &ArrayRef, row: usize, wkb: &mut Vec<u8>, write_item: Write) -> Option<()> {
    let items = array
        .as_list_opt::<i32>()
        .map(|list| list.value(row))
        .or_else(|| Some(array.as_list_opt::<i64>()?.value(row)))?;
    wkb.extend((items.len() as u32).to_le_bytes());
    (0..items.len()).try_for_each(|index| write_item(&items, index, wkb))
}

fn write_vertex(array: &ArrayRef, row: usize, wkb: &mut Vec<u8>) -> Option<()> {
    let mut push = |values: &ArrayRef, index| {
        values.as_primitive_opt::<Float64Type>().map(|all| wkb.extend(all.value(index).to_le_bytes()))
    };
    match array.as_struct_opt() {
        Some(axes) => ["x", "y", "z", "m"]
            .iter()
            .filter_map(|axis| axes.column_by_name(axis))
            .try_for_each(|axis| push(axis, row)),
        None => array
            .as_fixed_size_list_opt()
            .map(|all| all.value(row))
            .and_then(|own| (0..own.len()).try_for_each(|axis| push(&own, axis))),
    }
}
