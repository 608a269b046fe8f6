"""Holds the claims about Compose projects against real Compose, which DOWNBEAT_TEST_COMPOSE names.

DOWNBEAT_SEEDS=A..B picks the random projects from A up to, but not including, B.
"""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
import tomllib
from bed.compose import Host
from bed.compose_random import random_sample
from bed.compose_trial import Report, Sample, tally, try_all
from bed.engine import wait_for
from bed.machines import ON_DISK

CASES = tomllib.loads((Path(__file__).parent / "cases/compose_up.toml").read_text())
SEEDS = range(*map(int, os.environ.get("DOWNBEAT_SEEDS", "0..100").split("..")))


@pytest.fixture(scope="module")
def host():
    with ExitStack() as cleanup:
        yield Host(cleanup)


@pytest.fixture(scope="module")
def host_with_disk():
    with ExitStack() as cleanup:
        yield Host(cleanup, ON_DISK)


def case_sample(name, case):
    files = {"compose.yaml": case} if isinstance(case, str) else dict(case)
    profiles = files.pop("profiles", ())
    return Sample(name, files, profiles)


def assert_none(faults):
    if faults:
        pytest.fail("\n\n".join(map(str, faults)), pytrace=False)


@pytest.mark.parametrize(
    ("table", "outcomes"), [("up", ["up"]), ("down", ["down"]), ("race", ["up", "down"])], ids=["up", "down", "race"]
)
def test_the_engine_agrees_on_the_cases(host, table, outcomes):
    trials = try_all(host, [case_sample(name, case) for name, case in CASES[table].items()])
    assert_none([trial for trial in trials if not trial.agrees or trial.outcome not in outcomes])
    if table == "race":
        assert_none([trial for trial in trials if trial.verdict != "warning"])


def test_the_engine_agrees_on_random_projects(host, capsys):
    trials = try_all(host, map(random_sample, SEEDS))
    counts = tally(trials)
    with capsys.disabled():
        print(f"\nseeds {SEEDS.start}..{SEEDS.stop}:", ", ".join(f"{counts[key]} {key}" for key in sorted(counts)))
    assert_none([trial for trial in trials if not trial.agrees])
    # A few seeds, picked to look into a fault, need not show both outcomes.
    assert len(SEEDS) < 20 or (counts["holds/up"] and counts["error/down"])


@pytest.mark.parametrize(
    ("depends_on", "verdict"), [("{}", "warning"), ("{setup: {condition: service_completed_successfully}}", "holds")]
)
def test_up_wait_fails_on_a_job_that_nothing_awaits(host, depends_on, verdict):
    # The slow check keeps `up` from its last wait until the job has ended, so that it is not seen running.
    text = f"""
    services:
      setup: {{image: job, command: ["true"], x-downbeat: {{job: true}}}}
      db: {{image: server, depends_on: {depends_on}, healthcheck: {{test: [CMD, "true"], interval: 2s}}}}
      api: {{image: server, depends_on: {{db: {{condition: service_healthy}}}}}}
    """
    with host.project({"compose.yaml": text}) as project:
        assert Report(project).verdict("wait_succeeds") == verdict
        complaint = project.up("--wait")
        assert complaint is None if verdict == "holds" else "exited (0)" in str(complaint)


@pytest.mark.parametrize(
    ("depends_on", "verdict"),
    [("[vpn]", "warning"), ("{vpn: {condition: service_started, restart: true}}", "holds"), ("{}", "holds")],
)
def test_a_restart_cuts_off_a_service_that_shares_the_network(host, depends_on, verdict):
    text = f"""
    services:
      vpn: {{image: server}}
      app: {{image: server, network_mode: "service:vpn", depends_on: {depends_on}}}
    """
    with host.project({"compose.yaml": text}) as project:

        def is_connected():
            return project.compose("exec", "-T", "app", "sh", "-c", "ip address | grep eth0") is None

        assert Report(project).verdict("stays_connected") == verdict
        assert project.up() is None
        assert is_connected()
        assert project.compose("restart", "vpn") is None
        assert project.running() == {"vpn", "app"}
        assert is_connected() == (verdict == "holds")


@pytest.mark.parametrize(("network", "verdict"), [("default", "warning"), ("data", "holds")])
def test_services_with_no_common_network_cannot_connect(host, network, verdict):
    text = f"""
    services:
      db: {{image: server, networks: [data], healthcheck: {{test: wget -O- 127.0.0.1, interval: 500ms}}}}
      loader:
        image: server
        networks: [{network}]
        links: [db]
        environment: {{PGHOST: db}}
        depends_on: {{db: {{condition: service_healthy}}}}
        # A name that the engine does not know is asked of no other machine.
        dns: [127.0.0.1]
        dns_opt: ["timeout:1", "attempts:1"]
    networks: {{data: {{}}}}
    """
    with host.project({"compose.yaml": text}) as project:
        assert Report(project).verdict("can_connect") == verdict
        assert project.up() is None
        complaint = project.compose("exec", "-T", "loader", "wget", "-O-", "db")
        assert complaint is None if verdict == "holds" else "bad address" in str(complaint)


def test_a_dependency_stays_down_after_a_reboot(host_with_disk):
    verdicts = {
        "restart: always": "holds",
        "restart: unless-stopped": "holds",
        "deploy: {restart_policy: {condition: any}}": "holds",
        "restart: 'no'": "error",
        "restart: always, deploy: {restart_policy: {delay: 5s}}": "error",
    }
    with ExitStack() as cleanup:
        projects = {}
        for policy in verdicts:
            text = f"""
            services:
              db: {{image: server, x-downbeat: {{job: false}}, {policy}}}
              web: {{image: server, restart: always, depends_on: [db]}}
            """
            projects[policy] = cleanup.enter_context(host_with_disk.project({"compose.yaml": text}))
            assert projects[policy].up() is None
        assert {policy: Report(project).verdict("survives_reboot") for policy, project in projects.items()} == verdicts

        host_with_disk.reboot("host")
        wait_for("each `web`", lambda: all("web" in project.running() for project in projects.values()))
        for policy, project in projects.items():
            assert ("db" in project.running()) == (verdicts[policy] == "holds"), policy
