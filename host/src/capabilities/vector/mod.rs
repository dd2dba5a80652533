//! The `vector` import.

mod reading;
mod writing;

use std::sync::Arc;

use super::Guest;
use super::bindings::geowarrant::plugin::vector as wit;
use crate::geo::vector::{Vector, Writer};

pub type SharedVector = Arc<Vector>;
/// None once finished, or after a failure.
pub type OpenWriter = Option<Writer>;

impl wit::Host for Guest {}
