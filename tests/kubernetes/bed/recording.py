"""Real runs against the model: each has to be a path of it, end where it can rest, and break no claim that holds."""

from __future__ import annotations

import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field

from .case import ZONE, Case, Run, downbeat, preference
from .cluster import NEVER_READY, Cluster, Moment
from .plane import Json

# A controller that was refused tries again after a while, so a run that the model says must go on gets longer. The
# scheduler misses some changes that make room, and then comes back to the pod only in its sweep every 30 seconds.
PATIENCES = (1.5, 5, 35)
# The scheduler decides on a cache, so the store may have a binding after a deletion that it did not see. Changes that
# are closer than this count as one where the exact order is no path.
BURST_SECONDS = 0.15


@dataclass
class Phase:
    """What holds from one entry of the history on."""

    start: int
    stage: str | None
    image: str
    closed: list[str] = field(default_factory=list)


class Recording(Run):
    def __init__(self, cluster: Cluster, case: Case, subject: str, rng: random.Random) -> None:
        super().__init__(cluster, case, subject)
        self.rng = rng
        self.phases: list[Phase] = []
        self.tally: Counter[str] = Counter()

    def begin(self, stage: str | None, image: str = "", closed: list[str] | None = None) -> None:
        self.phases.append(Phase(len(self.cluster.history) - 1, stage, image or self.image, closed or []))

    def state(self, phase: Phase, moment: Moment) -> Json:
        is_lost = phase.stage in ("NodeLost", "ZoneLost")
        state: Json = {"cluster.stage": phase.stage} if phase.stage else {}
        for node in self.case.nodes:
            stays = is_lost and node in phase.closed
            here = [pod for pod in moment.pods if pod.node == node and (stays or not pod.is_terminating)]
            current = [pod for pod in self.own(here) if pod.image == phase.image]
            state[f"cluster.closed[{node}]"] = int(node in phase.closed)
            state[f"cluster.bound[current, {node}]"] = len(current)
            state[f"cluster.bound[old, {node}]"] = len(self.own(here)) - len(current)
            if not stays and phase.stage != "DrainingUnready":
                state[f"cluster.unready[{node}]"] = sum(not pod.is_ready for pod in current)
            for neighbour in self.neighbours:
                pods = sum(pod.workload == neighbour.split("/")[1] for pod in here)
                if not neighbour.startswith("DaemonSet"):  # The model has those in place from the start.
                    state[f"cluster.bound[{neighbour}, {node}]"] = pods
        return state

    def log(self, gap: float) -> str:
        history = list(self.cluster.history)
        lines: list[Json] = []
        for phase, end in zip(self.phases, [*(it.start for it in self.phases[1:]), len(history) - 1], strict=True):
            for index in range(phase.start, end + 1):
                line = {"state": self.state(phase, history[index])}
                lasts = index in (phase.start, end) or history[index + 1].time - history[index].time >= gap
                if lasts and line not in lines[-1:]:
                    lines.append(line)
        ending = [] if self.is_a_neighbour_refused() else [{"step": "(idle)", **lines[-1]}]
        return "\n".join(map(json.dumps, [*lines, *ending]))

    def is_a_neighbour_refused(self) -> bool:
        """The model gives a neighbour all its pods. Where a quota may not, a verdict that needs them is `unknown`."""
        has_quota = any(each["kind"] == "ResourceQuota" for each in self.case.objects)
        created = Counter(pod.workload for pod in self.cluster.history[-1].pods)
        neighbours = [it for it in self.case.objects if f"{it['kind']}/{it['metadata']['name']}" in self.neighbours]
        return has_quota and any(created[it["metadata"]["name"]] < it["spec"].get("replicas", 1) for it in neighbours)

    def validate(self, gap: float) -> Json:
        options = ["--only", self.subject, "--log", "-", "--format", "json", "--max-states", 2_000_000]
        ran = downbeat("validate", self.case.path, *options, text=self.log(gap))
        assert ran.returncode in (0, 1, 3), ran.stderr
        return json.loads(ran.stdout)

    def settle(self, claim: str, goal: object = None) -> bool:
        """Waits for the run to rest, holds it against the model, and returns whether it has reached its goal."""
        goal = goal or self.is_whole
        for patience in PATIENCES:
            self.rest(patience, goal if patience == PATIENCES[0] else lambda: False)
            report = self.validate(0)
            is_exact = report["verdict"] == "holds"
            # A preemption is one step of the model, and takes a while here.
            for gap in (BURST_SECONDS, 3 if self.may_preempt() else BURST_SECONDS):
                report = report if report["verdict"] == "holds" else self.validate(gap)
            if report["verdict"] == "holds":
                break
        explanation = "\n".join([*report["explanation"], str(report["remark"]), self.log(0)])
        assert report["verdict"] == "holds", f"{self.subject}, {claim}: the run is no path of the model\n{explanation}"
        self.tally["runs that are paths, change by change" if is_exact else "runs that are paths, burst by burst"] += 1
        is_reached = goal()
        self.observe(claim, is_reached)
        return is_reached

    def may_preempt(self) -> bool:
        return any(each["kind"] == "PriorityClass" for each in self.case.objects)

    def observe(self, claim: str, is_kept: bool) -> None:
        if not is_kept:
            assert self.case.verdict(self.subject, claim) != "holds", f"{self.subject}: `{claim}` is a false pass"
            self.tally["claims that a free run broke, none of which holds"] += 1

    def has_served(self) -> bool:
        moments = self.cluster.history[self.phases[-1].start :]
        return all(any(pod.is_ready for pod in self.own(moment.pods)) for moment in moments)

    def come_up(self) -> bool:
        weights = {node: self.rng.randint(1, 100) for node in self.case.nodes} if self.rng.random() < 0.5 else {}

        def prepare(_: str, spec: Json) -> None:
            affinity = spec["template"]["spec"].setdefault("affinity", {})
            affinity["nodeAffinity"] = {**affinity.get("nodeAffinity", {}), **preference(weights)}

        self.create_policies()
        self.begin("Steady")
        self.create_workloads(prepare)
        autoscalers = [each["spec"] for each in self.case.objects if each["kind"] == "HorizontalPodAutoscaler"]
        least = max((it["minReplicas"] for it in autoscalers if it["scaleTargetRef"]["name"] == self.name), default=0)
        is_up = self.settle("comes_up", lambda: self.is_whole() and self.desired() >= least)
        self.cluster.start_delay, self.cluster.stop_delay = self.rng.choice([(0.3, 0.05), (0.05, 0.3), (0.15, 0.15)])
        return is_up

    def occupied_node(self) -> str:
        return self.rng.choice(sorted(pod.node for pod in self.own() if pod.node))

    def rollout(self) -> None:
        self.begin("RollingOut", "next")
        self.roll("next")
        self.settle("rollout_ends")
        self.observe("serves_in_rollout", self.has_served())

    def rollback(self) -> None:
        self.begin("RollingOutBroken", NEVER_READY)
        self.roll(NEVER_READY)
        self.rest(1)
        self.begin("RollingBack", self.first_image)
        self.roll(self.first_image)
        self.settle("rollback_recovers")

    def drain(self) -> None:
        node = self.occupied_node()
        self.begin("Draining", closed=[node])
        self.doomed = self.cluster.cordon(node)
        self.settle("drain_ends", self.is_drained)
        self.observe("serves_in_drain", self.has_served())

    def drain_unready(self) -> None:
        node = self.occupied_node()
        self.begin("DrainingUnready", closed=[node])
        self.cluster.failing = self.name
        for pod in self.own():
            self.cluster.set_ready(pod, False)
        self.rest(0.7)  # The budget's status has to catch up.
        self.doomed = self.cluster.cordon(node)
        self.settle("drain_ends_if_unready", self.is_drained)

    def lose(self, stage: str, claim: str, nodes: list[str]) -> None:
        # The control plane evicts nothing once all nodes are gone, and a quota takes minutes to forget a lost pod.
        has_quota = any(each["kind"] == "ResourceQuota" for each in self.case.objects)
        if len(nodes) < len(self.case.nodes) and not has_quota:
            self.begin(stage, closed=nodes)
            self.cluster.fail_nodes(nodes)
            self.settle(claim)

    def node_loss(self) -> None:
        self.lose("NodeLost", "survives_node_loss", [self.occupied_node()])

    def zone_loss(self) -> None:
        zones = {name: node["metadata"]["labels"].get(ZONE) for name, node in self.case.nodes.items()}
        lost = zones[self.occupied_node()]
        self.lose("ZoneLost", "survives_zone_loss", [name for name in zones if zones[name] == lost])

    def scaling(self) -> None:
        """Puts on a load that no size can bear, and takes it off again."""
        spec = next(each["spec"] for each in self.case.objects if each["kind"] == "HorizontalPodAutoscaler")
        for load, size in (10**6, spec["maxReplicas"]), (0, spec["minReplicas"]):
            self.begin(None)
            self.cluster.cpu_load = load
            time.sleep(2 if load else 4)  # The autoscaler acts on a timer, and has a window.
            if not self.settle("autoscales", lambda size=size: self.is_whole() and self.desired() == size):
                break


# What to do, by the claim that says that it applies.
DISTURBANCES = {
    "rollout_ends": Recording.rollout,
    "drain_ends": Recording.drain,
    "rollback_recovers": Recording.rollback,
    "drain_ends_if_unready": Recording.drain_unready,
    "survives_node_loss": Recording.node_loss,
    "survives_zone_loss": Recording.zone_loss,
    "autoscales": Recording.scaling,
}


def record(cluster: Cluster, case: Case, subject: str, claim: str, rng: random.Random) -> Counter[str]:
    """Brings the workload up, and then disturbs it in the way that the claim is about."""
    recording = Recording(cluster, case, subject, rng)
    if recording.come_up():
        DISTURBANCES[claim](recording)
        recording.tally[f"disturbances for {claim}"] += len(recording.phases) > 1
    return recording.tally
