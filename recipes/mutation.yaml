description: Raise the share of planted bugs that the tests catch (Python and JavaScript)
extends: coverage
measure:
  bugs: 200  # drawn from the source once, and the same for the whole run
goal: caught >= 90
prompt: |
  Add tests that fail with the bugs listed below, and pass on the code as it is. Follow the layout and style of the existing tests.
  Assert exact results through the public interface, with inputs on both sides of each boundary.
  Some bugs change nothing that can be observed. Pass over those.
  If a test reveals a real bug, leave that test out, and describe the bug in your reply, on one line that starts with `BUG:`.
worker: auto
