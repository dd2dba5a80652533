//! The one engine configuration, which the front compiles for and the host runs.

use wasmtime::{Config, Engine};

use crate::protocol::{Error, Result};

pub fn new() -> Result<Engine> {
    let mut config = Config::new();
    config.epoch_interruption(true);
    // Copy-on-write images need a memfd for each plugin and cost more than copying our few kilobytes of data.
    config.memory_init_cow(false);
    Engine::new(&config).map_err(Error::internal)
}
