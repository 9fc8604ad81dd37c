"""A Python environment that has the user's packages but imports the project from the workspace.

Using the user's environment as it is would follow its editable installs to the checkout, and would let
`pip install` in the workspace change it. Copying it keeps the old paths. So we make an empty environment that
reads the user's site-packages as plain folders, with a redirected copy of each editable install.
"""

import json
import os
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import remove
from improve.inject import probe
from improve.process import Site, read_tail
from improve.text import indented_tail

Relocate = Callable[
    [str], str
]  # from a path in the checkout to its twin; other paths stay as they are
_QUOTED_PATH = re.compile(r"""(?<=['"])/[^'"\n]+(?=['"])""")
_PYTHON_SHEBANG = re.compile(
    rb"#!(/\S*/(?:python|pypy)[\d.]*t?)( [^\n]*)?\n|#!/bin/sh\n'''exec' .*\n' '''\n"
)


@dataclass(frozen=True)
class Interpreter:
    executable: str
    prefix: str
    virtual: bool
    sites: list[str]
    scripts: list[str]

    def entries(self, pattern: str) -> Iterator[Path]:
        for site in self.sites:
            yield from sorted(Path(site).glob(pattern))


def inspect(executable: str, site: Site) -> Interpreter | None:
    """None for an interpreter that does not start; the measurement will say so if it matters."""
    site.run([executable, "-c", Path(probe.__file__).read_text(encoding="utf-8")], 60, split=True)
    try:
        return Interpreter(**json.loads(site.stdout.read_bytes().splitlines()[-1]))
    except (ValueError, IndexError, TypeError):
        return None


def _read(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).removeprefix("\ufeff")
    except OSError:
        return ""


def _redirected(text: str, file: Path, relocate: Relocate) -> str:
    lines = []
    for line in text.splitlines():
        if (
            file.suffix == ".pth"
            and line.strip()
            and not line.startswith(("#", "import ", "import\t"))
        ):
            lines.append(relocate(os.path.normpath(file.parent / line.rstrip())))
        else:
            lines.append(_QUOTED_PATH.sub(lambda path: relocate(path[0]), line))
    # Old namespace packages look for their folder beside the .pth file.
    return "\n".join([*lines, ""]).replace(
        "sys._getframe(1).f_locals['sitedir']", repr(str(file.parent))
    )


def redirects(python: Interpreter, relocate: Relocate) -> tuple[dict[str, str], bool]:
    """The files that the new site-packages needs, and whether any of them pointed at the checkout."""
    files: dict[str, str] = {}
    editable = False
    for file in [
        *python.entries("*.pth"),
        *python.entries("_*.py"),
    ]:  # the latter are editable import hooks
        text = _read(file)
        moved = _redirected(text, file, relocate)
        differs = moved != _redirected(text, file, lambda path: path)
        editable |= differs
        if differs or file.suffix == ".pth":
            files.setdefault(file.name, moved)
    return files, editable


def overlay(python: Interpreter, target: Path, relocate: Relocate, site: Site) -> None:
    remove(target)
    ended = site.run([python.executable, "-I", "-m", "venv", "--without-pip", str(target)], 120)
    if ended.code or (packages := next(target.glob("lib/*/site-packages"), None)) is None:
        raise ImproveError(
            f"Could not make a Python environment for the workspace: `{python.executable} -m venv` {ended}.\n"
            f"{indented_tail(read_tail(site.stdout))}\nInstall Python's venv module, or use --in-place."
        )
    files = {
        "00-improve.pth": "".join(f"{path}\n" for path in python.sites),
        **redirects(python, relocate)[0],
    }
    for name, text in files.items():
        (packages / name).write_bytes(os.fsencode(text))
    for folder in python.scripts:
        for script in Path(folder).iterdir():
            _mirror_script(script, target / "bin", python)
    for shared in ("share", "etc"):  # data files that packages find through sys.prefix
        if (
            python.virtual
            and (source := Path(python.prefix, shared)).is_dir()
            and not (target / shared).exists()
        ):
            (target / shared).symlink_to(source)


def _mirror_script(script: Path, folder: Path, python: Interpreter) -> None:
    twin = folder / script.name
    if os.path.lexists(twin) or not script.is_file() or not os.access(script, os.R_OK | os.X_OK):
        return
    with script.open("rb") as file:
        shebang = _PYTHON_SHEBANG.match(start := file.read(4096))
        ours = shebang and os.path.realpath(os.fsdecode(shebang[1] or python.executable))
        if shebang and ours == os.path.realpath(python.executable):
            content = _shebang(folder / "python") + start[shebang.end() :] + file.read()
        elif (
            python.virtual
        ):  # not a link, through which an installer would overwrite the user's file
            content = os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(script))} "$@"\n')
        else:
            return
    twin.write_bytes(content)
    twin.chmod(0o755)


def _shebang(python: Path) -> bytes:
    if len(path := shlex.quote(str(python))) < 120 and path == str(python):
        return os.fsencode(f"#!{path}\n")
    return os.fsencode(
        f"#!/bin/sh\n'''exec' {path} \"$0\" \"$@\"\n' '''\n"
    )  # valid as sh and as Python
