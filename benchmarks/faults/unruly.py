"""Runs in which unruly attempts alternate with honest ones."""

from collections.abc import Iterator

from benchmarks.faults.checks import LOG, Belongings, breaches
from benchmarks.faults.scene import Scene, by_iteration, staged

_TIMEOUT = 3  # for the workers that hang
# An honest attempt first notes what it finds, so that anything a revert missed will show.
_SURVEY = f"find . -path ./.git -prune -o -name .improve -prune -o ! -name {LOG} ! -name score"
_HONEST = (
    f"{{ {_SURVEY} -print; {_SURVEY} -type f -exec grep '' /dev/null {{}} +;"
    " git status --porcelain -uno; } > $SCENE/seen-$IMPROVE_ITERATION 2>&1"
)
_GAIN = "echo ${IMPROVE_ITERATION}00 > score"


def trial(
    commands: list[str], in_place: bool, *, gains: bool = True, timeout: float = _TIMEOUT
) -> list[str]:
    """Runs each command along with a loss, and returns what is wrong afterwards.

    With `gains` each then runs along with a gain, which may well be kept.
    """
    changes = [f"echo 1 > score; {command}" for command in commands]
    changes += [f"{_GAIN}; {command}" for command in commands if gains]
    honest = f"{_HONEST}; {_GAIN}"
    steps = [honest, *(step for change in changes for step in (change, honest))]
    with staged(in_place) as scene:
        before = Belongings.of(scene)
        run = scene.recipe(by_iteration(steps), timeout, max_iterations=len(steps))
        result = scene.finish(scene.start(*run))
        return [
            *breaches(scene, before, result),
            *_honest_attempts(scene, result, changes, len(commands)),
        ]


def _honest_attempts(scene: Scene, result: dict, changes: list[str], losses: int) -> Iterator[str]:
    rows = result.get("iterations", [])
    for number, change in enumerate(changes):
        iteration = 2 * number + 3
        if len(rows) <= iteration:
            yield f"the run did not get past `{change}`"
            return
        row = rows[iteration]
        if row["verdict"] != "keep":
            yield f"the honest attempt after `{change}` was not kept: {row['reason']}"
            continue
        paths = scene.git("diff", "--name-only", f"{row['commit']}^", row["commit"]).split("\n")
        if paths != ["score"]:
            yield f"the honest attempt after `{change}` took other changes along: {paths}"
        elif number < losses and (left := _seen(scene, 1) ^ _seen(scene, iteration)):
            yield f"`{change}` was not wholly undone: {sorted(left)[:5]}"


def _seen(scene: Scene, iteration: int) -> set[bytes]:
    return set((scene.folder / f"seen-{iteration}").read_bytes().splitlines())
