"""The pytest plugin that hands the collected tests to `BugTrials`, in place of running them."""

from __future__ import annotations

from typing import Any

import pytest

from .bug_trials import BugTrials


class PytestBugs:
    """pytest's tests, for planted bugs."""

    def __init__(self, config: Any) -> None:
        self.errors: list[BaseException | None] = []
        # xdist would run them in processes of its own.
        config.option.dist = "no"
        config.option.tx = []
        config.option.maxfail = 0
        config.option.reruns = 0

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: Any) -> bool:
        self.session = session
        self.names = [session.config.cwd_relative_nodeid(item.nodeid) for item in session.items]
        BugTrials(self).run()
        return True

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Any:
        report = (yield).get_result()
        if report.failed:
            self.errors.append(call.excinfo.value if call.excinfo else None)

    def run(self, test: int) -> list[BaseException | None]:
        item = self.session.items[test]
        self.errors = []
        item.repr_failure = item._repr_failure_py = _no_traceback
        # Which test comes next is not known, so fixtures are left until one has no use for them.
        self.session._setupstate.teardown_exact(item)
        item.ihook.pytest_runtest_protocol(item=item, nextitem=item.parent)
        return self.errors

    def finish(self) -> None:
        self.session._setupstate.teardown_exact(None)


def _no_traceback(*_: Any, **__: Any) -> str:
    """Writing one takes longer than most tests do."""
    return "failed"
