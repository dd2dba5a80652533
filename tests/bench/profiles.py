"""Where a job's time goes, by `perf record`."""

import contextlib
import os
import re
import signal
import subprocess
from collections import Counter
from pathlib import Path

from programs import family

TOP_LIBRARIES, TOP_SYMBOLS = 10, 15
SAMPLE = re.compile(r"\s*(\d+)\s+([\d.]+):\s+\w+ (.*) \((.*)\)")


@contextlib.contextmanager
def recording(data):
    """Of this process and of all that it has started or will, which takes in servers, hosts and workers alike."""
    pids = ",".join(map(str, family(os.getpid())))
    command = ["perf", "record", "--quiet", "--no-buildid", "--event", "cpu-clock", "--freq", "1999"]
    command += ["--clockid", "monotonic", "--pid", pids, "--output", data, "--control", "fd:0,1"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as perf:
        with contextlib.suppress(BrokenPipeError):
            perf.stdin.write(b"ping\n")
        if not perf.stdout.readline():
            raise SystemExit(f"perf cannot record here; see kernel.perf_event_paranoid.\n{perf.stderr.read().decode()}")
        try:
            yield
        finally:
            perf.send_signal(signal.SIGINT)
            perf.wait()


def library(path):
    if "kernel" in path:
        return "the kernel"
    # Compiled WebAssembly has no file, and so no symbols.
    return "plugins" if re.search(r"perf-\d+\.map|anon|memfd", path) else Path(path).name.split(".so")[0]


def samples(data, run):
    """The library and symbol of each sample that fell while the clock ran, less the client's own."""
    command = ["perf", "script", "--input", data, "--fields", "pid,time,ip,sym,dso"]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    for pid, when, symbol, path in (found.groups() for found in map(SAMPLE.fullmatch, lines) if found):
        if int(pid) != os.getpid() and 0 <= run.ended - float(when) <= (run.lasted or run.seconds):
            yield library(path), symbol


def profile(data, name, work):
    with recording(data):
        run = work()
    taken = list(samples(data, run))
    data.unlink()
    print(f"\n{name}: {len(taken):,} samples in {run.lasted or run.seconds:.2f} s\n  By library")
    for place, count in Counter(place for place, _ in taken).most_common(TOP_LIBRARIES):
        print(f"  {count / len(taken):6.1%}  {place}")
    print("  By symbol")
    for (place, symbol), count in Counter(taken).most_common(TOP_SYMBOLS):
        print(f"  {count / len(taken):6.1%}  {place}: {symbol.replace('[unknown]', 'code without symbols')[:120]}")
