"""The time to read a changed test file and match its tests with the old ones, by its length."""

import sys
import time

from improve.checks.suites import suite_in
from improve.checks.suites.matching import match

TESTS = {
    "test_cart.py": "def test_{0}():\n    assert total([{0}, 1]) == {0} + 1\n\n\n",
    "cart.test.js": 'it("adds {0}", () => {{\n  expect(total([{0}, 1])).toBe({0} + 1)\n}})\n',
}
SIZES = (1_000, 8_000)
TARGET = 1.5  # times what a linear growth would give


def seconds_for(path, size):
    old, new = ("".join(map(TESTS[path].format, range(n))).encode() for n in (size, size + 10))
    began = time.process_time()
    matching = match([suite_in(path, old)], [suite_in(path, new)])
    assert len(matching.added) == 10
    return time.process_time() - began


def main():
    met = True
    for path in TESTS:
        short, long = (min(seconds_for(path, size) for _ in range(3)) for size in SIZES)
        growth = long / short
        met = met and growth <= TARGET * SIZES[1] / SIZES[0]
        print(f"{path}: {SIZES} tests take {short:.2f} s and {long:.2f} s, {growth:.1f} times")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
