"""A swarm of engines in containers, so that the engine which runs them never joins one."""

import json
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any

from .engine import Connection, Engine, run, wait_for
from .machines import IN_MEMORY, Machines

LABEL = "downbeat.cluster"
# Each node's cluster and availability at the start of a test.
NODES = {"manager": (None, "active"), "e1": ("edge", "active"), "e2": ("edge", "drain"), "c1": ("cloud", "active")}


def constraint(cluster: str) -> str:
    return f"node.labels.{LABEL}=={cluster}"


class Swarm(Machines):
    def __init__(self, cleanup: ExitStack) -> None:
        # Without the variable, each start of a task asks a registry first.
        super().__init__(cleanup, NODES, IN_MEMORY, "--env=DOCKER_SERVICE_PREFER_OFFLINE_IMAGE=1")
        self.manager = self.engines["manager"]
        self._join()

    def _join(self) -> None:
        address = self.addresses["manager"]
        self.manager.docker("swarm", "init", "--advertise-addr", address)
        token = self.manager.get("/swarm")["JoinTokens"]["Worker"]
        self.on_each(lambda engine: engine is self.manager or engine.docker("swarm", "join", "--token", token, address))
        wait_for("the nodes", lambda: [node["Status"]["State"] for node in self.nodes()] == ["ready"] * len(NODES))

    def on_each(self, work: Callable[[Engine], object]) -> None:
        with ThreadPoolExecutor() as pool:
            list(pool.map(work, self.engines.values()))

    def reset(self) -> None:
        """Removes all services and configs, and gives the nodes their first labels and availability."""
        for kind in ("services", "configs"):
            for thing in self.manager.get(f"/{kind}"):
                self.manager.docker(kind.removesuffix("s"), "rm", thing["ID"])
        for node, (cluster, availability) in NODES.items():
            label = [f"--label-add={LABEL}={cluster}"] if cluster else []
            self.manager.docker("node", "update", f"--availability={availability}", *label, node)

    def set_availability(self, node: str, availability: str) -> None:
        self.manager.docker("node", "update", f"--availability={availability}", node)

    @contextmanager
    def frozen(self, node: str) -> Iterator[None]:
        """Freezes a worker until the swarm takes it to be down. It is ready again afterwards."""

        def state() -> str:
            return str(self.manager.get(f"/nodes/{node}")["Status"]["State"])

        run("docker", "pause", self.containers[node])
        try:
            wait_for(f"{node} to be down", lambda: state() == "down")
            yield
        finally:
            run("docker", "unpause", self.containers[node])
            wait_for(f"{node} to be ready", lambda: state() == "ready")

    def nodes(self) -> list[Any]:
        return list(self.manager.get("/nodes"))

    def active(self, cluster: str) -> list[str]:
        return sorted(
            node["Description"]["Hostname"]
            for node in self.nodes()
            if node["Spec"]["Labels"].get(LABEL) == cluster and node["Spec"]["Availability"] == "active"
        )

    def service(self, name: str) -> Any:
        return self.manager.get(f"/services/{name}")

    def replicas(self, service: str) -> int:
        return int(self.service(service)["Spec"]["Mode"]["Replicated"]["Replicas"])

    def update_state(self, service: str) -> str | None:
        return self.service(service).get("UpdateStatus", {}).get("State")

    def tasks(self, service: str, state: str = "running") -> list[Any]:
        """The service's tasks in that state, each with its node's hostname as `Node`."""
        wanted = self.service(service)["ID"]
        hostnames = {node["ID"]: node["Description"]["Hostname"] for node in self.nodes()}
        return [
            task | {"Node": hostnames[task["NodeID"]]}
            for task in self.manager.get("/tasks")
            if task["ServiceID"] == wanted and task["Status"]["State"] == state
        ]

    def places(self, service: str) -> list[str]:
        return sorted(task["Node"] for task in self.tasks(service))

    def await_places(self, service: str, *nodes: str) -> None:
        wait_for(f"{service} to run on {nodes}", lambda: self.places(service) == sorted(nodes))

    def crash(self, service: str) -> None:
        """Kills one of the service's containers, and waits until the swarm knows."""
        task = wait_for(f"a replica of {service}", lambda: self.tasks(service))[0]
        self.engines[task["Node"]].docker("kill", task["Status"]["ContainerStatus"]["ContainerID"])
        wait_for("the task to fail", lambda: task["ID"] in [each["ID"] for each in self.tasks(service, "failed")])


class History:
    """The changes that the engine itself reports, which no client can misstate."""

    def __init__(self) -> None:
        self.events: list[Any] = []

    def changes(self, name: str, attribute: str) -> list[tuple[float, str]]:
        """When the `replicas` of a service or the `availability` of a node changed, and to what."""
        return [
            (event["timeNano"] / 1e9, attributes[f"{attribute}.new"])
            for event in list(self.events)
            if (attributes := event["Actor"]["Attributes"]).get("name") == name and f"{attribute}.new" in attributes
        ]

    def replicas(self, service: str) -> list[int]:
        return [int(count) for _, count in self.changes(service, "replicas")]

    def availability(self, node: str) -> list[str]:
        return [availability for _, availability in self.changes(node, "availability")]


@contextmanager
def recording(engine: Engine) -> Iterator[History]:
    history, connection = History(), Connection(engine.path, timeout=None)
    connection.request("GET", "/events")
    reply = connection.getresponse()
    reader = threading.Thread(target=lambda: history.events.extend(map(json.loads, reply)), daemon=True)
    reader.start()
    try:
        yield history
    finally:
        connection.sock.shutdown(socket.SHUT_WR)
        reader.join(10)
        connection.close()
