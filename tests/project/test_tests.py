import pytest

from improve.project.tests import is_test_code, is_test_file, may_have_tests

TEST_FILES = [
    "test_cart.py",
    "shop/cart_test.py",
    "shop/tests.py",
    "src/cart.test.tsx",
    "src/cart.spec.mjs",
    "src/__tests__/cart.js",
    "test/unit/cart.js",
    "tests/cart.rs",
    "src/cart/tests.rs",
    "cart_test.go",
    "spec/cart_spec.rb",
]
SUPPORT = [
    "conftest.py",
    "tests/helpers.py",
    "testing/plugins.py",
    "tests/prices.json",
    "src/__mocks__/cart.js",
    "jest.setup.ts",
    "src/setupTests.ts",
    "src/renderTestUtils.ts",
    "src/testutils.js",
    "tests_cart.py",
    "spec/cart_spec.py",
    "src/test_utils.rs",
    "test_helpers.go",
]
PRODUCT = ["latest.py", "special.py", "contest/a.go", "src/attest.rs", "testimonials.js", "a.md"]
PRODUCT += ["src/latest-utils.ts", "contestHelper.js", "src/setupTestimonials.ts"]


@pytest.mark.parametrize("path", TEST_FILES + SUPPORT + PRODUCT)
def test_a_path_is_a_test_supports_tests_or_is_the_product(path):
    assert is_test_file(path) == (path in TEST_FILES)
    assert is_test_code(path) == (path not in PRODUCT)
    assert may_have_tests([path]) == (path not in PRODUCT)


def test_pytests_setting_names_more_tests_but_never_every_file():
    assert is_test_file("shop/check_cart.py", ["check_*.py"])
    assert not is_test_file("shop/cart.py", ["*.py"])


@pytest.mark.parametrize(
    "path",
    ["testcart.py", "unit_tests/check.py", "Tests/a.swift", "CartTest.java", "run-tests.sh"],
)
def test_a_project_may_have_tests_in_a_layout_that_we_do_not_know(path):
    assert may_have_tests(["README.md", path])
