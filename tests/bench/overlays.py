"""A spatial join and an overlay beside GeoPandas, from one GeoPackage to another."""

import sys
from statistics import median

import geopandas
import numpy as np
import shapely
from analysis import program
from report import REPEATS, row
from servers import geowarrant
from vectors import COLUMNS, ROWS, SOUTH, SPACING, WEST, parcels

POINTS, ZONES = 1_000_000, 10_000
# Its clock starts after the imports, as ours does after the server has started.
GEOPANDAS = """
import sys, time, pathlib, geopandas
started = time.perf_counter()
a, b = geopandas.read_file(sys.argv[1]), geopandas.read_file(sys.argv[2])
({}).to_file(sys.argv[3])
pathlib.Path(sys.argv[3] + ".time").write_text(str(time.perf_counter() - started))
"""


def write_inputs(workspace):
    """Zones are Voronoi cells with about 40 vertices each, over the parcels' extent."""
    random, size = np.random.default_rng(2), np.array([COLUMNS, ROWS]) * SPACING
    corner = np.array([WEST, SOUTH]) - SPACING / 2
    frame = shapely.box(*corner, *(corner + size))
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(corner + random.random((ZONES, 2)) * size)))
    zones = {"zone": np.arange(ZONES), "label": [f"zone {n}" for n in range(ZONES)]}
    shapes = shapely.segmentize(shapely.intersection(cells, frame), 50)
    geopandas.GeoDataFrame(zones, geometry=shapes, crs=32633).to_file(workspace / "zones.gpkg")
    points = {"number": np.arange(POINTS), "people": random.integers(1, 9, POINTS)}
    shapes = shapely.points(corner + random.random((POINTS, 2)) * size)
    geopandas.GeoDataFrame(points, geometry=shapes, crs=32633).to_file(workspace / "points.gpkg")
    parcels(workspace)


def compare(workspace, cache, name, inputs, call, expression, summary, is_target=True):
    """The two take turns, so that a slow minute of the machine falls on each alike."""
    outputs = [workspace / "ours.gpkg", workspace / "theirs.gpkg"]

    def ours():
        outputs[0].unlink(missing_ok=True)
        with geowarrant(workspace, cache) as server:
            files = {"uri": inputs[0], "other": inputs[1]} if call[0] != "vector_sql" else {}
            return server.call(call[0], **files, output="ours.gpkg", **call[1])[1], server.peak_mib()

    def theirs():
        outputs[1].unlink(missing_ok=True)
        paths = [workspace / name for name in inputs]
        peak = program(sys.executable, "-c", GEOPANDAS.format(expression), *paths, outputs[1])[1]
        return float((workspace / "theirs.gpkg.time").read_text()), peak

    runs = list(zip(*((ours(), theirs()) for _ in range(REPEATS)), strict=True))
    times, peaks = [median(run[0] for run in side) for side in runs], [max(run[1] for run in side) for side in runs]
    assert np.allclose(*(summary(geopandas.read_file(output)) for output in outputs), rtol=1e-9)
    verdict = f" (half the memory, {'met' if peaks[0] <= peaks[1] / 2 else 'MISSED'})" if is_target else ""
    row(name + verdict, *times, 1 if is_target else None, peaks)


def overlays(workspace, cache):
    print("\n| Job | geowarrant | GeoPandas | Ratio | Target | Peak MiB, ours / theirs |\n" + "|---" * 6 + "|")
    write_inputs(workspace)
    compare(
        workspace,
        cache,
        "A million points joined to 10,000 polygons",
        ["points.gpkg", "zones.gpkg"],
        ("vector_join", {"predicate": "within"}),
        "geopandas.sjoin(a, b, how='left', predicate='within')",
        lambda frame: frame.sort_values("number").zone.to_numpy(float),
    )
    compare(
        workspace,
        cache,
        "200,000 parcels intersected with 10,000 zones",
        ["parcels.gpkg", "zones.gpkg"],
        ("vector_overlay", {"operation": "intersection"}),
        "geopandas.overlay(a, b)",
        lambda frame: frame.sort_values(["number", "zone"]).geometry.area.to_numpy(),
    )
    summed = "a.assign(people_sum=geopandas.sjoin(b, a, predicate='within').groupby('index_right').people.sum())"
    sql = "SELECT z.*, sum(people) AS people_sum FROM z JOIN p ON ST_Contains(z.geometry, p.geometry) GROUP BY z.fid"
    tables = {"z": {"uri": "zones.gpkg"}, "p": {"uri": "points.gpkg"}}
    for name, call in {
        "The points summed by polygon": ("vector_join", {"predicate": "contains", "aggregates": {"people": ["sum"]}}),
        "The same in SQL": ("vector_sql", {"inputs": tables, "sql": sql}),
    }.items():
        inputs = ["zones.gpkg", "points.gpkg"]
        compare(workspace, cache, name, inputs, call, summed, lambda f: f.sort_values("zone").people_sum, False)
