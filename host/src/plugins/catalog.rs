//! Every loaded tool and domain, by name. The front and the host each build it from the same manifests.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use serde_json::Value;

use super::manifest::{self, Manifest, Role};
use super::schema;
use crate::protocol::{Error, Object, PluginListing, Result, clip, nearest};

pub struct Plugin {
    pub digest: String,
    pub manifest: Manifest,
}

impl Plugin {
    /// An error that is this plugin's fault. `what` completes "The plugin ...".
    pub fn fault(&self, what: &str) -> Error {
        Error::new(
            "plugin_failed",
            format!(
                "The plugin {} {what}. Nothing was written, and other calls are not affected. Report it to the plugin's author.",
                self.manifest.name
            ),
        )
    }
}

pub struct ToolEntry {
    pub plugin: Arc<Plugin>,
    pub manifest: manifest::Tool,
    pub gated: bool,
    /// As clients see them, with the host's additions.
    pub input_schema: Value,
    pub output_schema: Value,
    validators: OnceLock<Result<[Validator; 2]>>,
}

impl ToolEntry {
    pub fn writes_outputs(&self) -> bool {
        self.manifest.paths.iter().any(|path| path.role == Role::Output)
    }

    pub fn is_read_only(&self) -> bool {
        !self.writes_outputs()
            && !self.plugin.manifest.capabilities.iter().any(|capability| capability == "justifications")
    }

    /// For the input schema and the output schema.
    pub fn validators(&self) -> Result<&[Validator; 2]> {
        let compile = |schema| {
            jsonschema::validator_for(schema)
                .map_err(|cause| self.plugin.fault(&format!("has an invalid schema: {cause}")))
        };
        let compiled =
            self.validators.get_or_init(|| Ok([compile(&self.input_schema)?, compile(&self.output_schema)?]));
        compiled.as_ref().map_err(Clone::clone)
    }
}

pub struct DomainEntry {
    pub plugin: Arc<Plugin>,
    pub manifest: manifest::Domain,
}

pub struct Catalog {
    pub plugins: Vec<Arc<Plugin>>,
    pub tools: BTreeMap<String, ToolEntry>,
    pub domains: BTreeMap<String, DomainEntry>,
}

impl Catalog {
    pub fn new(listings: &[PluginListing]) -> Result<Self> {
        let mut catalog = Self { plugins: Vec::new(), tools: BTreeMap::new(), domains: BTreeMap::new() };
        for listing in listings {
            let manifest = Manifest::parse(&listing.manifest).map_err(Error::internal)?;
            let plugin = Arc::new(Plugin { digest: listing.digest.clone(), manifest });
            for domain in &plugin.manifest.domains {
                catalog
                    .domains
                    .insert(domain.name.clone(), DomainEntry { plugin: plugin.clone(), manifest: domain.clone() });
            }
            catalog.plugins.push(plugin);
        }
        for plugin in &catalog.plugins {
            for tool in &plugin.manifest.tools {
                let gated = !tool.domains.is_empty() || catalog.watchers(&tool.name).next().is_some();
                let entry = ToolEntry {
                    plugin: plugin.clone(),
                    manifest: tool.clone(),
                    gated,
                    input_schema: schema::input(&tool.input_schema, gated).into(),
                    output_schema: schema::output(&tool.output_schema, gated).into(),
                    validators: OnceLock::new(),
                };
                catalog.tools.insert(tool.name.clone(), entry);
            }
        }
        catalog.check_watches()?;
        Ok(catalog)
    }

    pub fn tool(&self, name: &str) -> Result<&ToolEntry> {
        self.tools.get(name).ok_or_else(|| {
            let nearest = nearest(name, self.tools.keys().map(String::as_str)).unwrap_or_default();
            Error::new(
                "unknown_tool",
                format!("There is no tool {:?}. The nearest name is {nearest}.", clip(name, 100)),
            )
        })
    }

    /// The domains that watch a tool's arguments, and which.
    pub fn watchers<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = (&'a DomainEntry, &'a manifest::Watch)> {
        let all =
            self.domains.values().flat_map(|domain| domain.manifest.watches.iter().map(move |watch| (domain, watch)));
        all.filter(move |(_, watch)| watch.tool == tool)
    }

    /// A misspelt watch would leave the gate open without a word.
    fn check_watches(&self) -> Result<()> {
        for domain in self.domains.values() {
            for watch in &domain.manifest.watches {
                let known: Option<&Object> =
                    self.tools.get(&watch.tool).and_then(|tool| tool.input_schema["properties"].as_object());
                if !known.is_some_and(|known| watch.arguments.iter().all(|argument| known.contains_key(argument))) {
                    let message = format!(
                        "The domain {} watches {}({}), but there is no such tool or argument. Correct its manifest.",
                        domain.manifest.name,
                        watch.tool,
                        watch.arguments.join(", ")
                    );
                    return Err(Error::new("plugin_failed", message));
                }
            }
        }
        Ok(())
    }
}
