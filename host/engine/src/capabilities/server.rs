//! What the `directory`, `tools` and `jobs` imports need of `dispatch`, which lies above them.

use std::sync::Arc;

use geowarrant_protocol::{Object, Outcome, Result};
use geowarrant_workspace::store::batch::Plan;
use serde_json::Value;

use super::Rights;

/// The host's own front door, as far as a plugin may use it.
pub trait Server: Send + Sync {
    fn describe(&self, section: &str) -> Result<Value>;
    fn read(self: Arc<Self>, uri: &str, asker: &Rights) -> Outcome;
    fn prompt(&self, name: &str, arguments: &Object) -> Result<String>;
    /// `asker`'s control holds the deadline.
    fn call(self: Arc<Self>, tool: &str, arguments: Object, asker: &Rights) -> Result<Called>;
    /// Gives the job's id.
    fn begin_batch(self: Arc<Self>, plan: Plan, answers: Value, asker: &Rights) -> Result<String>;
    fn resume_batch(self: Arc<Self>, job_id: &str, answers: Value, asker: &Rights) -> Result<()>;
}

pub struct Called {
    pub result: Object,
    /// The provenance record of one of its outputs.
    pub step: Option<Value>,
}
