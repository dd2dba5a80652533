"""A thousand small rasters reprojected: beside gdalwarp under xargs, and on Temporal."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from statistics import median

import numpy as np
import rasterio
from rasterio.transform import from_origin
from report import REPEATS, duration, row
from servers import ROOT

COUNT, SIDE = 1000, 64
BINARY = ROOT / "target/release/geowarrant"
REASONS = [
    {
        "domain": domain,
        "intent": "Compare two programs",
        "choice": {"method": method, "rationale": "Both programs use it", "tradeoffs": "Not measured"},
        "confidence": "high",
    }
    for domain, method in [("crs_datum", "EPSG:32632"), ("resampling", "bilinear")]
]


def write_tiles(folder):
    folder.mkdir(parents=True)
    noise = np.random.default_rng(1)
    for n in range(COUNT):
        place = from_origin(9 + n % 40 / 20, 47 + n // 40 / 20, 0.0005, 0.0005)
        layout = {"width": SIDE, "height": SIDE, "count": 1, "dtype": "float32", "nodata": -9999, "compress": "deflate"}
        with rasterio.open(folder / f"t{n:04}.tif", "w", crs="EPSG:4326", transform=place, **layout) as tile:
            tile.write(noise.normal(500 + n, 1, (SIDE, SIDE)).astype("float32"), 1)


@contextlib.contextmanager
def running(command, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield
        finally:
            process.kill()


@contextlib.contextmanager
def cluster(folder, environment):
    """A server and two workers, all on this machine."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    start = ["temporal", "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
    quiet = {**environment, "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
    with running([*start, "--db-filename", folder.parent / "temporal.db"], env=quiet):
        flags = ["--temporal", f"127.0.0.1:{port}"]
        probe = ["temporal", "workflow", "list", "--address", flags[1]]
        while subprocess.run(probe, check=False, capture_output=True, env=quiet).returncode:
            time.sleep(0.2)
        worker = [BINARY, "worker", "--config", "/dev/null", *flags]
        with running(worker, cwd=folder, env=environment), running(worker, cwd=folder, env=environment):
            yield flags


def batches(workspace, cache):
    folder, environment = workspace / "batch", {**os.environ, "GEOWARRANT_CACHE_DIR": str(cache)}
    write_tiles(folder / "tiles")

    def timed(output, command, **options):
        # Set aside, since ext4 is slow to make files for a while after thousands are deleted.
        for old in filter(os.path.exists, [folder / output, folder / ".preflight"]):
            old.rename(tempfile.mkdtemp(dir=workspace))
        (folder / output).mkdir()
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True, **options)
        return time.perf_counter() - started

    def ours(*flags):
        arguments = ["output=ours/{name}", "dst_crs=EPSG:32632", "resampling=bilinear", "--inputs", "tiles/*.tif"]
        answers = ["--justifications", json.dumps(REASONS), "--config", "/dev/null"]
        return timed("ours", [BINARY, "batch", "raster_reproject", *arguments, *answers, *flags])

    def theirs():
        # Strips have no padding to compress, and geowarrant's one tile has next to none.
        options = [word for one in ["COMPRESS=DEFLATE", "PREDICTOR=3", "ZLEVEL=1"] for word in ["-co", one]]
        warp = ["gdalwarp", "-q", "-t_srs", "EPSG:32632", "-r", "bilinear", *options, "tiles/{}", "theirs/{}"]
        cores = str(len(os.sched_getaffinity(0)))
        return timed("theirs", ["xargs", "-P", cores, "-I", "{}", *warp], input="\n".join(names).encode())

    def compare():
        for name in names:
            with rasterio.open(folder / "ours" / name) as first, rasterio.open(folder / "theirs" / name) as second:
                assert first.transform.almost_equals(second.transform, 1e-3)
                assert np.allclose(first.read(1), second.read(1), atol=1e-2), name

    names = sorted(os.listdir(folder / "tiles"))
    embedded, peer = map(median, zip(*((ours(), theirs()) for _ in range(REPEATS)), strict=True))
    compare()
    print("\n| Batch | geowarrant | `gdalwarp` under `xargs -P` | Ratio | Target | |\n|---|---|---|---|---|---|")
    row(f"Embedded, {duration(embedded / COUNT)} an item", embedded, peer, 5)
    if shutil.which("temporal") and os.environ.get("GEOWARRANT_CLUSTER"):
        with cluster(folder, environment) as flags:
            seconds = median(ours(*flags) for _ in range(REPEATS))
        compare()
        row(f"On Temporal with two workers, {duration(seconds / COUNT)} an item", seconds, peer)
