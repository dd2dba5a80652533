//! Reading a layer's features in order, one batch ahead of the plugin.

use std::sync::Arc;

use gdal_sys::{OGREnvelope, OGRErr, OGRLayerH};
use geowarrant_protocol::{Control, Result};

use super::Batch;

use super::feature::Feature;
use super::layer::Layer;
use super::sql::Condition;
use crate::geometry::check_count;
use crate::table::{Rows, Typed};
use crate::threads::Pending;
use crate::{Bounds, ffi};

const MAX_BATCH_FEATURES: u32 = 65_536;
const MAX_BATCH_BYTES: usize = 8 << 20;
/// Others also claim to seek fast, but a GeoPackage counts from its first row each time.
const INDEXED_BY_ROW: &[&str] = &["ESRI Shapefile", "OpenFileGDB"];

pub struct Reader {
    pub layer: Arc<Layer>,
    /// Only missing after a panic.
    state: Option<Pending<State>>,
}

/// With what has been read ahead, if anything has.
type State = (Cursor, Option<Result<Option<Batch>>>);

struct Cursor {
    layer: Arc<Layer>,
    /// For a table, once reading has begun.
    rows: Option<Rows>,
    condition: Option<Condition>,
    /// How many features lie behind; none where a filter skips some.
    position: Option<u64>,
}

impl Reader {
    pub(super) fn new(layer: Layer) -> Self {
        let layer = Arc::new(layer);
        let cursor = Cursor { layer: layer.clone(), rows: None, condition: None, position: Some(0) };
        Self { layer, state: Some(Pending::ready((cursor, None))) }
    }

    fn take_state(&mut self) -> State {
        self.state.take().expect("the reader has not panicked").wait()
    }

    /// Forgets what was read ahead, and leaves the layer at its start.
    fn afresh<T>(&mut self, work: impl FnOnce(&mut Cursor) -> T) -> T {
        let (mut cursor, _) = self.take_state();
        cursor.rewind();
        let value = work(&mut cursor);
        cursor.rewind();
        self.state = Some(Pending::ready((cursor, None)));
        value
    }

    pub fn rewind(&mut self) {
        self.afresh(|_| ());
    }

    pub fn set_condition(&mut self, text: &str, control: &Arc<Control>) -> Result<()> {
        self.afresh(|cursor| {
            Condition::new(&cursor.layer, text, control).map(|condition| cursor.condition = Some(condition))
        })
    }

    /// GDAL's own spatial filter would skip features without geometry, misjudge invalid ones, and trust a stale index.
    /// A GeoPackage has each geometry's bounds in front of it, and SQLite can test just those.
    pub fn narrow(&mut self, [west, south, east, north]: Bounds) {
        self.afresh(|cursor| {
            let layer = &cursor.layer;
            if layer.vector.driver != "GPKG" || layer.places.is_some() || !(west + south + east + north).is_finite() {
                return;
            }
            // SAFETY: the layer is live, and so is the name that it gives.
            let Some(name) = layer.with(|handle| unsafe { ffi::text(gdal_sys::OGR_L_GetGeometryColumn(handle)) })
            else {
                return;
            };
            let column = format!("\"{}\"", name.replace('"', "\"\""));
            let mut test = format!(
                "ST_EnvIntersects({column}, {west:e}, {south:e}, {east:e}, {north:e}) OR ST_IsEmpty({column}) IS NOT 0"
            );
            if layer.long_edges().is_some() {
                test += &format!(" OR ST_MaxX({column}) - ST_MinX({column}) > 180");
            }
            let Ok(test) = ffi::c_string(test) else { return };
            // SAFETY: the layer is live, and the text is a C string.
            ffi::listen(|| layer.with(|handle| unsafe { gdal_sys::OGR_L_SetAttributeFilter(handle, test.as_ptr()) }));
            cursor.position = None;
        });
    }

    pub fn feature_count(&self) -> Result<u64> {
        match self.layer.sheet() {
            Some(sheet) => Ok(sheet.row_count),
            // SAFETY: the layer is live.
            None => self.layer.read(|handle| unsafe { gdal_sys::OGR_L_GetFeatureCount(handle, 1) }.max(0) as u64),
        }
    }

    pub fn extent(&mut self, control: &Control) -> Result<Option<Bounds>> {
        self.afresh(|cursor| {
            if cursor.layer.places.is_none() {
                let mut found = OGREnvelope { MinX: 0.0, MaxX: 0.0, MinY: 0.0, MaxY: 0.0 };
                // SAFETY: the layer is live.
                let ask = |handle| unsafe {
                    match cursor.layer.geometry_index {
                        0 => gdal_sys::OGR_L_GetExtent(handle, &mut found, 1),
                        index => gdal_sys::OGR_L_GetExtentEx(handle, index, &mut found, 1),
                    }
                };
                // A driver that streams reports damage once, and then seems empty.
                let status = cursor.layer.read(ask)?;
                let bounds = [found.MinX, found.MinY, found.MaxX, found.MaxY];
                let stated =
                    (status == OGRErr::OGRERR_NONE && bounds.iter().all(|edge| edge.is_finite())).then_some(bounds);
                // What is cut at the antimeridian reaches further than its vertices.
                if !(180.0..360.0).contains(&(bounds[2] - bounds[0])) || cursor.layer.long_edges().is_none() {
                    return Ok(stated);
                }
            }
            let mut extent = None;
            while let Some(mut batch) = cursor.read(MAX_BATCH_FEATURES, 1, control)? {
                // A doubt is raised when the feature is read.
                let _ = batch.read_long_edges();
                let union = |a: Bounds, b: Bounds| [a[0].min(b[0]), a[1].min(b[1]), a[2].max(b[2]), a[3].max(b[3])];
                extent = batch.geometries.bounds().into_iter().flatten().chain(extent).reduce(union);
            }
            Ok(extent)
        })
    }

    pub fn next_batch(&mut self, limit: u32, control: &Arc<Control>) -> Result<Option<Batch>> {
        let (mut cursor, ahead) = self.take_state();
        let batch = ahead.unwrap_or_else(|| cursor.next_matching(limit, control));
        let control = control.clone();
        self.state = Some(match batch {
            Ok(Some(_)) => Pending::start(move || {
                let ahead = cursor.next_matching(limit, &control);
                (cursor, Some(ahead))
            }),
            // Some drivers would start over.
            _ => Pending::ready((cursor, Some(batch.clone()))),
        });
        batch
    }

    pub fn read_all(&mut self, control: &Arc<Control>) -> Result<Batch> {
        let (mut all, total) = (Batch::made(self.layer.clone(), Vec::new(), false), self.feature_count()?);
        check_count(total as usize)?;
        self.afresh(|cursor| {
            while let Some(batch) = cursor.next_matching(MAX_BATCH_FEATURES, control)? {
                all.append(batch);
                check_count(all.count())?;
                control.progress(all.count() as f64 / total as f64)?;
            }
            Ok(all)
        })
    }

    pub fn sample(&mut self, limit: u32, control: &Control) -> Result<Batch> {
        self.rewind();
        self.layer.vector.require_whole()?;
        let stride = self.feature_count()?.div_ceil(u64::from(limit.max(1))).max(1);
        let found = self.afresh(|cursor| cursor.read(limit, stride, control))?;
        found.map_or_else(|| Batch::new(self.layer.clone(), Vec::new(), None), Ok)
    }
}

impl Cursor {
    fn rewind(&mut self) {
        (self.rows, self.position) = (None, self.position.map(|_| 0));
        // SAFETY: the layer is live.
        ffi::listen(|| self.layer.with(|handle| unsafe { gdal_sys::OGR_L_ResetReading(handle) }));
    }

    fn next_matching(&mut self, limit: u32, control: &Arc<Control>) -> Result<Option<Batch>> {
        self.layer.vector.require_whole()?;
        while let Some(mut batch) = self.read(limit, 1, control)? {
            let was_cut =
                self.condition.as_ref().is_some_and(|condition| condition.needs_geometry) && batch.read_long_edges()?;
            let mut matching = match &mut self.condition {
                Some(condition) => condition.keep_matching(&batch, control)?,
                None => batch,
            };
            if matching.read_long_edges()? || was_cut {
                let name = self.layer.path();
                control.warn("cut_at_antimeridian", &format!("Edges in {name} that leap over 180 degrees were read as crossing the antimeridian, and cut along it."));
            }
            if matching.count() > 0 {
                return Ok(Some(matching));
            }
        }
        Ok(None)
    }

    /// Takes every `stride`th feature.
    fn read(&mut self, limit: u32, stride: u64, control: &Control) -> Result<Option<Batch>> {
        let layer = self.layer.clone();
        let features = layer.read(|handle| {
            let may_leap = stride > 1 && INDEXED_BY_ROW.contains(&layer.vector.driver.as_str());
            // SAFETY: the layer is live.
            let can_leap = may_leap && unsafe { can(handle, c"FastSetNextByIndex") };
            let (mut features, mut bytes, mut seen) = (Vec::new(), 0, 0);
            while features.len() < limit.clamp(1, MAX_BATCH_FEATURES) as usize && bytes < MAX_BATCH_BYTES {
                control.check()?;
                // SAFETY: the layer is live.
                let leap = || unsafe { gdal_sys::OGR_L_SetNextByIndex(handle, (seen * stride) as i64) };
                if can_leap && leap() != OGRErr::OGRERR_NONE {
                    break;
                }
                let Some((feature, size)) = self.next_feature(handle)? else { break };
                if can_leap || seen % stride == 0 {
                    bytes += size;
                    features.push(feature);
                }
                seen += 1;
            }
            Result::<_>::Ok(features)
        })??;
        layer.take_warnings().iter().for_each(|note| control.warn(&note.code, &note.message));
        let first_row = self.position.filter(|_| stride == 1);
        self.position = self.position.map(|position| position + features.len() as u64);
        (!features.is_empty()).then(|| Batch::new(layer, features, first_row)).transpose()
    }

    /// With about how many bytes it takes. `handle` is the layer's.
    fn next_feature(&mut self, handle: OGRLayerH) -> Result<Option<(Feature, usize)>> {
        let Some(sheet) = self.layer.sheet() else {
            // SAFETY: the layer is live, and each batch keeps it so.
            return Ok(unsafe { Feature::next(handle) }.map(|feature| {
                let size = feature.geometry_bytes() + feature.attribute_bytes(&self.layer.fields);
                (feature, size)
            }));
        };
        let rows = match &mut self.rows {
            Some(rows) => rows,
            none => none.insert(sheet.rows()?),
        };
        let Some(values) = rows.next(sheet)? else { return Ok(None) };
        // SAFETY: as above.
        let mut feature = unsafe { Feature::blank(handle) };
        feature.set_id(rows.read as i64);
        (0..sheet.columns.len()).for_each(|index| feature.set(index as i32, values.get(index).unwrap_or(&Typed::Null)));
        Ok(Some((feature, values.iter().map(|value| if let Typed::Text(text) = value { text.len() } else { 8 }).sum())))
    }
}

/// # Safety
/// `layer` is live.
pub(super) unsafe fn can(layer: OGRLayerH, capability: &std::ffi::CStr) -> bool {
    // SAFETY: the caller's promise.
    unsafe { gdal_sys::OGR_L_TestCapability(layer, capability.as_ptr()) != 0 }
}
