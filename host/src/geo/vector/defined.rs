//! Layers that a plugin defines, to write columns of its own beside those of an input.

use std::sync::{Arc, Mutex};

use gdal_sys::OGRErr::OGRERR_NONE;
use serde_json::Value;

use super::feature::Feature;
use super::layer::Layer;
use super::memory::{self, Field};
use super::{Batch, Reader, Vector};
use crate::geo::Source;
use crate::geo::table::Typed;
use crate::protocol::{Error, Result, clip};
use crate::workspace::CheckedPath;

const MAX_ADDED_FIELDS: usize = 2000;
const MAX_ROWS: usize = 65_536;

/// How a defined layer came about.
pub struct Definition {
    base: Option<Arc<Layer>>,
    added: Vec<Field>,
}

impl Reader {
    /// `fields` are names and types.
    pub fn define(
        output: CheckedPath,
        base: Option<&Self>,
        fields: &[(String, String)],
        geometry_type: Option<u32>,
    ) -> Result<Self> {
        let base = base.map(|reader| reader.layer.clone());
        let (dataset, taken) =
            (memory::dataset()?, |name: &str| base.as_ref().is_some_and(|base| base.field(name).is_ok()));
        if fields.len() > MAX_ADDED_FIELDS {
            return Err(Error::new(
                "limit_exceeded",
                format!("At most {MAX_ADDED_FIELDS} columns can be added. Ask for fewer."),
            ));
        }
        if let Some((name, _)) = fields.iter().find(|(name, _)| taken(name)) {
            return Err(Error::invalid_argument(format!("The column {:?} is there already.", clip(name, 100))));
        }
        let handle = memory::add_layer(&dataset, [])?;
        // SAFETY: both layers are live, and the source has the fields that it lists.
        let all = unsafe {
            let copy_fields = |source| {
                let copy =
                    |field: &Field| gdal_sys::OGR_L_CreateField(handle, memory::definition_of(source, field.index), 1);
                memory::fields_of(source).iter().all(|field| copy(field) == OGRERR_NONE)
            };
            let is_made = base.as_ref().is_none_or(|base| base.with(copy_fields))
                && fields.iter().all(|(name, dtype)| memory::add_field(handle, name, dtype));
            is_made.then(|| memory::fields_of(handle))
        };
        let all = all.ok_or_else(|| Error::invalid_argument("A column's name holds a NUL character. Rename it."))?;
        let added = all[all.len() - fields.len()..].to_vec();

        let vector = Vector {
            source: base.as_ref().map_or_else(
                || Ok(Source::plain(output.clone())),
                |base| Ok::<_, Error>(Source { crs: base.crs()?, ..base.vector.source.clone() }),
            )?,
            dataset: Mutex::new(dataset),
            _copy: None,
            sheets: None,
            notes: Vec::new(),
            driver: base.as_ref().map(|base| base.vector.driver.clone()).unwrap_or_default(),
            layer_names: vec![base.as_ref().map_or_else(|| output.stem(), |base| base.name())],
            files: Vec::new(),
        };
        let mut layer = Layer::blank(Arc::new(vector), 0);
        if let Some(base) = &base {
            (layer.fields, layer.places, layer.id_column) =
                (base.fields.clone(), base.places.clone(), base.id_column.clone());
        }
        layer.fields.extend(added.iter().cloned());
        (layer.geometry_type, layer.definition) = (geometry_type, Some(Definition { base, added }));
        Ok(Self::new(layer))
    }

    pub fn make_batch(&self, base: Option<&Batch>, rows: &str) -> Result<Batch> {
        let (layer, rows) = (&self.layer, serde_json::from_str::<Vec<Vec<Value>>>(rows).ok());
        let fits = |(definition, rows): &(&Definition, Vec<Vec<Value>>)| {
            definition.base.as_ref().map(Arc::as_ptr) == base.map(|batch| Arc::as_ptr(&batch.layer))
                && rows.len() <= MAX_ROWS
                && base.is_none_or(|batch| batch.len() == rows.len())
                && rows.iter().all(|row| row.len() == definition.added.len())
        };
        let (definition, rows) = layer.definition.as_ref().zip(rows).filter(fits).ok_or_else(|| {
            Error::invalid_argument("A batch needs a defined layer, a batch of its base if it has one, and a value for each added column of each feature.")
        })?;
        // SAFETY: the layer is live, and the batch keeps it so.
        let mut features: Vec<_> =
            layer.with(|handle| rows.iter().map(|_| unsafe { Feature::blank(handle) }).collect());
        if let Some(base) = base {
            base.with_features(|sources| {
                features.iter_mut().zip(sources).for_each(|(feature, source)| feature.copy_from(source))
            });
        }
        for (feature, row) in features.iter_mut().zip(rows) {
            definition.added.iter().zip(row).for_each(|(field, value)| feature.set(field.index, &typed(value)));
        }
        Ok(Batch::made(layer.clone(), features, base.is_some_and(|batch| batch.has_own_ids)))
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
