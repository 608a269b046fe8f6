"""examples/swarm, deployed as it is. Images of installed programs stand in for the public ones, under their names."""

import re
from pathlib import Path

import pytest
from bed.engine import image, run, wait_for
from bed.load import Prometheus

EXAMPLE = Path(__file__).parents[2] / "examples/swarm"
SPEC = (EXAMPLE / "shop.orch").read_text()
QUERIES = dict(re.findall(r'qos (\w+) [^"]+"([^"]+)"', SPEC))


def test_the_tools_accept_the_files(shared_swarm):
    run("promtool", "check", "config", EXAMPLE / "prometheus.yml")
    assert "published" not in shared_swarm.manager.docker("stack", "config", "-c", EXAMPLE / "stack.yaml")


@pytest.fixture(scope="module")
def shop(shared_swarm, replica):
    """The example's Prometheus, once `web` has two replicas. Each of the shop's uses all its CPU and 32 MB."""
    swarm, manager = shared_swarm, shared_swarm.manager
    swarm.reset()
    names = dict(re.findall(r"  ([\w-]+):\n    image: (\S+)", (EXAMPLE / "stack.yaml").read_text()))
    programs = {
        "web": (replica, "burn", "32"),
        "api": (replica, "burn", "32"),
        "cadvisor": ("cadvisor",),
        "node-exporter": ("prometheus-node-exporter",),
    }
    archives = [image(names[service], *program) for service, program in programs.items()]
    swarm.on_each(lambda engine: [engine.load(archive) for archive in archives])
    manager.load(image(names["prometheus"], "prometheus"))
    manager.load(image("socat:test", "socat"))

    manager.docker("stack", "deploy", "--resolve-image=never", "-c", EXAMPLE / "stack.yaml", "shop")
    manager.docker("service", "scale", "--detach", "shop_web=2")
    swarm.await_places("shop_prometheus", "manager")
    address = f"{swarm.addresses['manager']}:9090"
    forward = ["socat:test", "tcp-listen:9090,fork,reuseaddr", "tcp:prometheus:9090"]
    forwarder = manager.docker("run", "--detach", "--network=shop_monitoring", f"--publish={address}:9090", *forward)
    yield Prometheus(f"http://{address}")
    manager.docker("rm", "--force", forwarder)


def await_series(shop, metric, *expected):
    """Waits until the query has a series for just these clusters, nodes and tasks. Returns each task and value."""

    def probe():
        series = shop.query(QUERIES[metric])
        found = sorted((labels["cluster"], labels["node"], labels.get("task", "")) for labels, _ in series)
        return found == sorted(expected) and [(labels.get("task"), value) for labels, value in series]

    return wait_for(f"the series of {metric}", probe, seconds=90)


WEB, API = ("edge", "e1", "shop_web"), ("edge", "e1", "shop_api")
E1, C1 = ("edge", "e1", ""), ("cloud", "c1", "")


def test_the_queries_give_percent_for_each_replica_and_labelled_node(shop):
    for task, value in await_series(shop, "memory", WEB, WEB, API, E1, C1):
        assert 25 <= value < 30 if task else 1 < value < 100

    def at_their_limits():
        # On a busy machine a container can get less than its limit for a while.
        series = await_series(shop, "cpu", WEB, WEB, API, E1, C1)
        return all(85 < value < 115 if task else 1 < value <= 100 for task, value in series)

    wait_for("the replicas to use all their CPU", at_their_limits)


def test_trust_reads_the_example(shared_swarm, shop, trust):
    await_series(shop, "cpu", WEB, WEB, API, E1, C1)
    assert "window 30" in SPEC
    running = trust(SPEC.replace("window 30", "window 5"), "--dry-run", url=shop.url)

    def overloaded():
        violations = [violation for window in running.windows() for violation in window["violations"]]
        return {violation["task"] for violation in violations if violation["metric"] == "cpu"}

    running.until("both tasks to be overloaded", lambda: overloaded() >= {"web", "api"})
    # The first window can be older than a node's first rate.
    running.until("a window with no gap", lambda: running.windows()[-1]["gaps"] == [], seconds=15)
    assert "error" not in running.stderr()


def test_what_has_stopped_leaves_no_series(shared_swarm, shop):
    await_series(shop, "cpu", WEB, WEB, API, E1, C1)
    shared_swarm.manager.docker("service", "scale", "--detach", "shop_web=1")
    shared_swarm.set_availability("c1", "drain")
    await_series(shop, "memory", WEB, API, E1)
    # By itself `irate` would go on for the length of its range.
    assert len(shop.query(QUERIES["cpu"])) == 3
