"""The order of work, as pure functions of a plan."""

import math
from collections import Counter
from graphlib import CycleError, TopologicalSorter

from improve.errors import suggest
from improve.tasks.schema import Plan, PlannedTask


def flaw(plan: Plan) -> tuple[str, str] | None:
    """Find a task that makes an order impossible. Returns its id, and what is wrong."""
    for name, times in Counter(task.id for task in plan.tasks).items():
        if times > 1:
            titles = " and ".join(f"'{task.title}'" for task in plan.tasks if task.id == name)
            return name, f"{times} tasks have the id {name}: {titles}. Give each its own."
    known = plan.by_id
    for task in plan.tasks:
        for name in task.dependencies:
            if name not in known:
                problem = f"{task.id} depends on {name}, and there is no such task."
                return task.id, f"{problem} {suggest(name, known)}"
    try:
        _dependencies_first(plan)
    except CycleError as error:
        cycle = list(reversed(error.args[1]))
        return cycle[0], f"the dependencies form a cycle: {' → '.join(cycle)}. Remove one of them."
    return None


def _dependencies_first(plan: Plan) -> list[str]:
    graph = {task.id: task.dependencies for task in plan.tasks}
    return list(TopologicalSorter(graph).static_order())


def ready(plan: Plan) -> list[PlannedTask]:
    """List the tasks that can start, the most urgent first.

    Those with no priority come last, and ties go by the order in the file.
    """
    done = {task.id for task in plan.with_status("done")}
    found = [task for task in plan.with_status("pending") if done.issuperset(task.dependencies)]
    return sorted(found, key=lambda task: math.inf if task.priority is None else task.priority)


def obstacles(plan: Plan, failed: set[str]) -> dict[str, str]:
    """Map each task that waits on a failed one, directly or not, to that one."""
    tasks = plan.by_id
    found = {name: name for name in failed}
    for name in _dependencies_first(plan):
        causes = [found[other] for other in tasks[name].dependencies if other in found]
        if causes and name not in found and tasks[name].status != "done":
            found[name] = causes[0]
    return {name: cause for name, cause in found.items() if name not in failed}
