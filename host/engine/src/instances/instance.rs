//! Instances of a plugin under limits: the one that answers a call, and the workers of its jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use geowarrant_protocol::grants::{self, MOST_MEMORY_MIB, MOST_SECONDS};
use geowarrant_protocol::plugins::Plugin;
use geowarrant_protocol::{Error, Result, clip};
use wasmtime::component::{InstancePre, ResourceTableError};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::capabilities::bindings::exports::geowarrant::plugin::worker;
use crate::capabilities::bindings::geowarrant::plugin::parallel::Block;
use crate::capabilities::bindings::geowarrant::plugin::types;
use crate::capabilities::{Crew, Guest, Rights, Worker};

/// For everything of a bundled plugin but a tool's `run`, which has the call's whole time.
const LOOK_TIME: Duration = Duration::from_secs(120);

pub type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

/// What the instances behind one export's call have in common.
#[derive(Clone)]
pub struct Family {
    plugin: Arc<Plugin>,
    pub linked: InstancePre<Guest>,
}

/// The rights with this plugin's own limits, whose time starts now.
pub fn limit(plugin: &Plugin, mut rights: Rights) -> Rights {
    let name = &plugin.manifest.name;
    let (time, overrun) = match plugin.allowance {
        None if rights.running => return rights,
        None => (LOOK_TIME, plugin.fault(&format!("took more than {} s to look at the data", LOOK_TIME.as_secs()))),
        Some(allowance) => {
            (rights.limits.plugin_memory, rights.hosts) = (allowance.memory, Some(plugin.manifest.hosts.clone()));
            let seconds = allowance.time.as_secs();
            let remedy = grants::remedy(name, &format!("time_seconds = {}", (seconds * 10).min(MOST_SECONDS)));
            let message =
                format!("The plugin {name} needed more than its {seconds} s, and nothing was written. {remedy}.");
            (allowance.time, Error::new("deadline_exceeded", message))
        }
    };
    Rights { control: Arc::new(rights.control.within(time, overrun)), ..rights }
}

fn lack_of_memory(plugin: &Plugin, limit: u64) -> String {
    let (mib, name) = (limit >> 20, &plugin.manifest.name);
    match plugin.allowance {
        _ if mib >= MOST_MEMORY_MIB => format!("needed more than the {mib} MiB of memory that any plugin can have"),
        None => format!("needed more than its {mib} MiB of memory (--plugin-memory, or a tenant's memory_mib)"),
        Some(_) => {
            let line = format!("memory_mib = {}", (2 * mib).min(MOST_MEMORY_MIB));
            format!("needed more than its {mib} MiB of memory. {}", grants::remedy(name, &line))
        }
    }
}

impl Family {
    pub fn new(plugin: &Arc<Plugin>, linked: InstancePre<Guest>) -> Self {
        Self { plugin: plugin.clone(), linked }
    }

    /// A worker has a flag by which it is dismissed, and no crew of its own.
    pub fn store(&self, rights: Rights, dismissed: Option<Arc<AtomicBool>>) -> Store<Guest> {
        let control = rights.control.clone();
        let crew = dismissed.is_none().then(|| Arc::new(self.clone()) as Arc<dyn Crew>);
        let mut store = Store::new(self.linked.engine(), Guest::new(&self.plugin.manifest.name, rights, crew));
        store.limiter(|guest| guest);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            let due = control.check().is_err() || dismissed.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed));
            Ok(if due { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        store
    }

    /// The value, or what went wrong in words for the agent.
    pub fn settle<T>(&self, guest: &Guest, reply: Reply<T>) -> Result<T> {
        let trap = match reply {
            Ok(Ok(value)) => return Ok(value),
            Ok(Err(error)) => {
                let inner = guest.inner_failure.as_ref().filter(|inner| inner.code == error.code);
                return Err(Error {
                    details: inner.map(|inner| inner.details.clone()).unwrap_or_default(),
                    ..error.into()
                });
            }
            Err(trap) => trap,
        };
        if let Some(refusal) = trap.downcast_ref::<Error>() {
            return Err(refusal.clone());
        }
        guest.rights.control.check()?;
        let what = match &guest.panic {
            _ if guest.out_of_memory => lack_of_memory(&self.plugin, guest.rights.limits.plugin_memory),
            Some(message) => format!("panicked: {message}"),
            None if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) => {
                "held too many handles at once".to_owned()
            }
            None => format!("was stopped: {}", clip(&trap.root_cause().to_string(), 300)),
        };
        // A worker is interrupted when it is no longer wanted.
        if trap.downcast_ref() != Some(&Trap::Interrupt) {
            tracing::error!("plugin {}: {what:?}", self.plugin.manifest.name);
        }
        Err(self.plugin.fault(&what))
    }
}

impl Crew for Family {
    fn hire(&self, kernel: &[u8], rights: Rights, dismissed: Arc<AtomicBool>) -> Result<Box<dyn Worker>> {
        let mut store = self.store(rights, Some(dismissed));
        let mut prepare = || {
            let instance = self.linked.instantiate(&mut store)?;
            let exports = worker::GuestIndices::new(&self.linked)?.load(&mut store, &instance)?;
            Ok(exports.call_prepare(&mut store, kernel)?.map(|()| exports))
        };
        let reply = prepare();
        let exports = self.settle(store.data(), reply)?;
        Ok(Box::new(Hired { family: self.clone(), store, exports }))
    }
}

struct Hired {
    family: Family,
    store: Store<Guest>,
    exports: worker::Guest,
}

impl Worker for Hired {
    fn work(&mut self, block: &Block, inputs: &[Option<types::Values>]) -> Result<worker::Outcome> {
        let reply = self.exports.call_work(&mut self.store, block.window, &block.task, inputs);
        self.family.settle(self.store.data(), reply)
    }
}
