"""The two servers behind one minimal stdio client, so that a client library's own cost is in neither figure."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("GEOWARRANT") or ROOT / "target/release/geowarrant").resolve()


class Server:
    def __init__(self, command, workspace, **environment):
        started = time.perf_counter()
        self.process = subprocess.Popen(
            command,
            cwd=workspace,
            env={**os.environ, "GDAL_MCP_WORKSPACES": str(workspace), **environment},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.last_id = 0
        client = {"name": "bench", "version": "1"}
        self.request("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=client)
        self.send(method="notifications/initialized")
        assert self.request("tools/list")["tools"]
        self.start_seconds = time.perf_counter() - started

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def request(self, method, **params):
        self.last_id += 1
        self.send(id=self.last_id, method=method, params=params)
        while (reply := json.loads(self.process.stdout.readline())).get("id") != self.last_id:
            pass
        return reply["result"]

    def call(self, tool, **arguments):
        """The structured result, and the seconds that it took."""
        started = time.perf_counter()
        result = self.request("tools/call", name=tool, arguments=arguments)
        seconds = time.perf_counter() - started
        assert not result.get("isError"), result["content"]
        return result["structuredContent"], seconds

    def justify(self, domain, prompt, **choice):
        reason = {
            "method": next(iter(choice.values())),
            "rationale": "Both servers use it",
            "tradeoffs": "Not measured",
        }
        justification = {"intent": "Compare two servers", "choice": reason, "confidence": "high"}
        self.call(
            "store_justification",
            tool_name="raster_reproject",
            domain=domain,
            prompt_name=prompt,
            prompt_args=choice,
            justification=justification,
        )

    def peak_mib(self):
        """The peak resident memory of the server and of its children, added up. Shared libraries count twice."""
        pid = self.process.pid
        return sum(peak_mib(one) for one in [pid, *children(pid)])


def children(pid):
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        # A thread may end meanwhile.
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += (task / "children").read_text().split()
    return found


def peak_mib(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) / 1024


def geowarrant(workspace, cache, *flags):
    return Server([BINARY, "serve", "--config", "/dev/null", *flags], workspace, GEOWARRANT_CACHE_DIR=str(cache))


def gdal_mcp(workspace):
    command = [Path(sys.executable).parent / "gdal", "--transport", "stdio"]
    return Server(command, workspace, FASTMCP_CHECK_FOR_UPDATES="off")
