//! geowarrant's front and host. Imports run one way, down this list; `docs/architecture.md` says why.

#[cfg(any(test, feature = "fuzz"))]
pub mod fuzz;

pub mod cli;

mod hosting;

mod mcp;

mod supervisor;

mod net;

mod dispatch;

mod reflection;

mod plugins;

mod capabilities;

mod geo;

mod remote;

mod store;

mod workspace;

mod config;

mod protocol;

mod sync;
