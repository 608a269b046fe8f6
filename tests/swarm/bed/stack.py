"""Stack files, and what downbeat and `docker stack deploy` make of them."""

import json
import os
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from .load import IMAGE
from .swarm import Swarm

NAME = "stack"
# A line of a log gives some of the variables of `std:swarm`.
State = dict[str, str | int | bool]


class Revision(Enum):
    FIRST = "first"
    SOUND = "sound"
    # This one fails before it runs.
    UNSTARTABLE = "unstartable"
    CRASHING = "crashing"
    # This one stays and never serves, which only a health check can tell.
    HANGING = "hanging"

    @property
    def is_broken(self) -> bool:
        return self not in (Revision.FIRST, Revision.SOUND)


PROGRAMS = {Revision.UNSTARTABLE: ["/missing"], Revision.CRASHING: ["/program", "exit", "1", "500"]}


@dataclass(frozen=True)
class Service:
    """A service, and the revision that it is updated to. What is `None` is left to Docker's default."""

    update_to: Revision = Revision.SOUND
    replicas: int | None = None
    is_global: bool = False
    constraints: tuple[str, ...] = ()
    max_per_node: int | None = None
    host_port: int | None = None
    # Reservations are shares of a node, since the nodes are as large as the machine.
    cpu_share: float | None = None
    memory_share: float | None = None
    has_check: bool = False
    restart: str | None = None
    order: str | None = None
    parallelism: int | None = None
    failure_action: str | None = None
    max_failure_ratio: float | None = None
    rollback_order: str | None = None
    rollback_parallelism: int | None = None

    def definition(self, revision: Revision, node: Mapping[str, int]) -> dict[str, Any]:
        check = {
            "test": ["CMD", "/program", "exit", str(int(revision.is_broken)), "0"],
            "interval": "1500ms",
            "retries": 1 if revision.is_broken else 10,
        }
        return given(
            image=IMAGE,
            entrypoint=PROGRAMS.get(revision, ["/program", "idle"]),
            environment={"REVISION": revision.value},
            # A task starts much sooner on its node's network, and the scheduler counts its ports all the same.
            networks=["host"],
            ports=self.host_port and [{"target": self.host_port, "published": self.host_port, "mode": "host"}],
            healthcheck=check if self.has_check else None,
            deploy=self._deployment(node),
        )

    def _deployment(self, node: Mapping[str, int]) -> dict[str, Any]:
        reservations = given(
            cpus=self.cpu_share and f"{self.cpu_share * node['NanoCPUs'] / 1e9:.2f}",
            memory=self.memory_share and f"{int(self.memory_share * node['MemoryBytes']) >> 20}M",
        )
        return given(
            mode="global" if self.is_global else None,
            replicas=self.replicas,
            endpoint_mode="dnsrr",
            placement=given(constraints=list(self.constraints), max_replicas_per_node=self.max_per_node),
            resources=given(reservations=reservations),
            restart_policy=given(condition=self.restart, delay="2s"),
            update_config=given(
                order=self.order,
                parallelism=self.parallelism,
                failure_action=self.failure_action,
                max_failure_ratio=self.max_failure_ratio,
                monitor="2s",
            ),
            rollback_config=given(order=self.rollback_order, parallelism=self.rollback_parallelism, monitor="1s"),
        )


def given(**fields: Any) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if value not in (None, [], {})}


class Stack:
    """A stack file, beside a description of the swarm's nodes as they are when it is written."""

    def __init__(self, swarm: Swarm, folder: Path, text: str) -> None:
        self.swarm, self.folder = swarm, folder
        self.path, self.nodes = folder / "stack.yml", folder / "nodes.json"
        folder.mkdir(exist_ok=True)
        self.path.write_text(text)
        self.nodes.write_text(json.dumps(swarm.nodes()))

    @classmethod
    def of(cls, swarm: Swarm, folder: Path, services: Mapping[str, Service], is_update: bool = False) -> "Stack":
        node = swarm.nodes()[0]["Description"]["Resources"]
        definitions = {
            name: service.definition(service.update_to if is_update else Revision.FIRST, node)
            for name, service in services.items()
        }
        document = {"services": definitions, "networks": {"host": {"external": True}}}
        return cls(swarm, folder, json.dumps(document, indent=2))

    def deploy(self) -> None:
        # The tests' image is in no registry.
        self.swarm.manager.docker("stack", "deploy", "--resolve-image=never", f"--compose-file={self.path}", NAME)

    def verdicts(self) -> dict[str, dict[str, str]]:
        """The verdict on each claim of each subject."""
        verdicts: dict[str, dict[str, str]] = {}
        for result in self._downbeat("check")["results"]:
            verdicts.setdefault(result["subject"], {})[result["claim"]] = result["verdict"]
        return verdicts

    def validate(self, service: str, states: Iterable[State]) -> Any:
        log = self.folder / f"{service}.jsonl"
        log.write_text("".join(json.dumps({"state": state}) + "\n" for state in states))
        return self._downbeat("validate", "--only", service, "--log", log)

    def _downbeat(self, command: str, *options: str | Path) -> Any:
        arguments = [os.environ["DOWNBEAT"], command, self.path, self.nodes, "--as=swarm", "--format=json", *options]
        done = subprocess.run(arguments, capture_output=True, text=True, timeout=60, check=False)
        if done.returncode not in (0, 1, 3):
            raise RuntimeError(f"`downbeat {command}` failed: {done.stdout}{done.stderr}")
        return json.loads(done.stdout)
