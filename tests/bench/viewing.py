"""A thumbnail of the large DEM as a COG, beside reading all of its cells."""

import subprocess
import time
from statistics import median

import numpy as np
import rasterio
from report import row
from servers import geowarrant

RUNS = 7


def viewing(workspace, cache):
    cog = workspace / "thumbnail_source.tif"
    options = ["-co", "COMPRESS=DEFLATE", "-co", "NUM_THREADS=ALL_CPUS", "-co", "OVERVIEW_RESAMPLING=AVERAGE"]
    subprocess.run(["gdal_translate", "-q", "-of", "COG", *options, workspace / "dem.tif", cog], check=True)

    def read():
        started = time.perf_counter()
        with rasterio.open(cog) as raster:
            return raster.read(1), time.perf_counter() - started

    def draw(**size):
        # A new server has nothing of the file in its caches. The sample loads the plugin.
        with geowarrant(workspace, cache) as server:
            server.call("render", uri="sample://dem.tif", width=16)
            return server.call("render", uri=str(cog), **size)

    full, expected = median(read()[1] for _ in range(3)), np.percentile(read()[0], [2, 98])
    print("\n| Viewing | geowarrant | A full read with rasterio | Ratio | Target | |\n|---|---|---|---|---|---|")
    for name, size, target in [("A thumbnail of 256 pixels", {"width": 256}, 10), ("A map with its legend", {}, None)]:
        runs = [draw(**size) for _ in range(RUNS)]
        stretch = runs[0][0]["layers"][0]["stretch"][0]
        assert np.allclose([stretch["min"], stretch["max"]], expected, rtol=0.005), (stretch, expected)
        row(name, median(seconds for _, seconds in runs), full, target)
