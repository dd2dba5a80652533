"""Replacing one benchmark's rows in the page, between its marker comments."""

import re
import subprocess
from pathlib import Path

from programs import CORES
from records import Figure, Race
from report import COLUMNS, line, row, table
from servers import ROOT

PAGE = ROOT / "docs/performance.md"
TABLES = {"races": Race, "figures": Figure}
GOAL = 2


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
    rows = {other: [old for old in lines if old.startswith(f"| `{other}` |")] for other in order}
    rows[name] = [row(name, record) for record in records if isinstance(record, TABLES[part])]
    return join(before, table(TABLES[part], [one for other in order for one in rows[other]]), after)


def with_machine(text, name, machine, order):
    """A line for each machine, since the rows that stay may come from another."""
    before, lines, after = split(text, "machines")
    machine_of, names_on = {}, {}
    for said in lines:
        place, names = said.removeprefix("- Measured on ").rsplit(": ", 1)
        machine_of |= dict.fromkeys(re.findall(r"`(\w+)`", names), place)
    machine_of[name] = machine
    for other in filter(machine_of.get, order):
        names_on.setdefault(machine_of[other], []).append(f"`{other}`")
    return join(before, [f"- Measured on {place}: {', '.join(names)}." for place, names in names_on.items()], after)


def with_summary(text):
    """Each job once, beside the peer that it gains least on."""
    races = [dict(zip(COLUMNS[Race], one[2:-2].split(" | "), strict=True)) for one in split(text, "races")[1][2:]]
    closest = {}
    for race in sorted((race for race in races if race["Peer"]), key=ratio_of):
        closest.setdefault((race["Name"], race["Job"]), race)
    rows = []
    for race in filter(lambda race: closest.get((race["Name"], race["Job"])) is race, races):
        # A ratio is rounded, so the verdict beside it may know better.
        is_met = ratio_of(race) >= GOAL and f"MISSED ({GOAL}x" not in race["Verdict"]
        cells = [race[column] for column in ["Name", "Job", "Peer", "Ratio", "Peak MiB, ours / theirs"]]
        rows.append(line([*cells, "met" if is_met else "**missed**"]))
    heading = ["Name", "Job", "Fastest peer", "Ratio", "Peak MiB, ours / theirs", f"Goal of {GOAL}x"]
    before, _, after = split(text, "summary")
    return join(before, [line(heading), "|---" * len(heading) + "|", *rows], after)


def ratio_of(race):
    return float(race["Ratio"].removesuffix("x").replace(",", ""))


def write(page: Path, name, records, machine, order):
    text = with_machine(page.read_text(), name, machine, order)
    for part in TABLES:
        text = with_rows(text, part, name, records, order)
    page.write_text(with_summary(text))
