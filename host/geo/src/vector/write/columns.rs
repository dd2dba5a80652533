//! Carrying a layer's attributes and ids into a GDAL layer, and saying what its format does to them.

use std::ffi::c_int;

use gdal_sys::OGRErr::OGRERR_NONE;
use gdal_sys::OGRLayerH;
use geowarrant_protocol::Control;
use geowarrant_wkb_type::GeometryType;

use super::format::Format;
use super::{Layout, warn_of_changes};
use crate::table::Typed;
use crate::vector::feature::Feature;
use crate::vector::memory::{Field, add_field, definition_of, fields_of};

/// What becomes of the source's feature ids.
#[derive(PartialEq)]
enum Ids {
    Kept,
    /// They are a named key, which goes into the field with this index.
    InField(c_int),
    /// The output numbers its features afresh.
    Dropped,
}

pub struct Columns {
    /// For each source field, its index in the output; -1 if it is left out or written as text.
    map: Vec<c_int>,
    /// Each source field that is written, and what it became.
    pairs: Vec<(Field, Field)>,
    ids: Ids,
}

impl Columns {
    /// Adds the source's fields to the target.
    ///
    /// # Safety
    /// `target` is live.
    pub unsafe fn create(layout: &Layout, format: &Format, target: OGRLayerH) -> Option<Self> {
        let (like, fields) = (&layout.like, layout.written_fields().ok()?);
        // SAFETY: the caller's promise; the source is live within `with`, and has the fields that it listed.
        like.with(|source| unsafe {
            let mut columns = Self { map: vec![-1; fields_of(source).len()], pairs: Vec::new(), ids: Ids::Dropped };
            for field in fields {
                let as_text = format.as_text.contains(&field.dtype);
                let name = columns.free_name(&field, layout, format);
                let added = add(target, &name, || match (as_text, name == field.name) {
                    (true, _) => add_field(target, &name, "text"),
                    (false, false) => add_field(target, &name, field.dtype),
                    (false, true) => {
                        gdal_sys::OGR_L_CreateField(target, definition_of(source, field.index), 1) == OGRERR_NONE
                    }
                })?;
                columns.map[field.index as usize] = if as_text { -1 } else { added.index };
                columns.pairs.push((field, added));
            }
            columns.ids = match (format.driver, layout.named_key()) {
                ("GPKG", _) if like.id_column.is_some() => Ids::Kept,
                ("GeoJSON", _) if like.vector.driver == "GeoJSON" => Ids::Kept,
                (_, Some(name)) => {
                    let dtype = if format.as_text.contains(&"int64") { "text" } else { "int64" };
                    Ids::InField(add(target, name, || add_field(target, name, dtype))?.index)
                }
                _ => Ids::Dropped,
            };
            Some(columns)
        })
    }

    /// Most formats ignore letter case, and two give some names a meaning and a type of their own.
    fn free_name(&self, field: &Field, layout: &Layout, format: &Format) -> String {
        let is_meant = layout.like.vector.driver.ends_with(format.driver)
            || match (format.driver, field.name.as_str(), field.dtype) {
                ("GPX", "time", "datetime") => true,
                ("GPX", "ele", dtype) => {
                    layout.geometry_type == Some(GeometryType::Point.into())
                        && (dtype.starts_with("int") || dtype.starts_with("float"))
                }
                _ => false,
            };
        let is_reserved =
            |name: &str| !is_meant && format.reserved.iter().any(|reserved| reserved.eq_ignore_ascii_case(name));
        let is_taken = |name: &str| {
            !format.driver.starts_with("GeoJSON")
                && self.pairs.iter().any(|(_, made)| made.name.eq_ignore_ascii_case(name))
        };
        let mut candidates =
            std::iter::once(field.name.clone()).chain((2..).map(|number| format!("{}_{number}", field.name)));
        candidates.find(|name| !is_reserved(name) && !is_taken(name)).unwrap_or_default()
    }

    pub fn drops_ids(&self) -> bool {
        self.ids == Ids::Dropped
    }

    /// `source` and `target` belong to the layers that this was made for.
    pub fn copy(&self, source: &Feature, target: &mut Feature) {
        target.copy_fields(source, &self.map);
        for (from, to) in self.pairs.iter().filter(|(from, _)| self.map[from.index as usize] < 0) {
            target.set(to.index, &source.value_as_text(from).map_or(Typed::Null, Typed::Text));
        }
        match self.ids {
            Ids::Kept => target.set_id(source.id()),
            Ids::InField(index) => target.set(index, &Typed::Integer(source.id())),
            Ids::Dropped => {}
        }
    }

    /// `found` are the fields of the finished file, if it was read back.
    pub fn report(&self, driver: &str, found: &[Field], control: &Control) {
        let (mut renamed, mut retyped) = (Vec::new(), Vec::new());
        for (from, to) in &self.pairs {
            let dtype = found.iter().find(|field| field.name == to.name).unwrap_or(to).dtype;
            renamed.extend((from.name != to.name).then(|| format!("{} is {}", from.name, to.name)));
            // Where a driver picks a type by the values, or only widens one, nothing is lost.
            let is_kin =
                ["int", "float"].iter().any(|family| from.dtype.starts_with(family) && dtype.starts_with(family));
            retyped.extend(
                (from.dtype != dtype && !is_kin).then(|| format!("{} was {} and is {dtype}", from.name, from.dtype)),
            );
        }
        warn_of_changes("field_renamed", &format!("{driver} cannot hold these names"), &renamed, control);
        warn_of_changes("field_type_changed", &format!("{driver} cannot hold these types"), &retyped, control);
    }
}

impl Layout {
    /// The source's id column, if it is a key with a name of its own.
    pub(super) fn named_key(&self) -> Option<&str> {
        self.like.id_column.as_deref().filter(|name| !name.eq_ignore_ascii_case("fid") && self.fields.is_none())
    }
}

/// Runs `create`, and gives the field that it made.
///
/// # Safety
/// `layer` is live.
unsafe fn add(layer: OGRLayerH, name: &str, create: impl FnOnce() -> bool) -> Option<Field> {
    // SAFETY: the caller's promise.
    unsafe {
        let count_before = fields_of(layer).len();
        let fields = create().then(|| fields_of(layer))?;
        // A format with fixed fields, as KML has, may take one of its own instead of adding one.
        fields.get(count_before).or_else(|| fields.iter().find(|field| field.name.eq_ignore_ascii_case(name))).cloned()
    }
}
