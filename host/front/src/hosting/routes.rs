//! From a request to its tenant and its route, and from an error to a status.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::response::json_response;
use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONTENT_TYPE, COOKIE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use geowarrant_protocol as protocol;
use geowarrant_protocol::{Error, Result, bail};
use geowarrant_workspace::store;
use serde_json::{Value, json};
use tower_http::cors::{AllowHeaders, AllowMethods, Any, CorsLayer};

use super::oauth;
use super::{Site, files};
use crate::config::{Config, TenantProfile};
use crate::supervisor::AUDIT_TARGET;

const METADATA_PATH: &str = "/.well-known/oauth-protected-resource";

pub fn router(site: Arc<Site>) -> Router {
    let origins: Vec<HeaderValue> = site.addresses.origins.iter().filter_map(|origin| origin.parse().ok()).collect();
    let pages = CorsLayer::new().allow_origin(origins).expose_headers(Any);
    let pages = pages.allow_methods(AllowMethods::mirror_request()).allow_headers(AllowHeaders::mirror_request());
    Router::new().fallback(answer).layer(pages).with_state(site)
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    site.route(request).await.unwrap_or_else(|error| site.refuse(&error))
}

impl Site {
    async fn route(&self, mut request: Request) -> Result<Response> {
        // Taken out, so that no later log can show them.
        request.headers_mut().remove(COOKIE);
        let token = request.headers_mut().remove(AUTHORIZATION).as_ref().and_then(bearer);
        let (path, is_draining) = (request.uri().path().to_owned(), self.is_draining.load(Ordering::Relaxed));
        if path == "/healthz" && !is_draining {
            return Ok(json_response(StatusCode::OK, &json!({"status": "ok"})));
        } else if is_draining && path != "/metrics" {
            return Err(Error::unavailable("the server is stopping"));
        }
        self.addresses.check(request.headers())?;
        let config = self.tenants.config();
        if config.is_none() && !(path == "/metrics" && self.metrics_token_sha256.is_some()) {
            self.owner.admit(request.extensions().get(), token.as_deref())?;
        }
        match (path.as_str(), &self.issuer, config, &self.local) {
            ("/metrics", _, config, _) => self.metrics(token.as_deref(), config.is_some()),
            (path, Some(issuer), ..) if path.starts_with(METADATA_PATH) => {
                Ok(json_response(StatusCode::OK, &issuer.metadata(&format!("{}/mcp", self.addresses.base))))
            }
            ("/mcp" | "/mcp/", _, None, Some(local)) => local.handle(request).await,
            (path, _, Some(config), _) if ["/mcp", "/mcp/"].contains(&path) || path.starts_with(files::PREFIX) => {
                let (profile, read_only) = self.identify(token.as_deref(), &config).await?;
                self.serve_tenant(profile, read_only, request).await
            }
            _ => Err(Error::new(
                "not_found",
                "There is nothing here. MCP is at /mcp, and a tenant's files are under /files/.",
            )),
        }
    }

    /// The seat, and whether its access is read-only.
    async fn identify(&self, token: Option<&str>, config: &Config) -> Result<(TenantProfile, bool)> {
        let token = token.ok_or_else(missing_token)?;
        let digest = store::sha256(token);
        let is_it = |known: &String| known.eq_ignore_ascii_case(&digest);
        if let Some(tenant) = config.tenants.iter().find(|tenant| tenant.token_sha256.as_ref().is_some_and(is_it)) {
            return Ok((config.seat_of(tenant), tenant.read_only));
        }
        let unknown = || oauth::invalid("it is no tenant's, or was revoked");
        let subject = self.issuer.as_ref().ok_or_else(unknown)?.verify(token).await?;
        Ok((config.seat_of_subject(&subject.name, &subject.folder).ok_or_else(unknown)?, subject.read_only))
    }

    async fn serve_tenant(&self, profile: TenantProfile, read_only: bool, request: Request) -> Result<Response> {
        let tenant = self.tenants.enter(profile);
        let (permit, endpoint) = (tenant.admit_request()?, self.tenants.endpoint(&tenant, read_only)?);
        if request.uri().path().starts_with(files::PREFIX) {
            let (method, file) = (request.method().to_string(), protocol::clip(request.uri().path(), 300));
            let response = files::serve(&tenant, &endpoint.supervisor, request).await;
            let outcome = response.as_ref().map_or_else(|error| error.code.as_str(), |_| "ok");
            tracing::info!(target: AUDIT_TARGET, tenant = protocol::clip(&tenant.profile.name, 100), method, file, outcome, "file");
            return response;
        }
        let response = endpoint.handle(request).await?;
        if response.headers().get(CONTENT_TYPE).is_none_or(|kind| kind != "text/event-stream") {
            return Ok(response);
        }
        Ok(response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &permit))))
    }

    /// The one user of a server without tenants needs no token of their own for them.
    fn metrics(&self, token: Option<&str>, has_tenants: bool) -> Result<Response> {
        let digest = token.map(store::sha256).unwrap_or_default();
        if self.metrics_token_sha256.as_ref().map_or(has_tenants, |known| !known.eq_ignore_ascii_case(&digest)) {
            bail!("unauthorized", "The metrics need the bearer token behind metrics_token_sha256 under [http].");
        }
        let kind = "application/openmetrics-text; version=1.0.0; charset=utf-8";
        Ok(([(CONTENT_TYPE, kind)], self.platform.metrics_text()).into_response())
    }

    fn refuse(&self, error: &Error) -> Response {
        let status = match error.code.as_str() {
            "unauthorized" | "invalid_token" => StatusCode::UNAUTHORIZED,
            "forbidden" | "insufficient_scope" | "outside_workspace" | "protected_path" | "read_only"
            | "permission_denied" => StatusCode::FORBIDDEN,
            "not_found" => StatusCode::NOT_FOUND,
            "method_not_allowed" => StatusCode::METHOD_NOT_ALLOWED,
            "output_exists" => StatusCode::CONFLICT,
            "quota_exceeded" => StatusCode::PAYLOAD_TOO_LARGE,
            "overloaded" => StatusCode::TOO_MANY_REQUESTS,
            "unavailable" => StatusCode::SERVICE_UNAVAILABLE,
            "disk_full" => StatusCode::INSUFFICIENT_STORAGE,
            "internal" | "io_failed" => StatusCode::INTERNAL_SERVER_ERROR,
            _ => StatusCode::BAD_REQUEST,
        };
        self.platform.metrics.count_refusal(status.as_u16());
        let mut response = json_response(status, &json!({"error": error}));
        let wait = error.details.get(protocol::RETRY_AFTER).and_then(Value::as_u64);
        response.headers_mut().extend(wait.map(|seconds| (RETRY_AFTER, seconds.into())));
        response.headers_mut().extend(self.challenge(&error.code).map(|challenge| (WWW_AUTHENTICATE, challenge)));
        response
    }

    /// As RFC 6750 and RFC 9728 have it.
    fn challenge(&self, code: &str) -> Option<HeaderValue> {
        let mut challenge = match code {
            "unauthorized" => r#"Bearer realm="geowarrant""#.to_owned(),
            "invalid_token" | "insufficient_scope" => format!(r#"Bearer realm="geowarrant", error="{code}""#),
            _ => return None,
        };
        if let Some(issuer) = &self.issuer {
            let (base, scopes) = (&self.addresses.base, issuer.scopes().join(" "));
            challenge += &format!(r#", scope="{scopes}", resource_metadata="{base}{METADATA_PATH}/mcp""#);
        }
        challenge.parse().ok()
    }
}

fn bearer(header: &HeaderValue) -> Option<String> {
    let (scheme, token) = header.to_str().ok()?.trim().split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().to_owned())
}

fn missing_token() -> Error {
    Error::new("unauthorized", "The request has no token. Send the header Authorization: Bearer, with yours.")
}
