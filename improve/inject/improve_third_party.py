"""Tells coverage.py that the packages which improve adds to an environment are third-party code.

Without a `source` setting, it measures all that is outside the folders that `sysconfig` lists. In
a workspace those hold neither the project's dependencies nor the supplied libraries.
"""

import os
import sys


def _add_schemes() -> None:
    import sysconfig

    folders = [path for path in sys.path if path.endswith(("site-packages", "dist-packages"))]
    for variable in ("IMPROVE_INJECTED", "IMPROVE_PYTHON_LIBRARIES"):
        folders += filter(None, os.environ.get(variable, "").split(os.pathsep))
    schemes = getattr(sysconfig, "_INSTALL_SCHEMES", {})
    for number, folder in enumerate(folders):
        template = folder.replace("{", "{{").replace("}", "}}")
        schemes[f"posix_improve_{number}"] = dict(schemes.get("posix_prefix", {}), purelib=template)


class _BeforeCoverage:
    """Finds no module. It waits for coverage.py, so that other programs import nothing more."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name == "coverage":
            _add_schemes()


if __name__ == "improve_third_party":
    sys.meta_path.insert(0, _BeforeCoverage)
