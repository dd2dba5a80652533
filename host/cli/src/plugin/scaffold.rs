//! The SDK and the templates, which the binary carries because they are on no registry.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use geowarrant_bundle::SDK_FILES;
use geowarrant_protocol::grants::{PLAIN_NAME, is_plain_name};
use geowarrant_protocol::{Error, Result, bail, err_argument};

use crate::{bundled_plugins, print};

pub const SDK_FOLDER: &str = ".sdk";

#[derive(Clone, Copy, ValueEnum)]
pub enum Kind {
    Domain,
    Tool,
    VectorTool,
}

pub fn new(folder: &Path, kind: Kind, name: Option<String>) -> Result<()> {
    let name = name.map_or_else(|| name_of(folder), Ok)?;
    check_name(&name)?;
    if folder.is_file()
        || folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| entry.file_name() != ".git"))
    {
        bail!(
            "output_exists",
            "{} is not an empty folder, so nothing was written. Choose a new one.",
            folder.display()
        );
    }
    let (template, own_name) = match kind {
        Kind::Domain => ("sdk/templates/domain/", "delivery_crs"),
        Kind::Tool => ("sdk/templates/tool/", "local_relief"),
        Kind::VectorTool => ("sdk/templates/vector_tool/", "padded_boxes"),
    };
    let renamed = |text: &str| text.replace("PLUGIN_NAME", &name).replace(own_name, &name.replace('-', "_"));
    for (path, text) in SDK_FILES {
        match path.strip_prefix(template) {
            Some("Cargo.toml") => write(&folder.join("Cargo.toml"), &cargo_manifest(&name))?,
            Some("manifest.json") => {}
            Some(path) => write(&folder.join(path), &renamed(text))?,
            // The versions that the SDK was tested with. Cargo drops the rest.
            None if *path == "Cargo.lock" => write(&folder.join(path), text)?,
            None => {}
        }
    }
    write(&folder.join(".gitignore"), &format!("/target\n/{SDK_FOLDER}\n/*.wasm\n"))?;
    write_sdk(folder)?;
    let folder = folder.display();
    print(format!(
        "Wrote the plugin {name} to {folder}. Edit src/lib.rs there, then run: geowarrant plugin test {folder}"
    ));
    Ok(())
}

/// Files that are current are left alone, so that cargo does not build them again.
pub fn write_sdk(folder: &Path) -> Result<PathBuf> {
    let sdk = folder.join(SDK_FOLDER);
    for (path, text) in
        SDK_FILES.iter().filter(|(path, _)| !path.starts_with("sdk/templates/") && *path != "Cargo.lock")
    {
        if !std::fs::read_to_string(sdk.join(path)).is_ok_and(|stored| stored == *text) {
            write(&sdk.join(path), text)?;
        }
    }
    Ok(sdk)
}

fn write(file: &Path, text: &str) -> Result<()> {
    let written = std::fs::create_dir_all(file.parent().unwrap_or(file)).and_then(|()| std::fs::write(file, text));
    written.map_err(|cause| Error::io(&format!("write {}", file.display()), &cause))
}

fn name_of(folder: &Path) -> Result<String> {
    let whole = folder.canonicalize().or_else(|_| std::path::absolute(folder)).map_err(Error::internal)?;
    Ok(whole.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace([' ', '.'], "_"))
}

fn check_name(name: &str) -> Result<()> {
    // A domain's prompt is named after it, and must fit the same limit.
    let fits = is_plain_name(&format!("justify_{name}")) && name.starts_with(|first: char| first.is_ascii_lowercase());
    let (plugin_set, inner) = (bundled_plugins()?, name.replace('-', "_"));
    let mut taken = plugin_set
        .bundled()
        .flat_map(|bundled| bundled.manifest.names())
        .filter(|(kind, _)| *kind != "scheme")
        .map(|(_, name)| name);
    let fault = if !fits {
        format!("must start with a letter, and be {}", PLAIN_NAME.replace("48", "40"))
    } else if name == "core" || taken.any(|taken| taken == name || taken == inner) {
        "is one of geowarrant's own".to_owned()
    } else {
        return Ok(());
    };
    Err(err_argument!("The name {name:?} {fault}. Give another with --name."))
}

fn cargo_manifest(name: &str) -> String {
    format!(
        r#"[package]
name = "{name}"
version = "0.1.0"
edition = "2024"
rust-version = "{}"

[lib]
crate-type = ["cdylib"]

[dependencies]
# `geowarrant plugin build` keeps this folder current.
geowarrant-sdk = {{ path = "{SDK_FOLDER}/sdk" }}

[workspace]
exclude = ["{SDK_FOLDER}"]
"#,
        env!("CARGO_PKG_RUST_VERSION")
    )
}
