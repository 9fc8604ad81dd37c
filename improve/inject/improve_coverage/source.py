"""Decides which files count toward a project's coverage."""

from __future__ import annotations

import glob
import os
import subprocess
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .python_tests import NOT_PRODUCT, is_test_code

_TOOLING_FILES = (
    "setup.py",
    "noxfile.py",
    "versioneer.py",
    "hatch_build.py",
    "fabfile.py",
    "manage.py",
)
# At the top of a project these are not the product, unless they are packages or all that there is.
_HELPERS = ("scripts", "tools", "misc", "ci", "dev")


class Layout(NamedTuple):
    """What the project declares about its files."""

    ships: Sequence[str] = ()  # paths, or names of packages
    tests: Sequence[str] = ()  # files and folders
    test_names: Sequence[str] = ()  # patterns
    product: Sequence[str] = ()  # files that are only named like tests

    def is_test(self, path: str) -> bool:
        if path in self.product:
            return False
        return is_test_code(path, self.test_names) or _is_in_any(path, self.tests)


def named_source(cov: Any) -> list[str]:
    """List the folders and packages that coverage.py's settings call source."""
    options = ("source", "source_pkgs", "source_dirs")
    return [name for option in options for name in getattr(cov.config, option, None) or []]


def source_files(modules: list[str], layout: Layout) -> list[str]:
    """Pick what the project ships or, if that is not known, all that looks like its own code."""
    files = [path for path in modules if not layout.is_test(path)]
    roots = [os.path.relpath(name) for name in layout.ships]
    roots += [top + name.replace(".", "/") for name in layout.ships for top in ("", "src/", "lib/")]
    chosen = [path for path in files if _is_in_any(path, roots)]
    if chosen:
        return chosen
    files = [path for path in files if _may_be_product(path)]
    helpers = [name for name in _HELPERS if f"{name}/__init__.py" not in modules]
    return [path for path in files if path.split("/")[0] not in helpers] or files


def _is_in_any(path: str, places: Iterable[str]) -> bool:
    return any(path.startswith(f"{place}/") or path in (place, f"{place}.py") for place in places)


def _may_be_product(path: str) -> bool:
    top = path.split("/")[0]
    return path not in _TOOLING_FILES and top not in NOT_PRODUCT and not top.startswith(".")


def tracked_modules() -> list[str]:
    """List what git tracks or, outside a repository, what is not hidden or in an environment."""
    listing = subprocess.run(
        ["git", "ls-files", "-z", "--", "*.py"], capture_output=True, timeout=300
    )
    if listing.returncode == 0:
        return [path for path in os.fsdecode(listing.stdout).split("\0") if os.path.isfile(path)]
    return [path for path in glob.glob("**/*.py", recursive=True) if "/site-packages/" not in path]


def measured_files(cov: Any) -> list[str]:
    """List the files in this folder that coverage.py has a record of, run or not."""
    paths = [os.path.relpath(path) for path in cov.get_data().measured_files()]
    own = [path for path in paths if not path.startswith("../") and "/site-packages/" not in path]
    return sorted(filter(os.path.isfile, own))
