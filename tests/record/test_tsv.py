import csv
import io

import pytest

from improve.record import tsv
from tests.report.histories import history_of
from tests.support.project import scores

HEADER = "\t".join(tsv.COLUMNS)


def quoted(text):
    out = io.StringIO()
    csv.writer(out, delimiter="\t", quoting=csv.QUOTE_ALL).writerows(
        line.split("\t") for line in text.splitlines()
    )
    return out.getvalue()


@pytest.mark.parametrize(
    ("resave", "encoding", "delimiter"),
    [
        (str.rstrip, "utf-8", "\t"),
        (lambda text: text.replace("\n", "\r\n"), "utf-8-sig", "\t"),
        (lambda text: text.replace("\n", "\r\n").rstrip(), "utf-16", "\t"),
        (lambda text: text.replace("\n", "\r"), "utf-8", "\t"),
        (lambda text: text.replace("\t", ";"), "utf-8", ";"),
        (quoted, "utf-8", "\t"),
    ],
)
def test_a_log_that_a_spreadsheet_saved_is_appended_to_in_its_own_style(
    project, resave, encoding, delimiter
):
    project.run(scores(20))
    log = project.root / "loop-log.tsv"
    saved = resave(log.read_text()).encode(encoding)
    log.write_bytes(saved)
    project.run("echo 20 > score; echo 'Größer; besser'")
    assert log.read_bytes().startswith(saved)
    with log.open(encoding=encoding, newline="") as file:
        rows = list(csv.reader(file, delimiter=delimiter))
    assert [row[2] for row in rows] == ["iteration", "0", "1", "0", "1"]
    assert ({len(row) for row in rows}, rows[-1][3]) == ({15}, "Größer; besser")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize(
    "saved",
    ["\ufeff", "\ufeff" + HEADER, "\ufeff" + HEADER + "\n", HEADER + "\n"],
    ids=["only a BOM", "an open line", "a BOM", "no BOM"],
)
def test_rows_get_the_files_byte_order_and_no_second_bom(tmp_path, saved, encoding):
    history = history_of([1, 2], "Größer")
    path = tmp_path / history.log
    path.write_bytes(saved.encode(encoding))
    for _ in range(2):  # the second finds its rows there
        tsv.Log(tmp_path).event(history.ended, history)
    lines = [HEADER, *("\t".join(tsv.row(history, it)) for it in history.iterations)]
    bom = "\ufeff" if saved.startswith("\ufeff") else ""
    assert path.read_bytes() == (bom + "\n".join(lines) + "\n").encode(encoding)


def test_a_file_with_other_columns_is_left_alone(project):
    project.write({"loop-log.tsv": "day\tdistance\n"})
    run = project.run(scores(20))
    assert (run.code, project.read("loop-log.tsv")) == (1, "day\tdistance\n")
    assert "other columns" in run.json["error"]
    assert project.run(scores(20), "--log", "other.tsv").code == 0
