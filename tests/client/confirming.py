"""Makes calls through the official Python client, as a person who gives the listed answers in turn.

Usage: confirming.py MODE BINARY CALLS ANSWERS, the last two as JSON. Prints the questions and the results.
"""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult

MODE, BINARY, CALLS, ANSWERS = sys.argv[1:]


async def main():
    questions, answers, results = [], json.loads(ANSWERS), []

    async def ask(_, params):
        questions.append(params.message)
        return ElicitResult(**answers.pop(0))

    server = StdioServerParameters(command=BINARY, args=["serve", "--confirm-hazards"], env=dict(os.environ))
    async with Client(server, mode=MODE, elicitation_callback=ask, read_timeout_seconds=120) as client:
        for tool, arguments in json.loads(CALLS):
            result = await client.call_tool(tool, arguments)
            results.append(result.meta["geowarrant/error"] if result.is_error else result.structured_content)
        print(json.dumps({"revision": client.protocol_version, "questions": questions, "results": results}))


asyncio.run(main())
