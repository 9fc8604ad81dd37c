"""Makes an overlay: an environment with the user's packages that imports the workspace's code.

Using the user's environment as it is would follow its editable installs to the checkout, and would
let `pip install` in the workspace change it. Copying it keeps the old paths. So we make an empty
environment that reads the user's site-packages as plain folders, with a redirected copy of each
editable install.
"""

import codecs
import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove
from improve.inject import improve_third_party, probe
from improve.process import Site, read_tail
from improve.text import indented_tail

# From a path in the checkout to that in the workspace. Other paths stay as they are.
Relocate = Callable[[str], str]
_QUOTED_PATH = re.compile(r"""(?<=['"])/[^'"\n]+(?=['"])""")
PYTHON_SHEBANG = re.compile(
    rb"#!(/\S*/(?:python|pypy)[\d.]*t?)( [^\n]*)?\n|#!/bin/sh\n'''exec' .*\n' '''\n"
)


@dataclass(frozen=True)
class PythonEnvironment:
    """Where an interpreter has its packages and its scripts, as it reports them."""

    executable: str
    prefix: str
    virtual: bool
    sites: list[str]
    scripts: list[str]
    path: list[str]  # all the folders that it imports from
    version: str
    abi: str  # the same for interpreters that can share compiled packages

    def entries(self, pattern: str) -> Iterator[Path]:
        for site in self.sites:
            yield from sorted(Path(site).glob(pattern))


def inspect(executable: str, site: Site) -> PythonEnvironment | None:
    """Ask an interpreter about itself. None if it does not start, which a measurement will show."""
    script = Path(probe.__file__).read_text(encoding="utf-8")
    site.run([executable, "-c", script], 60, split=True)
    try:
        answer = site.stdout.read_bytes().splitlines()[-1]
        return PythonEnvironment(**json.loads(answer))
    except (ValueError, IndexError, TypeError):
        return None


def _read(path: Path) -> str:
    """Read a file of paths, whose bytes must survive being written back."""
    try:
        return os.fsdecode(path.read_bytes().removeprefix(codecs.BOM_UTF8))
    except OSError:
        return ""


def _redirected(text: str, file: Path, relocate: Relocate) -> str:
    lines = []
    for line in text.splitlines():
        is_code = file.suffix != ".pth" or line.startswith(("#", "import ", "import\t"))
        if is_code or not line.strip():
            lines.append(_QUOTED_PATH.sub(lambda path: relocate(path[0]), line))
        else:
            lines.append(relocate(os.path.normpath(file.parent / line.rstrip())))
    text = "".join(f"{line}\n" for line in lines)
    # Old namespace packages look for their folder beside the .pth file.
    return text.replace("sys._getframe(1).f_locals['sitedir']", repr(str(file.parent)))


def redirects(python: PythonEnvironment, relocate: Relocate) -> tuple[dict[str, str], bool]:
    """Return the files for an overlay's site-packages, and whether any pointed at the checkout."""
    files: dict[str, str] = {}
    editable = False
    import_hooks = python.entries("_*.py")
    for file in [*python.entries("*.pth"), *import_hooks]:
        text = _read(file)
        moved = _redirected(text, file, relocate)
        differs = moved != _redirected(text, file, lambda path: path)
        editable |= differs
        if differs or file.suffix == ".pth":
            files.setdefault(file.name, moved)
    return files, editable


def overlay(python: PythonEnvironment, target: Path, relocate: Relocate, site: Site) -> None:
    """Make an overlay of `python` at `target`."""
    remove(target)
    ended = site.run([python.executable, "-I", "-m", "venv", "--without-pip", str(target)], 120)
    packages = next(target.glob("lib/*/site-packages"), None)
    if ended.code or packages is None:
        raise ImproveError(
            "Could not make a Python environment for the workspace: "
            f"`{python.executable} -m venv` {ended}.\n"
            f"{indented_tail(read_tail(site.stdout))}\n"
            "Install Python's venv module, or use --in-place."
        )
    redirected, _ = redirects(python, relocate)
    # Imported here too, since a .pth file may start coverage.py before any sitecustomize runs.
    first_lines = [*python.sites, "import improve_third_party"]
    files = {
        "00-improve.pth": "".join(f"{line}\n" for line in first_lines),
        "improve_third_party.py": Path(improve_third_party.__file__).read_text(encoding="utf-8"),
        **redirected,
    }
    for name, text in files.items():
        (packages / name).write_bytes(os.fsencode(text))
    for folder in python.scripts:
        for script in Path(folder).iterdir():
            _mirror_script(script, target / "bin", python)
    for name in ("share", "etc"):  # data files that packages find through sys.prefix
        source = Path(python.prefix, name)
        if python.virtual and source.is_dir() and not (target / name).exists():
            (target / name).symlink_to(source)


def _mirror_script(script: Path, folder: Path, python: PythonEnvironment) -> None:
    """Put a script into an overlay's `folder`, so that it runs with the overlay's Python."""
    copy = folder / script.name
    if os.path.lexists(copy) or not script.is_file() or not os.access(script, os.R_OK | os.X_OK):
        return
    with script.open("rb") as file:
        start = file.read(4096)
        shebang = PYTHON_SHEBANG.match(start)
        if shebang and _runs_with(shebang, python):
            content = _shebang(folder / "python") + start[shebang.end() :] + file.read()
        elif python.virtual:
            # Not a link, through which an installer would overwrite the user's file.
            content = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(script))} "$@"\n')
        else:
            return
    copy.write_bytes(content)
    copy.chmod(0o755)


def _runs_with(shebang: re.Match[bytes], python: PythonEnvironment) -> bool:
    interpreter = os.fsdecode(shebang[1] or python.executable)
    return os.path.realpath(interpreter) == os.path.realpath(python.executable)


def _shebang(python: Path) -> bytes:
    quoted = shlex.quote(str(python))
    if len(quoted) < 120 and quoted == str(python):
        return os.fsencode(f"#!{quoted}\n")
    # This is valid both as sh and as Python.
    return os.fsencode(f"#!/bin/sh\n'''exec' {quoted} \"$0\" \"$@\"\n' '''\n")
