"""Replacing one benchmark's rows in the page, between its marker comments."""

import re
import subprocess
from pathlib import Path

from programs import CORES
from records import Figure, Race
from report import row, table
from servers import ROOT

PAGE = ROOT / "docs/performance.md"
TABLES = {"races": Race, "figures": Figure}


def this_machine():
    processor = re.search(r"Model name:\s*(.+)", subprocess.check_output(["lscpu"], text=True, env={"LC_ALL": "C"}))[1]
    gdal = subprocess.check_output(["gdalinfo", "--version"], text=True).split(",")[0].split(' "')[0]
    return f"{CORES} cores of {processor}, with {gdal}"


def split(text, part):
    """What comes before a part, its lines, and what comes after."""
    found = re.fullmatch(f"(.*<!-- bench: {part} -->\n)(.*?)(<!-- bench: end -->.*)", text, re.DOTALL)
    if not found:
        raise ValueError(f"The page lacks the comments <!-- bench: {part} --> and <!-- bench: end -->")
    return found[1], found[2].strip().splitlines(), found[3]


def join(before, lines, after):
    return "\n".join([before, *lines, "", after])


def with_rows(text, part, name, records, order):
    before, lines, after = split(text, part)
    rows = {other: [line for line in lines if line.startswith(f"| `{other}` |")] for other in order}
    rows[name] = [row(name, record) for record in records if isinstance(record, TABLES[part])]
    return join(before, table(TABLES[part], [line for other in order for line in rows[other]]), after)


def with_machine(text, name, machine, order):
    """A line for each machine, since the rows that stay may come from another."""
    before, lines, after = split(text, "machines")
    machine_of, names_on = {}, {}
    for line in lines:
        place, names = line.removeprefix("- Measured on ").rsplit(": ", 1)
        machine_of |= dict.fromkeys(re.findall(r"`(\w+)`", names), place)
    machine_of[name] = machine
    for other in filter(machine_of.get, order):
        names_on.setdefault(machine_of[other], []).append(f"`{other}`")
    return join(before, [f"- Measured on {place}: {', '.join(names)}." for place, names in names_on.items()], after)


def write(page: Path, name, records, machine, order):
    text = with_machine(page.read_text(), name, machine, order)
    for part in TABLES:
        text = with_rows(text, part, name, records, order)
    page.write_text(text)
