"""The MCP tools. None takes a number or a verdict from the agent: code measures and decides."""

import functools
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, ParamSpec, TypeVar

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from improve import secrets
from improve.errors import ImproveError, describe
from improve.git.repository import Repository
from improve.init import detect
from improve.mcp.calls import ChildProcess
from improve.mcp.long_calls import LongCalls, wait_with_progress
from improve.project.facts import Project
from improve.recipe.load import load
from improve.recipe.presets import bundled_recipes, own_recipes
from improve.record import tsv
from improve.record.history import History
from improve.record.journal import Journal
from improve.record.run_folders import find_run, started_in
from improve.report import markdown
from improve.report.location import with_checked_location
from improve.report.wording import headline
from improve.runs.worker_commands.mailbox import RequestRefused
from improve.runs.worker_commands.patches import patch_of
from improve.text import clip, printable
from improve.workers.api.files import WorkspaceFiles, hidden_files

P = ParamSpec("P")
T = TypeVar("T")
Answer = dict[str, Any]
Recipe = Annotated[
    str,
    Field(description="A bundled recipe's name or a recipe file's path, as `recipes` lists them."),
]
Folder = Annotated[
    str, Field(description="Where the recipe runs, such as a package of a monorepo.")
]
Goal = Annotated[
    str | None, Field(description="Instead of the recipe's: 'coverage >= 90', 'minimize seconds'.")
]
Globs = Annotated[
    list[str] | None, Field(description="Narrows what may be edited, in gitignore syntax.")
]
Action = Annotated[
    str,
    Field(
        description="What you changed, as a commit subject. Above it, a line that starts with "
        "'BUG:' for each bug that you found and did not fix, and one that starts with 'NOTE:' for "
        "each thing that later attempts should know. With no edit, 'GIVE UP: reason' ends the run."
    ),
]
Attempts = Annotated[int | None, Field(ge=0, description="The most attempts.")]
RunId = Annotated[str | None, Field(description="Default: the latest run in the folder.")]

_MOST_ROWS = 50
_MOST_REPORT = 20_000  # clients cut a long result short
_INSTRUCTIONS = (
    "Moves a metric (coverage, lint findings, speed) toward a goal. To make the changes yourself: "
    "`begin`, then edit and `decide` until it says that the run is over, then `report`. To hand "
    "the work to another worker: `run`. When an answer says `still_going`, call `wait`."
)

server: MCPServer[None] = MCPServer(
    "improve", instructions=_INSTRUCTIONS, version=version("improve-loop"), log_level="WARNING"
)
_background: dict[str, ChildProcess] = {}  # by run, those that the `run` tool started
_calls = LongCalls()


def _tool(read_only: bool = False) -> Callable[[Callable[P, Awaitable[T]]], None]:
    """Register a function as a tool, with its docstring as the description."""

    def register(function: Callable[P, Awaitable[T]]) -> None:
        @functools.wraps(function)
        async def explained(*args: P.args, **keywords: P.kwargs) -> T:
            try:
                return await function(*args, **keywords)
            except (ImproveError, OSError) as error:
                raise ToolError(describe(error)) from None

        description = " ".join((function.__doc__ or "").split())
        hints = ToolAnnotations(read_only_hint=read_only)
        server.add_tool(
            explained, description=description, annotations=hints, structured_output=False
        )

    return register


def _folder(name: str) -> Path:
    folder = Path(name).resolve()
    if not folder.is_dir():
        raise ImproveError(f"There is no folder {name}. Give its path from {Path.cwd()}.")
    return folder


def _history(folder: str, run: str | None) -> History:
    return Journal.read(find_run(_folder(folder), run)).history


@_tool(read_only=True)
async def recipes(folder: Folder = ".") -> Answer:
    """List the project's own recipes and the bundled ones that suit it, each with its metric, goal
    and scope."""
    place = _folder(folder)
    bundled = detect.suitable(Project(place)) or bundled_recipes()
    found: Answer = {}
    for name in [*own_recipes(place), *bundled]:
        try:
            recipe = load(name, place).recipe
            found[name] = {
                "description": recipe.description,
                "goal": str(recipe.goal),
                "scope": recipe.scope,
            }
        except ImproveError as error:
            found[name] = {"error": str(error)}
    return found


@_tool()
async def measure(context: Context, recipe: Recipe, folder: Folder = ".") -> Answer:
    """Run the recipe's command on the files as they are now, and read its metrics. Nothing is
    judged or logged. A recipe that plants bugs or counts changed lines is measured at the last
    commit."""
    return await _calls.make(context, "measure", _folder(folder), recipe=recipe)


@_tool()
async def begin(
    context: Context,
    recipe: Recipe,
    goal: Goal = None,
    scope: Globs = None,
    max_iterations: Attempts = None,
    folder: Folder = ".",
) -> Answer:
    """Start a run in which you make the changes. It measures the baseline, and `next` says what to
    work on. Tracked files must have no uncommitted changes. What is kept is committed on the
    current branch."""
    options = {"goal": goal, "scope": scope or [], "max_iterations": max_iterations}
    return await _calls.make(context, "begin", _folder(folder), recipe=recipe, **options)


@_tool()
async def decide(
    context: Context,
    action: Action,
    run: RunId = None,
    folder: Folder = ".",
) -> Answer:
    """Have your uncommitted edits checked, measured and logged. On `keep` they are committed. On
    `revert` they are saved and taken out of the files, so read a file again before you edit it. Go
    on until `over` is true. If the call is cancelled, your edits stay in the files."""
    return await _calls.make(context, "decide", _folder(folder), run=run, action=action)


@_tool()
async def finish(context: Context, run: RunId = None, folder: Folder = ".") -> Answer:
    """End a run early: one from `begin`, or one from `run` that is still going. What was kept
    stays."""
    name = _history(folder, run).run
    if working := _background.pop(name, None):
        return await _calls.stop(context, _folder(folder), working)
    _calls.interrupt(name)
    return await _calls.make(context, "finish", _folder(folder), run=name)


@_tool(read_only=True)
async def wait(
    context: Context,
    call: Annotated[
        str | None, Field(description="As the answer named it. Default: the latest call.")
    ] = None,
) -> Answer:
    """Wait for a call that answered `still_going`, and give its answer. Call it again for as long
    as it says `still_going`."""
    return await _calls.collect(context, call)


@_tool()
async def run(
    context: Context,
    recipe: Recipe,
    goal: Goal = None,
    scope: Globs = None,
    max_iterations: Attempts = None,
    worker: Annotated[
        str | None, Field(description="Such as ruff or claude. Default: the recipe's.")
    ] = None,
    max_cost: Annotated[float | None, Field(gt=0, description="A budget in US dollars.")] = None,
    folder: Folder = ".",
) -> Answer:
    """Start a run with a worker of its own, which may cost money. It works outside the checkout,
    and what it keeps arrives on a new branch. This returns after the baseline; `report` waits for
    the end. The run is interrupted when this conversation ends, and `improve resume` continues
    it."""
    options = {
        "goal": goal,
        "scope": scope or [],
        "max_iterations": max_iterations,
        "max_cost": max_cost,
    }
    return await _calls.make(
        context, "run", _folder(folder), _leave_running, recipe=recipe, worker=worker, **options
    )


async def _leave_running(working: ChildProcess) -> Answer:
    answer = await working.answer()
    _background[answer["run"]] = working
    return answer


@_tool(read_only=True)
async def log(run: RunId = None, folder: Folder = ".") -> str:
    """A run's latest rows of loop-log.tsv: each attempt with its value, verdict and reason."""
    history = _history(folder, run)
    rows = [tsv.row(history, iteration) for iteration in history.iterations[-_MOST_ROWS:]]
    return "\n".join("\t".join(row) for row in [list(tsv.COLUMNS), *rows])


@_tool(read_only=True)
async def show(
    attempt: Annotated[int, Field(ge=1, description="Its number in the log.")],
    paths: Annotated[
        list[str] | None, Field(description="Only these files or folders, for a long patch.")
    ] = None,
    run: RunId = None,
    folder: Folder = ".",
) -> str:
    """The patch of an earlier attempt, even if it was reverted."""
    history = _history(folder, run)
    repository = Repository(_folder(folder))
    hidden = hidden_files(history.recipe, history.started.recipe_files)
    files = WorkspaceFiles(repository.root, repository.folder, hidden=hidden)
    try:
        patch = patch_of(str(attempt), paths or [], history, repository, files)
    except RequestRefused as refusal:
        raise ImproveError(f"Nothing is shown: {refusal}.") from None
    return clip(secrets.redact(printable(patch)), _MOST_REPORT)


@_tool(read_only=True)
async def report(
    context: Context,
    run: RunId = None,
    wait_seconds: Annotated[
        float,
        Field(
            ge=0,
            le=3600,
            description="How long to wait for a `run` to end. Some clients allow only 60.",
        ),
    ] = 0,
    folder: Folder = ".",
) -> str:
    """A run's report, in Markdown: the result, before and after, why it stopped, and what deserves
    a look."""
    name = _history(folder, run).run
    if going := _calls.under_way(name):
        return f"Still going: `{going.tool}` has not answered yet. Call `wait`."
    working = _background.get(name)
    if working and not await wait_with_progress(context, working, working.wait, wait_seconds):
        so_far = headline(_history(folder, name))
        return f"Still going: {so_far}. Call `report` again with wait_seconds."
    stored = find_run(_folder(folder), name)
    history = with_checked_location(Journal.read(stored).history, started_in(stored))
    return markdown.report(history, limit=_MOST_REPORT)
