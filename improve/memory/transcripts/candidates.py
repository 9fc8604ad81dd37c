"""Picks from a transcript what may teach a lesson, with its context and without code or secrets."""

import re
from dataclasses import dataclass, field
from typing import Any

from improve import secrets
from improve.memory import corrections, mistakes
from improve.memory.corrections import prose
from improve.memory.sighting import Sighting
from improve.memory.transcripts import cues, rows
from improve.memory.transcripts.files import Transcript, root_of
from improve.memory.transcripts.lines import RowReader
from improve.memory.transcripts.mining import source_of

REMOVED = "[removed]"
_GAP = "[…]"
_LONGEST_WHOLE = 500  # of a prompt that is shown whole
_LONGEST_NEIGHBOUR = 200  # of a sentence that is shown only as context
_LONGEST_WORDS = 3000  # more than `prose` lets through, so that no sentence with a cue is cut
_LONGEST_ERROR = 400
_LONGEST_COMMAND = 200
_COMMANDS_AFTER = 3
_CODE_OR_KEY = re.compile(r"```.*?(?:```|\Z)|-----BEGIN .*?(?:-----END [^\n]*|\Z)", re.DOTALL)
_PLAIN_START = re.compile(r"[\w./-]+(?: (?:--)?[a-z][a-z-]*(?!\S)){,2}(?!\S)")
_CHANGE_OF_FOLDER = re.compile(r"^cd \S+\s*(?:&&|;|\n)\s*")
_ABOUT_THE_SETUP = re.compile(
    r"not (?:found|installed|set|permitted)|no module|denied|refused|unknown|unrecognized",
    re.IGNORECASE,
)


@dataclass(eq=False)
class Candidate:
    """A person's words that may state a rule, or a command's error with what then worked."""

    source: dict[str, Any]
    text: str
    likelihood: int = 0
    call: str = ""  # the agent's last call before the words, or the one that failed
    is_error: bool = False
    then_worked: list[str] = field(default_factory=list)
    recognised: list[Sighting] = field(default_factory=list)  # in the words, without a model

    @property
    def id(self) -> str:
        return str(self.source["id"])


def candidates_in(transcript: Transcript) -> list[Candidate]:
    finder = _Finder(root_of(transcript.path))
    with open(transcript.path, "rb") as file:
        for position, row in RowReader(file):
            for event in rows.events(row):
                if isinstance(event, rows.ToolUse):
                    finder.take_call(event)
                elif isinstance(event, rows.Words):
                    finder.take_words(event, source_of(row, transcript, position))
                else:
                    finder.take_output(event, source_of(row, transcript, position))
    return [it for it in finder.found if it.then_worked or not it.is_error]


class _Finder:
    """Follows a conversation, and collects its candidates."""

    def __init__(self, root: str) -> None:
        self.found: list[Candidate] = []
        self._root = root
        self._open_calls: dict[str, rows.ToolUse] = {}
        self._last_call: rows.ToolUse | None = None
        self._error: Candidate | None = None  # the one that later commands may put right
        self._known_failure: dict[str, Any] | None = None  # the same, as `mistakes` records it
        self._calls_since_error = 0

    def take_call(self, call: rows.ToolUse) -> None:
        self._open_calls[call.id] = call
        self._last_call = call

    def take_words(self, words: rows.Words, source: dict[str, Any]) -> None:
        candidate = _from_words(words.text, source)
        if candidate:
            candidate.call = _outlined(self._last_call) if self._last_call else ""
            self.found.append(candidate)
        self._last_call = None
        self._error = None

    def take_output(self, output: rows.ToolOutput, source: dict[str, Any]) -> None:
        call = self._open_calls.pop(output.call, None)
        if call is None:
            return
        self._last_call = call  # of several sent together, the one that a person then rejects
        self._calls_since_error += 1
        if self._calls_since_error > mistakes.WINDOW:
            self._known_failure = None  # a later fix is not learned without a model
        if output.denied or "command" not in call.input:
            return
        if output.error is None:
            self._take_success(call, source)
        elif mistakes.is_a_failed_command(output.error):
            text = _cleaned(output.error, _LONGEST_ERROR)
            likelihood = 1 if _ABOUT_THE_SETUP.search(text) else 0
            self._error = Candidate(source, text, likelihood, _described(call), is_error=True)
            self._known_failure = mistakes.failure(call.tool, call.input, output.error, self._root)
            self._calls_since_error = 0
            self.found.append(self._error)

    def _take_success(self, call: rows.ToolUse, source: dict[str, Any]) -> None:
        if self._error is None:
            return
        failure = self._known_failure
        if failure and mistakes.fix(failure, call.tool, call.input, self._root, **source):
            self.found.remove(self._error)  # it is learned without a model
            self._error = None
        elif len(self._error.then_worked) < _COMMANDS_AFTER:
            self._error.then_worked.append(_described(call))


def _from_words(text: str, source: dict[str, Any]) -> Candidate | None:
    recognised = corrections.preferences(text, **source)
    harmless = _harmless(text, prose.LONGEST_PROMPT)
    sentences = prose.sentences(_typed(harmless))
    ratings = [cues.likelihood(sentence) for sentence in sentences]
    for quote in dict.fromkeys(sighting.quote for sighting in recognised):
        holders = [at for at, sentence in enumerate(sentences) if quote in sentence]
        if holders:
            ratings[holders[0]] = cues.CERTAIN
        elif quote in prose.normal(harmless):  # or else its line held a secret
            sentences.append(quote)
            ratings.append(cues.CERTAIN)
    if not any(ratings):
        return None
    excerpt = _excerpt(sentences, ratings)
    if secrets.holds_a_secret(excerpt.replace(REMOVED, "")):
        return None  # a password can stand on the line after its label
    return Candidate(source, excerpt, max(ratings), recognised=recognised)


def _typed(text: str) -> str:
    """What the person wrote. Of a document, that may be its first and its last paragraph."""
    typed = prose.typed(text)
    if typed or len(text) <= prose.LONGEST_PROSE:
        return typed
    first, *others = text.strip().split("\n\n")
    opening = prose.typed(first)
    if not opening or not others:
        return opening
    return f"{opening}\n{_GAP}\n{prose.typed(others[-1])}"


def _excerpt(sentences: list[str], ratings: list[int]) -> str:
    """A short prompt whole. Of a longer one, the sentences with a cue and their neighbours."""
    whole = single_spaced(" ".join(sentences))
    if len(whole) <= _LONGEST_WHOLE:
        return whole
    parts: list[str] = []
    for at, sentence in enumerate(sentences):
        is_neighbour = any(ratings[max(0, at - 1) : at + 2])
        if ratings[at] or (is_neighbour and len(sentence) <= _LONGEST_NEIGHBOUR):
            parts.append(sentence)
        elif parts[-1:] != [_GAP]:
            parts.append(_GAP)
    return single_spaced(" ".join(parts))[:_LONGEST_WORDS]


def _described(call: rows.ToolUse) -> str:
    """A command on one line, up to any here-document."""
    command, _, _ = str(call.input["command"]).partition("<<")
    return _cleaned(command.replace("\\\n", " "), _LONGEST_COMMAND)


def _outlined(call: rows.ToolUse) -> str:
    """A command's program and subcommand, or else the tool's name and its file's.

    As context that is enough, and the arguments may hold a password.
    """
    if "command" in call.input:
        start = _PLAIN_START.match(_CHANGE_OF_FOLDER.sub("", str(call.input["command"])))
        return _cleaned(start[0], _LONGEST_COMMAND) if start else call.tool
    _, _, file_name = str(call.input.get("file_path", "")).rpartition("/")
    return _cleaned(f"{call.tool} {file_name}", _LONGEST_COMMAND)


def _cleaned(text: str, limit: int) -> str:
    """The text on one line, without code blocks or secrets, and cut to the limit.

    It is cut last, since half a secret would look harmless.
    """
    return single_spaced(_harmless(text, 2 * limit))[:limit]


def _harmless(text: str, limit: int) -> str:
    """The text without code blocks or secrets, up to about the limit."""
    text = _CODE_OR_KEY.sub(REMOVED, secrets.redact(text))
    lines = rows.storable(text[:limit]).splitlines()
    if len(text) > limit and len(lines) > 1:
        lines.pop()  # it may end in half a secret
    return "\n".join(REMOVED if secrets.holds_a_secret(line) else line for line in lines)


def single_spaced(text: str) -> str:
    return " ".join(text.split())
