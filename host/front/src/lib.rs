//! The process that clients talk to: MCP, HTTP, tenants, supervision, the network, and compiling plugins. It never parses geodata.

pub mod config;
pub mod hosting;
pub mod mcp;
mod net;
pub mod plugins;
pub mod supervisor;

pub use net::clients::download;
