"""Fifty tenants on loopback: throughput, memory, and one tenant's latency beside another's endless work."""

import contextlib
import hashlib
import http.client
import json
import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import quantiles

from rasters import write_dem
from records import Figure, Run
from servers import BINARY, children

TENANTS, ROUNDS, CALLS = 50, 5, 10_000
LATENCY_LIMIT, PROBES = 0.1, 1000
IDLE_SECONDS, MEMORY_GROWTH_LIMIT = 20, 1.1
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
WARP = {"uri": "dem.tif", "dst_crs": "EPSG:25833", "resampling": "lanczos", "overwrite": True}


class Tenant:
    """Its raster has a width that no other's has, which shows a reply that went astray."""

    def __init__(self, number, port):
        self.token, self.width = f"token-{number}", 200 + number
        self.connection = http.client.HTTPConnection("127.0.0.1", port)

    def try_call(self, tool, **arguments):
        params = {"name": tool, "arguments": arguments, "_meta": META}
        headers = {
            "Authorization": f"Bearer {self.token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": "2026-07-28",
            "Mcp-Method": "tools/call",
            "Mcp-Name": tool,
        }
        message = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).encode()
        self.connection.request("POST", "/mcp", message, headers)
        body = self.connection.getresponse().read().decode()
        return json.loads(body if body.startswith("{") else body.rsplit("\ndata:", 1)[-1].removeprefix("data:"))[
            "result"
        ]

    def call(self, tool, **arguments):
        result = self.try_call(tool, **arguments)
        assert not result.get("isError"), result["content"]
        return result["structuredContent"]

    def justify(self):
        def answer(decision):
            choice = {"method": decision["method"], "rationale": "It makes load", "tradeoffs": "none"}
            hazards = [finding["code"] for finding in decision["findings"]]
            return {
                "domain": decision["domain"],
                "intent": "Measure",
                "choice": choice,
                "confidence": "high",
                "acknowledged": hazards,
            }

        decisions = self.try_call("raster_reproject", **WARP, output="out.tif")["_meta"]["geowarrant/error"][
            "decisions"
        ]
        self.call("raster_reproject", **WARP, output="out.tif", justifications=[answer(one) for one in decisions])

    def work(self, count):
        mix = [self.inspect] * 4 + [self.measure] * 2 + [self.query] * 2 + [self.reproject, self.slope]
        return sum(mix[(turn + self.width) % len(mix)]() for turn in range(count))

    def inspect(self):
        return self.call("raster_info", uri="dem.tif")["width"] == self.width

    def measure(self):
        return self.call("raster_stats", uri="dem.tif")["total_pixels"] == self.width**2

    def query(self):
        return self.call("vector_query", uri="own.csv")["rows"][0]["owner"] == self.token

    def reproject(self):
        return abs(self.call("raster_reproject", **WARP, output="out.tif")["width"] - self.width) <= 1

    def slope(self):
        arguments = {"uri": "dem.tif", "output": "slope.tif", "product": "slope", "overwrite": True}
        return self.call("raster_terrain", **arguments)["width"] == self.width


def configure(folder, count):
    text = f"[quota]\nidle_seconds = {IDLE_SECONDS}\n"
    for number in range(count):
        own, token = folder / f"tenant-{number}", f"token-{number}"
        own.mkdir(parents=True)
        write_dem(own / "dem.tif", 200 + number)
        (own / "own.csv").write_text(f"owner,lon,lat\n{token},14.5,46.9\n")
        digest = hashlib.sha256(token.encode()).hexdigest()
        text += f"[[tenant]]\nname = '{own.name}'\nworkspace = '{own.name}'\ntoken_sha256 = '{digest}'\n"
    (folder / "geowarrant.toml").write_text(text)
    return folder / "geowarrant.toml"


def memory(pid):
    """Of the front and of all its hosts, in MiB, with shared pages divided among them; and the count of hosts."""

    def share(process):
        lines = Path(f"/proc/{process}/smaps_rollup").read_text().splitlines()
        return sum(int(line.split()[1]) for line in lines if line.startswith("Pss:")) / 1024

    hosts = children(pid)
    return share(pid), sum(map(share, hosts)), len(hosts)


def latencies(tenant, folder, count):
    """Each call is about a file that has changed, so none is answered from memory."""
    times = []
    for _ in range(count):
        os.utime(folder / "dem.tif")
        started = time.perf_counter()
        assert tenant.inspect()
        times.append(time.perf_counter() - started)
        time.sleep(0.01)
    cuts = quantiles(times, n=100)
    return cuts[49], cuts[98]


def beside_heavy_work(port, folder, count):
    """The heavy tenant fills all its four slots with warps that would take many minutes."""
    with ThreadPoolExecutor() as pool:
        heavy = [Tenant(0, port) for _ in range(4)]
        endless = {**WARP, "width": 60_000}
        calls = [
            pool.submit(one.try_call, "raster_reproject", **endless, output=f"{n}.tif") for n, one in enumerate(heavy)
        ]
        time.sleep(2)
        try:
            figures = latencies(Tenant(1, port), folder, count)
            assert not any(call.done() for call in calls)
        finally:
            for one in heavy:
                one.connection.sock.shutdown(2)
    return figures


@contextlib.contextmanager
def team(bench, folder):
    """The server's process and port, and its tenants, each with its reasons given."""
    count, log = bench.side(TENANTS), folder.with_suffix(".log")
    command = [BINARY, "--transport", "http", "--port", "0", "--config", configure(folder, count)]
    environment = {"GEOWARRANT_CACHE_DIR": bench.cache}
    with log.open("w") as sink, subprocess.Popen(command, stderr=sink, env=environment) as server:
        try:
            while "\n" not in log.read_text():
                assert server.poll() is None, "the server did not start"
                time.sleep(0.1)
            port = int(json.loads(log.read_text().splitlines()[0])["address"].split(":")[1])
            tenants = [Tenant(number, port) for number in range(count)]
            at_once(Tenant.justify, tenants)
            yield server.pid, port, tenants
        finally:
            server.terminate()


def at_once(work, tenants):
    with ThreadPoolExecutor(len(tenants)) as pool:
        return list(pool.map(work, tenants))


def one_round(bench, tenants):
    """The result is the number of calls."""
    each, started = bench.side(CALLS // ROUNDS // TENANTS), time.perf_counter()
    assert at_once(lambda tenant: tenant.work(each), tenants) == [each] * len(tenants), "calls were misrouted"
    return Run(time.perf_counter() - started, result=each * len(tenants))


def hosting(bench):
    folder = bench.scratch / "team"
    with team(bench, folder) as (pid, port, tenants):
        if bench.profiler:
            bench.profiler("A round of mixed calls", lambda: one_round(bench, tenants))
        else:
            yield from measure(bench, pid, port, tenants, folder / "tenant-1")


def measure(bench, pid, port, tenants, probed):
    rounds, levels = zip(*((one_round(bench, tenants), memory(pid)) for _ in range(ROUNDS)), strict=True)
    calls, seconds = sum(run.result for run in rounds), sum(run.seconds for run in rounds)
    yield Figure(
        f"{calls:,} mixed calls by {len(tenants)} tenants, none lost or misrouted", calls / seconds, "a second"
    )
    first, *later = (front + hosts for front, hosts, _ in levels)
    yield Figure("Memory after the first fifth of them", first, "MiB")
    yield Figure("The most after any later fifth, over that", max(later) / first, "x", MEMORY_GROWTH_LIMIT)
    yield Figure("An idle tenant whose host is still there", levels[-1][1] / levels[-1][2], "MiB")
    time.sleep(IDLE_SECONDS + 3)
    front, _, hosts = memory(pid)
    assert hosts == 0
    yield Figure("The whole server, once all are retired", front, "MiB")
    started = time.perf_counter()
    assert tenants[1].inspect()
    yield Figure("A retired tenant's next call", time.perf_counter() - started, "s")
    for name, (middle, worst), limit in [
        ("alone", latencies(tenants[1], probed, bench.count(PROBES)), None),
        ("beside endless heavy work", beside_heavy_work(port, probed, bench.count(PROBES)), LATENCY_LIMIT),
    ]:
        yield Figure(f"`raster_info` {name}: median", middle, "s")
        yield Figure(f"`raster_info` {name}: 99th percentile", worst, "s", limit)
