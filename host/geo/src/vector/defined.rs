//! Layers that a plugin defines, to write columns of its own beside those of its inputs.

use std::ffi::c_int;
use std::sync::Arc;

use geowarrant_protocol::{Error, Result, bail};
use geowarrant_wkb_type::WkbType;
use geowarrant_workspace::CheckedPath;
use serde_json::Value;

use super::feature::Feature;
use super::layer::Layer;
use super::memory::{self, Field};
use super::quantities::SHAPES;
use super::{Batch, Reader, Vector, VectorFile};
use crate::Source;
use crate::crs::Registry;
use crate::table::Typed;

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

/// How a defined layer came about.
pub struct Definition {
    lenders: Vec<Lender>,
    added: Vec<Field>,
    keeps_ids: bool,
}

struct Lender {
    layer: Arc<Layer>,
    /// For each of its fields, the index here, or -1.
    map: Vec<c_int>,
    /// The field here that takes its ids.
    key: Option<c_int>,
}

impl Reader {
    pub fn combine(output: CheckedPath, combination: &Combination, registry: &Arc<Registry>) -> Result<Self> {
        let Combination { sources, borrowed, fields, geometry_type, keeps_ids } = combination;
        if borrowed.len() + fields.len() > MAX_FIELDS {
            bail!("limit_exceeded", "A layer can have at most {MAX_FIELDS} columns. Ask for fewer.");
        }
        let lender = |source: &&Self| {
            // SAFETY: the layer is live.
            let count = source.layer.with(|handle| unsafe { memory::fields_of(handle) }.len());
            Lender { layer: source.layer.clone(), map: vec![-1; count], key: None }
        };
        let (mut lenders, dataset) = (sources.iter().map(lender).collect::<Vec<_>>(), memory::dataset()?);
        let (handle, mut is_made) = (memory::add_layer(&dataset, [])?, true);
        for (index, (source, field, name)) in (0..).zip(borrowed) {
            let lender = lenders
                .get_mut(*source)
                .ok_or_else(|| Error::invalid_argument("A column is borrowed from no source."))?;
            if lender.layer.is_key(field) {
                lender.key = Some(index);
                // SAFETY: the layer is live.
                is_made &= unsafe { memory::add_field(handle, name, "int64") };
                continue;
            }
            let own = lender.layer.field(field)?.index;
            lender.map[own as usize] = index;
            // SAFETY: both layers are live, and the source has the field that it listed.
            is_made &= lender
                .layer
                .with(|source| unsafe { memory::add_field_like(handle, name, memory::definition_of(source, own)) });
        }
        // SAFETY: the layer is live.
        let all = unsafe {
            (is_made && fields.iter().all(|(name, dtype)| memory::add_field(handle, name, dtype)))
                .then(|| memory::fields_of(handle))
        };
        let all = all.ok_or_else(|| Error::invalid_argument("A column's name holds a NUL character. Rename it."))?;

        let first = sources.first().map(|source| &source.layer);
        let source = first
            .map(|first| Result::<_>::Ok(Source { crs: first.crs()?, ..first.vector.source.clone() }))
            .transpose()?;
        let (driver, name) =
            first.map_or_else(|| (String::new(), output.stem()), |first| (first.vector.driver.clone(), first.name()));
        let file =
            VectorFile::around(source.unwrap_or_else(|| Source::plain(output)), registry, dataset, driver, vec![name]);
        let mut layer = Layer::blank(Vector::lent(file, drop), 0);
        layer.id_column = first.filter(|_| *keeps_ids).and_then(|first| first.id_column.clone());
        layer.places = lenders.first().and_then(|first| {
            first.layer.places.as_ref()?.among(|field| all.get(first.map[field.index as usize] as usize))
        });
        let inherited = |(source, field, name): &(usize, String, String)| {
            let lender = &sources[*source].layer;
            let record = lender.quantities().get(&lender.field(field).ok()?.name)?.clone();
            Some((name.clone(), record))
        };
        let shapes =
            first.filter(|_| geometry_type.is_some()).and_then(|first| first.quantities().get(SHAPES).cloned());
        let records = borrowed.iter().filter_map(inherited).chain(shapes.map(|record| (SHAPES.to_owned(), record)));
        layer.quantities = std::sync::Mutex::new(records.collect()).into();
        layer.definition = Some(Definition { lenders, added: all[borrowed.len()..].to_vec(), keeps_ids: *keeps_ids });
        (layer.fields, layer.geometry_type) = (all, *geometry_type);
        Ok(Self::new(layer))
    }

    pub fn combine_batch(&self, sources: &[Option<&Batch>], picks: &[Vec<u32>], rows: &str) -> Result<Batch> {
        let (layer, rows) = (&self.layer, serde_json::from_str::<Vec<Vec<Value>>>(rows).ok());
        let fits = |(definition, rows): &(&Definition, Vec<Vec<Value>>)| {
            let is_lent = |(lender, batch): (&Lender, &Option<&Batch>)| {
                batch.is_none_or(|batch| Arc::ptr_eq(&batch.layer, &lender.layer))
            };
            [sources.len(), picks.len()] == [definition.lenders.len(); 2]
                && definition.lenders.iter().zip(sources).all(is_lent)
                && rows.len() <= MAX_ROWS
                && picks.iter().all(|picks| picks.len() == rows.len())
                && rows.iter().all(|row| row.len() == definition.added.len())
        };
        let (definition, rows) = layer.definition.as_ref().zip(rows).filter(fits).ok_or_else(|| {
            Error::invalid_argument("A batch needs a defined layer, a batch of each of its sources, and a value for each added column of each feature.")
        })?;
        // SAFETY: the layer is live, and the batch keeps it so.
        let mut features: Vec<_> =
            layer.with(|handle| rows.iter().map(|_| unsafe { Feature::blank(handle) }).collect());
        // The first goes last, since copying fields clears the id.
        for (number, (lender, batch)) in definition.lenders.iter().zip(sources).enumerate().rev() {
            let Some(batch) = batch else { continue };
            batch.for_each_picked(&picks[number], |row, source| {
                features[row].copy_fields(source, &lender.map);
                lender.key.into_iter().for_each(|key| features[row].set(key, &Typed::Integer(source.id())));
                if number == 0 && definition.keeps_ids {
                    features[row].set_id(source.id());
                }
            });
        }
        for (feature, row) in features.iter_mut().zip(rows) {
            for (field, value) in definition.added.iter().zip(row) {
                match value.as_str().filter(|_| field.dtype == "binary").and_then(|text| hex::decode(text).ok()) {
                    Some(bytes) => feature.set_bytes(field.index, &bytes),
                    None => feature.set(field.index, &typed(value)),
                }
            }
        }
        let has_own_ids =
            definition.keeps_ids && sources.first().copied().flatten().is_some_and(|batch| batch.has_own_ids);
        Ok(Batch::made(layer.clone(), features, has_own_ids))
    }
}

fn typed(value: Value) -> Typed {
    match value {
        Value::Null => Typed::Null,
        Value::Bool(flag) => Typed::Integer(flag.into()),
        Value::Number(number) => {
            number.as_i64().map_or_else(|| Typed::Real(number.as_f64().unwrap_or(f64::NAN)), Typed::Integer)
        }
        Value::String(text) => Typed::Text(text),
        other => Typed::Text(other.to_string()),
    }
}
