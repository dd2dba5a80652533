//! One component, read and checked without running it.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::path::Path;

use geowarrant_protocol::clip;
use geowarrant_protocol::plugins::manifest::{self, Manifest};
use geowarrant_workspace::store;
use wasm_encoder::ComponentSection;
use wasmparser::{Chunk, Parser, Payload, Validator, WasmFeatures};

use super::{Builtins, subset};

const PACKAGE: &str = "geowarrant:plugin/";
/// The major and minor version of the WIT package that this host implements.
const WIT_VERSION: (u32, u32) = (1, 1);
const ALWAYS_GRANTED: &[&str] = &["types", "call"];
const MAX_FILE_BYTES: u64 = 128 << 20;
const MAX_MANIFEST_BYTES: usize = 256 << 10;

pub struct Component {
    pub wasm: Cow<'static, [u8]>,
    pub digest: String,
    pub manifest: Manifest,
    /// The capabilities that it imports.
    pub imports: BTreeSet<String>,
    /// The newest version of our WIT package that it names.
    pub wit_version: String,
}

impl Component {
    /// A third party's, which gets every check. The error completes "It cannot be loaded: ...".
    pub fn open(file: &Path, builtins: &Builtins) -> Result<Self, String> {
        let unreadable = |cause| format!("it cannot be read ({cause})");
        let found = file.metadata().map_err(unreadable)?;
        if found.is_dir() {
            return Err("it is a folder; name the .wasm file that `geowarrant plugin build` leaves in it".to_owned());
        } else if !found.is_file() || found.len() > MAX_FILE_BYTES {
            return Err(format!("it is not an ordinary file of at most {} MiB", MAX_FILE_BYTES >> 20));
        }
        Self::vetted(std::fs::read(file).map_err(unreadable)?, builtins)
    }

    pub fn vetted(wasm: Vec<u8>, builtins: &Builtins) -> Result<Self, String> {
        let component = Self::read(wasm.into())?;
        let features = WasmFeatures::default().difference(WasmFeatures::THREADS);
        Validator::new_with_features(features).validate_all(&component.wasm).map_err(malformed)?;
        // A component's sections up to its last import are a component too, and hold no code to compile.
        (builtins.check_imports)(&component.wasm[..Outline::read(&component.wasm)?.imports_end])
            .map_err(|cause| format!("its imports do not fit this host: {}", clip(&format!("{cause:#}"), 400)))?;
        subset::check(&component.manifest)?;
        Ok(component)
    }

    pub fn read(wasm: Cow<'static, [u8]>) -> Result<Self, String> {
        Self::with_digest(store::sha256(&wasm), wasm)
    }

    /// The build works out a bundled plugin's, so that start-up does not read all of its code.
    pub fn with_digest(digest: String, wasm: Cow<'static, [u8]>) -> Result<Self, String> {
        let outline = Outline::read(&wasm)?;
        let text = match outline.manifests[..] {
            [] => return Err("it has no manifest; `geowarrant plugin build` adds one".to_owned()),
            [text] if text.len() <= MAX_MANIFEST_BYTES => text,
            _ => return Err(format!("it must have one manifest, of at most {} KiB", MAX_MANIFEST_BYTES >> 10)),
        };
        let manifest = Manifest::parse(text)?;
        let wit_version = outline.wit_version()?;

        let mut imports = BTreeSet::new();
        for import in outline.imports.iter().filter(|import| !import.starts_with("wasi:")) {
            let foreign = || format!("it imports {:?}, which is not part of geowarrant's WIT", clip(import, 100));
            let (interface, _) = split(import).ok_or_else(foreign)?;
            if ALWAYS_GRANTED.contains(&interface) {
                continue;
            } else if !manifest.capabilities.iter().any(|capability| capability == interface) {
                return Err(format!("it imports {interface:?} without listing it among its manifest's capabilities"));
            }
            imports.insert(interface.to_owned());
        }
        for (interface, is_unused) in [
            ("tool", manifest.tools.is_empty()),
            ("domain", manifest.domains.is_empty()),
            ("resources", manifest.resources.is_empty()),
            ("worker", !imports.contains("parallel")),
        ] {
            if !is_unused && !outline.exports.iter().filter_map(|name| split(name)).any(|(own, _)| own == interface) {
                return Err(format!("its manifest needs the export {PACKAGE}{interface}, which it lacks"));
            }
        }
        Ok(Self { digest, wasm, manifest, imports, wit_version })
    }
}

/// For a component from a toolchain that knows nothing of manifests. One that has its own is left as it is.
pub fn attach_manifest(wasm: &mut Vec<u8>, manifest: impl FnOnce() -> Result<Vec<u8>, String>) -> Result<(), String> {
    if Outline::read(wasm)?.manifests.is_empty() {
        wasm_encoder::CustomSection { name: manifest::SECTION.into(), data: manifest()?.into() }
            .append_to_component(wasm);
    }
    Ok(())
}

fn malformed(cause: wasmparser::BinaryReaderError) -> String {
    format!(
        "it is not a sound WebAssembly component ({})",
        clip(cause.message().lines().next().unwrap_or_default(), 200)
    )
}

/// The interface and the version, of a name in our package.
fn split(name: &str) -> Option<(&str, &str)> {
    name.strip_prefix(PACKAGE)?.split_once('@')
}

#[derive(Default)]
struct Outline<'a> {
    manifests: Vec<&'a [u8]>,
    imports: Vec<&'a str>,
    exports: Vec<&'a str>,
    imports_end: usize,
}

impl<'a> Outline<'a> {
    /// The manifest may lie in a nested module. Only the outermost imports and exports face the host.
    fn read(wasm: &'a [u8]) -> Result<Self, String> {
        if !Parser::is_component(wasm) {
            let remedy =
                if Parser::is_core_wasm(wasm) { " but a plain module; build it for wasm32-wasip2" } else { "" };
            return Err(format!("it is not a WebAssembly component{remedy}"));
        }
        let (mut outline, mut depth) = (Self::default(), 0);
        // A parser for each level of nesting, so that function bodies can be passed over unread.
        let (mut parsers, mut rest) = (vec![Parser::new(0)], wasm);
        while let Some(parser) = parsers.last_mut() {
            let Chunk::Parsed { consumed, payload } = parser.parse(rest, true).map_err(malformed)? else {
                return Err("it ends too early".to_owned());
            };
            rest = &rest[consumed..];
            match payload {
                Payload::CodeSectionStart { size, .. } => {
                    parser.skip_section();
                    rest = rest
                        .get(size as usize..)
                        .ok_or("it is not a sound WebAssembly component (it ends too early)")?;
                }
                Payload::ModuleSection { parser, .. } | Payload::ComponentSection { parser, .. } => {
                    parsers.push(parser)
                }
                Payload::Version { range, .. } => {
                    depth += 1;
                    outline.imports_end = if depth == 1 { range.end } else { outline.imports_end };
                }
                Payload::End(_) => {
                    depth -= 1;
                    parsers.pop();
                }
                Payload::CustomSection(section) if section.name() == manifest::SECTION => {
                    outline.manifests.push(section.data())
                }
                Payload::ComponentImportSection(imports) if depth == 1 => {
                    outline.imports_end = imports.range().end;
                    for import in imports {
                        outline.imports.push(import.map_err(malformed)?.name.name);
                    }
                }
                Payload::ComponentExportSection(exports) if depth == 1 => {
                    for export in exports {
                        outline.exports.push(export.map_err(malformed)?.name.name);
                    }
                }
                _ => {}
            }
        }
        Ok(outline)
    }

    fn wit_version(&self) -> Result<String, String> {
        let numbers = |version: &str| version.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u32>>>();
        let (major, minor) = WIT_VERSION;
        let mut newest = vec![major, 0, 0];
        for (_, version) in self.imports.iter().chain(&self.exports).filter_map(|name| split(name)) {
            match numbers(version) {
                Some(own) if own.len() == 3 && own[0] == major && own[1] <= minor => newest = newest.max(own),
                _ => {
                    return Err(format!(
                        "it was built for WIT {:?}, and this geowarrant has {major}.{minor}; upgrade geowarrant, or build it with this one",
                        clip(version, 20)
                    ));
                }
            }
        }
        Ok(newest.iter().map(u32::to_string).collect::<Vec<_>>().join("."))
    }
}
