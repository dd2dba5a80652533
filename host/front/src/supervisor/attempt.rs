//! Seeing a call through: keeping a host alive, and replacing one that crashes or will not stop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::OptionFuture;
use geowarrant_protocol::{Error, Event, Object, Progress, Request, Result, ToHost, Verdict, clip};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::host_process::HostProcess;
use super::{Notice, Question, Supervisor};

/// How long a host has to stop a call before it is killed.
const GRACE: Duration = Duration::from_secs(3);
/// A commit is left to finish, and syncing a large file is slow.
const COMMIT_GRACE: Duration = Duration::from_secs(300);
/// Half of what an honest host keeps to.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

const MAX_QUESTION: usize = 8000;

/// No result stands for a call that is to become a job.
type Ending = Result<Option<Object>>;

enum Attempt {
    Ended(Ending),
    /// Its host died, perhaps through another call, and nothing was committed.
    MayRetry(Error),
}

impl Supervisor {
    /// `has_turn` says that the request already counts against its caller's quota of calls.
    pub(super) async fn run(
        self: &Arc<Self>,
        request: &Request,
        has_turn: bool,
        cancel: &CancellationToken,
        notices: &UnboundedSender<Notice>,
    ) -> Ending {
        let (mut reported, mut reported_at) = (0.0, None::<Instant>);
        let mut forward = |notice| {
            let Notice::Progress(Progress { fraction, message }) = notice else { return drop(notices.send(notice)) };
            // A retry starts again from nothing, but progress may only rise.
            if fraction > reported && fraction <= 1.0 && reported_at.is_none_or(|at| at.elapsed() >= PROGRESS_INTERVAL)
            {
                (reported, reported_at) = (fraction, Some(Instant::now()));
                let _ = notices.send(Notice::Progress(Progress { fraction, message: clip(&message, 200) }));
            }
        };
        if let Attempt::Ended(ending) = self.attempt(request, has_turn, cancel, &mut forward).await? {
            return ending;
        }
        let _turn = cancel.run_until_cancelled(self.retry_turn.lock()).await.ok_or_else(Error::cancelled)?;
        match self.attempt(request, has_turn, cancel, &mut forward).await? {
            Attempt::Ended(ending) => ending,
            Attempt::MayRetry(error) => Err(error),
        }
    }

    pub(super) async fn host(&self) -> Result<Arc<HostProcess>> {
        let mut current = self.host.lock().await;
        if self.closing.is_cancelled() {
            return Err(Error::cancelled());
        } else if let Some(host) = current.as_ref().filter(|host| host.is_alive()) {
            return Ok(host.clone());
        }
        let host = HostProcess::start(&self.platform, &self.settings, &self.account.name).await?;
        Ok(current.insert(host).clone())
    }

    async fn attempt(
        self: &Arc<Self>,
        request: &Request,
        has_turn: bool,
        cancel: &CancellationToken,
        tell: &mut impl FnMut(Notice),
    ) -> Result<Attempt> {
        let is_item = matches!(request, Request::Item { .. });
        let writes = (is_item || self.tool_of(request).is_some_and(|tool| tool.writes_outputs()))
            && !self.settings.offer.read_only;
        let room = match &self.settings.tenancy {
            _ if writes => self.room().await,
            // Such a tenant's handles lie outside the workspace, and there are only so many.
            Some(tenancy) if self.settings.offer.read_only => Some(tenancy.disk / self.settings.keeping.count as u64),
            _ => None,
        };
        let (host, time_limit) = (self.host().await?, self.settings.limits.call_time);
        let (id, mut events) = host.begin(request.clone(), room);
        let latest = Instant::now() + time_limit + GRACE;
        let (mut kill_at, mut verdict) = (latest, None);
        let (mut awaited_turn, mut turn) = (None, None);
        let (mut admitted, mut committing, mut has_written, mut killed) = (false, false, false, false);
        let (mut stopped, mut stopped_by) = (None::<Error>, None);
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                () = cancel.cancelled() => Error::cancelled(),
                overflow = self.account.overflow(&self.workspace), if writes => overflow,
            }
        });
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(Event::Done(outcome)) => {
                        // An item says what it wrote, since measuring after each would take longer than the batch.
                        if (committing && !is_item) || has_written {
                            self.account.forget_usage();
                        }
                        let outcome = outcome.map_err(|error| stopped.unwrap_or_else(|| self.explained(error)));
                        let outcome = outcome.map_err(|error| if has_written { after_earlier_steps(error) } else { error });
                        return Ok(Attempt::Ended(outcome.map(|result| (!admitted).then_some(result))));
                    }
                    Some(Event::Progress(step)) => tell(Notice::Progress(step)),
                    Some(Event::Admitted) => admitted = true,
                    Some(Event::Committing) if committing => {}
                    Some(Event::Committing) => (committing, kill_at) = (true, Instant::now().min(kill_at) + COMMIT_GRACE),
                    Some(Event::Committed) => {
                        (committing, has_written) = (false, true);
                        kill_at = stopped_by.unwrap_or(latest);
                    }
                    Some(Event::NeedsTurn) if has_turn || turn.is_some() => host.send(&ToHost::Turn { id }),
                    Some(Event::NeedsTurn) => awaited_turn = Some(Box::pin(self.account.turn(&self.platform.queue, false))),
                    Some(Event::Batch(job_id)) => match self.start_batch(&job_id) {
                        // The call may now wait for the items, and they need the turn.
                        Ok(()) => (has_written, turn) = (true, None),
                        Err(error) => {
                            host.send(&ToHost::Cancel { id });
                            stopped = Some(error);
                        }
                    },
                    Some(Event::Question(text)) => {
                        let (reply, awaited) = oneshot::channel();
                        verdict = Some(awaited);
                        tell(Notice::Question(Question { text: clip(&text, MAX_QUESTION), reply }));
                    }
                    None => break,
                },
                Some(outcome) = OptionFuture::from(awaited_turn.as_mut()) => {
                    awaited_turn = None;
                    match outcome {
                        Ok(given) => {
                            turn = Some(given);
                            host.send(&ToHost::Turn { id });
                        }
                        Err(error) => {
                            host.send(&ToHost::Cancel { id });
                            stopped.get_or_insert(error);
                        }
                    }
                }
                Some(given) = OptionFuture::from(verdict.as_mut()) => {
                    verdict = None;
                    host.send(&ToHost::Verdict { id, verdict: given.unwrap_or(Verdict::Unheard) });
                }
                reason = &mut stop, if stopped.is_none() && !committing => {
                    host.send(&ToHost::Cancel { id });
                    self.account.forget_usage();
                    (stopped, kill_at) = (Some(reason), kill_at.min(Instant::now() + GRACE));
                    stopped_by = Some(kill_at);
                }
                () = sleep_until(kill_at), if !killed => {
                    tracing::warn!(tenant = self.account.name, "{} would not stop, so its host is replaced", request.subject());
                    host.kill();
                    killed = true;
                }
            }
        }
        let death = host.death().await;
        self.account.forget_usage();
        let crash = |what_now: &str| {
            let cause =
                format!("The process that runs GDAL died during this call ({}) and has been replaced", death.status);
            Error::new("host_crashed", format!("{cause}. {what_now}"))
        };
        let uncommitted = match self.settings.tenancy.as_ref().filter(|_| death.was_over_memory) {
            Some(tenancy) => {
                let cause = format!(
                    "Your calls needed more than your {} MiB of memory, and nothing was written",
                    tenancy.memory >> 20
                );
                Error::new(
                    "quota_exceeded",
                    format!("{cause}. Ask for less at once, or have the operator raise memory_mib."),
                )
            }
            None if death.was_over_memory => {
                let cause = format!(
                    "The calls under way needed more than {} MiB of memory, and nothing was written",
                    self.settings.limits.memory >> 20
                );
                Error::new(
                    "limit_exceeded",
                    format!("{cause}. Ask for less at once, or start the server with a larger --memory."),
                )
            }
            None => crash(
                "Nothing was written. A damaged input or a lack of memory can cause this: check the input, or ask for less at once.",
            ),
        };
        let attempt = match stopped {
            _ if committing => Attempt::Ended(Err(crash(
                "The output is whole, either the old or the new one; inspect it before you repeat the call.",
            ))),
            Some(reason) => Attempt::Ended(Err(reason)),
            None if killed => Attempt::Ended(Err(Error::out_of_time(time_limit))),
            None if death.was_killed || death.calls != [id] => Attempt::MayRetry(uncommitted),
            None => Attempt::Ended(Err(uncommitted)),
        };
        Ok(match attempt {
            Attempt::MayRetry(error) | Attempt::Ended(Err(error)) if has_written => {
                Attempt::Ended(Err(after_earlier_steps(error)))
            }
            other => other,
        })
    }

    /// A host meets its disk quota as a limit on the size of a file.
    fn explained(&self, error: Error) -> Error {
        let is_too_large = error.code == "disk_full" && error.message.contains(&format!("os error {}", libc::EFBIG));
        self.settings
            .tenancy
            .as_ref()
            .filter(|_| is_too_large)
            .map_or(error, |tenancy| Error::over_disk_quota(tenancy.disk))
    }
}

/// The server's own errors say that nothing was written, which does not hold for the calls that a call made.
fn after_earlier_steps(error: Error) -> Error {
    let is_abrupt =
        ["cancelled", "deadline_exceeded", "host_crashed", "plugin_failed", "quota_exceeded"].contains(&&*error.code);
    let ending = if is_abrupt { " What the tools that it called had written by then is kept." } else { "" };
    Error { message: format!("{}{ending}", error.message), ..error }
}
