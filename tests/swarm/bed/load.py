"""The load that replicas and nodes share, and the Prometheus that scrapes it from them."""

import json
import re
import socketserver
import subprocess
import threading
import time
import urllib.parse
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .engine import wait_for
from .swarm import LABEL, Swarm

IMAGE = "replica:test"
# The global service that reports its node's load. Like node-exporter, it stops when the node is drained.
METER = "meter"
# A container takes 3 s to stop, so those of the last test may still hold some of these.
PORTS = range(9100, 9110)
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@contextmanager
def serving(server: socketserver.BaseServer) -> Iterator[None]:
    with server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


class Load(socketserver.TCPServer):
    """Tells each replica its share of the totals that a test sets. One with no total reports nothing."""

    request_queue_size = 64

    def __init__(self, swarm: Swarm) -> None:
        super().__init__((swarm.gateway, 0), Question)
        self.swarm = swarm
        self.services: dict[str, float] = {}
        self.clusters: dict[str, float] = {}
        self._state: list[dict[str, Any]] = []
        self._read_at = 0.0

    def deploy(self, service: str, *options: str) -> None:
        self.swarm.manager.docker(
            *("service", "create", "--detach", "--no-resolve-image", f"--name={service}"),
            *("--network=host", "--endpoint-mode=dnsrr", "--restart-delay=100ms", "--env=TASK={{.Task.ID}}"),
            *options,
            *(IMAGE, "report", f"{self.swarm.gateway}:{self.server_address[1]}", str(PORTS[0]), str(PORTS[-1])),
        )

    def metrics(self, task_id: str) -> str:
        if time.monotonic() > self._read_at + 0.2:
            kinds = ("tasks", "services", "nodes")
            self._state = [{each["ID"]: each for each in self.swarm.manager.get(f"/{kind}")} for kind in kinds]
            self._read_at = time.monotonic()
        tasks, services, nodes = self._state
        # A swarm takes a replica's traffic away some seconds before it stops it.
        running = {
            key: task for key, task in tasks.items() if task["DesiredState"] == task["Status"]["State"] == "running"
        }
        if task_id not in running or running[task_id]["ServiceID"] not in services:
            return ""

        def cluster_of(task: Any) -> str:
            return str(nodes[task["NodeID"]]["Spec"]["Labels"].get(LABEL, ""))

        task = running[task_id]
        service, cluster = services[task["ServiceID"]]["Spec"]["Name"], cluster_of(task)
        labels = f'cluster="{cluster}",node="{nodes[task["NodeID"]]["Description"]["Hostname"]}"'
        sharers = [other for other in running.values() if other["ServiceID"] == task["ServiceID"]]
        if service == METER:
            total = self.clusters.get(cluster)
            sharers = [other for other in sharers if cluster_of(other) == cluster]
        else:
            total = self.services.get(service)
            labels += f',task="{service}",replica="{task_id}"'
        return "" if total is None else f"load{{{labels}}} {total / len(sharers)}\n"


class Question(socketserver.StreamRequestHandler):
    server: Load
    timeout = 1

    def handle(self) -> None:
        self.wfile.write(self.server.metrics(self.rfile.readline().decode().strip()).encode())


class Prometheus:
    def __init__(self, url: str) -> None:
        self.url = url

    def query(self, expression: str) -> list[tuple[dict[str, str], float]]:
        """The labels and value of each series now. There are none while the server is not ready."""
        try:
            with DIRECT.open(f"{self.url}/api/v1/query?query={urllib.parse.quote(expression)}", timeout=10) as reply:
                return [(each["metric"], float(each["value"][1])) for each in json.load(reply)["data"]["result"]]
        except OSError as error:
            if getattr(error, "code", 503) != 503:
                raise
            return []

    def forget(self) -> None:
        """Deletes the load so far, which a program that starts now would still read in its first windows."""
        form = urllib.parse.urlencode({"match[]": "load", "end": time.time()}).encode()
        DIRECT.open(f"{self.url}/api/v1/admin/tsdb/delete_series", form, timeout=10).close()

    def await_load(self, task: str, *expected: tuple[str, float]) -> None:
        """Waits until the task's series have just these nodes and values. The nodes' own have the task ""."""

        def found() -> list[tuple[str, float]]:
            return sorted((labels["node"], value) for labels, value in self.query(f'load{{task="{task}"}}'))

        wait_for(f"the load of {task or 'the nodes'} to be {expected}", lambda: found() == sorted(expected))


@contextmanager
def scraping(swarm: Swarm, folder: Path) -> Iterator[Prometheus]:
    # Prometheus takes up to 10 s to act on service discovery, so it tries every port that a replica can have.
    targets = [f"{address}:{port}" for address in swarm.addresses.values() for port in PORTS]
    job = {"job_name": "replicas", "scrape_interval": "250ms", "static_configs": [{"targets": targets}]}
    config, log = folder / "prometheus.yml", folder / "prometheus.log"
    config.write_text(json.dumps({"scrape_configs": [job]}))
    options = [f"--config.file={config}", f"--storage.tsdb.path={folder / 'data'}", "--web.enable-admin-api"]
    options.append("--web.listen-address=127.0.0.1:0")
    with log.open("w") as output, subprocess.Popen(["prometheus", *options], stderr=output) as process:
        try:
            listening = r'msg="Listening on" address=(\S+)'
            yield Prometheus(f"http://{wait_for('Prometheus', lambda: re.search(listening, log.read_text()))[1]}")
        finally:
            process.kill()
