//! The one engine configuration, which the front compiles for and the host runs.

use geowarrant_protocol::{Error, Result};
use wasmtime::component::{Component, Linker};
use wasmtime::{Config, Engine};

use crate::capabilities;

pub fn new_engine() -> Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // Copy-on-write images need a memfd for each plugin and cost more than copying our few kilobytes of data.
    config.memory_init_cow(false);
    Engine::new(&config).map_err(Error::internal)
}

/// Whether a host has all that this component imports, and with the same types.
pub fn check_imports(component: &[u8]) -> wasmtime::Result<()> {
    let engine = new_engine()?;
    let mut linker = Linker::new(&engine);
    capabilities::link(&mut linker)?;
    linker.instantiate_pre(&Component::from_binary(&engine, component)?).map(drop)
}
