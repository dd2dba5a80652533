//! Batches on Temporal. It schedules the parts and notices dead workers; the items and the ledger stay in the shared workspace.

#[cfg(feature = "temporal")]
mod client;
#[cfg(feature = "temporal")]
mod worker;
#[cfg(feature = "temporal")]
mod workflow;

use crate::protocol::{Error, Result};

#[derive(Clone)]
#[cfg_attr(not(feature = "temporal"), allow(dead_code, reason = "none is ever made"))]
pub struct Cluster {
    address: String,
    task_queue: String,
}

impl Cluster {
    pub fn new(address: &str, task_queue: &str) -> Result<Self> {
        match cfg!(feature = "temporal") {
            true => Ok(Self { address: address.to_owned(), task_queue: task_queue.to_owned() }),
            false => Err(left_out()),
        }
    }
}

fn left_out() -> Error {
    Error::new(
        "unavailable",
        "This binary was built without Temporal. Build it with `./x build cluster`, or leave out --temporal.",
    )
}

#[cfg(not(feature = "temporal"))]
mod absent {
    use std::sync::Arc;

    use tokio_util::sync::CancellationToken;

    use super::{Cluster, Result, left_out};
    use crate::store::batch::{Batch, Round};
    use crate::supervisor::{Platform, Supervisor, Workforce};

    impl Cluster {
        pub async fn run(&self, _: &Supervisor, _: &Batch, _: &Round, _: &CancellationToken) -> Result<()> {
            Err(left_out())
        }

        pub async fn work(&self, _: &Arc<Platform>, _: Workforce, _: &CancellationToken) -> Result<()> {
            Err(left_out())
        }
    }
}

/// Whose batches a worker takes.
#[cfg_attr(not(feature = "temporal"), allow(dead_code, reason = "no worker starts"))]
pub struct Workforce {
    /// It is read again for each part, so that a revocation counts at once.
    pub config: crate::config::Config,
    /// The folders that no tenant's workspace may overlap.
    pub private: Vec<std::path::PathBuf>,
    pub needs_confinement: bool,
}
