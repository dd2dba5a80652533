//! Copies Leaflet from the folder that `GEOWARRANT_LEAFLET` names. Without it the copies are empty, and pages use a CDN.

use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-env-changed=GEOWARRANT_LEAFLET");
    let (out, source) = (PathBuf::from(env::var("OUT_DIR")?), env::var_os("GEOWARRANT_LEAFLET").map(PathBuf::from));
    for (name, place) in [("leaflet.js", "dist"), ("leaflet.css", "dist"), ("LICENSE", "")] {
        let content = source.as_ref().map(|package| fs::read(package.join(place).join(name))).transpose()?;
        fs::write(out.join(name), content.unwrap_or_default())?;
    }
    Ok(())
}
