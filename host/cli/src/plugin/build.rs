//! `plugin build`: from a folder to one checked file.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::Args;
use geowarrant_front::config;
use geowarrant_front::plugins::{Component, attach_manifest};
use geowarrant_protocol::{Error, Result, bail_argument, err};
use serde_json::Value;

use super::{scaffold, unfit};
use crate::BUILTINS;

const TARGET: &str = "wasm32-wasip2";
const PROFILE: &[&str] = &["inherits='release'", "panic='abort'", "strip=true"];
const FOR_THE_COMPONENT: &[&str] = &["lto=true", "codegen-units=1"];
/// In the same profile, so that the macros are compiled once for both steps.
const FOR_THE_MANIFEST: &[&str] = &["opt-level=0", "lto=false"];

#[derive(Args)]
pub struct Project {
    /// The plugin's folder
    #[arg(value_name = "DIR", default_value = ".")]
    pub folder: PathBuf,
    /// Take this component from another toolchain in place of running cargo, and give it DIR/manifest.json
    #[arg(long, value_name = "FILE")]
    component: Option<PathBuf>,
}

impl Project {
    /// The file that it leaves, and what is in it.
    pub fn build(&self) -> Result<(PathBuf, Component)> {
        let built = self.component.clone().map_or_else(|| self.compile(), Ok)?;
        let mut wasm =
            std::fs::read(&built).map_err(|cause| Error::io(&format!("read {}", built.display()), &cause))?;
        let file = self.folder.join("manifest.json");
        let manifest = || {
            let text = std::fs::read_to_string(&file)
                .map_err(|cause| format!("{} cannot be read ({cause})", file.display()))?;
            Ok(text.trim_start_matches('\u{feff}').into())
        };
        let component = attach_manifest(&mut wasm, manifest).and_then(|()| Component::vetted(wasm, &BUILTINS));
        let component = component.map_err(|reason| unfit(&built, &reason))?;
        let file = self.folder.join(format!("{}.wasm", component.manifest.name));
        if self.component.as_ref().is_some_and(|given| given.canonicalize().ok() == file.canonicalize().ok()) {
            bail_argument!("The plugin would replace {}. Give the component another name.", file.display());
        }
        config::replace(&file, &component.wasm)?;
        Ok((file, component))
    }

    /// The structs describe themselves natively, in a test, and the component then embeds what that wrote.
    fn compile(&self) -> Result<PathBuf> {
        let crate_manifest = std::fs::read_to_string(self.folder.join("Cargo.toml")).map_err(|_| {
            let remedy = "Make a plugin with `geowarrant plugin new`, or pass --component for another language.";
            err!("not_found", "{} has no Cargo.toml. {remedy}", self.folder.display())
        })?;
        if crate_manifest.contains(&format!("{}/sdk", scaffold::SDK_FOLDER)) {
            scaffold::write_sdk(&self.folder)?;
        }
        self.require_target()?;

        run(self.cargo("test", FOR_THE_MANIFEST).arg("manifest_is_current").env("GEOWARRANT_BLESS", "1"))?;
        let mut cargo = self.cargo("build", FOR_THE_COMPONENT);
        cargo.args(["--target", TARGET, "--message-format=json-render-diagnostics", "--config"]);
        cargo.arg(format!("target.{TARGET}.rustflags=['-Ctarget-feature=+simd128']"));
        let messages = run(&mut cargo)?;
        let files = messages
            .lines()
            .filter_map(|line| serde_json::from_str::<Value>(line).ok()?["filenames"].as_array().cloned());
        let mut files = files.flatten().filter_map(|file| file.as_str().map(PathBuf::from));
        files.rfind(|file| file.extension().is_some_and(|extension| extension == "wasm")).ok_or_else(|| {
            Error::new(
                "build_failed",
                "Cargo made no component. Put crate-type = [\"cdylib\"] under [lib] in Cargo.toml.",
            )
        })
    }

    fn require_target(&self) -> Result<()> {
        let mut rustc = Command::new("rustc");
        let libraries = run(rustc.current_dir(&self.folder).args(["--print", "target-libdir", "--target", TARGET]))?;
        if Path::new(libraries.trim()).exists() {
            return Ok(());
        }
        Err(err!("build_failed", "Rust lacks the target {TARGET}. Add it with `rustup target add {TARGET}`."))
    }

    fn cargo(&self, action: &str, settings: &[&str]) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.current_dir(&self.folder).args([action, "--lib", "--profile", "plugin"]);
        for setting in PROFILE.iter().chain(settings) {
            cargo.arg("--config").arg(format!("profile.plugin.{setting}"));
        }
        cargo
    }
}

/// Gives its standard output. Its progress and errors go straight to the terminal.
fn run(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.stderr(Stdio::inherit()).output().map_err(|cause| {
        err!("build_failed", "{program} did not start ({cause}). Install Rust from https://rustup.rs.")
    })?;
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    if output.status.success() {
        return Ok(printed);
    }
    printed.lines().filter(|line| !line.starts_with('{')).for_each(|line| eprintln!("{line}"));
    Err(err!("build_failed", "{program} failed. Mend what it reports above."))
}
