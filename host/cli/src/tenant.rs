//! `geowarrant tenant`. A running server sees each change with its next request.

use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;

use clap::Subcommand;
use geowarrant_front::config::expand_home;
use geowarrant_front::config::{Config, Editor};
use geowarrant_protocol::grants::{PLAIN_NAME, is_plain_name};
use geowarrant_protocol::{Error, Result, bail, bail_argument};
use geowarrant_workspace::store;
use toml_edit::value;

use super::options::ServerOptions;
use super::print;

#[derive(Subcommand)]
pub enum Command {
    /// Add a tenant, or let a revoked one back in, and print their token. It takes --workspace and --read-only
    Add { name: String },
    /// List the tenants
    List,
    /// End a tenant's access and their running work. Their files stay
    Revoke { name: String },
}

pub fn run(command: Command, options: &ServerOptions) -> Result<()> {
    let file = options.config_file()?;
    match command {
        Command::Add { name } => add(&name, Editor::open(&file)?, options),
        Command::Revoke { name } => {
            let mut editor = Editor::open(&file)?;
            if editor.config()?.tenants.iter().all(|tenant| tenant.name != name) {
                bail!("not_found", "There is no tenant {name:?}. `geowarrant tenant list` shows them.");
            }
            editor.tenant(&name)?.remove("token_sha256");
            editor.save().map(|()| print(format!("Revoked {name}. Their files stay where they are.")))
        }
        Command::List => {
            let config = Config::read(&file)?;
            list(&config);
            config.with_folders_checked(&[]).map(drop)
        }
    }
}

fn add(name: &str, mut editor: Editor, options: &ServerOptions) -> Result<()> {
    let config = editor.config()?;
    let earlier = config.tenants.iter().find(|tenant| tenant.name == name);
    if !is_plain_name(name) {
        bail_argument!("A tenant's name must be {PLAIN_NAME}.");
    } else if earlier.is_some_and(|tenant| tenant.token_sha256.is_some()) {
        bail_argument!("{name} has a token already. For a new one, revoke them and add them again.");
    }
    let workspace = match (&options.workspace[..], earlier) {
        ([], Some(tenant)) => config.beside(&tenant.workspace),
        ([], None) => config.beside(&PathBuf::from_iter(["workspaces", name])),
        ([given], _) => std::path::absolute(expand_home(given)).map_err(Error::internal)?,
        _ => bail_argument!("A tenant has one --workspace. A [[share]] gives them more to read."),
    };
    let is_new = !workspace.exists();
    let made = std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&workspace);
    made.map_err(|cause| Error::io(&format!("make {}", workspace.display()), &cause))?;

    let mut secret = [0; 32];
    getrandom::fill(&mut secret).map_err(Error::internal)?;
    let (token, tenant) = (format!("gw_{}", hex::encode(secret)), editor.tenant(name)?);
    tenant["workspace"] = value(workspace.to_string_lossy().as_ref());
    tenant["token_sha256"] = value(store::sha256(&token));
    if options.read_only {
        tenant["read_only"] = value(true);
    }
    // The configuration itself may not exist yet, so its folder stands for it.
    let private = [config.private_files(), vec![config.beside("".as_ref()), std::env::temp_dir()]].concat();
    if let Err(error) = editor.config()?.with_folders_checked(&private) {
        let _ = is_new.then(|| std::fs::remove_dir(&workspace));
        let cause = error.message.trim_end_matches(" Correct the file.");
        return Err(Error::new(
            &error.code,
            format!("{name} was not added. With them, {cause} Choose another --workspace."),
        ));
    }
    editor.save()?;
    eprintln!("Added {name}, with the workspace {}. Their token is shown only now:", workspace.display());
    print(token);
    Ok(())
}

fn list(config: &Config) {
    for profile in config.tenants.iter().map(|tenant| config.seat_of(tenant)) {
        let access = match (&profile.token_sha256, profile.read_only) {
            (None, _) => "revoked",
            (_, true) => "read-only",
            (_, false) => "active",
        };
        let shares: String = profile.shares.keys().map(|name| format!(" @{name}")).collect();
        print(format!("{:<20} {access:<10} {}{shares}", profile.name, config.beside(&profile.workspace).display()));
    }
    if config.tenants.is_empty() {
        eprintln!("{} has no tenants. `geowarrant tenant add NAME` adds one.", config.file.display());
    }
}
