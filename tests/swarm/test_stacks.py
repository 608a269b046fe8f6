"""Real runs of stacks are paths of `std:swarm`, and bear out the verdicts. DOWNBEAT_SEEDS=A..B picks other seeds."""

import os
import random
from dataclasses import replace

import pytest
from bed.load import IMAGE
from bed.stack import Revision, Service, Stack
from bed.stack_runs import Trial
from bed.swarm import constraint

SEEDS = range(*map(int, os.environ.get("DOWNBEAT_SEEDS", "0..1").split("..")))
# Three nodes are active: the manager, and the workers e1 and c1.
WORKERS = ("node.role == worker",)
LOST_NODE = "c1"
START_FIRST, STOP_FIRST = "start-first", "stop-first"

# A health check makes a task take its time to start, so that no recording can miss it.
SOUND = {
    "rolling": Service(replicas=2, has_check=True),
    "at_once": Service(replicas=2, has_check=True, parallelism=0),
    "surging": Service(replicas=2, has_check=True, parallelism=2, order=START_FIRST),
    "single": Service(has_check=True),
    "spare_node": Service(replicas=2, host_port=8001, order=START_FIRST),
    "port_in_turn": Service(replicas=2, constraints=WORKERS, host_port=8002),
    "port_held": Service(replicas=2, constraints=WORKERS, host_port=8003, order=START_FIRST),
    "limit_held": Service(replicas=2, constraints=WORKERS, max_per_node=1, order=START_FIRST),
    "memory_held": Service(replicas=2, constraints=(constraint("edge"),), memory_share=0.4, order=START_FIRST),
    "global_port": Service(is_global=True, host_port=8004),
    "global_held": Service(is_global=True, max_per_node=1, order=START_FIRST, parallelism=2),
    "few_ports": Service(replicas=3, constraints=WORKERS, host_port=8005),
    "few_cpus": Service(replicas=2, constraints=(constraint("cloud"),), cpu_share=0.6),
    "drained": Service(constraints=("node.hostname == e2",)),
    "unknown_key": Service(constraints=("zone != north",)),
    "any_case": Service(constraints=("Node.Role == Manager", "node.labels.zone != north")),
}
BROKEN = {
    "paused": Service(Revision.CRASHING, replicas=3, has_check=True),
    "undone": Service(Revision.CRASHING, replicas=2, failure_action="rollback"),
    "shielded": Service(Revision.HANGING, replicas=2, has_check=True, order=START_FIRST, failure_action="rollback"),
    "tolerant": Service(Revision.UNSTARTABLE, replicas=3, has_check=True, max_failure_ratio=0.5),
    "heedless": Service(Revision.HANGING, replicas=2, has_check=True, order=START_FIRST, failure_action="continue"),
    "no_restart": Service(Revision.CRASHING, replicas=2, has_check=True, restart="none", parallelism=0),
    "global_undone": Service(Revision.CRASHING, is_global=True, host_port=8001, failure_action="rollback"),
    "way_back_held": Service(
        Revision.HANGING, replicas=2, constraints=WORKERS, host_port=8002, rollback_order=START_FIRST
    ),
    "way_back_free": Service(Revision.HANGING, replicas=2, host_port=8003, rollback_order=START_FIRST),
}
BEREFT = {
    "moved": Service(replicas=2, constraints=WORKERS),
    "moved_on_failure": Service(replicas=2, constraints=WORKERS, restart="on-failure"),
    "not_restarted": Service(replicas=2, constraints=WORKERS, restart="none"),
    "tied": Service(constraints=(constraint("cloud"),)),
    "one_each": Service(replicas=2, constraints=WORKERS, max_per_node=1),
    "no_memory": Service(replicas=2, constraints=WORKERS, memory_share=0.6),
    "also_on_manager": Service(replicas=3),
    "global_workers": Service(is_global=True, constraints=WORKERS),
    "global_tied": Service(is_global=True, constraints=(constraint("cloud"),)),
}


def random_services(seed: int) -> dict[str, Service]:
    """Services that do not compete: each has a port of its own, and each resource has one that reserves it."""
    pick = random.Random(seed).choice
    services = {}
    for number in range(10):
        is_global = pick([False, False, False, True])
        services[f"s{number}"] = Service(
            update_to=pick([Revision.SOUND, Revision.SOUND, *(each for each in Revision if each.is_broken)]),
            replicas=None if is_global else pick([None, 2, 2, 3, 3, 4]),
            is_global=is_global,
            constraints=pick([(), (), WORKERS, (constraint("edge"),), ("node.hostname != c1",)]),
            max_per_node=pick([None, None, None, 1, 2]),
            host_port=pick([None, None, None, 8000 + number]),
            cpu_share=pick([0.3, 0.4, 0.6]) if number == 0 else None,
            memory_share=pick([0.3, 0.4, 0.6]) if number == 1 else None,
            has_check=pick([False, False, True]),
            restart=pick([None, "any", "on-failure", "none"]),
            order=pick([None, STOP_FIRST, START_FIRST, START_FIRST]),
            parallelism=pick([None, 0, 1, 2]),
            failure_action=pick([None, "pause", "continue", "rollback", "rollback"]),
            max_failure_ratio=pick([None, None, 0.4, 0.5, 1]),
            rollback_order=pick([None, STOP_FIRST, START_FIRST]),
            rollback_parallelism=pick([None, 0, 2]),
        )
    return services


def check_runs(trial: Trial) -> dict[str, dict[str, str]]:
    """Asserts that each run is a path of its model, and keeps the claims that hold. Returns the verdicts."""
    verdicts = trial.stack.verdicts()
    for name, run in trial.runs.items():
        report = trial.stack.validate(name, run.states)
        assert report["verdict"] == "holds", "\n".join([name, *report["explanation"], repr(run)])
        for claim, is_kept in run.outcomes().items():
            assert is_kept or verdicts[name][claim] != "holds", f"{name} has broken {claim}:\n{run}"
    return verdicts


def check_failures_are_real(trial: Trial, verdicts: dict[str, dict[str, str]], *claims: str) -> None:
    for name, run in trial.runs.items():
        for claim, is_kept in run.outcomes().items():
            if claim in claims:
                assert verdicts[name][claim] == ("holds" if is_kept else "fails"), f"{claim} of {name}:\n{run}"


def breakers(trial: Trial, claim: str) -> set[str]:
    return {name for name, run in trial.runs.items() if not run.outcomes().get(claim, True)}


def check_is_no_path(trial: Trial, name: str, **mistakes: object) -> None:
    run = trial.runs[name]
    mistaken = Stack.of(trial.swarm, trial.folder / "mistaken", {name: replace(run.service, **mistakes)})
    assert mistaken.validate(name, run.states)["verdict"] == "fails", f"{name} with {mistakes}:\n{run}"


def test_deployments_and_sound_updates(swarm, tmp_path):
    trial = Trial(swarm, tmp_path, SOUND)
    trial.deploy()
    trial.update()

    verdicts = check_runs(trial)
    check_failures_are_real(trial, verdicts, "comes_up", "update_ends")
    assert breakers(trial, "comes_up") == {"few_ports", "few_cpus", "drained", "unknown_key"}
    assert breakers(trial, "update_ends") == {"port_held", "limit_held", "memory_held", "global_held"}
    assert breakers(trial, "serves_in_update") >= {"at_once", "single"}
    assert verdicts["at_once"]["serves_in_update"] == verdicts["single"]["serves_in_update"] == "fails"
    assert verdicts["rolling"]["serves_in_update"] == verdicts["surging"]["serves_in_update"] == "holds"
    for name in breakers(trial, "comes_up") | breakers(trial, "update_ends"):
        run = trial.runs[name]
        # The scheduler gives a global task only the reason.
        reason = "max replicas per node" if run.service.is_global else "no suitable node"
        assert run.is_stuck and all(obstacle.startswith(reason) for obstacle in run.obstacles), run

    check_is_no_path(trial, "rolling", order=START_FIRST)
    check_is_no_path(trial, "surging", order=STOP_FIRST)
    check_is_no_path(trial, "surging", parallelism=1)
    check_is_no_path(trial, "at_once", parallelism=1)
    check_is_no_path(trial, "spare_node", constraints=WORKERS)


def test_broken_updates_and_their_rollbacks(swarm, tmp_path):
    trial = Trial(swarm, tmp_path, BROKEN)
    trial.deploy()
    trial.update()

    check_failures_are_real(trial, check_runs(trial), "comes_up", "rollback_recovers")
    assert breakers(trial, "rollback_recovers") == {"way_back_held"}
    assert trial.runs["way_back_held"].is_stuck

    check_is_no_path(trial, "paused", failure_action="continue")
    check_is_no_path(trial, "paused", max_failure_ratio=1)
    check_is_no_path(trial, "heedless", failure_action="pause")


def test_the_loss_of_a_node(swarm, tmp_path):
    trial = Trial(swarm, tmp_path, BEREFT)
    trial.deploy()
    trial.lose(LOST_NODE)

    verdicts = check_runs(trial)
    assert {run.status for run in trial.runs.values()} == {"NodeLost"}
    lost = {"not_restarted", "tied", "one_each", "no_memory", "global_tied"}
    assert breakers(trial, "survives_node_loss") == lost
    # The service on the only manager would not survive the loss of that node.
    assert {name for name in BEREFT if verdicts[name]["survives_node_loss"] == "fails"} == lost | {"also_on_manager"}

    check_is_no_path(trial, "moved", restart="none")
    check_is_no_path(trial, "moved", max_per_node=1)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_services(swarm, tmp_path, seed):
    trial = Trial(swarm, tmp_path, random_services(seed))
    trial.deploy()
    if seed % 5 == 4:
        trial.lose(LOST_NODE)
    else:
        trial.update()
    # The other claims can fail in runs that did not come about.
    check_failures_are_real(trial, check_runs(trial), "comes_up", "update_ends")


def rivals(name: str, **need: float) -> dict[str, Service]:
    """Two services that fit only if the one that can roam leaves the other's node alone."""
    return {
        f"{name}_roaming": Service(constraints=WORKERS, **need),
        f"{name}_tied": Service(constraints=(constraint("cloud"),), **need),
    }


def test_the_order_of_placement_decides_between_rivals(swarm, tmp_path):
    services = rivals("port", host_port=8001) | rivals("memory", memory_share=0.6) | rivals("lucky", host_port=8002)
    trial = Trial(swarm, tmp_path, services)
    # With the other worker paused, the scheduler makes a choice that it is always free to make.
    swarm.set_availability("e1", "pause")
    trial.deploy("port_roaming", "memory_roaming", "lucky_tied")
    swarm.set_availability("e1", "active")
    trial.deploy()

    verdicts = check_runs(trial)
    assert breakers(trial, "comes_up") == {"port_tied", "memory_tied"}
    for name in services:
        assert verdicts[name]["comes_up"] == ("unknown" if name.endswith("tied") else "holds")


def test_rivals_that_fit_in_any_order_or_in_none(swarm, tmp_path):
    services = {
        "port_a": Service(replicas=2, host_port=8001),
        "port_b": Service(replicas=2, host_port=8001),
        "memory_a": Service(is_global=True, constraints=WORKERS, memory_share=0.6),
        "memory_b": Service(constraints=WORKERS, memory_share=0.6),
        "fitting_a": Service(replicas=2, host_port=8002),
        "fitting_b": Service(host_port=8002),
    }
    trial = Trial(swarm, tmp_path, services)
    trial.deploy()

    verdicts = check_runs(trial)
    for pair in ({"port_a", "port_b"}, {"memory_a", "memory_b"}):
        assert pair & breakers(trial, "comes_up")
        assert "fails" in [verdicts[name]["comes_up"] for name in pair]
    assert verdicts["fitting_a"]["comes_up"] == verdicts["fitting_b"]["comes_up"] == "holds"


def stack_text(service: str = "", deploy: str = "replicas: 0", top: str = "", other: str = "") -> str:
    """A stack of two services that start no task, with more keys for each place."""
    return (
        f"{top}\nservices:\n"
        f"  a: {{image: '{IMAGE}', deploy: {{{deploy}}}, {service}}}\n"
        f"  b: {{image: '{IMAGE}', deploy: {{replicas: 0}}, {other}}}\n"
    )


def deploying(keys: str, **others: str) -> str:
    return stack_text(deploy=f"replicas: 0, {keys}", **others)


def placing(rule: str) -> str:
    return deploying(f"placement: {{constraints: ['{rule}']}}")


HOST_PORT = "ports: [{target: 80, published: 8080, mode: host}]"
INGRESS_PORT = "ports: ['8080:80']"
LIMIT = "placement: {max_replicas_per_node: 1}"
REFUSED = {
    "long depends_on": stack_text("depends_on: {b: {condition: service_started}}"),
    "profiles": stack_text("profiles: [debug]"),
    "name": stack_text(top="name: shop"),
    "extends": stack_text("extends: {service: b}"),
    "mem_limit": stack_text("mem_limit: 100m"),
    "version 2": stack_text(top="version: '2.4'"),
    "limit before 3.8": deploying(LIMIT, top="version: '3.7'"),
    "order before 3.4": deploying("update_config: {order: start-first}", top="version: '3.3'"),
    "no image": "services: {a: {build: .}}",
    "condition always": deploying("restart_policy: {condition: always}"),
    "condition no": deploying("restart_policy: {condition: 'no'}"),
    "bad failure action": deploying("update_config: {failure_action: undo}"),
    "bad order": deploying("update_config: {order: start_first}"),
    "bad ratio": deploying("update_config: {max_failure_ratio: 1.5}"),
    "bad mode": deploying("mode: globl"),
    "global with replicas": deploying("mode: global"),
    "job with update_config": deploying("mode: replicated-job, update_config: {parallelism: 1}"),
    "ingress port in two services": stack_text(INGRESS_PORT, other=INGRESS_PORT),
    "ingress and host port": stack_text(INGRESS_PORT, other=HOST_PORT),
    "port twice in one service": stack_text("ports: ['8080:80', '8080:81']"),
    "dnsrr with ingress port": deploying("endpoint_mode: dnsrr", service=INGRESS_PORT),
    "host_ip": stack_text("ports: [{target: 80, published: 8080, host_ip: 127.0.0.1}]"),
    "quoted port": stack_text("ports: [{target: 80, published: '8080'}]"),
    "unquoted cpus": deploying("resources: {reservations: {cpus: 0.5}}"),
    "bridge network": stack_text("networks: [back]", top="networks: {back: {driver: bridge}}"),
    "undefined network": stack_text("networks: [front]"),
    "undefined volume": stack_text("volumes: ['data:/data']"),
    "undefined secret": stack_text("secrets: [key]"),
    "undefined config": stack_text("configs: [settings]"),
    "test and disable": stack_text("healthcheck: {test: [CMD, /program], disable: true}"),
    "constraint with =": placing("node.role = manager"),
    "constraint with quotes": placing('node.labels.zone == ""'),
}
ACCEPTED = {
    "undefined dependency": stack_text("depends_on: [missing]"),
    "cycle of dependencies": stack_text("depends_on: [b]", other="depends_on: [a]"),
    "extension": stack_text("x-owner: shop"),
    "ignored keys": stack_text("build: ., container_name: a, restart: 'no', network_mode: host"),
    "limit in version 3": deploying(LIMIT, top="version: '3'"),
    "no condition": deploying("restart_policy: {max_attempts: 2}"),
    "rollback of a rollback": deploying("rollback_config: {failure_action: rollback}"),
    "job": deploying("mode: replicated-job"),
    "host port in two services": stack_text(HOST_PORT, other=HOST_PORT),
    "tcp and udp": stack_text(INGRESS_PORT, other="ports: ['8080:80/udp']"),
    "dnsrr with host port": deploying("endpoint_mode: dnsrr", service=HOST_PORT),
    "port with an address": stack_text("ports: ['127.0.0.1:8080:80']"),
    "port from a variable": stack_text("ports: [{target: 80, published: '${UNSET_PORT:-8080}'}]"),
    "unused bridge network": stack_text(top="networks: {back: {driver: bridge}}"),
    "test without CMD": stack_text("healthcheck: {test: [/program]}"),
    "unknown constraint": placing("zone == north"),
}


@pytest.mark.parametrize("case", [*REFUSED, *ACCEPTED])
def test_what_stack_deploy_refuses(swarm, tmp_path, case):
    stack = Stack(swarm, tmp_path, (REFUSED | ACCEPTED)[case])
    if case in REFUSED:
        with pytest.raises(RuntimeError):
            stack.deploy()
    else:
        stack.deploy()
    assert (stack.verdicts()["stack"].get("comes_up") == "fails") == (case in REFUSED)
