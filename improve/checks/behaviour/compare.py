"""Compares two versions of a file, statement by statement."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from improve.checks.behaviour.statements import UNUSED, CodeStatement, is_variable

Block = Sequence[CodeStatement]


@dataclass(frozen=True)
class Edit:
    """A change that may alter what the code does."""

    line: int  # in the new version
    what: str  # such as "removes a call to charge()"
    # The lines of the new version that a test must run to try the edit. There are none if no
    # line can show that, as for a branch that is gone.
    lines: tuple[int, ...] = ()


def edits_between(old: Block, new: Block, line: int = 1) -> list[Edit]:
    """`line` is where the new block is, for the case that it is empty."""
    edits: list[Edit] = []
    for before, after in _differences(old, new):
        gone = old[before]
        come = new[after]
        if len(gone) == len(come) == 1 and _are_alike(gone[0], come[0]):
            edits += _within(gone[0], come[0])
        elif come:
            edits.append(_replacement(gone, come))
        else:
            edits += _removal(gone, new, after.start, line)
    return edits


def _differences(old: Block, new: Block) -> Iterator[tuple[slice, slice]]:
    """Yield the stretches that differ. Statements that correspond come one pair at a time."""
    wholes = SequenceMatcher(None, [it.whole for it in old], [it.whole for it in new])
    for tag, old_start, old_end, new_start, new_end in wholes.get_opcodes():
        if tag == "equal":
            continue
        headings = SequenceMatcher(
            None,
            [it.heading for it in old[old_start:old_end]],
            [it.heading for it in new[new_start:new_end]],
        )
        for _, old_from, old_to, new_from, new_to in headings.get_opcodes():
            before = range(old_start + old_from, old_start + old_to)
            after = range(new_start + new_from, new_start + new_to)
            if len(before) != len(after):
                yield slice(before.start, before.stop), slice(after.start, after.stop)
                continue
            for first, second in zip(before, after, strict=True):
                if old[first].whole != new[second].whole:
                    yield slice(first, first + 1), slice(second, second + 1)


def _are_alike(old: CodeStatement, new: CodeStatement) -> bool:
    """Say whether two statements have bodies that are to be compared, as two loops do."""
    is_renamed = old.kind == new.kind == "definition"
    return bool(old.body) and (old.description == new.description or is_renamed)


def _within(old: CodeStatement, new: CodeStatement) -> list[Edit]:
    old = old.renamed(_renamings(old, new))
    edits = edits_between(old.body, new.body, new.lines[0])
    if _same_but_for_unused(old.tokens, new.tokens):
        return edits
    lines = new.lines
    if new.kind == "definition" and new.body:
        lines += new.body[0].lines  # the heading runs even if the function is never called
    return [Edit(new.lines[0], f"changes {new.description}", lines), *edits]


def _same_but_for_unused(old: Sequence[str], new: Sequence[str]) -> bool:
    """A parameter has not changed just because the body has stopped or begun to read it."""
    if len(old) != len(new):
        return False
    differing = [pair for pair in zip(old, new, strict=True) if pair[0] != pair[1]]
    return all(UNUSED in pair and any(map(is_variable, pair)) for pair in differing)


def _renamings(old: CodeStatement, new: CodeStatement) -> dict[str, str]:
    """Pair the variables that only the old function has with those that only the new one has."""
    if not old.variables:
        return {}
    old_tokens = {token for inner in old.walk() for token in inner.tokens}
    new_tokens = {token for inner in new.walk() for token in inner.tokens}
    gone = [name for name in old.variables if name in old_tokens and name not in new_tokens]
    come = [name for name in new.variables if name in new_tokens and name not in old_tokens]
    return dict(zip(gone, come, strict=True)) if len(gone) == len(come) else {}


def _replacement(gone: Block, come: Block) -> Edit:
    statements = [inner for outer in come for inner in outer.walk()]
    lines = tuple(line for statement in statements for line in statement.lines)
    what = f"changes {gone[0].description}" if gone else f"adds {come[0].description}"
    return Edit(lines[0], what, lines)


def _removal(gone: Block, new: Block, index: int, line: int) -> list[Edit]:
    """Judge removed statements by the one that takes their place, or else the one before."""
    gone = [statement for statement in gone if not statement.is_unused]
    if not gone:
        return []
    what = f"removes {gone[0].description}"
    if not new:
        return [Edit(line, what)]
    neighbour = new[min(index, len(new) - 1)]
    # That the neighbour runs says nothing of a body, or of what came after a branch.
    shows_nothing = any(it.body for it in gone) or (index == len(new) and neighbour.body)
    return [Edit(neighbour.lines[0], what, () if shows_nothing else neighbour.lines)]
