"""Repeating a measurement, and printing it as a row of the table."""

from statistics import median

REPEATS = 3


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def row(name, ours, theirs, target=None, memory=None):
    ratio = theirs / ours
    verdict = "" if target is None else f"{target}x, {'met' if ratio >= target else 'MISSED'}"
    peaks = "" if memory is None else "{:.0f} / {:.0f}".format(*memory)
    print(f"| {name} | {duration(ours)} | {duration(theirs)} | {ratio:.3g}x | {verdict} | {peaks} |", flush=True)


def repeat(start_server, work):
    """Each run has a new server, so nothing is remembered. Gives a result, the median time and the highest peak."""
    runs = []
    for _ in range(REPEATS):
        with start_server() as server:
            runs.append((*work(server), server.peak_mib()))
    return runs[0][0], median(run[1] for run in runs), max(run[2] for run in runs)
