//! `geowarrant grids`: the datum and geoid grids that PROJ needs for its most accurate transformations.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use geowarrant_geo::crs::grid_extent;
use geowarrant_protocol::{Error, Result, bail, err};

use crate::print;

const CDN: &str = "https://cdn.proj.org";

#[derive(Subcommand)]
pub enum Command {
    /// Install grids for every server of this user
    Add {
        /// A file, or a name on PROJ's CDN such as us_noaa_g2018u0.tif. PROJ_NETWORK_ENDPOINT names a mirror
        #[arg(required = true, value_name = "FILE|NAME")]
        grids: Vec<String>,
    },
    /// List the installed grids, with the longitudes and latitudes that they cover
    List,
}

pub async fn run(command: Command) -> Result<()> {
    let no_home =
        || Error::invalid_argument("There is no home folder to keep grids in. Set PROJ_USER_WRITABLE_DIRECTORY.");
    let folder = geowarrant_geo::grid_folder().ok_or_else(no_home)?;
    match command {
        Command::Add { grids } => {
            for grid in grids {
                print(format!("Installed {}", describe(&add(&grid, &folder).await?).unwrap_or_default()));
            }
            print("Restart a running server to use it.");
        }
        Command::List => {
            let mut files: Vec<_> =
                folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
            files.sort();
            let lines: Vec<_> = files.iter().filter_map(|file| describe(file)).collect();
            print(if lines.is_empty() {
                format!("No grid is installed in {}.", folder.display())
            } else {
                lines.join("\n")
            });
        }
    }
    Ok(())
}

/// None unless PROJ reads it as a grid.
fn describe(file: &Path) -> Option<String> {
    let [west, south, east, north] = grid_extent(file.to_str()?)?;
    Some(format!("{} ({west:.2} to {east:.2} E, {south:.2} to {north:.2} N)", file.display()))
}

/// PROJ finds a grid by its name, so that is kept.
async fn add(grid: &str, folder: &Path) -> Result<PathBuf> {
    let (given, failed) =
        (Path::new(grid), |cause| Error::io(&format!("install {grid} in {}", folder.display()), &cause));
    let is_name = grid.contains('.') && grid.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    let name = given.file_name().filter(|_| given.is_file() || is_name);
    let name = name.ok_or_else(|| {
        err!("not_found", "{grid} is no file, and no name of a grid. Give one such as us_noaa_g2018u0.tif.")
    })?;
    std::fs::create_dir_all(folder).map_err(failed)?;
    let staging = tempfile::tempdir_in(folder).map_err(failed)?;
    let draft = staging.path().join(name);
    if given.is_file() {
        std::fs::copy(given, &draft).map_err(failed)?;
    } else {
        let endpoint =
            std::env::var("PROJ_NETWORK_ENDPOINT").ok().filter(|url| !url.is_empty()).unwrap_or(CDN.to_owned());
        let url = format!("{}/{grid}", endpoint.trim_end_matches('/'));
        geowarrant_front::download(&url, &draft).await.map_err(|error| Error {
            message: format!("{} Check the name, or fetch the grid elsewhere and give its file.", error.message),
            ..error
        })?;
    }
    if describe(&draft).is_none() {
        bail!(
            "unsupported_format",
            "{grid} is no grid that PROJ reads. Give a Geodetic TIFF grid, or a .gsb or .gtx file."
        );
    }
    std::fs::rename(&draft, folder.join(name)).map_err(failed)?;
    Ok(folder.join(name))
}
