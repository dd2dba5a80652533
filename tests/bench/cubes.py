"""An hourly year under three chunkings beside xarray, and points on a wide striped TIFF beside rasterio."""

from functools import partial

import netCDF4
import numpy as np
import rasterio
from harness import served
from programs import fresh, script
from records import TENFOLD, Job, Peer, Target

HOURS, HEIGHT, WIDTH = 8760, 50, 60
CHUNKINGS = {"maps": (1, HEIGHT, WIDTH), "series": (HOURS, 10, 10), "one chunk": (HOURS, HEIGHT, WIDTH)}
POINT = [10.3, 45.7]
XARRAY = """
import json, sys, time, netCDF4, rasterio, xarray
started = time.perf_counter()
cube = xarray.open_dataset(sys.argv[1]).t2m
if sys.argv[2].endswith(".csv"):
    cube.sel(lon={}, lat={}, method="nearest").to_series().to_csv(sys.argv[2])
else:
    mean = cube.mean("time").values[::-1]
    with rasterio.open(sys.argv[2], "w", width=mean.shape[1], height=mean.shape[0], count=1, dtype="float32") as file:
        file.write(mean, 1)
print(json.dumps(dict(seconds=time.perf_counter() - started)))
""".format(*POINT)
RASTERIO = """
import json, sys, time, rasterio, rasterio.sample
points = json.loads(sys.argv[2])
started = time.perf_counter()
with rasterio.open(sys.argv[1]) as file:
    values = [float(value) for value, in file.sample(rasterio.sample.sort_xy(points))]
print(json.dumps(dict(seconds=time.perf_counter() - started, total=sum(values))))
"""


def write_cube(path, hours, width, chunks):
    """It grows eastwards, and its chunks keep their size."""
    random = np.random.default_rng(0)
    with netCDF4.Dataset(path, "w") as file:
        axes = {"time": (hours, 0, 1, "hours since 2023-01-01"), "lat": (HEIGHT, 45, 0.1, "degrees_north")}
        for name, (size, first, step, units) in (axes | {"lon": (width, 10, 0.1, "degrees_east")}).items():
            file.createDimension(name, size)
            file.createVariable(name, "f8", [name])[:] = first + step * np.arange(size)
            file[name].units = units
        sides = (min(hours, chunks[0]), *chunks[1:])
        cube = file.createVariable("t2m", "f4", ["time", "lat", "lon"], zlib=True, complevel=1, chunksizes=sides)
        cube.units = "K"
        for west in range(0, width, WIDTH):
            cube[:, :, west : west + WIDTH] = (283 + 8 * random.standard_normal((hours, HEIGHT, WIDTH), "f4")).round(2)


def cubes(bench):
    tiny = bench.input("tiny.nc", partial(write_cube, hours=2, width=WIDTH, chunks=CHUNKINGS["maps"]))
    for name, chunks in CHUNKINGS.items():

        def cube(scale=1, name=name, chunks=chunks):
            write = partial(write_cube, hours=bench.count(HOURS), width=WIDTH * scale, chunks=chunks)
            return bench.input(f"{name} {scale}.nc", write)

        def job(title, suffix, tool, read, cube=cube, name=name, **arguments):
            own, other = bench.workspace / f"ours.{suffix}", bench.workspace / f"theirs.{suffix}"

            def load_plugin(server):
                server.justify("aggregation", "justify_aggregation_strategy", statistic="mean")
                server.call(tool, uri=str(tiny), output=str(own), overwrite=True, **arguments)

            def ours(scale=1):
                return served(
                    bench.geowarrant, tool, load_plugin, uri=cube(scale), output=own, overwrite=True, **arguments
                )

            def check(*_):
                assert np.allclose(read(own), read(other), rtol=1e-4)

            peer = Peer("xarray", lambda: script(XARRAY, cube(), fresh(other)))
            return Job(f"{title}, chunked as {name}", ours, peer, check, Target(1, memory_growth=2), growth=TENFOLD)

        yield from bench.race(job("A point's hourly year", "csv", "raster_sample", last_column, points=[POINT]))
        yield from bench.race(job("Mean of an hourly year", "tif", "raster_composite", first_band, method="mean"))
        (bench.inputs / f"{name} {TENFOLD}.nc").unlink(missing_ok=True)
    yield from strips(bench)


def last_column(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, usecols=-1)


def first_band(path):
    with rasterio.open(path) as file:
        return file.read(1)


def strips(bench):
    width, height, random = bench.count(160_000), 2000, np.random.default_rng(1)
    points = (random.uniform(0, 1, (1000, 2)) * [width, height]).round(2).tolist()

    def write(path):
        place = {"crs": 3857, "transform": rasterio.Affine(1, 0, 0, 0, -1, height), "compress": "deflate"}
        with rasterio.open(path, "w", width=width, height=height, count=1, dtype="uint8", **place) as file:
            file.write(np.resize(random.integers(1, 9, 100_003, "uint8").repeat(7), (height, width)), 1)

    source, table = bench.input("strips.tif", write), bench.workspace / "points.csv"

    def check(_, theirs):
        assert last_column(table).sum() == theirs["total"]

    def ours():
        return served(bench.geowarrant, "raster_sample", uri=source, points=points, output=table, overwrite=True)

    peer = Peer("rasterio", lambda: script(RASTERIO, source, str(points)))
    yield from bench.race(Job("1,000 points on strips 160,000 cells wide", ours, peer, check, Target(1)))
