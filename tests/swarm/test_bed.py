"""The scenarios mean something only if the bed's load follows the swarm, and its proxy fails as it says."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from bed.engine import Engine, wait_for
from bed.proxy import Fault
from bed.swarm import constraint


def test_the_load_follows_replicas_nodes_and_placement(swarm, load, prometheus, history):
    load.services["web"] = 120
    load.clusters.update(edge=100, cloud=30)
    load.deploy("web", f"--constraint={constraint('edge')}")
    prometheus.await_load("web", ("e1", 120))
    prometheus.await_load("", ("e1", 100), ("c1", 30))

    swarm.manager.docker("service", "scale", "--detach", "web=2")
    prometheus.await_load("web", ("e1", 60), ("e1", 60))
    swarm.set_availability("e2", "active")
    prometheus.await_load("", ("e1", 50), ("e2", 50), ("c1", 30))
    swarm.set_availability("e2", "drain")
    prometheus.await_load("", ("e1", 100), ("c1", 30))

    move = [f"--constraint-rm={constraint('edge')}", f"--constraint-add={constraint('cloud')}", "--replicas=1"]
    swarm.manager.docker("service", "update", "--detach", *move, "web")
    prometheus.await_load("web", ("c1", 120))
    assert history.replicas("web") == [2, 1]
    assert history.availability("e2") == ["active", "drain"]

    swarm.crash("web")
    swarm.await_places("web", "c1")
    assert len(swarm.tasks("web", "failed")) == 1


@pytest.mark.parametrize(("fault", "replicas"), [(Fault.STALL_BEFORE, 0), (Fault.STALL_AFTER, 1)])
def test_the_proxy_stalls_on_either_side_of_an_update(swarm, load, proxy, fault, replicas):
    load.deploy("web", "--replicas=0")
    client = Engine(proxy.path)
    proxy.fault = fault
    service = client.get("/services/web")
    body = json.dumps(service["Spec"] | {"Mode": {"Replicated": {"Replicas": 1}}}).encode()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(client.request, "POST", f"/services/web/update?version={service['Version']['Index']}", body)
        wait_for("the update", proxy.struck.is_set)
        proxy.mend()
        assert isinstance(reply.exception(), ConnectionError)
    assert swarm.replicas("web") == replicas
