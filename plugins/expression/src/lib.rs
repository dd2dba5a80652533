//! Earth Engine's expressions: their graph, their form on the wire, and building them as Google's Python client does.

mod client;
mod graph;
mod signatures;
mod wire;

pub use client::{Arguments, Client, Given, Member, Object};
pub use graph::{Callee, Graph, Id, Node};
pub use signatures::{Parameter, Signature, Signatures};
