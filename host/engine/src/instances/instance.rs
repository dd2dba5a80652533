//! Instances of a plugin under limits: the one that answers a call, and the workers of its jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use geowarrant_protocol::grants::{self, MOST_MEMORY_MIB, MOST_SECONDS};
use geowarrant_protocol::plugins::Plugin;
use geowarrant_protocol::{Control, Error, Result, clip};
use wasmtime::component::{InstancePre, ResourceTableError};
use wasmtime::{Store, Trap, UpdateDeadline};

use crate::capabilities::bindings::exports::geowarrant::plugin::worker;
use crate::capabilities::bindings::geowarrant::plugin::parallel::Block;
use crate::capabilities::bindings::geowarrant::plugin::types;
use crate::capabilities::{Guest, Rights};

/// For everything of a bundled plugin but a tool's `run`, which has the call's whole time.
const LOOK_TIME: Duration = Duration::from_secs(120);

pub type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

/// A plugin that is ready to be instantiated.
#[derive(Clone)]
pub struct Linked {
    pub plugin: Arc<Plugin>,
    pub component: InstancePre<Guest>,
}

/// The call's control with this plugin's own deadline, whose time starts now.
pub fn timed(plugin: &Plugin, rights: &Rights, control: &Arc<Control>) -> Arc<Control> {
    let name = &plugin.manifest.name;
    let (time, overrun) = match plugin.allowance {
        None if rights.answers_caller() => return control.clone(),
        None => (LOOK_TIME, plugin.fault(&format!("took more than {} s to look at the data", LOOK_TIME.as_secs()))),
        Some(allowance) => {
            let seconds = allowance.time.as_secs();
            let remedy = grants::remedy(name, &format!("time_seconds = {}", (seconds * 10).min(MOST_SECONDS)));
            let message =
                format!("The plugin {name} needed more than its {seconds} s, and nothing was written. {remedy}.");
            (allowance.time, Error::new("deadline_exceeded", message))
        }
    };
    Arc::new(control.within(time, overrun))
}

fn lack_of_memory(plugin: &Plugin, limit: u64) -> String {
    let (mib, name) = (limit >> 20, &plugin.manifest.name);
    match plugin.allowance {
        _ if mib >= MOST_MEMORY_MIB => format!("needed more than the {mib} MiB of memory that any plugin can have"),
        None => format!(
            "needed more than its {mib} MiB of memory. Give it less data at once, or raise --plugin-memory or the tenant's memory_mib"
        ),
        Some(_) => {
            let line = format!("memory_mib = {}", (2 * mib).min(MOST_MEMORY_MIB));
            format!("needed more than its {mib} MiB of memory. {}", grants::remedy(name, &line))
        }
    }
}

/// Its guest is interrupted when the call is to stop, or once `is_unwanted` says so.
pub fn store(guest: Guest, is_unwanted: impl Fn() -> bool + Send + Sync + 'static) -> Store<Guest> {
    let mut store = Store::new(&guest.linked.component.engine().clone(), guest);
    store.limiter(|guest| guest);
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |store| {
        let is_due = store.data().control.check().is_err() || is_unwanted();
        Ok(if is_due { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
    });
    store
}

/// The value, or what went wrong in words for the agent.
pub fn settle<T>(guest: &Guest, reply: Reply<T>) -> Result<T> {
    let trap = match reply {
        Ok(Ok(value)) => return Ok(value),
        Ok(Err(error)) => {
            let cause = guest.last_failure.as_ref().filter(|cause| cause.code == error.code);
            return Err(Error {
                details: cause.map(|cause| cause.details.clone()).unwrap_or_default(),
                ..error.into()
            });
        }
        Err(trap) => trap,
    };
    if let Some(refusal) = trap.downcast_ref::<Error>() {
        return Err(refusal.clone());
    }
    guest.control.check()?;
    let plugin = &guest.linked.plugin;
    let what = match &guest.panic {
        _ if guest.out_of_memory => lack_of_memory(plugin, guest.limits.plugin_memory),
        Some(message) => format!("panicked: {message}"),
        None if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) => {
            "held too many handles at once".to_owned()
        }
        None => format!("was stopped: {}", clip(&trap.root_cause().to_string(), 300)),
    };
    // A worker is interrupted when it is no longer wanted.
    if trap.downcast_ref() != Some(&Trap::Interrupt) {
        tracing::error!("plugin {}: {what:?}", plugin.manifest.name);
    }
    Err(plugin.fault(&what))
}

pub struct Worker {
    store: Store<Guest>,
    exports: worker::Guest,
}

impl Worker {
    /// It is interrupted once `dismissed` is set.
    pub fn start(guest: Guest, kernel: &[u8], dismissed: Arc<AtomicBool>) -> Result<Self> {
        let component = guest.linked.component.clone();
        let mut store = store(guest, move || dismissed.load(Ordering::Relaxed));
        let mut prepare = || {
            let instance = component.instantiate(&mut store)?;
            let exports = worker::GuestIndices::new(&component)?.load(&mut store, &instance)?;
            Ok(exports.call_prepare(&mut store, kernel)?.map(|()| exports))
        };
        let reply = prepare();
        Ok(Self { exports: settle(store.data(), reply)?, store })
    }

    pub fn work(&mut self, block: &Block, inputs: &[Option<types::Values>]) -> Result<worker::Outcome> {
        self.store.data().control.check()?;
        let reply = self.exports.call_work(&mut self.store, block.window, &block.task, inputs);
        settle(self.store.data(), reply)
    }
}
