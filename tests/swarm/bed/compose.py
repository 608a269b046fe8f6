"""Real Compose on an engine in a container, with images whose programs behave."""

import itertools
import json
import os
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from string import Template
from typing import Any
from urllib.parse import quote

from .engine import tar, wait_for
from .machines import IN_MEMORY, Machines

# A server lives on where another one in its network namespace has the port, and it stops when it is asked to.
SERVE = 'CMD ["sh", "-c", "trap exit TERM; httpd; sleep 86400 & wait"]'
# A job lasts long enough for Compose to see it run, and for a check to pass.
WORK = 'CMD ["sleep", "1"]'
CHECK = 'HEALTHCHECK --interval=500ms --retries=100 CMD ["true"]'
IMAGES = {"server": [SERVE], "job": [WORK], "checked-server": [SERVE, CHECK], "checked-job": [WORK, CHECK]}
PROGRAMS = ("sh", "true", "sleep", "httpd", "wget", "ip", "grep")
# A project takes over the ports and the subnet of the one that began this many before it.
SLOTS = 256
# How many seconds Compose may take before it counts as waiting for ever, and containers before they count as astray.
PATIENCE, SETTLING = 30, 10


class Host(Machines):
    """One machine, on which several projects can run side by side."""

    def __init__(self, cleanup: ExitStack, storage: str = IN_MEMORY) -> None:
        # With IPv6 on its loopback, an engine also binds each port on `[::]`, as on most machines.
        super().__init__(cleanup, ["host"], storage, "--sysctl=net.ipv6.conf.lo.disable_ipv6=0")
        self.engine = self.engines["host"]
        self.numbers = itertools.count()
        busybox = shutil.which("busybox")
        if busybox is None:
            raise RuntimeError("Debian's `busybox-static` is not installed")
        files = {"bin/busybox": Path(busybox).read_bytes(), "index.html": b"served"}
        layer = tar(files, {f"bin/{program}": "busybox" for program in PROGRAMS})
        for name, lines in IMAGES.items():
            changes = [f"--change={line}" for line in (*lines, "ENV PATH=/bin")]
            self.engine.docker("import", *changes, "-", name, stdin=layer)

    @contextmanager
    def project(self, files: Mapping[str, str], profiles: Sequence[str] = ()) -> Iterator["Project"]:
        project = Project(self, files, profiles)
        try:
            yield project
        finally:
            project.remove()


class Project:
    """In its files, `$name`, `$port0` to `$port9`, and `$subnet` (three bytes) stand for values of its own."""

    def __init__(self, host: Host, files: Mapping[str, str], profiles: Sequence[str]) -> None:
        number = next(host.numbers)
        self.engine, self.name = host.engine, f"project{number}"
        self.selection = [word for profile in profiles for word in ("--profile", profile)]
        self.folder = host.folder / self.name
        self.folder.mkdir()
        slot = number % SLOTS
        values = {"name": self.name, "subnet": f"10.100.{slot}"}
        values |= {f"port{digit}": f"{1000 + slot}{digit}" for digit in range(10)}
        self.files = {name: Template(text).substitute(values) for name, text in files.items()}
        for name, text in self.files.items():
            (self.folder / name).write_text(text)

    def compose(self, *arguments: str) -> str | None:
        """Runs Compose, and returns its complaint if it fails."""
        command = [os.environ["DOWNBEAT_TEST_COMPOSE"], "--progress=quiet", *self.selection, *arguments]
        # No setting of the user's may choose another engine, file or profile.
        environment = {"DOCKER_HOST": self.engine.host, "HOME": str(self.folder)}
        try:
            done = subprocess.run(
                command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=PATIENCE, check=False
            )
        except subprocess.TimeoutExpired:
            return f"`{' '.join(arguments)}` did not end in {PATIENCE} s"
        return None if done.returncode == 0 else done.stderr.strip() or f"exit {done.returncode}"

    def up(self, *options: str) -> str | None:
        return self.compose("up", "--detach", "--pull=never", *options)

    def _own(self, path: str) -> list[Any]:
        label = {"label": [f"com.docker.compose.project={self.name}"]}
        return list(self.engine.get(f"{path}?all=1&filters={quote(json.dumps(label))}"))

    def containers(self) -> list[Any]:
        return [self.engine.get(f"/containers/{each['Id']}/json") for each in self._own("/containers/json")]

    def unsettled(self) -> str | None:
        """Names the containers that are astray: a job has to have exited with 0, and any other has to run."""
        deadline = time.monotonic() + SETTLING
        while (astray := [each for each in self.containers() if not is_settled(each)]) and time.monotonic() < deadline:
            time.sleep(0.2)
        return "; ".join(f"{each['Name']} is {each['State']['Status']}" for each in astray) or None

    def running(self) -> set[str]:
        return {
            each["Config"]["Labels"]["com.docker.compose.service"]
            for each in self.containers()
            if each["State"]["Status"] == "running"
        }

    def remove(self) -> None:
        """Does without `down`, which needs files that Compose accepts."""

        def sweep() -> bool:
            paths = [f"/containers/{each['Id']}?force=1&v=1" for each in self._own("/containers/json")]
            paths += [f"/networks/{each['Id']}" for each in self._own("/networks")]
            for path in paths:
                self.engine.request("DELETE", path)
            return not paths

        # The engine may still be at work on what a failed `up` asked for.
        wait_for(f"the removal of {self.name}", sweep)


def is_settled(container: Any) -> bool:
    state = container["State"]
    if container["Config"]["Image"].endswith("job"):
        return bool(state["Status"] == "exited" and state["ExitCode"] == 0)
    return bool(state["Status"] == "running")
