"""Finds the pipelines in shell text whose failure the text itself does not look at."""

from dataclasses import dataclass, field

from improve.project.commands import ShellToken, SimpleCommand, commands_in, token_lists

_OPENING = {"{", "if", "while", "until", "for", "case"}
_CLOSING = {"}", "fi", "done", "esac"}
_BEFORE_A_CONDITION = {"if", "elif", "while", "until"}
_BETWEEN_PARTS = {"then", "elif", "else", "do"}

Span = tuple[int, int]


@dataclass(frozen=True)
class PipeStage:
    """What stands on one side of a `|`: a command, or a group or a loop of them."""

    start: int
    end: int
    commands: list[SimpleCommand]


@dataclass(frozen=True)
class Pipeline:
    """Two or more stages, each of which reads the one before."""

    stages: list[PipeStage]
    is_substituted: bool  # it is within `$(...)`


def pipelines_in(text: str) -> list[Pipeline]:
    """Leave out those in a condition, after `!`, before `|| fallback` or in the background."""
    if "|" not in text:
        return []
    commands = commands_in(text)
    found: list[tuple[list[Span], bool]] = []
    handled: list[Span] = []
    for index, tokens in enumerate(token_lists(text)):
        finder = _Finder(text, commands)
        finder.read(tokens)
        found += [(spans, index > 0) for spans in finder.pipelines]
        handled += finder.handled

    pipelines = []
    for spans, is_substituted in found:
        stages = [PipeStage(*span, _within(span, commands)) for span in spans]
        is_handled = any(start <= spans[0][0] < end for start, end in handled)
        # A stage without a command is text that the grammar misread, such as a here-document.
        if not is_handled and all(stage.commands for stage in stages):
            pipelines.append(Pipeline(stages, is_substituted))
    return pipelines


def _within(span: Span, commands: list[SimpleCommand]) -> list[SimpleCommand]:
    return [command for command in commands if span[0] <= command.spans[0][0] < span[1]]


@dataclass
class _Group:
    """The text as a whole, or what a bracket or a keyword has opened."""

    is_condition: bool = False
    stage: Span | None = None  # the one that is being read
    stages: list[Span] = field(default_factory=list)  # those before it in its pipeline
    is_negated: bool = False
    list_start: int | None = None  # of the pipelines that `&&` and `||` have joined so far
    before_or: Span | None = None  # what the present pipeline is the fallback for


class _Finder:
    """Groups tokens into pipelines. The grammar's own grouping goes wrong at redirections."""

    def __init__(self, text: str, commands: list[SimpleCommand]) -> None:
        self.pipelines: list[list[Span]] = []
        self.handled: list[Span] = []  # where a failure is expected, or is not waited for
        self._text = text
        self._commands = commands
        self._groups = [_Group()]
        self._after_a_group = False

    def read(self, tokens: list[ShellToken]) -> None:
        position = 0
        for index, token in enumerate(tokens):
            if "\n" in self._text[position : token.start].replace("\\\n", ""):
                self._end_pipeline("\n")
            following = tokens[index + 1] if index + 1 < len(tokens) else None
            goes_on = following and following.role == "word" and following.start == token.end
            self._take(token, is_whole_word=not goes_on)
            position = token.end
        self._end_pipeline("\n")

    def _take(self, token: ShellToken, is_whole_word: bool) -> None:
        typed = self._text[token.start : token.end]
        group = self._groups[-1]
        may_be_a_keyword = is_whole_word and (group.stage is None or self._after_a_group)
        keyword = typed if token.role == "word" and may_be_a_keyword else None
        self._after_a_group = False
        if token.role == "operator":
            self._take_operator(typed)
        elif token.role == "bracket":
            for bracket in typed.removeprefix("$"):
                if bracket == "(":
                    self._open(token)
                else:
                    self._close(token)
        elif keyword in _OPENING:
            self._open(token, is_condition=keyword in _BEFORE_A_CONDITION)
        elif keyword in _CLOSING:
            self._close(token)
        elif keyword in _BETWEEN_PARTS:
            self._end_pipeline(";")
            group.is_condition = keyword in _BEFORE_A_CONDITION
        elif keyword == "!":
            group.is_negated = True
        else:
            self._extend(token)

    def _extend(self, token: ShellToken) -> None:
        group = self._groups[-1]
        group.stage = (group.stage[0] if group.stage else token.start, token.end)

    def _open(self, token: ShellToken, is_condition: bool = False) -> None:
        self._extend(token)
        self._groups.append(_Group(is_condition))

    def _close(self, token: ShellToken) -> None:
        self._end_pipeline(";")
        if len(self._groups) > 1:
            self._groups.pop()
        self._extend(token)
        self._after_a_group = True

    def _take_operator(self, operator: str) -> None:
        group = self._groups[-1]
        if operator == "|" and group.stage:
            group.stages.append(group.stage)
            group.stage = None
        else:
            self._end_pipeline(operator)

    def _end_pipeline(self, operator: str) -> None:
        group = self._groups[-1]
        if group.stage is None:
            return  # a line may end in `|` or `&&`
        spans = [*group.stages, group.stage]
        whole = (spans[0][0], spans[-1][1])
        if len(spans) > 1:
            self.pipelines.append(spans)
        if group.is_condition or group.is_negated:
            self.handled.append(whole)
        if group.before_or and not self._gives_up(whole):
            self.handled.append(group.before_or)

        joined = (whole[0] if group.list_start is None else group.list_start, whole[1])
        if operator == "&":
            self.handled.append(joined)
        group.before_or = joined if operator == "||" else None
        group.list_start = joined[0] if operator in ("&&", "||") else None
        group.stage = None
        group.stages = []
        group.is_negated = False

    def _gives_up(self, fallback: Span) -> bool:
        """Say whether what follows `||` passes the failure on, as `exit 1` does."""
        return any(
            command.words[0] in ("exit", "return", "false") and command.words[1:] != ["0"]
            for command in _within(fallback, self._commands)
        )
