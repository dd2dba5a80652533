//! One host process and the pipe to it.

use std::collections::HashMap;
use std::process::Stdio;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStdout, Command};
use tokio::sync::SetOnce;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio_util::sync::CancellationToken;

use crate::plugins::Compiler;
use crate::protocol::{
    Error, Event, FromHost, HostReport, HostSettings, PluginListing, Request, Result, ToHost, frame,
};
use crate::sync::Locked;
use crate::workspace::{self, Workspace};

/// All of the environment that a host gets. The rest may hold credentials, or settings that loosen GDAL.
const PASSED_VARIABLES: &[&str] = &[
    "GDAL_CACHEMAX",
    "GDAL_DATA",
    "GDAL_DRIVER_PATH",
    "PROJ_DATA",
    "PROJ_LIB",
    "HOME",
    "XDG_DATA_HOME",
    "LD_LIBRARY_PATH",
    "DYLD_LIBRARY_PATH",
    "RUST_BACKTRACE",
];

pub struct Death {
    pub status: String,
    /// By the front.
    pub was_killed: bool,
    /// The calls that it was running.
    pub calls: Vec<u64>,
}

pub struct HostProcess {
    pub report: HostReport,
    frames: UnboundedSender<Vec<u8>>,
    /// None once the host has died.
    calls: Mutex<Option<HashMap<u64, UnboundedSender<Event>>>>,
    next_id: AtomicU64,
    kill: CancellationToken,
    death: SetOnce<Death>,
}

impl HostProcess {
    pub async fn start(
        settings: &HostSettings,
        plugins: &[PluginListing],
        compiler: Arc<Compiler>,
        log_level: tracing::Level,
    ) -> Result<Arc<Self>> {
        let failed = |cause| Error::internal(format!("the host process did not start ({cause})"));
        let mut child = command(settings, log_level).and_then(|mut command| command.spawn()).map_err(failed)?;
        let (Some(mut stdin), Some(stdout)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Error::internal("the host process has no pipe"));
        };
        let configure = ToHost::Configure { settings: settings.clone(), plugins: plugins.to_vec() };
        stdin.write_all(&frame::encode(&configure, &[]).map_err(failed)?).await.map_err(failed)?;
        let mut replies = BufReader::new(stdout);
        let FromHost::Started(report) = frame::receive(&mut replies).await.map_err(failed)? else {
            return Err(Error::internal("the host process spoke out of turn"));
        };

        let (frames, mut outgoing) = unbounded_channel::<Vec<u8>>();
        tokio::spawn(async move {
            while let Some(frame) = outgoing.recv().await
                && stdin.write_all(&frame).await.is_ok()
            {}
        });
        let host = Arc::new(Self {
            report: report?,
            frames,
            calls: Mutex::new(Some(HashMap::new())),
            next_id: AtomicU64::new(0),
            kill: CancellationToken::new(),
            death: SetOnce::new(),
        });
        tokio::spawn(host.clone().watch(child, replies, compiler, settings.clone()));
        Ok(host)
    }

    pub fn is_alive(&self) -> bool {
        self.calls.locked().is_some() && !self.kill.is_cancelled()
    }

    /// The call's id and its events. They end without `Done` if the host dies.
    pub fn begin(&self, request: Request) -> (u64, UnboundedReceiver<Event>) {
        let id = self.next_id.fetch_add(1, Ordering::Relaxed);
        let (sender, events) = unbounded_channel();
        if let Some(calls) = self.calls.locked().as_mut() {
            calls.insert(id, sender);
        }
        self.send(&ToHost::Call { id, request }, &[]);
        (id, events)
    }

    pub fn send(&self, message: &ToHost, attachment: &[u8]) {
        match frame::encode(message, attachment) {
            Ok(frame) => drop(self.frames.send(frame)),
            Err(cause) => tracing::error!("a message for the host could not be framed: {cause}"),
        }
    }

    pub fn kill(&self) {
        self.kill.cancel();
    }

    /// Waits until the process has gone and its staging has been swept.
    pub async fn death(&self) -> &Death {
        self.death.wait().await
    }

    async fn watch(
        self: Arc<Self>,
        mut child: Child,
        mut replies: BufReader<ChildStdout>,
        compiler: Arc<Compiler>,
        settings: HostSettings,
    ) {
        let mut listening = std::pin::pin!(async {
            while let Ok(message) = frame::receive(&mut replies).await {
                match message {
                    FromHost::Event { id, event } => self.route(id, event),
                    FromHost::NeedCode { digest } => self.clone().supply_code(digest, compiler.clone()),
                    FromHost::Started(_) => break,
                }
            }
        });
        // What it said before it was killed still counts: a call that began to commit must not be retried.
        if self.kill.run_until_cancelled(&mut listening).await.is_none() {
            let _ = child.start_kill();
            listening.await;
        }
        let calls = self.calls.locked().take().unwrap_or_default();
        let _ = child.start_kill();
        let status = child.wait().await.map_or_else(|cause| cause.to_string(), |status| status.to_string());
        let was_killed = self.kill.is_cancelled();
        if !was_killed {
            tracing::warn!("the host process died ({status})");
        }
        let written = if settings.offer.read_only { vec![settings.scratch] } else { settings.workspaces };
        let sweep = move || Workspace::open(&written).map(|workspace| workspace::recover(&workspace));
        let _ = tokio::task::spawn_blocking(sweep).await;
        let _ = self.death.set(Death { status, was_killed, calls: calls.keys().copied().collect() });
    }

    fn route(&self, id: u64, event: Event) {
        let mut calls = self.calls.locked();
        let listener = calls.as_mut().and_then(|calls| match event {
            Event::Done(_) => calls.remove(&id),
            _ => calls.get(&id).cloned(),
        });
        if let Some(listener) = listener {
            let _ = listener.send(event);
        }
    }

    /// On a thread of its own, which the runtime will not wait for at exit.
    fn supply_code(self: Arc<Self>, digest: String, compiler: Arc<Compiler>) {
        std::thread::spawn(move || match compiler.code(&digest) {
            Ok(code) => self.send(&ToHost::Code { digest, failure: None }, &code),
            Err(error) => self.send(&ToHost::Code { digest, failure: Some(error.message) }, &[]),
        });
    }
}

fn command(settings: &HostSettings, log_level: tracing::Level) -> std::io::Result<Command> {
    // This name stays valid when an upgrade replaces the file, so a new host always matches its front.
    let program = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = Command::new(program);
    command.arg0("geowarrant").args(["host", "--log-level", log_level.as_str()]);
    command.env_clear().envs(PASSED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
    command.env("SQLITE_TMPDIR", &settings.scratch).env("TMPDIR", &settings.scratch);
    // Some GDAL builds link OpenBLAS, which would start threads before the host can confine itself.
    command.env("OPENBLAS_NUM_THREADS", "1");
    // Its own group, so that Ctrl-C reaches only the front, which then stops it in order.
    command
        .current_dir(&settings.workspaces[0])
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    // SAFETY: between fork and exec the closure makes only async-signal-safe system calls.
    unsafe {
        command.pre_exec(|| {
            // A file size limit should fail the write, not end the process.
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            // The closing pipe ends a host anywhere; this also ends one that is stuck.
            #[cfg(target_os = "linux")]
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
            Ok(())
        });
    }
    Ok(command)
}
