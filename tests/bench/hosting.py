"""Fifty tenants on loopback: throughput, memory, and one tenant's latency beside another's endless work."""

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
from report import duration
from servers import ROOT

TENANTS, ROUNDS, CALLS = 50, 5, 10_000
LATENCY_LIMIT, PROBES = 0.1, 1000
IDLE_SECONDS = 20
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


def configure(folder):
    text = f"[quota]\nidle_seconds = {IDLE_SECONDS}\n"
    for number in range(TENANTS):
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

    hosts = subprocess.run(["pgrep", "-P", str(pid)], check=False, capture_output=True, text=True).stdout.split()
    return share(pid), sum(map(share, hosts)), len(hosts)


def latencies(tenant, folder):
    """Each call is about a file that has changed, so none is answered from memory."""
    times = []
    for _ in range(PROBES):
        os.utime(folder / "dem.tif")
        started = time.perf_counter()
        assert tenant.inspect()
        times.append(time.perf_counter() - started)
        time.sleep(0.01)
    cuts = quantiles(times, n=100)
    return cuts[49], cuts[98]


def beside_heavy_work(port, folder):
    """The heavy tenant fills all its four slots with warps that would take many minutes."""
    with ThreadPoolExecutor() as pool:
        heavy = [Tenant(0, port) for _ in range(4)]
        endless = {**WARP, "width": 60_000}
        calls = [
            pool.submit(one.try_call, "raster_reproject", **endless, output=f"{n}.tif") for n, one in enumerate(heavy)
        ]
        time.sleep(2)
        figures = latencies(Tenant(1, port), folder)
        assert not any(call.done() for call in calls)
        for one in heavy:
            one.connection.sock.shutdown(2)
    return figures


def hosting(workspace, cache):
    folder, log = workspace / "team", workspace / "server.log"
    command = [ROOT / "target/release/geowarrant", "--transport", "http", "--port", "0", "--config", configure(folder)]
    with log.open("w") as sink, subprocess.Popen(command, stderr=sink, env={"GEOWARRANT_CACHE_DIR": cache}) as server:
        try:
            while "\n" not in log.read_text():
                time.sleep(0.1)
            measure(server.pid, int(json.loads(log.read_text().splitlines()[0])["address"].split(":")[1]), folder)
        finally:
            server.terminate()


def measure(pid, port, folder):
    def show(name, figure):
        print(f"| {name} | {figure} |", flush=True)

    print("\n| Hosting | Figure |\n|---|---|")
    tenants, seconds, levels = [Tenant(number, port) for number in range(TENANTS)], 0, []
    with ThreadPoolExecutor(TENANTS) as pool:
        list(pool.map(Tenant.justify, tenants))
        for _ in range(ROUNDS):
            started = time.perf_counter()
            assert sum(pool.map(lambda tenant: tenant.work(CALLS // ROUNDS // TENANTS), tenants)) == CALLS // ROUNDS
            seconds += time.perf_counter() - started
            levels.append(memory(pid))
    show(f"{CALLS:,} mixed calls by {TENANTS} tenants, none lost or misrouted", f"{CALLS / seconds:.0f} a second")
    show("Memory after each fifth of them", ", ".join(f"{front + hosts:.0f}" for front, hosts, _ in levels) + " MiB")
    show("An idle tenant whose host is still there", f"{levels[-1][1] / levels[-1][2]:.1f} MiB")
    time.sleep(IDLE_SECONDS + 3)
    front, _, hosts = memory(pid)
    assert hosts == 0
    show(f"The whole server, once all {TENANTS} are retired", f"{front:.0f} MiB")
    started = time.perf_counter()
    assert tenants[1].inspect()
    show("A retired tenant's next call", duration(time.perf_counter() - started))
    show(
        "`raster_info` alone: median, 99th percentile",
        ", ".join(map(duration, latencies(tenants[1], folder / "tenant-1"))),
    )
    middle, worst = beside_heavy_work(port, folder / "tenant-1")
    verdict = "met" if worst < LATENCY_LIMIT else "MISSED"
    show(
        f"The same beside endless heavy work (limit {duration(LATENCY_LIMIT)}, {verdict})",
        f"{duration(middle)}, {duration(worst)}",
    )
