"""The main job over HTTP, through the official Python client: bring a DEM, reproject it, fetch the result.

Usage: remote.py MODE BASE_URL TOKEN CERTIFICATE. Prints what it saw as JSON.
"""

import asyncio
import hashlib
import json
import ssl
import sys
from pathlib import Path

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

MODE, BASE, TOKEN, CERTIFICATE = sys.argv[1:]
FIXTURES = Path(__file__).parents[2] / "fixtures"
TURNS = json.loads((FIXTURES / "conversation.json").read_text())


async def main():
    trust = ssl.create_default_context(cafile=CERTIFICATE)
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {TOKEN}"}, verify=trust, timeout=120, trust_env=False)
    async with http, Client(streamable_http_client(f"{BASE}/mcp", http_client=http), mode=MODE) as client:
        (await http.put(f"{BASE}/files/dem.tif", content=(FIXTURES / "dem.tif").read_bytes())).raise_for_status()
        refusal = await client.call_tool("raster_reproject", TURNS[1]["arguments"])
        job = await client.call_tool("raster_reproject", {**TURNS[2]["arguments"], "background": True})
        report = await client.call_tool(
            "jobs", {"action": "result", "job_id": job.structured_content["job_id"], "wait": 50}
        )
        again = await client.call_tool("raster_reproject", {**TURNS[1]["arguments"], "overwrite": True})
        fetched = await http.get(again.structured_content["output"]["uri"])
        seen = {
            "revision": client.protocol_version,
            "refusal": refusal.meta["geowarrant/error"]["code"],
            "job": report.structured_content["state"],
            "sha256": hashlib.sha256(fetched.content).hexdigest(),
        }
    print(json.dumps(seen))


asyncio.run(main())
