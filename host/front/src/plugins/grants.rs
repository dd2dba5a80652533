//! What a third party's plugin asks for, against what the operator has granted.

use std::time::Duration;

use geowarrant_protocol::Allowance;
use geowarrant_protocol::plugins::manifest::Manifest;

use super::Component;
use crate::config::{self, Grant};

/// They reach only the data that the call names, so they are granted by default.
const STANDARD: &[&str] = &["workspace", "crs", "raster", "geometry", "vector", "sql", "parallel"];
const PRIVILEGED: &[&str] = &[
    "handles",
    "catalog",
    "justifications",
    "jobs",
    "http",
    "documents",
    "state",
    "filing",
    "directory",
    "tools",
    "provenance",
];
pub const DEFAULT_MEMORY_MIB: u64 = 512;
pub const DEFAULT_SECONDS: u64 = 60;

/// Something asked for and not granted.
pub struct Want {
    /// Completes "It ...".
    pub what: String,
    pub key: &'static str,
    /// The key's whole value, once it is granted.
    pub value: Vec<String>,
}

impl Want {
    pub fn line(&self) -> String {
        config::list_line(self.key, &self.value)
    }
}

pub fn wants<'a>(component: &Component, grant: &Grant, bundled: impl Iterator<Item = &'a Manifest>) -> Vec<Want> {
    let manifest = &component.manifest;
    let granted = grant.capabilities.clone().unwrap_or_else(|| STANDARD.iter().map(ToString::to_string).collect());
    // A manifest may list every standard capability, and only the imports show which are used.
    let capabilities = manifest.capabilities.iter().map(String::as_str);
    let capabilities = capabilities.filter(|name| component.imports.contains(*name) || !STANDARD.contains(name));
    let taken: Vec<_> = bundled.flat_map(Manifest::names).collect();
    let clashes = manifest.names().filter(|name| taken.contains(name)).map(|(_, name)| name);
    let want = |action: &str, key, granted: &[String], asked: Vec<&str>| {
        let mut missing: Vec<String> =
            asked.into_iter().map(str::to_owned).filter(|one| !granted.contains(one)).collect();
        missing.sort();
        missing.dedup();
        let what = format!("{action} {}", missing.join(", "));
        (!missing.is_empty()).then(|| Want { what, key, value: [granted, &missing].concat() })
    };
    [
        want("asks for the capability", "capabilities", &granted, capabilities.collect()),
        want("asks for the host", "hosts", &grant.hosts, manifest.hosts.iter().map(String::as_str).collect()),
        want("takes the bundled name", "replaces", &grant.replaces, clashes.collect()),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Completes "It names ...", if one of them does not exist.
pub fn unknown_capability(names: &[String]) -> Option<String> {
    let known = [STANDARD, PRIVILEGED].concat();
    let unknown = names.iter().find(|name| !known.contains(&name.as_str()))?;
    Some(format!(
        "the capability {:?}, and there are only {}",
        geowarrant_protocol::clip(unknown, 40),
        known.join(", ")
    ))
}

/// `memory_limit` is the server's own, in bytes. Only a grant goes beyond it.
pub fn allowance(grant: &Grant, memory_limit: u64) -> Allowance {
    Allowance {
        memory: grant.memory_mib.map_or(memory_limit.min(DEFAULT_MEMORY_MIB << 20), |mib| mib << 20),
        time: Duration::from_secs(grant.time_seconds.unwrap_or(DEFAULT_SECONDS)),
    }
}
