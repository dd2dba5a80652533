//! A layer of points in memory, for the formats that we read as columns.

use std::sync::Arc;

use geowarrant_protocol::{Result, Warning};

use super::feature::Feature;
use super::{Store, VectorFile, memory};
use crate::Source;
use crate::columns::Scalar;
use crate::crs::{Crs, Registry};
use crate::cube::PointTable;
use crate::geometry::Geometry;

impl PointTable {
    pub(super) fn into_file(mut self, source: Source, registry: &Arc<Registry>) -> Result<VectorFile> {
        let dataset = memory::dataset()?;
        let layer = memory::add_layer(&dataset, self.columns.iter().map(|(name, dtype, _)| (name.as_str(), *dtype)))?;
        let crs = self.is_in_degrees.then(|| Crs::parse(registry, "EPSG:4326")?.spatial_ref()).transpose()?;
        let coordinate = |row: usize, axis: usize| match &self.columns[self.axes[axis]] {
            // The shortest digits for a float32, as its attribute shows them.
            (_, "float32", values) if let Scalar::Real(real) = values[row] => Scalar::of_float32(real as f32).as_real(),
            (.., values) => values[row].as_real(),
        };
        // SAFETY: the layer is live and has one geometry field. It copies the reference, and each feature with its geometry.
        unsafe {
            let field = gdal_sys::OGR_GFld_Create(c"".as_ptr(), gdal_sys::OGRwkbGeometryType::wkbPoint);
            crs.iter().for_each(|crs| gdal_sys::OGR_GFld_SetSpatialRef(field, crs.to_c_hsrs()));
            gdal_sys::OGR_L_AlterGeomFieldDefn(layer, 0, field, ALTER_TYPE_AND_CRS);
            gdal_sys::OGR_GFld_Destroy(field);
            for row in 0..self.columns.first().map_or(0, |(.., values)| values.len()) {
                let mut feature = Feature::blank(layer);
                (0..).zip(&self.columns).for_each(|(index, (.., values))| feature.set(index, &values[row]));
                if let Some((x, y)) = coordinate(row, 0).zip(coordinate(row, 1)) {
                    feature.set_geometry(Geometry::point(x, y).to_ogr());
                }
                gdal_sys::OGR_L_CreateFeature(layer, feature.0);
            }
        }
        let message = format!(
            "{} gives longitudes and latitudes without a datum, so WGS 84 was assumed. Pass src_crs for another.",
            source.path
        );
        self.notes.extend(
            (self.is_in_degrees && source.crs.is_none()).then(|| Warning { code: "crs_assumed".to_owned(), message }),
        );
        let names = vec![source.path.stem()];
        Ok(VectorFile {
            files: self.files,
            notes: self.notes,
            ..VectorFile::around(source, registry, Store::Gdal(dataset.into()), self.driver, names)
        })
    }
}

/// `ALTER_GEOM_FIELD_DEFN_TYPE_FLAG` and `ALTER_GEOM_FIELD_DEFN_SRS_FLAG` in ogr_core.h.
const ALTER_TYPE_AND_CRS: i32 = 0x2000 | 0x8000;
