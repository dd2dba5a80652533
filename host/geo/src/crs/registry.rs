//! PROJ's database: what has been looked up in it, the CRSs that it lists, and the lesser facts of one.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::OnceLock;

use gdal_sys::OSRCRSType::{OSR_CRS_TYPE_COMPOUND, OSR_CRS_TYPE_GEOGRAPHIC_2D, OSR_CRS_TYPE_PROJECTED};
use geowarrant_protocol::Result;
use geowarrant_protocol::sync::BoundedCache;
use geowarrant_workspace::store::batch::SURVEY_CACHE_CAPACITY;
use serde_json::Value;

use super::{Crs, MissingOperation, Transformer};
use crate::cells::Grid;
use crate::{Bounds, ffi};

pub struct Entry {
    pub id: String,
    pub name: String,
    pub projection: Option<String>,
    pub area: Option<(String, Bounds)>,
}

/// A source and a target, with the bits of an area of interest.
type Route = (Crs, Crs, Option<[u64; 4]>);
/// A source and a target, with a raster's size and the bits of its transform.
type Placement = (Crs, Crs, [u32; 2], [u64; 6]);

/// What has been asked of PROJ. A search of its database takes milliseconds, and using the answer microseconds.
pub struct Registry {
    pub(super) by_wkt: BoundedCache<String, Crs>,
    pub(super) by_spelling: BoundedCache<String, Crs>,
    pub(super) bases: BoundedCache<Crs, Crs>,
    pub(super) transformers: BoundedCache<Route, Transformer>,
    /// By place, in hundredths of a degree, since the tiles of a batch lie side by side.
    pub(super) missing: BoundedCache<([Crs; 2], [i32; 2]), Option<MissingOperation>>,
    /// A batch's survey asks for each long before its item does.
    pub(crate) warp_grids: BoundedCache<Placement, Grid>,
    entries: OnceLock<Vec<Entry>>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            by_wkt: BoundedCache::new(512),
            by_spelling: BoundedCache::new(512),
            bases: BoundedCache::new(512),
            transformers: BoundedCache::new(128),
            missing: BoundedCache::new(512),
            warp_grids: BoundedCache::new(SURVEY_CACHE_CAPACITY),
            entries: OnceLock::new(),
        }
    }
}

impl Registry {
    pub fn entries(&self) -> &[Entry] {
        self.entries.get_or_init(|| [c"EPSG", c"ESRI"].into_iter().flat_map(entries_of).collect())
    }
}

fn entries_of(authority: &CStr) -> Vec<Entry> {
    let mut count = 0;
    // SAFETY: GDAL returns `count` pointers to records whose texts are null or C strings; all is copied before the list is freed.
    unsafe {
        let list = gdal_sys::OSRGetCRSInfoListFromDatabase(authority.as_ptr(), null(), &mut count);
        let kinds = [OSR_CRS_TYPE_GEOGRAPHIC_2D, OSR_CRS_TYPE_PROJECTED, OSR_CRS_TYPE_COMPOUND];
        let current = (0..count as usize)
            .map(|index| &**list.add(index))
            .filter(|info| info.bDeprecated == 0 && kinds.contains(&info.eType));
        let entries = current.map(|info| Entry {
            id: format!("{}:{}", authority.to_string_lossy(), ffi::text(info.pszCode).unwrap_or_default()),
            name: ffi::text(info.pszName).unwrap_or_default(),
            projection: ffi::text(info.pszProjectionMethod),
            area: ffi::text(info.pszAreaName).filter(|_| info.bBboxValid != 0).map(|name| {
                (
                    name,
                    [
                        info.dfWestLongitudeDeg,
                        info.dfSouthLatitudeDeg,
                        info.dfEastLongitudeDeg,
                        info.dfNorthLatitudeDeg,
                    ],
                )
            }),
        });
        let entries = entries.collect();
        gdal_sys::OSRDestroyCRSInfoList(list);
        entries
    }
}

impl Crs {
    /// As PROJJSON.
    pub(super) fn to_json(&self) -> Result<Value> {
        let (reference, mut json) = (self.spatial_ref()?, null_mut());
        // SAFETY: the reference is live, and the string is copied before it is freed.
        let (text, _) = ffi::listen(|| unsafe {
            gdal_sys::OSRExportToPROJJSON(reference.to_c_hsrs(), &mut json, null());
            let copy = ffi::text(json);
            gdal_sys::VSIFree(json.cast());
            copy
        });
        Ok(text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default())
    }

    pub fn facts(&self) -> Result<Vec<(&'static str, String)>> {
        let whole = self.to_json()?;
        let bare = whole.get("source_crs").unwrap_or(&whole);
        let flat = bare.pointer("/components/0").unwrap_or(bare);
        let base = flat.get("base_crs").unwrap_or(flat);
        let datum = base.get("datum").unwrap_or(&base["datum_ensemble"]);
        let axes = flat["coordinate_system"]["axis"].as_array().map(|axes| {
            axes.iter().filter_map(|axis| axis["name"].as_str()).collect::<Vec<_>>().join(", ").to_lowercase()
        });
        let name = |part: &Value| part["name"].as_str().map(str::to_owned);
        let facts = [
            ("datum", name(datum)),
            ("ellipsoid", name(&datum["ellipsoid"])),
            ("projection", name(&flat["conversion"]["method"])),
            ("axes", axes),
        ];
        Ok(facts.into_iter().filter_map(|(fact, value)| Some((fact, value?))).collect())
    }
}
