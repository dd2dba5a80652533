//! The records of what a layer's fields mean, which go with the fields from input to output. Only plugins read them.

use std::sync::MutexGuard;

use geowarrant_protocol::Object;
use geowarrant_protocol::sync::Locked;
use serde_json::Value;

use super::layer::Layer;
use crate::ffi;

/// The item of a GeoPackage layer's or a Parquet file's metadata that holds them.
pub(super) const TAG: &std::ffi::CStr = c"GEOWARRANT_QUANTITIES";
/// In place of a field's name, for the record of the shapes.
pub(super) const SHAPES: &str = "";
/// A shapefile cuts names to this many characters.
const SHAPEFILE_NAME: usize = 10;

impl Layer {
    /// By field.
    pub fn quantities(&self) -> MutexGuard<'_, Object> {
        let records = self.quantities.get_or_init(|| self.embedded_quantities().unwrap_or_default().into());
        records.locked()
    }

    /// A field that it lacks is passed over.
    pub fn set_quantity(&self, field: &str, record: Object) {
        let name = if field == SHAPES { Some(SHAPES) } else { self.field(field).ok().map(|field| &*field.name) };
        self.quantities().extend(name.map(|name| (name.to_owned(), record.into())));
    }

    fn embedded_quantities(&self) -> Option<Object> {
        let text = match &self.vector.store {
            super::Store::Parquet(table) => table.metadata(&TAG.to_string_lossy()),
            // SAFETY: the layer is live, the arguments are C strings, and the text is copied at once.
            super::Store::Gdal(_) if self.vector.driver == "GPKG" => self
                .with(|handle| unsafe { ffi::text(gdal_sys::GDALGetMetadataItem(handle, TAG.as_ptr(), c"".as_ptr())) }),
            _ => None,
        };
        let mut records: Object = serde_json::from_str(&text?).ok()?;
        records.retain(|_, record| record.is_object());
        Some(records)
    }

    /// Adds what is kept outside the file.
    pub fn learn(&self, derived: &Object, stated: &Object) {
        if derived.is_empty() && stated.is_empty() {
            return;
        }
        let mut records = self.quantities();
        records.extend(derived.get(SHAPES).map(|record| (SHAPES.to_owned(), record.clone())));
        for field in &self.fields {
            let is_cut = |name: &str| field.name.chars().count() == SHAPEFILE_NAME && name.starts_with(&field.name);
            let own = derived
                .get(&field.name)
                .or_else(|| derived.iter().find(|(name, _)| is_cut(name)).map(|(_, record)| record));
            records.extend(own.filter(|record| record.is_object()).map(|record| (field.name.clone(), record.clone())));
            if let Some(statement) = stated.get(&field.name.to_lowercase()) {
                records.entry(&field.name).or_insert_with(|| Value::Object(Object::new()))["stated"] =
                    statement.clone();
            }
        }
    }
}
