"""Starting, `raster_info` and statistics, beside gdal-mcp."""

import math
import shutil
import tempfile
import time
from functools import partial

from floors import floor
from harness import repeated, served, started
from rasters import dem, write_dem
from records import TENFOLD, Job, Peer, Target
from servers import geowarrant

FACTS = ["crs", "width", "height", "dtype", "transform", "bounds", "nodata"]
STATISTICS = ["valid_count", "min", "max", "mean", "std", "median", "percentile_25", "percentile_75"]


def start(bench):
    def without_cache():
        return geowarrant(bench.workspace, tempfile.mkdtemp(dir=bench.scratch))

    def check(ours, theirs):
        assert theirs <= ours, theirs - ours

    peer = Peer("gdal-mcp", partial(started, bench.gdal_mcp), runs=5)
    yield from bench.race(
        Job("Warm start to `tools/list`", partial(started, bench.geowarrant), peer, check, Target(45), runs=15),
        Job("First-ever start", partial(started, without_cache), peer, check, Target(seconds=1), runs=5),
    )


def info(bench):
    write_dem(bench.workspace / "small.tif", 512)
    copies = [shutil.copy(bench.workspace / "small.tif", bench.workspace / f"copy{n}.tif") for n in range(50)]
    again = [dem(bench)] * bench.count(200)
    time.sleep(0.1)

    def look(start_server, earlier, paths):
        with start_server() as server:
            for path in earlier:
                server.call("raster_info", uri=str(path))
            return repeated(server, "raster_info", [{"uri": str(path)} for path in paths])

    def check(ours, theirs):
        for own, other in zip(ours, theirs, strict=True):
            assert all(own[key] == other[key] for key in FACTS), (own, other)

    for name, files in {
        "one file again and again": ([], again),
        "each file for the first time": (again, copies),
    }.items():
        peer = Peer("gdal-mcp", partial(look, bench.gdal_mcp, *files))
        ours = partial(look, bench.geowarrant, *files)
        yield from bench.race(Job(f"`raster_info`, {name}", ours, peer, check, Target(15), runs=1))


def stats(bench):
    def measure(start_server, scale=1):
        return served(start_server, "raster_stats", uri=dem(bench, scale))

    def check(*sides):
        for key in STATISTICS:
            # gdal-mcp sums in float32.
            assert math.isclose(*(side["band_stats"][0][key] for side in sides), rel_tol=1e-5), key

    ours, peer = partial(measure, bench.geowarrant), Peer("gdal-mcp", partial(measure, bench.gdal_mcp))
    least = partial(floor, bench, [dem(bench)])
    yield from bench.race(Job("Statistics", ours, peer, check, Target(2.5, mib=300), least, TENFOLD))
