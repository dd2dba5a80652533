//! Writes the two lists that the library includes.

mod components;
mod sdk;

use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("components.rs"), format!("&[\n{}]", components::list(&root, &out)?))?;
    fs::write(out.join("sdk.rs"), format!("&[\n{}]", sdk::list(&root)?))?;
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
