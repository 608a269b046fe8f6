"""Tries each way to install the wheel that install.sh has built."""

import json
import os
import re
import shutil
import subprocess
import sys
import threading
import zipfile
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent
INSTALLED = ROOT / "target/installed/bin"
[WHEEL] = (ROOT / "target/wheels").glob("*.whl")
VERSION = WHEEL.name.split("-")[1]
TOKEN = "a-token-of-this-test"


@pytest.fixture(autouse=True)
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    """Starts the test in a project with one good spec, as a user with a fresh home."""
    for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_"))]:
        monkeypatch.delenv(name)
    for folder in ("home", "bin", "a project"):
        (tmp_path / folder).mkdir()
    (tmp_path / "bin/python3").symlink_to(Path(sys.executable).resolve())
    # Only the system's own folders stay, so that neither rustup's programs nor another downbeat can help.
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.defpath}")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path / "a project")
    run(INSTALLED / "downbeat", "init")


def run(*command: str | Path, status: int = 0, **variables: str) -> str:
    """Returns all that the command has printed."""
    done = subprocess.run(
        command, env=os.environ | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=120
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def edit_spec(old: str, new: str) -> None:
    spec = Path("service.orch")
    assert old in spec.read_text()
    spec.write_text(spec.read_text().replace(old, new))


def test_uvx_runs_the_wheel() -> None:
    assert "as expected" in run(TOOLS / "uvx", "--offline", "--from", WHEEL, "downbeat", "check")


def test_pipx_installs_the_wheel() -> None:
    run(TOOLS / "pipx", "install", WHEEL, PATH=f"{os.environ['PATH']}:{TOOLS}", UV_OFFLINE="1")
    assert "as expected" in run(Path.home() / ".local/bin/downbeat", "check")


def make_assets(folder: Path, tag: str = f"v{VERSION}", status: int = 0) -> str:
    return run("python3", ROOT / ".github/scripts/assets.py", tag, folder, status=status)


@pytest.fixture
def assets(tmp_path: Path) -> Path:
    """The files of a release, with a stand-in for the wheel of another system."""
    folder = tmp_path / "dist"
    folder.mkdir()
    shutil.copy(WHEEL, folder)
    with zipfile.ZipFile(folder / f"downbeat-{VERSION}-py3-none-win_amd64.whl", "w") as wheel:
        wheel.writestr(f"downbeat-{VERSION}.data/scripts/downbeat.exe", "a stand-in")
    make_assets(folder)
    return folder


def test_a_release_has_archives_and_checksums(assets: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(assets)
    assert run("sha256sum", "--check", "SHA256SUMS").count(": OK") == 4
    windows = f"downbeat-{VERSION}-x86_64-pc-windows-msvc"
    with zipfile.ZipFile(f"{windows}.zip") as zipped:
        assert f"{windows}/downbeat.exe" in zipped.namelist()
    [archive] = assets.glob("*-unknown-linux-gnu.tar.gz")
    run("tar", "-xzf", archive, "--strip-components", "1")
    assert run("./downbeat", "--version") == f"downbeat {VERSION}\n"
    assert "Cargo.toml has the version" in make_assets(assets, "v99.0.0", status=1)


@pytest.fixture
def github(assets: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[None]:
    """Serves the release as GitHub does that of a private repository, which redirects each download."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            place, _, name = self.path.rpartition("/")
            authorization = self.headers["Authorization"]
            if place == "/storage" and not authorization:
                self.answer(200, (assets / name).read_bytes())
            elif authorization != f"Bearer {TOKEN}":
                self.answer(404)
            elif self.path == f"/repos/owner/downbeat/releases/tags/v{VERSION}":
                listed = [{"name": path.name, "url": f"{url}/assets/{path.name}"} for path in assets.iterdir()]
                self.answer(200, json.dumps({"assets": listed}).encode())
            elif place == "/assets" and self.headers["Accept"] == "application/octet-stream":
                self.answer(302, Location=f"{url}/storage/{name}")
            else:
                self.answer(404)

        def answer(self, status: int, body: bytes = b"", **headers: str) -> None:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("GITHUB_API_URL", url)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield
        server.shutdown()


def act(status: int = 0, repository: str = "owner/downbeat", **inputs: str) -> str:
    """Runs the step of action.yml as a runner on Linux would."""
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    [step] = action["runs"]["steps"]
    assert "${{" not in step["run"]
    context = {
        "github.token": TOKEN,
        "github.action_repository": repository,
        "runner.os == 'Windows' && 'python' || 'python3'": "python3",
    }

    def evaluate(text: str) -> str:
        return re.sub(r"\$\{\{ (.*?) \}\}", lambda found: context[found[1]], text)

    for name, declared in action["inputs"].items():
        context[f"inputs.{name}"] = inputs.get(name, evaluate(declared["default"]))
    variables = {name: evaluate(value) for name, value in step["env"].items()}
    home = Path.home()
    variables |= {"GITHUB_ACTION_PATH": str(ROOT), "GITHUB_PATH": str(home / "path"), "RUNNER_TEMP": str(home)}
    return run("bash", "-eo", "pipefail", "-c", step["run"], status=status, **variables)


def test_the_action_checks_by_default() -> None:
    assert "as expected" in act(wheels=str(WHEEL.parent))
    edit_spec("REPAIRS = true", "REPAIRS = false")
    assert "FAIL" in act(wheels=str(WHEEL.parent), status=1)


def test_the_action_only_installs_without_arguments() -> None:
    assert act(wheels=str(WHEEL.parent), args="") == f"downbeat {VERSION}\n"
    [folder] = (Path.home() / "path").read_text().splitlines()
    assert os.listdir(folder) == ["downbeat"]
    assert "as expected" in run("downbeat", "check", PATH=folder)


def test_the_actions_arguments_stay_text() -> None:
    name = "$(echo a) $HOME; b.orch"
    Path("service.orch").rename(name)
    assert name in act(wheels=str(WHEEL.parent), args=f'check\n"{name}"')


def test_the_action_says_what_is_wrong() -> None:
    assert "cannot read `args`" in act(wheels=str(WHEEL.parent), args="check 'open", status=2)
    assert "has no wheel" in act(wheels=".", status=2)
    assert "missing" in act(wheels="missing", status=2)
    assert "name a folder in `wheels`" in act(repository="", status=2)


@pytest.mark.usefixtures("github")
def test_the_action_installs_its_release(assets: Path) -> None:
    assert "as expected" in act()
    assert "give a `token`" in act(token="", status=2)
    (assets / WHEEL.name).write_bytes(WHEEL.read_bytes()[:-1])
    assert "does not match its checksum" in act(status=2)


def commit_all(folder: Path) -> str:
    git = ("git", "-C", str(folder), "-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    run(*git, "init", "--quiet")
    run(*git, "add", ".")
    run(*git, "commit", "--quiet", "--message", "Begin")
    return run(*git, "rev-parse", "HEAD").strip()


def documented_config(repo: str) -> str:
    blocks = re.findall(r"```yaml\n(repos:.*?)```", (ROOT / "docs/install.md").read_text(), re.DOTALL)
    [config] = [block for block in blocks if f"repo: {repo}\n" in block]
    return str(config)


def pre_commit(*hooks: str, status: int = 0) -> str:
    run("git", "add", ".")
    return run(TOOLS / "pre-commit", "run", *hooks, status=status)


def test_the_hooks_run_the_installed_program(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    hooks = tmp_path / "hooks"
    hooks.mkdir()
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    config = yaml.safe_load(documented_config("https://github.com/OWNER/downbeat"))
    config["repos"][0] |= {"repo": str(hooks), "rev": commit_all(hooks)}
    Path(".pre-commit-config.yaml").write_text(yaml.safe_dump(config))
    commit_all(Path.cwd())
    monkeypatch.setenv("PATH", str(INSTALLED), prepend=":")

    edit_spec("PODS = 3", "PODS   =   2")
    assert "files were modified" in pre_commit("downbeat-fmt", status=1)
    assert pre_commit().count("Passed") == 2
    edit_spec("REPAIRS = true", "REPAIRS = false")
    assert "FAIL" in pre_commit(status=1)

    # The broken spec is committed, so that the hook fails exactly if another file sets it off.
    commit_all(Path.cwd())
    for name, status in [("notes.md", 0), ("downbeat.toml", 1), (".env", 1), ("values.yaml", 1)]:
        Path(name).write_text("\n")
        assert ("FAIL" if status else "Skipped") in pre_commit("downbeat", status=status)
        run("git", "rm", "--force", name)


def test_a_local_hook_installs_the_wheel() -> None:
    Path(".pre-commit-config.yaml").write_text(re.sub(r"https://\S+\.whl", WHEEL.as_uri(), documented_config("local")))
    run("git", "init", "--quiet")
    assert "Passed" in pre_commit()
    edit_spec("REPAIRS = true", "REPAIRS = false")
    assert "FAIL" in pre_commit(status=1)
