//! Running a plugin's exports, each in a fresh instance under limits.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_geo::Staged;
use geowarrant_protocol::plugins::Plugin;
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Image, Result};
use geowarrant_workspace::store::Handle;
use geowarrant_workspace::{CheckedPath, Stamp};
use wasmtime::component::{Component, InstancePre, Linker};
use wasmtime::{Engine, Store};

use super::instance::{Family, Reply, limit};
use super::new_engine;
use crate::capabilities::bindings::exports::geowarrant::plugin::{domain, resources, tool};
use crate::capabilities::{self, Guest, Rights};

const TICK: Duration = Duration::from_millis(50);

/// Gets a plugin's compiled code from the front.
type FetchCode = Box<dyn Fn(&Plugin, &Control) -> Result<Vec<u8>> + Send + Sync>;

/// What an export returned, and what its instance did.
pub struct Ran<T> {
    pub value: T,
    pub files_read: Vec<CheckedPath>,
    pub layers_read: BTreeSet<(String, String)>,
    pub citations: Vec<String>,
    pub staged: Vec<Staged>,
    pub reserved: Option<Handle>,
    pub admitted: HashMap<String, CheckedPath>,
    pub removed: Vec<(CheckedPath, Stamp)>,
    pub images: Vec<Image>,
}

impl<T> Ran<T> {
    /// For a value that no instance had to work out.
    pub fn remembered(value: T) -> Self {
        Self {
            value,
            files_read: Vec::new(),
            layers_read: BTreeSet::new(),
            citations: Vec::new(),
            staged: Vec::new(),
            reserved: None,
            admitted: HashMap::new(),
            removed: Vec::new(),
            images: Vec::new(),
        }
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
        let engine = new_engine()?;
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
        plugin: &Arc<Plugin>,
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
        plugin: &Arc<Plugin>,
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
        plugin: &Arc<Plugin>,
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
        plugin: &Arc<Plugin>,
        rights: Rights,
        call: impl FnOnce(&InstancePre<Guest>, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<Ran<T>> {
        let family = Family::new(plugin, self.link(plugin, &rights.control)?);
        let mut store = family.store(limit(plugin, rights), None);
        let reply = call(&family.linked, &mut store);
        let guest = store.into_data();
        guest.rights.control.check()?;
        Ok(Ran {
            value: family.settle(&guest, reply)?,
            files_read: guest.files_read,
            layers_read: guest.layers_read,
            citations: guest.citations,
            staged: guest.staged,
            reserved: guest.reserved,
            admitted: guest.admitted,
            removed: guest.removed,
            images: guest.images,
        })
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
