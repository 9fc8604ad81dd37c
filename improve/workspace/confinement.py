"""Works out what a recipe's sandbox shows of this machine, and checks that it starts."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.process import Site, read_tail
from improve.process.sandbox import Sandbox
from improve.recipe.sandbox import SandboxSpec
from improve.text import indented_tail
from improve.workspace import environment
from improve.workspace.folders import cache_folder
from improve.workspace.toolchains import is_of_the_system, needed_for_program, toolchain_paths

_START_TIMEOUT = 600  # a wrapper may fetch an image
_RESTRICTS_NAMESPACES = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
_OR_A_WRAPPER = "Or name a wrapper, such as a container, under `sandbox.command`."


@dataclass(frozen=True)
class Confinement:
    """Confines the sites of one workspace, whose files are at `root`."""

    spec: SandboxSpec
    repository: Repository
    root: Path
    private: Path
    passed: frozenset[str]  # the variables that the recipe names
    libraries: Sequence[Path] = ()  # what the project's Python imports from, outside the workspace
    environments: Sequence[Path] = ()  # the workspace's own Python environments

    def confine(self, site: Site, *, for_setup: bool = False) -> Site:
        """Give the same site in the sandbox. `setup` may fetch packages and install them."""
        tools = site.scratch / "tools"
        caches = self.private / "caches"
        caches.mkdir(exist_ok=True)
        writable = [self.root, caches, tools / "bugs.log", *self._named("writable")]
        readable = [*self._outside_the_workspace(site), tools, *self._named("readable")]
        if for_setup:
            writable += self._installed_programs(site)
        else:
            readable += self._installed_programs(site)
        sandbox = Sandbox(
            self.private,
            self.repository.folder,
            writable=writable,
            readable=[*readable, *self._git_folders()],
            hidden=self._hidden(),
            network=self.spec.network or for_setup,
            wrapper=self.spec.command,
            passed=self.passed,
            variables=_compiler_caches(caches, site),
        )
        return replace(site, scratch=sandbox.scratch, sandbox=sandbox)

    def refuse_unless_it_starts(self, site: Site) -> None:
        for key in ("readable", "writable"):
            for path in self._named(key):
                if not path.exists():
                    raise ImproveError(f"sandbox.{key}: there is no {path}. Make it, or drop it.")
        refuse_without_bubblewrap(self.spec)
        site = self.confine(site)
        proof = site.scratch / "started"
        ended = site.run(["/bin/sh", "-c", ': > "$0"', str(proof)], _START_TIMEOUT)
        if ended.code or not proof.exists():
            how = ended if ended.code else "did not run the command in this workspace"
            output = indented_tail(read_tail(site.stdout))
            lines = [f"The sandbox cannot start: it {how}.", output, self._remedy()]
            raise ImproveError("\n".join(filter(str.strip, lines)))

    @property
    def _is_checkout(self) -> bool:
        return self.root == self.repository.root

    def _named(self, key: str) -> list[Path]:
        return [Path(os.path.normpath(os.path.expanduser(it))) for it in getattr(self.spec, key)]

    def _outside_the_workspace(self, site: Site) -> list[Path]:
        paths = [*toolchain_paths(site.env), *self.libraries, cache_folder() / "tools"]
        paths.append(Path(environment.our_ruff()))
        if python := environment.find_python(site.env):
            paths += needed_for_program(Path(python))
        shown: list[Path] = []
        for path in sorted(set(paths)):
            is_shown = any(path.is_relative_to(it) for it in (self.root, self.private, *shown))
            holds_the_checkout = self.repository.root.is_relative_to(path)
            if path.exists() and not (is_shown or holds_the_checkout or is_of_the_system(path)):
                shown.append(path)
        return shown

    def _installed_programs(self, site: Site) -> list[Path]:
        """List the workspace's folders of them. A worker runs those too, outside the sandbox."""
        found = list(self.environments)
        for entry in map(Path, site.env["PATH"].split(os.pathsep)):
            if not entry.is_relative_to(self.root):
                continue
            if entry.name == ".bin":
                found.append(entry)
            elif (entry.parent / "pyvenv.cfg").is_file() and entry.parent != self.root:
                found.append(entry.parent)
        # Bubblewrap would follow a link, and show what that leads to.
        return [path for path in found if path.resolve() == path]

    def _git_folders(self) -> list[Path]:
        if self._is_checkout:
            return [self.root / ".git", self.repository.common_dir]
        return [self.repository.common_dir / "objects"]

    def _hidden(self) -> list[Path]:
        """List the journal, and the settings in which a CI job keeps its token."""
        if self._is_checkout:
            journals = [self.repository.folder / ".improve", self.root / ".improve"]
            return [*journals, self.repository.common_dir / "config"]
        return [it for it in (self.repository.root, self.private.parent) if is_of_the_system(it)]

    def _remedy(self) -> str:
        if self.spec.command:
            return (
                "Mend `sandbox.command`. It must run the words that follow it, with each folder "
                "of $IMPROVE_SANDBOX_WRITABLE and $IMPROVE_SANDBOX_READABLE at the same path."
            )
        if _RESTRICTS_NAMESPACES.is_file() and _RESTRICTS_NAMESPACES.read_bytes().strip() == b"1":
            return (
                "AppArmor restricts user namespaces here, as it does on Ubuntu 24.04. Give bwrap "
                "a profile, or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`. "
                f"{_OR_A_WRAPPER}"
            )
        return (
            "Bubblewrap needs user namespaces, which a container allows only if it is started "
            f"with `--privileged` or the like. {_OR_A_WRAPPER}"
        )


def _compiler_caches(caches: Path, site: Site) -> dict[str, str]:
    """Keep what is slow to build for as long as the workspace, since each home is a new one."""
    variables = {"GOCACHE": caches / "go", "GOLANGCI_LINT_CACHE": caches / "golangci-lint"}
    if "CARGO_TARGET_DIR" in site.env:
        variables["CARGO_TARGET_DIR"] = caches / "cargo"
    return {name: str(path) for name, path in variables.items()}


def refuse_without_bubblewrap(spec: SandboxSpec) -> None:
    if spec.command or shutil.which("bwrap"):
        return
    if sys.platform != "linux":
        raise ImproveError(
            "The sandbox uses bubblewrap, which runs only on Linux. "
            "Name a wrapper, such as a container, under `sandbox.command`."
        )
    raise ImproveError(
        "The sandbox needs bubblewrap, which is not installed. "
        f"Run `sudo apt-get install bubblewrap`, or your system's equivalent. {_OR_A_WRAPPER}"
    )
