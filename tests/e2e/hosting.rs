//! Running a server over HTTP: headers, files, TLS, metrics, the log and stopping.

use std::io::Write;

use crate::support::*;

fn serve(space: &Space, more: &str) -> (Site, Caller) {
    let token = space.add_tenant("alice");
    space.configure_more(more);
    let site = space.serve_http(&[]);
    let alice = site.caller(&token);
    (site, alice)
}

#[test]
fn gdal_mcps_variables_choose_http_and_every_revision_is_served() {
    let space = Space::new();
    let site =
        Site::start(space.command().env("MCP_TRANSPORT", "http").env("MCP_HOST", "localhost").env("MCP_PORT", "0"));
    let caller = site.caller("");
    for revision in ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"] {
        let hello =
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
        let opened = caller.post(&[], "initialize", hello);
        assert_contains(&String::from_utf8_lossy(opened.body()), &format!("\"protocolVersion\":\"{revision}\""));
        let session = [
            ("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap()),
            ("mcp-protocol-version", revision),
        ];
        let called =
            caller.post(&session, "tools/call", json!({"name": "raster_info", "arguments": {"uri": "dem.tif"}}));
        assert_contains(&String::from_utf8_lossy(called.body()), "\"width\":160");
    }
    assert_eq!(caller.call("raster_info", &json!({"uri": "dem.tif"})).ok()["path"], json!(space.path("dem.tif")));
    space.geowarrant(&["--transport", "http", "--port", site.base.rsplit(':').next().unwrap()]).fails("Choose another");
}

#[test]
fn a_foreign_host_or_origin_is_refused_on_every_route() {
    let space = Space::new();
    let (_site, alice) =
        serve(&space, "[http]\npublic_url = 'https://gis.example.org'\nallowed_origins = ['https://app.example.org']");
    for (header, value, status) in [
        ("host", "gis.example.org", 200),
        ("host", "localhost:1", 200),
        ("host", "rebound.example.net", 403),
        ("host", "localhost.example.net", 403),
        ("origin", "https://app.example.org", 200),
        ("origin", "http://app.example.org", 403),
        ("origin", "https://app.example.org.example.net", 403),
        ("origin", "null", 403),
    ] {
        let responses = [
            alice.try_request(&[(header, value)], "prompts/list", json!({})),
            alice.send("GET", "/files/dem.tif", &[(header, value)], ()),
        ];
        assert_eq!(responses.map(|response| response.status().as_u16()), [status; 2], "{value}");
    }
    let allowed = |origin| {
        alice
            .send("OPTIONS", "/mcp", &[("origin", origin), ("access-control-request-method", "POST")], ())
            .headers()
            .contains_key("access-control-allow-origin")
    };
    assert_eq!(["https://app.example.org", "https://example.net"].map(allowed), [true, false]);
    let uri = alice.call("raster_convert", &io("dem.tif", "out.tif", json!({}))).ok()["output"]["uri"].take();
    assert_eq!(uri, "https://gis.example.org/files/out.tif");
}

#[test]
fn files_are_put_whole_and_fetched_in_ranges() {
    let space = Space::new();
    let (site, alice) = serve(&space, "");
    let content: Vec<u8> = (0..3_000_000).map(|at| (noise(at, 0) * 256.0) as u8).collect();
    let (path, size) = ("/files/neu/M%C3%BChle%20%231.bin", content.len());
    assert_eq!(
        [alice.put(path, &content), alice.put(path, "other"), site.caller("").put(path, "other")],
        [201, 409, 401]
    );
    assert!(space.read("neu/Mühle #1.bin") == content && alice.get(path).into_body() == content);
    for (range, status, part) in [
        ("bytes=10-19", 206, 10..20),
        ("bytes=2999990-", 206, size - 10..size),
        ("bytes=-5", 206, size - 5..size),
        ("bytes=2999999-99999999", 206, size - 1..size),
        ("bytes=3000000-", 416, 0..0),
        ("bytes=9-1", 200, 0..size),
        ("bytes=0-1,5-6", 200, 0..size),
    ] {
        let response = alice.send("GET", path, &[("range", range)], ());
        assert!(response.status() == status && *response.body() == content[part], "{range}");
    }
    let head = alice.send("HEAD", path, &[("range", "bytes=0-9")], ());
    assert_eq!(
        ["content-range", "content-type"].map(|name| head.headers()[name].to_str().unwrap()),
        ["bytes 0-9/3000000", "application/octet-stream"]
    );
    assert_eq!(alice.put(&format!("{path}?overwrite=true"), "a new version"), 200);
    let resumed =
        alice.send("GET", path, &[("range", "bytes=5-"), ("if-range", head.headers()["etag"].to_str().unwrap())], ());
    assert_eq!(resumed.into_body(), b"a new version");
    assert_contains(
        &String::from_utf8_lossy(alice.get("/files/neu/").body()),
        r#"{"name":"Mühle #1.bin","is_folder":false,"size":13}"#,
    );

    let before = space.visible_files();
    for (path, status) in [
        (".preflight/justifications/x.json", 403),
        ("a.wasm", 403),
        ("neu", 400),
        ("dem.tif/x", 400),
        ("%FF", 400),
        ("a%00b", 400),
        ("", 400),
    ] {
        assert_eq!(alice.put(&format!("/files/{path}"), "x"), status, "{path}");
    }
    let mut socket = std::net::TcpStream::connect(&site.base["http://".len()..]).unwrap();
    let headers = format!("Host: localhost\r\nAuthorization: Bearer {}\r\nContent-Length: 1000", alice.token);
    write!(socket, "PUT /files/dem.tif?overwrite=true HTTP/1.1\r\n{headers}\r\n\r\nthe start").unwrap();
    wait_until("it is being staged", || space.visible_files() != before);
    drop(socket);
    wait_until("the broken upload is swept", || space.visible_files() == before);
    alice.call("raster_info", &json!({"uri": "dem.tif"})).ok();
    assert_contains(
        &String::from_utf8_lossy(alice.send("PUT", "/files/landcover.tif?overwrite=true", &[], "x").body()),
        "landcover.tif.aux.xml",
    );
}

#[test]
fn metrics_are_private_and_each_call_has_an_audit_line() {
    let space = Space::new();
    // printf scrape | sha256sum
    let (site, alice) = serve(
        &space,
        "[http]\nmetrics_token_sha256 = '174591972de079bef8971d5fedc541bc537fef2640c29b956dae76e5176f044e'",
    );
    let arguments = warp("landcover.tif", "EPSG:32632", "cubic");
    alice.justified("raster_reproject", &arguments).ok();
    alice.call("raster_reproject", &arguments).ok();
    alice
        .call("raster_info", &json!({"uri": "https://me:hunter2@127.0.0.1:1/a.tif?key=hunter2"}))
        .fails("outside_workspace");
    alice.call("made up", &json!({})).fails("unknown_tool");

    let callers = [site.caller(""), alice.clone(), site.caller("scrape")];
    assert_eq!(callers.each_ref().map(|caller| caller.get("/metrics").status().as_u16()), [401, 401, 200]);
    assert_eq!((callers[0].get("/healthz").status().as_u16(), callers[2].status()), (200, 401));
    let metrics = String::from_utf8(callers[2].get("/metrics").into_body()).unwrap();
    for line in [
        r#"geowarrant_calls_total{tool="raster_reproject",outcome="ok"} 2"#,
        r#"geowarrant_calls_total{tool="unknown",outcome="unknown_tool"} 1"#,
        r#"geowarrant_call_duration_seconds_count{tool="raster_reproject"} 3"#,
        r#"geowarrant_justification_cache_total{result="hit"} 2"#,
        r#"geowarrant_justification_cache_total{result="miss"} 2"#,
        r#"geowarrant_hazards_total{code="interpolates_classes",state="raised"} 1"#,
        r#"geowarrant_hazards_total{code="interpolates_classes",state="acknowledged"} 2"#,
        "geowarrant_hosts 1",
    ] {
        assert_contains(&metrics, &format!("{line}\n"));
    }
    wait_until("the log has arrived", || site.logged("call").len() == 5);
    let line = site.logged("call").remove(1);
    assert_eq!(
        ["tenant", "tool", "files", "outcome", "hazards"].map(|key| line[key].clone()),
        ["alice", "raster_reproject", "landcover.tif, out.tif", "ok", "interpolates_classes"]
    );
    assert!(!site.whole_log().contains(&alice.token) && !site.whole_log().contains("hunter2"));
}

#[test]
fn sigterm_lets_calls_finish_and_interrupts_what_outlasts_the_draining() {
    let space = Space::new();
    let (mut site, alice) = serve(&space, "");
    let job = alice.start_job("raster_reproject", &endless_warp());
    std::thread::scope(|scope| {
        let call = scope.spawn(|| {
            alice.call("raster_reproject", &with(&endless_warp(), json!({"width": 2500, "output": "late.tif"})))
        });
        wait_until("it is writing", || space.files(".preflight/staging").iter().any(|name| name.ends_with("late.tif")));
        Site::signal("TERM", site.process.id());
        wait_until("it drains", || alice.get("/healthz").status() == 503);
        assert_eq!(alice.status(), 503);
        call.join().unwrap().ok();
    });
    Site::signal("TERM", site.process.id());
    assert!(site.process.wait().unwrap().success());
    assert_eq!((space.path("late.tif").exists(), space.files(".preflight/staging").len()), (true, 0));

    let mut site = space.serve_http(&["--drain", "1"]);
    let alice = site.caller(&alice.token);
    assert_eq!(alice.job("status", &job).ok()["state"], "interrupted");
    alice.start_job("raster_reproject", &endless_warp());
    Site::signal("TERM", site.process.id());
    assert!(site.process.wait().unwrap().success());
}
