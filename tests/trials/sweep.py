"""Every tool on every real file, whole and truncated, and with edge values: each must work or fail clearly.

GEOWARRANT_TEST_DATA=folder python tests/trials/sweep.py [--only files|edges] [--files GLOB] [--log FILE] [TOOL...]

A folder called awkward beside that folder is swept too.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import outputs
from edges import variations
from recipes import JOB, UNKNOWN, edge_recipes, file_recipes, uncovered
from subjects import copy_dataset, learn, localized, truncations
from watched import CLEAR_CODES, ROOT, Reply, Watched

# isort: split
from earth_engine import mock

TIMEOUT, PATIENCE, MOST_MIB = 15, 120, 4096
GOOD = ("raster/mongon_dem.tif", "vector/nc_counties_nad27.shp", "stac/landsat_catalog/catalog.json")
PLACES = "vector/world_countries.shp"
# They differ between two runs, or two copies of one file.
INCIDENTAL = re.compile(r"justifications|size.*|.*_at|.*_id|id|handle|session|modified|seconds.*|path|.*uri|checksum")
# They blame the request for what is the damage to the file.
NO_EXCUSE = {"outside_extent", "no_matches"}
# They handle a file without reading its cells or features.
UNREAD = ("workspace_manage", "workspace_list", "provenance")


@dataclass
class Outcome:
    reply: Reply
    digests: list


def essence(value):
    if isinstance(value, dict):
        return {key: essence(inner) for key, inner in value.items() if not INCIDENTAL.fullmatch(key)}
    if isinstance(value, list):
        return [essence(inner) for inner in value]
    return re.sub(r"(\[workspace ?\d\]|file://)?(/[\w.-]+)+/", "", value) if isinstance(value, str) else value


def silent_differences(whole, cut):
    """The parts of a truncated file's result that differ from the whole file's, with no new warning."""
    warned = {one["code"] for one in cut.reply.warnings} - {one["code"] for one in whole.reply.warnings} - NO_EXCUSE
    failed_items = any(row.get("code") for row in cut.reply.result.get("report") or [])
    if cut.reply.code or whole.reply.code or warned or failed_items:
        return []
    ours, theirs = (essence({**one.reply.result, "the output": one.digests}) for one in (cut, whole))
    return [key for key in theirs if key != "warnings" and ours.get(key) != theirs[key]]


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def command(tool, arguments):
    text = json.dumps(arguments, ensure_ascii=False)
    text = re.sub(r"(.{1,200}?)\1{50,}", lambda run: f"<{run[1]} × {len(run[0]) // len(run[1])}>", text)
    return f"geowarrant call {tool} --args {shlex.quote(text)}"


class Sweep:
    def __init__(self, data, scratch, tools, log):
        # A tool may change anything in a workspace, so no server is given the real folder.
        self.data, self.tools, self.log = shutil.copytree(data, scratch / "data"), tools, log
        if (data.parent / "awkward").is_dir():
            shutil.copytree(data.parent / "awkward", self.data / "awkward")
        self.work, self.copies = scratch / "work", scratch / "copies"
        self.work.mkdir()
        for name in (*GOOD[:2], PLACES):
            copy_dataset(data / name, (self.copies / name).parent)
        localized(data, self.copies, self.copies / GOOD[0])
        self.counts, self.faults, self.config = Counter(), 0, scratch / "geowarrant.toml"
        # Edge values can make a tool do anything that it may, so their server has only a few files.
        self.start([self.work, self.copies])

    def start(self, workspaces):
        flags = ["--timeout", str(TIMEOUT), "--geocoder", self.copies / PLACES, "--config", self.config]
        flags += ["--allow-write", "ee://projects/my-project", "--allow-write", "drive://"]
        self.server = Watched(workspaces, *flags, most_mib=MOST_MIB, patience=PATIENCE)
        self.workspaces = workspaces

    def fault(self, what, context, call=None):
        self.faults += 1
        print(f"FAULT {what[:500]!r}\n  on {context}" + (f"\n  {command(*call)}" if call else ""), flush=True)

    def subject(self, name):
        path = (self.data if self.data in self.workspaces and not name.startswith("stac/") else self.copies) / name
        return learn(self.server, name, path, Path(tempfile.mkdtemp(dir=self.copies)) / path.stem)

    def chosen(self, recipes):
        return [recipe for recipe in recipes if not self.tools or recipe[-1][0] in self.tools]

    def left_behind(self, before):
        # A stopped call may be answered just before its files are removed.
        for _ in range(20):
            if not (new := outputs.listing(self.work) - before):
                break
            time.sleep(0.1)
        return sorted(str(path.relative_to(self.work))[:60] for path in new)

    def attempt(self, tool, arguments, context):
        call, before, started = (tool, arguments), outputs.listing(self.work), time.monotonic()
        reply, digests = self.server.finished(*call), []
        seconds = time.monotonic() - started
        self.counts[reply.code or "success"] += 1
        for failure in [vars(reply), *(reply.result.get("report") or [])]:
            if failure.get("code") and failure["code"] not in CLEAR_CODES:
                self.fault(f"{failure['code']}: {failure['message']}", context, call)
        if not self.server.alive:
            self.server.process.wait()
            self.start(self.workspaces)
        elif reply.code and (left := self.left_behind(before)):
            self.fault(f"{reply.code} left {left[:5]} behind", context, call)
        elif not reply.code and tool not in UNREAD:
            for digest, complaint in map(outputs.examine, outputs.datasets(outputs.listing(self.work) - before)):
                digests.append(digest)
                if complaint:
                    self.fault(complaint, context, call)
        if self.log:
            said = {"code": reply.code, "message": reply.message[:400], "warnings": reply.warnings}
            entry = {"on": context, "tool": tool, "call": command(*call), "seconds": round(seconds, 3), **said}
            print(json.dumps(entry), file=self.log, flush=True)
        return Outcome(reply, digests)

    def run(self, recipe, context):
        """The outcome of its last call, or of the first that fails."""
        job = None
        for tool, arguments in recipe:
            arguments = {key: job if value == JOB else value for key, value in arguments.items()}
            outcome = self.attempt(tool, arguments, context)
            job = outcome.reply.result.get("job_id")
            if outcome.reply.code:
                break
        outputs.clear(self.work)
        return outcome

    def files(self, pattern):
        self.server.__exit__()
        self.start([self.work, self.data, self.copies])
        before = stamps(self.data)
        for path in sorted(path for path in before if path.match(pattern)):
            whole = self.subject(str(path.relative_to(self.data)))
            expected = [self.run(recipe, whole.name) for recipe in self.chosen(file_recipes(whole))]
            for cut in truncations(whole, self.copies):
                for recipe, outcome in zip(self.chosen(file_recipes(cut)), expected, strict=True):
                    differences = silent_differences(outcome, self.run(recipe, cut.name))
                    if differences and recipe[-1][0] not in UNREAD:
                        self.fault(f"silently differs in {', '.join(differences)}", cut.name, recipe[-1])
            if changed := stamps(self.data).items() ^ before.items():
                sys.exit(f"The calls on {whole.name} changed {min(changed)[0]}")

    def edges(self, schemas, recipes):
        for tool, schema in schemas.items():
            own = [recipe for recipe in self.chosen(recipes) if recipe[-1][0] == tool]
            for recipe in own:
                # Edge values would only meet the same refusal.
                if (reply := self.run(recipe, "a good file").reply).code and UNKNOWN not in recipe[-1][1].values():
                    self.fault(f"the recipe itself fails with {reply.code}: {reply.message}", "a good file", recipe[-1])
            for index, change in variations(schema, [recipe[-1][1] for recipe in own]) if own else ():
                *preparation, (_, arguments) = own[index]
                self.run([*preparation, (tool, arguments | change)], f"an edge value of {next(iter(change))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tools", nargs="*", help="default: all")
    parser.add_argument("--only", choices=["files", "edges"])
    parser.add_argument("--files", default="*", metavar="GLOB", help="such as awkward/*")
    parser.add_argument("--log", type=argparse.FileType("w"), help="for every call and its answer, as lines of JSON")
    options = parser.parse_args()
    data = (ROOT / (os.environ.get("GEOWARRANT_TEST_DATA") or parser.error("set GEOWARRANT_TEST_DATA"))).resolve()
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="sweep-") as scratch, mock(Path(scratch)):
        sweep = Sweep(data, Path(scratch).resolve(), options.tools, options.log)
        try:
            names = sweep.server.once("help", {}).result["server"]["tools"]
            if unknown := set(options.tools) - set(names):
                parser.error(f"no such tool: {', '.join(unknown)}")
            schemas = {name: sweep.server.input_schema(name) for name in names}
            recipes = list(edge_recipes(*map(sweep.subject, GOOD)))
            for missing in uncovered(schemas, recipes):
                sweep.fault("no recipe", missing)
            if options.only != "files":
                sweep.edges(schemas, recipes)
            if options.only != "edges":
                sweep.files(options.files)
        finally:
            sweep.server.__exit__()
    print(", ".join(f"{count} {code}" for code, count in sweep.counts.most_common()))
    print(f"{sweep.counts.total()} calls in {time.monotonic() - started:.0f} s, {sweep.faults} faults")
    return bool(sweep.faults)


if __name__ == "__main__":
    sys.exit(main())
