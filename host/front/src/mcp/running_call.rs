//! A call from its request to its reply. Since 2026-07-28 a question ends the request, so the call waits here for the next.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::OptionFuture;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Request, Result, err};
use rmcp::RoleServer;
use rmcp::model::ProgressNotificationParam;
use rmcp::service::RequestContext;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::{CancellationToken, DropGuard};
use tokio_util::task::AbortOnDropHandle;

use crate::supervisor::{Notice, Question, Reply, Supervisor};

/// How long the person has to answer. The call keeps its slot meanwhile.
pub const PATIENCE: Duration = Duration::from_secs(600);

/// Dropping it cancels the call.
pub struct RunningCall {
    call: JoinHandle<Result<Reply>>,
    notices: UnboundedReceiver<Notice>,
    cancel: DropGuard,
}

/// Cancelled once nobody waits for the reply to an HTTP request. In a session, rmcp would let the call run on.
#[derive(Clone)]
pub struct ClientGone(pub CancellationToken);

impl ClientGone {
    /// Cancels the request when its client goes, for as long as the handle is held.
    pub fn watch(context: &RequestContext<RoleServer>) -> Option<AbortOnDropHandle<()>> {
        let Self(gone) = context.extensions.get::<axum::http::request::Parts>()?.extensions.get::<Self>()?.clone();
        let request = context.ct.clone();
        Some(AbortOnDropHandle::new(tokio::spawn(async move {
            gone.cancelled().await;
            request.cancel();
        })))
    }
}

pub enum Step {
    Ended(Result<Reply>),
    Asks(Question),
    /// The client would wait no longer.
    RunsOn,
}

impl RunningCall {
    pub fn begin(supervisor: &Arc<Supervisor>, request: Request) -> Self {
        let (supervisor, cancel, (sender, notices)) =
            (supervisor.clone(), CancellationToken::new(), unbounded_channel());
        let cancelled = cancel.clone();
        // In a task of its own, a panic becomes an error; rmcp would leave the request unanswered.
        let call = tokio::spawn(async move { supervisor.call(request, cancelled, sender).await });
        Self { call, notices, cancel: cancel.drop_guard() }
    }

    /// It then runs on until its token is cancelled.
    pub fn into_parts(self) -> (JoinHandle<Result<Reply>>, CancellationToken, UnboundedReceiver<Notice>) {
        (self.call, self.cancel.disarm(), self.notices)
    }

    /// Passes progress to this request's client, and its cancellation to the call.
    pub async fn attend(&mut self, context: &RequestContext<RoleServer>, until: Option<Instant>) -> Step {
        loop {
            let cancel = self.cancel.token();
            let notice = tokio::select! {
                notice = self.notices.recv() => notice,
                Some(()) = OptionFuture::from(until.map(sleep_until)), if !cancel.is_cancelled() => return Step::RunsOn,
                () = context.ct.cancelled(), if !cancel.is_cancelled() => {
                    cancel.cancel();
                    continue;
                }
            };
            match (notice, context.meta.get_progress_token().filter(|_| !context.ct.is_cancelled())) {
                (None, _) => {
                    return Step::Ended((&mut self.call).await.unwrap_or_else(|panic| Err(Error::internal(panic))));
                }
                (Some(Notice::Question(question)), _) => return Step::Asks(question),
                (Some(Notice::Progress(step)), Some(token)) => {
                    let notification =
                        ProgressNotificationParam::new(token, step.fraction).with_total(1.0).with_message(step.message);
                    let _ = context.peer.notify_progress(notification).await;
                }
                (Some(Notice::Progress(_)), None) => {}
            }
        }
    }
}

/// One caller's calls that wait for an answer. The client gets a random ticket, so there is no state for it to forge.
#[derive(Clone, Default)]
pub struct Waiting(Arc<Mutex<HashMap<String, Parked>>>);

struct Parked {
    /// Of the tool and its arguments.
    digest: String,
    call: RunningCall,
    question: Question,
}

impl Waiting {
    pub fn park(&self, digest: String, call: RunningCall, question: Question) -> String {
        let ticket = uuid::Uuid::new_v4().to_string();
        self.0.locked().insert(ticket.clone(), Parked { digest, call, question });
        let (waiting, expiring) = (self.clone(), ticket.clone());
        tokio::spawn(async move {
            tokio::time::sleep(PATIENCE).await;
            waiting.0.locked().remove(&expiring);
        });
        ticket
    }

    pub fn resume(&self, ticket: &str, digest: &str) -> Result<(RunningCall, Question)> {
        let mut waiting = self.0.locked();
        let is_waiting = waiting.get(ticket).is_some_and(|parked| parked.digest == digest);
        let parked = is_waiting.then(|| waiting.remove(ticket)).flatten().ok_or_else(|| {
            let cause = format!(
                "No such call waits for an answer: it had one, or {} minutes passed, or the server restarted",
                PATIENCE.as_secs() / 60
            );
            err!("confirmation_unavailable", "{cause}. See what it had written, then call again.")
        })?;
        Ok((parked.call, parked.question))
    }
}
