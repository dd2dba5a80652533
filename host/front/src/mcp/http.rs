//! Streamable HTTP for one supervisor. Each has sessions of its own, so a session's id is useless to another caller.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, Request, Response, StatusCode};
use futures_util::StreamExt;
use geowarrant_protocol::{Error, MAX_REQUEST_BYTES, Result};
use rmcp::transport::streamable_http_server::session::SessionManager;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::CancellationToken;

use super::running_call::{ClientGone, Waiting};
use super::server::Server;
use crate::supervisor::Supervisor;

const MOST_SESSIONS: usize = 500;
/// People pause for longer than rmcp's five minutes, and few clients open a new session by themselves.
const SESSION_IDLE_TIME: Duration = Duration::from_secs(3600);
/// The first revision without sessions.
const STATELESS_SINCE: &str = "2026-07-28";

pub struct Endpoint {
    pub supervisor: Arc<Supervisor>,
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    closing: CancellationToken,
}

impl Endpoint {
    /// The caller checks Host and Origin, as it must for its other routes.
    pub fn new(supervisor: Arc<Supervisor>) -> Self {
        let (mut sessions, closing, served) =
            (LocalSessionManager::default(), CancellationToken::new(), supervisor.clone());
        sessions.session_config.keep_alive = Some(SESSION_IDLE_TIME);
        let config = StreamableHttpServerConfig::default()
            .disable_allowed_hosts()
            .with_json_response(true)
            .with_max_request_body_bytes(MAX_REQUEST_BYTES)
            .with_cancellation_token(closing.clone());
        let (sessions, waiting) = (Arc::new(sessions), Waiting::default());
        let service =
            StreamableHttpService::new(move || Ok(Server(served.clone(), waiting.clone())), sessions.clone(), config);
        Self { supervisor, service, sessions, closing }
    }

    pub async fn handle(&self, mut request: Request<Body>) -> Result<Response<Body>> {
        let gone = CancellationToken::new();
        request.extensions_mut().insert(ClientGone(gone.clone()));
        let connection = gone.drop_guard();
        let headers = request.headers();
        let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
        let opens_session = request.method() == Method::POST
            && header("mcp-session-id").is_none()
            && header("mcp-protocol-version").is_none_or(|revision| revision < STATELESS_SINCE);
        if opens_session && self.session_count().await >= MOST_SESSIONS {
            return Err(Error::overloaded(
                &format!("you have {MOST_SESSIONS} open sessions; end some"),
                Duration::from_secs(60),
            ));
        }
        let ends_session = request.method() == Method::DELETE;
        let mut response = self.service.handle(request).await.map(Body::new);
        match response.status() {
            // The official Python client takes rmcp's 202 for a failure.
            StatusCode::ACCEPTED if ends_session => *response.status_mut() = StatusCode::NO_CONTENT,
            StatusCode::NOT_FOUND if !response.headers().contains_key(CONTENT_TYPE) => {
                let message =
                    "The session has ended: it was idle, or the server or your access changed. Connect again.";
                return Err(Error::new("not_found", message));
            }
            _ => {}
        }
        if response.headers().get(CONTENT_TYPE).is_some_and(|kind| kind == "text/event-stream") {
            return Ok(
                response.map(|body| Body::from_stream(body.into_data_stream().inspect(move |_| _ = &connection)))
            );
        }
        Ok(response)
    }

    pub async fn session_count(&self) -> usize {
        self.sessions.sessions.read().await.len()
    }

    /// Calls under way still get their answer, which says that they were interrupted.
    pub async fn close(&self) {
        self.supervisor.shut_down().await;
        tokio::time::sleep(Duration::from_millis(100)).await;
        self.closing.cancel();
        let ids: Vec<_> = self.sessions.sessions.read().await.keys().cloned().collect();
        for id in ids {
            let _ = self.sessions.close_session(&id).await;
        }
    }
}
