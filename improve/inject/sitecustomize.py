"""Notes any module that came from the wrong copy of the project, and adds supplied libraries.

It also notes where bytecode is kept. Every Python that a measurement starts imports this.
"""

import atexit
import os
import site
import sys


def _below(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder + "/")


def _report(
    note: str, private: str, checkout: str, environments: "list[str]", packages: "list[str]"
) -> None:
    exempt = [path for path in map(os.path.realpath, environments) if not _below(checkout, path)]
    real: dict[str, str] = {}
    for name, module in list(sys.modules.items()):
        try:
            # Plain attribute access would load a lazy module.
            file = object.__getattribute__(module, "__dict__")["__file__"]
            folder = os.path.dirname(file)
        except (AttributeError, KeyError, TypeError):
            continue
        if folder not in real:
            real[folder] = os.path.realpath(folder)
        folder = real[folder]
        in_checkout = _below(folder, checkout) and not any(_below(folder, path) for path in exempt)
        is_other_copy = name in packages and not _below(folder, private)
        if os.path.isabs(file) and (in_checkout or is_other_copy):
            with open(note, "wb") as log:
                log.write(os.fsencode(("checkout " if in_checkout else "copy ") + file))
            return


def _note_bytecode_folder() -> None:
    """Say where this Python keeps bytecode, if that is not beside the source."""
    prefix = getattr(sys, "pycache_prefix", None)  # a command may start any Python
    if not prefix:
        return
    line = os.fsencode(os.path.abspath(prefix)) + b"\n"
    try:
        with open(os.path.join(os.path.dirname(__file__), "bytecode-folders"), "ab+") as log:
            log.seek(0)
            if line not in log.readlines():
                log.write(line)
    except OSError:
        pass  # a sandbox may forbid it


def _run_the_shadowed_sitecustomize() -> None:
    here = os.path.dirname(__file__)
    this_module = sys.modules.pop(__name__)
    path = sys.path[:]
    sys.path[:] = [entry for entry in path if entry != here]
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this_module
    finally:
        if here in path:
            sys.path.insert(path.index(here), here)


if __name__ == "sitecustomize":
    if "IMPROVE_WRONG_COPY_FOLDER" in os.environ:
        atexit.register(
            _report,
            os.environ["IMPROVE_WRONG_COPY_NOTE"],
            os.environ["IMPROVE_WRONG_COPY_FOLDER"],
            os.environ["IMPROVE_WRONG_COPY_CHECKOUT"],
            [sys.prefix, sys.base_prefix, *os.environ["IMPROVE_WRONG_COPY_EXEMPT"].splitlines()],
            os.environ["IMPROVE_WRONG_COPY_PACKAGES"].split(),
        )
    if "IMPROVE_CLOCK_AHEAD" in os.environ:
        __import__("improve_clock")
    __import__("improve_third_party")
    for _library in filter(None, os.environ.get("IMPROVE_PYTHON_LIBRARIES", "").split(os.pathsep)):
        site.addsitedir(_library)  # last, so that it hides nothing of the project's
    _run_the_shadowed_sitecustomize()
    _note_bytecode_folder()
