//! What the operator decides for a host.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostSettings {
    /// Canonical paths. The first holds the justification cache.
    pub workspaces: Vec<PathBuf>,
    /// A private folder for the libraries' temporary files.
    pub scratch: PathBuf,
    pub os_sandbox: bool,
    /// Domains that ask even without a hazard.
    pub always_ask: Vec<String>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub call_time: Duration,
    pub plugin_memory: u64,
    /// Cells, over all bands, that one call may scan or write.
    pub cells: u64,
    /// Uncompressed size of one output raster.
    pub output_bytes: u64,
}
