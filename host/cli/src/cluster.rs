//! `--temporal` and `geowarrant worker`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use geowarrant_cluster::{Temporal, Workforce};
use geowarrant_front::hosting::{self, SERVER_TARGET};
use geowarrant_front::supervisor::{Cluster, Options, Platform};
use geowarrant_protocol::{Error, Result};
use tokio_util::sync::CancellationToken;

pub fn at(address: Option<&str>, task_queue: &str) -> Result<Option<Arc<dyn Cluster>>> {
    Ok(address
        .map(|address| Arc::new(Temporal { address: address.to_owned(), task_queue: task_queue.to_owned() }) as _))
}

/// It has the same tenants as a server over HTTP with these flags.
pub async fn work(
    address: Option<String>,
    task_queue: String,
    resolve: impl FnOnce() -> Result<(Options, hosting::Options)>,
) -> Result<ExitCode> {
    let address = address.ok_or_else(|| Error::invalid_argument("A worker needs --temporal HOST:PORT. Add it."))?;
    let temporal = Temporal { address, task_queue };
    let (options, hosting::Options { config, mut private, allow_unconfined, .. }) = resolve()?;
    let (platform, stop) = (Platform::new(options)?, CancellationToken::new());
    private.extend(platform.compiler.cache_folder().map(PathBuf::from));
    tracing::info!(target: SERVER_TARGET, "working");
    let stopper = stop.clone();
    tokio::spawn(async move { crate::stop_signal().await.map(|_| stopper.cancel()) });
    let workforce = Workforce { config, private, needs_confinement: !allow_unconfined };
    temporal.work(&platform, workforce, &stop).await.map(|()| ExitCode::SUCCESS)
}
