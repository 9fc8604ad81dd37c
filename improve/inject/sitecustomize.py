"""A tripwire in every Python that a measurement starts: note any module that came from the wrong copy."""

import atexit
import os
import sys


def _folders(variable: str) -> "tuple[str, ...]":
    return tuple(filter(None, os.environ.get(variable, "").split("\n")))


def _report(log: str, forbidden: "tuple[str, ...]", exempt: "tuple[str, ...]") -> None:
    # The longest match decides: an environment may lie in the checkout, and an installed copy in that.
    rules = [(path, True) for path in forbidden] + [(os.path.realpath(path), False) for path in exempt]
    rules.sort(key=lambda rule: -len(rule[0]))
    real: dict[str, str] = {}
    for module in list(sys.modules.values()):
        try:
            file = object.__getattribute__(module, "__dict__")["__file__"]  # without waking a lazy module
            folder, name = os.path.split(file)
        except (AttributeError, KeyError, TypeError):
            continue
        if folder not in real:
            real[folder] = os.path.realpath(folder)
        file = os.path.join(real[folder], name)
        if next((wrong for path, wrong in rules if (file + "/").startswith(path + "/")), False):
            with open(log, "wb") as out:
                out.write(os.fsencode(file))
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
    if os.environ.get("IMPROVE_STRAY_LOG"):
        exempt = (sys.prefix, sys.base_prefix, *_folders("IMPROVE_STRAY_EXEMPT"))
        atexit.register(_report, os.environ["IMPROVE_STRAY_LOG"], _folders("IMPROVE_STRAY_PATHS"), exempt)
    _run_the_shadowed_sitecustomize()
