"""The part of a Makefile or a justfile that some targets depend on."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

_ASSIGNMENT = re.compile(r"(?:(?:export|override) +)?([\w.-]+) *(?:::?|[?+!])?= *(.*)")
_RULE = re.compile(r"(?!(?:alias|set|define|if\w*) )([^\s:#][^:#]*)::?(?![:=])([^;]*);?(.*)")
_INCLUDE = re.compile(r"(?:-?include|import\??) +(.*)")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]|\{\{ *([\w-]+) *\}\}")


@dataclass
class Rule:
    targets: list[str]
    needs: list[str]
    lines: list[tuple[int, str]]
    body: list[str] = field(default_factory=list)


class Tasks:
    def __init__(self, text: str, just: bool) -> None:
        self.just = just
        self.variables = {"MAKE": "make", "CURDIR": "."}
        self.rules: list[Rule] = []
        self.common: list[
            tuple[int, str]
        ] = []  # variables and directives, which can reach any rule
        for number, line in _lines(text):
            if line[0] in ("\t " if just else "\t") and self.rules:
                self.rules[-1].lines.append((number, line))
                self.rules[-1].body.append(line)
            elif assignment := _ASSIGNMENT.match(line.strip()):
                self.variables[assignment[1]] = self.expand(
                    assignment[2].strip("\"'") if just else assignment[2]
                )
                self.common.append((number, line))
            elif rule := _RULE.match(line):
                targets = self.expand(rule[1]).lstrip("@").split()[: 1 if just else None]
                needs = re.findall(r"[^\s()|]+", self.expand(rule[2]))
                self.rules.append(Rule(targets, needs, [(number, line)], [rule[3]]))
            else:
                self.common.append((number, line))

    def expand(self, text: str) -> str:
        def value(match: re.Match[str]) -> str:
            name = match[1] or match[2]
            return self.variables.get(name, f"${{{name}}}") if name else "$"

        return _REFERENCE.sub(value, text, count=100)[:20_000].replace("$(shell ", "$(")

    @property
    def includes(self) -> list[str]:
        found = (_INCLUDE.match(line) for _, line in self.common)
        return [
            name.strip("\"'") for match in found if match for name in self.expand(match[1]).split()
        ]

    def reached(self, goals: list[str]) -> list[Rule]:
        """With no goal, the default one. Pattern rules and special targets such as `.IGNORE` may always apply."""
        first = [
            name
            for rule in self.rules
            for name in rule.targets
            if name[0] != "." and "%" not in name
        ][:1]
        wanted = set(goals or self.variables.get(".DEFAULT_GOAL", "").split() or first)
        wanted |= {
            name
            for rule in self.rules
            for name in rule.targets
            if name[0] == "." or {"%", "$"} & set(name)
        }
        wanted.discard(".PHONY")
        while True:
            rules = [rule for rule in self.rules if wanted.intersection(rule.targets)]
            if (needs := {name for rule in rules for name in rule.needs}) <= wanted:
                return rules
            wanted |= needs

    def commands(self, goals: list[str]) -> list[str]:
        """Each runs in a shell of its own."""
        lines = [
            self.expand(line).lstrip("\t @+-") for rule in self.reached(goals) for line in rule.body
        ]
        return lines + [
            call for _, line in self.common for call in re.findall(r"\$\(shell (.*)\)", line)
        ]

    def lines(self, goals: list[str]) -> list[tuple[int, str]]:
        return sorted(self.common + [line for rule in self.reached(goals) for line in rule.lines])


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Continued lines are joined, and comments and blank lines left out."""
    start, pending = 1, ""
    for number, line in enumerate([*text.splitlines(), ""], 1):
        pending += line.removesuffix("\\")
        if not line.endswith("\\"):
            if pending.strip() and not pending.lstrip().startswith("#"):
                yield start, pending.rstrip()
            start, pending = number + 1, ""
