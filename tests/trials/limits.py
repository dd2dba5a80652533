"""Goes just past each limit in docs/limits.md: it must be refused or cut, by name, within caps on memory and time.

python tests/trials/limits.py [--verbose] [WORDS OF A ROW...]
"""

import argparse
import contextlib
import json
import re
import sys
import tempfile
from pathlib import Path

from limit_table import ELSEWHERE, LIMITS, UNTRIED
from mock_catalog import MockCatalog
from watched import CLEAR_CODES, ROOT, Reply, Watched

# Of the front and its host together. Past it, both are killed.
MOST_MIB = 1536
PATIENCE = 600
# The codes that the table gives to what it sees for itself.
OWN_CODES = {"observed", "refused"}


class Trial:
    """Each tool is a method, which takes its arguments as dicts and keywords."""

    def __init__(self, server, mock):
        self.server, self.mock = server, mock

    def __getattr__(self, tool):
        def call(*parts, **more):
            return self.server.justified(tool, {key: value for part in (*parts, more) for key, value in part.items()})

        return call

    def read(self, uri):
        message = self.server.exchange("resources/read", uri=uri)
        if error := message.get("error"):
            return Reply(error.get("data", {}).get("geowarrant/error", {}).get("code", "json_rpc"), error["message"])
        return Reply(result=json.loads(message["result"]["contents"][0]["text"]))


def documented_rows():
    section = (ROOT / "docs/limits.md").read_text().partition("## Fixed limits")[2].partition("\n## ")[0]
    return {cell.replace("`", "") for cell in re.findall(r"^\| (.+?) \|.*\n(?!\|-)", section, re.MULTILINE)}


def mismatches():
    """Between the manual, the table and the tests that it points to."""
    listed = {limit.row for limit in LIMITS if not limit.row.startswith("--")} | {*ELSEWHERE, *UNTRIED}
    yield from (f"no trial for the row {row!r}" for row in sorted(documented_rows() - listed))
    yield from (f"the manual has no row {row!r}" for row in sorted(listed - documented_rows()))
    for file, test in ELSEWHERE.values():
        if f"fn {test}(" not in (ROOT / "tests/e2e" / file).read_text():
            yield f"tests/e2e/{file} has no test {test}"


def run(limit):
    """The reply, the peak MiB and the CPU seconds. A new server for each, so that the figures are its own."""
    with tempfile.TemporaryDirectory(prefix="limits-") as folder, contextlib.chdir(folder), MockCatalog() as mock:
        flags = [*limit.flags, "--allow-host", mock.host]
        with Watched([Path(folder)], *flags, most_mib=MOST_MIB, patience=PATIENCE) as server:
            before = server.usage()[1]
            reply = limit.attempt(Trial(server, mock))
            # The high-water mark catches a spike between two looks of the watch.
            peak = max(server.peak, server.peak_mib() if server.alive else 0)
            return reply, peak, max(0, server.usage()[1] - before)


def words(reply):
    warnings = " ".join(f"{warning['code']}: {warning['message']}" for warning in reply.warnings)
    return re.sub(r"(?<=\d),(?=\d{3})", "", reply.message or warnings)


def complaint(limit, reply, peak, seconds):
    if reply.code and reply.code not in CLEAR_CODES | OWN_CODES:
        return f"it ends in {reply.code}"
    if not words(reply):
        return "it is neither refused nor warned of"
    if not re.search(limit.says, words(reply)):
        return f"the answer does not say {limit.says!r}"
    if peak > MOST_MIB or seconds > limit.cpu_seconds:
        return f"it takes more than {MOST_MIB} MiB or {limit.cpu_seconds} s"
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="default: all")
    parser.add_argument("--verbose", action="store_true", help="show every answer")
    options = parser.parse_args()
    chosen = [limit for limit in LIMITS if not options.rows or any(part in limit.row for part in options.rows)]
    faults = [] if options.rows else list(mismatches())
    for limit in chosen:
        reply, peak, seconds = run(limit)
        wrong = complaint(limit, reply, peak, seconds)
        print(f"{'FAULT' if wrong else 'ok':5} {limit.row:42} {peak:5.0f} MiB {seconds:5.1f} s", flush=True)
        if wrong or options.verbose:
            print(f"      {reply.code or 'success'}: {words(reply)[:600]}", flush=True)
        if wrong:
            faults.append(f"{limit.row}: {wrong}")
    for row, why in () if options.rows else UNTRIED.items():
        print(f"Not tried: {row}, since {why}")
    for fault in faults:
        print(f"FAULT {fault}")
    print(f"{len(chosen)} trials, {len(ELSEWHERE)} limits left to tests/e2e, {len(faults)} faults")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
