"""Actions of `trust --swarm` that could take a service down, part it from its data, or go on without end."""

import signal
from functools import partial

import pytest
from bed.engine import image, wait_for
from bed.feed import HEADER, WINDOW, Fed, Samples
from bed.load import IMAGE
from bed.proxy import Fault
from bed.swarm import constraint

PATIENCE = 2
EDGE = f"--constraint={constraint('edge')}"
VOLUME = "--mount=source=orders,target=/orders"
LEASE = ("--lease", "1")


def spec(*lines, edge="1 of 2", cloud=True, replicas="1..4", patience=PATIENCE):
    lines = [
        f"window {WINDOW}",
        f"patience {patience}",
        # A change of load is not to count as a fall in trust.
        "tolerance 0.9",
        "qos busy within 15..80 load",
        f"cluster edge nodes {edge}",
        *(["cluster cloud nodes 1 of 1"] if cloud else []),
        f"task web on edge replicas {replicas}",
        *lines,
    ]
    return "orchestrator Shop {\n" + "".join(f"  {line}\n" for line in lines) + "}\n"


def on(node):
    return f"--constraint=node.hostname=={node}"


def host_port(port):
    return f"--publish=mode=host,published={port},target=80"


@pytest.fixture
def samples(swarm):
    samples = Samples(swarm)
    samples.totals["web"] = 48
    return samples


@pytest.fixture
def fed(launch, samples):
    return partial(launch, kind=partial(Fed, samples))


@pytest.fixture
def deploy(swarm):
    """Creates a service, and waits until it runs on these nodes."""

    def create(service, *options, nodes=("e1",), command=(IMAGE, "idle")):
        swarm.manager.docker(
            *("service", "create", "--detach", "--no-resolve-image", f"--name={service}"),
            *("--restart-delay=1s", "--update-monitor=2s", *options, *command),
        )
        swarm.await_places(service, *nodes)

    return create


def footprint(swarm):
    """Any action on `web` would change this."""
    return swarm.service("web")["Spec"], sorted(task["ID"] for task in swarm.tasks("web"))


def await_refusal(running, action, reason, status="impossible"):
    """Waits until the action is withheld for this reason. No action may have been ordered by then."""

    def is_refused():
        return any(each["action"] == action and reason in each["reason"] for each in running.withheld(status))

    running.until(f"{action} to be withheld", lambda: is_refused() or running.actions())
    running.pass_windows(PATIENCE)
    assert running.actions() == []


def test_a_paused_update_keeps_its_last_good_replica(swarm, samples, deploy, fed):
    # With no delay, Swarm can replace the second replica before it pauses.
    deploy("web", EDGE, "--replicas=2", "--update-delay=3s", nodes=["e1", "e1"])
    swarm.manager.docker("service", "update", "--detach", "--no-resolve-image", "--entrypoint=/missing", "web")
    wait_for("the update to pause", lambda: swarm.update_state("web") == "paused")
    swarm.await_places("web", "e1")
    before = footprint(swarm)

    samples.totals["web"] = 5
    running = fed(spec(edge="1 of 1"))
    await_refusal(running, "scale_down", "paused", "held")
    samples.totals["web"] = 95
    await_refusal(running, "scale_up", "paused", "held")
    samples.totals.update(web=30, edge=90)
    await_refusal(running, "migrate", "paused", "held")
    assert footprint(swarm) == before
    assert swarm.update_state("web") == "paused"


def test_a_service_does_not_migrate_to_a_port_that_is_taken(swarm, samples, deploy, fed):
    deploy("web", EDGE, host_port(8080))
    deploy("other", on("c1"), host_port(8080), nodes=["c1"])
    before = footprint(swarm)
    samples.totals.update(web=30, edge=90)
    running = fed(spec(edge="1 of 1"))
    await_refusal(running, "migrate", "does not fit")
    assert footprint(swarm) == before

    # The port was all that stood in the way.
    swarm.manager.docker("service", "rm", "other")
    wait_for("the port to be free", lambda: "8080" not in str(swarm.engines["c1"].get("/containers/json")))
    running.until("the migration", running.actions)
    assert running.done("to") == [("migrate", "cloud")]
    assert swarm.places("web") == ["c1"]


def test_a_drain_does_not_send_a_service_to_a_port_that_is_taken(swarm, samples, deploy, fed):
    deploy("web", EDGE, host_port(8081))
    swarm.set_availability("e2", "active")
    deploy("other", on("e2"), host_port(8081), nodes=["e2"])
    before = footprint(swarm)
    samples.totals["edge"] = 20
    running = fed(spec())
    await_refusal(running, "remove_node", "cannot go elsewhere")
    assert swarm.active("edge") == ["e1", "e2"]
    assert footprint(swarm) == before

    # The port was all that stood in the way.
    swarm.manager.docker("service", "rm", "other")
    deploy("other", on("e2"), host_port(8082), nodes=["e2"])
    running.until("the drain", running.actions)
    assert running.done("node") == [("remove_node", "e1")]


def test_a_read_only_bind_mount_ties_a_service_to_its_node(swarm, samples, deploy, fed):
    deploy("web", EDGE, "--mount=type=bind,source=/tmp,target=/site,readonly")
    before = footprint(swarm)
    samples.totals.update(web=30, edge=90)
    running = fed(spec(edge="1 of 1"))
    await_refusal(running, "migrate", "bind mount")

    # This service keeps e2 from being the node that goes.
    swarm.set_availability("e2", "active")
    deploy("other", on("e2"), nodes=["e2"])
    samples.totals["edge"] = 20
    await_refusal(running, "remove_node", "cannot go elsewhere")
    assert footprint(swarm) == before


def check_that_it_is_moved_back(swarm, samples, fed, error):
    before, places = swarm.service("web")["Spec"], swarm.places("web")
    samples.totals.update(web=40, edge=90)
    running = fed(spec(edge="1 of 1"))
    running.until("the migration to end", lambda: running.withheld("failed") or running.actions())
    assert running.actions() == []
    # Only once the way back is complete could the service be moved again.
    running.until("the way back", lambda: swarm.update_state("web") in ("completed", "rollback_completed"))
    running.pass_windows(3 * PATIENCE)
    (failed,) = running.withheld("failed")
    assert (failed["action"], failed["to"]) == ("migrate", "cloud")
    assert error in failed["reason"]
    assert running.actions() == []
    assert "has been tried" in running.windows()[-1]["withheld"][0]["reason"]
    assert swarm.service("web")["Spec"] == before
    assert swarm.places("web") == places


@pytest.mark.parametrize(("replicas", "on_failure"), [(1, "pause"), (2, "pause"), (1, "rollback")])
def test_a_service_with_no_image_there_is_moved_back(swarm, replica, samples, deploy, fed, replicas, on_failure):
    swarm.engines["e1"].load(image("local:test", replica, "idle"))
    # No registry is asked for an image that is named by its id.
    command = [swarm.engines["e1"].get("/images/local:test/json")["Id"]]
    options = [f"--replicas={replicas}", f"--update-failure-action={on_failure}", "--rollback-monitor=2s"]
    deploy("web", EDGE, *options, nodes=["e1"] * replicas, command=command)
    check_that_it_is_moved_back(swarm, samples, fed, "No such image")


# Swarm reports a replica as running from its start, however soon it exits.
@pytest.mark.parametrize("milliseconds", [0, 1000])
def test_a_service_that_exits_on_the_target_is_moved_back(swarm, samples, deploy, fed, milliseconds):
    deploy("web", EDGE, "--env=NODE={{.Node.Hostname}}", command=[IMAGE, "homesick", "e1", str(milliseconds)])
    check_that_it_is_moved_back(swarm, samples, fed, "non-zero exit (7)")


@pytest.mark.parametrize(
    ("options", "danger"),
    [([], {"manager": "active", "c1": "active"}), ([EDGE], {"e1": "pause", "e2": "active"})],
    ids=["no constraint", "paused node"],
)
def test_a_redeployment_does_not_part_a_service_from_its_volume(swarm, samples, deploy, fed, options, danger):
    safety = {"manager": "pause", "c1": "pause", "e2": "drain", "e1": "active"}

    def arrange(availabilities):
        for node, availability in availabilities.items():
            swarm.set_availability(node, availability)

    arrange(safety)
    deploy("web", VOLUME, *options)
    arrange(danger)
    before = footprint(swarm)
    samples.totals = {"edge": 48, "web": 95}
    running = fed(spec("policy { when task_overloaded then redeploy }", cloud=False), "--unverified")
    await_refusal(running, "redeploy", "volume")
    assert footprint(swarm) == before

    # With only its own node to land on, it may be redeployed.
    arrange(safety)
    running.until("the redeployment", running.actions)
    wait_for("a new replica", lambda: footprint(swarm)[1] not in ([], before[1]))
    assert swarm.places("web") == ["e1"]


@pytest.mark.parametrize(
    ("fault", "changes"), [(Fault.STALL_BEFORE, []), (Fault.STALL_AFTER, ["drain", "active"])], ids=["before", "after"]
)
def test_a_restart_does_not_drain_a_node_that_is_in_use(swarm, samples, deploy, proxy, fed, history, fault, changes):
    deploy("web", EDGE, on("e1"))
    swarm.set_availability("e2", "active")
    wait_for("the event", lambda: history.availability("e2"))
    history.events.clear()
    samples.totals["edge"] = 20
    proxy.fault = fault
    first = fed(spec(), *LEASE, host=proxy.host)
    first.until("the drain", proxy.struck.is_set)
    first.kill()

    # A node that was not drained stays untouched, so that its version gives the next run no hint.
    if changes:
        swarm.set_availability("e2", "active")
    deploy("database", on("e2"), VOLUME, nodes=["e2"])
    # The cluster is still idle, so the rule asks for the drain too.
    second = fed(spec(), *LEASE)
    await_refusal(second, "remove_node", "cannot go elsewhere")
    assert "left to its rule" in second.stderr()
    assert history.availability("e2") == changes
    assert swarm.places("database") == ["e2"]


def test_the_only_instance_of_a_global_service_is_not_drained(swarm, samples, deploy, fed):
    deploy("web", EDGE, on("e1"))
    swarm.set_availability("e2", "active")
    # Its instances outside the cluster are no substitute.
    deploy("gateway", "--mode=global", "--constraint=node.hostname!=e1", nodes=["manager", "e2", "c1"])
    samples.totals["edge"] = 20
    running = fed(spec())
    await_refusal(running, "remove_node", "cannot go elsewhere")
    assert swarm.places("gateway") == ["c1", "e2", "manager"]

    swarm.manager.docker("service", "rm", "gateway")
    deploy("gateway", "--mode=global", EDGE, nodes=["e1", "e2"])
    running.until("the drain", running.actions)
    assert running.done("node") == [("remove_node", "e2")]


# The longer recording takes more time to read than a hold lasts.
@pytest.mark.parametrize("windows", [12, 3000])
def test_a_recording_changes_a_cluster_once_at_most(swarm, samples, deploy, launch, tmp_path, windows):
    deploy("web", EDGE, "--replicas=3", nodes=["e1"] * 3)
    samples.totals["web"] = 12
    recording = tmp_path / "recording.csv"
    recording.write_text(HEADER + samples.rows(*(1_600_000_000 + WINDOW * count for count in range(windows))))
    running = launch(spec(patience=4), "--metrics", str(recording))
    assert running.process.wait(45) == 0
    assert len(running.windows()) == windows
    assert running.done("replicas") == [("scale_down", 2)]
    assert swarm.replicas("web") == 2


def test_a_migration_keeps_more_replicas_than_the_spec_allows(swarm, samples, deploy, fed, history):
    deploy("web", EDGE, "--replicas=3", "--update-parallelism=0", nodes=["e1"] * 3)
    samples.totals.update(web=54, edge=90)
    running = fed(spec(edge="1 of 1", replicas="1..2"))
    running.until("the migration", running.actions)
    assert running.done("to", "replicas") == [("migrate", "cloud", 3)]
    swarm.await_places("web", "c1", "c1", "c1")
    assert history.replicas("web") == []


def test_a_replica_with_no_room_gets_a_node_and_keeps_it(swarm, samples, deploy, fed, history):
    deploy("web", EDGE, "--replicas-max-per-node=1")
    # Two nodes are underloaded, so a rule asks for one of them back.
    samples.totals.update(web=120, edge=20)
    # The hold has to cover the start of a replica.
    patience = 8
    running = fed(spec(patience=patience))
    running.until("a replica on each node", lambda: swarm.places("web") == ["e1", "e2"])
    running.pass_windows(2 * patience + 2)
    assert running.done("nodes", "replicas") == [("scale_up", 1, 2), ("add_node", 2, 2)]
    assert running.withheld("impossible")[-1]["action"] == "remove_node"
    assert history.availability("e1") + history.availability("e2") == ["active"]
    assert swarm.places("web") == ["e1", "e2"]


@pytest.mark.parametrize("restarts", [False, True], ids=["one run", "restart"])
def test_machines_that_never_join_count_towards_the_most_nodes(swarm, samples, deploy, fed, tmp_path, restarts):
    deploy("web", EDGE)
    swarm.set_availability("e2", "pause")
    program, log = tmp_path / "provision", tmp_path / "provision.log"
    program.write_text('#!/bin/sh\ncat >> "$0.log"\n')
    program.chmod(0o755)
    # A paused node still reports, and so has half of this.
    samples.totals = {"edge": 190, "web": 48}
    arguments = (spec(edge="1 of 3", cloud=False), "--exec", str(program), *LEASE)
    first = fed(*arguments)
    first.until("the cluster to be full", lambda: first.withheld("impossible"))
    first.pass_windows(4 * PATIENCE)
    first.kill()
    assert first.done("nodes") == [("add_node", 2), ("add_node", 3)]

    if restarts:
        await_refusal(fed(*arguments), "migrate", "no other cluster")
    assert log.read_text().count('"action"') == 2


def test_an_instance_that_has_lost_its_lease_ends(swarm, samples, deploy, fed):
    deploy("web", EDGE)
    before = footprint(swarm)
    first = fed(spec(), *LEASE)
    first.pass_windows(1)
    first.process.send_signal(signal.SIGSTOP)
    second = fed(spec(), *LEASE)
    second.pass_windows(1)

    samples.totals["web"] = 120
    first.process.send_signal(signal.SIGCONT)
    # Its input stays open, so only the lease can end it.
    wait_for("the first instance to end", lambda: first.feed() or first.process.poll() is not None, seconds=10)
    assert first.process.returncode == 2
    assert "lease" in first.stderr()
    assert footprint(swarm) == before
    second.until("the second instance to act", second.actions)


def test_a_standby_node_takes_the_place_of_the_only_active_one(swarm, deploy, fed):
    deploy("web", EDGE)
    running = fed(spec(patience=8))
    running.pass_windows(2)
    with swarm.frozen("e1"):
        running.until("a replica on e2", lambda: "e2" in swarm.places("web"))
        running.pass_windows(10)
        assert running.done("node") == [("add_node", "e2")]
