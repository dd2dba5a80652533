"""Holds the demo's conversation through the official Python client, which also checks each result against its schema.

Usage: conversation.py MODE BINARY WORKSPACE CODE_CACHE. Prints what it saw as JSON.
"""

import asyncio
import json
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.types import ResourceTemplateReference

MODE, BINARY, WORKSPACE, CODE_CACHE = sys.argv[1:]
TURNS = json.loads((Path(__file__).parents[2] / "fixtures/conversation.json").read_text())
QUESTION, ANSWER = TURNS[1]["arguments"], TURNS[2]["arguments"]["justifications"]


def connect(workspace):
    arguments = ["serve", "--config", "/dev/null", "--workspace", str(workspace)]
    server = StdioServerParameters(command=BINARY, args=arguments, env={"GEOWARRANT_CACHE_DIR": CODE_CACHE})
    return Client(server, mode=MODE, read_timeout_seconds=120)


async def hold_conversation(client):
    for turn in TURNS:
        result = await client.call_tool(turn["tool"], turn["arguments"])
        assert result.is_error == ("refused" in turn), result
        if result.is_error:
            assert result.meta["geowarrant/error"]["code"] == turn["refused"], result
        else:
            assert set(turn["show"]) <= set(result.structured_content), result
    assert "interpolates_classes" in result.content[0].text
    return len(TURNS)


async def calls_to_reproject(client, output):
    """Behaves as an agent does: gives its reasons only when asked."""
    arguments = {**QUESTION, "output": output}
    if not (await client.call_tool("raster_reproject", arguments)).is_error:
        return 1
    assert not (await client.call_tool("raster_reproject", {**arguments, "justifications": ANSWER})).is_error
    return 2


async def use_resources(client):
    templates = (await client.list_resource_templates()).resource_templates
    assert len(templates) == 33
    query = await client.call_tool("raster_query", {"uri": "dem.tif", "geometry": [10.4, 46.89, 10.41, 46.9]})
    read = await client.read_resource(query.structured_content["query"]["uri"])
    assert json.loads(read.contents[0].text)["counts"] == {"pixel_count": 100}
    template = ResourceTemplateReference(uri="metadata://{file}/raster")
    assert (await client.complete(template, {"name": "file", "value": "dem"})).completion.values == ["dem.tif"]


async def main():
    async with connect(WORKSPACE) as client:
        assert len((await client.list_tools()).tools) == 23
        assert (
            "cubic"
            in (await client.get_prompt("justify_resampling_method", {"method": "cubic"})).messages[0].content.text
        )
        assert not (await client.call_tool("raster_stats", {"uri": "landcover.tif"})).is_error
        assert not (await client.call_tool("vector_info", {"uri": "sites.geojson"})).is_error
        await use_resources(client)
        report = {"revision": client.protocol_version, "turns": await hold_conversation(client)}

    fresh = Path(WORKSPACE) / "fresh"
    fresh.mkdir()
    (fresh / "dem.tif").write_bytes((Path(WORKSPACE) / "dem.tif").read_bytes())
    async with connect(fresh) as client:
        calls = {name: await calls_to_reproject(client, f"{name}.tif") for name in ["first", "repeat"]}
    async with connect(fresh) as client:
        calls["after_restart"] = await calls_to_reproject(client, "restart.tif")
    print(json.dumps({**report, "calls": calls}))


asyncio.run(main())
