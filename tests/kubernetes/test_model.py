"""The model against the real control plane, in both directions."""

import json
import os
import queue
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from bed.case import Case
from bed.generate import Generator
from bed.plane import Disturbed
from bed.recording import DISTURBANCES, record
from bed.steering import steer

SHARED_CASES = Path(__file__).parents[3] / "shared/cases/kubernetes"
SAMPLE = "anti_affinity daemon_surge fragmented pdb_twice preemption quota spread_conflict_fixed stateful_ordered"
ERRORS = ("comes_up", "rollout_ends", "drain_ends")


def undisturbed(work):
    """A run in which the rig itself fell behind says nothing, and is made again."""
    for _ in range(2):
        try:
            return work()
        except Disturbed:
            pass
    return work()


def hold(cluster, case, rng):
    """Records a rollout or a drain of `web` and one other disturbance, and follows each error's counterexample."""
    tally = Counter(manifests=1)
    subject = next(name for name in case.workloads if name.endswith("/web"))
    claims = [claim for claim in DISTURBANCES if case.verdict(subject, claim)]
    main = [claim for claim in claims if claim in ERRORS]
    for choices in filter(None, [main, [claim for claim in claims if claim not in main]]):
        claim = "autoscales" if "autoscales" in choices else rng.choice(choices)
        tally += undisturbed(lambda claim=claim: record(cluster, case, subject, claim, rng))
    for (name, claim), result in case.results.items():
        if claim in ERRORS and result["verdict"] == "fails":
            tally[undisturbed(lambda name=name, claim=claim: steer(cluster, case, name, claim))] += 1
    return tally


def hold_all(clusters, paths):
    free = queue.SimpleQueue()
    for cluster in clusters:
        free.put(cluster)

    def work(path):
        cluster = free.get()
        try:
            objects = json.loads(path.read_text())["items"] if path.suffix == ".json" else cluster.plane.load(path)
            return hold(cluster, Case(path, objects), random.Random(path.stem))
        except (AssertionError, Disturbed) as failure:
            print(f"{path}: {failure}", flush=True)
            return Counter({f"FAILED: {path.name}": 1})
        finally:
            free.put(cluster)

    pool = ThreadPoolExecutor(len(clusters))
    try:
        tally = sum(pool.map(work, paths), Counter())
    finally:
        pool.shutdown(cancel_futures=True)
    print(*(f"{count:5} {what}" for what, count in sorted(tally.items())), sep="\n")
    assert not [what for what in tally if what.startswith("FAILED")]
    assert tally["errors that happen, step by step"] and tally["runs that are paths, change by change"]


@pytest.mark.skipif(not SHARED_CASES.is_dir(), reason="the shared cases are not there")
def test_a_sample_of_the_known_cases(clusters):
    hold_all(clusters, [SHARED_CASES / f"{name}.yaml" for name in SAMPLE.split()])


def test_random_manifests(clusters, tmp_path):
    paths = []
    for seed in range(*map(int, os.environ.get("DOWNBEAT_SEEDS", "0..18").split(".."))):
        paths.append(tmp_path / f"{seed}.json")
        paths[-1].write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": Generator(seed).objects()}))
    hold_all(clusters, paths)
