"""What a run says at its start about the money that its workers may spend."""

from collections.abc import Sequence

from improve.recipe.backends import names_of
from improve.recipe.worker import WorkerSpec
from improve.workers.base import Worker


def spending_notes(
    specs: Sequence[WorkerSpec], workers: Sequence[Worker], max_cost: float | None
) -> list[str]:
    """Say who `auto` is, and where the cap is in doubt. No note promises what another denies."""
    notes = []
    for spec, worker in zip(specs, workers, strict=False):
        if spec.use == "auto" and worker.name != "auto":
            notes.append(_who_auto_is(worker, max_cost))
        if max_cost and not worker.reports_cost:
            notes.append(_doubt(worker.name, f"max_cost (${max_cost:.2f})"))
    return list(dict.fromkeys(notes))


def _who_auto_is(worker: Worker, max_cost: float | None) -> str:
    if not max_cost:
        advice = "; --max-cost sets one" if worker.reports_cost else ""
        return f"auto is {worker.name}, which may spend without a cap{advice}."
    if worker.reports_cost:
        return f"auto is {worker.name}, which may spend up to ${max_cost:.2f}."
    return f"auto is {worker.name}."


def _doubt(name: str, cap: str) -> str:
    advice = "Name a listed model with --model, or give the worker `prices`"
    if name in names_of("agent"):  # it names its model, or its own figure, only after a call
        return (
            f"The price of {name}'s model is not known in advance, "
            f"and {cap} holds only if a call shows it. {advice}, to be sure."
        )
    note = f"The {name} worker's cost is not known, so {cap} cannot be held."
    return f"{note} {advice}." if name in names_of("api") else note
