"""Code that runs in the measured project.

Its Python may be as old as 3.8, and cannot import improve.
"""

import shutil
from pathlib import Path


def install(folder: Path) -> None:
    """Copies `sitecustomize` and the coverage plugins to a folder on the project's PYTHONPATH."""
    here = Path(__file__).parent
    shutil.copy(here / "sitecustomize.py", folder)
    shutil.copy(here / "improve_third_party.py", folder)
    shutil.copy(here / "vitest_provider.mjs", folder)
    # As a package, the plugin can import its helper without taking another top-level name.
    plugin = folder / "improve_coverage"
    plugin.mkdir(exist_ok=True)
    shutil.copy(here / "improve_coverage.py", plugin / "__init__.py")
    shutil.copy(here / "python_tests.py", plugin)
