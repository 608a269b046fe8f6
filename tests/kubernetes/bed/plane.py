"""The servers of a real Kubernetes control plane, on loopback, and a client for its API.

etcd, kube-apiserver, kube-controller-manager, kube-scheduler, kubectl and openssl have to be on the path. No container
runs. Nodes and pods get no addresses, so there is nothing to dial but 127.0.0.1.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

Json = dict[str, Any]

HOST = "127.0.0.1"
MERGE = "application/strategic-merge-patch+json"
CONTROLLERS_USER = "controllers"
CONTROLLERS = (
    "deployment replicaset statefulset daemonset disruption resourcequota horizontal-pod-autoscaler "
    "node-lifecycle taint-eviction pod-garbage-collector"
)


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status  # Of HTTP, or the exit status of a program.


class Disturbed(Exception):
    """The rig itself failed, perhaps for lack of CPU. The run says nothing about Kubernetes."""


def free_ports(count: int) -> list[int]:
    with contextlib.ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition: Callable[[], object], what: str, limit: float = 90) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            raise Disturbed(f"gave up waiting for {what}")
        time.sleep(0.03)


class Plane:
    """The servers. They end with `cleanup`, and keep nothing."""

    def __init__(self, cleanup: contextlib.ExitStack) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self.directory = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="cluster-")))
        self._cleanup = cleanup
        self._token = secrets.token_hex(16)
        self._local = threading.local()
        # Without the caller's environment, neither a proxy nor a real kubeconfig can be picked up.
        self._environment = {"PATH": os.environ["PATH"], "HOME": str(self.directory), "GOMAXPROCS": "2"}
        client_port, peer_port, self._port = free_ports(3)
        store, peer = f"http://{HOST}:{client_port}", f"http://{HOST}:{peer_port}"
        self._write_credentials()
        self._spawn(
            "etcd",
            f"--data-dir=etcd --unsafe-no-fsync --listen-client-urls={store} --advertise-client-urls={store}",
            f"--listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}",
        )
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={store} --bind-address={HOST} --secure-port={self._port}",
            f"--advertise-address={HOST} --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24",
            "--tls-cert-file=cert.pem --tls-private-key-file=key.pem --token-auth-file=tokens.csv",
            "--anonymous-auth=false --profiling=false --enable-priority-and-fairness=false",
            "--service-account-issuer=https://issuer.invalid",
            "--service-account-key-file=cert.pem --service-account-signing-key-file=key.pem",
            "--disable-admission-plugins=ServiceAccount,MutatingAdmissionWebhook,ValidatingAdmissionWebhook",
            "--default-not-ready-toleration-seconds=1 --default-unreachable-toleration-seconds=1",
        )
        wait_until(lambda: self.answers("/readyz"), "the API server")

    def start_controllers(self) -> None:
        self._spawn(
            "kube-controller-manager",
            "--kubeconfig=controllers --secure-port=0 --leader-elect=false --kube-api-qps=200 --kube-api-burst=400",
            "--controllers=" + ",".join(f"{name}-controller" for name in CONTROLLERS.split()),
            "--flex-volume-plugin-dir=plugins --node-eviction-rate=10",
            "--node-monitor-period=500ms --node-monitor-grace-period=6s",
            "--horizontal-pod-autoscaler-sync-period=1s --horizontal-pod-autoscaler-downscale-stabilization=2s",
        )
        # The weight lets a preferred node affinity outvote all other scores. It changes no filter.
        scores = {"multiPoint": {"enabled": [{"name": "NodeAffinity", "weight": 100}]}}
        scheduler = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": "kubeconfig"},
            "leaderElection": {"leaderElect": False},
            "podMaxBackoffSeconds": 1,
            "profiles": [{"schedulerName": "default-scheduler", "plugins": scores}],
        }
        (self.directory / "scheduler.json").write_text(json.dumps(scheduler))
        self._spawn(
            "kube-scheduler", "--config=scheduler.json --secure-port=0 --pod-max-in-unschedulable-pods-duration=1s"
        )

    def _write_credentials(self) -> None:
        self._run(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=rig "
            f"-addext subjectAltName=IP:{HOST} -keyout key.pem -out cert.pem".split()
        )
        self._tls = ssl.create_default_context(cafile=self.directory / "cert.pem")
        # The controllers are a user of their own, so that a policy can hold up their deletions.
        tokens = {"kubeconfig": self._token, CONTROLLERS_USER: secrets.token_hex(16)}
        lines = [f"{token},{user},{user},system:masters\n" for user, token in tokens.items()]
        (self.directory / "tokens.csv").write_text("".join(lines))
        server = {"server": f"https://{HOST}:{self._port}", "certificate-authority": "cert.pem"}
        for user, token in tokens.items():
            kubeconfig = {
                "clusters": [{"name": "rig", "cluster": server}],
                "users": [{"name": "rig", "user": {"token": token}}],
                "contexts": [{"name": "rig", "context": {"cluster": "rig", "user": "rig"}}],
                "current-context": "rig",
            }
            (self.directory / user).write_text(json.dumps(kubeconfig))

    def _spawn(self, program: str, *flags: str) -> None:
        with (self.directory / f"{program}.log").open("wb") as log:
            command = [program, *" ".join(flags).split()]
            process = subprocess.Popen(command, cwd=self.directory, env=self._environment, stdout=log, stderr=log)
        self.processes[program] = process
        self._cleanup.callback(process.wait)
        self._cleanup.callback(process.kill)  # Nothing is kept, so a graceful stop would only cost time.

    def _run(self, command: Sequence[str], text: str = "") -> str:
        done = subprocess.run(
            command, input=text, cwd=self.directory, env=self._environment, capture_output=True, text=True
        )
        if done.returncode:
            raise ApiError(done.returncode, done.stderr.strip())
        return done.stdout

    def check(self) -> None:
        for program, process in self.processes.items():
            if process.poll() is not None:
                raise Disturbed(f"{program} ended: {(self.directory / f'{program}.log').read_text()[-1000:]}")

    def _connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(HOST, self._port, context=self._tls)

    def call(self, method: str, path: str, body: Json | None = None, tolerate: Iterable[int] = ()) -> Json:
        """One request. An error raises, unless its code is in `tolerate`: then its Status is returned."""
        if not hasattr(self._local, "connection"):
            self._local.connection, self._local.used = self._connect(), time.monotonic()
        if time.monotonic() - self._local.used > 60:
            self._local.connection.close()  # The server hangs up after 90 idle seconds.
        self._local.used = time.monotonic()
        content_type = MERGE if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self._token}", "Content-Type": content_type}
        try:
            self._local.connection.request(method, path, json.dumps(body).encode() if body else None, headers)
            response = self._local.connection.getresponse()
            text = response.read().decode()
        except (OSError, http.client.HTTPException):
            self._local.connection.close()  # The next request opens it again.
            raise
        answer: Json = json.loads(text) if text.startswith("{") else {"message": text}
        if response.status >= 400 and response.status not in tolerate:
            raise ApiError(response.status, answer.get("message", text))
        return answer

    def answers(self, path: str) -> bool:
        self.check()
        try:
            self.call("GET", path)
        except (OSError, ApiError):
            return False
        return True

    def watch(self, path: str) -> Iterator[Json]:
        """Yields every change to a collection, in the order of the store."""
        with contextlib.closing(self._connect()) as connection:
            headers = {"Authorization": f"Bearer {self._token}"}
            connection.request("GET", f"{path}?watch=1&resourceVersion=0&timeoutSeconds=86400", None, headers)
            yield from map(json.loads, connection.getresponse())
        raise Disturbed("the watch ended, so the record has a gap")

    def kubectl(self, *arguments: str, text: str = "") -> str:
        return self._run(["kubectl", "--kubeconfig=kubeconfig", *arguments], text)

    def load(self, manifest: Path) -> list[Json]:
        """The objects of a YAML file. kubectl parses it, as the standard library cannot."""
        text = self.kubectl("label", "--local", "-f", "-", "-o", "json", "unused-", text=manifest.read_text()).strip()
        objects = []
        while text:
            parsed, end = json.JSONDecoder().raw_decode(text)
            objects += parsed.get("items", [parsed])
            text = text[end:].lstrip()
        return objects
