//! Compiles the plugins to WebAssembly components for the binary to embed, packs the SDK for it, and links libproj.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const COMPONENT_TARGET: &str = "wasm32-wasip2";

fn main() -> Result<()> {
    let proj = pkg_config::Config::new().atleast_version("9.1").probe("proj")?;
    // A GDAL from conda-forge or Homebrew lies where the loader does not look.
    for folder in proj.link_paths.iter().filter(|folder| !folder.starts_with("/usr/lib")) {
        println!("cargo:rustc-link-arg=-Wl,-rpath,{}", folder.display());
        println!("cargo:rustc-env=GEOWARRANT_PROJ_DATA={}", pkg_config::get_variable("proj", "datadir")?);
    }

    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for watched in ["plugins", "sdk", "wit", "tests/guests", "docs", "Cargo.lock"] {
        println!("cargo:rerun-if-changed={}", root.join(watched).display());
    }
    println!("cargo:rerun-if-env-changed=GEOWARRANT_LEAFLET");

    // The fuzzer runs no plugin.
    if env::var_os("CARGO_CFG_FUZZING").is_some() {
        return Ok(["bundled.rs", "kit.rs"].iter().try_for_each(|list| fs::write(out.join(list), "&[]"))?);
    }

    let bundled = [packages(&root, "plugins/tools", "tool")?, packages(&root, "plugins/domains", "domain")?].concat();
    let mut all = bundled.clone();
    for (folder, prefix) in [("tests/guests", "guest"), ("sdk/examples", "example"), ("sdk/templates", "template")] {
        all.extend(packages(&root, folder, prefix)?);
    }
    build(&root, &out, &all)?;

    let embed = |package: &String| {
        let file = out.join(format!("{package}.wasm"));
        Ok(format!("({:?}, include_bytes!({file:?})),\n", hex::encode(Sha256::digest(fs::read(&file)?))))
    };
    fs::write(out.join("bundled.rs"), format!("&[\n{}]", bundled.iter().map(embed).collect::<Result<String>>()?))?;

    let mut kit = String::new();
    for name in ["Cargo.lock", "LICENSE", "wit", "sdk/Cargo.toml", "sdk/src", "sdk/macros", "sdk/templates"] {
        pack(&root, name, &mut kit)?;
    }
    fs::write(out.join("kit.rs"), format!("&[\n{kit}]"))?;
    Ok(())
}

/// Adds a line for the file, or for each one in the folder.
fn pack(root: &Path, name: &str, kit: &mut String) -> Result<()> {
    let path = root.join(name);
    if path.is_file() {
        *kit += &format!("({name:?}, include_str!({path:?})),\n");
        return Ok(());
    }
    let mut children: Vec<_> =
        fs::read_dir(path)?.flatten().flat_map(|entry| entry.file_name().into_string()).collect();
    children.retain(|child| !child.starts_with('.') && !child.ends_with(".wasm"));
    children.sort();
    children.iter().try_for_each(|child| pack(root, &format!("{name}/{child}"), kit))
}

/// The crate in `plugins/tools/info` is named `tool-info`, and so on.
fn packages(root: &Path, folder: &str, prefix: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        if entry.path().join("Cargo.toml").exists() {
            names.push(format!("{prefix}-{}", entry.file_name().to_string_lossy()));
        }
    }
    names.sort();
    Ok(names)
}

/// Leaves `<package>.wasm` in `out` for each package.
fn build(root: &Path, out: &Path, packages: &[String]) -> Result<()> {
    // Where the usual target cannot be installed, `./x` names another toolchain and target.
    let setting = |name: &str| {
        println!("cargo:rerun-if-env-changed={name}");
        env::var(name).ok()
    };
    let target = setting("GEOWARRANT_WASM_TARGET").unwrap_or_else(|| COMPONENT_TARGET.to_owned());
    // Python needs WASI, so only then can the tests use it.
    println!("cargo:rustc-check-cfg=cfg(interpreter)");
    if target == COMPONENT_TARGET {
        println!("cargo:rustc-cfg=interpreter");
    }
    // OUT_DIR is <target>/<profile>/build/<package>/out. Every profile shares one build of the plugins.
    let target_dir = out.ancestors().nth(4).ok_or("OUT_DIR is too shallow")?.join("plugins");

    let mut cargo = Command::new(env::var("CARGO")?);
    cargo
        .current_dir(root)
        .args(["build", "--profile", "plugin", "--target", &target, "--target-dir"])
        .arg(&target_dir);
    cargo.args(packages.iter().flat_map(|package| ["--package", package]));
    cargo.env("CARGO_ENCODED_RUSTFLAGS", "-Ctarget-feature=+simd128").env_remove("RUSTC_WORKSPACE_WRAPPER");
    if let Some(rustc) = setting("GEOWARRANT_WASM_RUSTC") {
        cargo.env("RUSTC", rustc);
    }
    if !cargo.status()?.success() {
        return Err(format!("the plugins did not build for {target}; `./x build` installs that target").into());
    }

    for package in packages {
        let mut wasm =
            fs::read(target_dir.join(&target).join("plugin").join(format!("{}.wasm", package.replace('-', "_"))))?;
        if target != COMPONENT_TARGET {
            wasm = wit_component::ComponentEncoder::default().module(&wasm)?.validate(true).encode()?;
        }
        fs::write(out.join(format!("{package}.wasm")), wasm)?;
    }
    Ok(())
}
