"""`make test-lowest` proves a lower bound only if that very release was installed."""

from importlib.metadata import requires, version

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

EXTRAS = ("", "anthropic", "cluster", "mcp", "openai")


def test_each_dependency_is_installed_at_its_lower_bound(isolated):
    if isolated.get("IMPROVE_TEST_LOWEST") != "1":
        pytest.skip("needs the environment of `make test-lowest`")
    declared = {}
    for requirement in map(Requirement, requires("improve-loop")):
        marker = requirement.marker
        if not marker or any(marker.evaluate({"extra": extra}) for extra in EXTRAS):
            [bound] = [it.version for it in requirement.specifier if it.operator == ">="]
            declared[requirement.name] = Version(bound)
    assert {"pydantic", "mcp"} <= declared.keys()
    assert {name: Version(version(name)) for name in declared} == declared
