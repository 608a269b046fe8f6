"""What the action and the release both know of wheels. These scripts need only Python 3.8 and its standard library."""

from __future__ import annotations

import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CHECKSUMS = "SHA256SUMS"
# Each target of a release, with the platform tag of its wheel.
TARGETS = {
    "x86_64-unknown-linux-gnu": r"manylinux.*_x86_64",
    "aarch64-unknown-linux-gnu": r"manylinux.*_aarch64",
    "x86_64-unknown-linux-musl": r"musllinux.*_x86_64",
    "aarch64-unknown-linux-musl": r"musllinux.*_aarch64",
    "x86_64-apple-darwin": r"macosx.*_x86_64",
    "aarch64-apple-darwin": r"macosx.*_arm64",
    "x86_64-pc-windows-msvc": r"win_amd64",
}


class Refusal(Exception):
    """Something that the user can mend, and that needs no traceback."""


def version() -> str:
    manifest = (ROOT / "Cargo.toml").read_text(encoding="utf-8")
    return str(re.findall(r'^version = "(.+)"$', manifest.partition("[workspace.package]")[2], re.MULTILINE)[0])


def target_of(name: str) -> str | None:
    """Returns None for any file but one of our wheels."""
    for target, tag in TARGETS.items():
        if re.fullmatch(rf"downbeat-[^-]+-py3-none-{tag}\.whl", name):
            return target
    return None


def program_in(wheel: zipfile.ZipFile) -> tuple[str, bytes]:
    """Returns the program's file name and its bytes."""
    for name in wheel.namelist():
        found = re.fullmatch(r"[^/]+\.data/scripts/(downbeat(\.exe)?)", name)
        if found:
            return found[1], wheel.read(name)
    raise Refusal("the wheel holds no program")
