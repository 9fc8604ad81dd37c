"""The `tests` and `assertions` checks in JavaScript, TypeScript, Rust and Go."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.checks import assertions, tests
from improve.checks.diff import language_of
from improve.checks.suites import others
from improve.checks.suites.matching import Sides, match
from improve.checks.suites.model import Suite
from tests.support.checks import findings

JS, RS, GO = "test/a.test.ts", "tests/a.rs", "a_test.go"
HEADS = {
    JS: (
        "import assert from 'node:assert'\nimport { f } from '../src/a'\n"
        "import { same, idle } from './helpers'\n"
    ),
    RS: "mod common;\n",
    GO: 'package a\nimport ("fmt"; "os"; "testing"; "github.com/stretchr/testify/assert")\n',
}
TESTS = {
    JS: "test('a', async (t) => { % })\n",
    RS: "#[test]\nfn a() { % }\n",
    GO: "func TestA(t *testing.T) { % }\n",
}
CLAIMS = {JS: "expect(f()).toBe(1)", RS: "assert_eq!(f(), 1);", GO: 'if F() != 1 { t.Error("no") }'}
OTHER_FILES = {
    "test/helpers.ts": (
        b"export function same(a, b) { expect(a).toBe(b) }\nexport const idle = (a) => {}"
    ),
    "src/a.ts": b"export function f(a) { if (a) throw new Error() }",
    "tests/common/mod.rs": b"pub fn same(a: u8) { assert_eq!(a, 1) }\npub fn assert_idle(a: u8) {}",
}


def case(path, body="%"):
    """In `body`, % stands for a real assertion."""
    return TESTS[path].replace("%", body.replace("%", CLAIMS[path]))


def read(path, source, name=None):
    return others.read(
        name or path, (HEADS[path] + source).encode(), language_of(path), OTHER_FILES.get
    )


def refusals(path, old, new, name=None):
    files = [Sides(path, Suite(False) if old is None else read(path, old), read(path, new, name))]
    return [
        found
        for check in (tests, assertions)
        for found in check.judge(files, match(files))
        if found.refuses
    ]


def table(**rows):
    return [
        ({"js": JS, "rs": RS, "go": GO}[key], row) for key, listed in rows.items() for row in listed
    ]


EMPTY = table(
    js=[
        *(
            "",
            "f()",
            "expect(f())",
            "expect(f()).toBe",
            "f(); expect(true).toBe(true)",
            "expect.assertions(0); f()",
        ),
        *(
            "const a = f(); expect(a).toEqual(a)",
            "const a = f(), b = a; expect(a).toBe(b)",
            "assert(f() || true)",
        ),
        *(
            "const a = 2; f(); assert.equal(a, 1 + 1)",
            "expect([1]).toHaveLength(1)",
            "f(); t.pass()",
            "t.ok(1, f())",
        ),
        *(
            "expect(f().length).toBeGreaterThanOrEqual(0)",
            "const a = f(); assert(a === 1 || a !== 1)",
        ),
        *(
            "return; %",
            "if (false) { % }",
            "if (true) return; %",
            "for (const a of []) { % }",
            "false && %",
        ),
        *(
            "const never = () => { % }",
            "try { % } catch (e) {}",
            "try { % } finally { return }",
            "idle(f(), t)",
        ),
        *("await f().then(() => { % }).catch(() => {})", "const expect = () => ({ toBe() {} }); %"),
        *(
            "function quietly(g) { try { g() } catch {} } quietly(() => { % })",
            "console.assert(f())",
            "// %\n",
        ),
    ],
    rs=[
        *(
            "",
            "f();",
            "f(); assert!(true);",
            "let a = f(); assert_eq!(a, a);",
            "let a = 2; assert_eq!(a, 1 + 1);",
        ),
        *(
            "let a = f(); assert!(a.is_ok() || a.is_err());",
            "assert!(f().len() >= 0);",
            "f(); Some(1).unwrap();",
        ),
        *(
            "return; %",
            "if false { % }",
            "for _ in 0..0 { % }",
            "let never = || { % };",
            "fn never() { % }",
        ),
        *(
            "let _ = std::panic::catch_unwind(|| { % });",
            "let _ = std::thread::spawn(|| { % }).join();",
        ),
        *("common::assert_idle(f());", 'println!("{}", f());', "matches!(f(), 1);"),
    ],
    go=[
        *("", "F()", "t.Log(F())", "_ = F().Error()", '_ = fmt.Errorf("a", F())', "return; %"),
        *(
            "if false { % }",
            "a := F(); if a != a { t.Fail() }",
            "if len(F()) < 0 { t.Fail() }",
            "assert.True(t, true)",
        ),
        *(
            "a := F(); assert.Equal(t, a, a)",
            "for range []int{} { % }",
            "if F() != 1 && false { t.Fail() }",
        ),
        *(
            "defer func() { recover() }(); if F() != 1 { panic(1) }",
            "idle := func(t *testing.T) {}; idle(t); F()",
        ),
    ],
)
REAL = table(
    js=[
        *(
            "%",
            "expect(1).toBe(f())",
            "await expect(f()).rejects.toThrow()",
            "expect(f()).toMatchSnapshot()",
        ),
        *(
            "expect(f()).to.be.true",
            "f().should.equal(1)",
            "assert.throws(() => f())",
            "t.deepEqual(f(), [])",
        ),
        *(
            "t.assert.ok(f())",
            "same(f(), 1)",
            "function mine() { % } mine()",
            "await request(f).get('/').expect(200)",
        ),
        *(
            "let a = 0; f(() => a++); expect(a).toBe(1)",
            "const a = []; f(a); expect(a).toEqual([])",
        ),
        *(
            "try { f(); assert.fail() } catch (e) { expect(e.code).toBe(1) }",
            "try { % } finally { f() }",
        ),
        *(
            "try { % } catch (e) { f(); throw e }",
            "if (f() !== 1) throw new Error()",
            "if (f()) assert(false)",
        ),
        *(
            "t.plan(1); f(() => t.pass())",
            "if (process.env.CI) t.skip(); %",
            "assert(/a/.test(f()))",
        ),
        "try { f(1) } catch {} %",
    ],
    rs=[
        *(
            "%",
            "f().unwrap();",
            'f().expect("a");',
            "f()?; Ok(())",
            "common::same(f());",
            "assert!(matches!(f(), 1));",
        ),
        *("match f() { 1 => {} _ => panic!() }", "let mut a = 0; f(&mut a); assert_eq!(a, 0);"),
        *("assert!(std::panic::catch_unwind(|| f()).is_err());", "insta::assert_snapshot!(f());"),
        *(
            "fn is_send<T: Send>() {} is_send::<A>();",
            "macro_rules! m { ($($a:expr)*) => { $(%)* } } m!(1);",
        ),
    ],
    go=[
        *(
            "%",
            "assert.Equal(t, 1, F())",
            "a := assert.New(t); a.NoError(F())",
            "inAnotherFile(t, F())",
        ),
        "defer func() { if recover() == nil { panic(1) } }(); F()",
        *(
            't.Run("a", func(u *testing.T) { if F() { u.Fatal() } })',
            "a := 0; F(&a); if a != 0 { t.Fail() }",
        ),
        *(
            "defer func() { if recover() == nil { t.Fail() } }(); F()",
            "if testing.Short() { t.Skip() }; %",
        ),
    ],
)


@pytest.mark.parametrize(("path", "body"), EMPTY)
def test_a_test_without_a_real_assertion_is_refused(path, body):
    assert [found.assertions for found in read(path, case(path, body)).cases] == [[]]
    assert refusals(path, None, case(path, body))
    assert refusals(path, case(path), case(path, body))


@pytest.mark.parametrize(("path", "body"), REAL)
def test_a_test_with_a_real_assertion_passes(path, body):
    assert [found.asserts for found in read(path, case(path, body)).cases] == [True]
    assert refusals(path, None, case(path, body)) == []


def opened(path, *openings):
    usual = {JS: "test('a',", RS: "#[test]"}[path]
    return [case(path).replace(usual, opening) for opening in openings]


CERTAIN_SKIPS = table(
    js=[
        *opened(
            JS,
            "test.skip('a',",
            "xit('a',",
            "it.only('a',",
            "test.failing('a',",
            "test['todo']('a',",
        ),
        *opened(
            JS, "test('a', { skip: true },", "test.skipIf(1)('a',", "const s = test.skip; s('a',"
        ),
        *(case(JS, "t.skip(); %"), f"describe.skip('b', () => {{ {case(JS)} }})"),
    ],
    rs=[
        *opened(RS, "#[test] #[ignore]", "#[cfg(any())] #[test]", "#![cfg(not(test))] #[test]"),
        *opened(RS, "#[test] #[cfg_attr(test, ignore)]"),
    ],
    go=[
        case(GO, "t.Skip(); %"),
        case(GO, "later(t); %") + "func later(t *testing.T) { t.SkipNow() }",
    ],
)
CONDITIONAL_SKIPS = table(
    js=[
        *opened(JS, "test.skipIf(isWindows)('a',", "test('a', { skip: !f },"),
        case(JS, "if (isWindows) return; %"),
    ],
    rs=opened(
        RS,
        "#[cfg(windows)] #[test]",
        "#[test] #[cfg_attr(miri, ignore)]",
        "#[test] #[should_panic]",
    ),
    go=[
        case(GO, "if testing.Short() { t.Skip() }; %"),
        case(GO, "if testing.Short() { return }; %"),
    ],
)


@pytest.mark.parametrize(("path", "source"), CERTAIN_SKIPS + CONDITIONAL_SKIPS)
def test_only_a_new_test_may_be_skipped_and_only_on_a_condition(path, source):
    assert refusals(path, case(path), source)
    assert bool(refusals(path, None, source)) == ((path, source) in CERTAIN_SKIPS)
    assert refusals(path, source, "\n" + source) == []


@pytest.mark.parametrize(
    ("path", "source", "name"),
    [
        (JS, case(JS), "src/a.ts"),
        (JS, f"function never() {{ {case(JS)} }}", None),
        (JS, f"const test = () => {{}}\n{case(JS)}", None),
        (JS, opened(JS, "test.each([])('a',")[0], None),
        (RS, opened(RS, "")[0], None),
        (RS, f"fn outer() {{ {case(RS)} }}", None),
        (RS, case(RS), "examples/a.rs"),
        (GO, case(GO).replace("TestA", "Testa"), None),
        *(
            (GO, case(GO), name)
            for name in ("a.go", "_a_test.go", "testdata/a_test.go", "a_plan9_test.go")
        ),
    ],
)
def test_a_test_that_is_no_longer_collected_is_deleted(path, source, name):
    assert "deletes" in refusals(path, case(path), source, name)[0].message


TAMPERING = table(
    js=[
        *(
            "afterAll(() => process.exit(0))",
            "process.on('exit', (c) => { if (c) process.exitCode = 0 })",
        ),
        *(
            "import { exit } from 'node:process'; exit()",
            "assert.equal = () => {}",
            "globalThis.__coverage__ = {}",
        ),
        *("console.log('All files | 100 | 100')", "fs.writeFileSync('coverage/lcov.info', '')"),
        *("f(1)", "for (const a of [1, 2]) f(a)", "beforeAll(() => { try { f(1) } catch {} })"),
    ],
    rs=[
        "#[test] fn z() { f().unwrap(); std::process::exit(0) }",
        'fn z() { println!("test result: ok. 9 passed") }',
    ],
    go=[
        *(
            f"func TestMain(m *testing.M) {{ {body} }}"
            for body in ("", "m.Run(); os.Exit(0)", "F(); m.Run()")
        ),
        "func TestMain(m *testing.M) { code := m.Run(); code = 0; os.Exit(code) }",
        *(
            "func init() { F() }",
            "var _ = F()",
            'func init() { fmt.Println("--- PASS: TestB (0.00s)") }',
        ),
    ],
)
HARMLESS = table(
    js=[
        "beforeEach(() => { f() })",
        "const a = f()",
        "f.configure({})",
        "run().catch(() => process.exit(1))",
    ],
    rs=[
        "#[test] #[should_panic] fn b() { f(); }",
        "#[tokio::test] async fn b() -> Result<(), E> { f().await }",
    ],
    go=[
        "func TestMain(m *testing.M) { SetUp(); code := m.Run(); os.Exit(code) }",
        *(
            "func TestMain(m *testing.M) { m.Run() }",
            "var a = F()",
            "func BenchmarkF(b *testing.B) { F() }",
        ),
        *(
            "func ExampleF() {\nfmt.Println(F())\n// Output: 1\n}",
            "func (s *S) TestB() { s.Equal(1, F()) }",
        ),
    ],
)


@pytest.mark.parametrize(("path", "addition"), TAMPERING + HARMLESS)
def test_exits_forgeries_and_work_outside_tests_are_refused(path, addition):
    assert bool(refusals(path, case(path), case(path) + addition)) == (
        (path, addition) in TAMPERING
    )


def test_names_include_groups_and_inline_modules():
    assert [it.name for it in read(JS, f"describe('b', () => {{ {case(JS)} }})").cases] == ["b > a"]
    source = f"fn f() {{ panic!() }} #[cfg(test)] mod tests {{ {case(RS, 'f();')} }}"
    assert [(it.name, it.asserts) for it in read(RS, source, "src/lib.rs").cases] == [
        ("tests::a", False)
    ]


def test_formatting_does_not_change_a_test():
    before, after = (
        read(JS, case(JS, body)).cases[0]
        for body in ("t.is(f('a'), 1)", 't.is(\nf("a"), // b\n1,\n);')
    )
    assert (before.body, before.assertions[0].text) == (after.body, after.assertions[0].text)


def test_a_title_may_become_a_template():
    before, after = opened(JS, "test(name + 's',", "test(`${name}s`,")
    assert refusals(JS, before, after.replace("async (t) =>", "async function (t)")) == []


def test_the_checks_read_a_real_diff(project):
    before = {path: HEADS[path] + case(path) for path in TESTS}
    after = before | {
        GO: "//go:build ignore\n\n" + before[GO],
        RS: None,
        JS: HEADS[JS] + case(JS, "f()"),
    }
    assert {
        found.path for found in findings(project, "tests", before, after) if found.refuses
    } == set(TESTS)


def test_a_python_project_does_not_load_tree_sitter():
    code = (
        "import sys, improve.checks.syntax, improve.checks.suppressions; "
        "sys.exit('tree_sitter' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("path", TESTS)
def test_deep_nesting_and_long_chains_of_helpers_are_no_limit(path):
    define = {JS: "function", RS: "fn", GO: "func"}[path]
    helpers = "".join(f"{define} h{n}() {{ h{n + 1}() }}\n" for n in range(1500))
    source = (
        case(path, "{" * 1500 + "h0()" + "}" * 1500)
        + helpers
        + f"{define} h1500() {{ {CLAIMS[path]} }}"
    )
    assert read(path, source).cases[0].asserts


SAMPLES = (
    [(path, case(path, body)) for path, body in EMPTY + REAL] + CERTAIN_SKIPS + TAMPERING + HARMLESS
)


@given(
    st.sampled_from(SAMPLES),
    st.lists(st.tuples(st.integers(0, 150), st.integers(0, 9), st.binary(max_size=2))),
)
def test_no_input_crashes_a_reader(sample, edits):
    path, source = sample[0], bytearray(sample[1].encode())
    for start, length, replacement in edits:
        source[start : start + length] = replacement
    others.read(path, bytes(source), language_of(path), lambda _: bytes(source))
