//! One host process and the pipe to it. A host runs GDAL on its tenant's files, so nothing that it sends is trusted.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Error, Event, FromHost, HostReport, HostSettings, Request, Result, ToHost, frame};
use geowarrant_workspace::Workspace;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout};
use tokio::sync::mpsc::{self, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SetOnce};
use tokio_util::sync::CancellationToken;

use super::fetches::Fetches;
use super::host_pool::Member;
use super::{Platform, launch};

const START_TIME: Duration = Duration::from_secs(60);
const MEMORY_CHECK_INTERVAL: Duration = Duration::from_millis(100);
/// How many compiled plugins may be on their way to one host.
const MOST_CODE_UNDER_WAY: usize = 4;
const EVENTS_AHEAD: usize = 16;

pub struct Death {
    pub status: String,
    /// By the front.
    pub was_killed: bool,
    pub was_over_memory: bool,
    /// The calls that it was running.
    pub calls: Vec<u64>,
}

pub struct HostProcess {
    pub report: HostReport,
    /// A permit is held until its frame is written.
    frames: UnboundedSender<(Vec<u8>, Option<OwnedSemaphorePermit>)>,
    /// None once the host has died.
    calls: Mutex<Option<HashMap<u64, mpsc::Sender<Event>>>>,
    next_id: AtomicU64,
    last_used: Mutex<Instant>,
    /// Its place among the live hosts.
    place: Mutex<Option<OwnedSemaphorePermit>>,
    fetches: Fetches,
    kill: CancellationToken,
    is_over_memory: AtomicBool,
    death: SetOnce<Death>,
}

impl HostProcess {
    pub async fn start(
        platform: &Arc<Platform>,
        settings: &HostSettings,
        tenant: &str,
        place: OwnedSemaphorePermit,
    ) -> Result<Arc<Self>> {
        let failed = |cause| Error::internal(format!("the host process did not start ({cause})"));
        let mut child =
            launch::command(settings, platform.log_level).and_then(|mut command| command.spawn()).map_err(failed)?;
        let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Error::internal("the host process has no pipe"));
        };
        if let Some(log) = child.stderr.take() {
            tokio::spawn(launch::relay_log(log, tenant.to_owned()));
        }
        let configure = ToHost::Configure { settings: settings.clone().into(), plugins: platform.listings.clone() };
        let mut replies = BufReader::new(stdout);
        let greeting = tokio::time::timeout(START_TIME, async {
            stdin.write_all(&frame::encode(&configure, &[])?).await?;
            frame::receive(&mut replies).await
        });
        let FromHost::Started(report) = greeting.await.unwrap_or_else(|late| Err(late.into())).map_err(failed)? else {
            return Err(Error::internal("the host process spoke out of turn"));
        };

        let (frames, mut outgoing) = unbounded_channel::<(Vec<u8>, _)>();
        tokio::spawn(async move {
            while let Some((frame, _permit)) = outgoing.recv().await
                && stdin.write_all(&frame).await.is_ok()
            {}
        });
        let host = Arc::new(Self {
            report: report?,
            frames,
            calls: Mutex::new(Some(HashMap::new())),
            next_id: AtomicU64::new(0),
            last_used: Instant::now().into(),
            place: Some(place).into(),
            fetches: Fetches::new(&platform.egress, settings, tenant)?,
            kill: CancellationToken::new(),
            is_over_memory: AtomicBool::new(false),
            death: SetOnce::new(),
        });
        platform.metrics.hosts.inc();
        tokio::spawn(host.clone().watch(child, replies, platform.clone(), settings.clone(), tenant.to_owned()));
        Ok(host)
    }

    pub fn is_alive(&self) -> bool {
        self.calls.locked().is_some() && !self.kill.is_cancelled()
    }

    pub fn touch(&self) {
        *self.last_used.locked() = Instant::now();
    }

    /// The call's id and its events. They end without `Done` if the host dies.
    pub fn begin(&self, request: Request, room: Option<u64>) -> (u64, mpsc::Receiver<Event>) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, events) = mpsc::channel(EVENTS_AHEAD);
        if let Some(calls) = self.calls.locked().as_mut() {
            calls.insert(id, sender);
        }
        self.send(&ToHost::Call { id, request, room });
        (id, events)
    }

    pub fn send(&self, message: &ToHost) {
        self.send_with(message, &[], None);
    }

    pub fn kill(&self) {
        self.kill.cancel();
    }

    /// Waits until the process has gone and its staging has been swept.
    pub async fn death(&self) -> &Death {
        self.death.wait().await
    }

    fn send_with(&self, message: &ToHost, attachment: &[u8], permit: Option<OwnedSemaphorePermit>) {
        match frame::encode(message, attachment) {
            Ok(frame) => drop(self.frames.send((frame, permit))),
            Err(cause) => tracing::error!("a message for the host could not be framed: {cause}"),
        }
    }

    async fn watch(
        self: Arc<Self>,
        mut child: Child,
        replies: BufReader<ChildStdout>,
        platform: Arc<Platform>,
        settings: HostSettings,
        tenant: String,
    ) {
        let mut listening = std::pin::pin!(self.listen(replies, &platform));
        let quota = settings.tenancy.as_ref().map_or(settings.limits.memory, |tenancy| tenancy.memory);
        let is_listening = tokio::select! {
            () = &mut listening => false,
            () = self.kill.cancelled() => true,
            () = self.hold_to_memory(child.id(), quota) => true,
        };
        self.fetches.end();
        // What it said before it was killed still counts: a call that began to commit must not be retried.
        if is_listening {
            let _ = child.start_kill();
            listening.await;
        }
        let calls = self.calls.locked().take().unwrap_or_default();
        let _ = child.start_kill();
        let status = child.wait().await.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let (was_killed, was_over_memory) = (self.kill.is_cancelled(), self.is_over_memory.load(Ordering::Relaxed));
        platform.metrics.hosts.dec();
        self.place.locked().take();
        if was_over_memory {
            tracing::warn!(tenant, "the host went beyond its memory quota, and was stopped");
        } else if !was_killed {
            platform.metrics.crashes.inc();
            tracing::warn!(tenant, "the host process died ({status})");
        }
        let written = if settings.tool_filter.read_only { vec![settings.scratch] } else { settings.workspaces };
        let sweep = move || Workspace::open(&written).map(|workspace| geowarrant_workspace::recover(&workspace));
        let _ = tokio::task::spawn_blocking(sweep).await;
        let _ = self.death.set(Death { status, was_killed, was_over_memory, calls: calls.keys().copied().collect() });
    }

    /// Ends with the pipe, or with the first message that makes no sense.
    async fn listen(self: &Arc<Self>, mut replies: BufReader<ChildStdout>, platform: &Platform) {
        let under_way = Arc::new(Semaphore::new(MOST_CODE_UNDER_WAY));
        while let Ok(message) = frame::receive(&mut replies).await {
            match message {
                FromHost::Event { id, event } => self.route(id, event).await,
                FromHost::NeedCode { digest } => {
                    let Ok(permit) = under_way.clone().acquire_owned().await else { break };
                    let (host, compiler) = (self.clone(), platform.compiler.clone());
                    // On a thread of its own, which the runtime will not wait for at exit.
                    std::thread::spawn(move || match compiler.code(&digest) {
                        Ok(code) => host.send_with(&ToHost::Code { digest, failure: None }, &code, Some(permit)),
                        Err(error) => {
                            host.send_with(&ToHost::Code { digest, failure: Some(error.message) }, &[], Some(permit))
                        }
                    });
                }
                FromHost::Fetch { id, fetch } => {
                    let host = self.clone();
                    let answer = move |reply: &ToHost, body: &[u8], permit| host.send_with(reply, body, Some(permit));
                    let Ok(()) = self.fetches.begin(id, *fetch, answer).await else { break };
                }
                FromHost::Abandon { id } => self.fetches.abandon(id),
                FromHost::Started(_) => break,
            }
        }
    }

    /// Only to a call that this host was given.
    async fn route(&self, id: u64, event: Event) {
        self.touch();
        let listener = self.calls.locked().as_mut().and_then(|calls| match event {
            Event::Done(_) => calls.remove(&id),
            _ => calls.get(&id).cloned(),
        });
        if let Some(listener) = listener {
            let _ = listener.send(event).await;
        }
    }

    /// Ends only once the process has gone beyond the quota.
    async fn hold_to_memory(&self, pid: Option<u32>, quota: u64) {
        let Some(pid) = pid else { return std::future::pending().await };
        for check in 0u64.. {
            tokio::time::sleep(MEMORY_CHECK_INTERVAL).await;
            let is_busy = self.calls.locked().as_ref().is_some_and(|calls| !calls.is_empty());
            if (is_busy || check.is_multiple_of(20)) && launch::private_memory(pid).is_some_and(|bytes| bytes > quota) {
                break;
            }
        }
        self.is_over_memory.store(true, Ordering::Relaxed);
        self.kill();
    }
}

impl Member for HostProcess {
    fn idle_time(&self) -> Option<Duration> {
        let is_idle = self.calls.locked().as_ref().is_some_and(HashMap::is_empty) && !self.kill.is_cancelled();
        is_idle.then(|| self.last_used.locked().elapsed())
    }

    fn retire(self: Arc<Self>) -> std::pin::Pin<Box<dyn Future<Output = ()> + Send>> {
        self.kill();
        Box::pin(async move { _ = self.death().await })
    }
}
