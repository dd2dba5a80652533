//! `geowarrant plugin`: the author's commands, and the operator's.

mod build;
mod cases;
mod expectation;
mod inspect;
mod install;
mod scaffold;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Subcommand;
use geowarrant_protocol::{Error, Result, err};

use super::options::ServerOptions;
use super::print;

#[derive(Subcommand)]
pub enum Command {
    /// Write a working crate, with a test and a README
    New {
        /// A new or empty folder
        #[arg(value_name = "DIR")]
        folder: PathBuf,
        /// A domain is a rule that asks for reasons; a tool does work
        #[arg(long, value_enum)]
        kind: scaffold::Kind,
        /// The plugin's name [default: the folder's]
        #[arg(long)]
        name: Option<String>,
    },
    /// Build it, and leave DIR/NAME.wasm
    Build(build::Project),
    /// Build it, and run the cases in DIR/tests/*.toml in a real host
    Test(build::Project),
    /// Write the SDK and the WIT into DIR/.sdk, for an editor or another language
    Sdk {
        #[arg(value_name = "DIR", default_value = ".")]
        folder: PathBuf,
    },
    /// Show what a plugin offers and asks for, and whether it would load. Nothing in it is run
    Check { file: PathBuf },
    /// Check it, copy it beside the configuration, and pin its SHA-256
    Install(install::Arguments),
    /// List the plugins, and any that are skipped
    List,
    /// Remove an installed plugin and its grants
    Remove { name: String },
}

pub async fn run(command: Command, options: &ServerOptions) -> Result<ExitCode> {
    match command {
        Command::New { folder, kind, name } => scaffold::new(&folder, kind, name)?,
        Command::Build(project) => print(format!("Built {}", project.build()?.0.display())),
        Command::Test(project) => return cases::run(&project, options).await,
        Command::Sdk { folder } => print(format!("Wrote {}", scaffold::write_sdk(&folder)?.display())),
        Command::Check { file } => inspect::check(&file, options)?,
        Command::Install(arguments) => install::install(&arguments, options)?,
        Command::List => inspect::list(options)?,
        Command::Remove { name } => install::remove(&name, options)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn unfit(file: &Path, reason: &str) -> Error {
    let reason = reason.replace(char::is_control, " ");
    err!("plugin_failed", "The plugin {} cannot be loaded: {reason}.", file.display())
}
