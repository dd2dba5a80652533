//! Geometries as SQL values, and what the functions of one query share.
//!
//! An input's geometry is a short blob with its number, and one that a function made is a blob of well-known binary.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, OnceLock};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Result, err};
use rusqlite::types::{Value as Cell, ValueRef};
use sha2::{Digest, Sha256};

use crate::crs::Crs;
use crate::geometry::{Geometries, Geometry, Operand, Surface};
use crate::{Bounds, ffi};

const NUMBERED: &[u8] = b"\0geowarrant#";
const SPELLED: &[u8] = b"\0geowarrant=";
const KEPT_VERTICES: usize = 1 << 21;

/// The inputs' geometries. Equal ones have one number, so that DISTINCT and GROUP BY see them as equal.
#[derive(Default)]
pub struct Stored {
    all: Vec<Arc<Geometry>>,
    numbers: HashMap<[u8; 16], u32>,
    extent: OnceLock<Option<Bounds>>,
}

impl Stored {
    pub fn add(&mut self, geometry: &Arc<Geometry>) -> u32 {
        let digest = Sha256::digest(geometry.iso_wkb());
        *self.numbers.entry(std::array::from_fn(|index| digest[index])).or_insert_with(|| {
            self.all.push(geometry.clone());
            self.all.len() as u32 - 1
        })
    }
}

pub fn numbered(number: u32) -> Cell {
    Cell::Blob([NUMBERED, &number.to_le_bytes()].concat())
}

/// None stands for an empty geometry.
pub fn spelled(geometry: Option<&Geometry>) -> Cell {
    const EMPTY_COLLECTION: [u8; 9] = [1, 7, 0, 0, 0, 0, 0, 0, 0];
    Cell::Blob([SPELLED, &geometry.map_or(EMPTY_COLLECTION.to_vec(), Geometry::iso_wkb)].concat())
}

pub struct Session {
    pub crs: Option<Crs>,
    pub control: Arc<Control>,
    /// The query made a geometry in a projected CRS whose coordinates look like degrees.
    pub has_met_degrees: AtomicBool,
    surface: Option<Arc<Surface>>,
    stored: Arc<Stored>,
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

impl Session {
    pub fn new(crs: Option<Crs>, stored: Arc<Stored>, control: Arc<Control>) -> Result<Self> {
        let surface = crs.as_ref().map(|crs| Surface::of(crs, crs)).transpose()?.map(Arc::new);
        Ok(Self { crs, control, has_met_degrees: AtomicBool::new(false), surface, stored, state: Mutex::default() })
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
        let extent = || {
            let span = |a: Bounds, b: Bounds| [a[0].min(b[0]), a[1], a[2].max(b[2]), a[3]];
            *self.stored.extent.get_or_init(|| self.stored.all.iter().filter_map(|shape| shape.bounds()).reduce(span))
        };
        match made.0[0].as_deref().filter(may_stray).zip(ground).and_then(|both| Some((both, extent()?))) {
            Some(((shape, ground), data)) => Ok(spelled(Some(&shape.counted_like(data, ground)?))),
            None => Ok(spelled(made.0[0].as_deref())),
        }
    }

    /// None for a value of any other kind.
    pub fn geometry(&self, value: ValueRef) -> Option<Arc<Geometry>> {
        let bytes = value.as_blob().ok()?;
        match bytes.strip_prefix(NUMBERED) {
            Some(number) => self.stored.all.get(u32::from_le_bytes(number.try_into().ok()?) as usize).cloned(),
            None => ffi::listen(|| Geometry::from_wkb(bytes.strip_prefix(SPELLED)?)).0.map(Arc::new),
        }
    }

    pub fn require_geometry(&self, value: ValueRef) -> Result<Arc<Geometry>> {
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
