"""The exam, the resit, the sheets' marking schemes and the quiz."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.course.reading import all_letters, letters, pdf_text, phrases
from tools import questions
from tools.course import OUTPUT, STUDENT, moodle, variants
from tools.notebooks import ROOT, all_chapters, read

BUILD = """
import pathlib, sys
from tools.course import handouts, notebooks, running, settings
source = pathlib.Path(sys.argv[2])
running.WORK = notebooks.WORK = handouts.SHEETS = source.parent
handouts.SOLUTIONS = handouts.EXAM = source.parent
settings.load = lambda: settings.Settings("R&D_1", "100% Hall", "Spring", {9: "1 May"}, (1, 12, 13))
getattr(handouts, sys.argv[1])(source)
"""
OWN_SHEET = """# Mine

::::{exercise} ex-events-undo
:points: 1.5

Use Python.

:::{starter}
answer = None
:::
::::

:::{fresh} sheets/faults
:::
"""
OWN_EXAM = """# Mine

:::{problem} Sum
:points: 3

Add.
:::

:::{solution}
One {points}`1.5`, two. {points}`1.5`
:::

```{code-cell} ipython3
from rarelogit.teaching import check_that
check_that("Sum", 1 + 1 == 2)
```
"""


def build(function, source, text):
    source.write_text(text, encoding="utf-8")
    command = [sys.executable, "-c", BUILD, function, source]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


def titles(name):
    return set(re.findall(r"Problem \d \((.*?)\)", pdf_text(OUTPUT / "exam" / f"{name}.pdf")))


@pytest.mark.parametrize("name", ["exam", "resit"])
def test_a_paper_is_ready_to_hand_out(name):
    text = pdf_text(OUTPUT / "exam" / f"{name}.pdf")
    pages = text.split("\f")[:-1]
    for words in ("Student number", "Obtained", "Errors carried forward"):
        assert words in pages[0]
    assert ("Specimen" in pages[0]) == (variants.seed() == variants.SPECIMEN_SEED)
    assert pages[-2].lstrip().startswith("Formula sheet")
    assert len(re.findall(r"^\s*\([a-e]\) ", text, re.MULTILINE)) <= 12
    assert "Typical error" not in text


def test_exam_and_resit_share_no_problem():
    assert titles("exam") and not titles("exam") & titles("resit")


def test_every_solution_of_a_sheet_has_its_typical_errors(week):
    text = pdf_text(OUTPUT / "solutions" / f"sheet-{week}-solutions.pdf")
    assert text.count("Typical error") == len(re.findall(r"^\s*Problem \d \(", text, re.M)) >= 4


def test_a_sheet_totals_the_points_that_are_marked(week):
    text = pdf_text(STUDENT / "sheets" / f"sheet-{week}.pdf")
    marked, practice = text.split("For practice")
    points = re.findall(r"(?<!Total:) (\d+) points?$", marked, re.MULTILINE)
    assert f"Total: {sum(map(int, points))} points" in marked
    headings = re.findall(r"^\s*Problem \d \(.*", practice, re.MULTILINE)
    assert headings and all(heading.endswith(" points)") for heading in headings)


def test_solutions_print_the_books_checks_but_not_its_answer_keys(week):
    text = pdf_text(OUTPUT / "solutions" / f"sheet-{week}-solutions.pdf")
    assert "Check passed" in text and "answer_key" not in text


def test_students_get_no_solution_of_the_pool_and_no_exam_problem():
    published = all_letters(*STUDENT.glob("sheets/*"))
    formulas = letters(pdf_text(STUDENT / "sheets" / "formulas.pdf"))
    kept = all_letters(*OUTPUT.glob("solutions/*.pdf"), *OUTPUT.glob("exam/*.pdf"))
    secrets = set()
    for path in variants.POOL.rglob("*.md"):
        text = variants.draw(path, variants.seed()).text
        secrets |= phrases(text if "exam" in path.parts else text.split("{solution}")[1], 45)
    assert sum(phrase in kept for phrase in secrets) > 0.8 * len(secrets)
    assert [each for each in secrets if each in published and each not in formulas] == []


def test_a_sheet_follows_the_settings_and_keeps_the_seed(tmp_path, monkeypatch):
    monkeypatch.setenv("SEED", "quokkamarmalade")
    run = build("build_sheet", tmp_path / "9.md", OWN_SHEET)
    assert run.returncode == 0, run.stderr
    text = pdf_text(tmp_path / "sheet-9.pdf")
    for words in ("R&D_1", "100% Hall, Spring", "Due 1 May", "Total: 11.5 points"):
        assert words in text
    assert text.count("not examined") == 1
    assert "Use Python." in read(tmp_path / "sheet-9.ipynb").cells[1].source
    files = [tmp_path / "sheet-9.pdf", tmp_path / "sheet-9.ipynb"]
    assert "specimen" not in all_letters(*files)
    assert not any(b"quokka" in path.read_bytes() for path in files) and "quokka" not in text


def test_an_exam_without_the_pool_builds_and_has_no_resit(tmp_path):
    run = build("build_exam", tmp_path / "exam.md", OWN_EXAM)
    assert run.returncode == 0, run.stderr
    assert "[1.5 points]" in pdf_text(tmp_path / "exam-solutions.pdf")
    assert not (tmp_path / "resit.pdf").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (":::{cover}\n:minutes: 30\n:::\n\n:::{fresh} exam/proof\n:::", "take 24 minutes"),
        (":::{fresh} exam/prof\n:::", "no problem or folder of problems called 'exam/prof'"),
        ("{points}`two`", "a positive number such as 2 or 1.5"),
    ],
)
def test_a_faulty_exam_is_refused(tmp_path, text, message):
    run = build("build_exam", tmp_path / "exam.md", f"# Mine\n\n{text}\n")
    assert run.returncode and message in run.stderr


def test_the_quiz_has_every_quick_check_in_moodles_form():
    """The paths are those that Moodle reads in question/format/xml/format.php."""
    quiz = ElementTree.parse(OUTPUT / "quiz" / "moodle.xml").getroot()
    cells = (cell for path in all_chapters() for cell in read(path).cells)
    checks = [each for cell in cells for each in questions.parse(cell.source)]
    assert quiz.tag == "quiz" and quiz[0].findtext("category/text").startswith("$course$/")
    exported = [each for each in quiz if each.get("type") != "category"]
    assert checks
    for check, element in zip(checks, exported, strict=True):
        assert element.findtext("name/text") == check.label
        answers = element.findall("answer")
        assert [a.get("fraction") for a in answers] == ["100"] + ["0"] * (len(check.options) - 1)
        assert all(answer.findtext("feedback/text") for answer in answers)
        if check.is_numeric:
            assert element.get("type") == "numerical"
            assert float(answers[0].findtext("text")) == check.answer.value
            assert float(answers[0].findtext("tolerance")) == check.tolerance
        else:
            assert (element.get("type"), element.findtext("single")) == ("multichoice", "true")
        assert not re.search(r"\$|\{(prf:ref|eq|ref|numref)\}", "".join(element.itertext()))


def test_the_quiz_keeps_text_as_text():
    question = questions.parse_body("qc-a", "Is $a<b$ <b>?\n- [x] Yes\n  - So.\n- [ ] No\n  - No.")
    text = moodle.quiz({"One": [question]})[1].findtext("questiontext/text")
    assert r"\(a&lt;b\)" in text and "<b>" not in text
