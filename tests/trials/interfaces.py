"""Times every tool through stdio, HTTP, the command line and run_code, on a small and a large input.

python tests/trials/interfaces.py [--only small|large] [TOOL...]. A whole run writes the table in docs/timings.md.
"""

import argparse
import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

from everyday import calls, preparations
from landscape import write_landscape
from watched import BINARY, ROOT, Watched

# isort: split
import page
from earth_engine import mock
from hosting import Tenant
from report import amount, line

# A raster's width, the number of stands, and how many runs the median is of.
SIZES = {"small": (300, 200, 3), "large": (5000, 50_000, 1)}
INTERFACES = ["stdio", "HTTP", "Command line", "`run_code`"]
# Code cannot call itself, or wait for a job.
NOT_IN_CODE = ("run_code", "jobs")
PAGE = ROOT / "docs/timings.md"


@contextlib.contextmanager
def over_http(workspace, flags):
    command = [BINARY, "--transport", "http", "--port", "0", "--workspace", workspace, *flags]
    with tempfile.NamedTemporaryFile("r") as log:
        server = subprocess.Popen(command, stderr=log.file, env=os.environ | {"GEOWARRANT_TOKEN": "token-" + "0" * 32})
        try:
            while "\n" not in (said := Path(log.name).read_text()):
                assert server.poll() is None, said
                time.sleep(0.1)
            client = Tenant(0, int(json.loads(said.splitlines()[0])["address"].split(":")[1]))
            client.token = "token-" + "0" * 32
            yield client
        finally:
            server.terminate()
            server.wait()


def seconds(work, folder, runs):
    """The inputs are touched first, so that no answer is remembered."""
    times = []
    for _ in range(runs):
        for path in folder.glob("*.*"):
            os.utime(path)
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def settle(server):
    """A new binary compiles its plugins in the background, and new files are still being written to disk."""
    os.sync()
    before = -1
    while (now := server.usage()[1]) > before + 0.05:
        before = now
        time.sleep(1)


def time_tool(tool, arguments, server, client, flags, folder, runs):
    def in_shell():
        command = [
            BINARY,
            "call",
            tool,
            "--json",
            "--workspace",
            folder.parent,
            *flags,
            "--args",
            json.dumps(arguments),
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    ways = [
        lambda: server.call(tool, **arguments),
        lambda: client.call(tool, **arguments),
        in_shell,
        None if tool in NOT_IN_CODE else lambda: server.call("run_code", code=f"len({tool}(**{arguments!r}))"),
    ]
    return [way and seconds(way, folder, runs) for way in ways]


def measure(scratch, sizes, tools):
    """The times of each tool, by size and then by interface."""
    workspace, times = scratch / "workspace", {}
    workspace.mkdir()
    boxes = {size: write_landscape(workspace / size, *SIZES[size][:2]) for size in dict.fromkeys(["small", *sizes])}
    flags = ["--config", scratch / "geowarrant.toml", "--geocoder", "small/parishes.geojson"]
    flags += ["--allow-write", "ee://projects/my-project", "--allow-write", "drive://"]
    with mock(scratch), Watched([workspace], *flags, most_mib=8192, patience=600) as server:
        assert set(server.once("help", {}).result["server"]["tools"]) == set(calls("small", boxes["small"]))
        settle(server)
        with over_http(workspace, flags) as client:
            for size in sizes:
                for tool, arguments in preparations(size):
                    server.call(tool, **arguments)
                for tool, arguments in calls(size, boxes[size]).items():
                    if tools and tool not in tools:
                        continue
                    # This gives the reasons, and both servers load the plugin.
                    if (reply := server.justified(tool, arguments)).code:
                        raise RuntimeError(f"{tool}: {reply.message}")
                    client.try_call(tool, **calls("small", boxes["small"])[tool])
                    own = time_tool(tool, arguments, server, client, flags, workspace / size, SIZES[size][2])
                    times.setdefault(tool, []).extend(own)
                    print(size, row(tool, own), flush=True)
    return times


def row(tool, times):
    return line([f"`{tool}`", *(amount(one, "s") if one else "" for one in times)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", help="default: all")
    parser.add_argument("--only", choices=SIZES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        times = measure(Path(scratch).resolve(), [options.only] if options.only else list(SIZES), options.tools)
    if not (options.tools or options.only):
        heading = [
            "Tool",
            *(f"{size.title()}: {name}" if name == "stdio" else name for size in SIZES for name in INTERFACES),
        ]
        table = [line(heading), "|---" + "|--:" * (len(heading) - 1) + "|", *(row(*one) for one in times.items())]
        before, _, after = page.split(PAGE.read_text(), "interfaces")
        PAGE.write_text(page.join(before, [f"Measured on {page.this_machine()}.", "", *table], after))


if __name__ == "__main__":
    main()
