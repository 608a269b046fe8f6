"""The reader against the real API server: both refuse the same objects."""

import copy
import json

import pytest
from bed.case import downbeat
from bed.generate import HOSTNAME, REQUIRED, manifest
from bed.plane import ApiError

SELECTOR = {"matchLabels": {"app": "web"}}
CONTAINER = {"name": "web", "image": "web", "ports": [{"containerPort": 80}], "resources": {"limits": {"cpu": "1"}}}
POD = {
    "containers": [CONTAINER],
    "tolerations": [{"key": "a", "value": "b"}],
    "affinity": {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME, "labelSelector": SELECTOR}]}},
    "topologySpreadConstraints": [{"maxSkew": 1, "topologyKey": HOSTNAME, "whenUnsatisfiable": "ScheduleAnyway"}],
}
WORKLOAD = {"selector": SELECTOR, "template": {"metadata": {"labels": {"app": "web"}}, "spec": POD}}
TARGET = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
SOUND = {
    "Deployment": ("apps/v1", WORKLOAD),
    "StatefulSet": ("apps/v1", WORKLOAD),
    "DaemonSet": ("apps/v1", WORKLOAD),
    "PodDisruptionBudget": ("policy/v1", {"selector": SELECTOR, "minAvailable": 1}),
    "HorizontalPodAutoscaler": ("autoscaling/v2", {"scaleTargetRef": TARGET, "maxReplicas": 3}),
}
AMOUNTS = [0, 1, -1, "1", "0%", "50%", "150%", "half", 1.5]
PACES = [{"maxSurge": surge, "maxUnavailable": unavailable} for surge in (0, "0%", 1) for unavailable in AMOUNTS]
IN_POD = "template.spec."
# Each field, with values on both sides of what is allowed.
TRIALS = [
    ("Deployment", "replicas", [0, 2, -1, "2", 1.5, True, 2**31]),
    ("Deployment", "strategy.rollingUpdate", PACES),
    (
        "Deployment",
        "strategy",
        [{"type": "Recreate"}, {"type": "recreate"}, {"type": "Recreate", "rollingUpdate": PACES[1]}],
    ),
    ("Deployment", "selector", [None, {}, {"app": "web"}, {"matchLabels": {"app": "other"}}]),
    ("Deployment", "selector.matchExpressions", [[{"key": "app", "operator": it}] for it in ("In", "Exists", "Gt")]),
    ("Deployment", "template.metadata.labels.tier", ["", "a_b", "a b", "-a", "a" * 64, 1, True]),
    ("Deployment", "affinity", [{"podAffinity": {}}]),
    ("Deployment", IN_POD + "restartPolicy", ["Always", "Never"]),
    ("Deployment", IN_POD + "containers", [[], [CONTAINER, CONTAINER], [{"name": "web"}]]),
    (
        "Deployment",
        IN_POD + "containers.0.resources.requests.cpu",
        ["1", "2", "500m", ".5", "5e-1", "1Kb", "-1", "", 0.5],
    ),
    (
        "Deployment",
        IN_POD + "containers.0.resources.requests.memory",
        ["1Gi", "1G", "1g", "1GB", "1.5Mi", "1e9", "1 Gi"],
    ),
    ("Deployment", IN_POD + "containers.0.ports.0.hostPort", [0, 80, 70000, "80"]),
    ("Deployment", IN_POD + "containers.0.ports.0.protocol", ["UDP", "udp"]),
    ("Deployment", IN_POD + "containers.0.env", [[{"name": "A", "value": it}] for it in ("1", 1, False)]),
    (
        "Deployment",
        IN_POD + "tolerations.0",
        [{}, {"operator": "Exists"}, {"key": "a", "operator": "Exists", "value": "b"}],
    ),
    ("Deployment", IN_POD + "tolerations.0.effect", ["NoExecute", "NoRun"]),
    ("Deployment", IN_POD + f"affinity.podAntiAffinity.{REQUIRED}.0.topologyKey", ["", "zone"]),
    ("Deployment", IN_POD + f"affinity.nodeAffinity.{REQUIRED}", [{"nodeSelectorTerms": it} for it in ([], [{}])]),
    ("Deployment", IN_POD + "topologySpreadConstraints.0.maxSkew", [None, 0, 2]),
    ("Deployment", IN_POD + "topologySpreadConstraints.0.minDomains", [2]),
    ("StatefulSet", "podManagementPolicy", ["Parallel", "Ordered"]),
    ("StatefulSet", "updateStrategy", [{"type": it, "rollingUpdate": {"partition": 1}} for it in ("OnDelete", None)]),
    ("StatefulSet", "strategy", [{"type": "RollingUpdate"}]),
    ("DaemonSet", "updateStrategy.rollingUpdate", [*PACES, {"maxSurge": 1}, {"maxSurge": "150%", "maxUnavailable": 0}]),
    ("DaemonSet", "replicas", [1]),
    ("PodDisruptionBudget", "minAvailable", AMOUNTS),
    ("PodDisruptionBudget", "maxUnavailable", [1]),
    ("PodDisruptionBudget", "unhealthyPodEvictionPolicy", ["AlwaysAllow", "Always"]),
    ("HorizontalPodAutoscaler", "minReplicas", [0, 3, 4]),
    ("HorizontalPodAutoscaler", "targetCPUUtilizationPercentage", [50]),
]


def changed(kind, path, value):
    version, spec = copy.deepcopy(SOUND[kind])
    spec = json.loads(json.dumps(spec))  # No two parts may be one object.
    *keys, last = (int(key) if key.isdigit() else key for key in path.split("."))
    place = spec
    for key in keys:
        place = place[key] if isinstance(place, list) else place.setdefault(key, {})
    place[last] = value
    return manifest(version, kind, "web", spec=spec)


@pytest.fixture(scope="module")
def empty_cluster(clusters):
    clusters[0].reset()
    return clusters[0]


@pytest.mark.parametrize(("kind", "path", "values"), TRIALS)
def test_both_refuse_the_same(empty_cluster, kind, path, values):
    for value in values:
        each = changed(kind, path, value)
        try:
            refusal = empty_cluster.create(each, "&dryRun=All")
        except ApiError as error:
            refusal = error
        items = [each, manifest("apps/v1", "Deployment", "other", spec=WORKLOAD)]
        ran = downbeat(
            "check", "-", "--only", "comes_up", text=json.dumps({"apiVersion": "v1", "kind": "List", "items": items})
        )
        assert (ran.returncode == 2) == bool(refusal), f"{value!r}: {refusal}; {ran.stderr}"
