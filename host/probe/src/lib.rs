//! For the build scripts of the crates whose programs load GDAL.

/// Empty where the loader looks by itself.
const GDAL_FOLDER: &str = env!("GDAL_FOLDER");

/// Has this package's programs and tests load the GDAL that they were linked with.
pub fn link() {
    println!("cargo::rerun-if-changed=build.rs");
    if GDAL_FOLDER.is_empty() || GDAL_FOLDER.starts_with("/usr/lib") {
        return;
    }
    println!("cargo::rustc-link-arg=-Wl,-rpath,{GDAL_FOLDER}");
    match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        // Room for the path that a package puts in its place.
        Ok("macos") => println!("cargo::rustc-link-arg=-Wl,-headerpad_max_install_names"),
        // RPATH outranks LD_LIBRARY_PATH, where another program's GDAL may lie. RUNPATH would not.
        _ => println!("cargo::rustc-link-arg=-Wl,--disable-new-dtags"),
    }
}
