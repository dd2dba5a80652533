"""Timing a program, or a peer's Python script, and taking its peak memory."""

import contextlib
import json
import os
import subprocess
import sys
import threading
import time

from records import Run
from servers import children, peak_mib

CORES = len(os.sched_getaffinity(0))
MOST_SECONDS = 300
THREADS = {"NUM_THREADS": "ALL_CPUS"}


def flags(name, options):
    return [word for option, value in options.items() for word in [name, f"{option}={value}"]]


def fresh(path):
    """An earlier output is deleted before the clock starts."""
    path.unlink(missing_ok=True)
    return path


def family(pid):
    """A process and its descendants, any of which may end meanwhile."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return [pid, *(one for child in children(pid) for one in family(child))]
    return []


def program(*command, text=None, **options):
    """The result is what it printed."""
    peaks, ended = [0], threading.Event()

    def watch():
        # The figure that wait4 gives would include this process's own memory, from before the exec.
        # Looks grow rarer, so that they take little from the program.
        while not ended.wait(min(0.05, 0.002 * len(peaks))):
            with contextlib.suppress(FileNotFoundError, ProcessLookupError):
                peaks.append(sum(map(peak_mib, family(process.pid))))

    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
        threading.Thread(target=watch, daemon=True).start()
        # A timer, since `communicate` with a timeout polls for the end, and that would be on the clock.
        alarm = threading.Timer(MOST_SECONDS, process.kill)
        alarm.daemon = True
        alarm.start()
        printed, complaints = process.communicate(text)
        alarm.cancel()
    seconds = time.perf_counter() - started
    ended.set()
    assert process.returncode == 0, (command, printed, complaints)
    return Run(seconds, max(peaks), printed)


def script(source, *arguments):
    """It keeps its own clock, which starts after the imports, as ours does after the server has started.

    It prints a JSON object with `seconds`, and that is the result.
    """
    run = program(sys.executable, "-c", source, *arguments)
    result = json.loads(run.result)
    return Run(result["seconds"], run.peak_mib, result)
