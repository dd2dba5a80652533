//! `plugin install` and `plugin remove`. No MCP call leads here.

use std::io::{ErrorKind, IsTerminal};
use std::path::PathBuf;

use clap::Args;

use super::{inspect, unfit};
use crate::cli::options::ServerOptions;
use crate::cli::print;
use crate::config::{self, Config, Editor};
use crate::plugins::{self, Component, Sources};
use crate::protocol::{Error, Result};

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
    let component = Component::open(file).map_err(|reason| unfit(file, &reason))?;
    let (name, wasm) = (component.manifest.name.clone(), component.wasm.clone());
    let mut editor = Editor::open(&options.config_file()?)?;
    let Config { plugins: grants, mut required_domains, .. } = editor.config()?;
    let grant = grants.get(&name).cloned().unwrap_or_default();
    inspect::describe(&component, &grant);
    if let Some(earlier) = grant.sha256.as_ref().filter(|earlier| **earlier != component.digest) {
        print(format!("It replaces the installed {name} ({}), and keeps its grants.", &earlier[..12]));
    }
    let wants = plugins::load(&Sources::default())?.wants(&component, &grant);
    for want in &wants {
        print(format!("Beyond the defaults, it {}: {}", want.what, want.line()));
        editor.set_list(&name, want.key, &want.value);
    }
    if !wants.is_empty() && !arguments.grant {
        let remedy = format!(
            "If you trust it that far, pass --grant, or put those lines under [plugins.{name}] in {}.",
            config::FILE_NAME
        );
        return Err(Error::new(
            "not_granted",
            format!("{name} was not installed, because it asks for more than the defaults. {remedy}"),
        ));
    }
    if arguments.require {
        if component.manifest.domains.is_empty() {
            return Err(Error::invalid_argument(format!("{name} has no domain to require. Leave out --require.")));
        }
        let domains = component.manifest.domains.iter().map(|domain| domain.name.clone());
        required_domains.extend(domains.filter(|domain| !required_domains.contains(domain)).collect::<Vec<_>>());
        editor.set_required_domains(&required_domains);
    }
    editor.pin(&name, &component.digest);
    let config = editor.config()?;
    inspect::try_out(component, file, Sources { config: config.clone(), files: Vec::new() })?;
    if !arguments.yes && std::io::stdin().is_terminal() {
        confirm(&name)?;
    }
    config::replace(&config.installed_file(&name), &wasm)?;
    editor.save()?;
    print(format!(
        "Installed {name}, and pinned it in {}. Servers load it when they next start.",
        config.file.display()
    ));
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
        return Err(Error::new("not_found", format!("No plugin {name:?} is installed. {remedy}")));
    }
    let file = config.installed_file(name);
    editor.forget(name);
    let own = Component::open(&file).map(|component| component.manifest.domains).unwrap_or_default();
    config.required_domains.retain(|required| own.iter().all(|domain| domain.name != *required));
    editor.set_required_domains(&config.required_domains);
    editor.save()?;
    match std::fs::remove_file(&file) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            return Err(Error::io(&format!("remove {}", file.display()), &cause));
        }
        _ => print(format!("Removed {name} and its grants. Its stored justifications stay in the workspaces.")),
    }
    if let Err(error) = plugins::load(&options.sources()?)?.require_domains(&config) {
        print(format!("Servers will not start yet: {error}"));
    }
    Ok(())
}
