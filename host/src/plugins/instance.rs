//! Instances of a plugin under limits: the one that answers a call, and the workers of its jobs.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use wasmtime::component::InstancePre;
use wasmtime::{Store, Trap, UpdateDeadline};

use super::Plugin;
use crate::capabilities::bindings::exports::geowarrant::plugin::worker;
use crate::capabilities::bindings::geowarrant::plugin::parallel::Block;
use crate::capabilities::bindings::geowarrant::plugin::types;
use crate::capabilities::{Crew, Guest, Rights, Worker};
use crate::protocol::{Error, Result, clip};

/// For everything but a tool's `run`, which has the call's whole time.
const LOOK_TIME: Duration = Duration::from_secs(120);

pub type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

/// What the instances behind one export's call have in common.
#[derive(Clone)]
pub struct Family {
    plugin: Arc<Plugin>,
    pub linked: InstancePre<Guest>,
    deadline: Option<Instant>,
    memory_limit: u64,
}

impl Family {
    pub fn new(plugin: &Arc<Plugin>, linked: InstancePre<Guest>, rights: &Rights) -> Self {
        let deadline = (!rights.running).then(|| Instant::now() + LOOK_TIME);
        Self { plugin: plugin.clone(), linked, deadline, memory_limit: rights.limits.plugin_memory }
    }

    /// A worker has a flag by which it is dismissed, and no crew of its own.
    pub fn store(&self, rights: Rights, dismissed: Option<Arc<AtomicBool>>) -> Store<Guest> {
        let (control, deadline) = (rights.control.clone(), self.deadline);
        let crew = dismissed.is_none().then(|| Arc::new(self.clone()) as Arc<dyn Crew>);
        let mut store = Store::new(self.linked.engine(), Guest::new(&self.plugin.manifest.name, rights, crew));
        store.limiter(|guest| guest);
        store.set_epoch_deadline(1);
        store.epoch_deadline_callback(move |_| {
            let due = control.check().is_err()
                || deadline.is_some_and(|deadline| Instant::now() > deadline)
                || dismissed.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed));
            Ok(if due { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
        });
        store
    }

    /// The value, or what went wrong in words for the agent.
    pub fn settle<T>(&self, guest: &Guest, reply: Reply<T>) -> Result<T> {
        let trap = match reply {
            Ok(outcome) => return outcome.map_err(Error::from),
            Err(trap) => trap,
        };
        if let Some(refusal) = trap.downcast_ref::<Error>() {
            return Err(refusal.clone());
        }
        Err(self.plugin.fault(&match (&guest.panic, trap.downcast_ref::<Trap>()) {
            _ if guest.out_of_memory => {
                format!("needed more than its {} MiB of memory (--plugin-memory)", self.memory_limit >> 20)
            }
            (Some(message), _) => format!("panicked: {message}"),
            (None, Some(Trap::Interrupt)) => format!("took more than {} s to look at the data", LOOK_TIME.as_secs()),
            (None, _) => format!("was stopped: {}", clip(&trap.root_cause().to_string(), 300)),
        }))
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
