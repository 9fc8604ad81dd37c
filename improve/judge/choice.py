"""Who judges. Reading a diff is easier than writing it, so the default is the vendor's small model."""

import re
from collections.abc import Mapping

from improve.errors import ImproveError
from improve.recipe.schema import Recipe
from improve.recipe.worker import WorkerSpec
from improve.workers import worker_for
from improve.workers.auto import NoAgent, first_available
from improve.workers.base import Worker

# opencode and aider have no entry: they may use any vendor.
_SMALL = {
    "claude": "haiku",
    "anthropic": "claude-haiku-5-5",
    "codex": "gpt-5.4-mini",
    "openai": "gpt-5.4-mini",
    "gemini": "gemini-2.5-flash",
}
# Any other model stays: it is small already, or it is on a server that may have no other.
_LARGE = re.compile(
    r"(claude-)?(opus|sonnet|fable)\b.*|(?!.*(mini\b|nano|luna|oss))(gpt-|o)\d.*|gemini-.*-pro\b.*"
)


def judges_of(recipe: Recipe) -> list[WorkerSpec]:
    """In the order that they are tried. One with no model gets the small one."""
    if recipe.judge:
        return recipe.judge
    with_a_model = [spec for spec in recipe.worker if spec.use and not spec.is_fixer] or [
        WorkerSpec(use="auto")
    ]
    return [_demoted(spec) for spec in with_a_model]


def _demoted(spec: WorkerSpec) -> WorkerSpec:
    replaced = spec.use in (*_SMALL, "auto") and (
        spec.model is None or _LARGE.fullmatch(spec.model)
    )
    # The worker's `args` may grant more than reading.
    return spec.model_copy(
        update={"args": None} | ({"model": None, "prices": None} if replaced else {})
    )


def judge_for(spec: WorkerSpec, env: Mapping[str, str]) -> Worker:
    name = (first_available(env) or "auto") if spec.use == "auto" else spec.use
    return worker_for(
        spec.model_copy(update={"use": name, "model": spec.model or _SMALL.get(name or "")}), env
    )


def refuse_without_a_judge(recipe: Recipe, env: Mapping[str, str]) -> None:
    """Before a worker is paid for a change that nobody could judge."""
    if recipe.criteria and all(
        isinstance(judge_for(spec, env), NoAgent) for spec in judges_of(recipe)
    ):
        raise ImproveError(
            "The criteria need a judge, and there is no agent or API key here. Install an agent, as with "
            "`npm install -g @anthropic-ai/claude-code`, or name a judge: --judge-command, or 'judge:' in a recipe."
        )
