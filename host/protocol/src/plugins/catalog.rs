//! Every loaded tool, domain and resource, by name. The front and the host each build it from the same manifests.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, OnceLock};

use jsonschema::Validator;
use serde_json::Value;

use super::manifest::{self, Manifest, Role};
use super::{schema, template};
use crate::{
    Allowance, Error, NetworkAccess, Object, PluginListing, Result, ToolFilter, bail, bail_argument, clip, err, nearest,
};

/// Its tools are offered whatever the operator chooses, since the gate needs them.
pub const CORE_TOOLSET: &str = "core";

pub struct Plugin {
    pub digest: String,
    pub manifest: Manifest,
    /// None for a bundled plugin.
    pub allowance: Option<Allowance>,
}

impl Plugin {
    /// One that manages jobs calls tools only to prepare those.
    fn works_through_tools(&self) -> bool {
        self.has("tools") && !self.has("jobs")
    }

    pub fn has(&self, capability: &str) -> bool {
        self.manifest.capabilities.iter().any(|own| own == capability)
    }

    /// An error that is this plugin's fault. `what` completes "The plugin ...".
    pub fn fault(&self, what: &str) -> Error {
        err!(
            "plugin_failed",
            "The plugin {} {what}. Nothing was written, and other calls are not affected. Report it to the plugin's author.",
            self.manifest.name
        )
    }
}

pub struct ToolEntry {
    pub plugin: Arc<Plugin>,
    pub manifest: Arc<manifest::Tool>,
    pub gated: bool,
    pub can_be_job: bool,
    /// Made on demand, since a host is asked for few of its tools.
    input_schema: OnceLock<Value>,
    output_schema: OnceLock<Value>,
    validators: OnceLock<Result<[Validator; 2]>>,
}

impl ToolEntry {
    fn new(plugin: &Arc<Plugin>, manifest: &Arc<manifest::Tool>, gated: bool, can_be_job: bool) -> Self {
        Self {
            plugin: plugin.clone(),
            manifest: manifest.clone(),
            gated,
            can_be_job,
            input_schema: OnceLock::new(),
            output_schema: OnceLock::new(),
            validators: OnceLock::new(),
        }
    }

    /// With the host's additions.
    pub fn input_schema(&self) -> &Value {
        self.input_schema.get_or_init(|| {
            let schema = schema::input(&self.manifest.input_schema, self.gated, self.can_be_job);
            if self.can_leave_handle() { schema::with_optional_output(schema) } else { schema }.into()
        })
    }

    /// Whether the plugin needs this argument.
    fn requires(&self, name: &str) -> bool {
        self.manifest.input_schema.get("required").is_some_and(|names| crate::list(names).iter().any(|own| own == name))
    }

    /// Its `output` is a raster, for which a handle stands in where a call leaves it out.
    pub fn can_leave_handle(&self) -> bool {
        let is_it =
            |path: &manifest::PathArgument| path.at == ["output"] && path.role == Role::Output && path.kind == "raster";
        self.requires("output") && self.manifest.paths.iter().any(is_it)
    }

    /// Likewise.
    pub fn output_schema(&self) -> &Value {
        self.output_schema
            .get_or_init(|| schema::output(&self.manifest.output_schema, self.gated, self.writes_outputs()).into())
    }

    pub fn listed_input_schema(&self) -> Value {
        let schema = self.input_schema().clone();
        if self.manages_jobs() || self.plugin.has("justifications") {
            schema::with_justification_fields(schema)
        } else {
            schema
        }
    }

    pub fn listed_output_schema(&self) -> Value {
        let full = schema::output(&self.manifest.output_schema, self.gated, self.writes_outputs());
        if self.can_be_job { schema::or_job(full) } else { full }.into()
    }

    /// A client asks the person before each tool by name, so these are called by no other.
    pub fn may_change_what_exists(&self) -> bool {
        self.manifest.edits || self.plugin.has("tools")
    }

    /// It must answer while every slot is taken, since it is how they are freed.
    pub fn manages_jobs(&self) -> bool {
        self.plugin.has("jobs")
    }

    pub fn toolset(&self) -> &str {
        self.manifest.toolset.as_deref().unwrap_or(&self.plugin.manifest.name)
    }

    /// Why the operator's choices leave it out, if they do.
    fn withheld(&self, filter: &ToolFilter) -> Option<String> {
        let toolset = self.toolset().to_owned();
        let is_required = |path: &manifest::PathArgument| path.at.first().is_some_and(|name| self.requires(name));
        let is_output = |path: &manifest::PathArgument| path.role == Role::Output && is_required(path);
        if filter.read_only && (self.manifest.edits || self.manifest.paths.iter().any(is_output)) {
            return Some("it writes files, and access is read-only (--read-only, or the token's scope)".to_owned());
        }
        let is_chosen = (filter.toolsets.is_empty() || filter.toolsets.contains(&toolset))
            && !filter.hidden_toolsets.contains(&toolset);
        (!is_chosen && toolset != CORE_TOOLSET).then(|| format!("its toolset, {toolset}, is switched off"))
    }

    /// By itself, or through the tools that it calls.
    pub fn writes_outputs(&self) -> bool {
        self.manifest.edits
            || self.plugin.works_through_tools()
            || self.manifest.paths.iter().any(|path| path.role == Role::Output)
    }

    /// Whether it can reach beyond this machine, by itself or through a URL that it is given.
    pub fn is_open_to(&self, access: &NetworkAccess) -> bool {
        let asks = self.plugin.has("http") || self.plugin.has("tools");
        (asks && access.earth_engine.is_some()) || (!access.is_closed() && (asks || !self.manifest.paths.is_empty()))
    }

    pub fn is_read_only(&self) -> bool {
        !self.writes_outputs() && !self.manages_jobs() && !self.plugin.has("justifications")
    }

    /// For the input schema and the output schema.
    pub fn validators(&self) -> Result<&[Validator; 2]> {
        let compile = |schema| {
            jsonschema::validator_for(schema)
                .map_err(|cause| self.plugin.fault(&format!("has an invalid schema: {cause}")))
        };
        let compiled =
            self.validators.get_or_init(|| Ok([compile(self.input_schema())?, compile(self.output_schema())?]));
        compiled.as_ref().map_err(Clone::clone)
    }
}

pub struct DomainEntry {
    pub plugin: Arc<Plugin>,
    pub manifest: manifest::Domain,
}

pub struct ResourceEntry {
    pub uri_template: String,
    pub reference: Option<String>,
    pub mime_type: Option<String>,
    pub reading: ToolEntry,
}

pub struct Catalog {
    pub plugins: Vec<Arc<Plugin>>,
    pub tools: BTreeMap<String, ToolEntry>,
    pub domains: BTreeMap<String, DomainEntry>,
    pub resources: Vec<ResourceEntry>,
    /// The tools that are not offered, and why.
    withheld: BTreeMap<String, String>,
    lists_all: bool,
}

impl Catalog {
    pub fn new(listings: &[PluginListing], filter: &ToolFilter) -> Result<Self> {
        let mut catalog = Self {
            plugins: Vec::new(),
            tools: BTreeMap::new(),
            domains: BTreeMap::new(),
            resources: Vec::new(),
            withheld: BTreeMap::new(),
            lists_all: filter.lists_all,
        };
        for listing in listings {
            let PluginListing { digest, manifest, allowance } = listing.clone();
            let plugin = Arc::new(Plugin { digest, manifest, allowance });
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
                let can_be_job = !tool.paths.is_empty() || plugin.works_through_tools();
                catalog.tools.insert(tool.name.clone(), ToolEntry::new(plugin, tool, gated, can_be_job));
            }
            for resource in &plugin.manifest.resources {
                let reading = ToolEntry::new(plugin, &resource.reading, false, false);
                let manifest::Resource { uri_template, reference, mime_type, .. } = resource.clone();
                catalog.resources.push(ResourceEntry { uri_template, reference, mime_type, reading });
            }
        }
        catalog.narrow(filter)?;
        Ok(catalog)
    }

    fn narrow(&mut self, filter: &ToolFilter) -> Result<()> {
        let toolsets: BTreeSet<&str> = self.tools.values().map(ToolEntry::toolset).collect();
        if let Some(unknown) = filter.toolsets.iter().find(|name| !toolsets.contains(name.as_str())) {
            let known = Vec::from_iter(toolsets).join(", ");
            bail_argument!("--toolsets names {unknown:?}, which is not a toolset. Use some of: {known}.");
        }
        self.withheld =
            self.tools.iter().filter_map(|(name, tool)| Some((name.clone(), tool.withheld(filter)?))).collect();
        self.tools.retain(|name, _| !self.withheld.contains_key(name));
        for (name, reason) in filter.skipped_tools.iter().filter(|(name, _)| !self.tools.contains_key(*name)) {
            self.withheld.entry(name.clone()).or_insert_with(|| format!("its plugin was skipped, because {reason}"));
        }
        Ok(())
    }

    /// Its line in the index of `call_tool`, if `tools/list` leaves it out.
    pub fn index_line<'a>(&self, tool: &'a ToolEntry) -> Option<&'a str> {
        let is_listed = self.lists_all || tool.plugin.allowance.is_some() || tool.may_change_what_exists();
        tool.manifest.index_line.as_deref().filter(|_| !is_listed)
    }

    /// The resource that a URI names, and its variables.
    pub fn resource(&self, uri: &str) -> Result<(&ResourceEntry, Object)> {
        let find = |loosely| {
            self.resources
                .iter()
                .find_map(|resource| Some((resource, template::variables(&resource.uri_template, uri, loosely)?)))
        };
        find(false).or_else(|| find(true)).ok_or_else(|| {
            let nearest =
                nearest(uri, self.resources.iter().map(|resource| resource.uri_template.as_str())).unwrap_or_default();
            err!("not_found", "{:?} fits no resource template. The nearest is {nearest}.", clip(uri, 200))
        })
    }

    pub fn tool(&self, name: &str) -> Result<&ToolEntry> {
        if let Some(reason) = self.withheld.get(name) {
            bail!("unknown_tool", "{name} is not offered here: {reason}. Only the operator can change that.");
        }
        self.tools.get(name).ok_or_else(|| {
            let nearest = nearest(name, self.tools.keys().map(String::as_str)).unwrap_or_default();
            err!("unknown_tool", "There is no tool {:?}. The nearest name is {nearest}.", clip(name, 100))
        })
    }

    /// Those whose tools are all offered.
    pub fn workflows(&self) -> impl Iterator<Item = &manifest::Workflow> {
        let all = self.plugins.iter().flat_map(|plugin| &plugin.manifest.workflows);
        all.filter(|workflow| workflow.tools.iter().all(|tool| self.tools.contains_key(tool)))
    }

    /// Likewise.
    pub fn examples(&self) -> impl Iterator<Item = &manifest::Example> {
        let all = self.plugins.iter().flat_map(|plugin| &plugin.manifest.examples);
        all.filter(|example| example.steps.iter().all(|step| self.tools.contains_key(&step.tool)))
    }

    pub fn prompts(&self) -> impl Iterator<Item = &manifest::Prompt> {
        let workflows = self.workflows().map(|workflow| &workflow.prompt);
        self.domains.values().map(|domain| &domain.manifest.prompt).chain(workflows)
    }

    /// The resources but for apps, which a client finds through their tools.
    pub fn templates(&self) -> impl Iterator<Item = &ResourceEntry> {
        self.resources.iter().filter(|resource| !resource.uri_template.starts_with("ui:"))
    }

    pub fn watchers<'a>(&'a self, tool: &'a str) -> impl Iterator<Item = &'a DomainEntry> {
        self.domains.values().filter(move |domain| domain.manifest.watches.iter().any(|watch| watch.tool == tool))
    }
}
