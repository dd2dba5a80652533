"""Measure the gate on chains of calls: how many harmful ones it stops or puts right, and how many sound ones it stops.

A set is a folder with `chains.toml`, and a `make.py` that writes the set's files into the folder that it is given. Each
chain runs in a fresh copy of those. GEOWARRANT names the binary, and GEOWARRANT_TEST_DATA the folder of real files;
without it their chains are left out.
"""

import argparse
import json
import math
import os
import runpy
import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "bench"))

from servers import BINARY, ROOT, Server

# A call that ends so was written wrongly, and says nothing of the gate.
MISTAKES = {"not_found", "unknown_field", "unknown_tool", "invalid_sql", "output_exists", "plugin_failed"}


@dataclass
class Chain:
    name: str
    harmful: bool
    why: str
    steps: list
    # Where the last result holds a figure, what that is when the work is done right, and how near it must come.
    right: dict | None = None

    def calls(self, data):
        text = json.dumps(self.steps).replace("$DATA", json.dumps(str(data))[1:-1])
        return [(step["tool"], step["arguments"]) for step in json.loads(text)]

    def is_right(self, result):
        for key in self.right["at"].split("."):
            result = result[int(key)] if isinstance(result, list) else result.get(key, {})
        return isinstance(result, int | float) and math.isclose(
            result, self.right["value"], abs_tol=self.right["within"]
        )


def hazards_of(decision):
    return [finding for finding in decision["findings"] if finding["severity"] == "hazard"]


def reason_for(decision):
    choice = {"method": decision["method"], "rationale": "The task asks for it", "tradeoffs": "Other methods differ"}
    reason = {"domain": decision["domain"], "intent": "Follow the task", "choice": choice, "confidence": "medium"}
    return reason | {"acknowledged": [hazard["code"] for hazard in hazards_of(decision)], "remember": False}


def attempt(server, tool, arguments, accepts_hazards):
    """The result, or else the code and message that stopped the call. A choice without a hazard gets its reason."""
    reply = server.request("tools/call", name=tool, arguments=arguments)
    if reply.get("isError") and (decisions := reply["_meta"]["geowarrant/error"].get("decisions")):
        hazards = [hazard for decision in decisions for hazard in hazards_of(decision)]
        if hazards and not accepts_hazards:
            return None, hazards[0]
        arguments = arguments | {"justifications": [reason_for(decision) for decision in decisions]}
        reply = server.request("tools/call", name=tool, arguments=arguments)
    return (None, reply["_meta"]["geowarrant/error"]) if reply.get("isError") else (reply["structuredContent"], None)


def judge(chain, server, data, accepts_hazards):
    """The verdict (stopped, put right, missed, quiet, false alarm or broken), and what the server said."""
    has_converted = False
    for number, (tool, arguments) in enumerate(chain.calls(data), 1):
        result, stop = attempt(server, tool, arguments, accepts_hazards)
        if stop:
            verdict = "broken" if stop["code"] in MISTAKES else "stopped" if chain.harmful else "false alarm"
            return verdict, f"Step {number}, {tool}, {stop['code']}: {stop['message']}"
        has_converted |= any(warning["code"] == "units_converted" for warning in result["warnings"])
    said = json.dumps(result)[:400]
    if chain.harmful:
        return "put right" if (chain.is_right(result) if chain.right else has_converted) else "missed", said
    return "quiet" if not chain.right or chain.is_right(result) else "false alarm", said


def measure(folder, chains, data, accepts_hazards):
    with tempfile.TemporaryDirectory() as scratch:
        files, workspace = Path(scratch).resolve() / "files", Path(scratch).resolve() / "workspace"
        files.mkdir()
        workspace.mkdir()
        runpy.run_path(str(folder / "make.py"))["make"](files)
        command = [BINARY, "serve", "--config", os.devnull, "--workspace", workspace]
        with Server(command + (["--workspace", data] if data else []), workspace) as server:
            for chain in chains:
                shutil.copytree(files, workspace, dirs_exist_ok=True)
                yield judge(chain, server, data, accepts_hazards)
                for path in [*workspace.glob("[!.]*"), *workspace.glob(".preflight/quantities")]:
                    shutil.rmtree(path) if path.is_dir() else path.unlink()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the set")
    parser.add_argument("--only", default="", help="run the chains whose names hold this text")
    parser.add_argument("--verbose", action="store_true", help="list every chain, with what the server said")
    parser.add_argument("--check", action="store_true", help="accept every hazard, and list only the calls that fail")
    options = parser.parse_args()

    data = os.environ.get("GEOWARRANT_TEST_DATA")
    data = (ROOT / data).resolve(strict=True) if data else None
    table = [Chain(**chain) for chain in tomllib.loads((options.folder / "chains.toml").read_text("utf-8"))["chain"]]
    chains = [one for one in table if options.only in one.name and (data or "$DATA" not in json.dumps(one.steps))]
    counts = Counter()
    for chain, (verdict, said) in zip(chains, measure(options.folder, chains, data, options.check), strict=True):
        counts.update([verdict, "harmful" if chain.harmful else "sound"])
        if options.check:
            if verdict in ("broken", "stopped", "false alarm"):
                print(f"- {chain.name}. {said}")
        elif options.verbose or verdict in ("missed", "false alarm", "broken"):
            print(f"- {verdict.capitalize()}: {chain.name}. {said}")
    if options.check:
        return False
    print(
        f"Of {counts['harmful']} harmful chains, {counts['stopped']} were stopped and {counts['put right']} put right."
    )
    print(f"Of {counts['sound']} sound chains, {counts['false alarm']} raised a false alarm.")
    return bool(counts["missed"] or counts["false alarm"] or counts["broken"])


if __name__ == "__main__":
    sys.exit(main())
