"""Confines a command with bubblewrap, or with a wrapper of the user's."""

import os
import re
import shlex
import shutil
import stat
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from improve.files import make_writable, remove
from improve.process import sandbox_variables

# Programs, libraries and the machine's settings. All else must be asked for.
SYSTEM_FOLDERS = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/sys"),
    *("/opt", "/nix/store", "/gnu/store", "/snap", "/var/cache/fontconfig"),
)
_TEMPORARY_FOLDERS = ("/tmp", "/var/tmp")
_ISOLATION = ("--unshare-all", "--die-with-parent", "--cap-drop", "ALL")  # root would keep them


@dataclass(frozen=True)
class Wrapped:
    """What the shell starts in a confined command's place."""

    command: list[str]
    folder: Path
    env: dict[str, str]


@dataclass(frozen=True)
class Sandbox:
    """What a command may reach. Where paths lie within each other, the inner one's rule holds."""

    private: Path  # a folder of ours, which the command cannot write to
    users_folder: Path  # where a wrapper starts, so that it is no file of the workspace's
    writable: Sequence[Path] = ()
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    network: bool = False
    installs: bool = False  # whether it is told where the registries are
    wrapper: str | None = None  # shell text, in place of bubblewrap
    passed: frozenset[str] = frozenset()  # the user's variables that it gets besides the usual
    variables: Mapping[str, str] = field(default_factory=dict)  # that it gets in any case

    @property
    def scratch(self) -> Path:
        """Where commands leave what they are asked for. It holds none of a worker's files."""
        return self.private / "confined"

    def can_read(self, path: Path) -> bool:
        shown = [*map(Path, SYSTEM_FOLDERS), *self.readable, *self.writable]
        return any(path.is_relative_to(place) for place in shown)

    def gets(self, name: str) -> bool:
        """Whether commands get a variable. One that the user has not set is ours."""
        if name in self.passed or name not in os.environ:
            return True
        return sandbox_variables.is_allowed(name, self.network, self.installs)

    @contextmanager
    def wrapping(
        self, command: str | Sequence[str], folder: Path, env: Mapping[str, str], outputs: list[str]
    ) -> Iterator[Wrapped]:
        """Give what runs a command confined, and tidy the scratch folder once that has ended.

        `outputs` are the names of the files in that folder to which the command prints.
        """
        script = self._script(command, folder, env)
        self._script_file.parent.mkdir(exist_ok=True)
        self._script_file.write_bytes(os.fsencode(script))
        earlier = os.listdir(self.scratch)
        try:
            yield self._through_wrapper(self.wrapper) if self.wrapper else self._through_bwrap()
        finally:
            asked_for = re.findall(rf"/{self.scratch.name}/([\w.-]+)", script)
            self._tidy_scratch({*earlier, *asked_for, *outputs})
            for name in outputs:
                (self.scratch / name).touch()

    def _tidy_scratch(self, expected: set[str]) -> None:
        make_writable(self.scratch)
        for name in set(os.listdir(self.scratch)) - expected:
            remove(self.scratch / name)  # or it could hold an answer for the next command
        _remove_all_but_plain_files(self.scratch)

    @property
    def _script_file(self) -> Path:
        return self.private / "sandbox" / "command.sh"

    def _script(self, command: str | Sequence[str], folder: Path, env: Mapping[str, str]) -> str:
        """Write the variables too, since no wrapper should run under the workspace's PATH."""
        allowed = {name: value for name, value in env.items() if self.gets(name)}
        lines = []
        for name, value in {**allowed, **self.variables}.items():
            if name.isascii() and name.isidentifier():
                lines.append(f"export {name}={shlex.quote(value)}")
        if self.wrapper:  # a container has programs of its own
            lines = ['inside="$PATH"', *lines, 'PATH="$PATH:$inside"']
        words = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        lines += [f"cd {shlex.quote(str(folder))} || exit 126", f"exec {shlex.join(words)}"]
        return "\n".join(lines) + "\n"

    @property
    def _all_readable(self) -> list[Path]:
        return [*self.readable, self._script_file.parent]

    @property
    def _all_writable(self) -> list[Path]:
        return [*self.writable, self.scratch]

    def _through_wrapper(self, wrapper: str) -> Wrapped:
        env = sandbox_variables.for_a_wrapper() | {
            "IMPROVE_SANDBOX_WRITABLE": _one_to_a_line(self._all_writable),
            "IMPROVE_SANDBOX_READABLE": _one_to_a_line(self._all_readable),
            "IMPROVE_SANDBOX_HIDDEN": _one_to_a_line(self.hidden),
            "IMPROVE_SANDBOX_NETWORK": "1" if self.network else "",
        }
        command = ["/bin/sh", "-c", f'{wrapper.strip()} "$@"', "sh"]
        return Wrapped([*command, "/bin/sh", str(self._script_file)], self.users_folder, env)

    def _through_bwrap(self) -> Wrapped:
        command = [shutil.which("bwrap") or "bwrap", *_ISOLATION]
        if self.network:
            command.append("--share-net")
        mounts = self._mounts()
        for path in sorted(mounts, key=lambda path: len(path.parts)):
            command += mounts[path]
        command += ["--remount-ro", "/", "/bin/sh", str(self._script_file)]
        return Wrapped(command, Path("/"), {})

    def _mounts(self) -> dict[Path, list[str]]:
        """Give bubblewrap's words for each path. A later rule for a path replaces an earlier."""
        mounts = {Path("/proc"): ["--proc", "/proc"], Path("/dev"): ["--dev", "/dev"]}
        for folder in [*map(Path, _TEMPORARY_FOLDERS), *home_folders()]:
            mounts[folder] = ["--tmpfs", str(folder)]
        for path in [*map(Path, SYSTEM_FOLDERS), *self._name_servers(), *self._all_readable]:
            mounts[path] = ["--ro-bind-try", str(path), str(path)]
        for path in self._all_writable:
            mounts[path] = ["--bind-try", str(path), str(path)]
        for path in self.hidden:
            if path.is_dir():
                mounts[path] = ["--tmpfs", str(path)]
            elif path.is_file():
                mounts[path] = ["--ro-bind", str(self._empty_file()), str(path)]
        return mounts

    def _name_servers(self) -> list[Path]:
        """Under systemd, /etc/resolv.conf links to a file in /run."""
        return [Path("/etc/resolv.conf").resolve()] if self.network else []

    def _empty_file(self) -> Path:
        path = self._script_file.with_name("empty")
        path.touch()
        return path


def home_folders() -> list[Path]:
    """Give the user's home, by both its names if it is reached through a link."""
    home = Path.home()
    return [place for place in dict.fromkeys([home, home.resolve()]) if place != Path("/")]


def _one_to_a_line(paths: Sequence[Path]) -> str:
    return "\n".join(str(path) for path in paths if path.exists())


def _remove_all_but_plain_files(top: Path) -> None:
    """A link would have us read or write what the command cannot, and a pipe would block us."""
    for folder, folders, files in os.walk(top):
        for name in folders + files:
            path = Path(folder, name)
            mode = path.lstat().st_mode
            if not stat.S_ISDIR(mode) and not stat.S_ISREG(mode):
                path.unlink()
