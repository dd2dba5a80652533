//! `plugin install` and `plugin remove`. No MCP call leads here.

use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;

use clap::Args;
use geowarrant_front::config::{self, Config, Editor};
use geowarrant_front::plugins::{self, Component, Sources};
use geowarrant_protocol::grants::FILE_NAME;
use geowarrant_protocol::{Error, Result, bail, bail_argument};

use super::{inspect, unfit};
use crate::options::ServerOptions;
use crate::{BUILTINS, bundled_plugins, print};

#[derive(Args)]
pub struct Arguments {
    file: PathBuf,
    /// Also grant what it asks for beyond the defaults
    #[arg(long)]
    grant: bool,
    /// Have the server refuse to start if its domains cannot be loaded
    #[arg(long)]
    require: bool,
    /// Do not ask, as when there is no terminal
    #[arg(long, short)]
    yes: bool,
}

pub fn install(arguments: &Arguments, options: &ServerOptions) -> Result<()> {
    let file = &arguments.file;
    let component = Component::open(file, &BUILTINS).map_err(|reason| unfit(file, &reason))?;
    let (name, wasm) = (component.manifest.name.clone(), component.wasm.clone());
    let mut editor = Editor::open(&options.config_file()?)?;
    let Config { plugins: grants, mut required_domains, .. } = editor.config()?;
    let grant = grants.get(&name).cloned().unwrap_or_default();
    inspect::describe(&component, &grant);
    if let Some(earlier) = grant.sha256.as_ref().filter(|earlier| **earlier != component.digest) {
        print(format!("It replaces the installed {name} ({}), and keeps its grants.", &earlier[..12]));
    }
    let wants = bundled_plugins()?.wants(&component, &grant);
    for want in &wants {
        print(format!("Beyond the defaults, it {}: {}", want.what, want.line()));
        editor.set_list(&name, want.key, &want.value);
    }
    if !wants.is_empty() && !arguments.grant {
        let remedy = format!(
            "If you trust it that far, pass --grant, or put those lines under [plugins.{name}] in {}.",
            FILE_NAME
        );
        bail!("not_granted", "{name} was not installed, because it asks for more than the defaults. {remedy}");
    }
    let domains = domains_of(&component);
    editor.set_list(&name, "domains", &domains);
    if arguments.require && domains.is_empty() {
        bail_argument!("{name} has no domain to require. Leave out --require.");
    }
    // A requirement follows a domain that the new version has renamed.
    let earlier = Component::open(&editor.config()?.installed_file(&name), &BUILTINS)
        .map(|earlier| domains_of(&earlier))
        .unwrap_or_default();
    let gone =
        Vec::from_iter(required_domains.extract_if(.., |domain| earlier.contains(domain) && !domains.contains(domain)));
    gone.iter().for_each(|domain| print(format!("It no longer has the required domain {domain}.")));
    for domain in domains.into_iter().filter(|_| arguments.require || !gone.is_empty()) {
        print(format!("Servers will require the domain {domain}."));
        required_domains.retain(|other| *other != domain);
        required_domains.push(domain);
    }
    editor.set_required_domains(&required_domains);
    editor.pin(&name, &component.digest);
    let config = editor.config()?;
    inspect::try_out(component, file, Sources { builtins: &BUILTINS, config: config.clone(), files: Vec::new() })?;
    if !arguments.yes && std::io::stdin().is_terminal() {
        confirm(&name)?;
    }
    config::replace(&config.installed_file(&name), &wasm)?;
    editor.save()?;
    print(format!(
        "Installed {name}, and pinned it in {}. Servers load it when they next start.",
        config.file.display()
    ));
    report_trouble(options)
}

fn domains_of(component: &Component) -> Vec<String> {
    component.manifest.domains.iter().map(|domain| domain.name.clone()).collect()
}

/// One plugin may watch another's tool, and a skipped domain gates nothing.
fn report_trouble(options: &ServerOptions) -> Result<()> {
    let sources = options.sources()?;
    let plugin_set = plugins::load(&sources)?;
    match plugin_set.require_domains(&sources.config) {
        Ok(()) => {
            plugin_set.skipped.iter().for_each(|skipped| print(format!("WARNING: {skipped} Servers will skip it.")))
        }
        Err(error) => print(format!("WARNING: servers will not start. {error}")),
    }
    Ok(())
}

fn confirm(name: &str) -> Result<()> {
    eprint!("Install {name}? [y/N] ");
    let answer = std::io::stdin().lines().next().and_then(Result::ok).unwrap_or_default();
    let agrees = ["y", "yes"].contains(&answer.trim().to_lowercase().as_str());
    if agrees { Ok(()) } else { Err(Error::new("cancelled", "Nothing was installed.")) }
}

pub fn remove(name: &str, options: &ServerOptions) -> Result<()> {
    let mut editor = Editor::open(&options.config_file()?)?;
    let mut config = editor.config()?;
    if !config.plugins.contains_key(name) {
        let remedy = "`geowarrant plugin list` shows those that are; --toolsets switches bundled tools off.";
        bail!("not_found", "No plugin {name:?} is installed. {remedy}");
    }
    let file = config.installed_file(name);
    editor.forget(name);
    let own = Component::open(&file, &BUILTINS).map(|component| domains_of(&component)).unwrap_or_default();
    for domain in config.required_domains.extract_if(.., |domain| own.contains(domain)) {
        print(format!("The domain {domain} is no longer required."));
    }
    editor.set_required_domains(&config.required_domains);
    editor.save()?;
    match std::fs::remove_file(&file) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            return Err(Error::io(&format!("remove {}", file.display()), &cause));
        }
        _ => print(format!("Removed {name} and its grants. Its stored justifications stay in the workspaces.")),
    }
    report_trouble(options)
}
