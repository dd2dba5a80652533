"""A thousand small rasters reprojected: beside gdalwarp under xargs, and on Temporal."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from functools import partial

import numpy as np
import rasterio
from floors import floor
from programs import CORES, flags, program
from rasterio.transform import from_origin
from records import TENTH, Figure, Job, Peer, Target
from servers import BINARY

COUNT, SIDE = 1000, 64
REASONS = [
    {
        "domain": domain,
        "intent": "Compare two programs",
        "choice": {"method": method, "rationale": "Both programs use it", "tradeoffs": "Not measured"},
        "confidence": "high",
    }
    for domain, method in [("crs_datum", "EPSG:32632"), ("resampling", "bilinear")]
]


def write_tiles(count, folder):
    folder.mkdir(parents=True)
    noise = np.random.default_rng(1)
    for n in range(count):
        place = from_origin(9 + n % 40 / 20, 47 + n // 40 / 20, 0.0005, 0.0005)
        layout = {"width": SIDE, "height": SIDE, "count": 1, "dtype": "float32", "nodata": -9999, "compress": "deflate"}
        with rasterio.open(folder / f"t{n:04}.tif", "w", crs="EPSG:4326", transform=place, **layout) as tile:
            tile.write(noise.normal(500 + n, 1, (SIDE, SIDE)).astype("float32"), 1)


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def temporal(bench):
    """A server and two workers, all on this machine. Gives the flags that reach them."""
    assert shutil.which("temporal"), "temporal is not on the PATH; ./x bench cluster installs it"
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    start = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    quiet = {**bench.environment, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with running([*start, "--db-filename", bench.scratch / f"temporal{port}.db"], env=quiet) as server:
        address = ["--temporal", f"127.0.0.1:{port}"]
        probe = ["temporal", "workflow", "list", "--address", address[1]]
        while subprocess.run(probe, check=False, capture_output=True, env=quiet).returncode:
            assert server.poll() is None, "Temporal's server did not start"
            time.sleep(0.2)
        command = [BINARY, "worker", "--config", "/dev/null", *address]
        worker = partial(running, command, cwd=bench.workspace, env=bench.environment)
        with worker(), worker():
            yield address


def batch(bench, name, target, *engine):
    folder = bench.workspace

    def tiles(scale=1):
        count = bench.count(COUNT, scale)
        return bench.input(f"tiles{count}", partial(write_tiles, count)).relative_to(folder)

    def timed(output, *command, text=None):
        # Set aside, since ext4 is slow to make files for a while after thousands are deleted.
        for old in filter(os.path.exists, [folder / output, folder / ".preflight"]):
            old.rename(tempfile.mkdtemp(dir=bench.scratch))
        (folder / output).mkdir()
        return program(*command, text=text, cwd=folder, env=bench.environment)

    def ours(scale=1):
        arguments = ["output=ours/{name}", "dst_crs=EPSG:32632", "resampling=bilinear"]
        options = ["--inputs", tiles(scale) / "*.tif", "--justifications", json.dumps(REASONS), "--config", "/dev/null"]
        return timed("ours", BINARY, "batch", "raster_reproject", *arguments, *options, *engine)

    def theirs():
        # Strips have no padding to compress, and geowarrant's one tile has next to none.
        options = flags("-co", {"COMPRESS": "DEFLATE", "PREDICTOR": 3, "ZLEVEL": 1})
        warp = ["gdalwarp", "-q", "-t_srs", "EPSG:32632", "-r", "bilinear", *options, tiles() / "{}", "theirs/{}"]
        return timed("theirs", "xargs", "-P", CORES, "-I", "{}", *warp, text="\n".join(names))

    def check(*_):
        for tile in names:
            with rasterio.open(folder / "ours" / tile) as first, rasterio.open(folder / "theirs" / tile) as second:
                assert first.transform.almost_equals(second.transform, 1e-3)
                assert np.allclose(first.read(1), second.read(1), atol=1e-2), tile

    names = sorted(os.listdir(folder / tiles()))
    least = partial(floor, bench, *([folder / place / tile for tile in names] for place in [tiles(), "ours"]))
    return Job(name, ours, Peer("`gdalwarp` under `xargs -P`", theirs), check, target, least, TENTH)


def measure(bench, job):
    for race in bench.race(job):
        yield from [race, Figure(f"{job.name}: an item", race.ours.seconds / bench.count(COUNT), "s")]


def batches(bench):
    yield from measure(bench, batch(bench, "1,000 reprojections, embedded", Target(5)))


def cluster(bench):
    with temporal(bench) as address:
        yield from measure(bench, batch(bench, "1,000 reprojections on Temporal, two workers", Target(), *address))
