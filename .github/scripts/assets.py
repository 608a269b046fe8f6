"""assets.py TAG FOLDER adds an archive of each wheel's program to the folder, and the checksums of both."""

from __future__ import annotations

import hashlib
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from wheels import CHECKSUMS, ROOT, Refusal, program_in, target_of, version

DOCUMENTS = ("README.md", "CHANGELOG.md", "LICENSE-APACHE", "LICENSE-MIT")


def add_archive(wheel: Path) -> Path:
    target = target_of(wheel.name)
    if not target:
        raise Refusal(f"{wheel.name} is for none of our targets")
    with zipfile.ZipFile(wheel) as archive:
        name, contents = program_in(archive)
    with tempfile.TemporaryDirectory() as staging:
        folder = Path(staging, f"downbeat-{version()}-{target}")
        folder.mkdir()
        (folder / name).write_bytes(contents)
        (folder / name).chmod(0o755)
        for document in DOCUMENTS:
            shutil.copy(ROOT / document, folder)
        kind = "zip" if "windows" in target else "gztar"
        return Path(shutil.make_archive(str(wheel.parent / folder.name), kind, staging, folder.name))


def main(tag: str, folder: Path) -> None:
    # The action finds its release by the version in Cargo.toml.
    if tag != f"v{version()}":
        raise Refusal(f"the tag is {tag}, but Cargo.toml has the version {version()}")
    wheels = sorted(folder.resolve().glob("*.whl"))
    if not wheels:
        raise Refusal(f"{folder} has no wheels")
    assets = wheels + [add_archive(wheel) for wheel in wheels]
    lines = [f"{hashlib.sha256(asset.read_bytes()).hexdigest()}  {asset.name}\n" for asset in assets]
    (folder / CHECKSUMS).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    try:
        main(sys.argv[1], Path(sys.argv[2]))
    except Refusal as error:
        sys.exit(f"error: {error}")
