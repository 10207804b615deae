"""The verdicts of the starters, and the marker, on notebooks written as students would."""

import csv
import subprocess
import sys

import pytest
from nbformat.v4 import new_code_cell

from tools.course import OUTPUT, STUDENT
from tools.notebooks import ROOT, read, tags, write


def completed(sheet):
    return read(OUTPUT / "solutions" / f"sheet-{sheet}-completed.ipynb")


def starter(sheet):
    return read(STUDENT / "sheets" / f"sheet-{sheet}.ipynb")


def edited(notebook, right, wrong):
    (cell,) = (cell for cell in notebook.cells if right in cell.source and "starter" in tags(cell))
    cell.source = cell.source.replace(right, wrong)
    return notebook


def verdicts(notebook, capsys, opening="Right"):
    names, said = {}, []
    for cell in notebook.cells:
        if cell.cell_type == "code" and tags(cell):
            exec(cell.source, names)
            printed = capsys.readouterr().out
            said += [printed.startswith(opening)] * ("verdict" in tags(cell))
    return said


def test_verdicts_accept_the_completed_notebook_and_not_the_starter(week, capsys):
    assert set(verdicts(completed(week), capsys)) == {True}
    assert set(verdicts(starter(week), capsys, "No answer yet")) == {True}


def test_a_starter_holds_neither_the_markers_tests_nor_any_output(week):
    cells = starter(week).cells
    assert "pip install -r requirements.txt" in cells[0].source
    assert not any("nbgrader" in cell.metadata or cell.get("outputs") for cell in cells)
    assert "assert_allclose" not in "".join(cell.source for cell in cells)


@pytest.mark.parametrize(
    ("sheet", "right", "wrong"),
    [
        (1, "(weight * (y - q))[:, None]", "(np.sqrt(weight) * (y - q))[:, None]"),
        (2, "1 + lam / (1 + lam) ** 2", "1 + lam**2 / (1 + lam) ** 2"),
        (2, "return 1 + c", "return 2 - c"),
        (2, "np.log(pi0 * cases / kept)", "np.log(cases / kept)"),
        (4, "(full.cov @ terms.T @ terms @ full.cov)[1, 1] / 4", "full.cov[1, 1] / 4"),
        (4, "return np.var([", "return predictions(x, y)[0] or (["),
        (5, "expit(log_odds + np.log(rate))", "expit(log_odds) * rate"),
    ],
)
def test_one_verdict_rejects_a_near_miss(sheet, right, wrong, capsys):
    assert verdicts(edited(completed(sheet), right, wrong), capsys).count(False) == 1


def test_text_added_to_a_task_reaches_the_notebook():
    third, fifth = ("\n".join(cell.source for cell in starter(n).cells) for n in (3, 5))
    assert r"is the maximiser of $\gamma_n$" in third
    assert r"\gamma_n(u)" in starter(3).cells[0].source
    assert "the number of times that original row $i$ appears" in fifth
    assert "{book}" not in third + fifth


def lab(*extra):
    """The two marked problems of sheet 5, solved, and further cells."""
    notebook = completed(5)
    end = next(i for i, cell in enumerate(notebook.cells) if cell.source.startswith("## Problem 6"))
    notebook.cells = [*notebook.cells[:end], *map(new_code_cell, extra)]
    return notebook


def run_marker(*arguments):
    command = [sys.executable, "-m", "tools.course.marking", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def test_the_marker_takes_only_the_points_that_a_fault_touches(tmp_path):
    stale = lab()
    stale.metadata.edition = "last year"
    warns = "import warnings; warnings.warn('mind'); print('a remark'); return (y == 1)"
    folder = {
        "Zoë, right/sheet-5.ipynb": (edited(lab(), "return (y == 1)", warns), "3 4 3 4 14", ""),
        "=1+1.ipynb": (
            edited(lab("x = y = fit = None", "1 / 0", "exit()"), '"offset"', '"weights"'),
            "3 0 3 4 10",
            "ZeroDivision",
        ),
        "copies the verdict.ipynb": (
            lab("known = odds_ratio(fit)\ndef odds_ratio(fit): return known"),
            "3 4 0 4 11",
            "",
        ),
        "crashes.ipynb": (
            lab("import os\ndef undersample(*_): os._exit(1)"),
            "0 4 3 4 11",
            "problem-1-task-1 crashed Python",
        ),
        "hangs.ipynb": (
            lab("import time\nwhile True: time.sleep(1)"),
            "3 4 3 4 14",
            "more than 30",
        ),
        "stale.ipynb": (stale, "3 4 3 4 14", "another edition"),
        "untouched.ipynb": (starter(5), "0 0 0 0 0", ""),
    }
    for name, (notebook, _, _) in folder.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        write(notebook, tmp_path / name)
    (tmp_path / "broken.ipynb").write_text("{")
    (tmp_path / "._broken.ipynb").write_text("{")
    folder["broken.ipynb"] = (None, "0 0 0 0 0", "not a readable notebook")

    run = run_marker(5, tmp_path, "--seconds", 30)
    assert run.returncode == 0, run.stderr
    with (tmp_path / "marks-5.csv").open(encoding="utf-8-sig", newline="") as file:
        heading, *rows = csv.reader(file)
    assert heading[-2] == "total (of 14)"
    assert {row[0] for row in rows} == {name.replace("=", "'=") for name in folder}
    for name, *points, remarks in rows:
        _, expected, remark = folder[name.lstrip("'")]
        assert points == expected.split(), name
        assert remark in remarks if remark else not remarks, name


@pytest.mark.parametrize(("sheet", "message"), [(5, "holds no notebook"), (99, "does not exist")])
def test_the_marker_says_what_it_lacks(tmp_path, sheet, message):
    run = run_marker(sheet, tmp_path)
    assert run.returncode and message in run.stderr and "Traceback" not in run.stderr
