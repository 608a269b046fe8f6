"""Tests on a real Docker Swarm. They run only with DOWNBEAT_TEST_SWARM=1, and DOWNBEAT names the program."""

import os
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest
from bed.engine import image, run
from bed.load import IMAGE, METER, Load, scraping, serving
from bed.proxy import Proxy
from bed.swarm import Swarm, recording
from bed.trust import Trust


def pytest_runtest_setup():
    if os.environ.get("DOWNBEAT_TEST_SWARM") != "1":
        pytest.skip("DOWNBEAT_TEST_SWARM=1 lets these tests start engines in containers")
    # By default this signal would end pytest with no teardown, and leave the containers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def replica(tmp_path_factory):
    program = tmp_path_factory.mktemp("replica") / "replica"
    flags = ["--edition=2021", "-Dwarnings", "-Ctarget-feature=+crt-static", "-Cstrip=symbols"]
    run("rustc", *flags, "-o", program, Path(__file__).parent / "bed/replica.rs")
    return program


@pytest.fixture(scope="session")
def shared_swarm(replica):
    with ExitStack() as cleanup:
        swarm = Swarm(cleanup)
        archive = image(IMAGE, replica)
        swarm.on_each(lambda engine: engine.load(archive))
        yield swarm


@pytest.fixture
def swarm(shared_swarm):
    shared_swarm.reset()
    return shared_swarm


@pytest.fixture(scope="session")
def prometheus(shared_swarm, tmp_path_factory):
    with scraping(shared_swarm, tmp_path_factory.mktemp("prometheus")) as prometheus:
        yield prometheus


@pytest.fixture
def load(swarm, prometheus):
    load = Load(swarm)
    with serving(load):
        load.deploy(METER, "--mode=global")
        yield load


@pytest.fixture
def history(swarm):
    with recording(swarm.manager) as history:
        yield history


@pytest.fixture
def proxy(swarm):
    path = swarm.folder / "proxy.sock"
    proxy = Proxy(path, swarm.manager)
    with serving(proxy):
        yield proxy
        proxy.mend()
    path.unlink()


@pytest.fixture
def launch(shared_swarm, tmp_path):
    """Starts the program on a spec. A test that fails shows what each instance has printed."""
    started = []

    def start(spec, *options, host=shared_swarm.manager.host, kind=Trust):
        path = tmp_path / f"instance{len(started)}.orch"
        path.write_text(spec)
        started.append(kind(path, host, *options))
        return started[-1]

    yield start
    for instance in started:
        instance.kill()
    for number, instance in enumerate(started):
        print(f"instance {number}:\n{instance.summary()}")


@pytest.fixture
def trust(launch, prometheus):
    """Starts the program on a spec, and has it follow a Prometheus."""

    def start(spec, *options, url=prometheus.url, **keywords):
        return launch(spec, "--prometheus", url, "--follow", "--lag", "1", *options, **keywords)

    return start
