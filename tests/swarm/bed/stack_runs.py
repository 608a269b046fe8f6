"""Real runs of a stack's services, recorded as states of `std:swarm`."""

import json
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from .engine import wait_for
from .stack import NAME, Revision, Service, Stack, State
from .swarm import Swarm

STATUSES = {
    None: "Deployed",
    "updating": "Updating",
    "paused": "Paused",
    "completed": "Completed",
    "rollback_started": "RollingBack",
    "rollback_completed": "RolledBack",
    # The module has no such status, so a log with this one is refused.
    "rollback_paused": "RollbackPaused",
}
PENDING = ("new", "pending")
STARTING = ("assigned", "accepted", "preparing", "ready", "starting")
PLACED = (*STARTING, "running")
# A run that goes no further has to stay as it is for this many seconds, which is more than any delay in a stack.
QUIET = 4
PATIENCE = 120


def revision_of(template: Any) -> Revision:
    return Revision(template["ContainerSpec"]["Env"][0].removeprefix("REVISION="))


class Task:
    def __init__(self, task: Any) -> None:
        self.id: str = task["ID"]
        self.index: int = task["Version"]["Index"]
        self.node: str | None = task.get("NodeID")
        self.slot: int | str = task.get("Slot") or task["NodeID"]
        self.revision = revision_of(task["Spec"])
        self.state: str = task["Status"]["State"]
        self.is_wanted: bool = task["DesiredState"] in ("ready", "running")
        # The scheduler says why it has found no node.
        self.obstacle: str | None = task["Status"].get("Err") if self.state == "pending" else None


class Run:
    """What one service has been seen to do."""

    def __init__(self, service: Service) -> None:
        self.service = service
        self.states: list[State] = []
        self.tasks: list[Task] = []
        # These have been told to shut down, and still hold their places.
        self.leaving: list[Task] = []
        self.slots: set[int | str] = set()
        # For each slot, the task that the updater has made for it. Later ones are the restart supervisor's.
        self.successors: dict[int | str, str] = {}
        self.version = 0
        self.changed_at = time.monotonic()
        self.came_up = False

    def observe(self, service: Any, tasks: list[Task], lost_node: str | None) -> None:
        self.version = service["Version"]["Index"]
        self.tasks = [task for task in tasks if task.is_wanted]
        self.leaving = [
            task for task in tasks if not task.is_wanted and task.state in PLACED and task.node != lost_node
        ]
        self.slots |= {task.slot for task in tasks}
        for task in sorted(tasks, key=lambda task: task.index):
            if task.revision != Revision.FIRST:
                self.successors.setdefault(task.slot, task.id)
        status = STATUSES[service.get("UpdateStatus", {}).get("State")]
        # If the updater has spare tasks to remove after a rollback, it then reports that an update is complete.
        if status == "Completed" and revision_of(service["Spec"]["TaskTemplate"]) == Revision.FIRST:
            status = "RolledBack"
        if lost_node and any(task.node == lost_node and not task.is_wanted for task in tasks):
            # The module disturbs only a service that is up.
            if not self.came_up:
                return
            status = "NodeLost"
        state = self._state(status)
        if self.states[-1:] != [state]:
            self.states.append(state)
            self.changed_at = time.monotonic()
        if self.leaving:
            self.changed_at = time.monotonic()
        self.came_up |= self.is_up

    def _state(self, status: str) -> State:
        is_updated = status not in ("Deployed", "NodeLost")
        state: State = {
            "status": status,
            "is_broken": is_updated and self.service.update_to.is_broken,
            "old": self._running(Revision.FIRST),
            "new": self._running(Revision.SOUND),
        }
        # In a rollback, nothing tells the updater's tasks from those of the restart supervisor.
        if status in ("RollingBack", "RolledBack"):
            return state
        latest = [task for task in self.tasks if not is_updated or task.id in self.successors.values()]
        state["starting"] = sum(task.state in STARTING for task in latest)
        # A global task without a place is either `pending` or `pinned`.
        if not self.service.is_global:
            state["pending"] = sum(task.state in PENDING for task in latest)
        if is_updated:
            state["waiting"] = len(self.slots) - len(self.successors)
        return state

    def _running(self, revision: Revision) -> int:
        return len({task.slot for task in self.tasks if task.revision == revision and task.state == "running"})

    @property
    def status(self) -> str:
        return str(self.states[-1]["status"])

    @property
    def serving(self) -> int:
        """How many tasks of the first revision run. In a rollback, one slot may have two of them."""
        return sum(task.revision == Revision.FIRST and task.state == "running" for task in self.tasks)

    @property
    def is_up(self) -> bool:
        """Whether the first revision runs in every slot."""
        return bool(self.slots) and self._running(Revision.FIRST) == len(self.slots)

    @property
    def obstacles(self) -> list[str]:
        return [task.obstacle for task in self.tasks if task.obstacle]

    @property
    def is_still(self) -> bool:
        """Whether nothing has changed for a while, and nothing is on its way but the restarts of broken tasks."""
        is_moving = any(
            task.state != "running" and not task.obstacle
            for task in self.tasks
            if not task.revision.is_broken or task.id in self.successors.values()
        )
        return not is_moving and time.monotonic() > self.changed_at + QUIET

    @property
    def is_stuck(self) -> bool:
        return self.is_still and bool(self.obstacles)

    def outcomes(self) -> dict[str, bool]:
        """For each claim that this run has put to the test, whether it was kept."""
        outcomes = {"comes_up": self.came_up}
        if self.status == "NodeLost":
            outcomes["survives_node_loss"] = self.serving > 0 if self.service.is_global else self.is_up
        elif self.status != "Deployed" and self.service.update_to.is_broken:
            outcomes["rollback_recovers"] = self.serving >= len(self.slots)
        elif self.status != "Deployed":
            outcomes["update_ends"] = self.status == "Completed"
            outcomes["serves_in_update"] = all(
                state["old"] or state["new"] for state in self.states if state["status"] == "Updating"
            )
        return outcomes

    def __repr__(self) -> str:
        tasks = [vars(task) for task in self.tasks + self.leaving]
        return "\n".join(map(str, [self.service, *self.states, *tasks]))


class Trial:
    """Deploys services as one stack, and records each while it is disturbed."""

    def __init__(self, swarm: Swarm, folder: Path, services: Mapping[str, Service]) -> None:
        # The tasks of an earlier stack hold their ports and reservations until they are gone.
        wait_for("earlier tasks to go", lambda: not swarm.manager.get("/tasks"))
        self.swarm, self.folder = swarm, folder
        self.stack = Stack.of(swarm, folder, services)
        self.runs = {name: Run(service) for name, service in services.items()}
        self.lost_node: str | None = None

    def deploy(self, *names: str) -> None:
        """Deploys the services that are named, or else all. Those of an earlier call stay as they are."""
        services = {name: self.runs[name].service for name in names or self.runs if not self.runs[name].states}
        part = Stack.of(self.swarm, self.folder / "deployed", services)
        self._record(part.deploy, lambda name, run: name not in services or run.is_up or run.is_stuck)

    def update(self) -> None:
        """Updates the services that are up, and rolls a broken one back by hand if the swarm does not."""
        services = {name: run.service for name, run in self.runs.items() if run.came_up}
        update = Stack.of(self.swarm, self.folder / "update", services, is_update=True)
        self._record(update.deploy, self._attend_update)

    def _attend_update(self, name: str, run: Run) -> bool:
        if not run.came_up:
            return True
        if not run.service.update_to.is_broken:
            return run.status == "Completed" or run.is_stuck
        if run.status in ("RollingBack", "RolledBack"):
            return (run.status == "RolledBack" and run.is_up) or run.is_still
        if run.status != "Deployed" and run.is_still:
            self._roll_back(name, run.version)
        return False

    def _roll_back(self, name: str, version: int) -> None:
        # The version makes this fail if the swarm has begun a rollback of its own since.
        spec = json.dumps(self.swarm.service(f"{NAME}_{name}")["Spec"]).encode()
        self.swarm.manager.request("POST", f"/services/{NAME}_{name}/update?version={version}&rollback=previous", spec)

    def lose(self, node: str) -> None:
        self.lost_node = self.swarm.manager.get(f"/nodes/{node}")["ID"]

        def is_over(_: str, run: Run) -> bool:
            is_on_node = any(task.node == self.lost_node and task.state == "running" for task in run.tasks)
            return not run.came_up or (not is_on_node and (run.is_up or run.is_still))

        with ExitStack() as frozen:
            self._record(lambda: frozen.enter_context(self.swarm.frozen(node)), is_over)

    def _record(self, disturb: Callable[[], object], is_over: Callable[[str, Run], bool]) -> None:
        deadline = time.monotonic() + PATIENCE
        with ThreadPoolExecutor(1) as pool:
            disturbance = pool.submit(disturb)
            while not disturbance.done():
                self._sample()
            disturbance.result()
        for run in self.runs.values():
            run.changed_at = time.monotonic()
        while True:
            self._sample()
            unfinished = {name: run for name, run in self.runs.items() if not is_over(name, run)}
            if not unfinished:
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"waited {PATIENCE} s for {unfinished}")

    def _sample(self) -> None:
        time.sleep(0.1)
        before, tasks, after = map(self.swarm.manager.get, ("/services", "/tasks", "/services"))
        versions = {service["ID"]: service["Version"] for service in before}
        # A service's status fits its tasks only if it is the same before and after they are read.
        for service in after:
            own = [Task(task) for task in tasks if task["ServiceID"] == service["ID"]]
            if own and versions.get(service["ID"]) == service["Version"]:
                self.runs[service["Spec"]["Name"].removeprefix(f"{NAME}_")].observe(service, own, self.lost_node)
