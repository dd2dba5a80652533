//! The host process: confine, start GDAL, then serve the pipe until the front closes it.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_geo::threads::Threads;
use geowarrant_protocol::plugins::{Catalog, Plugin};
use geowarrant_protocol::sync::{BoundedCache, Locked, core_count};
use geowarrant_protocol::{
    Control, Error, Event, FromHost, HostReport, HostSettings, Outcome, PluginListing, Request, Result, ToHost, bail,
    frame,
};
use geowarrant_workspace::remote::{Answer, Link, Remote};
use geowarrant_workspace::store::batch::SURVEY_CACHE_CAPACITY;
use geowarrant_workspace::store::{Cache, Handles, Inherited, Jobs, Quantities, Saved};
use geowarrant_workspace::{FileCache, Root, Workspace, confinement};

use super::{Host, setup};
use crate::call::Call;
use crate::instances::Runtime;
use crate::reflection::Gate;

type Code = Result<Vec<u8>, String>;

struct Front {
    pipe: Mutex<File>,
    /// By digest.
    awaiting_code: Mutex<HashMap<String, Vec<Sender<Code>>>>,
    running: Mutex<HashMap<u64, Arc<Control>>>,
}

/// Never returns: GDAL's exit handlers must not run beneath calls that are still at work.
pub fn run() -> ! {
    if let Err(cause) = serve()
        && cause.kind() != io::ErrorKind::UnexpectedEof
    {
        tracing::error!("the host lost its front: {cause}");
    }
    // SAFETY: the call has no preconditions. Whatever is half written lies in staging.
    unsafe { libc::_exit(0) }
}

fn serve() -> io::Result<()> {
    let (mut requests, replies) = setup::take_pipe()?;
    let front =
        Arc::new(Front { pipe: Mutex::new(replies), awaiting_code: Mutex::default(), running: Mutex::default() });
    let (ToHost::Configure { settings, plugins }, _) = frame::read(&mut requests)? else {
        return Err(io::Error::other("the first message was not the configuration"));
    };
    let asked = front.clone();
    let link = Arc::new(Link::new(move |message| asked.send(&message)));
    let started = start(&settings, &plugins, front.clone(), link.clone());
    front.send(&FromHost::Started(started.as_ref().map(|(_, report)| report.clone()).map_err(Clone::clone)));
    let Ok((host, _)) = started else { return Ok(()) };

    let (host, threads) = (Arc::new(host), Threads::default());
    loop {
        match frame::read(&mut requests)? {
            (ToHost::Call { id, request, room }, _) => begin_call(&host, &front, &threads, id, request, room),
            (ToHost::Cancel { id }, _) => front.tell(id, Control::cancel),
            (ToHost::Turn { id }, _) => front.tell(id, Control::give_turn),
            (ToHost::Verdict { id, verdict }, _) => front.tell(id, |control| control.hear(verdict)),
            (ToHost::Code { digest, failure }, code) => {
                for waiter in front.awaiting_code.locked().remove(&digest).unwrap_or_default() {
                    let _ = waiter.send(failure.clone().map_or_else(|| Ok(code.clone()), Err));
                }
            }
            (ToHost::Fetched { id, outcome }, body) => link.deliver(id, outcome.map(|head| Answer { head, body })),
            (ToHost::Configure { .. }, _) => return Err(io::Error::other("configured twice")),
        }
    }
}

fn start(
    settings: &HostSettings,
    plugins: &[PluginListing],
    front: Arc<Front>,
    link: Arc<Link>,
) -> Result<(Host, HostReport)> {
    let workspace = Workspace::of(settings)?;
    setup::keep_freed_buffers();
    setup::die_of_faults();
    let cores = settings.limits.threads.map_or_else(core_count, usize::from);
    let read_only = settings.tool_filter.read_only;
    let records = if read_only { Root::open(&settings.scratch, 0)? } else { workspace.first().clone() };
    let elsewhere = settings.inherited.iter().filter_map(|folder| Root::open(folder, 0).ok());
    let inherited = Inherited {
        roots: workspace
            .folders()
            .take(settings.workspaces.len())
            .map(|folder| folder.root().clone())
            .chain(elsewhere)
            .collect(),
    };
    settings.tenancy.iter().for_each(|tenancy| confinement::limit_resources(tenancy, core_count()));
    let confinement = setup::confine(settings);
    if settings.tenancy.as_ref().is_some_and(|tenancy| tenancy.needs_confinement) && !confinement.shortfalls.is_empty()
    {
        let cause =
            format!("Tenants cannot be kept apart without the OS sandbox ({})", confinement.shortfalls.join("; "));
        let remedy =
            "Use Linux 5.19 or later with Landlock, or pass --allow-unconfined-tenants if they trust each other";
        bail!("not_confined", "{cause}. {remedy}.");
    }
    if !read_only {
        geowarrant_workspace::recover(&workspace);
    }
    let remote = Remote::new(link, settings)?;
    let geo = geowarrant_geo::start(&workspace, &settings.scratch, &remote, confinement.files)?;

    let catalog = Arc::new(Catalog::new(plugins, &settings.tool_filter)?);
    let runtime = Runtime::new(Box::new(move |plugin, control| front.fetch_code(plugin, control)))?;
    workspace.keep_digests_in(&records);
    let cache = Cache::new(records.clone(), read_only.then(|| workspace.first().clone()));
    let gate = Gate::new(catalog.clone(), cache, inherited, settings);
    let report = HostReport { libraries: geowarrant_geo::libraries(), confinement, drivers: geowarrant_geo::drivers() };
    let host = Host {
        catalog,
        runtime,
        gate,
        workspace,
        settings: settings.clone(),
        handles: Handles::new(&records, settings.retention),
        jobs: Jobs::new(&records),
        remote,
        geo,
        saved: Saved::new(&records),
        quantities: Quantities::new(&records),
        claims: Default::default(),
        results: FileCache::new(512),
        proposals: FileCache::new(SURVEY_CACHE_CAPACITY),
        plans: BoundedCache::new(8),
        libraries: report.libraries.clone(),
        cores,
    };
    Ok((host, report))
}

fn begin_call(host: &Arc<Host>, front: &Arc<Front>, threads: &Threads, id: u64, request: Request, room: Option<u64>) {
    let (host, events, done) = (host.clone(), front.clone(), front.clone());
    let control = Arc::new(Control::new(host.settings.limits.call_time, move |event| {
        events.send(&FromHost::Event { id, event })
    }));
    front.running.locked().insert(id, control.clone());
    let work = move || {
        catch_unwind(AssertUnwindSafe(|| {
            Call::new(&host, control, room.map(|bytes| Arc::new(bytes.into()))).answer(request)
        }))
        .unwrap_or_else(|_| Err(Error::internal("the host panicked")))
    };
    if let Err(cause) = threads.run(work, move |outcome| done.finish(id, outcome)) {
        front.finish(id, Err(Error::internal(cause)));
    }
}

impl Front {
    /// A failure means that the front has gone, which the reading side sees too.
    fn send(&self, message: &FromHost) {
        let _ = frame::encode(message, &[]).and_then(|frame| self.pipe.locked().write_all(&frame));
    }

    /// Unless that call has ended.
    fn tell(&self, id: u64, news: impl FnOnce(&Control)) {
        if let Some(control) = self.running.locked().get(&id) {
            news(control);
        }
    }

    fn finish(&self, id: u64, outcome: Outcome) {
        self.running.locked().remove(&id);
        self.send(&FromHost::Event { id, event: Event::Done(outcome) });
    }

    fn fetch_code(&self, plugin: &Plugin, control: &Control) -> Result<Vec<u8>> {
        let (sender, receiver) = channel();
        let mut awaiting = self.awaiting_code.locked();
        let waiters = awaiting.entry(plugin.digest.clone()).or_default();
        waiters.push(sender);
        let is_first = waiters.len() == 1;
        drop(awaiting);
        if is_first {
            self.send(&FromHost::NeedCode { digest: plugin.digest.clone() });
        }
        loop {
            control.check()?;
            if let Ok(code) = receiver.recv_timeout(Duration::from_millis(100)) {
                return code.map_err(|cause| plugin.fault(&format!("does not compile: {cause}")));
            }
        }
    }
}
