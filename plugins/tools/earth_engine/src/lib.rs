//! Earth Engine: finding its data, computing there, bringing results home, and managing assets and tasks.

mod algorithms;
mod asset;
mod catalog;
mod computation;
mod compute;
mod describe;
mod domain;
mod export;
mod flow;
mod load;
mod manage;
mod region;
mod sample;
mod search;
mod service;
mod tasks;
mod thumbnail;

use geowarrant_kit::prelude::*;

plugin! {
    name: "earth_engine",
    capabilities: ["handles", "http", "state"],
    tools: [
        search::EeSearch,
        describe::EeDescribe,
        compute::EeCompute,
        sample::EeSample,
        thumbnail::EeThumbnail,
        load::EeLoad,
        export::EeExport,
        tasks::EeTasks,
        manage::EeManage,
    ],
    domains: [domain::EarthEngine],
    resources: [algorithms::Algorithms],
}

/// For what a catalog or the service has said.
const DAY_SECONDS: u64 = 24 * 3600;

/// What a tool's own part of its result may take. Python is given more than a client.
fn room() -> usize {
    call::limit("result_bytes").map_or(RESULT_BYTES, |bytes| bytes as usize - 4000)
}

/// The text kept under this key for a day, or else a fresh one.
fn kept_for_a_day(key: &str, fresh: impl FnOnce() -> Result<String>) -> Result<String> {
    state::get(key, DAY_SECONDS).map_or_else(|| fresh().inspect(|text| _ = state::put(key, text)), Ok)
}

/// Milliseconds since 1970, as ISO 8601 in UTC. Midnight is a date alone.
fn instant(milliseconds: &Value) -> Option<String> {
    let time = chrono::DateTime::from_timestamp_millis(milliseconds.as_f64()? as i64)?;
    Some(time.format("%Y-%m-%dT%H:%M:%S").to_string().trim_end_matches("T00:00:00").to_owned())
}
