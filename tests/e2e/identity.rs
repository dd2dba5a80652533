//! Who is let in: tenants' tokens, and JWTs from an issuer on loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::support::*;

const ISSUER: &str = "https://login.example.org";

/// Answers every request with the latest keys, and counts them.
fn serve_keys(keys: Value) -> (String, Arc<Mutex<(Value, usize)>>) {
    let (socket, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new((keys, 0))));
    let (url, served) = (format!("http://{}/keys", socket.local_addr().unwrap()), state.clone());
    std::thread::spawn(move || {
        for mut stream in socket.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            let (keys, count) = &mut *served.lock().unwrap();
            let body = json!({"keys": keys}).to_string();
            *count += 1;
            let _ =
                write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n{body}", body.len());
        }
    });
    (url, state)
}

fn issue(space: &Space, wanted: &[(&str, &str, Value)]) -> Value {
    let usual =
        json!({"iss": ISSUER, "aud": "gis", "sub": "ann", "exp": 4_000_000_000u64, "scope": "openid geowarrant:write"});
    let token = |(name, key, claims): &(&str, &str, Value)| {
        (name.to_string(), json!({"key": key, "claims": with(&usual, claims.clone())}))
    };
    space.oracle("issuer", &[&Value::from_iter(wanted.iter().map(token)).to_string()])
}

fn serve_oauth(space: &Space, jwks_url: &str) -> Site {
    std::fs::create_dir(space.outside("people")).unwrap();
    space.configure(format!(
        "[oauth]\nissuer = '{ISSUER}'\naudience = 'gis'\njwks_url = '{jwks_url}'\nworkspaces = '../people'"
    ));
    space.serve_http(&["--log-level", "trace"])
}

#[test]
fn tenants_are_added_and_revoked_without_a_restart() {
    let space = Space::new();
    let site = space.serve_http(&[]);
    assert_eq!([site.caller("").status(), site.caller("").get("/files/dem.tif").status().as_u16()], [200, 404]);
    let alice = site.caller(&space.add_tenant("alice"));
    assert_eq!([&alice, &site.caller(""), &site.caller("gw_wrong")].map(Caller::status), [200, 401, 401]);
    let stored = std::fs::read_to_string(space.config_file()).unwrap();
    assert!(!stored.contains(&alice.token));
    assert_eq!(site.caller(stored.split('"').nth_back(1).unwrap()).status(), 401, "the digest is no token");
    space.geowarrant(&["tenant", "add", "alice"]).fails("has a token already");

    let id = alice.start_job("raster_reproject", &endless_warp());
    space.configure_more("quota.calls = 5");
    assert_ne!(alice.call("jobs", &json!({"action": "status", "job_id": id, "wait": 3})).ok()["state"], "interrupted");
    space.configure_more("[[tenant]]\nname = 'lost'\nworkspace = 'nowhere'");
    assert_eq!(alice.status(), 200, "a fault in the file locks nobody out");
    space.geowarrant(&["tenant", "revoke", "alice"]).ok();
    assert_eq!([&alice, &site.caller("")].map(Caller::status), [401, 401]);
    wait_until("her work has stopped", || site.hosts(&space.folder_of("alice")).is_empty());
    space.geowarrant(&["tenant", "list"]).fails("of the tenant lost does not exist");

    std::fs::create_dir(space.outside("geowarrant/nowhere")).unwrap();
    assert_contains(&space.geowarrant(&["tenant", "list"]).ok(), "revoked");
    let again = site.caller(&space.add_tenant("alice"));
    assert_eq!((alice.status(), &again.job("status", &id).ok()["state"]), (401, &json!("interrupted")));
}

#[test]
fn only_a_sound_jwt_is_let_in() {
    let space = Space::new();
    let bad = [
        ("expired", "first", json!({"exp": 1_600_000_000})),
        ("endless", "first", json!({"exp": null})),
        ("early", "first", json!({"nbf": 3_900_000_000u64})),
        ("wrong_audience", "first", json!({"aud": "mail"})),
        ("no_audience", "first", json!({"aud": null})),
        ("wrong_issuer", "first", json!({"iss": "https://other.example.org"})),
        ("no_subject", "first", json!({"sub": null})),
        ("unsigned", "unsigned", json!({})),
        ("forged", "stranger", json!({})),
        ("confused", "public_as_secret", json!({})),
        ("unlisted_algorithm", "other_algorithm", json!({})),
        ("new_key", "second", json!({})),
    ];
    let others =
        [("good", "first", json!({"aud": ["mail", "gis"]})), ("unscoped", "first", json!({"scope": "openid"}))];
    let issued = issue(&space, &[&bad[..], &others].concat());
    let (url, issuer) = serve_keys(json!([{"kty": "new kind"}, issued["keys"]["first"]]));
    let site = serve_oauth(&space, &url);
    let caller = |name: &str| site.caller(issued["tokens"][name].as_str().unwrap_or_default());
    assert_eq!([caller("good").status(), caller("unscoped").status()], [200, 403]);
    for name in bad.iter().map(|(name, ..)| *name).chain(["missing"]) {
        assert_eq!([caller(name).status(), caller(name).get("/files/").status().as_u16()], [401; 2], "{name}");
    }

    let challenge = caller("missing").get("/mcp").headers()["www-authenticate"].to_str().unwrap().to_owned();
    let address = challenge.split("resource_metadata=\"").nth(1).unwrap().trim_end_matches('"');
    let metadata: Value =
        serde_json::from_slice(caller("missing").get(address.strip_prefix(&site.base).unwrap()).body()).unwrap();
    assert_eq!(
        (&metadata["resource"], &metadata["authorization_servers"]),
        (&json!(format!("{}/mcp", site.base)), &json!([ISSUER]))
    );

    let fetches = issuer.lock().unwrap().1;
    (0..50).for_each(|_| assert_eq!(caller("good").status(), 200));
    assert_eq!(issuer.lock().unwrap().1, fetches);
    issuer.lock().unwrap().0 = json!([issued["keys"]["second"]]);
    wait_until("the new key is known", || caller("new_key").status() == 200);
    assert_eq!(caller("good").status(), 401);
    let (log, signature) = (site.whole_log(), caller("good").token.rsplit('.').next().unwrap().to_owned());
    assert!(!log.contains(&signature));
}

#[test]
fn each_subject_has_a_workspace_and_the_read_scope_writes_nothing() {
    let space = Space::new();
    let wanted = [
        ("ann", "first", json!({})),
        ("reader", "first", json!({"scope": null, "scp": ["geowarrant:read"]})),
        ("other", "first", json!({"sub": "../ann"})),
    ];
    let issued = issue(&space, &wanted);
    let site = serve_oauth(&space, &serve_keys(json!([issued["keys"]["first"]])).0);
    let [ann, reader, other] =
        ["ann", "reader", "other"].map(|name| site.caller(issued["tokens"][name].as_str().unwrap()));
    assert_eq!(ann.put("/files/dem.tif", space.read("dem.tif")), 201);
    other.call("raster_info", &json!({"uri": "dem.tif"})).fails("not_found");

    let window = json!({"uri": "dem.tif", "geometry": [10.4, 46.89, 10.41, 46.9]});
    reader.justified("raster_query", &window).ok();
    reader.call("raster_query", &with(&window, json!({"output": "cut.tif"}))).fails("read_only");
    reader.call("raster_convert", &io("dem.tif", "copy.tif", json!({}))).fails("unknown_tool");
    assert!(!reader.request("tools/list", json!({})).to_string().contains("\"name\":\"raster_convert\""));
    assert_eq!(
        [reader.put("/files/new.txt", "x"), reader.send("DELETE", "/files/dem.tif", &[], ()).status().as_u16()],
        [403; 2]
    );
    assert_eq!(reader.get("/files/dem.tif").status(), 200);
    let people = space.outside("people");
    let mut contents: Vec<_> = files_of(&people).iter().map(|name| files_of(&people.join(name))).collect();
    contents.sort();
    assert_eq!(contents, [vec![], vec!["dem.tif"]]);
}

#[test]
fn an_issuer_that_cannot_be_reached_is_no_reason_to_drop_a_token() {
    let space = Space::new();
    let issued = issue(&space, &[("good", "first", json!({}))]);
    let site = serve_oauth(&space, &serve_keys(Value::Null).0);
    let refusal = site.caller(issued["tokens"]["good"].as_str().unwrap()).get("/files/");
    assert_eq!((refusal.status().as_u16(), refusal.headers().contains_key("retry-after")), (503, true));
}

#[test]
fn microsoft_entra_is_asked_for_qualified_scopes() {
    let (space, issuer) = (Space::new(), "https://login.microsoftonline.com/a-directory/v2.0");
    let issued = issue(&space, &[("entra", "first", json!({"iss": issuer, "scope": null, "scp": "geowarrant:read"}))]);
    let (jwks_url, _) = serve_keys(json!([issued["keys"]["first"]]));
    std::fs::create_dir(space.outside("people")).unwrap();
    space.configure(format!(
        "[oauth]\nissuer = '{issuer}'\naudience = 'gis'\njwks_url = '{jwks_url}'\nworkspaces = '../people'"
    ));
    let site = space.serve_http(&[]);
    let metadata: Value =
        serde_json::from_slice(site.caller("").get("/.well-known/oauth-protected-resource/mcp").body()).unwrap();
    assert_eq!(metadata["scopes_supported"], json!(["api://gis/geowarrant:read", "api://gis/geowarrant:write"]));
    let refused = site.caller("").get("/files/a.tif");
    assert_contains(
        refused.headers()["www-authenticate"].to_str().unwrap(),
        r#"scope="api://gis/geowarrant:read api://gis/geowarrant:write""#,
    );
    assert_eq!(site.caller(issued["tokens"]["entra"].as_str().unwrap()).status(), 200);
}
