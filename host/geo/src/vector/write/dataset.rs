//! Writing layers through a GDAL driver.

use std::ptr::null_mut;

use gdal::vector::LayerAccess;
use gdal::{Dataset, DriverManager, GdalOpenFlags};
use gdal_sys::OGRErr::OGRERR_NONE;
use gdal_sys::{GDALDataType, OGRLayerH, OGRwkbGeometryType};
use geowarrant_common::WkbType;
use geowarrant_protocol::{Control, Error, Object, Result, err};
use geowarrant_workspace::{CheckedPath, Delivery};

use super::columns::Columns;
use super::format::{Format, SHAPEFILE};
use super::{Layout, Sink, geopackage};
use crate::NOTE_TAG;
use crate::columns::Scalar;
use crate::geometry::{Geometries, Geometry, ogr_type};
use crate::open::{self, Kind};
use crate::vector::feature::Feature;
use crate::vector::field::fields_of;
use crate::vector::scan::can;
use crate::vector::{Batch, quantities};
use crate::{Staged, ffi};

const NOTE_MEMBER: &str = "provenance";

pub struct DatasetSink {
    /// The last is being written. Declared before `dataset`, whose connection they may use.
    layers: Vec<Begun>,
    dataset: Dataset,
    format: &'static Format,
    is_kept: bool,
}

struct Begun {
    handle: OGRLayerH,
    name: String,
    declared: WkbType,
    has_crs: bool,
    columns: Columns,
    written: u64,
    /// Until the layer is ended.
    rows: Option<geopackage::Rows>,
}

// SAFETY: the layer handles belong to the dataset, which may move between threads, and move with it.
unsafe impl Send for DatasetSink {}

impl DatasetSink {
    pub fn create(
        layout: &Layout,
        format: &'static Format,
        path: CheckedPath,
        staged: &Staged,
        control: &Control,
    ) -> Result<Self> {
        let is_kept =
            path == staged.main_file() && !staged.target.relative().starts_with(geowarrant_workspace::STATE_FOLDER);
        let mut sink =
            Self { dataset: open_for_writing(&path, staged, format, control)?, format, is_kept, layers: Vec::new() };
        sink.next_layer(layout, staged, control)?;
        Ok(sink)
    }

    fn end_layer(&mut self, staged: &Staged, control: &Control) -> Result<()> {
        let Some(layer) = self.layers.last_mut() else { return Ok(()) };
        layer
            .rows
            .take()
            .map(geopackage::Rows::finish)
            .transpose()
            .map_err(|cause| geopackage::failure(staged, &cause))?;
        staged.attempt(control, || {
            // SAFETY: the layer is live until the dataset is closed.
            (unsafe { gdal_sys::OGR_L_CommitTransaction(layer.handle) } == OGRERR_NONE).then_some(())
        })
    }

    fn layer_options(&self, layout: &Layout) -> Result<Vec<String>> {
        // A format's own columns must not collide with an attribute.
        let unused = |wanted: &str| {
            let mut name = wanted.to_owned();
            while layout.like.field(&name).is_ok() {
                name.push('_');
            }
            name
        };
        let mut options: Vec<String> = self.format.layer_options.iter().map(|option| option.to_string()).collect();
        match self.format.driver {
            "GPKG" => options.extend([
                format!("FID={}", layout.like.id_column.clone().unwrap_or_else(|| unused("fid"))),
                format!("GEOMETRY_NAME={}", unused("geom")),
                // Only other programs use the index, and none sees a handle or a draft.
                format!("SPATIAL_INDEX={}", if self.is_kept { "YES" } else { "NO" }),
            ]),
            "OpenFileGDB" => {
                let id = if layout.named_key().is_some_and(|key| key.eq_ignore_ascii_case("OBJECTID")) {
                    "OBJECTID_1"
                } else {
                    "OBJECTID"
                };
                options.extend([format!("FID={}", unused(id)), format!("GEOMETRY_NAME={}", unused("SHAPE"))]);
            }
            "GeoJSON" => {
                let mut members: Object =
                    layout.members.as_deref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
                // The note takes the description, unless the caller has one.
                let note_name = if members.contains_key("description") { NOTE_MEMBER } else { "description" };
                members.extend((!layout.note.is_empty()).then(|| (note_name.to_owned(), (*layout.note).into())));
                options.extend(members.contains_key("name").then(|| "WRITE_NAME=NO".to_owned()));
                options.extend(
                    (!members.is_empty())
                        .then(|| format!("FOREIGN_MEMBERS_COLLECTION={}", serde_json::Value::from(members))),
                );
            }
            SHAPEFILE => options.push(format!("ENCODING={}", layout.text_encoding()?.0)),
            _ => {}
        }
        Ok(options)
    }

    /// GDAL does these without a word.
    fn check_shapes(&self, layer: &Begun, types: &[WkbType], staged: &Staged, control: &Control) -> Result<()> {
        // SAFETY: the layer is live.
        let lacks = |capability| !unsafe { can(layer.handle, capability) };
        let warn =
            |code, what: &str| control.warn(code, &format!("{} {what}. A .gpkg keeps them.", self.format.driver));
        if types.iter().any(|found| found.has_m) && lacks(c"MeasuredGeometries") {
            warn("measures_dropped", "cannot hold M values, so they were dropped");
        }
        if types.iter().any(|found| found.flat.is_curved()) && lacks(c"CurveGeometries") {
            super::warn_of_straightening(self.format.driver, control);
        }
        let lacks_z = |found: &WkbType| {
            found.flat != geowarrant_common::GeometryType::Unknown && layer.declared.has_z && !found.has_z
        };
        if [SHAPEFILE, "OpenFileGDB", "FlatGeobuf"].contains(&self.format.driver) && types.iter().any(lacks_z) {
            // Those without would get a height of 0.
            return Err(cannot_hold(staged, "features with Z beside features without"));
        }
        Ok(())
    }
}

impl Sink for DatasetSink {
    fn next_layer(&mut self, layout: &Layout, staged: &Staged, control: &Control) -> Result<()> {
        self.end_layer(staged, control)?;
        let mut name = layout.layer_name();
        if self.format.driver == SHAPEFILE {
            name = name.replace(['/', '\\', ':'], "_");
        }
        if let Delivery::Update(_) = staged.delivery {
            let replaced = self.dataset.layers().position(|layer| layer.name().eq_ignore_ascii_case(&name));
            staged.attempt(control, || replaced.map_or(Some(()), |index| self.dataset.delete_layer(index).ok()))?;
        }
        let crs =
            layout.crs.as_ref().filter(|_| layout.geometry_type.is_some()).map(|crs| crs.spatial_ref()).transpose()?;
        let (c_name, options) = (ffi::c_string(&name)?, ffi::c_list(self.layer_options(layout)?)?);
        let (note_tag, note) = (ffi::c_string(NOTE_TAG)?, ffi::c_string(&*layout.note)?);
        // The GPX driver refuses a layer with M values, but drops them from a feature.
        let declared =
            layout.geometry_type.map(|own| WkbType { has_m: own.has_m && self.format.driver != "GPX", ..own });
        let geometry_type = declared.map_or(OGRwkbGeometryType::wkbNone, ogr_type);
        // SAFETY: the dataset is open, the arguments outlive the calls, and the layer is used only if it is not null.
        let mut begun = staged.attempt(control, || unsafe {
            let reference = crs.as_ref().map_or(null_mut(), |crs| crs.to_c_hsrs());
            let handle = gdal_sys::GDALDatasetCreateLayer(
                self.dataset.c_dataset(),
                c_name.as_ptr(),
                reference,
                geometry_type,
                options.as_ptr(),
            );
            let columns = (!handle.is_null()).then(|| Columns::create(layout, self.format, handle))??;
            if self.format.driver == "GPKG" && !note.is_empty() {
                gdal_sys::GDALSetMetadataItem(handle, note_tag.as_ptr(), note.as_ptr(), c"".as_ptr());
            }
            let (name, declared) =
                (ffi::text(gdal_sys::OGR_L_GetName(handle))?, layout.geometry_type.unwrap_or_default());
            let begun = Begun { handle, name, declared, has_crs: crs.is_some(), columns, written: 0, rows: None };
            // Only then does GDAL make the table.
            (self.format.driver != "GPKG" || gdal_sys::OGR_L_SyncToDisk(handle) == OGRERR_NONE).then_some(())?;
            (gdal_sys::OGR_L_StartTransaction(handle) == OGRERR_NONE).then_some(begun)
        })?;
        if self.format.driver == "GPKG" {
            // SAFETY: the rows are dropped before the dataset, and only this thread uses either meanwhile.
            let rows = unsafe { geopackage::Rows::begin(&self.dataset, &begun.name, begun.columns.names()) };
            begun.rows = Some(rows.map_err(|cause| geopackage::failure(staged, &cause))?);
        }
        self.layers.push(begun);
        Ok(())
    }

    fn write(&mut self, attributes: &Batch, geometries: &Geometries, staged: &Staged, control: &Control) -> Result<()> {
        let last = self.layers.len() - 1;
        let (layer, types) = (&self.layers[last], geometries.wkb_types());
        self.check_shapes(layer, &types, staged, control)?;
        let is_gpx = self.format.driver == "GPX";
        if is_gpx && geometries.bounds().contains(&None) {
            return Err(cannot_hold(staged, "features without a geometry"));
        }
        if attributes.has_own_ids && layer.columns.drops_ids() {
            super::warn_of_renumbering(control);
        }
        let (layer, is_geojson) = (&mut self.layers[last], self.format.driver.starts_with("GeoJSON"));
        layer.written += types.len() as u64;
        let values = layer.columns.of(attributes)?;
        if let Some(rows) = &mut layer.rows {
            return control
                .check()
                .and(rows.insert(&values, geometries).map_err(|cause| geopackage::failure(staged, &cause)));
        }
        let write = |(row, geometry): (usize, &Option<Geometry>)| {
            // SAFETY: the layer is live, and outlives the feature.
            let mut feature = unsafe { Feature::blank(layer.handle) };
            values.fill(row, &mut feature);
            if let Some(geometry) = geometry {
                // The driver takes a waypoint's height from its first field alone.
                if is_gpx && geometry.as_point().is_some() && geometry.wkb_type().has_z {
                    feature.set(0, &Scalar::Real(geometry.paths()[0].vertices[0][2]));
                }
                // RFC 7946, section 3.1.6.
                feature.set_geometry(if is_geojson { geometry.oriented(true).to_ogr() } else { geometry.to_ogr() });
            }
            // SAFETY: both are live.
            (unsafe { gdal_sys::OGR_L_CreateFeature(layer.handle, feature.0) } == OGRERR_NONE).then_some(())
        };
        staged.attempt(control, || geometries.0.iter().enumerate().try_for_each(write))
    }

    fn describe(&mut self, quantities: &Object) -> Result<bool> {
        let Some(layer) = self.layers.last().filter(|_| self.format.driver == "GPKG") else { return Ok(false) };
        let text = ffi::c_string(serde_json::Value::from(quantities.clone()).to_string())?;
        // SAFETY: the layer is live, and copies the C strings.
        unsafe { gdal_sys::GDALSetMetadataItem(layer.handle, quantities::TAG.as_ptr(), text.as_ptr(), c"".as_ptr()) };
        Ok(true)
    }

    fn finish(mut self: Box<Self>, staged: &Staged, control: &Control) -> Result<()> {
        self.end_layer(staged, control)?;
        let Self { dataset, format, layers, .. } = *self;
        staged.attempt(control, || dataset.close().ok())?;
        if staged.target.extension() == "shp" {
            match_extension_case(staged)?;
        }
        if format.is_read_back {
            read_back(staged, &layers, control)?;
        } else {
            layers.iter().for_each(|layer| layer.columns.report(format.driver, &[], control));
        }
        if is_zipped(staged) { zip(staged, control) } else { Ok(()) }
    }
}

fn is_zipped(staged: &Staged) -> bool {
    staged.driver == SHAPEFILE && staged.target.extension() == "zip"
}

/// Shapefiles that are to be zipped go into a folder first.
pub fn written_path(staged: &Staged) -> CheckedPath {
    if is_zipped(staged) { staged.stage.draft("layers") } else { staged.main_file() }
}

/// An existing GeoPackage is copied, and the copy edited, so that a failure leaves it as it was.
fn open_for_writing(path: &CheckedPath, staged: &Staged, format: &Format, control: &Control) -> Result<Dataset> {
    let name = path.absolute().to_string_lossy().into_owned();
    let Delivery::Update(_) = staged.delivery else {
        let driver = DriverManager::get_driver_by_name(format.driver).map_err(Error::internal)?;
        let (name, options) = (ffi::c_string(name)?, ffi::c_list(format.dataset_options)?);
        // SAFETY: the driver is registered, the name and options outlive the call, and a handle that is not null is ours.
        return staged.attempt(control, || unsafe {
            let handle = gdal_sys::GDALCreate(
                driver.c_driver(),
                name.as_ptr(),
                0,
                0,
                0,
                GDALDataType::GDT_Unknown,
                options.as_ptr(),
            );
            (!handle.is_null()).then(|| Dataset::from_c_dataset(handle))
        });
    };
    let (target, dir) = (&staged.target, staged.target.root().dir());
    dir.copy(target.relative(), dir, staged.main_file().relative())
        .map_err(|cause| Error::io(&format!("update {target}"), &cause))?;
    let flags = GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_UPDATE;
    open::open_with_flags(&name, flags, &[]).map_err(|said| open::damaged(target, &said.cause()))
}

/// The shapefile driver writes `.shp` whatever case it was asked for.
fn match_extension_case(staged: &Staged) -> Result<()> {
    let (main, dir) = (staged.main_file(), staged.target.root().dir());
    let written = main.sibling(&format!("{}.shp", main.stem()));
    dir.rename(written.relative(), dir, main.relative())
        .map_err(|cause| Error::io(&format!("write {}", staged.target), &cause))
}

/// Some drivers report success after skipping a feature without a geometry, or a CRS that they cannot spell.
fn read_back(staged: &Staged, layers: &[Begun], control: &Control) -> Result<()> {
    let name = written_path(staged).absolute();
    let dataset = open::open_named(&name.to_string_lossy(), Kind::Vector, &[])
        .map_err(|said| open::damaged(&staged.target, &said.cause()))?;
    for begun in layers {
        let found = if layers.len() == 1 { dataset.layer(0) } else { dataset.layer_by_name(&begun.name) };
        let found = found.map_err(|_| cannot_hold(staged, &format!("the layer {}", begun.name)))?;
        if found.feature_count() != begun.written {
            return Err(cannot_hold(
                staged,
                &format!("the {} feature(s) without a geometry", begun.written.abs_diff(found.feature_count())),
            ));
        }
        if begun.has_crs && found.spatial_ref().is_none() {
            return Err(cannot_hold(staged, "this CRS"));
        }
        // SAFETY: the layer is live.
        begun.columns.report(staged.driver, &unsafe { fields_of(found.c_layer()) }, control);
    }
    Ok(())
}

fn zip(staged: &Staged, control: &Control) -> Result<()> {
    let folder = written_path(staged);
    let mut names = folder.list().map_err(|cause| Error::io(&format!("write {}", staged.target), &cause))?;
    names.sort();
    let archive = format!("/vsizip/{}", staged.main_file().absolute().display());
    for name in names {
        let (from, to) = (
            ffi::c_string(folder.child(&name).absolute().to_string_lossy())?,
            ffi::c_string(format!("{archive}/{name}"))?,
        );
        // SAFETY: both are C strings.
        let copy = || unsafe { gdal_sys::CPLCopyFile(to.as_ptr(), from.as_ptr()) };
        staged.attempt(control, || (copy() == 0).then_some(()))?;
    }
    Ok(())
}

fn cannot_hold(staged: &Staged, what: &str) -> Error {
    err!("unsupported_format", "{}: {} cannot hold {what}. Write a .gpkg.", staged.target, staged.driver)
}
