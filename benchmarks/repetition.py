"""CPU time to look for preferences in a prompt that repeats one phrase, at three lengths."""

import sys
import time

from improve.memory.corrections import preferences, stated_in

PIECES = ("no ", "always use pnpm, ", "不要用", '"', "when a ", "not npm ")
SIZES = (250, 1900, 100_000)  # characters: about the longest sentence and prose, and far beyond
TARGET = 1  # seconds, for all three


def read_repeated(piece, size):
    text = piece * (size // len(piece))
    preferences(text, id="", conversation="", time=0)
    stated_in(text)


def main():
    missed = False
    for piece in PIECES:
        began = time.process_time()
        for size in SIZES:
            read_repeated(piece, size)
        seconds = time.process_time() - began
        met = seconds < TARGET
        print(f"{seconds:5.2f} s  target {TARGET} s {'met' if met else 'MISSED'}  {piece!r}")
        missed |= not met
    return missed


if __name__ == "__main__":
    sys.exit(main())
