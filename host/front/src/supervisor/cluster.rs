//! Other machines that run a batch's parts. The items and the ledger stay in the shared workspace.

use futures_util::future::BoxFuture;
use geowarrant_protocol::Result;
use geowarrant_workspace::store::batch::{Batch, Round};
use tokio_util::sync::CancellationToken;

use super::Supervisor;

pub trait Cluster: Send + Sync {
    /// Ends when the round has. When only this server stops, the other machines go on.
    fn run<'a>(
        &'a self,
        supervisor: &'a Supervisor,
        batch: &'a Batch,
        round: &'a Round,
        cancel: &'a CancellationToken,
    ) -> BoxFuture<'a, Result<()>>;
}
