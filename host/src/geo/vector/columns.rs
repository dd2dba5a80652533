//! Carrying a layer's attributes and ids into another format, and saying what that format does to them.

use std::ffi::c_int;

use gdal_sys::OGRErr::OGRERR_NONE;
use gdal_sys::{OGRFieldType, OGRLayerH};

use super::batch::Feature;
use super::format::Format;
use super::layer::{field_definitions, field_name, field_type};
use crate::geo::ffi;
use crate::protocol::Control;

/// A shapefile writes reals with 15 decimals, which leaves fewer than 9 digits of anything smaller.
const SMALLEST_SHAPEFILE_REAL: f64 = 1e-6;

/// What becomes of the source's feature ids.
enum Ids {
    Kept,
    /// They are a named key, which goes into the field with this index.
    InField(c_int),
    /// The output numbers its features afresh.
    Dropped,
}

pub(super) struct Columns {
    driver: &'static str,
    /// For each source field, its index in the output; -1 for one of `lists`.
    map: Vec<c_int>,
    /// Source and output index of each list that is written as JSON text.
    lists: Vec<(c_int, c_int)>,
    /// Source index and name.
    reals: Vec<(c_int, String)>,
    ids: Ids,
}

impl Columns {
    /// Adds the source's fields to the target.
    ///
    /// # Safety
    /// Both layers are live.
    pub unsafe fn create(
        source: OGRLayerH,
        source_driver: &str,
        target: OGRLayerH,
        format: &Format,
        control: &Control,
    ) -> Option<Self> {
        let mut columns =
            Self { driver: format.driver, map: Vec::new(), lists: Vec::new(), reals: Vec::new(), ids: Ids::Dropped };
        // SAFETY: the caller's promise; definitions are read while their layers live.
        unsafe {
            for (index, field) in (0..).zip(field_definitions(source)) {
                let (name, old) = (field_name(field), field_type(field));
                let as_json = old == "list" && format.as_text.contains(&old);
                let added = add(target, &name, || match as_json {
                    true => add_plain(target, &name, OGRFieldType::OFTString),
                    false => gdal_sys::OGR_L_CreateField(target, field, 1) == OGRERR_NONE,
                })?;
                columns.map.push(if as_json { -1 } else { added });
                columns.lists.extend(as_json.then_some((index, added)));
                let new = if format.as_text.contains(&old) {
                    "text"
                } else {
                    field_type(field_definitions(target)[added as usize])
                };
                if old != new {
                    control.warn(
                        "field_type_changed",
                        &format!("{} cannot hold {name} as {old}, so it is {new}.", format.driver),
                    );
                }
                columns.reals.extend(old.starts_with("float").then_some((index, name)));
            }
            let key = ffi::text(gdal_sys::OGR_L_GetFIDColumn(source));
            let is_a_field = |name: &String| {
                field_definitions(source).into_iter().any(|field| field_name(field).eq_ignore_ascii_case(name))
            };
            columns.ids = match (format.driver, key) {
                ("GPKG", Some(_)) => Ids::Kept,
                ("GeoJSON", _) if source_driver == "GeoJSON" => Ids::Kept,
                (_, Some(name)) if !name.eq_ignore_ascii_case("fid") && !is_a_field(&name) => {
                    Ids::InField(add(target, &name, || add_plain(target, &name, OGRFieldType::OFTInteger64))?)
                }
                _ => Ids::Dropped,
            };
        }
        Some(columns)
    }

    pub fn source_count(&self) -> usize {
        self.map.len()
    }

    /// # Safety
    /// `source` and `target` belong to the layers that this was made for, and the source still has as many fields.
    pub unsafe fn copy(&self, source: &Feature, target: &Feature, row: u64, control: &Control) -> Option<()> {
        // SAFETY: the caller's promise; every index was made for these layers.
        unsafe {
            gdal_sys::OGR_F_SetFromWithMap(target.0, source.0, 1, self.map.as_ptr());
            for (from, to) in &self.lists {
                match source.value(*from, "list") {
                    serde_json::Value::Null => gdal_sys::OGR_F_SetFieldNull(target.0, *to),
                    list => {
                        gdal_sys::OGR_F_SetFieldString(target.0, *to, ffi::c_string(list.to_string()).ok()?.as_ptr())
                    }
                }
            }
            let id = gdal_sys::OGR_F_GetFID(source.0);
            match self.ids {
                Ids::Kept => _ = gdal_sys::OGR_F_SetFID(target.0, id),
                Ids::InField(index) => gdal_sys::OGR_F_SetFieldInteger64(target.0, index, id),
                Ids::Dropped if id < 0 || matches!((id as u64).checked_sub(row), Some(0 | 1)) => {}
                Ids::Dropped => control.warn("ids_renumbered", "The source's feature ids are not its row numbers, and the output numbers its features afresh. Copy them into a field first to keep them."),
            }
            for (index, name) in self.reals.iter().filter(|_| self.driver == "ESRI Shapefile") {
                let size = gdal_sys::OGR_F_GetFieldAsDouble(source.0, *index).abs();
                if size > 0.0 && size < SMALLEST_SHAPEFILE_REAL {
                    control.warn("precision_lost", &format!("A shapefile keeps 15 decimals, so the tiny values of {name} lost digits. A .gpkg keeps them."));
                }
            }
        }
        Some(())
    }
}

/// Runs `create`, and gives the index of the field that it made.
///
/// # Safety
/// `layer` is live.
unsafe fn add(layer: OGRLayerH, name: &str, create: impl FnOnce() -> bool) -> Option<c_int> {
    // SAFETY: the caller's promise.
    unsafe {
        let count_before = field_definitions(layer).len();
        let fields = create().then(|| field_definitions(layer))?;
        // A format with fixed fields, as KML has, may take one of its own instead of adding one.
        let reused = || fields.iter().position(|field| field_name(*field).eq_ignore_ascii_case(name));
        (fields.len() > count_before).then_some(count_before).or_else(reused).map(|index| index as c_int)
    }
}

/// # Safety
/// `layer` is live.
unsafe fn add_plain(layer: OGRLayerH, name: &str, kind: OGRFieldType::Type) -> bool {
    let Ok(name) = ffi::c_string(name) else { return false };
    // SAFETY: the caller's promise; the layer copies the definition before it is destroyed.
    unsafe {
        let field = gdal_sys::OGR_Fld_Create(name.as_ptr(), kind);
        let status = gdal_sys::OGR_L_CreateField(layer, field, 1);
        gdal_sys::OGR_Fld_Destroy(field);
        status == OGRERR_NONE
    }
}
