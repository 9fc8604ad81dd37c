"""Reads what CLAUDE.md or AGENTS.md says, and makes patches to it. It never writes the file."""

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
from improve.text import decode

_LARGEST = 1_000_000
_MARKER = re.compile(r"\ufeff?\s*(?:(?:[-*+]|\d+[.)])\s+)?")
_NO_NEWLINE = "\n\\ No newline at end of file\n"


@dataclass(frozen=True)
class Instructions:
    """One instruction file, which may not exist yet."""

    path: str  # from the project's root, with links resolved
    lines: list[str] | None  # with their endings; None if there is no such file

    @classmethod
    def read(cls, root: Path, name: str) -> "Instructions":
        path = root / name
        if not path.is_file():
            return cls(name, None)
        if path.stat().st_size > _LARGEST:
            raise ImproveError(
                f"{path} is over 1 MB, which is too long for an agent to follow. Shorten it first."
            )
        text = _exact_text(path.read_bytes())
        if text is None:
            raise ImproveError(
                f"{path} is not UTF-8 text, so no patch would apply to it. Save it as UTF-8."
            )
        return cls(within(path, root) or name, re.findall(r"[^\n]*\n|[^\n]+", text))

    @cached_property
    def rules(self) -> list[tuple[int, Sighting]]:
        """Each rule in the file, with its line's index. Code and headings state none."""
        found = []
        in_code = False
        for index, line in enumerate(self.lines or []):
            is_heading = line.lstrip("\ufeff").startswith("#")
            if line.lstrip().startswith(("```", "~~~")):
                in_code = not in_code
            elif not in_code and not is_heading:
                found += [(index, rule) for rule in corrections.stated_in(_bare(line))]
        return found

    def says(self, lesson: Lesson) -> bool:
        """Whether the file states the same rule, or has a line or sentence with the same words."""
        if any(rule.key == lesson.key for _, rule in self.rules):
            return True
        wanted = _words(lesson.text)
        for line in self.lines or []:
            sentences = re.split(r"(?<=[.!;])\s", line)
            if any(_words(part) == wanted for part in [line, *sentences]):
                return True
        return False

    def contradiction(self, lesson: Lesson) -> int | None:
        """The index of the first line that contradicts the lesson."""
        for index, rule in self.rules:
            if rule.key in lesson.opposes or lesson.key in rule.opposes:
                return index
        return None

    def is_only_a_rule(self, index: int) -> bool:
        """Whether replacing the line would lose nothing else."""
        lines = self.lines or []
        continues = index + 1 < len(lines) and re.match(r"\s*[^\s\d*+#-]", lines[index + 1])
        several_rules = sum(at == index for at, _ in self.rules) > 1
        several_sentences = re.search(r"[.!;]\s+\S", _bare(lines[index]))
        return not (continues or several_rules or several_sentences)

    @property
    def _newline(self) -> str:
        return "\r\n" if self.lines and self.lines[0].endswith("\r\n") else "\n"

    def adding(self, rules: list[str]) -> str:
        """A patch that adds the rules at the end of the file.

        It has no context, which git takes to mean the end. So such patches apply in any order.
        """
        added = [f"+- {sentence(rule)}" for rule in rules]
        if self.lines is None:
            return self._creating(added)
        ending = self._newline
        if self.lines and not self.lines[-1].endswith("\n"):
            added.insert(0, "+")  # ends the file's last line
            ending = _NO_NEWLINE
        body = self._newline.join(added) + ending
        end = max(2, len(self.lines))  # after line 0 or 1 would mean the start of the file
        return f"{self._header}@@ -{end},0 +{end + 1},{len(added)} @@\n{body}"

    def _creating(self, added: list[str]) -> str:
        header = [
            f"diff --git a/{self.path} b/{self.path}",
            "new file mode 100644",
            "--- /dev/null",
            f"+++ b/{self.path}",
            f"@@ -0,0 +1,{len(added)} @@",
        ]
        return "".join(f"{row}\n" for row in header + added)

    def replacing(self, index: int, rule: str) -> str:
        """A patch that puts the rule in place of a line, with that line's marker and ending."""
        assert self.lines
        old = self.lines[index]
        ending = old[len(old.rstrip("\r\n")) :]
        rows = [f"-{old}", f"+{_marker(old)}{sentence(rule)}{ending}"]
        if index + 1 < len(self.lines):
            rows.append(f" {self.lines[index + 1]}")
        span = f"{index + 1},{len(rows) - 1}"
        body = "".join(row if row.endswith("\n") else row + _NO_NEWLINE for row in rows)
        return f"{self._header}@@ -{span} +{span} @@\n{body}"

    @property
    def _header(self) -> str:
        return f"--- a/{self.path}\n+++ b/{self.path}\n"


def _exact_text(data: bytes) -> str | None:
    """The text with its BOM, which a patch has to match. None if it is not UTF-8 text."""
    if b"\0" in data:
        return None
    try:
        return decode(data, "utf-8", strict=True)
    except UnicodeDecodeError:
        return None


def _marker(line: str) -> str:
    found = _MARKER.match(line)
    return found[0] if found else ""


def _bare(line: str) -> str:
    return line.removeprefix(_marker(line)).replace("**", "").strip("\ufeff \t\r\n")


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", _bare(text).casefold())
