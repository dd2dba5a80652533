//! Third-party components, and the operator's side of a workspace.

use std::path::{Path, PathBuf};
use std::process::Command;

use wasm_encoder::{ComponentSection, CustomSection};

use super::{Server, Space, Value, assert_contains, repository};

/// As the build left it.
pub fn component_file(package: &str) -> PathBuf {
    Path::new(geowarrant_bundle::FOLDER).join(package.replace('-', "_")).with_extension("wasm")
}

pub fn component(package: &str) -> Vec<u8> {
    std::fs::read(component_file(package)).unwrap()
}

/// The guest that returns whatever it is told to, with its manifest changed.
pub fn parrot(change: impl FnOnce(&mut Value)) -> Vec<u8> {
    with_manifest(component("guest-parrot"), "parrot", change)
}

/// For a component that embeds none: the manifest in this guest's folder, changed.
pub fn with_manifest(mut wasm: Vec<u8>, guest: &str, change: impl FnOnce(&mut Value)) -> Vec<u8> {
    let manifest = std::fs::read(repository().join(format!("tests/guests/{guest}/manifest.json"))).unwrap();
    let mut manifest = serde_json::from_slice(&manifest).unwrap();
    change(&mut manifest);
    CustomSection { name: "geowarrant-manifest".into(), data: manifest.to_string().into_bytes().into() }
        .append_to_component(&mut wasm);
    wasm
}

/// With every `from` replaced by a text that is no longer.
pub fn edited(mut wasm: Vec<u8>, from: &str, to: &str) -> Vec<u8> {
    let places: Vec<_> = (0..wasm.len()).filter(|at| wasm[*at..].starts_with(from.as_bytes())).collect();
    assert!(!places.is_empty(), "{from} is not there");
    for at in places {
        wasm[at..at + from.len()].copy_from_slice(format!("{to:width$}", width = from.len()).as_bytes());
    }
    wasm
}

/// Whether a command succeeded, and all that it printed.
pub struct Ran(pub bool, pub String);

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self(output.status.success(), String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned())
    }

    #[track_caller]
    pub fn ok(self) -> String {
        assert!(self.0, "{}", self.1);
        self.1
    }

    #[track_caller]
    pub fn fails(self, hint: &str) -> String {
        assert!(!self.0, "{}", self.1);
        assert_contains(&self.1, hint);
        self.1
    }
}

impl Space {
    /// Puts it in the folder that `serve_plugins` loads, and gives its path.
    pub fn plugin(&self, name: &str, wasm: impl AsRef<[u8]>) -> String {
        let file = self.outside(&format!("{name}.wasm"));
        std::fs::write(&file, wasm).unwrap();
        file.to_str().unwrap().to_owned()
    }

    pub fn config_file(&self) -> PathBuf {
        self.outside("geowarrant/geowarrant.toml")
    }

    pub fn configure(&self, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.outside("geowarrant")).unwrap();
        std::fs::write(self.config_file(), text).unwrap();
    }

    pub fn serve_plugins(&self) -> Server {
        Server::start(self.command().arg("--plugins").arg(self.outside("")))
    }

    pub fn geowarrant(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command().args(arguments))
    }

    /// Likewise, with the folder of plugins.
    pub fn with_plugins(&self, arguments: &[&str]) -> Ran {
        Ran::of(self.command().args(arguments).arg("--plugins").arg(self.outside("")))
    }
}
