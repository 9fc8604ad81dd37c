"""Works out what a recipe's sandbox shows of this machine, and checks that it starts."""

import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from improve.errors import ImproveError
from improve.git.repository import Repository
from improve.process import Site, read_tail
from improve.process.sandbox import Sandbox
from improve.project.folder import ProjectFolder
from improve.recipe.sandbox import SandboxSpec
from improve.text import indented_tail
from improve.workspace import environment, ignored_files, python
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
    copy_paths: Sequence[str] = ()  # the recipe's `copy`

    @classmethod
    def asking_python(
        cls, spec: SandboxSpec, repository: Repository, root: Path, site: Site
    ) -> "Confinement":
        """Make one for a site whose Python environment is not known yet."""
        executable = environment.find_python(site.env)
        asking = replace(site, scratch=site.scratch / "python")
        found = python.inspect(executable, asking) if executable else None
        libraries = [Path(it) for it in found.path if os.path.isabs(it)] if found else []
        environments = [Path(found.prefix)] if found and found.virtual else []
        return cls(
            spec, repository, root, site.scratch.parent, frozenset(), libraries, environments
        )

    def confine(self, site: Site, *, for_setup: bool = False) -> Site:
        """Give the same site in the sandbox. `setup` may fetch packages and install them."""
        tools = site.scratch / "tools"
        caches = self._compiler_caches(site)
        writable = [self.root, *caches.values(), tools / "bugs.log", *self.spec.paths("writable")]
        readable = [*self._outside_the_workspace(site), tools, *self.spec.paths("readable")]
        # Bubblewrap would follow a link, and show what that leads to.
        environments = [path for path in self.environments if path.resolve() == path]
        if for_setup:
            writable += environments
        else:
            readable += environments
        sandbox = Sandbox(
            self.private,
            self.repository.folder,
            writable=writable,
            readable=[*readable, *self._git_folders()],
            hidden=[*self._hidden(), *self._env_files()],
            network=self.spec.network or for_setup,
            installs=for_setup,
            wrapper=self.spec.command,
            passed=self.passed,
            variables={name: str(path) for name, path in caches.items()},
        )
        return replace(site, scratch=sandbox.scratch, sandbox=sandbox)

    def refuse_unless_it_starts(self, site: Site) -> None:
        for key in ("readable", "writable", "holdout"):
            for path in self.spec.paths(key):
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

    def _outside_the_workspace(self, site: Site) -> list[Path]:
        paths = [*toolchain_paths(site.env), *self.libraries, cache_folder() / "tools"]
        paths.append(Path(environment.our_ruff()))
        if executable := environment.find_python(site.env):
            paths += needed_for_program(Path(executable))
        shown: list[Path] = []
        for path in sorted(set(paths)):
            is_shown = any(path.is_relative_to(it) for it in (self.root, self.private, *shown))
            holds_the_checkout = self.repository.root.is_relative_to(path)
            if path.exists() and not (is_shown or holds_the_checkout or is_of_the_system(path)):
                shown.append(path)
        return shown

    def _compiler_caches(self, site: Site) -> dict[str, Path]:
        """Make a folder for what is too slow to build for each command, by its variable."""
        places = ProjectFolder(site.folder).upward
        names = []
        if any("go.mod" in place or "go.work" in place for place in places):
            names += ["GOCACHE", "GOLANGCI_LINT_CACHE"]
        if "CARGO_TARGET_DIR" in site.env and any("Cargo.toml" in place for place in places):
            names.append("CARGO_TARGET_DIR")
        caches = {name: self.private / "caches" / name.lower() for name in names}
        for folder in caches.values():
            folder.mkdir(parents=True, exist_ok=True)
        return caches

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

    def _env_files(self) -> list[Path]:
        """They hold credentials. A link among them is left, since bubblewrap would follow it."""
        paths = [self.root.resolve() / name for name in self._names_of_env_files]
        return [path for path in paths if path.is_file() and path.resolve() == path]

    @cached_property
    def _names_of_env_files(self) -> list[str]:
        return ignored_files.env_files_not_asked_for(self.repository, list(self.copy_paths))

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


def refuse_without_bubblewrap(spec: SandboxSpec) -> None:
    if spec.command or shutil.which("bwrap"):
        return
    if sys.platform != "linux":
        raise ImproveError(
            "The sandbox uses bubblewrap, which runs only on Linux. "
            "Name a wrapper, such as a container, under `sandbox.command`, or pass --no-sandbox."
        )
    raise ImproveError(
        "The sandbox needs bubblewrap, which is not installed. "
        f"Run `sudo apt-get install bubblewrap`, or your system's equivalent. {_OR_A_WRAPPER}"
    )
