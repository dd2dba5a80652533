"""Makes one call through the official Python client, and answers the gate as an agent would.

Usage: answer.py BINARY TOOL ARGUMENTS, in the workspace. Prints the refusal and the result as JSON.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters

BINARY, TOOL, ARGUMENTS = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])


def answer(decision):
    return {
        "domain": decision["domain"],
        "intent": "Show the terrain on a web map",
        "choice": {"method": decision["method"], "rationale": "The map takes nothing else", "tradeoffs": "none"},
        "confidence": "high",
        "acknowledged": [finding["code"] for finding in decision["findings"]],
    }


async def main():
    async with Client(StdioServerParameters(command=BINARY, env=dict(os.environ)), read_timeout_seconds=120) as client:
        refusal = (await client.call_tool(TOOL, ARGUMENTS)).meta["geowarrant/error"]
        answers = [answer(decision) for decision in refusal["decisions"]]
        result = await client.call_tool(TOOL, {**ARGUMENTS, "justifications": answers})
        print(json.dumps({"refusal": refusal, "result": result.structured_content}))


asyncio.run(main())
