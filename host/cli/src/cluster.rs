//! `--temporal` and `geowarrant worker`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use geowarrant_cluster::{Temporal, Workforce};
use geowarrant_front::hosting::{self, SERVER_TARGET};
use geowarrant_front::supervisor::{Cluster, Platform};
use geowarrant_protocol::{Error, Result};
use tokio_util::sync::CancellationToken;

use crate::options::ServerOptions;

fn temporal(options: &ServerOptions) -> Option<Temporal> {
    Some(Temporal { address: options.temporal.clone()?, task_queue: options.task_queue.clone() })
}

pub fn named_by(options: &ServerOptions) -> Result<Option<Arc<dyn Cluster>>> {
    Ok(temporal(options).map(|temporal| Arc::new(temporal) as Arc<dyn Cluster>))
}

/// It has the same tenants as a server over HTTP with these flags.
pub async fn work(options: &ServerOptions) -> Result<ExitCode> {
    let temporal =
        temporal(options).ok_or_else(|| Error::invalid_argument("A worker needs --temporal HOST:PORT. Add it."))?;
    let (options, hosting::Options { config, mut private, allow_unconfined, .. }) = options.resolve_for_http()?;
    let (platform, stop) = (Platform::new(options)?, CancellationToken::new());
    private.extend(platform.compiler.cache_folder().map(PathBuf::from));
    tracing::info!(target: SERVER_TARGET, "working");
    let stopper = stop.clone();
    tokio::spawn(async move { crate::stop_signal().await.map(|_| stopper.cancel()) });
    let workforce = Workforce { config, private, needs_confinement: !allow_unconfined };
    temporal.work(&platform, workforce, &stop).await.map(|()| ExitCode::SUCCESS)
}
