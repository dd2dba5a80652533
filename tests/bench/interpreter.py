"""What the Python interpreter costs: at start-up, and in a call."""

import sys
from functools import partial

from harness import repeated, started
from programs import program
from records import Job, Peer, Target

OTHERS = "raster,vector,stac,view,workspace"
TRIVIAL = Target(seconds=0.02)


def python(bench):
    def check_tools(ours, theirs):
        assert "run_code" in ours - theirs and theirs < ours, (ours, theirs)

    def calls(count, **session):
        with bench.geowarrant() as server:
            if count > 1:
                server.call("run_code", code="6 * 7")
            return repeated(server, "run_code", [{"code": "x = 6\nx * 7", **session}] * count)

    def check(ours, theirs):
        assert {result["value"] for result in ours} == {int(theirs)} == {42}

    without = Peer("A start without it", partial(started, partial(bench.geowarrant, "--toolsets", OTHERS)))
    ours = partial(started, partial(bench.geowarrant, "--toolsets", f"{OTHERS},code"))
    yield from bench.race(Job("Start with the Python toolset", ours, without, check_tools, Target(0.95), runs=41))

    peer = Peer("Starting CPython", partial(program, sys.executable, "-I", "-S", "-c", "print(6 * 7)"), runs=21)
    many = partial(calls, bench.count(200))
    yield from bench.race(
        Job("A server's first call, which loads the interpreter", partial(calls, 1), peer, check, runs=1),
        Job("A trivial call", many, peer, check, TRIVIAL, runs=1),
        Job("A trivial call in one session", partial(many, session="bench"), peer, check, TRIVIAL, runs=1),
    )
