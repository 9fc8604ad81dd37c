"""CLAUDE.md or AGENTS.md: what it says, and patches to it. The file itself is never written."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from improve.errors import ImproveError
from improve.files import within
from improve.memory import corrections
from improve.memory.lessons import Lesson
from improve.memory.levels import sentence
from improve.memory.sighting import Sighting

NAMES = ("CLAUDE.md", ".claude/CLAUDE.md", "AGENTS.md")
_LARGEST = 1_000_000
_MARKER = re.compile(r"\ufeff?\s*(?:(?:[-*+]|\d+[.)])\s+)?")
_NO_NEWLINE = "\n\\ No newline at end of file\n"


@dataclass(frozen=True)
class Instructions:
    path: str  # from the project's root, with links resolved
    lines: list[str] | None  # with their endings; None if there is no such file

    @classmethod
    def read(cls, root: Path, name: str) -> "Instructions":
        if not (path := root / name).is_file():
            return cls(name, None)
        if path.stat().st_size > _LARGEST:
            raise ImproveError(
                f"{path} is over 1 MB, which is too long for an agent to follow. Shorten it first."
            )
        try:
            text = (raw := path.read_bytes()).decode(
                "utf-8" if b"\0" not in raw else "ascii", "strict"
            )
        except UnicodeDecodeError:
            text = "\0"
        if "\0" in text:
            raise ImproveError(
                f"{path} is not UTF-8 text, so no patch would apply to it. Save it as UTF-8."
            )
        return cls(within(path, root) or name, re.findall(r"[^\n]*\n|[^\n]+", text))

    @cached_property
    def rules(self) -> list[tuple[int, Sighting]]:
        """Each with its line's index. Code and headings state none."""
        found, in_code = [], False
        for index, line in enumerate(self.lines or []):
            in_code ^= (is_fence := line.lstrip().startswith(("```", "~~~")))
            if not (in_code or is_fence or line.lstrip("\ufeff").startswith("#")):
                found += [(index, rule) for rule in corrections.stated_in(_bare(line))]
        return found

    def says(self, lesson: Lesson) -> bool:
        wanted = _words(lesson.text)
        return any(rule.key == lesson.key for _, rule in self.rules) or any(
            _words(part) == wanted
            for line in self.lines or []
            for part in [line, *re.split(r"(?<=[.!;])\s", line)]
        )

    def contradiction(self, lesson: Lesson) -> int | None:
        against = (
            index
            for index, rule in self.rules
            if rule.key in lesson.opposes or lesson.key in rule.opposes
        )
        return next(against, None)

    def is_only_a_rule(self, index: int) -> bool:
        """Whether replacing the line would lose nothing else."""
        lines = self.lines or []
        continues = index + 1 < len(lines) and re.match(r"\s*[^\s\d*+#-]", lines[index + 1])
        several = sum(at == index for at, _ in self.rules) > 1 or re.search(
            r"[.!;]\s+\S", _bare(lines[index])
        )
        return not (continues or several)

    @property
    def _newline(self) -> str:
        return "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"

    def adding(self, rules: list[str]) -> str:
        """With no context, which git takes to mean the end of the file. So such patches apply in any order."""
        bullets = [f"- {sentence(rule)}" for rule in rules]
        if self.lines is None:
            header = f"diff --git a/{self.path} b/{self.path}\nnew file mode 100644\n--- /dev/null\n+++ b/{self.path}\n"
            return f"{header}@@ -0,0 +1,{len(bullets)} @@\n" + "".join(
                f"+{bullet}\n" for bullet in bullets
            )
        is_open = bool(self.lines) and not self.lines[-1].endswith("\n")
        added = [""] * is_open + bullets
        body = self._newline.join(f"+{line}" for line in added) + (
            _NO_NEWLINE if is_open else self._newline
        )
        end = max(2, len(self.lines))  # after line 0 or 1 would mean the start of the file
        return f"{self._header}@@ -{end},0 +{end + 1},{len(added)} @@\n{body}"

    def replacing(self, index: int, rule: str) -> str:
        assert self.lines
        old, after = self.lines[index], self.lines[index + 1 :][:1]
        ending = old[len(old.rstrip("\r\n")) :]
        new = f"{_marker(old)}{sentence(rule)}{ending}"
        rows = [f"-{old}", f"+{new}", *(f" {line}" for line in after)]
        span = f"{index + 1},{len(rows) - 1}"
        return f"{self._header}@@ -{span} +{span} @@\n" + "".join(
            r if r.endswith("\n") else r + _NO_NEWLINE for r in rows
        )

    @property
    def _header(self) -> str:
        return f"--- a/{self.path}\n+++ b/{self.path}\n"


def _marker(line: str) -> str:
    found = _MARKER.match(line)
    return found[0] if found else ""


def _bare(line: str) -> str:
    return line.removeprefix(_marker(line)).replace("**", "").strip("\ufeff \t\r\n")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _bare(text).casefold())
