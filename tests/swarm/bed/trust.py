"""A running `downbeat trust --swarm`."""

import json
import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from .engine import wait_for

T = TypeVar("T")


class Trust:
    def __init__(self, spec: Path, host: str, *options: str, stdin: int = subprocess.DEVNULL) -> None:
        self._stdout, self._stderr = spec.with_suffix(".jsonl"), spec.with_suffix(".log")
        command = [os.environ["DOWNBEAT"], "trust", str(spec), "--swarm", "--format", "json", *options]
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                command, env=os.environ | {"DOCKER_HOST": host}, stdin=stdin, bufsize=0, stdout=stdout, stderr=stderr
            )

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def stderr(self) -> str:
        return self._stderr.read_text()

    def windows(self) -> list[Any]:
        # What follows the last newline is still being written.
        return [json.loads(line) for line in self._stdout.read_text().split("\n")[:-1]]

    def actions(self) -> list[Any]:
        return [action for window in self.windows() for action in window["actions"]]

    def done(self, *fields: str) -> list[tuple[Any, ...]]:
        """The name and those fields of each action so far."""
        return [(action["action"], *(action[field] for field in fields)) for action in self.actions()]

    def withheld(self, status: str) -> list[Any]:
        return [action for window in self.windows() for action in window["withheld"] if action["status"] == status]

    def until(self, what: str, probe: Callable[[], T | None], seconds: float = 45) -> T:
        """Waits as `wait_for` does, but fails as soon as the program has ended."""

        def alive_probe() -> T | None:
            assert self.process.poll() is None, f"trust ended with {self.process.returncode}: {self.stderr()}"
            return probe()

        return wait_for(what, alive_probe, seconds)

    def pass_windows(self, count: int) -> None:
        goal = len(self.windows()) + count
        self.until(f"{count} more windows", lambda: len(self.windows()) >= goal)

    def summary(self) -> str:
        fields = ("start", "nodes", "violations", "gaps", "actions", "withheld")
        lines = [json.dumps({key: window[key] for key in fields if window.get(key)}) for window in self.windows()]
        return "\n".join([*lines, self.stderr()])
