//! What must not get out, and who must not get in, with no option set.

use std::io::{Read, Write};
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;

use crate::support::*;

const SECRET: &str = "123-45-6789";

fn holds(space: &Space, name: &str, text: &str) -> bool {
    String::from_utf8_lossy(&space.read(name)).contains(text)
}

fn write_people(space: &Space) {
    let person =
        |x: u32, ssn: &str| (format!("POINT({x} 45)"), json!({"name": format!("p{x}"), "age": 30 + x, "ssn": ssn}));
    space.write("people.geojson", layer_of(4326, &[person(1, SECRET), person(2, "other")]));
}

#[test]
fn no_route_reads_a_hidden_file() {
    let space = Space::new();
    space.write(".aws/credentials", format!("key,value\nsecret,{SECRET}\n"));
    space.write(".keys.csv", format!("key,value\nsecret,{SECRET}\n"));
    space.write(".private/dem.tif", space.read("dem.tif"));
    symlink(".keys.csv", space.path("link.csv")).unwrap();
    space.run("gdalbuildvrt -q view.vrt .private/dem.tif");
    let mut server = space.serve();
    for (tool, call) in [
        ("workspace_manage", json!({"action": "copy", "uri": ".aws/credentials", "output": "c.txt"})),
        ("workspace_manage", json!({"action": "move", "uri": ".keys.csv", "output": "keys.csv"})),
        ("vector_query", json!({"uri": ".keys.csv"})),
        ("vector_query", json!({"uri": "link.csv"})),
        ("vector_sql", json!({"inputs": {"t": {"uri": "./.aws/../.keys.csv"}}, "sql": "SELECT * FROM t"})),
        ("raster_stats", json!({"uri": ".private/dem.tif"})),
        ("stac_search", json!({"catalog_url": ".aws/credentials"})),
    ] {
        server.call(tool, &call).fails("protected_path");
    }
    server.call("raster_stats", &json!({"uri": "view.vrt"})).fails("outside_workspace");
    server.try_read("metadata://.private%2Fdem.tif/raster").unwrap_err();
    assert!(!server.call("workspace_list", &json!({"include_hidden": true})).text().contains(".private"));
}

#[test]
fn the_home_folder_is_a_workspace_only_when_it_is_named() {
    let space = Space::new();
    let at_home = |flags: &[&str]| {
        Ran::of(space.command().env("HOME", space.path("")).args(["call", "raster_info", "uri=dem.tif"]).args(flags))
    };
    at_home(&[]).fails("--workspace");
    at_home(&["--workspace", "."]).ok();
}

#[test]
fn a_querys_values_do_not_travel_and_notes_can_be_switched_off() {
    let space = Space::new();
    write_people(&space);
    let mut server = space.serve();
    let filtered = json!({"where": format!("ssn <> '{SECRET}'")});
    let selected = json!({"inputs": {"t": {"uri": "people.geojson"}}, "sql": "SELECT * FROM t WHERE ssn <> :gone", "params": {"gone": SECRET}, "output": "b.geojson"});
    server.justified("vector_query", &io("people.geojson", "a.gpkg", filtered)).ok();
    server.justified("vector_sql", &selected).ok();
    server.justified("vector_convert", &io("a.gpkg", "later.geojson", json!({}))).ok();
    server.provenance("methods", json!({"uri": "later.geojson", "output": "methods.md"})).ok();
    for name in ["a.gpkg", "b.geojson", "later.geojson", "methods.md"] {
        assert!(holds(&space, name, "vector_") && !holds(&space, name, SECRET), "{name}");
    }
    let mut quiet = space.serve_with(&["--no-notes"]);
    for (tool, uri, output) in [
        ("vector_convert", "people.geojson", "c.gpkg"),
        ("vector_convert", "a.gpkg", "c.geojson"),
        ("raster_convert", "dem.tif", "c.tif"),
    ] {
        quiet.justified(tool, &io(uri, output, json!({}))).ok();
        assert!(!holds(&space, output, tool) && !holds(&space, output, "vector_query"), "{output}");
        assert_contains(&quiet.provenance("lineage", json!({"uri": output})).ok().to_string(), tool);
    }
}

#[test]
fn a_map_page_carries_only_the_fields_that_it_draws_or_is_given() {
    let space = Space::new();
    write_people(&space);
    let mut server = space.serve();
    for (more, expected) in
        [(json!({}), json!([])), (json!({"field": "age", "fields": ["name"]}), json!(["age", "name"]))]
    {
        server.call("map", &with(&more, json!({"action": "add", "uri": "people.geojson", "name": "people"}))).ok();
        assert_eq!(server.call("map", &json!({"action": "view"})).ok()["fields"], json!({"people": expected}));
        let unpacked = "import base64, re, sys, zlib\nfor text in re.findall(r'[A-Za-z0-9+/=]{200,}', open('maps/main.html').read()):\n  for bits in (47, -15):\n    try: print(zlib.decompress(base64.b64decode(text), bits))\n    except Exception: pass";
        let content = succeed(space.python().args(["-c", unpacked]));
        assert!(
            content.contains("people")
                && !content.contains(SECRET)
                && content.contains("p2") == (expected != json!([]))
        );
    }
}

#[test]
fn a_damaged_or_missing_domain_stops_the_start() {
    let space = Space::new();
    space.geowarrant(&["plugin", "install", &space.plugin("unruly", component("guest-unruly"))]).ok();
    let installed = space.outside("geowarrant/plugins/unruly.wasm");
    std::fs::write(&installed, "lost").unwrap();
    space.geowarrant(&["serve"]).fails("without the domain house_rule");
    std::fs::remove_file(&installed).unwrap();
    space.geowarrant(&["call", "raster_stats", "uri=dem.tif"]).fails("without the domain house_rule");
    space.geowarrant(&["plugin", "remove", "unruly"]).ok();
    space.geowarrant(&["tools"]).ok();
}

#[test]
fn hdf5_cannot_lead_outside_with_or_without_the_os_sandbox() {
    let space = Space::new();
    let craft = "
import h5py, numpy as np, os
outside = os.path.abspath('../outside')
np.full((4, 4), 42, 'u1').tofile(f'{outside}/raw')
with h5py.File(f'{outside}/secret.h5', 'w') as f: f['v'] = np.full((4, 4), 42, 'u1')
with h5py.File('stored.nc', 'w') as f: f.create_dataset('v', (4, 4), 'u1', external=[(f'{outside}/raw', 0, 16)])
with h5py.File('linked.nc', 'w') as f: f['v'] = h5py.ExternalLink(f'{outside}/secret.h5', 'v')
with h5py.File('virtual.h5', 'w', userblock_size=512) as f:
    layout = h5py.VirtualLayout((4, 4), 'u1')
    layout[:] = h5py.VirtualSource(f'{outside}/secret.h5', 'v', (4, 4))
    f.create_group('deep').create_virtual_dataset('v', layout)
with h5py.File('plain.nc', 'w') as f: f['v'] = np.full((4, 4), 7, 'u1')";
    succeed(space.python().args(["-c", craft]));
    for flags in [&[][..], &["--no-os-sandbox"]] {
        let mut server = space.serve_with(flags);
        for uri in ["stored.nc", "linked.nc", "virtual.h5"] {
            assert_contains(
                server.call("raster_stats", &json!({"uri": uri})).fails("outside_workspace"),
                "in other files",
            );
        }
        assert_eq!(server.stats("plain.nc")["mean"], 7.0);
    }
}

#[test]
fn over_http_another_user_needs_the_token() {
    let space = Space::new();
    let site = space.serve_http(&[]);
    let token = site.logged("listening")[0]["token"].as_str().unwrap().to_owned();
    assert_eq!((site.caller("").status() == 200, site.caller(&token).status()), (cfg!(target_os = "linux"), 200));
    // Only root can act as another user.
    if succeed(std::process::Command::new("id").arg("-u")).trim() != "0" {
        return;
    }
    let address = site.base.trim_start_matches("http://");
    let status = |token: &str| {
        let request = format!("GET /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\n\r\n");
        let script =
            format!("exec 3<>/dev/tcp/{} && printf %s \"$0\" >&3 && head -c 12 <&3", address.replace(':', "/"));
        succeed(std::process::Command::new("bash").args(["-c", &script, &request]).uid(65_534).current_dir("/"))
    };
    assert_eq!([status("guess"), status(&token)].map(|line| line == "HTTP/1.1 401"), [true, false]);
}

#[test]
fn a_call_whose_client_has_gone_gives_back_its_turn() {
    let space = Space::new();
    let token = space.add_tenant("alice");
    space.configure_more("quota = { calls = 1 }");
    let site = space.serve_http(&[]);
    let (alice, address) = (site.caller(&token), site.base.trim_start_matches("http://"));
    let arguments = alice.call("raster_reproject", &endless_warp()).answered(&endless_warp()).ok().unwrap();
    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let session = alice.post(&[], "initialize", hello).headers()["mcp-session-id"].to_str().unwrap().to_owned();
    let send = |message: Value| {
        let (mut stream, body) =
            (std::net::TcpStream::connect(address).unwrap(), with(&message, json!({"jsonrpc": "2.0"})).to_string());
        let head = format!(
            "POST /mcp HTTP/1.1\r\nhost: {address}\r\nauthorization: Bearer {token}\r\nmcp-session-id: {session}\r\ncontent-type: application/json\r\naccept: application/json, text/event-stream"
        );
        write!(stream, "{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        stream.read_exact(&mut [0]).map(|()| stream).unwrap()
    };
    send(json!({"method": "notifications/initialized"}));
    let connection =
        send(json!({"id": 2, "method": "tools/call", "params": {"name": "raster_reproject", "arguments": arguments}}));
    let is_at_work = || space.files("").iter().any(|name| name.contains("staging") && name.contains("huge"));
    wait_until("it is at work", is_at_work);
    drop(connection);
    wait_until("it is cancelled", || !is_at_work());
    alice.call("raster_info", &json!({"uri": "dem.tif"})).ok();
    assert!(!space.path("huge.tif").exists());
}

#[test]
fn over_stdio_memory_is_capped_too() {
    let space = Space::new();
    space.configure("[plugins.unruly]\nmemory_mib = 4096\n");
    space.geowarrant(&["plugin", "install", &space.plugin("unruly", component("guest-unruly"))]).ok();
    let mut server = space.serve_with(&["--memory", "128"]);
    let mut misbehave = |fault: &str| server.call("misbehave", &json!({"fault": fault, "uri": "dem.tif"}));
    assert_contains(misbehave("hoard_memory").fails("limit_exceeded"), "128 MiB");
    misbehave("print").ok();
}

#[test]
fn a_value_of_a_query_reaches_no_column_name_and_no_prov_file() {
    let space = Space::new();
    let mut server = space.serve();
    let sql = "SELECT geometry, fid = '123456789', 2 AS \"over 65\" FROM t";
    server
        .justified("vector_sql", &json!({"inputs": {"t": {"uri": "sites.geojson"}}, "sql": sql, "output": "o.geojson"}))
        .ok();
    server.provenance("export", json!({"uri": "o.geojson", "format": "prov", "output": "prov.json"})).ok();
    let [layer, prov] = ["o.geojson", "prov.json"].map(|name| String::from_utf8(space.read(name)).unwrap());
    assert!(layer.contains("over 65") && !layer.contains("123456789") && !prov.contains("123456789"));
}
