//! Serving over HTTP: to tenants, or without any to the one user of this machine.

mod addresses;
mod files;
mod listener;
mod oauth;
mod owner;
mod rate;
mod response;
mod routes;
mod tenants;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use geowarrant_protocol::{Error, Result, bail, err, err_argument};
use tokio::net::TcpListener;

use crate::config::Config;
use crate::mcp::Endpoint;
use crate::supervisor::{Account, Platform, Supervisor, TenantSettings};
use addresses::Addresses;
use oauth::Issuer;
use owner::Owner;
use tenants::Tenants;

/// Its lines show at the default level.
pub const SERVER_TARGET: &str = "server";
const TIDYING_INTERVAL: Duration = Duration::from_secs(1);

pub struct Options {
    pub host: String,
    pub port: u16,
    pub drain_time: Duration,
    pub allow_unconfined: bool,
    /// With its folders checked.
    pub config: Config,
    /// The operator's files and folders, which no tenant may reach.
    pub private: Vec<PathBuf>,
}

struct Site {
    platform: Arc<Platform>,
    addresses: Addresses,
    tenants: Tenants,
    issuer: Option<Issuer>,
    /// Where there were no tenants at the start.
    local: Option<Endpoint>,
    owner: Owner,
    metrics_token_sha256: Option<String>,
    is_draining: AtomicBool,
}

/// Serves until `stop` ends, then lets calls and jobs finish until it ends again or their time is up.
pub async fn serve(platform: Arc<Platform>, options: Options, stop: impl AsyncFn()) -> Result<()> {
    let Options { host, port, drain_time, allow_unconfined, config, mut private } = options;
    let (address, tls) = (resolve(&host, port).await?, listener::tls(&config)?);
    if !config.has_tenants() && (!address.ip().is_loopback() || config.http.public_url.is_some()) {
        let remedy =
            "Add a tenant with `geowarrant tenant add`, configure [oauth], or serve on 127.0.0.1 without a public_url";
        bail!(
            "invalid_configuration",
            "Others could reach the server at {address}, and it has no authentication. {remedy}."
        );
    }
    private.extend(platform.compiler.cache_folder().map(PathBuf::from));
    let needs_confinement = !allow_unconfined;
    let local = (!config.has_tenants()).then(|| Supervisor::local(&platform).map(Endpoint::new)).transpose()?;
    if local.is_none() {
        try_a_host(&platform, &config, needs_confinement).await?;
    }
    let bound = TcpListener::bind(address).await.and_then(|socket| Ok((socket.local_addr()?, socket)));
    let (address, socket) = bound.map_err(|cause| {
        err!("io_failed", "Could not listen on {address}: {cause}. Choose another --host or --port.")
    })?;
    let addresses = Addresses::new(address, tls.is_some(), &config.http);
    if !address.ip().is_loopback() && !addresses.base.starts_with("https://") {
        tracing::warn!(
            "tokens travel in the clear: set tls_certificate and tls_key, or an https public_url for a proxy"
        );
    }
    let (owner, token) = Owner::new()?;
    let (serves_its_user, token) = (local.is_some(), token.filter(|_| local.is_some()));
    let tenant_settings = TenantSettings { files_url: format!("{}/files/", addresses.base), needs_confinement };
    let site = Arc::new(Site {
        platform: platform.clone(),
        addresses,
        issuer: config.oauth.clone().map(Issuer::new),
        local,
        owner,
        metrics_token_sha256: config.http.metrics_token_sha256.clone(),
        is_draining: AtomicBool::new(false),
        tenants: Tenants::new(&platform, tenant_settings, config, private),
    });
    let compiler = platform.compiler.clone();
    std::thread::spawn(move || compiler.warm_up());

    let url = format!("{}/mcp", site.addresses.base);
    let life = async {
        // The signals are listened for before anyone is told that the server is up.
        tokio::join!(biased; stop(), async { tracing::info!(target: SERVER_TARGET, %address, url, token, "listening") });
        site.is_draining.store(true, Ordering::Relaxed);
        platform.work.close();
        tracing::info!(target: SERVER_TARGET, under_way = platform.work.len(), "draining");
        tokio::select! {
            () = platform.work.wait() => {}
            () = tokio::time::sleep(drain_time) => {}
            () = stop() => {}
        }
        tokio::join!(site.tenants.close_all(), futures_util::future::join_all(site.local.iter().map(Endpoint::close)));
    };
    let tidying = async {
        loop {
            tokio::time::sleep(TIDYING_INTERVAL).await;
            site.tenants.tidy().await;
        }
    };
    listener::serve(socket, tls, serves_its_user, routes::router(site.clone()), async {
        tokio::select! { () = life => {}, () = tidying => {} }
    })
    .await;
    Ok(())
}

async fn resolve(host: &str, port: u16) -> Result<SocketAddr> {
    let found = tokio::net::lookup_host((host.trim_matches(['[', ']']), port)).await.into_iter().flatten();
    found.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| {
        err_argument!("--host {host:?} is no address of this machine. Use, for example, 127.0.0.1 or 0.0.0.0.")
    })
}

/// A host that cannot confine itself says so now, and not at some tenant's first call.
async fn try_a_host(platform: &Arc<Platform>, config: &Config, needs_confinement: bool) -> Result<()> {
    let folder = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", &cause))?;
    let account = Account::new(Some(config.trial_seat(folder.path())));
    let supervisor = Supervisor::for_tenant(
        platform,
        &account,
        true,
        &TenantSettings { files_url: "/".to_owned(), needs_confinement },
    )?;
    let report = supervisor.report().await;
    supervisor.shut_down().await;
    report?.confinement.shortfalls.iter().for_each(|why| tracing::warn!("tenants are not fully kept apart: {why}"));
    Ok(())
}
