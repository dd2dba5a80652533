//! Which plugins run together, and why any other was skipped.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use geowarrant_protocol::grants::remedy;
use geowarrant_protocol::plugins::CORE_TOOLSET;
use geowarrant_protocol::plugins::manifest::Manifest;
use geowarrant_protocol::{PluginListing, Result, bail, err};

use super::{Component, Want, grants, watches};
use crate::config::{Config, Grant};

pub struct PluginSet {
    bundled: Vec<Component>,
    pub third_party: Vec<Member>,
    pub skipped: Vec<Skipped>,
    /// The bundled tools that this configuration has no use for, each with the reason.
    unused: BTreeMap<String, String>,
}

pub struct Member {
    pub component: Component,
    pub file: PathBuf,
    pub grant: Grant,
}

pub struct Skipped {
    pub file: PathBuf,
    /// Completes "It cannot be loaded: ...".
    pub reason: String,
    /// As far as its manifest could be read.
    pub tools: Vec<String>,
    pub domains: Vec<String>,
    pub digest: Option<String>,
}

impl PluginSet {
    pub fn new(bundled: Vec<Component>) -> Self {
        Self { bundled, third_party: Vec::new(), skipped: Vec::new(), unused: BTreeMap::new() }
    }

    pub fn leave_out(&mut self, plugin: &str, reason: &str) {
        for component in self.bundled.extract_if(.., |component| component.manifest.name == plugin) {
            self.unused.extend(component.manifest.tools.iter().map(|tool| (tool.name.clone(), reason.to_owned())));
        }
    }

    /// Those that no third party has replaced whole.
    pub fn bundled(&self) -> impl Iterator<Item = &Component> {
        self.bundled.iter().filter(|component| !self.is_replaced("plugin", &component.manifest.name))
    }

    pub fn wants(&self, component: &Component, grant: &Grant) -> Vec<Want> {
        grants::wants(component, grant, self.bundled.iter().map(|bundled| &bundled.manifest))
    }

    pub fn admit(&mut self, component: Component, file: PathBuf, config: &Config) {
        let grant = config.plugins.get(&component.manifest.name);
        let verdict = check_identity(&component, &file, config)
            .and_then(|()| self.check(&component, &grant.cloned().unwrap_or_default()));
        let member = Member { component, file, grant: grant.cloned().unwrap_or_default() };
        match verdict {
            Ok(()) => self.third_party.push(member),
            Err(reason) => self.skip(member, reason),
        }
    }

    /// A misspelt watch would leave the gate open without a word. Skipping one plugin can orphan another's watch.
    pub fn check_watches(&mut self) {
        while let Some((index, reason)) =
            self.third_party.iter().enumerate().find_map(|(index, member)| Some((index, self.idle_watch(member)?)))
        {
            let member = self.third_party.remove(index);
            self.skip(member, reason);
        }
    }

    /// The operator would sooner have no server than one without their rules: those that they installed, and those that they require.
    pub fn require_domains(&self, config: &Config) -> Result<()> {
        for (name, grant) in config.plugins.iter().filter(|(_, grant)| grant.sha256.is_some()) {
            let is_it = |skipped: &&Skipped| skipped.file.file_stem().is_some_and(|stem| stem == name.as_str());
            let is_loaded = self.third_party.iter().any(|member| member.component.manifest.name == *name);
            let Some(skipped) = self.skipped.iter().find(is_it).filter(|_| !is_loaded) else { continue };
            let is_intact = skipped
                .digest
                .as_ref()
                .zip(grant.sha256.as_ref())
                .is_some_and(|(own, pin)| own.eq_ignore_ascii_case(pin));
            let domains = if is_intact { Some(&skipped.domains) } else { grant.domains.as_ref() };
            if domains.is_none_or(|domains| !domains.is_empty()) {
                let rules = domains
                    .map_or("any rules that it has".to_owned(), |domains| format!("the domain {}", domains.join(", ")));
                let remedy = format!("Install it again, or run `geowarrant plugin remove {name}`");
                bail!("unknown_domain", "{skipped} Calls would pass without {rules}. {remedy}.");
            }
        }
        let loaded = self.manifests().flat_map(|manifest| &manifest.domains).map(|domain| &domain.name);
        let loaded: Vec<_> = loaded.collect();
        let Some(missing) = config.required_domains.iter().find(|name| !loaded.contains(name)) else { return Ok(()) };
        let reasons: String = self.skipped.iter().map(|skipped| format!(" {skipped}")).collect();
        Err(err!(
            "unknown_domain",
            "{} requires the domain {missing}, which is not loaded.{reasons} Install its plugin again, or take it out of required_domains.",
            config.file.display()
        ))
    }

    /// What hosts are told. `memory_limit` is the server's own.
    pub fn listings(&self, memory_limit: u64) -> Vec<PluginListing> {
        let bundled = self.bundled().map(|component| PluginListing {
            digest: component.digest.clone(),
            manifest: self.without_replaced(component.manifest.clone()),
            allowance: None,
        });
        let others = self.third_party.iter().map(|member| PluginListing {
            digest: member.component.digest.clone(),
            manifest: member.component.manifest.clone(),
            allowance: Some(grants::allowance(&member.grant, memory_limit)),
        });
        bundled.chain(others).collect()
    }

    /// With the reason for each, which names no path.
    pub fn skipped_tools(&self) -> BTreeMap<String, String> {
        let tools = self.skipped.iter().flat_map(|one| one.tools.iter().map(|tool| (tool.clone(), one.reason.clone())));
        self.unused.clone().into_iter().chain(tools).collect()
    }

    pub fn into_components(self) -> Vec<Component> {
        self.bundled.into_iter().chain(self.third_party.into_iter().map(|member| member.component)).collect()
    }

    /// The third parties' first, since those outrank the bundled ones.
    fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.third_party
            .iter()
            .map(|member| &member.component)
            .chain(self.bundled())
            .map(|component| &component.manifest)
    }

    fn check(&self, component: &Component, grant: &Grant) -> Result<(), String> {
        let manifest = &component.manifest;
        if let Some(unknown) = grants::unknown_capability(&manifest.capabilities) {
            return Err(format!("it asks for {unknown}"));
        } else if manifest.tools.iter().any(|tool| tool.toolset.as_ref().unwrap_or(&manifest.name) == CORE_TOOLSET) {
            return Err(format!("it claims the toolset {CORE_TOOLSET}, which cannot be switched off"));
        }
        let wants = self.wants(component, grant);
        if !wants.is_empty() {
            let refusal = |want: &Want| format!("it {}. {}", want.what, remedy(&manifest.name, &want.line()));
            return Err(wants.iter().map(refusal).collect::<Vec<_>>().join("; and "));
        }
        for other in self.third_party.iter().map(|member| &member.component.manifest) {
            if let Some((kind, name)) = manifest.names().find(|name| other.names().any(|taken| taken == *name)) {
                return Err(format!(
                    "the {kind} name {name} is taken by the plugin {0}; rename it, or run `geowarrant plugin remove {0}`",
                    other.name
                ));
            }
        }
        Ok(())
    }

    fn idle_watch(&self, member: &Member) -> Option<String> {
        let (own, tools) = (
            &member.component.manifest,
            Vec::from_iter(self.manifests().flat_map(|manifest| &manifest.tools).map(AsRef::as_ref)),
        );
        own.domains.iter().find_map(|domain| watches::check(domain, own, &tools).err())
    }

    fn skip(&mut self, member: Member, reason: String) {
        let tools = member.component.manifest.tools.iter().map(|tool| tool.name.clone()).collect();
        let domains = member.component.manifest.domains.iter().map(|domain| domain.name.clone()).collect();
        self.skipped.push(Skipped { file: member.file, reason, tools, domains, digest: Some(member.component.digest) });
    }

    /// A member has a bundled name only by the operator's leave.
    fn is_replaced(&self, kind: &str, name: &str) -> bool {
        self.third_party.iter().any(|member| member.component.manifest.names().any(|own| own == (kind, name)))
    }

    fn without_replaced(&self, mut manifest: Manifest) -> Manifest {
        manifest.tools.retain(|tool| !self.is_replaced("tool", &tool.name));
        manifest.domains.retain(|domain| !self.is_replaced("domain", &domain.name));
        manifest.resources.retain(|resource| !self.is_replaced("resource", &resource.reading.name));
        manifest.workflows.retain(|workflow| !self.is_replaced("prompt", &workflow.prompt.name));
        manifest
    }
}

/// A plugin names itself, so a grant goes by the digest or else by the file's name, which the operator controls.
fn check_identity(component: &Component, file: &Path, config: &Config) -> Result<(), String> {
    let (name, stem) = (&component.manifest.name, file.file_stem().unwrap_or_default().to_string_lossy());
    let mut pins =
        [name.as_str(), &stem].into_iter().filter_map(|name| Some((name, config.plugins.get(name)?.sha256.as_ref()?)));
    if let Some((name, _)) = pins.find(|(_, pin)| !pin.eq_ignore_ascii_case(&component.digest)) {
        return Err(format!(
            "its SHA-256 is not the one pinned for {name}. If you trust this file, `geowarrant plugin install` pins it"
        ));
    }
    match config.plugins.get(name) {
        Some(Grant { sha256: None, .. }) if stem != *name => {
            Err(format!("it calls itself {name}, whose grant is only for a file named {name}.wasm"))
        }
        _ => Ok(()),
    }
}

impl std::fmt::Display for Skipped {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let reason = self.reason.replace(char::is_control, " ");
        write!(f, "The plugin {} cannot be loaded: {reason}.", self.file.display())
    }
}
