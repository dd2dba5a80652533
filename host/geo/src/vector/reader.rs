//! Reading a layer's features in order, one batch ahead of the plugin.

use std::sync::Arc;

use geowarrant_protocol::{Control, Result};

use super::Batch;
use super::layer::Layer;
use super::scan::{self, BATCH_BYTES, Request, Scan};
use crate::Bounds;
use crate::geometry::{check_count, union};
use crate::threads::Pending;

const MAX_BATCH_FEATURES: u32 = 65_536;
/// A smaller file is read whole, and its features without geometry are then counted too.
const NARROWED_FROM: u64 = 100_000;

pub struct Reader {
    pub layer: Arc<Layer>,
    /// Only missing after a panic.
    state: Option<Pending<State>>,
}

/// With what has been read ahead, if anything has.
type State = (Cursor, Option<Result<Option<Batch>>>);

/// Which features are wanted.
pub(super) struct Filter {
    pub needs_geometry: bool,
    /// Of the layer, that it tests.
    pub columns: Vec<usize>,
    pub keep: Box<Keep>,
}

type Keep = dyn Fn(&Batch, &Arc<Control>) -> Result<Batch> + Send + Sync;

struct Cursor {
    layer: Arc<Layer>,
    /// For each column, whether the reader wants it.
    columns: Vec<bool>,
    has_geometry: bool,
    bounds: Option<Bounds>,
    condition: Option<Filter>,
    /// Once reading has begun.
    pass: Option<Pass>,
}

struct Pass {
    scan: std::iter::Fuse<Scan>,
    request: Request,
    /// What is left of the last chunk, and about how many bytes each of its features takes.
    rest: Option<(Batch, usize)>,
    /// How many features lie behind; none where some are skipped.
    position: Option<u64>,
}

impl Reader {
    pub(super) fn new(layer: Arc<Layer>) -> Self {
        Self { state: Some(Pending::ready((Cursor::new(&layer), None))), layer }
    }

    fn take_state(&mut self) -> State {
        self.state.take().expect("the reader has not panicked").wait()
    }

    /// Forgets what was read ahead, and leaves the layer at its start.
    fn afresh<T>(&mut self, work: impl FnOnce(&mut Cursor) -> T) -> T {
        let (mut cursor, _) = self.take_state();
        cursor.pass = None;
        let value = work(&mut cursor);
        cursor.pass = None;
        self.state = Some(Pending::ready((cursor, None)));
        value
    }

    /// False unless it is a defined layer that nothing else refers to.
    pub fn order_fields(&mut self, names: &[String]) -> bool {
        drop(self.take_state());
        let place = |field: &super::Field| names.iter().position(|name| *name == field.name).unwrap_or(names.len());
        let layer = Arc::get_mut(&mut self.layer).filter(|layer| layer.definition.is_some());
        let is_ordered = layer.map(|layer| layer.fields.sort_by_cached_key(place)).is_some();
        *self = Self::new(self.layer.clone());
        is_ordered
    }

    pub fn rewind(&mut self) {
        self.afresh(|_| ());
    }

    pub(super) fn set_filter(&mut self, make: impl FnOnce(&Arc<Layer>) -> Result<Filter>) -> Result<()> {
        self.afresh(|cursor| make(&cursor.layer).map(|filter| cursor.condition = Some(filter)))
    }

    /// From now on batches have only these fields, and geometry only if it is asked for.
    pub fn read_only(&mut self, names: &[String], has_geometry: bool) -> Result<()> {
        let mut columns = vec![false; self.layer.column_count];
        for name in names.iter().filter(|name| !self.layer.is_key(name)) {
            self.layer.fields_named(name)?.iter().for_each(|field| columns[field.index as usize] = true);
        }
        self.read_columns(columns, has_geometry);
        Ok(())
    }

    pub(super) fn read_columns(&mut self, columns: Vec<bool>, has_geometry: bool) {
        self.afresh(|cursor| (cursor.columns, cursor.has_geometry) = (columns, has_geometry));
    }

    pub fn narrow(&mut self, bounds: Bounds) {
        self.afresh(|cursor| {
            let layer = &cursor.layer;
            let is_worth_it = layer.path().remote_parts().is_some()
                || layer.feature_count().is_ok_and(|count| count >= NARROWED_FROM);
            cursor.bounds = Some(bounds).filter(|bounds| is_worth_it && bounds.iter().sum::<f64>().is_finite());
        });
    }

    pub fn extent(&mut self, control: &Control) -> Result<Option<Bounds>> {
        self.afresh(|cursor| {
            let layer = &cursor.layer;
            // What is cut at the antimeridian reaches further than its vertices.
            let may_be_cut =
                |[west, _, east, _]: Bounds| (180.0..360.0).contains(&(east - west)) && layer.long_edges().is_some();
            if let Some(stated) = layer.stated_extent()?.filter(|stated| !stated.is_some_and(may_be_cut)) {
                return Ok(stated);
            } else if layer.path().remote_parts().is_some()
                && let Some(Some([_, south, _, north])) = layer.stated_extent()?
            {
                // Finding out would download it all.
                return Ok(Some([-180.0, south, 180.0, north]));
            }
            let (mut whole, mut extent) =
                (Cursor { columns: vec![false; layer.column_count], ..Cursor::new(layer) }, None);
            while let Some(mut batch) = whole.read(MAX_BATCH_FEATURES, 1, control)? {
                // A doubt is raised when the feature is read.
                let _ = batch.read_long_edges();
                extent = batch.geometries.extent().into_iter().chain(extent).reduce(union);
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
            _ => {
                cursor.pass = None;
                Pending::ready((cursor, Some(batch.clone())))
            }
        });
        batch
    }

    pub fn read_all(&mut self, control: &Arc<Control>) -> Result<Batch> {
        self.read_within(usize::MAX, control).map(|all| all.expect("there is no limit"))
    }

    /// None once the attributes take more bytes than this.
    pub(super) fn read_within(&mut self, mut room: usize, control: &Arc<Control>) -> Result<Option<Batch>> {
        self.afresh(|cursor| {
            let (mut batches, mut count, total) = (Vec::new(), 0, cursor.layer.feature_count()?);
            check_count(if cursor.bounds.is_some() { 0 } else { total as usize })?;
            while let Some(batch) = cursor.next_matching(MAX_BATCH_FEATURES, control)? {
                let Some(left) = room.checked_sub(batch.attribute_bytes()) else { return Ok(None) };
                (room, count) = (left, count + batch.count());
                check_count(count)?;
                batches.push(batch);
                control.progress(count as f64 / total as f64)?;
            }
            Batch::concat(&cursor.layer, batches).map(Some)
        })
    }

    pub fn sample(&mut self, limit: u32, control: &Control) -> Result<Batch> {
        self.afresh(|cursor| {
            let layer = &cursor.layer;
            layer.vector.require_whole()?;
            let stride = layer.feature_count()?.div_ceil(u64::from(limit.max(1))).max(1);
            Ok(Cursor::new(layer).read(limit, stride, control)?.unwrap_or_else(|| Batch::empty(layer)))
        })
    }
}

impl Cursor {
    fn new(layer: &Arc<Layer>) -> Self {
        let columns = vec![true; layer.column_count];
        Self { layer: layer.clone(), columns, has_geometry: true, bounds: None, condition: None, pass: None }
    }

    fn next_matching(&mut self, limit: u32, control: &Arc<Control>) -> Result<Option<Batch>> {
        self.layer.vector.require_whole()?;
        while let Some(mut batch) = self.read(limit, 1, control)? {
            let was_cut =
                self.condition.as_ref().is_some_and(|condition| condition.needs_geometry) && batch.read_long_edges()?;
            let mut matching = match &mut self.condition {
                Some(condition) => (condition.keep)(&batch, control)?,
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

    fn start(&self, rows: usize, stride: u64) -> Result<Pass> {
        let (layer, mut columns, condition) = (&self.layer, self.columns.clone(), self.condition.as_ref());
        let has_geometry =
            layer.geometry_type.is_some() && (self.has_geometry || condition.is_some_and(|own| own.needs_geometry));
        let tested = condition.into_iter().flat_map(|condition| condition.columns.iter().copied());
        let places = layer
            .places
            .iter()
            .filter(|_| has_geometry)
            .flat_map(|places| places.fields())
            .map(|field| field.index as usize);
        tested.chain(places).for_each(|index| columns[index] = true);
        let request = Request { columns, has_geometry, bounds: self.bounds, rows, stride };
        // Counting may move a driver's cursor.
        layer.feature_count()?;
        let scan =
            scan::start(layer, Request { has_geometry: has_geometry && layer.places.is_none(), ..request.clone() })?;
        Ok(Pass {
            scan: scan.fuse(),
            request,
            rest: None,
            position: (stride == 1 && self.bounds.is_none()).then_some(0),
        })
    }

    /// Takes every `stride`th feature.
    fn read(&mut self, limit: u32, stride: u64, control: &Control) -> Result<Option<Batch>> {
        let (layer, limit) = (self.layer.clone(), limit.clamp(1, MAX_BATCH_FEATURES) as usize);
        let pass = self.pass.take().map_or_else(|| self.start(limit, stride), Ok)?;
        let (pass, mut parts, mut count, mut bytes) = (self.pass.insert(pass), Vec::new(), 0, 0);
        while count < limit && bytes < BATCH_BYTES {
            control.check()?;
            let Some((chunk, each)) = pass.rest.as_mut().filter(|(chunk, _)| chunk.count() > 0) else {
                let Some(chunk) = pass.scan.next().transpose()? else { break };
                pass.rest = Some(chunk.bytes() / chunk.count().max(1)).map(|each| (chunk, each));
                continue;
            };
            let taken = chunk.count().min(limit - count);
            (count, bytes) = (count + taken, bytes + taken * *each);
            parts.push(chunk.take_first(taken));
        }
        layer.take_warnings().iter().for_each(|note| control.warn(&note.code, &note.message));
        let mut batch = Batch::concat(&layer, parts)?;
        if let Some(places) = layer.places.as_ref().filter(|_| pass.request.has_geometry) {
            batch.geometries = batch.geometries_at(places)?;
        }
        let is_own = |(row, id): (u64, &i64)| *id >= 0 && !matches!((*id as u64).checked_sub(row), Some(0 | 1));
        batch.has_own_ids =
            !layer.ids_are_a_field && pass.position.is_some_and(|first| (first..).zip(batch.ids()).any(is_own));
        pass.position = pass.position.map(|position| position + count as u64);
        Ok((count > 0).then_some(batch))
    }
}
