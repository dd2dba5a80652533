"""What the Python interpreter costs: at start-up, and in a call."""

import subprocess
import sys
import time
from statistics import median

from report import row
from servers import geowarrant

WITHOUT_CODE = ["--toolsets", "raster,vector,stac,view,workspace"]


def python(workspace, cache):
    def start(*flags):
        with geowarrant(workspace, cache, *flags) as server:
            return server.start_seconds

    def cpython():
        started = time.perf_counter()
        assert subprocess.check_output([sys.executable, "-I", "-S", "-c", "print(6 * 7)"]) == b"42\n"
        return time.perf_counter() - started

    print("\n| Python | geowarrant | Beside | Ratio | Target | |\n|---|---|---|---|---|---|")
    # In turns, so that a slow moment falls on both.
    starts = zip(*((start(), start(*WITHOUT_CODE)) for _ in range(41)), strict=True)
    row("Start, beside a start without the toolset", *map(median, starts), 0.95)

    peer = median(cpython() for _ in range(21))
    with geowarrant(workspace, cache) as server:
        first = server.call("run_code", code="6 * 7")[1]
        for name, session in [("A trivial call", {}), ("The same in one session", {"session": "bench"})]:
            calls = [server.call("run_code", code="x = 6\nx * 7", **session) for _ in range(200)]
            assert all(result["value"] == 42 for result, _ in calls)
            seconds = median(seconds for _, seconds in calls)
            row(
                f"{name}, beside starting CPython (limit 20 ms, {'met' if seconds < 0.02 else 'MISSED'})", seconds, peer
            )
    row("A server's first call, which loads the interpreter", first, peer)
