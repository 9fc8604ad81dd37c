import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from improve.measure import advice
from improve.measure.output import read_output
from improve.process import Exit
from improve.recipe.measure import Measure
from improve.recipe.numbers import NotANumber, number_at, parse_number


@pytest.fixture
def read(tmp_path):
    def read(output, capture, code=0, baseline_code=None, **keys):
        (tmp_path / "out").write_bytes(output if isinstance(output, bytes) else output.encode())
        measure = Measure.model_validate({"command": "tool", "patterns": {"x": capture}, **keys})
        ended = Exit(code, 0)
        return read_output(
            measure,
            tmp_path / "out",
            ended,
            folder=tmp_path,
            needed=["x"],
            baseline_code=baseline_code,
        )

    return read


@pytest.mark.parametrize(
    ("output", "pattern", "value"),
    [
        ("\x1b[1mx: \x1b[32m81\x1b[0m\x1b(B.5\n", r"x: ([\d.]+)", 81.5),
        ("x: 1\rx: 2\rx: 3\r\n", r"^x: (\d+)$", 3),
        (b"\xff\xfe\x00 x: 4 \xc3", r"x: (\d+)", 4),
        ("1,234 errors", r"(\d+) errors", 1234),
        ("x: 1,234.5", r"x: (\d+)", 1234.5),
        ("x: 1\u202f234", r"x: (\d+)", 1234),
        ("x: 7.5e-05", r"x: ([\d.]+)", 7.5e-05),
        ("x: 7.5e-05", r"(\d+)$", 7.5e-05),
        ("x: -3.5", r"([\d.]+)$", -3.5),
        ("x: −3", r"(\d+)$", -3),
        ("x: .5", r"(\d+)$", 0.5),
        ("total 81.5%", r"(\d+)%", 81.5),
        ("total 81%", r"total (\S+)", 81),
        ("It is 12.", r"is ([\d.]+)", 12),
        ("12, then 13", r"^([\d,]+)", 12),
        ("lines 3-5", r"(\d+)$", 5),
        ("....5 done", r"(\d+) done", 5),
        ("10,20,30", r"^\d+,(\d+),", 20),
        ("b=7", r"a=(\d+)|b=(\d+)", 7),
        ("x: nan", r"x: (\S+)", None),
        ("x: 1\nx: inf", r"x: (\S+)", None),
        ("x: 1e999", r"x: (\d+)", None),
        ("x: 12,5", r"x: (\d+)", None),
        ("x: 0,125", r"x: ([\d,]+)", None),
        ("x: 1.234,5", r"x: ([\d.]+)", None),
        ("x: 1.2.3", r"x: (\d+)", None),
        ("x: 1.2k", r"x: (\S+)", None),
        ("100,200", r"^(\d+),", None),
        ("x: ", r"x: (\d*)", None),
    ],
)
def test_numbers_as_tools_print_them(read, output, pattern, value):
    assert read(output, pattern).metrics.get("x") == value


@given(
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["{!r}", "{:,.3f}", "{:.6e}", "{:,.0f}"]),
    st.data(),
)
def test_any_piece_of_a_number_gives_the_whole(value, form, data):
    printed = form.format(value)
    text = f"score: {printed} (done)"
    piece = data.draw(st.sampled_from(list(re.finditer(r"\d+", printed))))
    whole = parse_number(printed)
    try:
        assert (
            number_at(text, 7 + piece.start(), 7 + piece.end())
            == whole
            == float(printed.replace(",", ""))
        )
    except NotANumber:
        assert whole is None or len(printed) >= 199


@given(st.text("0123456789.,-+e _n", max_size=12))
def test_what_parses_is_what_python_reads_without_the_grouping(text):
    if (value := parse_number(text)) is not None:
        assert value == float(re.sub("[,_]", "", text))
        assert not re.search(r"[,_](?!\d{3}(?!\d))", text)


@pytest.mark.parametrize(
    ("capture", "value"),
    [
        ({"pick": p}, v)
        for p, v in {
            "first": 0.2,
            "last": 0.3,
            "sum": 1.3,
            "min": 0.1,
            "max": 0.7,
            "count": 4,
        }.items()
    ]
    + [({"pick": "last", "scale": 100}, 30)],
)
def test_picks(read, capture, value):
    reading = read("x 0.2\nx 0.7\nx 0.1\nx 0.3\n", {"pattern": r"x (\S+)"} | capture)
    assert (reading.metrics["x"], reading.warnings) == (value, [])


@pytest.mark.parametrize(
    ("output", "capture", "value"),
    [
        ("x: 0.9\nx: nan\n", r"x: ([\d.]+)", None),
        ("x: 0.9\nx: -Infinity\n", r"^x: (\d+\.\d+)$", None),
        ("x: 0.9000\nx: +Inf\n", r"x: (\d\.\d{4})", None),
        ("took 3ms\ntook NaNms\n", r"took (\d+)ms", None),
        ("y 1 x 2\ny nan x 3\n", r"y \d+ x (\d+)", None),
        ("x: nan lr 0.01\n", r"x.*?([\d.]+)", None),
        ("x: nan\n", {"pattern": r"x: (\d+)", "default": 0}, None),
        ("x: nan\nx: 2\n", {"pattern": r"x: (\d+)", "pick": "first"}, None),
        ("x: 1\nx: nan\nx: 2\n", {"pattern": r"x: (\d+)", "pick": "sum"}, None),
        ("x: inf\nx: 2\n", {"pattern": r"x: (\d+)", "pick": "max"}, None),
        ("x: inf\nx: 2\n", {"pattern": r"x: (\d+)", "pick": "min"}, 2),
        ("x: 2\nx: nan\n", {"pattern": r"x: (\d+)", "pick": "first"}, 2),
        ("x: nan\nx: 2\n", r"x: (\d+)", 2),
        ("x: 2 grad: inf\ny: nan\n", r"x: (\d+)", 2),
        ("x: 2\nx: info\nx: nano\nx: inference\n", r"x: (\d+)", 2),
    ],
)
def test_a_line_with_nan_or_inf_is_not_passed_over(read, output, capture, value):
    reading = read(output, capture)
    assert reading.metrics.get("x") == value
    assert ("is not a finite number" in (reading.error or "")) == (value is None)


@given(st.lists(st.sampled_from(["0.5", "12.25", "nan", "-inf"]), min_size=1, max_size=70))
def test_the_last_line_decides_in_whichever_window_it_is(tmp_path_factory, values):
    output = tmp_path_factory.getbasetemp() / "losses"
    output.write_text("".join(f"loss: {value}\n" for value in values))
    measure = Measure(command="tool", patterns={"loss": r"loss: (\d+\.\d+)"})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("improve.measure.patterns.CHUNK", 37)
        patch.setattr("improve.measure.patterns.OVERLAP", 20)
        reading = read_output(measure, output, Exit(0, 0), folder=output.parent, needed=["loss"])
    assert reading.metrics.get("loss") == {"0.5": 0.5, "12.25": 12.25}.get(values[-1])


def test_several_values_with_no_pick_draw_a_warning(read):
    assert "different values (1, 2)" in read("x 1\nx 2\n", r"x (\d)").warnings[0]
    assert read("x 1\nx 1\n", r"x (\d)").warnings == []


@pytest.mark.parametrize(
    ("code", "baseline", "valid"),
    [(125, None, True), (126, None, False), (1, 1, True), (0, 1, True), (2, 1, False)],
)
def test_default_exit_codes(read, code, baseline, valid):
    assert (read("5", r"(\d)", code, baseline).error is None) == valid


@pytest.mark.parametrize("code", [-9, 137])
def test_a_signal_is_never_valid(read, code):
    assert "SIGKILL" in read("5", r"(\d)", code, exit_codes=[0, 137]).error


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=120), st.sampled_from(["\n", " "]))
def test_windows_neither_lose_nor_repeat_a_match(tmp_path_factory, values, separator):
    output = tmp_path_factory.getbasetemp() / "windows"
    output.write_text("".join(f"n {value:,};{separator}" for value in values))
    picks = {
        "sum": sum(values),
        "count": len(values),
        "first": values[0],
        "last": values[-1],
        "max": max(values),
    }
    measure = Measure(
        command="tool", patterns={pick: {"pattern": r"n (\d+)", "pick": pick} for pick in picks}
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("improve.measure.patterns.CHUNK", 37)
        patch.setattr("improve.measure.patterns.OVERLAP", 20)
        assert read_output(measure, output, Exit(0, 0), folder=output.parent).metrics == picks


def test_a_pattern_that_backtracks_is_refused(read, monkeypatch):
    monkeypatch.setattr("improve.measure.patterns.PATTERN_TIMEOUT", 0.05)
    assert "which is the limit" in read("1" * 200 + "!", r"^(\d|\d\d)+(?!!)\1$").error


@given(
    st.text("ab e:()[].*$'\\", max_size=8),
    st.integers(-(10**7), 10**7),
    st.sampled_from(["", " errors", "%", ", x"]),
)
def test_a_built_pattern_reads_the_same_line_with_other_numbers(label, value, unit):
    chosen = advice.candidates(f"  run 7 {label} 12{unit}")[-1]
    later = f" run 1,000 {label}   {value:,}{unit.removesuffix('s')}"
    assert number_at(later, *re.search(chosen.pattern, later).span(1)) == value
