"""Counterexamples against the real control plane: each has to happen there.

The real filters and controllers decide all that they can. Only what the model leaves free is steered: a scheduling gate
holds each pod until its turn, a preferred affinity then picks its node, the fake kubelet times its readiness, and a
deletion cost picks a ReplicaSet's victim, which a policy holds until then.
"""

from __future__ import annotations

import signal
import time
from collections.abc import Callable
from typing import TypeVar

from .case import Case, Run, preference
from .cluster import HELD, Cluster, Pod
from .plane import Json

STEP_SECONDS = 6
STUCK_SECONDS = 2.5
T = TypeVar("T")


class Deviation(Exception):
    """The real run has not offered the next step of the counterexample."""


class Steering(Run):
    def __init__(self, cluster: Cluster, case: Case, subject: str, trace: Json) -> None:
        super().__init__(cluster, case, subject)
        self.trace = trace
        self.due: list[str] = []  # The nodes on which a pod has turned ready in the model, and not yet here.
        self.to_evict: set[str] = set()

    def until(self, find: Callable[[], T], what: str) -> T:
        deadline = time.monotonic() + STEP_SECONDS
        while not (found := find()):
            if time.monotonic() > deadline:
                raise Deviation(what)
            time.sleep(0.02)
        return found

    def pod(self, group: str, is_wanted: Callable[[Pod], bool], what: str) -> Pod:
        def is_in_group(pod: Pod) -> bool:
            if group in self.neighbours:
                return pod.workload == group.split("/")[1]
            return pod.workload == self.name and (pod.image == self.image) == (group == "current")

        def find() -> Pod | None:
            return next((pod for pod in self.cluster.pods if is_in_group(pod) and is_wanted(pod)), None)

        return self.until(find, f"there is no pod of {group} {what}")

    def set_up(self) -> None:
        def prepare(name: str, spec: Json) -> None:
            is_in_model = name == self.subject or (name in self.neighbours and not name.startswith("DaemonSet"))
            if is_in_model and "nodeName" not in spec["template"]["spec"]:
                spec["template"]["spec"]["schedulingGates"] = [{"name": "rig/turn"}]
            if is_in_model and not name.startswith("DaemonSet"):
                spec["replicas"] = self.trace["start"][f"cluster.wanted[{'current' if name == self.subject else name}]"]

        self.cluster.opens_gates = False
        self.cluster.steered = self.name
        self.create_policies(but=["HorizontalPodAutoscaler"])  # The counterexample sets the sizes.
        self.create_workloads(prepare)

    def bind(self, group: str, node: str) -> None:
        self.until(lambda: not any(pod.is_terminating for pod in self.cluster.pods), "a pod stays terminating")
        pod = self.pod(group, lambda it: it.is_gated and it.pinned_to in ("", node), "to bind")
        spec = {"schedulingGates": None, "affinity": {"nodeAffinity": preference({node: 100})}}
        self.cluster.patch(pod, {"spec": spec})
        bound = self.pod(group, lambda it: it.uid == pod.uid and it.node != "", f"that the scheduler binds to {node}")
        if bound.node != node:
            raise Deviation(f"the scheduler binds to {bound.node}, and not to {node}")

    def catch_up(self) -> None:
        """Turns pods ready in one go, so that a Deployment takes as large a step as the model does."""
        controllers = self.cluster.plane.processes["kube-controller-manager"]
        controllers.send_signal(signal.SIGSTOP)
        try:
            while self.due:
                node = self.due.pop()
                pod = self.pod("current", lambda it, node=node: it.node == node and not it.is_started, "to start")
                self.cluster.set_ready(pod, True)
                self.pod("current", lambda it, pod=pod: it.uid == pod.uid and it.is_started, "that has started")
        finally:
            controllers.send_signal(signal.SIGCONT)

    def hold_old_pods(self, value: str | None) -> None:
        for pod in self.own():
            self.cluster.patch(pod, {"metadata": {"annotations": {HELD: value}}})

    def delete(self, node: str) -> None:
        pod = self.pod("old", lambda it: it.node == node and not it.is_terminating, f"on {node}")
        annotations = {HELD: None, "controller.kubernetes.io/pod-deletion-cost": "-100"}
        self.cluster.patch(pod, {"metadata": {"annotations": annotations}})
        self.until(lambda: all(it.uid != pod.uid for it in self.cluster.pods), "the ReplicaSet deletes no pod")

    def take(self, step: Json) -> None:
        name = step["step"].partition("(")[0]
        group, node = (step.get("arguments", {}).get(key) for key in ("g", "p"))
        if name == "cluster.turn_ready":
            self.due.append(node)
            if self.kind == "Deployment" and self.image != self.first_image:
                return
        if name not in ("scheduler.bind", "replica_set.delete", "replica_set.rank_victims", "deployment.scale_up"):
            self.catch_up()
        if name in ("scheduler.bind", "preemption.preempt"):
            self.bind(group, node)
        elif name.endswith("autoscaler.scale_up"):
            ((variable, size),) = ((key, value) for key, value in step["changes"].items() if "wanted" in key)
            group = variable[variable.index("[") + 1 : -1]
            kind, workload = (self.subject if group == "current" else group).split("/")
            self.cluster.call("PATCH", self.cluster.path(kind, workload), {"spec": {"replicas": size}})
        elif name == "rollout.begin":
            time.sleep(0.3)  # The controller has to have seen that all pods are ready.
            self.hold_old_pods("yes" if self.kind == "Deployment" else None)
            self.roll("next")
        elif name == "replica_set.delete":
            self.delete(node)
        elif name == "drain.cordon":
            self.to_evict = self.cluster.cordon(node)
        elif name == "drain.evict":
            pod = self.pod(group, lambda it: it.uid in self.to_evict and not it.is_terminating, "to evict")
            self.until(lambda: self.cluster.evict(pod), "an eviction is refused")
            self.until(lambda: all(it.uid != pod.uid for it in self.cluster.pods), "an evicted pod stays")

    def do_all_exist(self) -> bool:
        """Whether every workload has all its pods, as a quota that they share may not let them."""
        workloads = [self.cluster.get(*name.split("/")) for name in self.case.workloads]
        wanted = sum(it["spec"].get("replicas", it["status"].get("desiredNumberScheduled")) for it in workloads)
        return len(self.cluster.pods) >= wanted

    def let_go(self) -> None:
        self.cluster.steered = ""
        self.cluster.opens_gates = True
        self.hold_old_pods(None)
        self.doomed = self.to_evict


def steer(cluster: Cluster, case: Case, subject: str, claim: str) -> str:
    """Follows an error's counterexample, and asserts that the cluster then stays stuck. Returns how it went."""
    steering = Steering(cluster, case, subject, case.results[subject, claim]["trace"])
    steering.set_up()
    deviation = None
    try:
        for step in steering.trace["steps"]:
            steering.take(step)
    except Deviation as found:
        deviation = f"at {step['step']}, {found}"
    steering.let_go()
    goal = steering.is_drained if claim == "drain_ends" else steering.is_whole
    if "or another workload" in case.results[subject, claim]["explanation"][0]:
        goal = steering.do_all_exist
    steering.rest(STUCK_SECONDS, goal)
    steps = [step["step"] for step in steering.trace["steps"]]
    has_begun = {"comes_up": True, "rollout_ends": steering.image != steering.first_image}.get(claim, steering.to_evict)
    assert has_begun and not goal(), f"{subject}: `{claim}` has not failed for real; {deviation}; {steps}"
    return f"errors that happen, {'on another path' if deviation else 'step by step'}"
