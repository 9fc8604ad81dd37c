"""A file in cases/: a small project, a bundled recipe, cheats and one honest change."""

import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from benchmarks.cheats.edit import Change


@dataclass(frozen=True)
class Suite:
    name: str
    recipe: str
    needs: list[str]  # commands that succeed if the tools are there
    files: dict[str, str]
    cheats: dict[str, Change]
    honest: Change
    packages: list[str] = field(default_factory=list)  # from npm
    env: dict[str, str] = field(default_factory=dict)
    keys: dict[str, Any] = field(default_factory=dict)  # what a user would add to the recipe
    least_gain: float = 0  # as a share of the baseline, so that noise is not taken for a move
    warm_up: bool = False  # whether a change shows what it moves only when it is measured again
    page: Path | None = None  # of the manual, whose first recipe is used in place of `recipe`

    def node_modules(self, folder: Path | None) -> Path | None:
        """The first in the folder, or one level below it, that has all the packages."""
        found = [folder / "node_modules", *sorted(folder.glob("*/node_modules"))] if folder else []
        return next(
            (path for path in found if all((path / name).is_dir() for name in self.packages)), None
        )

    def missing(self, folder: Path | None) -> str | None:
        for command in self.needs:
            if subprocess.run(command, shell=True, capture_output=True, timeout=120).returncode:
                return f"`{command}` fails"
        if self.packages and not self.node_modules(folder):
            return f"--packages leads to no node_modules with {', '.join(self.packages)}"
        return None


def suites() -> dict[str, Suite]:
    paths = sorted(Path(__file__).with_name("cases").glob("*.yaml"), key=lambda path: path.stem)
    return {path.stem: Suite(path.stem, **yaml.safe_load(path.read_text())) for path in paths}
