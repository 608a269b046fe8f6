"""`trust --swarm` in a closed loop. What it has done is judged by the engine's own state and events."""

import pytest
from bed.engine import wait_for
from bed.proxy import REFUSAL, Fault
from bed.swarm import constraint

PATIENCE = 5
LEASE = ("--lease", "3")


def spec(*lines, within="15..80", edge="1 of 2", patience=PATIENCE):
    lines = [
        "window 1",
        f"patience {patience}",
        f'qos busy within {within} load query "load"',
        f"cluster edge nodes {edge}",
        "cluster cloud nodes 1 of 1",
        'task web on edge replicas 1..4 service "shop_web"',
        *lines,
    ]
    return "orchestrator Shop {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


@pytest.fixture
def shop(swarm, load, prometheus, history):
    """Deploys `shop_web` on e1 under these total loads. A bystander and the unlabelled manager must not change."""
    before = []

    def others():
        manager = swarm.manager.get("/nodes/manager")["Spec"]
        return [swarm.service("bystander")["Spec"], [task["ID"] for task in swarm.tasks("bystander")], manager]

    def deploy(*options, web=48, edge=48, replicas=1, bystander="manager"):
        load.services["shop_web"] = web
        load.clusters.update(edge=edge, cloud=20)
        load.deploy("shop_web", f"--constraint={constraint('edge')}", f"--replicas={replicas}", *options)
        load.deploy("bystander", f"--constraint=node.hostname=={bystander}")
        prometheus.await_load("shop_web", *[("e1", web / replicas)] * replicas)
        # Only now may the bystander's node be active, or the shop could have landed there.
        swarm.set_availability(bystander, "active")
        nodes = swarm.active("edge")
        prometheus.await_load("", ("c1", 20), *[(node, edge / len(nodes)) for node in nodes])
        swarm.await_places("bystander", bystander)
        before.extend(others())
        history.events.clear()
        prometheus.forget()

    yield deploy
    assert not before or others() == before
    assert history.availability("manager") == []


def come_to_rest(running):
    """Waits for an action, and then until its hold has run out and another could have followed."""
    running.until("an action", running.actions)
    running.pass_windows(PATIENCE + 2)


def take_over(trust, *arguments):
    """Starts a new instance, again if the lease is still too young, and returns it once it has scored a window."""
    instances = [trust(*arguments)]

    def has_begun():
        if instances[-1].process.poll() == 2 and "lease" in instances[-1].stderr():
            instances.append(trust(*arguments))
        return instances[-1].windows()

    wait_for("a new instance to take over", has_begun)
    return instances[-1]


def test_an_overloaded_service_gets_a_replica_and_is_otherwise_unchanged(swarm, shop, trust, history):
    shop("--label=owner=shop", "--limit-memory=64M", "--constraint=node.role==worker", web=120)
    before, first = swarm.service("shop_web")["Spec"], swarm.tasks("shop_web")[0]["ID"]
    running = trust(spec())
    come_to_rest(running)
    assert running.done("task", "cluster", "replicas") == [("scale_up", "web", "edge", 2)]
    assert history.replicas("shop_web") == [2]
    assert swarm.places("shop_web") == ["e1", "e1"]
    assert first in [task["ID"] for task in swarm.tasks("shop_web")]
    after = swarm.service("shop_web")["Spec"]
    assert after["TaskTemplate"] == before["TaskTemplate"]
    assert after["Labels"]["owner"] == "shop"
    assert running.windows()[-1]["violations"] == []


def test_an_idle_service_loses_a_replica(swarm, shop, trust, history):
    shop(web=36, replicas=3)
    running = trust(spec())
    come_to_rest(running)
    assert running.done("replicas") == [("scale_down", 2)]
    assert history.replicas("shop_web") == [2]
    assert swarm.places("shop_web") == ["e1", "e1"]


def test_an_overloaded_cluster_gets_its_standby_node(swarm, shop, trust, history):
    shop(edge=120)
    running = trust(spec())
    come_to_rest(running)
    assert running.done("cluster", "nodes", "node") == [("add_node", "edge", 2, "e2")]
    assert history.availability("e2") == ["active"]
    assert swarm.active("edge") == ["e1", "e2"]
    assert running.windows()[-1]["violations"] == []


def test_an_idle_cluster_loses_the_node_that_runs_no_bystander(swarm, shop, trust, history):
    shop(edge=24, bystander="e2")
    running = trust(spec())
    come_to_rest(running)
    assert running.done("cluster", "nodes", "node") == [("remove_node", "edge", 1, "e1")]
    assert (history.availability("e1"), history.availability("e2")) == (["drain"], [])
    assert swarm.places("shop_web") == ["e2"]


def test_a_service_leaves_a_full_cluster(swarm, shop, trust):
    shop("--constraint=node.role==worker", web=30, edge=90)
    running = trust(spec(edge="1 of 1"))
    come_to_rest(running)
    assert running.done("cluster", "to") == [("migrate", "edge", "cloud")]
    assert swarm.places("shop_web") == ["c1"]
    constraints = swarm.service("shop_web")["Spec"]["TaskTemplate"]["Placement"]["Constraints"]
    assert sorted(each.replace(" ", "") for each in constraints) == [constraint("cloud"), "node.role==worker"]
    assert swarm.active("edge") == ["e1"]


def test_a_service_with_a_local_volume_stays(swarm, shop, trust):
    shop("--mount=source=orders,target=/orders", web=30, edge=90)
    before = swarm.service("shop_web")["Spec"]
    running = trust(spec(edge="1 of 1"))
    refused = running.until("a refusal to move", lambda: running.withheld("impossible"))
    assert refused[0]["action"] == "migrate"
    assert running.actions() == []
    assert swarm.service("shop_web")["Spec"] == before


def test_neither_a_failing_policy_nor_a_dry_run_changes_anything(swarm, shop, trust):
    shop(web=120)
    before = swarm.service("shop_web")["Spec"]
    flapping = trust(spec(within="50..80"))
    assert flapping.process.wait(45) == 2
    assert "no_flapping" in flapping.stderr()

    dry = trust(spec(), "--dry-run")
    dry.until("an action to be shown", lambda: [window for window in dry.windows() if "scale_up" in str(window)])
    dry.pass_windows(1)
    assert swarm.service("shop_web")["Spec"] == before
    assert swarm.manager.get("/configs") == []


def test_a_hold_outlasts_the_instance_that_began_it(shop, trust, history):
    # Two replicas are still overloaded, so only the hold keeps the second action back.
    shop(web=200)
    patience = 12
    first = trust(spec(patience=patience), *LEASE)
    first.until("an action", first.actions)
    first.kill()

    second = take_over(trust, spec(patience=patience), *LEASE)
    second.until("the next action", second.actions)
    second.pass_windows(1)
    assert second.withheld("held")
    assert first.done("replicas") + second.done("replicas") == [("scale_up", 2), ("scale_up", 3)]
    assert history.replicas("shop_web") == [2, 3]
    (began, _), (ended, _) = history.changes("shop_web", "replicas")
    assert ended - began > patience - 2


@pytest.mark.parametrize(("fault", "replicas"), [(Fault.STALL_BEFORE, 1), (Fault.STALL_AFTER, 2)])
def test_an_interrupted_action_is_done_just_once(swarm, shop, load, prometheus, proxy, trust, history, fault, replicas):
    shop(web=120)
    proxy.fault = fault
    first = trust(spec(), *LEASE, host=proxy.host)
    first.until("the update", proxy.struck.is_set)
    first.kill()
    assert first.actions() == []
    assert swarm.replicas("shop_web") == replicas

    # This load suits one, two or three replicas, so no rule can make up for an action that is lost or doubled.
    load.services["shop_web"] = 72
    prometheus.await_load("shop_web", *[("e1", 72 / replicas)] * replicas)
    prometheus.forget()
    second = take_over(trust, spec("tolerance 0.9"), *LEASE)
    second.pass_windows(PATIENCE)
    assert history.replicas("shop_web") == [2]
    assert swarm.places("shop_web") == ["e1", "e1"]


def test_a_second_instance_is_refused_while_the_first_lives(swarm, shop, trust):
    shop()
    first = trust(spec(), *LEASE)
    # By then a lease that is not renewed would have run out.
    first.pass_windows(4)
    second = trust(spec(), *LEASE)
    assert second.process.wait(45) == 2
    assert "lease" in second.stderr()
    assert second.windows() == []
    first.pass_windows(1)
    assert [config["Spec"]["Name"] for config in swarm.manager.get("/configs")] == ["downbeat"]


def test_a_refused_action_has_failed_and_is_tried_again(swarm, shop, proxy, trust):
    shop(web=120)
    proxy.fault = Fault.REFUSE
    running = trust(spec(patience=3), host=proxy.host)
    failed = running.until("a failure", lambda: running.withheld("failed"))
    assert failed[0]["action"] == "scale_up"
    assert REFUSAL in failed[0]["reason"]
    assert running.actions() == []

    proxy.mend()
    running.until("the action", running.actions)
    assert running.done("replicas") == [("scale_up", 2)]
    assert swarm.replicas("shop_web") == 2


def test_an_outage_is_reported_and_outlasted(swarm, shop, load, prometheus, proxy, trust):
    shop()
    # The window in which the load changes is not to count as a fall in trust.
    running = trust(spec("tolerance 0.9", patience=3), host=proxy.host)
    running.pass_windows(1)
    warnings = running.stderr().count("warning")
    proxy.fault = Fault.OUTAGE
    load.services["shop_web"] = 120
    prometheus.await_load("shop_web", ("e1", 120))
    running.until("a report", lambda: running.stderr().count("warning") > warnings or running.withheld("failed"))
    # The outage goes on until the overload has filled windows that are older than the lag.
    running.until("a lasting overload", lambda: prometheus.query('min_over_time(load{task="shop_web"}[4s]) == 120'))
    assert running.actions() == []

    proxy.mend()
    running.until("the action", running.actions)
    assert running.done("replicas") == [("scale_up", 2)]
    assert swarm.replicas("shop_web") == 2


def test_failed_containers_are_counted_from_the_engine(swarm, shop, trust):
    shop()
    # One fails before the program starts, and that is not yet too many.
    swarm.crash("shop_web")
    swarm.await_places("shop_web", "e1")
    running = trust(spec("failures 1 per 600", "policy { when task_failing then redeploy }"), "--unverified")
    running.pass_windows(3)
    assert [window for window in running.windows() if window["actions"] or window["withheld"]] == []

    swarm.crash("shop_web")
    running.until("an action", running.actions)
    assert running.done("task") == [("redeploy", "web")]
    assert "task_failing" in running.actions()[0]["observed"]
    assert swarm.service("shop_web")["Spec"]["TaskTemplate"]["ForceUpdate"] == 1
