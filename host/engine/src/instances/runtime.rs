//! Running a plugin's exports, each in a fresh instance under limits.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use geowarrant_protocol::plugins::{Plugin, ToolEntry};
use geowarrant_protocol::sync::Locked;
use geowarrant_protocol::{Control, Error, Result};
use wasmtime::component::{Component, Instance, InstancePre, Linker};
use wasmtime::{Engine, Store};

use super::instance::{self, Linked, Reply};
use super::new_engine;
use crate::call::Call;
use crate::capabilities::bindings::exports::geowarrant::plugin::{domain, resources, tool};
use crate::capabilities::{self, AssessRights, Effects, Guest, PlanRights, ReadRights, Rights, RunRights};

const TICK: Duration = Duration::from_millis(50);

/// Gets a plugin's compiled code from the front.
type FetchCode = Box<dyn Fn(&Plugin, &Control) -> Result<Vec<u8>> + Send + Sync>;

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

/// Each gives what the export returned, and what its instance did.
impl Call {
    pub fn plan_export(
        self: &Arc<Self>,
        tool: &ToolEntry,
        arguments: &String,
        rights: PlanRights,
    ) -> Result<(Vec<tool::Decision>, Effects)> {
        self.enter(&tool.plugin, Rights::Plan(rights), |component, store, instance| {
            let exports = tool::GuestIndices::new(component)?.load(&mut *store, instance)?;
            exports.call_plan(store, &tool.manifest.name, arguments)
        })
    }

    pub fn run_export(
        self: &Arc<Self>,
        tool: &ToolEntry,
        arguments: &String,
        rights: RunRights,
    ) -> Result<(String, Effects)> {
        self.enter(&tool.plugin, Rights::Run(rights), |component, store, instance| {
            let exports = tool::GuestIndices::new(component)?.load(&mut *store, instance)?;
            exports.call_run(store, &tool.manifest.name, arguments)
        })
    }

    pub fn domain_export<T>(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        rights: AssessRights,
        export: impl FnOnce(&domain::Guest, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<(T, Effects)> {
        self.enter(plugin, Rights::Assess(rights), |component, store, instance| {
            export(&domain::GuestIndices::new(component)?.load(&mut *store, instance)?, store)
        })
    }

    pub fn resource_export<T>(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        rights: ReadRights,
        export: impl FnOnce(&resources::Guest, &mut Store<Guest>) -> Reply<T>,
    ) -> Result<(T, Effects)> {
        self.enter(plugin, Rights::Read(rights), |component, store, instance| {
            export(&resources::GuestIndices::new(component)?.load(&mut *store, instance)?, store)
        })
    }

    fn enter<T>(
        self: &Arc<Self>,
        plugin: &Arc<Plugin>,
        rights: Rights,
        export: impl FnOnce(&InstancePre<Guest>, &mut Store<Guest>, &Instance) -> Reply<T>,
    ) -> Result<(T, Effects)> {
        let component = self.host.runtime.link(plugin, &self.control)?;
        let (linked, control) = (
            Linked { plugin: plugin.clone(), component: component.clone() },
            instance::timed(plugin, &rights, &self.control),
        );
        let mut store = instance::store(Guest::new(linked, self, rights, control), || false);
        let reply = component.instantiate(&mut store).and_then(|instance| export(&component, &mut store, &instance));
        let guest = store.into_data();
        guest.control.check()?;
        Ok((instance::settle(&guest, reply)?, guest.effects))
    }
}
