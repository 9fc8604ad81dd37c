"""Standing preferences in what a person types, recognised without a model."""

from __future__ import annotations

import re

from improve.memory.finding import PREFERENCE, Finding


def preferences(text: str, *, id: str, conversation: str, time: float) -> list[Finding]:
    pattern = r"(?i)(no, )?(always |never |use \w+, not )[^?\n]*$"
    found = [it for part in text[:2000].split(". ") if re.match(pattern, part) for it in stated_in(part)]
    for it in found:
        it.id, it.conversation, it.time = id, conversation, time
    return found


def stated_in(line: str) -> list[Finding]:
    text = line.strip("-*. \n")[:200]
    choice = re.search(r"(?i)use (\w+)(?:, not (\w+))?", text)
    key = f"do:{choice[1]}".lower() if choice else text.lower()
    opposes = (f"do:{choice[2]}".lower(),) if choice and choice[2] else ()
    it = Finding(id="", kind=PREFERENCE, key=key, text=text, conversation="", time=0, quote=text, opposes=opposes)
    it.topic = topic_of(text)
    return [it] if text else []


def topic_of(text: str) -> str:
    return "testing" if "test" in text.lower() else ""
