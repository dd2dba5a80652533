//! Nobody sees or crashes anybody else.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::support::*;

const SECRET: &str = "bobs-secret-site";

struct Team {
    site: Site,
    space: Space,
    alice: Caller,
    bob: Caller,
}

/// Bob has files of his own, and only Alice has the share `maps`.
fn team() -> Team {
    let space = Space::new();
    let tokens = ["alice", "bob"].map(|name| space.add_tenant(name));
    for folder in ["bob/deep", "maps"] {
        std::fs::create_dir(space.outside(folder)).unwrap();
    }
    std::fs::copy(space.path("dem.tif"), space.outside("bob/his.tif")).unwrap();
    std::fs::copy(space.path("dem.tif"), space.outside("maps/base.tif")).unwrap();
    std::fs::write(space.outside("bob/his.csv"), format!("name,lon,lat\n{SECRET},10.45,46.85\n")).unwrap();
    space.configure_more("[[share]]\nname = 'maps'\npath = '../maps'\ntenants = ['alice']");
    let site = space.serve_http(&[]);
    let [alice, bob] = tokens.map(|token| site.caller(&token));
    Team { site, space, alice, bob }
}

#[test]
fn no_path_link_vrt_or_url_leads_to_another_tenant() {
    let Team { site: _site, space, alice, bob } = team();
    let his = |name: &str| space.outside("bob").join(name).display().to_string();
    std::os::unix::fs::symlink(his(""), space.path("folder_link")).unwrap();
    std::os::unix::fs::symlink(his("his.tif"), space.path("link.tif")).unwrap();
    std::os::unix::fs::symlink(his("his.tif"), space.outside("maps/link.tif")).unwrap();
    let relative = "../outside/bob/his.tif";
    let round_trip = "../outside/bob/deep/../../../workspace/dem.tif";
    let spelled = [relative, round_trip, "link.tif", "folder_link/his.tif", "@maps/../bob/his.tif", "@maps/link.tif"]
        .map(String::from);
    for uri in spelled.iter().chain(&[his("his.tif"), format!("file://{}", his("his.tif"))]) {
        alice.call("raster_info", &json!({"uri": uri})).fails("outside_workspace");
        alice.call("raster_convert", &io("dem.tif", uri, json!({}))).fails("outside_workspace");
        let encoded = uri.replace('/', "%2F");
        let read = alice.request("resources/read", json!({"uri": format!("metadata://{encoded}/raster")}));
        assert_eq!(read["error"]["data"]["geowarrant/error"]["code"], "outside_workspace", "{read}");
        for path in [format!("/files/{uri}"), format!("/files/{encoded}")] {
            let statuses = [
                alice.get(&path).status().as_u16(),
                alice.put(&format!("{path}?overwrite=true"), "x"),
                alice.send("DELETE", &path, &[], ()).status().as_u16(),
            ];
            assert_eq!(statuses, [403; 3], "{path}");
        }
    }
    for written in [relative, &his("his.tif")] {
        let source =
            format!(r#"<SimpleSource><SourceFilename relativeToVRT="1">{written}</SourceFilename></SimpleSource>"#);
        let vrt = format!(
            r#"<VRTDataset rasterXSize="9" rasterYSize="9"><VRTRasterBand dataType="Float32">{source}</VRTRasterBand></VRTDataset>"#
        );
        assert!(alice.put("/files/peek.tif?overwrite=true", vrt) < 300);
        let reply =
            alice.try_request(&[], "tools/call", json!({"name": "raster_stats", "arguments": {"uri": "peek.tif"}}));
        // It repeats the VRT's own words, and resolves nothing.
        assert_contains(&String::from_utf8_lossy(reply.body()), &format!("refers to {written}. Only files inside"));
    }

    let url = bob.call("raster_convert", &io("his.tif", "copy.tif", json!({}))).ok()["output"]["uri"].take();
    bob.call("raster_info", &json!({"uri": url})).ok();
    alice.call("raster_info", &json!({"uri": url})).fails("not_found");
    assert_eq!([&alice, &bob].map(|caller| caller.get("/files/copy.tif").status().as_u16()), [404, 200]);
    assert!(
        !alice.request("resources/read", json!({"uri": "catalog://workspace/all/all"})).to_string().contains("his.")
    );
    assert_eq!(std::fs::read(his("his.tif")).unwrap(), space.read("dem.tif"));
}

#[test]
fn handles_jobs_decisions_reasons_and_sessions_are_useless_to_another_tenant() {
    let Team { site: _site, space: _space, alice, bob } = team();
    let handle = bob.justified("raster_query", &json!({"uri": "his.tif", "geometry": [10.4, 46.89, 10.41, 46.9]})).ok()
        ["query"]["uri"]
        .take();
    bob.call("raster_info", &json!({"uri": handle})).ok();
    alice.call("raster_info", &json!({"uri": handle})).fails("not_found");
    assert!(alice.request("resources/read", json!({"uri": handle}))["error"].is_object());

    let id = bob.start_job("vector_query", &json!({"uri": "his.csv"}));
    assert_contains(bob.call("jobs", &json!({"action": "result", "job_id": id, "wait": 50})).text(), SECRET);
    for (action, method) in [("status", "tasks/get"), ("result", "tasks/get"), ("cancel", "tasks/cancel")] {
        alice.job(action, &id).fails("not_found");
        assert_eq!(alice.request(method, json!({"taskId": id}))["error"]["code"], -32602);
    }
    assert_eq!(bob.request("tasks/get", json!({"taskId": id}))["result"]["status"], "completed");
    assert_eq!(alice.call("jobs", &json!({"action": "list"})).ok()["jobs"], json!([]));

    let his_call = warp("his.tif", "EPSG:32632", "cubic");
    let decision = bob.call("raster_reproject", &his_call).decisions()[1]["id"].clone();
    let answer =
        json!({"domain": "resampling", "decision_id": decision, "justification": reason("resampling", "cubic")});
    alice.call("store_justification", &answer).fails("unknown_decision");
    bob.justified("raster_reproject", &his_call).ok();
    alice.call("raster_reproject", &warp("dem.tif", "EPSG:32632", "cubic")).fails("justification_required");

    let hello =
        json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    let opened = bob.post(&[], "initialize", hello);
    let session = [("mcp-session-id", opened.headers()["mcp-session-id"].to_str().unwrap())];
    alice.send("DELETE", "/mcp", &session, ());
    assert_eq!([&alice, &bob].map(|caller| caller.post(&session, "ping", json!({})).status().as_u16()), [404, 200]);
}

#[test]
fn a_share_is_read_only_and_only_for_those_it_is_granted_to() {
    let Team { site, space, alice, bob } = team();
    assert_eq!(alice.call("raster_info", &json!({"uri": "@maps/base.tif"})).ok()["path"], "@maps/base.tif");
    let output = alice
        .justified(
            "raster_reproject",
            &with(&warp("@maps/base.tif", "EPSG:32632", "cubic"), json!({"output": "a b/out.tif"})),
        )
        .ok()["output"]
        .take();
    assert_eq!(
        (&output["path"], &output["uri"]),
        (&json!("a b/out.tif"), &json!(format!("{}/files/a%20b/out.tif", site.base)))
    );
    assert_eq!(alice.get("/files/@maps/base.tif").into_body(), space.read("dem.tif"));
    assert_contains(
        &alice.request("resources/read", json!({"uri": "catalog://workspace/all/all"})).to_string(),
        "@maps/base.tif",
    );
    assert!(alice.request("resources/read", json!({"uri": "catalog://workspace/summary/all"}))["result"].is_object());

    alice.call("raster_convert", &io("dem.tif", "@maps/new.tif", json!({}))).fails("read_only");
    assert_eq!(
        [
            alice.put("/files/@maps/new.tif", "x"),
            alice.send("DELETE", "/files/@maps/base.tif", &[], ()).status().as_u16()
        ],
        [403; 2]
    );
    bob.call("raster_info", &json!({"uri": "@maps/base.tif"})).fails("not_found");
    assert_eq!(bob.get("/files/@maps/base.tif").status(), 404);
    assert_eq!(space.outside("maps").read_dir().unwrap().count(), 1);
}

#[test]
fn a_tenants_own_file_never_goes_by_a_shares_name() {
    let Team { site: _site, space, alice, bob } = team();
    std::fs::create_dir(space.path("@maps")).unwrap();
    std::fs::copy(space.path("landcover.tif"), space.path("@maps/own.tif")).unwrap();
    let refused = alice.call("raster_info", &json!({"uri": "./@maps/own.tif"}));
    assert_contains(refused.fails("not_found"), "only a share's name may start with @");
    let listed = alice.request("resources/read", json!({"uri": "catalog://workspace/all/all"})).to_string();
    assert!(!listed.contains("own.tif"), "{listed}");
    bob.call("raster_convert", &io("his.tif", "@maps/new.tif", json!({}))).fails("not_found");
    assert_eq!(bob.put("/files/@maps/new.tif", "x"), 404);
}

#[test]
fn data_keeps_its_own_text_and_outputs_hold_no_path_of_the_server() {
    let Team { site: _site, space, alice, .. } = team();
    let location = space.outside("maps/base.tif").display().to_string();
    alice.put("/files/index.csv", format!("location,lon,lat\n{location},10.45,46.85\n"));
    let request = json!({"name": "vector_query", "arguments": {"uri": "index.csv"}});
    assert_contains(&String::from_utf8_lossy(alice.try_request(&[], "tools/call", request).body()), &location);

    alice.call("raster_convert", &io("dem.tif", "out/dem.dat", json!({}))).ok();
    for name in space.files("out") {
        assert!(!String::from_utf8_lossy(&space.read(&name)).contains(".preflight"), "{name}");
    }
}

#[test]
fn a_geodatabase_and_an_empty_folder_can_be_deleted() {
    let Team { site: _site, space, alice, .. } = team();
    alice.call("vector_convert", &io("sites.geojson", "out/sites.gdb", json!({}))).ok();
    let delete = |name: &&str| alice.send("DELETE", &format!("/files/{name}"), &[], ()).status().as_u16();
    assert_eq!(["out", "out/sites.gdb", "out", "."].each_ref().map(delete), [400, 204, 204, 400]);
    assert!(!space.path("out").exists());
}

#[test]
fn deleting_a_link_leaves_the_file_that_it_leads_to() {
    let Team { site: _site, space, alice, .. } = team();
    std::os::unix::fs::symlink("dem.tif", space.path("latest.tif")).unwrap();
    assert_eq!(alice.send("DELETE", "/files/latest.tif", &[], ()).status(), 400);
    assert!(space.path("dem.tif").exists());
}

#[test]
fn fifty_crashes_in_mid_write_lose_nothing_and_touch_nobody_else() {
    let Team { site, space, alice, bob } = team();
    // The cheapest warp, since each crash waits for its first block.
    let endless = with(&endless_warp(), json!({"dst_crs": "EPSG:4326", "resampling": "bilinear"}));
    let small = with(&endless, json!({"width": 50}));
    alice.justified("raster_reproject", &small).ok();
    let (before, kept, is_over) = (space.visible_files(), space.read("huge.tif"), AtomicBool::new(false));
    bob.call("raster_info", &json!({"uri": "his.tif"})).ok();
    let his_host = site.hosts(&space.folder_of("bob"));
    let crash = |signal: &str| {
        std::thread::scope(|scope| {
            let call = scope.spawn(|| alice.call("raster_reproject", &endless));
            let is_written = |name: &String| {
                name.ends_with("huge.tif") && space.path(name).metadata().is_ok_and(|file| file.len() > 0)
            };
            wait_until("it is writing", || {
                call.is_finished() || space.files(".preflight/staging").iter().any(is_written)
            });
            Site::signal(signal, &site.hosts(&space.folder_of("alice"))[0]);
            call.join().unwrap().fails("host_crashed");
        });
        assert!((space.visible_files(), space.read("huge.tif")) == (before.clone(), kept.clone()));
        assert_eq!(
            column(&alice.call("raster_reproject", &small).ok()["justifications"], "reused"),
            json!([true, true])
        );
    };
    std::thread::scope(|scope| {
        let crashes = scope.spawn(|| ["SEGV", "KILL"].into_iter().cycle().take(50).for_each(crash));
        while !is_over.fetch_or(crashes.is_finished(), Ordering::Relaxed) {
            bob.call("raster_convert", &io("his.tif", "copy.tif", json!({}))).ok();
            std::thread::sleep(std::time::Duration::from_millis(100));
        }
    });
    assert_eq!(site.hosts(&space.folder_of("bob")), his_host);
}

#[test]
fn a_tenants_host_has_limits_and_no_powers_and_retires_when_idle() {
    let space = Space::new();
    let token = space.add_tenant("alice");
    space.configure_more("quota = { disk_mib = 10, idle_seconds = 3 }");
    let site =
        Site::start(space.command().args(["--transport", "http", "--port", "0"]).env("AWS_SECRET_ACCESS_KEY", SECRET));
    let (alice, hosts) = (site.caller(&token), || site.hosts(&space.folder_of("alice")));
    assert_eq!((alice.status(), hosts().len()), (200, 0));
    alice.call("raster_info", &json!({"uri": "dem.tif"})).ok();
    let host = hosts().remove(0);
    let [status, limits, environment] =
        ["status", "limits", "environ"].map(|file| std::fs::read_to_string(format!("/proc/{host}/{file}")).unwrap());
    ["CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"]
        .iter()
        .for_each(|line| assert_contains(&status, line));
    assert_contains(&Vec::from_iter(limits.split_whitespace()).join(" "), "Max file size 10485760 10485760");
    assert!(!environment.contains(SECRET) && !environment.contains("HOME"), "{environment}");
    wait_until("the host is retired", || hosts().is_empty());
    alice.call("raster_info", &json!({"uri": "dem.tif"})).ok();
}

#[test]
fn a_server_that_could_not_keep_tenants_apart_does_not_start() {
    let space = Space::new();
    let serve = |flags: &[&str]| space.geowarrant(&[&["--transport", "http", "--port", "0"], flags].concat());
    serve(&["--host", "0.0.0.0"]).fails("no authentication");
    let token = space.add_tenant("alice");
    serve(&["--no-os-sandbox"]).fails("--allow-unconfined-tenants");
    assert_eq!(space.serve_http(&["--no-os-sandbox", "--allow-unconfined-tenants"]).caller(&token).status(), 200);

    let good = std::fs::read_to_string(space.config_file()).unwrap();
    for (folder, hint) in
        [(space.path("inner"), "overlaps"), (space.path(".."), "overlaps"), (space.outside(""), "the operator's")]
    {
        space.geowarrant(&["tenant", "add", "bob", "--workspace", folder.to_str().unwrap()]).fails(hint);
    }
    assert_eq!(
        (std::fs::read_to_string(space.config_file()).unwrap(), space.path("inner").exists()),
        (good.clone(), false)
    );
    for (more, hint) in [
        ("[[share]]\nname = 'all'\npath = '../..'\ntenants = ['*']", "overlaps"),
        ("[[share]]\nname = 'a'\npath = '.'\ntenants = ['alise']", "no tenant"),
        ("[[tenant]]\nname = 'alice'\nworkspace = '.'", "used once"),
        ("[[tenant]]\nname = 'bob'\nworkspace = 'none'", "does not exist"),
        ("token = 'in the clear'", "unknown field `token`"),
        ("quota.calls = 0", "calls must be from 1"),
    ] {
        space.configure(format!("{good}{more}"));
        serve(&[]).fails(hint);
        space.geowarrant(&["tenant", "list"]).fails(hint);
    }
}
