//! Running a plugin's exports, each in a fresh instance under limits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Engine, Store, Trap, UpdateDeadline};

use super::{Plugin, engine};
use crate::capabilities::bindings::exports::geowarrant::plugin::{domain, resources, tool};
use crate::capabilities::bindings::geowarrant::plugin::types;
use crate::capabilities::{self, Guest, Rights};
use crate::geo::Staged;
use crate::protocol::{Control, Error, Result, clip};
use crate::store::Handle;
use crate::sync::Locked;
use crate::workspace::CheckedPath;

const TICK: Duration = Duration::from_millis(50);
/// For everything but a tool's `run`, which has the call's whole time.
const LOOK_TIME: Duration = Duration::from_secs(120);

/// Gets a plugin's compiled code from the front.
type FetchCode = Box<dyn Fn(&Plugin, &Control) -> Result<Vec<u8>> + Send + Sync>;

type Reply<T> = wasmtime::Result<Result<T, types::Error>>;

/// What an export returned, and what its instance did.
pub struct Ran<T> {
    pub value: T,
    pub files_read: Vec<CheckedPath>,
    pub staged: Vec<Staged>,
    pub reserved: Option<Handle>,
    pub admitted: HashMap<String, CheckedPath>,
}

impl<T> Ran<T> {
    /// For a value that no instance had to work out.
    pub fn remembered(value: T) -> Self {
        Self { value, files_read: Vec::new(), staged: Vec::new(), reserved: None, admitted: HashMap::new() }
    }
}

pub struct Runtime {
    engine: Engine,
    linker: Linker<Guest>,
    fetch_code: FetchCode,
    /// By digest.
    linked: Mutex<HashMap<String, InstancePre<Guest>>>,
}

impl Runtime {
    pub fn new(fetch_code: FetchCode) -> Result<Self> {
        let engine = engine::new()?;
        let mut linker = Linker::new(&engine);
        capabilities::link(&mut linker).map_err(Error::internal)?;
        let ticked = engine.clone();
        let tick = move || loop {
            std::thread::sleep(TICK);
            ticked.increment_epoch();
        };
        std::thread::Builder::new().name("epoch".into()).spawn(tick).map_err(Error::internal)?;
        Ok(Self { engine, linker, fetch_code, linked: Mutex::default() })
    }

    pub fn tool<T>(
        &self,
        plugin: &Plugin,
        rights: Rights,
        call: impl FnOnce(&tool::Guest, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<Ran<T>> {
        self.enter(plugin, rights, |linked, store| {
            let instance = linked.instantiate(&mut *store)?;
            call(&tool::GuestIndices::new(linked)?.load(&mut *store, &instance)?, store)
        })
    }

    pub fn domain<T>(
        &self,
        plugin: &Plugin,
        rights: Rights,
        call: impl FnOnce(&domain::Guest, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<Ran<T>> {
        self.enter(plugin, rights, |linked, store| {
            let instance = linked.instantiate(&mut *store)?;
            call(&domain::GuestIndices::new(linked)?.load(&mut *store, &instance)?, store)
        })
    }

    pub fn resources<T>(
        &self,
        plugin: &Plugin,
        rights: Rights,
        call: impl FnOnce(&resources::Guest, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<Ran<T>> {
        self.enter(plugin, rights, |linked, store| {
            let instance = linked.instantiate(&mut *store)?;
            call(&resources::GuestIndices::new(linked)?.load(&mut *store, &instance)?, store)
        })
    }

    fn enter<T>(
        &self,
        plugin: &Plugin,
        rights: Rights,
        call: impl FnOnce(&InstancePre<Guest>, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<Ran<T>> {
        let (control, memory_limit) = (rights.control.clone(), rights.limits.plugin_memory);
        let linked = self.link(plugin, &control)?;
        let deadline = (!rights.running).then(|| Instant::now() + LOOK_TIME);
        let mut store = Store::new(&self.engine, Guest::new(&plugin.manifest.name, rights));
        store.limiter(|guest| guest);
        interrupt_when_due(&mut store, control.clone(), deadline);

        let reply = call(&linked, &mut store);
        let guest = store.into_data();
        control.check()?;
        match reply {
            Ok(Ok(value)) => Ok(Ran {
                value,
                files_read: guest.files_read,
                staged: guest.staged,
                reserved: guest.reserved,
                admitted: guest.admitted,
            }),
            Ok(Err(error)) => Err(error.into()),
            Err(trap) => Err(explain(plugin, &guest, &trap, memory_limit)),
        }
    }

    fn link(&self, plugin: &Plugin, control: &Control) -> Result<InstancePre<Guest>> {
        if let Some(linked) = self.linked.locked().get(&plugin.digest) {
            return Ok(linked.clone());
        }
        let code = (self.fetch_code)(plugin, control)?;
        // SAFETY: the code comes from our own front, which has just compiled it or checked it in a cache that no host can write.
        let component = unsafe { Component::deserialize(&self.engine, code) }.map_err(Error::internal)?;
        let linked = self
            .linker
            .instantiate_pre(&component)
            .map_err(|cause| plugin.fault(&format!("does not fit this host: {cause:#}")))?;
        self.linked.locked().insert(plugin.digest.clone(), linked.clone());
        Ok(linked)
    }
}

fn interrupt_when_due(store: &mut Store<Guest>, control: Arc<Control>, deadline: Option<Instant>) {
    store.set_epoch_deadline(1);
    store.epoch_deadline_callback(move |_| {
        let due = control.check().is_err() || deadline.is_some_and(|deadline| Instant::now() > deadline);
        Ok(if due { UpdateDeadline::Interrupt } else { UpdateDeadline::Continue(1) })
    });
}

fn explain(plugin: &Plugin, guest: &Guest, trap: &wasmtime::Error, memory_limit: u64) -> Error {
    if let Some(refusal) = trap.downcast_ref::<Error>() {
        return refusal.clone();
    }
    plugin.fault(&match (&guest.panic, trap.downcast_ref::<Trap>()) {
        _ if guest.out_of_memory => {
            format!("needed more than its {} MiB of memory (--plugin-memory)", memory_limit >> 20)
        }
        (Some(message), _) => format!("panicked: {message}"),
        (None, Some(Trap::Interrupt)) => format!("took more than {} s to look at the data", LOOK_TIME.as_secs()),
        (None, _) => format!("was stopped: {}", clip(&trap.root_cause().to_string(), 300)),
    })
}
