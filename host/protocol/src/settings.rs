//! What the operator decides for a host.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::NetworkAccess;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostSettings {
    /// Canonical paths. The first holds the justification cache.
    pub workspaces: Vec<PathBuf>,
    /// A private folder for the libraries' temporary files.
    pub scratch: PathBuf,
    pub os_sandbox: bool,
    /// Domains that ask even without a hazard.
    pub always_ask: Vec<String>,
    /// A hazard needs the person's yes as well as the agent's.
    pub confirm_hazards: bool,
    /// Outputs carry a note of how they were made.
    pub notes: bool,
    pub limits: Limits,
    pub tool_filter: ToolFilter,
    pub retention: Retention,
    pub network_access: NetworkAccess,
    /// A folder outside the workspaces in which gdal-mcp left its `.preflight`.
    pub inherited: Option<PathBuf>,
    /// None where the server has one user, who is also its operator.
    pub tenancy: Option<Tenancy>,
}

/// What sets a tenant's host apart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tenancy {
    /// Read-only folders by name. Canonical.
    pub shares: BTreeMap<String, PathBuf>,
    /// Where the tenant's files are served. It ends in a slash.
    pub files_url: String,
    /// In bytes.
    pub memory: u64,
    /// Likewise.
    pub disk: u64,
    /// It must not start unless the operating system confines it.
    pub needs_confinement: bool,
}

/// Which tools there are.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolFilter {
    /// Empty for all.
    pub toolsets: Vec<String>,
    pub hidden_toolsets: Vec<String>,
    /// `tools/list` has them all, and not only a core.
    pub lists_all: bool,
    /// Nothing in a workspace is written, and records go to the scratch folder.
    pub read_only: bool,
    /// The tools of plugins that were skipped, each with the reason.
    pub skipped_tools: BTreeMap<String, String>,
}

/// What one instance of a third party's plugin may use.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Allowance {
    pub memory: u64,
    pub time: Duration,
}

/// How long query results are kept, and how many.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Retention {
    pub lifetime: Duration,
    pub count: usize,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Limits {
    pub call_time: Duration,
    pub plugin_memory: u64,
    /// Of a host that serves no tenant, in bytes.
    pub memory: u64,
    /// Cells, over all bands, that one call may scan or write.
    pub cells: u64,
    /// Uncompressed size of one output raster.
    pub output_bytes: u64,
    /// For pixel work; none for one on each core.
    pub threads: Option<u16>,
    /// Of the blocks in which a raster is computed.
    pub block_side: u16,
}
