//! Packing the SDK for `geowarrant plugin`, since it is on no registry.
//!
//! Its bindings are packed ready-made: compiling their generator would be half of an author's first build.

use std::fs;
use std::path::Path;

use wit_bindgen_core::wit_parser::Resolve;
use wit_bindgen_core::{Files, WorldGenerator};

use crate::{Result, watch};

const PACKED: &[&str] = &["Cargo.lock", "LICENSE", "wit", "sdk/Cargo.toml", "sdk/src", "sdk/macros", "sdk/templates"];
const GENERATOR_FEATURE: &str = "\"macros\", ";

/// A line for each file.
pub fn list(root: &Path) -> Result<String> {
    PACKED.iter().inspect(|name| watch(&root.join(name))).map(|name| pack(root, name)).collect()
}

fn pack(root: &Path, name: &str) -> Result<String> {
    let path = root.join(name);
    if path.is_dir() {
        let mut children =
            Vec::from_iter(fs::read_dir(path)?.flatten().flat_map(|entry| entry.file_name().into_string()));
        children.retain(|child| !child.starts_with('.') && !child.ends_with(".wasm"));
        children.sort();
        return children.iter().map(|child| pack(root, &format!("{name}/{child}"))).collect();
    }
    let text = match name {
        "sdk/src/bindings.rs" => bindings(&root.join("wit"))?,
        "sdk/Cargo.toml" => fs::read_to_string(path)?.replace(GENERATOR_FEATURE, ""),
        _ => fs::read_to_string(path)?,
    };
    Ok(format!("({name:?}, {text:?}),\n"))
}

/// What the macro in `sdk/src/bindings.rs` expands to.
fn bindings(wit: &Path) -> Result<String> {
    let (mut resolve, mut files) = (Resolve::default(), Files::default());
    let (package, _) = resolve.push_path(wit)?;
    let world = resolve.select_world(&[package], Some("plugin"))?;
    let options = wit_bindgen_rust::Opts { pub_export_macro: true, format: true, ..Default::default() };
    options.build().generate(&mut resolve, world, &mut files)?;
    let (_, code) = files.iter().next().ok_or("no bindings were made")?;
    Ok(String::from_utf8(code.to_vec())?)
}
