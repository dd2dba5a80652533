//! The server as a plugin with the `directory` import sees it.

use geowarrant_protocol::plugins::{DomainEntry, Plugin, ResourceEntry, ToolEntry};
use geowarrant_protocol::{Result, bail_argument, clip};
use geowarrant_workspace::remote::samples;
use serde_json::{Value, json};

use super::Host;

impl Host {
    pub fn describe(&self, section: &str) -> Result<Value> {
        let catalog = &self.catalog;
        Ok(match section {
            "tools" => catalog.tools.values().map(tool).collect(),
            "tool_names" => json!(Vec::from_iter(catalog.tools.keys())),
            "domains" => catalog.domains.values().map(domain).collect(),
            "resources" => catalog.templates().map(resource).collect(),
            "prompts" => json!(Vec::from_iter(catalog.prompts())),
            "examples" => json!(Vec::from_iter(catalog.examples())),
            "plugins" => catalog.plugins.iter().map(|own| plugin(own)).collect(),
            "server" => self.facts(),
            other => bail_argument!("There is no section {:?}.", clip(other, 40)),
        })
    }

    fn facts(&self) -> Value {
        let (settings, limits) = (&self.settings, self.settings.limits);
        json!({
            "versions": self.libraries,
            "workspaces": Vec::from_iter(self.workspace.folders().map(|folder| folder.shown())),
            "read_only": settings.tool_filter.read_only,
            "confirm_hazards": settings.confirm_hazards,
            "samples": samples::uris(),
            "network": settings.network_access,
            "limits": {
                "call_seconds": limits.call_time.as_secs(),
                "cells": limits.cells,
                "output_bytes": limits.output_bytes,
                "plugin_memory_bytes": limits.plugin_memory,
                "result_bytes": super::reply::MAX_RESULT_BYTES,
                "threads": self.cores,
                "handle_seconds": settings.retention.lifetime.as_secs(),
                "handles": settings.retention.count,
                "disk_bytes": settings.tenancy.as_ref().map(|tenancy| tenancy.disk),
            },
        })
    }
}

fn tool(tool: &ToolEntry) -> Value {
    json!({
        "name": tool.manifest.name,
        "description": tool.manifest.description,
        "plugin": tool.plugin.manifest.name,
        "domains": tool.manifest.domains,
        "read_only": tool.is_read_only(),
        "input_schema": tool.input_schema(),
        "output_schema": tool.output_schema(),
    })
}

fn domain(DomainEntry { plugin, manifest }: &DomainEntry) -> Value {
    json!({
        "name": manifest.name,
        "plugin": plugin.manifest.name,
        "asks": manifest.asks,
        "watches": Vec::from_iter(manifest.watches.iter().map(|watch| &watch.tool)),
        "prompt": manifest.prompt,
    })
}

fn resource(resource: &ResourceEntry) -> Value {
    json!({
        "name": resource.reading.manifest.name,
        "description": resource.reading.manifest.description,
        "uri_template": resource.uri_template,
        "reference": resource.reference,
    })
}

fn plugin(Plugin { digest, manifest, allowance }: &Plugin) -> Value {
    json!({"name": manifest.name, "version": manifest.version, "digest": digest, "bundled": allowance.is_none()})
}
