//! Raster steps without an `output`, whose results are handles.

use crate::support::*;

fn write_dem(space: &Space) {
    Grid::utm(300, 280).write(space, "dem.tif", |x, y| (3.0 * x as f64 + 20.0 * noise(x, y)) as f32);
}

/// Warp, slope and threshold, with these `output`s for the first two.
fn chain(server: &mut Server, between: [Option<&str>; 2], output: &str) -> [Value; 2] {
    let warp = json!({"uri": "dem.tif", "dst_crs": "EPSG:32632", "resampling": "bilinear", "output": between[0]});
    let warped = server.justified("raster_reproject", &warp).ok()["output"]["uri"].take();
    let slope = json!({"uri": warped, "product": "slope", "output": between[1]});
    let slope = server.justified("raster_terrain", &slope).ok()["output"]["uri"].take();
    let steep = json!({"inputs": {"slope": {"uri": slope}}, "expression": "slope > 25", "output": output});
    server.justified("raster_calc", &steep).ok();
    [warped, slope]
}

fn rasters(space: &Space) -> Vec<String> {
    space.visible_files().into_iter().filter(|name| name.ends_with(".tif")).collect()
}

#[test]
fn a_chain_through_handles_gives_the_cells_of_one_through_files_and_replays() {
    let (space, other) = (Space::new(), Space::new());
    write_dem(&space);
    other.write("dem.tif", space.read("dem.tif"));
    let (before, mut server) = (rasters(&space).len(), space.serve());
    let handles = chain(&mut server, [None, None], "steep.tif");
    assert!(handles.iter().all(|uri| uri.as_str().unwrap().starts_with("query://")), "{handles:?}");
    assert_eq!(rasters(&space).len(), before + 1);
    chain(&mut server, [Some("utm.tif"), Some("slope.tif")], "filed.tif");
    assert_eq!(space.cells("steep.tif").distinct(), [0.0, 1.0]);
    assert_eq!(space.cells("steep.tif").differences_from(&space.cells("filed.tif")), 0);

    server.provenance("export", json!({"uri": "steep.tif", "output": "flow.json"})).ok();
    server.provenance("export", json!({"uri": "steep.tif", "output": "flow.py"})).ok();
    let flow = space.path("flow.json");
    let replayed: Value =
        serde_json::from_str(&succeed(other.command().arg("replay").arg(flow).arg("--json"))).unwrap();
    assert_eq!(column(&replayed["replayed"], "status"), json!(["ran", "ran", "ran"]), "{replayed}");
    assert_eq!(other.cells("steep.tif").differences_from(&space.cells("steep.tif")), 0);
    assert_eq!(rasters(&other).len(), before + 1);
    let left = Vec::from_iter(other.files(".preflight").into_iter().filter(|name| name.ends_with(".tif")));
    assert!(left.is_empty(), "{left:?}");
}

#[test]
fn a_handle_in_a_variable_outlives_the_many_that_are_made_after_it() {
    let space = Space::new();
    Grid::utm(4, 4).write(&space, "one.tif", |_, _| 1f32);
    let mut server = space.serve();
    let add = "def add(uri, n):\n    return raster_calc(inputs={'a': {'uri': uri}}, expression=f'a + {n}')['output']['uri']\n";
    server.run_code("sums", &format!("{add}kept = add('one.tif', 41)")).ok();
    server.run_code("sums", "last = 'one.tif'\nfor _ in range(130):\n    last = add(last, 1)").ok();
    let means = "print([raster_stats(uri=uri)['band_stats'][0]['mean'] for uri in (kept, last)])";
    assert_eq!(server.run_code("sums", means).ok()["stdout"], "[42.0, 131.0]\n");
}

#[test]
fn a_batch_must_say_where_its_results_go() {
    let space = Space::new();
    space.write_tiles(2);
    let mut batch = justified_warp_of_tiles();
    batch["arguments"].as_object_mut().unwrap().remove("output");
    assert_contains(space.serve().call("jobs", &batch).fails("invalid_argument"), "output");
}
