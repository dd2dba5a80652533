//! Compiling the plugins to WebAssembly components, with a cargo of their own.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

use crate::{Result, watch};

const TARGET: &str = "wasm32-wasip2";
/// The crate in `plugins/tools/info` is named `tool-info`, and so on.
const BUNDLED: &[(&str, &str)] = &[("plugins/tools", "tool"), ("plugins/domains", "domain")];
const FOR_TESTS: &[(&str, &str)] =
    &[("tests/guests", "guest"), ("sdk/examples", "example"), ("sdk/templates", "template")];

/// A line for each bundled component.
pub fn list(root: &Path, out: &Path) -> Result<String> {
    let bundled = packages(root, BUNDLED)?;
    let guests = packages(root, if cfg!(feature = "guests") { FOR_TESTS } else { &[] })?;
    let profile = if env::var("PROFILE")? == "release" { "plugin" } else { "plugin-dev" };
    // OUT_DIR is <target>/<profile>/build/<package>/out.
    let target_dir = out.ancestors().nth(4).ok_or("OUT_DIR is too shallow")?.join("plugins");

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.args(["build", "--locked", "--profile", profile, "--target", TARGET, "--target-dir"]).arg(&target_dir);
    cargo.args(bundled.iter().chain(&guests).flat_map(|package| ["--package", package]));
    // Started elsewhere, since the checkout's own settings name tools that `cargo install` has not fetched.
    cargo.arg("--manifest-path").arg(root.join("Cargo.toml")).current_dir(out);
    // The host checks its deadline at each turn of a loop, so a turn should do more than one vector's work.
    let flags = ["-Ctarget-feature=+simd128", "-Cllvm-args=-force-vector-interleave=4"];
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    if !cargo.status()?.success() {
        return Err("the plugins did not build".into());
    }
    println!("cargo::rerun-if-env-changed=GEOWARRANT_LEAFLET");
    ["Cargo.toml", "Cargo.lock"].iter().for_each(|name| watch(&root.join(name)));

    let folder = target_dir.join(TARGET).join(profile);
    println!("cargo::rustc-env=COMPONENTS_FOLDER={}", folder.display());
    let line = |package: &String| {
        let file = folder.join(package.replace('-', "_")).with_extension("wasm");
        // The pages of the manual that `help` carries are among its sources.
        let sources = fs::read_to_string(file.with_extension("d"))?.replace("\\ ", "\0");
        let sources = sources.split_whitespace().skip(1).map(|source| root.join(source.replace('\0', " ")));
        sources.filter(|source| !source.starts_with(&target_dir)).for_each(|source| watch(&source));
        Ok(format!("({:?}, include_bytes!({file:?})),\n", hex::encode(Sha256::digest(fs::read(&file)?))))
    };
    bundled.iter().map(line).collect()
}

fn packages(root: &Path, folders: &[(&str, &str)]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for (folder, prefix) in folders {
        watch(&root.join(folder));
        let crates = fs::read_dir(root.join(folder))?.flatten().filter(|one| one.path().join("Cargo.toml").exists());
        let mut found = Vec::from_iter(crates.map(|one| format!("{prefix}-{}", one.file_name().display())));
        found.sort();
        names.extend(found);
    }
    Ok(names)
}
