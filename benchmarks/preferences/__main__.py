"""Lists the preferences that are found in real transcripts, for a reader to label.

Each line is a JSON object with the rule and the whole prompt, which may hold private text.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from improve.memory.corrections import preferences
from improve.memory.transcripts import files, rows
from improve.memory.transcripts.lines import RowReader


def prompts_in(folder: Path) -> Iterator[str]:
    for transcript in files.find("", [folder]):
        with open(transcript.path, "rb") as file:
            for _, row in RowReader(file):
                yield from (it.text for it in rows.events(row) if isinstance(it, rows.Words))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of Claude Code's transcripts")
    prompts = dict.fromkeys(prompts_in(parser.parse_args().folder))
    for prompt in prompts:
        for found in preferences(prompt, id="", conversation="", time=0):
            print(json.dumps({"rule": found.text, "prompt": prompt}, ensure_ascii=False))
    print(f"Read {len(prompts)} different prompts.", file=sys.stderr)


if __name__ == "__main__":
    main()
