"""The order of work, as pure functions of a plan."""

import math
from collections import Counter
from graphlib import CycleError, TopologicalSorter

from improve.errors import suggest
from improve.tasks.schema import Plan, PlannedTask


def flaw(plan: Plan) -> tuple[str, str] | None:
    """A task that makes an order impossible, and how."""
    for name, times in Counter(task.id for task in plan.tasks).items():
        if times > 1:
            titles = " and ".join(f"'{task.title}'" for task in plan.tasks if task.id == name)
            return name, f"{times} tasks have the id {name}: {titles}. Give each its own."
    known = plan.by_id
    for task in plan.tasks:
        for name in task.dependencies:
            if name not in known:
                return (
                    task.id,
                    f"{task.id} depends on {name}, and there is no such task. {suggest(name, known)}",
                )
    try:
        _dependencies_first(plan)
    except CycleError as error:
        circle = error.args[1][::-1]
        return circle[
            0
        ], f"the dependencies form a cycle: {' → '.join(circle)}. Remove one of them."
    return None


def _dependencies_first(plan: Plan) -> list[str]:
    return list(
        TopologicalSorter({task.id: task.dependencies for task in plan.tasks}).static_order()
    )


def ready(plan: Plan) -> list[PlannedTask]:
    """The most urgent first. Those with no priority come last, and ties go by the order in the file."""
    done = {task.id for task in plan.tasks if task.status == "done"}
    found = [
        task
        for task in plan.tasks
        if task.status == "pending" and done.issuperset(task.dependencies)
    ]
    return sorted(found, key=lambda task: math.inf if task.priority is None else task.priority)


def obstacles(plan: Plan, failed: set[str]) -> dict[str, str]:
    """For each task that waits on a failed one, directly or not: that one."""
    tasks, found = plan.by_id, {name: name for name in failed}
    for name in _dependencies_first(plan):
        causes = [found[other] for other in tasks[name].dependencies if other in found]
        if causes and name not in found and tasks[name].status != "done":
            found[name] = causes[0]
    return {name: cause for name, cause in found.items() if name not in failed}
