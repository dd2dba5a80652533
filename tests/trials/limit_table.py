"""For each row of docs/limits.md, a call that goes just past it and what the answer must say."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import oversized as big
import shapely
from oversized import INSIDE, NORTH, WEST
from watched import BINARY, Reply, reason

KIB, MIB = 2**10, 2**20
TIF, GPKG = {"output": "out.tif"}, {"output": "out.gpkg"}
BOX = [WEST, NORTH - 100, WEST + 100, NORTH]


@dataclass
class Limit:
    row: str  # The first cell of its row in the manual.
    says: str  # A pattern for the error or warning, with any commas taken out of its numbers.
    attempt: Callable  # Takes a `Trial` and gives a `Reply`.
    cpu_seconds: int = 5
    flags: tuple = ()


def observed(text):
    """For a limit that makes callers wait or forgets things, and so has no message of its own."""
    return Reply("observed", text)


def stats(t, uri, **more):
    return t.raster_stats(uri=uri, **more)


def large_sample(t):
    reply = stats(t, big.vrt(4200), sample_size=2**24 + 1)
    return observed(f"{reply.result['band_stats'][0]['sample_count']} values, {reply.warnings[0]['code']}")


def calc(t, expression, count=1):
    band = {"uri": big.ramp()}
    return t.raster_calc(TIF, inputs={f"a{n}": band for n in range(count)}, expression=expression)


def watershed(t, **more):
    return t.hydro_watershed({"uri": big.ramp(), "conditioning": "fill", "outlets": [INSIDE]}, more)


def zonal(t, side, statistics, **more):
    return t.zonal_stats(uri=big.ramp(side, dtype="int32"), zones=big.square(side), stats=statistics, **more)


def sql(t, text, count=1, **more):
    table = {"uri": big.table("v", [1])}
    return t.vector_sql(more, inputs={f"t{n}": table for n in range(count)}, sql=text)


def dates(count):
    return [str(np.datetime64("2000-01-01") + day) for day in range(count)]


def stack(count):
    return {"uri": big.vrt(4, count), "dates": dates(count)}


def long_rows(count=100):
    return big.layer([shapely.Point(INSIDE)] * count, text=np.array(["x" * 300] * count, object))


def calls_at_once(t):
    for n in range(17):
        call = {"name": "stac_describe", "arguments": {"catalog_url": f"{t.mock.url}/slow/5/{n}"}}
        t.server.send(id=f"call {n}", method="tools/call", params=call)
    t.help()
    return observed(f"{t.mock.most_under_way} at once")


def start_job(t, path):
    return t.server.once("stac_search", {"catalog_url": f"{t.mock.url}/{path}", "background": True})


def most_under_way(t, paths):
    for job in [start_job(t, path) for path in paths]:
        t.jobs(action="status", job_id=job.result["job_id"], wait=50)
    return observed(f"{t.mock.most_under_way} at once")


def unfinished_jobs(t):
    for n in range(201):
        if (reply := start_job(t, f"slow/100/{n}")).code:
            return Reply(reply.code, f"After {n} jobs: {reply.message}")
    return reply


def check_plugin(file):
    command = [BINARY, "plugin", "check", "--config", "/dev/null", file]
    done = subprocess.run(command, check=False, capture_output=True, text=True, timeout=60)
    return Reply("refused" if done.returncode else None, done.stdout + done.stderr)


def long_request(t):
    """The MCP library refuses it unread, in its own words."""
    reply = t.help(query="x" * 16 * MIB)
    return Reply("refused", reply.message) if reply.code == "json_rpc" and not t.help().code else reply


def long_justification(t):
    justification = reason("resampling", "cubic", intent="To measure slopes. " * 850)
    choice = {"domain": justification.pop("domain"), "prompt_args": {"method": "cubic"}}
    return t.store_justification(choice, justification=justification)


def saved_maps(t, count, title):
    uri = big.ramp()
    for n in range(count):
        if (reply := t.map(action="add", map=f"m{n}", uri=uri, title=title)).code:
            return reply
    kept = [n for n in range(count) if t.map(action="list", map=f"m{n}").result.get("layers")]
    return observed(f"{len(kept)} kept, from number {kept[0]}")


def map_layers(t):
    uri = big.ramp()
    return [t.map(action="add", uri=uri, name=f"layer {n}") for n in range(25)][-1]


def view(t, uri, copies=1):
    for n in range(copies):
        if (reply := t.map(action="add", uri=uri, name=f"layer {n}")).code:
            return reply
    return t.map(action="view", basemap="none")


def nested_calls(t):
    code = "1"
    for _ in range(5):
        code = f"run_code(code={code!r})"
    return t.run_code(code=code)


def long_lineage(t):
    uri = big.ramp()
    for n in range(1001):
        t.raster_convert(uri=uri, output=(uri := f"step{n}.tif"))
    return t.provenance(action="lineage", uri=uri)


def large_resource(t):
    extent = {"spatial": {"bbox": [[0, 0, 1, 1]]}, "temporal": {"interval": [[None, None]]}}
    collection = big.catalog("x" * 4 * MIB, type="Collection", extent=extent, license="other")
    return t.read(f"collection://c/metadata?catalog={big.write('collection.json', json.dumps(collection))}")


def catalog_page(t):
    big.links(big.ramp(), 5001)
    page = t.read("catalog://workspace/all/all?limit=5001").result
    return observed(f"{len(page['entries'])} entries, then {page['next_uri']}")


def listing(t, source, count):
    """With the source, there is one more."""
    big.links(source, count)
    return t.workspace_list(crs=big.CRS)


def remote_load(t):
    items = big.items(820, lambda n: {key: f"{t.mock.url}/{n}/{key}.tif" for key in "abcde"})
    return t.stac_load(TIF, items=items, assets=list("abcde"), limit=1000, bbox=[8, 45, 10, 46])


def local_load(t, count, **more):
    assets = {"red": big.ramp()}
    return t.stac_load(TIF, more, items=big.items(count, lambda _: assets), assets=["red"], bbox=[8, 45, 10, 46])


def searched_batch(t):
    search = {"catalog_url": big.items(10_100, lambda _: {"red": "cells.tif"}), "asset": "red"}
    return t.jobs(action="batch", tool="raster_info", inputs=search)


def page(reply):
    return observed(f"{len(reply.result['rows'])} rows, then {reply.result['next_offset']}")


def texts(count):
    return big.layer([shapely.Point(INSIDE)] * count, text=np.array([f"t{n}" for n in range(count)], object))


def trips(t, operation, count):
    road, places = big.layer([shapely.LineString([INSIDE, BOX[:2]])], "road.fgb"), big.points(count)
    return t.network_route(GPKG, uri=road, operation=operation, origins=places, destinations=places)


def out_of_memory(t):
    """Only here is plugin_failed the answer that is wanted."""
    reply = t.vector_simplify(GPKG, uri=big.repeated(big.circle(200_000), 40), tolerance=1, coverage=True)
    return Reply("refused", reply.message) if reply.code == "plugin_failed" else reply


FLAGS = [
    Limit("--timeout", "--timeout", lambda t: stats(t, big.vrt(99_000)), 15, ("--timeout", "3")),
    Limit("--plugin-memory", "--plugin-memory", out_of_memory, flags=("--plugin-memory", "64")),
    Limit("--max-cells", "--max-cells", lambda t: stats(t, big.vrt(100_001))),
    Limit("--max-cells", "--max-cells", lambda t: stats(t, big.ramp(20, 2)), flags=("--max-cells", "799")),
    Limit("--max-output-bytes", "--max-output-bytes", lambda t: t.raster_convert(TIF, uri=big.vrt(92_682))),
    Limit(
        "--max-output-bytes",
        "--max-output-bytes",
        lambda t: t.raster_convert(TIF, uri=big.ramp(20)),
        flags=("--max-output-bytes", "1599"),
    ),
]

CALLS = [
    Limit("Calls at once", "^16 at once", calls_at_once, 10),
    Limit("Jobs running", "^4 at once", lambda t: most_under_way(t, [f"slow/3/{n}" for n in range(5)])),
    Limit("Jobs unfinished", "^After 200 jobs: .*unfinished jobs", unfinished_jobs, 15),
    Limit("A request", "Invalid request", long_request),
    Limit(
        "A result",
        "truncated: .*offset",
        lambda t: stats(t, big.ramp(40, 20), include_histogram=True, histogram_bins=1024),
    ),
    Limit(
        "Warnings of one code",
        "Band 4 has over .* too_many_classes: More of the same kind",
        lambda t: stats(t, big.ramp(257, 6, "int32"), data_kind="categorical"),
    ),
    Limit("A justification", "16000 bytes", long_justification),
    Limit("A resource", "4 MiB|4194304", large_resource),
    Limit("A path", "4000 bytes", lambda t: stats(t, "a/" * 1998 + "b.tif")),
    Limit(
        "A name in an output's path", "220 bytes", lambda t: t.raster_convert(uri=big.ramp(), output="x" * 217 + ".tif")
    ),
    Limit("A CRS", "32 KiB|32768", lambda t: t.crs_info(crs="+proj=longlat" + " +no_defs" * 3640)),
    Limit("Rows in a page", "1000", lambda t: t.vector_query(uri=big.points(1001), limit=1001)),
    Limit("A page of a query", r"^3\d rows, then 3\d", lambda t: page(t.vector_query(uri=long_rows(), limit=100))),
    Limit(
        "A page of zones or samples",
        r"^\d\d rows, then \d\d$",
        lambda t: page(t.zonal_stats(uri=big.ramp(), zones=long_rows(), stats=["mean"])),
    ),
    Limit("Code", "100000 bytes", lambda t: t.run_code(code="#" * 100_001)),
    Limit(
        "Calls by one piece of code",
        "1000 tools",
        lambda t: t.run_code(code="for _ in range(1001):\n    jobs(action='list')"),
        20,
    ),
    Limit("Calls within calls", "4 deep", nested_calls),
    Limit("Steps in a lineage", "1000", long_lineage, 90),
    Limit(
        "Items in a batch",
        "200000",
        lambda t: t.jobs(action="batch", tool="raster_info", inputs=[f"{n}.tif" for n in range(200_001)]),
        10,
    ),
    Limit("Items that a batch finds by a search", "10000 items", searched_batch, 120),
]

FILES = [
    Limit("A VRT", "64 MiB", lambda t: t.raster_info(uri=big.vrt(20, padding=" " * 64 * MIB))),
    Limit("VRTs within VRTs", "16 deep", lambda t: t.raster_info(uri=big.nested_vrt(18))),
    Limit("A table's columns", "2000 columns", lambda t: t.vector_info(uri=big.wide_table(2001))),
    Limit("A workbook's cells", "10000000 cells", lambda t: t.vector_info(uri=big.workbook(5001, 2000))),
    Limit(
        "A JSON file in the workspace",
        "128 MiB",
        lambda t: t.stac_describe(catalog_url=big.sparse("catalog.json", 128 * MIB + 1, b"{")),
    ),
    Limit("Files in the workspaces", "2000000 files", lambda t: listing(t, big.write("empty.txt", ""), 2_000_000), 30),
    Limit("A page of the catalog", "^5000 entries, then catalog:", catalog_page),
    Limit(
        "Datasets newly opened by one listing",
        "truncated: 1 datasets? (was|were) not opened",
        lambda t: listing(t, big.ramp(), 2000),
        30,
    ),
]

RASTERS = [
    Limit("Percentiles", "101", lambda t: stats(t, big.ramp(), percentiles=[n / 2 for n in range(102)])),
    Limit("A histogram's bins", "1024", lambda t: stats(t, big.ramp(), histogram_bins=1025)),
    Limit("A statistics sample", "^16777216 values, sampled", large_sample, 15),
    Limit("Classes in a band", "65536", lambda t: stats(t, big.ramp(257, dtype="int32"), data_kind="categorical")),
    Limit("Bands in a query", "800 bands", lambda t: t.raster_query(uri=big.vrt(20, 801), geometry=BOX)),
    Limit("Overviews", "30 factors", lambda t: t.raster_convert(TIF, uri=big.ramp(100), overviews=list(range(2, 33)))),
    Limit("An expression", "4000 bytes", lambda t: calc(t, "a0" + "+1" * 1999 + "0")),
    Limit("An expression's nesting", "64 deep", lambda t: calc(t, "(" * 65 + "a0" + ")" * 65)),
    Limit("An expression's inputs", "64 rasters", lambda t: calc(t, "a0", 65)),
    Limit(
        "Classes to sort into",
        "253",
        lambda t: t.raster_classify(TIF, uri=big.ramp(), method="breaks", breaks=list(range(254))),
    ),
    Limit(
        "Keys of a remap",
        "2000 entries",
        lambda t: t.raster_classify(TIF, uri=big.ramp(), method="remap", remap=dict.fromkeys(range(2001), 1)),
    ),
    Limit("Contour levels", "10000 levels", lambda t: t.raster_contour(GPKG, uri=big.ramp(), interval=399 / 10_002)),
    Limit("Contour levels", "2000", lambda t: t.raster_contour(GPKG, uri=big.ramp(), levels=list(range(2001)))),
    Limit(
        "Vertices of contour bands",
        "7000000 vertices",
        lambda t: t.raster_contour(GPKG, uri=big.noise(1000), kind="bands", interval=0.12),
        60,
    ),
    Limit(
        "Contour segments in one block",
        "4000000 segments",
        lambda t: t.raster_contour(GPKG, uri=big.noise(512), interval=0.02),
        60,
    ),
    Limit(
        "Files in a stack or a mosaic",
        "12000 files",
        lambda t: t.raster_composite(TIF, uris=[big.ramp()] * 12_001, method="mean"),
        30,
    ),
    Limit("Bands read together, and planes of a cube's variable", "1048576", lambda t: stats(t, big.cube(2**20 + 1))),
    Limit(
        "Coordinates of a curvilinear grid",
        "50000000",
        lambda t: t.raster_sample(uri=big.swath(7072), points=[[9, 45]]),
    ),
    Limit(
        "Lines of an .xyz grid", "30000000 lines", lambda t: stats(t, big.write("grid.xyz", "1 1 1\n" * 30_000_001)), 15
    ),
    Limit("Points to sample", "100000", lambda t: t.raster_sample(uri=big.ramp(), points=[INSIDE] * 100_001)),
    Limit("Sampled values", "1000000 values", lambda t: t.raster_sample(uri=big.ramp(20, 101), points=[INSIDE] * 9901)),
    Limit(
        "Zones", "2000000 zones", lambda t: t.zonal_stats(uri=big.ramp(), zones=big.points(2_000_001), stats=["mean"])
    ),
    Limit("Statistics of a zone", "40 statistics", lambda t: zonal(t, 20, [f"p{n}" for n in range(1, 42)])),
    Limit("Different values in a zone", "256", lambda t: zonal(t, 17, ["fractions"])),
    Limit("Different values in a zone", "70000", lambda t: zonal(t, 265, ["majority"])),
    Limit("Outlets", "10000", lambda t: watershed(t, outlets=[INSIDE] * 10_001)),
    Limit("A snap", "500 cells", lambda t: watershed(t, snap_distance=5020)),
    Limit("A breach", "2000", lambda t: watershed(t, conditioning="breach", max_breach_length=20_050)),
    Limit(
        "A focal window or a search for data, with its block",
        "too many",
        lambda t: t.raster_focal(TIF, uri=big.vrt(4000, source=big.ramp()), statistic="mean", radius=18_000, unit="m"),
    ),
    Limit(
        "Observers, and destinations of least-cost paths",
        "10000",
        lambda t: t.raster_viewshed(TIF, uri=big.ramp(), observers=big.points(10_001)),
    ),
    Limit(
        "Criteria and constraints",
        "32",
        lambda t: t.raster_suitability(
            TIF, criteria={f"c{n}": {"uri": big.ramp(), "weight": 1, "prefer": "low"} for n in range(33)}
        ),
    ),
]

LAYERS = [
    Limit(
        "What an archive's dataset, a .gz or a workbook unpacks to",
        "256 MiB",
        lambda t: t.vector_info(uri=big.gzipped_table(256 * MIB)),
    ),
    Limit("Files in an archive", "200000 files", lambda t: t.vector_info(uri=big.archive(200_001))),
    Limit(
        "Observations at stations, or .xyz points",
        "2000000",
        lambda t: t.vector_info(uri=big.write("points.xyz", "1 1 1\n" * 2_000_001)),
    ),
    Limit("where", "262144 bytes", lambda t: t.vector_query(uri=big.points(1), where=f"v = {'1' * (256 * KIB - 3)}")),
    Limit("Fields in a query's summary", "40", lambda t: t.vector_query(uri=big.wide_table(41))),
    Limit(
        "Layers in one conversion",
        "250",
        lambda t: t.vector_convert(GPKG, uri=big.repeated(big.points(1), 251, as_layers=True)),
    ),
    Limit(
        "A buffer on the ground",
        "5000 km",
        lambda t: t.vector_buffer(GPKG, uri=big.points(1), distance=5001, unit="km"),
    ),
    Limit("A buffer in the CRS's unit", "1e15", lambda t: t.vector_buffer(GPKG, uri=big.points(1), distance=1.001e15)),
    Limit(
        "A buffer's segments to a quarter circle",
        "256",
        lambda t: t.vector_buffer(GPKG, uri=big.points(1), distance=1, resolution=257),
    ),
    Limit(
        "A coverage",
        "20000000 vertices",
        lambda t: t.vector_simplify(GPKG, uri=big.repeated(big.circle(200_000), 100), tolerance=1, coverage=True),
        60,
    ),
    Limit(
        "Features held in memory",
        "16777216",
        lambda t: t.vector_join(GPKG, uri=big.square(1), other=big.points(2**24 + 1), predicate="intersects"),
        60,
    ),
    Limit(
        "Matches of one batch of features",
        "16777216 matches",
        lambda t: t.vector_join(GPKG, uri=big.points(4200), other="points.shp", on=["v"]),
    ),
    Limit(
        "Matches of one batch of features",
        "16777216 matches",
        lambda t: t.vector_join(GPKG, uri=big.points(4200), other="points.shp", predicate="intersects"),
        30,
    ),
    Limit(
        "Different texts to rasterize",
        "65534",
        lambda t: t.vector_rasterize(TIF, uri=texts(65_535), field="text", like=big.ramp()),
    ),
    Limit("sql", "100000 bytes", lambda t: sql(t, "SELECT 1 FROM t0 --".ljust(100_001, "-"))),
    Limit("Inputs of sql", "32", lambda t: sql(t, "SELECT 1 FROM t0", 33)),
    Limit("One value in sql", "256 MiB", lambda t: sql(t, f"SELECT length(zeroblob({256 * MIB + 1})) FROM t0")),
    Limit(
        "The attributes that sql holds of an input",
        "1024 MiB",
        lambda t: t.vector_sql(
            inputs={
                "t": {
                    "uri": big.repeated(
                        big.layer([shapely.Point(INSIDE)] * 1000, text=np.array(["x" * 10_800] * 1000, object)), 100
                    )
                }
            },
            sql="SELECT max(a.text) FROM t a JOIN t b ON a.fid = b.fid",
        ),
        30,
    ),
    Limit(
        "The rows that sql keeps",
        "1024 MiB",
        lambda t: sql(
            t,
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 110000) SELECT hex(zeroblob(5000)) x FROM n",
            output="out.csv",
        ),
        30,
    ),
    Limit("Points in crs_info", "200", lambda t: t.crs_info(action="distance", points=[[9, 45]] * 201)),
    Limit(
        "Points to interpolate, spread or cluster, and a network's vertices",
        "12000000",
        lambda t: t.points_density(TIF, uri=big.points(12_000_001), bandwidth=50, unit="m", like=big.ramp()),
        30,
    ),
    Limit(
        "Pairs of neighbours",
        "60000000 neighbours",
        lambda t: t.spatial_autocorrelation(
            uri=big.scattered(7800), field="v", statistic="moran", neighbours="distance", distance=1000, unit="m"
        ),
        30,
    ),
    Limit(
        "Features of a grid",
        "10000000",
        lambda t: t.vector_grid(GPKG, uri=big.square(320), shape="square", size=1, unit="m"),
    ),
    Limit("Trips", "100000 paths", lambda t: trips(t, "path", 317)),
    Limit("Trips", "matrix of 5000000", lambda t: trips(t, "matrix", 2237)),
]

REMOTE = [
    Limit("Items in a search", "2000", lambda t: t.stac_search(catalog_url=big.items(1, lambda _: {}), limit=2001)),
    Limit("Items in a load", "200", lambda t: local_load(t, 201)),
    Limit("Items in a load", "1000", lambda t: local_load(t, 1001, limit=1001)),
    Limit("Remote files in a load", "4096", remote_load),
    Limit(
        "A request to an API",
        "1048576|1 MiB",
        lambda t: t.stac_search(catalog_url=f"{t.mock.url}/api", ids=["x" * MIB]),
    ),
    Limit("An API's answer", "32 MiB", lambda t: t.stac_describe(catalog_url=f"{t.mock.url}/long/{32 * MIB}")),
    Limit(
        "Requests under way for one caller",
        "^64 at once",
        lambda t: most_under_way(t, [f"parent/{n}" for n in range(3)]),
    ),
]


def report(t, sections):
    return t.report(title="Trial", sections=sections, output="out.pdf")


PICTURES = [
    Limit("A picture's side", "4096", lambda t: t.render(uri=big.ramp(), width=4097)),
    Limit("A picture's layers", "12 items", lambda t: t.render(uri=big.ramp(), layers=[{"uri": "cells.tif"}] * 13)),
    Limit("Features in a layer of a picture", "1000000", lambda t: t.render(uri=big.points(1_000_001)), 30),
    Limit("Breaks between colours", "19", lambda t: t.render(uri=big.ramp(), breaks=list(range(20)))),
    Limit(
        "Rows in a histogram", "2000000", lambda t: t.render(kind="histogram", uri=big.points(2_000_001), field="v"), 30
    ),
    Limit("An animation", "200", lambda t: t.render(stack(201), kind="animation")),
    Limit(
        "An animation",
        "200 million",
        lambda t: t.render(stack(13), kind="animation", width=4096, height=4096, bare=True),
    ),
    Limit("A series", "5000", lambda t: t.render(stack(5001), kind="series"), 15),
    Limit(
        "A series",
        "200000",
        lambda t: t.render(kind="series", uri=big.table("date,v", ["2024-06-01,1"] * 200_001), field="v"),
    ),
    Limit(
        "Lines in a series",
        "holds 20",
        lambda t: t.render(
            kind="series",
            uri=big.table("date,v,site", [f"2024-06-01,1,s{n}" for n in range(21)]),
            field="v",
            label="site",
        ),
    ),
    Limit(
        "A chart of a table",
        "40 labels",
        lambda t: t.render(kind="bar", uri=big.table("n,v", [f"{n},1" for n in range(41)]), field="v", label="n"),
    ),
    Limit("A report", "40 figures", lambda t: report(t, [{"map": {"uri": big.ramp()}}] * 41)),
    Limit("A table in a report", "2000", lambda t: report(t, [{"table": {"uri": big.table("n,v", ["1,1"] * 2001)}}])),
    Limit("A map's layers", "24", map_layers),
    Limit(
        "The arguments of a map's layers",
        "10000 bytes",
        lambda t: t.map(action="add", uri=big.ramp(), x_field="x" * 10_000),
    ),
    Limit("Features in a layer of a map", "100000", lambda t: view(t, big.points(100_001)), 15),
    Limit("A map's packed data", "layer_reduced", lambda t: view(t, big.noise(2000), 4), 90),
]

PLUGINS = [
    Limit("A plugin's file", "128 MiB", lambda _: check_plugin(big.sparse("plugin.wasm", 128 * MIB + 1))),
    Limit("Its manifest", "256 KiB", lambda _: check_plugin(big.component("geowarrant-manifest", 256 * KIB + 1))),
    Limit("One saved text, such as a map", "8388608", lambda t: saved_maps(t, 1, "x" * 8 * MIB)),
    Limit("Its saved texts", "^500 kept, from number 1$", lambda t: saved_maps(t, 501, "Trial"), 30),
    Limit("Its saved texts", "^16 kept, from number 1$", lambda t: saved_maps(t, 17, "x" * 8_000_000), 30),
]

LIMITS = FLAGS + CALLS + FILES + RASTERS + LAYERS + REMOTE + PICTURES + PLUGINS

# Only a misbehaving plugin meets these: the file in tests/e2e and the test in it.
ELSEWHERE = {
    "Tiles at the closest zoom": ("plain_files.rs", "tiles_hold_every_feature_where_it_lies"),
    "Features from a service": ("feature_services.rs", "a_wfs_is_paged_and_asked_with_latitude_first"),
    "Layers in one merge": ("vector_edit.rs", "merged_layers_share_a_crs_and_their_fields"),
    "An instance's log": ("plugins.rs", "what_a_guest_logs_prints_or_panics_with_reaches_the_log_and_only_the_log"),
    **dict.fromkeys(
        ["Its handles", "Its open scans", "Cells in one read", "Warnings in a result"],
        ("plugins.rs", "a_misbehaving_guest_costs_one_call"),
    ),
}
UNTRIED = {
    "A bundled plan, assess or review": "it takes a bundled plugin that misbehaves",
    "Files in a Parquet table": "it takes 10,001 files",
}
