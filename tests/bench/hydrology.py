"""Filling, directions and accumulation beside pyflwdir, and the largest DEM that must work."""

import json
import sys
from statistics import median

import numpy as np
import rasterio
from analysis import program
from rasters import write_dem
from report import REPEATS, duration
from servers import geowarrant

SIDE, LARGE_SIDE = 4096, 10_000
TARGET, BYTES_LIMIT = 2.5, 24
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
with rasterio.open(sys.argv[2] + "/their_counts.tif", "w", **{**profile, "dtype": "int32"}) as target:
    target.write(counts, 1)
json.dump([time.perf_counter() - started, routed - read], open(sys.argv[2] + "/their_times.json", "w"))
with rasterio.open(sys.argv[2] + "/their_fill.tif", "w", **profile) as target:
    target.write(filled, 1)
"""


def served(workspace, cache, uri, conditioning, products, routing="d8"):
    """Seconds, the peak in MiB, and the result."""
    with geowarrant(workspace, cache) as server:
        choice = {"conditioning_method": conditioning, "routing": routing}
        server.justify("hydrology", "justify_hydrology_conditioning", **choice)
        outputs = {name: f"{name}.tif" for name in products}
        result, seconds = server.call(
            "hydro_flow", uri=uri, conditioning=conditioning, routing=routing, outputs=outputs, overwrite=True
        )
        return seconds, server.peak_mib(), result


def pyflwdir(workspace):
    """Seconds with reading and writing, the peak in MiB, and seconds without."""
    peak = program(sys.executable, "-c", PYFLWDIR, workspace / "basin.tif", workspace)[1]
    whole, routing = json.loads((workspace / "their_times.json").read_text())
    return whole, peak, routing


def check(workspace, cache):
    result = served(workspace, cache, "basin.tif", "fill", ["conditioned"])[2]
    with rasterio.open(workspace / "conditioned.tif") as ours, rasterio.open(workspace / "their_fill.tif") as theirs:
        # It adds each depth to its cell in float32, which may round.
        assert np.abs(ours.read(1) - theirs.read(1)).max() < 1e-3
    # It takes its directions from the order of the flood, so only large basins agree.
    with rasterio.open(workspace / "their_counts.tif") as theirs:
        assert abs(result["max_accumulation"] / theirs.read(1).max() - 1) < 0.05


def show(name, side, seconds, peak, *comparison):
    cells = [name, duration(seconds), f"{peak:.0f}", f"{peak * 2**20 / side**2:.1f}", *(comparison or [""] * 3)]
    print(f"| {' | '.join(cells)} |", flush=True)


def hydrology(workspace, cache):
    print("\n| Job | geowarrant | Peak MiB | Bytes a cell | pyflwdir | Ratio | Target |\n" + "|---" * 7 + "|")
    write_dem(workspace / "basin.tif", SIDE)
    runs = [
        (served(workspace, cache, "basin.tif", "fill", ["accumulation"]), pyflwdir(workspace)) for _ in range(REPEATS)
    ]
    ours, theirs = zip(*runs, strict=True)
    check(workspace, cache)
    own, peak = median(run[0] for run in ours), max(run[1] for run in ours)
    peer, bare = (median(run[part] for run in theirs) for part in [0, 2])
    verdict = "met" if peer / own >= TARGET and peak * 2**20 <= BYTES_LIMIT * SIDE**2 else "MISSED"
    about = f"{duration(peer)} ({duration(bare)} without files), {max(run[1] for run in theirs):.0f} MiB"
    show(
        "Fill, D8, accumulation",
        SIDE,
        own,
        peak,
        about,
        f"{peer / own:.3g}x",
        f"{TARGET}x in {BYTES_LIMIT} bytes, {verdict}",
    )
    show("The same by breaching", SIDE, *served(workspace, cache, "basin.tif", "breach", ["accumulation"])[:2])

    write_dem(workspace / "basin.tif", LARGE_SIDE)
    everything = ["conditioned", "direction", "accumulation", "area", "streams", "twi", "hand"]
    for name, job in {
        "fill, D8, accumulation": ["fill", ["accumulation"]],
        "breach, dinf, every output": ["breach", everything, "dinf"],
    }.items():
        seconds, peak, result = served(workspace, cache, "basin.tif", *job)
        assert result["valid_count"] == LARGE_SIDE**2 and result["sink_count"] == 0
        show(f"10,000 x 10,000: {name}", LARGE_SIDE, seconds, peak)
