"""A median over a year of scenes with clouds, beside xarray with dask."""

import numpy as np
import rasterio
from harness import served
from programs import fresh, script
from rasters import write_hills
from records import Job, Peer, Target

SIDE, SCENES = 2048, 12
XARRAY = """
import json, sys, time, warnings
import dask, dask.array, numpy as np, rasterio, xarray
warnings.simplefilter("ignore")
ROWS = 256

def strip(path, top, rows):
    with rasterio.open(path) as scene:
        cells = scene.read(1, window=((top, top + rows), (0, scene.width)), out_dtype="float32")
    return np.where(cells == 0, np.nan, cells)

def lazily(path):
    spans = [(top, min(ROWS, side - top)) for top in range(0, side, ROWS)]
    parts = [dask.array.from_delayed(dask.delayed(strip)(path, *span), (span[1], side), "float32") for span in spans]
    return dask.array.concatenate(parts)

output, *paths = sys.argv[1:]
started = time.perf_counter()
with rasterio.open(paths[0]) as first:
    side, profile = first.width, first.profile
stack = xarray.DataArray(dask.array.stack([lazily(path) for path in paths]), dims=["time", "y", "x"])
median = stack.chunk(time=-1).median("time").values
profile.update(dtype="float32", nodata=np.nan, zlevel=1, predictor=3, num_threads="all_cpus")
with rasterio.open(output, "w", **profile) as target:
    target.write(median, 1)
print(json.dumps(dict(seconds=time.perf_counter() - started)))
"""


def scene(bench, month):
    def bands(hills, noise):
        return [np.where((hills + 100 * month) % 400 < 100, 0, hills + (20 + month) * np.roll(noise(), month))]

    layout = {"dtype": "uint16", "count": 1, "nodata": 0}
    return bench.input(f"red_2024-{month:02}-15.tif", lambda path: write_hills(path, bench.side(SIDE), bands, **layout))


def composite(bench):
    scenes = [str(scene(bench, month)) for month in range(1, SCENES + 1)]
    own, other = bench.workspace / "ours.tif", bench.workspace / "theirs.tif"

    def justify(server):
        server.justify("aggregation", "justify_aggregation_strategy", statistic="median")

    def ours():
        return served(bench.geowarrant, "raster_composite", justify, uris=scenes, method="median", output=fresh(own))

    def check(*_):
        with rasterio.open(own) as first, rasterio.open(other) as second:
            assert np.array_equal(first.read(1), second.read(1), equal_nan=True)

    peer = Peer("xarray with dask", lambda: script(XARRAY, fresh(other), *scenes))
    yield from bench.race(Job(f"Median of {SCENES} scenes", ours, peer, check, Target(2)))
