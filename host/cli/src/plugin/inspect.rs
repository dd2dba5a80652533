//! `plugin check` and `plugin list`.

use std::path::Path;

use geowarrant_front::config::Grant;
use geowarrant_front::plugins::{
    self, Compiler, Component, DEFAULT_MEMORY_MIB, DEFAULT_SECONDS, Member, PluginSet, Sources,
};
use geowarrant_protocol::plugins::manifest::Role;
use geowarrant_protocol::{Result, clip};

use super::unfit;
use crate::options::ServerOptions;
use crate::{BUILTINS, print};

pub fn check(file: &Path, options: &ServerOptions) -> Result<()> {
    let component = Component::open(file, &BUILTINS).map_err(|reason| unfit(file, &reason))?;
    let sources = options.sources()?;
    describe(&component, &sources.config.plugins.get(&component.manifest.name).cloned().unwrap_or_default());
    try_out(component, file, sources)?;
    print("It passes every check.");
    Ok(())
}

/// The plugin's own words are quoted, so that they cannot pose as ours or steer the terminal.
pub fn describe(component: &Component, grant: &Grant) {
    let line = |label: &str, text: String| print(format!("{label:<14}{text}"));
    let manifest = &component.manifest;
    line("plugin", format!("{} {}, for WIT {}", manifest.name, manifest.version, component.wit_version));
    line("sha256", component.digest.clone());
    for tool in &manifest.tools {
        line("tool", format!("{}: {:?}", tool.name, clip(&tool.description, 200)));
        for (label, role) in [("  reads", Role::Input), ("  writes", Role::Output)] {
            let arguments: Vec<_> =
                tool.paths.iter().filter(|path| path.role == role).map(|path| path.at.join(".")).collect();
            line(
                label,
                if arguments.is_empty() { "no file".to_owned() } else { format!("the files named by {arguments:?}") },
            );
        }
        tool.domains.iter().for_each(|domain| line("  gated by", format!("{domain:?}")));
    }
    for domain in &manifest.domains {
        line("domain", format!("{}: {:?}", domain.name, clip(&domain.prompt.description, 200)));
        domain.watches.iter().for_each(|watch| line("  watches", format!("{:?}", watch.tool)));
    }
    manifest.resources.iter().for_each(|resource| line("resource", format!("{:?}", resource.uri_template)));
    manifest.workflows.iter().for_each(|workflow| line("prompt", workflow.prompt.name.clone()));
    let listed = |names: Vec<String>| if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    line("capabilities", listed(component.imports.iter().cloned().collect()));
    line("hosts", listed(manifest.hosts.clone()));
    let (memory, time) =
        (grant.memory_mib.unwrap_or(DEFAULT_MEMORY_MIB), grant.time_seconds.unwrap_or(DEFAULT_SECONDS));
    line("limits", format!("{memory} MiB and {time} s for each step of a call"));
}

/// Loads it beside the others, in place of any of its name, and compiles it.
pub fn try_out(component: Component, file: &Path, mut sources: Sources) -> Result<()> {
    let (name, digest) = (component.manifest.name.clone(), component.digest.clone());
    let grant = sources.config.plugins.remove(&name).unwrap_or_default();
    let mut plugin_set = plugins::load(&sources)?;
    plugin_set.third_party.retain(|member| member.component.manifest.name != name);
    plugin_set.skipped.clear();
    // Under the name that it would be installed by.
    let place = sources.config.installed_file(&name);
    sources.config.plugins.insert(name, Grant { sha256: None, ..grant });
    plugin_set.admit(component, place.clone(), &sources.config);
    plugin_set.check_watches();
    if let Some(skipped) = plugin_set.skipped.first() {
        let other = || format!("it would keep {} from loading, as {}", skipped.file.display(), skipped.reason);
        return Err(unfit(file, &if skipped.file == place { skipped.reason.clone() } else { other() }));
    }
    warn_of_missing_domains(&plugin_set, &digest);
    let compiled = Compiler::new(&BUILTINS, plugin_set.into_components(), &[]).code(&digest);
    compiled.map(drop).map_err(|error| unfit(file, &format!("it does not compile: {}", clip(&error.message, 400))))
}

fn warn_of_missing_domains(plugin_set: &PluginSet, digest: &str) {
    let all = || plugin_set.third_party.iter().map(|member| &member.component).chain(plugin_set.bundled());
    let wanted =
        all().filter(|one| one.digest == digest).flat_map(|one| &one.manifest.tools).flat_map(|tool| &tool.domains);
    for name in wanted.filter(|name| !all().flat_map(|one| &one.manifest.domains).any(|domain| domain.name == **name)) {
        print(format!("Its calls will be refused until a plugin with the domain {name:?} is installed."));
    }
}

pub fn list(options: &ServerOptions) -> Result<()> {
    let sources = options.sources()?;
    let plugin_set = plugins::load(&sources)?;
    let line = |Component { manifest, digest, .. }: &Component, origin: &str| {
        let (name, version, offered) = (&manifest.name, &manifest.version, manifest.offered().join(", "));
        print(format!("{name:<18} {version:<7} {} {origin:<9} {offered}", &digest[..12]).trim_end());
    };
    plugin_set.bundled().for_each(|component| line(component, "bundled"));
    for Member { component, file, .. } in &plugin_set.third_party {
        let is_installed = *file == sources.config.installed_file(&component.manifest.name);
        line(component, if is_installed { "installed" } else { "folder" });
    }
    plugin_set.skipped.iter().for_each(|skipped| print(format!("SKIPPED: {skipped}")));
    Ok(())
}
