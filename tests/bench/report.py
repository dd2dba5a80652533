"""Records as rows of the two tables, with their verdicts."""

from records import Figure, Race

FLOOR_LIMIT = 1.5
COLUMNS = {
    Race: [
        "Name",
        "Job",
        "geowarrant",
        "Peer",
        "Its time",
        "Ratio",
        "Peak MiB, ours / theirs",
        "Floor (ours over it)",
        "At ten times the size: time, memory",
        "Target",
        "Verdict",
    ],
    Figure: ["Name", "Figure", "Value", "Limit", "Verdict"],
}


def number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def amount(value, unit):
    if unit == "s":
        return f"{value:.2f} s" if value >= 1 else f"{number(value * 1000)} ms"
    return f"{number(value)}{unit}" if unit in ["", "x", "%"] else f"{number(value)} {unit}"


def targets(record):
    """Each in words, and whether it is met."""
    if isinstance(record, Figure):
        if record.limit is not None:
            yield f"under {amount(record.limit, record.unit)}", record.value < record.limit
        return
    target, ours, growth = record.target, record.ours, record.growth
    if target.ratio:
        yield f"{target.ratio}x", record.ratio >= target.ratio
    if target.seconds:
        yield f"under {amount(target.seconds, 's')}", ours.seconds < target.seconds
    if target.mib:
        yield f"under {target.mib} MiB", max(ours.peak_mib, growth.larger_peak_mib if growth else 0) < target.mib
    if share := target.share_of_peer_memory:
        yield f"{share:.0%} of its memory", ours.peak_mib <= share * record.theirs.peak_mib
    if target.time_growth:
        yield f"time grows at most {target.time_growth}x", growth.time <= target.time_growth
    if target.memory_growth:
        yield f"memory grows at most {target.memory_growth}x", growth.memory <= target.memory_growth


def faults(record):
    """What calls for a profile."""
    missed = [words for words, is_met in targets(record) if not is_met]
    found = [f"MISSED ({', '.join(missed)})"] if missed else []
    if isinstance(record, Race) and record.floor and record.ours.seconds > FLOOR_LIMIT * record.floor:
        found.append(f"over {FLOOR_LIMIT} times the floor")
    return found


def verdict(record):
    outcomes = [is_met for _, is_met in targets(record)]
    return "; ".join((["met"] if outcomes and all(outcomes) else []) + faults(record))


def measurements(race):
    ours, theirs, growth = race.ours, race.theirs, race.growth
    beside = [race.peer, amount(theirs.seconds, "s"), amount(race.ratio, "x")] if theirs else [""] * 3
    peaks = " / ".join(f"{run.peak_mib:.0f}" for run in [ours, theirs] if run and run.peak_mib)
    floor = f"{amount(race.floor, 's')} ({amount(ours.seconds / race.floor, 'x')})" if race.floor else ""
    grown = f"{amount(growth.time, 'x')}, {amount(growth.memory, 'x')}" if growth else ""
    origin = " (from a tenth)" if growth and growth.is_from_a_tenth else ""
    return [race.job, amount(ours.seconds, "s"), *beside, peaks, floor, grown + origin]


def line(cells):
    return f"| {' | '.join(cells)} |"


def row(name, record):
    cells = measurements(record) if isinstance(record, Race) else [record.what, amount(record.value, record.unit)]
    return line([f"`{name}`", *cells, ", ".join(words for words, _ in targets(record)), verdict(record)])


def table(kind, rows):
    return [line(COLUMNS[kind]), "|---" * len(COLUMNS[kind]) + "|", *rows]
