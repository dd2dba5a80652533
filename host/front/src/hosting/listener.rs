//! Connections, with TLS where there is a certificate.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use geowarrant_protocol::{Error, Result, err};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::owner::{self, OwnUser};
use crate::config::Config;

/// For a handshake, and for a request's headers. It also ends a connection that idles, so it is longer than the
/// minute for which proxies keep theirs.
const PATIENCE: Duration = Duration::from_secs(75);
/// For the last replies to be sent.
const FAREWELL: Duration = Duration::from_secs(2);

pub fn tls(config: &Config) -> Result<Option<TlsAcceptor>> {
    let Some((certificate, key)) = config.http.tls_certificate.as_ref().zip(config.http.tls_key.as_ref()) else {
        return Ok(None);
    };
    let [certificate, key] = [certificate, key].map(|file| config.beside(file));
    let unusable = |file: &PathBuf, cause: &dyn std::fmt::Display| {
        let remedy = "tls_certificate is the chain in PEM, and tls_key its private key in PEM, without a password";
        err!("invalid_configuration", "{} cannot be used ({cause}). {remedy}.", file.display())
    };
    let chain = CertificateDer::pem_file_iter(&certificate).and_then(Iterator::collect);
    let chain = chain.map_err(|cause| unusable(&certificate, &cause))?;
    let secret = PrivateKeyDer::from_pem_file(&key).map_err(|cause| unusable(&key, &cause))?;
    let versions =
        ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into()).with_safe_default_protocol_versions();
    let server = versions.map_err(Error::internal)?.with_no_client_auth().with_single_cert(chain, secret);
    Ok(Some(Arc::new(server.map_err(|cause| unusable(&certificate, &cause))?).into()))
}

/// For as long as `life` lasts.
pub async fn serve(
    socket: TcpListener,
    tls: Option<TlsAcceptor>,
    asks_who: bool,
    router: Router,
    life: impl Future<Output = ()>,
) {
    let (connections, closing) = (TaskTracker::new(), CancellationToken::new());
    let accept = async {
        loop {
            let Ok((stream, client)) = socket.accept().await else {
                // Most likely out of descriptors, which a loop without a pause would not mend.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let _ = stream.set_nodelay(true);
            let (tls, router, closing) = (tls.clone(), router.clone(), closing.clone());
            connections.spawn(async move {
                let server = stream.local_addr().ok().filter(|_| asks_who);
                let user = match server {
                    Some(server) => {
                        tokio::task::spawn_blocking(move || owner::user_of(client, server)).await.ok().flatten()
                    }
                    None => None,
                };
                let Some(tls) = tls else { return converse(stream, router, user, closing).await };
                if let Ok(Ok(stream)) = timeout(PATIENCE, tls.accept(stream)).await {
                    converse(stream, router, user, closing).await;
                }
            });
        }
    };
    tokio::select! { () = life => {}, () = accept => {} }
    closing.cancel();
    connections.close();
    let _ = timeout(FAREWELL, connections.wait()).await;
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    user: Option<OwnUser>,
    closing: CancellationToken,
) {
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<Incoming>| {
        user.map(|user| request.extensions_mut().insert(user));
        router.call(request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(PATIENCE);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if closing.run_until_cancelled(&mut connection).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
