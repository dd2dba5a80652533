"""Measures geowarrant beside its peers in one run, and checks that both computed the same thing. Linux only.

Run it with `./x bench`, optionally naming some of: start, info, stats, reproject, cog, vector_reproject,
vector_clip, vector_buffer, overlays, analysis, hydrology, hosting, remote, viewing, python, batches.
GEOWARRANT_CLUSTER=1 adds a batch on Temporal.
Analysis needs 10 GB of temporary space.
"""

import math
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import rasterio
from analysis import analysis
from batches import batches
from hosting import hosting
from hydrology import hydrology
from interpreter import python
from overlays import overlays
from rasters import SIDE, write_dem
from remote import remote
from report import REPEATS, repeat, row
from servers import ROOT, gdal_mcp, geowarrant
from vectors import vector_buffer, vector_clip, vector_reproject
from viewing import viewing


def start(workspace, cache):
    def seconds(start_server):
        with start_server() as server:
            return server.start_seconds

    theirs = median(seconds(lambda: gdal_mcp(workspace)) for _ in range(5))
    row(
        "Warm start to `tools/list`",
        median(seconds(lambda: geowarrant(workspace, cache)) for _ in range(15)),
        theirs,
        20,
    )
    first = median(seconds(lambda n=n: geowarrant(workspace, cache / f"empty{n}")) for n in range(5))
    row(f"First-ever start (limit 1 s, {'met' if first < 1 else 'MISSED'})", first, theirs)


def info(workspace, cache):
    write_dem(workspace / "small.tif", 512)
    copies = [shutil.copy(workspace / "small.tif", workspace / f"copy{n}.tif") for n in range(50)]
    time.sleep(0.1)

    def measure(server):
        with server:
            calls = [server.call("raster_info", uri=str(workspace / "dem.tif")) for _ in range(200)]
            fresh = [server.call("raster_info", uri=str(copy))[1] for copy in copies]
        facts = {key: calls[0][0][key] for key in ["crs", "width", "height", "dtype", "transform", "bounds", "nodata"]}
        return facts, median(seconds for _, seconds in calls), median(fresh)

    ours, theirs = measure(geowarrant(workspace, cache)), measure(gdal_mcp(workspace))
    assert ours[0] == theirs[0], (ours[0], theirs[0])
    row("`raster_info`, one file again and again", ours[1], theirs[1], 15)
    row("`raster_info`, each file for the first time", ours[2], theirs[2])


def stats(workspace, cache):
    def work(server):
        return server.call("raster_stats", uri=str(workspace / "dem.tif"))

    ours, theirs = repeat(lambda: geowarrant(workspace, cache), work), repeat(lambda: gdal_mcp(workspace), work)
    for key in ["valid_count", "min", "max", "mean", "std", "median", "percentile_25", "percentile_75"]:
        # gdal-mcp sums in float32.
        assert math.isclose(*(side[0]["band_stats"][0][key] for side in [ours, theirs]), rel_tol=1e-5), key
    name = f"Statistics (limit 300 MiB, {'met' if ours[2] < 300 else 'MISSED'})"
    row(name, ours[1], theirs[1], 2.5, (ours[2], theirs[2]))


def reproject(workspace, cache):
    reproject_to(workspace, cache, "EPSG:3857", 2.3)
    # This one turns the grid by 4 degrees, at which GDAL before 3.13 widens its kernel from 4 x 4 cells to 6 x 6.
    reproject_to(workspace, cache, "EPSG:3035", 2.3)


def reproject_to(workspace, cache, crs, target):
    def work(output):
        def run(server):
            output.unlink(missing_ok=True)
            server.justify("crs_datum", "justify_crs_selection", dst_crs=crs)
            server.justify("resampling", "justify_resampling_method", method="cubic")
            files = {"uri": str(workspace / "dem.tif"), "output": str(output)}
            return server.call("raster_reproject", **files, dst_crs=crs, resampling="cubic")

        return run

    outputs = [workspace / "ours.tif", workspace / "theirs.tif"]
    ours = repeat(lambda: geowarrant(workspace, cache), work(outputs[0]))
    theirs = repeat(lambda: gdal_mcp(workspace), work(outputs[1]))
    with rasterio.open(outputs[0]) as first, rasterio.open(outputs[1]) as second:
        assert first.shape == second.shape and first.transform.almost_equals(second.transform, 1e-3)
        assert first.compression == second.compression
        difference = np.abs(first.read(1, masked=True) - second.read(1, masked=True)).mean(dtype="float64")
    # Each places cells to an eighth of a cell, in its own chunks, and the noise has a deviation of 1.
    assert difference < 0.1, difference
    sizes = " / ".join(f"{output.stat().st_size / 2**20:.0f}" for output in outputs)
    row(f"Cubic reprojection to {crs} (files of {sizes} MiB)", ours[1], theirs[1], target, (ours[2], theirs[2]))


def cog(workspace, cache):
    """All three get the same options, and take turns, so that a slow minute of the machine falls on each alike."""
    source, outputs = workspace / "dem.tif", [workspace / f"cog{n}.tif" for n in range(3)]
    creation = {"PREDICTOR": "NO", "LEVEL": "6", "OVERVIEW_RESAMPLING": "AVERAGE"}

    def serve(start_server, output, creation):
        output.unlink(missing_ok=True)
        with start_server() as server:
            options = {"driver": "COG", "compression": "deflate", "creation_options": creation}
            return server.call("raster_convert", uri=str(source), output=str(output), options=options)[
                1
            ], server.peak_mib()

    def translate():
        outputs[2].unlink(missing_ok=True)
        options = {**creation, "COMPRESS": "DEFLATE", "NUM_THREADS": "ALL_CPUS"}
        flags = [word for name, value in options.items() for word in ["-co", f"{name}={value}"]]
        started = time.perf_counter()
        subprocess.run(["gdal_translate", "-q", "-of", "COG", *flags, source, outputs[2]], check=True)
        return time.perf_counter() - started, 0

    jobs = [
        lambda: serve(lambda: geowarrant(workspace, cache), outputs[0], creation),
        lambda: serve(lambda: gdal_mcp(workspace), outputs[1], creation),
        translate,
        lambda: serve(lambda: geowarrant(workspace, cache), workspace / "default.tif", {}),
    ]
    runs = list(zip(*([job() for job in jobs] for _ in range(REPEATS)), strict=True))
    ours, theirs, program, by_default = (median(seconds for seconds, _ in job) for job in runs)
    peaks = [max(peak for _, peak in job) for job in runs]
    for other in outputs[1:]:
        with rasterio.open(outputs[0]) as first, rasterio.open(other) as second:
            assert first.overviews(1) == second.overviews(1) and first.compression == second.compression
            assert np.array_equal(first.read(1), second.read(1))
            assert np.allclose(first.read(1, out_shape=(512, 512)), second.read(1, out_shape=(512, 512)), atol=1e-2)
    row("COG, same options", ours, theirs, 1.5, peaks[:2])
    row("COG, beside `gdal_translate` with threads", ours, program, 0.95)
    sizes = " / ".join(f"{path.stat().st_size / 2**20:.0f}" for path in [workspace / "default.tif", outputs[1]])
    row(f"COG, our default options (files of {sizes} MiB)", by_default, theirs, None, (peaks[3], peaks[1]))


def main():
    jobs = [start, info, stats, reproject, cog, vector_reproject, vector_clip, vector_buffer]
    jobs += [overlays, analysis, hydrology, hosting, remote, viewing, python, batches]
    benchmarks = {job.__name__: job for job in jobs}
    with tempfile.TemporaryDirectory() as workspace, tempfile.TemporaryDirectory() as cache:
        workspace, cache = Path(workspace).resolve(), Path(cache)
        write_dem(workspace / "dem.tif", SIDE)
        doctor = [ROOT / "target/release/geowarrant", "doctor", "--workspace", workspace]
        subprocess.run(doctor, env={"GEOWARRANT_CACHE_DIR": cache}, stdout=subprocess.DEVNULL, check=True)
        print("| Job | geowarrant | gdal-mcp | Ratio | Target | Peak MiB, ours / theirs |\n|---|---|---|---|---|---|")
        for name in sys.argv[1:] or benchmarks:
            benchmarks[name](workspace, cache)


if __name__ == "__main__":
    main()
