"""Run one check over a diff."""

from importlib import import_module

from improve.checks.diff import Diff, FileDiff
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


class Files:
    def __init__(self, texts):
        self.paths = list(texts)
        self.read = {path: text.encode() for path, text in texts.items()}.get


class TextDiff:
    """A diff between two maps of paths to texts, for tables that are too long to commit."""

    def __init__(self, before, after, **recipe):
        self.recipe = Recipe.model_validate(SCORE | recipe)
        self.old, self.new = Files(before), Files(after)
        sides = [
            FileDiff(path, self.old.read(path), self.new.read(path)) for path in before | after
        ]
        self.files = [file for file in sides if file.old != file.new]


def verdict_of(check, before, after, **recipe):
    found = list(check.check(TextDiff(before, after, **recipe)))
    if any(objection.refuses for objection in found):
        return "refused"
    return "flagged" if found else "passed"
