//! The door to the network: hosts, redirects, retries, limits and credentials, against mocks on loopback.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use crate::support::*;

const SECRET: &str = "s3cr3t-0123456789";

fn info(server: &mut Server, url: &str) -> Reply {
    server.call("raster_info", &json!({"uri": url}))
}

fn requests_for(mock: &Mock, path: &str) -> Vec<Asked> {
    mock.take().into_iter().filter(|asked| asked.path == path).collect()
}

#[test]
fn only_allowed_hosts_are_reached_on_every_hop() {
    let space = Space::new();
    let (files, other) = (Mock::files(space.path("")), Mock::files(space.path("")));
    let (good, bad) = (files.url(""), other.url(""));
    let front = Mock::start(move |asked| match asked.path.as_str() {
        "/good" => Said::redirect(format!("{good}/dem.tif")),
        "/bad" => Said::redirect(format!("{bad}/dem.tif")),
        "/local" => Said::redirect("file:///dem.tif"),
        _ => Said::redirect(&asked.path),
    });
    assert_contains(info(&mut space.serve(), &files.url("/dem.tif")).fails("outside_workspace"), "--allow-host");
    assert!(files.take().is_empty());

    let mut server = space.serve_allowing(&[&files, &front]);
    assert_eq!(info(&mut server, &front.url("/good")).ok()["width"], 160);
    assert_contains(
        info(&mut server, &other.url("/dem.tif")).fails("host_not_allowed"),
        &format!("--allow-host {}", other.host),
    );
    assert_contains(
        info(&mut server, &front.url("/bad")).fails("host_not_allowed"),
        &format!("redirects to {}", other.host),
    );
    info(&mut server, &front.url("/local")).fails("remote_failed");
    assert_contains(info(&mut server, &front.url("/round")).fails("remote_failed"), "more than 8 times");
    assert!(
        !info(&mut server, &format!("http://me:{SECRET}@{}/dem.tif", files.host))
            .fails("invalid_argument")
            .contains(SECRET)
    );
    assert!(other.take().is_empty());
    let tools = server.request("tools/list", json!({}))["result"]["tools"].take();
    let is_open = |name: &str| {
        tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["annotations"]["openWorldHint"]
            .clone()
    };
    // A batch can search a catalog, so jobs is open too.
    assert_eq!(["raster_info", "call_tool", "jobs", "help"].map(is_open), [true, true, true, false]);
}

#[test]
fn a_wildcard_does_not_open_loopback() {
    let space = Space::new();
    let files = Mock::files(space.path(""));
    let (port, by_name) =
        (files.host.split_once(':').unwrap().1, files.url("/dem.tif").replace("127.0.0.1", "localhost"));
    let mut server = space.serve_with(&["--allow-host", &format!("*:{port}")]);
    for url in [&files.url("/dem.tif"), &by_name] {
        assert_contains(info(&mut server, url).fails("host_not_allowed"), "private or local address");
    }
    assert!(files.take().is_empty());
    info(&mut space.serve_with(&["--allow-host", &format!("localhost:{port}")]), &by_name).ok();
}

#[test]
fn passing_failures_are_retried_and_lasting_ones_named() {
    let space = Space::new();
    let folder = space.path("");
    let mock = Mock::start(move |asked| {
        let file = || Said::file(&folder, &Asked { path: "dem.tif".into(), ..asked.clone() });
        match (asked.path.as_str(), asked.number) {
            ("/busy", 0) => Said::text(429, "").with("retry-after", 2),
            ("/shaky", 0 | 1) | ("/broken", _) => Said::text(500, "oops"),
            ("/closed", _) => Said::text(429, "").with("retry-after", 3600),
            ("/slow", 0) | ("/silent", _) => Said { stalls_after: Some(100), ..file() },
            ("/busy" | "/shaky" | "/slow", _) => file(),
            _ => Said::text(404, ""),
        }
    });
    space.configure("[network]\nstall_seconds = 2\nretries = 2");
    let mut server = space.serve_allowing(&[&mock]);
    info(&mut server, &mock.url("/busy")).ok();
    let asked = requests_for(&mock, "/busy");
    assert!(asked[1].at - asked[0].at >= Duration::from_secs(2), "it waits as long as it is told to");
    for path in ["/shaky", "/slow"] {
        assert_eq!(info(&mut server, &mock.url(path)).ok()["width"], 160);
        mock.take();
    }
    for (path, cause, attempts) in
        [("/broken", "answered 500", 3), ("/silent", "stalled for 2 s", 3), ("/closed", "3600 s", 1)]
    {
        assert_contains(info(&mut server, &mock.url(path)).fails("remote_unavailable"), cause);
        assert_eq!(requests_for(&mock, path).len(), attempts);
    }
    info(&mut server, &mock.url("/absent.tif")).fails("not_found");
    assert_eq!(mock.take().len(), 1);
}

#[test]
fn cancelling_a_stalled_call_keeps_the_host() {
    let space = Space::new();
    let mock = Mock::start(|_| Said { stalls_after: Some(1), ..Said::text(200, "{}") });
    let mut server = space.serve_allowing(&[&mock]);
    let id = server.begin("stac_describe", &json!({"catalog_url": mock.url("/")}));
    wait_until("it has asked", || !mock.take().is_empty());
    let host = server.host();
    server.notify("notifications/cancelled", json!({"requestId": id}));
    // Longer than a host has to stop a call.
    std::thread::sleep(Duration::from_secs(5));
    info(&mut server, "dem.tif").ok();
    assert_eq!(server.host(), host);
}

#[test]
fn credentials_go_to_their_host_and_nowhere_else() {
    let space = Space::new();
    let (elsewhere, folder) = (Mock::files(space.path("")), space.path(""));
    let away = elsewhere.url("/dem.tif");
    let private = Mock::start(move |asked| match (asked.headers.get("authorization"), asked.path.as_str()) {
        (None, _) => Said::text(401, ""),
        (_, "/away") => Said::redirect(&away),
        (Some(token), "/echo") => Said::json(json!({"id": "echo", "description": token, "links": []})),
        (Some(token), "/complain") => Said::text(400, format!("bad token {token}")),
        _ => Said::file(&folder, asked),
    });
    assert_contains(
        info(&mut space.serve_allowing(&[&private]), &private.url("/dem.tif")).fails("remote_denied"),
        "credentials",
    );

    space
        .configure(format!("[[network.host]]\nname = '{}'\nheaders = {{ Authorization = 'env:TOKEN' }}", private.host));
    let flags = ["--allow-host", &private.host, "--allow-host", &elsewhere.host, "--log-level", "trace"];
    let run = |call: &[&str]| {
        Ran::of(space.command().env("TOKEN", format!("Bearer {SECRET}")).args(flags).arg("call").args(call))
    };
    let said = [
        run(&["raster_convert", &format!("uri={}?sig=callers-own", private.url("/dem.tif")), "output=copy.tif"]).ok(),
        run(&["raster_info", &format!("uri={}", private.url("/away"))]).ok(),
        run(&["stac_describe", &format!("catalog_url={}", private.url("/echo"))]).ok(),
        run(&["stac_describe", &format!("catalog_url={}", private.url("/complain"))])
            .fails("bad token Bearer REDACTED"),
    ];
    let stored: String =
        space.files(".preflight").iter().map(|name| String::from_utf8_lossy(&space.read(name)).into_owned()).collect();
    assert_contains(&stored, &private.url("/dem.tif"));
    assert!(!stored.contains("callers-own") && said.iter().chain([&stored]).all(|text| !text.contains(SECRET)));
    let followed = elsewhere.take();
    assert!(!followed.is_empty() && followed.iter().all(|asked| !asked.headers.contains_key("authorization")));

    for broken in [
        format!("[[network.host]]\nname = 'a'\nheaders = '{SECRET}'"),
        format!("[[network.host]]\nheaders = {{ A = '{SECRET} }}"),
    ] {
        space.configure(broken);
        assert!(!space.geowarrant(&["tools"]).fails("at line").contains(SECRET));
    }
}

#[test]
fn assets_are_signed_just_before_reading_and_an_expired_signature_is_renewed() {
    static ISSUED: AtomicUsize = AtomicUsize::new(0);
    static OLDEST_GOOD: AtomicUsize = AtomicUsize::new(0);
    let space = Space::new();
    let service = Mock::start(|asked| {
        assert_eq!(asked.path, "/token/account/container");
        Said::json(
            json!({"token": format!("se=2099&sig=signature{}", ISSUED.fetch_add(1, Ordering::SeqCst)), "msft:expiry": "2099-01-01T00:00:00Z"}),
        )
    });
    let folder = space.path("");
    let storage = Mock::start(move |asked| {
        match asked.query.get("sig").and_then(|sig| sig.strip_prefix("signature")?.parse::<usize>().ok()) {
            Some(number) if number >= OLDEST_GOOD.load(Ordering::SeqCst) => {
                Said::file(&folder, &Asked { path: asked.path.replace("/account/container", ""), ..asked.clone() })
            }
            _ => Said::text(403, "<Error><Code>AuthenticationFailed</Code></Error>"),
        }
    });
    let url = storage.url("/account/container/dem.tif");
    let stale = format!("{url}?se=2020&sig=expired");
    assert_contains(
        info(&mut space.serve_allowing(&[&storage]), &stale).fails("remote_denied"),
        "signature has expired",
    );

    space.configure(format!(
        "[[network.host]]\nname = '{}'\nsigning_service = '{}'",
        storage.host,
        service.url("/token")
    ));
    let mut server = space.serve_allowing(&[&storage]);
    assert!(!info(&mut server, &url).ok().to_string().contains("signature"));
    info(&mut server, &stale).ok();
    assert_eq!(service.take().len(), 1, "one token serves the container");
    OLDEST_GOOD.store(1, Ordering::SeqCst);
    info(&mut server, &url).ok();
    assert_eq!(service.take().len(), 1);
    OLDEST_GOOD.store(99, Ordering::SeqCst);
    assert_contains(info(&mut server, &url).fails("remote_denied"), "AuthenticationFailed");
}

#[test]
fn a_third_party_reaches_only_its_own_hosts_and_changes_nothing() {
    let space = Space::new();
    let mock = Mock::start(|asked| {
        if asked.path == "/away" { Said::redirect(format!("{}/", asked.base)) } else { Said::text(200, "hello") }
    });
    space.plugin("courier", component("guest-courier"));
    let (own, folder) = (mock.url("").replace("127.0.0.1", "localhost"), space.outside("").display().to_string());
    let serve = || space.serve_with(&["--plugins", &folder, "--allow-host", &mock.host, "--allow-write", &own]);
    let carry =
        |server: &mut Server, method: &str, url: &str| server.call("carry", &json!({"method": method, "url": url}));
    assert_contains(carry(&mut serve(), "GET", &own).fails("unknown_tool"), r#"hosts = ["localhost"]"#);

    space.configure("[plugins.courier]\ncapabilities = ['documents', 'http', 'state']\nhosts = ['localhost']");
    let mut server = serve();
    assert_eq!(carry(&mut server, "GET", &own).ok()["text"], "hello");
    assert_eq!(carry(&mut serve(), "admit", &format!("{own}/a")).ok()["earlier_url"], own);
    mock.take();
    for (method, url) in [
        ("GET", mock.url("/")),
        ("admit", mock.url("/a")),
        ("GET", format!("{own}/away")),
        ("DELETE", own),
        ("write", "a.json".into()),
    ] {
        carry(&mut server, method, &url).fails("not_granted");
    }
    assert_eq!(Vec::from_iter(mock.take().into_iter().map(|asked| asked.path)), ["/away"]);
}

#[test]
fn a_tenant_gets_only_its_own_credentials() {
    let space = Space::new();
    let folder = space.path("");
    let private =
        Mock::start(
            move |asked| {
                if asked.headers.contains_key("x-key") { Said::file(&folder, asked) } else { Said::text(401, "") }
            },
        );
    let tokens = ["alice", "bob"].map(|name| space.add_tenant(name));
    space.configure_more(&format!(
        "[[network.host]]\nname = '{}'\ntenants = ['alice']\nheaders = {{ X-Key = '{SECRET}' }}",
        private.host
    ));
    let site = space.serve_http(&["--allow-host", &private.host]);
    let arguments = json!({"uri": private.url("/dem.tif")});
    assert_eq!(site.caller(&tokens[0]).call("raster_info", &arguments).ok()["path"], arguments["uri"]);
    site.caller(&tokens[1]).call("raster_info", &arguments).fails("remote_denied");
}
