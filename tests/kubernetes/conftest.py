"""Tests on a real Kubernetes control plane.

They run only with DOWNBEAT_TEST_KUBERNETES=1, and DOWNBEAT names the program.
DOWNBEAT_SEEDS, such as 0..300, picks the random manifests, and DOWNBEAT_PLANES how many control planes share the work.
"""

import os
import signal
from contextlib import ExitStack

import pytest
from bed.cluster import Cluster


def pytest_runtest_setup():
    if os.environ.get("DOWNBEAT_TEST_KUBERNETES") != "1":
        pytest.skip("DOWNBEAT_TEST_KUBERNETES=1 lets these tests start a control plane on loopback")
    # By default this signal would end pytest with no teardown, and leave the servers.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.fixture(scope="session")
def clusters():
    with ExitStack() as cleanup:
        yield [Cluster(cleanup) for _ in range(int(os.environ.get("DOWNBEAT_PLANES", 3)))]
