//! Finding components and checking them, without compiling or running any.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wasmparser::{Parser, Payload};

use super::manifest::{self, Manifest};
use crate::protocol::{Error, PluginListing, Result};
use crate::store;

const BUNDLED: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/bundled.rs"));

const PACKAGE: &str = "geowarrant:plugin/";
const ALWAYS_GRANTED: &[&str] = &["types", "call"];
const GRANTED_TO_ALL: &[&str] = &["workspace", "crs", "raster", "geometry", "vector", "parallel"];
const GRANTED_TO_BUNDLED: &[&str] = &["justifications", "handles", "catalog"];

pub struct Loaded {
    pub listing: PluginListing,
    pub wasm: Cow<'static, [u8]>,
}

/// The bundled plugins, then every `.wasm` in `folders`.
///
/// One that fails its checks stops the server, since it may be a domain that should be gating calls.
pub fn load(folders: &[PathBuf]) -> Result<Vec<Loaded>> {
    let mut found: Vec<(Option<PathBuf>, Cow<[u8]>)> =
        BUNDLED.iter().map(|wasm| (None, Cow::Borrowed(*wasm))).collect();
    for folder in folders {
        for file in wasm_files(folder)
            .map_err(|cause| Error::io(&format!("list the plugin folder {}", folder.display()), &cause))?
        {
            let wasm = std::fs::read(&file).map_err(|cause| Error::io(&format!("read {}", file.display()), &cause))?;
            found.push((Some(file), wasm.into()));
        }
    }
    let mut taken = HashSet::new();
    let load_one = |(file, wasm): (Option<PathBuf>, Cow<'static, [u8]>)| match check(&wasm, file.is_none(), &mut taken)
    {
        Ok(manifest) => Ok(Loaded { listing: PluginListing { digest: store::sha256(&wasm), manifest }, wasm }),
        Err(reason) => {
            let origin = file.map_or("that is bundled".to_owned(), |file| file.display().to_string());
            Err(Error::new(
                "plugin_failed",
                format!("The plugin {origin} cannot be loaded: {reason}. Mend it, or move it out of the folder."),
            ))
        }
    };
    found.into_iter().map(load_one).collect()
}

fn wasm_files(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut files = folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    files.retain(|file| file.extension().is_some_and(|extension| extension == "wasm"));
    files.sort();
    Ok(files)
}

fn check(wasm: &[u8], bundled: bool, taken: &mut HashSet<(&'static str, String)>) -> Result<Value, String> {
    let outline =
        Outline::read(wasm).map_err(|cause| format!("it is not a WebAssembly component: {}", cause.message()))?;
    let json: Value = serde_json::from_slice(outline.manifest.ok_or("it has no manifest")?)
        .map_err(|cause| format!("its manifest is not JSON: {cause}"))?;
    let manifest = Manifest::parse(&json)?;

    let granted = |capability: &str| {
        GRANTED_TO_ALL.contains(&capability) || (bundled && GRANTED_TO_BUNDLED.contains(&capability))
    };
    if let Some(capability) = manifest.capabilities.iter().find(|capability| !granted(capability)) {
        return Err(format!(
            "it asks for the capability {capability:?}, and may only have {}",
            GRANTED_TO_ALL.join(", ")
        ));
    }
    for import in outline.imports.iter().filter(|import| !import.starts_with("wasi:")) {
        let interface =
            interface_name(import).ok_or_else(|| format!("it imports {import}, which is not part of {PACKAGE}*@1"))?;
        if !ALWAYS_GRANTED.contains(&interface)
            && !manifest.capabilities.iter().any(|capability| capability == interface)
        {
            return Err(format!("it imports {interface} without listing it among its capabilities"));
        }
    }
    for (interface, unused) in [
        ("tool", manifest.tools.is_empty()),
        ("domain", manifest.domains.is_empty()),
        ("resources", manifest.resources.is_empty()),
        ("worker", !manifest.capabilities.iter().any(|capability| capability == "parallel")),
    ] {
        if !unused && !outline.exports.iter().any(|export| interface_name(export) == Some(interface)) {
            return Err(format!("its manifest needs the export {PACKAGE}{interface}@1, which it lacks"));
        }
    }
    if let Some((kind, name)) = manifest.names().find(|(kind, name)| !taken.insert((kind, name.to_string()))) {
        return Err(format!("the {kind} name {name} is taken"));
    }
    Ok(json)
}

fn interface_name(full: &str) -> Option<&str> {
    Some(full.strip_prefix(PACKAGE)?.split_once("@1.")?.0)
}

#[derive(Default)]
struct Outline<'a> {
    manifest: Option<&'a [u8]>,
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
}

impl<'a> Outline<'a> {
    /// The manifest may lie in a nested module. Only the outermost imports and exports face the host.
    fn read(wasm: &'a [u8]) -> wasmparser::Result<Self> {
        let (mut outline, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(wasm) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                Payload::CustomSection(section) if section.name() == manifest::SECTION => {
                    outline.manifest = Some(section.data())
                }
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    for import in imports {
                        outline.imports.push(import?.name.name);
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export?.name.name);
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }
}
