//! A layer's fields, and how GDAL declares them.

use std::ffi::CString;
use std::sync::Arc;

use arrow_schema::FieldRef;
use gdal_sys::OGRFieldSubType::*;
use gdal_sys::OGRFieldType::*;
use gdal_sys::*;

use crate::ffi;

const TYPES: &[(&str, OGRFieldType::Type, OGRFieldSubType::Type)] = &[
    ("bool", OFTInteger, OFSTBoolean),
    ("int16", OFTInteger, OFSTInt16),
    ("int32", OFTInteger, OFSTNone),
    ("int64", OFTInteger64, OFSTNone),
    ("float32", OFTReal, OFSTFloat32),
    ("float64", OFTReal, OFSTNone),
    ("date", OFTDate, OFSTNone),
    ("time", OFTTime, OFSTNone),
    ("datetime", OFTDateTime, OFSTNone),
    ("binary", OFTBinary, OFSTNone),
    ("list", OFTStringList, OFSTNone),
    ("list", OFTIntegerList, OFSTNone),
    ("list", OFTInteger64List, OFSTNone),
    ("list", OFTRealList, OFSTNone),
];

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub dtype: &'static str,
    /// Of its column, which the members of a struct share.
    pub(super) index: i32,
    pub(super) origin: Origin,
}

/// What its source says beyond its type, for a format that can say the same.
#[derive(Clone)]
pub(super) enum Origin {
    Plain,
    Gdal(Arc<Declaration>),
    /// Its column, and its place among the members of that.
    Parquet(FieldRef, Vec<usize>),
}

#[derive(Clone, Default)]
pub(super) struct Declaration {
    kind: OGRFieldType::Type,
    subtype: OGRFieldSubType::Type,
    width: i32,
    precision: i32,
    alias: Option<CString>,
    comment: Option<CString>,
    default: Option<CString>,
    is_required: bool,
    is_unique: bool,
}

impl Field {
    /// A type that is not known is text.
    pub(super) fn new(name: &str, dtype: &str, index: usize) -> Self {
        let dtype = TYPES.iter().find(|(known, ..)| *known == dtype).map_or("text", |known| known.0);
        Self { name: name.to_owned(), dtype, index: index as i32, origin: Origin::Plain }
    }

    /// For another layer, and without the constraints that a row which comes twice or is empty would break.
    pub(super) fn borrowed(&self, name: &str, index: usize) -> Self {
        let origin = match &self.origin {
            Origin::Gdal(own) => Origin::Gdal(Arc::new(Declaration {
                default: None,
                is_required: false,
                is_unique: false,
                ..(**own).clone()
            })),
            other => other.clone(),
        };
        Self { origin, ..Self::new(name, self.dtype, index) }
    }

    /// Its type in the Parquet file that it comes from.
    pub(super) fn parquet_type(&self) -> Option<arrow_schema::DataType> {
        let Origin::Parquet(column, path) = &self.origin else { return None };
        crate::columns::leaves(column).into_iter().find(|(_, own, _)| own == path).map(|(.., own)| own)
    }

    /// Equal for fields whose columns can be written one after the other as they are. Only Parquet's have one.
    pub fn exact_type(&self) -> Option<String> {
        let Origin::Parquet(column, path) = &self.origin else { return None };
        let extension = column.extension_type_name().unwrap_or_default();
        Some(path.iter().fold(format!("{} {} {extension}", self.dtype, column.data_type()), |text, place| {
            format!("{text}.{place}")
        }))
    }

    pub(super) fn is_moment(&self) -> bool {
        ["date", "time", "datetime"].contains(&self.dtype)
    }

    /// The type of the items, for one of GDAL's lists.
    pub(super) fn item_dtype(&self) -> Option<&'static str> {
        let Origin::Gdal(own) = &self.origin else { return None };
        let items = [
            (OFTIntegerList, OFTInteger),
            (OFTInteger64List, OFTInteger64),
            (OFTRealList, OFTReal),
            (OFTStringList, OFTString),
        ];
        items.iter().find(|(list, _)| *list == own.kind).map(|(_, item)| dtype_of(*item, own.subtype))
    }

    /// Adds one like it to a layer of GDAL's.
    ///
    /// # Safety
    /// `layer` is live.
    pub(super) unsafe fn add_to(&self, layer: OGRLayerH, name: &str) -> bool {
        let Ok(name) = ffi::c_string(name) else { return false };
        let (kind, subtype) = match TYPES.iter().find(|(known, ..)| *known == self.dtype) {
            Some(("list", ..)) => (OFTString, OFSTJSON),
            known => known.map_or((OFTString, OFSTNone), |(_, kind, subtype)| (*kind, *subtype)),
        };
        let plain = Declaration { kind, subtype, ..Declaration::default() };
        let own = if let Origin::Gdal(own) = &self.origin { own } else { &plain };
        // SAFETY: the caller's promise; GDAL copies each text, and the layer copies the definition before it is destroyed.
        unsafe {
            let field = OGR_Fld_Create(name.as_ptr(), own.kind);
            OGR_Fld_SetSubType(field, own.subtype);
            OGR_Fld_SetWidth(field, own.width);
            OGR_Fld_SetPrecision(field, own.precision);
            own.alias.iter().for_each(|text| OGR_Fld_SetAlternativeName(field, text.as_ptr()));
            own.comment.iter().for_each(|text| OGR_Fld_SetComment(field, text.as_ptr()));
            own.default.iter().for_each(|text| OGR_Fld_SetDefault(field, text.as_ptr()));
            OGR_Fld_SetNullable(field, (!own.is_required).into());
            OGR_Fld_SetUnique(field, own.is_unique.into());
            let status = OGR_L_CreateField(layer, field, 1);
            OGR_Fld_Destroy(field);
            status == OGRErr::OGRERR_NONE
        }
    }
}

fn dtype_of(kind: OGRFieldType::Type, subtype: OGRFieldSubType::Type) -> &'static str {
    TYPES.iter().find(|known| known.1 == kind && [subtype, OFSTNone].contains(&known.2)).map_or("text", |known| known.0)
}

/// # Safety
/// `layer` is live.
pub unsafe fn fields_of(layer: OGRLayerH) -> Vec<Field> {
    // SAFETY: the caller's promise; the indices stay within the count, and each text is copied at once.
    unsafe {
        let definition = OGR_L_GetLayerDefn(layer);
        let describe = |index| {
            let (field, copy) = (OGR_FD_GetFieldDefn(definition, index), |text| CString::new(ffi::text(text)?).ok());
            let own = Declaration {
                kind: OGR_Fld_GetType(field),
                subtype: OGR_Fld_GetSubType(field),
                width: OGR_Fld_GetWidth(field),
                precision: OGR_Fld_GetPrecision(field),
                alias: copy(OGR_Fld_GetAlternativeNameRef(field)),
                comment: copy(OGR_Fld_GetComment(field)),
                default: copy(OGR_Fld_GetDefault(field)),
                is_required: OGR_Fld_IsNullable(field) == 0,
                is_unique: OGR_Fld_IsUnique(field) != 0,
            };
            let name = ffi::text(OGR_Fld_GetNameRef(field)).unwrap_or_default();
            Field { name, dtype: dtype_of(own.kind, own.subtype), index, origin: Origin::Gdal(Arc::new(own)) }
        };
        (0..OGR_FD_GetFieldCount(definition)).map(describe).collect()
    }
}

/// KML folders, for one, may share a name, and only the first could be asked for.
pub(super) fn distinct(names: &[String]) -> Vec<String> {
    let mut taken = std::collections::HashSet::new();
    let free = |name: &String| {
        let mut candidates = std::iter::once(name.clone()).chain((2..).map(|number| format!("{name}_{number}")));
        candidates.find(|candidate| taken.insert(candidate.to_ascii_lowercase())).unwrap_or_default()
    };
    names.iter().map(free).collect()
}
