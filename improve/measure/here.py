"""Measures in the user's own folder, uncommitted work and all."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from improve.errors import command_failed
from improve.git.repository import Repository
from improve.measure import advice
from improve.measure.command import take_reading
from improve.measure.plausible import implausible
from improve.measure.reading import Reading
from improve.process import Shell, Site, interrupts
from improve.project.trace import programs_started_by
from improve.recipe.schema import Recipe
from improve.recipe.tools import ToolEntry
from improve.workspace import activation, environment
from improve.workspace.base import Say
from improve.workspace.confinement import Confinement
from improve.workspace.node import with_package_programs
from improve.workspace.sandbox_advice import what_to_allow
from improve.workspace.tools import supply_tools, with_tools


@contextmanager
def site_here(
    folder: Path, variables: Mapping[str, str], say: Say = lambda _: None
) -> Iterator[Site]:
    """Give a site in `folder`, with a run's environment less its redirection to a workspace."""
    env = activation.project_variables(folder, say)
    for note in activation.notes_on_packages(folder, env):
        say(note)
    env = with_package_programs(env, folder)
    with (
        interrupts.raising(),
        tempfile.TemporaryDirectory(prefix="improve-") as private,
        Shell() as shell,
    ):
        scratch = Path(private, "scratch")  # as in a workspace
        environment.add_our_tools(env, scratch)
        yield Site(shell, folder, environment.with_recipe(env, variables, trusted=False), scratch)


def read_here(recipe: Recipe, folder: Path, say: Say = lambda _: None) -> Reading:
    """Take a reading, or raise an error that shows the output and how to mend the recipe.

    `say` is told which environment is used, and which tools had to be supplied.
    """
    with site_here(folder, recipe.env, say) as plain:
        site = _confined(plain, recipe)
        supplied = supply_tools(_without_those_of_gates(recipe), site, say)
        site = replace(site, env=with_tools(site.env, supplied))
        reading = take_reading(recipe.measure, site, recipe.needed)
    if reading.error:
        hints = [advice.on_a_miss(recipe, reading)]
        if site.sandbox:
            hints.append(what_to_allow(site.sandbox, reading.output))
        raise command_failed(
            f"There is no reading: {reading.error}", recipe.measure.command, reading.output, *hints
        )
    if why := implausible(recipe, recipe.measure, reading, folder):
        raise command_failed(f"There is no reading: {why}", recipe.measure.command, reading.output)
    return reading


def _confined(site: Site, recipe: Recipe) -> Site:
    if recipe.sandbox is None:
        return site
    repository = Repository(site.folder)
    confinement = Confinement.asking_python(recipe.sandbox, repository, repository.root, site)
    confinement = replace(confinement, passed=frozenset(recipe.env), copy_paths=recipe.copy_paths)
    confinement.refuse_unless_it_starts(site)
    return confinement.confine(site)


def _without_those_of_gates(recipe: Recipe) -> list[ToolEntry]:
    """Leave out the optional tools that only a formatter or a `findings` guard runs."""
    commands = [*(it.command for it in recipe.format), *map(str, recipe.findings_guards)]
    of_gates = {program for command in commands for program in programs_started_by(command)}
    unused = of_gates - programs_started_by(recipe.measure.command)
    return [tool for tool in recipe.tools if not (tool.optional and tool.program in unused)]
