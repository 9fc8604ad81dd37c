"""Helps to test how the bundled recipes follow a project."""

import json

from improve.recipe.load import load


def package(scripts=None, dependencies=(), **keys):
    """The text of a package.json."""
    wanted = dict.fromkeys(dependencies, "*")
    return json.dumps({"name": "p", "scripts": scripts or {}, "devDependencies": wanted, **keys})


def followed(project, job, files, folder="."):
    """Commit these files, and load a bundled recipe for them."""
    project.commit(files)
    return load(job, project.root / folder)


def tools_of(loaded):
    """The packages that a run cannot do without."""
    needed = [entry for entry in loaded.recipe.tools if not entry.optional]
    return [name for entry in needed for name in [*entry.pip, *entry.npm]]
