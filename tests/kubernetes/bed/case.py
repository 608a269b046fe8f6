"""Some manifests, what downbeat says of them, and one of their workloads on a cluster."""

from __future__ import annotations

import copy
import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from .cluster import Cluster, Pod
from .plane import Json

WORKLOAD_KINDS = ("DaemonSet", "Deployment", "StatefulSet", "ReplicaSet")
ZONE = "topology.kubernetes.io/zone"


def downbeat(*arguments: object, text: str = "") -> subprocess.CompletedProcess[str]:
    command = [os.environ["DOWNBEAT"], *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, text=True)


def title(each: Json) -> str:
    return f"{each['kind']}/{each['metadata']['name']}"


def preference(weights: dict[str, int]) -> Json:
    """An affinity that makes the scheduler take, of the nodes that pass its filters, the one that weighs most."""
    terms = [
        {
            "weight": weight,
            "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]},
        }
        for node, weight in weights.items()
    ]
    return {"preferredDuringSchedulingIgnoredDuringExecution": terms}


class Case:
    """The label `app` of each workload's pods has to be the workload's name."""

    def __init__(self, path: Path, objects: list[Json]) -> None:
        self.path = path
        self.objects = objects
        self.nodes = {each["metadata"]["name"]: each for each in objects if each["kind"] == "Node"}
        self.workloads = {title(each): each for each in objects if each["kind"] in WORKLOAD_KINDS}
        ran = downbeat("check", path, "--format", "json")
        assert ran.returncode in (0, 1, 3), ran.stderr
        self.results = {(each["subject"], each["claim"]): each for each in json.loads(ran.stdout)["results"]}

    def verdict(self, subject: str, claim: str) -> str:
        return self.results.get((subject, claim), {}).get("verdict", "")

    def neighbours(self, subject: str) -> list[str]:
        """The other workloads in the subject's model."""
        system = downbeat("export", self.path, "--to", "orch").stdout.split(f"system `{subject}`")[1]
        return re.findall(r"`([^`]+)`", re.search(r"enum Group \{.*\}", system)[0])


class Run:
    """One run of a case on a cluster, as seen from one workload."""

    def __init__(self, cluster: Cluster, case: Case, subject: str) -> None:
        self.cluster = cluster
        self.case = case
        self.subject = subject
        self.kind, self.name = subject.split("/")
        self.neighbours = case.neighbours(subject)
        self.first_image = case.workloads[subject]["spec"]["template"]["spec"]["containers"][0]["image"]
        self.image = self.first_image  # That of the current revision.
        self.doomed: set[str] = set()  # The pods that a drain has to evict.
        cluster.reset()
        cluster.add_nodes(list(case.nodes.values()))

    def create_policies(self, but: Iterable[str] = ()) -> None:
        for each in self.case.objects:
            if each["kind"] not in (*WORKLOAD_KINDS, "Node", *but):
                self.cluster.create(each)
        time.sleep(0.1)  # Admission reads classes and limit ranges from a cache.

    def create_workloads(self, prepare: Callable[[str, Json], None]) -> None:
        """Creates the subject last, since the model takes daemons and other users of a quota to come first."""
        others = sorted(
            (name for name in self.case.workloads if name != self.subject), key=lambda it: "Daemon" not in it
        )
        for name in [*others, self.subject]:
            workload = copy.deepcopy(self.case.workloads[name])
            prepare(name, workload["spec"])
            self.cluster.create(workload)
            if name != self.subject:
                self.rest(0.4)

    def own(self, pods: Iterable[Pod] | None = None) -> list[Pod]:
        return [pod for pod in (self.cluster.pods if pods is None else pods) if pod.workload == self.name]

    def desired(self) -> int:
        workload = self.cluster.get(self.kind, self.name)
        return (
            workload["status"]["desiredNumberScheduled"] if self.kind == "DaemonSet" else workload["spec"]["replicas"]
        )

    def is_whole(self) -> bool:
        """Whether all pods are ready, and those that are to be updated are of the current revision."""
        strategy = self.case.workloads[self.subject]["spec"].get("updateStrategy", {})
        kept = strategy.get("rollingUpdate", {}).get("partition", 0) if self.image != self.first_image else 0
        live = [pod for pod in self.own() if not pod.is_terminating]
        are_updated = sum(pod.image != self.image for pod in live) <= kept
        return are_updated and 0 < sum(pod.is_ready for pod in live) == len(live) == self.desired()

    def is_drained(self) -> bool:
        return not any(pod.uid in self.doomed for pod in self.own())

    def roll(self, image: str) -> None:
        self.image = image
        self.cluster.set_image(self.kind, self.name, image)

    def rest(self, patience: float, goal: Callable[[], bool] = lambda: False) -> None:
        """Goes on with any drain until no pod has changed for `patience` seconds, or for a moment if `goal` holds."""
        began = time.monotonic()
        while time.monotonic() - began < 60:
            for pod in self.cluster.pods:
                if pod.uid in self.doomed and not pod.is_terminating:
                    self.cluster.evict(pod)
            time.sleep(0.1)
            quiet = self.cluster.quiet_for(began)
            if quiet > patience or (quiet > 0.3 and goal()):
                break
        self.cluster.check_heartbeats()
