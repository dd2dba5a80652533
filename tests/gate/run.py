"""Measure the gate: how many of the harmful choices in cases.toml it catches, and how many sound ones it flags.

GEOWARRANT names the binary. GEOWARRANT_TEST_DATA names the folder of real files; without it their cases are left out.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "bench"))

import peer
from generate import generate
from servers import ROOT, Server

MOST_FLAGGED = 0.02


@dataclass
class Case:
    name: str
    domain: str
    tool: str
    arguments: dict
    why: str
    hazard: str | None = None
    refusal: str | None = None

    @property
    def real(self):
        return "$DATA" in json.dumps(self.arguments)

    def filled(self, data, output):
        text = json.dumps(self.arguments).replace("$OUT", output)
        return json.loads(text.replace("$DATA", json.dumps(str(data))[1:-1]))


def judge(case, result):
    """The verdict on one reply (caught, missed, quiet, flagged or broken), and what the server said."""
    error = result["_meta"]["geowarrant/error"] if result.get("isError") else None
    if error and error["code"] != "justification_required":
        expected = case.hazard and error["code"] == case.refusal
        return "caught" if expected else "broken", f"{error['code']}: {error['message']}"
    findings = [finding for decision in error["decisions"] for finding in decision["findings"]] if error else []
    hazards = {finding["code"]: finding["message"] for finding in findings if finding["severity"] == "hazard"}
    said = " ".join(f"{code}: {message}" for code, message in hazards.items()) or "No hazard."
    if case.hazard:
        return "caught" if case.hazard in hazards else "missed", said
    return "flagged" if hazards else "quiet", said


def measure(cases, workspace, data):
    binary = ROOT / os.environ.get("GEOWARRANT", "target/release/geowarrant")
    command = [binary, "serve", "--config", os.devnull, "--workspace", workspace]
    with Server(command + (["--workspace", data] if data else []), workspace) as server:
        verdicts = []
        for number, case in enumerate(cases):
            reply = server.request("tools/call", name=case.tool, arguments=case.filled(data, f"out-{number}"))
            verdicts.append(judge(case, reply))
            # What one case states of a file must not help or hinder the next.
            shutil.rmtree(workspace / ".preflight/quantities", ignore_errors=True)
        return verdicts


def tally(cases, verdicts):
    """For each case, the columns that it counts in."""
    return [{"harmful" if c.hazard else "sound", verdict} for c, (verdict, _) in zip(cases, verdicts, strict=True)]


def print_table(cases, marks, columns):
    def row(*cells):
        print("|", " | ".join(map(str, cells)), "|")

    row("domain", *columns)
    row("---", *["---:"] * len(columns))
    groups = {f"`{case.domain}`": Counter() for case in cases}
    groups |= {name: Counter() for name in ("generated data", "real data", "**total**")}
    for case, marked in zip(cases, marks, strict=True):
        for name in (f"`{case.domain}`", "real data" if case.real else "generated data", "**total**"):
            groups[name].update(marked)
    for name, counts in groups.items():
        row(name, *(counts[column] for column in columns))
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", action="store_true", help="measure gdal-mcp too; it must be installed in this Python")
    parser.add_argument("--verbose", action="store_true", help="list every case, with what the server said")
    options = parser.parse_args()

    data = os.environ.get("GEOWARRANT_TEST_DATA")
    data = (ROOT / data).resolve(strict=True) if data else None
    table = [Case(**case) for case in tomllib.loads((HERE / "cases.toml").read_text("utf-8"))["case"]]
    cases = [case for case in table if data or not case.real]
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder).resolve()
        generate(workspace)
        verdicts = measure(cases, workspace, data)
        theirs = peer.measure(cases, workspace, data) if options.peer else None

    marks = tally(cases, verdicts)
    print_table(cases, marks, ["harmful", "caught", "sound", "flagged"])
    if len(cases) < len(table):
        print(f"Left out: {len(table) - len(cases)} cases on real data. Set GEOWARRANT_TEST_DATA to run them.\n")
    for case, (verdict, said) in zip(cases, verdicts, strict=True):
        if options.verbose or verdict in ("missed", "flagged", "broken"):
            print(f"- {verdict.capitalize()}: {case.name} ({case.hazard or 'sound'}). {said}")

    if theirs:
        print("\ngdal-mcp, given a justification, beside geowarrant on the cases that both can run:\n")
        both = [peer.columns(*each) for each in zip(cases, marks, theirs, strict=True)]
        print_table(cases, both, peer.COLUMNS)
        for case, (verdict, said) in zip(cases, theirs, strict=True):
            if verdict in ("refused", "warned") or options.verbose:
                print(f"- gdal-mcp {verdict}: {case.name} ({case.hazard or 'sound'}). {said}")

    totals = Counter(mark for marked in marks for mark in marked)
    return bool(totals["missed"] or totals["broken"] or totals["flagged"] > MOST_FLAGGED * totals["sound"])


if __name__ == "__main__":
    sys.exit(main())
