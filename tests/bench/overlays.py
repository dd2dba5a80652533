"""A spatial join and an overlay beside GeoPandas, from one GeoPackage to another."""

from functools import partial

import geopandas
import numpy as np
from floors import floor
from harness import served
from layers import parcels, points, zones
from programs import fresh, script
from records import TENTH, Job, Peer, Target

TARGET = Target(1, share_of_peer_memory=0.5)
GEOPANDAS = """
import json, sys, time, geopandas, pyogrio
started = time.perf_counter()
a, b = geopandas.read_file(sys.argv[1]), geopandas.read_file(sys.argv[2])
({}).to_file(sys.argv[3])
print(json.dumps(dict(seconds=time.perf_counter() - started)))
"""
SUMS = "SELECT z.*, sum(people) AS people_sum FROM z JOIN p ON ST_Contains(z.geometry, p.geometry) GROUP BY z.fid"


def pair(tool, **arguments):
    return lambda first, second: (tool, {"uri": first, "other": second, **arguments})


def sums_in_sql(first, second):
    return "vector_sql", {"inputs": {"z": {"uri": str(first)}, "p": {"uri": str(second)}}, "sql": SUMS}


def compare(bench, layers, calls, expression, summary, target, runs=3):
    """`calls` gives our tool and its arguments for the two inputs, by the job's name."""
    inputs, other = [layer(bench) for layer in layers], bench.workspace / "theirs.gpkg"

    def job(output, name, call):
        def ours(scale=1):
            tool, arguments = call(*(layer(bench, scale) for layer in layers))
            return served(bench.geowarrant, tool, output=fresh(output), **arguments)

        def check(*_):
            assert np.allclose(*(summary(geopandas.read_file(path)) for path in [output, other]), rtol=1e-9)

        return Job(name, ours, peer, check, target, partial(floor, bench, inputs, [output]), TENTH, runs)

    peer = Peer("GeoPandas", lambda: script(GEOPANDAS.format(expression), *inputs, fresh(other)))
    return bench.race(*(job(bench.workspace / f"ours{n}.gpkg", *call) for n, call in enumerate(calls.items())))


def overlays(bench):
    yield from compare(
        bench,
        [points, zones],
        {"A million points joined to 10,000 polygons": pair("vector_join", predicate="within")},
        "geopandas.sjoin(a, b, how='left', predicate='within')",
        lambda frame: frame.sort_values("number").zone.to_numpy(float),
        TARGET,
    )
    yield from compare(
        bench,
        [parcels, zones],
        {"200,000 parcels intersected with 10,000 zones": pair("vector_overlay", operation="intersection")},
        "geopandas.overlay(a, b)",
        lambda frame: frame.sort_values(["number", "zone"]).geometry.area.to_numpy(),
        TARGET,
    )
    yield from compare(
        bench,
        [zones, points],
        {
            "The points summed by polygon": pair("vector_join", predicate="contains", aggregates={"people": ["sum"]}),
            "The points summed in SQL": sums_in_sql,
        },
        "a.assign(people_sum=geopandas.sjoin(b, a, predicate='within').groupby('index_right').people.sum())",
        lambda frame: frame.sort_values("zone").people_sum,
        Target(),
        runs=1,
    )
