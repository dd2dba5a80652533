"""Running jobs: in turns with their peers, then the check, the floor and the second size."""

import functools
import os
import time
from pathlib import Path
from statistics import median

import servers
from records import TENTH, Growth, Race, Run

SMALL = 1 / 64


def summary(runs):
    """The median run, with the highest peak."""
    seconds = median(run.seconds for run in runs)
    middle = min(runs, key=lambda run: abs(run.seconds - seconds))
    return Run(seconds, max(run.peak_mib or 0 for run in runs), middle.result)


def served(start_server, tool, prepare=None, **arguments):
    """One call in a new server, so that nothing is remembered."""
    with start_server() as server:
        if prepare:
            prepare(server)
        plain = {name: str(value) if isinstance(value, Path) else value for name, value in arguments.items()}
        result, seconds = server.call(tool, **plain)
        return Run(seconds, server.peak_mib(), result)


def repeated(server, tool, calls):
    """The median of many calls in one server, each given by its arguments. The result is a list of theirs."""
    began = time.perf_counter()
    results, times = zip(*(server.call(tool, **arguments) for arguments in calls), strict=True)
    return Run(median(times), server.peak_mib(), results, time.perf_counter() - began)


def started(start_server):
    """The result is the names of the tools."""
    with start_server() as server:
        run = Run(server.start_seconds, server.peak_mib())
        run.result = {tool["name"] for tool in server.request("tools/list")["tools"]}
        return run


class Bench:
    def __init__(self, workspace, scratch, cache, is_small, profiler=None):
        """`scratch` is a folder outside the workspace. With a profiler, our side runs once under it, and nothing else."""
        self.workspace, self.scratch, self.cache = workspace, scratch, cache
        self.is_small, self.profiler = is_small, profiler
        self.environment = {**os.environ, "GEOWARRANT_CACHE_DIR": str(cache)}
        self.inputs = workspace / "inputs"
        self.inputs.mkdir(parents=True)

    def geowarrant(self, *flags):
        return servers.geowarrant(self.workspace, self.cache, *flags)

    def gdal_mcp(self):
        return servers.gdal_mcp(self.workspace)

    def share(self, scale=1):
        return scale * (SMALL if self.is_small else 1)

    def count(self, full, scale=1):
        return max(2, round(full * self.share(scale)))

    def side(self, full, scale=1):
        return round(full * self.share(scale) ** 0.5)

    def input(self, name, write):
        """Written once, for every benchmark that asks for it."""
        path = self.inputs / name
        if not path.exists():
            write(path)
        return path

    def free_disk(self):
        # Small files stay, since ext4 is slow to make files for a while after thousands are deleted.
        for path in self.workspace.rglob("*"):
            if self.inputs not in path.parents and path.is_file() and path.stat().st_size > 2**20:
                path.unlink()

    def in_turns(self, counts):
        """So that a slow minute of the machine falls on each alike."""
        runs = {work: [] for work in counts}
        for turn in range(1 if self.is_small else max(counts.values())):
            for work in counts:
                if turn < counts[work]:
                    runs[work].append(work())
        return {work: summary(runs[work]) for work in counts}

    def growth(self, job, usual):
        if job.growth != TENTH:
            smaller, larger = usual, job.ours(job.growth)
        else:
            tenth = functools.partial(job.ours, TENTH)
            smaller, larger = self.in_turns({tenth: job.runs})[tenth], usual
        ratios = larger.seconds / smaller.seconds, larger.peak_mib / smaller.peak_mib
        return Growth(*ratios, larger.peak_mib, job.growth == TENTH)

    def race(self, *jobs):
        """A record for each job. Jobs that have the same `ours`, or the same peer, share its runs."""
        own = {job.ours: job for job in reversed(jobs)}
        if self.profiler:
            for job in reversed(own.values()):
                self.profiler(job.name, job.ours)
            return []
        counts = {}
        for job in jobs:
            counts[job.ours] = job.runs
            if job.peer:
                counts[job.peer.run] = job.peer.runs or job.runs
        runs = self.in_turns(counts)
        for job in jobs:
            job.check(runs[job.ours].result, job.peer and runs[job.peer.run].result)
        floors = {work: job.floor() for work, job in own.items() if job.floor}
        # Last, since it replaces the outputs.
        growths = {work: self.growth(job, runs[work]) for work, job in own.items() if job.growth}
        return [
            Race(
                job.name,
                runs[job.ours],
                job.peer and job.peer.name,
                job.peer and runs[job.peer.run],
                job.target,
                floors.get(job.ours),
                growths.get(job.ours),
            )
            for job in jobs
        ]
