//! Writing a layer into staging.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use gdal::vector::LayerAccess;
use gdal::{Dataset, DriverManager, GdalOpenFlags};
use gdal_sys::{OGRErr::OGRERR_NONE, OGRLayerH};

use super::batch::Feature;
use super::columns::Columns;
use super::{Batch, Geometries, Layer, Layout, geometries};
use crate::geo::open::{self, Kind};
use crate::geo::{Staged, ffi};
use crate::protocol::{Control, Error, Result};
use crate::workspace::{Delivery, Stage};

pub struct Writer {
    // Declared before `staged`, so that the file is closed before its stage is removed.
    dataset: Dataset,
    staged: Staged,
    layer: OGRLayerH,
    like: Layer,
    columns: Columns,
    written: u64,
}

// SAFETY: the layer handle belongs to the dataset, which may move between threads, and moves with it.
unsafe impl Send for Writer {}

impl Writer {
    pub fn create(layout: &Layout, control: &Control) -> Result<Self> {
        let (delivery, format) = (layout.check()?, layout.format()?);
        let staged = Staged {
            stage: Stage::create(&layout.destination.path)?,
            target: layout.destination.path.clone(),
            delivery,
            driver: format.driver,
            layer: Some(layout.layer_name()),
        };
        let dataset = open_for_writing(&staged, &layout.layer_name(), control)?;
        let (like, crs) = (layout.like.clone(), layout.crs.spatial_ref()?);
        // SAFETY: the layer is live.
        let id_column = like.with(|handle| unsafe { ffi::text(gdal_sys::OGR_L_GetFIDColumn(handle)) });
        let mut options: Vec<String> = format.layer_options.iter().map(|option| option.to_string()).collect();
        if staged.driver == "GPKG" {
            options.push(format!("FID={}", id_column.unwrap_or_else(|| unused_name(&like, "fid"))));
            options.push(format!("GEOMETRY_NAME={}", unused_name(&like, "geom")));
        }
        let (name, options) = (ffi::c_string(layout.layer_name())?, ffi::c_list(options)?);
        let geometry_type = geometries::ogr_type(layout.geometry_type)?;
        // SAFETY: the dataset is open, the arguments outlive the calls, and the layer is used only if it is not null.
        let (layer, columns) = staged.attempt(control, || unsafe {
            let layer = gdal_sys::GDALDatasetCreateLayer(
                dataset.c_dataset(),
                name.as_ptr(),
                crs.to_c_hsrs(),
                geometry_type,
                options.as_ptr(),
            );
            let columns = (!layer.is_null())
                .then(|| like.with(|source| Columns::create(source, &like.vector.driver, layer, format, control)))??;
            (gdal_sys::OGR_L_StartTransaction(layer) == OGRERR_NONE).then_some((layer, columns))
        })?;
        Ok(Self { dataset, staged, layer, like, columns, written: 0 })
    }

    pub fn write(&mut self, attributes: &Batch, geometries: &Geometries, control: &Control) -> Result<()> {
        let same_layer =
            Arc::ptr_eq(&attributes.layer.vector, &self.like.vector) && attributes.layer.name() == self.like.name();
        if !same_layer
            || attributes.features.len() != geometries.0.len()
            || attributes.layer.fields().len() != self.columns.source_count()
        {
            return Err(Error::invalid_argument(
                "A batch must come from the layer that the output is like, with one geometry for each feature.",
            ));
        }
        attributes.require_utf8()?;
        self.warn_of_lost_shapes(geometries, control);
        let write_one = |(row, (source, geometry)): (u64, (&Feature, &Option<geometries::Geometry>))| {
            // SAFETY: the layer, both features and the geometry are live, and the map has an entry for every source field.
            unsafe {
                let feature = Feature(gdal_sys::OGR_F_Create(gdal_sys::OGR_L_GetLayerDefn(self.layer)));
                self.columns.copy(source, &feature, row, control)?;
                gdal_sys::OGR_F_SetGeometry(
                    feature.0,
                    geometry.as_ref().map_or(null_mut(), |geometry| geometry.handle()),
                );
                (gdal_sys::OGR_L_CreateFeature(self.layer, feature.0) == OGRERR_NONE).then_some(())
            }
        };
        self.staged.attempt(control, || {
            (self.written..).zip(attributes.features.iter().zip(&geometries.0)).try_for_each(write_one)
        })?;
        self.written += geometries.0.len() as u64;
        Ok(())
    }

    /// GDAL drops these without a word.
    fn warn_of_lost_shapes(&self, geometries: &Geometries, control: &Control) {
        // SAFETY: the layer is live.
        let lacks = |capability: &CStr| unsafe { gdal_sys::OGR_L_TestCapability(self.layer, capability.as_ptr()) } == 0;
        let (codes, driver) = (geometries.type_codes(), self.staged.driver);
        if codes.iter().any(|code| *code >= 2000) && lacks(c"MeasuredGeometries") {
            control.warn(
                "measures_dropped",
                &format!("{driver} cannot hold M values, so they were dropped. A .gpkg keeps them."),
            );
        }
        if codes.iter().any(|code| (8..=14).contains(&(code % 1000))) && lacks(c"CurveGeometries") {
            control.warn(
                "curves_linearised",
                &format!("{driver} cannot hold curves, so they became short straight segments. A .gpkg keeps them."),
            );
        }
    }

    pub fn finish(self, control: &Control) -> Result<Staged> {
        let Self { dataset, staged, layer, written, .. } = self;
        staged.attempt(control, || {
            // SAFETY: the layer is live until the dataset is closed.
            let committed = unsafe { gdal_sys::OGR_L_CommitTransaction(layer) } == OGRERR_NONE;
            dataset.close().ok().filter(|()| committed)
        })?;
        if staged.driver == "ESRI Shapefile" {
            match_extension_case(&staged)?;
        }
        if matches!(staged.driver, "FlatGeobuf" | "ESRI Shapefile") {
            read_back(&staged, written)?;
        }
        Ok(staged)
    }
}

/// An existing GeoPackage is copied, and the copy edited, so that a failure leaves it as it was.
fn open_for_writing(staged: &Staged, layer_name: &str, control: &Control) -> Result<Dataset> {
    let name = staged.main_file().absolute().to_string_lossy().into_owned();
    let Delivery::Update(_) = staged.delivery else {
        let driver = DriverManager::get_driver_by_name(staged.driver).map_err(Error::internal)?;
        return staged.attempt(control, || driver.create_vector_only(&name).ok());
    };
    let (target, dir) = (&staged.target, staged.target.root().dir());
    dir.copy(target.relative(), dir, staged.main_file().relative())
        .map_err(|cause| Error::io(&format!("update {target}"), &cause))?;
    let flags = GdalOpenFlags::GDAL_OF_VECTOR | GdalOpenFlags::GDAL_OF_UPDATE;
    let mut dataset = open::open_with_flags(&name, flags, &[]).map_err(|said| open::damaged(target, &said.cause()))?;
    let replaced = dataset.layers().position(|layer| layer.name().eq_ignore_ascii_case(layer_name));
    staged.attempt(control, || replaced.map_or(Some(()), |index| dataset.delete_layer(index).ok()))?;
    Ok(dataset)
}

/// GeoPackage's own columns must not collide with an attribute.
fn unused_name(layer: &Layer, wanted: &str) -> String {
    let fields = layer.fields();
    let mut name = wanted.to_owned();
    while fields.iter().any(|(field, _)| field.eq_ignore_ascii_case(&name)) {
        name.push('_');
    }
    name
}

/// The shapefile driver writes `.shp` whatever case it was asked for.
fn match_extension_case(staged: &Staged) -> Result<()> {
    let (main, dir) = (staged.main_file(), staged.target.root().dir());
    let written = main.sibling(&format!("{}.shp", main.stem()));
    dir.rename(written.relative(), dir, main.relative())
        .map_err(|cause| Error::io(&format!("write {}", staged.target), &cause))
}

/// These drivers report success after skipping a feature without a geometry, or a CRS that they cannot spell.
fn read_back(staged: &Staged, written: u64) -> Result<()> {
    let name = staged.main_file().absolute();
    let dataset = open::open_named(&name.to_string_lossy(), Kind::Vector, &[])
        .map_err(|said| open::damaged(&staged.target, &said.cause()))?;
    let kept: u64 = dataset.layers().map(|layer| layer.feature_count()).sum();
    let lost = match () {
        () if kept != written => format!("the {} feature(s) without a geometry", written.abs_diff(kept)),
        () if dataset.layers().any(|layer| layer.spatial_ref().is_none()) => "this CRS".to_owned(),
        () => return Ok(()),
    };
    Err(Error::new(
        "unsupported_format",
        format!("{}: {} cannot hold {lost}. Write a .gpkg.", staged.target, staged.driver),
    ))
}
