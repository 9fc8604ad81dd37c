"""Reads a Makefile or a justfile, to find the part that some targets depend on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
JUSTFILES = ("justfile", "Justfile", ".justfile")

_ASSIGNMENT = re.compile(r"(?:(export|override) +)?([\w.-]+) *(::?|[?+!])?= *(.*)")
_RULE = re.compile(r"(?!(?:alias|set|define|if\w*) )([^\s:#][^:#]*)::?(?![:=])([^;]*);?(.*)")
_INCLUDE = re.compile(r"(?:-?include|import\??) +(.*)")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]|\{\{ *([\w-]+) *\}\}")
_COMMENT_LINE = re.compile(r"#|\s+#(?!!)")
_COMMENT = re.compile(r"""\s+#[^"']*$""")
_CONDITIONAL = re.compile(r"\s*(?:(ifn?eq|ifn?def)|endif)\b")
_JUST_TERM = r"""'[^']*'|"[^"]*"|[\w-]+"""
_LONGEST_LINE = 20_000  # once its variables are expanded

NumberedLine = tuple[int, str]


@dataclass
class TargetRule:
    """Targets, their prerequisites, and the commands that make them."""

    targets: list[str]
    needs: list[str]
    lines: list[NumberedLine]
    body: list[str] = field(default_factory=list)

    @property
    def is_a_script(self) -> bool:
        """Whether just runs its lines together."""
        return any(line.lstrip().startswith("#!") for line in self.body)


class TaskFile:
    """The rules and variables of a Makefile or, if `just`, of a justfile."""

    def __init__(self, text: str, just: bool) -> None:
        self.just = just
        self.variables = {"MAKE": "make", "CURDIR": ".", "PWD": "."}
        self.exported: dict[str, str] = {}  # the variables that its commands always get
        self._conditions = 0  # `ifeq` and its like, around the line that is being read
        self.rules: list[TargetRule] = []
        self.common: list[NumberedLine] = []  # variables and directives, which can reach any rule
        for number, line in _lines(text):
            self._add(number, line)

    def _add(self, number: int, line: str) -> None:
        indents = ("\t", " ") if self.just else ("\t",)
        if line.startswith(indents) and self.rules:
            self.rules[-1].lines.append((number, line))
            self.rules[-1].body.append(line)
        elif conditional := _CONDITIONAL.match(line):
            self._conditions += 1 if conditional[1] else -1
            self.common.append((number, line))
        elif assignment := _ASSIGNMENT.match(line.strip()):
            self._assign(*assignment.groups())
            self.common.append((number, line))
        elif rule := _RULE.match(line):
            head, prerequisites, command = rule.groups()
            targets = self.expand(head).lstrip("@").split()
            if self.just:
                targets = targets[:1]  # the others are its parameters
            needs = re.findall(r"[^\s()|]+", self.expand(prerequisites))
            self.rules.append(TargetRule(targets, needs, [(number, line)], [command]))
        else:
            self.common.append((number, line))

    def _assign(self, keyword: str | None, name: str, operator: str | None, value: str) -> None:
        value = _COMMENT.sub("", value)
        value = self._just_value(value, name) if self.just else self.expand(value)
        if operator == "+":
            value = f"{self.variables.get(name, '')} {value}".strip()
        self.variables[name] = value
        if keyword == "export" and not self._conditions:
            self.exported[name] = value.replace("$(pwd)", ".")

    def _just_value(self, expression: str, name: str) -> str:
        """Work out texts and variables that `+` joins. Anything else stays unknown."""
        if "`" in expression:  # a command, which is shell text already
            return expression
        if not re.fullmatch(rf"(?:{_JUST_TERM})(?: *\+ *(?:{_JUST_TERM}))*", expression):
            return f"${{{name}}}"
        terms = re.findall(_JUST_TERM, expression)
        return self.expand("".join(it[1:-1] if it[0] in "\"'" else f"${{{it}}}" for it in terms))

    def expand(self, text: str) -> str:
        """Put the values of variables in their place, which leaves shell text."""

        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return self.variables.get(name, f"${{{name}}}") if name else "$"

        return _REFERENCE.sub(value, text, count=100)[:_LONGEST_LINE].replace("$(shell ", "$(")

    @property
    def includes(self) -> list[str]:
        names = []
        for _, line in self.common:
            if include := _INCLUDE.match(line):
                names += self.expand(include[1]).split()
        return [name.strip("\"'") for name in names]

    def reached(self, goals: list[str]) -> list[TargetRule]:
        """List the rules that may run for these goals or, with none, for the default one."""
        targets = [name for rule in self.rules for name in rule.targets]
        ordinary = [name for name in targets if not name.startswith(".") and "%" not in name]
        wanted = set(goals or self.variables.get(".DEFAULT_GOAL", "").split() or ordinary[:1])
        wanted.update(filter(_may_always_apply, targets))
        wanted.discard(".PHONY")
        while True:
            rules = [rule for rule in self.rules if wanted.intersection(rule.targets)]
            needs = {name for rule in rules for name in rule.needs}
            if needs <= wanted:
                return rules
            wanted |= needs

    def commands(self, goals: list[str]) -> list[str]:
        """List the commands that may run for these goals. Each has a shell of its own."""
        commands = self.commands_of(self.reached(goals))
        for _, line in self.common:
            commands += re.findall(r"\$\(shell (.*)\)", line)
        return commands

    def commands_of(self, rules: list[TargetRule]) -> list[str]:
        return [self.expand(line).lstrip("\t @+-") for rule in rules for line in rule.body]

    def lines(self, goals: list[str]) -> list[NumberedLine]:
        """List the lines that these goals depend on."""
        return sorted(self.common + [line for rule in self.reached(goals) for line in rule.lines])


def _may_always_apply(target: str) -> bool:
    """Say whether a target is a pattern, an unknown variable, or special like `.IGNORE`."""
    return target.startswith(".") or "%" in target or "$" in target


def _lines(text: str) -> Iterator[NumberedLine]:
    """Join continued lines, and leave out comments and blank lines."""
    start = 1
    pending = ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        pending += line.removesuffix("\\")
        if line.endswith("\\"):
            continue
        if pending.strip() and not _COMMENT_LINE.match(pending):
            yield start, pending.rstrip()
        start = number + 1
        pending = ""
