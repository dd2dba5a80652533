//! What joins the binary to a client and to a shell.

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
    space.geowarrant(&["doctor", "--client", "emacs"]).fails("claude-desktop, claude-code, cursor, vscode");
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
