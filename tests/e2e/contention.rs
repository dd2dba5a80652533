//! Calls and servers that share a workspace, and a workspace that cannot be written.

use crate::support::*;

fn constant(value: usize, more: Value) -> Value {
    with(&json!({"inputs": {"a": "dem.tif"}, "expression": format!("a * 0 + {value}"), "output": "same.tif"}), more)
}

#[test]
fn of_calls_with_one_output_the_first_wins_and_with_overwrite_the_last() {
    let space = Space::new();
    let mut server = space.serve();
    let mut race = |more: Value| {
        let ids = Vec::from_iter((0..6).map(|value| server.begin("raster_calc", &constant(value, more.clone()))));
        let outcomes = Vec::from_iter(ids.into_iter().map(|id| server.reply(id).details()["code"].clone()));
        let (stats, lineage) =
            (server.stats("same.tif"), server.provenance("lineage", json!({"uri": "same.tif"})).ok());
        assert_eq!(stats["min"], stats["max"]);
        let written = stats["min"].as_f64().unwrap() as usize;
        assert_eq!(lineage["steps"][0]["arguments"]["expression"], format!("a * 0 + {written}"));
        (outcomes, written)
    };
    let (outcomes, written) = race(json!({}));
    assert_eq!(
        outcomes,
        Vec::from_iter((0..6).map(|n| if n == written { Value::Null } else { json!("output_exists") }))
    );
    assert_eq!(race(json!({"overwrite": true})).0, vec![Value::Null; 6]);
    assert_eq!((space.files(".preflight/provenance").len(), space.files(".preflight/staging").len()), (7, 0));
}

#[test]
fn two_servers_lose_no_layer_of_one_geopackage_and_share_their_reasons() {
    let space = Space::new();
    let mut servers = [space.serve(), space.serve()];
    let add = |n: usize| json!({"uri": "sites.geojson", "output": "all.gpkg", "output_layer": format!("layer{n}"), "dst_crs": "EPSG:32632"});
    servers[0].justified("vector_reproject", &add(8)).ok();
    let ids = Vec::from_iter((0..8).map(|n| servers[n % 2].begin("vector_reproject", &add(n))));
    let replies = Vec::from_iter(ids.into_iter().enumerate().map(|(n, id)| servers[n % 2].reply(id)));
    for (n, reply) in replies.iter().enumerate().filter(|(_, reply)| reply.0["isError"] == true) {
        reply.fails("dataset_busy");
        servers[n % 2].call("vector_reproject", &add(n)).ok();
    }
    assert_eq!(space.run("ogrinfo -so -al all.gpkg").matches("Feature Count: 3").count(), 9);
    assert_eq!(space.files(".preflight/staging"), [""; 0]);
}

#[test]
#[ignore = "needs user namespaces; runs with the tests on real files"]
fn a_workspace_that_cannot_be_written_is_still_read() {
    let space = Space::new();
    let before = space.files("");
    let setup = "mount --bind \"$PWD\" \"$PWD\" && mount -o remount,ro,bind \"$PWD\" && cd \"$PWD\"";
    let mut server = space.serve_after(&["unshare", "--map-root-user", "--mount", "sh"], setup);
    assert_eq!(server.call("raster_stats", &json!({"uri": "dem.tif"})).ok()["total_pixels"], 160 * 120);
    server.call("workspace_list", &json!({})).ok();
    server.call("render", &json!({"uri": "dem.tif"})).ok();
    for (tool, arguments) in [
        ("raster_calc", constant(1, json!({}))),
        ("raster_reproject", warp("dem.tif", "EPSG:32632", "cubic")),
        ("raster_info", json!({"uri": "dem.tif", "background": true})),
        ("vector_query", json!({"uri": "sites.geojson", "geometry": [-180, -90, 180, 90]})),
        ("workspace_manage", json!({"action": "delete", "uri": "dem.tif"})),
        ("map", json!({"action": "add", "uri": "dem.tif"})),
    ] {
        assert_contains(server.call(tool, &arguments).fails("permission_denied"), "--read-only");
    }
    assert_eq!(space.files(""), before);
}

#[test]
fn a_cog_and_a_warp_share_a_full_cache() {
    let space = Space::new();
    drop(Grid::utm(3000, 3000).write(&space, "big.tif", |column, row| 1000.0 * noise(column, row) as f32));
    let mut server = Server::start(space.command().env("GDAL_CACHEMAX", "4").args(["--timeout", "60"]));
    let warping = warp("big.tif", "EPSG:3857", "nearest");
    server.justified("raster_reproject", &warping).ok();
    let calls = [
        ("raster_reproject", warping),
        ("raster_convert", io("big.tif", "cog.tif", json!({"driver": "COG", "overwrite": true}))),
    ];
    for order in [[0, 1], [1, 0], [0, 1]] {
        let ids = order.map(|call| server.begin(calls[call].0, &calls[call].1));
        ids.into_iter().for_each(|id| drop(server.reply(id).ok()));
    }
    assert_eq!(Cells::read(space.path("cog.tif"), 1).differences_from(&Cells::read(space.path("big.tif"), 1)), 0);
}
