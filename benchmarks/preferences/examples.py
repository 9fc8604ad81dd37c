"""Precision and recall of `preferences` on model-written, model-labelled prompts.

They guard each language against regressions, and say nothing about real conversations.
Exits 1 if a target is missed.
"""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

from improve.memory.corrections import preferences

PRECISION = 0.9
RECALL = 0.7
_EXAMPLES = Path(__file__).with_name("examples.jsonl")


def score(show: bool = False) -> dict[str, Counter[str]]:
    """Counts for each language, and for `all`."""
    counts: dict[str, Counter[str]] = {"all": Counter()}
    for line in _EXAMPLES.read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        texts = [it.text for it in preferences(row["text"], id="", conversation="", time=0)]
        right = sum(any(_matches(text, rule) for rule in row["rules"]) for text in texts)
        found = sum(any(_matches(text, rule) for text in texts) for rule in row["rules"])
        for name in ("all", row["language"]):
            tally = counts.setdefault(name, Counter())
            tally.update(
                prompts=1, extracted=len(texts), right=right, stated=len(row["rules"]), found=found
            )
        if show and (right < len(texts) or found < len(row["rules"])):
            mistake = "wrong" if right < len(texts) else "missed"
            print(f"{mistake}: {row['text']!r} {row['rules']} -> {texts}")
    return counts


def _matches(text: str, rule: list[str]) -> bool:
    return all(word.lower() in text.lower() for word in rule)


def _share(part: int, whole: int) -> str:
    return f"{part / whole:.1%} ({part}/{whole})" if whole else "none"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mistakes", action="store_true", help="print each prompt that was misread"
    )
    counts = score(parser.parse_args().mistakes)
    print(f"{'':<5}{'prompts':>8}  {'precision':<20}recall")
    for name, it in sorted(counts.items()):
        precision = _share(it["right"], it["extracted"])
        recall = _share(it["found"], it["stated"])
        print(f"{name:<5}{it['prompts']:>8}  {precision:<20}{recall}")
    total = counts["all"]
    is_precise = total["right"] >= PRECISION * total["extracted"]
    finds_enough = total["found"] >= RECALL * total["stated"]
    return 0 if is_precise and finds_enough else 1


if __name__ == "__main__":
    sys.exit(main())
