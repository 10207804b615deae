"""The students' folder: its index, its slides and its script."""

import re
import subprocess
from urllib.parse import urldefrag

import numpy as np
import pytest
from bs4 import BeautifulSoup
from PIL import Image

from tests.course.reading import letters, pdf_text
from tools.course import OUTPUT, STUDENT, WORK, index, settings, weeks
from tools.notebooks import ROOT

SCRIPT = STUDENT / "script.pdf"


def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


@pytest.fixture(scope="module")
def script():
    return pdf_text(SCRIPT)


def test_the_index_leads_to_everything_and_stays_inside():
    linked = {(STUDENT / a["href"]).resolve() for a in parsed(STUDENT / "index.html").select("a")}
    assert linked >= {SCRIPT, *STUDENT.glob("slides/*.*"), *STUDENT.glob("sheets/*.*")}
    assert all(path.exists() and path.is_relative_to(STUDENT) for path in linked)


def test_the_indexes_follow_the_settings_and_keep_them_text(monkeypatch, tmp_path):
    course = settings.Settings("Rare <b>events</b>", "A & B", "Summer", {2: "1 May"}, (3,))
    monkeypatch.setattr(settings, "load", lambda: course)
    monkeypatch.setattr(index, "OUTPUT", tmp_path)
    monkeypatch.setattr(index, "STUDENT", tmp_path / "student")
    (tmp_path / "student" / "sheets").mkdir(parents=True)
    (tmp_path / "student" / "sheets" / "sheet-2.pdf").touch()
    index.write()
    for folder in (tmp_path, tmp_path / "student"):
        text = " ".join(parsed(folder / "index.html").get_text().split())
        assert all(part in text for part in ("Rare <b>events</b>", "A & B, Summer", "Due: 1 May"))
    assert re.findall(r"Chapter (\d+)\.[^(]*\(\d+ minutes, not examined", text) == ["3"]


def test_the_slides_are_the_lecturers_one_to_a_page(lecture):
    theirs, ours = (
        parsed(folder / f"{lecture.stem}.html")
        for folder in (OUTPUT / "lectures", STUDENT / "slides")
    )
    assert theirs.select(".notes") and theirs.select(".answer")
    assert not ours.select(".notes, .answer")
    headings = [heading.get_text() for heading in theirs.select("section > h1")]
    pages = pdf_text(STUDENT / "slides" / f"{lecture.stem}.pdf").split("\f")[:-1]
    assert len(pages) == len(headings)
    for heading, page in zip(headings, pages, strict=True):
        assert letters(heading.split("\\(")[0]) in letters(page)
    # A step that is still hidden would be missing from the PDF.
    for step in ours.select(".fragment strong"):
        assert letters(step.get_text().split("\\(")[0]) in letters("".join(pages))


def test_the_slides_need_nothing_outside_the_students_folder(lecture):
    deck = parsed(STUDENT / "slides" / f"{lecture.stem}.html")
    addresses = {tag.get("href") or tag["src"] for tag in deck.select("[href], [src]")}
    for address in {urldefrag(address).url for address in addresses if "://" not in address}:
        path = (STUDENT / "slides" / address).resolve()
        assert path.exists() and path.is_relative_to(STUDENT), address


def test_the_script_has_at_most_180_pages_and_none_half_empty(tmp_path):
    subprocess.run(["pdftoppm", "-r", "20", "-gray", SCRIPT, tmp_path / "page"], check=True)
    pages = sorted(tmp_path.glob("page-*"))
    assert len(pages) <= 180
    gaps = {}
    # The title page and the last are short by nature.
    for path in pages[1:-1]:
        inked = np.asarray(Image.open(path)).min(axis=1) < 235
        body = inked[len(inked) // 12 : -len(inked) // 12]
        gaps[path.stem] = np.diff(np.flatnonzero([True, *body, True])).max() / len(body)
    assert {page: gap for page, gap in gaps.items() if gap > 0.4} == {}


@pytest.mark.parametrize("chapter", weeks.chapters().values(), ids=lambda chapter: chapter.name)
def test_the_script_has_the_core_sections_with_the_numbers_of_the_site(script, chapter):
    for heading in parsed(OUTPUT / "book" / chapter.page).select("article h2"):
        number = heading.select_one(".section-number").get_text().strip(". ")
        printed = re.findall(rf"^\s*{re.escape(number)} +([A-Z].*)", script, re.MULTILINE)
        title = heading.get_text().rstrip("#")
        if "*" in title:
            assert printed == []
        else:
            words = "".join(heading.find_all(string=True, recursive=False)[:1])
            assert any(letters(words) in letters(line) for line in printed), title


def test_the_script_links_across_chapters_to_what_it_holds():
    tex = (WORK / "student" / "latex" / "script.tex").read_text(encoding="utf-8")
    first_chapter = tex.split("\\chapter{")[2]
    assert "06-full-data:thm-full}]" in first_chapter
    assert "starred section" in first_chapter and "sec-events-table-proof}]" not in first_chapter


def test_the_script_marks_what_only_the_site_has(script):
    assert re.search(r"†\s*On the site: “", script)
    assert re.search(r"Explore Figure\s\d+\.\d+ on the site", script)


def test_the_script_has_no_code_and_no_api(script):
    notes = pdf_text(OUTPUT / "lecture-notes.pdf")
    for text in ("= rl.load_flights()", "check_that(", "class rarelogit."):
        assert text in notes
        assert text not in script


def test_the_guide_gives_the_workload_that_the_reading_tool_finds():
    guide = (ROOT / "chapters" / "instructors.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| (\d) \| [\d, ]+ \|((?: \d+ \|){4}) ([\d.]+) \|$", guide, re.MULTILINE)
    assert len(rows) == len(weeks.all_weeks())
    for week, (number, cells, hours) in zip(weeks.all_weeks(), rows, strict=True):
        minutes = list(map(int, re.findall(r"\d+", cells)))
        assert number == week.number
        # A small edit may move a chapter across a multiple of five.
        assert minutes[0] == pytest.approx(sum(c.minutes for c in week.chapters), abs=10)
        assert float(hours) == pytest.approx(sum(minutes) / 60, abs=0.051)
