//! What the front and a host agree on: the requests, events and errors that cross the pipe, and the plugins' manifests.

mod control;
mod error;
pub mod frame;
pub mod grants;
mod image;
mod network;
pub mod plugins;
mod settings;
pub mod sync;

pub use control::{Control, Warning};
pub use error::{Error, FILE_TOO_LARGE, IN_THE_WAY, REPLACES_WHOLE, RETRY_AFTER, Result, clip};
pub use geowarrant_common::{natural_key, nearest, plain};
pub use image::Image;
pub use network::{EARTH_ENGINE, Fetch, Fetched, MAX_BODY_BYTES, MOST_FETCHES, NetworkAccess, is_url, without_secrets};
pub use settings::{Allowance, HostSettings, Limits, Retention, Tenancy, ToolFilter};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// For a client's request, and for the arguments of a call that a plugin makes.
pub const MAX_REQUEST_BYTES: usize = 16 << 20;

/// What plugins log. The operator sees these lines unless the log is cut to errors.
pub const LOG_TARGET: &str = "plugin";

pub type Object = Map<String, Value>;

/// A tool's structured result, or why there is none.
pub type Outcome = Result<Object>;

/// The items of an array, and none of anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// What the front asks of a host.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Call {
        tool: String,
        arguments: Object,
    },
    /// One item of a batch.
    Item {
        job_id: String,
        index: usize,
    },
    /// Gives the resource's content.
    Read {
        uri: String,
    },
    /// Gives `{"values": [...]}` for a variable of a resource template.
    Complete {
        template: String,
        variable: String,
        typed: String,
    },
}

impl Request {
    /// For the log.
    pub fn subject(&self) -> String {
        let (Self::Call { tool: subject, .. }
        | Self::Item { job_id: subject, .. }
        | Self::Read { uri: subject }
        | Self::Complete { template: subject, .. }) = self;
        format!("{:?}", clip(subject, 100))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Progress {
    /// From 0 to 1, never falling.
    pub fraction: f64,
    pub message: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Event {
    Progress(Progress),
    /// A call for the background has passed the gate, and ends here without running.
    Admitted,
    /// Outputs are about to move into place, so the call must not be run again.
    Committing,
    /// A call that this one made, and that may have changed something, has ended. This one goes on.
    Committed,
    /// The call is about to do real work, and waits until it counts against its caller's quota of calls.
    NeedsTurn,
    /// The job of this id has a new round on record, and the call waits until the front has taken it on.
    Batch(String),
    /// The call waits until the person has said yes or no to this text.
    Question(String),
    Done(Outcome),
}

/// What came of a question.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Verdict {
    Accepted(Acceptance),
    Declined,
    /// Nobody could be asked, or nobody answered.
    Unheard,
}

/// A person's yes to a hazard. It is stored, so fields may be added but never changed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Acceptance {
    /// The name that they gave, or else their account's.
    pub by: String,
    /// The tenant, or the user who runs the server.
    pub account: String,
    pub client: String,
    pub at: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub enum ToHost {
    /// Always the first message.
    Configure {
        settings: Box<HostSettings>,
        plugins: Vec<PluginListing>,
    },
    Call {
        id: u64,
        request: Request,
        /// How many bytes its outputs may add, under a disk quota.
        room: Option<u64>,
    },
    Cancel {
        id: u64,
    },
    /// Answers a call's `NeedsTurn`.
    Turn {
        id: u64,
    },
    /// Answers a call's `Question`.
    Verdict {
        id: u64,
        verdict: Verdict,
    },
    /// Answers `NeedCode`. Without a failure, the frame's attachment is the compiled plugin.
    Code {
        digest: String,
        failure: Option<String>,
    },
    Fetched {
        id: u64,
        outcome: Result<Fetched>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum FromHost {
    /// Always the first message.
    Started(Result<HostReport>),
    Event {
        id: u64,
        event: Event,
    },
    NeedCode {
        digest: String,
    },
    Fetch {
        id: u64,
        fetch: Box<Fetch>,
    },
    /// Nobody waits for that fetch any more.
    Abandon {
        id: u64,
    },
}

/// A plugin that the front has checked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PluginListing {
    pub digest: String,
    pub manifest: plugins::manifest::Manifest,
    /// None for a bundled plugin, which has the server's limits.
    pub allowance: Option<Allowance>,
}

/// What a host found when it started.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HostReport {
    pub libraries: Libraries,
    pub confinement: Confinement,
    pub drivers: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Libraries {
    pub geowarrant: String,
    pub gdal: String,
    pub proj: String,
    pub geos: String,
}

/// What the operating system enforces on a host.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Confinement {
    pub files: bool,
    pub sockets: bool,
    /// Why either is missing.
    pub shortfalls: Vec<String>,
}
