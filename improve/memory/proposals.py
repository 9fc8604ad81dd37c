"""`improve propose`: writes a few patches to the instruction file, for a person to choose from."""

import os
from dataclasses import dataclass
from pathlib import Path

from improve.errors import ImproveError
from improve.files import write_whole
from improve.memory.curate import Memory, day, id_of
from improve.memory.instructions import Instructions
from improve.memory.lessons import Lesson
from improve.memory.store import Store, path_for, project_root
from improve.project.instructions import NAMES
from improve.report.escape import code_span, for_markdown
from improve.text import count

FILE = "CLAUDE_IMPROVEMENTS.md"
MOST = 5
_MARK = (
    "<!-- Written by `improve propose`, and replaced each time. "
    "Delete this line to keep the file. -->"
)
_MOST_EVIDENCE = 5


@dataclass(frozen=True)
class Proposal:
    """A patch that puts lessons into an instruction file."""

    lessons: list[Lesson]
    file: str
    patch: str
    contradicts: tuple[int, str] | None = None  # a line's number and text
    replaces: bool = False  # whether the patch replaces that line, or only adds lines


@dataclass(frozen=True)
class Proposals:
    """What `propose` found, and where it wrote that."""

    path: Path | None  # None if there was nothing to write
    items: list[Proposal]
    already_said: int
    waiting: int  # lessons for which there was no room this time


def propose(folder: Path) -> Proposals:
    """Write the proposals to FILE, or remove our earlier FILE if there are none."""
    root = Path(project_root(str(folder)))
    with Store(path_for(str(root))) as store:
        general = [lesson for lesson in Memory.of(store).applied if not lesson.about]
    files = _instruction_files(root)
    already_said = sum(_is_said(lesson, files) for lesson in general)
    needed = [it for it in general if _contradiction(it, files) or not _is_said(it, files)]
    if files:
        edits = _edits(needed, files)
        items, waiting = edits[:MOST], len(edits[MOST:])
    else:
        items, waiting = _new_file(needed[:MOST]), len(needed[MOST:])

    path = root / FILE
    is_ours = path.is_file() and path.read_bytes().startswith(_MARK.encode())
    if items and os.path.lexists(path) and not is_ours:
        raise ImproveError(
            f"{path} is not one that improve wrote, so it is left alone. "
            "Move it away, and try again."
        )
    if items:
        write_whole(path, _page(items))
    elif is_ours:
        path.unlink()  # its patches are taken or outdated
    return Proposals(path if items else None, items, already_said, waiting)


def files_that_say(folder: Path, lesson: Lesson) -> list[str]:
    """The instruction files that seem to hold the lesson. No file, if one cannot be read."""
    try:
        files = _instruction_files(Path(project_root(str(folder))))
    except ImproveError:
        return []
    return [file.path for file in files if file.says(lesson)]


def _instruction_files(root: Path) -> list[Instructions]:
    """Those that exist, each once, though one may be a link to another."""
    files = [Instructions.read(root, name) for name in NAMES]
    by_path = {file.path: file for file in files if file.lines is not None}
    return list(by_path.values())


def _is_said(lesson: Lesson, files: list[Instructions]) -> bool:
    return any(file.says(lesson) for file in files)


def _contradiction(lesson: Lesson, files: list[Instructions]) -> tuple[Instructions, int] | None:
    """The first file that contradicts the lesson, and the index of its line."""
    for file in files:
        index = file.contradiction(lesson)
        if index is not None:
            return file, index
    return None


def _new_file(lessons: list[Lesson]) -> list[Proposal]:
    if not lessons:
        return []
    file = Instructions(NAMES[0], None)
    return [Proposal(lessons, file.path, file.adding([lesson.text for lesson in lessons]))]


def _edits(lessons: list[Lesson], files: list[Instructions]) -> list[Proposal]:
    """A proposal for each lesson.

    Contradictions come first, since they matter most. Replacements come before additions, which
    would move the end of the file from under them.
    """
    # A CLAUDE.md that only imports AGENTS.md is not where its owner writes.
    written = [file for file in files if "".join(file.lines or []).strip() != "@AGENTS.md"]
    main_file = (written or files)[0]
    found: list[Proposal] = []
    contradicted: set[tuple[str, int]] = set()
    for lesson in lessons:
        against = _contradiction(lesson, files)
        if against is None:
            found.append(Proposal([lesson], main_file.path, main_file.adding([lesson.text])))
            continue
        file, index = against
        line = (index + 1, (file.lines or [])[index].strip())
        # Patches to neighbouring lines would not apply together.
        is_near_another = any((file.path, index + step) in contradicted for step in (-1, 0, 1))
        if file.is_only_a_rule(index) and not is_near_another:
            patch = file.replacing(index, lesson.text)
            found.append(Proposal([lesson], file.path, patch, line, replaces=True))
        elif file.says(lesson):
            continue
        else:
            found.append(Proposal([lesson], file.path, file.adding([lesson.text]), line))
        contradicted.add((file.path, index))
    found.sort(key=lambda it: (not it.contradicts, not it.replaces))
    return found


def _page(items: list[Proposal]) -> str:
    parts = [
        _MARK,
        "# Proposed changes to the agents' instructions",
        f"Delete the sections that you do not want, then run `git apply {FILE}` in this folder. "
        "Each patch also applies alone. New rules land at the end of the file, so move them if its "
        "last heading does not suit them. "
        "To hear no more of a lesson, run `improve memory reject ID`.",
    ]
    for number, item in enumerate(items, 1):
        parts += _section(number, item)
    return "\n\n".join(parts) + "\n"


def _section(number: int, item: Proposal) -> list[str]:
    title = for_markdown(item.lessons[0].text) if len(item.lessons) == 1 else f"Start {item.file}"
    parts = [f"## {number}. {title}"]
    if item.contradicts:
        line, text = item.contradicts
        warning = f"**This contradicts {item.file}, line {line}:** {code_span(text, 300)}"
        if not item.replaces:
            warning += " The patch only adds the new rule, so edit that line yourself."
        parts.append(warning)
    for lesson in item.lessons:
        if len(item.lessons) > 1:
            parts.append(f"### {for_markdown(lesson.text)}")
        parts.append(_evidence(lesson))
    parts.append(f"````diff\n{item.patch}````")
    return parts


def _evidence(lesson: Lesson) -> str:
    seen = count(len(lesson.evidence), "time")
    lines = [f"Lesson `{id_of(lesson.key)}`, confidence {lesson.confidence:.2f}, seen {seen}:\n"]
    for time, source, quote in lesson.evidence[-_MOST_EVIDENCE:]:
        line = f"* {day(time)}, {for_markdown(source, 60)}"
        lines.append(f"{line}: {for_markdown(quote)}" if quote else line)
    return "\n".join(lines)
