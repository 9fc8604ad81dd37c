"""Move a number toward a goal, and prove that it moved. Only the names in `__all__` are public."""

import sys

TYPE_CHECKING = False  # every hook imports this package, and has no time for `typing`
if TYPE_CHECKING:
    from typing import Any

    from improve.api import run
    from improve.errors import ImproveError, UsageError
    from improve.record.events import Iteration
    from improve.record.result import Run

__all__ = ["ImproveError", "Iteration", "Run", "UsageError", "run"]
_HOMES = {
    "ImproveError": "errors",
    "Iteration": "record.events",
    "Run": "record.result",
    "UsageError": "errors",
    "run": "api",
}
NEEDS_WSL = (
    "improve runs on Linux and macOS. On Windows, install it inside WSL: "
    "https://learn.microsoft.com/windows/wsl/install"
)


def __getattr__(name: str) -> "Any":
    from importlib import import_module

    if name not in _HOMES:
        raise AttributeError(f"module 'improve' has no attribute '{name}'")
    if sys.platform == "win32":  # not at the top, where the command could not catch it
        raise ImportError(NEEDS_WSL)
    return getattr(import_module(f"improve.{_HOMES[name]}"), name)
