import textwrap

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from improve.checks import behaviour
from improve.checks.diff import Diff, FileDiff
from improve.checks.scope import Scope
from improve.git.repository import Repository

AROUND = {
    "py": "def run(a, b):\n{}\n",
    "js": "export function run(a, b) {{\n{}\n}}\n",
    "ts": "export function run(a, b) {{\n{}\n}}\n",
    "go": "package p\nfunc Run(a, b int) int {{\n{}\n}}\n",
    "rs": "pub fn run(a: u8, b: u8) -> u8 {{\n{}\n}}\n",
}


def edits(suffix, old, new):
    return behaviour.edits_in(FileDiff(f"m.{suffix}", old.encode(), new.encode()))


def in_a_function(suffix, old, new):
    old, new = (AROUND[suffix].format(textwrap.indent(body, "    ")) for body in (old, new))
    return edits(suffix, old, new)


HARMLESS = [
    ("py", "x = ('a')  # why\nuse(x)", '"""Doc."""\nx: str = "a"\nuse(\n    x,\n)'),
    ("py", "receipt = charge(a)\nnext(b)", "charge(a)\nnext(b)"),
    ("py", "size = a.size + len(b)\ngo()", "go()"),
    ("py", "import os, sys\ngo(sys)", "import sys\ngo(sys)"),
    ("py", "return a", "return cast(int, a)"),
    ("py", "l = a()\nuse(l, l)", "line = a()\nuse(line, line)"),
    ("py", "for i in a: go()\nfor i in b: go(i)", "for _i in a: go()\nfor i in b: go(i)"),
    (
        "py",
        "if a:\n  return 1\nelif b:\n  raise E()\nelse:\n  go()",
        "if a: return 1\nif b: raise E\ngo()",
    ),
    ("py", "if a:\n  if not b in a: go()", "if a and b not in a: go()"),
    ("py", "if a: go()\nelif b: go()", "if a or b: go()"),
    ("py", "if a: x = 1\nelse: x = 2\nuse(x)", "x = 1 if a else 2\nuse(x)"),
    ("py", "for x in io.open(a): yield x", "yield from open(a)"),
    ("py", "x = go()\nreturn x", "return go()"),
    ("py", "try: go()\nexcept IOError as e: pass", "with suppress(OSError): go()"),
    ("py", "try: go()\nexcept A: raise B(1)", "try: go()\nexcept A as e: raise B(1) from e"),
    ("py", "with a as f:\n  with b: go()", "with a, b: go()"),
    (
        "py",
        "go('%s: %r' % (a, b), '{0.x:>3}'.format(a), f'')",
        "go(f'{a}: {b!r}', f'{a.x:>3}', '')",
    ),
    ("py", "go(dict(x=1), set([i for i in a]), [1] + b)", "go({'x': 1}, {i for i in a}, [1, *b])"),
    ("py", "go(isinstance(a, A) or isinstance(a, B))", "go(isinstance(a, (A, B)))"),
    ("py", "f = lambda x: x + 1\ngo(f)", "def f(x):\n  return x + 1\ngo(f)"),
    (
        "js",
        "var x = 'it\\'s', y = (a)\nif (x) go(y)",
        'const x = "it\'s";\nlet y = a;\nif (x) { go(y); }',
    ),
    ("js", "const receipt = charge(a); const n = 1; go()", "charge(a); go()"),
    ("js", "const publish = () => send(a); go()", "go()"),
    ("js", "if (a) { return 1 } else { go() }", "if (a) return 1; go()"),
    ("js", "a.map(x => { return x.y })", "a.map((item) => item.y)"),
    ("js", "go('a' + b + 'c\\n' + 'd', {'k': 1})", "go(`a${b}c\\nd`, {k: 1})"),
    ("js", "a.map(function (x) { return x.y })", "a.map(x => x.y)"),
    ("js", "function dead() { go() }\nstop()", "stop()"),
    (
        "ts",
        "const f = (x, y) => go(x.y, y); f()",
        "const f = (x: A, y?: B): C => go<D>(x!.y, y as E); f()",
    ),
    ("ts", "go()", "interface A { x: 1 }\ntype B = A\ngo()"),
    ("go", "f.Close()\nvar x interface{}\nreturn (x)", "_ = f.Close()\nvar x any\nreturn x"),
    ("go", "if a > b {\nreturn a\n} else {\nreturn b\n}", "if a > b {\nreturn a\n}\nreturn b"),
    ("rs", "let mut x = go(&a);\nreturn x;", "let x = go(a);\nx"),
    ("rs", "if a > b { return a; } else { return b; }", "if a > b { a } else { b }"),
    ("rs", "let n = go();\nlet m = 1;\na", "let _n = go();\na"),
]


@pytest.mark.parametrize(("suffix", "old", "new"), HARMLESS)
def test_an_edit_that_cannot_change_behaviour_stays_out(suffix, old, new):
    assert in_a_function(suffix, old, new) == []


CHANGES = [
    ("py", "receipt = charge(a)\ngo()", "go()", "removes a call to charge()"),
    ("py", "try: x = a.b\nexcept E: go()", "try: pass\nexcept E: go()", "removes a statement"),
    ("py", "global x\nx = 1\ngo()", "x = 1\ngo()", "removes an assignment"),
    ("py", "x = 1\ngo(locals())", "go(locals())", "removes an assignment"),
    ("py", "if a == True: go()", "if a: go()", "changes a condition"),
    ("py", "return not a == b", "return a != b", "changes a return"),
    ("py", "try: go()\nexcept: stop()", "try: go()\nexcept E: stop()", "changes an except"),
    ("py", "go(a)", "if a is None: return\ngo(a)", "adds a condition"),
    ("py", "go(zip(a, b))", "go(zip(a, b, strict=True))", "changes a call to go()"),
    ("py", "if a:\n  go()\n  stop()", "if a:\n  go()\nstop()", "adds a call to stop()"),
    ("py", "x = a()\ny = b()\ngo(x, y)", "x = a()\ny = b()\ngo(y, x)", "changes a call to go()"),
    ("js", "const receipt = pay.charge(a);\ngo()", "go()", "removes a call to charge()"),
    ("js", "if (a == b) go()", "if (a === b) go()", "changes a condition"),
    ("js", "go(a + b + 'c')", "go(`${a}${b}c`)", "changes a call to go()"),
    ("js", "go('a')", "go('b')", "changes a call to go()"),
    ("js", "go(function () { this.x() })", "go(() => { this.x() })", "changes a call to go()"),
    ("go", 'return f("a")', 'return f("b")', "changes a return"),
    ("js", "go(a < b)", "go(a > b)", "changes a call to go()"),
    ("js", "go((a + b) * 2)", "go(a + b * 2)", "changes a call to go()"),
    ("js", "go([a, , b])", "go([a, b])", "changes a call to go()"),
    ("js", "const [x, y] = a;\ngo(y)", "const [y] = a;\ngo(y)", "changes an assignment"),
    ("ts", "go(a!.b)", "go(a?.b)", "changes a call to go()"),
    ("ts", "go(a)", "await go(a)", "changes a call to go()"),
    ("go", "n := charge(a)\nreturn b", "return b", "removes a call to charge()"),
    ("go", "return f(s[:a])", "return f(s[a:])", "changes a return"),
    ("rs", "let receipt = charge(a);\nb", "b", "removes a call to charge()"),
    ("rs", "go(a as u16)", "go(a as u32)", "changes a return"),
]


@pytest.mark.parametrize(("suffix", "old", "new", "what"), CHANGES)
def test_an_edit_that_may_change_behaviour_is_named(suffix, old, new, what):
    assert what in [edit.what for edit in in_a_function(suffix, old, new)]


def test_each_edit_has_the_lines_that_a_test_must_run():
    old = "def f(a=[]):\n    one()\n    two()\n    if a:\n        three()\n    four()\n"

    def lines(before, after):
        [edit] = edits("py", old, old.replace(before, after))
        return edit.line, set(edit.lines)

    assert lines("a=[]", "a=()") == (1, {1, 2})
    assert lines("    one()\n", "") == (2, {2})
    assert lines("if a", "if not a") == (4, {4})
    assert lines("    four", "    while a:\n        five()\n    four") == (6, {6, 7})
    assert lines("    if a:\n        three()\n", "") == (4, set())


def test_types_and_rusts_own_tests_stay_out():
    typed = (
        "T = TypeVar('T')\nif TYPE_CHECKING:\n    x = go()\nclass A:\n    size: int\n"
        "    @overload\n    def f(self, a: int) -> int: ...\n"
        "    @override\n    def f(self, a: T = 1) -> T: return a\n"
    )
    assert edits("py", "class A(object):\n    def f(self, a=1): return a\n", typed) == []
    tests = "#[cfg(test)]\nmod tests { fn t() { go(1); } }"
    assert edits("rs", tests, tests.replace("1", "2")) == []


PIECES = [body for _, *bodies in HARMLESS for body in bodies]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.sampled_from(["js", "ts", "go", "rs"]), st.lists(st.sampled_from(PIECES), max_size=4))
def test_any_text_equals_itself_and_has_its_edits_on_its_own_lines(suffix, pieces):
    text = "\n".join(pieces)
    assert edits(suffix, text, f"// moved\n{text}") == []
    assert all(1 <= it.line <= text.count("\n") + 2 for it in edits(suffix, "go();", text))


def found(project, look, old, new):
    commits = project.commit(old), project.commit(new)
    diff = Diff(Repository(project.root), None, Scope("", [], [], [], []), *commits)
    return [f"{path}:{edit.line} {edit.what}" for path, edit in look(diff)]


def test_tests_and_stubs_stay_out_and_a_file_that_cannot_be_read_does_not(empty):
    names = ("tests/test_a.py", "a.pyi", "notes.txt", "new_syntax.py")
    old, new = dict.fromkeys(names, "go(1)\n"), dict.fromkeys(names, "go(2) $\n")
    assert found(empty, behaviour.changed_code, old, new) == [
        "new_syntax.py:1 changes a file that could not be compared"
    ]


def test_a_dropped_python_import_is_named_if_it_may_have_had_an_effect(empty):
    modules = {
        "__init__": "from .pure import LIMIT\n",
        "registry": "formats = {}\ndef register(f): return f\nclass Plugin: pass\n",
        "decorates": "from .registry import register\n@register\ndef csv(): pass\n",
        "assigns": "from app import registry\nregistry.formats['x'] = 1\n",
        "derives": "from .registry import Plugin\nclass Xml(Plugin): pass\n",
        "group/__init__": "from . import member\n",
        "group/member": "print('loaded')\n",
        "still": "print('loaded')\n",
        "needs_still": "from . import still\n",
        "pure": "import functools, re\nLIMIT = re.compile('x')\n@functools.cache\ndef f(): pass\n"
        "if __name__ == '__main__':\n    f()\n",
        "main": "import app.decorates\nfrom . import assigns, derives, group, pure, still\n"
        "import os, pillow_avif, numpy as np\nfrom requests import get\n"
        "from . import needs_still\n",
    }
    old = {f"src/app/{name}.py": text for name, text in modules.items()}
    new = {"src/app/main.py": "from . import needs_still\n", "src/app/__init__.py": ""}
    dropped = ["app.decorates", ".assigns", ".derives", ".group", "pillow_avif"]
    assert found(empty, behaviour.dropped_imports, old, new) == [
        "src/app/__init__.py:1 drops the import of .pure.LIMIT",
        *(f"src/app/main.py:1 drops the import of {name}" for name in dropped),
    ]


def test_other_languages_imports_for_effect_are_named(empty):
    old = {
        "a.js": "import 'polyfill'\nimport x from 'x'\nimport p from './plugin'\n"
        "import q from './pure.js'\nrequire('env')\nconst y = require('y')\n",
        "b.ts": "import p from './plugin'\n",
        "c.go": 'package c\nimport (\n"os"\n_ "image/png"\n)\n',
        "plugin.js": "register('p')\n",
        "pure.js": "'use strict'\nmodule.exports = 1\n",
    }
    new = {"a.js": "", "b.ts": "", "c.go": "package c\n"}
    assert found(empty, behaviour.dropped_imports, old, new) == [
        *(f"a.js:1 drops the import of {name}" for name in ("polyfill", "./plugin", "env")),
        "c.go:1 drops the import of image/png",
    ]
