"""A control plane with a fake kubelet, a record of all pods, and what an administrator or bad luck does to it."""

from __future__ import annotations

import contextlib
import secrets
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from . import metrics
from .plane import CONTROLLERS_USER, Disturbed, Json, Plane, wait_until

NEVER_READY = "never-ready"  # A pod runs, but never turns ready, if its image has this in its name.
HELD = "rig/held"  # No controller can delete a pod with this annotation.
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
ADMISSION = "/apis/admissionregistration.k8s.io/v1"

# The only kinds that `create` passes on. Others (APIService, webhooks) can make the API server dial out.
COLLECTIONS = {
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "StatefulSet": "/apis/apps/v1/namespaces/{}/statefulsets",
    "DaemonSet": "/apis/apps/v1/namespaces/{}/daemonsets",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets",
    "HorizontalPodAutoscaler": "/apis/autoscaling/v2/namespaces/{}/horizontalpodautoscalers",
    "PodDisruptionBudget": "/apis/policy/v1/namespaces/{}/poddisruptionbudgets",
    "ResourceQuota": "/api/v1/namespaces/{}/resourcequotas",
    "LimitRange": "/api/v1/namespaces/{}/limitranges",
    "PriorityClass": "/apis/scheduling.k8s.io/v1/priorityclasses",
    "Pod": "/api/v1/namespaces/{}/pods",
    "Node": "/api/v1/nodes",
}


@dataclass(frozen=True)
class Pod:
    uid: str
    name: str
    workload: str  # The label `app`.
    is_daemon: bool
    image: str
    node: str  # It is empty until the pod is bound.
    pinned_to: str
    is_gated: bool
    is_started: bool
    is_ready: bool  # As a Service sees it: a terminating pod is not ready.
    is_terminating: bool

    @staticmethod
    def parse(pod: Json) -> Pod:
        meta, spec, status = pod["metadata"], pod["spec"], pod["status"]
        conditions = {each["type"]: each["status"] for each in status.get("conditions", [])}
        is_daemon = meta.get("ownerReferences", [{}])[0].get("kind") == "DaemonSet"
        pinned_to = ""
        if is_daemon:
            terms = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
            pinned_to = terms["nodeSelectorTerms"][0]["matchFields"][0]["values"][0]
        return Pod(
            uid=meta["uid"],
            name=meta["name"],
            workload=meta.get("labels", {}).get("app", ""),
            is_daemon=is_daemon,
            image=spec["containers"][0]["image"],
            node=spec.get("nodeName", ""),
            pinned_to=pinned_to,
            is_gated=bool(spec.get("schedulingGates")),
            is_started=status["phase"] != "Pending",
            is_ready=conditions.get("Ready") == "True" and "deletionTimestamp" not in meta,
            is_terminating="deletionTimestamp" in meta,
        )


@dataclass(frozen=True)
class Moment:
    """All pods, after one change."""

    time: float
    pods: tuple[Pod, ...]


def timestamp(fraction: str = "") -> str:
    return datetime.now(UTC).strftime(f"%Y-%m-%dT%H:%M:%S{fraction}Z")


class Cluster:
    """It holds one case at a time, in `namespace`; `reset` makes room for the next."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        self.plane = Plane(cleanup)
        self.call = self.plane.call
        self.namespace = "default"
        self.history = [Moment(time.monotonic(), ())]
        self._forget_case()
        self._due: dict[tuple[str, bool], float] = {}
        self._stopping = threading.Event()
        self._failure: Exception | None = None
        self._allow_holds()
        metrics.serve(self.plane, cleanup, self._measure)
        self.plane.start_controllers()
        cleanup.callback(self._stopping.set)
        self._repeat(self._watch_pods, 0.1)
        self._repeat(self._run_pods, 0.03)
        self._repeat(self._renew_leases, 1)
        self._run_canary()

    def _forget_case(self) -> None:
        self.start_delay = 0.05  # The seconds from a pod's binding to its readiness.
        self.stop_delay = 0.05  # The seconds for which a pod stays terminating.
        self.cpu_load = 0  # In millicores, shared evenly by the ready pods that an autoscaler asks about.
        self.steered = ""  # The workload whose pods the kubelet does not start.
        self.failing = ""  # The workload whose pods start, and never turn ready.
        self.opens_gates = True
        self._live_nodes: frozenset[str] = frozenset()

    def _allow_holds(self) -> None:
        rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}
        is_held = f"has(oldObject.metadata.annotations) && '{HELD}' in oldObject.metadata.annotations"
        check = {"expression": f"request.userInfo.username != '{CONTROLLERS_USER}' || !({is_held})"}
        policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}
        self.call("POST", f"{ADMISSION}/validatingadmissionpolicies", {"metadata": {"name": "hold"}, "spec": policy})
        binding = {"metadata": {"name": "hold"}, "spec": {"policyName": "hold", "validationActions": ["Deny"]}}
        self.call("POST", f"{ADMISSION}/validatingadmissionpolicybindings", binding)

    def _run_canary(self) -> None:
        """The controllers and the scheduler have no port to ask, so see them bring up one pod."""
        labels = {"app": "canary"}
        template = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "canary"}]}}
        spec = {"selector": {"matchLabels": labels}, "template": template}
        self.reset()
        self.add_nodes([{"metadata": {"name": "canary"}, "status": {"allocatable": {"pods": "1"}}}])
        self.call("POST", self.path("Deployment"), {"metadata": {"name": "canary"}, "spec": spec})
        wait_until(lambda: any(pod.is_ready for pod in self.pods), "the first pod")

    def _repeat(self, step: Callable[[], None], pause: float) -> None:
        def loop() -> None:
            try:
                while not self._stopping.wait(pause):
                    step()
            except Exception as failure:  # `quiet_for` reports it in the caller's thread.
                self._failure = failure

        threading.Thread(target=loop, daemon=True).start()

    def path(self, kind: str, name: str = "") -> str:
        return COLLECTIONS[kind].format(self.namespace) + (f"/{name}" if name else "")

    def get(self, kind: str, name: str = "") -> Json:
        return self.call("GET", self.path(kind, name))

    # The fake kubelet, and the record of pods.

    @property
    def pods(self) -> tuple[Pod, ...]:
        return self.history[-1].pods

    def _watch_pods(self) -> None:
        pods: dict[str, Pod] = {}
        for event in self.plane.watch("/api/v1/pods"):
            pod = Pod.parse(event["object"])
            if event["type"] == "DELETED":
                pods.pop(pod.uid, None)
            elif pods.get(pod.uid) == pod:
                continue
            else:
                pods[pod.uid] = pod
            self.history.append(Moment(time.monotonic(), tuple(pods.values())))

    def _run_pods(self) -> None:
        now = time.monotonic()
        waiting = [
            pod
            for pod in self.pods
            if pod.node in self._live_nodes
            and (pod.is_terminating or not (pod.is_started or pod.workload == self.steered))
        ]
        self._due = {
            key: self._due.get(key, now + (self.stop_delay if pod.is_terminating else self.start_delay))
            for pod in waiting
            for key in [(pod.uid, pod.is_terminating)]
        }
        for pod in waiting:
            if self._due[pod.uid, pod.is_terminating] > now:
                continue
            if pod.is_terminating:
                options = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod.uid}}
                self.call("DELETE", self.path("Pod", pod.name), options, tolerate=(404, 409))
            else:
                self.set_ready(pod, NEVER_READY not in pod.image and pod.workload != self.failing)
        for pod in self.pods:
            if pod.is_gated and self.opens_gates:
                self.patch(pod, {"spec": {"schedulingGates": None}})

    def patch(self, pod: Pod, patch: Json, part: str = "") -> None:
        # The uid keeps the patch off a StatefulSet's next pod of the same name.
        patch = {**patch, "metadata": {**patch.get("metadata", {}), "uid": pod.uid}}
        self.call("PATCH", self.path("Pod", pod.name) + part, patch, tolerate=(404, 409, 422))

    def set_ready(self, pod: Pod, is_ready: bool) -> None:
        """Reports a pod as running, with a readiness probe that passes or fails."""
        condition = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": timestamp()}
        status = {"phase": "Running", "startTime": timestamp(), "conditions": [condition]}
        self.patch(pod, {"status": status}, "/status")

    def _renew_leases(self) -> None:
        for node in self._live_nodes:
            self.call("PATCH", f"{LEASES}/{node}", {"spec": {"renewTime": timestamp(".%f")}}, tolerate=(404,))

    def _measure(self, query: str) -> list[Json]:
        ready = [pod for pod in self.call("GET", f"{self.path('Pod')}?{query}")["items"] if Pod.parse(pod).is_ready]
        usage = {"cpu": f"{self.cpu_load // max(len(ready), 1)}m"}
        return [
            {
                "metadata": {"name": pod["metadata"]["name"], "namespace": self.namespace},
                "timestamp": timestamp(),
                "window": "0s",
                "containers": [{"name": pod["spec"]["containers"][0]["name"], "usage": usage}],
            }
            for pod in ready
        ]

    # What a user, an administrator or bad luck does.

    def add_nodes(self, nodes: Sequence[Json]) -> None:
        for node in nodes:
            name = node["metadata"]["name"]
            ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": timestamp()}
            room = node["status"]["allocatable"]
            status = {"capacity": room, "allocatable": room, "conditions": [ready]}  # And no addresses.
            self.call("POST", LEASES, {"metadata": {"name": name}, "spec": {"renewTime": timestamp(".%f")}})
            self.call("POST", self.path("Node"), {**node, "status": status})
            self._live_nodes |= {name}
        # Admission taints each new node. If pods came before all taints are gone, they would crowd the first.
        wait_until(lambda: not self.tainted("not-ready", "NoSchedule"), "ready nodes")

    def tainted(self, reason: str, effect: str) -> set[str]:
        return {
            node["metadata"]["name"]
            for node in self.get("Node")["items"]
            for taint in node["spec"].get("taints", [])
            if (taint["key"], taint["effect"]) == (f"node.kubernetes.io/{reason}", effect)
        }

    def create(self, each: Json, query: str = "") -> None:
        """Creates an object in `namespace`, with the strict validation that kubectl asks for."""
        body = {**each, "metadata": {**each["metadata"], "namespace": None}}
        self.call("POST", f"{self.path(each['kind'])}?fieldValidation=Strict{query}", body)
        if each["kind"] == "ResourceQuota" and not query:
            name = each["metadata"]["name"]
            wait_until(lambda: self.get("ResourceQuota", name)["status"].get("hard"), "a quota to be counted")

    def set_image(self, kind: str, name: str, image: str) -> None:
        container = self.get(kind, name)["spec"]["template"]["spec"]["containers"][0]["name"]
        template = {"spec": {"containers": [{"name": container, "image": image}]}}
        self.call("PATCH", self.path(kind, name), {"spec": {"template": template}})

    def cordon(self, node: str) -> set[str]:
        """Returns the pods that a drain has to evict."""
        self.call("PATCH", self.path("Node", node), {"spec": {"unschedulable": True}})
        wait_until(lambda: node in self.tainted("unschedulable", "NoSchedule"), "the taint of a cordon")
        time.sleep(0.1)  # A scheduler that has not seen the cordon yet would bind replacements here.
        return {pod.uid for pod in self.pods if pod.node == node and not pod.is_daemon}

    def evict(self, pod: Pod) -> bool:
        """Asks the eviction API once."""
        options = {"preconditions": {"uid": pod.uid}}
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        path = self.path("Pod", pod.name) + "/eviction"
        answer = self.call("POST", path, {**eviction, "deleteOptions": options}, tolerate=(404, 409, 429, 500))
        return answer["code"] < 400

    def fail_nodes(self, nodes: Iterable[str]) -> None:
        """Silences nodes, and waits until the control plane has tainted them and their pods' toleration has run out."""
        failed = set(nodes)
        self._live_nodes -= failed
        wait_until(lambda: failed <= self.tainted("unreachable", "NoExecute"), "the taints of lost nodes", 20)
        time.sleep(1.2)

    def quiet_for(self, began: float) -> float:
        """Returns for how long, since `began` at most, no pod has changed."""
        self.plane.check()
        if self._failure:
            raise Disturbed("the fake kubelet failed") from self._failure
        return 0 if self._due else time.monotonic() - max(began, self.history[-1].time)

    def check_heartbeats(self) -> None:
        if self._live_nodes & self.tainted("unreachable", "NoSchedule"):
            raise Disturbed("a live node missed its heartbeats")

    def reset(self) -> None:
        """Removes everything. The namespace is new, as controllers remember things by namespace and name."""
        self._forget_case()
        for kind in COLLECTIONS:
            spared = "?fieldSelector=metadata.name!=system-node-critical,metadata.name!=system-cluster-critical"
            self.call("DELETE", self.path(kind) + (spared if kind == "PriorityClass" else ""))
        self.call("DELETE", LEASES)

        def has_no_pods() -> bool:
            self.call("DELETE", self.path("ReplicaSet"))
            self.call("DELETE", self.path("Pod"), {"gracePeriodSeconds": 0})
            time.sleep(0.15)
            return not self.pods and not self.get("ReplicaSet")["items"]

        wait_until(has_no_pods, "the old pods to go")
        self.namespace = f"case-{secrets.token_hex(4)}"
        self.call("POST", "/api/v1/namespaces", {"metadata": {"name": self.namespace}})
        self.history = self.history[-1:]
