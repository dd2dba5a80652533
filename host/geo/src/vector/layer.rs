//! What one layer is: its fields, its geometry and its CRS.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, OnceLock};

use gdal_sys::OGRLayerH;
use geowarrant_common::WkbType;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Object, Result, Warning, clip, err, nearest};
use geowarrant_workspace::CheckedPath;

use super::field::{Field, fields_of};
use super::places::Places;
use super::{Store, Vector};
use crate::crs::Crs;
use crate::geometry::{LongEdges, wkb_type};
use crate::table::Sheet;
use crate::{Bounds, ffi, open};

pub struct Layer {
    pub(super) vector: Arc<Vector>,
    index: usize,
    pub fields: Vec<Field>,
    /// A batch has so many. Some may be no field, and a struct is several.
    pub(super) column_count: usize,
    feature_count: OnceLock<u64>,
    /// None for a table without coordinates.
    pub geometry_type: Option<WkbType>,
    /// The columns that a table's geometry is made from.
    pub(super) places: Option<Places>,
    /// The name of the column that holds the ids, in formats that have one.
    pub(super) id_column: Option<String>,
    pub(super) ids_are_a_field: bool,
    /// Empty unless there are several.
    pub geometry_fields: Vec<String>,
    /// Which of them is read.
    pub(super) geometry_index: i32,
    /// None for a layer of a file.
    pub(super) definition: Option<Definition>,
    /// What was assumed or left out in reading it.
    pub notes: Vec<Warning>,
    in_degrees: OnceLock<Option<Crs>>,
    pub(super) quantities: OnceLock<Mutex<Object>>,
}

/// How a defined layer came about.
pub struct Definition {
    pub sources: Vec<Arc<Layer>>,
    /// For each borrowed column, its lenders: which source, and its column there, or none for its ids.
    pub borrowed: Vec<Vec<(usize, Option<i32>)>>,
    pub added: Vec<Field>,
    pub keeps_ids: bool,
}

impl Layer {
    pub(super) fn blank(vector: Arc<Vector>, index: usize) -> Self {
        Self {
            notes: vector.notes.clone(),
            vector,
            index,
            fields: Vec::new(),
            geometry_type: None,
            column_count: 0,
            feature_count: OnceLock::new(),
            places: None,
            id_column: None,
            ids_are_a_field: false,
            geometry_fields: Vec::new(),
            geometry_index: 0,
            definition: None,
            in_degrees: OnceLock::new(),
            quantities: OnceLock::new(),
        }
    }

    pub(super) fn without_places(vector: Arc<Vector>, index: usize) -> Result<Self> {
        let mut layer = Self::blank(vector, index);
        let (fields, id_column, (names, types)): (_, _, (Vec<_>, Vec<_>)) = match &layer.vector.store {
            Store::Gdal(_) => layer.read(|handle| {
                // SAFETY: the layer is live. Asking for its definition makes lazy drivers read it, and report any damage.
                unsafe {
                    let definition = gdal_sys::OGR_L_GetLayerDefn(handle);
                    let geometry = |index| {
                        let field = gdal_sys::OGR_FD_GetGeomFieldDefn(definition, index);
                        let declared = Some(gdal_sys::OGR_GFld_GetType(field))
                            .filter(|own| *own != gdal_sys::OGRwkbGeometryType::wkbNone);
                        (ffi::text(gdal_sys::OGR_GFld_GetNameRef(field)).unwrap_or_default(), declared.map(wkb_type))
                    };
                    (
                        fields_of(handle),
                        ffi::text(gdal_sys::OGR_L_GetFIDColumn(handle)),
                        (0..gdal_sys::OGR_FD_GetGeomFieldCount(definition)).map(geometry).unzip(),
                    )
                }
            })?,
            Store::Parquet(table) => (
                table.fields(),
                None,
                table.geometries().iter().map(|own| (own.name.clone(), Some(own.declared))).unzip(),
            ),
            _ => {
                let columns = layer.sheet().into_iter().flat_map(|sheet| &sheet.columns).enumerate();
                (
                    columns.map(|(index, column)| Field::new(&column.name, column.dtype, index)).collect(),
                    None,
                    Default::default(),
                )
            }
        };
        layer.column_count = fields.last().map_or(0, |field| field.index as usize + 1);
        let (id_column, chosen) = (layer.vector.key.clone().or(id_column), layer.choose_geometry(&names)?);
        // GeoJSON takes a field called id for the key, although its values may repeat.
        layer.ids_are_a_field =
            fields.iter().any(|field| id_column.as_ref().is_some_and(|name| name.eq_ignore_ascii_case(&field.name)));
        (layer.fields, layer.id_column) = (fields, id_column.filter(|_| !layer.ids_are_a_field));
        (layer.geometry_index, layer.geometry_fields) =
            (chosen as i32, if names.len() > 1 { names } else { Vec::new() });
        layer.geometry_type = types.get(chosen).copied().flatten();
        Ok(layer)
    }

    /// Only for a layer of GDAL's. The handle is live, and this thread's alone, for the length of `work`.
    pub(super) fn with<T>(&self, work: impl FnOnce(OGRLayerH) -> T) -> T {
        let Store::Gdal(dataset) = &self.vector.store else { unreachable!("the layer is not GDAL's") };
        let dataset = dataset.locked();
        // SAFETY: the dataset is open, and the index is that of one of its layer names.
        work(unsafe { gdal_sys::GDALDatasetGetLayer(dataset.c_dataset(), self.index as i32) })
    }

    /// Drivers report a damaged record and then go on, or end as if the layer had.
    pub(super) fn read<T>(&self, work: impl FnOnce(OGRLayerH) -> T) -> Result<T> {
        match ffi::listen(|| self.with(work)) {
            (_, ref complaints)
                if let Some((text, field)) = complaints.warnings.iter().find_map(|said| misread(said)) =>
            {
                self.vector.is_spoilt.store(true, Ordering::Relaxed);
                Err(err!(
                    "unreadable_dataset",
                    "In {}, the field {field} is declared to hold numbers, and has {:?}, which would be read as another value. Correct such cells, or export the file again.",
                    self.path(),
                    clip(text, 60)
                ))
            }
            (value, complaints) if complaints.failures.is_empty() => {
                self.vector
                    .warnings
                    .locked()
                    .extend(complaints.warnings.into_iter().filter(|said| !said.contains(CUT_SHORT)));
                Ok(value)
            }
            (_, complaints) => {
                self.vector.is_spoilt.store(true, Ordering::Relaxed);
                Err(open::damaged(self.path(), &complaints.cause()))
            }
        }
    }

    pub(super) fn take_warnings(&self) -> Vec<Warning> {
        open::notes(self.path(), &std::mem::take(&mut *self.vector.warnings.locked()))
    }

    /// A parcel may have both a label point and an outline, and the first is not the more likely.
    fn choose_geometry(&self, names: &[String]) -> Result<usize> {
        let source = &self.vector.source;
        let choices = || clip(&names.join(", "), 500);
        match &source.geometry_field {
            Some(wanted) if !names.is_empty() && self.sheet().is_none() => {
                names.iter().position(|name| name.eq_ignore_ascii_case(wanted)).ok_or_else(|| {
                    let remedy = if names.len() > 1 {
                        format!("Choose one of: {}", choices())
                    } else {
                        "It has geometry of its own, so leave geometry_field out".to_owned()
                    };
                    err!("unknown_field", "{} has no geometry column {:?}. {remedy}.", self.name(), clip(wanted, 100))
                })
            }
            None if names.len() > 1 && !source.takes_any_geometry => Err(err!(
                "geometry_required",
                "{} has {} geometry columns. Pass geometry_field as one of: {}. For an input that does not take that argument, first make a copy with it in vector_convert.",
                self.name(),
                names.len(),
                choices()
            )),
            _ => Ok(0),
        }
    }

    pub(super) fn sheet(&self) -> Option<&Sheet> {
        if let Store::Sheets(sheets) = &self.vector.store { sheets.get(self.index) } else { None }
    }

    /// Counted once, and before any pass, since counting may move a driver's cursor.
    pub fn feature_count(&self) -> Result<u64> {
        let count = match (&self.vector.store, self.feature_count.get()) {
            (_, Some(known)) => *known,
            (Store::Gdal(_), _) => {
                // SAFETY: the layer is live.
                self.read(|handle| unsafe { gdal_sys::OGR_L_GetFeatureCount(handle, 1) }.max(0) as u64)?
            }
            (Store::Parquet(table), _) => table.row_count(),
            _ => self.sheet().map_or(0, |sheet| sheet.row_count),
        };
        Ok(*self.feature_count.get_or_init(|| count))
    }

    /// None unless the file tells it without its features being read here.
    pub(super) fn stated_extent(&self) -> Result<Option<Option<Bounds>>> {
        match &self.vector.store {
            _ if self.geometry_type.is_none() => Ok(Some(None)),
            Store::Parquet(table) => Ok(table.extent(self).map(Some)),
            Store::Gdal(_) if self.places.is_none() => {
                let mut found = gdal_sys::OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
                // SAFETY: the layer is live. A driver that streams reports damage once, and then seems empty.
                let status = self.read(|handle| unsafe {
                    match self.geometry_index {
                        0 => gdal_sys::OGR_L_GetExtent(handle, &mut found, 1),
                        index => gdal_sys::OGR_L_GetExtentEx(handle, index, &mut found, 1),
                    }
                })?;
                let bounds = [found.MinX, found.MinY, found.MaxX, found.MaxY];
                Ok(Some(
                    (status == gdal_sys::OGRErr::OGRERR_NONE && bounds.iter().all(|edge| edge.is_finite()))
                        .then_some(bounds),
                ))
            }
            _ => Ok(None),
        }
    }

    pub(super) fn malformed_geometry(&self, id: i64) -> Error {
        open::damaged(self.path(), &format!("the geometry of the feature with FID {id} is not well-known binary"))
    }

    pub fn path(&self) -> &CheckedPath {
        &self.vector.source.path
    }

    pub fn name(&self) -> String {
        self.vector.layer_names[self.index].clone()
    }

    pub fn crs(&self) -> Result<Option<Crs>> {
        match (&self.vector.source.crs, &self.places) {
            (Some(stated), _) => Ok(Some(stated.clone())),
            (None, Some(Places::Points { assumes_wgs84: true, .. } | Places::Angles(_))) => {
                Crs::parse(&self.vector.registry, "EPSG:4326").map(Some)
            }
            _ if let Some(crs) = &self.vector.crs => Ok(crs.clone()),
            _ if let Store::Parquet(table) = &self.vector.store => table.crs(self),
            _ if !matches!(self.vector.store, Store::Gdal(_)) => Ok(None),
            _ => {
                // SAFETY: the layer is live, and returns null or a reference that it keeps alive.
                let declared = |handle| unsafe {
                    Crs::from_handle(
                        &self.vector.registry,
                        match self.geometry_index {
                            0 => gdal_sys::OGR_L_GetSpatialRef(handle),
                            index => gdal_sys::OGR_GFld_GetSpatialRef(gdal_sys::OGR_FD_GetGeomFieldDefn(
                                gdal_sys::OGR_L_GetLayerDefn(handle),
                                index,
                            )),
                        },
                    )
                };
                ffi::listen(|| self.with(declared)).0
            }
        }
    }

    /// Its CRS and how they are read, if it may have edges of over 180 degrees that need reading.
    pub(super) fn long_edges(&self) -> Option<(&Crs, LongEdges)> {
        let reading = self.vector.source.long_edges;
        let has_edges =
            reading != LongEdges::Kept && self.geometry_type.is_some_and(|declared| !declared.flat.is_points());
        let crs = || self.crs().ok().flatten().filter(|crs| crs.is_in_degrees());
        Some((has_edges.then(|| self.in_degrees.get_or_init(crs))?.as_ref()?, reading))
    }

    pub fn key(&self) -> Option<&str> {
        self.id_column.as_deref().filter(|name| !name.is_empty())
    }

    pub(super) fn is_key(&self, name: &str) -> bool {
        self.key().is_some_and(|key| key.eq_ignore_ascii_case(name.trim()))
    }

    /// In any letter case, if none has the very name.
    pub(super) fn field(&self, name: &str) -> Result<&Field> {
        let exact = self.fields.iter().find(|field| field.name == name);
        exact
            .or_else(|| self.fields.iter().find(|field| field.name.to_lowercase() == name.trim().to_lowercase()))
            .ok_or_else(|| {
                let hint = nearest(name, self.fields.iter().map(|field| field.name.as_str()))
                    .map(|near| format!(" Did you mean {near}?"));
                err!(
                    "unknown_field",
                    "{} has no field {:?}.{} Its fields are: {}.",
                    self.name(),
                    clip(name, 100),
                    hint.unwrap_or_default(),
                    self.field_list()
                )
            })
    }

    /// One field, or all the members of a struct.
    pub(super) fn fields_named(&self, name: &str) -> Result<Vec<&Field>> {
        let prefix = format!("{}.", name.trim().to_lowercase());
        let members =
            || Vec::from_iter(self.fields.iter().filter(|field| field.name.to_lowercase().starts_with(&prefix)));
        self.field(name)
            .map(|field| vec![field])
            .or_else(|error| Some(members()).filter(|all| !all.is_empty()).ok_or(error))
    }

    pub(super) fn field_list(&self) -> String {
        clip(&self.fields.iter().map(|field| field.name.as_str()).collect::<Vec<_>>().join(", "), 1000)
    }
}

const CUT_SHORT: &str = " parsed incompletely to ";

/// The text and its field, if this is GDAL's warning that it kept only the start of a number, and the rest mattered.
fn misread(warning: &str) -> Option<(&str, &str)> {
    let (text, rest) = warning.strip_prefix("Value '")?.rsplit_once("' of field ")?;
    let (field, kept) = rest.rsplit_once(CUT_SHORT)?;
    let kept = kept.trim_end_matches('.').rsplit(' ').next()?.parse::<f64>().ok()?;
    // GDAL prints 16 digits of what it kept.
    let is_same = text.trim().parse::<f64>().is_ok_and(|meant| (meant - kept).abs() <= 1e-15 * meant.abs());
    (!is_same).then_some((text, field))
}
