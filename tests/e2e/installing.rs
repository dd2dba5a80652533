//! What joins the binary to its libraries, to a client and to a shell.

use std::process::Command;

use crate::support::*;

#[test]
fn each_clients_configuration_starts_the_same_server_from_another_folder() {
    let space = Space::new();
    space.configure("version = 1\n");
    let clients = [
        ("claude-desktop", "mcpServers"),
        ("claude-code", "mcpServers"),
        ("Cursor", "mcpServers"),
        ("vscode", "servers"),
    ];
    for (client, key) in clients {
        let flags = ["doctor", "--client", client, "--toolsets", "raster,view", "--read-only"];
        let mut doctor = space.command();
        doctor.args(flags).env("GEOWARRANT_CONFIG", "../outside/geowarrant/geowarrant.toml");
        let entry = serde_json::from_str::<Value>(&succeed(&mut doctor)).unwrap()[key]["geowarrant"].take();
        let arguments = Vec::from_iter(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
        assert!(arguments.contains(&"--config") && !arguments.contains(&"--timeout"), "{arguments:?}");

        let mut command = Command::new(entry["command"].as_str().unwrap());
        let mut server =
            Server::start(command.args(arguments).current_dir("/").env("GEOWARRANT_CACHE_DIR", Space::code_cache()));
        assert_eq!(server.call("raster_info", &json!({"uri": "dem.tif"})).ok()["width"], 160);
        server.call("vector_info", &json!({"uri": "sites.geojson"})).fails("unknown_tool");
        server.call("raster_reproject", &warp("dem.tif", "EPSG:32632", "cubic")).fails("unknown_tool");
    }
}

#[test]
fn no_configuration_is_printed_that_could_not_work() {
    let space = Space::new();
    space
        .geowarrant(&["doctor", "--client", "emacs"])
        .fails("claude-desktop, claude-code, codex, cursor, gemini-cli, vscode");
    space.geowarrant(&["doctor", "--client", "cursor", "--workspace", "missing"]).fails("not a folder");
    space.geowarrant(&["doctor", "--client", "cursor", "--transport", "http"]).fails("URL");
}

#[test]
fn bash_completes_commands_flags_and_tools() {
    let space = Space::new();
    space.write("script", succeed(space.command().current_dir("/").args(["completions", "bash"])));
    for (line, expected) in [
        ("doc", "doctor"),
        ("doctor --client claude-c", "claude-code"),
        ("call zon", "zonal_stats"),
        ("serve --read", "--read-only"),
    ] {
        let complete = "source ./script; COMP_WORDS=(geowarrant $0); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
            _geowarrant geowarrant \"${COMP_WORDS[COMP_CWORD]}\" \"${COMP_WORDS[COMP_CWORD - 1]}\"; echo \"${COMPREPLY[@]}\"";
        assert_eq!(
            succeed(Command::new("bash").args(["-c", complete, line]).current_dir(space.path(""))).trim(),
            expected
        );
    }
}

/// GDAL keeps these in libraries of their own, which it loads on first use.
fn converts_through_the_plugin_drivers(space: &Space, server: &mut Server) {
    for (driver, file) in [
        ("netCDF", "a.nc"),
        ("HDF4Image", "a.hdf"),
        ("GRIB", "a.grb2"),
        ("JP2OpenJPEG -co REVERSIBLE=YES -co QUALITY=100", "a.jp2"),
    ] {
        space.run(&format!("gdal_translate -q -ot Int16 -scale 0 9000 7 7 -a_nodata none -of {driver} dem.tif {file}"));
        let info = server.call("raster_info", &json!({"uri": file})).ok();
        assert_eq!((&info["driver"], &info["width"]), (&json!(driver.split(' ').next()), &json!(160)));
        assert_near(&server.stats(file)["mean"], 7.0, 1e-9);
    }
    server.call("vector_convert", &io("sites.geojson", "a.parquet", json!({}))).ok();
    assert_eq!(server.rows(json!({"uri": "a.parquet"})), server.rows(json!({"uri": "sites.geojson"})));
    // Xerces reads it, with ICU's tables. In Shift JIS, 93 8C 8B 9E is Tokyo.
    let gml = r#"<?xml version="1.0" encoding="Shift_JIS"?><FeatureCollection xmlns:gml="http://www.opengis.net/gml">
        <gml:featureMember><town><name>|</name></town></gml:featureMember></FeatureCollection>"#;
    space.write("a.gml", Vec::from_iter(gml.split('|').map(str::as_bytes)).join(&b"\x93\x8c\x8b\x9e"[..]));
    assert_eq!(server.rows(json!({"uri": "a.gml"}))[0]["name"], "東京");
    // On UTM's central meridian, at the equator.
    let moved = json!({"crs": "EPSG:4326", "dst_crs": "EPSG:32632", "points": [[9, 0]]});
    assert_near(&server.call("crs_info", &moved).ok()["points"][0], [500_000.0, 0.0], 1e-6);
}

#[test]
fn another_programs_gdal_in_the_environment_is_not_used() {
    let space = Space::new();
    let mut command = space.command();
    for (variable, file) in [
        ("PROJ_DATA", "proj.db"),
        ("GDAL_DATA", "gml_registry.xml"),
        ("GDAL_DRIVER_PATH", "gdal_netCDF.so"),
        ("LD_LIBRARY_PATH", "libgeos_c.so.1"),
    ] {
        std::fs::write(space.outside(file), "of another version").unwrap();
        command.env(variable, space.outside(""));
    }
    converts_through_the_plugin_drivers(&space, &mut Server::start(&mut command));
}

#[test]
fn a_packages_files_work_wherever_they_are_unpacked() {
    let space = Space::new();
    let script =
        "import conda, layout, pathlib, sys\nlayout.with_gdal(*map(pathlib.Path, sys.argv[1:]))\nconda.leave()";
    let mut lay_out = python();
    lay_out.args(["-c", script, env!("CARGO_BIN_EXE_geowarrant")]).args([space.outside("made"), space.outside("work")]);
    succeed(lay_out.current_dir(repository().join("packaging")));
    std::fs::remove_dir_all(space.outside("work")).unwrap();
    std::fs::rename(space.outside("made"), space.outside("my programs")).unwrap();

    let program = space.outside("my programs/bin/geowarrant");
    let loaded = succeed(Command::new("ldd").arg(&program).env_clear());
    let system = Vec::from_iter(loaded.lines().filter(|line| line.contains("=>") && !line.contains("my programs")));
    let glibc = ["libc.", "libdl.", "libm.", "libpthread.", "libresolv.", "librt.", "libutil."];
    assert!(system.iter().all(|line| glibc.iter().any(|name| line.trim().starts_with(name))), "{system:?}");

    let mut command = Command::new(program);
    command.env_clear().env("GEOWARRANT_CACHE_DIR", Space::code_cache()).current_dir(space.path(""));
    converts_through_the_plugin_drivers(&space, &mut Server::start(command.args(["--config", "/dev/null"])));

    let licences = space.outside("my programs/share/doc/geowarrant/THIRD-PARTY-LICENSES");
    let licences = std::fs::read_to_string(licences).unwrap();
    for work in ["libgdal-core", "geos", "proj", "libnetcdf", "Leaflet", "wasmtime", "monty"] {
        assert_contains(&licences, &format!("\n{work}  "));
    }
    assert_contains(&licences, "GNU LESSER GENERAL PUBLIC LICENSE");
}

#[test]
fn the_packages_descriptions_have_this_version() {
    let project = std::fs::read_to_string(repository().join("pyproject.toml")).unwrap();
    assert_contains(&project, concat!("\nversion = \"", env!("CARGO_PKG_VERSION"), "\"\n"));
    let entry: Value = serde_json::from_slice(&std::fs::read(repository().join("server.json")).unwrap()).unwrap();
    assert_eq!([&entry["version"], &entry["packages"][0]["version"]], [env!("CARGO_PKG_VERSION"); 2]);
}
