"""Engines in containers on an internal network, so that nothing they do touches the engine which runs them."""

import os
import subprocess
import tempfile
import uuid
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from .engine import Engine, run, tar, wait_for

# What an engine needs. `--privileged` asks for every capability, and fails on a machine that lacks any.
RIGHTS = [f"--cap-add={capability}" for capability in ("SYS_ADMIN", "NET_ADMIN", "SYS_PTRACE")] + [
    f"--security-opt={guard}=unconfined" for guard in ("seccomp", "apparmor", "systempaths")
]
# The engine writes to the container's own cgroups and bridges, and its tasks' mounts have to propagate.
PREPARE = """
for folder in /sys $(grep ' /sys/fs/cgroup' /proc/mounts | cut -d ' ' -f 2); do mount -o remount,bind,rw "$folder"; done
mount --make-rshared /
exec "$@"
"""
# Where an engine keeps its images and containers. Memory is faster, but only a disk outlasts a reboot.
IN_MEMORY = "--tmpfs=/var/lib/docker:exec,dev,suid"
ON_DISK = "--volume=/var/lib/docker"


class Machines:
    """One running engine for each hostname. Everything that it makes is removed when `cleanup` closes."""

    def __init__(self, cleanup: ExitStack, hostnames: Iterable[str], *options: str) -> None:
        # A socket's path has to be short, which that of pytest's own folder need not be.
        self.folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="downbeat-swarm-")))
        name = f"downbeat-test-{uuid.uuid4().hex[:12]}"
        network = run("docker", "network", "create", "--internal", name)
        cleanup.callback(run, "docker", "network", "rm", network)
        self.gateway = run("docker", "network", "inspect", "--format={{(index .IPAM.Config 0).Gateway}}", network)

        # A machine takes its programs from the real one's /usr, so its image is only a frame.
        links = {folder: f"usr/{folder}" for folder in ("bin", "sbin", "lib", "lib64")} | {"var/run": "../run"}
        files = {"etc/passwd": b"root:x:0:0::/:/bin/sh\n", "etc/group": b"root:x:0:\n"}
        frame = run("docker", "import", "--message", name, "-", stdin=tar(files, links, ["tmp"]))
        cleanup.callback(run, "docker", "image", "rm", frame)

        self.engines = {hostname: Engine(self.folder / f"{hostname}.sock") for hostname in hostnames}
        self.containers, self.addresses = {}, {}
        for hostname in self.engines:
            container = self._create(hostname, frame, f"--name={name}-{hostname}", f"--network={network}", *options)
            self.containers[hostname] = container
            cleanup.callback(run, "docker", "rm", "--force", "--volumes", container)
            run("docker", "start", container)
            address = "--format={{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}"
            self.addresses[hostname] = run("docker", "inspect", address, container)
        for hostname in self.engines:
            self._await_engine(hostname)

    def _create(self, hostname: str, frame: str, *options: str) -> str:
        return run(
            *("docker", "create", *RIGHTS, f"--hostname={hostname}", *options),
            *("--volume=/usr:/usr:ro", "--volume=/etc/alternatives:/etc/alternatives:ro"),
            *(f"--volume={self.folder}:/sockets", "--tmpfs=/run:exec"),
            *(frame, "sh", "-ec", PREPARE, "sh"),
            *("docker-init", "--", "dockerd", "--storage-driver=overlay2", f"--group={os.getgid()}"),
            *("--host=unix:///var/run/docker.sock", f"--host=unix:///sockets/{hostname}.sock"),
        )

    def _await_engine(self, hostname: str) -> None:
        try:
            wait_for(f"the engine of {hostname}", self.engines[hostname].is_up, seconds=30)
        except TimeoutError:
            subprocess.run(["docker", "logs", self.containers[hostname]], check=False)
            raise

    def reboot(self, hostname: str) -> None:
        """Shuts the machine down in good order. An engine answers only after it has restarted what it is going to."""
        run("docker", "restart", "--time=60", self.containers[hostname])
        self._await_engine(hostname)
