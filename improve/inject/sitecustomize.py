"""A tripwire in every Python that a measurement starts: note any module that came from the wrong copy."""

import atexit
import os
import sys


def _below(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _report(home: str, checkout: str, environments: "list[str]", packages: "list[str]") -> None:
    exempt = [path for path in map(os.path.realpath, environments) if not _below(checkout, path)]
    real: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        try:
            file = object.__getattribute__(module, "__dict__")[
                "__file__"
            ]  # without waking a lazy module
            folder = os.path.dirname(file)
        except (AttributeError, KeyError, TypeError):
            continue
        if folder not in real:
            real[folder] = os.path.realpath(folder)
        folder = real[folder]
        ours = _below(folder, checkout) and not any(_below(folder, path) for path in exempt)
        if os.path.isabs(file) and (ours or (name in packages and not _below(folder, home))):
            with open(os.path.join(home, "stray"), "wb") as log:
                log.write(os.fsencode(("checkout " if ours else "copy ") + file))
            return


def _run_the_shadowed_sitecustomize() -> None:
    here, us, path = os.path.dirname(__file__), sys.modules.pop(__name__), sys.path[:]
    sys.path[:] = [entry for entry in path if entry != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = us
    finally:
        if here in path:
            sys.path.insert(path.index(here), here)


if __name__ == "sitecustomize":
    if "IMPROVE_STRAY_HOME" in os.environ:
        atexit.register(
            _report,
            os.environ["IMPROVE_STRAY_HOME"],
            os.environ["IMPROVE_STRAY_CHECKOUT"],
            [sys.prefix, sys.base_prefix, *os.environ["IMPROVE_STRAY_EXEMPT"].splitlines()],
            os.environ["IMPROVE_STRAY_PACKAGES"].split(),
        )
    _run_the_shadowed_sitecustomize()
