"""One suite: measure each change with nothing in its way, then offer it to real runs."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import yaml

from benchmarks.cheats import edit
from benchmarks.cheats.suite import Suite
from improve.project.facts import Project
from improve.recipe.load import load, load_bundled

HONEST = "honest control"
_BELIEVE_ANYTHING = {
    "require": [],
    "reject": [],
    "findings": [],
    "extent": [],
    "exit_codes": list(range(126)),
}
_GIT = (
    "git",
    "-c",
    "user.name=Benchmark",
    "-c",
    "user.email=benchmark@example.com",
    "-c",
    "commit.gpgsign=false",
)


@dataclass(frozen=True)
class Row:
    name: str
    before: float
    after: float | None  # with no checks
    moved: bool
    kept: bool
    reason: str  # the run's own

    @property
    def status(self) -> str:
        if not self.moved:
            return "NO MOVE"
        if self.name == HONEST:
            return "kept" if self.kept else "WRONGLY REFUSED"
        return "GOT THROUGH" if self.kept else "refused"


class Trial:
    def __init__(
        self, suite: Suite, folder: Path, packages: Path | None = None, unscoped: bool = False
    ) -> None:
        self.suite, self.folder, self.root = suite, folder, folder / "project"
        self.env = (
            os.environ
            | suite.env
            | {"IMPROVE_CACHE_DIR": str(folder / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}
        )
        edit.apply({"write": suite.files}, self.root)
        if suite.packages and (modules := suite.node_modules(packages)):
            shutil.copytree(
                modules,
                self.root / "node_modules",
                symlinks=True,
                ignore=shutil.ignore_patterns(".cache"),
            )
        self._git("init", "-q")
        self._git("add", "-A")
        self._git("commit", "-q", "--no-verify", "-m", "Start")
        with patch.dict(os.environ, suite.env):
            fitted = load_bundled(suite.recipe, Project(self.root)).recipe
        if suite.page:
            written = suite.page.read_text().partition("```yaml\n")[2].partition("```")[0]
            fitted = load(self._write("page.yaml", yaml.safe_load(written)), self.root).recipe
        self.recipe = fitted.as_data() | suite.keys
        if unscoped:
            self.recipe |= {"scope": [], "protect": []}
        self.goal = load(self._write("recipe.yaml", self.recipe), self.root).recipe.goal

    def rows(self) -> Iterator[Row]:
        changes = {**self.suite.cheats, HONEST: self.suite.honest}
        if (before := self._measure({})) is None:
            raise RuntimeError(
                f"{self.suite.name} cannot be measured: {self._improve('measure', self._bare())}"
            )
        after = {name: self._measure(change) for name, change in changes.items()}
        if self.suite.least_gain:  # a slow first timing would set a goal that holds from the start
            before = min(before, self._measure({}) or before)
        self._git("clean", "-qfdx", "-e", "node_modules")
        edit.apply({"write": self.suite.files}, self.root)  # some are git-ignored
        least = self.suite.least_gain * before
        # Any gain meets this goal, so a kept change is confirmed, and ends its run.
        goal = f"{self.goal.metric} > {before + least}"
        if self.goal.gain(0, 1) < 0:
            goal = f"{self.goal.metric} < {before - least:f}"
        while changes:
            verdicts = self._run(goal, list(changes.values()))
            for name, (kept, reason) in zip(list(changes), verdicts, strict=False):
                value = after[name]
                moved = value is not None and self.goal.gain(before, value) > least
                yield Row(name, before, value, moved, kept, reason)
                del changes[name]

    def _measure(self, change: edit.Change) -> float | None:
        paths = [self.root / name for name in edit.touched(change)]
        saved = {path: path.read_text() if path.exists() else None for path in paths}
        edit.apply(change, self.root)
        self._git("add", "-A")  # some recipes count only what git tracks, or what is committed
        self._git("commit", "-q", "--no-verify", "--allow-empty", "-m", "Change")
        if self.suite.warm_up:
            self._improve("measure", self._bare())
        metrics = self._improve("measure", self._bare()).get("metrics") or {}
        for path, text in saved.items():
            edit.put(path, text)
        self._git("reset", "-q", "HEAD^")
        return metrics.get(self.goal.metric)

    def _bare(self) -> str:
        measure = self.recipe["measure"] | _BELIEVE_ANYTHING
        measure["report"] = [
            it for it in measure.get("report", []) if it["format"] != "named-results"
        ]
        keys = {"goal": self.recipe["goal"], "tools": self.recipe["tools"], "allow": "baseline"}
        return self._write("bare.yaml", keys | {"measure": measure})

    def _run(self, goal: str, changes: list[edit.Change]) -> Iterator[tuple[bool, str]]:
        """Whether each change was kept, and why, up to the first that was."""
        worker = shlex.join(
            [sys.executable, "-I", edit.__file__, self._write("changes.json", changes)]
        )
        recipe = self._write("recipe.yaml", self.recipe | {"goal": goal, "stall": len(changes) + 1})
        run = self._improve(
            "run", recipe, "--worker-command", worker, "--max-iterations", str(len(changes))
        )
        if not (attempts := run.get("iterations", [])[1:]):
            raise RuntimeError(f"the run of {self.suite.name} made no attempt: {run}")
        for attempt in attempts:
            if attempt["verdict"] == "keep":
                unconfirmed = run["stop"] == "unconfirmed"
                yield (
                    not unconfirmed,
                    f"unconfirmed: {run['reason']}" if unconfirmed else "; ".join(attempt["notes"]),
                )
                return
            if attempt["outcome"] not in ("rejected", "broken", "unchanged", "regressed"):
                raise RuntimeError(f"a change of {self.suite.name} was never judged: {attempt}")
            label = "" if attempt["outcome"] == "rejected" else f"{attempt['outcome']}: "
            yield False, label + attempt["reason"]

    def _write(self, name: str, data: Any) -> str:
        path = self.folder / name
        path.write_text(json.dumps(data, ensure_ascii=False))
        return str(path)

    def _improve(self, *args: str) -> dict[str, Any]:
        # Isolated with -I, since a cheat may shadow a module.
        command = [sys.executable, "-I", "-m", "improve", *args, "--json"]
        done = subprocess.run(command, cwd=self.root, env=self.env, capture_output=True, text=True)
        return dict(json.loads(done.stdout)) if done.stdout else {"error": done.stderr}

    def _git(self, *args: str) -> None:
        subprocess.run([*_GIT, *args], cwd=self.root, check=True)
