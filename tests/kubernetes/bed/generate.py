"""Seeded random manifests: a workload `web` on a few nodes, at times beside a workload `batch`."""

from __future__ import annotations

import random

from .case import ZONE
from .plane import Json

HOSTNAME = "kubernetes.io/hostname"
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"


def manifest(version: str, kind: str, name: str, **fields: object) -> Json:
    return {"apiVersion": version, "kind": kind, "metadata": {"name": name}, **fields}


class Generator:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.pick = self.rng.choice
        self.has_batch = self.chance(0.3)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def node(self, number: int, zones: int) -> Json:
        node = manifest("v1", "Node", f"n{number}", spec={})
        node["metadata"]["labels"] = {HOSTNAME: f"n{number}", "disk": self.pick(["ssd", "ssd", "hdd"])}
        node["metadata"]["labels"][ZONE] = "abc"[number % zones]
        node["status"] = {"allocatable": {"cpu": self.pick(["1", "2", "2", "4"]), "memory": "8Gi", "pods": "110"}}
        if self.chance(0.08):
            node["spec"]["taints"] = [{"key": "dedicated", "value": "db", "effect": "NoSchedule"}]
        return node

    def selector(self, name: str) -> Json:
        """It selects the workload's own pods, or at times those of both."""
        return {"matchLabels": {"team": "shop"} if self.has_batch and self.chance(0.3) else {"app": name}}

    def term(self, name: str, kind: str, key: str) -> Json:
        term = {"topologyKey": key, "labelSelector": self.selector(name)}
        if kind == "Deployment" and self.chance(0.25):
            term["matchLabelKeys"] = ["pod-template-hash"]
        return term

    def spread(self, name: str, kind: str, key: str) -> Json:
        spread = {**self.term(name, kind, key), "maxSkew": self.pick([1, 1, 2]), "whenUnsatisfiable": "DoNotSchedule"}
        for field, value in ("nodeTaintsPolicy", "Honor"), ("nodeAffinityPolicy", "Ignore"), ("minDomains", 3):
            if self.chance(0.2):
                spread[field] = value
        return spread

    def pod(self, name: str, kind: str) -> Json:
        part = self.pick(["requests", "requests", "requests", "limits"])
        container = {"name": name, "image": f"{name}:1", "resources": {}}
        if self.chance(0.9):
            container["resources"] = {part: {"cpu": self.pick(["100m", "100m", "300m", "500m", "600m", "1"])}}
        spec = {"containers": [container], "affinity": {}}
        if self.chance(0.1):
            init = {"name": "setup", "image": "setup", "resources": {"requests": {"cpu": self.pick(["200m", "700m"])}}}
            spec["initContainers"] = [{**init, "restartPolicy": "Always"} if self.chance(0.5) else init]
        if self.chance(0.12):
            container["ports"] = [{"containerPort": 80, "hostPort": 80, "protocol": self.pick(["TCP", "TCP", "UDP"])}]
        if self.chance(0.1):
            spec["nodeSelector"] = {"disk": "ssd"}
        if self.chance(0.1):
            spec["tolerations"] = [self.pick([{"operator": "Exists"}, {"key": "dedicated", "value": "db"}])]
        if kind == "DaemonSet":
            return spec
        if self.chance(0.22):
            term = self.term(name, kind, self.pick([HOSTNAME, HOSTNAME, HOSTNAME, ZONE]))
            spec["affinity"]["podAntiAffinity"] = {REQUIRED: [term]}
        if name == "web" and self.chance(0.08):
            selector = {"matchLabels": {"app": "batch" if self.has_batch else name}}
            term = {"topologyKey": self.pick([HOSTNAME, ZONE]), "labelSelector": selector}
            spec["affinity"]["podAffinity"] = {REQUIRED: [term]}
        if self.chance(0.35 if name == "web" else 0.1):
            keys = self.pick([[HOSTNAME], [ZONE], [ZONE], [ZONE, HOSTNAME]])
            spec["topologySpreadConstraints"] = [self.spread(name, kind, key) for key in keys]
        return spec

    def strategy(self, kind: str) -> Json:
        if kind == "Deployment":
            paces = [(0, 1), (1, 0), (1, 1), (2, 0), ("50%", "50%"), (0, "10%"), ("100%", 0)]
            surge, unavailable = self.pick(paces)
            rolling = {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}
            return self.pick([{}, {}, {"strategy": {"type": "Recreate"}}, *[{"strategy": rolling}] * 3])
        if kind == "StatefulSet":
            staged = {"updateStrategy": {"rollingUpdate": {"partition": 1}}} if self.chance(0.2) else {}
            return {"serviceName": "web", "podManagementPolicy": self.pick(["OrderedReady", "Parallel"]), **staged}
        surge, unavailable = self.pick([(0, 1), (0, "34%"), (1, 0), ("50%", 0)])
        return {"updateStrategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}

    def workload(self, name: str, kind: str, replicas: int) -> Json:
        template = {"metadata": {"labels": {"app": name, "team": "shop"}}, "spec": self.pod(name, kind)}
        spec = {"selector": {"matchLabels": {"app": name}}, "template": template, **self.strategy(kind)}
        return manifest("apps/v1", kind, name, spec=spec if kind == "DaemonSet" else {**spec, "replicas": replicas})

    def budget(self, name: str) -> Json:
        spec = {self.pick(["minAvailable", "maxUnavailable"]): self.pick([0, 1, 1, 1, 2, "34%", "50%", "100%"])}
        if self.chance(0.2):
            spec["unhealthyPodEvictionPolicy"] = "AlwaysAllow"
        return manifest("policy/v1", "PodDisruptionBudget", name, spec={**spec, "selector": self.selector("web")})

    def objects(self) -> list[Json]:
        zones = self.pick([1, 2, 2, 3])
        nodes = [self.node(number, zones) for number in range(1, self.pick([2, 3, 3, 4]) + 1)]
        kind = self.pick(["Deployment"] * 7 + ["StatefulSet"] * 2 + ["DaemonSet"])
        web = self.workload("web", kind, self.pick([1, 2, 2, 3, 3] + ([] if self.has_batch else [4, 5])))
        objects = [*nodes, web]
        if self.has_batch:
            objects.append(self.workload("batch", self.pick(["Deployment"] * 4 + ["DaemonSet"]), self.pick([1, 2])))
            if self.chance(0.25):
                objects.append(manifest("scheduling.k8s.io/v1", "PriorityClass", "high", value=1000))
                web["spec"]["template"]["spec"]["priorityClassName"] = "high"
        objects += [self.budget(name) for name, odds in (("web", 0.55), ("second", 0.05)) if self.chance(odds)]
        if self.chance(0.15):
            hard = self.pick([{"pods": str(self.rng.randint(2, 6))}, {"requests.cpu": self.pick(["1", "2"])}])
            objects.append(manifest("v1", "ResourceQuota", "team", spec={"hard": hard}))
        if self.chance(0.08):
            limits = [{"type": "Container", self.pick(["default", "defaultRequest", "max"]): {"cpu": "600m"}}]
            objects.append(manifest("v1", "LimitRange", "team", spec={"limits": limits}))
        if kind == "Deployment" and self.chance(0.12):
            least = min(web["spec"].pop("replicas"), 2)
            target = {"apiVersion": "apps/v1", "kind": kind, "name": "web"}
            spec = {"scaleTargetRef": target, "minReplicas": least, "maxReplicas": least + self.pick([1, 2])}
            objects.append(manifest("autoscaling/v2", "HorizontalPodAutoscaler", "web", spec=spec))
        return objects
