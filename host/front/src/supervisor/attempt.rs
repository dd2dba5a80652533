//! Seeing a call through: keeping a host alive, and replacing one that crashes or will not stop.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{BoxFuture, OptionFuture};
use geowarrant_protocol::{
    Error, Event, FILE_TOO_LARGE, Object, Outcome, Progress, Request, Result, ToHost, Verdict, clip, err,
};
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use super::account::{RETRY_AFTER, Turn};
use super::call_state::{GRACE, State};
use super::host_process::{Death, HostProcess};
use super::{Notice, Question, Supervisor};

/// Half of what an honest host keeps to.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(50);

const MAX_QUESTION: usize = 8000;

/// No result stands for a call that is to become a job.
type Ending = Result<Option<Object>>;

enum Fate {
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
        if let Fate::Ended(ending) = self.attempt(request, has_turn, cancel, &mut forward).await? {
            return ending;
        }
        let _turn = cancel.run_until_cancelled(self.retry_turn.lock()).await.ok_or_else(Error::cancelled)?;
        match self.attempt(request, has_turn, cancel, &mut forward).await? {
            Fate::Ended(ending) => ending,
            Fate::MayRetry(error) => Err(error),
        }
    }

    /// `patience` is how long it waits while the server has as many hosts as it may.
    pub(super) async fn host(&self, patience: Duration) -> Result<Arc<HostProcess>> {
        let held = async {
            let current = self.host.lock().await;
            let is_alive = current.as_ref().is_some_and(|host| host.is_alive());
            Ok((current, if is_alive { None } else { Some(self.platform.hosts.place().await?) }))
        };
        let full = |_| Error::overloaded("the server is working for as many tenants as it may", RETRY_AFTER);
        let held = self.closing.run_until_cancelled(tokio::time::timeout(patience, held));
        let held: Result<_> = held.await.ok_or_else(Error::cancelled)?.map_err(full)?;
        let (mut current, place) = held?;
        if let Some(place) = place {
            let host = HostProcess::start(&self.platform, &self.settings, &self.account.name, place).await?;
            self.platform.hosts.add(current.insert(host));
        }
        current.clone().inspect(|host| host.touch()).ok_or_else(|| Error::internal("no host was started"))
    }

    async fn attempt(
        self: &Arc<Self>,
        request: &Request,
        has_turn: bool,
        cancel: &CancellationToken,
        tell: &mut impl FnMut(Notice),
    ) -> Result<Fate> {
        let is_item = matches!(request, Request::Item { .. });
        let read_only = self.settings.tool_filter.read_only;
        let writes = (is_item || self.tool_of(request).is_some_and(|tool| tool.writes_outputs())) && !read_only;
        let room = match &self.settings.tenancy {
            _ if writes => self.room().await,
            // Such a tenant's handles lie outside the workspace, and there are only so many.
            Some(tenancy) if read_only => Some(tenancy.disk / self.settings.retention.count as u64),
            _ => None,
        };
        let host = cancel.run_until_cancelled(self.host(Duration::MAX)).await.ok_or_else(Error::cancelled)??;
        let (id, mut events) = host.begin(request.clone(), room);
        let mut attempt = Attempt {
            supervisor: self,
            host,
            id,
            is_item,
            state: State::Running,
            deadline: Instant::now() + self.settings.limits.call_time + GRACE,
            turn: if has_turn { TurnState::Callers } else { TurnState::None },
            verdict: None,
            is_job: false,
            has_written: false,
            was_killed: false,
        };
        let mut stop = std::pin::pin!(async {
            tokio::select! {
                () = cancel.cancelled() => Error::cancelled(),
                overflow = self.account.overflow(&self.workspace), if writes => overflow,
            }
        });
        loop {
            tokio::select! {
                event = events.recv() => match event {
                    Some(event) => if let Some(ending) = attempt.hear(event, tell) {
                        return Ok(Fate::Ended(ending));
                    },
                    None => return Ok(attempt.after_death().await),
                },
                Some(turn) = OptionFuture::from(attempt.turn.awaited()) => attempt.take_turn(turn),
                Some(verdict) = OptionFuture::from(attempt.verdict.as_mut()) => attempt.pass_on(verdict.unwrap_or(Verdict::Unheard)),
                reason = &mut stop, if matches!(attempt.state, State::Running) => attempt.stop(reason),
                () = sleep_until(attempt.state.kill_at(attempt.deadline)), if !attempt.was_killed => {
                    tracing::warn!(tenant = self.account.name, "{} would not stop, so its host is replaced", request.subject());
                    attempt.host.kill();
                    attempt.was_killed = true;
                }
            }
        }
    }
}

/// One call in one host.
struct Attempt<'a> {
    supervisor: &'a Arc<Supervisor>,
    host: Arc<HostProcess>,
    id: u64,
    is_item: bool,
    state: State,
    /// When the host is killed if the call still runs.
    deadline: Instant,
    turn: TurnState<'a>,
    /// The person's answer, while it is awaited.
    verdict: Option<oneshot::Receiver<Verdict>>,
    /// It has passed the gate, and is to go on in the background.
    is_job: bool,
    /// A call that it made has committed, or a batch has begun.
    has_written: bool,
    was_killed: bool,
}

/// A call that manages jobs starts without a turn, and asks for one before real work.
enum TurnState<'a> {
    None,
    Awaited(BoxFuture<'a, Result<Turn>>),
    Own { _held: Turn },
    Callers,
}

impl<'a> TurnState<'a> {
    fn awaited(&mut self) -> Option<&mut BoxFuture<'a, Result<Turn>>> {
        if let Self::Awaited(turn) = self { Some(turn) } else { None }
    }
}

impl Attempt<'_> {
    /// Gives the ending, if this event is the last.
    fn hear(&mut self, event: Event, tell: &mut impl FnMut(Notice)) -> Option<Ending> {
        let supervisor = self.supervisor;
        match event {
            Event::Done(outcome) => return Some(self.end(outcome)),
            Event::Progress(step) => tell(Notice::Progress(step)),
            Event::Admitted => self.is_job = true,
            Event::Committing => self.state.begin_commit(self.deadline),
            Event::Committed => {
                self.state.end_commit();
                self.has_written = true;
            }
            Event::NeedsTurn => match self.turn {
                TurnState::Own { .. } | TurnState::Callers => self.host.send(&ToHost::Turn { id: self.id }),
                _ => {
                    self.turn = TurnState::Awaited(Box::pin(supervisor.account.turn(&supervisor.platform.queue, false)))
                }
            },
            Event::Batch(job_id) => match supervisor.start_batch(&job_id) {
                Ok(()) => {
                    self.has_written = true;
                    // The call may now wait for the items, and they need the turn.
                    if matches!(self.turn, TurnState::Own { .. }) {
                        self.turn = TurnState::None;
                    }
                }
                Err(error) => self.stop(error),
            },
            Event::Question(text) => {
                let (reply, awaited) = oneshot::channel();
                self.verdict = Some(awaited);
                tell(Notice::Question(Question { text: clip(&text, MAX_QUESTION), reply }));
            }
        }
        None
    }

    fn take_turn(&mut self, turn: Result<Turn>) {
        self.turn = TurnState::None;
        match turn {
            Ok(_held) => {
                self.turn = TurnState::Own { _held };
                self.host.send(&ToHost::Turn { id: self.id });
            }
            Err(error) => self.stop(error),
        }
    }

    fn pass_on(&mut self, verdict: Verdict) {
        self.verdict = None;
        self.host.send(&ToHost::Verdict { id: self.id, verdict });
    }

    fn stop(&mut self, reason: Error) {
        self.host.send(&ToHost::Cancel { id: self.id });
        self.supervisor.account.forget_usage();
        self.state.stop(reason, self.deadline);
    }

    fn end(&self, outcome: Outcome) -> Ending {
        // An item says what it wrote, since measuring after each would take longer than the batch.
        if (matches!(self.state, State::Committing { .. }) && !self.is_item) || self.has_written {
            self.supervisor.account.forget_usage();
        }
        let error = match (outcome, self.state.stop_reason(), &self.supervisor.settings.tenancy) {
            (Ok(result), ..) => return Ok((!self.is_job).then_some(result)),
            (_, Some(reason), _) => reason.clone(),
            // A host meets its disk quota as a limit on the size of a file.
            (Err(error), _, Some(tenancy)) if error.details.contains_key(FILE_TOO_LARGE) => {
                Error::over_disk_quota(tenancy.disk)
            }
            (Err(error), ..) => error,
        };
        Err(if self.has_written { after_earlier_steps(error) } else { error })
    }

    async fn after_death(self) -> Fate {
        let death = self.host.death().await;
        self.supervisor.account.forget_usage();
        let is_blameless = death.was_killed || death.calls != [self.id];
        let error = match &self.state {
            State::Committing { .. } => crash(
                death,
                "The output is whole, either the old or the new one; inspect it before you repeat the call.",
            ),
            State::Stopping(stop) => stop.reason.clone(),
            State::Running if self.was_killed => Error::out_of_time(self.supervisor.settings.limits.call_time),
            State::Running if is_blameless && !self.has_written => return Fate::MayRetry(self.cause_of(death)),
            State::Running => self.cause_of(death),
        };
        Fate::Ended(Err(if self.has_written { after_earlier_steps(error) } else { error }))
    }

    fn cause_of(&self, death: &Death) -> Error {
        let settings = &self.supervisor.settings;
        let lack = |code, whose: &str, bytes: u64, remedy: &str| {
            let cause = format!("{whose} {} MiB of memory, and nothing was written", bytes >> 20);
            Error::new(code, format!("{cause}. Ask for less at once, or {remedy}."))
        };
        match &settings.tenancy {
            _ if !death.was_over_memory => crash(
                death,
                "Nothing was written. A damaged input or a lack of memory can cause this: check the input, or ask for less at once.",
            ),
            Some(tenancy) => lack(
                "quota_exceeded",
                "Your calls needed more than your",
                tenancy.memory,
                "have the operator raise memory_mib",
            ),
            None => lack(
                "limit_exceeded",
                "The calls under way needed more than",
                settings.limits.memory,
                "start the server with a larger --memory",
            ),
        }
    }
}

fn crash(death: &Death, what_now: &str) -> Error {
    let cause = format!("The process that runs GDAL died during this call ({}) and has been replaced", death.status);
    err!("host_crashed", "{cause}. {what_now}")
}

/// The server's own errors say that nothing was written, which does not hold for the calls that a call made.
fn after_earlier_steps(error: Error) -> Error {
    let is_abrupt =
        ["cancelled", "deadline_exceeded", "host_crashed", "plugin_failed", "quota_exceeded"].contains(&&*error.code);
    let ending = if is_abrupt { " What the tools that it called had written by then is kept." } else { "" };
    Error { message: format!("{}{ending}", error.message), ..error }
}
