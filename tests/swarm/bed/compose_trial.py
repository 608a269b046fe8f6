"""What downbeat says of a project, beside what the engine does with it."""

import json
import os
import subprocess
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .compose import Host, Project

# Most of a trial is waiting. More of them at once could use up the engine's 30 default subnets.
SIDE_BY_SIDE = 6
# A report leaves these out where they hold.
SILENT_CLAIMS = ("wait_succeeds", "stays_connected", "can_connect")


class Report:
    """The report of `downbeat check`, on the profiles that Compose is given."""

    def __init__(self, project: Project) -> None:
        command = [os.environ["DOWNBEAT"], "check", str(project.folder), "--as", "compose", "--format", "json"]
        done = subprocess.run(
            [*command, *project.selection], env={}, capture_output=True, text=True, timeout=60, check=False
        )
        assert done.returncode in (0, 1, 2) and done.stdout, f"exit {done.returncode}: {done.stderr}{project.files}"
        report = json.loads(done.stdout)
        # A file that the project includes is also checked as a project of its own.
        self.results = [result for result in report["results"] if result["subject"] == "compose"]
        self.errors = report["errors"]
        # An error about no file, such as a folder with no project in it, is no verdict.
        assert all(error.get("file") for error in self.errors), f"{self.errors}{project.files}"

    def verdict(self, claim: str) -> str:
        """Is `holds`, or the severity of the failure. A refusal of the files is an `error`."""
        if self.errors:
            return "error"
        results = [result for result in self.results if result["claim"] == claim]
        if not results and claim in SILENT_CLAIMS:
            return "holds"
        (result,) = results
        return str(result["severity"] if result["verdict"] == "fails" else result["verdict"])

    def findings(self, claim: str) -> object:
        return self.errors or [result.get("explanation") for result in self.results if result["claim"] == claim]


@dataclass(frozen=True)
class Sample:
    name: str
    files: Mapping[str, str]
    profiles: Sequence[str] = ()


@dataclass(frozen=True)
class Trial:
    sample: Sample
    report: Report
    # What went wrong on the engine, if anything did.
    complaint: str | None

    @property
    def verdict(self) -> str:
        return self.report.verdict("comes_up")

    @property
    def outcome(self) -> str:
        return "up" if self.complaint is None else "down"

    @property
    def agrees(self) -> bool:
        return self.verdict == "warning" or (self.verdict, self.outcome) in [("holds", "up"), ("error", "down")]

    def __str__(self) -> str:
        return "\n".join(
            [
                f"== {self.sample.name}, with the profiles {list(self.sample.profiles)}",
                *(f"{name}:\n{text.rstrip()}" for name, text in self.sample.files.items()),
                f"downbeat: {self.verdict} {self.report.findings('comes_up')}",
                f"engine: {self.complaint or 'up'}",
            ]
        )


def try_one(host: Host, sample: Sample) -> Trial:
    with host.project(sample.files, sample.profiles) as project:
        report = Report(project)
        # `up --wait` does all that `up` does before it waits, so one run holds both claims.
        waits = report.verdict("comes_up") == report.verdict("wait_succeeds") == "holds"
        complaint = project.up("--wait") if waits else project.up()
        if complaint and waits:
            complaint = f"with `--wait`: {complaint}"
        return Trial(sample, report, complaint or project.unsettled())


def try_all(host: Host, samples: Iterable[Sample]) -> list[Trial]:
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        return list(pool.map(lambda sample: try_one(host, sample), samples))


def tally(trials: Iterable[Trial]) -> Counter[str]:
    return Counter(f"{trial.verdict}/{trial.outcome}" for trial in trials)
