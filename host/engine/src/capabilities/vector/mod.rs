//! The `vector` import.

mod columns;
mod reading;
mod writing;

use std::sync::Arc;

use geowarrant_geo::vector::{Vector, Writer};

use super::Guest;
use super::bindings::geowarrant::plugin::vector as wit;

pub type SharedVector = Arc<Vector>;
/// None once finished, or after a failure.
pub type OpenWriter = Option<Writer>;

impl wit::Host for Guest {}
