"""Finds a project's installed npm packages and their programs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from improve.project.folder import ProjectFolder


def uses_plug_n_play(project: ProjectFolder) -> bool:
    """Whether Yarn has installed the packages without a node_modules folder."""
    return any(".pnp.cjs" in place for place in project.upward)


def installed_version(project: ProjectFolder, package: str) -> str | None:
    """Give the version that Node would load here, looking no further than the repository."""
    for place in project.upward:
        version = place.setting(f"node_modules/{package}/package.json", "version")
        if isinstance(version, str):
            return version
    return None


def with_package_programs(
    env: Mapping[str, str], folder: Path, never_hiding: Sequence[str] = ()
) -> dict[str, str]:
    """Put each node_modules/.bin up to the repository's root first on the PATH, as `npm run` does.

    One that holds a program named in `never_hiding` goes last instead.
    """
    first, last = [], []
    for place in ProjectFolder(folder).upward:
        programs = place.path / "node_modules/.bin"
        if any((programs / name).exists() for name in never_hiding):
            last.append(str(programs))
        elif "package.json" in place or "node_modules" in place:
            first.append(str(programs))
    return {**env, "PATH": os.pathsep.join([*first, env["PATH"], *last])}
