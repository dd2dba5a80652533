//! HTTP clients that connect only to the addresses that were checked, so that a name cannot change its answer in between.

use std::io::Write;
use std::net::{IpAddr, SocketAddr};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use geowarrant_protocol::sync::BoundedCache;
use geowarrant_protocol::{Error, Result, err};
use reqwest::Client;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::Url;

use super::rules::{self, Pattern};

const MOST_CLIENTS: usize = 64;
const USER_AGENT: &str = concat!("geowarrant/", env!("CARGO_PKG_VERSION"));

pub struct Clients {
    reachable: Arc<[Pattern]>,
    connect_time: Duration,
    /// By port, which a resolver is not told, and by whether they speak TLS.
    made: BoundedCache<(u16, bool), Client>,
}

impl Clients {
    pub fn new(reachable: Vec<Pattern>, connect_time: Duration) -> Self {
        Self { reachable: reachable.into(), connect_time, made: BoundedCache::new(MOST_CLIENTS) }
    }

    pub fn for_url(&self, url: &Url) -> Result<Client> {
        let (port, is_tls) = (url.port_or_known_default().unwrap_or_default(), url.scheme() == "https");
        // An address in the URL never reaches the resolver.
        if let Some(address) = rules::host_of(url).as_ref().and_then(rules::address_of)
            && !rules::may_connect(&self.reachable, "", address, port)
        {
            return Err(inner_address(&address.to_string(), address, port));
        }
        self.made.get_or_insert_with(&(port, is_tls), || {
            let client = Client::builder()
                .redirect(reqwest::redirect::Policy::none())
                // A proxy would resolve names where we cannot check them.
                .no_proxy()
                .user_agent(USER_AGENT)
                .connect_timeout(self.connect_time)
                .dns_resolver(Resolver { reachable: self.reachable.clone(), port });
            if is_tls { client } else { client.tls_certs_only([]) }.build().map_err(Error::internal)
        })
    }
}

struct Resolver {
    reachable: Arc<[Pattern]>,
    port: u16,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let (reachable, port) = (self.reachable.clone(), self.port);
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), port)).await?;
            let (allowed, refused): (Vec<SocketAddr>, Vec<_>) =
                found.partition(|found| rules::may_connect(&reachable, name.as_str(), found.ip(), port));
            match refused.first().filter(|_| allowed.is_empty()) {
                Some(inner) => Err(inner_address(name.as_str(), inner.ip(), port).into()),
                None => Ok(Box::new(allowed.into_iter()) as Addrs),
            }
        })
    }
}

fn inner_address(name: &str, address: IpAddr, port: u16) -> Error {
    let remedy = format!("The operator can allow it with --allow-host {}", SocketAddr::new(address, port));
    err!("host_not_allowed", "{name} is a private or local address, which no name or wildcard opens. {remedy}.")
}

/// For the operator's own commands, which no policy binds and which may go through a proxy.
pub async fn download(url: &str, file: &Path) -> Result<()> {
    let failed = |cause: reqwest::Error| err!("remote_failed", "{url} could not be fetched: {}.", cause.without_url());
    let unwritten = |cause| Error::io(&format!("write {}", file.display()), &cause);
    let client = Client::builder()
        .user_agent(USER_AGENT)
        .read_timeout(Duration::from_secs(60))
        .build()
        .map_err(Error::internal)?;
    let mut reply = client.get(url).send().await.and_then(reqwest::Response::error_for_status).map_err(failed)?;
    let mut file = std::fs::File::create(file).map_err(unwritten)?;
    while let Some(chunk) = reply.chunk().await.map_err(failed)? {
        file.write_all(&chunk).map_err(unwritten)?;
    }
    file.sync_all().map_err(unwritten)
}
