//! Tokens, tenants and `doctor`.

use super::*;
use crate::support::*;

fn dem() -> Value {
    json!({"expression": DEM})
}

#[test]
fn tokens_are_minted_renewed_and_never_shown() {
    let mock = EarthEngine::start();
    let minted = || mock.asked("token").len();
    for credentials in ["key.json", "user.json"] {
        mock.sign_in(&format!("credentials = '{credentials}'"));
        mock.misbehave(json!({}));
        let mut server = mock.space.serve();
        (0..3).for_each(|_| drop(server.call("ee_compute", &dem()).ok()));
        assert_eq!(minted(), 1);
        mock.misbehave(json!({"token_uses": 2, "token_seconds": 2}));
        server.call("ee_compute", &dem()).ok();
        assert!(minted() > 0);
        // It is renewed before the service would turn it down.
        mock.misbehave(json!({}));
        std::thread::sleep(std::time::Duration::from_secs(1));
        server.call("ee_compute", &dem()).ok();
        let requests = mock.asked("");
        assert!(requests[0]["path"] == "token" && requests.iter().all(|request| request["status"] == 200.0));

        mock.misbehave(json!({"fail": [[":compute", 400, credentials.len(), false]]}));
        assert_contains(server.call("ee_compute", &dem()).fails("remote_refused"), "Bearer REDACTED");
        assert!(!server.read("workspace://configuration").to_string().contains("ya29"));
        minted();
    }
    assert!(mock.space.files("").iter().all(|name| !String::from_utf8_lossy(&mock.space.read(name)).contains("ya29.")));

    mock.misbehave(json!({}));
    mock.sign_in("access_token = 'token-given-by-hand'");
    let mut server = mock.space.serve();
    server.call("ee_compute", &dem()).ok();
    // No other tool is lent the token, or the host.
    server
        .call("raster_info", &json!({"uri": format!("{}/v1/projects/my-project/algorithms", mock.service.url())}))
        .fails("outside_workspace");
    mock.sign_in("access_token = 'an-expired-token'");
    assert_contains(
        mock.space.serve().call("ee_compute", &dem()).fails("remote_denied"),
        "The token REDACTED has expired",
    );
    let revoked = json!({"refresh_token": "revoked-0123456789", "client_id": "a", "client_secret": "b", "token_uri": format!("{}/token", mock.service.url())});
    std::fs::write(mock.file("user.json"), revoked.to_string()).unwrap();
    mock.sign_in("credentials = 'user.json'");
    let reply = mock.space.serve().call("ee_compute", &dem());
    assert!(reply.fails("remote_denied").contains("invalid_grant") && !reply.text().contains("revoked-"));
}

#[test]
fn faulty_settings_are_named_at_the_start() {
    let mock = EarthEngine::start();
    std::fs::write(mock.file("bare.json"), r#"{"refresh_token": "refresh-0123456789"}"#).unwrap();
    mock.space.write("key.json", std::fs::read(mock.file("key.json")).unwrap());
    for (lines, said) in [
        ("", "one of credentials and access_token"),
        ("credentials = 'none.json'", "cannot be read"),
        ("credentials = 'bare.json'", "client_id"),
        ("credentials = '../../workspace/key.json'", "lies inside a workspace"),
        ("credentials = 'key.json'\ncatalog = 'http://example.org/'", "https://"),
    ] {
        mock.sign_in(lines);
        let output = mock.space.command().arg("tools").output().unwrap();
        assert_contains(&String::from_utf8_lossy(&output.stderr), said);
    }
}

#[test]
fn each_tenant_has_their_own_token_and_account() {
    let mock = EarthEngine::start();
    mock.sign_in("credentials = 'key.json'\ntenants = ['alice', 'bob']\n[[earth_engine.account]]\nproject = 'other-project'\ncredentials = 'user.json'\ntenants = ['carol']");
    mock.misbehave(json!({"any_project": true}));
    let tokens = ["alice", "bob", "carol", "dave"].map(|name| mock.space.add_tenant(name));
    let site = mock.space.serve_http(&[]);
    let [alice, bob, carol, dave] = tokens.map(|token| site.caller(&token));
    let sent = [alice, bob, carol].map(|caller| {
        caller.call("ee_describe", &json!({})).ok();
        mock.asked(":listAssets").swap_remove(0)
    });
    assert_eq!(sent.each_ref().map(|request| &request["project"]), ["my-project", "my-project", "other-project"]);
    assert!(sent[0]["token"] != sent[1]["token"] && !site.whole_log().contains("ya29."));
    assert_contains(dave.call("ee_describe", &json!({})).fails("remote_denied"), "no Earth Engine account");
}

#[test]
fn doctor_tries_each_kind_of_read_and_writes_nothing() {
    let mock = EarthEngine::start();
    let files = mock.space.files("");
    let report = mock.space.geowarrant(&["doctor", "--earth-engine"]).ok();
    assert_eq!((report.matches(" ok\n").count(), mock.space.files("")), (7, files), "{report}");
    mock.misbehave(json!({"fail": [[":computePixels", 403, 9, false]]}));
    let output = mock.space.command().args(["doctor", "--earth-engine"]).output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stdout).contains("pixels      FAILED"));
}
