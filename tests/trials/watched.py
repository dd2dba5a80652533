"""A server under watch: its calls never raise, pass the gate, and are ended if they take too long or too much."""

import contextlib
import json
import os
import re
import signal
import sys
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests/bench"))
from servers import Server

BINARY = ROOT / os.environ.get("GEOWARRANT", "target/release/geowarrant")
ERROR_TABLE = (ROOT / "docs/limits.md").read_text().partition("## Error codes")[2]
DOCUMENTED = set(re.findall(r"`(\w+)`", " ".join(re.findall(r"^\|([^|]*)", ERROR_TABLE, re.MULTILINE))))
CLEAR_CODES = DOCUMENTED - {"internal", "plugin_failed", "host_crashed", "domain_failed"}
LONGEST_WAIT = 50
TICKS = os.sysconf("SC_CLK_TCK")
PAGE_MIB = os.sysconf("SC_PAGESIZE") / 2**20


@dataclass
class Reply:
    """A success has no code. The codes `json_rpc` and `no_answer` are the trials' own."""

    code: str | None = None
    message: str = ""
    result: dict = field(default_factory=dict)
    decisions: list = field(default_factory=list)

    @property
    def warnings(self):
        return self.result.get("warnings", [])


def reason(domain, method, **more):
    choice = {"method": method, "rationale": "The survey was made that way", "tradeoffs": "Some detail is lost"}
    return {
        "domain": domain,
        "intent": "Line the data up with a survey",
        "choice": choice,
        "confidence": "high",
        **more,
    }


def answer(decision):
    hazards = [finding["code"] for finding in decision["findings"]]
    return reason(decision["domain"], decision["method"], acknowledged=hazards, decision_id=decision["id"])


class Watched(Server):
    def __init__(self, workspaces, *flags, most_mib, patience, **environment):
        self.most_mib, self.patience = most_mib, patience
        self.deadline, self.peak, self.ended = None, 0, None
        folders = [word for folder in workspaces for word in ("--workspace", folder)]
        config = [] if "--config" in flags else ["--config", "/dev/null"]
        super().__init__([BINARY, "serve", *config, *folders, *flags], workspaces[0], **environment)
        threading.Thread(target=self.watch, daemon=True).start()

    @property
    def alive(self):
        return not self.ended and self.process.poll() is None

    def family(self):
        """The front and its hosts."""
        pids = [self.process.pid]
        for children in Path(f"/proc/{pids[0]}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                pids += map(int, children.read_text().split())
        return pids

    def usage(self):
        """Resident MiB, and CPU seconds that include those of hosts which have ended."""
        mib = seconds = 0
        with contextlib.suppress(OSError):
            for pid in self.family():
                stat = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
                seconds += sum(map(int, stat[11:15])) / TICKS
                mib += int(stat[21]) * PAGE_MIB
        return mib, seconds

    def watch(self):
        while self.alive:
            self.peak = max(self.peak, self.usage()[0])
            if self.peak > self.most_mib:
                self.end(f"it took more than {self.most_mib} MiB")
            elif time.monotonic() > (self.deadline or float("inf")):
                self.end(f"it was silent for {self.patience} s")
            time.sleep(0.05)

    def end(self, why):
        self.ended = why
        for pid in self.family():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)

    def exchange(self, method, **params):
        """The whole JSON-RPC message, or None if the server is gone."""
        self.last_id += 1
        self.deadline = time.monotonic() + self.patience
        try:
            self.send(id=self.last_id, method=method, params=params)
            messages = map(json.loads, self.process.stdout)
            return next(
                (one for one in messages if "method" not in one and one.get("id") in (self.last_id, None)), None
            )
        except BrokenPipeError:
            return None
        finally:
            self.deadline = None

    def once(self, tool, arguments):
        message = self.exchange("tools/call", name=tool, arguments=arguments)
        if message is None:
            self.ended = self.ended or "it exited"
            return Reply("no_answer", self.ended)
        if "error" in message:
            return Reply("json_rpc", json.dumps(message["error"]))
        result = message["result"]
        if not result.get("isError"):
            return Reply(result=result["structuredContent"])
        error = result["_meta"]["geowarrant/error"]
        return Reply(error["code"], result["content"][0]["text"], decisions=error.get("decisions") or [])

    def justified(self, tool, arguments):
        """Answers whatever the gate asks, acknowledging every hazard."""
        reply, answers = self.once(tool, arguments), []
        # A replay or a batch can ask again at a later step.
        for _ in range(3):
            if reply.code != "justification_required" or not reply.decisions or tool in ("run_code", "provenance"):
                break
            answers += map(answer, reply.decisions)
            reply = self.once(tool, {**arguments, "justifications": answers})
        return reply

    def finished(self, tool, arguments):
        """Also follows a job that the call starts to its end. A batch gives its report."""
        reply = self.justified(tool, arguments)
        job = {"job_id": reply.result.get("job_id")}
        if not job["job_id"] or (tool == "jobs" and arguments["action"] not in ("batch", "resume")):
            return reply
        reply = self.once("jobs", {"action": "status", "wait": LONGEST_WAIT, **job})
        return reply if tool == "jobs" else self.once("jobs", {"action": "result", **job})

    def input_schema(self, tool):
        page = self.once("help", {"tool": tool}).result
        if page.get("tool"):
            return page["tool"]["input_schema"]
        text = page["text"]
        while page.get("next_offset"):
            page = self.once("help", {"tool": tool, "offset": page["next_offset"]}).result
            text += page["text"]
        whole = json.loads(text)
        return whole.get("tool", whole)["input_schema"]
