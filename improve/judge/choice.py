"""Chooses who judges.

Reading a diff is easier than writing it, so the default is the small model of the worker's vendor.
"""

import re
from collections.abc import Mapping

from improve.errors import ImproveError
from improve.recipe.backends import BACKENDS, INSTALL_CLAUDE
from improve.recipe.schema import Recipe
from improve.recipe.worker import WorkerSpec
from improve.record.events import Calling
from improve.workers import worker_for
from improve.workers.auto import NoAgent, first_available
from improve.workers.base import Worker

# Any other model stays: it is small already, or it is on a server that may have no other.
_LARGE_MODEL = re.compile(
    r"(claude-)?(opus|sonnet|fable)\b.*"
    r"|(?!.*(mini\b|nano|luna|oss))(gpt-|o)\d.*"
    r"|gemini-.*-pro\b.*"
)


def judges_of(recipe: Recipe) -> list[WorkerSpec]:
    """The recipe's judges, in the order that they are tried. By default, its workers."""
    if recipe.judge:
        return recipe.judge
    with_a_model = [spec for spec in recipe.worker if spec.use and not spec.is_fixer]
    return [_as_judge(spec) for spec in with_a_model or [WorkerSpec(use="auto")]]


def judge_for(spec: WorkerSpec, env: Mapping[str, str]) -> Worker:
    """Build a judge. One that names no model gets its back end's small one."""
    spec = _resolved(spec, env)
    model = spec.model or _small_model(spec)
    return worker_for(spec.model_copy(update={"model": model}), env)


def default_model(spec: WorkerSpec, env: Mapping[str, str]) -> str | None:
    """The model that we choose for this judge. None if the user has, or if we know of none."""
    return None if spec.model else _small_model(_resolved(spec, env))


def fallback_for(spec: WorkerSpec, recipe: Recipe, env: Mapping[str, str]) -> WorkerSpec | None:
    """The judge to use if its default model is refused: the same, with the worker's model.

    Where no worker has the judge's back end, the model is the one that such a worker would get.
    """
    default = default_model(spec, env)
    if default is None:
        return None
    judge = _resolved(spec, env)
    for worker in recipe.worker:
        if (_resolved(worker, env).use, worker.base_url) == (judge.use, judge.base_url):
            if worker.model == default:
                return None
            return judge.model_copy(update={"model": worker.model, "prices": worker.prices})
    return judge


def judge_of_call(call: Calling, recipe: Recipe, env: Mapping[str, str]) -> Worker:
    """Build the judge of a recorded call again."""
    spec = judges_of(recipe)[call.worker_index]
    if spec.use == "auto":
        spec = spec.model_copy(update={"use": call.worker})
    if call.fallback and (fallback := fallback_for(spec, recipe, env)):
        return worker_for(fallback, env)
    return judge_for(spec, env)


def refuse_without_a_judge(recipe: Recipe, env: Mapping[str, str]) -> None:
    """Raise if nobody could judge the criteria, before a worker is paid for a change."""
    if not recipe.criteria:
        return
    if all(isinstance(judge_for(spec, env), NoAgent) for spec in judges_of(recipe)):
        raise ImproveError(
            "The criteria need a judge, and there is no agent or API key here. "
            f"Install an agent, as with `{INSTALL_CLAUDE}`, "
            "or name a judge: --judge-command, or 'judge:' in a recipe."
        )


def _resolved(spec: WorkerSpec, env: Mapping[str, str]) -> WorkerSpec:
    if spec.use != "auto":
        return spec
    return spec.model_copy(update={"use": first_available(env) or "auto"})


def _as_judge(worker: WorkerSpec) -> WorkerSpec:
    """The worker without a large model, and without `args`, which may grant more than reading."""
    judge = worker.model_copy(update={"args": None})
    has_a_small_model = worker.use == "auto" or _small_model(worker) is not None
    is_large = worker.model is None or _LARGE_MODEL.fullmatch(worker.model)
    if has_a_small_model and is_large:
        return judge.model_copy(update={"model": None, "prices": None})
    return judge


def _small_model(spec: WorkerSpec) -> str | None:
    backend = BACKENDS.get(spec.name)
    return backend.small_model if backend else None
