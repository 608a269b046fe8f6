"""A metrics API for the real autoscaler, which it reaches through an APIService on the loopback address."""

from __future__ import annotations

import contextlib
import http.server
import json
import ssl
import threading
from collections.abc import Callable

from .plane import HOST, Json, Plane, wait_until

VERSION = "metrics.k8s.io/v1beta1"
METRICS = f"/apis/{VERSION}"


def serve(plane: Plane, cleanup: contextlib.ExitStack, measure: Callable[[str], list[Json]]) -> None:
    """`measure` gives the metrics of the pods that a query selects."""

    def answer(url: str) -> Json:
        path, _, query = url.partition("?")
        if path == METRICS:
            pods = {"name": "pods", "singularName": "", "namespaced": True, "kind": "PodMetrics", "verbs": ["list"]}
            return {"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": VERSION, "resources": [pods]}
        if not path.startswith(f"{METRICS}/namespaces/"):
            return {}
        return {"apiVersion": VERSION, "kind": "PodMetricsList", "metadata": {}, "items": measure(query)}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            body = answer(self.path)
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    server = cleanup.enter_context(http.server.HTTPServer((HOST, 0), Handler))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(plane.directory / "cert.pem", plane.directory / "key.pem")
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    cleanup.callback(server.shutdown)
    wait_until(lambda: plane.answers("/api/v1/namespaces/kube-system"), "the system namespace")
    service = {"metadata": {"name": "metrics"}, "spec": {"type": "ExternalName", "externalName": HOST}}
    plane.call("POST", "/api/v1/namespaces/kube-system/services", service)
    spec = {
        "group": "metrics.k8s.io",
        "version": "v1beta1",
        "service": {"namespace": "kube-system", "name": "metrics", "port": server.server_port},
        "insecureSkipTLSVerify": True,
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
    }
    api_service = {"metadata": {"name": "v1beta1.metrics.k8s.io"}, "spec": spec}
    plane.call("POST", "/apis/apiregistration.k8s.io/v1/apiservices", api_service)
    wait_until(lambda: plane.answers(METRICS), "the metrics API")
