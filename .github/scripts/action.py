"""The step of action.yml: installs downbeat from a wheel, puts it on the job's PATH, and runs it."""

from __future__ import annotations

import hashlib
import io
import json
import os
import platform
import shlex
import subprocess
import sys
import tempfile
import time
import zipfile
from http.client import HTTPException
from pathlib import Path
from typing import Iterable
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from wheels import CHECKSUMS, Refusal, program_in, target_of, version


def usable_targets() -> list[str]:
    """Returns the targets whose programs run here, the best first."""
    machine = platform.machine().lower()
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(machine, machine)
    if sys.platform == "win32":
        # Windows on Arm emulates this one.
        return ["x86_64-pc-windows-msvc"]
    if sys.platform == "darwin":
        return [f"{machine}-apple-darwin"]
    # The program for musl is static, so it runs on any Linux.
    libraries = ["gnu", "musl"] if platform.libc_ver()[0] == "glibc" else ["musl"]
    return [f"{machine}-unknown-linux-{library}" for library in libraries]


def choose(names: Iterable[str], place: str) -> str:
    names = sorted(names)
    for target in usable_targets():
        fitting = [name for name in names if target_of(name) == target]
        if len(fitting) > 1:
            raise Refusal(f"{place} has several wheels for {target}: {', '.join(fitting)}")
        if fitting:
            return fitting[0]
    raise Refusal(f"{place} has no wheel of downbeat for {usable_targets()[0]}")


def download(url: str, kind: str, token: str, retries: int = 2) -> bytes:
    request = Request(url, headers={"Accept": kind})
    if token:
        # GitHub redirects a download to its storage, which must not get the token.
        request.add_unredirected_header("Authorization", f"Bearer {token}")
    try:
        with urlopen(request, timeout=60) as response:
            return bytes(response.read())
    except (OSError, HTTPException) as error:
        if not retries or (isinstance(error, HTTPError) and error.code < 500):
            hint = "if the repository is private, give a `token` that can read it"
            raise Refusal(f"cannot get {url}: {error}; {hint}") from error
    time.sleep(2)
    return download(url, kind, token, retries - 1)


def released_wheel(repository: str, token: str) -> bytes:
    if not repository:
        raise Refusal("an action that is used by its path has no release; name a folder in `wheels`")
    # The action's ref may be a commit or a branch, so its own files tell the tag.
    tag = f"v{version()}"
    url = f"{os.environ['GITHUB_API_URL']}/repos/{repository}/releases/tags/{tag}"
    release = json.loads(download(url, "application/vnd.github+json", token))
    assets = {asset["name"]: asset["url"] for asset in release["assets"]}
    name = choose(assets, f"the release {tag}")
    if CHECKSUMS not in assets:
        raise Refusal(f"the release {tag} has no {CHECKSUMS}")
    wheel, checksums = (download(assets[each], "application/octet-stream", token) for each in (name, CHECKSUMS))
    if f"{hashlib.sha256(wheel).hexdigest()}  {name}" not in checksums.decode().splitlines():
        raise Refusal(f"{name} does not match its checksum")
    return wheel


def install(wheel: bytes) -> Path:
    """Unpacks only the program, since a virtual environment on the PATH would hide the job's own Python."""
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        name, contents = program_in(archive)
    program = Path(tempfile.mkdtemp(prefix="downbeat-", dir=os.environ["RUNNER_TEMP"]), name)
    program.write_bytes(contents)
    for path in (program.parent, program):
        path.chmod(0o755)
    with open(os.environ["GITHUB_PATH"], "a", encoding="utf-8") as paths:
        print(program.parent, file=paths)
    return program


def main() -> int:
    # The program starts others, such as Helm, and none of them needs the token.
    token = os.environ.pop("INPUT_TOKEN")
    try:
        arguments = shlex.split(os.environ["INPUT_ARGS"])
    except ValueError as error:
        raise Refusal(f"cannot read `args`: {error}") from error
    folder = os.environ["INPUT_WHEELS"]
    if folder:
        wheel = Path(folder, choose(os.listdir(folder), f"the folder `{folder}`")).read_bytes()
    else:
        wheel = released_wheel(os.environ["ACTION_REPOSITORY"], token)
    return subprocess.run([str(install(wheel)), *(arguments or ["--version"])], check=False).returncode


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (Refusal, OSError, zipfile.BadZipFile) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
