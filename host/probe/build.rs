//! Stops a build that lacks what it needs. Many crates wait for this one, so cargo runs it before GDAL's bindings.

use std::path::Path;
use std::process::{Command, exit};

const WANTED: &str = include_str!("../../packaging/gdal/wanted.txt");

fn main() {
    println!("cargo::rerun-if-changed=../../packaging/gdal");
    let gdal = pkg_config::Config::new().range_version("3.12".."3.13").cargo_metadata(false).probe("gdal");
    let Ok(gdal) = gdal else { stop(&lack_of_gdal()) };
    if pkg_config::Config::new().cargo_metadata(false).probe("libisal").is_err() {
        stop(
            "geowarrant needs ISA-L beside GDAL, and pkg-config finds none. It is `isa-l` on conda-forge and Homebrew, and `libisal-dev` on Debian.",
        );
    }
    let folder = gdal.link_paths.first().map(|folder| folder.display().to_string());
    println!("cargo::rustc-env=GDAL_FOLDER={}", folder.unwrap_or_default());

    let rustc = std::env::var_os("RUSTC").unwrap_or_else(|| "rustc".into());
    let printed = Command::new(rustc).args(["--print", "target-libdir", "--target", "wasm32-wasip2"]).output();
    if !printed.is_ok_and(|printed| Path::new(String::from_utf8_lossy(&printed.stdout).trim()).exists()) {
        stop(
            "geowarrant's plugins need Rust's target for WebAssembly. Add it with:\n    rustup target add wasm32-wasip2",
        );
    }
}

fn lack_of_gdal() -> String {
    let specs = WANTED.lines().filter(|line| !line.starts_with('#')).map(|spec| format!(" '{spec}'"));
    let found = pkg_config::Config::new().cargo_metadata(false).probe("gdal").map(|other| other.version);
    format!(
        "geowarrant needs GDAL 3.12, and pkg-config finds {}.
In a checkout, `./x setup` gets it. `uv tool install git+URL` brings its own. For `cargo install`, run these and try again:
    micromamba create --yes --prefix ~/gdal --channel conda-forge{}
    export PKG_CONFIG=~/gdal/bin/pkg-config PKG_CONFIG_PATH=~/gdal/lib/pkgconfig",
        found.unwrap_or_else(|_| "none".to_owned()),
        String::from_iter(specs),
    )
}

fn stop(message: &str) -> ! {
    message.lines().for_each(|line| println!("cargo::error={line}"));
    exit(0)
}
