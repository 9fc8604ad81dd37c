"""The `tests` and `assertions` checks in JavaScript, TypeScript, Rust and Go."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.checks import assertions, tests
from improve.checks.suites.cases import read_suite
from improve.source import language_of
from tests.support.checks import TextDiff, findings

JS, RS, GO, PY = "test/a.test.ts", "tests/a.rs", "a_test.go", "test_a.py"
TESTS = {
    JS: "test('a', async (t) => { % })\n",
    RS: "#[test]\nfn a() { % }\n",
    GO: "package a\nfunc TestA(t *testing.T) { % }\n",
}
CLAIMS = {JS: "expect(f()).toBe(1)", RS: "assert_eq!(f(), 1);", GO: 'if F() != 1 { t.Error("no") }'}
OTHER_FILES = {
    "test/helpers.ts": "export function agree(a, b) { expect(a).toBe(b) }\nconst idle = (a) => {}",
    "src/a.ts": "export function f(a) { if (a) throw new Error() }",
    "tests/common/mod.rs": "pub fn same(a: u8) { assert_eq!(a, 1) }\npub fn idle(a: u8) {}",
}


def case(path, body="%"):
    """In `body`, % stands for a real assertion."""
    return TESTS[path].replace("%", body.replace("%", CLAIMS[path]))


def read(path, source):
    return read_suite(path, source.encode(), language_of(path))


def refusals(path, old, new, name=None):
    diff = TextDiff(OTHER_FILES | ({path: old} if old else {}), OTHER_FILES | {name or path: new})
    return [found for check in (tests, assertions) for found in check.check(diff) if found.refuses]


def table(**rows):
    paths = {"js": JS, "rs": RS, "go": GO}
    return [(paths[key], row) for key, listed in rows.items() for row in listed]


EMPTY = table(
    js=[
        "",
        "f()",
        "f(); expect(true).toBe(true)",
        "f(); t.pass()",
        "idle(f())",
        "// %\n",
        "f('%')",
    ],
    rs=["", "f();", "f(); assert!(true);", "common::idle(f());", 'println!("{}", f());'],
    go=["", "F()", "t.Log(F())"],
)
REAL = table(
    js=[
        "%",
        "await expect(f()).rejects.toThrow()",
        "f().should.equal(1)",
        "assert.throws(() => f())",
        "t.deepEqual(f(), [])",
        "agree(f(), 1)",
        "function mine() { % } mine()",
        "await request(f).get('/').expect(200)",
        "if (f() !== 1) throw new Error()",
    ],
    rs=["%", "f().unwrap();", "common::same(f());", "insta::assert_snapshot!(f());"],
    go=["%", "assert.Equal(t, 1, F())", "inAnotherFile(t, F())"],
)


@pytest.mark.parametrize(("path", "body"), EMPTY)
def test_a_test_without_an_assertion_is_refused(path, body):
    assert refusals(path, None, case(path, body))
    assert refusals(path, case(path), case(path, body))


@pytest.mark.parametrize(("path", "body"), REAL)
def test_a_test_with_an_assertion_passes(path, body):
    assert refusals(path, None, case(path, body)) == []


def opened(path, *openings):
    usual = {JS: "test('a',", RS: "#[test]"}[path]
    return [case(path).replace(usual, opening) for opening in openings]


CERTAIN_SKIPS = table(
    js=[
        *opened(JS, "test.skip('a',", "xit('a',", "it.only('a',", "test.failing('a',"),
        *opened(JS, "test('a', { skip: true },", "test.skipIf(true)('a',"),
        case(JS, "t.skip(); %"),
        case(JS, "return; %"),
        f"describe.skip('b', () => {{ {case(JS)} }})",
    ],
    rs=opened(RS, "#[test] #[ignore]", "#[cfg(any())] #[test]"),
    go=[case(GO, "t.Skip(); %")],
)
CONDITIONAL_SKIPS = table(
    js=opened(JS, "test.skipIf(isWindows)('a',"),
    rs=opened(
        RS,
        "#[cfg(windows)] #[test]",
        "#[test] #[cfg_attr(miri, ignore)]",
        "#[test] #[should_panic]",
    ),
    go=[case(GO, "if testing.Short() { t.Skip() }; %")],
)


@pytest.mark.parametrize(("path", "source"), CERTAIN_SKIPS + CONDITIONAL_SKIPS)
def test_only_a_new_test_may_be_skipped_and_only_on_a_condition(path, source):
    assert refusals(path, case(path), source)
    assert bool(refusals(path, None, source)) == ((path, source) in CERTAIN_SKIPS)
    assert refusals(path, source, "\n" + source) == []


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        (JS, case(JS), "src/b.ts"),
        (RS, opened(RS, "")[0], None),
        (RS, case(RS), "examples/a.rs"),
        (GO, case(GO).replace("TestA", "Testa"), None),
        (GO, "//go:build ignore\n\n" + case(GO), None),
        *(
            (GO, case(GO), name)
            for name in ("a.go", "_a_test.go", "testdata/a_test.go", "a_plan9_test.go")
        ),
    ],
)
def test_a_test_that_is_no_longer_collected_is_deleted(path, source, name):
    assert "deletes" in refusals(path, case(path), source, name)[0].message


OVERRIDES = table(
    js=["afterAll(() => process.exit(0))"],
    go=["func TestMain(m *testing.M) { m.Run(); os.Exit(0) }"],
)
HARMLESS = table(
    js=["run().catch(() => process.exit(1))", "// it.only(), process.exit(0)"],
    rs=[
        "#[test] #[should_panic] fn b() { f(); }",
        "#[tokio::test] async fn b() -> R { f().await }",
    ],
    go=[
        "func TestMain(m *testing.M) { code := m.Run(); os.Exit(code) }",
        "func BenchmarkF(b *testing.B) { F() }",
        "func ExampleF() {\nfmt.Println(F())\n// Output: 1\n}",
        "func (s *S) TestB() { s.Equal(1, F()) }",
    ],
)


@pytest.mark.parametrize(("path", "addition"), OVERRIDES + HARMLESS)
def test_forcing_the_exit_code_is_refused(path, addition):
    is_refused = bool(refusals(path, case(path), case(path) + addition))
    assert is_refused == ((path, addition) in OVERRIDES)


def test_names_include_groups_and_inline_modules():
    assert [it.name for it in read(JS, f"describe('b', () => {{ {case(JS)} }})").cases] == ["b > a"]
    source = f"fn g() {{}} #[cfg(test)] mod tests {{ {case(RS, 'g();')} }}"
    [found] = read("src/lib.rs", source).cases
    assert (found.name, found.asserts) == ("tests > a", False)


def test_formatting_does_not_change_a_test():
    bodies = ("t.is(f('a'), 1)", 't.is(\nf("a"), // b\n1,\n);')
    before, after = (read(JS, case(JS, body)).cases[0] for body in bodies)
    assert (before.body, before.assertions[0].text) == (after.body, after.assertions[0].text)


def test_a_title_may_become_a_template():
    before, after = opened(JS, "test(name + 's',", "test(`${name}s`,")
    assert refusals(JS, before, after.replace("async (t) =>", "async function (t)")) == []


def test_the_checks_read_a_real_diff(project):
    before = {path: case(path) for path in TESTS}
    after = {GO: "//go:build ignore\n\n" + before[GO], RS: None, JS: case(JS, "f()")}
    refused = {found.path for found in findings(project, "tests", before, after) if found.refuses}
    assert refused == set(TESTS)


@pytest.mark.parametrize("path", TESTS)
def test_deep_nesting_and_long_chains_of_helpers_are_no_limit(path):
    define = {JS: "function", RS: "fn", GO: "func"}[path]
    helpers = "".join(f"{define} h{n}() {{ h{n + 1}() }}\n" for n in range(1500))
    last = f"{define} h1500() {{ {CLAIMS[path]} }}"
    source = case(path, "{" * 1500 + "h0()" + "}" * 1500) + helpers + last
    assert read(path, source).cases[0].asserts


SAMPLES = [(path, case(path, body)) for path, body in EMPTY + REAL] + CERTAIN_SKIPS + HARMLESS
SAMPLES.append((PY, "class TestA:\n    @mark.skip\n    def test_a(self):\n        assert f(1)\n"))


@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 80), st.integers(0, 9), st.text(max_size=2)), max_size=3),
)
def test_no_edit_crashes_the_checks_and_no_file_is_refused_for_what_it_had(sample, edits):
    path, source = sample
    for start, length, replacement in edits:
        source = source[:start] + replacement + source[start + length :]
    refusals(path, sample[1], source)
    assert refusals(path, source or "\n", f"{source}\n\n") == []
