"""Samples for `--metrics`, which need no Prometheus and so allow short windows."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from .swarm import LABEL, Swarm
from .trust import Trust

T = TypeVar("T")
WINDOW = 0.25
HEADER = "time,cluster,node,task,replica,metric,value\n"


class Samples:
    """Shares the totals that a test sets among the replicas and nodes that the swarm has now."""

    def __init__(self, swarm: Swarm) -> None:
        self.swarm = swarm
        self.totals: dict[str, float] = {"edge": 48, "cloud": 20}

    def rows(self, *times: float) -> str:
        clusters = {
            node["Description"]["Hostname"]: node["Spec"]["Labels"][LABEL]
            for node in self.swarm.nodes()
            if LABEL in node["Spec"]["Labels"]
            and node["Status"]["State"] == "ready"
            and node["Spec"]["Availability"] != "drain"
        }
        series = []
        for name, total in self.totals.items():
            if name in ("edge", "cloud"):
                sharers = [f"{name},{node},," for node, cluster in clusters.items() if cluster == name]
            else:
                sharers = [
                    f"{clusters[task['Node']]},{task['Node']},{name},{task['ID']}"
                    for task in self.swarm.tasks(name)
                    if task["DesiredState"] == "running" and task["Node"] in clusters
                ]
            series += [f"{sharer},busy,{total / len(sharers)}\n" for sharer in sharers]
        return "".join(f"{moment},{each}" for moment in times for each in series)


class Fed(Trust):
    """An instance under `--metrics -`. It gets samples only while a test waits for it, and never ahead of the clock."""

    def __init__(self, samples: Samples, spec: Path, host: str, *options: str) -> None:
        super().__init__(spec, host, "--metrics", "-", *options, stdin=subprocess.PIPE)
        self._samples, self._time, self._due = samples, time.time() // WINDOW * WINDOW, 0.0
        self._write(HEADER)

    def _write(self, text: str) -> None:
        # If the program has ended, its exit code says more than this error.
        with suppress(BrokenPipeError):
            self.process.stdin.write(text.encode())

    def feed(self) -> None:
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + WINDOW
            self._write(self._samples.rows(self._time))
            self._time += WINDOW

    def until(self, what: str, probe: Callable[[], T | None], seconds: float = 20) -> T:
        return super().until(what, lambda: probe() or self.feed(), seconds)

    def kill(self) -> None:
        super().kill()
        self.process.stdin.close()
