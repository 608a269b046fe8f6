"""A Docker engine behind a unix socket, and the images that the tests give it."""

import hashlib
import http.client
import io
import json
import re
import shutil
import socket
import subprocess
import tarfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")


def wait_for(what: str, probe: Callable[[], T | None], seconds: float = 45) -> T:
    """Returns the first true result of the probe."""
    deadline = time.monotonic() + seconds
    while not (result := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.1)
    return result


def run(*command: str | Path, stdin: bytes = b"") -> str:
    done = subprocess.run(command, input=stdin, capture_output=True, timeout=120, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"`{' '.join(map(str, command))}` failed: {(done.stdout + done.stderr).decode()}")
    return done.stdout.decode().strip()


class Connection(http.client.HTTPConnection):
    def __init__(self, path: Path, timeout: float | None = 30) -> None:
        super().__init__("localhost", timeout=timeout)
        self.path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(self.timeout)
        self.sock.connect(str(self.path))


class Engine:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.host = f"unix://{path}"

    def docker(self, *arguments: str | Path, stdin: bytes = b"") -> str:
        return run("docker", "--host", self.host, *arguments, stdin=stdin)

    def request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        connection = Connection(self.path)
        try:
            connection.request(method, path, body, {"Content-Type": "application/json"})
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def get(self, path: str) -> Any:
        status, body = self.request("GET", path)
        if status != 200:
            raise RuntimeError(f"GET {path} gave {status}: {body.decode()}")
        return json.loads(body)

    def is_up(self) -> bool:
        try:
            return self.request("GET", "/_ping")[0] == 200
        except OSError:
            return False

    def load(self, archive: bytes) -> None:
        self.docker("load", stdin=archive)


def tar(files: Mapping[str, bytes], links: Mapping[str, str] | None = None, folders: Sequence[str] = ()) -> bytes:
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name in folders:
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777
            archive.addfile(entry)
        for name, target in (links or {}).items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
        for name, content in files.items():
            entry = tarfile.TarInfo(name)
            entry.size, entry.mode = len(content), 0o755
            archive.addfile(entry, io.BytesIO(content))
    return buffer.getvalue()


def image(name: str, program: str | Path, *arguments: str) -> bytes:
    """An archive for `docker load`, of an image that holds only an installed program and its libraries."""
    found = shutil.which(program)
    if found is None:
        raise RuntimeError(f"`{program}` is not installed")
    linked = subprocess.run(["ldd", found], capture_output=True, text=True, check=False).stdout
    files = {path.lstrip("/"): Path(path).read_bytes() for path in re.findall(r"(/\S+) \(0x", linked)}
    layer = tar({**files, "program": Path(found).read_bytes()}, folders=["tmp"])
    config = {
        "os": "linux",
        "config": {"Entrypoint": ["/program", *arguments], "StopSignal": "SIGKILL"},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
    }
    manifest = [{"Config": "config.json", "RepoTags": [name], "Layers": ["layer.tar"]}]
    documents = {"config.json": config, "manifest.json": manifest}
    return tar({"layer.tar": layer} | {file: json.dumps(value).encode() for file, value in documents.items()})
