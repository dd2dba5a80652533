//! `geowarrant doctor`: starts a real host and reports what it found.

use std::path::Path;
use std::process::ExitCode;

use clap::{ArgMatches, Args};
use geowarrant_front::config::Config;
use geowarrant_front::supervisor::Supervisor;
use geowarrant_protocol::{Confinement, Error, Result, bail_argument};

use super::clients::{self, Client};
use super::options::{ServerOptions, Transport};
use super::print;

#[derive(Args)]
pub struct Arguments {
    /// Print the configuration with which this client starts the server, with the other flags given here
    #[arg(long, value_name = "NAME", value_enum, ignore_case = true)]
    pub client: Option<Client>,
    /// Try the [earth_engine] settings with a few small requests that change nothing
    #[arg(long, conflicts_with = "client")]
    pub earth_engine: bool,
}

/// Standard output gets the JSON alone, so that it can be sent to a file.
pub async fn configure(
    supervisor: &Supervisor,
    client: Client,
    options: &ServerOptions,
    given: &ArgMatches,
) -> Result<ExitCode> {
    if options.transport == Transport::Http {
        bail_argument!(
            "--client configures a server that the client starts itself. Leave out --transport; over HTTP, give the client the server's URL."
        );
    }
    // A client shows little of why a server did not start, so it is tried here.
    supervisor.report().await?;
    let program = std::env::current_exe().map_err(Error::internal)?;
    let arguments = clients::serve_arguments(given, &supervisor.settings.workspaces);
    eprintln!("Add this to {}:", client.file());
    print(client.configuration(&program, &arguments));
    Ok(ExitCode::SUCCESS)
}

pub async fn run(supervisor: &Supervisor, config: &Path) -> Result<ExitCode> {
    let line = |label: &str, text: &str| print(format!("{label:<12}{text}"));
    let report = supervisor.report().await?;
    let libraries = &report.libraries;
    line("geowarrant", &libraries.geowarrant);
    line("libraries", &format!("GDAL {}, PROJ {}, GEOS {}", libraries.gdal, libraries.proj, libraries.geos));
    line("formats", &report.drivers.join(", "));
    line("OS sandbox", &sandbox(&report.confinement));

    for folder in &supervisor.settings.workspaces {
        let access = if supervisor.settings.tool_filter.read_only {
            "not written, by --read-only"
        } else if tempfile::tempfile_in(folder).is_ok() {
            "writable"
        } else {
            "read-only: no outputs or justifications can be stored here"
        };
        line("workspace", &format!("{} ({access})", folder.display()));
    }
    line("config", &format!("{}{}", config.display(), if config.exists() { "" } else { " (none yet)" }));
    let openings = &supervisor.settings.network_access;
    let buckets = openings.buckets.iter().map(|name| format!("s3://{name}"));
    let reachable = Vec::from_iter(openings.allowed_hosts.iter().cloned().chain(buckets)).join(", ");
    line("network", if openings.is_closed() { "off; --allow-host or --catalog opens it" } else { &reachable });
    openings.writable.iter().for_each(|place| line("writable", place));
    openings.catalogs.iter().for_each(|(name, place)| line("catalog", &format!("{name} ({place})")));
    openings.geocoder.iter().for_each(|place| line("geocoder", place));
    openings
        .earth_engine
        .iter()
        .for_each(|project| line("project", &format!("{project} (Earth Engine; --earth-engine tries it)")));
    let cache = supervisor.platform.compiler.cache_folder().map(|folder| folder.display().to_string());
    line(
        "code cache",
        &cache.unwrap_or_else(|| {
            "none, so plugins compile at every start; set GEOWARRANT_CACHE_DIR to a folder outside the workspaces"
                .to_owned()
        }),
    );
    let limits = supervisor.settings.limits;
    line(
        "limits",
        &format!(
            "{} s a call, {} MiB a plugin, {} cells, {} bytes an output",
            limits.call_time.as_secs(),
            limits.plugin_memory >> 20,
            limits.cells,
            limits.output_bytes
        ),
    );

    let mut healthy = supervisor.platform.skipped.is_empty();
    for plugin in &supervisor.catalog.plugins {
        let manifest = &plugin.manifest;
        let failure =
            supervisor.platform.compiler.code(&plugin.digest).err().map(|error| format!(" FAILS TO COMPILE: {error}"));
        healthy &= failure.is_none();
        line(
            "plugin",
            &format!(
                "{} {} ({}): {}{}",
                manifest.name,
                manifest.version,
                &plugin.digest[..12],
                manifest.offered().join(", "),
                failure.unwrap_or_default()
            ),
        );
    }
    supervisor.platform.skipped.iter().for_each(|reason| line("SKIPPED", reason));
    if let Err(fault) = Config::read(config).and_then(|config| config.with_folders_checked(&[])) {
        line("TENANTS", &fault.message);
        healthy = false;
    }
    Ok(if healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn sandbox(confinement: &Confinement) -> String {
    let state = |on| if on { "on" } else { "OFF" };
    let [files, sockets] = geowarrant_workspace::confinement::MECHANISMS;
    let mut text =
        format!("{files} (files) {}, {sockets} (sockets) {}", state(confinement.files), state(confinement.sockets));
    if !confinement.shortfalls.is_empty() {
        text += &format!(
            ": {}. The plugin sandbox and GDAL's confined file system still apply, but they are weaker: a crafted NetCDF-4 file, or a bug in a driver, can reach outside the workspace.",
            confinement.shortfalls.join("; ")
        );
    }
    text
}
