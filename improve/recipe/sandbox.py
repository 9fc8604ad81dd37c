"""The `sandbox` section of a recipe."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from improve.recipe.fields import Command, Many, Section


def _full_path(text: str) -> str:
    if not text.startswith(("/", "~/")) or "\n" in text or "\0" in text:
        raise ValueError("expected a path that starts with / or ~/. The workspace needs no entry")
    return text


FullPath = Annotated[str, AfterValidator(_full_path)]


class SandboxSpec(Section):
    """What the project's code may reach besides the workspace and the toolchains."""

    network: bool = Field(False, description="Let every command use the network, as `setup` can.")
    readable: Many[FullPath] = Field(
        [], description="More files and folders that commands may read."
    )
    writable: Many[FullPath] = Field(
        [], description="More files and folders that they may write to."
    )
    holdout: Many[FullPath] = Field(
        [], description="Files and folders that only the holdout's command may read."
    )
    command: Command | None = Field(
        None, description="A wrapper to use in place of bubblewrap, such as a container."
    )

    def paths(self, key: Literal["readable", "writable", "holdout"]) -> list[Path]:
        return [Path(os.path.normpath(os.path.expanduser(it))) for it in getattr(self, key)]
