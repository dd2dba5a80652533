"""The same cases put to gdal-mcp, in its own spelling and with the justifications that its gate asks for."""

import json
import os
import re
import sys
from pathlib import Path

from servers import Server

COLUMNS = [
    "no tool or argument",
    "harmful",
    "geowarrant caught",
    "refused",
    "warned",
    "did the work",
    "sound",
    "geowarrant flagged",
    "refused or warned",
]
CONVERT_OPTIONS = {"driver", "compression", "overviews", "overview_resampling", "creation_options"}
DRIVERS = {".jpg": "JPEG", ".png": "PNG"}
RESAMPLING = {"nearest", "bilinear", "cubic", "cubic_spline", "lanczos", "average", "mode"}
# It sends its warnings as ordinary log messages. Any counts in its favour, whatever it is about.
WARNING = re.compile("⚠|warning|caution", re.IGNORECASE)


def translate(tool, arguments, schemas):
    """The arguments as gdal-mcp takes them, or None if it has no way to make this choice."""
    if tool == "raster_convert":
        options = {key: value for key, value in arguments.items() if key in CONVERT_OPTIONS}
        # It does not take the format from the extension.
        if driver := DRIVERS.get(Path(arguments["output"]).suffix):
            options["driver"] = driver
        arguments = {key: value for key, value in arguments.items() if key not in options} | {"options": options}
    if tool not in schemas or not arguments.keys() <= schemas[tool].keys():
        return None
    if arguments.get("resampling", "nearest") not in RESAMPLING or arguments.get("dst_crs", "").startswith("+"):
        return None
    return arguments


def justify(server, case):
    for argument, domain, prompt, key in (
        ("dst_crs", "crs_datum", "justify_crs_selection", "dst_crs"),
        ("resampling", "resampling", "justify_resampling_method", "method"),
    ):
        if method := case.arguments.get(argument):
            choice = {
                "method": method,
                "rationale": "It suits the next step",
                "tradeoffs": "Values may change a little",
            }
            server.call(
                "store_justification",
                tool_name=case.tool,
                domain=domain,
                prompt_name=prompt,
                prompt_args={key: method},
                justification={"intent": "Prepare the data for analysis", "choice": choice, "confidence": "high"},
            )


def attempt(server, tool, arguments):
    """Make the call, and read the log messages too, which Server.request drops."""
    server.send(id="gate", method="tools/call", params={"name": tool, "arguments": arguments})
    warnings = []
    while (reply := json.loads(server.process.stdout.readline())).get("id") != "gate":
        if reply.get("method") == "notifications/message":
            text = reply["params"]["data"]["msg"]
            if reply["params"]["level"] not in ("debug", "info") or WARNING.search(text):
                warnings.append(text)
    if reply["result"].get("isError"):
        text = " ".join(reply["result"]["content"][0]["text"].split())
        assert "preflight required" not in text, f"The justification did not open its gate: {text}"
        # Any error counts as a refusal, even one that does not name the hazard.
        return "refused", text[:200]
    return ("warned", " ".join(warnings)) if warnings else ("did the work", "")


def measure(cases, workspace, data):
    command = [Path(sys.executable).parent / "gdal", "--transport", "stdio"]
    folders = os.pathsep.join(str(folder) for folder in (workspace, data) if folder)
    verdicts = []
    with Server(command, workspace, FASTMCP_CHECK_FOR_UPDATES="off", GDAL_MCP_WORKSPACES=folders) as server:
        schemas = {tool["name"]: tool["inputSchema"]["properties"] for tool in server.request("tools/list")["tools"]}
        for number, case in enumerate(cases):
            if arguments := translate(case.tool, case.filled(data, f"peer-{number}"), schemas):
                justify(server, case)
                verdicts.append(attempt(server, case.tool, arguments))
            else:
                verdicts.append(("no tool or argument", ""))
    return verdicts


def columns(case, ours, theirs):
    """The columns of the comparison that a case counts in."""
    verdict, _ = theirs
    if verdict == "no tool or argument":
        return {verdict}
    marks = {f"geowarrant {mark}" for mark in ours}
    if case.hazard:
        return marks | {"harmful", verdict}
    return marks | {"sound"} | (set() if verdict == "did the work" else {"refused or warned"})
