//! `--temporal` and `geowarrant worker`, in a binary that was built without Temporal.

use std::process::ExitCode;
use std::sync::Arc;

use geowarrant_front::supervisor::Cluster;
use geowarrant_protocol::{Error, Result};

pub fn at(address: Option<&str>, _task_queue: &str) -> Result<Option<Arc<dyn Cluster>>> {
    if address.is_some() { Err(left_out()) } else { Ok(None) }
}

pub async fn work<Resolve>(_address: Option<String>, _task_queue: String, _: Resolve) -> Result<ExitCode> {
    Err(left_out())
}

fn left_out() -> Error {
    Error::new(
        "unavailable",
        "This binary was built without Temporal. Build it with `./x build cluster`, or leave out --temporal.",
    )
}
