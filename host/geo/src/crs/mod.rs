//! Coordinate reference systems. Axes are always x then y, as in GIS files.

mod cylinder;
mod proj;
mod registry;
mod spelling;
mod transformer;

pub use proj::{MissingOperation, Operation, grid_extent};
pub use registry::{Entry, Registry};
pub use transformer::Transformer;

use std::hash::{Hash, Hasher};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use gdal::spatial_ref::{AxisMappingStrategy, SpatialRef};
use gdal_sys::OGRSpatialReferenceH;

use geowarrant_protocol::{Error, Result, err};

use super::{Bounds, ffi};

#[derive(Clone)]
pub struct Crs(Arc<Definition>);

pub struct Definition {
    pub(crate) registry: Arc<Registry>,
    pub wkt: String,
    pub id: Option<String>,
    pub name: String,
    pub proj_string: Option<String>,
    pub kind: &'static str,
    /// The name, and metres or radians per unit.
    pub unit: (String, f64),
    pub semi_axes: Option<(f64, f64)>,
    pub area_of_use: Option<(String, Bounds)>,
    pub vertical_name: Option<String>,
    pub heights: Option<Heights>,
}

#[derive(PartialEq)]
pub struct Heights {
    /// A vertical CRS, or the ellipsoid of a datum.
    pub reference: String,
    /// The name, and metres per unit.
    pub unit: (String, f64),
    /// They are depths.
    pub counts_down: bool,
}

impl std::ops::Deref for Crs {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0
    }
}

/// By definition.
impl PartialEq for Crs {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.wkt == other.wkt
    }
}

impl Eq for Crs {}

impl Hash for Crs {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.wkt.hash(state);
    }
}

impl Crs {
    /// A spelling of an authority's CRS becomes the authority's definition, so that outputs carry the code.
    pub fn parse(registry: &Arc<Registry>, text: &str) -> Result<Self> {
        registry.by_spelling.get_or_insert_with(text, || {
            let crs = Self::from_wkt(registry, spelling::to_wkt(text)?)?;
            match &crs.id {
                // A bound CRS brings its own datum shift, which must stay.
                Some(id) if !crs.wkt.starts_with("BOUNDCRS") => Self::from_wkt(registry, spelling::to_wkt(id)?),
                _ => Ok(crs),
            }
        })
    }

    /// The CRS of a dataset or layer.
    ///
    /// # Safety
    /// `handle` is null or a live spatial reference.
    pub(super) unsafe fn from_handle(registry: &Arc<Registry>, handle: OGRSpatialReferenceH) -> Result<Option<Self>> {
        if handle.is_null() {
            return Ok(None);
        }
        // SAFETY: the caller's promise.
        let (mut copy, wkt) = unsafe { (SpatialRef::from_c_obj(handle).map_err(unusable)?, export(handle)?) };
        let x_axis = first_data_axis(&copy);
        copy.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
        if x_axis != first_data_axis(&copy) {
            return Err(unusable("the file declares that its coordinates are stored y first"));
        }
        let crs = Self::from_wkt(registry, wkt)?;
        // GeoPackage's two placeholders for "no CRS".
        Ok(Some(crs).filter(|crs| !(crs.name.starts_with("Undefined ") && crs.name.ends_with("SRS"))))
    }

    fn from_wkt(registry: &Arc<Registry>, wkt: String) -> Result<Self> {
        registry.by_wkt.get_or_insert_with(&wkt, || {
            spelling::refuse_files(&wkt)?;
            ffi::listen(|| Definition::read(registry, &spatial_ref(&wkt)?))
                .0
                .map(|definition| Self(Arc::new(definition)))
        })
    }

    pub fn geographic(&self) -> Result<Self> {
        self.registry.bases.get_or_insert_with(self, || {
            let flat = self.horizontal()?;
            let base =
                ffi::listen(|| flat.spatial_ref()?.geog_cs().map_err(|_| unusable("it is not tied to the Earth"))).0?;
            // SAFETY: `base` is live.
            Self::from_wkt(&self.registry, unsafe { export(base.to_c_hsrs()) }?)
        })
    }

    /// Without its heights. Where a vertical grid is missing, PROJ would drop the horizontal shift with it.
    pub fn horizontal(&self) -> Result<Self> {
        if self.heights.is_none() {
            return Ok(self.clone());
        }
        let flat = self.spatial_ref()?;
        // SAFETY: `flat` is live, and ours alone.
        Self::from_wkt(&self.registry, unsafe {
            ffi::listen(|| gdal_sys::OSRDemoteTo2D(flat.to_c_hsrs(), null()));
            export(flat.to_c_hsrs())
        }?)
    }

    /// Whether x and y are longitudes and latitudes in degrees.
    pub(crate) fn projjson(&self) -> Result<serde_json::Value> {
        let text = self.spatial_ref()?.to_projjson().map_err(unusable)?;
        text.parse().map_err(geowarrant_protocol::Error::internal)
    }

    pub fn is_in_degrees(&self) -> bool {
        self.kind == "geographic" && (self.unit.1.to_degrees() - 1.0).abs() < 1e-9
    }

    /// What a unit spans: along the equator for an angle, and on the map otherwise.
    pub fn metres_per_unit(&self) -> f64 {
        self.semi_axes.filter(|_| self.kind == "geographic").map_or(1.0, |(major, _)| major) * self.unit.1
    }

    pub(super) fn spatial_ref(&self) -> Result<SpatialRef> {
        spatial_ref(&self.wkt)
    }
}

impl Definition {
    fn read(registry: &Arc<Registry>, reference: &SpatialRef) -> Result<Self> {
        let (kind, unit_name, factor) = match () {
            () if reference.is_geographic() => {
                ("geographic", reference.angular_units_name(), reference.angular_units())
            }
            () if reference.is_projected() => ("projected", reference.linear_units_name(), reference.linear_units()),
            () if reference.is_local() => ("local", reference.linear_units_name(), reference.linear_units()),
            () => return Err(unusable("it is geocentric or only vertical, so it has no map coordinates")),
        };
        let identified = identify(reference);
        let vertical_name =
            reference.is_compound().then(|| reference.get_attr_value("VERT_CS", 0).ok().flatten()).flatten();
        let area = identified.as_ref().map_or(reference, |(_, official)| official).area_of_use();
        Ok(Self {
            // SAFETY: `reference` is live.
            wkt: unsafe { export(reference.to_c_hsrs()) }?,
            name: reference.name().unwrap_or_else(|| "unknown".to_owned()),
            proj_string: reference.to_proj4().ok().map(|text| text.trim().to_owned()).filter(|text| !text.is_empty()),
            kind,
            unit: (unit_name.unwrap_or_else(|| "unknown".to_owned()), factor),
            semi_axes: reference.semi_major().ok().zip(reference.semi_minor().ok()).filter(|_| kind != "local"),
            // PROJ gives -1000 for an area without bounds.
            area_of_use: area.filter(|area| area.west_lon_degree >= -180.0).map(|area| {
                (area.name, [area.west_lon_degree, area.south_lat_degree, area.east_lon_degree, area.north_lat_degree])
            }),
            heights: (reference.axes_count() == 3).then(|| Heights::read(reference, vertical_name.clone())),
            registry: registry.clone(),
            vertical_name,
            id: identified.map(|(id, _)| id),
        })
    }
}

impl Heights {
    fn read(reference: &SpatialRef, vertical_name: Option<String>) -> Self {
        let Some(name) = vertical_name else {
            let datum = reference.geog_cs().ok().and_then(|base| base.name()).unwrap_or_default();
            return Self {
                reference: format!("{datum} ellipsoidal height"),
                unit: ("metre".to_owned(), 1.0),
                counts_down: false,
            };
        };
        let mut unit = null_mut();
        // SAFETY: `reference` is live, and owns the unit's name, which is copied.
        let unit = unsafe {
            let metres = gdal_sys::OSRGetTargetLinearUnits(reference.to_c_hsrs(), c"VERT_CS".as_ptr(), &mut unit);
            (ffi::text(unit).unwrap_or_default(), metres)
        };
        let counts_down =
            reference.axis_orientation("VERT_CS", 0).is_ok_and(|way| way == gdal_sys::OGRAxisOrientation::OAO_Down);
        Self { reference: name, unit, counts_down }
    }

    /// How many metres upwards one unit is.
    pub fn rise(&self) -> f64 {
        if self.counts_down { -self.unit.1 } else { self.unit.1 }
    }
}

/// The authority's code and definition. A code in the text counts only if the definitions agree.
fn identify(reference: &SpatialRef) -> Option<(String, SpatialRef)> {
    let confirmed = |id: String| {
        let official = spatial_ref(&proj::parse(&id)?.1).ok()?;
        let options = [c"IGNORE_DATA_AXIS_TO_SRS_AXIS_MAPPING=YES".as_ptr(), null()];
        // SAFETY: both references are live, and the options end with null.
        let same = unsafe { gdal_sys::OSRIsSameEx(reference.to_c_hsrs(), official.to_c_hsrs(), options.as_ptr()) };
        (same != 0).then_some((id, official))
    };
    // SAFETY: `reference` is live.
    let declared = unsafe { code_of(reference.to_c_hsrs()) }.filter(|id| id != "OGC:CRS84");
    declared
        .and_then(confirmed)
        .or_else(|| confirmed("EPSG:4326".to_owned()).filter(|_| !has_unknown_datum(reference)))
        .or_else(|| candidates(reference).into_iter().find_map(confirmed))
}

/// PROJ takes an unknown datum as equal to every datum on its ellipsoid.
fn has_unknown_datum(reference: &SpatialRef) -> bool {
    let datum = reference.get_attr_value("DATUM", 0).ok().flatten().unwrap_or_default().to_lowercase();
    datum.is_empty() || datum.contains("unknown") || datum.contains("not_specified")
}

fn candidates(reference: &SpatialRef) -> Vec<String> {
    const EQUIVALENT: i32 = 70;
    if has_unknown_datum(reference) {
        return Vec::new();
    }
    let (mut count, mut confidences) = (0, null_mut());
    // SAFETY: GDAL returns two arrays of `count` items, or nulls and 0; both are freed after their last use.
    let mut codes: Vec<String> = unsafe {
        let matches = gdal_sys::OSRFindMatches(reference.to_c_hsrs(), null_mut(), &mut count, &mut confidences);
        let likely = (0..count as usize).filter(|index| *confidences.add(*index) >= EQUIVALENT);
        let codes = likely.filter_map(|index| code_of(*matches.add(index))).collect();
        gdal_sys::OSRFreeSRSArray(matches);
        gdal_sys::VSIFree(confidences.cast());
        codes
    };
    codes.sort_by_key(|code| !code.starts_with("EPSG:"));
    codes
}

/// # Safety
/// `handle` is a live spatial reference.
unsafe fn code_of(handle: OGRSpatialReferenceH) -> Option<String> {
    // SAFETY: the caller's promise; each string is copied before the next call.
    unsafe {
        let authority = ffi::text(gdal_sys::OSRGetAuthorityName(handle, null()))?;
        Some(format!("{authority}:{}", ffi::text(gdal_sys::OSRGetAuthorityCode(handle, null()))?))
    }
}

/// # Safety
/// `handle` is a live spatial reference.
pub(crate) unsafe fn export(handle: OGRSpatialReferenceH) -> Result<String> {
    let options = [c"FORMAT=WKT2_2019".as_ptr(), c"MULTILINE=NO".as_ptr(), null()];
    let mut wkt = null_mut();
    // SAFETY: the caller's promise; the options end with null, and the string is copied before it is freed.
    let (copy, complaints) = ffi::listen(|| unsafe {
        gdal_sys::OSRExportToWktEx(handle, &mut wkt, options.as_ptr());
        let copy = ffi::text(wkt);
        gdal_sys::VSIFree(wkt.cast());
        copy
    });
    copy.ok_or_else(|| unusable(complaints.cause()))
}

fn first_data_axis(reference: &SpatialRef) -> Option<i32> {
    let mut count = 0;
    // SAFETY: GDAL returns an array of `count` items that lives as long as `reference`.
    unsafe {
        let mapping = gdal_sys::OSRGetDataAxisToSRSAxisMapping(reference.to_c_hsrs(), &mut count);
        (count > 0).then(|| *mapping)
    }
}

fn spatial_ref(wkt: &str) -> Result<SpatialRef> {
    let mut reference = SpatialRef::from_wkt(wkt).map_err(unusable)?;
    reference.set_axis_mapping_strategy(AxisMappingStrategy::TraditionalGisOrder);
    Ok(reference)
}

fn unusable(cause: impl std::fmt::Display) -> Error {
    err!(
        "unknown_crs",
        "The CRS cannot be used: {cause}. Give a geographic or projected CRS; src_crs overrides a file's own."
    )
}
