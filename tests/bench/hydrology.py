"""Filling, directions and accumulation beside pyflwdir, and the largest DEM that must work."""

from dataclasses import replace
from functools import partial

import numpy as np
import rasterio
from floors import floor
from harness import served
from programs import fresh, script
from rasters import dem
from records import TENTH, Figure, Job, Peer, Target

SIDE, LARGE_SIDE, HUGE_SIDE, BYTES_LIMIT = 4096, 10_000, 30_000, 24
EVERYTHING = ["conditioned", "direction", "accumulation", "area", "streams", "twi", "hand"]
# Its first call compiles, so that is made on a corner, before the clock starts.
PYFLWDIR = """
import json, sys, time
import pyflwdir, rasterio

def route(dem):
    filled, directions = pyflwdir.dem.fill_depressions(dem, nodata=-9999.0)
    return filled, pyflwdir.from_array(directions, ftype="d8", check_ftype=False).upstream_area("cell")

with rasterio.open(sys.argv[1]) as source:
    route(source.read(1, window=((0, 64), (0, 64))))
    started = time.perf_counter()
    dem, profile = source.read(1), {**source.profile, "zlevel": 1, "num_threads": "all_cpus"}
read = time.perf_counter()
filled, counts = route(dem)
routed = time.perf_counter()
with rasterio.open(sys.argv[2], "w", **{**profile, "dtype": "int32"}) as target:
    target.write(counts, 1)
print(json.dumps(dict(seconds=time.perf_counter() - started, routing=routed - read)))
with rasterio.open(sys.argv[3], "w", **profile) as target:
    target.write(filled, 1)
"""


def cells(path):
    with rasterio.open(path) as raster:
        return raster.read(1)


def flow(bench, name, side, conditioning, products, routing="d8"):
    """A single run without a peer, which is checked for draining every cell."""
    outputs = {product: bench.workspace / f"{product}.tif" for product in products}

    def justify(server):
        server.justify("hydrology", "justify_hydrology_conditioning", conditioning_method=conditioning, routing=routing)

    def ours(scale=1):
        paths = {product: str(fresh(path)) for product, path in outputs.items()}
        arguments = {"conditioning": conditioning, "routing": routing, "outputs": paths}
        return served(bench.geowarrant, "hydro_flow", justify, uri=dem(bench, scale, side), **arguments)

    def check(result, _):
        assert result["valid_count"] == bench.side(side) ** 2 and result["sink_count"] == 0
        assert routing != "d8" or cells(outputs["accumulation"]).max() == result["max_accumulation"]

    least = partial(floor, bench, [dem(bench, 1, side)], list(outputs.values()))
    return Job(name, ours, None, check, Target(), least, TENTH, runs=1)


def measure(bench, job, limit=None):
    for race in bench.race(job):
        yield race
        size = race.ours.peak_mib * 2**20 / race.ours.result["valid_count"]
        yield Figure(f"{job.name}: memory", size, "bytes a cell", limit)
        if race.theirs:
            yield Figure("pyflwdir without its reading and writing", race.theirs.result["routing"], "s")


def hydrology(bench):
    counts, filled = bench.workspace / "their_counts.tif", bench.workspace / "their_fill.tif"
    fill = flow(bench, "Fill, D8, accumulation", SIDE, "fill", ["accumulation"])

    def check(ours, theirs):
        fill.check(ours, theirs)
        # It takes its directions from the order of the flood, so only large basins agree.
        assert abs(ours["max_accumulation"] / cells(counts).max() - 1) < 0.05
        flow(bench, "", SIDE, "fill", ["conditioned"]).ours()
        # It adds each depth to its cell in float32, which may round.
        assert np.abs(cells(bench.workspace / "conditioned.tif") - cells(filled)).max() < 1e-3

    peer = Peer("pyflwdir", lambda: script(PYFLWDIR, dem(bench, 1, SIDE), fresh(counts), fresh(filled)))
    yield from measure(bench, replace(fill, peer=peer, check=check, target=Target(5), runs=3), BYTES_LIMIT)
    yield from measure(bench, flow(bench, "Breach, D8, accumulation", SIDE, "breach", ["accumulation"]))


def hydrology_large(bench):
    for name, job in {
        "fill, D8, accumulation": ["fill", ["accumulation"]],
        "breach, dinf, every output": ["breach", EVERYTHING, "dinf"],
    }.items():
        yield from measure(bench, flow(bench, f"10,000 x 10,000: {name}", LARGE_SIDE, *job))


def hydrology_huge(bench):
    """Too large for a peer, a floor, or reading the result back whole."""

    def check(result, _):
        assert result["valid_count"] == bench.side(HUGE_SIDE) ** 2 and result["sink_count"] == 0
        with rasterio.open(bench.workspace / "accumulation.tif") as counts:
            last_row, last_column = counts.height - 1, counts.width - 1
            rims = [((row, row + 1), (0, last_column + 1)) for row in [0, last_row]]
            rims += [((1, last_row), (column, column + 1)) for column in [0, last_column]]
            assert max(counts.read(1, window=rim).max() for rim in rims) == result["max_accumulation"]

    job = flow(bench, "30,000 x 30,000: fill, D8, accumulation", HUGE_SIDE, "fill", ["accumulation"])
    yield from bench.race(replace(job, check=check, target=Target(mib=1024), floor=None, growth=None))
