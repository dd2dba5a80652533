//! Geometries as SQL values.
//!
//! A geometry is a blob of well-known binary. A large one of an input's is a blob with its digest, so that it is not copied
//! from row to row, and equal ones are still equal to DISTINCT and GROUP BY.

use std::collections::{HashMap, HashSet};
use std::os::unix::fs::FileExt;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Result, err};
use rusqlite::types::{Value as Cell, ValueRef};
use sha2::{Digest, Sha256};

use crate::crs::Crs;
use crate::geometry::{Geometries, Geometry, Operand, Surface};
use crate::{Bounds, ffi};

const DIGESTED: &[u8] = b"\0geowarrant#";
const SPELLED: &[u8] = b"\0geowarrant=";
const SHORT_TOKEN: usize = 64;
const KEPT_VERTICES: usize = 1 << 21;
/// Large geometries beyond these wait in a temporary file.
const KEPT_BYTES: usize = 128 << 20;

pub type LongToken = [u8; DIGESTED.len() + 16];

/// The large geometries that the query has met, by their digests.
#[derive(Default)]
struct Stored {
    all: HashMap<[u8; 16], Place>,
    bytes: usize,
    file: Option<std::fs::File>,
}

enum Place {
    Memory(Geometry),
    /// Its start and its length.
    File(u64, usize),
}

/// With its length. None for a large geometry.
pub fn short_token(geometry: &Geometry) -> Option<([u8; SHORT_TOKEN], usize)> {
    let length = Some(SPELLED.len() + geometry.wkb().len()).filter(|length| *length <= SHORT_TOKEN)?;
    let mut token = [0; SHORT_TOKEN];
    token[SPELLED.len()..length].copy_from_slice(geometry.wkb());
    token[..SPELLED.len()].copy_from_slice(SPELLED);
    Some((token, length))
}

/// None stands for an empty geometry.
pub fn spelled(geometry: Option<&Geometry>) -> Cell {
    const EMPTY_COLLECTION: [u8; 9] = [1, 7, 0, 0, 0, 0, 0, 0, 0];
    Cell::Blob([SPELLED, geometry.map_or(&EMPTY_COLLECTION, Geometry::wkb)].concat())
}

pub struct Shapes {
    pub crs: Option<Crs>,
    pub control: Arc<Control>,
    /// The query made a geometry in a projected CRS whose coordinates look like degrees.
    pub has_met_degrees: AtomicBool,
    surface: Option<Arc<Surface>>,
    /// Of the inputs, where the query makes geometries of its own in degrees.
    extent: Option<Bounds>,
    stored: Mutex<Stored>,

    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    operands: HashMap<Vec<u8>, Arc<Operand>>,
    vertices: usize,
    repaired: HashSet<Vec<u8>>,
    /// SQLite passes on only an error's text.
    failure: Option<Error>,
}

impl Shapes {
    pub fn new(crs: Option<Crs>, extent: Option<Bounds>, control: Arc<Control>) -> Result<Self> {
        let surface = crs.as_ref().map(|crs| Surface::of(crs, crs)).transpose()?.map(Arc::new);
        let (has_met_degrees, stored, state) = Default::default();
        Ok(Self { crs, control, has_met_degrees, surface, extent, stored, state })
    }

    /// Gives the value that stands for a large geometry.
    pub fn keep(&self, geometry: &Geometry) -> Result<LongToken> {
        let (wkb, mut stored) = (geometry.wkb(), self.stored.locked());
        let (digest, start) = (Sha256::digest(wkb), stored.bytes);
        let digest: [u8; 16] = std::array::from_fn(|index| digest[index]);
        if !stored.all.contains_key(&digest) {
            stored.bytes += wkb.len();
            let mut place = Place::Memory(geometry.clone());
            if let Some(start) = start.checked_sub(KEPT_BYTES).filter(|_| !geometry.was_cut()) {
                let file = stored.file.take().map_or_else(tempfile::tempfile, Ok);
                let written = file.and_then(|file| stored.file.insert(file).write_all_at(wkb, start as u64));
                written.map_err(|cause| Error::io("keep the query's geometries in a temporary file", &cause))?;
                place = Place::File(start as u64, wkb.len());
            }
            stored.all.insert(digest, place);
        }
        Ok(std::array::from_fn(|index| DIGESTED.get(index).copied().unwrap_or_else(|| digest[index - DIGESTED.len()])))
    }

    pub fn surface(&self) -> Result<&Arc<Surface>> {
        let message =
            "The inputs have no CRS, so nothing can be measured on the ground. State it with src_crs in inputs.";
        self.surface.as_ref().ok_or_else(|| Error::new("missing_crs", message))
    }

    /// One that the query made, with its longitudes counted as the inputs count theirs: from -180, or from 0.
    pub fn among_the_data(&self, made: &Geometries) -> Result<Cell> {
        let may_stray = |shape: &&Geometry| shape.bounds().is_some_and(|[west, _, east, _]| west < 0.0 || east > 180.0);
        let ground = self.surface.as_deref().and_then(Surface::ground).filter(|ground| ground.is_in_degrees());
        match made.0[0].as_ref().filter(may_stray).zip(ground).zip(self.extent) {
            Some(((shape, ground), data)) => Ok(spelled(Some(&shape.counted_like(data, ground)?))),
            None => Ok(spelled(made.0[0].as_ref())),
        }
    }

    /// None for a value of any other kind.
    pub fn geometry(&self, value: ValueRef) -> Option<Geometry> {
        let bytes = value.as_blob().ok()?;
        let Some(digest) = bytes.strip_prefix(DIGESTED) else {
            return ffi::listen(|| Geometry::from_wkb(bytes.strip_prefix(SPELLED)?)).0;
        };
        let stored = self.stored.locked();
        match stored.all.get(digest)? {
            Place::Memory(geometry) => Some(geometry.clone()),
            Place::File(start, length) => {
                let mut wkb = vec![0; *length];
                stored.file.as_ref()?.read_exact_at(&mut wkb, *start).ok().and_then(|()| Geometry::from_wkb(wkb))
            }
        }
    }

    pub fn require_geometry(&self, value: ValueRef) -> Result<Geometry> {
        let remedy = "Give it the column geometry, or make one with ST_GeomFromText or ST_Point";
        self.geometry(value)
            .ok_or_else(|| err!("invalid_sql", "A spatial function was given a value that is no geometry. {remedy}."))
    }

    pub fn operand(&self, value: ValueRef) -> Result<Arc<Operand>> {
        let (key, mut state) = (value.as_blob().unwrap_or_default(), self.state.locked());
        if let Some(known) = state.operands.get(key) {
            return Ok(known.clone());
        }
        let made = Arc::new(Operand::of(self.require_geometry(value)?)?);
        if made.was_repaired {
            state.repaired.insert(Sha256::digest(key).to_vec());
        }
        if made.vertices() > 2 {
            if state.vertices > KEPT_VERTICES && state.operands.len() > 64 {
                (state.operands, state.vertices) = Default::default();
            }
            state.vertices += made.vertices() + 32;
            state.operands.insert(key.to_vec(), made.clone());
        }
        Ok(made)
    }

    /// Stops the query with this error.
    pub fn fail(&self, error: Error) -> rusqlite::Error {
        rusqlite::Error::ModuleError(self.state.locked().failure.insert(error).message.clone())
    }

    pub fn failure(&self) -> Option<Error> {
        self.state.locked().failure.take()
    }

    pub fn warn(&self) {
        if let count @ 1.. = self.state.locked().repaired.len() {
            let message = format!(
                "{count} invalid geometries were measured, tested and cut as if repaired. ST_IsValid finds them."
            );
            self.control.warn("geometry_repaired", &message);
        }
    }
}
