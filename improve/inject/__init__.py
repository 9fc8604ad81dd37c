"""Code that runs in the measured project.

Its Python may be as old as 3.8, and cannot import improve.
"""

import shutil
from pathlib import Path


def install(folder: Path) -> None:
    """Copies what a measurement loads, in Python or in Node, to a folder on its PYTHONPATH."""
    here = Path(__file__).parent
    for name in ("sitecustomize", "improve_third_party", "improve_clock", "improve_bugs"):
        shutil.copy(here / f"{name}.py", folder)
    # Elsewhere, Vite would try to compile it for the browser when the tests run under jsdom.
    (folder / "node_modules").mkdir(exist_ok=True)
    shutil.copy(here / "vitest_provider.mjs", folder / "node_modules")
    for script in here.glob("*.cjs"):
        shutil.copy(script, folder)
    package = folder / "improve_coverage"
    package.mkdir(exist_ok=True)
    for module in (here / package.name).glob("*.py"):
        shutil.copy(module, package)
