//! Batches on Temporal. It schedules the parts and notices dead workers; the items and the ledger stay in the shared workspace.

mod activities;
mod client;
mod order;
mod worker;
mod workflow;

pub use activities::Workforce;

pub struct Temporal {
    /// As `HOST:PORT`.
    pub address: String,
    pub task_queue: String,
}
