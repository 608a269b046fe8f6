"""Seeded random projects. They tell downbeat the truth about their images, and know nothing of what comes up."""

import json
from random import Random
from typing import Any

from .compose_trial import Sample

Service = dict[str, Any]

STARTED, HEALTHY, COMPLETED = "service_started", "service_healthy", "service_completed_successfully"
PASSING = {"test": ["CMD", "true"], "interval": "500ms", "retries": 100}
ODD_CHECKS = [
    {"disable": True},
    PASSING | {"disable": True},
    PASSING | {"test": "true"},
    PASSING | {"test": []},
    {"test": ["NONE"]},
    {"interval": "500ms"},
]
RESTARTS = ["no", "always", "unless-stopped", "on-failure", "on-failure:3"]
ADDRESSES = ["", "", "", "0.0.0.0:", "127.0.0.1:", "127.0.0.2:", "[::]:", "[::1]:"]
# The engine refuses some of these beside some network modes.
NETWORK_SETTINGS: Service = {
    "expose": ["80"],
    "hostname": "named",
    "domainname": "example.test",
    "dns": ["127.0.0.1"],
    "dns_search": ["example.test"],
    "extra_hosts": ["named:127.0.0.1"],
}
NETWORKS = {"back": {"ipam": {"config": [{"subnet": "$subnet.0/24"}]}}, "inner": {"internal": True}}
# Without `--profile`, downbeat would check each profile in turn. No service has the profile `unused`.
SELECTIONS = [["unused"], ["p"], ["q"], ["p", "q"]]


class Dice(Random):
    def chance(self, percent: float) -> bool:
        return self.random() * 100 < percent


def random_sample(seed: int) -> Sample:
    dice = Dice(seed)
    names = list("abcde"[: dice.randint(2, 5)])
    jobs = [name for name in names if dice.chance(25)]
    services = {name: program(dice, name in jobs) for name in names}
    # Each project leaves out some kinds of settings, so that one fault does not always hide the next.
    kinds = [add for add in (add_restart, add_replicas, add_ports) if dice.chance(60)]
    ties = [add for add in (add_networks, add_sharing) if dice.chance(60)]
    for index, (name, service) in enumerate(services.items()):
        # A reference to a later service can close a cycle.
        others = [other for other in names if other != name] if dice.chance(3) else names[:index]
        add_dependencies(dice, service, others, jobs)
        for add in kinds:
            add(dice, service)
        for tie in ties:
            tie(dice, service, others)
    # One service has no profile, so that Compose always has something to do.
    for name in dice.sample(names, len(names) - 1):
        if dice.chance(15):
            services[name]["profiles"] = dice.choice(SELECTIONS[1:])
    for name in jobs:
        waits = [service.get("depends_on", {}).get(name, {}) for service in services.values()]
        if all(wait.get("condition") != COMPLETED for wait in waits):
            services[name].setdefault("x-downbeat", {})["job"] = True
    lines = [f"  {name}: {json.dumps(service)}\n" for name, service in services.items()]
    text = f"services:\n{''.join(lines)}networks: {json.dumps(NETWORKS)}\n"
    return Sample(f"seed {seed}", {"compose.yaml": text}, dice.choice(SELECTIONS))


def program(dice: Dice, is_job: bool) -> Service:
    has_check = dice.chance(30)
    service: Service = {"image": ("checked-" if has_check else "") + ("job" if is_job else "server")}
    # A job that ends at once takes the other side of each race.
    if is_job and dice.chance(50):
        service["command"] = ["true"]
    if dice.chance(50):
        service["x-downbeat"] = {"healthcheck": has_check}
    if dice.chance(50):
        service["healthcheck"] = PASSING if dice.chance(70) else dice.choice(ODD_CHECKS)
    if dice.chance(1):
        service["healthcheck"] = {"test": ["true"]}
    return service


def add_restart(dice: Dice, service: Service) -> None:
    if dice.chance(30):
        service["restart"] = "always:3" if dice.chance(3) else dice.choice(RESTARTS)
    if dice.chance(10):
        policy = dice.choice([{"condition": "any"}, {"condition": "none"}, {"condition": "on-failure"}, {}])
        if dice.chance(30):
            policy["max_attempts"] = dice.choice([0, 3])
        service["deploy"] = {"restart_policy": policy}


def add_replicas(dice: Dice, service: Service) -> None:
    if dice.chance(10):
        service["scale"] = dice.choice([0, 1, 2])
    elif dice.chance(10):
        service.setdefault("deploy", {})["replicas"] = dice.choice([0, 2, 3])
    if dice.chance(12):
        service["container_name"] = f"$name-{dice.choice('xy')}"


def add_networks(dice: Dice, service: Service, others: list[str]) -> None:
    if others and dice.chance(12):
        service["network_mode"] = f"service:{dice.choice(others)}"
    elif dice.chance(8):
        service["network_mode"] = dice.choice(["host", "none", "bridge"])
    elif dice.chance(30):
        service["networks"] = {name: {} for name in dice.sample(["default", *NETWORKS], dice.randint(1, 2))}
        # The engine hands out addresses from the low end, so it never takes these by itself.
        if "back" in service["networks"] and dice.chance(50):
            service["networks"]["back"] = {"ipv4_address": f"$subnet.{dice.choice([200, 201])}"}
    if dice.chance(1):
        service["networks"] = {dice.choice(["default", "undefined"]): {}}
    if dice.chance(25):
        key = dice.choice(list(NETWORK_SETTINGS))
        service[key] = NETWORK_SETTINGS[key]
    if others and dice.chance(8):
        service["links"] = [dice.choice(others)]


def add_ports(dice: Dice, service: Service) -> None:
    def port() -> str:
        published = dice.choice(["$port0", "$port0", "$port1", "$port2", "$port0-$port1", ""])
        binding = f"{dice.choice(ADDRESSES)}{published}:" if published else ""
        return f"{binding}{dice.choice([80, 81])}{'/udp' if dice.chance(15) else ''}"

    if dice.chance(35):
        service["ports"] = [port() for _ in range(dice.choice([1, 1, 1, 2]))]


def add_dependencies(dice: Dice, service: Service, others: list[str], jobs: list[str]) -> None:
    for other in [other for other in others if dice.chance(40)] + ["undefined"] * dice.chance(0.5):
        conditions = [STARTED, HEALTHY, *[COMPLETED] * 5] if other in jobs else [STARTED, HEALTHY]
        wait: Service = {"condition": dice.choice(conditions)}
        if dice.chance(20):
            wait["required"] = False
        service.setdefault("depends_on", {})[other] = wait


def add_sharing(dice: Dice, service: Service, others: list[str]) -> None:
    if dice.chance(25):
        service["ipc"] = "shareable"
    for key in ("ipc", "pid"):
        if others and dice.chance(4):
            service[key] = f"service:{dice.choice(others)}"
    if others and dice.chance(8):
        service["volumes_from"] = [dice.choice(others)]
