"""`improve propose`: a few changes to the instruction file, for a person to take or leave."""

import os
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import write_whole
from improve.memory.curate import Memory, day, id_of
from improve.memory.instructions import NAMES, Instructions
from improve.memory.lessons import Lesson
from improve.memory.store import Store, path_for, project_root
from improve.report.escape import code_span, for_markdown
from improve.text import count

FILE = "CLAUDE_IMPROVEMENTS.md"
MOST = 5
_MARK = "<!-- Written by `improve propose`, and replaced each time. Delete this line to keep the file. -->"
_MOST_EVIDENCE = 5


@dataclass(frozen=True)
class Proposal:
    lessons: list[Lesson]
    file: str
    patch: str
    contradicts: tuple[int, str] | None = None  # a line's number and text


@dataclass(frozen=True)
class Proposals:
    path: Path | None  # None if there was nothing to write
    items: list[Proposal]
    already_said: int


def propose(folder: Path) -> Proposals:
    root = Path(project_root(str(folder)))
    with Store(path_for(str(root))) as store:
        general = [lesson for lesson in Memory.of(store).applied if not lesson.about]
    files = list(
        {
            file.path: file
            for name in NAMES
            if (file := Instructions.read(root, name)).lines is not None
        }.values()
    )
    unsaid = [
        it
        for it in general
        if any(f.contradiction(it) is not None for f in files) or not any(f.says(it) for f in files)
    ]
    items, path = _proposals(unsaid, files), root / FILE
    is_ours = path.is_file() and path.read_bytes().startswith(_MARK.encode())
    if items and os.path.lexists(path) and not is_ours:
        raise ImproveError(
            f"{path} is not one that improve wrote, so it is left alone. Move it away, and try again."
        )
    if items:
        write_whole(path, _page(items))
    elif is_ours:
        path.unlink()  # its patches are taken or outdated
    return Proposals(
        path if items else None, items, sum(any(f.says(it) for f in files) for it in general)
    )


def _proposals(lessons: list[Lesson], files: list[Instructions]) -> list[Proposal]:
    """Contradictions come first: they matter most, and an addition would move the end of the file from under them."""
    if not files:
        first = lessons[:MOST]
        return (
            [
                Proposal(
                    first, NAMES[0], Instructions(NAMES[0], None).adding([it.text for it in first])
                )
            ]
            if first
            else []
        )
    # A CLAUDE.md that only imports AGENTS.md is not where its owner writes.
    home = next(
        (file for file in files if "".join(file.lines or []).strip() != "@AGENTS.md"), files[0]
    )
    found: list[Proposal] = []
    replaced: set[tuple[str, int]] = set()
    for lesson in lessons:
        against = next(
            ((file, at) for file in files if (at := file.contradiction(lesson)) is not None), None
        )
        if against is None:
            found.append(Proposal([lesson], home.path, home.adding([lesson.text])))
            continue
        file, at = against
        is_free = file.is_only_a_rule(at) and replaced.isdisjoint(
            (file.path, at + step) for step in (-1, 0, 1)
        )
        if not is_free and file.says(lesson):
            continue
        replaced.add((file.path, at))
        patch = file.replacing(at, lesson.text) if is_free else file.adding([lesson.text])
        found.append(Proposal([lesson], file.path, patch, (at + 1, (file.lines or [])[at].strip())))
    return sorted(found, key=lambda it: (not it.contradicts, ",0 +" in it.patch))[:MOST]


def _page(items: list[Proposal]) -> str:
    parts = [
        _MARK,
        "# Proposed changes to the agents' instructions",
        f"Delete the sections that you do not want, then run `git apply {FILE}` in this folder. "
        "Each patch also applies alone. New rules land at the end of the file, so move them if its last heading does "
        "not suit them. To hear no more of a lesson, run `improve memory reject ID`.",
    ]
    for number, item in enumerate(items, 1):
        title = (
            for_markdown(item.lessons[0].text) if len(item.lessons) == 1 else f"Start {item.file}"
        )
        parts.append(f"## {number}. {title}")
        if item.contradicts:
            line, text = item.contradicts
            advice = " The patch only adds the new rule, so edit that line yourself." * (
                ",0 +" in item.patch
            )
            parts.append(
                f"**This contradicts {item.file}, line {line}:** {code_span(text, 300)}{advice}"
            )
        parts += [*map(_evidence, item.lessons), f"````diff\n{item.patch}````"]
    return "\n\n".join(parts) + "\n"


def _evidence(lesson: Lesson) -> str:
    seen = count(len(lesson.evidence), "time")
    lines = [f"Lesson `{id_of(lesson.key)}`, confidence {lesson.confidence:.2f}, seen {seen}:\n"]
    for time, source, quote in lesson.evidence[-_MOST_EVIDENCE:]:
        lines.append(
            f"* {day(time)}, {for_markdown(source, 60)}" + f": {for_markdown(quote)}" * bool(quote)
        )
    return "\n".join(lines)
