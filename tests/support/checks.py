"""Run one check over a real diff."""

from importlib import import_module

from improve.checks.diff import Diff
from improve.checks.scope import Scope
from improve.git.repository import Repository
from improve.recipe.schema import Recipe
from tests.support.project import SCORE


def findings(project, check, before, after, **recipe):
    """`before` and `after` map paths to contents; None deletes a file."""
    old = project.commit(before)
    for path in (path for path, content in after.items() if content is None):
        (project.root / path).unlink()
    new = project.commit({path: content for path, content in after.items() if content is not None})
    rules = Recipe.model_validate(SCORE | recipe)
    diff = Diff(Repository(project.root), rules, Scope("", rules.scope), old, new)
    return list(import_module(f"improve.checks.{check}").check(diff))
