//! Carrying a layer's attributes and ids into a GDAL layer, and saying what its format does to them.

use std::ffi::c_int;

use gdal_sys::OGRLayerH;
use geowarrant_common::GeometryType;
use geowarrant_protocol::{Control, Result};

use super::format::Format;
use super::{Layout, warn_of_changes};
use crate::columns::{Column, Scalar, moments};
use crate::vector::Batch;
use crate::vector::feature::Feature;
use crate::vector::field::{Field, fields_of};
use crate::vector::memory::add_field;

/// What becomes of the source's feature ids.
#[derive(PartialEq)]
enum Ids {
    Kept,
    /// They are a named key, which goes into the field with this index.
    InField(c_int, String),
    /// The output numbers its features afresh.
    Dropped,
}

pub struct Columns {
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
        // SAFETY: the caller's promise.
        unsafe {
            let mut columns = Self { pairs: Vec::new(), ids: Ids::Dropped };
            for field in fields {
                let name = columns.free_name(&field, layout, format);
                // Only GeoJSON has a place for lists of any depth.
                let is_nested =
                    field.dtype == "list" && field.item_dtype().is_none() && !format.driver.starts_with("GeoJSON");
                let as_text = is_nested || format.as_text.contains(&field.dtype);
                let added = add(target, &name, || {
                    if as_text { add_field(target, &name, "text") } else { field.add_to(target, &name) }
                })?;
                let is_json = field.dtype == "list" && !as_text;
                let added = Field { dtype: if is_json { "list" } else { added.dtype }, ..added };
                columns.pairs.push((field, added));
            }
            columns.ids = match (format.driver, layout.named_key()) {
                ("GPKG", _) if like.id_column.is_some() => Ids::Kept,
                ("GeoJSON", _) if like.vector.driver == "GeoJSON" => Ids::Kept,
                (_, Some(name)) => {
                    let dtype = if format.as_text.contains(&"int64") { "text" } else { "int64" };
                    add(target, name, || add_field(target, name, dtype)).map(|own| Ids::InField(own.index, own.name))?
                }
                _ => Ids::Dropped,
            };
            Some(columns)
        }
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

    /// The names of the fields in the output.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let key = if let Ids::InField(_, name) = &self.ids { Some(name.as_str()) } else { None };
        self.pairs.iter().map(|(_, made)| made.name.as_str()).chain(key)
    }

    pub fn of<'a>(&'a self, batch: &'a Batch) -> Result<Values<'a>> {
        let columns = self.pairs.iter().map(|(from, _)| batch.values(from)).collect::<Result<_>>()?;
        Ok(Values { layout: self, columns, ids: batch.ids() })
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

/// A batch's values, as the output's fields take them.
pub struct Values<'a> {
    layout: &'a Columns,
    columns: Vec<Column>,
    ids: &'a [i64],
}

impl Values<'_> {
    /// Each with the index of its field, in the order of their names.
    pub fn row(&self, row: usize) -> impl Iterator<Item = (c_int, Scalar<'_>)> {
        let key = if let Ids::InField(index, _) = self.layout.ids {
            Some((index, Scalar::Integer(self.ids[row])))
        } else {
            None
        };
        let values = self.layout.pairs.iter().zip(&self.columns).map(move |((_, made), column)| {
            let value = match (made.dtype, column.at(row)) {
                ("text", value) => value.into_text().map_or(Scalar::Null, Scalar::Text),
                ("time" | "datetime", Scalar::Text(moment)) => Scalar::Text(moments::to_milliseconds(&moment).into()),
                (_, value) => value,
            };
            (made.index, value)
        });
        values.chain(key)
    }

    /// None where the output is to give it one.
    pub fn id(&self, row: usize) -> Option<i64> {
        Some(self.ids[row]).filter(|id| self.layout.ids == Ids::Kept && *id != -1)
    }

    pub fn fill(&self, row: usize, feature: &mut Feature) {
        self.row(row).for_each(|(index, value)| feature.set(index, &value));
        self.id(row).into_iter().for_each(|id| feature.set_id(id));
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
