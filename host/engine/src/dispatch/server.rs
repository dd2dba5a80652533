//! The server as a plugin with the `directory`, `tools` or `jobs` import sees it.

use std::sync::Arc;

use geowarrant_protocol::plugins::{DomainEntry, Plugin, ResourceEntry, ToolEntry, prompt_named};
use geowarrant_protocol::{Error, Event, Object, Outcome, Result, clip};
use geowarrant_workspace::remote::samples;
use geowarrant_workspace::store::batch::Plan;
use serde_json::{Value, json};

use super::Host;
use crate::capabilities::{Called, Rights, Server};

impl Server for Host {
    fn describe(&self, section: &str) -> Result<Value> {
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
            other => return Err(Error::invalid_argument(format!("There is no section {:?}.", clip(other, 40)))),
        })
    }

    fn read(self: Arc<Self>, uri: &str, asker: &Rights) -> Outcome {
        let rights = self.bare_rights(&Arc::new(asker.control.nested()?));
        let content = Host::read(&self, uri, &rights);
        rights.visit.failure().map_or(content, Err)
    }

    fn prompt(&self, name: &str, arguments: &Object) -> Result<String> {
        prompt_named(&self.catalog, name, arguments).map(|(_, text)| text)
    }

    fn call(self: Arc<Self>, tool: &str, arguments: Object, asker: &Rights) -> Result<Called> {
        // A call that was not expected to write was given none of the quota.
        let room = asker.room.clone().or_else(|| self.settings.tenancy.as_ref().map(|_| Arc::default()));
        let (batch_answers, control) = (asker.batch_answers.clone(), Arc::new(asker.control.nested()?));
        let rights = Rights { room, batch_answers, ..self.bare_rights(&control) };
        rights.control.check()?;
        let called = Host::call(&self, tool, arguments, &rights);
        if self.catalog.tool(tool).is_ok_and(ToolEntry::writes_outputs) {
            rights.control.send(Event::Committed);
        }
        rights.visit.failure().map_or(called, Err)
    }

    fn begin_batch(self: Arc<Self>, plan: Plan, answers: Value, asker: &Rights) -> Result<String> {
        Host::begin_batch(&self, plan, answers, asker)
    }

    fn resume_batch(self: Arc<Self>, job_id: &str, answers: Value, asker: &Rights) -> Result<()> {
        Host::resume_batch(&self, job_id, answers, asker)
    }
}

impl Host {
    fn facts(&self) -> Value {
        let (settings, limits) = (&self.settings, self.settings.limits);
        json!({
            "versions": self.libraries,
            "workspaces": Vec::from_iter(self.workspace.folders().map(|folder| folder.shown())),
            "read_only": settings.offer.read_only,
            "confirm_hazards": settings.confirm_hazards,
            "samples": samples::uris(),
            "network": settings.openings,
            "limits": {
                "call_seconds": limits.call_time.as_secs(),
                "cells": limits.cells,
                "output_bytes": limits.output_bytes,
                "plugin_memory_bytes": limits.plugin_memory,
                "result_bytes": super::reply::MAX_RESULT_BYTES,
                "threads": self.cores,
                "handle_seconds": settings.keeping.lifetime.as_secs(),
                "handles": settings.keeping.count,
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
