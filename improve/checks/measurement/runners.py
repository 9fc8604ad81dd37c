"""What interpreters and task runners execute."""

import fnmatch
import json
import posixpath
from typing import TYPE_CHECKING

from improve.checks.measurement.place import ROOT, Place
from improve.checks.measurement.programs import INTERPRETERS, name_of, operands, positional, values
from improve.checks.measurement.tasks import Tasks

if TYPE_CHECKING:
    from improve.checks.measurement.trace import Trace

_TASK_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
_TASK_FILE_OPTIONS = ("-f", "--file", "--makefile", "--justfile")
_FOLDER_OPTIONS = ("-C", "--directory", "--prefix", "--cwd", "--dir")
_PACKAGE_OPTIONS = ("-w", "--workspace", "-F", "--filter")
_EVERY_PACKAGE = {*_PACKAGE_OPTIONS, "-ws", "--workspaces", "-r", "--recursive"}
_NODE_ENDINGS = ("", ".js", ".ts", "/index.js")  # `node bench` tries these


def follow(trace: "Trace", name: str, rest: list[str], place: Place) -> None:
    if name in ("make", "gmake", "just"):
        _tasks(trace, name == "just", rest, place)
    elif name in ("npm", "pnpm", "yarn") or (
        name == "bun" and operands(rest)[:1] not in (["test"], ["build"])
    ):
        _package_manager(trace, name, rest, place)
    elif name in ("run-s", "run-p", "npm-run-all") or (name == "node" and rest[:1] == ["--run"]):
        for script in positional(rest):
            _package_script(trace, script, [], place)
    elif name == "go" and rest[:1] == ["run"]:
        trace.execute([word for word in rest if word.endswith(".go")], place)
    elif name == "coverage" and rest[:1] == ["run"]:
        _interpreter(trace, "python", rest[1:], place)
    elif name in INTERPRETERS and name != "bun":
        _interpreter(trace, name, rest[name == "deno" and rest[:1] == ["run"] :], place)


def _interpreter(trace: "Trace", name: str, rest: list[str], place: Place) -> None:
    kind = INTERPRETERS[name]
    script = operands(
        rest, f"{kind.valued} {kind.loads}".split() if name != "python" else kind.valued.split()
    )
    options = rest[: len(rest) - len(script)]
    for loaded in values(options, kind.loads.split()):
        trace.execute([loaded], place)
    if not script or name.endswith("awk") or {*options} & {*kind.no_script.split()}:
        return
    if (
        name in ("python", "pypy")
        and options
        and options[-1].endswith("m")
        and options[-1][1] != "-"
    ):
        _module(trace, script, place)
    else:
        for ending in ("", "/__main__.py") if name in ("python", "pypy") else _NODE_ENDINGS:
            trace.execute([script[0] + ending, *script[1:]], place)


def _module(trace: "Trace", words: list[str], place: Place) -> None:
    """`python -m`, which looks in the working folder first."""
    module = words[0].replace(".", "/")
    folders = [".", "src", *place.variables.get("PYTHONPATH", "").split(":")]
    for root in {path for folder in folders if folder and (path := place.path(folder)) is not None}:
        trace.import_roots.add(root)
        trace.scripts |= {
            posixpath.join(root, module + ending) for ending in (".py", "/__main__.py")
        }
        trace.reserved.add(posixpath.join(root, module, "__init__.py"))
    if words[0] in ("cProfile", "profile"):
        _interpreter(trace, "python", words[1:], place.inner())
    else:
        trace.run(words, place.inner())


def _tasks(trace: "Trace", just: bool, rest: list[str], place: Place) -> None:
    place = place.inner([".", *values(rest, _FOLDER_OPTIONS)][-1])
    words = positional(rest, (*_TASK_FILE_OPTIONS, *_FOLDER_OPTIONS))
    goals = [word for word in words if "=" not in word and not word.isdigit()]
    names = values(rest, _TASK_FILE_OPTIONS) or _TASK_FILES["just" if just else "make"]
    if just:
        place = _nearest(trace, names, place)
    files = [path for name in names for path in trace.find(name, place)]
    trace.reserved.update(files)
    for file in (file for file in files if file in trace.version):
        tasks = Tasks(trace.text(file), just)
        included = [path for name in tasks.includes for path in trace.find(name, place)]
        trace.scripts.update(included)
        tasks = Tasks("\n".join(map(trace.text, [file, *included])), just)
        if goals in (known := trace.goals.setdefault((file, just), [])):
            continue
        known.append(goals)
        if not just:  # make does nothing for a target that is there as a file
            targets = (target for rule in tasks.reached(goals) for target in rule.targets)
            trace.reserved.update(path for target in targets if (path := place.path(target)))
        for command in tasks.commands(goals):
            trace.shell(command, place.inner())


def _nearest(trace: "Trace", names: "list[str] | tuple[str, ...]", place: Place) -> Place:
    """The first folder upward that holds one of these. A new one on the way would be found before it."""
    here = place
    while here.path(".") is not None:
        paths = [here.path(name) or "" for name in names]
        if any(path in trace.version for path in paths):
            return here
        trace.reserved.update(paths)
        here = Place(posixpath.dirname(here.folder), place.variables, depth=place.depth)
    return place


def _package_manager(trace: "Trace", name: str, rest: list[str], place: Place) -> None:
    own, passed = (
        (rest[: rest.index("--")], rest[rest.index("--") + 1 :]) if "--" in rest else (rest, [])
    )
    place = place.inner([".", *values(own, _FOLDER_OPTIONS)][-1])
    words = positional(own, (*_FOLDER_OPTIONS, *_PACKAGE_OPTIONS))
    words = words[words[:1] in (["run"], ["run-script"]) :]
    if not words:
        return
    places = [place]
    if _EVERY_PACKAGE & {word.partition("=")[0] for word in own}:
        places += [
            place.inner(f"{ROOT}/{p}/..")
            for p in trace.version.paths
            if p.endswith("/package.json")
        ]
    script = "test" if words[0] in ("t", "tst") else words[0]
    found = [_package_script(trace, script, [*words[1:], *passed], where) for where in places]
    if not any(found) and name != "npm":  # the others fall back on a file or an installed program
        command = rest[rest.index(words[0]) :]
        if name == "bun":
            _interpreter(trace, name, command, place)
        if name_of(words[0]) != name:
            trace.run(command, place.inner())


def _package_script(trace: "Trace", wanted: str, arguments: list[str], place: Place) -> bool:
    place = _nearest(trace, ["package.json"], place)
    file = place.path("package.json") or ""
    try:
        scripts = dict(json.loads(trace.text(file))["scripts"])
    except (ValueError, KeyError, TypeError, RecursionError):
        scripts = {}
    matching = fnmatch.filter(map(str, scripts), wanted)
    for name in (step + name for name in matching or [wanted] for step in ("pre", "", "post")):
        trace.package_scripts.add((file, name))
        if isinstance(command := scripts.get(name), str):
            trace.shell(
                f'{command} "$@"', place.inner(arguments=["sh", *arguments * (name in matching)])
            )
    return bool(matching)
