//! What a worker is told, through Temporal.

use std::time::Duration;

use serde::{Deserialize, Serialize};

pub const FORMAT_VERSION: u32 = 1;

/// A worker that is silent for so long has lost its part.
pub const SILENCE: Duration = Duration::from_secs(10);

/// All that crosses Temporal: references, and no path, argument or reason.
#[derive(Clone, Serialize, Deserialize)]
pub struct Order {
    pub version: u32,
    /// None for a server without tenants.
    pub tenant: Option<Tenant>,
    pub job_id: String,
    /// Of the plugins and the gate's settings.
    pub fingerprint: String,
    pub parts: usize,
    /// For the workflow, the first that is left. For an activity, its own.
    pub part: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tenant {
    pub name: String,
    /// The last part of its workspace's path.
    pub folder: String,
    pub files_url: String,
}
