//! The block engine: nothing depends on how the work is cut up, and a third party can use it.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::support::*;

/// Every tool's result and cells.
fn outcomes(space: &Space, flags: &[&str]) -> Vec<(Value, Vec<Option<u64>>)> {
    let mut server = space.serve_with(flags);
    let (dem, other) = (json!({"uri": "a.tif"}), json!({"uri": "b.tif"}));
    let calls = [
        ("raster_terrain", with(&dem, json!({"product": "slope"}))),
        ("raster_terrain", with(&dem, json!({"product": "aspect", "north": "true"}))),
        ("raster_calc", json!({"inputs": {"a": dem, "b": other}, "expression": "sqrt(a) / (b - 1)"})),
        ("raster_classify", with(&dem, json!({"method": "jenks", "sieve": 3}))),
        ("raster_composite", json!({"uris": ["a.tif", "b.tif", "c.tif"], "method": "median"})),
        ("raster_contour", with(&dem, json!({"levels": [100.5], "kind": "bands", "output": "out.geojson"}))),
        (
            "zonal_stats",
            with(
                &dem,
                json!({"zones": "zone.geojson", "stats": ["sum", "std", "median", "area"], "output": "out.geojson"}),
            ),
        ),
    ];
    let run = |(tool, arguments): (&str, Value)| {
        let arguments = with(&json!({"output": "out.tif", "overwrite": true}), arguments);
        let mut result = server.justified(tool, &arguments).ok();
        ["justifications", "output", "replaced"].into_iter().for_each(|name| result[name] = Value::Null);
        let content = match arguments["output"] == "out.tif" {
            true => space.cells("out.tif").0.into_iter().map(|cell| cell.map(f64::to_bits)).collect(),
            false => space.read("out.geojson").into_iter().map(|byte| Some(byte.into())).collect(),
        };
        (result, content)
    };
    calls.map(run).into()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 4, max_shrink_iters: 0, rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_block_size_thread_count_or_file_layout_changes_a_bit(
        width in 520..1100usize,
        height in 20..70usize,
        is_tall: bool,
        block in 13..200u32,
        threads in 2..6u32,
        tile in 1..9u32,
    ) {
        let (space, size) = (Space::new(), if is_tall { (height, width) } else { (width, height) });
        let surface = |x: usize, y: usize| if noise(y, x) < 0.02 { -1.0 } else { (100.0 + 40.0 * ((x + 2 * y) as f64 / 29.0).sin() + noise(x, y)) as f32 };
        let grid = Grid::new(size, "EPSG:3857", (1e6, 8e6), 90.0).nodata(-1.0);
        grid.write(&space, "a.tif", surface);
        grid.write(&space, "b.tif", |x, y| (noise(x, y) * 5.0) as i32);
        Grid { transform: [1e6 - 630.0, 90.0, 0.0, 8e6 - 450.0, 0.0, -90.0], ..grid }.write(&space, "c.tif", surface);
        space.write("zone.geojson", feature_collection(3857, &[json!({"type": "Polygon", "coordinates": [[[1e6 + 7.0, 8e6 - 9.0], [1.1e6, 7.99e6], [1.01e6, 7.9e6], [1e6 + 7.0, 8e6 - 9.0]]]})]));
        let plain = outcomes(&space, &["--threads", "1"]);

        for name in ["a.tif", "c.tif"] {
            space.run(&format!("gdal_translate -q -co TILED=YES -co BLOCKXSIZE={} -co BLOCKYSIZE=48 -co COMPRESS=LZW {name} tiled.tif", tile * 16));
            std::fs::rename(space.path("tiled.tif"), space.path(name)).unwrap();
        }
        for (plain, other) in plain.into_iter().zip(outcomes(&space, &["--threads", &threads.to_string(), "--block-size", &block.to_string()])) {
            prop_assert_eq!(&plain.0, &other.0);
            prop_assert!(plain.1 == other.1, "the outputs differ: {}", plain.0);
        }
    }
}

#[test]
fn the_manuals_neighbourhood_tool_works_as_a_third_party_plugin() {
    let source = std::fs::read_to_string(repository().join("sdk/templates/tool/src/lib.rs")).unwrap();
    assert_contains(
        &std::fs::read_to_string(repository().join("docs/blocks.md")).unwrap(),
        source.split_once("\n\n").unwrap().1,
    );

    let space = Space::new();
    space.plugin("relief", component("template-tool"));
    let height = |x: usize, y: usize| (noise(y, x) > 0.1).then(|| (noise(x, y) * 1000.0).floor());
    Grid::utm(50, 40).nodata(-1.0).write(&space, "rough.tif", |x, y| height(x, y).unwrap_or(-1.0));
    let mut server = space.serve_with(&["--plugins", space.outside("").to_str().unwrap(), "--block-size", "5"]);
    server.call("local_relief", &io("rough.tif", "out.tif", json!({"radius": 7}))).ok();
    let near = |at: usize, length: usize| at.saturating_sub(7)..(at + 8).min(length);
    let relief = |x, y| {
        Some(height(x, y)? - near(y, 40).flat_map(|y| near(x, 50).filter_map(move |x| height(x, y))).reduce(f64::min)?)
    };
    assert_eq!(space.cells("out.tif").0, (0..2000).map(|cell| relief(cell % 50, cell / 50)).collect::<Vec<_>>());
}

#[test]
fn a_damaged_block_or_a_limit_ends_the_job_and_leaves_nothing() {
    let space = Space::new();
    Grid::utm(1100, 1100).write(&space, "plain.tif", |x, y| noise(x, y) as f32);
    space.run("gdal_translate -q -co TILED=YES -co COMPRESS=DEFLATE plain.tif damaged.tif");
    let mut bytes = space.read("damaged.tif");
    let late = bytes.len() * 9 / 10;
    bytes[late..late + 300_000].fill(0xff);
    space.write("damaged.tif", bytes);
    let (before, slope) = (space.visible_files(), |uri| io(uri, "out.tif", json!({"product": "slope"})));
    assert_contains(
        space.serve().call("raster_terrain", &slope("damaged.tif")).fails("unreadable_dataset"),
        "damaged.tif",
    );
    assert_contains(
        space
            .serve_with(&["--max-cells", "1000000"])
            .call("raster_terrain", &slope("plain.tif"))
            .fails("limit_exceeded"),
        "--max-cells",
    );
    assert_eq!(space.visible_files(), before);
}
