"""A recipe's `tools`: what improve supplies when the project's environment lacks it."""

import re
from dataclasses import dataclass
from typing import Annotated

from pydantic import AfterValidator, Field, model_validator

from improve.recipe.fields import Many, Section

_NPM_NAME = r"(?:@\w[\w.-]*/)?\w[\w.-]*"
_NPM_VERSIONS = r"[\^~]?\d+(?:\.\d+){0,2}|\d+\.\d+\.\d+-[\w.-]+"
_NPM_PACKAGE = re.compile(rf"({_NPM_NAME})(?:@({_NPM_VERSIONS}|\${_NPM_NAME}))?")


@dataclass(frozen=True)
class NpmPackage:
    """The name of an npm package, and the versions of it that will do."""

    name: str
    versions: str  # empty for any; `$other` for the installed version of another package

    @classmethod
    def parse(cls, text: str) -> "NpmPackage":
        found = _NPM_PACKAGE.fullmatch(text)
        if not found:
            raise ValueError(
                f"'{text}' is no npm package. Write it like c8, c8@10, c8@10.1.3 or c8@^10.1.0"
            )
        return cls(found[1], found[2] or "")

    def __str__(self) -> str:
        return f"{self.name}@{self.versions}" if self.versions else self.name

    def accepts(self, version: str) -> bool:
        """Whether npm would count this version among `versions`."""
        if not self.versions or version == self.versions:
            return True
        if "-" in self.versions or not re.fullmatch(r"\d+\.\d+\.\d+", version):
            return False  # a prerelease matches only itself
        least = [int(part) for part in self.versions.lstrip("^~").split(".")]
        actual = [int(part) for part in version.split(".")]
        fixed = self._fixed_parts(least)
        return actual >= least and actual[:fixed] == least[:fixed]

    def _fixed_parts(self, least: list[int]) -> int:
        if self.versions.startswith("~"):
            return min(2, len(least))
        if self.versions.startswith("^"):
            return next((count for count, part in enumerate(least, 1) if part), len(least))
        return len(least)


def _requirement(text: str) -> str:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        Requirement(text)
    except InvalidRequirement:
        raise ValueError(
            f"'{text}' is no Python requirement. Write it like ruff, ruff==0.6.9 or ruff>=0.6"
        ) from None
    return text.strip()


def _npm_package(text: str) -> str:
    return str(NpmPackage.parse(text))


def _program(name: str) -> str:
    if not re.fullmatch(r"\w[\w.+-]*", name):
        raise ValueError(f"'{name}' cannot name a program. Give a command's name, without a path")
    return name


class ToolEntry(Section):
    """Packages that improve supplies, outside the project's environment, if that lacks them."""

    pip: Many[Annotated[str, AfterValidator(_requirement)]] = Field(
        [], description="Python requirements, such as `ruff==0.6.9`."
    )
    npm: Many[Annotated[str, AfterValidator(_npm_package)]] = Field(
        [],
        description="npm packages, such as `c8@10`. The version `$vitest` is that of the "
        "project's installed `vitest`.",
    )
    program: Annotated[str, AfterValidator(_program)] | None = Field(
        None, description="The command that the packages provide. Without it, they are a library."
    )
    optional: bool = Field(
        False, description="Whether the run goes on without them if they cannot be installed."
    )
    isolated: bool | None = Field(
        None,
        description="Whether a Python program that improve installs sees only these packages, as "
        "under pre-commit. Default: false.",
    )

    @model_validator(mode="after")
    def _one_registry(self) -> "ToolEntry":
        if bool(self.pip) == bool(self.npm):
            raise ValueError("a tool names its packages under either 'pip' or 'npm'")
        return self
