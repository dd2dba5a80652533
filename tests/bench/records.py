"""What a benchmark describes, and the records that it yields."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

# The scale of the second size at which a job runs, for its growth.
TENFOLD, TENTH = 10, 0.1


@dataclass
class Run:
    """Make it as soon as the work ends: a profile takes the samples of the last `lasted` seconds, or else `seconds`."""

    seconds: float
    peak_mib: float | None = None
    result: Any = None
    lasted: float | None = None
    ended: float = field(default_factory=time.monotonic)


@dataclass(frozen=True)
class Target:
    ratio: float | None = None
    seconds: float | None = None
    mib: float | None = None
    share_of_peer_memory: float | None = None
    time_growth: float | None = None
    memory_growth: float | None = None


@dataclass(frozen=True)
class Peer:
    name: str
    run: Callable[[], Run]
    runs: int | None = None


@dataclass(frozen=True)
class Job:
    """`ours` takes a scale if the job has `growth`. `check` takes our result and the peer's, and raises if they differ."""

    name: str
    ours: Callable[..., Run]
    peer: Peer | None
    check: Callable[[Any, Any], None]
    target: Target = Target()
    floor: Callable[[], float] | None = None
    growth: float | None = None
    runs: int = 3


@dataclass(frozen=True)
class Growth:
    """Of the larger run over the smaller."""

    time: float
    memory: float
    larger_peak_mib: float
    is_from_a_tenth: bool


@dataclass(frozen=True)
class Race:
    job: str
    ours: Run
    peer: str | None = None
    theirs: Run | None = None
    target: Target = Target()
    floor: float | None = None
    growth: Growth | None = None

    @property
    def ratio(self):
        return self.theirs.seconds / self.ours.seconds


@dataclass(frozen=True)
class Figure:
    """What is not a race. It must stay under its limit, if it has one."""

    what: str
    value: float
    unit: str = ""
    limit: float | None = None
