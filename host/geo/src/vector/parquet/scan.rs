//! Reading row groups, and passing over those whose statistics place them outside a box.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, new_null_array};
use arrow_schema::FieldRef;
use geowarrant_protocol::{Error, Result, clip};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use parquet::file::metadata::RowGroupMetaData;
use parquet::file::statistics::Statistics;

use super::{Part, Table, native};
use crate::Bounds;
use crate::columns::{Builder, Scalar, dtype_of};
use crate::geometry::{Geometries, Ground, union};
use crate::open::damaged;
use crate::open::parquet::Bytes;
use crate::vector::Batch;
use crate::vector::layer::Layer;
use crate::vector::places::Places;
use crate::vector::scan::{BATCH_BYTES, Request, Scan, thinned};

/// A sample comes from so many row groups of a local file, and from one of a remote file.
const SAMPLED_GROUPS: usize = 32;

#[derive(Clone, Copy)]
struct RowGroup {
    part: usize,
    number: usize,
    first_id: i64,
    rows: i64,
}

impl Table {
    pub(in crate::vector) fn scan(self: &Arc<Self>, layer: &Arc<Layer>, request: Request) -> Scan {
        let (mut groups, mut first_id) = (Vec::new(), 0);
        for (index, part) in self.parts.iter().enumerate() {
            for (number, group) in part.metadata.metadata().row_groups().iter().enumerate() {
                let own = part.bounds_of(group, layer).or(part.stated_extent(layer));
                let is_near = request.bounds.zip(own).is_none_or(|(wanted, own)| may_meet(own, wanted, layer));
                groups.extend(is_near.then_some(RowGroup { part: index, number, first_id, rows: group.num_rows() }));
                first_id += group.num_rows();
            }
        }
        let mut stride = request.stride;
        if stride > 1 {
            let step =
                groups.len().div_ceil(if layer.path().remote_parts().is_some() { 1 } else { SAMPLED_GROUPS }).max(1);
            groups = groups.into_iter().skip(step / 2).step_by(step).collect();
            stride = (groups.iter().map(|group| group.rows as u64).sum::<u64>()).div_ceil(request.rows as u64).max(1);
        }
        let (table, layer) = (self.clone(), layer.clone());
        let read = move |group| {
            table.read(group, &layer, &request).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))))
        };
        thinned(Box::new(groups.into_iter().flat_map(read)), stride)
    }

    /// None unless the metadata tells it for every part.
    pub(in crate::vector) fn extent(&self, layer: &Layer) -> Option<Bounds> {
        let of_part = |part: &Part| match part.stated_extent(layer) {
            Some(stated) => vec![Some(stated)],
            None => part.metadata.metadata().row_groups().iter().map(|group| part.bounds_of(group, layer)).collect(),
        };
        let all = self.parts.iter().flat_map(of_part).collect::<Option<Vec<_>>>()?;
        all.into_iter().reduce(union).filter(|[west, _, east, _]| west <= east)
    }

    fn read(self: &Arc<Self>, group: RowGroup, layer: &Arc<Layer>, request: &Request) -> Result<Scan> {
        let part = &self.parts[group.part];
        let (schema, own) = (part.metadata.parquet_schema(), part.metadata.metadata().row_group(group.number));
        let shapes = part.geometries.get(layer.geometry_index as usize).filter(|_| request.has_geometry);
        let wanted = self.columns.iter().zip(&request.columns).filter(|(_, is_wanted)| **is_wanted);
        let names = wanted.map(|(column, _)| column.name()).chain(shapes.map(|shapes| &shapes.name));
        let mask = ProjectionMask::roots(schema, names.filter_map(|name| part.metadata.schema().index_of(name).ok()));
        let chunks = Vec::from_iter(
            (0..own.num_columns()).filter(|leaf| mask.leaf_included(*leaf)).map(|leaf| own.column(leaf)),
        );
        if chunks
            .iter()
            .any(|own| own.dictionary_page_offset().unwrap_or(own.data_page_offset()).min(own.compressed_size()) < 0)
        {
            return Err(damaged(&part.path, "a column lies before the start of the file"));
        }
        let bytes = Bytes::open(&part.path)?;
        bytes.prefetch(&Vec::from_iter(chunks.iter().map(|chunk| chunk.byte_range())))?;
        let each = chunks.iter().map(|chunk| chunk.uncompressed_size()).sum::<i64>() / group.rows.max(1);
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(bytes, part.metadata.clone())
            .with_row_groups(vec![group.number])
            .with_projection(mask)
            .with_batch_size((BATCH_BYTES / each.max(1) as usize).clamp(1, request.rows.max(4096)))
            .build();
        let reader = reader.map_err(|cause| unreadable(part, &cause))?;
        let (table, layer, request, mut next_id) = (self.clone(), layer.clone(), request.clone(), group.first_id);
        Ok(Box::new(reader.map(move |chunk| {
            let part = &table.parts[group.part];
            let chunk = chunk.map_err(|cause| unreadable(part, &cause))?;
            let ids = Int64Array::from_iter_values(next_id..next_id + chunk.num_rows() as i64);
            next_id += chunk.num_rows() as i64;
            let wanted = table.columns.iter().zip(&request.columns);
            let columns = wanted.map(|(column, is_wanted)| is_wanted.then(|| part.column(column, &chunk)).transpose());
            let geometries =
                if request.has_geometry { part.geometries_in(&chunk, &ids, &layer)? } else { Geometries::default() };
            Ok(Batch::new(&layer, columns.collect::<Result<_>>()?, ids, geometries))
        })))
    }
}

impl Part {
    /// In the type that it has in the whole table.
    fn column(&self, column: &FieldRef, chunk: &RecordBatch) -> Result<ArrayRef> {
        let (count, dtype) = (chunk.num_rows(), dtype_of(column.data_type()));
        let key = self.keys.iter().find(|(name, _)| name == column.name()).and_then(|(_, value)| value.as_deref());
        let widened = match (chunk.column_by_name(column.name()).filter(|own| !own.data_type().is_null()), key) {
            (Some(own), _) if own.data_type() == column.data_type() => return Ok(own.clone()),
            (Some(own), _) => Builder::collect(dtype, (0..count).map(|row| Scalar::at(own, row))),
            (None, Some(key)) => Builder::collect(dtype, std::iter::repeat_n(Scalar::Text(key.into()), count)),
            (None, None) => return Ok(new_null_array(column.data_type(), count)),
        };
        widened.map_err(|value| {
            damaged(&self.path, &format!("{} holds {value:?}, where other files hold {dtype}", column.name()))
        })
    }

    fn geometries_in(&self, chunk: &RecordBatch, ids: &Int64Array, layer: &Layer) -> Result<Geometries> {
        let own = &self.geometries[layer.geometry_index as usize];
        let column = chunk.column_by_name(&own.name).ok_or_else(|| Error::internal("the geometry was not read"))?;
        let geometries = own.native.map_or_else(|| Geometries::of_wkb(column), |flat| native::geometries(column, flat));
        let geometries = geometries.map_err(|row| layer.malformed_geometry(ids.value(row)))?;
        match own.has_geodesic_edges.then(|| layer.crs()).transpose()?.flatten().filter(|crs| crs.is_in_degrees()) {
            Some(crs) => Ok(geometries.along_geodesics(&Ground::of(&crs)?)),
            None => Ok(geometries),
        }
    }

    fn stated_extent(&self, layer: &Layer) -> Option<Bounds> {
        self.geometries.get(layer.geometry_index as usize)?.extent
    }

    /// From the statistics of its covering, of its coordinates, or of the geometry column itself.
    fn bounds_of(&self, group: &RowGroupMetaData, layer: &Layer) -> Option<Bounds> {
        let chunk =
            |is_it: &dyn Fn(&[String]) -> bool| group.columns().iter().find(|chunk| is_it(chunk.column_path().parts()));
        let range = |is_it: &dyn Fn(&[String]) -> bool| match chunk(is_it)?.statistics()? {
            Statistics::Double(own) => Some([*own.min_opt()?, *own.max_opt()?]),
            // Some writers round to the nearest, and not outwards.
            Statistics::Float(own) => Some([own.min_opt()?.next_down().into(), own.max_opt()?.next_up().into()]),
            _ => None,
        };
        let own = self.geometries.get(layer.geometry_index as usize);
        let sides = match (&layer.places, own) {
            (Some(Places::Points { axes, .. }), _) => {
                [0, 1, 0, 1].map(|axis| range(&|path| path.join(".") == axes[axis].name))
            }
            (None, Some(own)) if let Some(covering) = &own.covering => {
                covering.each_ref().map(|side| range(&|path| path == side))
            }
            (None, Some(own)) if own.native.is_some() => {
                ["x", "y", "x", "y"].map(|axis| range(&|path| path[0] == own.name && path[path.len() - 1] == axis))
            }
            (None, Some(own)) => {
                let found = chunk(&|path| path[0] == own.name)?.geo_statistics()?.bounding_box()?;
                [found.get_xmin(), found.get_ymin(), found.get_xmax(), found.get_ymax()].map(|side| Some([side; 2]))
            }
            _ => return None,
        };
        let [west, south, east, north] = [sides[0]?, sides[1]?, sides[2]?, sides[3]?];
        // A feature across the antimeridian has its west beyond its east.
        let (west, east) = if west[1] > east[1] || east[0] < west[0] { (-180.0, 180.0) } else { (west[0], east[1]) };
        let is_known =
            (west + south[0] + east + north[1]).is_finite() && !own.is_some_and(|own| own.has_geodesic_edges);
        is_known.then_some(if west > east {
            [-180.0, south[0], 180.0, north[1]]
        } else {
            [west, south[0], east, north[1]]
        })
    }
}

fn may_meet([west, south, east, north]: Bounds, wanted: Bounds, layer: &Layer) -> bool {
    let (is_within_latitudes, is_wide) =
        (south <= wanted[3] && north >= wanted[1], east - west > 180.0 && layer.long_edges().is_some());
    // An edge of over 180 degrees may go the other way, and a ring of them may hold a pole.
    let may_hold_pole = east - west > 300.0
        && ((south > 0.0 && wanted[3] > north.max(60.0)) || (north < 0.0 && wanted[1] < south.min(-60.0)));
    (is_within_latitudes && (is_wide || (west <= wanted[2] && east >= wanted[0]))) || (is_wide && may_hold_pole)
}

fn unreadable(part: &Part, cause: &dyn std::error::Error) -> Error {
    damaged(&part.path, &clip(&cause.to_string(), 200))
}
