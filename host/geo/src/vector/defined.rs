//! Layers that a plugin defines, to write columns of its own beside those of its inputs.

use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, NullArray};
use geowarrant_common::WkbType;
use geowarrant_protocol::{Error, Result, bail, bail_argument, clip, err_argument};
use geowarrant_workspace::CheckedPath;

use super::batch::pick;
use super::layer::Definition;
use super::layer::Layer;
use super::quantities::SHAPES;
use super::{Batch, Field, Reader, Store, Vector, VectorFile};
use crate::Source;
use crate::columns::{Builder, Scalar};
use crate::crs::Registry;
use crate::geometry::Geometries;

const MAX_FIELDS: usize = 4000;
const MAX_ROWS: usize = 65_536;

pub struct Combination<'a> {
    pub sources: Vec<&'a Reader>,
    /// The number of a source, a field of it, and that field's new name.
    pub borrowed: Vec<(usize, String, String)>,
    /// Names and types.
    pub fields: Vec<(String, String)>,
    pub geometry_type: Option<WkbType>,
    /// Of the first source.
    pub keeps_ids: bool,
}

impl Reader {
    pub fn combine(output: CheckedPath, combination: &Combination, registry: &Arc<Registry>) -> Result<Self> {
        Ok(Self::new(Self::combined(output, combination, registry)?.into()))
    }

    /// With all its features as one batch.
    pub(super) fn of_columns(
        output: CheckedPath,
        columns: Vec<(Field, ArrayRef)>,
        geometries: Geometries,
        geometry_type: Option<WkbType>,
        registry: &Arc<Registry>,
    ) -> Result<(Self, Batch)> {
        let (fields, arrays): (Vec<_>, Vec<_>) = columns.into_iter().map(|(field, own)| (field, Some(own))).unzip();
        let plain = fields.iter().map(|field| (field.name.clone(), field.dtype.to_owned())).collect();
        let combination =
            Combination { sources: Vec::new(), borrowed: Vec::new(), fields: plain, geometry_type, keeps_ids: false };
        let mut layer = Self::combined(output, &combination, registry)?;
        (layer.fields, layer.definition) = (fields, None);
        let layer = Arc::new(layer);
        let batch = Batch::new(&layer, arrays, vec![-1; geometries.0.len()].into(), geometries);
        Ok((Self::new(layer), batch))
    }

    fn combined(output: CheckedPath, combination: &Combination, registry: &Arc<Registry>) -> Result<Layer> {
        let Combination { sources, borrowed, fields, geometry_type, keeps_ids } = combination;
        if borrowed.len() + fields.len() > MAX_FIELDS {
            bail!("limit_exceeded", "A layer can have at most {MAX_FIELDS} columns. Ask for fewer.");
        }
        let sources = Vec::from_iter(sources.iter().map(|source| source.layer.clone()));
        let (mut columns, mut all) = (Vec::new(), Vec::new());
        let lent = |(source, field, _): &(usize, String, String)| {
            let lender =
                sources.get(*source).ok_or_else(|| Error::invalid_argument("A column is borrowed from no source."))?;
            (!lender.is_key(field)).then(|| lender.field(field)).transpose().map(|own| (*source, own))
        };
        for group in borrowed.chunk_by(|one, next| one.2 == next.2 && one.0 != next.0) {
            let (lenders, name) = (group.iter().map(lent).collect::<Result<Vec<_>>>()?, &group[0].2);
            let (own, exact) = (lenders[0].1, |own: Option<&Field>| own?.exact_type());
            if lenders[1..].iter().any(|(_, other)| exact(own).is_none() || exact(*other) != exact(own)) {
                bail_argument!("{name} is borrowed from fields that have no exact type in common.");
            }
            let column = Vec::from_iter(lenders.iter().map(|(source, own)| (*source, own.map(|own| own.index))));
            let index = columns.iter().position(|known| *known == column).unwrap_or(columns.len());
            columns.extend((index == columns.len()).then_some(column));
            all.push(own.map_or_else(|| Field::new(name, "int64", index), |own| own.borrowed(name, index)));
        }
        let added =
            Vec::from_iter((columns.len()..).zip(fields).map(|(index, (name, dtype))| Field::new(name, dtype, index)));
        all.extend(added.iter().cloned());
        if all.iter().any(|field| field.name.contains('\0')) {
            bail_argument!("A column's name holds a NUL character. Rename it.");
        }

        let first = sources.first();
        let source = first
            .map(|first| Result::<_>::Ok(Source { crs: first.crs()?, ..first.vector.source.clone() }))
            .transpose()?;
        let (driver, name) =
            first.map_or_else(|| (String::new(), output.stem()), |first| (first.vector.driver.clone(), first.name()));
        let source = source.unwrap_or_else(|| Source::plain(output));
        let mut layer = Layer::blank(
            Vector::lent(VectorFile::around(source, registry, Store::Nothing, driver, vec![name]), drop),
            0,
        );
        let lend_shapes = sources.iter().filter(|_| geometry_type.is_some());
        layer.geometry_fields = lend_shapes.flat_map(|source| source.geometry_fields.iter().cloned()).collect();
        layer.id_column = first.filter(|_| *keeps_ids).and_then(|first| first.id_column.clone());
        let place_of = |own: &Field| borrowed.iter().position(|(source, field, _)| *source == 0 && *field == own.name);
        layer.places = first.and_then(|first| first.places.as_ref()?.among(|field| all.get(place_of(field)?)));
        let inherited = |(source, field, name): &(usize, String, String)| {
            let lender = &sources[*source];
            let record = lender.quantities().get(&lender.field(field).ok()?.name)?.clone();
            Some((name.clone(), record))
        };
        let shapes =
            first.filter(|_| geometry_type.is_some()).and_then(|first| first.quantities().get(SHAPES).cloned());
        let records = borrowed.iter().filter_map(inherited).chain(shapes.map(|record| (SHAPES.to_owned(), record)));
        layer.quantities = std::sync::Mutex::new(records.collect()).into();
        (layer.column_count, layer.fields, layer.geometry_type) = (columns.len() + added.len(), all, *geometry_type);
        layer.definition = Some(Definition { sources, borrowed: columns, added, keeps_ids: *keeps_ids });
        Ok(layer)
    }

    /// `added` has the values of each added column, for `count` features.
    pub fn combine_batch<'a>(
        &self,
        sources: &[Option<&Batch>],
        picks: &[Vec<u32>],
        count: usize,
        added: impl ExactSizeIterator<Item = impl Iterator<Item = Scalar<'a>>>,
    ) -> Result<Batch> {
        let misfit = || {
            Error::invalid_argument(
                "A batch needs a defined layer, a batch of each of its sources, and a value for each added column of each feature.",
            )
        };
        let fits = |definition: &&Definition| {
            let is_lent =
                |(lender, batch): (_, &Option<&Batch>)| batch.is_none_or(|batch| Arc::ptr_eq(&batch.layer, lender));
            [sources.len(), picks.len()] == [definition.sources.len(); 2]
                && definition.sources.iter().zip(sources).all(is_lent)
                && count <= MAX_ROWS
                && picks.iter().all(|picks| picks.len() == count)
                && (count == 0 || added.len() == definition.added.len())
        };
        let definition = self.layer.definition.as_ref().filter(fits).ok_or_else(misfit)?;
        if count == 0 {
            return Ok(Batch::empty(&self.layer));
        }
        let borrow = |lenders: &Vec<(usize, Option<i32>)>| match lenders
            .iter()
            .find_map(|(source, index)| Some((sources[*source]?, &picks[*source], index)))
        {
            None => Ok(Some(Arc::new(NullArray::new(count)) as ArrayRef)),
            Some((batch, picks, None)) => pick(&(Arc::new(batch.ids.clone()) as ArrayRef), picks).map(Some),
            Some((batch, picks, Some(index))) => {
                batch.columns[*index as usize].as_ref().map(|own| pick(own, picks)).transpose()
            }
        };
        let build = |(field, values): (&Field, _)| match Builder::collect(field.dtype, values) {
            Ok(array) => (array.len() == count).then_some(Some(array)).ok_or_else(misfit),
            Err(value) => {
                Err(err_argument!("{} is of type {}, and cannot hold {:?}.", field.name, field.dtype, clip(&value, 60)))
            }
        };
        let columns = definition.borrowed.iter().map(borrow).chain(definition.added.iter().zip(added).map(build));
        let first = sources.first().copied().flatten().filter(|_| definition.keeps_ids);
        let id = |row: usize| first.and_then(|first| first.ids().get(picks[0][row] as usize).copied()).unwrap_or(-1);
        let ids = Int64Array::from_iter_values((0..count).map(id));
        Ok(Batch {
            has_own_ids: first.is_some_and(|first| first.has_own_ids),
            is_garbled: sources.iter().flatten().any(|batch| batch.is_garbled),
            ..Batch::new(&self.layer, columns.collect::<Result<_>>()?, ids, Geometries::default())
        })
    }
}
